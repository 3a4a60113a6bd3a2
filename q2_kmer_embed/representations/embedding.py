"""Embeddings of sequences and of samples."""

import threading
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ..atlas.counting import count_genes
from ..atlas.records import Atlas
from ..sequences.batch import NamedSequences, SequenceBatch
from ..sequences.samples import Samples, TableSamples
from ..sequences.scan import Ragged
from ..sequences.tally import Tally
from ..skipgram.model import KmerModel
from ..support.memory import require_memory
from ..support.progress import progress
from ..support.threads import spans, thread_map
from .embedder import (
    Embedder,
    completed,
    is_complete,
    needs_depth,
    needs_frequencies,
    plan_space,
    pooling_logs,
    with_depth,
    with_frequencies,
)
from .lookup import KMERS, KNOWN, N_MEASURES, ModelLookup, VocabularyRows
from .records import Embedding
from .space import Space
from .stats import dropped, kept_rows, safe_divide, sample_stats, too_shallow
from .trimming import Trimmed
from .vector_sums import vector_sums
from .whole_gene import GeneLookup, gene_measures, lookup_for

# Pooling needs the whole study's frequencies or depths. Samples' counts wait for them in this much
# memory, and the samples beyond it are read again.
WAITING_BYTES = 256 << 20


def fit_space(
    lookup: ModelLookup, space: Space, batch: SequenceBatch, abundances: np.ndarray, n_jobs: int
) -> Space:
    """The space, with the k-mer frequencies of these sequences if it has none yet."""
    if not needs_frequencies(space):
        return space
    tally = Tally(size=lookup.model.codes.size)
    pieces = batch.pieces()
    looked = thread_map(lambda piece: lookup.rows(batch.take(piece)), pieces, n_jobs)
    for piece, found in zip(pieces, looked, strict=True):
        tally.add(*found.rows, abundances[piece])
    rows, counts = tally.result()
    return with_frequencies(space, np.bincount(rows, counts, lookup.model.codes.size))


def sequence_vectors(
    embedder: Embedder, batch: SequenceBatch, n_jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """The stored vector and the measures of every sequence."""
    shape = (len(batch), embedder.lookup.model.dimensions)
    require_memory(
        5 * shape[0] * shape[1],
        f"Embedding {len(batch):,} sequences",
        "Embed them in parts against one `reference`, or use a model with fewer dimensions.",
    )
    vectors, measures = np.empty(shape, np.float32), np.empty((len(batch), N_MEASURES))

    def embed(piece: slice) -> None:
        raw, measures[piece] = embedder.sequences(batch.take(piece))
        vectors[piece] = embedder.finish(raw)

    pieces = batch.pieces(1 << 17)
    for _ in progress(thread_map(embed, pieces, n_jobs), "Embedding", len(pieces), "batch"):
        pass
    return vectors, measures


def sequence_stats(lookup: ModelLookup, ids: tuple[str, ...], measures: np.ndarray) -> pd.DataFrame:
    stats = sample_stats(ids, np.ones(len(ids)), measures[:, KMERS], 1).drop(columns="reads")
    return lookup.describe(stats.rename_axis("feature-id"), measures)


def kept_embedding(
    vectors: np.ndarray,
    known: np.ndarray,
    space: Space,
    stats: pd.DataFrame,
    protocol: pd.DataFrame | None = None,
) -> Embedding:
    """The embedding of the rows that `stats` keeps."""
    kept = kept_rows(stats)
    rows = kept if kept.size < len(stats) else slice(None)
    fit = stats["model_fit"].to_numpy()[rows] if "model_fit" in stats else None
    ids = tuple(stats.index[rows])
    return Embedding(ids, vectors[rows], known[rows], space, fit, dropped(stats), protocol=protocol)


def embed_sequences(
    sequences: NamedSequences,
    model: KmerModel,
    space: Space | None = None,
    abundances: np.ndarray | None = None,
    n_jobs: int = 1,
    atlas: Atlas | None = None,
) -> tuple[Embedding, pd.DataFrame]:
    """A vector for each sequence, in a space from `plan_space`, and the stats."""
    space = space or plan_space(model, atlas=atlas)
    lookup = lookup_for(model, space, atlas)
    weights = np.ones(len(sequences.ids)) if abundances is None else abundances
    batch = space.stretch.cut(sequences.batch) if space.stretch else sequences.batch
    space = fit_space(lookup, space, batch, weights, n_jobs)
    vectors, measures = sequence_vectors(Embedder(lookup, space), batch, n_jobs)
    lookup.check(measures)
    stats = sequence_stats(lookup, sequences.ids, measures)
    if abundances is not None:
        stats.insert(0, "reads", abundances)
    return kept_embedding(vectors, measures[:, KNOWN], space, stats), stats


class VocabularyTotal:
    """A sample's measures, and its counts of the vocabulary's k-mers."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._tally, self._measures = Tally(size=size), np.zeros(N_MEASURES)

    def add(self, prepared: VocabularyRows, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        self._tally.add(*prepared.rows, weights, rows)
        with self._lock:
            self._measures += weights @ prepared.measures[rows]

    def result(self) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        return self._measures, self._tally.result()


def _vocabulary_counts(samples: Samples, lookup: ModelLookup, n_jobs: int) -> Iterator:
    new_total = partial(VocabularyTotal, lookup.model.codes.size)
    return samples.totals(lookup.rows, new_total, n_jobs, "Counting k-mers")


def study_counts(
    samples: Samples, lookup: ModelLookup, n_jobs: int, waiting_bytes: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list]:
    """The vocabulary's counts in the samples that are deep enough, by k-mer and by sample.

    Also returns all depths, and the totals of as many of the first samples as fit `waiting_bytes`.
    """
    study, known, depths, waiting = np.zeros(lookup.model.codes.size), [], [], []
    for depth, (measures, (rows, counts)) in _vocabulary_counts(samples, lookup, n_jobs):
        depths.append(depth)
        if not too_shallow(depth, samples.min_reads):
            study[rows] += counts
            known.append(counts.sum())
        if (waiting_bytes := waiting_bytes - rows.nbytes - counts.nbytes) > 0:
            waiting.append((depth, (measures, (rows, counts))))
    return study, np.array(known, float), np.array(depths, float), waiting


def _by_counting(
    samples: Samples, lookup: ModelLookup, space: Space, n_jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Space]:
    """Count each sample's k-mers, and touch each vector once a sample."""
    waiting: list = []
    if not is_complete(space):
        study, known, _, waiting = study_counts(samples, lookup, n_jobs, WAITING_BYTES)
        space = completed(space, study, known)
    embedder = Embedder(lookup, space)

    def totals() -> Iterator:
        yield from waiting
        rest = samples.take(np.arange(len(waiting), len(samples.ids)))
        yield from _vocabulary_counts(rest, lookup, n_jobs)

    def embed(total: tuple) -> tuple[np.ndarray, np.ndarray, float]:
        depth, (measures, counted) = total
        return embedder.finish(embedder.pooled(*counted)), measures, depth

    vectors, measures, depths = zip(*thread_map(embed, totals(), n_jobs), strict=True)
    return np.array(vectors), np.array(measures), np.array(depths), space


def _by_features(
    samples: TableSamples, lookup: ModelLookup, space: Space, n_jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Space]:
    """Mean pooling is linear, so embed each feature once and average the features."""
    batch, counts = samples.sequences.batch, samples.counts
    deep = ~too_shallow(samples.depths, samples.min_reads)
    space = fit_space(lookup, space, batch, counts.T @ deep.astype(float), n_jobs)
    features, own = sequence_vectors(Embedder(lookup, space), batch, n_jobs)
    measures = counts @ own

    def average(span: slice) -> np.ndarray:
        part = counts[span]
        whole = np.repeat(measures[span, KNOWN], np.diff(part.indptr))
        weights = safe_divide(part.data * own[part.indices, KNOWN], whole)
        return vector_sums(Ragged(part.indices, part.indptr), weights, features)

    parts = thread_map(average, spans(len(samples.ids), 256), n_jobs)
    return np.concatenate(list(parts)).astype(np.float32), measures, samples.depths, space


def _by_genes(
    samples: Samples, lookup: GeneLookup, space: Space, n_jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Space]:
    """Pool the vectors of each sample's genes by their counts, or by the logs of those."""
    found = count_genes(samples, lookup.atlas, n_jobs)
    if needs_depth(space):
        deep = ~too_shallow(found.depths, samples.min_reads)
        space = with_depth(space, found.counts.sum(axis=1)[deep])
    weights = pooling_logs(found.counts, space) if space.pooling == "log" else found.counts
    vectors = Embedder(lookup, space).finish(lookup.gene_means(weights, n_jobs))
    measures = gene_measures(found.used, found.counts.sum(axis=1), found.identity)
    return vectors, measures, found.depths, space


def sample_vectors(
    samples: Samples, lookup: ModelLookup, space: Space, n_jobs: int
) -> tuple[np.ndarray, np.ndarray, Space, pd.DataFrame]:
    """Every sample's vector and measures, whether or not it is kept; the space; and the stats."""
    if isinstance(lookup, GeneLookup):
        vectors, measures, depths, space = _by_genes(samples, lookup, space, n_jobs)
    elif isinstance(samples, TableSamples) and space.pooling == "mean":
        vectors, measures, depths, space = _by_features(samples, lookup, space, n_jobs)
    else:
        vectors, measures, depths, space = _by_counting(samples, lookup, space, n_jobs)
    stats = sample_stats(
        samples.ids, depths, measures[:, KMERS], samples.min_reads, samples.mate_reads
    )
    return vectors, measures, space, lookup.describe(stats, measures)


def embed_samples(
    samples: Samples,
    model: KmerModel,
    space: Space | None = None,
    n_jobs: int = 1,
    atlas: Atlas | None = None,
) -> tuple[Embedding, pd.DataFrame]:
    """A vector for each sample, in a space from `plan_space`, and the stats."""
    space = space or plan_space(model, atlas=atlas, max_reads=samples.max_reads)
    lookup = lookup_for(model, space, atlas)
    trimmed = Trimmed(samples, space.stretch)
    vectors, measures, space, stats = sample_vectors(trimmed.samples, lookup, space, n_jobs)
    lookup.check(measures)
    stats, protocol = trimmed.account(stats)
    return kept_embedding(vectors, measures[:, KNOWN], space, stats, protocol), stats
