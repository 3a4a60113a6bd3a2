"""From a ridge's scores to probabilities or numbers, fitted to the scores of held-out samples."""

from dataclasses import dataclass

import numpy as np

from ..support.errors import require
from .calibration import calibrate
from .weights import class_weights, numbered

# Each class's mean scores are drawn towards its own indicator by this many samples, and the
# covariance this far towards a sphere.
_PRIOR_SAMPLES, _SHRINKAGE = 5, 0.5
COVERAGE = 0.9
_KNOTS = 50
# With this many samples, the flexible and the steady estimate of the link count the same.
_COPULA_SAMPLES = 200


def _discriminant(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis, since least squares lets outer classes mask those between."""
    n_classes, weights = scores.shape[1], class_weights(y)
    if n_classes == 2:
        return np.eye(2), np.zeros(2)
    centre = weights @ scores
    means = n_classes * (np.eye(n_classes)[y].T * weights) @ (scores - centre)
    plain = (np.eye(n_classes) - 1 / n_classes) * np.linalg.norm(means) / np.sqrt(n_classes - 1)
    sizes = np.bincount(y, minlength=n_classes)[:, None]
    means = (sizes * means + _PRIOR_SAMPLES * plain) / (sizes + _PRIOR_SAMPLES)
    residuals = scores - centre - means[y]
    covariance = (residuals.T * weights) @ residuals
    covariance += (_SHRINKAGE * covariance.diagonal().mean() or 1) * np.eye(n_classes)
    matrix = np.linalg.solve(covariance, means.T)
    return matrix, -np.sum(means.T * matrix, axis=0) / 2 - centre @ matrix


def to_log_odds(held_out: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and offsets such that `softmax(scores @ matrix + offsets)` is calibrated."""
    matrix, offsets = _discriminant(held_out, y)
    calibration = calibrate(held_out @ matrix + offsets, y)
    return calibration.slope * matrix, calibration.slope * offsets + calibration.offsets


def _running_median(scores: np.ndarray, y: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """At these quantiles of the scores. It follows any curve, and is noisy in a small study."""
    n, ranks = y.size, scores.argsort().argsort()
    bandwidth = max(np.sqrt(n / 2), n / _KNOTS)
    closeness = np.exp(-0.5 * ((ranks - (n - 1) * levels[:, None]) / bandwidth) ** 2)
    medians = [np.quantile(y, 0.5, weights=near, method="inverted_cdf") for near in closeness]
    # Sorting would make a trend of noise, where the mean of these two envelopes stays level.
    return (np.maximum.accumulate(medians) + np.minimum.accumulate(medians[::-1])[::-1]) / 2


def _copula_median(scores: np.ndarray, y: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The same if the normal scores of both are bivariate normal, which takes one parameter."""
    from scipy.stats import norm, rankdata

    n = y.size
    ours, theirs = (norm.ppf((rankdata(x) - 0.5) / n) for x in (scores, y))
    correlation = max(0, ours @ theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1)
    return np.quantile(y, norm.cdf(correlation * norm.ppf((levels * (n - 1) + 0.5) / n)))


@dataclass(frozen=True, eq=False)
class Link:
    """A rising curve through the knots (`scores`, `numbers`), level beyond them.

    An interval reaches from `below` to `above` a prediction, and never under `floor`.
    """

    scores: np.ndarray
    numbers: np.ndarray
    below: float
    above: float
    floor: float | None

    def __post_init__(self) -> None:
        require(
            self.scores.shape == self.numbers.shape == (self.scores.size,)
            and np.isfinite([*self.scores, *self.numbers, self.below, self.above]).all(),
            "A regressor needs a finite number for each of its scores.",
        )

    @classmethod
    def fit(cls, held_out: np.ndarray, y: np.ndarray, groups: np.ndarray) -> "Link":
        """Estimate the median of the truth at each score, which suits a skewed or bounded target.

        Each group counts once in the interval, whose level allows for their finite number.
        """
        levels = np.linspace(0, 1, _KNOTS)
        scores = np.quantile(held_out, levels)
        weight = y.size / (y.size + _COPULA_SAMPLES)
        numbers = weight * _running_median(held_out, y, levels)
        numbers += (1 - weight) * _copula_median(held_out, y, levels)
        residuals, groups = y - np.interp(held_out, scores, numbers), numbered(groups)
        tail = max(0.0, (1 - COVERAGE) / 2 - 0.5 / (groups.max() + 1))
        weights = 1 / np.bincount(groups)[groups]
        below, above = np.quantile(
            residuals, [tail, 1 - tail], weights=weights, method="inverted_cdf"
        )
        return cls(scores, numbers, min(below, 0.0), max(above, 0.0), 0.0 if y.min() >= 0 else None)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Each sample's prediction, lower and upper bound."""
        numbers = np.interp(scores, self.scores, self.numbers)
        return (numbers[:, None] + [0, self.below, self.above]).clip(self.floor)
