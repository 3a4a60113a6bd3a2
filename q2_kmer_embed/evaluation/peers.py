"""The models that a careful user would otherwise fit to a table, as learners for `validate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..models.predictions import number_table, prediction_table
from ..models.settings import Settings
from ..models.target import Target
from ..representations.embedded import EmbeddedKmers
from ..representations.protocol import Protocol
from ..sequences.counts import present_columns
from ..sequences.samples import TableSamples
from ..skipgram.model import KmerModel
from ..support.threads import checkpoint, spans
from .forest import BalancedForest
from .results import CAREFUL_FOREST, DEFAULT_FOREST, LOG_RIDGE

# The careful peers use the features that this fraction of the training samples have, and with raw
# reads no more than so many.
_PREVALENCE, _MOST_FEATURES = 0.05, 20_000
_PSEUDOCOUNT = 1e-5
_TREES, _LEAF = 500, 3
# For the sake of Ctrl-C, each thread adds this many trees at a time to the default forest. That
# gives the same trees.
_TREES_A_STEP = 5


def estimator_table(
    estimator: Any, values: Any, ids: Sequence[str], classes: Sequence[str]
) -> pd.DataFrame:
    """A scikit-learn estimator's predictions; those of a number have no interval."""
    if classes:
        return prediction_table(ids, classes, estimator.predict_proba(values))
    return number_table(ids, np.repeat(estimator.predict(values)[:, None], 3, axis=1))


def _grown(forest: Any, values: Any, y: np.ndarray, n_jobs: int) -> Any:
    for step in spans(forest.n_estimators, _TREES_A_STEP * n_jobs):
        checkpoint()
        forest.set_params(n_estimators=step.stop, warm_start=True, n_jobs=n_jobs).fit(values, y)
    # Threads would add up the trees' predictions in any order, which changes the last digits.
    return forest.set_params(n_jobs=1)


@dataclass(frozen=True, eq=False)
class _Peer:
    ids: tuple[str, ...]
    counts: sparse.csr_array
    classes: tuple[str, ...]
    random_state: int

    def prevalent(self, rows: np.ndarray) -> np.ndarray:
        samples_with = self.counts[rows].count_nonzero(axis=0)
        ranked = np.argsort(-samples_with, kind="stable")[:_MOST_FEATURES]
        return np.sort(
            ranked[samples_with[ranked] >= min(_PREVALENCE * rows.size, samples_with.max())]
        )

    def proportions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        counts = self.counts[rows]
        return counts[:, columns].toarray() / np.maximum(counts.sum(axis=1), 1e-300)[:, None]

    def table(self, estimator: Any, values: Any, rows: np.ndarray) -> pd.DataFrame:
        return estimator_table(estimator, values, [self.ids[row] for row in rows], self.classes)


class CarefulForest(_Peer):
    """500 balanced trees with leaves of 3, on the proportions of the prevalent features."""

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        columns = self.prevalent(rows)
        values = self.proportions(rows, columns)
        forest = BalancedForest.fit(values, target.y, _TREES, _LEAF, self.random_state, n_jobs)
        return forest, columns

    def predict(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        forest, columns = model
        return self.table(forest, self.proportions(rows, columns), rows)


class LogRidge(_Peer):
    """A balanced logistic ridge on standardised log proportions, in the manner of SIAMCAT."""

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        columns = self.prevalent(rows)
        logs = np.log(self.proportions(rows, columns) + _PSEUDOCOUNT)
        means, deviations = logs.mean(axis=0), logs.std(axis=0)
        # Scaling by the root of C is the same as setting C, whose name differs between releases.
        scales = np.sqrt(10 / columns.size) / np.maximum(
            deviations + np.quantile(deviations, 0.1), 1e-9
        )
        ridge = LogisticRegression(class_weight="balanced", max_iter=1000)
        return ridge.fit((logs - means) * scales, target.y), columns, means, scales

    def predict(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        ridge, columns, means, scales = model
        logs = np.log(self.proportions(rows, columns) + _PSEUDOCOUNT)
        return self.table(ridge, (logs - means) * scales, rows)


class DefaultForest(_Peer):
    """q2-sample-classifier's default regressor: 100 trees on raw counts."""

    def _values(self, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
        counts = self.counts[rows][:, columns]
        # scikit-learn's trees take only 32-bit indices.
        return sparse.csr_array(
            (counts.data, counts.indices.astype("i4"), counts.indptr.astype("i4")), counts.shape
        )

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        columns = present_columns(self.counts[rows])
        if columns.size > _MOST_FEATURES:
            columns = self.prevalent(rows)
        forest = RandomForestRegressor(100, random_state=self.random_state)
        return _grown(forest, self._values(rows, columns).tocsc(), target.y, n_jobs), columns

    def predict(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        forest, columns = model
        return self.table(forest, self._values(rows, columns), rows)


def peers(
    ids: tuple[str, ...], counts: sparse.csr_array, classes: tuple[str, ...], random_state: int
) -> dict[str, Any]:
    kinds = (
        {CAREFUL_FOREST: CarefulForest, LOG_RIDGE: LogRidge}
        if classes
        else {DEFAULT_FOREST: DefaultForest}
    )
    return {name: kind(ids, counts, classes, random_state) for name, kind in kinds.items()}


@dataclass(frozen=True, eq=False)
class EmbeddingRidge:
    """A ridge on the standardised, log-pooled sample embedding of a k-mer model."""

    samples: TableSamples
    model: KmerModel
    classes: tuple[str, ...]

    @cached_property
    def vectors(self) -> np.ndarray:
        """Each is of its own sample alone, but for the depth, which knows no labels."""
        table = self.samples
        depth = float(np.quantile(table.depths, Settings.depth_quantile)) or None
        profiles = Protocol(depth=depth).profiles(table)
        return EmbeddedKmers.fit(profiles, self.model).transform(profiles)

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        ridge = (
            LogisticRegression(class_weight="balanced", max_iter=1000) if self.classes else Ridge()
        )
        return make_pipeline(StandardScaler(), ridge).fit(self.vectors[rows], target.y)

    def predict(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        return estimator_table(model, self.vectors[rows], self.samples.take(rows).ids, self.classes)
