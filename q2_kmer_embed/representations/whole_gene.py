"""Embedding a sequence by the whole genes that it is placed on, whatever region it covers.

A gene's vector is the paper's equation 2 with the atlas's k-mer frequencies, whitened over the
atlas and scaled to unit length. So it depends on the model, the atlas and the smoothing alone.
"""

import threading

import numpy as np
import pandas as pd
from scipy import sparse

from ..atlas.counting import check_placed
from ..atlas.packaged import packaged_atlas
from ..atlas.placement import place
from ..atlas.records import Atlas
from ..sequences.batch import SequenceBatch
from ..sequences.scan import Ragged
from ..skipgram.model import KmerModel
from ..support.errors import require
from ..support.threads import spans, thread_map
from .gene_table import placement_stats
from .lookup import BITS, KMERS, KNOWN, N_MEASURES, SEQUENCES, ModelLookup
from .space import Space, kmer_weights
from .stats import safe_divide
from .vector_sums import vector_sums

# Genes at even steps through the atlas, enough for the covariance of a few hundred dimensions.
_WHITENING_GENES = 8192
# Whitening every direction of a small atlas would put all its genes equally far apart, so one
# direction is whitened for each so many genes, and the rest are scaled like the last of those.
_GENES_PER_DIRECTION = 10
# A variance this far below the largest is rounding.
_NEGLIGIBLE = 1e-10
_PIECE_GENES = 256


def gene_measures(sequences: np.ndarray, placed: np.ndarray, identity: np.ndarray) -> np.ndarray:
    """Measures by the sequence: `KNOWN` counts those placed, and `BITS` adds their identity."""
    measures = np.zeros((sequences.size, N_MEASURES))
    measures[:, SEQUENCES] = measures[:, KMERS] = sequences
    measures[:, KNOWN] = placed
    measures[:, BITS] = placed * np.nan_to_num(identity)
    return measures


class GeneLookup(ModelLookup):
    """A gene's vector is computed when it is first needed. Threads may share a lookup."""

    def __init__(self, model: KmerModel, atlas: Atlas, smoothing: float) -> None:
        super().__init__(model)
        self.atlas = atlas
        atlas.load_index()
        self._lock = threading.Lock()
        self._kmer_vectors = np.ascontiguousarray(model.vectors, np.float32)
        self._vectors = np.zeros((len(atlas.ids), model.dimensions), np.float32)
        self._done = np.zeros(len(atlas.ids), bool)

        step = -(-len(atlas.ids) // _WHITENING_GENES)
        looked = self.rows(atlas.genes.take(slice(None, None, step)))
        super().check(looked.measures)
        require(looked.rows.values.size, "The atlas has no gene with a k-mer of the model.")
        counts = np.bincount(looked.rows.values, minlength=model.codes.size)
        self._weights = kmer_weights(smoothing, counts / looked.rows.values.size)
        vectors = looked.means(self._weights, self._kmer_vectors)
        self._centre = vectors.mean(axis=0)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T, bias=True)))
        require(variances[-1] > 0, "Whole-gene vectors need an atlas of two or more unlike genes.")
        n_whitened = np.clip(len(vectors) // _GENES_PER_DIRECTION, 1, variances.size)
        floor = max(variances[-n_whitened], _NEGLIGIBLE * variances[-1])
        scales = np.sqrt(np.maximum(variances, floor))
        # Turning back to the model's axes frees the result from the signs of the eigenvectors.
        self._whitening = directions / scales @ directions.T

    def _embed_genes(self, genes: np.ndarray) -> np.ndarray:
        looked = self.rows(self.atlas.genes.take(genes))
        vectors = (looked.means(self._weights, self._kmer_vectors) - self._centre) @ self._whitening
        return safe_divide(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))

    def gene_means(self, weights: sparse.csr_array, n_jobs: int = 1) -> np.ndarray:
        """For each row of weights on the atlas's genes, the weighted mean of their vectors."""
        with self._lock:
            new = np.unique(weights.indices[~self._done[weights.indices]])
            pieces = [new[span] for span in spans(new.size, _PIECE_GENES)]
            embedded = thread_map(self._embed_genes, pieces, n_jobs)
            for genes, vectors in zip(pieces, embedded, strict=True):
                self._vectors[genes], self._done[genes] = vectors, True
        sums = vector_sums(Ragged(weights.indices, weights.indptr), weights.data, self._vectors)
        return safe_divide(sums, weights.sum(axis=1)[:, None])

    def sequences(self, batch: SequenceBatch) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's vector, zero if it is not placed, and its measures."""
        placement = place(batch, self.atlas)
        measures = gene_measures(np.ones(len(batch)), placement.placed, placement.identity)
        return self.gene_means(placement.weights), measures

    def describe(self, stats: pd.DataFrame, measures: np.ndarray) -> pd.DataFrame:
        placed = measures[:, KNOWN]
        identity = np.where(placed > 0, safe_divide(measures[:, BITS], placed), np.nan)
        return placement_stats(stats, placed, measures[:, SEQUENCES], identity)

    def check(self, measures: np.ndarray) -> None:
        check_placed(measures[:, KNOWN].sum(), measures[:, SEQUENCES].sum())


def lookup_for(model: KmerModel, space: Space, atlas: Atlas | None = None) -> ModelLookup:
    """The lookup that a space needs; `atlas` is by default the packaged one."""
    if not space.whole_gene:
        return ModelLookup(model, space.orientation)
    atlas = atlas or packaged_atlas()
    require(
        atlas.fingerprint == space.atlas,
        f"The reference was made with another atlas (fingerprint {space.atlas}, not "
        f"{atlas.fingerprint}). Pass the atlas that made it, or none if that was the packaged one.",
    )
    return GeneLookup(model, atlas, space.smoothing)
