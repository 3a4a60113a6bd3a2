"""Where long k-mers lie along the training amplicon, and which stretch of it a sample covers.

No alignment or reference is needed. Sequences are placed by the k-mers that they share with those
placed before, on either strand.
"""

from typing import NamedTuple

import numpy as np

from ...representations.stats import safe_divide
from ...sequences.codes import canonical
from ...sequences.samples import TableSamples
from ...sequences.scan import scan
from ...sequences.tally import KmerIndex
from .records import LONG
from .sketch import kept_places

_MOST_BASES = 1 << 22
_ROUNDS = 5
# Shotgun reads do not gather on one stretch, so few of their k-mers get a place.
_LEAST_PLACED = 0.25
# Chance matches make up less than this share of a sample's k-mers at either end.
_STRAY = 0.02
# Windows start and end on a grid, so that a cohort needs only a few models.
_STEPS, _LEAST_STEP = 24, 8
_MATE = 0.2


def place_kmers(table: TableSamples, codes: np.ndarray, prevalence: np.ndarray) -> np.ndarray:
    """The position in bases of each long k-mer among these samples' sequences, or -1."""
    order = np.argsort(-table.counts.count_nonzero(axis=0), kind="stable")
    lengths = table.sequences.batch.lengths[order]
    batch = table.sequences.batch.take(order[np.cumsum(lengths) - lengths < _MOST_BASES])
    scanned, offsets = scan(batch, LONG)
    places = kept_places(scanned, LONG)
    if not places.size:
        return np.full(codes.size, -1, np.int32)

    # One entry for each k-mer of each sequence.
    sequence = np.searchsorted(offsets, places, side="right") - 1
    along, merged = places - offsets[sequence], canonical(scanned[places], LONG)
    sign = np.where(merged == scanned[places], 1, -1)
    distinct, kmer, copies = np.unique(merged, return_inverse=True, return_counts=True)
    # Conserved k-mers count most, since a rare one may be shared by chance.
    trust = copies[kmer]

    start, direction = np.zeros((2, len(batch)))
    direction[np.bincount(sequence, trust).argmax()] = 1
    for _ in range(_ROUNDS):
        heading = direction[sequence]
        placed = np.abs(heading)
        total = np.bincount(kmer, placed * (start[sequence] + heading * along))
        position = safe_divide(total, np.bincount(kmer, placed))
        strand = np.sign(np.bincount(kmer, heading * sign))
        votes = trust * sign * strand[kmer]
        direction = np.sign(np.bincount(sequence, votes, len(batch)))
        agreeing = np.maximum(votes * direction[sequence], 0)
        total = np.bincount(sequence, agreeing * (position[kmer] - direction[sequence] * along))
        start[: total.size] = safe_divide(total, np.bincount(sequence, agreeing))

    found = np.where(strand != 0, np.rint(position - position.min()), -1)
    positions = np.append(found, -1)[KmerIndex(distinct, LONG).rows(codes)].astype(np.int32)
    if prevalence @ (positions >= 0) < _LEAST_PLACED * prevalence.sum():
        positions[:] = -1
    return positions


class Window(NamedTuple):
    """The k-mers from `start` to `stop`, and perhaps those that have no place."""

    start: float = 0
    stop: float = np.inf
    unplaced: bool = True

    def holds(self, positions: np.ndarray) -> np.ndarray:
        inside = (positions >= self.start) & (positions <= self.stop)
        return np.where(positions < 0, self.unplaced, inside)


class Amplicon:
    """The k-mers' positions, and the share of the training samples that have each."""

    def __init__(self, positions: np.ndarray, prevalence: np.ndarray) -> None:
        self._positions, self._prevalence = positions, prevalence
        self._unplaced = positions < 0
        self._order = np.argsort(positions, kind="stable")[np.count_nonzero(self._unplaced) :]
        self._usual = prevalence**2
        self._first, self._last = self._ends(self._usual) if self._order.size else (0, 0)

    def _ends(self, weights: np.ndarray) -> list[int]:
        cumulative = np.cumsum(weights[self._order])
        ranks = np.searchsorted(cumulative, np.array([_STRAY, 1 - _STRAY]) * cumulative[-1])
        return self._positions[self._order[ranks]].tolist()

    def window(self, present: np.ndarray) -> Window:
        """The stretch that a sample covers, from which of the k-mers it has."""
        has, usual, unplaced = present * self._prevalence, self._usual, self._unplaced
        if not has[self._order].any():
            return Window(start=np.inf)
        start, stop = self._ends(has)
        step = max(_LEAST_STEP, (self._last - self._first) // _STEPS)
        late, early = start - self._first > 1.5 * step, self._last - stop > 1.5 * step
        window = Window(
            start // step * step if late else 0,
            max(stop // step * step, start) if early else np.inf,
            unplaced=False,
        )
        # Many k-mers without a place are those of a second mate that does not overlap the first.
        inside = window.holds(self._positions)
        expected = usual[unplaced].sum() * has[inside].sum() / usual[inside].sum()
        many = usual[unplaced].sum() > _MATE * usual.sum()
        return window._replace(unplaced=bool(many and has[unplaced].sum() > _MATE * expected))

    def coverage(self, window: Window) -> float:
        """The share of a typical training sample's k-mers that lie in the window."""
        return float(self._usual @ window.holds(self._positions) / self._usual.sum())
