"""Classifying samples with the lasso."""

import pandas as pd
import rachis
from rachis.plugin import IContext

from ...evaluation.records import FeatureClassifier
from ...representations.records import FeatureMatrix
from ..fields import FEATURES, N_JOBS, POSITIVE, RANDOM_STATE
from ..labels import (
    CV,
    DEFAULT_TRANSFORM,
    DESIGN,
    FEATURE_CLASSIFIER_OUTPUTS,
    LABELS,
    MIN_READS,
    REPORT,
    TRANSFORM,
    fit_and_report,
    label_columns,
)
from ..registry import Field, method, pipeline

_PARAMETERS = {
    **LABELS,
    **DESIGN,
    "max_features": Field(
        POSITIVE, "The most features in the model, for a panel that a targeted assay could measure."
    ),
    "min_reads": MIN_READS,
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
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    transform: str = DEFAULT_TRANSFORM,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    max_features: int | None = None,
    min_reads: int | None = None,
) -> tuple[FeatureClassifier, pd.DataFrame]:
    from ...evaluation.classifier import FeatureLearner, fit_classifier, labelled
    from ...models.lasso.estimator import Lasso

    columns = label_columns(
        metadata, groups, missing_samples, keep_spellings, study, covariates, covariate_columns
    )
    learner = FeatureLearner(
        Lasso(max_features=max_features, random_state=random_state), features, transform
    )
    design = labelled(features, columns, min_reads)
    fitted, _ = fit_classifier(learner, design, cv, random_state, n_jobs)
    return fitted, fitted.validation.predictions


@pipeline(
    "Fit a lasso classifier and report on it",
    "Runs `fit-lasso` and `report`.",
    inputs={"features": FEATURES},
    parameters=_PARAMETERS,
    outputs={**FEATURE_CLASSIFIER_OUTPUTS, "report": REPORT},
    cite=["friedman2010"],
)
def classify_lasso(
    ctx: IContext,
    features: rachis.Artifact,
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    transform: str = DEFAULT_TRANSFORM,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    max_features: int | None = None,
    min_reads: int | None = None,
) -> tuple[rachis.Artifact, rachis.Artifact, rachis.Visualization]:
    return fit_and_report(
        ctx,
        "fit_lasso",
        features=features,
        metadata=metadata,
        groups=groups,
        cv=cv,
        transform=transform,
        missing_samples=missing_samples,
        keep_spellings=keep_spellings,
        random_state=random_state,
        n_jobs=n_jobs,
        study=study,
        covariates=covariates,
        covariate_columns=covariate_columns,
        min_reads=min_reads,
        max_features=max_features,
    )
