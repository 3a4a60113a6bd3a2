"""Probabilities for equally likely classes, from decision scores.

Scores have a column for each class; a single score a sample stands for the second of two classes.
"""

from dataclasses import dataclass

import numpy as np

from ..support.errors import require
from .weights import class_weights

# Scores that look useless, as those of a few samples may by bad luck, still keep their order.
_LEAST_SLOPE = 0.01


def softmax(scores: np.ndarray) -> np.ndarray:
    """scipy.special has one too, but is too slow to import with the plugin."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _columns(scores: np.ndarray) -> np.ndarray:
    scores = np.asarray(scores, float)
    return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores


@dataclass(frozen=True, eq=False)
class Calibration:
    """`softmax(slope * scores + offsets)`, so a linear model stays linear."""

    slope: float
    offsets: np.ndarray

    def __post_init__(self) -> None:
        require(
            0 < self.slope < np.inf and self.offsets.ndim == 1 and np.isfinite(self.offsets).all(),
            "A calibration needs a positive slope and a finite offset for each class.",
        )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * _columns(scores) + self.offsets)


def calibrate(scores: np.ndarray, y: np.ndarray) -> Calibration:
    """Fit to the scores that samples got while they were held out, with classes weighted equally.

    This is Platt scaling for any number of classes. As there, a class of n samples has the target
    (n + 1) / (n + 2), which keeps the slope finite when the scores separate the classes. A standard
    normal prior keeps the offsets of a small study near 0.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    scores, weights = _columns(scores), class_weights(y)
    n_classes, n_effective = scores.shape[1], 1 / np.sum(weights**2)
    scores = scores - scores.mean(axis=1, keepdims=True)
    centre = weights @ scores
    scale = np.sqrt(weights @ np.mean(scores**2, axis=1)) or 1.0
    standard = (scores - centre) / scale
    smoothing = 1 / (n_effective / n_classes + 2)
    truth = np.eye(n_classes, dtype=bool)[y]
    targets = np.where(truth, 1 - smoothing, smoothing / (n_classes - 1))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        slope, offsets = point[0], point[1:]
        log_p = log_softmax(slope * standard + offsets, axis=1)
        errors = weights[:, None] * (np.exp(log_p) - targets)
        cross_entropy = -weights @ np.sum(targets * log_p, axis=1)
        prior = offsets @ offsets / (2 * n_effective)
        gradient = np.r_[np.sum(errors * standard), errors.sum(axis=0) + offsets / n_effective]
        return cross_entropy + prior, gradient

    start = np.r_[1.0, np.zeros(n_classes)]
    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * n_classes
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    slope = float(best[0] / scale)
    return Calibration(slope, best[1:] - slope * centre)
