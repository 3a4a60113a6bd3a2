"""K-mers as integers: two bits a base (A, C, G, T = 0 to 3), the first base highest.

Numeric order is therefore alphabetical order, and a 15-mer fits in a uint32.
"""

from collections.abc import Sequence

import numpy as np

from ..support.errors import examples, require

MAX_KMER_SIZE = 15
AMBIGUOUS = 4


def _base_codes() -> np.ndarray:
    table = np.full(256, AMBIGUOUS, np.uint8)
    table[list(b"ACGTUacgtu")] = (0, 1, 2, 3, 3) * 2
    return table


BASE_CODES = _base_codes()


def check_kmer_size(k: int) -> None:
    require(1 <= k <= MAX_KMER_SIZE, f"The k-mer size must be 1 to {MAX_KMER_SIZE}, not {k}.")


def _shifts(k: int) -> np.ndarray:
    return np.arange(2 * k - 2, -1, -2, dtype=np.uint32)


def encode(kmers: Sequence[str], k: int) -> np.ndarray:
    """The codes of k-mers written in either case, as DNA or RNA."""
    check_kmer_size(k)
    odd = [kmer for kmer in kmers if len(kmer) != k or kmer.strip("ACGTUacgtu")]
    require(not odd, f"These are not {k}-mers of A, C, G and T: {examples(odd)}.")
    letters = np.frombuffer("".join(kmers).encode(), np.uint8).reshape(-1, k)
    return (BASE_CODES[letters].astype(np.uint32) << _shifts(k)).sum(axis=1, dtype=np.uint32)


def decode(codes: np.ndarray, k: int) -> list[str]:
    bases = (np.asarray(codes, np.uint32)[:, None] >> _shifts(k)) & 3
    letters = np.frombuffer(b"ACGT", np.uint8)[bases]
    return letters.view(f"S{k}").ravel().astype(str).tolist()


def other_strand(codes: np.ndarray, k: int) -> np.ndarray:
    """The codes of the reverse complements."""
    x: np.ndarray = ~np.asarray(codes, np.uint32)
    x = ((x >> 2) & 0x33333333) | ((x & 0x33333333) << 2)
    x = ((x >> 4) & 0x0F0F0F0F) | ((x & 0x0F0F0F0F) << 4)
    return x.byteswap() >> np.uint32(32 - 2 * k)


def canonical(codes: np.ndarray, k: int) -> np.ndarray:
    """The alphabetically first of each k-mer and its reverse complement."""
    return np.minimum(codes, other_strand(codes, k))
