"""The one kernel that turns text into k-mer codes."""

from typing import NamedTuple

import numpy as np

from ..support.jit import kernel
from .batch import SequenceBatch
from .codes import AMBIGUOUS, BASE_CODES, check_kmer_size


class Ragged(NamedTuple):
    """Lists of uint32 values: sequence `i` has `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray


@kernel()
def _scan(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, k: int, kmers: Ragged, tails: Ragged
) -> None:
    # Unsigned indices spare numba its test for negative ones.
    one, two, four = np.uint64(1), np.uint64(2), np.uint64(4)
    mask = np.uint64(4**k - 1)
    codes, n, n_tails = kmers.values, np.uint64(0), 0
    for i in range(starts.size):
        position, end = np.uint64(starts[i]), np.uint64(ends[i])
        while position < end:
            code, length = np.uint64(0), 0
            while length < k - 1 and position < end and BASE_CODES[data[position]] != AMBIGUOUS:
                code = (code << two) + np.uint64(BASE_CODES[data[position]])
                position += one
                length += 1
            # Four bases a step share one test for the end of the stretch.
            while position + four <= end:
                a, b = BASE_CODES[data[position]], BASE_CODES[data[position + one]]
                c, d = BASE_CODES[data[position + two]], BASE_CODES[data[position + one + two]]
                if a | b | c | d >= AMBIGUOUS:
                    break
                code = (code << np.uint64(8)) + np.uint64((a * 4 + b) * 16 + (c * 4 + d))
                for j in range(4):
                    codes[n + np.uint64(j)] = (code >> np.uint64(6 - 2 * j)) & mask
                position += four
                n += four
            while position < end and BASE_CODES[data[position]] != AMBIGUOUS:
                code = (code << two) + np.uint64(BASE_CODES[data[position]])
                codes[n] = code & mask
                position += one
                n += one
            position += one
            if length:
                marker = one << np.uint64(2 * length)
                tails.values[n_tails] = marker | (code & (marker - one))
                n_tails += 1
        kmers.offsets[i + 1] = n
        tails.offsets[i + 1] = n_tails


def scan_with_tails(batch: SequenceBatch, k: int) -> tuple[Ragged, Ragged]:
    """The k-mers of each sequence, and the bases that begin no k-mer.

    Each stretch of A, C, G and T ends in a tail of k - 1 bases, or fewer if it is that short.
    A tail of `n` bases is given as `4**n` plus its code.
    """
    check_kmer_size(k)
    bases = int(batch.lengths.sum())
    kmers, tails = (
        Ragged(np.empty(size, np.uint32), np.zeros(len(batch) + 1, np.int64))
        for size in (bases, bases // 2 + len(batch))
    )
    _scan(batch.data, batch.starts, batch.ends, k, kmers, tails)
    return (
        Ragged(kmers.values[: kmers.offsets[-1]], kmers.offsets),
        Ragged(tails.values[: tails.offsets[-1]], tails.offsets),
    )


def scan(batch: SequenceBatch, k: int) -> Ragged:
    """The codes of each sequence's k-mers, in order; none spans a letter other than ACGTU."""
    return scan_with_tails(batch, k)[0]
