"""Ridge regression on blocks of features, allowing for studies and groups.

Each study is centred on its own mean, and the errors of one group are correlated. The dual
coefficients `a` solve `(K + penalty * R) a = y`, where `K` has the weighted products of the
centred samples and `R` the correlations of their errors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..representations.counted import Matrix
from ..support.lapack import cholesky, inverse_of_triangle
from ..support.threads import checkpoint
from .settings import Settings
from .target import Target
from .weights import numbered, offset_matrix

# Up to this many samples, inverting `K` is quicker than conjugate gradients. Their cost grows with
# the classes, so with more classes it stays quicker for longer, as far as memory allows.
DIRECT_SAMPLES, _MOST_DIRECT_SAMPLES = 2500, 10_000
# A larger study is calibrated on about this many held-out samples, with so many of each class.
_CALIBRATION_SAMPLES, _CALIBRATION_A_CLASS = 1000, 20
_TOLERANCE, _MOST_ITERATIONS = 1e-3, 500
# BLAS beats a sparse product on the features that more than this fraction of samples have.
_DENSE = 0.06
_INNER_FOLDS = 10


class RidgeFit(NamedTuple):
    """Scores are `intercept` plus each block times its `coefficients`.

    `held_out` has the scores that samples got while an inner fold held them out, or NaN.
    """

    coefficients: list[np.ndarray]
    intercept: np.ndarray
    held_out: np.ndarray


def _scales(block: Matrix, weights: np.ndarray, power: float) -> np.ndarray:
    """Factors after which the features' variances add up to 1; a dense block is centred already."""
    weights = weights.astype(np.float32)
    if isinstance(block, np.ndarray):
        variances = np.einsum("i,ij,ij->j", weights, block, block)
    else:
        # Sparse arithmetic would sort each row first, which takes longer than these sums.
        weighted = np.repeat(weights.astype(float), np.diff(block.indptr)) * block.data
        means = np.bincount(block.indices, weighted, block.shape[1])
        variances = np.bincount(block.indices, weighted * block.data, block.shape[1]) - means**2
    # Single precision cannot tell a smaller variance from none.
    deviations = np.sqrt(np.where(variances > 1e-11, variances, 0))
    if not deviations.any():
        return deviations.astype(np.float32)
    scales = (deviations > 0) / (deviations + 0.01 * deviations.mean()) ** power
    return (scales / np.linalg.norm(scales * deviations)).astype(np.float32)


class _System:
    """The scaled features `Z`, centred by study and weighted without being copied again."""

    def __init__(self, blocks: Sequence[Matrix], target: Target, settings: Settings) -> None:
        weights, n = target.weights, len(target)
        self.roots = np.sqrt(n * weights, dtype=np.float32)[:, None]
        self.study = np.zeros(n, int) if target.study is None else numbered(target.study)
        self.offsets = offset_matrix(target.strata, self.study)
        self.mean = weights - np.bincount(self.study, weights) @ self.offsets
        self.means = (self.offsets + self.mean).astype(np.float32)
        groups = numbered(target.groups)
        self.members = sparse.csr_array((np.ones(n, np.float32), (groups, np.arange(n))))
        self.correlation = np.float32(settings.group_correlation)

        self.parts: list[Matrix] = [
            x - weights.astype(np.float32) @ x
            if isinstance(x, np.ndarray)
            else x.astype(np.float32)
            for x in blocks
        ]
        scales = [_scales(part, weights, settings.scaling_power) for part in self.parts]
        variances = np.array([1, settings.sequence_weight][: len(blocks)]) * [
            x.any() for x in scales
        ]
        factors = np.sqrt(variances / (variances.sum() or 1), dtype=np.float32)
        self.scales = [x * factor for x, factor in zip(scales, factors, strict=True)]
        for part, own in zip(self.parts, self.scales, strict=True):
            if isinstance(part, np.ndarray):
                part *= own
            else:
                part.data *= own[part.indices]

    def centred(self, values: np.ndarray) -> np.ndarray:
        return (values - (self.means @ values)[self.study]) * self.roots

    def back(self, duals: np.ndarray) -> list[np.ndarray]:
        """The coefficients of the scaled features, for these dual coefficients."""
        weighted = duals * self.roots
        by_study = np.eye(len(self.means), dtype=np.float32)[self.study].T @ weighted
        weighted = weighted - self.means.T @ by_study
        return [(weighted.T @ part).T for part in self.parts]

    def products(self, duals: np.ndarray) -> np.ndarray:
        """`K @ duals`. A constant in `K` lets each fold fit its own intercept."""
        scores = sum(part @ x for part, x in zip(self.parts, self.back(duals), strict=True))
        return self.centred(np.asarray(scores)) + self.roots * (self.roots.T @ duals)

    def errors(self, duals: np.ndarray) -> np.ndarray:
        """`R @ duals`."""
        shared = self.members.T @ (self.members @ duals)
        return (1 - self.correlation) * duals + self.correlation * shared

    def matrix(self, penalty: float) -> np.ndarray:
        """`K + penalty * R`."""
        n = self.study.size
        gram = np.zeros((n, n), np.float32)
        for part in self.parts:
            checkpoint()
            if not isinstance(part, np.ndarray):
                common = np.bincount(part.indices, minlength=part.shape[1]) > _DENSE * n
                rare, part = part[:, ~common], part[:, common].toarray()
                gram += (rare @ rare.T).toarray()
            gram += part @ part.T
        # Centring rows and columns, and the constant, are one symmetric update of low rank.
        members, means = np.eye(len(self.means), dtype=np.float32)[self.study], self.means @ gram
        half = means - (means @ self.means.T + 1) @ members.T / 2
        gram -= np.hstack([members, half.T]) @ np.vstack([half, members.T])
        gram *= self.roots
        gram *= self.roots.T
        same_group = (self.members.T @ self.members).tocoo()
        gram[same_group.row, same_group.col] += penalty * self.correlation
        gram[np.diag_indices(n)] += penalty * (1 - self.correlation)
        return gram


def _by_inverse(
    system: _System, wanted: np.ndarray, penalty: float, tests: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """A fold's held-out errors are its dual coefficients over its block of the inverse."""
    tested = np.concatenate(tests)
    order = np.r_[np.setdiff1d(np.arange(len(wanted)), tested), tested]
    factor = cholesky(system.matrix(penalty).take(order, axis=0).take(order, axis=1))
    duals, held_out = np.empty_like(wanted), np.full_like(wanted, np.nan)
    duals[order] = linalg.cho_solve((factor, True), wanted[order], check_finite=False)
    # With the tested samples last, their block of the inverse is `root.T @ root`.
    root, start = inverse_of_triangle(factor[-tested.size :, -tested.size :]), 0
    for rows in tests:
        columns = root[start:, start : start + rows.size]
        held_out[rows] = wanted[rows] - np.linalg.solve(columns.T @ columns, duals[rows])
        start += rows.size
    return duals, held_out


def _by_gradients(
    system: _System, wanted: np.ndarray, penalty: float, tests: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Conjugate gradients for all samples and for the folds side by side."""
    n, width = wanted.shape
    trained = np.ones((n, 1 + len(tests), width), np.float32)
    for fold, rows in enumerate(tests, 1):
        trained[rows, fold] = 0
    residual = (trained * wanted[:, None]).reshape(n, -1)
    duals, direction = np.zeros_like(residual), residual.copy()
    squares = start = np.sum(residual**2, axis=0) + 1e-30
    for _ in range(_MOST_ITERATIONS):
        checkpoint()
        image = (system.products(direction) + penalty * system.errors(direction)) * trained.reshape(
            n, -1
        )
        step = squares / (np.sum(direction * image, axis=0) + 1e-30)
        duals += step * direction
        residual -= step * image
        before, squares = squares, np.sum(residual**2, axis=0) + 1e-30
        if np.all(squares <= _TOLERANCE**2 * start + 1e-30):
            break
        direction = residual + squares / before * direction
    scores, held_out = system.products(duals).reshape(trained.shape), np.full_like(wanted, np.nan)
    for fold, rows in enumerate(tests, 1):
        held_out[rows] = scores[rows, fold]
    return duals[:, :width], held_out


def _calibration_folds(target: Target, random_state: int) -> list[np.ndarray]:
    """The rows that each inner fold holds out; of a large study, only as many folds as it takes."""
    tests = [test for _, test in target.inner_folds(_INNER_FOLDS, random_state)]
    if len(target) <= DIRECT_SAMPLES:
        return tests
    strata, totals = target.strata, np.bincount(target.strata)
    sizes = np.cumsum([np.bincount(strata[rows], minlength=totals.size) for rows in tests], axis=0)
    too_few = sizes.sum(axis=1) < _CALIBRATION_SAMPLES
    too_few |= (sizes < np.minimum(totals, _CALIBRATION_A_CLASS)).any(axis=1)
    return tests[: np.count_nonzero(too_few) + 1]


def fit_ridge(
    blocks: Sequence[Matrix],
    target: Target,
    penalty: float,
    settings: Settings,
    random_state: int,
) -> RidgeFit:
    """Least squares on the class indicators or on the number; the k-mers are the first block."""
    system = _System(blocks, target, settings)
    truth = np.eye(len(target.classes))[target.y] if target.classes else target.y[:, None]
    level = system.mean @ truth if not target.classes else target.weights @ truth
    # A class means the same in every study, where a number may have an offset of its own.
    wanted = (truth - level) * system.roots if target.classes else system.centred(truth)
    direct = min(DIRECT_SAMPLES * np.sqrt(max(1, truth.shape[1] / 2)), _MOST_DIRECT_SAMPLES)
    solve = _by_inverse if len(target) <= direct else _by_gradients
    tests = _calibration_folds(target, random_state)
    duals, held_out = solve(system, wanted.astype(np.float32), penalty, tests)

    coefficients = [
        x * scales[:, None] for x, scales in zip(system.back(duals), system.scales, strict=True)
    ]
    scores = np.sum(
        [block @ x for block, x in zip(blocks, coefficients, strict=True)], axis=0, dtype=float
    )
    # A new study comes with its offset, so the held-out scores that calibrate the model do too.
    held_out = level + held_out / system.roots + (system.offsets @ scores)[system.study]
    intercept = level + (system.roots.T @ duals)[0] - system.mean @ scores
    return RidgeFit(coefficients, intercept, held_out)
