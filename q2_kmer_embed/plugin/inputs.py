"""Opening the inputs that several actions share. This loads numba, so actions import it late."""

from dataclasses import replace
from typing import Any

import biom

from ..representations.embedder import plan_space
from ..representations.records import Embedding, IcoFeatures
from ..representations.space import SharedStretch, Space
from ..representations.trimming import find_stretch
from ..sequences.batch import NamedSequences
from ..sequences.opening import open_reads
from ..sequences.readers import join_biom
from ..sequences.reading import read_features
from ..sequences.samples import Samples, TableSamples
from ..sequences.source import SequenceSource
from ..skipgram.model import KmerModel
from ..support.errors import require


def model_or_packaged(model: KmerModel | None) -> KmerModel:
    from ..skipgram.packaged import packaged_model

    return model or packaged_model()


def model_and_space(
    model: KmerModel | None, reference: Embedding | None, **settings: Any
) -> tuple[KmerModel, Space]:
    model = model_or_packaged(model)
    return model, plan_space(model, reference.space if reference else None, **settings)


def stretch_for(
    samples: Samples, reference: Embedding | IcoFeatures | None, shared_stretch: bool, n_jobs: int
) -> SharedStretch | None:
    """What these samples are cut to, if anything."""
    if reference is None:
        return find_stretch(samples, n_jobs) if shared_stretch else None
    require(
        shared_stretch or reference.origin.stretch is None,
        "The reference was cut to the stretch that its samples share, so these must be too. "
        "Leave shared_stretch on, or make the reference again without it.",
    )
    return reference.origin.stretch


def with_stretch(
    space: Space, samples: Samples, reference: Embedding | None, shared_stretch: bool, n_jobs: int
) -> Space:
    """Whole genes do not depend on trimming, so their sequences are not cut."""
    wanted = shared_stretch and not space.whole_gene
    return replace(space, stretch=stretch_for(samples, reference, wanted, n_jobs))


def classifier_depth(fitted_with: int | None, max_reads: int | None) -> int | None:
    """The `max_reads` for new samples, which must be the classifier's if it has one."""
    require(
        not (max_reads and fitted_with) or max_reads == fitted_with,
        f"max_reads={max_reads} conflicts with the classifier, which was fitted with "
        f"max_reads={fitted_with}. Leave max_reads out to use the classifier's value.",
    )
    return fitted_with or max_reads


def open_features(sequences: SequenceSource) -> NamedSequences:
    if sequences.features is None:
        raise ValueError("This action takes feature sequences, not reads.")
    return read_features(sequences.features)


def open_table(table: biom.Table, sequences: NamedSequences) -> TableSamples:
    return join_biom(table, sequences)


def open_samples(
    sequences: SequenceSource,
    table: biom.Table | None,
    min_reads: int = 1,
    max_reads: int | None = None,
    random_state: int = 0,
    place: tuple[int, int] = (1, 1),
) -> Samples:
    """The samples of an input; of reads, `place` picks one shard of so many."""
    if sequences.features is None:
        require(
            table is None,
            "These sequences are reads, which say themselves what sample they are from. Drop "
            "`table`, or pass the table's feature sequences as `sequences`.",
        )
        reads = open_reads(sequences, *place)
        return replace(reads, min_reads=min_reads, max_reads=max_reads, random_state=random_state)
    require(
        table is not None,
        "These sequences are features, which do not say what samples they are in. Add their "
        "feature table as `table`, or pass demultiplexed reads as `sequences`.",
    )
    joined = open_table(table, open_features(sequences))
    return replace(joined, min_reads=min_reads, random_state=random_state).subsampled(max_reads)
