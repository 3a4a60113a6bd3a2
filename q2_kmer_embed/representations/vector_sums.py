"""The kernel behind every embedding: weighted sums of rows of a matrix."""

import numpy as np

from ..sequences.scan import Ragged
from ..support.errors import require
from ..support.jit import kernel

# Sums run in single precision for this many rows, then move to double precision.
_RUN = 256


@kernel(fastmath={"contract", "reassoc"})
def _sums(
    rows: np.ndarray, offsets: np.ndarray, weights: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    width = matrix.shape[1]
    run = np.empty(width, np.float32)
    for i in range(out.shape[0]):
        for first in range(offsets[i], offsets[i + 1], _RUN):
            stop = min(first + _RUN, offsets[i + 1])
            whole = stop - (stop - first) % 4
            for d in range(width):
                run[d] = 0
            for p in range(first, whole, 4):
                a, b, c, e = rows[p], rows[p + 1], rows[p + 2], rows[p + 3]
                wa, wb, wc, we = weights[p], weights[p + 1], weights[p + 2], weights[p + 3]
                for d in range(width):
                    run[d] += (wa * matrix[a, d] + wb * matrix[b, d]) + (
                        wc * matrix[c, d] + we * matrix[e, d]
                    )
            for p in range(whole, stop):
                a, wa = rows[p], weights[p]
                for d in range(width):
                    run[d] += wa * matrix[a, d]
            for d in range(width):
                out[i, d] += run[d]


def vector_sums(rows: Ragged, weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """For each list of rows, the sum of those rows of a float32 matrix, each times its weight."""
    values, offsets = rows.values.astype(np.uint32, copy=False), rows.offsets.astype(np.int64)
    require(
        matrix.dtype == np.float32
        and weights.shape == values.shape
        and values.max(initial=0) < len(matrix)
        and offsets.min() >= 0
        and offsets.max() <= values.size,
        "The rows and weights do not match the matrix.",
    )
    out = np.zeros((offsets.size - 1, matrix.shape[1]))
    _sums(values, offsets, weights.astype(np.float32, copy=False), matrix, out)
    return out
