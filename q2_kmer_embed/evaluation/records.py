"""Validated models, as they are stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ..models.dectico.records import DecticoFit
from ..models.lasso.records import LassoFit
from ..models.sample_model import SampleModel
from ..models.scope import Scope
from ..representations.space import Origin
from ..representations.transforms import COMMON_DEPTH, TRANSFORMS, CommonDepth, row_totals, scaled
from ..support.errors import require
from .results import Validation


def mean_probabilities(model: LassoFit | DecticoFit, draws: Iterable[np.ndarray]) -> np.ndarray:
    return np.mean([model.probabilities(values) for values in draws], axis=0)


@dataclass(frozen=True, eq=False)
class FeatureClassifier:
    """A fitted model, what it needs of new features, and its validation.

    `names` are the model's columns. `origin` is the space or the ICO settings of the training
    features; a table of counts has none, and has a `transform` instead. `fit` is each training
    sample's fit to the k-mer model, where there is one.

    `common_depth` is what the transform of that name learned, and `scope` says which samples get a
    prediction; version 1 has neither. `annotations` has the `taxon` or the `sequence` of selected
    features, by name.
    """

    model: LassoFit | DecticoFit
    names: tuple[str, ...]
    origin: Origin
    transform: str | None
    validation: Validation
    fit: np.ndarray | None = None
    common_depth: CommonDepth | None = None
    scope: Scope | None = None
    annotations: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        require(
            self.model.n_features == len(self.names) == len(set(self.names)),
            "Each feature of the model needs a name of its own.",
        )
        require(
            self.model.n_classes == len(self.classes),
            "The model and its validation must have the same classes.",
        )
        require(
            self.transform in (TRANSFORMS if self.origin is None else (None,)),
            "A table of counts needs a known transform, and other features have none.",
        )
        require(
            self.scope is None or np.isin(self.scope.columns, np.arange(len(self.names))).all(),
            "Samples must be compared on features of the model.",
        )
        learned = self.common_depth.shortfalls.shape[1] if self.common_depth else None
        require(
            learned == (len(self.names) if self.transform == COMMON_DEPTH else None),
            "The common depth must go with its transform, and have the model's features.",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        return self.validation.classes

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Of any samples, from a matrix with the columns `names`, such as raw counts."""
        if self.transform is None:
            return self.model.probabilities(features)
        counts = sparse.csr_array(features)
        draws = scaled(counts, row_totals(counts), self.transform, self.common_depth)
        return mean_probabilities(self.model, draws)


@dataclass(frozen=True, eq=False)
class SequenceModel:
    """A sample classifier or regressor and its validation. The report also shows any `tables`."""

    model: SampleModel
    validation: Validation
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(
            self.model.classes == self.classes,
            "The model and its validation must have the same classes.",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        return self.validation.classes
