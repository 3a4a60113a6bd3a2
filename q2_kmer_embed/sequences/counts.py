"""The check that every table of counts passes on its way in."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..support.errors import examples, require


def checked_counts(ids: Sequence[str], table: sparse.spmatrix) -> sparse.csr_matrix:
    """Refuse a table of samples by features that holds anything but counts."""
    require(min(table.shape), "The table is empty.")
    counts = sparse.csr_matrix(table, dtype=np.float64)
    faults = np.flatnonzero(~(np.isfinite(counts.data) & (counts.data >= 0)))
    rows = np.unique(np.searchsorted(counts.indptr, faults, side="right") - 1)
    require(
        not rows.size,
        f"The table has negative or non-finite counts in {rows.size:,} of its samples (such as "
        f"{examples(ids[row] for row in rows)}). Pass the counts as they were before any "
        "transformation.",
    )
    return counts
