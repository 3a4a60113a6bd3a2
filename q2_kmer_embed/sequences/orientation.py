"""Choosing each sequence's strand by the likelihood of its k-mers under reference counts."""

import numpy as np

from ..support.errors import require
from ..support.jit import kernel
from .codes import other_strand
from .tally import KmerIndex

# The share of k-mers taken to come from anywhere, for sequencing errors and unseen taxa.
_NOVELTY = 0.05
# Scores are whole numbers, so a sequence and its reverse complement tie or differ exactly.
_UNITS_PER_BIT = 1024


@kernel(inline="always")
def _mirror(code: np.uint32, k: int) -> int:
    x = ~np.int64(code)
    x = ((x >> 2) & 0x33333333) | ((x & 0x33333333) << 2)
    x = ((x >> 4) & 0x0F0F0F0F) | ((x & 0x0F0F0F0F) << 4)
    x = ((x >> 8) & 0x00FF00FF) | ((x & 0x00FF00FF) << 8)
    return ((x >> 16) | ((x & 0xFFFF) << 16)) >> (32 - 2 * k)


@kernel(inline="always")
def _mirror_sorts_first(codes: np.ndarray, k: int) -> bool:
    for i in range(codes.size):
        mirrored = _mirror(codes[codes.size - 1 - i], k)
        if mirrored != codes[i]:
            return mirrored < codes[i]
    return False


@kernel()
def _orient(
    all_codes: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
    k: int,
    forced: int,
    turned: np.ndarray,
    totals: np.ndarray,
) -> None:
    for i in range(turned.size):
        codes = all_codes[offsets[i] : offsets[i + 1]]
        forward = reverse = 0
        for position in range(np.uint64(offsets[i]), np.uint64(offsets[i + 1])):
            row = np.uint32(rows[position] + 1)
            forward += scores[row, 0]
            reverse += scores[row, 1]
        if forced >= 0:
            turned[i] = forced
        else:
            turned[i] = reverse > forward or (reverse == forward and _mirror_sorts_first(codes, k))
        totals[i] = reverse if turned[i] else forward
        if turned[i]:
            for j in range((codes.size + 1) // 2):
                last = codes.size - 1 - j
                codes[j], codes[last] = _mirror(codes[last], k), _mirror(codes[j], k)


class Strands:
    """How likely each k-mer is under reference counts, against a sequence of random bases."""

    def __init__(self, k: int, codes: np.ndarray, counts: np.ndarray) -> None:
        self._k = k
        mirrored = other_strand(codes, k)
        both = np.concatenate([codes, mirrored[KmerIndex(codes, k).rows(mirrored) < 0]])
        self._index = KmerIndex(both, k)
        ratios = (1 - _NOVELTY) * 4.0**k * counts / counts.sum(dtype=float) + _NOVELTY
        # Row 0 is for k-mers that the reference has on neither strand.
        bits = np.full((both.size + 1, 2), np.log2(_NOVELTY))
        bits[1 : codes.size + 1, 0] = bits[self._index.rows(mirrored) + 1, 1] = np.log2(ratios)
        self._scores = np.rint(bits * _UNITS_PER_BIT).astype(np.int16)

    def orient(
        self, codes: np.ndarray, offsets: np.ndarray, orientation: str = "auto"
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn scanned sequences, in place, to the likelier strand or to the one that is named.

        Returns which were turned, and each one's log likelihood ratio in bits.
        """
        require(
            offsets[0] == 0 and offsets[-1] == codes.size and np.all(np.diff(offsets) >= 0),
            "The codes and offsets of the sequences do not match.",
        )
        turned, totals = np.empty(offsets.size - 1, np.bool_), np.empty(offsets.size - 1)
        forced = {"auto": -1, "forward": 0, "reverse": 1}[orientation]
        rows = self._index.rows(codes)
        _orient(codes, offsets, rows, self._scores, self._k, forced, turned, totals)
        return turned, totals / _UNITS_PER_BIT
