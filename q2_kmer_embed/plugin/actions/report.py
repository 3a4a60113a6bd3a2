"""The visualizers that show how accurate a classifier is."""

import pandas as pd
import qiime2
from q2_types.sample_data import SampleData

from ..formats.any_classifier import AnyClassifier
from ..labels import LABELS, label_columns
from ..registry import Field, visualizer
from ..types import KmerFeatureClassifier, KmerPredictions, KmerSequenceClassifier


@visualizer(
    "Report on a classifier",
    "Shows a classifier's cross-validated accuracy beside chance, its confusion matrix and ROC "
    "curves, how the folds were made, which samples were left out, and what the model selected.",
    inputs={
        "classifier": Field(
            KmerFeatureClassifier | KmerSequenceClassifier,
            "A classifier from any fit-* or classify-* action.",
        )
    },
    parameters={},
)
def report(output_dir: str, classifier: AnyClassifier) -> None:
    from ...reports.classifier import write_report

    write_report(output_dir, classifier.record)


@visualizer(
    "Compare predictions with known labels",
    "Shows the accuracy of predictions for a cohort whose classes are known, with the measures "
    "and charts of `report`.",
    inputs={
        "predictions": Field(
            SampleData[KmerPredictions], "Predictions from `predict` or `predict-samples`."
        )
    },
    parameters=LABELS
    | {
        "groups": Field(
            LABELS["groups"].type,
            "Samples that are not independent, such as those of one subject. Give it whenever "
            "samples are related, or the accuracy's interval will be too narrow.",
        )
    },
)
def evaluate_predictions(
    output_dir: str,
    predictions: pd.DataFrame,
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn = None,
    missing_samples: str = "error",
    keep_spellings: bool = False,
) -> None:
    from ...reports.accuracy import write_evaluation

    columns = label_columns(metadata, groups, missing_samples, keep_spellings)
    write_evaluation(output_dir, predictions, columns)
