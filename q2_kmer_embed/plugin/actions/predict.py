"""Predicting new samples from their features or their sequences."""

import pandas as pd
import rachis
from q2_types.sample_data import SampleData
from rachis.plugin import Bool

from ...evaluation.records import FeatureClassifier, SequenceModel
from ...representations.records import FeatureMatrix
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ..fields import FEATURES, N_JOBS, POSITIVE, RANDOM_STATE, SAMPLES
from ..labels import COHORT, check_cohort, for_cohort
from ..registry import Field, method
from ..types import (
    KmerFeatureClassifier,
    KmerPredictions,
    KmerSequenceClassifier,
    KmerSequenceRegressor,
    KmerStats,
)


@method(
    "Predict new samples with a lasso or DectICO",
    "Predicts each sample on its own, from features that were made as the training features were: "
    "an embedding with the training embedding as its `reference`, ICO features with the same "
    "settings, or a table of counts, where missing training features count as zero. A sample "
    "with too few usable reads, other trimming or another kind of community is Unassigned.",
    inputs={
        "classifier": Field(
            KmerFeatureClassifier,
            "From `classify-lasso`, `classify-dectico` or their `fit-` methods. For a "
            "model of `classify-samples`, use `predict-samples`.",
        ),
        "features": FEATURES,
    },
    parameters=COHORT,
    outputs={
        "predictions": Field(
            SampleData[KmerPredictions],
            "Each sample's most probable class, and the probability of each class. For a table, "
            "also the share of the training features that the sample lacks, and the share of its "
            "counts that were used. `reason` says why a sample has no prediction.",
        )
    },
)
def predict(
    classifier: FeatureClassifier,
    features: FeatureMatrix,
    positive_class: str | None = None,
    specificity: float | None = None,
    known: rachis.MetadataColumn = None,
    recentre: bool = False,
) -> pd.DataFrame:
    from ...evaluation.classifier import predict as predict_features

    check_cohort(positive_class, specificity, known, recentre)
    predictions = predict_features(classifier, features)
    return for_cohort(
        predictions, classifier.validation, positive_class, specificity, known, recentre
    )


@method(
    "Predict the class or number of new samples from their sequences",
    "Predicts each sample on its own. It needs no feature id of the training study, no trimming, "
    "no rarefying, and for 16S rRNA not even the same region. A sample with too few usable reads, "
    "or from another kind of community, is Unassigned.",
    inputs={
        "classifier": Field(
            KmerSequenceClassifier | KmerSequenceRegressor,
            "From `classify-samples`, `regress-samples`, `fit-auto` or `fit-regressor`.",
        ),
        **SAMPLES,
    },
    parameters={
        **COHORT,
        "new_study": Field(
            Bool,
            "Refit the model with the stronger penalty that carries over better to another "
            "laboratory. A model that was fitted with `study` has it already.",
        ),
        "min_reads": Field(
            POSITIVE,
            "Samples with fewer reads are Unassigned, as are those under the model's own limit.",
        ),
        "max_reads": Field(
            POSITIVE,
            "Use a random subsample of this many reads from each deeper sample. A model that was "
            "fitted with max_reads uses its own value; otherwise set it to save time.",
        ),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    },
    outputs={
        "predictions": Field(
            SampleData[KmerPredictions],
            "Each sample's class, with the probability of each class if all were equally common, "
            "or its number with a 90% interval. `reason` says why it has none or is in doubt.",
        ),
        "stats": Field(
            SampleData[KmerStats],
            "For every input sample: its reads, how many were usable, their length, how familiar "
            "its community is, and which model predicted it.",
        ),
    },
)
def predict_samples(
    classifier: SequenceModel,
    sequences: SequenceSource,
    table: CountTable = None,
    new_study: bool = False,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    positive_class: str | None = None,
    specificity: float | None = None,
    known: rachis.MetadataColumn = None,
    recentre: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    from ...models import predicting
    from ..inputs import classifier_depth, open_samples

    check_cohort(positive_class, specificity, known, recentre)
    max_reads = classifier_depth(classifier.model.max_reads, max_reads)
    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    predictions, stats = predicting.predict_samples(classifier.model, samples, new_study, n_jobs)
    return for_cohort(
        predictions, classifier.validation, positive_class, specificity, known, recentre
    ), stats
