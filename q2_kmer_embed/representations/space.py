"""The settings that make the feature vectors of different runs comparable."""

from dataclasses import dataclass, fields

import numpy as np

from ..sequences.batch import SequenceBatch
from ..support.errors import require
from .gene_map import GeneMap, Stretch
from .stretch import bases_in

POOLINGS = ("mean", "log")
ORIENTATIONS = ("auto", "forward", "reverse")
SCALINGS = ("block", "vector", "none")


def kmer_weights(smoothing: float, frequencies: np.ndarray) -> np.ndarray:
    """The weight of each k-mer under mean pooling, `a / (a + f)`."""
    return smoothing / (smoothing + frequencies)


@dataclass(frozen=True, eq=False)
class SharedStretch:
    """The spans of a gene that sequences are cut to, because samples differed in trimming."""

    gene_map: GeneMap
    spans: Stretch

    @property
    def bases(self) -> int:
        return bases_in(self.spans)

    def cut(self, batch: SequenceBatch) -> SequenceBatch:
        return self.gene_map.locate(batch).cut(self.spans)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SharedStretch)
            and self.spans == other.spans
            and np.array_equal(self.gene_map.codes, other.gene_map.codes)
            and np.array_equal(self.gene_map.positions, other.gene_map.positions)
        )

    def __hash__(self) -> int:
        return hash(self.spans)


@dataclass(frozen=True, eq=False)
class Space:
    """All that fixes where a vector lands.

    `model` is the model's fingerprint, `frequencies` has the relative frequency of each of its
    k-mers in the data that defined the space, and `components` has the removed directions as rows.
    A whole-gene space has the fingerprint of its `atlas`, whose own frequencies it uses.

    Log pooling takes counts at a common `depth`, in known k-mers or, for whole genes, in placed
    reads. It is 0 until the data has set it, and None in version 1. Sequences are cut to `stretch`,
    if there is one.
    """

    model: str
    smoothing: float
    pooling: str
    orientation: str
    max_reads: int | None
    frequencies: np.ndarray
    components: np.ndarray
    atlas: str | None = None
    depth: float | None = None
    stretch: SharedStretch | None = None

    def __post_init__(self) -> None:
        require(self.smoothing > 0, "The smoothing must be above 0.")
        require(self.pooling in POOLINGS, f"Unknown pooling: {self.pooling}.")
        require(self.orientation in ORIENTATIONS, f"Unknown orientation: {self.orientation}.")
        require(
            self.frequencies.ndim == 1 and np.all(self.frequencies >= 0),
            "K-mer frequencies must be a list of numbers from 0 up.",
        )
        require(self.components.ndim == 2, "The removed components must be a matrix.")

    @property
    def whole_gene(self) -> bool:
        return self.atlas is not None

    @property
    def has_frequencies(self) -> bool:
        """Whether the space, once complete, holds the k-mer frequencies of its data."""
        return self.pooling == "mean" and not self.whole_gene

    @property
    def weights(self) -> np.ndarray:
        return kmer_weights(self.smoothing, self.frequencies)

    def denoise(self, vectors: np.ndarray) -> np.ndarray:
        """Remove the space's components from each row."""
        if not len(self.components):
            return vectors
        components = self.components.astype(vectors.dtype)
        return vectors - (vectors @ components.T) @ components


@dataclass(frozen=True)
class IcoSettings:
    """All that fixes the values of an ICO vector."""

    kmer_size: int
    scaling: str
    max_reads: int | None
    stretch: SharedStretch | None = None

    def __post_init__(self) -> None:
        require(2 <= self.kmer_size <= 10, "ICO needs a k-mer size from 2 to 10.")
        require(self.scaling in SCALINGS, f"Unknown scaling: {self.scaling}.")


# Where features came from; a table of counts has no settings.
Origin = Space | IcoSettings | None

_KINDS = {Space: "an embedding", IcoSettings: "ICO features", type(None): "a table of counts"}
_ARRAYS = {
    "frequencies": "the k-mer frequencies behind the weights",
    "components": "the components removed by denoising",
}


def kind_of(origin: Origin) -> str:
    return _KINDS[type(origin)]


def differences(first: Origin, second: Origin) -> list[str]:
    """In words, each way in which two sets of features are not comparable."""
    if type(first) is not type(second):
        return [f"their kind ({kind_of(first)} against {kind_of(second)})"]
    if first is None:
        return []
    whole_gene = [space.whole_gene for space in (first, second) if isinstance(space, Space)]
    if len(set(whole_gene)) > 1:
        return [f"whole_gene ({whole_gene[0]} against {whole_gene[1]})"]
    found = []
    for name in (field.name for field in fields(first)):
        ours, theirs = getattr(first, name), getattr(second, name)
        if name in _ARRAYS:
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-7, atol=1e-14):
                found.append(_ARRAYS[name])
        elif ours != theirs and name == "stretch":
            found.append("the stretch of the gene that was counted")
        elif ours != theirs:
            found.append(f"{name} ({ours} against {theirs})")
    return found
