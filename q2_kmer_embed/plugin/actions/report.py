"""The visualizers that show how accurate a classifier is."""

import pandas as pd
import rachis
from q2_types.sample_data import SampleData

from ...models.predictions import classes_of
from ..formats.any_classifier import AnyClassifier
from ..labels import LABELS, label_columns
from ..registry import Field, visualizer
from ..types import (
    KmerFeatureClassifier,
    KmerPredictions,
    KmerSequenceClassifier,
    KmerSequenceRegressor,
)


@visualizer(
    "Report on a classifier or regressor",
    "Shows a model's cross-validated accuracy beside chance, its peers and controls, whether it is "
    "significant, how it holds between studies, what the model uses, and a methods paragraph.",
    inputs={
        "classifier": Field(
            KmerFeatureClassifier | KmerSequenceClassifier | KmerSequenceRegressor,
            "A classifier or regressor from any fit-*, classify-* or regress-* action.",
        )
    },
    parameters={},
)
def report(output_dir: str, classifier: AnyClassifier) -> None:
    from ...reports.classifier import write_report

    write_report(output_dir, classifier.record)


@visualizer(
    "Compare predictions with known labels",
    "Shows the accuracy of predictions for a cohort whose truth is known, with the measures "
    "and charts of `report`.",
    inputs={
        "predictions": Field(
            SampleData[KmerPredictions], "Predictions from `predict` or `predict-samples`."
        )
    },
    parameters=LABELS
    | {
        "metadata": Field(LABELS["metadata"].type, "The true class or number of each sample."),
        "groups": Field(
            LABELS["groups"].type,
            "Samples that are not independent, such as those of one subject. Give it whenever "
            "samples are related, or the accuracy's interval will be too narrow.",
        ),
    },
)
def evaluate_predictions(
    output_dir: str,
    predictions: pd.DataFrame,
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn = None,
    missing_samples: str = "error",
    keep_spellings: bool = False,
) -> None:
    from ...evaluation.thresholds import known_samples
    from ...reports.accuracy import write_evaluation

    classes = classes_of(predictions)
    columns = label_columns(metadata, groups, missing_samples, keep_spellings, numeric=not classes)
    known = known_samples(predictions)
    cells, left_out = columns.cells(predictions.index.drop(list(known)).tolist(), classes)
    table = predictions.drop(columns=cells.columns, errors="ignore").join(cells, how="inner")
    write_evaluation(output_dir, table, metadata.name, left_out | known)
