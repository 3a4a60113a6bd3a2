"""K-mer counts of samples, with the two strands as one."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.codes import canonical, decode
from ..sequences.samples import Samples
from ..sequences.scan import Ragged, scan
from ..sequences.tally import KmerIndex, Tally
from ..support.memory import require_memory
from .records import FeatureMatrix
from .stats import dropped, kept_rows, sample_stats

Counted = tuple[np.ndarray, np.ndarray]

# A count is held here, in the table, and in the two copies that the BIOM writer makes.
_BYTES_PER_COUNT = 48


def merge_strands(codes: np.ndarray, counts: np.ndarray, k: int) -> Counted:
    """Add each k-mer's count to that of its reverse complement, under the first of the two."""
    tally = Tally(k)
    tally.add(canonical(codes, k), np.arange(codes.size + 1), counts)
    return tally.result()


class CompositionTotal:
    """A sample's canonical k-mers and their counts."""

    def __init__(self, k: int) -> None:
        self._k, self._tally = k, Tally(k)

    def add(self, prepared: Ragged, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        self._tally.add(*prepared, weights, rows)

    def result(self) -> Counted:
        return merge_strands(*self._tally.result(), self._k)


def collect_counts(totals: Iterable[tuple[float, Counted]], n_samples: int) -> tuple[list, list]:
    """The depths and counts of all samples, given up as soon as they are seen not to fit."""
    depths, counted, held = [], [], 0
    for done, (depth, (codes, counts)) in enumerate(totals, 1):
        depths.append(depth)
        counted.append((codes, counts))
        held += codes.size
        if done.bit_count() == 1 or done == n_samples:
            # Until a few samples are known, the rest are not guessed at.
            expected = held * n_samples / done if done >= 8 else held
            require_memory(
                expected * _BYTES_PER_COUNT - held * 12,
                f"A table of about {expected:,.0f} k-mer counts",
                "Lower kmer_size, or set max_reads.",
            )
    return depths, counted


def kmer_matrix(counted: list[Counted], k: int, stats: pd.DataFrame) -> FeatureMatrix:
    """The table of the samples that `stats` keeps, with a column for each k-mer that they have."""
    kept = kept_rows(stats)
    codes, counts = (np.concatenate([counted[row][part] for row in kept]) for part in (0, 1))
    seen = Tally(k)
    seen.add(codes, np.array([0, codes.size]))
    columns = seen.result()[0]
    indptr = np.cumsum([0, *(counted[row][0].size for row in kept)])
    table = sparse.csr_matrix(
        (counts, KmerIndex(columns, k).rows(codes), indptr), shape=(kept.size, columns.size)
    )
    names = tuple(decode(columns, k))
    return FeatureMatrix(tuple(stats.index[kept]), names, table, dropped=dropped(stats))


def count_kmers(samples: Samples, k: int, n_jobs: int = 1) -> tuple[FeatureMatrix, pd.DataFrame]:
    totals = samples.totals(
        partial(scan, k=k), partial(CompositionTotal, k), n_jobs, "Counting k-mers"
    )
    depths, counted = collect_counts(totals, len(samples.ids))
    kmers = np.array([counts.sum() for _, counts in counted])
    stats = sample_stats(samples.ids, np.array(depths), kmers, samples.min_reads)
    return kmer_matrix(counted, k, stats), stats
