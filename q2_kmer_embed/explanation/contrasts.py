"""Comparing a class with the other classes, or high numbers with low ones, within each study."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..evaluation.permutation import N_PERMUTATIONS
from ..models.weights import numbered, sample_weights


def summing(codes: np.ndarray, weights: np.ndarray | None = None) -> sparse.csr_array:
    """The matrix that adds up the rows with each code."""
    weights = np.ones(codes.size) if weights is None else weights
    return sparse.csr_array((weights, (codes, np.arange(codes.size))))


def _averaging(codes: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    return summing(codes, weights / np.bincount(codes, weights)[codes])


def _shuffled(blocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Permutations, as rows, that keep each position within its block."""
    orders = np.empty((N_PERMUTATIONS, blocks.size), np.int32)
    keys = blocks + rng.random(orders.shape)
    orders[:, np.argsort(blocks, kind="stable")] = keys.argsort(axis=1)
    return orders


class Contrasts:
    """`weights[name] @ x` is the weighted slope of `x` on the target `name`, within studies.

    For a class that is the mean in its samples less that in the other classes, which weigh the
    same. For a number it is the change for one standard deviation. A target that varies within no
    study has no weights.

    `samples` has the `truth`, `group` and `study` of the `rows` that are compared. `name` is that
    of the number, if there are no `classes`.
    """

    def __init__(
        self, samples: pd.DataFrame, rows: np.ndarray, classes: tuple[str, ...], name: str
    ) -> None:
        truth = samples["truth"].to_numpy()
        self.rows, self.study = rows, numbered(samples["study"].to_numpy(str))
        self.groups = numbered(numbered(samples["group"].to_numpy(str)) * rows.size + self.study)
        strata = numbered(truth) if classes else np.zeros(rows.size, int)
        balance = sample_weights(strata, self.study)
        self._means = _averaging(self.study, balance)
        targets = {x: (truth == x).astype(float) for x in classes} or {
            name: truth.astype(float) / (truth.std() or 1)
        }
        centred = {x: self.centred(target).round(12) for x, target in targets.items()}
        self.targets = {x: target for x, target in centred.items() if target.any()}
        self.weights = {x: balance * t / (balance @ t**2) for x, t in self.targets.items()}

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less the mean of each study."""
        return values - (self._means @ values)[self.study]

    @cached_property
    def _orders(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        studies = self.study[np.unique(self.groups, return_index=True)[1]]
        return _shuffled(studies, rng), _shuffled(self.groups, rng)

    def p_values(self, values: sparse.csr_array) -> dict[str, np.ndarray]:
        """Two-sided p-values of each column, adjusted for all columns and targets together.

        This is Westfall and Young's maximum statistic. Whole groups swap their labels within a
        study, and samples swap theirs within a group. Each group counts once.
        """
        between, within = self._orders
        observed, largest = {}, np.zeros(N_PERMUTATIONS)
        weights = 1 / np.bincount(self.groups)[self.groups]
        study_means = _averaging(self.study, weights)
        for name, target in self.targets.items():
            means = np.bincount(self.groups, weights * target)
            shuffled = means[between][:, self.groups] + (target - means[self.groups])[within]
            targets = np.vstack([target, shuffled]).T
            targets -= (study_means @ targets)[self.study]
            slopes = np.abs(values.T @ (weights[:, None] * targets))
            # A column that is constant within studies has only rounding, which must not count.
            slopes /= np.sqrt(np.mean(slopes**2, axis=1, keepdims=True)) + 1e-9
            observed[name] = slopes[:, 0]
            largest = np.maximum(largest, slopes[:, 1:].max(axis=0, initial=0))
        below = {x: np.searchsorted(np.sort(largest), z - 1e-9) for x, z in observed.items()}
        return {x: 1 - n / (1 + N_PERMUTATIONS) for x, n in below.items()}
