"""Tracing predictions back to sequences, taxa and k-mers."""

from typing import TYPE_CHECKING

import biom
import pandas as pd
import rachis
from q2_types.feature_data import FeatureData, Taxonomy
from rachis.plugin import Bool, List, Str

from ...atlas.records import Atlas
from ...evaluation.records import FeatureClassifier, SequenceModel
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ...support.errors import examples, require
from ..atlas_field import ATLAS
from ..fields import DEPTH, N_JOBS, POSITIVE, RANDOM_STATE, SAMPLES
from ..formats.any_classifier import AnyClassifier
from ..labels import LABELS, label_columns
from ..registry import Field, method, visualizer
from ..types import (
    KmerEffects,
    KmerEmbeddingModel,
    KmerFeatureClassifier,
    KmerSequenceClassifier,
    KmerSequenceRegressor,
)

if TYPE_CHECKING:
    from ...evaluation.design import DesignColumns
    from ...explanation.attribution import Attribution
    from ...reports.page import Note
    from ...sequences.samples import Samples

_INPUTS = {
    "classifier": Field(
        KmerFeatureClassifier | KmerSequenceClassifier | KmerSequenceRegressor,
        "From `classify-samples` or `regress-samples`, or a lasso on an embedding or on this "
        "table's features.",
    ),
    **SAMPLES,
    "model": Field(
        KmerEmbeddingModel,
        "The model behind a lasso's embedding. Leave it out if that was the packaged one.",
    ),
    "taxonomy": Field(
        FeatureData[Taxonomy],
        "The taxonomy of the feature sequences. Without it, they are named from the atlas.",
    ),
    "atlas": ATLAS,
}
_PARAMETERS = {
    "metadata": Field(
        LABELS["metadata"].type,
        "The true class or number of each sample. Give it for a new cohort; the model remembers "
        "those of its training samples.",
    ),
    "groups": Field(
        LABELS["groups"].type,
        "With `metadata`, the samples that are related, such as those of one subject. Without it, "
        "a new cohort's samples count as independent.",
    ),
    "missing_samples": Field(
        LABELS["missing_samples"].type,
        "What to do about samples that are not in the metadata. Choose 'ignore' to go on without "
        "their truth.",
    ),
    "keep_spellings": LABELS["keep_spellings"],
    "new_study": Field(
        Bool,
        "Set it as you did in `predict-samples`, to explain the same predictions. It makes no "
        "difference to training samples or to a lasso.",
    ),
    "min_reads": DEPTH["min_reads"],
    "max_reads": Field(
        POSITIVE,
        "Use a random subsample of this many reads from each deeper sample, to bound the time "
        "and memory for raw reads. A classifier that was fitted with max_reads uses its own.",
    ),
    "random_state": Field(
        RANDOM_STATE.type,
        "The seed for subsampling. Give the one that the samples were embedded or predicted with "
        "to explain exactly the same reads. At 0, training samples get the seed of training.",
    ),
    "n_jobs": N_JOBS,
}


def _open(
    record: FeatureClassifier | SequenceModel,
    sequences: SequenceSource,
    table: biom.Table | None,
    min_reads: int,
    max_reads: int | None,
    random_state: int,
) -> "Samples":
    from ...explanation.explainer import same_study
    from ..inputs import classifier_depth, open_samples

    fitted = record.model if isinstance(record, SequenceModel) else record.origin
    max_reads = classifier_depth(getattr(fitted, "max_reads", None), max_reads)
    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    seed = record.model.random_state if isinstance(record, SequenceModel) else 0
    if seed and not random_state and same_study(samples.ids, record.validation):
        return open_samples(sequences, table, min_reads, max_reads, seed)
    return samples


def _columns(
    record: FeatureClassifier | SequenceModel,
    metadata: rachis.MetadataColumn | None,
    groups: rachis.MetadataColumn | None,
    missing_samples: str,
    keep_spellings: bool,
) -> "DesignColumns | None":
    if metadata is None:
        require(groups is None, "`groups` goes with `metadata`: give both, or neither.")
        return None
    numeric = not record.classes
    return label_columns(metadata, groups, missing_samples, keep_spellings, numeric=numeric)


def _trace(
    record: FeatureClassifier | SequenceModel,
    samples: "Samples",
    columns: "DesignColumns | None",
    model: KmerModel | None,
    taxonomy: pd.Series | None,
    atlas: Atlas | None,
    new_study: bool,
    n_jobs: int,
) -> tuple["Attribution", pd.Series | None, list["Note"]]:
    """The attribution, the lineages of the sequences that can have one, and a note on those."""
    from ...explanation.attribution import attribute
    from ...explanation.explainer import Explainer
    from ...explanation.lasso_explainer import lasso_explainer
    from ...explanation.sample_explainer import SampleExplainer
    from ...explanation.taxonomy import require_taxa
    from ...reports.accuracy import foreign_classes
    from ...reports.atlas_names import atlas_names
    from ..inputs import model_or_packaged

    if columns is not None:
        truth = set(columns.known(samples.ids, record.classes)[0].values())
        if record.classes:
            foreign_classes(truth, record.classes, str(columns.labels.name))
    explainer: Explainer
    if isinstance(record, SequenceModel):
        explainer = SampleExplainer(record, samples, new_study, n_jobs)
        if atlas is None and record.model.atlas and record.model.atlas.lineages is not None:
            atlas = record.model.atlas
    else:
        explainer = lasso_explainer(record, samples, model_or_packaged(model), n_jobs)
    if taxonomy is None:
        lineages, note = atlas_names(explainer.table.sequences, atlas, n_jobs)
        return attribute(explainer, columns, n_jobs), lineages, [note]
    require_taxa(taxonomy, explainer.given.sequences.ids)
    lineages = taxonomy.reindex(explainer.given.sequences.ids)
    return attribute(explainer, columns, n_jobs), lineages, []


@visualizer(
    "Explain a model's predictions",
    "Shows the taxa, sequences and k-mers that drive each class or a number, which of their "
    "effects hold in held-out samples, and how a single sample adds up to its prediction.",
    inputs=_INPUTS,
    parameters={
        **_PARAMETERS,
        "sample_ids": Field(
            List[Str], "Samples to put first in the page's menu, before the misclassified ones."
        ),
        "max_samples": Field(
            POSITIVE,
            "The most samples in the page's menu; every sample still counts in the other charts. "
            "Each adds about 20 kB to the page.",
        ),
    },
    cite=["woloszynek2019"],
)
def explain(
    output_dir: str,
    classifier: AnyClassifier,
    sequences: SequenceSource,
    table: CountTable = None,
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
    groups: rachis.MetadataColumn = None,
    atlas: Atlas = None,
) -> None:
    from ...explanation.taxonomy import split_ranks
    from ...reports.explanation import write_explanation

    record = classifier.record
    samples = _open(record, sequences, table, min_reads, max_reads, random_state)
    unknown = sorted(set(sample_ids or ()) - set(samples.ids))
    require(not unknown, f"These sample_ids are not among the samples: {examples(unknown)}.")
    columns = _columns(record, metadata, groups, missing_samples, keep_spellings)
    attribution, lineages, notes = _trace(
        record, samples, columns, model, taxonomy, atlas, new_study, n_jobs
    )
    ranks = None if lineages is None else split_ranks(lineages, lineages.index.tolist())
    write_explanation(output_dir, attribution, ranks, notes, sample_ids or (), max_samples)


@method(
    "Rank features by their effects",
    "Gives each feature's effect on each class or on a number, as `explain` shows them. The result "
    "is metadata too, so `feature-table filter-features` can select by it.",
    inputs=_INPUTS,
    parameters=_PARAMETERS,
    outputs={
        "effects": Field(
            FeatureData[KmerEffects],
            "Each feature's rank, whether it holds, its effect on each class with a 95% interval, "
            "its taxon and its DNA.",
        )
    },
)
def rank_features(
    classifier: AnyClassifier,
    sequences: SequenceSource,
    table: CountTable = None,
    model: KmerModel = None,
    taxonomy: pd.Series = None,
    atlas: Atlas = None,
    metadata: rachis.MetadataColumn = None,
    groups: rachis.MetadataColumn = None,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    new_study: bool = False,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> pd.DataFrame:
    from ...explanation.ranking import feature_effects

    record = classifier.record
    samples = _open(record, sequences, table, min_reads, max_reads, random_state)
    columns = _columns(record, metadata, groups, missing_samples, keep_spellings)
    attribution, lineages, _ = _trace(
        record, samples, columns, model, taxonomy, atlas, new_study, n_jobs
    )
    return feature_effects(attribution, lineages)
