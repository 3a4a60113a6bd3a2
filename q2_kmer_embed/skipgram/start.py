"""Starting vectors from the leading eigenvectors of the k-mers' co-occurrence.

From noise, gradient descent spends most of its time finding out which k-mers lie near each other
at all. A few rounds of subspace iteration find that out for the price of a running sum.
"""

from collections.abc import Callable

import numpy as np

from ..support.jit import kernel
from .objective import Stream

_RANK = 128
_ROUNDS = 3
# A pair starts with the score 5.3 cos - 4.8: even odds for k-mers that lie alike, and about one
# in a hundred for unrelated ones.
_LENGTH, _OFFSET = 2.3, 2.2
_NOISE_LENGTH = 0.3

Sweep = Callable[[Callable[[Stream], None]], None]


@kernel(fastmath=True)
def _add_neighbours(
    vectors: np.ndarray,
    sums: np.ndarray,
    neighbours: np.ndarray,
    window: int,
    rows: np.ndarray,
    positions: np.ndarray,
) -> None:
    running = np.zeros(vectors.shape[1], np.float32)
    first = stop = 0
    for i in range(rows.size):
        while stop < rows.size and positions[stop] <= positions[i] + window:
            entering = vectors[rows[stop]]
            for j in range(running.size):
                running[j] += entering[j]
            stop += 1
        while positions[first] < positions[i] - window:
            leaving = vectors[rows[first]]
            for j in range(running.size):
                running[j] -= leaving[j]
            first += 1
        own, total = vectors[rows[i]], sums[rows[i]]
        for j in range(running.size):
            total[j] += running[j] - own[j]
        neighbours[rows[i]] += stop - first - 1


def _neighbour_means(
    vectors: np.ndarray, window: int, sweep: Sweep
) -> tuple[np.ndarray, np.ndarray]:
    """Each k-mer's mean neighbour, centred, on principal axes; and those axes' deviations."""
    sums, neighbours = np.zeros_like(vectors), np.zeros(len(vectors))
    sweep(lambda stream: _add_neighbours(vectors, sums, neighbours, window, *stream))
    weights = neighbours.astype(np.float32)[:, None]
    total = max(neighbours.sum(), 1)
    sums -= weights * (sums.sum(axis=0) / np.float32(total))
    means = sums / np.maximum(weights, 1)
    variances, axes = np.linalg.eigh(means.T @ sums / np.float32(total))
    # A small vocabulary has fewer axes than were asked for, and the rest are rounding errors.
    return means @ axes[:, ::-1], np.sqrt(np.maximum(variances[::-1], 1e-4))


def peak_bytes(size: int, dimensions: int) -> int:
    """The memory that `starting_vectors` takes, which is also the most that training does."""
    rank = min(_RANK, dimensions - 1)
    return 4 * size * max(5 * rank, 2 * rank + 2 * dimensions)


def starting_vectors(
    shape: tuple[int, int], window: int, sweep: Sweep, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Input and output vectors. `sweep` applies a function to streams of the reference."""
    size, dimensions = shape
    rank = min(_RANK, dimensions - 1)
    vectors = rng.standard_normal((size, rank), np.float32)
    for _ in range(_ROUNDS):
        means, deviations = _neighbour_means(vectors, window, sweep)
        vectors = means / deviations
    means *= _LENGTH / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-6)

    # Without noise the other dimensions would have no gradient.
    inputs, outputs = rng.random(shape, np.float32), np.zeros(shape, np.float32)
    inputs -= 0.5
    inputs *= _NOISE_LENGTH * (12 / dimensions) ** 0.5
    inputs[:, 0], outputs[:, 0] = _OFFSET, -_OFFSET
    outputs[:, 1 : rank + 1] = means
    inputs[:, 1 : rank + 1] += means
    return inputs, outputs
