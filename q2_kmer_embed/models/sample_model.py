"""The sample classifier and regressor as they are stored: all that decides a prediction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..atlas.records import Atlas
from ..representations.counted import Profiles
from ..representations.embedded import EmbeddedKmers, NearestCentroids
from ..representations.kmers import Kmers
from ..representations.protocol import Protocol
from ..representations.whole_sequences import Sequences
from ..sequences.batch import NamedSequences, SequenceBatch
from ..support.errors import require
from .community import Community
from .links import Link
from .settings import Settings
from .target import Target

if TYPE_CHECKING:
    from ..sequences.samples import TableSamples


@dataclass(frozen=True, eq=False)
class Part:
    """One representation's part of the scores: its features times `coefficients`."""

    representation: Kmers | Sequences | EmbeddedKmers | NearestCentroids
    coefficients: np.ndarray

    def __post_init__(self) -> None:
        require(
            self.coefficients.ndim == 2
            and len(self.coefficients) == len(self.representation)
            and np.isfinite(self.coefficients).all(),
            "There must be finite coefficients for each feature.",
        )


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A score for each class, whose softmax is the probabilities, or one for a `link` to a number.

    It applies to samples that were brought to its `protocol`. A sample under the common depth lacks
    rare organisms, so its scores are corrected by the `shifts` that training samples showed when
    they were thinned to these ascending `depths`. The `community` is that of the first part, which
    counts k-mers.
    """

    protocol: Protocol
    parts: tuple[Part, ...]
    intercept: np.ndarray
    depths: np.ndarray
    shifts: np.ndarray
    community: Community
    link: Link | None = None

    def __post_init__(self) -> None:
        require(
            all(part.coefficients.shape[1:] == self.intercept.shape for part in self.parts)
            and self.shifts.shape == self.depths.shape + self.intercept.shape
            and self.community.usual.shape == (len(self.parts[0].representation),)
            and np.isfinite([self.intercept, *self.shifts]).all(),
            "There must be a finite intercept and coefficients for each class.",
        )

    def baseline(self, reads: np.ndarray) -> np.ndarray:
        """What each sample's scores have beside the contributions of its sequences."""
        logs, knots = np.log(np.maximum(reads, 1e-300)), np.log(self.depths)
        return self.intercept - np.column_stack([np.interp(logs, knots, x) for x in self.shifts.T])

    def scores(self, profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's scores, and its familiarity."""
        totals = [part.representation.totals(profiles) for part in self.parts]
        scores = self.baseline(profiles.reads)
        for part, own in zip(self.parts, totals, strict=True):
            features = part.representation.features(own, profiles.reads, profiles.depth)
            scores += features @ part.coefficients
        return scores, self.community.familiarity(totals[0], profiles.reads)

    def attribute(self, profiles: Profiles) -> np.ndarray:
        """A row of contributions for each entry of `profiles.counts`; see `baseline`."""
        contributions = np.zeros((profiles.counts.nnz, self.intercept.size), np.float32)
        for part in self.parts:
            contributions += part.representation.attribute(profiles, part.coefficients)
        return contributions


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The training samples as plain arrays, from which a model for another protocol is fitted.

    The sequences lie end to end in `bases`; `counts`, `columns` and `row_ends` are a CSR matrix.
    """

    ids: tuple[str, ...]
    target: Target
    reads: np.ndarray
    bases: np.ndarray
    lengths: np.ndarray
    counts: np.ndarray
    columns: np.ndarray
    row_ends: np.ndarray

    def __post_init__(self) -> None:
        require(
            len(self.ids) == len(self.target) == self.reads.size == self.row_ends.size - 1
            and self.lengths.sum() == self.bases.size
            and self.counts.shape == self.columns.shape == (self.row_ends[-1],)
            and np.all(np.diff(self.row_ends, prepend=0) >= 0)
            and np.all((self.columns >= 0) & (self.columns < self.lengths.size)),
            "The model's training counts do not match its sequences and samples.",
        )

    @classmethod
    def of(cls, table: "TableSamples", target: Target) -> "TrainingSet":
        batch, counts = table.sequences.batch, table.counts
        bases = batch.joined()
        reads = np.minimum(table.depths, table.max_reads or np.inf)
        values, columns = counts.data.astype(np.float32), counts.indices.astype(np.int32)
        return cls(table.ids, target, reads, bases, batch.lengths, values, columns, counts.indptr)

    def table(self) -> "TableSamples":
        from ..sequences.samples import TableSamples

        ends = np.cumsum(self.lengths, dtype=np.int64)
        names = tuple(map(str, range(ends.size)))
        sequences = NamedSequences(names, SequenceBatch(self.bases, ends - self.lengths, ends))
        entries = self.counts.astype(float), self.columns, self.row_ends
        counts = sparse.csr_array(entries, (len(self.ids), ends.size))
        return TableSamples(ids=self.ids, sequences=sequences, counts=counts, depths=self.reads)


@dataclass(frozen=True, eq=False)
class SampleModel:
    """`linear` predicts samples that cover its stretch, and `training` serves the others.

    Without `can_refit`, `training` has only counts of k-mers, and the stored model is the only one.
    A sample needs `least_reads` usable reads. `atlas` is None for the packaged one, and `min_reads`
    and `max_reads` are the user's limits on a sample's reads, if there were any.
    """

    settings: Settings
    linear: LinearModel
    training: TrainingSet
    least_reads: float
    max_reads: int | None = None
    atlas: Atlas | None = None
    random_state: int = 0
    min_reads: int | None = None
    can_refit: bool = True

    def __post_init__(self) -> None:
        require(
            self.linear.intercept.size == max(1, len(self.classes))
            and bool(self.classes) == (self.linear.link is None),
            "The model must have a score for each of its classes, or one for its number.",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        return self.training.target.classes
