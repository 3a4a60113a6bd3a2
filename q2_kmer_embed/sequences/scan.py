"""The one kernel that turns text into k-mer codes."""

import numpy as np

from ..support.jit import kernel
from .batch import SequenceBatch
from .codes import AMBIGUOUS, BASE_CODES, check_kmer_size


@kernel()
def _scan(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    k: int,
    codes: np.ndarray,
    offsets: np.ndarray,
) -> None:
    # Unsigned indices spare numba its test for negative ones.
    one, two = np.uint64(1), np.uint64(2)
    mask = np.uint64(4**k - 1)
    n = np.uint64(0)
    for i in range(starts.size):
        code = np.uint64(0)
        missing = k - 1
        for position in range(np.uint64(starts[i]), np.uint64(ends[i])):
            base = BASE_CODES[data[position]]
            if base < AMBIGUOUS:
                code = (code << two) + np.uint64(base)
                if missing:
                    missing -= 1
                else:
                    codes[n] = code & mask
                    n += one
            elif base == AMBIGUOUS:
                missing = k - 1
        offsets[i + 1] = n


def scan(batch: SequenceBatch, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k-mers of every sequence in order: sequence `i` has `codes[offsets[i]:offsets[i + 1]]`.

    Gaps are passed over, and no k-mer spans any other character than A, C, G, T and U.
    """
    check_kmer_size(k)
    codes = np.empty(int(batch.lengths.sum()), np.uint32)
    offsets = np.zeros(len(batch) + 1, np.int64)
    _scan(batch.data, batch.starts, batch.ends, k, codes, offsets)
    return codes[: offsets[-1]], offsets
