"""Counting each sample's reads on the genes that they are placed on."""

import threading
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..sequences.counts import entries
from ..sequences.samples import Samples, TableSamples
from ..support.errors import require
from .placement import MIN_BASES, MIN_IDENTITY, Placement, place
from .records import Atlas

# Below this fraction, what is placed is contamination and not the marker that was sequenced.
_MIN_PLACED = 0.01


class GeneCounts(NamedTuple):
    """`counts` has samples by the atlas's genes, in fractions of a read.

    `depths` has each sample's reads, `used` those left after subsampling, and `identity` the mean
    over its placed reads. `features` is the placement of a table's sequences.
    """

    counts: sparse.csr_array
    depths: np.ndarray
    used: np.ndarray
    identity: np.ndarray
    features: Placement | None


class _GeneTotal:
    def __init__(self, n_genes: int) -> None:
        self._lock = threading.Lock()
        self._counts, self._sequences, self._identity = np.zeros(n_genes), 0.0, 0.0

    def add(self, prepared: Placement, rows: np.ndarray | slice, weights: np.ndarray) -> None:
        own = prepared.weights[rows]
        with self._lock:
            self._counts += weights @ own
            self._sequences += weights.sum()
            self._identity += (weights * prepared.identity[rows]) @ (np.diff(own.indptr) > 0)

    def result(self) -> tuple[sparse.csr_array, float, float]:
        identity = self._identity / self._counts.sum() if self._identity else np.nan
        return sparse.csr_array(self._counts[None]), self._sequences, identity


def count_genes(samples: Samples, atlas: Atlas, n_jobs: int = 1) -> GeneCounts:
    """Each mate of a pair is placed by itself, and counts as half a read."""
    atlas.load_index(n_jobs)
    features = None
    if isinstance(samples, TableSamples):
        features = place(samples.sequences.batch, atlas, n_jobs)
    totals = samples.totals(
        lambda batch: features or place(batch, atlas),
        partial(_GeneTotal, len(atlas.ids)),
        n_jobs,
        "Counting genes",
    )
    rows, depths, used, identity = [], [], [], []
    for depth, (counts, sequences, mean_identity) in totals:
        reads = sequences if features else min(depth, samples.max_reads or depth)
        rows.append(counts * (reads / sequences) if sequences else counts)
        depths.append(depth)
        used.append(reads)
        identity.append(mean_identity)
    return GeneCounts(
        sparse.vstack(rows, "csr"),
        np.array(depths, float),
        np.array(used, float),
        np.array(identity),
        features,
    )


def whole_reads(counts: sparse.csr_array) -> sparse.csr_array:
    """Round each row's running total, so that any run of genes keeps its sum to within a read.

    The genes of a taxon are such a run, and so is the whole row.
    """
    rounded = counts.sorted_indices()
    for row in range(counts.shape[0]):
        own = rounded.data[entries(rounded, row)]
        # A half rounds up, whichever way the sums erred.
        own[:] = np.diff(np.floor(np.cumsum(own) + 0.5 + 1e-6), prepend=0)
    rounded.eliminate_zeros()
    return rounded


def check_placed(placed: float, total: float) -> None:
    """Refuse data of which nearly nothing has a close gene."""
    require(
        placed >= _MIN_PLACED * total,
        f"Only {placed:,.0f} of {total:,.0f} sequences match a gene of the atlas, at "
        f"{MIN_IDENTITY:.0%} identity over {MIN_BASES} bases or more. They may be of another "
        "marker: make an atlas from reference sequences of that marker with `build-atlas`.",
    )
