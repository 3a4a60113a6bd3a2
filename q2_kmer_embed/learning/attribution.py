"""Sharing a linear classifier's decision scores out among the sequences of each sample.

A classifier is described by an intercept and one `Terms` for each representation that it uses,
such that for a sample with `totals` of each unit (a k-mer or a pseudo-OTU)

    scores = intercept + sum(terms.values(totals, row) @ terms.weights for terms in blocks)

and its probabilities are the softmax of the scores. `share_out` gives each unit's term to the
sample's sequences in proportion to the counts that they gave it. The terms of units that the
sample lacks are the remainder. Under mean pooling this is the exact sum over sequences.

Centre the values on the training mean where there is one, so that a contribution says how a
sample differs from a typical one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.batch import SequenceBatch
from ..sequences.samples import TableSamples
from ..support.errors import require
from ..support.jit import kernel
from ..support.memory import require_memory
from ..support.progress import progress
from ..support.threads import checkpoint, spans, thread_map

# The units of more bases than this are counted anew for each piece of a sample, not kept.
_KEPT_BASES = 1 << 26
_PIECE_BASES = 1 << 23
_SAMPLES_A_TASK = 64


@dataclass(frozen=True, eq=False)
class Terms:
    """One representation's part of the scores.

    `count(batch)` gives sequences by units, and a sample's `totals` are those rows summed with its
    abundances. `values(totals, row)` gives the value of every unit in sample `row`, absent ones
    too. `coefficients` are features by classes, with any blending weight and calibration in them,
    and `names` name the features. The features are the units themselves, unless `vectors` (units
    by features) embeds them. Where the units are k-mers, `kmers` spells them, and
    `merges_strands` says whether each also stands for its reverse complement.
    """

    count: Callable[[SequenceBatch], sparse.csr_matrix]
    values: Callable[[np.ndarray, int], np.ndarray]
    coefficients: np.ndarray
    names: Sequence[str]
    vectors: np.ndarray | None = None
    kmers: Sequence[str] | None = None
    merges_strands: bool = False

    @cached_property
    def weights(self) -> np.ndarray:
        """Units by classes."""
        product = self.coefficients if self.vectors is None else self.vectors @ self.coefficients
        return np.ascontiguousarray(product, float)

    def features(self, values: np.ndarray) -> np.ndarray:
        return values if self.vectors is None else values.astype(self.vectors.dtype) @ self.vectors

    def loadings(self, features: np.ndarray) -> np.ndarray:
        """How much each unit (rows) counts towards some of the features."""
        if self.vectors is None:
            return np.equal.outer(np.arange(len(self.coefficients)), features)
        return self.vectors.take(features, axis=1)


@kernel()
def _add_totals(
    indptr: np.ndarray,
    units: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    abundances: np.ndarray,
    totals: np.ndarray,
) -> None:
    for i in range(rows.size):
        for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
            totals[units[entry]] += abundances[i] * counts[entry]


@kernel(fastmath=True)
def _add_shares(
    indptr: np.ndarray,
    units: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
) -> None:
    for i in range(rows.size):
        for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
            unit = units[entry]
            rate = counts[entry] * rates[unit]
            for column in range(np.uint64(weights.shape[1])):
                shares[i, column] += rate * weights[unit, column]


class _Sharer:
    """One `Terms`, applied to the samples of a table."""

    def __init__(self, terms: Terms, table: TableSamples) -> None:
        self.terms, self.counts, self.batch = terms, table.counts, table.sequences.batch
        self.lengths = self.batch.lengths
        self.kept = self._count(self.batch) if self.lengths.sum() <= _KEPT_BASES else None

    def _count(self, batch: SequenceBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        units = self.terms.count(batch)
        require(
            units.shape == (len(batch), len(self.terms.weights)),
            "The classifier does not have one weight for each k-mer or pseudo-OTU.",
        )
        indices = units.indices.astype(np.uint32)
        return units.indptr.astype(np.uint64), indices, units.data.astype(np.float32)

    def _pieces(self, row: int) -> Iterator[tuple[slice, tuple[np.ndarray, ...]]]:
        """Spans of a sample's sequences, each with the kernels' first four arguments."""
        rows = self.counts.indices[entries(self.counts, row)].astype(np.int64)
        for span in spans(len(rows), _PIECE_BASES // self.lengths[rows].max(initial=1) + 1):
            checkpoint()
            if self.kept is None:
                piece = self.batch.take(rows[span])
                yield span, (*self._count(piece), np.arange(len(piece)))
            else:
                yield span, (*self.kept, rows[span])

    def values(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's value in a sample, and its total."""
        totals = np.zeros(len(self.terms.weights))
        abundances = self.counts.data[entries(self.counts, row)].astype(float)
        for span, units in self._pieces(row):
            _add_totals(*units, abundances[span], totals)
        return self.terms.values(totals, row), totals

    def shares(
        self, row: int, values: np.ndarray, totals: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The part of `values @ weights` that is due to each of a sample's sequences."""
        abundances = self.counts.data[entries(self.counts, row)]
        rates = np.divide(values, totals, out=np.zeros(len(totals)), where=totals > 0)
        weights = np.ascontiguousarray(weights, float)
        shares = np.zeros((len(abundances), weights.shape[1]))
        for span, units in self._pieces(row):
            _add_shares(*units, rates, weights, shares[span])
        return shares * abundances[:, None]


def entries(counts: sparse.csr_matrix, row: int) -> slice:
    """Where a row's entries lie in `counts.data`."""
    return slice(counts.indptr[row], counts.indptr[row + 1])


@dataclass(frozen=True, eq=False)
class Attribution:
    """Why each sample of a table got its scores.

    `contributions` has a row for each entry of `table.counts.data`, that is for each sequence of
    each sample, and a column for each class. With a sample's `remainder` and the `intercept` they
    add up to its `scores`. `labels` has the position of each sample's class: the known one, or
    else the predicted one. `unit_means` has, for each block, the mean value of each unit (columns)
    in the samples of each class (rows).
    """

    table: TableSamples
    classes: tuple[str, ...]
    intercept: np.ndarray
    contributions: np.ndarray
    remainder: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    unit_means: tuple[np.ndarray, ...]
    sharers: tuple[_Sharer, ...]

    @property
    def blocks(self) -> list[Terms]:
        return [sharer.terms for sharer in self.sharers]

    def features_between(self, row: int, first: int, second: int, most: int) -> pd.DataFrame:
        """The features that most set two classes apart in a sample, as columns.

        The rows are each sequence's contribution to the first class's lead over the second, in
        the order of the sample's entries, and lastly the remainder.
        """
        found = [sharer.values(row) for sharer in self.sharers]
        leads = [x.coefficients[:, first] - x.coefficients[:, second] for x in self.blocks]
        sizes = [
            np.abs(terms.features(values) * lead)
            for terms, (values, _), lead in zip(self.blocks, found, leads, strict=True)
        ]
        joined = np.concatenate(sizes)
        least = np.sort(joined)[-most:].min(initial=np.inf)
        n_rows = self.table.counts[row].nnz + 1
        names, columns = [], [np.empty((n_rows, 0))]
        for sharer, (values, totals), lead, size in zip(
            self.sharers, found, leads, sizes, strict=True
        ):
            top = np.flatnonzero((size >= least) & (size > 0))[:most]
            if top.size:
                weights = sharer.terms.loadings(top) * lead[top]
                shares = sharer.shares(row, values, totals, weights)
                columns.append(np.vstack([shares, (values * (totals == 0)) @ weights]))
                names += [sharer.terms.names[i] for i in top]
        frame = pd.DataFrame(np.hstack(columns), columns=names)
        return frame.iloc[:, np.argsort(-np.abs(frame.to_numpy().sum(axis=0)))[:most]]


def share_out(
    table: TableSamples,
    classes: Sequence[str],
    intercept: np.ndarray,
    blocks: Sequence[Terms],
    known: Mapping[str, str],
    n_jobs: int,
) -> Attribution:
    """Attribute the scores of every sample in `table`.

    The table must hold what the classifier sees: only the samples that it predicts, after any
    subsampling and trimming. `known` has the true class of the samples that have one.
    """
    counts, n_classes = table.counts, len(classes)
    require_memory(
        8 * counts.nnz * n_classes,
        f"Explaining {counts.nnz:,} sequences of {len(table.ids):,} samples",
        "Explain fewer samples at a time, or denoise the reads into a table.",
    )
    sharers = tuple(_Sharer(terms, table) for terms in blocks)
    contributions = np.zeros((counts.nnz, n_classes), np.float32)
    remainder = np.zeros((len(table.ids), n_classes))
    scores = remainder + intercept
    labels = pd.Index(classes).get_indexer([known.get(name) for name in table.ids])

    def zeros() -> list[np.ndarray]:
        return [np.zeros((n_classes, len(terms.weights))) for terms in blocks]

    def attribute(span: slice) -> list[np.ndarray]:
        sums = zeros()
        for row in range(span.start, span.stop):
            found = [sharer.values(row) for sharer in sharers]
            for sharer, (values, totals) in zip(sharers, found, strict=True):
                weights = sharer.terms.weights
                contributions[entries(counts, row)] += sharer.shares(row, values, totals, weights)
                remainder[row] += (values * (totals == 0)) @ weights
                scores[row] += values @ weights
            if labels[row] < 0:
                labels[row] = scores[row].argmax()
            for total, (values, _) in zip(sums, found, strict=True):
                total[labels[row]] += values
        return sums

    tasks, means = spans(len(table.ids), _SAMPLES_A_TASK), zeros()
    for sums in progress(thread_map(attribute, tasks, n_jobs), "Explaining", len(tasks), "batch"):
        for mean, total in zip(means, sums, strict=True):
            mean += total
    sizes = np.bincount(labels, minlength=n_classes).clip(1)[:, None]
    unit_means = tuple(mean / sizes for mean in means)
    return Attribution(
        table,
        tuple(classes),
        intercept,
        contributions,
        remainder,
        scores,
        labels,
        unit_means,
        sharers,
    )
