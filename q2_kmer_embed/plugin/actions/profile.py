"""Features that need no model: k-mer counts and ICO."""

import pandas as pd
from q2_types.feature_table import BIOMV210Format

from ...representations.records import IcoFeatures
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ..fields import (
    DEPTH,
    ICO,
    ICO_KMER_SIZE,
    KMER_SIZE,
    KMER_TABLE,
    N_JOBS,
    RANDOM_STATE,
    SAMPLE_STATS,
    SAMPLES,
    SCALING,
    SHARED_STRETCH,
    STRETCH_REFERENCE,
)
from ..formats.features import AnyVectors
from ..formats.tables import biom_file
from ..registry import method


@method(
    "Count k-mers",
    "Count the k-mers of each sample, from reads or from a feature table with its sequences. "
    "The result is a feature table that other plugins accept.",
    inputs={**SAMPLES, "reference": STRETCH_REFERENCE},
    parameters={
        "kmer_size": KMER_SIZE,
        **DEPTH,
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
        "shared_stretch": SHARED_STRETCH,
    },
    outputs={"kmer_table": KMER_TABLE, "stats": SAMPLE_STATS},
)
def count_kmers(
    sequences: SequenceSource,
    table: CountTable = None,
    kmer_size: int = 6,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    shared_stretch: bool = True,
    reference: AnyVectors = None,
) -> tuple[BIOMV210Format, pd.DataFrame]:
    from ...representations import composition
    from ..inputs import open_samples, stretch_for

    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    stretch = stretch_for(samples, reference.record if reference else None, shared_stretch, n_jobs)
    counts, stats = composition.count_kmers(samples, kmer_size, n_jobs, stretch)
    return biom_file(counts), stats


@method(
    "Compute oligonucleotide correlation (ICO) features",
    "Describe each sample by the intrinsic correlation of oligonucleotides (ICO): how far the "
    "start of a k-mer predicts its end.",
    inputs={**SAMPLES, "reference": STRETCH_REFERENCE},
    parameters={
        "kmer_size": ICO_KMER_SIZE,
        "scaling": SCALING,
        **DEPTH,
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
        "shared_stretch": SHARED_STRETCH,
    },
    outputs={"ico": ICO, "stats": SAMPLE_STATS},
    cite=["ding2015"],
)
def compute_ico(
    sequences: SequenceSource,
    table: CountTable = None,
    kmer_size: int = 6,
    scaling: str = "block",
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    shared_stretch: bool = True,
    reference: AnyVectors = None,
) -> tuple[IcoFeatures, pd.DataFrame]:
    from ...representations import ico
    from ..inputs import open_samples, stretch_for

    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    stretch = stretch_for(samples, reference.record if reference else None, shared_stretch, n_jobs)
    features, stats = ico.compute_ico(samples, kmer_size, scaling, n_jobs, stretch)
    return ico.with_thinned(features, samples, stats, n_jobs), stats
