"""What each kind of model provides, so that its predictions can be traced back to sequences."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..evaluation.results import Validation
from ..models.sample_model import Part
from ..representations.counted import Profiles
from ..sequences.samples import TableSamples


class Scored(NamedTuple):
    """The `scores` of some `rows` under one linear model, and its contributions in every row.

    There is a matrix of samples by sequences for each score.
    """

    rows: np.ndarray
    scores: np.ndarray
    contributions: list[sparse.csr_array]


def by_score(counts: sparse.csr_array, contributions: np.ndarray) -> list[sparse.csr_array]:
    """From a row of contributions for each entry of `counts`."""
    return [
        sparse.csr_array((column, counts.indices, counts.indptr), counts.shape)
        for column in np.ascontiguousarray(contributions.T)
    ]


def same_study(ids: Sequence[str], validation: Validation) -> bool:
    """Another cohort may reuse a few ids, so a partial overlap proves nothing."""
    given, trained = set(ids), set(validation.predictions.index)
    return given <= trained | set(validation.left_out) or given >= trained


class Explainer[Model](ABC):
    """A stored `model` and the samples `given` to explain, which are the first rows of `table`.

    Any further rows are training samples. `training` has the row of each sample of
    `validation.predictions`, or -1. Only if none lacks one can `refit` be called, and only if
    `can_refit`. `dropped` says why an input sample is not among the given ones, and `fit` is each
    one's fit to the k-mer model, where there is one.
    """

    validation: Validation
    model: Model
    table: TableSamples
    given: TableSamples
    training: np.ndarray
    can_refit: bool
    dropped: Mapping[str, str] = MappingProxyType({})
    fit: pd.Series | None = None

    @abstractmethod
    def refit(self, kept: np.ndarray) -> Model:
        """The model of these positions among the training samples."""

    @abstractmethod
    def predict(self, model: Model, rows: np.ndarray) -> pd.DataFrame:
        """The table of predictions, from the code that predicts a user's samples."""

    @abstractmethod
    def attribute(self, model: Model, rows: np.ndarray) -> Iterator[Scored]:
        """Each of these rows once."""

    @abstractmethod
    def parts(self, rows: np.ndarray) -> Iterator[tuple[Part, Profiles]]:
        """The stored model's representations, each with its view of these rows."""

    def reference(self) -> np.ndarray:
        """The rows that stand for the training samples where those are not at hand."""
        return np.empty(0, int)
