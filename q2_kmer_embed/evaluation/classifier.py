"""Fitting any learner to a matrix of features, and predicting from one."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from ..models.matrix_classifier import MatrixClassifier
from ..models.predictions import prediction_table
from ..models.target import Target
from ..representations.records import FeatureMatrix
from ..representations.space import IcoSettings, Origin, Space, differences
from ..representations.transforms import align_counts, row_totals, transform_counts
from ..sequences.counts import present_columns
from ..support.errors import examples, require
from ..support.memory import require_memory
from ..support.threads import spans, thread_count
from .design import Design, DesignColumns
from .duplicates import contents
from .records import FeatureClassifier
from .validation import transfer_matrix, validate

# A table with less of its counts in training features than this was made in another way.
_LEAST_SHARED = 0.05
_BLOCK_VALUES = 1 << 24
_REMAKE = {
    Space: "Make them with `qiime kmer-embed embed-samples`, giving the training model as `model` "
    "and the training embedding as `reference`.",
    IcoSettings: "Make them with `qiime kmer-embed compute-ico` and the training settings.",
    type(None): "Pass a table of counts that was made as the training table was.",
}


def labelled(features: FeatureMatrix, columns: DesignColumns) -> Design:
    return columns.match(features.ids, features.dropped, contents(features.values))


class Fitted(NamedTuple):
    """A model with what it needs of new features; see `FeatureClassifier`."""

    model: Any
    names: tuple[str, ...]
    origin: Origin
    transform: str | None
    classes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class FeatureLearner:
    """`Lasso` or `DectICO` on a matrix of features, for `validate`."""

    estimator: MatrixClassifier
    features: FeatureMatrix
    transform: str

    def values(self, rows: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        """What the estimator sees. A table has the features of these rows, sorted by name."""
        values, names = self.features.values[rows], self.features.names
        if not sparse.issparse(values):
            return values, names
        present = tuple(sorted(names[column] for column in present_columns(values)))
        return transform_counts(align_counts(values, names, present), self.transform), present

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Fitted:
        values, names = self.values(rows)
        estimator = clone(self.estimator).set_params(n_jobs=n_jobs)
        model, origin = (
            estimator.fit(values, target.y, target.groups, target.study).model_,
            self.features.origin,
        )
        return Fitted(
            model, names, origin, self.transform if origin is None else None, target.classes
        )

    def predict(self, model: Fitted, rows: np.ndarray) -> pd.DataFrame:
        ids = tuple(self.features.ids[row] for row in rows)
        return _predict(model, replace(self.features, ids=ids, values=self.features.values[rows]))


def fit_classifier(
    learner: FeatureLearner,
    design: Design,
    cv: int,
    random_state: int,
    n_jobs: int,
    copies: float = 2,
) -> tuple[FeatureClassifier, list[list[str]]]:
    """Validate a learner and fit it to all samples; also name each outer fold's selected features.

    `copies` is the memory that one fit takes, in single-precision copies of the matrix.
    """
    features = learner.features
    n_samples, n_features = len(design.ids), len(features.names)
    require_memory(
        4 * copies * n_samples * n_features * min(thread_count(n_jobs), cv + 1),
        f"Learning from {n_samples:,} samples of {n_features:,} features",
        "Lower n_jobs, filter out rare features, or use a smaller kmer_size.",
    )

    def selected(fitted: Fitted) -> list[str]:
        return [fitted.names[column] for column in fitted.model.selected]

    result = validate(learner, design, cv, random_state, n_jobs, selected)
    validation = replace(
        result.validation, transfer=transfer_matrix(learner, design, cv, random_state, n_jobs)
    )
    model, names, origin, transform, _ = result.model
    fit = None if features.fit is None else features.fit[design.rows]
    return FeatureClassifier(model, names, origin, transform, validation, fit), result.summaries


def _probabilities(model: Any, values: Any, transform: str | None) -> np.ndarray:
    blocks = (values[rows] for rows in spans(values.shape[0], _BLOCK_VALUES // values.shape[1] + 1))
    if sparse.issparse(values):
        blocks = (transform_counts(block, str(transform)) for block in blocks)
    return np.concatenate([model.probabilities(block) for block in blocks])


def require_comparable(trained_on: Origin, given: Origin) -> None:
    """Refuse features from another space, with other ICO settings, or of another kind."""
    found = differences(given, trained_on)
    require(
        not found,
        f"These features differ from those that the classifier was trained on in "
        f"{' and '.join(found)}. {_REMAKE[type(trained_on)]}",
    )


def _predict(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    model, classes = fitted.model, fitted.classes
    if fitted.transform is None:
        return prediction_table(features.ids, classes, _probabilities(model, features.values, None))
    counts = align_counts(features.values, features.names, fitted.names)
    used = row_totals(counts) / row_totals(features.values)
    probabilities = _probabilities(model, counts, fitted.transform)
    probabilities[used == 0] = np.nan
    reasons = np.where(used == 0, "no features of the training samples", "")
    table = prediction_table(features.ids, classes, probabilities, reasons)
    missing = 1 - row_totals(counts > 0) / counts.shape[1]
    return table.assign(training_features_missing=missing, counts_used=used)


def predict(classifier: FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    """Predict each sample on its own.

    For a table of counts, `training_features_missing` is the fraction of the training features
    that the sample lacks, and `counts_used` the fraction of its counts that lie in them.
    """
    require_comparable(classifier.origin, features.origin)
    table = _predict(classifier, features)
    used = table["counts_used"].max() if classifier.transform else 1
    require(
        used >= _LEAST_SHARED,
        f"This table shares almost nothing with the training table: at most {used:.1%} of a "
        f"sample's counts are in training features (such as {examples(classifier.names, 3)}; "
        f"this table has {examples(features.names, 3)}). Make both tables in the same way: the "
        "same trimming, the same kmer_size, or the training centroids as `reference`. Or use "
        "`qiime kmer-embed classify-samples`, which needs no features in common.",
    )
    return table
