"""The actions that fit DectICO."""

import pandas as pd
import rachis
from rachis.plugin import Bool, Choices, Float, IContext, List, Range, Str

from ...evaluation.records import FeatureClassifier
from ...models.dectico.kernels import KERNELS
from ...models.dectico.records import RUNG_SELECTIONS, DecticoSettings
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

SETTINGS = {
    "ladder": Field(
        List[POSITIVE],
        "The number of features on each rung, from the largest down, such as 1000 100 10. By "
        "default all features are halved again and again, down to 5. Give it to cap the size of "
        "the classifier, or to follow a published ladder.",
    ),
    "dynamic": Field(
        Bool,
        "Rank the surviving features afresh on each rung. Turn it off to rank them only once, "
        "which is the paper's comparison.",
    ),
    "rung_selection": Field(
        Str % Choices(RUNG_SELECTIONS),
        "How the rung is chosen. 'inner' runs a ladder in each inner fold. 'loocv' is the paper's "
        "rule, leave-one-out on features that were chosen with every label; it favours small "
        "rungs, so choose it only to follow the paper. The reported accuracy is nested either way.",
    ),
    "kernel": Field(
        Str % Choices(KERNELS),
        "The kernel of the PLS that ranks features; the SVM's is always RBF. 'linear' is what the "
        "authors' program uses. The slower 'polynomial' (quadratic) and 'rbf' show whether the "
        "selection depends on that choice.",
    ),
    "n_components": Field(
        POSITIVE,
        "The most PLS components in the ranking. Raise it where there are more than ten classes.",
    ),
    "cost": Field(
        Float % Range(0, None, inclusive_start=False),
        "The SVM's penalty on training errors, C. Raise it (to 10, say) for many samples with "
        "clean labels. Keeping the best of several tries makes the accuracy optimistic.",
    ),
}
_PARAMETERS = {
    **LABELS,
    **DESIGN,
    "min_reads": MIN_READS,
    "cv": CV,
    "transform": TRANSFORM,
    **SETTINGS,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


@method(
    "Fit a DectICO classifier",
    "Ranks features by kernel PLS, narrows them down a ladder of ever smaller sets, and keeps the "
    "SVM of the smallest best rung. The accuracy comes from an outer cross-validation that "
    "repeats all of this within each fold.",
    inputs={"features": FEATURES},
    parameters=_PARAMETERS,
    outputs=FEATURE_CLASSIFIER_OUTPUTS,
    cite=["ding2015"],
)
def fit_dectico(
    features: FeatureMatrix,
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    transform: str = DEFAULT_TRANSFORM,
    ladder: list[int] | None = None,
    dynamic: bool = True,
    rung_selection: str = "inner",
    kernel: str = "linear",
    n_components: int = 10,
    cost: float = 1.0,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    min_reads: int | None = None,
) -> tuple[FeatureClassifier, pd.DataFrame]:
    from ...evaluation.dectico import fit_dectico_classifier

    settings = DecticoSettings(
        tuple(ladder or ()), dynamic, rung_selection, kernel, n_components, cost
    )
    columns = label_columns(
        metadata, groups, missing_samples, keep_spellings, study, covariates, covariate_columns
    )
    fitted = fit_dectico_classifier(
        features, columns, settings, transform, cv, random_state, n_jobs, min_reads
    )
    return fitted, fitted.validation.predictions


@pipeline(
    "Fit a DectICO classifier and report on it",
    "Runs `fit-dectico` and `report`.",
    inputs={"features": FEATURES},
    parameters=_PARAMETERS,
    outputs={**FEATURE_CLASSIFIER_OUTPUTS, "report": REPORT},
    cite=["ding2015"],
)
def classify_dectico(
    ctx: IContext,
    features: rachis.Artifact,
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    transform: str = DEFAULT_TRANSFORM,
    ladder: list[int] | None = None,
    dynamic: bool = True,
    rung_selection: str = "inner",
    kernel: str = "linear",
    n_components: int = 10,
    cost: float = 1.0,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    min_reads: int | None = None,
) -> tuple[rachis.Artifact, rachis.Artifact, rachis.Visualization]:
    return fit_and_report(
        ctx,
        "fit_dectico",
        features=features,
        metadata=metadata,
        groups=groups,
        cv=cv,
        transform=transform,
        ladder=ladder,
        dynamic=dynamic,
        rung_selection=rung_selection,
        kernel=kernel,
        n_components=n_components,
        cost=cost,
        missing_samples=missing_samples,
        keep_spellings=keep_spellings,
        random_state=random_state,
        n_jobs=n_jobs,
        study=study,
        covariates=covariates,
        covariate_columns=covariate_columns,
        min_reads=min_reads,
    )
