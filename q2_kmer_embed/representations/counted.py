"""What the representations of a linear model share: each turns sequences into counts of units.

A unit is a k-mer, a whole sequence or a pseudo-OTU. A sample's total of a unit is the sum over its
sequences, so the unit's term in a score can be divided among those sequences in proportion.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..sequences.batch import SequenceBatch
from ..support.errors import require

type Matrix = np.ndarray | sparse.csr_array


@dataclass(frozen=True, eq=False)
class Profiles:
    """Samples with the protocol taken out.

    `counts` has samples by the input's sequences, and `batch` the part of each that is used. Where
    `placement` spreads the sequences over reference genes, `batch` has those genes. `reads` has
    each sample's usable reads, and `depth` is what they are thinned to, if anything.
    """

    counts: sparse.csr_array
    batch: SequenceBatch
    reads: np.ndarray
    depth: float | None = None
    placement: sparse.csr_array | None = None

    def take(self, rows: np.ndarray) -> "Profiles":
        return replace(self, counts=self.counts[rows], reads=self.reads[rows])

    @cached_property
    def prevalence(self) -> np.ndarray:
        """The number of samples that have each sequence of `batch`."""
        found = np.bincount(self.counts.indices, minlength=self.counts.shape[1]).astype(float)
        return found if self.placement is None else found @ self.placement

    @cached_property
    def digests(self) -> np.ndarray:
        """A name for each sequence of `batch`."""
        from ..sequences.digests import digests

        return digests(self.batch)


class Counted(ABC):
    """A representation. A subclass is a stored record, with a class method `fit(profiles, ...)`."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of features."""

    @abstractmethod
    def names(self) -> list[str]:
        """A name for each feature."""

    @abstractmethod
    def count(self, profiles: Profiles) -> sparse.csr_array:
        """The units (columns) in each sequence of `profiles.batch`."""

    @abstractmethod
    def scale(self, totals: Matrix, reads: np.ndarray, depth: float | None) -> Matrix:
        """Each unit's value, from its totals in samples of so many reads, at the common depth."""

    def for_depth(self, fraction: float) -> Self:
        """This representation as it treats samples that have a fraction of the common depth."""
        return self

    def loadings(self) -> np.ndarray | None:
        """Units by features, unless the units are the features."""
        return None

    def units(self, profiles: Profiles) -> sparse.csr_array:
        """The units in each of the input's sequences."""
        found = self.count(profiles)
        return found if profiles.placement is None else profiles.placement @ found

    def totals(self, profiles: Profiles, units: sparse.csr_array | None = None) -> Matrix:
        return profiles.counts @ (self.units(profiles) if units is None else units)

    def features(self, totals: Matrix, reads: np.ndarray, depth: float | None) -> Matrix:
        values, loadings = self.scale(totals, reads, depth), self.loadings()
        return values if loadings is None else values @ loadings

    def transform(self, profiles: Profiles) -> Matrix:
        """Samples by features."""
        return self.features(self.totals(profiles), profiles.reads, profiles.depth)

    def attribute(self, profiles: Profiles, coefficients: np.ndarray) -> np.ndarray:
        """Divide `transform(profiles) @ coefficients` among each sample's sequences.

        The result has a row for each entry of `profiles.counts`.
        """
        from .unit_sums import divide_terms

        units, loadings = self.units(profiles), self.loadings()
        totals = self.totals(profiles, units)
        values = self.scale(totals, profiles.reads, profiles.depth)
        weights = coefficients if loadings is None else loadings @ coefficients
        return divide_terms(profiles.counts, units, totals, values, weights)


def over_root_of_sum(values: Matrix) -> Matrix:
    """Divide each sample's values, in place, so that a rich sample does not outweigh a poor one.

    A sum has the same mean at every depth, which a sum of squares would not.
    """
    roots = np.sqrt(np.maximum(values.sum(axis=1), 1e-12), dtype=np.float32)
    if isinstance(values, np.ndarray):
        values /= roots[:, None]
    else:
        values.data /= np.repeat(roots, np.diff(values.indptr))
    return values


def log_values(
    totals: Matrix, reads: np.ndarray, depth: float | None, logs: int, normalised: bool
) -> Matrix:
    """The expected logarithms at the common depth."""
    from .depth import expected_logs, thinning_rates

    values = expected_logs(totals, thinning_rates(reads, depth), logs)
    return over_root_of_sum(values) if normalised else values


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaled(Counted):
    """A unit's value is the probability that its count reaches its entry in `thresholds`.

    Without those, it is the expectation of `log(1 + x)`, taken `logs` times.
    """

    logs: int = 1
    normalised: bool = True
    thresholds: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(
            self.thresholds is None
            or (self.thresholds.shape == (len(self),) and np.all(self.thresholds >= 1)),
            "Each feature needs a threshold of one read or more.",
        )

    def scale(self, totals: Matrix, reads: np.ndarray, depth: float | None) -> Matrix:
        from .steps import reach_probabilities

        if self.thresholds is None:
            return log_values(totals, reads, depth, self.logs, self.normalised)
        assert depth
        return over_root_of_sum(reach_probabilities(totals, self.thresholds, reads, depth))

    def for_depth(self, fraction: float) -> Self:
        if self.thresholds is None:
            return self
        return replace(self, thresholds=np.maximum(1, self.thresholds * fraction))
