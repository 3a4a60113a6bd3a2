"""Placing sequences on the genes of an atlas."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ..sequences.batch import SequenceBatch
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
# Every fold of a validation places much the same sequences, and most samples have the common reads.
# So many are kept with each atlas, in about a kilobyte each.
_MOST_REMEMBERED = 100_000


class _Row(NamedTuple):
    genes: np.ndarray
    weights: np.ndarray
    identity: float


_remembered = WeakKeyDictionary[Atlas, dict[bytes, _Row]]()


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


def _place_distinct(batch: SequenceBatch, atlas: Atlas, n_jobs: int) -> Iterator[_Row]:
    pieces = batch.pieces(1 << 15)
    parts = thread_map(lambda piece: _place_piece(batch.take(piece), atlas), pieces, n_jobs)
    for weights, identity in progress(parts, "Placing", len(pieces), "batch"):
        genes, values = (np.split(x, weights.indptr[1:-1]) for x in (weights.indices, weights.data))
        yield from map(_Row, genes, values, identity)


def place(batch: SequenceBatch, atlas: Atlas, n_jobs: int = 1) -> Placement:
    """Spread each sequence over its closest genes, whatever else is in the batch."""
    atlas.load_index(n_jobs)
    texts, remembered = batch.texts(), _remembered.setdefault(atlas, {})
    new = [text for text in dict.fromkeys(texts) if text not in remembered]
    found = dict(zip(new, _place_distinct(SequenceBatch.of(new), atlas, n_jobs), strict=True))
    remembered.update(islice(found.items(), max(0, _MOST_REMEMBERED - len(remembered))))
    rows = [found.get(text) or remembered[text] for text in texts]
    weights = sparse.csr_array(
        (
            np.concatenate([np.empty(0), *(row.weights for row in rows)]),
            np.concatenate([np.empty(0, np.int64), *(row.genes for row in rows)]),
            np.cumsum([0, *(row.genes.size for row in rows)]),
        ),
        (len(rows), len(atlas.ids)),
    )
    return Placement(atlas, weights, np.array([row.identity for row in rows]))
