"""A fixed fraction of all k-mers, with the two strands as one.

Neighbouring k-mers say much the same, so little is lost. A k-mer is kept if its hash is below a
ceiling, whatever sequence it is in. Stored models rely on the hash, so it must never change.
"""

from typing import NamedTuple

import numpy as np

from ..support.jit import kernel
from .batch import SequenceBatch
from .codes import AMBIGUOUS, BASE_CODES, check_kmer_size

_MULTIPLIER = 0x9E3779B1
ALL = 2**32 - 1


class Sketch(NamedTuple):
    """Sequence `i` has the entries `offsets[i]:offsets[i + 1]`.

    Each has a canonical code, where it `starts` in the sequence, and whether the code spells it
    (1) or its reverse complement (-1).
    """

    codes: np.ndarray
    starts: np.ndarray
    strands: np.ndarray
    offsets: np.ndarray


def hashed(codes: np.ndarray) -> np.ndarray:
    """A fixed order of codes that is unrelated to their bases."""
    return (codes + np.uint32(1)) * np.uint32(_MULTIPLIER)


@kernel()
def _sketch(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, k: int, ceiling: int, out: Sketch
) -> None:
    codes, places, strands, offsets = out
    two, three, top = np.uint64(2), np.uint64(3), np.uint64(2 * (k - 1))
    mask, n = np.uint64(4**k - 1), np.uint64(0)
    for i in range(starts.size):
        bases = data[starts[i] : ends[i]]
        code, mirror, complete = np.uint64(0), np.uint64(0), k - 1
        for j in range(bases.size):
            base = np.uint64(BASE_CODES[bases[j]])
            if base == AMBIGUOUS:
                complete = j + k
            code = ((code << two) | (base & three)) & mask
            mirror = (mirror >> two) | ((three - (base & three)) << top)
            merged = np.uint32(min(code, mirror))
            # Writing every k-mer and advancing only for the kept ones spares a branch.
            codes[n], places[n], strands[n] = merged, j - k + 1, 2 * (code < mirror) - 1
            scrambled = np.uint32(np.uint32(merged + 1) * np.uint32(_MULTIPLIER))
            n += np.uint64((j >= complete) & (scrambled <= ceiling))
        offsets[i + 1] = n


def sketch(batch: SequenceBatch, k: int, ceiling: int = ALL) -> Sketch:
    check_kmer_size(k)
    size = int(batch.lengths.sum()) + 1
    codes, starts, strands = (np.empty(size, dtype) for dtype in (np.uint32, np.int32, np.int8))
    out = Sketch(codes, starts, strands, np.zeros(len(batch) + 1, np.int64))
    _sketch(batch.data, batch.starts, batch.ends, k, int(ceiling), out)
    kept = slice(out.offsets[-1])
    return Sketch(out.codes[kept], out.starts[kept], out.strands[kept], out.offsets)
