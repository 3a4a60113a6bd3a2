"""Placing sequences on the genes of an atlas."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..sequences.batch import SequenceBatch
from ..sequences.distinct import distinct
from ..support.progress import progress
from ..support.threads import thread_map
from .identity import identities
from .naming import agreed_lineages
from .records import Atlas
from .search import SHORT_KMER_SIZE, search

# Chance gives up to about 70%, and 16S rRNA genes of different phyla have about 75%.
MIN_IDENTITY = 0.8
# A shorter sequence can reach that identity to one of many genes by chance.
MIN_BASES = 50
# A gene that is a base worse than the best in one region may be the better one in the rest. Each
# such base multiplies its weight by this, and past a few it gets none.
WEIGHT_PER_BASE, MAX_BASES_BEHIND = 0.25, 2


@dataclass(frozen=True, eq=False)
class Placement:
    """`weights` has sequences by genes: a placed row adds up to 1, and an unplaced row is empty.

    `identity` is to the best gene, placed or not, and 0 where no gene shares a k-mer.
    """

    atlas: Atlas
    weights: sparse.csr_array
    identity: np.ndarray

    @property
    def placed(self) -> np.ndarray:
        return np.diff(self.weights.indptr) > 0

    def lineages(self) -> list[str]:
        """Each sequence's name to the rank on which its genes agree, or `Unassigned`."""
        return agreed_lineages(self.weights, self.identity, self.atlas)


def _place_piece(batch: SequenceBatch, atlas: Atlas) -> tuple[sparse.csr_array, np.ndarray]:
    (genes, offsets), scores = search(batch, atlas.genes, atlas.load_index())
    sizes = np.diff(offsets)
    rows, found = np.repeat(np.arange(len(batch)), sizes), np.flatnonzero(sizes)
    best = np.lexsort((-scores, rows))[offsets[found]]
    identity, aligned = np.zeros((2, len(batch)))
    identity[found], aligned[found] = identities(
        batch.take(found), atlas.genes.take(genes[best]), MIN_IDENTITY
    )
    placed = (identity >= MIN_IDENTITY) & (aligned >= MIN_BASES)

    bases_behind = (np.repeat(scores[best], sizes[found]) - scores) / SHORT_KMER_SIZE
    closeness = WEIGHT_PER_BASE**bases_behind * (bases_behind <= MAX_BASES_BEHIND)
    values = placed[rows] * closeness / np.bincount(rows, closeness)[rows]
    weights = sparse.csr_array((values, genes, offsets), (len(batch), len(atlas.ids)))
    weights.eliminate_zeros()
    return weights, identity


def place(batch: SequenceBatch, atlas: Atlas, n_jobs: int = 1) -> Placement:
    """Spread each sequence over its closest genes, whatever else is in the batch."""
    atlas.load_index(n_jobs)
    batch, inverse = distinct(batch)
    pieces = batch.pieces(1 << 15) or [slice(0)]
    parts = thread_map(lambda piece: _place_piece(batch.take(piece), atlas), pieces, n_jobs)
    weights, identity = zip(*progress(parts, "Placing", len(pieces), "batch"), strict=True)
    return Placement(
        atlas, sparse.vstack(weights, "csr")[inverse], np.concatenate(identity)[inverse]
    )
