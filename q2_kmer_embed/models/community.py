"""Telling whether a sample is of the kind of community that a model was trained on.

A sample's familiarity is the fraction of its k-mers' log abundance that stays within what is usual
for each k-mer in some class. A gut that has lost most of its organisms is still familiar, since
what it has belongs there. A mouth is not, though the gut holds traces of all of it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..support.errors import require

# Usual is up to this quantile of a class. Abundances count from about this fraction of the reads.
_USUAL, _RARE = 0.6, 0.002
# A k-mer that this fraction of the reads have is conserved, and says little of the community.
_CONSERVED, _CONSERVED_WEIGHT = 0.1, 0.02
# Whatever the settings say, no more than this fraction of any class are unfamiliar in training.
_ODD = 0.015
_SAMPLES, _SAMPLES_A_CLASS = 400, 40


def _usual(abundances: np.ndarray, strata: np.ndarray) -> np.ndarray:
    by_class = (np.sort(abundances[strata == name].T.copy()) for name in np.unique(strata))
    return np.max([x[:, int(np.ceil(_USUAL * (x.shape[1] - 1)))] for x in by_class], axis=0)


def _abundances(totals: np.ndarray, reads: np.ndarray) -> np.ndarray:
    return np.divide(totals, np.maximum(reads, 1e-9)[:, None], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Community:
    """Each k-mer's `usual` abundance and its weight, and the `least` familiarity to predict.

    Organisms that training never had show only in how few of the model's k-mers their reads have.
    Familiarity falls in proportion once that is under `kmers_a_read`, the training median.
    """

    usual: np.ndarray
    weights: np.ndarray
    rare: float
    kmers_a_read: float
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
        abundances, strata = _abundances(totals[rows], reads[rows]), strata[rows]
        weights = np.where(abundances.mean(axis=0) < _CONSERVED, 1, _CONSERVED_WEIGHT).astype(
            np.float32
        )
        kmers_a_read = float(np.median(abundances.sum(axis=1)))
        whole = cls(_usual(abundances, strata), weights, _RARE, kmers_a_read, 0.0)

        judged, even, odd = np.empty(rows.size), slice(0, None, 2), slice(1, None, 2)
        for some, others in (even, odd), (odd, even):
            half = replace(whole, usual=_usual(abundances[others], strata[others]))
            judged[some] = half.familiarity(totals[rows[some]], reads[rows[some]])
        lowest = min(np.quantile(judged[strata == name], _ODD) for name in np.unique(strata))
        # A few samples understate how varied their kind is.
        lowest *= rows.size / (rows.size + 10)
        return replace(whole, least=float(min(fraction * np.median(judged), lowest)))

    def familiarity(self, totals: np.ndarray, reads: np.ndarray) -> np.ndarray:
        abundances = _abundances(totals, reads)
        logs, usual = (np.log1p(x / np.float32(self.rare)) for x in (abundances, self.usual))
        known = np.minimum(1, abundances.sum(axis=1) / max(self.kmers_a_read, 1e-9))
        return known * (np.minimum(logs, usual) @ self.weights) / (logs @ self.weights + 1e-9)
