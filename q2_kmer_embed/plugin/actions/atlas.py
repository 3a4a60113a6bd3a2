"""Building an atlas, and placing samples on its genes."""

import biom
import pandas as pd
from q2_types.feature_data import DNAFASTAFormat, FeatureData, Sequence, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency
from q2_types.sample_data import SampleData

from ...atlas.packaged import packaged_atlas
from ...atlas.records import Atlas
from ...sequences.count_tables import CountTable
from ...sequences.source import SequenceSource
from ..atlas_field import ATLAS
from ..fasta import fasta
from ..fields import DEPTH, N_JOBS, RANDOM_STATE, SAMPLES
from ..formats.tables import biom_table
from ..registry import Field, method
from ..types import FEATURE_SEQUENCES, KmerAtlas, KmerStats


@method(
    "Build an atlas",
    "Store the whole reference genes of one marker, such as those of SILVA, GTDB or UNITE, so "
    "that sequences from any region of it can be placed on them.",
    inputs={
        "sequences": Field(FEATURE_SEQUENCES, "Whole genes, not cut to a region."),
        "taxonomy": Field(
            FeatureData[Taxonomy],
            "The lineage of every gene. Without it, sequences are placed but not named.",
        ),
    },
    parameters={},
    outputs={"atlas": Field(KmerAtlas, "The genes and their lineages.")},
)
def build_atlas(sequences: SequenceSource, taxonomy: pd.Series = None) -> Atlas:
    from ...atlas import building
    from ..inputs import open_features

    return building.build_atlas(open_features(sequences), taxonomy)


@method(
    "Place samples on whole genes",
    "Count each sample's reads on their closest reference genes. Studies of different regions "
    "of the gene then have the same features, and their tables merge.",
    inputs={**SAMPLES, "atlas": ATLAS},
    parameters={**DEPTH, "random_state": RANDOM_STATE, "n_jobs": N_JOBS},
    outputs={
        "gene_table": Field(FeatureTable[Frequency], "Each sample's reads on each gene."),
        "genes": Field(FeatureData[Sequence], "The whole genes of `gene_table`."),
        "taxonomy": Field(
            FeatureData[Taxonomy],
            "The lineage of each gene, and of each feature of `table` to the rank on which its "
            "genes agree.",
        ),
        "stats": Field(
            SampleData[KmerStats],
            "For every input sample: its placed and unplaced reads, their mean identity, and "
            "whether it was kept or why it was dropped.",
        ),
    },
    cite=["mcdonald2012"],
)
def place(
    sequences: SequenceSource,
    table: CountTable = None,
    atlas: Atlas = None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> tuple[biom.Table, DNAFASTAFormat, pd.DataFrame, pd.DataFrame]:
    from ...representations.gene_table import gene_table
    from ..inputs import open_samples

    samples = open_samples(sequences, table, min_reads, max_reads, random_state)
    counts, genes, taxonomy, stats = gene_table(samples, atlas or packaged_atlas(), n_jobs)
    written = fasta(genes.ids, map(bytes.decode, genes.batch.texts()))
    return biom_table(counts), written, taxonomy, stats
