"""Profiling a study in shards, with the result of a single run.

The embedding and ICO need the whole study's k-mer frequencies or depths, so a first round counts
them. The second round reads each shard once for all three results, and again to thin it for ICO.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..sequences.batch import SequenceBatch
from ..sequences.samples import Samples, Total
from ..sequences.scan import scan, scan_with_tails
from ..skipgram.model import KmerModel
from ..support.errors import require
from .composition import CompositionTotal, kmer_matrix
from .embedder import Embedder, completed, is_complete
from .embedding import VocabularyTotal, kept_embedding
from .ico import IcoTotal, kept_ico, require_room_for_ico, thinned_vectors
from .ico_layout import ico_width
from .lookup import KMERS, KNOWN, N_MEASURES, ModelLookup, check_fit
from .records import Embedding, FeatureMatrix, IcoFeatures
from .shard_records import ShardCounts, ShardProfile, check_complete
from .space import IcoSettings, Origin, Space, differences
from .stats import sample_stats
from .trimming import Trimmed


def _require_alike(first: Origin, others: Sequence[Origin]) -> None:
    for other in others:
        found = differences(first, other)
        require(not found, f"The shards differ in {', '.join(found)}. Run them with one setting.")


def study_space(space: Space, counted: Sequence[ShardCounts]) -> Space:
    """The space with the stretch, and the frequencies or the depth, of all shards together."""
    if is_complete(space):
        return space
    require(counted, "Pass the results of `count-shard` as `counts`, or a `reference`.")
    check_complete(counted)
    space = replace(space, stretch=counted[0].space.stretch)
    _require_alike(replace(space, pooling="mean", depth=None), [part.space for part in counted])
    totals = [np.empty(0), *(part.totals for part in counted if part.totals is not None)]
    return completed(space, np.sum([x.counts for x in counted], axis=0), np.concatenate(totals))


def _study_depths(counted: Sequence[ShardCounts]) -> np.ndarray:
    """None at all, unless every shard's are known."""
    depths = [part.depths for part in counted if part.depths is not None]
    if not depths or len(depths) < len(counted):
        return np.empty(0)
    check_complete(counted)
    return np.concatenate(depths)


class _Together:
    def __init__(self, *totals: Total) -> None:
        self._totals = totals

    def add(self, prepared: tuple, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        for total, part in zip(self._totals, prepared, strict=True):
            total.add(part, rows, weights)

    def result(self) -> list:
        return [total.result() for total in self._totals]


def profile_shard(
    samples: Samples,
    place: tuple[int, int],
    model: KmerModel,
    space: Space,
    kmer_size: int,
    settings: IcoSettings,
    first_round: Sequence[ShardCounts],
    n_jobs: int,
) -> ShardProfile:
    """The features of the samples of shard `place[0]` of `place[1]`."""
    n, lookup = len(samples.ids), ModelLookup(model, space.orientation)
    require_room_for_ico(n, settings.kmer_size)
    embedder, trimmed = Embedder(lookup, space), Trimmed(samples, space.stretch)

    def prepare(batch: SequenceBatch) -> tuple:
        for_ico = scan_with_tails(batch, settings.kmer_size)
        kmers = for_ico[0] if kmer_size == settings.kmer_size else scan(batch, kmer_size)
        return lookup.rows(batch), kmers, for_ico

    def new_total() -> _Together:
        parts = VocabularyTotal(model.codes.size), CompositionTotal(kmer_size), IcoTotal(settings)
        return _Together(*parts)

    vectors, measures = np.empty((n, model.dimensions), np.float32), np.empty((n, N_MEASURES))
    ico, (depths, ico_kmers) = (
        np.empty((n, ico_width(settings.kmer_size)), np.float32),
        np.empty((2, n)),
    )
    codes, counts = [np.empty(0, np.uint32)], [np.empty(0)]
    for row, total in enumerate(trimmed.samples.totals(prepare, new_total, n_jobs, "Profiling")):
        depths[row], ((measures[row], known), counted, (ico_kmers[row], ico[row])) = total
        vectors[row] = embedder.finish(embedder.pooled(*known))
        codes.append(counted[0])
        counts.append(counted[1])

    def stats(kmers: Any) -> pd.DataFrame:
        return sample_stats(samples.ids, depths, kmers, samples.min_reads, samples.mate_reads)

    described = lookup.describe(stats(measures[:, KMERS]), measures).assign(
        kmer_table_status=stats([part.sum() for part in counts[1:]])["kmer_status"],
        ico_status=stats(ico_kmers)["kmer_status"],
    )
    described, protocol = trimmed.account(described)
    table = np.concatenate(codes), np.concatenate(counts), np.cumsum(list(map(len, codes)))
    study = depths if place[1] == 1 else _study_depths(first_round)
    thinned = thinned_vectors(ico, samples, settings, study, n_jobs)
    profile = ShardProfile(
        *place, described, space, vectors, measures, kmer_size, *table, settings, ico, protocol
    )
    return replace(profile, thinned=thinned)


def merge_shards(
    shards: Sequence[ShardProfile],
) -> tuple[Embedding, FeatureMatrix, IcoFeatures, pd.DataFrame]:
    check_complete(shards)
    first = shards[0]
    _require_alike(first.space, [part.space for part in shards])
    _require_alike(first.ico_settings, [part.ico_settings for part in shards])
    require(len({part.kmer_size for part in shards}) == 1, "The shards differ in kmer_size.")
    stats = pd.concat([part.stats for part in shards if len(part.stats)])
    require(stats.index.is_unique, "The shards share samples, so they are not of one study.")
    order = stats.index.argsort()
    stats = stats.iloc[order]
    require_room_for_ico(len(stats), first.ico_settings.kmer_size)

    def rows(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in shards])[order]

    def status(column: str) -> pd.DataFrame:
        return stats[column].to_frame("kmer_status")

    counted = [
        (part.codes[start:end], part.counts[start:end])
        for part in shards
        for start, end in zip(part.offsets[:-1], part.offsets[1:], strict=True)
    ]
    measures = rows("measures")
    check_fit(measures)
    measured = [x.protocol for x in shards if x.protocol is not None and len(x.protocol)]
    protocol = pd.concat(measured).reindex(stats.index) if measured else None
    thinned = None if any(x.thinned is None for x in shards) else rows("thinned")
    return (
        kept_embedding(rows("vectors"), measures[:, KNOWN], first.space, stats, protocol),
        kmer_matrix(
            [counted[row] for row in order], first.kmer_size, status("kmer_table_status"), protocol
        ),
        kept_ico(rows("ico"), first.ico_settings, status("ico_status"), protocol, thinned),
        stats,
    )
