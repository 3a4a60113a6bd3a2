"""Weighted k-means whose result does not depend on threads or on what else is in a batch.

scikit-learn's adds up its threads' sums in the order they finish, and takes several times as long
to reach the same inertia (`benchmarks/libraries.py`).
"""

import numpy as np
from scipy import sparse

from ..support.progress import progress
from ..support.threads import checkpoint, spans, thread_map

_BLOCK_ROWS = 1024
_SEEDING_DIMENSIONS = 48
# Points for each cluster while seeding, and while the centroids still move far.
_SEEDING_POINTS, _SETTLING_POINTS = 10, 50
# Lloyd's rounds on that sample and then on all points; they end when this fraction of points moves.
_SAMPLE_ROUNDS, _FULL_ROUNDS = 12, 2
_CONVERGED = 0.005


def weighted_sample(
    weights: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` distinct rows, with weights that keep sums unbiased (priority sampling)."""
    if weights.size <= size:
        return np.arange(weights.size), weights
    priority = weights / (1 - rng.random(weights.size))
    order = np.argpartition(-priority, size)
    rows = np.sort(order[:size])
    return rows, np.maximum(weights[rows], priority[order[size]])


def nearest(vectors: np.ndarray, centroids: np.ndarray, n_jobs: int = 1) -> np.ndarray:
    """The nearest centroid of each vector; close calls are settled in double precision."""
    exact = centroids.astype(np.float64)
    half_squares = (exact**2).sum(axis=1) / 2
    longest = np.sqrt(2 * half_squares.max())

    def assign(span: slice) -> np.ndarray:
        block = vectors[span]
        scores = block @ centroids.T
        scores -= half_squares.astype(np.float32)
        labels, rows = scores.argmax(axis=1), np.arange(len(block))
        best = scores[rows, labels]
        scores[rows, labels] = -np.inf
        rounding = 1e-5 * longest * (longest + np.linalg.norm(block, axis=1))
        close = np.flatnonzero(best - scores.max(axis=1) <= rounding)
        labels[close] = (block[close] @ exact.T - half_squares).argmax(axis=1)
        return labels

    parts = thread_map(assign, spans(len(vectors), _BLOCK_ROWS), n_jobs)
    return np.concatenate([np.empty(0, np.int64), *parts])


def squared_distances(vectors: np.ndarray, centroids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From each vector to its centroid."""
    result = np.empty(len(vectors))
    for span in spans(len(vectors), _BLOCK_ROWS):
        residuals = vectors[span] - centroids[labels[span]]
        result[span] = np.einsum("ij,ij->i", residuals, residuals)
    return result


def _seeds(vectors: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> list[int]:
    """Greedy k-means++ on the leading principal components."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    points = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_SEEDING_DIMENSIONS:]
    points, weights = (points / points.std()).astype(np.float32), weights.astype(np.float32)
    norms = (points**2).sum(axis=1)
    # With these, one product gives squared distances.
    left = np.column_stack([-2 * points, norms, np.ones_like(norms)])
    right = np.vstack([points.T, np.ones_like(norms), norms])
    n_trials = 2 + int(np.log(k))
    chosen = [int(weights.argmax())]
    distances = left[chosen[0]] @ right
    while len(chosen) < k:
        checkpoint()
        potential = np.maximum(distances, 1e-12) * weights
        potential[chosen] = 0
        cumulative = np.cumsum(potential, dtype=np.float64)
        draws = (1 - rng.random(n_trials)) * cumulative[-1]
        trials = np.searchsorted(cumulative, draws)
        outcomes = np.minimum(left[trials] @ right, distances)
        best = (outcomes @ weights).argmin()
        chosen.append(int(trials[best]))
        distances = outcomes[best]
    return chosen


def _lloyd(
    vectors: np.ndarray, weights: np.ndarray, centroids: np.ndarray, rounds: int, n_jobs: int
) -> np.ndarray:
    labels = np.full(len(vectors), -1)
    for _ in progress(range(rounds), "Clustering", rounds, "round"):
        before, labels = labels, nearest(vectors, centroids, n_jobs)
        totals = np.bincount(labels, weights, len(centroids))
        fractions = (weights / totals[labels]).astype(np.float32)
        shape = (len(centroids), len(vectors))
        means = sparse.csr_array((fractions, (labels, np.arange(labels.size))), shape) @ vectors
        centroids = np.where(totals[:, None] > 0, means, centroids)
        if np.mean(labels != before) < _CONVERGED:
            break
    return centroids


def kmeans(
    vectors: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator, n_jobs: int = 1
) -> np.ndarray:
    """`k` centroids for at least as many float32 vectors with positive weights."""
    if k == len(vectors):
        return vectors
    rows, sampled = weighted_sample(weights, max(_SEEDING_POINTS * k, 5000), rng)
    centroids = vectors[rows[_seeds(vectors[rows], sampled, k, rng)]]
    rows, sampled = weighted_sample(weights, max(_SETTLING_POINTS * k, 20000), rng)
    centroids = _lloyd(vectors[rows], sampled, centroids, _SAMPLE_ROUNDS, n_jobs)
    if rows.size == len(vectors):
        return centroids
    return _lloyd(vectors, weights, centroids, _FULL_ROUNDS, n_jobs)
