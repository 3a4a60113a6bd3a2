"""Samples as a table of the reference genes that their sequences are placed on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..atlas.counting import GeneCounts, check_placed, count_genes, whole_reads
from ..atlas.naming import agreed_name
from ..atlas.records import Atlas
from ..sequences.batch import NamedSequences
from ..sequences.counts import present_columns
from ..sequences.samples import Samples, TableSamples
from .records import FeatureMatrix
from .stats import KEPT, dropped, kept_rows, sample_stats


class GeneTable(NamedTuple):
    table: FeatureMatrix
    genes: NamedSequences
    taxonomy: pd.DataFrame
    stats: pd.DataFrame


def placement_stats(
    stats: pd.DataFrame, placed: np.ndarray, total: np.ndarray, identity: np.ndarray
) -> pd.DataFrame:
    """Add what was placed to stats, and drop the ids of which nothing was."""
    unplaced = (stats["kmer_status"] == KEPT) & (placed == 0)
    return stats.drop(columns=["kmers", "kmer_status"]).assign(
        # Fractions of a read add up with rounding errors.
        placed=placed.round(9),
        unplaced=np.maximum(total - placed, 0).round(9),
        identity=identity,
        kmer_status=stats["kmer_status"].mask(unplaced, "dropped: no close gene in the atlas"),
    )


def gene_stats(samples: Samples, found: GeneCounts) -> pd.DataFrame:
    stats = sample_stats(
        samples.ids, found.depths, found.used, samples.min_reads, samples.mate_reads
    )
    return placement_stats(stats, found.counts.sum(axis=1), found.used, found.identity)


def _taxonomy(genes: NamedSequences, atlas: Atlas, features: pd.DataFrame) -> pd.DataFrame:
    """An id that is both a gene's and a feature's gets the ranks that are right for both."""
    names = features["Taxon"].to_dict()
    lineages = [""] * len(genes.ids) if atlas.lineages is None else atlas.lineages[list(genes.ids)]
    for gene, lineage in zip(genes.ids, lineages, strict=True):
        names[gene] = agreed_name(lineage, names.get(gene, lineage))
    taxonomy = pd.DataFrame({"Taxon": names}).rename_axis("Feature ID")
    return taxonomy.join(features["Identity"]) if len(features) else taxonomy


def gene_table(samples: Samples, atlas: Atlas, n_jobs: int = 1) -> GeneTable:
    """Counts are whole numbers, unless the table's own were not.

    The taxonomy names the genes, and a table's own features too.
    """
    found = count_genes(samples, atlas, n_jobs)
    check_placed(found.counts.sum(), found.used.sum())
    stats = gene_stats(samples, found)
    kept = kept_rows(stats)
    counts, features = found.counts[kept], pd.DataFrame(columns=["Taxon"])
    if not isinstance(samples, TableSamples) or not np.any(samples.counts.data % 1):
        counts = whole_reads(counts)
    if isinstance(samples, TableSamples) and found.features:
        columns = {"Taxon": found.features.lineages(), "Identity": found.features.identity.round(4)}
        features = pd.DataFrame(columns, list(samples.sequences.ids))
    present = present_columns(counts)
    genes = NamedSequences(atlas.ids, atlas.genes).take(present)
    ids = tuple(stats.index[kept])
    table = FeatureMatrix(ids, genes.ids, counts[:, present], dropped=dropped(stats))
    return GeneTable(table, genes, _taxonomy(genes, atlas, features), stats)
