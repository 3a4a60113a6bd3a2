"""The sample classifier and regressor as scikit-learn estimators.

`X` is a frame of counts whose column names are the DNA sequences, or what `read_table` or
`read_reads` returns. QIIME 2 needs these classes as views, so their work is imported late.
"""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ..atlas.records import Atlas
from ..support.errors import examples, require
from .predictions import UNASSIGNED, assigned, probabilities_of
from .sample_model import SampleModel
from .settings import Settings
from .target import Target

if TYPE_CHECKING:
    from ..sequences.samples import Samples, TableSamples


def _require_complete(column: np.ndarray, name: str) -> None:
    require(
        not pd.isna(column).any(), f"Some values of {name} are missing. Leave those samples out."
    )


def _numbered(column: ArrayLike, name: str) -> np.ndarray:
    """In order of their text, as the actions number them, so that both deal the same folds."""
    values = column_or_1d(np.asarray(column, object))
    _require_complete(values, name)
    return np.unique(values.astype(str), return_inverse=True)[1]


def _require_same_order(ids: tuple[str, ...], column: object, name: str) -> None:
    """scikit-learn pairs by position, and metadata is seldom in the order of a table."""
    if isinstance(column, pd.Series) and set(column.index) == set(ids):
        moved = [ours for ours, theirs in zip(ids, column.index, strict=True) if ours != theirs]
        require(
            not moved,
            f"{name} has the samples of X in another order ({examples(moved)}). Put it in the "
            f"order of X, as in `{name}.loc[counts.index]` or `{name}.loc[list(samples.ids)]`.",
        )


@dataclass(eq=False, repr=False)
class SampleEstimator(BaseEstimator):
    """The parameters of every estimator that takes samples.

    Samples with under `min_reads` are not learned from; by default `settings` decide. `atlas`
    serves samples of different regions of a marker other than 16S rRNA. `random_state` seeds
    subsamples, folds and clusters, and `n_jobs` threads read raw reads.
    """

    _: KW_ONLY
    min_reads: int | None = None
    settings: Settings | None = None
    atlas: Atlas | None = None
    random_state: int = 0
    n_jobs: int | None = 1

    @property
    def _settings(self) -> Settings:
        return self.settings or Settings()

    @property
    def _threads(self) -> int:
        """All cores are -1 in scikit-learn, and 0 in the actions."""
        return 0 if self.n_jobs == 0 else effective_n_jobs(self.n_jobs)

    def _samples(self, X: Any) -> "Samples":
        from ..sequences.readers import as_samples

        require(self.random_state is not None, "random_state must be a whole number, such as 0.")
        return replace(as_samples(X), random_state=self.random_state)

    def _table(self, samples: "Samples") -> "TableSamples":
        from .fitting import as_table

        return as_table(samples, self._settings.most_reads, self._threads)

    def _least_reads(self, table: "TableSamples") -> float:
        return self.min_reads or self._settings.least_reads(float(np.median(table.depths)))

    def _sound_rows(self, table: "TableSamples") -> np.ndarray:
        """The samples that are not failed libraries."""
        least = self._least_reads(table)
        rows = np.flatnonzero((table.depths >= least) & (table.depths > 0))
        require(
            rows.size,
            f"No sample has {max(1, least):,.0f} reads. Check the input, or lower min_reads.",
        )
        return rows


class _SamplePredictor(SampleEstimator):
    # With metadata routing, whatever keeps the outer folds apart reaches the inner ones too.
    __metadata_request__fit: ClassVar = {"groups": True, "study": True}

    def _fit(
        self,
        X: Any,
        y: ArrayLike,
        values: np.ndarray,
        classes: tuple[str, ...],
        groups: ArrayLike | None,
        study: ArrayLike | None,
    ) -> Self:
        """`values` are the numbers of `y`, or its positions in `classes`."""
        from .fitting import fit_samples

        samples = self._samples(X)
        check_consistent_length(samples.ids, values, groups, study)
        for name, column in {"y": y, "groups": groups, "study": study}.items():
            _require_same_order(samples.ids, column, name)
        studies = None if study is None else _numbered(study, "study")
        # The copies of a sample in a bootstrap share an id, and must stay in one inner fold.
        members = _numbered(samples.ids if groups is None else groups, "groups")
        if studies is not None:
            members = members * (studies.max() + 1) + studies
        table = self._table(samples)
        rows = self._sound_rows(table)
        self.model_ = fit_samples(
            table.take(rows),
            Target(values, classes, members, studies).take(rows),
            self._settings,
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
        from ..sequences.samples import TableSamples
        from .predicting import predict_samples

        check_is_fitted(self, "model_")
        samples = self._samples(X)
        if (most := self.model_.max_reads) and isinstance(samples, TableSamples):
            samples = samples.subsampled(most)
        elif most:
            samples = replace(samples, max_reads=most)
        return predict_samples(self.model_, samples, n_jobs=self._threads)[0]


class SampleClassifier(ClassifierMixin, _SamplePredictor):
    """What `fit-auto` fits. Its probabilities are for equally likely classes.

    scikit-learn's scorers need an answer for every sample, so one that gets no prediction has equal
    probabilities here. `predict` calls it `Unassigned` where the labels are text.
    """

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, study: ArrayLike | None = None
    ) -> Self:
        labels = column_or_1d(y)
        _require_complete(labels, "y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        require(
            self.classes_.size > 1,
            f"The samples have only one class, {self.classes_[0]}. A classifier needs two or more.",
        )
        return self._fit(X, y, codes, tuple(map(str, self.classes_)), groups, study)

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


class SampleRegressor(RegressorMixin, _SamplePredictor):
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
        return self._fit(X, y, numbers, (), groups, study)

    def predict(self, X: Any) -> np.ndarray:
        numbers = self.predict_table(X)["prediction"]
        if numbers.hasnans:
            warnings.warn(
                "Some samples get no prediction, and are given the median. See predict_table.",
                stacklevel=2,
            )
        return numbers.fillna(np.median(self.model_.training.target.y)).to_numpy()
