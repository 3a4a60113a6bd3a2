"""The lasso's solutions along a path of penalties, for glmnet's objective.

That is the weighted mean log loss plus the penalty times the sum of the absolute coefficients of
standardised features. The path is followed a stretch at a time, on the few features that are
likely to matter there. One product with all features then checks the whole stretch, and it is
taken up again from the first solution that left a feature out wrongly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...support.jit import kernel
from ...support.threads import checkpoint
from ..weights import sample_weights
from .descent import WorkingSet, descend

_STRETCH = 6
_MOST_STEPS = 30
# Features whose slope is expected to reach this fraction of the penalty are candidates.
_NEAR = 0.7
# About the multiply-adds that one call of the kernel may take.
_WORK = 2e9
# Beyond this many stretches on one penalty, only rounding is left to fight.
_MOST_ATTEMPTS = 100
# Keeps the curvature invertible when features repeat; it does not move the minimum.
_DAMPING = 1e-5


class Solution(NamedTuple):
    """The features in use at one penalty, their coefficients by classes, and the intercepts."""

    features: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray


class Stretch(NamedTuple):
    """Consecutive solutions, for the features as they were given.

    `coefficients` is penalties by classes by `features`, and `intercepts` penalties by classes.
    """

    features: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def solutions(self) -> Iterator[Solution]:
        for coefficients, intercepts in zip(self.coefficients, self.intercepts, strict=True):
            used = coefficients.any(axis=0)
            yield Solution(self.features[used], coefficients.T[used], intercepts)


@kernel(fastmath=True)
def _moments(columns: np.ndarray, weights: np.ndarray, first: int) -> np.ndarray:
    moments = np.empty((2, len(columns)))
    for j in range(len(columns)):
        # Measured from one of the samples, a constant feature has a variance of exactly 0.
        origin, mean, square = np.float64(columns[j, first]), 0.0, 0.0
        for i in range(len(weights)):
            offset = columns[j, i] - origin
            mean += weights[i] * offset
            square += weights[i] * offset * offset
        moments[0, j], moments[1, j] = origin + mean, np.sqrt(max(square - mean * mean, 0.0))
    return moments


@kernel(fastmath=True)
def _gather(
    source: np.ndarray,
    rows: np.ndarray,
    samples: np.ndarray,
    shifts: np.ndarray,
    row_factors: np.ndarray,
    sample_factors: np.ndarray,
    out: np.ndarray,
) -> None:
    for j in range(len(rows)):
        row, shift, factor = source[rows[j]], np.float32(shifts[j]), np.float32(row_factors[j])
        for i in range(len(samples)):
            out[j, i] = (row[samples[i]] - shift) * factor * sample_factors[i]


def _forecast(slope_ratios: np.ndarray, latest: int, steps: int) -> np.ndarray:
    """Each slope over the penalty, `steps` past a stretch; those already over it come first."""
    trend = (slope_ratios[-1] - slope_ratios[0]) * (steps / max(1, len(slope_ratios) - 1))
    now = slope_ratios[latest]
    return np.where(now > 1, 1000 * now, np.maximum(now, slope_ratios[-1] + trend))


class Problem:
    """The lasso on the samples `rows`, weighted by `sample_weights`.

    `columns` has a row for each feature and a column for every sample; folds share it.
    """

    def __init__(
        self, columns: np.ndarray, y: np.ndarray, rows: np.ndarray, study: np.ndarray | None = None
    ) -> None:
        self.columns, self.rows = np.ascontiguousarray(columns, np.float32), rows.astype(np.uint32)
        self.y = y[rows].astype(np.int32)
        self.weights = sample_weights(y[rows], None if study is None else study[rows])
        self.n_classes = int(y.max()) + 1
        # With two classes, the first one's score can stay at 0 without changing the objective.
        self.free = slice(int(self.n_classes == 2), self.n_classes)
        everyone = np.zeros(self.columns.shape[1])
        everyone[rows] = self.weights
        self.means, self.scales = _moments(self.columns, everyone, int(rows[0]))
        self.inverse_scales = 1 / np.where(self.scales > 0, self.scales, np.inf)
        self.truth = self.y == np.arange(self.n_classes)[:, None]
        self.null_residuals = (1 / self.n_classes - self.truth) * self.weights

    def largest_penalty(self) -> float:
        """The smallest penalty at which every coefficient is 0."""
        return float(self._slopes(self.null_residuals[None]).max())

    def follow(self, penalties: np.ndarray, tolerance: float | np.ndarray) -> Iterator[Stretch]:
        """Solve for each of the falling penalties, to within its fraction of the objective."""
        tolerances = np.full(len(penalties), tolerance)
        # Column 0 is the intercept, and column j + 1 belongs to feature j.
        last = np.zeros((self.n_classes, len(self.columns) + 1))
        start, residuals = last.copy(), self.null_residuals
        urgency = self._slopes(residuals[None])[0] / penalties[:_STRETCH][-1]
        done = attempts = 0
        while done < len(penalties):
            checkpoint()
            ahead, allowed = penalties[done : done + _STRETCH], tolerances[done : done + _STRETCH]
            used = (last[self.free, 1:] != 0) | (start[self.free, 1:] != 0)
            work, features, chosen = self._working_set(used, urgency)
            taken = np.r_[0, features + 1]
            solved, solutions, found = self._solve(
                work, last[:, taken], start[:, taken], residuals, ahead, allowed
            )

            # A feature belongs in the model once its slope passes the penalty.
            slope_ratios = self._slopes(found) / ahead[: len(found), None, None].astype(np.float32)
            worst = (slope_ratios[:solved] * ~chosen).max(axis=(1, 2))
            missed = worst > 1 + 10 * np.sqrt(allowed[:solved])
            accepted = int(missed.argmax()) if missed.any() else solved
            attempts = 0 if accepted else attempts + 1
            if attempts == _MOST_ATTEMPTS:
                accepted, attempts = 1, 0

            if accepted:
                yield self._unscaled(features, solutions[:accepted])
                before = solutions[accepted - 2] if accepted > 1 else last[:, taken]
                last[:, taken] = solutions[accepted - 1]
            if accepted < len(solutions):
                start[:, taken] = solutions[accepted]
            else:
                start[:, taken] = np.where(solutions[-1] != 0, 2 * solutions[-1] - before, 0)
            latest = min(accepted, len(found) - 1)
            residuals, urgency = found[latest], _forecast(slope_ratios, latest, accepted)
            done += accepted

    def _solve(
        self,
        work: WorkingSet,
        last: np.ndarray,
        start: np.ndarray,
        residuals: np.ndarray,
        penalties: np.ndarray,
        tolerances: np.ndarray,
    ) -> tuple[int, np.ndarray, np.ndarray]:
        """`descend`, with a coefficient for every class and every row of the design."""
        classes, places = np.nonzero(np.arange(work.members.shape[1]) < work.sizes[:, None])
        rows = work.members[classes, places]
        ends = np.zeros((2, *work.members.shape))
        ends[:, classes, places] = last[classes, rows], start[classes, rows]
        packed = np.empty((len(penalties), *work.members.shape))
        found = np.empty((len(penalties), *residuals.shape), np.float32)
        grams = self._grams(work, residuals, penalties[0])
        cost = work.sizes @ (len(self.rows) + 10.0 * work.sizes)
        budget = int(min(3 + _WORK / cost, _MOST_STEPS))
        solved = descend(work, grams, *ends, penalties, tolerances, budget, packed, found)
        found = found[: solved + 1]
        solutions = np.zeros((len(found), *last.shape))
        solutions[:, classes, rows] = packed[: len(found), classes, places]
        return solved, solutions, found

    def _slopes(self, residuals: np.ndarray) -> np.ndarray:
        """The size of the loss's gradient, as solutions by free classes by features."""
        free = residuals[:, self.free]
        # Residuals that add up to 0 need no centring of the features.
        padded = np.zeros((*free.shape[:2], self.columns.shape[1]), np.float32)
        padded[..., self.rows] = free - free.sum(axis=2, keepdims=True) * self.weights
        slopes = np.abs(padded.reshape(-1, padded.shape[2]) @ self.columns.T)
        slopes *= self.inverse_scales.astype(np.float32)
        return slopes.reshape(*free.shape[:2], -1)

    def _working_set(
        self, used: np.ndarray, urgency: np.ndarray
    ) -> tuple[WorkingSet, np.ndarray, np.ndarray]:
        """Each class's features in use and its most urgent others; also their union and mask."""
        chosen = used.copy()
        for row, need in zip(chosen, urgency, strict=True):
            others = np.flatnonzero((need > _NEAR) & ~row)
            most = 40 + np.count_nonzero(row) // 2
            if len(others) > most:
                others = others[np.argpartition(-need[others], most)[:most]]
            row[others] = True
        features = np.flatnonzero(chosen.any(axis=0))
        sizes = np.zeros(self.n_classes, np.int64)
        sizes[self.free] = 1 + chosen.sum(axis=1)
        members = np.zeros((self.n_classes, sizes.max()), np.int64)
        for row, member in zip(chosen[:, features], members[self.free], strict=True):
            member[1 : 1 + row.sum()] = 1 + np.flatnonzero(row)
        design = np.ones((len(features) + 1, len(self.rows)), np.float32)
        means, factors = self.means[features], self.inverse_scales[features]
        _gather(self.columns, features, self.rows, means, factors, design[0], design[1:])
        return WorkingSet(design, members, sizes, self.y, self.weights), features, chosen

    def _grams(self, work: WorkingSet, residuals: np.ndarray, penalty: float) -> np.ndarray:
        """Each class's block of the Hessian, without the samples that are too sure to matter."""
        width = work.members.shape[1]
        grams = np.empty((self.n_classes, width, width), np.float32)
        errors = np.abs(residuals) / self.weights
        roots = np.sqrt(self.weights * errors * np.maximum(1 - errors, 0.05), dtype=np.float32)
        for k in range(self.n_classes)[self.free]:
            size = work.sizes[k]
            samples = np.flatnonzero(errors[k] > 0.1 * penalty).astype(np.uint32)
            scaled = np.empty((size, len(samples)), np.float32)
            rows, root = work.members[k, :size], roots[k, samples]
            _gather(work.design, rows, samples, np.zeros(size), np.ones(size), root, scaled)
            gram = scaled @ scaled.T
            gram.flat[:: size + 1] += _DAMPING * (gram.diagonal() + penalty)
            grams[k, :size, :size] = gram
        return grams

    def _unscaled(self, features: np.ndarray, solutions: np.ndarray) -> Stretch:
        coefficients = solutions[..., 1:] * self.inverse_scales[features]
        intercepts = solutions[..., 0] - coefficients @ self.means[features]
        return Stretch(features, coefficients, intercepts)
