"""One representation's part of a linear classifier's scores, and each sequence's share of it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..representations.stats import safe_divide
from ..sequences.batch import SequenceBatch
from ..sequences.counts import entries
from ..sequences.samples import TableSamples
from ..support.errors import require
from ..support.jit import kernel
from ..support.threads import checkpoint, spans, thread_map

# The units of more bases than this are counted anew for each piece of a sample, not kept.
_KEPT_BASES = 1 << 26
_PIECE_BASES = 1 << 21


@dataclass(frozen=True, eq=False)
class Terms:
    """One representation's part of the scores.

    `count(batch)` gives sequences by units, and a sample's `totals` are those rows summed with its
    abundances. `values(totals, row)` gives the value of every unit in sample `row`, absent ones
    too. `coefficients` are features by classes, with any blending weight and calibration in them,
    and `names` name the features. The features are the units themselves, unless `vectors` (units
    by features) embeds them. Where the units are k-mers, `kmers` spells them, and
    `merges_strands` says whether each also stands for its reverse complement. `rows` are the
    samples that this model predicts, if not all.
    """

    count: Callable[[SequenceBatch], sparse.csr_array]
    values: Callable[[np.ndarray, int], np.ndarray]
    coefficients: np.ndarray
    names: Sequence[str]
    vectors: np.ndarray | None = None
    kmers: Sequence[str] | None = None
    merges_strands: bool = False
    rows: Collection[int] | None = None

    def applies_to(self, row: int) -> bool:
        return self.rows is None or row in self.rows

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
def _shares(
    indptr: np.ndarray,
    units: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    per_count: np.ndarray,
    shares: np.ndarray,
) -> None:
    last = len(per_count) - 1
    # Two columns a pass keep their sums in registers, and halve the passes over the units.
    for first in range(0, last + 1, 2):
        second = min(first + 1, last)
        one, other = per_count[first], per_count[second]
        for i in range(rows.size):
            a = b = 0.0
            for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
                a += counts[entry] * one[units[entry]]
                b += counts[entry] * other[units[entry]]
            shares[i, first], shares[i, second] = a, b


class Sharer:
    """One `Terms`, applied to the samples of a table."""

    def __init__(self, terms: Terms, table: TableSamples, n_jobs: int) -> None:
        self.terms, self._counts, self._batch = terms, table.counts, table.sequences.batch
        self._lengths = self._batch.lengths
        own = table.counts if terms.rows is None else table.counts[list(terms.rows)]
        used = own.count_nonzero(axis=0) > 0
        self._places, self._kept = np.cumsum(used) - 1, None
        if self._lengths[used].sum() <= _KEPT_BASES:
            self._kept = self._count(self._batch.take(used), n_jobs)

    def _count(self, batch: SequenceBatch, n_jobs: int) -> tuple[np.ndarray, ...]:
        def count(piece: slice) -> sparse.csr_array:
            units = self.terms.count(batch.take(piece))
            units.data = units.data.astype(np.float32)
            return units

        units = sparse.vstack(list(thread_map(count, batch.pieces(_PIECE_BASES), n_jobs)), "csr")
        require(
            units.shape == (len(batch), len(self.terms.weights)),
            "The classifier does not have one weight for each k-mer or pseudo-OTU.",
        )
        return units.indptr.astype(np.uint64), units.indices.astype(np.uint32), units.data

    def _pieces(self, row: int) -> Iterator[tuple[slice, tuple[np.ndarray, ...]]]:
        """Spans of a sample's sequences, each with the kernels' first four arguments."""
        require(self.terms.applies_to(row), "These terms are not those of this sample's model.")
        rows = self._counts.indices[entries(self._counts, row)].astype(np.int64)
        for span in spans(len(rows), _PIECE_BASES // self._lengths[rows].max(initial=1) + 1):
            checkpoint()
            if self._kept is None:
                piece = self._batch.take(rows[span])
                yield span, (*self._count(piece, 1), np.arange(len(piece)))
            else:
                yield span, (*self._kept, self._places[rows[span]])

    def values(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's value in a sample, and its total."""
        totals = np.zeros(len(self.terms.weights))
        abundances = self._counts.data[entries(self._counts, row)].astype(float)
        for span, units in self._pieces(row):
            _add_totals(*units, abundances[span], totals)
        return self.terms.values(totals, row), totals

    def shares(
        self, row: int, values: np.ndarray, totals: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The part of `values @ weights` that is due to each of a sample's sequences."""
        abundances = self._counts.data[entries(self._counts, row)]
        per_count = np.multiply(weights.T, safe_divide(values, totals), order="C")
        shares = np.empty((len(abundances), weights.shape[1]))
        for span, units in self._pieces(row):
            _shares(*units, per_count, shares[span])
        return shares * abundances[:, None]
