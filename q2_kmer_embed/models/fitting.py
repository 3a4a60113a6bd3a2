"""Fitting the sample classifier or regressor: a ridge on k-mers and sequences, at one protocol."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..atlas.records import Atlas
from ..representations.counted import Matrix, Profiles
from ..representations.depth import require_counts
from ..representations.kmers import Kmers
from ..representations.protocol import Protocol
from ..representations.shallow import lower_depths, samples_to_thin
from ..representations.steps import ladder_thresholds, quantile_thresholds
from ..representations.whole_sequences import Sequences
from ..sequences.dereplicate import dereplicate
from ..sequences.samples import Samples, TableSamples
from ..support.errors import examples, require
from .community import Community
from .links import Link, to_log_odds
from .ridge import fit_ridge
from .sample_model import LinearModel, Part, SampleModel, TrainingSet
from .settings import Settings
from .target import Target
from .weights import scoring_weights


def as_table(samples: Samples, most_reads: int | None, n_jobs: int = 1) -> TableSamples:
    """A table of counts as it is, or raw reads dereplicated, with at most so many a sample."""
    if isinstance(samples, TableSamples):
        require_counts(samples.ids, samples.counts)
        return samples
    return dereplicate(replace(samples, max_reads=samples.max_reads or most_reads), n_jobs)


def _kmers(protocol: Protocol, profiles: Profiles, settings: Settings) -> tuple[Kmers, Matrix]:
    """The representation, and the samples' totals."""
    amplicon = protocol.whole_gene or protocol.stretch
    k = settings.kmer_size if amplicon else settings.shotgun_kmer_size
    stepped = bool(settings.threshold_factor)
    prevalence = settings.threshold_prevalence if stepped else settings.kmer_prevalence
    kmers = Kmers.fit(profiles, k, settings.most_kmers, max(2, prevalence * profiles.reads.size))
    totals = kmers.totals(profiles)
    if stepped:
        assert profiles.depth
        thresholds = quantile_thresholds(totals, profiles.reads, profiles.depth)
        kmers = replace(kmers, thresholds=thresholds)
    return kmers, totals


def _sequences(profiles: Profiles, settings: Settings) -> tuple[Sequences, Matrix]:
    sequences = Sequences.fit(profiles, settings.most_sequences)
    totals = sequences.totals(profiles)
    if not settings.threshold_factor:
        return sequences, totals
    assert profiles.depth
    columns, thresholds = ladder_thresholds(
        totals, profiles.reads, profiles.depth, settings.threshold_factor
    )
    ids = tuple(sequences.ids[column] for column in columns.tolist())
    return Sequences(ids, thresholds=thresholds), totals[:, columns]


def _depth_shifts(
    parts: Sequence[Part],
    totals: Sequence[Matrix],
    profiles: Profiles,
    target: Target,
    least: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Depths from `least` to the common one, and how far the mean scores move at each."""
    assert profiles.depth
    depths = lower_depths(profiles.depth, least)
    rows = samples_to_thin(profiles.reads, profiles.depth, target.y)
    weights = target.weights[rows] / target.weights[rows].sum()
    means = np.zeros((depths.size, parts[0].coefficients.shape[1]))
    for part, own in zip(parts, totals, strict=True):
        deep = own[rows]
        for mean, depth in zip(means, depths, strict=True):
            shallow = part.representation.for_depth(depth / profiles.depth)
            features = shallow.features(deep, profiles.reads[rows], depth)
            mean += weights @ features @ part.coefficients
    return depths, means - means[-1]


def fit_linear(
    protocol: Protocol,
    profiles: Profiles,
    target: Target,
    settings: Settings,
    least_reads: float,
    random_state: int,
    travelling: bool = False,
) -> LinearModel:
    """The model of the samples that have `least_reads`; a `travelling` one is for other studies."""
    rows = np.flatnonzero((profiles.reads >= least_reads) & (profiles.reads > 0))
    lost = [name for i, name in enumerate(target.classes) if i not in target.y[rows]]
    require(
        rows.size > 1 and not lost,
        f"Too few samples{f' of {examples(lost)}' if lost else ''} have {least_reads:,.0f} usable "
        "reads to learn from. Adapters, repeats and very short reads do not count. Lower "
        "min_reads, or leave that class out.",
    )
    target, profiles = target.take(rows), profiles.take(rows)
    depth = float(np.quantile(profiles.reads, settings.depth_quantile, method="lower"))
    protocol, profiles = replace(protocol, depth=depth), replace(profiles, depth=depth)
    if not target.classes:
        # A number follows abundances over their whole range, which logarithms keep.
        settings = replace(settings, threshold_factor=None)
    counted: list[tuple[Kmers | Sequences, Matrix]] = [_kmers(protocol, profiles, settings)]
    # Which genes a sequence is placed on depends on its region, but their k-mers hardly do.
    if not protocol.whole_gene:
        counted.append(_sequences(profiles, settings))
    sources, totals = zip(*counted, strict=True)
    blocks = [source.features(own, profiles.reads, depth) for source, own in counted]

    penalty = settings.class_penalty if target.classes else settings.number_penalty
    if travelling or target.study is not None:
        penalty = settings.study_penalty
    ridge = fit_ridge(blocks, target, penalty, settings, random_state)

    scored = np.isfinite(ridge.held_out[:, 0]) & (scoring_weights(target.strata, target.study) > 0)
    held_out, y = ridge.held_out[scored], target.y[scored]
    matrix, offsets, link = np.eye(1), np.zeros(1), None
    if target.classes:
        matrix, offsets = to_log_odds(held_out, y)
    else:
        link = Link.fit(held_out[:, 0], y, target.groups[scored])
    parts = tuple(
        Part(source, (coefficients @ matrix).astype(np.float32))
        for source, coefficients in zip(sources, ridge.coefficients, strict=True)
    )
    depths, shifts = _depth_shifts(parts, totals, profiles, target, least_reads)
    community = Community.fit(totals[0], profiles.reads, target.strata, settings.least_familiarity)
    return LinearModel(
        protocol, parts, ridge.intercept @ matrix + offsets, depths, shifts, community, link
    )


def fit_samples(
    table: TableSamples,
    target: Target,
    settings: Settings,
    min_reads: int | None = None,
    max_reads: int | None = None,
    atlas: Atlas | None = None,
    random_state: int = 0,
) -> SampleModel:
    """All that is learned, with or without the labels, is learned here.

    Without `min_reads`, the settings say which libraries have failed.
    """
    order = np.argsort(table.ids, kind="stable")
    table, target = table.only(order), target.take(order)
    training = TrainingSet.of(table, target)
    least_reads = min_reads or settings.least_reads(float(np.median(training.reads)))
    deep = np.flatnonzero((training.reads >= least_reads) & (training.reads > 0))
    require(
        deep.size,
        f"No sample has {max(1, least_reads):,.0f} reads. Check the input, or lower min_reads.",
    )
    protocol, located = Protocol.fit(table.take(deep), settings.margin, atlas)
    profiles = protocol.profiles(table, atlas, located)
    least_reads *= settings.usable_fraction
    linear = fit_linear(protocol, profiles, target, settings, least_reads, random_state)
    return SampleModel(
        settings, linear, training, least_reads, max_reads, atlas, random_state, min_reads
    )
