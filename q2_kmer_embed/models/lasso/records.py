"""A fitted lasso, as it is stored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...support.errors import require
from ..calibration import softmax


@dataclass(frozen=True, eq=False)
class LassoFit:
    """The model at the chosen penalty, and the path that it was chosen from.

    `selected` has the positions of the features with a coefficient, among `n_features`.
    `coefficients` (selected features by classes) and `intercepts` apply to the features as they
    come; `means` and `scales` (standard deviations) standardised them, with classes weighted alike.
    `path` has a row for each penalty, the largest first: `penalty`, `features` (the number
    selected), and the inner folds' `deviance`, its standard error `deviance_se`, and their
    `balanced_accuracy`, which a version 1 record lacks. `chosen` is the row that won, among those
    with at most `max_features`.

    After validation, `times_chosen` counts the outer folds, of `n_folds`, that chose each selected
    feature.
    """

    n_features: int
    selected: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    path: pd.DataFrame
    chosen: int
    inner_folds: int
    max_features: int | None = None
    times_chosen: np.ndarray | None = None
    n_folds: int = 0

    def __post_init__(self) -> None:
        selected = self.selected
        require(
            selected.ndim == 1
            and selected.dtype.kind == "i"
            and np.all((selected >= 0) & (selected < self.n_features)),
            "The selected features must be among the training features.",
        )
        numbers = (self.coefficients, self.intercepts, self.means, self.scales)
        require(
            self.coefficients.shape == selected.shape + self.intercepts.shape
            and self.means.shape == self.scales.shape == selected.shape
            and all(np.isfinite(part).all() for part in numbers),
            "There must be a finite coefficient for each selected feature and class.",
        )
        require(0 <= self.chosen < len(self.path), "The chosen penalty must be on the path.")
        require(
            self.times_chosen is None or self.times_chosen.shape == selected.shape,
            "There must be a count of folds for each selected feature.",
        )

    @property
    def n_classes(self) -> int:
        return len(self.intercepts)

    @property
    def standardised(self) -> np.ndarray:
        """The coefficients for one standard deviation, which compare between features."""
        return self.coefficients * self.scales[:, None]

    def scores(self, values: np.ndarray) -> np.ndarray:
        """The decision score of each sample for each class."""
        return values[:, self.selected] @ self.coefficients + self.intercepts

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return softmax(self.scores(values))
