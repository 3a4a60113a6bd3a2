"""A classifier of sequences, as it is stored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...evaluation.results import Validation
from ...representations.records import Embedding
from ...representations.space import Space
from ...skipgram.model import KmerModel
from ...support.errors import require

# The k-mer sizes that are used, and of how many k-mers one is kept (see `sketch.py`).
THINNING = {8: 2, 9: 4, 13: 8}
# Long enough to belong to one place in a gene; odd, so that no k-mer is its own mirror.
LONG = 13
# What is known of each training sample, to tell when a new one is unlike them.
MEASURES = ("reads", "read_length", "known_kmers", "known_sequences", "amplicon_covered")
# Rows of the comparison, beside the blend's members.
BLEND, ICO, FOREST, DEPTH = "blend", "ICO", "random forest", "depth alone"


@dataclass(frozen=True, eq=False)
class Kmers:
    """Counts of some k-mers; with `depths`, a sample is first scaled into that range of reads."""

    k: int
    codes: np.ndarray
    depths: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        codes = self.codes
        require(
            self.k in THINNING
            and codes.dtype == np.uint32
            and codes.ndim == 1
            and np.all(codes[1:] > codes[:-1])
            and np.all(codes < 4**self.k),
            "The classifier's k-mers must be distinct and in alphabetical order.",
        )

    @property
    def name(self) -> str:
        return f"{self.k}-mers"

    def __len__(self) -> int:
        return self.codes.size


@dataclass(frozen=True, eq=False)
class Sequences:
    """Counts of whole sequences, each named by the MD5 of its alphabetically first strand."""

    ids: tuple[str, ...]
    name = "sequences"

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class PseudoOtus:
    centroids: Embedding
    name = "pseudo-OTUs"

    def __len__(self) -> int:
        return len(self.centroids.ids)


@dataclass(frozen=True, eq=False)
class SampleEmbedding:
    space: Space

    @property
    def name(self) -> str:
        return f"embedding, {self.space.pooling} pooling"

    def __len__(self) -> int:
        return self.space.components.shape[1]


Representation = Kmers | Sequences | PseudoOtus | SampleEmbedding


@dataclass(frozen=True, eq=False)
class Part:
    """A representation's part of the scores: `(values - centre) @ coefficients`."""

    representation: Representation
    centre: np.ndarray
    coefficients: np.ndarray

    def __post_init__(self) -> None:
        require(
            self.coefficients.ndim == 2
            and self.centre.shape == self.coefficients.shape[:1] == (len(self.representation),)
            and np.isfinite(self.centre).all()
            and np.isfinite(self.coefficients).all(),
            "There must be a finite centre and finite coefficients for each feature.",
        )

    @property
    def space(self) -> Space | None:
        """The space of the k-mer model that the part needs, if it needs one."""
        source = self.representation
        return getattr(
            source.centroids if isinstance(source, PseudoOtus) else source, "space", None
        )


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The probabilities are the softmax of the intercept plus the parts."""

    parts: tuple[Part, ...]
    intercept: np.ndarray

    def __post_init__(self) -> None:
        require(
            all(part.coefficients.shape[1:] == self.intercept.shape for part in self.parts)
            and np.isfinite(self.intercept).all(),
            "There must be a finite intercept and coefficients for each class.",
        )


@dataclass(frozen=True, eq=False)
class TransferSet:
    """Training samples in brief, from which a model is fitted for reads of another kind.

    `levels` has their rounded log counts of the long k-mers, and `positions` each k-mer's place in
    the amplicon, or -1. `measures` has the `MEASURES` of every training sample.
    """

    kmers: Kmers
    positions: np.ndarray
    levels: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    measures: pd.DataFrame

    def __post_init__(self) -> None:
        require(
            self.kmers.k == LONG
            and self.positions.shape == (len(self.kmers),)
            and self.y.shape == self.groups.shape == (self.y.size,)
            and self.levels.shape == (self.y.size, len(self.kmers))
            and self.levels.dtype == np.uint8
            and np.isfinite(self.measures[list(MEASURES)].to_numpy()).all(),
            "The classifier's training counts do not match its k-mers and samples.",
        )


@dataclass(frozen=True, eq=False)
class SequenceClassifier:
    """All that it takes to go from sequences to a prediction, and the validation of that.

    `blend` predicts samples that are like the training samples, and `transfer` the others.
    `kmer_model` is None where the blend needs none or the packaged one. `members` has each
    member's `features`, `penalty` and `share` of the blend, and `comparison` the accuracy of the
    members and controls on the folds of `validation`. `notes` are sentences for the report.
    """

    blend: LinearModel
    transfer: TransferSet
    kmer_model: KmerModel | None
    max_reads: int | None
    members: pd.DataFrame
    comparison: pd.DataFrame
    notes: tuple[str, ...]
    validation: Validation

    def __post_init__(self) -> None:
        n_classes = len(self.classes)
        require(
            self.blend.intercept.shape == (n_classes,)
            and np.array_equal(np.unique(self.transfer.y), np.arange(n_classes)),
            "The model and its validation must have the same classes.",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        return self.validation.classes
