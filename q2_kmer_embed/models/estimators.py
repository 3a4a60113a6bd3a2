"""The sample classifier and regressor as scikit-learn estimators.

`X` is a frame of counts whose column names are the DNA sequences, or what `read_table` or
`read_reads` returns. QIIME 2 needs these classes as views, so their work is imported late.
"""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ..atlas.records import Atlas
from ..support.errors import require
from .predictions import UNASSIGNED, assigned, probabilities_of
from .sample_model import SampleModel
from .settings import Settings
from .target import Target


def _numbered(column: ArrayLike, name: str) -> np.ndarray:
    codes = pd.factorize(column_or_1d(np.asarray(column, object)), sort=True)[0]
    require(codes.min() >= 0, f"Some values of {name} are missing. Leave those samples out.")
    return codes


class _SampleEstimator(BaseEstimator):
    """Samples with under `min_reads` are not learned from; by default `settings` decide.

    `atlas` serves samples of different regions of a marker other than 16S rRNA. `random_state`
    deals the folds that calibrate the model, and `n_jobs` threads read raw reads.
    """

    def __init__(
        self,
        min_reads: int | None = None,
        settings: Settings | None = None,
        atlas: Atlas | None = None,
        random_state: int = 0,
        n_jobs: int = 1,
    ) -> None:
        self.min_reads = min_reads
        self.settings = settings
        self.atlas = atlas
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(
        self,
        X: Any,
        y: np.ndarray,
        classes: tuple[str, ...],
        groups: ArrayLike | None,
        study: ArrayLike | None,
    ) -> Self:
        from ..sequences.readers import as_samples
        from .fitting import as_table, fit_samples

        samples, settings = as_samples(X), self.settings or Settings()
        check_consistent_length(samples.ids, y, groups, study)
        own = np.argsort(np.argsort(samples.ids, kind="stable"))
        studies = None if study is None else _numbered(study, "study")
        members = own if groups is None else _numbered(groups, "groups")
        if groups is not None and studies is not None:
            members = members * (studies.max() + 1) + studies
        table = as_table(samples, settings.most_reads, max(self.n_jobs or 1, 0))
        target = Target(y, classes, members, studies)
        self.model_ = fit_samples(
            table,
            target,
            settings,
            self.min_reads,
            samples.max_reads,
            self.atlas,
            self.random_state,
        )
        return self

    @classmethod
    def of(cls, model: SampleModel) -> Self:
        """The fitted estimator of a stored model."""
        kind = "SampleClassifier" if model.classes else "SampleRegressor"
        require(
            issubclass(cls, ClassifierMixin) == bool(model.classes), f"View this model as a {kind}."
        )
        estimator = cls(settings=model.settings, atlas=model.atlas, random_state=model.random_state)
        estimator.model_ = model
        if model.classes:
            estimator.classes_ = np.array(model.classes, object)
        return estimator

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The table that `predict-samples` gives, which says why a sample has no prediction."""
        from ..sequences.readers import as_samples
        from .predicting import predict_samples

        check_is_fitted(self, "model_")
        return predict_samples(self.model_, as_samples(X), n_jobs=max(self.n_jobs or 1, 0))[0]


class SampleClassifier(ClassifierMixin, _SampleEstimator):
    """What `fit-auto` fits. Its probabilities are for equally likely classes.

    scikit-learn's scorers need an answer for every sample, so one that gets no prediction has equal
    probabilities here. `predict` calls it `Unassigned` where the labels are text.
    """

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, study: ArrayLike | None = None
    ) -> Self:
        labels = column_or_1d(y)
        codes = _numbered(labels, "y")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        require(
            self.classes_.size > 1,
            f"The samples have only one class, {self.classes_[0]}. A classifier needs two or more.",
        )
        return self._fit(X, codes, tuple(map(str, self.classes_)), groups, study)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.nan_to_num(probabilities_of(self.predict_table(X)), nan=1 / self.classes_.size)

    def predict(self, X: Any) -> np.ndarray:
        table = self.predict_table(X)
        labels = self.classes_[probabilities_of(table).argmax(axis=1)]
        if isinstance(self.classes_[0], str):
            return np.where(assigned(table), labels.astype(object), UNASSIGNED)
        if not assigned(table).all():
            message = (
                "Some samples get no prediction, and are given the first class. See predict_table."
            )
            warnings.warn(message, stacklevel=2)
        return labels


class SampleRegressor(RegressorMixin, _SampleEstimator):
    """What `fit-regressor` fits. `predict_table` also has each prediction's 90% interval.

    scikit-learn's scorers need an answer for every sample, so `predict` gives the training median,
    with a warning, to one that gets no prediction.
    """

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, study: ArrayLike | None = None
    ) -> Self:
        numbers = column_or_1d(y, dtype=float)
        require(
            np.isfinite(numbers).all(), "Some values of y are missing. Leave those samples out."
        )
        return self._fit(X, numbers, (), groups, study)

    def predict(self, X: Any) -> np.ndarray:
        numbers = self.predict_table(X)["prediction"]
        if numbers.hasnans:
            warnings.warn(
                "Some samples get no prediction, and are given the median. See predict_table.",
                stacklevel=2,
            )
        return numbers.fillna(np.median(self.model_.training.target.y)).to_numpy()
