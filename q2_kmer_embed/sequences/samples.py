"""Samples as reads or as a table with its sequences, behind one interface.

A feature is computed in two steps. `prepare` works on a batch of sequences whatever samples they
are in, and a `Total` adds up the prepared sequences of one sample. Reads are prepared chunk by
chunk; a table's sequences are prepared once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np
from scipy import sparse

from ..support.joins import match_ids
from ..support.progress import progress
from ..support.threads import checkpoint, thread_count, thread_map
from .batch import NamedSequences, SequenceBatch
from .counts import checked_counts, entries, present_columns
from .reading import FORMAT_ERRORS
from .subsample import sample_rng, subsample_counts, subsample_reads

Prepare = Callable[[SequenceBatch], Any]


class Chunk(NamedTuple):
    """Some of a sample's sequences, each with its count.

    `reads` is what the chunk adds to the sample's depth: reads before any subsampling, and a pair
    once.
    """

    batch: SequenceBatch
    weights: np.ndarray
    reads: float


class Total(Protocol):
    def add(self, prepared: Any, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        """Take in the prepared sequences `rows`; several threads may call this at once."""

    def result(self) -> Any: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples(ABC):
    """`mate_reads` gains the reads in each file of a paired sample, once they have been read."""

    ids: tuple[str, ...]
    min_reads: int = 1
    max_reads: int | None = None
    random_state: int = 0
    mate_reads: dict[str, tuple[int, ...]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> "Samples":
        """Some samples, by position, mask or slice, as scikit-learn takes the rows of an array."""
        return self.take(np.atleast_1d(np.arange(len(self))[key]))

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "Samples are not a matrix. Put a transformer such as KmerCounts before this estimator."
        )

    @abstractmethod
    def take(self, rows: Sequence[int] | np.ndarray) -> "Samples": ...

    def only(self, rows: np.ndarray) -> "Samples":
        """As `take`, and without the sequences that only other samples have."""
        return self.take(rows)

    @abstractmethod
    def chunks(self, row: int) -> Iterator[Chunk]:
        """The sample's sequences, after subsampling to `max_reads`."""

    @abstractmethod
    def totals(
        self, prepare: Prepare, new_total: Callable[[], Total], n_jobs: int, what: str
    ) -> Iterator[tuple[float, Any]]:
        """Each sample's depth and the result of its total, in order; `what` labels the progress."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSamples(Samples):
    """`counts` has samples by features, after subsampling; `depths` has the reads before it."""

    sequences: NamedSequences
    counts: sparse.csr_array
    depths: np.ndarray

    def take(self, rows: Sequence[int] | np.ndarray) -> "TableSamples":
        rows = np.asarray(rows, np.int64)
        ids = tuple(self.ids[row] for row in rows)
        return replace(self, ids=ids, counts=self.counts[rows], depths=self.depths[rows])

    def only(self, rows: np.ndarray) -> "TableSamples":
        some = self.take(rows)
        present = present_columns(some.counts)
        return replace(some, sequences=some.sequences.take(present), counts=some.counts[:, present])

    def _row(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        span = entries(self.counts, row)
        return self.counts.indices[span], self.counts.data[span]

    def chunks(self, row: int) -> Iterator[Chunk]:
        features, counts = self._row(row)
        yield Chunk(self.sequences.batch.take(features), counts, self.depths[row])

    def totals(
        self, prepare: Prepare, new_total: Callable[[], Total], n_jobs: int, what: str
    ) -> Iterator[tuple[float, Any]]:
        prepared = prepare(self.sequences.batch)

        def add_up(row: int) -> tuple[float, Any]:
            total = new_total()
            total.add(prepared, *self._row(row))
            return self.depths[row], total.result()

        results = thread_map(add_up, range(len(self.ids)), n_jobs)
        return iter(progress(results, what, len(self.ids), "sample"))

    def subsampled(self, max_reads: int | None) -> "TableSamples":
        if max_reads is None:
            return self
        counts = self.counts.copy()
        for row, sample in enumerate(self.ids):
            span = entries(counts, row)
            rng = sample_rng(sample, self.random_state)
            counts.data[span] = subsample_counts(counts.data[span], max_reads, rng)
        counts.eliminate_zeros()
        return replace(self, counts=counts, max_reads=max_reads)


def join_table(
    sample_ids: Sequence[str],
    feature_ids: Sequence[str],
    counts: sparse.sparray,
    sequences: NamedSequences,
) -> TableSamples:
    """Match the features of a table of samples by features with their sequences, by id."""
    counts = checked_counts(sample_ids, counts)
    positions = match_ids(
        feature_ids,
        sequences.ids,
        "table features",
        "the sequences",
        "Pass the sequences that were made with this table, or filter the table to them.",
        other_axis=sample_ids,
    )
    # In order of id, so that sums and subsamples do not depend on the table's own order.
    order = sorted(range(len(feature_ids)), key=feature_ids.__getitem__)
    counts = counts[:, order].sorted_indices()
    counts.eliminate_zeros()
    return TableSamples(
        ids=tuple(map(str, sample_ids)),
        sequences=sequences.take(positions[order]),
        counts=counts,
        depths=counts.sum(axis=1),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadSamples(Samples):
    """`files` has one file for each sample, or two for pairs; `stream` reads one.

    `scratch` keeps a temporary folder alive for as long as its files are needed.
    """

    files: tuple[tuple[Path, ...], ...]
    stream: Callable[[Path], Iterator[SequenceBatch]]
    scratch: object = None

    def take(self, rows: Sequence[int] | np.ndarray) -> "ReadSamples":
        ids, files = (tuple(items[row] for row in rows) for items in (self.ids, self.files))
        return replace(self, ids=ids, files=files)  # type: ignore[arg-type]

    def _batches(self, row: int, path: Path) -> Iterator[SequenceBatch]:
        try:
            for batch in self.stream(path):
                checkpoint()
                yield batch
        except FORMAT_ERRORS as error:
            raise ValueError(
                f"The reads of sample {self.ids[row]} are corrupt or cut short ({path.name}: "
                f"{error}). Import the sample again from an intact file."
            ) from error

    def _drawn(self, row: int, path: Path) -> Iterator[tuple[SequenceBatch, int]]:
        """A file's reads after subsampling, each batch with the reads that it stands for."""
        batches = self._batches(row, path)
        if self.max_reads is None:
            yield from ((batch, len(batch)) for batch in batches)
            return
        rng = sample_rng(self.ids[row], self.random_state)
        kept, depth = subsample_reads(batches, self.max_reads, rng)
        for piece in kept.pieces():
            yield kept.take(piece), 0 if piece.start else depth

    def chunks(self, row: int) -> Iterator[Chunk]:
        # The depth of a pair of files is that of the longer one.
        reads = [0] * len(self.files[row])
        for mate, path in enumerate(self.files[row]):
            for batch, n_reads in self._drawn(row, path):
                depth = max(reads)
                reads[mate] += n_reads
                yield Chunk(batch, np.ones(len(batch)), max(reads) - depth)
        if len(reads) == 2:
            self.mate_reads[self.ids[row]] = tuple(reads)

    def totals(
        self, prepare: Prepare, new_total: Callable[[], Total], n_jobs: int, what: str
    ) -> Iterator[tuple[float, Any]]:
        sizes = np.array([sum(path.stat().st_size for path in files) for files in self.files])
        # A sample that is most of the job gets most of the threads for its chunks.
        threads = np.maximum(1, np.floor(thread_count(n_jobs) * sizes / max(1, sizes.sum()) + 0.4))

        def add_up(row: int) -> tuple[float, Any]:
            total = new_total()

            def add(chunk: Chunk) -> float:
                total.add(prepare(chunk.batch), slice(None), chunk.weights)
                bar.set_postfix_str(f"reading {self.ids[row]}", refresh=False)
                bar.update(0)
                return chunk.reads

            return sum(thread_map(add, self.chunks(row), int(threads[row]))), total.result()

        with progress(None, what, len(self.ids), "sample") as bar:
            for result in thread_map(add_up, range(len(self.ids)), n_jobs):
                bar.update()
                yield result
