"""Tables of counts: the check on their way in, and where their entries lie."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..support.errors import examples, require


def checked_counts(ids: Sequence[str], table: sparse.sparray) -> sparse.csr_array:
    """Refuse a table of samples by features that holds anything but counts."""
    require(min(table.shape), "The table is empty.")
    counts = sparse.csr_array(table, dtype=np.float64)
    faults = np.flatnonzero(~(np.isfinite(counts.data) & (counts.data >= 0)))
    rows = np.unique(np.searchsorted(counts.indptr, faults, side="right") - 1)
    require(
        not rows.size,
        f"The table has negative or non-finite counts in {rows.size:,} of its samples (such as "
        f"{examples(ids[row] for row in rows)}). Pass the counts as they were before any "
        "transformation.",
    )
    return counts


def entries(counts: sparse.csr_array, row: int) -> slice:
    """Where a row's entries lie in `counts.data`."""
    return slice(counts.indptr[row], counts.indptr[row + 1])


def present_columns(counts: sparse.csr_array) -> np.ndarray:
    """The features that these samples have."""
    return np.flatnonzero(np.bincount(counts.indices, counts.data))
