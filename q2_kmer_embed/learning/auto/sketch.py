"""A fixed share of all k-mers, so that a sample of any size has a bounded list of counts.

Neighbouring k-mers say much the same, so little is lost. The choice depends on the k-mer alone and
is the same for both strands. Stored classifiers rely on it, so it must never change.
"""

from functools import cache

import numpy as np
from scipy import sparse

from ...sequences.batch import SequenceBatch
from ...sequences.codes import canonical
from ...sequences.scan import Ragged, scan
from ...sequences.tally import KmerIndex
from .records import THINNING

# A longer k-mer is judged by this many bases at its centre, so that a small table decides.
_CORE = 9


def scrambled(codes: np.ndarray) -> np.ndarray:
    """A fixed order of codes that is unrelated to their bases."""
    x = codes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ((x ^ (x >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)


@cache
def _kept_cores(k: int) -> np.ndarray:
    core = min(k, _CORE)
    return scrambled(canonical(np.arange(4**core), core)) % np.uint64(THINNING[k]) == 0


def kept_places(codes: np.ndarray, k: int) -> np.ndarray:
    """The positions of the codes that belong to the sketch."""
    cores = codes if k <= _CORE else (codes >> np.uint32(k - _CORE)) & np.uint32(4**_CORE - 1)
    return np.flatnonzero(_kept_cores(k).take(cores))


def thin(kmers: Ragged, k: int) -> Ragged:
    """The sketch's k-mers in each scanned sequence, with the two strands as one."""
    places = kept_places(kmers.values, k)
    return Ragged(canonical(kmers.values[places], k), np.searchsorted(places, kmers.offsets))


def count_sketch(batch: SequenceBatch, k: int, codes: np.ndarray) -> sparse.csr_array:
    """How often each sequence has each of these k-mers of the sketch."""
    found, offsets = thin(scan(batch, k), k)
    columns = KmerIndex(codes, k).rows(found)
    known = np.flatnonzero(columns >= 0)
    entries = np.ones(known.size), columns[known], np.searchsorted(known, offsets)
    return sparse.csr_array(entries, shape=(len(batch), codes.size))
