"""What a learner is to predict, and which samples belong together."""

from dataclasses import dataclass

import numpy as np

from ..support.errors import require
from .folds import Split, inner_folds
from .weights import numbered, sample_weights


@dataclass(frozen=True, eq=False)
class Target:
    """`y` has each sample's position in `classes`, or without classes its number.

    `groups` and `study` number the samples' groups and studies in any way.
    """

    y: np.ndarray
    classes: tuple[str, ...]
    groups: np.ndarray
    study: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(
            self.y.shape == self.groups.shape == (self.y.size,)
            and (self.study is None or self.study.shape == self.y.shape)
            and (
                np.isin(self.y, range(len(self.classes))) if self.classes else np.isfinite(self.y)
            ).all(),
            "Each sample must have one class or number, and one group.",
        )

    def __len__(self) -> int:
        return self.y.size

    def take(self, rows: np.ndarray) -> "Target":
        """A single study is no different from none."""
        study = None if self.study is None else numbered(self.study[rows])
        several = study is not None and study.any()
        return Target(self.y[rows], self.classes, self.groups[rows], study if several else None)

    @property
    def strata(self) -> np.ndarray:
        """What weights and folds are balanced over: the classes, or for a number nothing."""
        return self.y if self.classes else np.zeros(len(self), int)

    @property
    def values(self) -> np.ndarray:
        """Each sample's class by name, or its number."""
        return np.array(self.classes, object)[self.y] if self.classes else self.y

    @property
    def weights(self) -> np.ndarray:
        return sample_weights(self.strata, self.study)

    def inner_folds(self, most: int, random_state: int) -> list[Split]:
        return inner_folds(self.strata, self.groups, most, random_state, self.study)
