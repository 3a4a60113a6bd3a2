"""Telling whether a sample is of the kind of community that a model was trained on.

A sample's familiarity is the fraction of its k-mers' log abundance that stays within what is usual
for each k-mer in some class. A gut that has lost most of its organisms is still familiar, since
what it has belongs there. A mouth is not, though the gut holds traces of all of it.
"""

from dataclasses import dataclass

import numpy as np

from ..support.errors import require

# Usual is up to this quantile of a class. Abundances count from about this fraction of the reads.
_USUAL, _RARE = 0.75, 0.002
# A k-mer that this fraction of the reads have is conserved, and says little of the community.
_CONSERVED, _CONSERVED_WEIGHT = 0.1, 0.02
# Whatever the settings say, no more than this fraction of the training samples are unfamiliar.
_ODD = 0.01
_SAMPLES, _SAMPLES_A_CLASS = 400, 40


def _logs(totals: np.ndarray, reads: np.ndarray) -> np.ndarray:
    return np.log1p(totals / np.maximum(_RARE * reads[:, None], 1e-30).astype(np.float32))


def _usual(logs: np.ndarray, strata: np.ndarray) -> np.ndarray:
    by_class = (np.sort(np.ascontiguousarray(logs[strata == name].T)) for name in np.unique(strata))
    return np.max([x[:, int(np.ceil(_USUAL * (x.shape[1] - 1)))] for x in by_class], axis=0)


def _familiarity(logs: np.ndarray, usual: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # With the 1, a sample that has none of the k-mers is unfamiliar.
    return np.minimum(logs, usual) @ weights / (logs @ weights + 1)


@dataclass(frozen=True, eq=False)
class Community:
    """Each k-mer's `usual` log abundance and its weight, and the `least` familiarity to predict."""

    usual: np.ndarray
    weights: np.ndarray
    least: float

    def __post_init__(self) -> None:
        require(self.usual.shape == self.weights.shape, "Each k-mer needs its usual abundance.")

    @classmethod
    def fit(
        cls, totals: np.ndarray, reads: np.ndarray, strata: np.ndarray, fraction: float
    ) -> "Community":
        """The limit is a `fraction` of the median familiarity, each half judged by the other."""
        members = [np.flatnonzero(strata == name) for name in np.unique(strata)]
        most = max(_SAMPLES // len(members), _SAMPLES_A_CLASS)
        rows = np.concatenate([own[:: -(-own.size // most)] for own in members])
        logs, strata = _logs(totals[rows], reads[rows]), strata[rows]
        abundances = (1 / reads[rows]) @ totals[rows] / rows.size
        weights = np.where(abundances < _CONSERVED, 1, _CONSERVED_WEIGHT).astype(np.float32)
        halves = slice(0, None, 2), slice(1, None, 2)
        judged = np.concatenate(
            [
                _familiarity(logs[a], _usual(logs[b], strata[b]), weights)
                for a, b in (halves, halves[::-1])
            ]
        )
        # A few samples understate how varied their kind is.
        lowest = np.quantile(judged, _ODD) * rows.size / (rows.size + 10)
        return cls(_usual(logs, strata), weights, float(min(fraction * np.median(judged), lowest)))

    def familiarity(self, totals: np.ndarray, reads: np.ndarray) -> np.ndarray:
        return _familiarity(_logs(totals, reads), self.usual, self.weights)
