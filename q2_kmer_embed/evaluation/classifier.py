"""Fitting any learner to a matrix of features, and predicting from one."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..models.lasso.records import LassoFit
from ..models.matrix_classifier import MatrixClassifier
from ..models.predictions import prediction_table
from ..models.scope import Scope, length_limits
from ..models.settings import Settings
from ..models.target import Target
from ..representations.depth import require_counts
from ..representations.records import FeatureMatrix
from ..representations.space import IcoSettings, Origin, Space, differences
from ..representations.transforms import (
    COMMON_DEPTH,
    CommonDepth,
    align_counts,
    row_totals,
    transform_counts,
)
from ..sequences.counts import present_columns
from ..support.errors import examples, require
from ..support.memory import require_memory
from ..support.threads import spans, thread_count
from .controls import control_predictions
from .design import Design, DesignColumns
from .duplicates import contents
from .records import FeatureClassifier
from .samples import failed_libraries
from .validation import transfer_matrix, validate

# A table with less of its counts in training features than this was made in another way.
_LEAST_SHARED = 0.05
# A library that is just deep enough does not fail for a few counts of unknown features.
_USABLE = 0.8
_BLOCK_VALUES = 1 << 24
_REMAKE = {
    Space: "Make them with `qiime kmer-embed embed-samples`, giving the training model as `model` "
    "and the training embedding as `reference`.",
    IcoSettings: "Make them with `qiime kmer-embed compute-ico` and the training settings.",
    type(None): "Pass a table of counts that was made as the training table was.",
}


def labelled(
    features: FeatureMatrix, columns: DesignColumns, min_reads: int | None = None
) -> Design:
    """The samples to learn from, which are not the failed libraries."""
    reads, failed = features.reads, {}
    if not np.isnan(reads).any():
        failed = failed_libraries(features.ids, reads, min_reads, Settings())
    return columns.match(features.ids, features.dropped | failed, contents(features.values))


class Fitted(NamedTuple):
    """A model with what it needs of new features; see `FeatureClassifier`."""

    model: Any
    names: tuple[str, ...]
    origin: Origin
    transform: str | None
    classes: tuple[str, ...]
    common_depth: CommonDepth | None = None
    scope: Scope | None = None


def model_values(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> np.ndarray:
    """What the model sees of these samples, with a column for each of `fitted.names`."""
    if fitted.transform is None:
        return features.values
    counts = align_counts(features.values, features.names, fitted.names)
    if fitted.common_depth:
        return fitted.common_depth.transform(counts, features.depths)
    return transform_counts(counts, fitted.transform)


def _scope(training: FeatureMatrix) -> Scope:
    depths, reads, lengths = training.depths, training.reads, training.measured("counted_length")
    least_reads = min(Settings().least_reads(float(np.median(reads))), reads.min())
    return Scope(
        float(np.nan_to_num(_USABLE * least_reads * np.median(depths / reads))),
        None if np.isnan(lengths).any() else length_limits(lengths),
    )


@dataclass(frozen=True, eq=False)
class FeatureLearner:
    """`Lasso` or `DectICO` on a matrix of features, for `validate`."""

    estimator: MatrixClassifier
    features: FeatureMatrix
    transform: str

    def __post_init__(self) -> None:
        if self.features.origin is None and self.transform == COMMON_DEPTH:
            require_counts(self.features.ids, self.features.values)

    def _prepare(self, training: FeatureMatrix, classes: tuple[str, ...]) -> Fitted:
        """All but the model. A table has the features of these samples, sorted by name."""
        scope = _scope(training)
        if training.origin is not None:
            return Fitted(None, training.names, training.origin, None, classes, None, scope)
        names = tuple(sorted(training.names[x] for x in present_columns(training.values)))
        common_depth = None
        if self.transform == COMMON_DEPTH:
            depth = np.quantile(training.depths, Settings.depth_quantile, method="lower")
            counts = align_counts(training.values, training.names, names)
            common_depth = CommonDepth.fit(counts, float(depth), scope.least_depth)
        return Fitted(None, names, None, self.transform, classes, common_depth, scope)

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Fitted:
        training = self.features.take(rows)
        fitted = self._prepare(training, target.classes)
        estimator = clone(self.estimator).set_params(n_jobs=n_jobs)
        estimator.fit(model_values(fitted, training), target.y, target.groups, target.study)
        return fitted._replace(model=estimator.model_)

    def predict(self, model: Fitted, rows: np.ndarray) -> pd.DataFrame:
        return _predict(model, self.features.take(rows))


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
    fitted, folds = result.model, result.summaries
    protocol = _protocol(features)
    counts = features.values if features.origin is None else None
    validation = replace(
        result.validation,
        controls=control_predictions(design, result.splits, protocol, counts),
        protocol=None if protocol is None else protocol.iloc[design.rows],
        transfer=transfer_matrix(learner, design, cv, random_state, n_jobs),
    )
    model = fitted.model
    if isinstance(model, LassoFit):
        model = replace(
            model, times_chosen=times_chosen(selected(fitted), folds), n_folds=len(folds)
        )
    classifier = FeatureClassifier(
        model=model,
        names=fitted.names,
        origin=fitted.origin,
        transform=fitted.transform,
        validation=validation,
        fit=None if features.fit is None else features.fit[design.rows],
        common_depth=fitted.common_depth,
        scope=fitted.scope,
    )
    return classifier, folds


def times_chosen(names: list[str], folds: list[list[str]]) -> np.ndarray:
    chosen = Counter(name for own in folds for name in own)
    return np.array([chosen[name] for name in names], np.int64)


def _protocol(features: FeatureMatrix) -> pd.DataFrame | None:
    """What is known of every sample's protocol, for the controls."""
    measured = {"reads": features.reads, "read_length": features.measured("read_length")}
    protocol = pd.DataFrame(measured, pd.Index(features.ids, name="sample-id")).dropna(axis=1)
    return protocol if "reads" in protocol else None


def require_comparable(trained_on: Origin, given: Origin) -> None:
    """Refuse features from another space, with other ICO settings, or of another kind."""
    found = differences(given, trained_on)
    require(
        not found,
        f"These features differ from those that the classifier was trained on in "
        f"{' and '.join(found)}. {_REMAKE[type(trained_on)]}",
    )


def _predict(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    n, usable, extra = len(features.ids), features.depths, {}
    if fitted.transform:
        counts = align_counts(features.values, features.names, fitted.names)
        usable = row_totals(counts)
        extra = {
            "training_features_missing": 1 - row_totals(counts > 0) / counts.shape[1],
            "counts_used": usable / features.depths,
        }
    reasons = np.full(n, "", object)
    if fitted.scope:
        reasons[:] = fitted.scope.refusals(usable, features.measured("counted_length"))
    reasons[usable == 0] = "no features of the training samples"
    blocks = (np.arange(n)[span] for span in spans(n, _BLOCK_VALUES // len(fitted.names) + 1))
    probabilities = np.concatenate(
        [fitted.model.probabilities(model_values(fitted, features.take(x))) for x in blocks]
    )
    probabilities[reasons != ""] = np.nan
    return prediction_table(features.ids, fitted.classes, probabilities, reasons).assign(**extra)


def predict(classifier: FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    """Predict each sample on its own.

    For a table of counts, `training_features_missing` is the fraction of the training features
    that the sample lacks, and `counts_used` the fraction of its counts that lie in them.
    """
    require_comparable(classifier.origin, features.origin)
    if classifier.common_depth:
        require_counts(features.ids, features.values)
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
