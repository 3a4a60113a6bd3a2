"""Recognising one sample under two ids."""

import hashlib

import numpy as np
from scipy import sparse

from ..sequences.counts import entries

# Samples of fewer sequences than this can be alike by chance.
_LEAST_FEATURES = 3


def contents(values: np.ndarray | sparse.csr_array) -> list[bytes | None]:
    """A digest of each row, which is equal for duplicates and None for a row too simple to tell."""
    if isinstance(values, np.ndarray):
        return [hashlib.sha256(row.tobytes()).digest() for row in values]
    values, digests = values.sorted_indices(), []
    for row in range(values.shape[0]):
        columns, counts = (x[entries(values, row)] for x in (values.indices, values.data))
        digest = hashlib.sha256(columns.tobytes() + counts.tobytes()).digest()
        digests.append(digest if columns.size >= _LEAST_FEATURES else None)
    return digests
