"""A validated DectICO classifier, with the evidence that its report shows."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import sparse

from ..models.dectico.estimator import Dectico, leave_one_out_accuracy
from ..models.dectico.records import DecticoFit, DecticoSettings, DecticoSummary
from ..representations.records import FeatureMatrix
from ..representations.transforms import transform_counts
from ..support.memory import require_memory
from ..support.threads import thread_count
from .classifier import fit_classifier, labelled
from .design import LabelColumns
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
    columns: LabelColumns,
    settings: DecticoSettings,
    transform: str = "clr",
    cv: int = 5,
    random_state: int = 0,
    n_jobs: int = 1,
) -> FeatureClassifier:
    """Validate DectICO, fit it to all samples, and add the paper's leave-one-out scores."""
    require_feasible(labelled(features, columns)[0].values.shape, settings, cv, n_jobs)
    classifier, folds = fit_classifier(
        Dectico(settings, random_state), features, columns, transform, cv, random_state, n_jobs
    )
    model = classifier.model
    assert isinstance(model, DecticoFit)
    chosen = Counter(names[column] for fold, names in folds for column in fold.selected)
    fold_sizes = tuple(len(fold.selected) for fold, _ in folds)
    # On a high rung, the folds' support vectors are the largest thing in memory.
    del folds

    features, labels = labelled(features, columns)
    values = features.values
    if sparse.issparse(values):
        values = transform_counts(values, transform)
    members = np.eye(model.n_classes, dtype=np.float32)[labels.y]
    class_means = (members / members.sum(axis=0)).T @ values
    top = slice(PROFILED_FEATURES)
    summary = DecticoSummary(
        leave_one_out=leave_one_out_accuracy(values, labels.y, settings, n_jobs),
        fold_sizes=fold_sizes,
        times_chosen=np.array([chosen[features.names[column]] for column in model.selected]),
        highest_in=class_means[:, model.selected].argmax(axis=0),
        profiles=(values[:, model.selected[top]] - model.svm.means[top]) * model.svm.factors[top],
    )
    return replace(classifier, model=replace(model, summary=summary))
