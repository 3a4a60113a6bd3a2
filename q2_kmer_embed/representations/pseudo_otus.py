"""Pseudo-OTUs: clusters of sequence embeddings, and their counts in each sample."""

import hashlib
from dataclasses import MISSING, fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..atlas.records import Atlas
from ..sequences.batch import NamedSequences, SequenceBatch, reverse_complement
from ..sequences.dereplicate import dereplicate, sequence_id
from ..sequences.distinct import distinct
from ..sequences.samples import Samples, TableSamples
from ..sequences.scan import Ragged
from ..skipgram.model import KmerModel
from ..support.errors import require
from ..support.threads import thread_map
from .denoising import common_components, remove_components
from .embedder import Embedder
from .embedding import VocabularyTotal, fit_space, sequence_stats, sequence_vectors
from .kmeans import kmeans, nearest, squared_distances, weighted_sample
from .lookup import KMERS, KNOWN, N_MEASURES, TURNED, ModelLookup, VocabularyRows
from .records import Embedding, FeatureMatrix
from .space import Space
from .stats import KEPT, dropped, kept_rows, sample_stats
from .trimming import Trimmed
from .whole_gene import lookup_for

DEFAULT_CLUSTERS = 1000
TRAINING_READS = 1_000_000


class PseudoOtus(NamedTuple):
    table: FeatureMatrix
    centroids: Embedding
    membership: pd.DataFrame
    stats: pd.DataFrame


def _centroid_ids(centroids: np.ndarray, space: Space) -> tuple[str, ...]:
    # Stored tables have ids from a digest of these fields.
    values = [
        getattr(space, field.name)
        for field in fields(space)
        if field.default is MISSING or (field.name == "atlas" and space.whole_gene)
    ]
    parts = (x.tobytes() if isinstance(x, np.ndarray) else repr(x).encode() for x in values)
    digest = hashlib.sha256(b" ".join(parts)).digest()
    return tuple(hashlib.sha256(digest + row.tobytes()).hexdigest()[:32] for row in centroids)


def fit_centroids(
    batch: SequenceBatch,
    abundances: np.ndarray,
    lookup: ModelLookup,
    space: Space,
    n_clusters: int | None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> Embedding:
    """Cluster the denoised embeddings of distinct sequences, weighted by their abundances."""
    rng = np.random.default_rng(random_state)
    present = np.flatnonzero(abundances)
    rows, weights = weighted_sample(abundances[present], TRAINING_READS, rng)
    batch = batch.take(present[rows])
    space = fit_space(lookup, space, batch, weights, n_jobs)
    vectors, measures = sequence_vectors(Embedder(lookup, space), batch, n_jobs)
    lookup.check(measures * weights[:, None])

    # A sequence and its reverse complement are one point. Sorting the points by a projection
    # also frees the clusters from the order and the ids of the input.
    usable = np.flatnonzero(measures[:, KNOWN])
    keys = np.einsum("ij,j->i", vectors, rng.normal(size=vectors.shape[1]), dtype=np.float64)
    _, first, inverse = np.unique(keys[usable], return_index=True, return_inverse=True)
    rows, weights = usable[first], np.bincount(inverse, weights[usable])
    require(
        rows.size >= max(2, n_clusters or 0),
        f"There are only {rows.size:,} distinct sequences with a vector, too few for "
        f"{n_clusters or 2:,} pseudo-OTUs. Leave n_clusters out, or assign these samples to the "
        "centroids of a larger study with `reference`.",
    )
    vectors, measures = vectors[rows], measures[rows]
    # Whitening has left whole genes no common direction, so theirs would be that of a taxon.
    if not space.whole_gene:
        space = replace(space, components=common_components(vectors, 1, weights))
        remove_components(vectors, space)

    k = n_clusters or min(DEFAULT_CLUSTERS, rows.size)
    centroids = kmeans(vectors, weights, k, rng, n_jobs)
    labels = nearest(vectors, centroids, n_jobs)
    closest = np.lexsort((squared_distances(vectors, centroids, labels), labels))
    occupied, starts = np.unique(labels[closest], return_index=True)
    chosen = batch.take(rows[closest[starts]])
    texts = zip(chosen.texts(), lookup.rows(chosen).measures[:, TURNED], strict=True)
    return Embedding(
        _centroid_ids(centroids[occupied], space),
        centroids[occupied],
        np.bincount(labels, weights * measures[:, KNOWN])[occupied],
        space,
        representatives=tuple((reverse_complement(x) if turn else x).decode() for x, turn in texts),
    )


def assign(
    batch: SequenceBatch, embedder: Embedder, centroids: np.ndarray, n_jobs: int = 1
) -> VocabularyRows:
    """Each sequence's nearest centroid, or none if it has no k-mer in the vocabulary."""

    def assign_piece(piece: slice) -> tuple[np.ndarray, np.ndarray]:
        sequences, inverse = distinct(batch.take(piece))
        vectors, measures = embedder.sequences(sequences)
        return nearest(embedder.finish(vectors), centroids)[inverse], measures[inverse]

    nothing = (np.empty(0, np.int64), np.empty((0, N_MEASURES)))
    parts = zip(nothing, *thread_map(assign_piece, batch.pieces(1 << 20), n_jobs), strict=True)
    labels, measures = map(np.concatenate, parts)
    placed = measures[:, KNOWN] > 0
    offsets = np.concatenate([[0], np.cumsum(placed)])
    return VocabularyRows(Ragged(labels[placed].astype(np.uint32), offsets), measures)


def _training_pool(samples: Samples, n_jobs: int) -> tuple[TableSamples, np.ndarray]:
    """A table of about a million reads at most, and for each sample what one read stands for."""
    if isinstance(samples, TableSamples):
        return samples, np.ones(len(samples.ids))
    limit = samples.max_reads or np.inf
    cap = int(min(limit, -(-TRAINING_READS // len(samples.ids))))
    pool = dereplicate(replace(samples, max_reads=cap), n_jobs)
    return pool, np.maximum(1, np.minimum(pool.depths, limit) / cap)


def _membership(
    sequences: NamedSequences, assigned: VocabularyRows, lookup: ModelLookup, centroids: Embedding
) -> pd.DataFrame:
    membership = sequence_stats(lookup, sequences.ids, assigned.measures)
    placed = membership.index[membership["kmer_status"] == KEPT]
    names = np.array(centroids.ids, object)[assigned.rows.values]
    membership.insert(0, "pseudo_otu", pd.Series(names, placed, object))
    return membership


def build_pseudo_otus(
    samples: Samples,
    model: KmerModel,
    space: Space,
    reference: Embedding | None = None,
    n_clusters: int | None = None,
    n_jobs: int = 1,
    atlas: Atlas | None = None,
) -> PseudoOtus:
    """Count every read towards its nearest centroid: those of `reference`, or new ones."""
    lookup, centroids = lookup_for(model, space, atlas), reference
    trimmed = Trimmed(samples, space.stretch)
    samples = trimmed.samples
    features = samples.sequences if isinstance(samples, TableSamples) else None
    if centroids is None:
        pool, scale = _training_pool(samples, n_jobs)
        depth_only = sample_stats(pool.ids, pool.depths, pool.depths, pool.min_reads)
        kept = kept_rows(depth_only)
        abundances = pool.counts[kept].T @ scale[kept]
        centroids = fit_centroids(
            pool.sequences.batch, abundances, lookup, space, n_clusters, pool.random_state, n_jobs
        )
        # Where the pool has every read, the files need not be read again.
        samples = pool if scale.max() == 1 else samples

    place = partial(assign, embedder=Embedder(lookup, centroids.space), centroids=centroids.vectors)
    if isinstance(samples, TableSamples):
        assigned = place(samples.sequences.batch, n_jobs=n_jobs)
        prepare = lambda batch: assigned  # noqa: E731
    else:
        prepare = place
    new_total = partial(VocabularyTotal, len(centroids.ids))
    depths, totals = zip(
        *samples.totals(prepare, new_total, n_jobs, "Assigning reads"), strict=True
    )
    measures = np.array([total[0] for total in totals])
    lookup.check(measures)
    columns, counts = zip(*(total[1] for total in totals), strict=True)
    table = sparse.csr_array(
        (np.concatenate(counts), np.concatenate(columns), np.cumsum([0, *map(len, columns)])),
        shape=(len(samples.ids), len(centroids.ids)),
    )
    stats = sample_stats(
        samples.ids, np.array(depths), measures[:, KMERS], samples.min_reads, samples.mate_reads
    )
    stats.insert(1, "sequences_embedded", table.sum(axis=1))
    stats, protocol = trimmed.account(lookup.describe(stats, measures))
    kept = kept_rows(stats)

    if features is None:
        texts = [text.encode() for text in centroids.representatives or ()]
        features = NamedSequences(tuple(map(sequence_id, texts)), SequenceBatch.of(texts))
        assigned = place(features.batch)
    matrix = FeatureMatrix(
        tuple(stats.index[kept]),
        centroids.ids,
        table[kept],
        dropped=dropped(stats),
        protocol=protocol,
    )
    return PseudoOtus(matrix, centroids, _membership(features, assigned, lookup, centroids), stats)
