"""Fitting any learner to a matrix of features, and predicting from one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from ..models.lasso.estimator import Lasso
from ..models.lasso.records import LassoFit
from ..models.matrix_classifier import MatrixClassifier
from ..models.predictions import prediction_table
from ..models.scope import Scope, Seen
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
    scaled,
)
from ..sequences.counts import present_columns
from ..support.errors import examples, require
from ..support.memory import require_memory
from ..support.threads import spans, thread_count
from .controls import control_predictions
from .design import Design, DesignColumns
from .duplicates import contents
from .feature_methods import methods_of
from .records import FeatureClassifier, mean_probabilities
from .samples import failed_libraries
from .validation import transfer_matrix, validate

# A table with less of its counts in training features than this was made in another way.
_LEAST_SHARED = 0.05
# This quantile of the training depths is the lowest that the model has learned from.
_SHALLOWEST = 0.02
# Over this many thinnings, a prediction has a quarter of the noise of one.
_DRAWS = 16
# One fit holds two single-precision copies of each value.
_BYTES_A_VALUE = 8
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


def _seen(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> Seen:
    values, counts, depths = features.values, None, features.depths
    if fitted.transform:
        counts = align_counts(features.values, features.names, fitted.names)
        values = next(scaled(counts, depths, fitted.transform, fitted.common_depth))
    return Seen(values, counts, depths, features.measured("counted_length"))


def model_values(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> np.ndarray:
    """What the model sees of these samples, with a column for each of `fitted.names`."""
    return _seen(fitted, features).values


def _pooling(features: FeatureMatrix) -> str | None:
    return features.origin.pooling if isinstance(features.origin, Space) else None


def _least_depth(training: FeatureMatrix) -> float:
    """What a new sample needs, in the units of `depths`; 0 where the reads are not known."""
    reads = training.reads
    least = Settings.usable_fraction * min(
        Settings().least_reads(float(np.median(reads))), reads.min()
    )
    if _pooling(training) == "log":
        # It changes with depth, and cannot be corrected once the counts are gone.
        least = max(least, np.quantile(reads, _SHALLOWEST, method="lower") / 2)
    return float(np.nan_to_num(least * np.median(training.depths / reads)))


def _depth_at(training: FeatureMatrix, quantile: float) -> float:
    depths = np.nan_to_num(training.depths)
    return float(np.quantile(depths, quantile, method="lower"))


def _require_shared_features(features: FeatureMatrix, design: Design) -> None:
    members = sparse.csr_array(
        (np.ones(design.rows.size), (design.target.y, design.rows)),
        (len(design.classes), len(features.ids)),
    )
    present = (members @ features.values > 0).astype(int)
    shared = present @ (present.sum(axis=0) > 1)
    require(
        shared.any(),
        f"The classes ({examples(design.classes)}) have no feature in common, as happens when "
        "they were trimmed or denoised apart, so any classifier would tell them apart. Use "
        "`classify-samples`, or `count-kmers` first; both cut the sequences to what they share. "
        "To fit this table anyway, set transform=clr.",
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

    @property
    def thins(self) -> bool:
        """Whether it learns from the features' vectors at a common depth."""
        return self.transform == COMMON_DEPTH and self.features.thinned is not None

    def _prepare(self, training: FeatureMatrix, classes: tuple[str, ...]) -> Fitted:
        """All but the model. A table has the features of these samples, sorted by name."""
        if training.origin is not None:
            return Fitted(None, training.names, training.origin, None, classes)
        names = tuple(sorted(training.names[x] for x in present_columns(training.values)))
        common_depth = None
        if self.transform == COMMON_DEPTH:
            counts = align_counts(training.values, training.names, names)
            linear = isinstance(self.estimator, Lasso)
            # A kernel would also notice which samples are under the common depth.
            depth = _depth_at(training, Settings.depth_quantile if linear else _SHALLOWEST)
            draws = 0 if linear else _DRAWS
            common_depth = CommonDepth.fit(counts, depth, _least_depth(training), draws)
        return Fitted(None, names, None, self.transform, classes, common_depth)

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Fitted:
        training = self.features.take(rows)
        fitted = self._prepare(training, target.classes)
        seen = _seen(fitted, training)
        usual = _depth_at(training, Settings.depth_quantile)
        scope = Scope.fit(seen, target, _least_depth(training), usual, _pooling(training))
        estimator = clone(self.estimator).set_params(n_jobs=n_jobs)
        values = training.thinned if self.thins else seen.values
        estimator.fit(values, target.y, target.groups, target.study)
        return fitted._replace(model=estimator.model_, scope=scope)

    def predict(self, model: Fitted, rows: np.ndarray) -> pd.DataFrame:
        return _predict(model, self.features.take(rows))


def require_room(n_samples: int, n_features: int, cv: int, n_jobs: int) -> None:
    require_memory(
        _BYTES_A_VALUE * n_samples * n_features * min(thread_count(n_jobs), cv + 1),
        f"Learning from {n_samples:,} samples of {n_features:,} features",
        "Lower n_jobs, filter out rare features, or use a smaller kmer_size.",
    )


def fit_classifier(
    learner: FeatureLearner,
    design: Design,
    cv: int,
    random_state: int,
    n_jobs: int,
) -> tuple[FeatureClassifier, list[list[str]]]:
    """Validate a learner and fit it to all samples; also name what each outer fold selected."""
    features = learner.features
    if features.origin is None and learner.transform == COMMON_DEPTH:
        _require_shared_features(features, design)
    require_room(len(design.ids), len(features.names), cv, n_jobs)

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
    was_cut = bool((features.measured("counted_length") < features.measured("read_length")).any())
    validation = replace(validation, methods=methods_of(classifier, was_cut, learner.thins))
    return replace(classifier, validation=validation), folds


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


def _predict_block(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    seen, reasons, extra = _seen(fitted, features), np.full(len(features.ids), "", object), {}
    if seen.counts is not None:
        extra = {
            "training_features_missing": 1 - row_totals(seen.counts > 0) / len(fitted.names),
            "counts_used": row_totals(seen.counts) / seen.depths,
        }
        reasons[extra["counts_used"] == 0] = "no features of the training samples"
    if fitted.scope:
        reasons = np.where(reasons == "", fitted.scope.refusals(seen), reasons)
    draws: Iterable[np.ndarray] = [seen.values]
    if fitted.common_depth and fitted.common_depth.draws:
        draws = scaled(seen.counts, seen.depths, COMMON_DEPTH, fitted.common_depth)
    probabilities = mean_probabilities(fitted.model, draws)
    probabilities[reasons != ""] = np.nan
    return prediction_table(features.ids, fitted.classes, probabilities, reasons).assign(**extra)


def _predict(fitted: Fitted | FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    rows = np.arange(len(features.ids))
    blocks = spans(rows.size, _BLOCK_VALUES // len(fitted.names) + 1)
    return pd.concat(_predict_block(fitted, features.take(rows[block])) for block in blocks)


def _require_trimmed_alike(classifier: FeatureClassifier, features: FeatureMatrix) -> None:
    if not (classifier.scope and classifier.scope.lengths):
        return
    (low, high), lengths = classifier.scope.lengths, features.measured("counted_length")
    require(
        not ((lengths < low) | (lengths > high)).all(),
        f"About {np.median(lengths):.0f} bases of each read were counted in these samples (such as "
        f"{examples(features.ids)}), and {(low + high) / 2:.0f} in training, which would shift "
        "every prediction. Trim them as the training samples were, and give the training features "
        "as `reference`. Or make the features of both cohorts in one run and fit again, or use "
        "`classify-samples`, which takes any trimming.",
    )


def predict(classifier: FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    """Predict each sample on its own.

    For a table of counts, `training_features_missing` is the fraction of the training features
    that the sample lacks, and `counts_used` the fraction of its counts that lie in them.
    """
    require_comparable(classifier.origin, features.origin)
    _require_trimmed_alike(classifier, features)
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
