"""What the actions that learn from labels share: their fields, and their pipelines' body."""

from typing import Any

import pandas as pd
import rachis
from q2_types.sample_data import SampleData
from rachis.plugin import (
    Bool,
    Categorical,
    Choices,
    Float,
    IContext,
    Int,
    List,
    Metadata,
    MetadataColumn,
    Numeric,
    Range,
    Str,
)
from rachis.plugin import Visualization as VisualizationType

from ..evaluation.cells import MISSING_SAMPLES
from ..evaluation.design import DesignColumns
from ..evaluation.results import Validation
from ..representations.transforms import COMMON_DEPTH, TRANSFORMS
from ..support.errors import examples, require
from .fields import POSITIVE
from .registry import Field
from .types import KmerFeatureClassifier, KmerPredictions

COLUMN = MetadataColumn[Categorical | Numeric]

LABELS = {
    "metadata": Field(
        COLUMN,
        "The class of each sample. Samples with an empty cell, or a term such as 'not provided', "
        "are left out and listed in the report.",
    ),
    "groups": Field(
        COLUMN,
        "Samples that must stay in one fold, such as those of one subject, cage or site. Give it "
        "whenever samples are related, or the accuracy will be too high.",
    ),
    "missing_samples": Field(
        Str % Choices(MISSING_SAMPLES),
        "What to do about samples that are not in the metadata. Choose 'ignore' to leave them out.",
    ),
    "keep_spellings": Field(
        Bool,
        "Values that differ only in case or spacing, such as 'Gut' and 'gut', are an error. Set "
        "this if they really are different classes or groups.",
    ),
}
DESIGN = {
    "study": Field(
        COLUMN,
        "The study or laboratory of each sample. Each is then held out in turn, whatever `cv` is, "
        "and the model is fitted to carry over to a new one.",
    ),
    "covariates": Field(
        Metadata,
        "Other things known of the samples, such as age and sex. The report shows what the "
        "microbiome adds to them; the stored model does not use them.",
    ),
    "covariate_columns": Field(List[Str], "The columns of `covariates` to use; by default all."),
}
CV = Field(
    Int % Range(2, None),
    "The number of folds that measure the accuracy, or fewer where a class is small. More folds "
    "suit a small study and take longer. It does not change the final model.",
)
MIN_READS = Field(
    POSITIVE,
    "Samples with fewer reads are failed libraries, which are left out and listed. By default "
    "500, or a quarter of the median sample if that is less. Set 1 to keep them all.",
)
DEFAULT_TRANSFORM = COMMON_DEPTH
TRANSFORM = Field(
    Str % Choices(TRANSFORMS),
    "How a table of counts is scaled. 'common-depth' takes logarithms of the counts that each "
    "sample would have at one depth, so that depth cannot be learned; it also trains on the "
    "thinned ICO features of a shallow study. 'clr' (centred log-ratios), 'relative' (frequencies) "
    "and 'min-max' (each sample's frequencies stretched from 0 to 1) follow the papers, take other "
    "features as they are, and let depth through.",
)
COHORT = {
    "positive_class": Field(Str, "The class to call at the threshold of `specificity`."),
    "specificity": Field(
        Float % Range(0, 1, inclusive_start=False),
        "Call `positive_class` at the threshold that gave this specificity, such as 0.9, on "
        "held-out samples. By default the most probable class is called.",
    ),
    "known": Field(
        COLUMN,
        "The true class or number of a few of the new samples, such as ten controls, with the "
        "other cells empty. They set the offset of a cohort from another laboratory.",
    ),
    "recentre": Field(
        Bool,
        "Set that offset from the whole cohort. This is right only if its classes are mixed as in "
        "training: an all-healthy cohort would come out partly ill.",
    ),
}

OUT_OF_FOLD = Field(
    SampleData[KmerPredictions],
    "Each sample's prediction by a model that was not trained on it, with its truth and its fold.",
)
FEATURE_CLASSIFIER_OUTPUTS = {
    "classifier": Field(
        KmerFeatureClassifier, "The classifier fitted to all samples, for `predict` and `report`."
    ),
    "predictions": OUT_OF_FOLD,
}
REPORT = Field(VisualizationType, "The accuracy, how it was measured, and what the model uses.")


def label_columns(
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn | None = None,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    study: rachis.MetadataColumn | None = None,
    covariates: rachis.Metadata | None = None,
    covariate_columns: list[str] | None = None,
    numeric: bool = False,
) -> DesignColumns:
    """The `LABELS` and `DESIGN` parameters as the learners take them."""
    frame = None if covariates is None else covariates.to_dataframe()
    if covariate_columns:
        require(
            frame is not None, "covariate_columns names columns of `covariates`, so pass that too."
        )
        assert frame is not None
        absent = [name for name in covariate_columns if name not in frame]
        require(
            not absent,
            f"The covariates have no column {examples(absent)}, only {examples(frame, 20)}.",
        )
        frame = frame[list(dict.fromkeys(covariate_columns))]
    group_cells, study_cells = (None if x is None else x.to_series() for x in (groups, study))
    return DesignColumns(
        metadata.to_series(),
        group_cells,
        missing_samples,
        keep_spellings,
        study_cells,
        frame,
        numeric,
    )


def check_cohort(
    positive_class: str | None,
    specificity: float | None,
    known: rachis.MetadataColumn | None,
    recentre: bool,
) -> None:
    require(
        (positive_class is None) == (specificity is None),
        "positive_class and specificity go together: give both, such as 'CD' and 0.9, or neither.",
    )
    require(
        known is None or not recentre,
        "`known` and `recentre` both set the cohort's offset. Choose one.",
    )


def for_cohort(
    table: pd.DataFrame,
    validation: Validation,
    positive_class: str | None,
    specificity: float | None,
    known: rachis.MetadataColumn | None,
    recentre: bool,
) -> pd.DataFrame:
    """Predictions after the `COHORT` parameters."""
    from ..evaluation.thresholds import apply_threshold, recentred, with_known

    if known is not None:
        columns = label_columns(known, missing_samples="ignore", numeric=not validation.classes)
        table = with_known(
            table, columns.known(table.index.tolist(), validation.classes)[0], validation
        )
    if recentre:
        table = recentred(table, validation)
    if positive_class is None or specificity is None:
        return table
    return apply_threshold(
        table, validation, positive_class, specificity, known is not None or recentre
    )


def fit_and_report(ctx: IContext, fit_action: str, **arguments: Any) -> tuple[Any, Any, Any]:
    """The body of a pipeline that fits a model and reports on it."""
    model, predictions = ctx.get_action("kmer_embed", fit_action)(**arguments)
    (report,) = ctx.get_action("kmer_embed", "report")(classifier=model)
    return model, predictions, report
