"""k-means on the matrix of inner products of the points.

The clusters are those of ordinary k-means, but a step costs nothing for the width of the vectors,
so a thousand clusters of 6-mer frequencies take seconds, and one matrix serves every `k`.
"""

import numpy as np
from scipy import sparse

from ..support.threads import checkpoint

_MOST_STEPS = 100


def _seed(gram: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++; each point gets its nearest seed. It ends early if all points are seeds."""
    squares = gram.diagonal().copy()
    labels = np.zeros(len(gram), np.intp)

    def distances_to(rows: np.ndarray) -> np.ndarray:
        return np.maximum(squares[rows, None] + squares - 2 * gram[rows], 0)

    distances = distances_to(rng.integers(len(gram), size=1))[0]
    for cluster in range(1, k):
        cumulative = np.cumsum(distances, dtype=np.float64)
        if not cumulative[-1]:
            break
        draws = rng.random(2 + int(np.log(k))) * cumulative[-1]
        trials = np.minimum(distances_to(np.searchsorted(cumulative, draws)), distances)
        best = trials[trials.sum(axis=1).argmin()]
        labels[best < distances] = cluster
        distances = best
    return labels


def _lloyd(gram: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Lloyd's steps; also the sum of squares that the clusters explain."""
    total, k = len(gram), labels.max() + 1
    everyone = np.arange(total)
    products, scores = np.zeros((2, k, total), gram.dtype)
    changed = np.arange(k)
    for _ in range(_MOST_STEPS):
        checkpoint()
        sizes = np.bincount(labels, minlength=k)
        weights = (1 / sizes[labels]).astype(gram.dtype)
        means = sparse.csr_array((weights, (labels, everyone)), (k, total))
        # Row c holds centre c's product with every point, and half its squared distance to them
        # less a constant of the point. Only clusters that gained or lost a point need new rows.
        products[changed] = means[changed] @ gram
        squares = np.bincount(labels, weights * products[labels, everyone], k)
        half_squares = np.where(sizes > 0, squares / 2, np.inf).astype(gram.dtype)
        scores[changed] = half_squares[changed, None] - products[changed]
        moved = np.flatnonzero(scores.min(axis=0) < scores[labels, everyone])
        if not moved.size:
            break
        targets = scores[:, moved].argmin(axis=0)
        changed = np.union1d(labels[moved], targets)
        labels[moved] = targets
    return labels, float(sizes @ squares)


def gram_kmeans(gram: np.ndarray, k: int, rng: np.random.Generator, starts: int = 3) -> np.ndarray:
    """The cluster of each point, from the best of several starts."""
    runs = (_lloyd(gram, _seed(gram, k, rng)) for _ in range(starts))
    return max(runs, key=lambda run: run[1])[0]
