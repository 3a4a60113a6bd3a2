"""An atlas: whole reference genes of one marker, with their taxonomy if there is one."""

import hashlib
import lzma
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..sequences.batch import SequenceBatch
from ..support.errors import require

if TYPE_CHECKING:
    from .index import GeneIndex


@dataclass(frozen=True, eq=False)
class Atlas:
    """The genes are in order of lineage, so the genes of a taxon lie together.

    `compressed` is the genes' upper-case DNA, end to end, in the xz format. `taxa` has the
    distinct lineages, and `taxon_rows` says which of them each gene has.
    """

    ids: tuple[str, ...]
    lengths: np.ndarray
    compressed: np.ndarray
    taxa: tuple[str, ...] = ()
    taxon_rows: np.ndarray | None = None

    def __post_init__(self) -> None:
        n, rows = len(self.ids), self.taxon_rows
        require(n and len(set(self.ids)) == n, "An atlas must have a gene, and no id twice.")
        require(
            self.lengths.shape == (n,)
            and self.lengths.dtype == np.uint32
            and self.compressed.dtype == np.uint8,
            "An atlas must have one sequence for each id.",
        )
        require(
            rows is None
            or (rows.shape == (n,) and rows.dtype == np.uint32 and rows.max() < len(self.taxa)),
            "An atlas must have one lineage for each gene, or none.",
        )

    @cached_property
    def genes(self) -> SequenceBatch:
        bases = np.frombuffer(lzma.decompress(self.compressed.data), np.uint8)
        ends = np.cumsum(self.lengths, dtype=np.int64)
        return SequenceBatch(bases, ends - self.lengths, ends)

    @cached_property
    def lineages(self) -> pd.Series | None:
        """Each gene's lineage by its id, or None without a taxonomy."""
        if self.taxon_rows is None:
            return None
        return pd.Series(np.array(self.taxa, object)[self.taxon_rows], list(self.ids), object)

    def load_index(self, n_jobs: int = 1) -> "GeneIndex":
        """The index, built at the first call. Make that call before threads share the atlas."""
        from .index import index_genes

        if "_index" not in vars(self):
            vars(self)["_index"] = index_genes(self.genes, n_jobs)
        return vars(self)["_index"]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids, genes and lineages, however they were compressed."""
        digest = hashlib.sha256("\n".join([*self.ids, *self.taxa]).encode())
        for array in (self.lengths, self.genes.data, self.taxon_rows):
            if array is not None:
                digest.update(array.data)
        return digest.hexdigest()[:16]
