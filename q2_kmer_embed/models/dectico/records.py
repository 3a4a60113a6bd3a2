"""DectICO's settings, and a fitted classifier as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from ...support.errors import require
from ...support.threads import spans
from ..calibration import Calibration
from .kernels import KERNELS, rbf
from .pairs import class_pairs, class_scores

RUNG_SELECTIONS = ("inner", "loocv")


@dataclass(frozen=True)
class DecticoSettings:
    """An empty `ladder` halves the features. `kernel` is the ranking's, and `cost` the SVM's."""

    ladder: tuple[int, ...] = ()
    dynamic: bool = True
    rung_selection: str = "inner"
    kernel: str = "linear"
    n_components: int = 10
    cost: float = 1.0

    def __post_init__(self) -> None:
        require(self.kernel in KERNELS, f"Unknown kernel: {self.kernel}.")
        require(
            self.rung_selection in RUNG_SELECTIONS,
            f"Unknown rule for the rung: {self.rung_selection}.",
        )
        require(self.n_components > 0, "The ranking needs at least one component.")
        require(0 < self.cost < np.inf, "The SVM's cost must be a finite number above 0.")
        for above, below in pairwise(self.ladder):
            require(
                below < above,
                f"The ladder must descend, but {below:,} follows {above:,}. "
                "Give each size once, from the largest to the smallest.",
            )
        require(
            min(self.ladder, default=1) > 0, "Every rung of the ladder needs at least one feature."
        )

    def require_features(self, n_features: int) -> None:
        """Refuse a ladder that starts above the data."""
        top = max(self.ladder, default=0)
        require(
            top <= n_features,
            f"The ladder starts at {top:,} features, but these samples have only {n_features:,}. "
            "Lower that rung, or leave `ladder` out to halve the features from the top.",
        )


@dataclass(frozen=True, eq=False)
class RbfSvm:
    """An SVM for each pair of classes, on the z-scores `(values - means) * factors`.

    `support` has the support vectors' z-scores, and `coefficients` is support vectors by pairs.
    Z-scores are cut to `bounds`, the lowest and the highest in training. Otherwise one feature
    that was rare in training could put a sample so far out that the kernel is 0 everywhere.
    """

    means: np.ndarray
    factors: np.ndarray
    bounds: np.ndarray
    support: np.ndarray
    gamma: float
    coefficients: np.ndarray
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        numbers = [part for part in vars(self).values() if isinstance(part, np.ndarray)]
        require(
            self.support.ndim == 2
            and self.means.shape == self.factors.shape == self.support.shape[1:]
            and self.bounds.shape == (2, *self.means.shape)
            and self.coefficients.shape == (len(self.support), *self.intercepts.shape)
            and all(np.isfinite(part).all() for part in numbers)
            and 0 < self.gamma < np.inf,
            "The SVM's arrays must be finite and fit one another.",
        )

    @cached_property
    def _by_pair(self) -> sparse.csr_array:
        """A pair uses only its own two classes' support vectors."""
        return sparse.csc_array(self.coefficients).T

    def decisions(self, values: np.ndarray) -> np.ndarray:
        """In double precision, so that a sample gets the same answer alone as in a batch."""
        products = np.zeros((len(values), len(self.support)))
        lengths, support_lengths = np.zeros(len(values)), np.zeros(len(self.support))
        for block in spans(len(self.means), 2048):
            z = (values[:, block].astype(float) - self.means[block]) * self.factors[block]
            z.clip(*self.bounds[:, block], out=z)
            support = self.support[:, block].astype(float)
            products += z @ support.T
            lengths += np.einsum("ij,ij->i", z, z)
            support_lengths += np.einsum("ij,ij->i", support, support)
        similarity = rbf(products, lengths, support_lengths, self.gamma)
        return (self._by_pair @ similarity.T).T + self.intercepts


@dataclass(frozen=True, eq=False)
class DecticoSummary:
    """What the report shows of a classifier that was fitted on all samples and validated.

    `leave_one_out` is the paper's score for each rung, and `fold_sizes` the rung that each outer
    fold chose. `times_chosen` counts the outer folds that chose each selected feature, and
    `highest_in` has the class where its mean is highest. `profiles` has each sample's z-scores
    for the first few of them.
    """

    leave_one_out: np.ndarray
    fold_sizes: tuple[int, ...]
    times_chosen: np.ndarray
    highest_in: np.ndarray
    profiles: np.ndarray


@dataclass(frozen=True, eq=False)
class DecticoFit:
    """The classifier on the chosen rung, and the ladder that it was chosen from.

    `selected` has the positions of its features among `n_features`, in descending order of their
    `vip` in the ranking that chose them. `ladder` has a row for each rung, the largest first:
    `features`, and the balanced accuracy on the `inner` folds. `chosen` is the row that won.
    """

    settings: DecticoSettings
    n_features: int
    selected: np.ndarray
    vip: np.ndarray
    svm: RbfSvm
    calibration: Calibration
    ladder: pd.DataFrame
    chosen: int
    inner_folds: int
    summary: DecticoSummary | None = None

    def __post_init__(self) -> None:
        selected, summary = self.selected, self.summary
        require(
            selected.dtype.kind == "i"
            and selected.shape == self.vip.shape == self.svm.means.shape
            and np.all((selected >= 0) & (selected < self.n_features)),
            "The selected features must be the SVM's, and among the training features.",
        )
        require(
            self.svm.intercepts.shape == (len(class_pairs(self.n_classes)),),
            "There must be an SVM for each pair of classes.",
        )
        require(0 <= self.chosen < len(self.ladder), "The chosen rung must be on the ladder.")
        require(
            summary is None
            or (
                summary.leave_one_out.shape == (len(self.ladder),)
                and summary.times_chosen.shape == summary.highest_in.shape == selected.shape
                and np.isin(summary.highest_in, range(self.n_classes)).all()
                and summary.profiles.shape[1] <= len(selected)
            ),
            "The summary must fit the ladder and the selected features.",
        )

    @property
    def n_classes(self) -> int:
        return len(self.calibration.offsets)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        decisions = self.svm.decisions(values.take(self.selected, axis=1))
        return self.calibration.probabilities(class_scores(decisions, self.n_classes))
