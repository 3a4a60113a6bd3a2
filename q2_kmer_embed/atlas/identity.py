"""How alike a sequence and a gene are, by edit distance.

Each stretch of A, C, G and T is cut into pieces, and each piece is aligned to its best place in
the gene. So the gap between linked mates costs nothing, and a piece fits in one machine word for
the bit-vector algorithm of Myers (1999).
"""

import numpy as np

from ..sequences.batch import SequenceBatch
from ..sequences.codes import AMBIGUOUS, BASE_CODES
from ..support.jit import kernel
from .index import KMER_SIZE

_WORD = 64


@kernel()
def _edit_distance(piece: np.ndarray, gene: np.ndarray) -> int:
    """The fewest edits that turn a piece, as base codes, into some part of a gene."""
    one = np.uint64(1)
    positions = np.zeros(AMBIGUOUS + 1, np.uint64)
    for i in range(piece.size):
        positions[piece[i]] |= one << np.uint64(i)
    last = one << np.uint64(piece.size - 1)
    # The bits say where the current column of the table of distances goes up, and down, by one.
    up, down = ~np.uint64(0), np.uint64(0)
    distance = best = piece.size
    for letter in gene:
        equal = positions[BASE_CODES[letter]] | down
        diagonal = (((equal & up) + up) ^ up) | equal
        rises, falls = down | ~(diagonal | up), up & diagonal
        distance += ((rises & last) != 0) - ((falls & last) != 0)
        best = min(best, distance)
        rises, falls = rises << one, falls << one
        up, down = falls | ~(diagonal | rises), rises & diagonal
    return best


@kernel()
def _identity(bases: np.ndarray, gene: np.ndarray) -> tuple[float, int]:
    start = aligned = edits = 0
    for end in range(bases.size + 1):
        if end < bases.size and bases[end] != AMBIGUOUS:
            continue
        length = end - start
        # A stretch shorter than a k-mer matches any gene somewhere.
        n_pieces = -(-length // _WORD) if length >= KMER_SIZE else 0
        for i in range(n_pieces):
            piece = bases[start + length * i // n_pieces : start + length * (i + 1) // n_pieces]
            aligned += piece.size
            edits += _edit_distance(piece, gene)
        start = end + 1
    return (aligned - edits) / max(1, aligned), aligned


@kernel()
def _identities(
    sequences: tuple, genes: tuple, enough: float, identity: np.ndarray, aligned: np.ndarray
) -> None:
    text, starts, ends = sequences
    gene_text, gene_starts, gene_ends = genes
    for i in range(starts.size):
        gene = gene_text[gene_starts[i] : gene_ends[i]]
        length = ends[i] - starts[i]
        bases, other_strand = np.empty(length, np.uint8), np.empty(length, np.uint8)
        for j in range(length):
            bases[j] = base = BASE_CODES[text[starts[i] + j]]
            other_strand[length - 1 - j] = base if base == AMBIGUOUS else 3 - base
        identity[i], aligned[i] = _identity(bases, gene)
        if identity[i] < enough:
            identity[i] = max(identity[i], _identity(other_strand, gene)[0])


def identities(
    batch: SequenceBatch, genes: SequenceBatch, enough: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each sequence's identity to the gene of its row, and the number of bases behind it.

    The other strand is tried unless the first reaches the identity `enough`.
    """
    identity, aligned = np.empty(len(batch)), np.empty(len(batch), np.int64)
    sequences, targets = ((each.data, each.starts, each.ends) for each in (batch, genes))
    _identities(sequences, targets, enough, identity, aligned)
    return identity, aligned
