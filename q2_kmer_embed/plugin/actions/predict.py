"""Predicting new samples from their features."""

import pandas as pd
from q2_types.sample_data import SampleData

from ...evaluation.records import FeatureClassifier
from ...representations.records import FeatureMatrix
from ..fields import FEATURES
from ..registry import Field, method
from ..types import KmerFeatureClassifier, KmerPredictions


@method(
    "Predict the class of new samples",
    "Predicts each sample on its own, from features that were made as the training features were: "
    "an embedding with the training embedding as its `reference`, ICO features with the same "
    "settings, or a table of counts, where missing training features count as zero.",
    inputs={
        "classifier": Field(KmerFeatureClassifier, "From `fit-lasso` or `fit-dectico`."),
        "features": FEATURES,
    },
    parameters={},
    outputs={
        "predictions": Field(
            SampleData[KmerPredictions],
            "Each sample's most probable class, and the probability of each class. For a table, "
            "also the share of the training features that the sample lacks, and the share of its "
            "counts that were used.",
        )
    },
)
def predict(classifier: FeatureClassifier, features: FeatureMatrix) -> pd.DataFrame:
    from ...evaluation import classifier as learning

    return learning.predict(classifier, features)
