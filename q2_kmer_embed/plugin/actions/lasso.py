"""Classifying samples with the lasso."""

import pandas as pd
import qiime2

from ...evaluation.records import FeatureClassifier
from ...representations.records import FeatureMatrix
from ..fields import FEATURES, N_JOBS, RANDOM_STATE
from ..labels import (
    CV,
    FEATURE_CLASSIFIER_OUTPUTS,
    LABELS,
    REPORT,
    TRANSFORM,
    fit_and_report,
    label_columns,
)
from ..registry import method, pipeline

_PARAMETERS = {
    **LABELS,
    "cv": CV,
    "transform": TRANSFORM,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


@method(
    "Fit a lasso classifier",
    "Fits a logistic regression that selects its own features, with classes weighted equally. Its "
    "accuracy is measured by nested cross-validation, so the penalty is chosen anew in each fold.",
    inputs={"features": FEATURES},
    parameters=_PARAMETERS,
    outputs=FEATURE_CLASSIFIER_OUTPUTS,
    cite=["friedman2010"],
)
def fit_lasso(
    features: FeatureMatrix,
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn = None,
    cv: int = 5,
    transform: str = "clr",
    missing_samples: str = "error",
    keep_spellings: bool = False,
    random_state: int = 0,
    n_jobs: int = 1,
) -> (FeatureClassifier, pd.DataFrame):
    from ...evaluation.classifier import fit_classifier
    from ...models.lasso.estimator import Lasso

    columns = label_columns(metadata, groups, missing_samples, keep_spellings)
    learner = Lasso(random_state)
    fitted, _ = fit_classifier(learner, features, columns, transform, cv, random_state, n_jobs)
    return fitted, fitted.validation.predictions


@pipeline(
    "Fit a lasso classifier and report on it",
    "Runs `fit-lasso` and `report`.",
    inputs={"features": FEATURES},
    parameters=_PARAMETERS,
    outputs={**FEATURE_CLASSIFIER_OUTPUTS, "report": REPORT},
    cite=["friedman2010"],
)
def classify_lasso(  # type: ignore[no-untyped-def]
    ctx,
    features,
    metadata,
    groups=None,
    cv=5,
    transform="clr",
    missing_samples="error",
    keep_spellings=False,
    random_state=0,
    n_jobs=1,
):
    return fit_and_report("fit_lasso", locals())
