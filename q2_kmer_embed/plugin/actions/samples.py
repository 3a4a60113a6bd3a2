"""Classifying samples, or predicting a number, straight from their sequences."""

from dataclasses import replace

import pandas as pd
import rachis
from rachis.plugin import Bool, IContext

from ...atlas.records import Atlas
from ...evaluation.design import DesignColumns
from ...evaluation.records import SequenceModel
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ..atlas_field import ATLAS
from ..fields import N_JOBS, POSITIVE, RANDOM_STATE, SAMPLES
from ..labels import (
    COLUMN,
    CV,
    DESIGN,
    LABELS,
    MIN_READS,
    OUT_OF_FOLD,
    REPORT,
    fit_and_report,
    label_columns,
)
from ..registry import Field, method, pipeline
from ..types import KmerEmbeddingModel, KmerSequenceClassifier, KmerSequenceRegressor

_INPUTS = {
    **SAMPLES,
    "atlas": Field(
        ATLAS.type, f"{ATLAS.help} It is used only where samples cover different regions."
    ),
}
_MODEL = Field(
    KmerEmbeddingModel,
    "K-mer vectors from `train`, whose sample embedding then joins the comparison. The classifier "
    "itself needs none.",
)
_PARAMETERS = {
    **LABELS,
    **DESIGN,
    "cv": CV,
    "min_reads": MIN_READS,
    "max_reads": Field(
        POSITIVE,
        "Use a random subsample of this many reads from each deeper sample. By default a table is "
        "used whole, and 20,000 of each sample's raw reads. Raise it for deep shotgun reads.",
    ),
    "compare": Field(
        Bool,
        "Also fit the usual models to the same folds, and with `study` each study alone, for the "
        "report. Turn it off for a far quicker run.",
    ),
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}
_NUMBERS = _PARAMETERS | {
    "metadata": Field(
        COLUMN,
        "The number to predict, such as age or pH. Samples with an empty cell, or a term such as "
        "'not provided', are left out and listed in the report.",
    )
}
_HOLDS = (
    "fitted to all samples, for `predict-samples`, `report` and `explain`. It holds their ids, "
    "labels, sequences and counts, so share it as you would those."
)
_CLASSIFIER = {
    "classifier": Field(KmerSequenceClassifier, f"The classifier {_HOLDS}"),
    "predictions": OUT_OF_FOLD,
}
_REGRESSOR = {
    "regressor": Field(KmerSequenceRegressor, f"The regressor {_HOLDS}"),
    "predictions": OUT_OF_FOLD,
}
_METHOD = (
    "Brings the samples to one depth and one stretch of the gene, and fits a ridge regression to "
    "their k-mers and sequences. Its accuracy is measured by cross-validation in which every step "
    "is fitted anew."
)


def _fit(
    sequences: SequenceSource,
    table: CountTable | None,
    columns: DesignColumns,
    min_reads: int | None,
    max_reads: int | None,
    atlas: Atlas | None,
    compare: bool,
    cv: int,
    random_state: int,
    n_jobs: int,
    model: KmerModel | None = None,
) -> tuple[SequenceModel, pd.DataFrame]:
    from ...evaluation.samples import validate_samples
    from ..inputs import open_samples

    samples = open_samples(sequences, table, random_state=random_state)
    fitted = validate_samples(
        samples, columns, min_reads, atlas, model, compare, cv, random_state, n_jobs, max_reads
    )
    return fitted, fitted.validation.predictions


@method(
    "Fit a classifier straight from sequences",
    _METHOD,
    inputs=_INPUTS | {"model": _MODEL},
    parameters=_PARAMETERS,
    outputs=_CLASSIFIER,
)
def fit_auto(
    sequences: SequenceSource,
    metadata: rachis.MetadataColumn,
    table: CountTable = None,
    model: KmerModel = None,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    min_reads: int | None = None,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    compare: bool = True,
    atlas: Atlas = None,
) -> tuple[SequenceModel, pd.DataFrame]:
    columns = label_columns(
        metadata, groups, missing_samples, keep_spellings, study, covariates, covariate_columns
    )
    options = min_reads, max_reads, atlas, compare, cv, random_state, n_jobs
    return _fit(sequences, table, columns, *options, model)


@pipeline(
    "Classify samples and report on it",
    "The command to start with: sequences and labels in; a classifier, its cross-validated "
    "predictions and a report out. Runs `fit-auto` and `report`.",
    inputs=_INPUTS | {"model": _MODEL},
    parameters=_PARAMETERS,
    outputs=_CLASSIFIER | {"report": REPORT},
)
def classify_samples(
    ctx: IContext,
    sequences: rachis.Artifact,
    metadata: rachis.MetadataColumn,
    table: rachis.Artifact = None,
    model: rachis.Artifact = None,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    min_reads: int | None = None,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    compare: bool = True,
    atlas: rachis.Artifact = None,
) -> tuple[rachis.Artifact, rachis.Artifact, rachis.Visualization]:
    return fit_and_report(
        ctx,
        "fit_auto",
        sequences=sequences,
        metadata=metadata,
        table=table,
        model=model,
        groups=groups,
        cv=cv,
        missing_samples=missing_samples,
        keep_spellings=keep_spellings,
        min_reads=min_reads,
        max_reads=max_reads,
        random_state=random_state,
        n_jobs=n_jobs,
        study=study,
        covariates=covariates,
        covariate_columns=covariate_columns,
        compare=compare,
        atlas=atlas,
    )


@method(
    "Fit a regressor straight from sequences",
    f"{_METHOD} Each prediction has a 90% interval.",
    inputs=_INPUTS,
    parameters=_NUMBERS,
    outputs=_REGRESSOR,
)
def fit_regressor(
    sequences: SequenceSource,
    metadata: rachis.MetadataColumn,
    table: CountTable = None,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    min_reads: int | None = None,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    compare: bool = True,
    atlas: Atlas = None,
) -> tuple[SequenceModel, pd.DataFrame]:
    columns = label_columns(
        metadata, groups, missing_samples, keep_spellings, study, covariates, covariate_columns
    )
    options = min_reads, max_reads, atlas, compare, cv, random_state, n_jobs
    return _fit(sequences, table, replace(columns, numeric=True), *options)


@pipeline(
    "Predict a number and report on it",
    "As `classify-samples`, for a number such as age or pH. Runs `fit-regressor` and `report`.",
    inputs=_INPUTS,
    parameters=_NUMBERS,
    outputs=_REGRESSOR | {"report": REPORT},
)
def regress_samples(
    ctx: IContext,
    sequences: rachis.Artifact,
    metadata: rachis.MetadataColumn,
    table: rachis.Artifact = None,
    groups: rachis.MetadataColumn = None,
    cv: int = 5,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    min_reads: int | None = None,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    study: rachis.MetadataColumn = None,
    covariates: rachis.Metadata = None,
    covariate_columns: list[str] | None = None,
    compare: bool = True,
    atlas: rachis.Artifact = None,
) -> tuple[rachis.Artifact, rachis.Artifact, rachis.Visualization]:
    return fit_and_report(
        ctx,
        "fit_regressor",
        sequences=sequences,
        metadata=metadata,
        table=table,
        groups=groups,
        cv=cv,
        missing_samples=missing_samples,
        keep_spellings=keep_spellings,
        min_reads=min_reads,
        max_reads=max_reads,
        random_state=random_state,
        n_jobs=n_jobs,
        study=study,
        covariates=covariates,
        covariate_columns=covariate_columns,
        compare=compare,
        atlas=atlas,
    )
