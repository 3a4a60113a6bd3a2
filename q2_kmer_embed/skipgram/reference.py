"""Preparing reference sequences for training: one strand, bounded lengths and k-mer counts."""

import numpy as np
from scipy import sparse

from ..sequences.batch import SequenceBatch, reverse_complement
from ..sequences.codes import other_strand
from ..sequences.scan import scan
from ..sequences.tally import Tally

# gensim ignores what follows the 10,000th word of a sentence, and half of that takes it about as
# long as Ctrl-C should.
MAX_PIECE_KMERS = 5000
_STRAND_K = 10
_STRAND_ROUNDS = 5
_STRAND_Z = 4


def count_kmers(batch: SequenceBatch, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The codes that occur, ascending, and their counts."""
    tally = Tally(k)
    for chunk in map(batch.take, batch.pieces()):
        tally.add(*scan(chunk, k))
    codes, counts = tally.result()
    return codes, counts.astype(np.int64)


def cut(batch: SequenceBatch, k: int) -> SequenceBatch:
    """Pieces that hold every k-mer of these gapless sequences once, and none too many."""
    kmers = np.maximum(batch.lengths - (k - 1), 0)
    pieces = -(-kmers // MAX_PIECE_KMERS)
    owner = np.repeat(np.arange(len(batch)), pieces)
    number = np.arange(owner.size) - (np.cumsum(pieces) - pieces)[owner]
    starts, stops = (
        batch.starts[owner] + kmers[owner] * i // pieces[owner] for i in (number, number + 1)
    )
    return SequenceBatch(batch.data, starts, stops + (k - 1))


def _against_majority(batch: SequenceBatch) -> np.ndarray:
    """Which sequences are made of k-mers that are clearly commoner on the other strand.

    A likelihood under the reference's own counts would keep a reversed clade as it is, since
    its members vouch for each other. So only k-mers that occur on both strands vote.
    """
    codes, counts = count_kmers(batch, _STRAND_K)
    table = np.bincount(codes, counts, 4**_STRAND_K)
    mirrored = table[other_strand(codes, _STRAND_K)]
    lead = np.where(mirrored > 0, mirrored - counts, 0)
    votes = np.zeros((table.size, 2), np.float32)
    votes[codes] = np.column_stack([lead, lead**2])
    against = []
    for chunk in map(batch.take, batch.pieces()):
        found, offsets = scan(chunk, _STRAND_K)
        content = (np.ones(found.size, np.float32), found.view(np.int32), offsets)
        total, squares = (sparse.csr_array(content, (len(chunk), table.size)) @ votes).T
        against.append(total > _STRAND_Z * np.sqrt(squares))
    return np.concatenate(against)


def _turn(batch: SequenceBatch, which: np.ndarray) -> SequenceBatch:
    turned = SequenceBatch.of(map(reverse_complement, batch.take(which).texts()))
    starts, ends = batch.starts.copy(), batch.ends.copy()
    starts[which], ends[which] = turned.starts + batch.data.size, turned.ends + batch.data.size
    return SequenceBatch(np.concatenate([batch.data, turned.data]), starts, ends)


def on_one_strand(batch: SequenceBatch) -> tuple[SequenceBatch, float]:
    """The sequences with the minority turned to the majority's strand, and the share turned."""
    oriented, turned = batch, np.zeros(len(batch), bool)
    # Where the split is nearly even, each round sharpens the majority for the next.
    for _ in range(_STRAND_ROUNDS):
        against = _against_majority(oriented)
        if not against.any():
            break
        turned ^= against
        if turned.mean() > 0.5:
            turned = ~turned
        oriented = _turn(batch, turned)
    return oriented, float(turned.mean())
