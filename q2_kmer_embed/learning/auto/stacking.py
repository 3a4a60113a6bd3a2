"""From the members' held-out scores to their shares of a blend, and to calibrated scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from ...models.calibration import calibrate
from ...models.weights import class_weights
from .members import spread, targets

# The usual shares weigh as much as this many independent samples.
_PRIOR_SAMPLES = 100
_LEAST_SHARE = 0.03
# Each class's mean scores are drawn towards the plain reading by this many samples.
_PLAIN_SAMPLES = 5
_COVARIANCE_SHRINKAGE = 0.5


def blend_shares(
    held_out: Sequence[np.ndarray], usual: np.ndarray, y: np.ndarray, n_groups: int
) -> np.ndarray:
    """Shares that add up to 1, for scores that are each divided by their `spread`.

    This is non-negative least squares, drawn towards the `usual` shares: a small study stays near
    a plain average, and a large or clear one may choose a single member.
    """
    usual, roots = usual / usual.sum(), np.sqrt(class_weights(y))[:, None]
    *columns, truth = ((x * roots / spread(x, y)).ravel() for x in (*held_out, targets(y)))
    scores = np.column_stack(columns)
    average = scores @ usual
    slope = max(average @ truth / max(average @ average, 1e-12), 0.05)
    unexplained = max(1 - slope * (average @ truth), 0.02)
    pull = np.sqrt(_PRIOR_SAMPLES * unexplained / n_groups)
    shares = nnls(np.r_[scores, pull * np.eye(usual.size)], np.r_[truth, pull * slope * usual])[0]
    shares[shares < _LEAST_SHARE * shares.sum()] = 0
    return shares / shares.sum() if shares.any() else usual


def _discriminant(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis, since least squares lets outer classes mask those between."""
    n_classes, weights = scores.shape[1], class_weights(y)
    if n_classes == 2:
        return np.eye(2), np.zeros(2)
    means = n_classes * (np.eye(n_classes)[y].T * weights) @ scores
    plain = (np.eye(n_classes) - 1 / n_classes) * np.linalg.norm(means) / np.sqrt(n_classes - 1)
    sizes = np.bincount(y)[:, None]
    means = (sizes * means + _PLAIN_SAMPLES * plain) / (sizes + _PLAIN_SAMPLES)
    residuals = scores - means[y]
    covariance = (residuals.T * weights) @ residuals
    covariance += (_COVARIANCE_SHRINKAGE * covariance.diagonal().mean() or 1) * np.eye(n_classes)
    matrix = np.linalg.solve(covariance, means.T)
    return matrix, -np.sum(means.T * matrix, axis=0) / 2


def to_log_odds(held_out: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and offsets such that `softmax(scores @ matrix + offsets)` is calibrated."""
    matrix, offsets = _discriminant(held_out, y)
    calibration = calibrate(held_out @ matrix + offsets, y)
    return calibration.slope * matrix, calibration.slope * offsets + calibration.offsets
