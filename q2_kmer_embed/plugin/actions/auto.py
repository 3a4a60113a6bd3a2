"""Classifying samples straight from their sequences."""

import biom
import pandas as pd
import qiime2
from q2_types.sample_data import SampleData
from qiime2.plugin import Bool

from ...learning.auto.records import SequenceClassifier
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ..fields import DEPTH, MODEL, N_JOBS, POSITIVE, RANDOM_STATE, SAMPLES
from ..labels import CV, LABELS, OUT_OF_FOLD, REPORT, fit_and_report, label_columns
from ..registry import Field, method, pipeline
from ..types import KmerPredictions, KmerSequenceClassifier, KmerStats

_INPUTS = {**SAMPLES, "model": MODEL}
_PARAMETERS = {**LABELS, "cv": CV, **DEPTH, "random_state": RANDOM_STATE, "n_jobs": N_JOBS}
_OUTPUTS = {
    "classifier": Field(
        KmerSequenceClassifier,
        "The classifier fitted to all samples, for `predict-samples`, `report` and `explain`. It "
        "holds their ids, classes and rounded k-mer counts, so share it as you would those.",
    ),
    "predictions": OUT_OF_FOLD,
}


@method(
    "Fit a classifier straight from sequences",
    "Blends linear models of k-mer counts, sequences, pseudo-OTUs and embeddings. Its accuracy is "
    "measured by cross-validation in which every step is fitted anew, beside that of each member, "
    "of a random forest, and of sequencing depth alone.",
    inputs=_INPUTS,
    parameters=_PARAMETERS,
    outputs=_OUTPUTS,
    cite=["woloszynek2019"],
)
def fit_auto(
    sequences: SequenceSource,
    metadata: qiime2.MetadataColumn,
    table: biom.Table = None,
    model: KmerModel = None,
    groups: qiime2.MetadataColumn = None,
    cv: int = 5,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> (SequenceClassifier, pd.DataFrame):
    from ...learning.auto import fit
    from ..inputs import open_samples

    columns = label_columns(metadata, groups, missing_samples, keep_spellings)
    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    classifier = fit.fit_auto(samples, columns, model, cv, random_state, n_jobs)
    return classifier, classifier.validation.predictions


@pipeline(
    "Classify samples and report on it",
    "The command to start with: sequences and labels in; a classifier, its cross-validated "
    "predictions and a report out. Runs `fit-auto` and `report`.",
    inputs=_INPUTS,
    parameters=_PARAMETERS,
    outputs={**_OUTPUTS, "report": REPORT},
    cite=["woloszynek2019"],
)
def classify_samples(  # type: ignore[no-untyped-def]
    ctx,
    sequences,
    metadata,
    table=None,
    model=None,
    groups=None,
    cv=5,
    missing_samples="error",
    keep_spellings=False,
    min_reads=1,
    max_reads=None,
    random_state=0,
    n_jobs=1,
):
    return fit_and_report("fit_auto", locals())


@method(
    "Predict the class of new samples from their sequences",
    "Predicts each sample on its own; it needs no feature id of the training study, and no "
    "trimming to its read length. Samples of another region, read length or depth are flagged in "
    "`stats`, and predicted by a sturdier model of the k-mers that their reads can cover.",
    inputs={
        "classifier": Field(KmerSequenceClassifier, "From `classify-samples` or `fit-auto`."),
        **SAMPLES,
    },
    parameters={
        "new_study": Field(
            Bool,
            "Predict every sample with the sturdier transfer model, and not only those that are "
            "flagged. Set it for a cohort from another laboratory or population, even if its "
            "reads look alike.",
        ),
        "min_reads": DEPTH["min_reads"],
        "max_reads": Field(
            POSITIVE,
            "Use a random subsample of this many reads from each deeper sample. A classifier that "
            "was fitted with max_reads uses its own value; otherwise set it to save time.",
        ),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    },
    outputs={
        "predictions": Field(
            SampleData[KmerPredictions],
            "Each sample's most probable class, and the probability of each class if all classes "
            "were equally common.",
        ),
        "stats": Field(
            SampleData[KmerStats],
            "For every input sample: its depth and read length, how it is unlike the training "
            "samples, which model predicted it, or why none did.",
        ),
    },
)
def predict_samples(
    classifier: SequenceClassifier,
    sequences: SequenceSource,
    table: biom.Table = None,
    new_study: bool = False,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> (pd.DataFrame, pd.DataFrame):
    from ...learning.auto import predict
    from ..inputs import classifier_depth, open_samples

    max_reads = classifier_depth(classifier.max_reads, max_reads)
    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    return predict.predict_samples(classifier, samples, new_study, n_jobs)
