"""Classifying samples with the lasso."""

import pandas as pd
import rachis
from q2_types.feature_data import FeatureData, Taxonomy
from rachis.plugin import IContext

from ...evaluation.records import FeatureClassifier
from ...representations.records import FeatureMatrix
from ...sequences.source import SequenceSource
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
from ..types import FEATURE_SEQUENCES

_INPUTS = {
    "features": FEATURES,
    "sequences": Field(
        FEATURE_SEQUENCES,
        "The sequences of a table's features, to list the selected ones with their DNA. Without "
        "`taxonomy`, they are named from the packaged 16S rRNA atlas.",
    ),
    "taxonomy": Field(FeatureData[Taxonomy], "The taxa of a table's features, for the same list."),
}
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
    inputs=_INPUTS,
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
    sequences: SequenceSource = None,
    taxonomy: pd.Series = None,
) -> tuple[FeatureClassifier, pd.DataFrame]:
    from ...evaluation.classifier import FeatureLearner, fit_classifier, labelled
    from ...models.lasso.estimator import Lasso
    from ..annotations import annotated, check_annotations
    from ..inputs import open_features

    named = None if sequences is None else open_features(sequences)
    check_annotations(features, named, taxonomy)
    columns = label_columns(
        metadata, groups, missing_samples, keep_spellings, study, covariates, covariate_columns
    )
    learner = FeatureLearner(
        Lasso(max_features=max_features, random_state=random_state), features, transform
    )
    design = labelled(features, columns, min_reads)
    fitted, _ = fit_classifier(learner, design, cv, random_state, n_jobs)
    return annotated(fitted, named, taxonomy), fitted.validation.predictions


@pipeline(
    "Fit a lasso classifier and report on it",
    "Runs `fit-lasso` and `report`.",
    inputs=_INPUTS,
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
    sequences: rachis.Artifact = None,
    taxonomy: rachis.Artifact = None,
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
        sequences=sequences,
        taxonomy=taxonomy,
    )
