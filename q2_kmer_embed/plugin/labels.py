"""What the actions that learn from labels share: their fields, and the classify-* pipelines."""

from typing import Any

import qiime2
from q2_types.sample_data import SampleData
from qiime2.plugin import Bool, Categorical, Choices, Int, MetadataColumn, Numeric, Range, Str
from qiime2.plugin import Visualization as VisualizationType

from ..evaluation.design import MISSING_SAMPLES, LabelColumns
from ..representations.transforms import TRANSFORMS
from .registry import Field
from .types import KmerFeatureClassifier, KmerPredictions

_COLUMN = MetadataColumn[Categorical | Numeric]

# Their defaults: groups=None, missing_samples="error", keep_spellings=False.
LABELS = {
    "metadata": Field(
        _COLUMN,
        "The class of each sample. Samples with an empty cell, or a term such as 'not provided', "
        "are left out and listed in the report.",
    ),
    "groups": Field(
        _COLUMN,
        "Samples that must stay in one fold, such as those of one subject, cage or study. Give it "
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
CV = Field(
    Int % Range(2, None),
    "The number of folds that measure the accuracy, or fewer where a class is small. More folds "
    "suit a small study and take longer. It does not change the final classifier.",
)
TRANSFORM = Field(
    Str % Choices(TRANSFORMS),
    "How a table of counts is scaled; other features are used as they are. 'clr', the centred "
    "log-ratio, usually classifies best. Choose 'relative' (frequencies) or 'min-max' (each "
    "sample's frequencies stretched from 0 to 1) for the papers' k-mer baselines.",
)

OUT_OF_FOLD = Field(
    SampleData[KmerPredictions],
    "Each sample's prediction by a model that was not trained on it, with its true class and fold.",
)
FEATURE_CLASSIFIER_OUTPUTS = {
    "classifier": Field(
        KmerFeatureClassifier, "The classifier fitted to all samples, for `predict` and `report`."
    ),
    "predictions": OUT_OF_FOLD,
}
REPORT = Field(VisualizationType, "The accuracy, how it was measured, and what the model uses.")


def label_columns(
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn | None = None,
    missing_samples: str = "error",
    keep_spellings: bool = False,
) -> LabelColumns:
    """The `LABELS` parameters as the learners take them."""
    group_series = None if groups is None else groups.to_series()
    return LabelColumns(metadata.to_series(), group_series, missing_samples, keep_spellings)


def fit_and_report(fit_action: str, arguments: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The body of a classify-* pipeline, which passes its `locals()`, with `ctx`, as they come."""
    arguments = dict(arguments)
    ctx = arguments.pop("ctx")
    classifier, predictions = ctx.get_action("kmer_embed", fit_action)(**arguments)
    (report,) = ctx.get_action("kmer_embed", "report")(classifier=classifier)
    return classifier, predictions, report
