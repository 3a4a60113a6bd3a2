"""From a sparse table of counts to the dense values that learners take.

Each transform works on one sample at a time, over the training features. Which features those
are is all that is learned, and it is learned within each fold.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ..support.errors import require

COMMON_DEPTH = "common-depth"
PAPER_TRANSFORMS = ("clr", "relative", "min-max")
TRANSFORMS = (COMMON_DEPTH, *PAPER_TRANSFORMS)


def row_totals(counts: sparse.csr_array) -> np.ndarray:
    return counts.sum(axis=1, dtype=float)


def transform_counts(counts: sparse.csr_array, transform: str) -> np.ndarray:
    """Single-precision values for counts whose columns are the training features.

    `clr` is `log(x + 1)` minus its mean in the sample, `relative` is the share of the sample's
    total, and `min-max` stretches each sample's shares to run from 0 to 1.
    """
    require(transform in TRANSFORMS, f"Unknown transform: {transform}.")
    counts = counts.astype(float)
    low, span = np.zeros(counts.shape[0]), np.ones(counts.shape[0])
    if transform == "clr":
        counts = counts.log1p()
        low = row_totals(counts) / counts.shape[1]
    elif transform == "relative":
        span = row_totals(counts)
    else:
        low = counts.min(axis=1).toarray().ravel()
        span = counts.max(axis=1).toarray().ravel() - low
    span[span == 0] = 1
    counts.data /= np.repeat(span, np.diff(counts.indptr))
    values = counts.astype(np.float32).toarray()
    values -= (low / span).astype(np.float32)[:, None]
    return values


def align_counts(
    counts: sparse.csr_array, names: Sequence[str], wanted: Sequence[str]
) -> sparse.csr_array:
    """The columns `wanted`, in that order, with zeros for those that are not among `names`."""
    found = pd.Index(names).get_indexer(wanted)
    padded = sparse.hstack([counts, sparse.csr_array((counts.shape[0], 1))], format="csr")
    return padded[:, np.where(found < 0, len(names), found)].sorted_indices()
