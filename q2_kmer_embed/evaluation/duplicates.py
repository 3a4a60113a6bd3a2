"""Recognising one sample under two ids."""

import hashlib
from itertools import chain, islice

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.counts import entries
from ..sequences.samples import ReadSamples, Samples, TableSamples

# Samples of fewer sequences than this can be alike by chance.
_LEAST_FEATURES = 3
# Files of as many reads are copies if they begin with this many of the same.
_FIRST_READS = 1000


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


def _first_reads(samples: ReadSamples, row: int) -> bytes:
    batches = samples.stream(samples.files[row][0])
    reads = islice(chain.from_iterable(batch.texts() for batch in batches), _FIRST_READS)
    return hashlib.sha256(b" ".join(reads)).digest()


def sample_contents(samples: Samples, table: TableSamples) -> list[bytes | None]:
    """As `contents`, for `samples` as they were given, and the `table` that was made of them.

    Copies get different subsamples, so they must be recognised by what came before.
    """
    if isinstance(samples, TableSamples):
        return contents(samples.counts)
    assert isinstance(samples, ReadSamples)
    digests = contents(table.counts)
    subsampled = table.depths > (table.max_reads or np.inf)
    for row in np.flatnonzero(subsampled & pd.Index(table.depths).duplicated(keep=False)):
        if digests[row] is not None:
            digests[row] = _first_reads(samples, int(row)) + table.depths[row].tobytes()
    return digests
