"""Embedding sequences and samples, and denoising the result."""

import pandas as pd
from q2_types.feature_data import FeatureData
from q2_types.feature_table import FeatureTable, Frequency
from rachis.plugin import TypeMatch

from ...atlas.records import Atlas
from ...representations.records import Embedding
from ...representations.stats import with_absent
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ..atlas_field import ATLAS, WHOLE_GENE
from ..fields import (
    DEPTH,
    EMBEDDINGS,
    MODEL,
    N_JOBS,
    POOLING,
    POSITIVE,
    RANDOM_STATE,
    REFERENCE,
    SAMPLE_EMBEDDING,
    SAMPLE_STATS,
    SAMPLES,
    SHARED_STRETCH,
    WEIGHTING,
)
from ..registry import Field, method
from ..types import FEATURE_SEQUENCES, KmerEmbedding, KmerStats


@method(
    "Embed sequences",
    "Give each sequence the mean of its k-mers' vectors, with frequent k-mers weighted down.",
    inputs={
        "sequences": Field(FEATURE_SEQUENCES, "The sequences to embed."),
        "table": Field(
            FeatureTable[Frequency],
            "With a table, only its features are embedded, and k-mer frequencies are counted "
            "with their abundances.",
        ),
        "model": MODEL,
        "reference": REFERENCE,
        "atlas": ATLAS,
    },
    parameters={**WEIGHTING, "n_jobs": N_JOBS, "whole_gene": WHOLE_GENE},
    outputs={
        "embedding": Field(FeatureData[KmerEmbedding], "A vector for each sequence."),
        "stats": Field(
            FeatureData[KmerStats],
            "For every input sequence: its fit to the model, its strand, and whether it was kept "
            "or why it was dropped.",
        ),
    },
    cite=["woloszynek2019"],
)
def embed_sequences(
    sequences: SequenceSource,
    table: CountTable = None,
    model: KmerModel = None,
    reference: Embedding = None,
    smoothing: float | None = None,
    orientation: str | None = None,
    n_jobs: int = 1,
    whole_gene: bool | None = None,
    atlas: Atlas = None,
) -> tuple[Embedding, pd.DataFrame]:
    from ...representations import embedding
    from ..inputs import model_and_space, open_features, open_table

    model, space = model_and_space(
        model,
        reference,
        smoothing=smoothing,
        orientation=orientation,
        whole_gene=whole_gene,
        atlas=atlas,
    )
    features = open_features(sequences)
    if table is None:
        return embedding.embed_sequences(features, model, space, n_jobs=n_jobs, atlas=atlas)
    joined = open_table(table, features)
    abundances = joined.counts.sum(axis=0)
    embedded, stats = embedding.embed_sequences(
        joined.sequences, model, space, abundances, n_jobs, atlas
    )
    return embedded, with_absent(stats, features.ids)


@method(
    "Embed samples",
    "Give each sample one vector from all of its k-mers, from reads or from a feature table "
    "with its sequences.",
    inputs={**SAMPLES, "model": MODEL, "reference": REFERENCE, "atlas": ATLAS},
    parameters={
        **WEIGHTING,
        "pooling": POOLING,
        **DEPTH,
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
        "whole_gene": WHOLE_GENE,
        "shared_stretch": SHARED_STRETCH,
    },
    outputs={
        "embedding": SAMPLE_EMBEDDING,
        "stats": SAMPLE_STATS,
    },
    cite=["woloszynek2019"],
)
def embed_samples(
    sequences: SequenceSource,
    table: CountTable = None,
    model: KmerModel = None,
    reference: Embedding = None,
    smoothing: float | None = None,
    orientation: str | None = None,
    pooling: str | None = None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    whole_gene: bool | None = None,
    atlas: Atlas = None,
    shared_stretch: bool = True,
) -> tuple[Embedding, pd.DataFrame]:
    from ...representations import embedding
    from ..inputs import model_and_space, open_samples, with_stretch

    model, space = model_and_space(
        model,
        reference,
        smoothing=smoothing,
        orientation=orientation,
        pooling=pooling,
        max_reads=max_reads,
        whole_gene=whole_gene,
        atlas=atlas,
    )
    samples = open_samples(sequences, table, min_reads, space.max_reads, random_state)
    space = with_stretch(space, samples, reference, shared_stretch, n_jobs)
    return embedding.embed_samples(samples, model, space, n_jobs, atlas)


_SAME = TypeMatch(EMBEDDINGS)


@method(
    "Denoise an embedding",
    "Remove the direction that all vectors share, which reflects the gene and not the organism. "
    "To denoise new data in the same way, embed it with the result as `reference`.",
    inputs={"embedding": Field(_SAME, "Sequence or sample vectors.")},
    parameters={
        "n_components": Field(
            POSITIVE,
            "How many leading singular vectors to remove. The paper removes one; more also take "
            "away the largest real differences.",
        )
    },
    outputs={"denoised": Field(_SAME, "The vectors without those components.")},
    cite=["woloszynek2019"],
)
def denoise(embedding: Embedding, n_components: int = 1) -> Embedding:
    from ...representations import denoising

    return denoising.denoise(embedding, n_components)
