"""The kernels that add up the units of a sample's sequences, and divide a score among them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..support.errors import require
from ..support.jit import kernel
from ..support.threads import checkpoint, spans

_ROWS_A_CALL = 256


class _Rows(NamedTuple):
    """A sparse matrix with unsigned indices, which spare numba its test for negative ones."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "_Rows":
        data, indices = matrix.data.astype("f4", copy=False), matrix.indices.astype("u4")
        return cls(data, indices, matrix.indptr.astype("u8"))


@kernel()
def _add(counts: _Rows, units: _Rows, first: int, totals: np.ndarray) -> None:
    for row in range(len(totals)):
        own = totals[row]
        for entry in range(counts.indptr[first + row], counts.indptr[first + row + 1]):
            sequence, count = counts.indices[entry], counts.data[entry]
            for unit in range(units.indptr[sequence], units.indptr[sequence + 1]):
                own[units.indices[unit]] += count * units.data[unit]


@kernel(fastmath=True)
def _divide(
    counts: _Rows,
    units: _Rows,
    first: int,
    per_count: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(per_count)):
        for entry in range(counts.indptr[first + row], counts.indptr[first + row + 1]):
            sequence, count = counts.indices[entry], counts.data[entry]
            for unit in range(units.indptr[sequence], units.indptr[sequence + 1]):
                column = units.indices[unit]
                amount = count * units.data[unit] * per_count[row, column]
                for score in range(weights.shape[1]):
                    out[entry, score] += amount * weights[column, score]


def dense_totals(counts: sparse.csr_array, units: sparse.csr_array) -> np.ndarray:
    """`counts @ units`, for units that most samples have."""
    require(counts.shape[1] == units.shape[0], "The units are not those of these sequences.")
    totals = np.zeros((counts.shape[0], units.shape[1]), np.float32)
    left, right = _Rows.of(counts), _Rows.of(units)
    for span in spans(len(totals), _ROWS_A_CALL):
        checkpoint()
        _add(left, right, span.start, totals[span])
    return totals


def divide_terms(
    counts: sparse.csr_array,
    units: sparse.csr_array,
    totals: np.ndarray | sparse.csr_array,
    values: np.ndarray | sparse.csr_array,
    weights: np.ndarray,
) -> np.ndarray:
    """Each entry's part of `values @ weights`, in proportion to what it adds to each total."""
    require(
        counts.shape[1] == units.shape[0] and units.shape[1] == len(weights),
        "The model does not have one weight for each k-mer, sequence or pseudo-OTU.",
    )
    out = np.zeros((counts.nnz, weights.shape[1]), np.float32)
    left, right, weights = _Rows.of(counts), _Rows.of(units), np.ascontiguousarray(weights, "f4")
    for span in spans(counts.shape[0], _ROWS_A_CALL):
        checkpoint()
        whole, part = (
            x[span] if isinstance(x, np.ndarray) else x[span].toarray() for x in (totals, values)
        )
        per_count = np.divide(part, whole, out=np.zeros(whole.shape, "f4"), where=whole > 0)
        _divide(left, right, span.start, per_count, weights, out)
    return out
