"""Choosing each sequence's strand by the likelihood of its k-mers under reference counts."""

import numpy as np

from ..support.errors import require
from ..support.jit import kernel
from .codes import other_strand
from .scan import Ragged
from .tally import KmerIndex

# The share of k-mers taken to come from anywhere, for sequencing errors and unseen taxa.
_NOVELTY = 0.05
# Scores are whole numbers, so a sequence and its reverse complement tie or differ exactly.
_UNITS_PER_BIT = 1024


@kernel(inline="always")
def _mirror_sorts_first(rows: np.ndarray, mirrors: np.ndarray) -> bool:
    for i in range(rows.size):
        mirrored = mirrors[rows[rows.size - 1 - i]]
        if mirrored != rows[i]:
            return mirrored < rows[i]
    return False


@kernel()
def _orient(
    found: Ragged,
    scores: np.ndarray,
    mirrors: np.ndarray,
    n_known: int,
    forced: int,
    turned: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Turn each sequence's rows in place, and close the gaps that unknown k-mers leave."""
    values, offsets = found
    unseen = np.uint32(mirrors.size - 1)
    start = kept = np.uint64(0)
    for i in range(turned.size):
        end = np.uint64(offsets[i + 1])
        forward = reverse = 0
        highest = np.uint32(0)
        for position in range(start, end):
            row = min(values[position], unseen)
            values[position] = row
            forward += scores[row, 0]
            reverse += scores[row, 1]
            highest = max(highest, row)
        rows = values[start:end]
        if forced >= 0:
            turned[i] = forced
        else:
            turned[i] = reverse > forward or (
                reverse == forward and _mirror_sorts_first(rows, mirrors)
            )
        totals[i] = reverse if turned[i] else forward
        if turned[i]:
            for j in range((rows.size + 1) // 2):
                last = rows.size - 1 - j
                rows[j], rows[last] = mirrors[rows[last]], mirrors[rows[j]]
        if turned[i] or highest >= n_known or kept != start:
            for position in range(start, end):
                row = values[position]
                values[kept] = row
                kept += np.uint64(row < n_known)
        else:
            kept = end
        offsets[i + 1], start = kept, end


class Strands:
    """How likely each k-mer is under reference counts, against a sequence of random bases."""

    def __init__(self, k: int, codes: np.ndarray, counts: np.ndarray) -> None:
        self._n_known = codes.size
        mirrored = other_strand(codes, k)
        both = np.concatenate([codes, mirrored[KmerIndex(codes, k).rows(mirrored) < 0]])
        self._index = KmerIndex(both, k)
        # One more row stands for the k-mers that the reference has on neither strand.
        mirrors = np.append(self._index.rows(other_strand(both, k)), both.size)
        self._mirrors = mirrors.astype(np.uint32)
        ratios = np.full(both.size + 1, _NOVELTY)
        ratios[: codes.size] += (1 - _NOVELTY) * 4.0**k * counts / counts.sum(dtype=float)
        scores = np.rint(np.log2(ratios) * _UNITS_PER_BIT).astype(np.int16)
        self._scores = np.column_stack([scores, scores[mirrors]])

    def orient(
        self, kmers: Ragged, orientation: str = "auto"
    ) -> tuple[Ragged, np.ndarray, np.ndarray]:
        """Take scanned sequences on their likelier strand, or on the one that is named.

        Returns the positions in `codes` of those of their k-mers that are there, which sequences
        were turned, and each one's log likelihood ratio in bits.
        """
        offsets = kmers.offsets.copy()
        require(
            offsets[0] == 0 and offsets[-1] == kmers.values.size and np.all(np.diff(offsets) >= 0),
            "The codes and offsets of the sequences do not match.",
        )
        rows = self._index.rows(kmers.values).view(np.uint32)
        turned, totals = np.empty(offsets.size - 1, np.bool_), np.empty(offsets.size - 1)
        forced = {"auto": -1, "forward": 0, "reverse": 1}[orientation]
        tables = (self._scores, self._mirrors, self._n_known)
        _orient(Ragged(rows, offsets), *tables, forced, turned, totals)
        return Ragged(rows[: offsets[-1]], offsets), turned, totals / _UNITS_PER_BIT
