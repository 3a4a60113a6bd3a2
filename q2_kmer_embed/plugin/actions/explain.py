"""Tracing predictions back to sequences, taxa and k-mers."""

from functools import partial

import biom
import pandas as pd
import rachis
from q2_types.feature_data import FeatureData, Taxonomy
from rachis.plugin import Bool, List, Str

from ...evaluation.records import FeatureClassifier
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ...support.errors import examples, require
from ..fields import DEPTH, N_JOBS, POSITIVE, RANDOM_STATE, SAMPLES
from ..formats.any_classifier import AnyClassifier
from ..labels import LABELS, label_columns
from ..registry import Field, visualizer
from ..types import KmerEmbeddingModel, KmerFeatureClassifier, KmerSequenceClassifier


@visualizer(
    "Explain a classifier's predictions",
    "Shows the taxa, sequences and k-mers that drive each class, where those k-mers lie, and how "
    "the reads of a single sample add up to its prediction.",
    inputs={
        "classifier": Field(
            KmerFeatureClassifier | KmerSequenceClassifier,
            "A classifier from `classify-samples`, or a lasso that was fitted to an embedding.",
        ),
        **SAMPLES,
        "model": Field(
            KmerEmbeddingModel,
            "The model behind a lasso's embedding. Leave it out if that was the packaged one. A "
            "classifier from `classify-samples` always uses its own.",
        ),
        "taxonomy": Field(
            FeatureData[Taxonomy],
            "The taxonomy of the feature sequences. Without it, only sequences are named.",
        ),
    },
    parameters={
        "metadata": Field(
            LABELS["metadata"].type,
            "The true class of each sample. Give it for a new cohort; the classifier remembers "
            "those of its training samples.",
        ),
        "missing_samples": Field(
            LABELS["missing_samples"].type,
            "What to do about samples that are not in the metadata. Choose 'ignore' to explain "
            "them without a true class.",
        ),
        "keep_spellings": LABELS["keep_spellings"],
        "sample_ids": Field(
            List[Str], "Samples to put first in the page's menu, before the misclassified ones."
        ),
        "max_samples": Field(
            POSITIVE,
            "The most samples in the page's menu; every sample still counts in the other charts. "
            "Each adds about 20 kB to the page.",
        ),
        "new_study": Field(
            Bool,
            "Set it as you did in `predict-samples`, to explain the same predictions. A lasso has "
            "only one model, so it makes no difference there.",
        ),
        "min_reads": DEPTH["min_reads"],
        "max_reads": Field(
            POSITIVE,
            "Use a random subsample of this many reads from each deeper sample, to bound the time "
            "and memory for raw reads. A classifier that was fitted with max_reads uses its own.",
        ),
        "random_state": Field(
            RANDOM_STATE.type,
            "The seed for subsampling, where the classifier has `max_reads`. Give the one that "
            "the samples were embedded with to explain exactly the same reads.",
        ),
        "n_jobs": N_JOBS,
    },
    cite=["woloszynek2019"],
)
def explain(
    output_dir: str,
    classifier: AnyClassifier,
    sequences: SequenceSource,
    table: biom.Table = None,
    model: KmerModel = None,
    taxonomy: pd.Series = None,
    metadata: rachis.MetadataColumn = None,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    sample_ids: list | None = None,
    max_samples: int = 250,
    new_study: bool = False,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> None:
    from ...explanation.lasso_attribution import attribute_lasso, explainable
    from ...explanation.taxonomy import require_taxa, split_ranks
    from ...learning.auto.attribution import attribute_samples
    from ...reports.explanation import Truth, write_explanation
    from ...sequences.samples import TableSamples
    from ..inputs import classifier_depth, model_or_packaged, open_samples

    record = classifier.record
    if isinstance(record, FeatureClassifier):
        model = model_or_packaged(model)
        fitted_with = explainable(record, model)[1].max_reads
        attribute = partial(attribute_lasso, record, model)
    else:
        fitted_with = record.max_reads
        attribute = partial(attribute_samples, record, new_study=new_study)
    max_reads = classifier_depth(fitted_with, max_reads)
    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    unknown = sorted(set(sample_ids or ()) - set(samples.ids))
    require(not unknown, f"These sample_ids are not among the samples: {examples(unknown)}.")
    columns = metadata and label_columns(metadata, None, missing_samples, keep_spellings)
    truth = Truth.of(samples.ids, record.validation, columns)
    if taxonomy is not None and isinstance(samples, TableSamples):
        require_taxa(taxonomy, samples.sequences.ids)

    attribution, stats = attribute(samples, truth.classes, n_jobs)
    ranks = None if taxonomy is None else split_ranks(taxonomy, attribution.table.sequences.ids)
    wanted = sample_ids or ()
    write_explanation(output_dir, attribution, truth, ranks, stats, wanted, max_samples, n_jobs)
