"""Distances between all pairs of points."""

import numpy as np

from ..support.errors import examples, require
from ..support.memory import require_memory
from ..support.threads import spans
from .points import Points

METRICS = ("chord", "angular", "cosine", "euclidean")

# A squared distance below this fraction of the squared lengths has lost half of its digits to
# cancellation, so it is taken again from the difference of the two points.
_CANCELLED = 1e-8
_BLOCK_CELLS = 1 << 20


def _squared_distances(points: Points, scales: np.ndarray, n_jobs: int) -> np.ndarray:
    """Between the points, each multiplied by its scale."""
    matrix = points.gram(n_jobs)
    squares = matrix.diagonal() * scales**2
    for span in spans(len(points), max(1, _BLOCK_CELLS // len(points))):
        sums = squares[span, None] + squares
        block = matrix[span]
        block[:] = sums - 2 * (scales[span, None] * scales) * block
        np.fill_diagonal(block[:, span], 0)
        imprecise = block < _CANCELLED * sums
        np.fill_diagonal(imprecise[:, span], False)
        for i in np.flatnonzero(imprecise.any(axis=1)):
            row, close = span.start + i, np.flatnonzero(imprecise[i])
            point = points.dense(np.array([row])) * scales[row]
            for piece in spans(close.size, max(1, _BLOCK_CELLS // points.width)):
                others = close[piece]
                differences = points.dense(others) * scales[others, None] - point
                block[i, others] = (differences**2).sum(axis=1)
    return matrix


def pairwise_distances(points: Points, metric: str, n_jobs: int = 1) -> np.ndarray:
    """A symmetric matrix in which identical points are exactly 0 apart.

    With `t` the angle between two points, `chord` is `2 sin(t / 2)`, `angular` is `t / pi`, and
    `cosine` is `1 - cos t`.
    """
    total = len(points)
    require(metric in METRICS, f"Unknown metric: {metric}.")
    require(total > 1, "Distances need at least two rows, and there is one.")
    require_memory(
        8 * total**2,
        f"The distances between {total:,} rows",
        "Keep fewer rows with `filter`, or use `project`, which needs no distance matrix.",
    )
    if metric == "euclidean":
        matrix = _squared_distances(points, np.ones(total), n_jobs)
        return np.sqrt(matrix, out=matrix)

    zero = [points.ids[row] for row in np.flatnonzero(points.squares == 0)]
    require(
        not zero,
        f"{len(zero):,} of {total:,} rows are all zero ({examples(zero)}), so they have no "
        "direction. Filter them out, or set `metric` to euclidean.",
    )
    matrix = _squared_distances(points, points.squares**-0.5, n_jobs)
    np.minimum(matrix, 4, out=matrix)
    if metric == "cosine":
        return np.divide(matrix, 2, out=matrix)
    np.sqrt(matrix, out=matrix)
    if metric == "angular":
        matrix /= 2
        np.arcsin(matrix, out=matrix)
        matrix *= 2 / np.pi
    return matrix
