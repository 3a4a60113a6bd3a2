"""Where each sequence lies along the gene that a study sequenced, without alignment or reference.

The commonest sequences are laid along one axis by the long k-mers that they share, on either
strand. Those k-mers are then anchors, by which any sequence is located and cut.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..sequences.batch import SequenceBatch
from ..support.errors import require

# Long enough to belong to one place in a gene; odd, so that no k-mer is its own mirror.
ANCHOR = 13
# Positions beyond this length are no amplicon's, but those of genomes.
_LONGEST = 20_000

type Stretch = tuple[tuple[int, int], ...]
"""Spans of the map, as `(start, stop)`; mates that do not overlap have one each."""


class Anchors(NamedTuple):
    """The anchors that agree on where a sequence lies; sequence `i` has `offsets[i]:offsets[i+1]`.

    `along` counts bases into the sequence as it reads on the map's strand, and ascends.
    """

    along: np.ndarray
    positions: np.ndarray
    offsets: np.ndarray
    turned: np.ndarray


@dataclass(frozen=True, eq=False)
class Located:
    """Sequences with their anchors. One that is not `placed` has an empty span."""

    batch: SequenceBatch
    anchors: Anchors

    @property
    def placed(self) -> np.ndarray:
        return np.diff(self.anchors.offsets) > 0

    @cached_property
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Where on the map each sequence starts and stops."""
        along, positions, offsets, _ = self.anchors
        shifts = positions - along
        stops = shifts[offsets[1:] - 1] + self.batch.lengths
        return shifts[offsets[:-1]] * self.placed, stops * self.placed

    def cut(self, stretch: Stretch) -> SequenceBatch:
        """The part of each sequence that lies in the stretch, which may be empty.

        Only anchors within the stretch decide, so the cut is the same however it was trimmed.
        """
        from .anchoring import cut_points

        first, last = cut_points(
            self.anchors, self.batch.lengths, np.array(stretch, np.int64).reshape(-1, 2)
        )
        return SequenceBatch(self.batch.data, self.batch.starts + first, self.batch.starts + last)


@dataclass(frozen=True, eq=False)
class GeneMap:
    """Each anchor's position, and whether its code spells it on the map's strand (1) or not."""

    codes: np.ndarray
    positions: np.ndarray
    strands: np.ndarray

    def __post_init__(self) -> None:
        require(
            self.codes.dtype == np.uint32
            and self.codes.shape == self.positions.shape == self.strands.shape == (self.codes.size,)
            and np.all((self.positions >= 0) & (self.positions < _LONGEST)),
            "Each anchor of the gene needs a position and a strand.",
        )

    @property
    def length(self) -> int:
        """With room for the bases that follow the last anchor."""
        return int(self.positions.max(initial=0)) + 4 * ANCHOR

    @classmethod
    def fit(cls, batch: SequenceBatch, prevalence: np.ndarray) -> "GeneMap | None":
        """None where most sequences do not gather on one stretch, as with shotgun reads."""
        from .anchoring import lay_out

        codes, axis = lay_out(batch, prevalence)
        if not codes.size or axis.positions.max() >= _LONGEST:
            return None
        return cls(codes, axis.positions, axis.strands)

    def locate(self, batch: SequenceBatch) -> Located:
        from .anchoring import find_anchors

        return Located(batch, find_anchors(batch, self))
