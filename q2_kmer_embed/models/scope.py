"""Which samples a lasso or DectICO can predict: those that are like its training samples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..support.errors import require
from .community import Community
from .settings import Settings
from .target import Target

# Reads of one length allow this many bases either way, so that one base of trimming shows.
_LEAST_SLACK = 0.5
# Communities are compared on this many features (of a table, the commonest) and samples.
_FEATURES, _SAMPLES = 2048, 120
# How far the training samples lie from their neighbours is this quantile in the most varied class,
# on up to so many samples of each.
_TYPICAL, _MEASURED = 0.9, 300
# A new sample may lie this many times as far. Embeddings give rare organisms more weight than
# k-mer frequencies and ICO do, so one bloom or another laboratory moves them further.
_FARTHEST = {"frequencies": 1.3, "log": 1.7, "mean": 3.3}
# A sample needs a neighbour for so many samples of the smallest class, so that a few stray
# training samples, such as mouths labelled as stool, vouch for no others.
_SAMPLES_A_NEIGHBOUR = 10
# A table with under this fraction of its counts in training features has other organisms.
_STRAY = 0.02
# A table is dense, as one of short k-mers is, if this fraction of its cells have counts.
_DENSE = 0.6
# Fewer training samples than this do not show how far apart their kind can lie.
_LEAST_NEIGHBOURS = 10


class Seen(NamedTuple):
    """Some samples: the model's `values`, and for a table its `counts` of the same features.

    `depths` has a table's totals, or else the reads, and `lengths` the mean length of what was
    counted of a read. NaN is what is not known.
    """

    values: np.ndarray
    counts: sparse.csr_array | None
    depths: np.ndarray
    lengths: np.ndarray

    def points(self, columns: np.ndarray) -> np.ndarray:
        """Where communities are compared; the roots of frequencies hardly depend on depth."""
        if self.counts is None:
            return self.values[:, columns]
        frequencies = self.counts[:, columns].toarray() / self.depths[:, None]
        return np.sqrt(frequencies, dtype=np.float32)


def _distances(points: np.ndarray, others: np.ndarray, metric: str) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(points, others, metric)


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, rows.size - 1, min(most, rows.size)).astype(int)]


def _related(target: Target, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which pairs share a study, or else a group, or else are one sample."""
    for units in (target.study, target.groups):
        if units is not None and np.unique(units[others]).size > 1:
            return units[rows, None] == units[others]
    return rows[:, None] == others


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Some training samples, times `factors`; `needed` of them must lie within `reach`."""

    points: np.ndarray
    factors: np.ndarray
    reach: float
    metric: str = "euclidean"
    needed: int = 1

    @classmethod
    def fit(cls, values: np.ndarray, target: Target, farthest: float) -> "Neighbours":
        members = [np.flatnonzero(target.y == name) for name in np.unique(target.y)]
        kept = [_evenly(own, max(2, _SAMPLES // len(members))) for own in members]
        rows, needed = np.concatenate(kept), 1 + min(map(len, kept)) // _SAMPLES_A_NEIGHBOUR
        # A bloom moves a few features far, and another habitat moves them all. Squares would
        # confuse the two.
        metric, typical = "cityblock", []
        for own in members:
            measured = _evenly(own, _MEASURED)
            distances = _distances(values[measured], values[rows], metric)
            # A new sample has no neighbour of its own subject or study, so neither may these.
            distances[_related(target, measured, rows)] = np.nan
            nearest = np.nanmax(np.sort(distances)[:, :needed], axis=1)
            typical.append(np.quantile(nearest, _TYPICAL))
        # A few samples understate how varied their kind is.
        reach = float(farthest * max(typical) * (1 + 3 / len(target)))
        return cls(values[rows], np.ones(values.shape[1], np.float32), reach, metric, needed)

    def too_far(self, values: np.ndarray) -> np.ndarray:
        distances = _distances(values * self.factors, self.points, self.metric)
        return (distances <= self.reach).sum(axis=1) < self.needed


@dataclass(frozen=True, eq=False)
class Scope:
    """A sample needs `least_depth` usable counts or reads, and a counted length within `lengths`.

    On the features `columns` it must be near the `neighbours`, and a table must be of the
    `community`. A sparse table has no neighbours, since the bloom of any rare organism would put
    an ordinary sample far away. Under half of the `usual_depth`, a sample is odd for want of reads.
    """

    least_depth: float
    usual_depth: float
    lengths: tuple[float, float] | None
    columns: np.ndarray
    neighbours: Neighbours | None
    community: Community | None

    def __post_init__(self) -> None:
        require(
            self.neighbours is None
            or self.columns.shape
            == self.neighbours.factors.shape
            == self.neighbours.points.shape[1:],
            "The training samples must have the features that they are compared on.",
        )

    @classmethod
    def fit(
        cls, seen: Seen, target: Target, least_depth: float, usual_depth: float, pooling: str | None
    ) -> "Scope":
        """`pooling` is that of an embedding, and None for other features."""
        lengths = None
        if not np.isnan(seen.lengths).any():
            slack = max(_LEAST_SLACK, 2 * float(seen.lengths.std()))
            lengths = float(seen.lengths.min()) - slack, float(seen.lengths.max()) + slack
        n_features, community = seen.values.shape[1], None
        columns = _evenly(np.arange(n_features), _FEATURES)
        if seen.counts is not None:
            columns = np.sort(
                np.argsort(-(1 / seen.depths) @ seen.counts, kind="stable")[:_FEATURES]
            )
            counts = seen.counts[:, columns].toarray()
            community = Community.fit(counts, seen.depths, target.y, Settings.least_familiarity)
        points = seen.points(columns)
        dense = seen.counts is None or np.mean(points > 0) >= _DENSE
        neighbours = None
        if dense and len(target) >= _LEAST_NEIGHBOURS:
            neighbours = Neighbours.fit(points, target, _FARTHEST[pooling or "frequencies"])
        return cls(least_depth, usual_depth, lengths, columns, neighbours, community)

    def refusals(self, seen: Seen) -> np.ndarray:
        """Why each sample gets no prediction, or an empty text."""
        from .predicting import FEW_READS, OTHER_COMMUNITY, OTHER_LENGTH

        usable, foreign = seen.depths, np.zeros(seen.depths.size, bool)
        if self.neighbours:
            foreign |= self.neighbours.too_far(seen.points(self.columns))
        if self.community and seen.counts is not None:
            usable, counts = seen.counts.sum(axis=1), seen.counts[:, self.columns].toarray()
            foreign |= self.community.familiarity(counts, seen.depths) < self.community.least
        low, high = self.lengths or (0, np.inf)
        stray = (seen.depths >= self.least_depth) & (usable < _STRAY * seen.depths)
        few = (usable < self.least_depth) | (foreign & (2 * seen.depths < self.usual_depth))
        causes = {
            FEW_READS: few & ~stray,
            OTHER_LENGTH: (seen.lengths < low) | (seen.lengths > high),
            OTHER_COMMUNITY: foreign | stray,
        }
        return np.select(list(causes.values()), list(causes), "")
