"""The blocked engine's kernel: skip-gram's gradient for consecutive k-mers as matrix products.

A block of centre k-mers is scored against the k-mers around it and against negatives that the
block shares. Every weight is the expectation of what gensim draws at random, divided by a
centre's total context weight, so the gradient is an unbiased one of the same objective.
"""

import numpy as np
from numpy import float32

from ..support.jit import kernel

BLOCK = 32
NEGATIVES = 32
# Each stretch of blocks picks its negatives from a pool of its own.
STRETCH = 32
POOL = 512
# An output vector is met as a context and as a negative at different times, so it is noisier.
INPUT_RATE, OUTPUT_RATE = 1.5, 0.5


@kernel(inline="always", fastmath=True)
def _sigmoid(x: float32) -> float32:
    # exp(-x) as exp(-x / 32) to the 32nd power, since numba does not vectorise a call of exp.
    x = min(max(x, float32(-16)), float32(16)) * float32(-1 / 32)
    y = float32(1) + x * (
        float32(1) + x * (float32(1 / 2) + x * (float32(1 / 6) + x / float32(24)))
    )
    for _ in range(5):
        y *= y
    return float32(1) / (float32(1) + y)


@kernel(fastmath=True)
def _gather(vectors: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(rows.size):
        source, target = vectors[rows[i]], out[i]
        for j in range(target.size):
            target[j] = source[j]


@kernel(fastmath=True)
def _step(
    vectors: np.ndarray, squares: np.ndarray, rows: np.ndarray, slopes: np.ndarray, rate: float
) -> None:
    # AdaGrad by row: a conserved k-mer recurs in every sequence, so its summed gradient would
    # overshoot a fixed rate.
    for i in range(rows.size):
        vector, slope = vectors[rows[i]], slopes[i]
        square = float32(0)
        for j in range(slope.size):
            square += slope[j] * slope[j]
        square += squares[rows[i]]
        squares[rows[i]] = square
        step = float32(rate) / np.sqrt(square)
        for j in range(slope.size):
            vector[j] += step * slope[j]


@kernel(fastmath=True)
def _pick_negatives(
    scores: np.ndarray, pool: np.ndarray, offset: float, rows: np.ndarray, weights: np.ndarray
) -> None:
    """Sample a pool by its scores against a block, with weights that estimate the pool's mean.

    Most negatives score so low that they add nothing to the gradient. The few that do are taken
    more often and count for less. `scores` is overwritten.
    """
    total = float32(0)
    for j in range(scores.size):
        scores[j] = _sigmoid(float32(0.7) * scores[j] - float32(2))
        total += scores[j]
    floor = float32(0.1) * total / float32(scores.size)
    spacing = (total + floor * float32(scores.size)) / float32(rows.size)
    j, ahead = 0, float32(offset) * spacing - scores[0] - floor
    for i in range(rows.size):
        while ahead > 0 and j < scores.size - 1:
            j += 1
            ahead -= scores[j] + floor
        rows[i] = pool[j]
        weights[i] = spacing / ((scores[j] + floor) * float32(scores.size))
        ahead += spacing


@kernel(fastmath=True)
def _to_slopes(
    scores: np.ndarray,
    centres: np.ndarray,
    contexts: np.ndarray,
    negative_weights: np.ndarray,
    window: int,
    negative: int,
) -> None:
    """Replace the scores of centres against contexts, then negatives, by the objective's slopes."""
    flat = scores.reshape(scores.size)
    for j in range(flat.size):
        flat[j] = _sigmoid(flat[j])
    unit = float32(1 / (window * (window + 1)))
    for i in range(centres.size):
        near, far = scores[i, : contexts.size], scores[i, contexts.size :]
        total = float32(0)
        for j in range(contexts.size):
            distance = float32(abs(contexts[j] - centres[i]))
            weight = max(float32(window + 1) - distance, float32(0)) * unit
            weight = weight if distance else float32(0)
            near[j] = weight * (float32(1) - near[j])
            total += weight
        total *= float32(-negative)
        for j in range(far.size):
            far[j] *= total * negative_weights[j]


@kernel(fastmath=True)
def _score_pool(
    inputs: np.ndarray, outputs: np.ndarray, rows: np.ndarray, pool: np.ndarray, out: np.ndarray
) -> None:
    """Score a pool against the mean vector of each block of a stretch."""
    means = np.zeros((STRETCH, inputs.shape[1]), float32)
    for i in range(rows.size):
        mean, vector = means[i // BLOCK], inputs[rows[i]]
        for j in range(mean.size):
            mean[j] += vector[j] * float32(1 / BLOCK)
    candidates = np.empty((pool.size, inputs.shape[1]), float32)
    _gather(outputs, pool, candidates)
    np.dot(means, candidates.T, out)


@kernel(fastmath=True)
def learn_blocks(
    vectors: tuple[np.ndarray, np.ndarray],
    squares: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    pools: np.ndarray,
    offsets: np.ndarray,
    window: int,
    negative: int,
    rate: float,
) -> None:
    """Step through a stream, given a pool for each stretch and a random offset for each block."""
    inputs, outputs = vectors
    most, dimensions = BLOCK + 2 * window + NEGATIVES, inputs.shape[1]
    centres = np.empty((BLOCK, dimensions), float32)
    centre_slopes = np.empty((BLOCK, dimensions), float32)
    targets = np.empty((most, dimensions), float32)
    target_slopes = np.empty((most, dimensions), float32)
    pool_scores = np.empty((STRETCH, pools.shape[1]), float32)
    target_rows = np.empty(most, np.int32)
    weights, cells = np.empty(NEGATIVES, float32), np.empty(BLOCK * most, float32)
    first = stop = 0
    for block in range(offsets.size):
        start, pool = block * BLOCK, pools[block // STRETCH]
        if block % STRETCH == 0:
            _score_pool(inputs, outputs, rows[start : start + STRETCH * BLOCK], pool, pool_scores)
        own, places = rows[start : start + BLOCK], positions[start : start + BLOCK]
        while positions[first] < places[0] - window:
            first += 1
        while stop < rows.size and positions[stop] <= places[-1] + window:
            stop += 1
        n, near = own.size, stop - first
        m = near + NEGATIVES
        for j in range(near):
            target_rows[j] = rows[first + j]
        picked = target_rows[near:m]
        _pick_negatives(pool_scores[block % STRETCH], pool, offsets[block], picked, weights)

        _gather(inputs, own, centres)
        _gather(outputs, target_rows[:m], targets)
        scores = cells[: n * m].reshape(n, m)
        np.dot(centres[:n], targets[:m].T, scores)
        _to_slopes(scores, places, positions[first:stop], weights, window, negative)
        np.dot(scores, targets[:m], centre_slopes[:n])
        np.dot(scores.T, centres[:n], target_slopes[:m])
        _step(inputs, squares[0], own, centre_slopes, INPUT_RATE * rate)
        _step(outputs, squares[1], target_rows[:m], target_slopes, OUTPUT_RATE * rate)
