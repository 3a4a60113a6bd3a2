"""The representations that rest on a k-mer model: sample embeddings and pseudo-OTUs.

`model` is None for the packaged one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..skipgram.model import KmerModel
from ..skipgram.packaged import packaged_model
from .counted import Counted, Matrix, Profiles, log_values
from .records import Embedding
from .space import Space


@dataclass(frozen=True, eq=False)
class EmbeddedKmers(Counted):
    """A sample's vector is a weighted mean of its k-mers' vectors, so the k-mers are the units."""

    space: Space
    model: KmerModel | None = None

    @classmethod
    def fit(cls, profiles: Profiles, model: KmerModel | None = None) -> "EmbeddedKmers":
        """Log pooling, which learns nothing from the samples."""
        from .embedder import plan_space

        return cls(plan_space(model or packaged_model(), pooling="log"), model)

    def __len__(self) -> int:
        return self.space.components.shape[1]

    def names(self) -> list[str]:
        return [f"dim_{i + 1}" for i in range(len(self))]

    def count(self, profiles: Profiles) -> sparse.csr_array:
        from .embedder import plan_space
        from .lookup import ModelLookup

        model = self.model or packaged_model()
        return ModelLookup(model, plan_space(model, self.space).orientation).counts(profiles.batch)

    def scale(self, totals: Matrix, reads: np.ndarray, depth: float | None) -> Matrix:
        amounts = (
            log_values(totals, reads, depth, 1, False) if self.space.pooling == "log" else totals
        )
        return sparse.diags_array(1 / np.maximum(amounts.sum(axis=1), 1e-12)) @ amounts

    def loadings(self) -> np.ndarray:
        vectors = self.space.denoise((self.model or packaged_model()).vectors.astype(np.float32))
        return vectors * self.space.weights[:, None] if self.space.pooling == "mean" else vectors


@dataclass(frozen=True, eq=False)
class NearestCentroids(Counted):
    """The logarithms of a sample's counts of pseudo-OTUs."""

    centroids: Embedding
    model: KmerModel | None = None
    logs: int = 2
    normalised: bool = True

    def __len__(self) -> int:
        return len(self.centroids.ids)

    def names(self) -> list[str]:
        return list(self.centroids.ids)

    def count(self, profiles: Profiles) -> sparse.csr_array:
        from .embedder import Embedder, plan_space
        from .lookup import ModelLookup
        from .pseudo_otus import assign

        model = self.model or packaged_model()
        space = plan_space(model, self.centroids.space)
        embedder = Embedder(ModelLookup(model, space.orientation), space)
        columns, offsets = assign(profiles.batch, embedder, self.centroids.vectors).rows
        return sparse.csr_array(
            (np.ones(columns.size), columns, offsets), (offsets.size - 1, len(self))
        )

    def scale(self, totals: Matrix, reads: np.ndarray, depth: float | None) -> Matrix:
        return log_values(totals, reads, depth, self.logs, self.normalised)
