"""Samples as a matrix of features, for scikit-learn, with the depth and the trimming taken out.

`fit` finds the protocol that the training samples share, as the sample classifier does, and uses
no labels. `transform` brings each sample to that protocol on its own.

The sample classifier is linear, so it may take expectations at the common depth. These features
are for any classifier, and a forest or an SVM would notice that a deep sample's expectation is less
noisy. So deep samples are really subsampled.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.interpolate import make_interp_spline
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..representations.composition import count_kmers
from ..representations.counted import Counted, Profiles
from ..representations.depth import thinning_rates
from ..representations.embedded import EmbeddedKmers, NearestCentroids
from ..representations.embedder import plan_space
from ..representations.embedding import fit_space
from ..representations.ico import compute_ico
from ..representations.ico_layout import ico_names
from ..representations.kmers import Kmers
from ..representations.lookup import ModelLookup
from ..representations.protocol import Protocol, read_lengths
from ..representations.pseudo_otus import fit_centroids
from ..representations.shallow import lower_depths, samples_to_thin
from ..representations.space import IcoSettings
from ..representations.stretch import coverage
from ..sequences.batch import NamedSequences
from ..sequences.codes import check_kmer_size, encode
from ..sequences.counts import entries
from ..sequences.samples import TableSamples
from ..sequences.subsample import sample_rng, subsample_counts
from ..skipgram.model import KmerModel
from ..skipgram.packaged import packaged_model
from ..support.errors import examples, require
from ..support.memory import require_memory
from .estimators import SampleEstimator

# The totals, their logarithms and the result, in single precision.
_BYTES_A_VALUE = 12


def _table_of(counts: sparse.csr_array, profiles: Profiles) -> TableSamples:
    """Counts of the input's sequences, as a table of the parts or genes that stand for them."""
    if profiles.placement is not None:
        counts = counts @ profiles.placement
    ids, names = (tuple(map(str, range(size))) for size in counts.shape)
    sequences = NamedSequences(names, profiles.batch)
    return TableSamples(ids=ids, sequences=sequences, counts=counts, depths=counts.sum(axis=1))


def _abundances(profiles: Profiles) -> np.ndarray:
    """The reads of each sequence of `profiles.batch` in all samples."""
    return _table_of(profiles.counts, profiles).counts.sum(axis=0)


class _SampleTransformer(TransformerMixin, SampleEstimator, ABC):
    """A sample that cannot be brought to `protocol_` gets the training mean, with a warning.

    That is the row which tells a classifier least. Reads that lie on no one amplicon are cut to
    one length. A sample under the common depth lacks rare organisms, so it gets back the
    `shortfall_` that training samples showed when they were thinned as far.
    """

    @abstractmethod
    def _learn(self, profiles: Profiles) -> Sequence[str]:
        """Fit the representation, and name its features."""

    @abstractmethod
    def _measure(self, profiles: Profiles) -> np.ndarray:
        """The features of samples as they are, in single precision."""

    def fit(self, X: Any, y: object = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        return self._filled(*self._fit(X))

    def transform(self, X: Any) -> np.ndarray:
        """A row for each sample, in their order."""
        check_is_fitted(self, "mean_")
        table = self._own_table(X)
        rows, profiles = self._comparable(table)
        return self._filled(table.ids, rows, self._features(table, rows, profiles))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self, "mean_")
        return np.array(self.names_, object)

    def _own_table(self, X: Any) -> TableSamples:
        """Without the sequences that only the samples of other folds have."""
        table = self._table(self._samples(X))
        return table.only(np.arange(len(table)))

    def _fit(self, X: Any) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
        table, settings = self._own_table(X), self._settings
        sound = table.only(self._sound_rows(table))
        self.least_reads_ = settings.usable_fraction * max(1, self._least_reads(table))
        self.protocol_, _ = Protocol.fit(sound, settings.margin, self.atlas)
        rows, profiles = self._comparable(table)
        require(
            rows.size,
            f"No sample has {self.least_reads_:,.0f} usable reads. Adapters, repeats and very "
            "short reads do not count. Check the input, or lower min_reads.",
        )
        depth = float(np.quantile(profiles.reads, settings.depth_quantile, method="lower"))
        self.protocol_ = replace(self.protocol_, depth=depth)
        profiles, ids = replace(profiles, depth=depth), np.array(table.ids)[rows]
        self.names_ = tuple(self._learn(self._thinned(profiles, ids, depth)))
        self._require_room(len(table))
        self.shortfall_ = self._shortfall(ids, profiles, depth)
        values = self._features(table, rows, profiles)
        self.mean_ = values.mean(axis=0)
        return table.ids, rows, values

    def _comparable(self, table: TableSamples) -> tuple[np.ndarray, Profiles]:
        """The rows that can be brought to the protocol, and their profiles."""
        protocol, located, covering = self.protocol_, None, np.ones(len(table), bool)
        if protocol.gene_map:
            located, stretch = protocol.gene_map.locate(table.sequences.batch), protocol.stretch
            covered = coverage(table.counts, located, protocol.gene_map.length)
            covering = np.hstack([covered[:, start:stop] for start, stop in stretch]).all(axis=1)
        profiles = protocol.profiles(table, self.atlas, located)
        if protocol.read_lengths:
            covering = read_lengths(table) >= protocol.read_lengths[0]
        rows = np.flatnonzero(covering & (profiles.reads >= self.least_reads_))
        return rows, profiles.take(rows)

    def _require_room(self, n_samples: int) -> None:
        require_memory(
            _BYTES_A_VALUE * n_samples * len(self.names_),
            f"A matrix of {n_samples:,} samples and {len(self.names_):,} features",
            "Lower kmer_size, or transform fewer samples at a time.",
        )

    def _thinned(self, profiles: Profiles, ids: np.ndarray, depth: float | None) -> Profiles:
        """A sample's id is in its seed, so that no other sample matters."""
        counts = profiles.counts.copy()
        sizes = np.rint(counts.sum(axis=1) * thinning_rates(profiles.reads, depth))
        for row, (sample, size) in enumerate(zip(ids.tolist(), sizes, strict=True)):
            own, rng = entries(counts, row), sample_rng(sample, self.random_state)
            counts.data[own] = subsample_counts(counts.data[own], max(1, int(size)), rng)
        counts.eliminate_zeros()
        return replace(profiles, counts=counts, depth=None)

    def _shortfall(self, ids: np.ndarray, profiles: Profiles, depth: float) -> Any:
        """What the features lose on average, as a function of the logarithm of a lower depth."""
        depths = lower_depths(depth, min(self.least_reads_, depth / 2))
        deep = samples_to_thin(profiles.reads, depth, ids)
        thinned = (self._thinned(profiles.take(deep), ids[deep], x) for x in depths)
        means = np.array([self._measure(x).mean(axis=0) for x in thinned])
        return make_interp_spline(np.log(depths), means[-1] - means, k=1)

    def _features(self, table: TableSamples, rows: np.ndarray, profiles: Profiles) -> np.ndarray:
        self._require_room(len(table))
        if not rows.size:
            return np.empty((0, len(self.names_)), np.float32)
        values = self._measure(self._thinned(profiles, np.array(table.ids)[rows], profiles.depth))
        shallow = profiles.reads < profiles.depth
        values[shallow] += self.shortfall_(np.log(profiles.reads[shallow]))
        return values

    def _filled(self, ids: tuple[str, ...], rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        if rows.size == len(ids):
            return values
        warnings.warn(
            f"{len(ids) - rows.size:,} of {len(ids):,} samples get the training mean "
            f"({examples(np.delete(ids, rows))}): they have under {self.least_reads_:,.0f} usable "
            "reads, or do not cover what the training reads do. Leave them out, lower min_reads, "
            "or fit this transformer to both kinds of samples; it uses no labels.",
            stacklevel=3,
        )
        filled = np.tile(self.mean_, (len(ids), 1))
        filled[rows] = values
        return filled


class _CountingTransformer(_SampleTransformer):
    @abstractmethod
    def _represent(self, profiles: Profiles) -> Counted: ...

    def _learn(self, profiles: Profiles) -> Sequence[str]:
        self.representation_ = self._represent(profiles)
        return self.representation_.names()

    def _measure(self, profiles: Profiles) -> np.ndarray:
        values = self.representation_.transform(profiles)
        dense = values if isinstance(values, np.ndarray) else values.toarray()
        return dense.astype(np.float32, copy=False)


@dataclass(eq=False, repr=False)
class KmerCounts(_CountingTransformer):
    """`log(1 + count)` of each k-mer of the training samples, with the two strands as one."""

    kmer_size: int = 6

    def _represent(self, profiles: Profiles) -> Counted:
        check_kmer_size(self.kmer_size)
        pooled = sparse.csr_array(profiles.counts.sum(axis=0)[None])
        found, _ = count_kmers(_table_of(pooled, profiles), self.kmer_size)
        codes = np.sort(encode(list(found.names), self.kmer_size))
        return Kmers(self.kmer_size, codes, logs=1, normalised=False)


@dataclass(eq=False, repr=False)
class SampleEmbedding(_CountingTransformer):
    """The vectors of `embed-samples`; `model` is the packaged one by default.

    The default `pooling` is the one that classifies better. `smoothing` is for mean pooling.
    """

    model: KmerModel | None = None
    pooling: str = "log"
    smoothing: float | None = None

    def _represent(self, profiles: Profiles) -> Counted:
        model, abundances = self.model or packaged_model(), _abundances(profiles)
        space = plan_space(model, pooling=self.pooling, smoothing=self.smoothing)
        lookup = ModelLookup(model, space.orientation)
        pieces = profiles.batch.pieces()
        measures = (abundances[x] @ lookup.rows(profiles.batch.take(x)).measures for x in pieces)
        lookup.check(np.array(list(measures)))
        space = fit_space(lookup, space, profiles.batch, abundances, self._threads)
        return EmbeddedKmers(space, self.model)


@dataclass(eq=False, repr=False)
class PseudoOtus(_CountingTransformer):
    """`log(1 + count)` of the pseudo-OTUs that `build-pseudo-otus` finds in the training reads."""

    n_clusters: int | None = None
    model: KmerModel | None = None

    def _represent(self, profiles: Profiles) -> Counted:
        model = self.model or packaged_model()
        space = plan_space(model)
        centroids = fit_centroids(
            profiles.batch,
            _abundances(profiles),
            ModelLookup(model, space.orientation),
            space,
            self.n_clusters,
            self.random_state,
            self._threads,
        )
        return NearestCentroids(centroids, self.model, logs=1, normalised=False)


@dataclass(eq=False, repr=False)
class Ico(_SampleTransformer):
    """The features of `compute-ico`."""

    kmer_size: int = 6
    scaling: str = "block"

    def _learn(self, profiles: Profiles) -> Sequence[str]:
        return ico_names(IcoSettings(self.kmer_size, self.scaling, None).kmer_size)

    def _measure(self, profiles: Profiles) -> np.ndarray:
        table = _table_of(profiles.counts, profiles)
        ico, _ = compute_ico(table, self.kmer_size, self.scaling, self._threads)
        # A subsample of a very few reads may have no k-mers, and so no row.
        values = np.zeros((len(table), len(self.names_)), np.float32)
        values[list(map(int, ico.ids))] = ico.vectors
        return values
