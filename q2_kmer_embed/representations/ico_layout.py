"""The columns of an ICO vector (Ding et al. 2015), in the order of the authors' program."""

import numpy as np

from ..sequences.codes import decode, other_strand


def information_heads(k: int) -> range:
    return range(1, k)


def ratio_heads(k: int) -> range:
    """Longer heads mirror these on the other strand."""
    return range(1, k // 2 + 1)


def ratio_codes(k: int, head: int) -> np.ndarray:
    """The k-mers that have a ratio; an even split makes a k-mer and its mirror the same."""
    codes = np.arange(4**k, dtype=np.uint32)
    return codes[codes <= other_strand(codes, k)] if 2 * head == k else codes


def ico_width(k: int) -> int:
    information = sum(4**head for head in information_heads(k))
    return information + sum(ratio_codes(k, head).size for head in ratio_heads(k))


def ico_names(k: int) -> tuple[str, ...]:
    information = [
        f"mi_{name}" for head in information_heads(k) for name in decode(np.arange(4**head), head)
    ]
    ratios = [
        f"ratio_{kmer[:head]}_{kmer[head:]}"
        for head in ratio_heads(k)
        for kmer in decode(ratio_codes(k, head), k)
    ]
    return (*information, *ratios)
