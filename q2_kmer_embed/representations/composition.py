"""K-mer counts of samples, with the two strands as one."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.codes import canonical, decode
from ..sequences.samples import Samples, TableSamples
from ..sequences.scan import Ragged, scan
from ..sequences.tally import KmerIndex, Tally
from ..support.memory import Growth
from ..support.threads import spans
from .records import FeatureMatrix
from .space import SharedStretch
from .stats import dropped, kept_rows, sample_stats
from .trimming import Trimmed

Counted = tuple[np.ndarray, np.ndarray]

# A count is held here, in the table, and in the two copies that the BIOM writer makes.
_BYTES_PER_COUNT = 48
# With fewer k-mers than this in a sample, threads lose more in taking turns than they gain.
_WORTH_A_THREAD = 100_000


class CompositionTotal:
    """A sample's canonical k-mers and their counts. Merging the strands waits until the end."""

    def __init__(self, k: int) -> None:
        self._k, self._tally = k, Tally(k)

    def add(self, prepared: Ragged, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        self._tally.add(*prepared, weights, rows)

    def result(self) -> Counted:
        codes, counts = self._tally.result()
        merged = Tally(self._k)
        merged.add(canonical(codes, self._k), np.arange(codes.size + 1), counts)
        return merged.result()


class _ListedTotal(CompositionTotal):
    """The same, where the k-mers come as positions in a list of canonical ones."""

    def __init__(self, listed: np.ndarray) -> None:
        self._listed, self._tally = listed, Tally(size=max(1, listed.size))

    def result(self) -> Counted:
        positions, counts = self._tally.result()
        return self._listed.take(positions), counts


def _distinct(parts: Iterable[np.ndarray], k: int) -> np.ndarray:
    seen = Tally(k)
    for codes in parts:
        seen.add(codes, np.array([0, codes.size]))
    return seen.result()[0]


def _totals(samples: Samples, k: int, n_jobs: int) -> Iterator[tuple[float, Counted]]:
    what = "Counting k-mers"
    if not isinstance(samples, TableSamples):
        return samples.totals(partial(scan, k=k), partial(CompositionTotal, k), n_jobs, what)
    # A table's sequences recur in many samples, so their k-mers are listed once.
    codes, offsets = scan(samples.sequences.batch, k)
    pieces = spans(codes.size, 1 << 16)
    for piece in pieces:
        codes[piece] = canonical(codes[piece], k)
    listed = _distinct([codes], k)
    index = KmerIndex(listed, k)
    for piece in pieces:
        codes[piece] = index.rows(codes[piece])
    positions = Ragged(codes, offsets)
    work = samples.counts.nnz * codes.size / max(1, offsets.size - 1) + len(samples) * listed.size
    threads = n_jobs if work > _WORTH_A_THREAD * len(samples) else 1
    return samples.totals(lambda batch: positions, partial(_ListedTotal, listed), threads, what)


def kmer_matrix(
    counted: list[Counted], k: int, stats: pd.DataFrame, protocol: pd.DataFrame | None
) -> FeatureMatrix:
    """The table of the samples that `stats` keeps, with a column for each k-mer that they have."""
    kept = kept_rows(stats)
    codes, counts = zip(*(counted[row] for row in kept), strict=True)
    columns = _distinct(codes, k)
    indices = np.concatenate(list(map(KmerIndex(columns, k).rows, codes)))
    indptr = np.cumsum([0, *map(len, codes)])
    table = sparse.csr_array((np.concatenate(counts), indices, indptr), (kept.size, columns.size))
    names = tuple(decode(columns, k))
    return FeatureMatrix(
        tuple(stats.index[kept]), names, table, dropped=dropped(stats), protocol=protocol
    )


def count_kmers(
    samples: Samples, k: int, n_jobs: int = 1, stretch: SharedStretch | None = None
) -> tuple[FeatureMatrix, pd.DataFrame]:
    trimmed, depths, counted = Trimmed(samples, stretch), [], []
    growth = Growth(len(samples.ids), "This k-mer table", "Lower kmer_size, or set max_reads.")
    for depth, (codes, counts) in _totals(trimmed.samples, k, n_jobs):
        depths.append(depth)
        counted.append((codes, counts))
        growth.add(codes.size * _BYTES_PER_COUNT, codes.nbytes + counts.nbytes)
    kmers = np.array([counts.sum() for _, counts in counted])
    stats = sample_stats(
        samples.ids, np.array(depths), kmers, samples.min_reads, samples.mate_reads
    )
    stats, protocol = trimmed.account(stats)
    return kmer_matrix(counted, k, stats, protocol), stats
