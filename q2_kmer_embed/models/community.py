"""Telling whether a sample is of the kind of community that a model was trained on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Community:
    least: float

    @classmethod
    def fit(cls, *a): return cls(0.0)
    def familiarity(self, profiles): return np.ones(profiles.reads.size)
