"""A validated DectICO classifier, with the evidence that its report shows."""

from dataclasses import replace

import numpy as np

from ..models.dectico.estimator import DectICO, leave_one_out_accuracy
from ..models.dectico.records import DecticoFit, DecticoSettings, DecticoSummary
from ..representations.records import FeatureMatrix
from ..representations.transforms import COMMON_DEPTH
from ..support.memory import require_memory
from ..support.threads import thread_count
from .classifier import FeatureLearner, fit_classifier, labelled, model_values, times_chosen
from .design import DesignColumns
from .records import FeatureClassifier

PROFILED_FEATURES = 40

# What one fit holds at its peak: copies of the features, and of a samples by samples matrix.
_FEATURE_COPIES = 3
_GRAM_COPIES = 5


def require_feasible(
    shape: tuple[int, ...], settings: DecticoSettings, cv: int, n_jobs: int
) -> None:
    """Refuse a ladder that starts above the features, or a validation that cannot fit."""
    n_fits = min(thread_count(n_jobs), cv + 1)
    n_samples, n_features = shape
    settings.require_features(n_features)
    require_memory(
        n_fits * n_samples * (4 * _FEATURE_COPIES * n_features + 8 * _GRAM_COPIES * n_samples),
        f"DectICO on {n_samples:,} samples of {n_features:,} features",
        "Lower n_jobs, use a smaller kmer_size, or for very many samples use the lasso.",
    )


def fit_dectico_classifier(
    features: FeatureMatrix,
    columns: DesignColumns,
    settings: DecticoSettings,
    transform: str = COMMON_DEPTH,
    cv: int = 5,
    random_state: int = 0,
    n_jobs: int = 1,
    min_reads: int | None = None,
) -> FeatureClassifier:
    """Validate DectICO, fit it to all samples, and add the paper's leave-one-out scores."""
    design = labelled(features, columns, min_reads)
    require_feasible((len(design.ids), len(features.names)), settings, cv, n_jobs)
    learner = FeatureLearner(
        DectICO(**vars(settings), random_state=random_state), features, transform
    )
    classifier, folds = fit_classifier(learner, design, cv, random_state, n_jobs)
    model, target = classifier.model, design.target
    assert isinstance(model, DecticoFit)
    fold_sizes = tuple(map(len, folds))
    values = model_values(classifier, features.take(design.rows))
    members = np.eye(model.n_classes, dtype=np.float32)[target.y]
    class_means = (members / members.sum(axis=0)).T @ values
    top = slice(PROFILED_FEATURES)
    summary = DecticoSummary(
        leave_one_out=leave_one_out_accuracy(values, target.y, settings, n_jobs, target.study),
        fold_sizes=fold_sizes,
        times_chosen=times_chosen([classifier.names[x] for x in model.selected], folds),
        highest_in=class_means[:, model.selected].argmax(axis=0),
        profiles=(values[:, model.selected[top]] - model.svm.means[top]) * model.svm.factors[top],
    )
    return replace(classifier, model=replace(model, summary=summary))
