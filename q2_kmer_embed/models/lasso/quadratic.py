"""The exact minimum of a quadratic with an L1 penalty, by an active-set method.

Coordinate descent crawls where features are as correlated as an embedding's. Here the Cholesky
factor of the active features' curvature is updated as they enter and leave, so the cost does not
depend on that. Coefficient 0 is the intercept, which has no penalty and is always active.
"""

from typing import NamedTuple

import numpy as np

from ...support.jit import kernel

# A feature enters when its slope passes the penalty by this factor, which rounding cannot reach.
_ENTRY = 1.00001
_MOST_ROUNDS = 50


class Quadratic(NamedTuple):
    """A curvature matrix, and the lower Cholesky factor of its part `active[:used[0]]`."""

    gram: np.ndarray
    factor: np.ndarray
    active: np.ndarray
    used: np.ndarray


@kernel(fastmath=True)
def _forward(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    for i in range(size):
        known = 0.0
        for j in range(i):
            known += factor[i, j] * vector[j]
        vector[i] = (vector[i] - known) / factor[i, i]


@kernel(fastmath=True)
def enter(model: Quadratic, feature: int) -> None:
    """Make a feature active."""
    gram, factor, active, used = model
    size = used[0]
    row = factor[size]
    for i in range(size):
        row[i] = gram[feature, active[i]]
    _forward(factor, row, size)
    pivot = float(gram[feature, feature])
    for i in range(size):
        pivot -= row[i] * row[i]
    row[size] = np.sqrt(max(pivot, 1e-6 * gram[feature, feature]))
    active[size] = feature
    used[0] = size + 1


@kernel(fastmath=True)
def _leave(model: Quadratic, place: int, cosines: np.ndarray, sines: np.ndarray) -> None:
    """Drop a row of the factor, and rotate the rows after it back into a triangle."""
    _, factor, active, used = model
    used[0] -= 1
    for i in range(place, used[0]):
        active[i] = active[i + 1]
        for j in range(place):
            factor[i, j] = factor[i + 1, j]
        carried = factor[i + 1, place]
        for j in range(place, i):
            following = factor[i + 1, j + 1]
            factor[i, j] = cosines[j] * carried + sines[j] * following
            carried = cosines[j] * following - sines[j] * carried
        last = factor[i + 1, i + 1]
        factor[i, i] = np.sqrt(carried * carried + last * last)
        cosines[i], sines[i] = carried / factor[i, i], last / factor[i, i]


@kernel(fastmath=True)
def _settle(model: Quadratic, x: np.ndarray, slope: np.ndarray, penalty: float) -> None:
    """Minimise over the active features, dropping each one that reaches zero on the way."""
    _, factor, active, used = model
    descent, step, sines = np.empty(used[0]), np.empty(used[0]), np.empty(used[0])
    for i in range(used[0]):
        descent[i] = -slope[active[i]] - (np.copysign(penalty, x[active[i]]) if i else 0.0)
    while True:
        size = used[0]
        for i in range(size):
            step[i] = descent[i]
        _forward(factor, step, size)
        for i in range(size - 1, -1, -1):
            solved = step[i] = step[i] / factor[i, i]
            for j in range(i):
                step[j] -= solved * factor[i, j]
        fraction, blocker = 1.0, 0
        for i in range(1, size):
            value = x[active[i]]
            if value * (value + fraction * step[i]) <= 0:
                fraction, blocker = (-value / step[i] if value else 0.0), i
        for i in range(size):
            x[active[i]] += fraction * step[i]
        if not blocker:
            return
        x[active[blocker]] = 0.0
        for i in range(size - 1):
            descent[i] = (1 - fraction) * descent[i + (i >= blocker)]
        _leave(model, blocker, step, sines)


@kernel(fastmath=True)
def _add_row(slope: np.ndarray, gram: np.ndarray, row: int, times: float) -> None:
    if times:
        for j in range(len(slope)):
            slope[j] += times * gram[row, j]


@kernel(fastmath=True)
def minimise(
    model: Quadratic, x: np.ndarray, centre: np.ndarray, gradient: np.ndarray, penalty: float
) -> float:
    """Move `x` to the minimum of `gradient'd + d'Gd / 2 + penalty * |x|`, with `d = x - centre`.

    The model's active features must be those where `x` is not 0. Returns `d'Gd`.
    """
    size = len(gradient)
    slope, before = gradient.copy(), centre.copy()
    for round_ in range(_MOST_ROUNDS):
        for j in range(size):
            _add_row(slope, model.gram, j, x[j] - before[j])
            before[j] = x[j]
        if round_:
            # A sweep of coordinate descent lets in one of several features that say the same.
            settled = model.used[0]
            for j in range(1, size):
                if x[j] == 0 and abs(slope[j]) > _ENTRY * penalty:
                    excess = slope[j] - np.copysign(penalty, slope[j])
                    x[j] = before[j] = -excess / model.gram[j, j]
                    _add_row(slope, model.gram, j, x[j])
                    enter(model, j)
            if model.used[0] == settled:
                break
        _settle(model, x, slope, penalty)
    length = 0.0
    for j in range(size):
        length += (before[j] - centre[j]) * (slope[j] - gradient[j])
    return length
