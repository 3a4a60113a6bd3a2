"""Which samples a lasso or DectICO can predict: those that are like its training samples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..support.errors import require
from .community import Community
from .settings import Settings

# Reads of one length allow this many bases either way, so that one base of trimming shows.
_LEAST_SLACK = 0.5
# Communities are compared on this many features (of a table, the commonest) and samples.
_FEATURES, _SAMPLES = 2048, 120
# A sample may lie this many times as far from its nearest training sample as all but a few of
# those do from theirs. Guts of another laboratory reach about 1.3, and mouths start near 2.
_FARTHEST, _ODD = 1.5, 0.02
# A table with under this fraction of its counts in training features has other organisms.
_STRAY = 0.02
# A table is dense, as one of short k-mers is, if this fraction of its cells have counts.
_DENSE = 0.8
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


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    from sklearn.metrics.pairwise import euclidean_distances

    return euclidean_distances(points.astype(float), others.astype(float))


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Some training samples, times `factors`; a sample must lie within `reach` of one."""

    points: np.ndarray
    factors: np.ndarray
    reach: float

    @classmethod
    def fit(cls, values: np.ndarray, y: np.ndarray) -> "Neighbours":
        deviations = values.std(axis=0)
        # The addition keeps a feature that hardly varies from deciding the distance.
        factors = 1 / np.maximum(deviations + deviations.mean() / 10, 1e-12)
        members = [np.flatnonzero(y == name) for name in np.unique(y)]
        most = max(2, _SAMPLES // len(members))
        rows = np.concatenate([own[:: -(-own.size // most)] for own in members])
        distances = _distances(values * factors, values[rows] * factors)
        distances[rows, np.arange(rows.size)] = np.inf
        far = np.quantile(distances.min(axis=1), 1 - _ODD, method="higher")
        # A few samples understate how varied their kind is.
        return cls(values[rows] * factors, factors, float(_FARTHEST * far * (1 + 5 / len(y))))

    def too_far(self, values: np.ndarray) -> np.ndarray:
        return _distances(values * self.factors, self.points).min(axis=1) > self.reach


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
    def fit(cls, seen: Seen, y: np.ndarray, least_depth: float, usual_depth: float) -> "Scope":
        lengths = None
        if not np.isnan(seen.lengths).any():
            slack = max(_LEAST_SLACK, 2 * float(seen.lengths.std()))
            lengths = float(seen.lengths.min()) - slack, float(seen.lengths.max()) + slack
        n_features, community = seen.values.shape[1], None
        columns = np.arange(0, n_features, -(-n_features // _FEATURES))
        if seen.counts is not None:
            columns = np.sort(
                np.argsort(-(1 / seen.depths) @ seen.counts, kind="stable")[:_FEATURES]
            )
            counts = seen.counts[:, columns].toarray()
            community = Community.fit(counts, seen.depths, y, Settings.least_familiarity)
        points = seen.points(columns)
        dense = seen.counts is None or np.mean(points > 0) >= _DENSE
        neighbours = Neighbours.fit(points, y) if dense and len(y) >= _LEAST_NEIGHBOURS else None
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
