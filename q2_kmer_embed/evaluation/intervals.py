"""Estimates with 95% intervals, from related samples and from several studies.

A measure gives each sample a *term*, its first-order share of the measure's error, such as
DeLong's placements give for the AUC. The squared sums of each group's terms add up to the variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

_UPPER = 0.975
_Z = float(ndtri(_UPPER))


def _student(degrees: float) -> float:
    """The factor of a variance that turns a normal interval into Student's."""
    return float(stdtrit(max(1.0, degrees), _UPPER) / _Z) ** 2


@dataclass(frozen=True)
class Spread:
    """The variance of a measure, and the number of independent groups that it rests on."""

    variance: float
    groups: float

    @property
    def prior(self) -> float:
        """The variance that half a group of contrary answers would add to a share."""
        return 0.5 / self.groups**2


def spread(terms: np.ndarray, classes: np.ndarray, groups: np.ndarray, factor: float) -> Spread:
    """The cluster-robust variance times `factor`; classes and groups are numbered from 0.

    A group's terms are corrected for its share of their class, whose mean it has drawn towards
    itself. Groups are counted as Kish does, so a few large ones among small ones count as few.
    """
    sizes = np.bincount(classes)
    terms = terms - (np.bincount(classes, terms) / sizes)[classes]
    _, cell, counts = np.unique(
        groups * len(sizes) + classes, return_inverse=True, return_counts=True
    )
    leverage = counts[cell] / sizes[classes]
    sums = np.bincount(groups, terms / np.sqrt(np.where(leverage < 1, 1 - leverage, 1)))
    per_class = sizes / np.bincount(classes, leverage)
    # Satterthwaite's degrees of freedom, if each class's variance falls with its groups.
    parts = 1 / per_class
    degrees = parts.sum() ** 2 / np.sum(parts**2 / np.maximum(per_class - 1, 1))
    variance = sums @ sums * factor * _student(min(degrees, len(sums) - 1))
    return Spread(float(variance), float(len(sizes) ** 2 / parts.sum()))


@dataclass(frozen=True)
class Estimate:
    """A value, or NaN where there is none. `variance` is on the scale of `transformed`."""

    value: float = np.nan
    variance: float = np.nan

    @classmethod
    def of(cls, value: float, spread: Spread) -> Self:
        return cls(value, spread.variance)

    @property
    def transformed(self) -> float:
        """The value on a scale where its variance does not depend on it."""
        return self.value

    @staticmethod
    def restore(transformed: float) -> float:
        return transformed

    @property
    def known(self) -> bool:
        return not np.isnan(self.value)

    @property
    def interval(self) -> tuple[float, float]:
        margin = _Z * self.variance**0.5
        return self.restore(self.transformed - margin), self.restore(self.transformed + margin)


class ShareDifference(Estimate):
    """Its interval stays open where two models happen to agree on every sample."""

    @classmethod
    def of(cls, value: float, spread: Spread) -> Self:
        return cls(value, spread.variance + spread.prior)


class Magnitude(Estimate):
    """A value that cannot be negative, whose interval is symmetric in its logarithm."""

    _LEAST = 1e-100

    @classmethod
    def of(cls, value: float, spread: Spread) -> Self:
        return cls(value, spread.variance / max(value, cls._LEAST) ** 2)

    @property
    def transformed(self) -> float:
        return float(np.log(np.maximum(self.value, self._LEAST)))

    @staticmethod
    def restore(transformed: float) -> float:
        return float(np.exp(transformed))


class Share(Estimate):
    """A value from 0 to 1, with Jeffreys' interval at the sample size that its variance implies.

    At full marks no variance can be seen, and that size is the number of groups.
    """

    FLOOR = 0.0

    @classmethod
    def of(cls, value: float, spread: Spread) -> Self:
        share = cls(value).share
        variance = spread.variance / (1 - cls.FLOOR) ** 2 + spread.prior
        size = (share * (1 - share) + spread.prior * spread.groups) / variance
        return cls(value, 1 / (4 * size))

    @property
    def share(self) -> float:
        return float(np.clip((self.value - self.FLOOR) / (1 - self.FLOOR), 0, 1))

    @property
    def transformed(self) -> float:
        return float(np.arcsin(self.share**0.5))

    @classmethod
    def restore(cls, transformed: float) -> float:
        return float(cls.FLOOR + (1 - cls.FLOOR) * np.sin(transformed) ** 2)

    @property
    def interval(self) -> tuple[float, float]:
        size = 1 / (4 * self.variance)
        right, wrong = self.share * size + 0.5, (1 - self.share) * size + 0.5
        low, high = self.FLOOR + (1 - self.FLOOR) * betaincinv(right, wrong, [1 - _UPPER, _UPPER])
        return float(min(low, self.value)), float(max(high, self.value))


class Correlation(Share):
    """A value from -1 to 1, treated as a share of that range."""

    FLOOR = -1.0


@dataclass(frozen=True)
class Summary:
    """Several studies as one. `heterogeneity` is I², the share of the variation between them
    that their sampling errors do not explain."""

    estimate: Estimate
    heterogeneity: float


def random_effects(estimates: Sequence[Estimate], factor: float = 1) -> Summary:
    """DerSimonian and Laird's summary, with the studies' sampling variances times `factor`.

    The variance between studies is estimated from few of them, so the interval takes Student's t
    to the extent that it rests on that variance.
    """
    estimates = [estimate for estimate in estimates if estimate.known]
    if len(estimates) < 2:
        return Summary(estimates[0] if estimates else Estimate(), np.nan)
    values = np.array([estimate.transformed for estimate in estimates])
    within = np.maximum([estimate.variance for estimate in estimates], np.finfo(float).eps ** 2)
    weights, degrees = 1 / within, len(estimates) - 1
    q = weights @ (values - np.average(values, weights=weights)) ** 2
    excess = max(0.0, q - degrees)
    others = np.array([np.delete(weights, i).sum() for i in range(len(weights))])
    between = excess * weights.sum() / (weights @ others)
    weights = 1 / (within + between)
    weights /= weights.sum()
    variance = weights**2 @ (factor * within + between)
    from_between = between * (weights @ weights) / variance
    if from_between:
        variance *= _student(degrees / from_between**2)
    kind = type(estimates[0])
    estimate = kind(kind.restore(float(weights @ values)), float(variance))
    return Summary(estimate, float(excess / q) if excess else 0.0)
