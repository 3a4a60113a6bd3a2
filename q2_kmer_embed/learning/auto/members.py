"""The linear models that are blended: ridge regressions, and a lasso for signals in a few features.

Values come centred on `class_weights(y) @ values`. Each member also gives the scores that the
samples got while an inner fold held them out, which is all that the blend is tuned on.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...models.folds import Split
from ...models.lasso.path import Problem
from ...models.weights import class_weights
from ...support.threads import checkpoint, spans

# In units of a sample's mean squared length. Where features outnumber samples, those below
# `_LEAST_WIDE` change nothing and are beyond single precision.
_PENALTIES = 10.0 ** np.arange(-4, 2.1, 0.5)
_LEAST_WIDE = 0.03
_LEAST_GAIN = 1e-3
# The lasso only has to cover the sparse end, as shares of the penalty that leaves no feature.
_LASSO_PATH = np.geomspace(0.8, 0.1, 8)
_LASSO_TOLERANCE = 1e-3
_SCREENED = 96
# Multiply-adds between two looks for Ctrl-C.
_WORK = 5 * 10**10


class Member(NamedTuple):
    """`values @ coefficients + intercept` scores a sample for each class."""

    coefficients: np.ndarray
    intercept: np.ndarray
    held_out: np.ndarray
    penalty: float


def targets(y: np.ndarray) -> np.ndarray:
    """A column for each class, centred for classes of equal weight."""
    n_classes = y.max() + 1
    return np.eye(n_classes)[y] - 1 / n_classes


def spread(scores: np.ndarray, y: np.ndarray) -> float:
    return float(np.sqrt(class_weights(y) @ np.sum(scores**2, axis=1))) or 1.0


def agreement(scores: np.ndarray, y: np.ndarray) -> float:
    """The correlation of scores with the classes, which unlike an error ignores their scale."""
    truth = targets(y)
    return class_weights(y) @ np.sum(scores * truth, axis=1) / spread(scores, y) / spread(truth, y)


def _inverse_scales(values: np.ndarray, weights: np.ndarray, power: float) -> np.ndarray:
    """Divide each feature by a power of its standard deviation, and all by their total."""
    variances = weights.astype(np.float32) @ np.square(values) * (np.ptp(values, axis=0) > 0)
    if not variances.any():
        return variances
    deviations = np.sqrt(variances)
    scales = (deviations > 0) / (deviations + 0.01 * deviations.mean()) ** power
    return scales / np.sqrt(variances @ scales**2)


# For a penalty: the residuals of the fit, and the block of `I - hat matrix` for some rows, of
# which only the lower triangle is right.
_Solver = Callable[[float], tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]


def _by_samples(design: np.ndarray, wanted: np.ndarray) -> _Solver:
    gram = np.zeros((len(design),) * 2, np.float32)
    for span in spans(design.shape[1], _WORK // len(design) ** 2 + 1):
        checkpoint()
        gram += design[:, span] @ design[:, span].T

    def solve(penalty: float) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        system = np.array(gram.T, order="F")
        system[np.diag_indices_from(system)] += penalty
        factor = linalg.cho_factor(system, lower=True, overwrite_a=True, check_finite=False)
        duals = linalg.cho_solve(factor, wanted.astype(np.float32), check_finite=False)
        inverse = linalg.lapack.spotri(factor[0], lower=True, overwrite_c=True)[0]
        return penalty * duals, lambda rows: penalty * inverse[np.ix_(rows, rows)]

    return solve


def _by_features(design: np.ndarray, wanted: np.ndarray) -> _Solver:
    design = design.astype(float)
    variances, directions = np.linalg.eigh(design.T @ design)
    rotated = design @ directions

    def solve(penalty: float) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        root = rotated / np.sqrt(variances + penalty)
        residuals = wanted - root @ (root.T @ wanted)
        return residuals, lambda rows: np.eye(rows.size) - (part := root[rows]) @ part.T

    return solve


def fit_ridge(
    values: np.ndarray,
    y: np.ndarray,
    splits: Sequence[Split],
    power: float,
    penalty: float | None = None,
) -> Member:
    """Least squares with classes weighted equally; without a `penalty`, the folds choose one.

    A fold's held-out residuals are its fitted residuals over its block of `I - hat matrix`, so no
    fold needs a fit of its own. `power` is 1 to standardise the features, and 0 to leave them be.
    """
    weights, truth = class_weights(y), targets(y)
    scales = _inverse_scales(values, weights, power)
    roots = np.sqrt(weights * len(y))[:, None]
    design = values * scales
    design *= roots.astype(np.float32)
    narrow = 2 * design.shape[1] < len(y)
    solve = (_by_features if narrow else _by_samples)(design, truth * roots)

    @cache
    def attempt(penalty: float) -> tuple[float, np.ndarray, np.ndarray]:
        checkpoint()
        residuals, block = solve(penalty)
        held_out = truth.copy()
        for _, rows in splits:
            intercept = roots[rows] @ roots[rows].T / len(y)
            system = block(rows) - intercept
            missed = linalg.cho_solve(linalg.cho_factor(system, lower=True), residuals[rows])
            held_out[rows] -= missed / roots[rows]
        return agreement(held_out, y), held_out, residuals

    if penalty is None:
        grid = _PENALTIES if narrow else _PENALTIES[_PENALTIES > _LEAST_WIDE]
        penalty = _climb(grid, lambda penalty: attempt(penalty)[0])
    _, held_out, residuals = attempt(penalty)
    coefficients = scales[:, None] * (design.T @ (residuals / penalty).astype(np.float32))
    return Member(coefficients, np.zeros(truth.shape[1]), held_out, penalty)


def _climb(grid: np.ndarray, merit: Callable[[float], float]) -> float:
    """Go from a penalty of 1 for as long as it helps; a small study's curve has false peaks."""
    place = int(np.abs(np.log(grid)).argmin())
    for step in (1, -1):
        while (
            0 <= place + step < grid.size
            and merit(grid[place + step]) > merit(grid[place]) + _LEAST_GAIN
        ):
            place += step
    return float(grid[place])


def _screen(values: np.ndarray, y: np.ndarray, folds: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each list of rows, the features whose class means differ most; rare ones count less."""
    weights, pulls = np.zeros((len(folds), len(y))), np.zeros((len(folds), y.max() + 1, len(y)))
    for fold, rows in enumerate(folds):
        weights[fold, rows] = class_weights(y[rows])
        pulls[fold][:, rows] = targets(y[rows]).T * weights[fold, rows]
    weights, pulls = weights.astype(np.float32), pulls.astype(np.float32)
    variances = np.maximum(weights @ np.square(values) - (weights @ values) ** 2, 1e-6)
    differences = (pulls.reshape(-1, len(y)) @ values).reshape(*pulls.shape[:2], -1)
    merits = np.abs(differences).max(axis=1) / variances**0.25
    return list(np.argsort(-merits, axis=1, kind="stable")[:, :_SCREENED])


def fit_sparse(blocks: Sequence[np.ndarray], y: np.ndarray, splits: Sequence[Split]) -> Member:
    """A logistic lasso on the likeliest features of each block, screened anew in each fold.

    The coefficients are those of the blocks side by side.
    """
    folds = [np.arange(len(y)), *(train for train, _ in splits)]
    screened = list(zip(*(_screen(block, y, folds) for block in blocks), strict=True))

    def path(fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pairs = zip(blocks, screened[fold], strict=True)
        values = np.hstack([block[:, chosen] for block, chosen in pairs])
        problem = Problem(values.T, y, folds[fold])
        penalties = max(problem.largest_penalty(), 1e-6) * _LASSO_PATH
        found = []
        for part in problem.follow(penalties, _LASSO_TOLERANCE):
            dense = np.zeros((*part.intercepts.shape, values.shape[1] + 1))
            dense[..., part.features], dense[..., -1] = part.coefficients, part.intercepts
            found.append(dense - dense.mean(axis=1, keepdims=True))
        solutions = np.concatenate(found).transpose(0, 2, 1)
        return values, solutions[:, :-1], solutions[:, -1]

    held_out = np.zeros((_LASSO_PATH.size, len(y), y.max() + 1))
    for fold, (_, test) in enumerate(splits, 1):
        values, slopes, intercepts = path(fold)
        held_out[:, test] = values[test] @ slopes + intercepts[:, None]
    best = int(np.argmax([agreement(scores, y) for scores in held_out]))
    _, slopes, intercepts = path(0)
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    coefficients = np.zeros((starts[-1], y.max() + 1), np.float32)
    places = [start + chosen for start, chosen in zip(starts, screened[0], strict=False)]
    coefficients[np.concatenate(places)] = slopes[best]
    return Member(coefficients, intercepts[best], held_out[best], float(_LASSO_PATH[best]))
