"""Which samples a lasso or DectICO can predict: those that are like its training samples."""

from dataclasses import dataclass

import numpy as np

# Reads of one length allow this many bases either way, so that one base of trimming shows.
_LEAST_SLACK = 0.5


def length_limits(lengths: np.ndarray) -> tuple[float, float]:
    slack = max(_LEAST_SLACK, 2 * float(lengths.std()))
    return float(lengths.min()) - slack, float(lengths.max()) + slack


@dataclass(frozen=True, eq=False)
class Scope:
    """A sample needs `least_depth` usable counts of a table, or reads behind other features.

    The mean length of what was counted of its reads must lie within `lengths`, if that is known.
    """

    least_depth: float
    lengths: tuple[float, float] | None = None

    def refusals(self, depths: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Why each sample gets no prediction, or an empty text. NaN is what is not known."""
        from .predicting import FEW_READS, OTHER_LENGTH

        low, high = self.lengths or (0, np.inf)
        causes = {
            FEW_READS: depths < self.least_depth,
            OTHER_LENGTH: (lengths < low) | (lengths > high),
        }
        return np.select(list(causes.values()), list(causes), "")
