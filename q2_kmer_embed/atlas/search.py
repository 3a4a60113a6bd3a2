"""The genes that share the most k-mers with a sequence.

The index finds some candidates. It holds too few k-mers to tell close genes apart, so each
candidate is then scored by all the short k-mers of the sequence that it has.
"""

from typing import NamedTuple

import numpy as np

from ..sequences.batch import SequenceBatch
from ..sequences.codes import AMBIGUOUS, BASE_CODES, other_strand
from ..sequences.scan import Ragged, scan
from ..support.jit import kernel
from .index import GeneIndex, kmer_keys

MAX_GENES = 48
# A changed base costs a gene this many points of its score.
SHORT_KMER_SIZE = 8
# Candidates are this many indexed k-mers behind the best at most, or about three changed bases.
_MARGIN = 12
# K-mers in more genes than this fraction, and this number, take most of the time and tell little.
_COMMON_FRACTION, _COMMON_GENES = 0.08, 1000


class Hits(NamedTuple):
    """Each sequence's genes in the atlas's order, and the short k-mers that it shares with each."""

    genes: Ragged
    scores: np.ndarray


def _telling_keys(batch: SequenceBatch, index: GeneIndex) -> Ragged:
    """Each sequence's distinct keys, without those that no gene has and the common ones."""
    keys, offsets = kmer_keys(batch)
    rows = np.repeat(np.arange(len(batch)), np.diff(offsets))
    sizes = index.offsets[keys + 1] - index.offsets[keys]
    order = np.lexsort((keys, sizes, rows))
    rows, keys, sizes = rows[order], keys[order], sizes[order]
    is_new = (np.diff(rows, prepend=-1) != 0) | (np.diff(keys, prepend=-1) != 0)
    rows, keys, sizes = (values[is_new & (sizes > 0)] for values in (rows, keys, sizes))

    # An organism that fills the atlas has only common k-mers, so the rarest third always count.
    edges = np.searchsorted(rows, np.arange(len(batch) + 1))
    third = sizes[(edges[:-1] + np.diff(edges) // 3)[rows]]
    kept = sizes <= np.maximum(third, max(_COMMON_FRACTION * index.n_genes, _COMMON_GENES))
    return Ragged(keys[kept], np.searchsorted(rows[kept], np.arange(len(batch) + 1)))


@kernel()
def _count_shared(keys: np.ndarray, index: GeneIndex, shared: np.ndarray) -> None:
    for gene in range(shared.size):
        shared[gene] = 0
    for key in keys:
        previous = np.uint32(index.n_genes)
        for gene in index.genes[index.offsets[key] : index.offsets[key + 1]]:
            shared[gene] += gene != previous
            previous = gene


@kernel()
def _leading(shared: np.ndarray, genes: np.ndarray) -> int:
    """Put the best genes within the margin at the start of `genes`, and return their number."""
    best = np.uint16(0)
    for gene in range(shared.size):
        best = max(best, shared[gene])
    floor, n_near = max(1, best - _MARGIN), 0
    n_behind = np.zeros(_MARGIN + 1, np.int64)
    for gene in range(shared.size):
        if shared[gene] >= floor:
            genes[n_near] = gene
            n_near += 1
            n_behind[best - shared[gene]] += 1
    if n_near <= MAX_GENES:
        return n_near

    last, room = 0, MAX_GENES
    while n_behind[last] < room:
        room -= n_behind[last]
        last += 1
    # Ties are thinned evenly, with both ends, so that they still span the taxa that they spanned.
    n_kept = ties_seen = ties_kept = 0
    for gene in genes[:n_near]:
        keep = best - shared[gene] < last
        if best - shared[gene] == last:
            due = ties_kept * (n_behind[last] - 1) // max(1, room - 1)
            keep = ties_seen == due and ties_kept < room
            ties_seen += 1
            ties_kept += keep
        genes[n_kept] = gene
        n_kept += keep
    return n_kept


@kernel()
def _find_candidates(keys: Ragged, index: GeneIndex, candidates: Ragged) -> None:
    # A gene has too few k-mers for its count to overflow.
    shared, genes = np.empty(index.n_genes, np.uint16), np.empty(index.n_genes, np.uint32)
    offsets = candidates.offsets
    for i in range(offsets.size - 1):
        _count_shared(keys.values[keys.offsets[i] : keys.offsets[i + 1]], index, shared)
        offsets[i + 1] = offsets[i] + _leading(shared, genes)
        for hit in range(offsets[i], offsets[i + 1]):
            candidates.values[hit] = genes[hit - offsets[i]]


@kernel()
def _score(kmers: Ragged, turned: np.ndarray, genes: tuple, hits: Hits) -> None:
    """Count the k-mers of each sequence that each of its genes has, on the better strand."""
    text, starts, ends = genes
    last_seen_in = np.zeros(4**SHORT_KMER_SIZE, np.int32)
    mask = np.uint64(last_seen_in.size - 1)
    for i in range(kmers.offsets.size - 1):
        own = slice(kmers.offsets[i], kmers.offsets[i + 1])
        for hit in range(hits.genes.offsets[i], hits.genes.offsets[i + 1]):
            gene, code, length = hits.genes.values[hit], np.uint64(0), 0
            for letter in text[starts[gene] : ends[gene]]:
                base = BASE_CODES[letter]
                code = (code << np.uint64(2)) + np.uint64(base)
                length = 0 if base == AMBIGUOUS else length + 1
                if length >= SHORT_KMER_SIZE:
                    last_seen_in[code & mask] = hit + 1
            for strand in (kmers.values[own], turned[own]):
                shared = 0
                for kmer in strand:
                    shared += last_seen_in[kmer] == hit + 1
                hits.scores[hit] = max(hits.scores[hit], shared)


def search(batch: SequenceBatch, genes: SequenceBatch, index: GeneIndex) -> Hits:
    room = Ragged(np.empty(len(batch) * MAX_GENES, np.uint32), np.zeros(len(batch) + 1, np.int64))
    _find_candidates(_telling_keys(batch, index), index, room)
    used = room.offsets[-1]
    hits = Hits(Ragged(room.values[:used], room.offsets), np.zeros(used, np.int64))
    kmers = scan(batch, SHORT_KMER_SIZE)
    turned = other_strand(kmers.values, SHORT_KMER_SIZE)
    _score(kmers, turned, (genes.data, genes.starts, genes.ends), hits)
    return hits
