"""The genes that share the most k-mers with a sequence."""

from typing import NamedTuple

import numpy as np

from ..sequences.batch import SequenceBatch
from ..sequences.scan import Ragged
from ..support.jit import kernel
from .index import GeneIndex, kmer_keys

MAX_GENES = 32
# Genes this many k-mers behind the best are as good a match: it is half of one changed base.
MARGIN = 2
# K-mers in more genes than this fraction, and this number, take most of the time and tell little.
_COMMON_FRACTION, _COMMON_GENES = 0.08, 1000


class Hits(NamedTuple):
    """Each sequence's genes in the atlas's order, and the k-mers that it shares with each."""

    genes: Ragged
    scores: np.ndarray


@kernel()
def _score(keys: np.ndarray, index: GeneIndex, common: int, scores: np.ndarray) -> None:
    sizes = index.offsets[keys + 1] - index.offsets[keys]
    # An organism that fills the atlas has only common k-mers, so the rarest third always count.
    present = np.sort(sizes[sizes > 0])
    limit = max(common, present[present.size // 3]) if present.size else 0
    scores[:] = 0
    for key in keys[sizes <= limit]:
        previous = np.uint32(index.n_genes)
        for gene in index.genes[index.offsets[key] : index.offsets[key + 1]]:
            scores[gene] += gene != previous
            previous = gene


@kernel()
def _leading(scores: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The genes within the margin of the best; `found` is room to work in."""
    best = np.uint16(0)
    for gene in range(scores.size):
        best = max(best, scores[gene])
    floor, n = max(1, best - MARGIN), 0
    for gene in range(scores.size):
        if scores[gene] >= floor:
            found[n] = gene
            n += 1
    genes = found[:n]
    if n <= MAX_GENES:
        return genes
    # Ties are thinned evenly, with both ends, so that they still span the taxa that they spanned.
    last = np.sort(scores[genes])[n - MAX_GENES]
    ahead, tied = genes[scores[genes] > last], genes[scores[genes] == last]
    picks = np.rint(np.linspace(0, tied.size - 1, MAX_GENES - ahead.size)).astype(np.int64)
    return np.sort(np.concatenate((ahead, tied[picks])))


@kernel()
def _search(keys: Ragged, index: GeneIndex, common: int, hits: Hits) -> None:
    # A gene has too few k-mers for its score to overflow.
    scores, found = np.empty(index.n_genes, np.uint16), np.empty(index.n_genes, np.uint32)
    offsets = hits.genes.offsets
    for i in range(offsets.size - 1):
        _score(np.unique(keys.values[keys.offsets[i] : keys.offsets[i + 1]]), index, common, scores)
        genes = _leading(scores, found)
        offsets[i + 1] = offsets[i] + genes.size
        for j in range(genes.size):
            hits.genes.values[offsets[i] + j] = genes[j]
            hits.scores[offsets[i] + j] = scores[genes[j]]


def search(batch: SequenceBatch, index: GeneIndex) -> Hits:
    room = len(batch) * MAX_GENES
    genes = Ragged(np.empty(room, np.uint32), np.zeros(len(batch) + 1, np.int64))
    scores = np.empty(room, np.int64)
    common = int(max(_COMMON_FRACTION * index.n_genes, _COMMON_GENES))
    _search(kmer_keys(batch), index, common, Hits(genes, scores))
    used = genes.offsets[-1]
    return Hits(Ragged(genes.values[:used], genes.offsets), scores[:used])
