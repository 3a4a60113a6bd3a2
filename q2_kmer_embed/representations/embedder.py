"""A model in a space, which turns k-mers into vectors (Woloszynek et al. 2019, equation 2)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..atlas.packaged import packaged_atlas
from ..atlas.records import Atlas
from ..sequences.batch import SequenceBatch
from ..sequences.scan import Ragged
from ..skipgram.model import KmerModel
from ..support.errors import require
from .counted import Matrix
from .depth import expected_logs, thinning_rates
from .lookup import ModelLookup, VocabularyRows
from .shallow import common_depth
from .space import Space
from .stats import safe_divide
from .vector_sums import vector_sums
from .whole_gene import GeneLookup

DEFAULTS = {"smoothing": 1e-5, "pooling": "mean", "orientation": "auto", "max_reads": None}


def plan_space(
    model: KmerModel, reference: Space | None = None, atlas: Atlas | None = None, **given: Any
) -> Space:
    """The reference's space, or a new one that has yet to get its frequencies or its depth.

    A setting that is None takes the reference's value, or else the default. `whole_gene` is a
    setting too, which an `atlas` implies.
    """
    given = {name: value for name, value in given.items() if value is not None}
    if atlas is not None:
        require(
            given.setdefault("whole_gene", True),
            "An atlas is only for whole_gene, which is switched off. Leave one of them out.",
        )
    if reference is None:
        if given.pop("whole_gene", False):
            given["atlas"] = (atlas or packaged_atlas()).fingerprint
        components = np.empty((0, model.dimensions))
        settings = {**DEFAULTS, **given}
        settings["depth"] = 0.0 if settings["pooling"] == "log" else None
        return Space(model.fingerprint, frequencies=np.empty(0), components=components, **settings)
    require(
        reference.model == model.fingerprint,
        f"The reference was made with another model (fingerprint {reference.model}, not "
        f"{model.fingerprint}). Pass the model that made it, or none if that was the packaged one.",
    )
    require(
        reference.components.shape[1] == model.dimensions
        and reference.frequencies.size == reference.has_frequencies * model.codes.size,
        "The reference is damaged: its space does not have the size of its model.",
    )
    for name, value in given.items():
        require(
            getattr(reference, name) == value,
            f"{name}={value} conflicts with the reference, which has "
            f"{name}={getattr(reference, name)}. Leave {name} out to use the reference's value.",
        )
    return reference


def needs_frequencies(space: Space) -> bool:
    return space.has_frequencies and not space.frequencies.size


def with_frequencies(space: Space, counts: np.ndarray) -> Space:
    """Complete a space with the counts of the vocabulary's k-mers in the data."""
    return replace(space, frequencies=safe_divide(counts, counts.sum()))


def needs_depth(space: Space) -> bool:
    return space.depth == 0


def with_depth(space: Space, totals: np.ndarray) -> Space:
    """Complete a log-pooling space with the known k-mers, or placed reads, of each sample."""
    totals = totals[totals > 0]
    if not totals.size:
        return replace(space, depth=None)
    return replace(space, depth=common_depth(totals))


def completed(space: Space, counts: np.ndarray, totals: np.ndarray) -> Space:
    """The space with what it lacks of a study's `counts` by k-mer and its `totals` by sample."""
    if needs_depth(space):
        return with_depth(space, totals)
    return with_frequencies(space, counts) if needs_frequencies(space) else space


def is_complete(space: Space) -> bool:
    return not (needs_frequencies(space) or needs_depth(space))


def pooling_logs(counts: Matrix, space: Space) -> Matrix:
    """The weights of log pooling for each row of counts: `log(1 + count)` at the common depth."""
    return expected_logs(counts, thinning_rates(counts.sum(axis=1), space.depth))


class Embedder:
    """Vectors before denoising, in double precision; `finish` denoises them for storage."""

    def __init__(self, lookup: ModelLookup, space: Space) -> None:
        require(
            isinstance(lookup, GeneLookup) or not space.whole_gene,
            "This action cannot work in a whole-gene space. Embed with `embed-samples`, or use "
            "an embedding that was made without whole_gene.",
        )
        self.lookup, self.space = lookup, space
        self._vectors = np.ascontiguousarray(lookup.model.vectors, np.float32)
        self._weights = space.weights.astype(np.float32)

    def sequences(self, batch: SequenceBatch) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's vector, zero if it has no k-mer in the vocabulary, and its measures."""
        if isinstance(self.lookup, GeneLookup):
            return self.lookup.sequences(batch)
        looked = self.lookup.rows(batch)
        if self.space.pooling == "mean":
            return self.means(looked), looked.measures
        counts = self.lookup.counts(batch)
        counts.sum_duplicates()
        counts = counts.log1p()
        sums = vector_sums(Ragged(counts.indices, counts.indptr), counts.data, self._vectors)
        return safe_divide(sums, counts.sum(axis=1)[:, None]), looked.measures

    def means(self, looked: VocabularyRows) -> np.ndarray:
        """Equation 2 for sequences that were looked up already."""
        return looked.means(self._weights, self._vectors)

    def pooled(self, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The vector of a pool that has the vocabulary's k-mers `rows` this often."""
        if self.space.pooling == "log":
            logs = pooling_logs(counts[None], self.space)[0]
            weights = safe_divide(logs, logs.sum(dtype=float))
        else:
            weights = safe_divide(counts, counts.sum()) * self._weights[rows]
        return vector_sums(Ragged(rows, np.array([0, rows.size])), weights, self._vectors)[0]

    def finish(self, vectors: np.ndarray) -> np.ndarray:
        return self.space.denoise(vectors).astype(np.float32)
