"""What the classifiers on a matrix share: scikit-learn's checks at the entry, and any labels."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..support.errors import require
from ..support.memory import require_memory
from .weights import numbered

_MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def _dense(values: np.ndarray | sparse.csr_array) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    n_samples, n_features = values.shape
    require_memory(
        n_samples * n_features * values.dtype.itemsize,
        f"A dense copy of {n_samples:,} samples of {n_features:,} features",
        "Filter out rare features first.",
    )
    return values.toarray()


def _numbers(column: ArrayLike, name: str, y: np.ndarray) -> np.ndarray:
    names = column_or_1d(check_array(column, ensure_2d=False, dtype=None, input_name=name))
    check_consistent_length(names, y)
    return numbered(names)


class MatrixClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose `fit` sets `classes_` and `model_`, the record that is stored."""

    n_jobs: int | None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        study: ArrayLike | None = None,
    ) -> Self:
        """Tune on inner folds that keep each of `groups` whole, then fit to all samples.

        With `study`, the folds hold out whole studies, and the studies are centred and weighted
        as `models.weights` describes. New samples need no centring.
        """
        values, labels = validate_data(self, X, y, **_MATRIX)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        require(
            len(self.classes_) > 1,
            f"The samples have only one class, {self.classes_[0]}. A classifier needs two or more.",
        )
        self.stored_: Any = None
        self.model_ = self._fit_model(
            _dense(values),
            codes,
            np.arange(len(codes)) if groups is None else _numbers(groups, "groups", codes),
            None if study is None else _numbers(study, "study", codes),
        )
        return self

    def restored(self, stored: Any) -> Self:
        """As fitted to a `FeatureClassifier`, whose transform of counts it then applies."""
        self.stored_, self.model_ = stored, stored.model
        self.classes_ = np.array(stored.classes, object)
        self.feature_names_in_ = np.array(stored.names, object)
        self.n_features_in_ = len(stored.names)
        return self

    @abstractmethod
    def _fit_model(
        self, values: np.ndarray, y: np.ndarray, groups: np.ndarray, study: np.ndarray | None
    ) -> Any:
        """The stored record, from classes, groups and studies that are numbered from 0."""

    @property
    def _threads(self) -> int:
        """`n_jobs` as `thread_map` takes it; scikit-learn writes 1 as None, and all cores as -1."""
        return 1 if self.n_jobs is None else max(self.n_jobs, 0)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each of `classes_`, for equally likely classes."""
        check_is_fitted(self, "model_")
        values = _dense(validate_data(self, X, reset=False, **_MATRIX))
        return (self.stored_ or self.model_).probabilities(values)

    def predict(self, X: ArrayLike) -> np.ndarray:
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
