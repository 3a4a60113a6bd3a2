"""Skip-gram with negative sampling as gensim defines it, and its loss on held-out sequences."""

from typing import NamedTuple

import numpy as np

from ..sequences.batch import SequenceBatch
from ..sequences.scan import scan
from ..sequences.tally import KmerIndex
from .settings import Settings

# Pairs are scored in groups that share their negatives, so that a group is one matrix product.
_GROUP = 64


class Stream(NamedTuple):
    """Vocabulary rows in order, with positions that put two sequences over a window apart."""

    rows: np.ndarray
    positions: np.ndarray

    def where(self, kept: np.ndarray) -> "Stream":
        chosen = np.flatnonzero(kept)
        return Stream(self.rows[chosen], self.positions[chosen])


class Objective:
    """Which pairs of a vocabulary's k-mers count, how much, and against which negatives."""

    def __init__(self, settings: Settings, codes: np.ndarray, counts: np.ndarray) -> None:
        self.settings, self.codes, self.counts = settings, codes, counts
        self.index = KmerIndex(codes, settings.kmer_size)
        excess = counts / ((settings.sample or 1) * counts.sum())
        # The last entry is for row -1, a k-mer outside the vocabulary.
        self._kept = np.append((np.sqrt(excess) + 1) / excess, 0).astype(np.float32)
        noise = np.cumsum(counts**0.75)
        self._noise = noise[:-1] / noise[-1]

    def stream(self, batch: SequenceBatch, rng: np.random.Generator) -> Stream:
        """The k-mers that are left once frequent ones are thinned; the others close ranks."""
        codes, offsets = scan(batch, self.settings.kmer_size)
        rows = self.index.rows(codes)
        kept = np.flatnonzero(rng.random(rows.size, np.float32) < self._kept[rows])
        lengths = np.diff(np.searchsorted(kept, offsets))
        gaps = np.repeat(np.arange(len(batch)) * self.settings.window, lengths)
        return Stream(rows[kept], (np.arange(kept.size) + gaps).astype(np.int32))

    def negatives(self, sets: int, size: int, rng: np.random.Generator) -> np.ndarray:
        """Sets of rows that follow count^0.75, each stratified over the vocabulary."""
        quantiles = (np.arange(size) + rng.random((sets, size))) / size
        return np.searchsorted(self._noise, quantiles).astype(np.int32)


class HeldOutLoss:
    """The mean of -log σ(w·c) - negative · E log σ(-w·c') over one fixed draw of pairs.

    A window that shrinks at random holds a context at distance d with a chance in proportion to
    window + 1 - d, so pairs are drawn with that weight. `size` is how many were found.
    """

    def __init__(
        self, objective: Objective, stream: Stream, draws: int, rng: np.random.Generator
    ) -> None:
        window, length = objective.settings.window, stream.rows.size
        draws = draws if length else 0
        weights = np.arange(window, 0, -1)
        distances = 1 + rng.choice(window, draws, p=weights / weights.sum())
        distances *= rng.choice([-1, 1], draws)
        centres = rng.integers(max(length, 1), size=draws)
        wanted = stream.positions[centres] + distances
        contexts = np.searchsorted(stream.positions[:-1], wanted)
        found = stream.positions[contexts] == wanted
        self.size = int(found.sum())
        self._centres, self._contexts = stream.rows[centres[found]], stream.rows[contexts[found]]
        self._negatives = objective.negatives(-(-self.size // _GROUP), _GROUP, rng)
        self._negative = objective.settings.negative

    def __call__(self, inputs: np.ndarray, outputs: np.ndarray) -> float:
        total = 0.0
        for first, negatives in zip(range(0, self.size, _GROUP), self._negatives, strict=True):
            group = slice(first, first + _GROUP)
            centres = inputs[self._centres[group]]
            total += _softplus(-np.einsum("ij,ij->i", centres, outputs[self._contexts[group]]))
            total += _softplus(centres @ outputs[negatives].T) * self._negative / _GROUP
        return total / self.size


def _softplus(x: np.ndarray) -> float:
    """The sum of -log σ(-x), several times faster than by `logaddexp`."""
    return float((np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))).sum())
