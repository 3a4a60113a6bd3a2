"""`profile-reads`, and the three steps that it spreads over a cluster."""

from functools import partial
from typing import Any

import pandas as pd
from q2_types.feature_table import BIOMV210Format
from rachis import Artifact
from rachis.plugin import Collection, IContext

from ...representations.records import Embedding, IcoFeatures
from ...representations.shard_records import ShardCounts, ShardProfile
from ...representations.space import IcoSettings
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from .. import fields
from ..fields import DEPTH, MODEL, N_JOBS, POSITIVE, RANDOM_STATE, REFERENCE, WEIGHTING
from ..formats.tables import biom_file
from ..registry import Field, method, pipeline
from ..types import READS, KmerShardCounts, KmerShardProfile

_STEP = "A step of `profile-reads`, which you run yourself only to schedule shards by hand."
_READS = {"sequences": Field(READS, "Demultiplexed reads."), "model": MODEL}
_N_SHARDS = Field(
    POSITIVE,
    "The number of parts that the samples are dealt into. With a parallel configuration they run "
    "at once, so use about as many as there are workers; the result is the same.",
)
_PLACE = {
    "shard": Field(POSITIVE, "Which shard to read, from 1 to n_shards."),
    "n_shards": _N_SHARDS,
}
_COUNTING = {**WEIGHTING, **DEPTH, "random_state": RANDOM_STATE, "n_jobs": N_JOBS}
_PROFILING = {
    "pooling": fields.POOLING,
    "kmer_size": fields.KMER_SIZE,
    "ico_kmer_size": fields.ICO_KMER_SIZE,
    "scaling": fields.SCALING,
}
_RESULTS = {
    "embedding": fields.SAMPLE_EMBEDDING,
    "kmer_table": fields.KMER_TABLE,
    "ico": fields.ICO,
    "stats": fields.SAMPLE_STATS,
}


def _members[View](collection: View | None) -> list[View]:
    """The views in a collection, which QIIME 2 has us annotate with the view of one member."""
    return [] if collection is None else list(collection.values())  # type: ignore[attr-defined]


@method(
    "Count one shard's k-mers",
    f"Count the model's k-mers in one shard of the samples, for the study's frequencies. {_STEP}",
    inputs=_READS,
    parameters={**_PLACE, **_COUNTING, "shared_stretch": fields.SHARED_STRETCH},
    outputs={"counts": Field(KmerShardCounts, "The shard's counts, for `profile-shard`.")},
)
def count_shard(
    sequences: SequenceSource,
    model: KmerModel = None,
    shard: int = 1,
    n_shards: int = 1,
    smoothing: float | None = None,
    orientation: str | None = None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    shared_stretch: bool = True,
) -> ShardCounts:
    from ...representations.embedding import study_counts
    from ...representations.lookup import ModelLookup
    from ...representations.trimming import Trimmed
    from ..inputs import model_and_space, open_samples, with_stretch

    model, space = model_and_space(
        model, None, smoothing=smoothing, orientation=orientation, max_reads=max_reads
    )
    samples = open_samples(sequences, None, min_reads, max_reads, random_state, (shard, n_shards))
    # Every shard looks at the same few reads of the whole study, and so finds the same stretch.
    study = open_samples(sequences, None) if shared_stretch and n_shards > 1 else samples
    space = with_stretch(space, study, None, shared_stretch, n_jobs)
    lookup = ModelLookup(model, space.orientation)
    trimmed = Trimmed(samples, space.stretch).samples
    counts, totals, depths, _ = study_counts(trimmed, lookup, n_jobs)
    return ShardCounts(shard, n_shards, space, counts, totals, depths)


@method(
    "Profile one shard",
    f"Compute the embedding, k-mer counts and ICO of one shard of the samples. {_STEP}",
    inputs={
        **_READS,
        "reference": REFERENCE,
        "counts": Field(
            Collection[KmerShardCounts],
            "The results of `count-shard` for all shards. With a `reference`, they are needed only "
            "to train on the ICO features of a shallow study.",
        ),
    },
    parameters={**_PLACE, **_PROFILING, **_COUNTING},
    outputs={"profile": Field(KmerShardProfile, "The shard's features, for `merge-shards`.")},
)
def profile_shard(
    sequences: SequenceSource,
    model: KmerModel = None,
    reference: Embedding = None,
    counts: ShardCounts = None,
    shard: int = 1,
    n_shards: int = 1,
    pooling: str | None = None,
    kmer_size: int = 6,
    ico_kmer_size: int = 6,
    scaling: str = "block",
    smoothing: float | None = None,
    orientation: str | None = None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> ShardProfile:
    from ...representations import shards
    from ..inputs import model_and_space, open_samples

    given = {"smoothing": smoothing, "orientation": orientation, "pooling": pooling}
    model, space = model_and_space(model, reference, max_reads=max_reads, **given)
    counted = _members(counts)
    space = shards.study_space(space, counted)
    place = shard, n_shards
    settings = IcoSettings(ico_kmer_size, scaling, space.max_reads, space.stretch)
    samples = open_samples(sequences, None, min_reads, space.max_reads, random_state, place)
    return shards.profile_shard(samples, place, model, space, kmer_size, settings, counted, n_jobs)


@method(
    "Merge the shards of a study",
    f"Join the profiles of all shards into the results of one run. {_STEP}",
    inputs={"profiles": Field(Collection[KmerShardProfile], "The results of `profile-shard`.")},
    parameters={},
    outputs=_RESULTS,
)
def merge_shards(
    profiles: ShardProfile,
) -> tuple[Embedding, BIOMV210Format, IcoFeatures, pd.DataFrame]:
    from ...representations import shards

    embedding, counts, ico, stats = shards.merge_shards(_members(profiles))
    return embedding, biom_file(counts), ico, stats


@pipeline(
    "Profile reads, in shards",
    "Compute the embedding, the k-mer table and the ICO features of demultiplexed reads, in "
    "shards that QIIME 2 can spread over a cluster. The results equal those of `embed-samples`, "
    "`count-kmers` and `compute-ico`.",
    inputs={**_READS, "reference": REFERENCE},
    parameters={
        "n_shards": _N_SHARDS,
        **_PROFILING,
        **_COUNTING,
        "shared_stretch": fields.SHARED_STRETCH,
    },
    outputs=_RESULTS,
    cite=["woloszynek2019", "ding2015"],
)
def profile_reads(
    ctx: IContext,
    sequences: Artifact,
    model: Artifact = None,
    reference: Artifact = None,
    n_shards: int = 1,
    pooling: str | None = None,
    kmer_size: int = 6,
    ico_kmer_size: int = 6,
    scaling: str = "block",
    smoothing: float | None = None,
    orientation: str | None = None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
    shared_stretch: bool = True,
) -> tuple[Artifact, Artifact, Artifact, Artifact]:
    def each_shard(action: str, **arguments: Any) -> dict[str, Artifact]:
        run = partial(
            ctx.get_action("kmer_embed", action),
            sequences=sequences,
            model=model,
            n_shards=n_shards,
            smoothing=smoothing,
            orientation=orientation,
            min_reads=min_reads,
            max_reads=max_reads,
            random_state=random_state,
            n_jobs=n_jobs,
            **arguments,
        )
        return {f"shard-{shard}": run(shard=shard)[0] for shard in range(1, n_shards + 1)}

    counts = None
    if reference is None or n_shards > 1:
        counts = each_shard("count_shard", shared_stretch=shared_stretch and reference is None)
    profiles = each_shard(
        "profile_shard",
        reference=reference,
        counts=counts,
        pooling=pooling,
        kmer_size=kmer_size,
        ico_kmer_size=ico_kmer_size,
        scaling=scaling,
    )
    return tuple(ctx.get_action("kmer_embed", "merge_shards")(profiles=profiles))
