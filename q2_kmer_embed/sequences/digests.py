"""Names for sequences that depend on their bases alone, whichever strand they are on."""

from hashlib import md5
from itertools import pairwise

import numpy as np

from ..support.jit import kernel
from .batch import SequenceBatch, reverse_complement

_EVERY_BYTE = np.arange(256, dtype=np.uint8)
_ONE_BYTE_EACH = SequenceBatch(_EVERY_BYTE, np.arange(256), np.arange(1, 257)).texts()
_PLAIN = np.frombuffer(b"".join(_ONE_BYTE_EACH), np.uint8)
_COMPLEMENT = np.frombuffer(b"".join(map(reverse_complement, _ONE_BYTE_EACH)), np.uint8)


@kernel()
def _first_strands(data: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    out = np.empty(offsets[-1], np.uint8)
    for i in range(starts.size):
        own = out[offsets[i] : offsets[i + 1]]
        bases = data[starts[i] : starts[i] + own.size]
        backwards, j = bases[::-1], 0
        while j < own.size and _PLAIN[bases[j]] == _COMPLEMENT[backwards[j]]:
            j += 1
        if j == own.size or _PLAIN[bases[j]] < _COMPLEMENT[backwards[j]]:
            for j in range(own.size):
                own[j] = _PLAIN[bases[j]]
        else:
            for j in range(own.size):
                own[j] = _COMPLEMENT[backwards[j]]
    return out


def digests(batch: SequenceBatch) -> np.ndarray:
    """The MD5 of each sequence or of its reverse complement, whichever is alphabetically first."""
    offsets = np.concatenate([[0], np.cumsum(batch.lengths)])
    bases = _first_strands(batch.data, batch.starts, offsets).data
    spans = pairwise(offsets.tolist())
    return np.array([md5(bases[a:b], usedforsecurity=False).hexdigest() for a, b in spans], object)
