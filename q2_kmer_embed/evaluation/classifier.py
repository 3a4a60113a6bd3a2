"""Fitting any learner to a matrix of features, and predicting from one."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from ..models.predictions import UNASSIGNED, prediction_table
from ..representations.records import FeatureMatrix
from ..representations.space import IcoSettings, Origin, Space, differences
from ..representations.transforms import align_counts, row_totals, transform_counts
from ..sequences.counts import present_columns
from ..support.errors import examples, require
from ..support.memory import require_memory
from ..support.threads import spans, thread_count
from .design import LabelColumns, Labels
from .records import FeatureClassifier
from .validation import validate

# A table with less of its counts in training features than this was made in another way.
_LEAST_SHARED = 0.05
_BLOCK_VALUES = 1 << 24
_REMAKE = {
    Space: "Make them with `qiime kmer-embed embed-samples`, giving the training model as `model` "
    "and the training embedding as `reference`.",
    IcoSettings: "Make them with `qiime kmer-embed compute-ico` and the training settings.",
    type(None): "Pass a table of counts that was made as the training table was.",
}


class Learner(Protocol):
    """A scikit-learn estimator with an `n_jobs` parameter, whose `fit` sets `model_`.

    `model_` is a stored record with `n_features`, `n_classes` and `probabilities(values)`.
    `fit` takes dense single-precision values, and `y` and `groups` as `Labels` has them.
    """

    model_: Any

    def fit(self, values: np.ndarray, y: np.ndarray, groups: np.ndarray) -> "Learner": ...


class Fitted(NamedTuple):
    """A model, and the columns of the labelled matrix that are its features."""

    model: Any
    columns: np.ndarray


def labelled(features: FeatureMatrix, columns: LabelColumns) -> tuple[FeatureMatrix, Labels]:
    """The rows that can be learned from, in the order of their labels.

    A table's features are sorted by name too, and cut to those that these samples have.
    """
    labels = columns.match(features.ids, features.dropped)
    values, names = features.values[labels.rows], features.names
    if sparse.issparse(values):
        names = tuple(sorted(names[column] for column in present_columns(values)))
        values = align_counts(values, features.names, names)
    fit = None if features.fit is None else features.fit[labels.rows]
    return FeatureMatrix(labels.ids, names, values, features.origin, fit, labels.left_out), labels


def fit_rows(
    learner: Learner, features: FeatureMatrix, labels: Labels, rows: np.ndarray, transform: str
) -> Fitted:
    """Fit the learner, and all that comes before it, to some rows of a labelled matrix."""
    values, columns = features.values[rows], np.arange(len(features.names))
    if sparse.issparse(values):
        columns = present_columns(values)
        values = transform_counts(values[:, columns], transform)
    return Fitted(learner.fit(values, labels.y[rows], labels.groups[rows]).model_, columns)


def fit_classifier(
    learner: Learner,
    features: FeatureMatrix,
    columns: LabelColumns,
    transform: str,
    cv: int,
    random_state: int,
    n_jobs: int,
    copies: float = 2,
) -> tuple[FeatureClassifier, list[tuple[Any, Sequence[str]]]]:
    """Validate a learner and fit it to all samples.

    Also returns each outer fold's model with the names of its features. The out-of-fold
    predictions are `classifier.validation.predictions`. `copies` is the memory that one fit
    takes, in single-precision copies of the matrix.
    """
    features, labels = labelled(features, columns)
    n_samples, n_features = features.values.shape
    require_memory(
        4 * copies * n_samples * n_features * min(thread_count(n_jobs), cv + 1),
        f"Learning from {n_samples:,} samples of {n_features:,} features",
        "Lower n_jobs, filter out rare features, or use a smaller kmer_size.",
    )

    def fit(rows: np.ndarray, threads: int) -> Fitted:
        fresh = clone(learner).set_params(n_jobs=threads)
        return fit_rows(fresh, features, labels, rows, transform)

    def held_out(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
        return _probabilities(fitted.model, features.values[rows][:, fitted.columns], transform)

    result = validate(labels, fit, held_out, cv, random_state, n_jobs)
    classifier = FeatureClassifier(
        model=result.model.model,
        names=features.names,
        origin=features.origin,
        transform=transform if features.origin is None else None,
        validation=result.validation,
        fit=features.fit,
    )
    names = np.array(features.names, object)
    return classifier, [(fold.model, names[fold.columns].tolist()) for fold in result.fold_models]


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


def predict(classifier: FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    """Predict each sample on its own.

    For a table of counts, `training_features_missing` is the share of the training features that
    the sample lacks, and `counts_used` the share of its counts that lie in training features.
    A sample with no such counts is unassigned.
    """
    require_comparable(classifier.origin, features.origin)
    model, classes = classifier.model, classifier.classes
    if classifier.transform is None:
        return prediction_table(features.ids, classes, _probabilities(model, features.values, None))

    counts = align_counts(features.values, features.names, classifier.names)
    used = row_totals(counts) / row_totals(features.values)
    require(
        used.max() >= _LEAST_SHARED,
        f"This table shares almost nothing with the training table: at most {used.max():.1%} of a "
        f"sample's counts are in training features (such as {examples(classifier.names, 3)}; "
        f"this table has {examples(features.names, 3)}). Make both tables in the same way: the "
        "same trimming, the same kmer_size, or the training centroids as `reference`. Or use "
        "`qiime kmer-embed classify-samples`, which needs no features in common.",
    )
    probabilities = _probabilities(model, counts, classifier.transform)
    probabilities[used == 0] = 1 / len(classes)
    table = prediction_table(features.ids, classes, probabilities)
    table.loc[used == 0, "prediction"] = UNASSIGNED
    table["training_features_missing"] = 1 - row_totals(counts > 0) / counts.shape[1]
    table["counts_used"] = used
    return table
