"""Which genes have each k-mer."""

from typing import NamedTuple

import numpy as np

from ..sequences.batch import SequenceBatch
from ..sequences.codes import canonical
from ..sequences.scan import Ragged, scan
from ..support.jit import kernel
from ..support.memory import require_memory
from ..support.threads import thread_map

KMER_SIZE = 12
# Only canonical k-mers whose code is a multiple of this are indexed. A changed base still costs
# four of them on average.
SAMPLING = 3
_N_KEYS = 4**KMER_SIZE // SAMPLING + 1


class GeneIndex(NamedTuple):
    """The k-mer with key `i` is in the genes `genes[offsets[i]:offsets[i + 1]]`."""

    genes: np.ndarray
    offsets: np.ndarray
    n_genes: int


@kernel()
def _keep_sampled(codes: np.ndarray, offsets: np.ndarray) -> None:
    """Turn codes into keys in place, without the k-mers that are not indexed."""
    kept = start = np.uint64(0)
    for i in range(1, offsets.size):
        end = np.uint64(offsets[i])
        for position in range(start, end):
            code = codes[position]
            key = np.uint32(code // np.uint32(SAMPLING))
            codes[kept] = key
            kept += np.uint64(np.uint32(key * SAMPLING) == code)
        start, offsets[i] = end, kept


def kmer_keys(batch: SequenceBatch) -> Ragged:
    """The keys of each sequence's indexed k-mers, which are the same on either strand."""
    codes, offsets = scan(batch, KMER_SIZE)
    keys = canonical(codes, KMER_SIZE)
    _keep_sampled(keys, offsets)
    return Ragged(keys[: offsets[-1]].copy(), offsets)


@kernel()
def _count(keys: np.ndarray, counts: np.ndarray) -> None:
    for key in keys:
        counts[key] += 1


@kernel()
def _fill(keys: Ragged, first_gene: int, ends: np.ndarray, genes: np.ndarray) -> None:
    """Enter genes from the end of each k-mer's list, which moves `ends` to the starts."""
    for i in range(keys.offsets.size - 2, -1, -1):
        for key in keys.values[keys.offsets[i] : keys.offsets[i + 1]]:
            ends[key] -= np.uint32(1)
            genes[ends[key]] = first_gene + i


def index_genes(genes: SequenceBatch, n_jobs: int = 1) -> GeneIndex:
    """A counting sort of the genes by k-mer. A gene is listed once for each time that it has it."""
    require_memory(
        8 * genes.lengths.sum() / SAMPLING,
        f"The index of {len(genes):,} genes",
        "Build the atlas from a reference that is clustered, such as at 99%.",
    )
    pieces = genes.pieces(1 << 16)
    keys, offsets = [], np.zeros(_N_KEYS + 1, np.uint32)
    for part in thread_map(lambda piece: kmer_keys(genes.take(piece)), pieces, n_jobs):
        _count(part.values, offsets)
        keys.append(part)
    np.cumsum(offsets, out=offsets)
    listed = np.empty(offsets[-1], np.uint32)
    for piece in reversed(pieces):
        _fill(keys.pop(), piece.start, offsets, listed)
    return GeneIndex(listed, offsets, len(genes))
