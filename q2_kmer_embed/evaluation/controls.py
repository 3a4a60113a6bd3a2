"""Learners that see only the protocol. If one of them does well, any model might for its reason."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from ..models.folds import Split
from ..models.predictions import prediction_table
from ..models.target import Target
from .design import Design
from .peers import estimator_table
from .results import DEPTH, DISJOINT, MEDIAN, READ_LENGTH
from .validation import Learner, cross_predict

# A sample has the features of one class alone if it has this little of any other's.
_STRAY = 0.01


@dataclass(frozen=True, eq=False)
class _OneNumber:
    """A model of one number and its square, by which a class may also lie between two others."""

    ids: np.ndarray
    numbers: np.ndarray
    classes: tuple[str, ...]

    def _values(self, rows: np.ndarray, centre: float, scale: float) -> np.ndarray:
        standard = (self.numbers[rows] - centre) / scale
        # The intercept takes up the square's mean, and the solver then needs fewer steps.
        return np.column_stack([standard, standard**2 - 1])

    def estimator(self) -> Any:
        return (
            LogisticRegression(class_weight="balanced", max_iter=1000) if self.classes else Ridge()
        )

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        # Equal numbers may differ by rounding, which must not be stretched into a signal.
        centre, scale = self.numbers[rows].mean(), max(self.numbers[rows].std(), 1e-3)
        return self.estimator().fit(self._values(rows, centre, scale), target.y), centre, scale

    def predict(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        estimator, centre, scale = model
        return estimator_table(
            estimator, self._values(rows, centre, scale), self.ids[rows].tolist(), self.classes
        )


class _Median(_OneNumber):
    def estimator(self) -> Any:
        return DummyRegressor(strategy="median")


@dataclass(frozen=True, eq=False)
class _Disjoint:
    """Names a class only for a sample that shares its features with no other class."""

    ids: np.ndarray
    counts: sparse.csr_array
    classes: tuple[str, ...]

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> sparse.csr_array:
        members = sparse.csr_array((np.ones(rows.size), (target.y, np.arange(rows.size))))
        return (members @ self.counts[rows] > 0).astype(float)

    def predict(self, model: sparse.csr_array, rows: np.ndarray) -> pd.DataFrame:
        known = (self.counts[rows] @ model.T).toarray()
        shared = known >= _STRAY * known.max(axis=1, keepdims=True)
        possible = shared | (shared.sum(axis=1, keepdims=True) > 1)
        return prediction_table(
            self.ids[rows].tolist(), self.classes, possible / possible.sum(axis=1, keepdims=True)
        )


def control_predictions(
    design: Design,
    splits: list[Split],
    protocol: pd.DataFrame | None,
    counts: sparse.csr_array | None,
) -> dict[str, pd.DataFrame]:
    """`protocol` and `counts` have a row for each input sample, as far as they are known."""
    learners: dict[str, Learner] = {}
    if protocol is not None:
        ids, classes = protocol.index.to_numpy(), design.classes
        if not classes:
            learners[MEDIAN] = _Median(ids, np.zeros(ids.size), classes)
        learners[DEPTH] = _OneNumber(ids, np.log1p(protocol["reads"].to_numpy()), classes)
        if "read_length" in protocol:
            learners[READ_LENGTH] = _OneNumber(ids, protocol["read_length"].to_numpy(), classes)
        if counts is not None and classes:
            learners[DISJOINT] = _Disjoint(ids, counts, classes)
    return {name: cross_predict(learner, design, splits, 1) for name, learner in learners.items()}
