"""Building pseudo-OTU tables."""

import pandas as pd
from q2_types.feature_data import DNAFASTAFormat, FeatureData, Sequence
from q2_types.feature_table import BIOMV210Format, FeatureTable, Frequency
from rachis.plugin import Int, Range

from ...atlas.records import Atlas
from ...representations.records import Embedding
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ...support.errors import require
from ..atlas_field import ATLAS, WHOLE_GENE
from ..fasta import fasta
from ..fields import (
    DEPTH,
    MODEL,
    N_JOBS,
    RANDOM_STATE,
    SAMPLE_STATS,
    SAMPLES,
    SHARED_STRETCH,
    WEIGHTING,
)
from ..formats.tables import biom_file
from ..registry import Field, method
from ..types import KmerEmbedding, KmerStats


@method(
    "Build pseudo-OTUs",
    "Cluster the denoised embeddings of reads or feature sequences with k-means, and count each "
    "sample's reads in each cluster.",
    inputs={
        **SAMPLES,
        "model": MODEL,
        "reference": Field(
            FeatureData[KmerEmbedding],
            "The centroids of an earlier run. Give them to count a new cohort in the same "
            "pseudo-OTUs, so that the tables merge and a classifier carries over.",
        ),
        "atlas": ATLAS,
    },
    parameters={
        "n_clusters": Field(
            Int % Range(2, None),
            "The number of pseudo-OTUs: by default 1,000, or the number of distinct sequences if "
            "that is lower. Raise it for finer clusters.",
        ),
        **WEIGHTING,
        **DEPTH,
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
        "whole_gene": WHOLE_GENE,
        "shared_stretch": SHARED_STRETCH,
    },
    outputs={
        "pseudo_otu_table": Field(FeatureTable[Frequency], "Each sample's pseudo-OTU counts."),
        "centroids": Field(FeatureData[KmerEmbedding], "The centre of each pseudo-OTU."),
        "representative_sequences": Field(
            FeatureData[Sequence],
            "The real sequence nearest to each centre, to which a taxonomy can be assigned.",
        ),
        "membership": Field(
            FeatureData[KmerStats],
            "The pseudo-OTU of each feature; for reads, only that of each representative.",
        ),
        "stats": SAMPLE_STATS,
    },
    cite=["woloszynek2019"],
)
def build_pseudo_otus(
    sequences: SequenceSource,
    table: CountTable = None,
    model: KmerModel = None,
    reference: Embedding = None,
    n_clusters: int | None = None,
    smoothing: float | None = None,
    orientation: str | None = None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    whole_gene: bool | None = None,
    atlas: Atlas = None,
    shared_stretch: bool = True,
) -> tuple[BIOMV210Format, Embedding, DNAFASTAFormat, pd.DataFrame, pd.DataFrame]:
    from ...representations import pseudo_otus
    from ..inputs import model_and_space, open_samples, with_stretch

    if reference is not None:
        require(
            reference.representatives,
            "The reference is an embedding of sequences. Pass the `centroids` of an earlier "
            "`build-pseudo-otus`.",
        )
        require(
            n_clusters in (None, len(reference.ids)),
            f"n_clusters={n_clusters} conflicts with the reference, which has "
            f"{len(reference.ids):,} centroids. Leave n_clusters out.",
        )
    model, space = model_and_space(
        model,
        reference,
        smoothing=smoothing,
        orientation=orientation,
        max_reads=max_reads,
        whole_gene=whole_gene,
        atlas=atlas,
    )
    samples = open_samples(sequences, table, min_reads, space.max_reads, random_state)
    space = with_stretch(space, samples, reference, shared_stretch, n_jobs)
    counts, centroids, membership, stats = pseudo_otus.build_pseudo_otus(
        samples, model, space, reference, n_clusters, n_jobs, atlas
    )
    representatives = fasta(centroids.ids, centroids.representatives or ())
    return biom_file(counts), centroids, representatives, membership, stats
