"""Feature vectors with their ids: embeddings, ICO features, and the matrix that learners take."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.counts import checked_counts
from ..support.errors import require
from .ico_layout import ico_names, ico_width
from .space import IcoSettings, Origin, Space


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """Any features, with a row for each id.

    `values` is sparse (CSR) for a table of counts, whose `origin` is None. `fit` is each row's
    fit to the model, where there is one, and `dropped` says why an input id has no row.
    `protocol` has, by id and as far as they are known, the `reads` behind each row, their mean
    `read_length`, and the mean `counted_length` of the parts that were counted.
    `thinned` is as in `IcoFeatures`.
    """

    ids: tuple[str, ...]
    names: tuple[str, ...]
    values: np.ndarray | sparse.csr_array
    origin: Origin = None
    fit: np.ndarray | None = None
    dropped: dict[str, str] = field(default_factory=dict)
    protocol: pd.DataFrame | None = None
    thinned: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "FeatureMatrix":
        ids = tuple(self.ids[row] for row in rows)
        fit, thinned = (None if x is None else x[rows] for x in (self.fit, self.thinned))
        return replace(self, ids=ids, values=self.values[rows], fit=fit, thinned=thinned)

    def measured(self, column: str) -> np.ndarray:
        """A column of `protocol` for each row, with NaN where it is not known."""
        known = pd.DataFrame() if self.protocol is None else self.protocol
        return known.reindex(list(self.ids), columns=[column])[column].to_numpy(float)

    @property
    def reads(self) -> np.ndarray:
        """A table that says nothing else counts reads."""
        reads = self.measured("reads")
        return reads if self.origin else np.where(np.isnan(reads), self.depths, reads)

    @property
    def depths(self) -> np.ndarray:
        """A table's totals, be they reads or k-mers; for other features, the reads."""
        return self.reads if self.origin else self.values.sum(axis=1, dtype=float)


def count_matrix(
    ids: tuple[str, ...], names: tuple[str, ...], counts: sparse.sparray
) -> FeatureMatrix:
    """A table of samples by features as a learner's input; samples without counts are dropped."""
    counts = checked_counts(ids, counts)
    filled = counts.sum(axis=1) > 0
    require(filled.any(), "Every count in the table is zero.")
    empty = dict.fromkeys(compress(ids, ~filled), "no reads")
    return FeatureMatrix(tuple(compress(ids, filled)), names, counts[filled], dropped=empty)


def _check_rows(ids: tuple[str, ...], vectors: np.ndarray, width: int) -> None:
    require(ids and len(set(ids)) == len(ids), "There must be at least one id, and none twice.")
    require(
        vectors.shape == (len(ids), width)
        and vectors.dtype == np.float32
        and np.isfinite(vectors).all(),
        f"There must be one vector of {width} finite numbers for each id.",
    )


@dataclass(frozen=True, eq=False)
class Embedding:
    """A vector for each sequence or sample, and the number of k-mers that it stands for.

    In a whole-gene space, that number is of placed reads or sequences. The centroids of
    pseudo-OTUs also carry a real sequence each, in `representatives`. `protocol` is as in
    `FeatureMatrix`.
    """

    ids: tuple[str, ...]
    vectors: np.ndarray
    kmer_counts: np.ndarray
    space: Space
    fit: np.ndarray | None = None
    dropped: dict[str, str] = field(default_factory=dict)
    representatives: tuple[str, ...] | None = None
    protocol: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        _check_rows(self.ids, self.vectors, self.space.components.shape[1])
        require(
            self.kmer_counts.shape == (len(self.ids),) and np.all(self.kmer_counts > 0),
            "There must be one positive k-mer count for each id.",
        )
        require(
            all(x is None or len(x) == len(self.ids) for x in (self.fit, self.representatives)),
            "There must be one fit to the model, and one representative, for each id or for none.",
        )

    @property
    def origin(self) -> Space:
        return self.space

    def matrix(self) -> FeatureMatrix:
        names = tuple(f"dim_{i + 1}" for i in range(self.vectors.shape[1]))
        return FeatureMatrix(
            self.ids, names, self.vectors, self.space, self.fit, self.dropped, self.protocol
        )


@dataclass(frozen=True, eq=False)
class IcoFeatures:
    """An ICO vector for each sample.

    The vector of a shallow sample shows its depth. So a shallow study also has the vectors of its
    samples once they are `thinned` to a common depth, for learners to train on.
    """

    ids: tuple[str, ...]
    vectors: np.ndarray
    settings: IcoSettings
    dropped: dict[str, str] = field(default_factory=dict)
    protocol: pd.DataFrame | None = None
    thinned: np.ndarray | None = None

    def __post_init__(self) -> None:
        for vectors in (self.vectors, self.thinned):
            if vectors is not None:
                _check_rows(self.ids, vectors, ico_width(self.settings.kmer_size))

    @property
    def origin(self) -> IcoSettings:
        return self.settings

    def matrix(self) -> FeatureMatrix:
        names = ico_names(self.settings.kmer_size)
        return FeatureMatrix(
            self.ids,
            names,
            self.vectors,
            self.settings,
            None,
            self.dropped,
            self.protocol,
            self.thinned,
        )
