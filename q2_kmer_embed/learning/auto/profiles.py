"""What is counted in each sample once, before any fold: nothing here depends on another sample."""

import threading
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ...representations.stats import safe_divide, sample_stats
from ...sequences.batch import NamedSequences, SequenceBatch, reverse_complement
from ...sequences.dereplicate import sequence_id
from ...sequences.samples import Samples, TableSamples
from ...sequences.scan import Ragged, scan
from ...sequences.tally import KmerIndex, Tally
from ...support.progress import progress
from ...support.threads import thread_map
from .records import LONG, THINNING
from .sketch import thin

# Beyond these a sample keeps only its commonest k-mers and sequences. What is lost of an amplicon
# is mostly sequencing errors.
MOST_KMERS = 1 << 15
MOST_SEQUENCES = 2000
_READS_DEREPLICATED = 50_000
_SHORTEST = min(THINNING)


class Counted(NamedTuple):
    """A sample's k-mers of one size."""

    codes: np.ndarray
    counts: np.ndarray


class _Sketched(NamedTuple):
    kmers: dict[int, Ragged]
    totals: np.ndarray


@dataclass(frozen=True, eq=False)
class Profiles:
    """`kmers[k]` has each sample's sketch, and `table` the samples' distinct sequences.

    `reads` is the depth after subsampling, and `lengths` the mean length of a read.
    """

    samples: Samples
    reads: np.ndarray
    lengths: np.ndarray
    kmers: dict[int, list[Counted]]
    table: TableSamples

    def __len__(self) -> int:
        return self.reads.size

    def take(self, rows: np.ndarray) -> "Profiles":
        kmers = {k: [counted[row] for row in rows] for k, counted in self.kmers.items()}
        table = self.table.only(rows)
        samples = table if isinstance(self.samples, TableSamples) else self.samples.take(rows)
        return Profiles(samples, self.reads[rows], self.lengths[rows], kmers, table)

    def kmer_counts(self, k: int, codes: np.ndarray) -> np.ndarray:
        """A dense matrix of samples by these k-mers."""
        index = KmerIndex(codes, k)
        dense = np.empty((len(self), codes.size), np.float32)
        for row, (found, counts) in zip(dense, self.kmers[k], strict=True):
            # Other k-mers have the position -1, and land in a spare last place.
            spread = np.zeros(codes.size + 1, np.float32)
            spread.put(index.rows(found), counts)
            row[:] = spread[:-1]
        return dense


def _sketch(batch: SequenceBatch) -> _Sketched:
    kmers = {}
    for k in THINNING:
        scanned = scan(batch, k)
        kmers[k] = thin(scanned, k)
        if k == _SHORTEST:
            sizes = np.diff(scanned.offsets)
    return _Sketched(kmers, np.column_stack([sizes, sizes > 0]))


class _SketchTotal:
    """A sample's numbers of k-mers and of sequences that have any, and its sketches."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tallies, self._totals = {k: Tally(k) for k in THINNING}, np.zeros(2)

    def add(self, prepared: _Sketched, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        for k, tally in self._tallies.items():
            tally.add(*prepared.kmers[k], weights, rows)
        with self._lock:
            self._totals += weights @ prepared.totals[rows]

    def result(self) -> tuple[np.ndarray, dict[int, Counted]]:
        sketches = {}
        for k, tally in self._tallies.items():
            codes, counts = tally.result()
            if codes.size > MOST_KMERS:
                common = np.argsort(-counts, kind="stable")[:MOST_KMERS]
                codes, counts = codes[common], counts[common]
            sketches[k] = Counted(codes, counts.astype(np.float32))
        return self._totals, sketches


def either_strand(batch: SequenceBatch) -> list[bytes]:
    """The alphabetically first of each sequence and its reverse complement."""
    return [min(text, reverse_complement(text)) for text in batch.texts()]


def _common_reads(samples: Samples, n_jobs: int) -> tuple[list[bytes], sparse.csr_array]:
    """Each sample's commonest sequences in a subsample, with counts scaled to its depth."""
    most = samples.max_reads or np.inf
    drawn = replace(samples, max_reads=int(min(most, _READS_DEREPLICATED)))

    def commonest(row: int) -> dict[bytes, float]:
        counts, depth = Counter[bytes](), 0.0
        for chunk in drawn.chunks(row):
            counts.update(either_strand(chunk.batch))
            depth += chunk.reads
        scale = max(1, min(depth, most) / _READS_DEREPLICATED)
        # Ties go by digest, so samples keep the same rare sequences whatever the reads' order.
        order = sorted(counts, key=lambda text: (-counts[text], sequence_id(text)))
        return {text: counts[text] * scale for text in order[:MOST_SEQUENCES]}

    rows = range(len(samples.ids))
    found = list(
        progress(thread_map(commonest, rows, n_jobs), "Dereplicating", len(rows), "sample")
    )
    texts = [text for counts in found for text in counts]
    values = [count for counts in found for count in counts.values()]
    entries = values, np.arange(len(texts)), np.cumsum([0, *map(len, found)])
    return texts, sparse.csr_array(entries, shape=(len(rows), len(texts)), dtype=float)


def _distinct_sequences(samples: Samples, depths: np.ndarray, n_jobs: int) -> TableSamples:
    """A table whose features are named by their bases, so that any two studies can share them."""
    if isinstance(samples, TableSamples):
        texts, counts = samples.sequences.batch.texts(), samples.counts
        ids = [sequence_id(text) for text in either_strand(samples.sequences.batch)]
    else:
        texts, counts = _common_reads(samples, n_jobs)
        ids = [sequence_id(text) for text in texts]
    names, first, columns = np.unique(np.array(ids, "S32"), return_index=True, return_inverse=True)
    entries = counts.data.copy(), columns[counts.indices], counts.indptr.copy()
    merged = sparse.csr_array(entries, shape=(counts.shape[0], names.size))
    merged.sum_duplicates()
    sequences = NamedSequences(
        tuple(names.astype(str).tolist()), SequenceBatch.of(texts[i] for i in first.tolist())
    )
    return TableSamples(ids=samples.ids, sequences=sequences, counts=merged, depths=depths)


def profile(samples: Samples, n_jobs: int) -> tuple[Profiles, pd.DataFrame]:
    """The profiles of all samples, and the stats that say which to keep."""
    depths, results = zip(*samples.totals(_sketch, _SketchTotal, n_jobs, "Sketching"), strict=True)
    depths = np.array(depths, float)
    kmers, sequences = np.array([totals for totals, _ in results]).T
    profiles = Profiles(
        samples=samples,
        reads=np.minimum(depths, samples.max_reads or np.inf),
        lengths=safe_divide(kmers + (_SHORTEST - 1) * sequences, sequences),
        kmers={k: [sketches[k] for _, sketches in results] for k in THINNING},
        table=_distinct_sequences(samples, depths, n_jobs),
    )
    usable = np.array([counted.codes.size > 0 for counted in profiles.kmers[LONG]])
    return profiles, sample_stats(samples.ids, depths, kmers * usable, samples.min_reads)
