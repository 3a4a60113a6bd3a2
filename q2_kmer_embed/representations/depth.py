"""Counts at a common depth, so that sequencing effort is no feature.

A transformed count `f(c)` is replaced by its expectation after thinning the sample to the common
depth: the mean of `f` over `Binomial(c, depth / reads)`. That needs no random numbers, and has the
same mean at every greater depth.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..support.errors import examples, require
from ..support.jit import kernel

# With this many reads expected, two moments give the mean of a logarithm to four digits.
_MANY = 20.0
_REMEMBERED = 4096


@kernel(inline="always")
def _logs(count: float, times: int) -> float:
    for _ in range(times):
        count = math.log1p(count)
    return count


@kernel()
def _expectation(count: int, rate: float, times: int, known: np.ndarray) -> float:
    mean = count * rate
    if mean > _MANY:
        spread = math.sqrt(mean * (1 - rate))
        return (_logs(mean - spread, times) + _logs(mean + spread, times)) / 2
    probability, total = math.exp(count * math.log1p(-rate)), 0.0
    odds = rate / (1 - rate)
    for kept in range(1, min(count, int(4 * mean) + 8) + 1):
        probability *= odds * (count - kept + 1) / kept
        total += probability * known[kept]
    return total


@kernel()
def _thin(data: np.ndarray, indptr: np.ndarray, rates: np.ndarray, times: int) -> None:
    known = np.array([_logs(float(count), times) for count in range(int(4 * _MANY) + 9)])
    remembered = np.empty(_REMEMBERED, np.float32)
    for row in range(rates.size):
        if rates[row] >= 1:
            for entry in range(indptr[row], indptr[row + 1]):
                data[entry] = _logs(data[entry], times)
            continue
        remembered[:] = -1
        remembered[0] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            whole = int(data[entry])
            if whole >= _REMEMBERED:
                data[entry] = _expectation(whole, rates[row], times, known)
                continue
            if remembered[whole] < 0:
                remembered[whole] = _expectation(whole, rates[row], times, known)
            value, fraction = remembered[whole], data[entry] - whole
            if fraction:
                value += fraction * (_expectation(whole + 1, rates[row], times, known) - value)
            data[entry] = value


def expected_logs(
    counts: np.ndarray | sparse.csr_array, rates: np.ndarray, times: int = 1
) -> np.ndarray | sparse.csr_array:
    """The expectation of `log(1 + x)`, taken `times` times, once each row is thinned by its rate.

    A rate of 1 leaves the counts as they are. A fractional count lies between its two neighbours.
    """
    if sparse.issparse(counts):
        values = sparse.csr_array(counts, dtype=np.float32, copy=True)
        _thin(values.data, values.indptr.astype(np.int64), np.asarray(rates, float), times)
        return values
    values = np.array(counts, np.float32, order="C")
    _thin(
        values.reshape(-1),
        np.arange(len(values) + 1) * values.shape[1],
        np.asarray(rates, float),
        times,
    )
    return values


def thinning_rates(reads: np.ndarray, depth: float | None) -> np.ndarray:
    """The fraction of each sample's reads that the depth keeps; without a depth, all."""
    return np.ones(reads.size) if depth is None else depth / np.maximum(reads, depth)


def require_counts(ids: Sequence[str], counts: sparse.csr_array) -> None:
    """Refuse proportions and percentages, which say nothing of a sample's depth."""
    totals, fractional = counts.sum(axis=1), (counts - counts.floor()).sum(axis=1) > 0
    # Rounding, or a filter of features after the division, leaves a total near its whole.
    for kind, low, high in [("proportions", 0, 1), ("percentages", 80, 100)]:
        suspect = np.flatnonzero(fractional & (totals > low) & (totals <= 1.01 * high))
        require(
            2 * suspect.size <= np.count_nonzero(totals),
            f"This table holds {kind}, not counts: {suspect.size:,} of its samples (such as "
            f"{examples(ids[row] for row in suspect.tolist())}) add up to {high} or just under. "
            "Without their depths, samples cannot be compared. Pass the counts as they were "
            "before the division.",
        )
