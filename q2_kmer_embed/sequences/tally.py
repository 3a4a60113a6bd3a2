"""Counting k-mer codes and finding them in a vocabulary.

Up to k = 10 a code is its own slot in a table. Beyond that the table is a hash table with open
addressing, whose `keys` say which code each slot holds.
"""

import threading

import numpy as np

from ..support.errors import require
from ..support.jit import kernel
from ..support.memory import require_memory

DIRECT_SLOTS = 4**10
_EMPTY = np.uint32(2**32 - 1)
_NO_KEYS = np.empty(0, np.uint32)


@kernel(inline="always")
def _slot(keys: np.ndarray, code: np.uint32) -> np.uint64:
    """Where the code is or belongs; the table's size is a power of two and it is never full."""
    mask = np.uint64(keys.size - 1)
    slot = ((np.uint64(code) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
    while keys[slot] != code and keys[slot] != _EMPTY:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel()
def _add_direct(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> None:
    last = np.uint32(counts.size - 1)
    for i in range(starts.size):
        weight = weights[i]
        for position in range(np.uint64(starts[i]), np.uint64(ends[i])):
            counts[min(codes[position], last)] += weight


@kernel()
def _add_hashed(
    codes: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
    room: int,
) -> int:
    """Count until `room` new slots are taken, moving `starts` along; return the room left."""
    for i in range(starts.size):
        for position in range(starts[i], ends[i]):
            if not room:
                starts[i] = position
                return 0
            slot = _slot(keys, codes[position])
            room -= keys[slot] == _EMPTY
            keys[slot] = codes[position]
            counts[slot] += weights[i]
        starts[i] = ends[i]
    return room


@kernel()
def _place(codes: np.ndarray, keys: np.ndarray, slots: np.ndarray) -> None:
    for i in range(codes.size):
        slots[i] = _slot(keys, codes[i])
        keys[slots[i]] = codes[i]


@kernel()
def _find_direct(codes: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    last = np.uint32(rows.size - 1)
    for i in range(np.uint64(codes.size)):
        found[i] = rows[min(codes[i], last)]


@kernel()
def _find_hashed(codes: np.ndarray, keys: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    for i in range(codes.size):
        found[i] = rows[_slot(keys, codes[i])]


def _hash_table(codes: np.ndarray, values: np.ndarray, fill: int) -> tuple[np.ndarray, np.ndarray]:
    """Keys and values of a table that these distinct codes fill to a third at most."""
    size = 1 << max(16, (3 * codes.size).bit_length())
    # Asking for the free memory takes longer than filling a small table.
    if size > DIRECT_SLOTS:
        require_memory(
            size * (4 + values.itemsize) + 8 * codes.size,
            f"Keeping {codes.size:,} distinct k-mers",
            "Lower kmer_size, or set max_reads.",
        )
    keys, table = np.full(size, _EMPTY), np.full(size, fill, values.dtype)
    slots = np.empty(codes.size, np.int64)
    _place(codes, keys, slots)
    table[slots] = values
    return keys, table


class Tally:
    """Weighted counts of k-mer codes, or of any numbers below `size`. Threads may share one."""

    def __init__(self, k: int = 0, *, size: int = 0) -> None:
        self._lock = threading.Lock()
        self._keys = _NO_KEYS
        if size or 4**k <= DIRECT_SLOTS:
            self._counts = np.zeros(size or 4**k)
        else:
            self._counts = np.empty(0)
            self._grow()

    def _grow(self) -> None:
        taken = self._keys != _EMPTY
        codes = self._keys[taken]
        self._keys, self._counts = _hash_table(codes, self._counts[taken], 0)
        self._room = self._keys.size * 5 // 8 - codes.size

    def add(
        self,
        codes: np.ndarray,
        offsets: np.ndarray,
        weights: np.ndarray | None = None,
        rows: np.ndarray | slice = slice(None),
    ) -> None:
        """Count the codes of the sequences `rows`, each sequence `weights` times."""
        starts, ends = np.array(offsets[:-1][rows]), np.array(offsets[1:][rows])
        weights = np.ones(starts.size) if weights is None else np.array(weights, np.float64)
        require(
            codes.dtype == np.uint32
            and weights.shape == starts.shape
            and starts.min(initial=0) >= 0
            and ends.max(initial=0) <= codes.size,
            "The codes, offsets and weights of the sequences do not match.",
        )
        with self._lock:
            if not self._keys.size:
                _add_direct(codes, starts, ends, weights, self._counts)
                return
            while True:
                table = (self._counts, self._keys, self._room)
                self._room = _add_hashed(codes, starts, ends, weights, *table)
                if self._room:
                    return
                self._grow()

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes that were seen, ascending, and their counts."""
        slots = np.flatnonzero(self._counts != 0)
        if not self._keys.size:
            return slots.astype(np.uint32), self._counts[slots]
        slots = slots[np.argsort(self._keys[slots])]
        return self._keys[slots], self._counts[slots]


class KmerIndex:
    """The position of each k-mer in a list of distinct codes."""

    def __init__(self, codes: np.ndarray, k: int) -> None:
        positions = np.arange(codes.size, dtype=np.int32)
        self._complete = codes.size == 4**k and np.array_equal(codes, positions)
        if 4**k <= DIRECT_SLOTS:
            self._keys, self._rows = _NO_KEYS, np.full(4**k, -1, np.int32)
            self._rows[codes] = positions
        else:
            self._keys, self._rows = _hash_table(np.array(codes, np.uint32), positions, -1)

    def rows(self, codes: np.ndarray) -> np.ndarray:
        """The position of each code, or -1."""
        require(codes.dtype == np.uint32 and codes.ndim == 1, "K-mer codes must be uint32.")
        if self._complete:
            return codes.astype(np.int32)
        found = np.empty(codes.size, np.int32)
        if self._keys.size:
            _find_hashed(codes, self._keys, self._rows, found)
        else:
            _find_direct(codes, self._rows, found)
        return found
