"""Whether a count reaches a threshold at the common depth, as a probability.

The value is a hypergeometric tail: the chance that `depth` reads, drawn from the sample's, hold
`threshold` of the count. It has the same mean at each greater depth. Unlike a logarithm it is
bounded, so that a bloom, or a laboratory's bias for one organism, moves it little.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..support.errors import require
from ..support.jit import kernel

# For so low a threshold and so rare a unit, the tail is close to a binomial's, and is summed.
# Otherwise it is close to that of a normal curve with the same skewness.
_FEW, _RARE = 32, 0.05
# This many standard deviations from the mean, a tail is as good as 0 or 1.
_FAR = 5.0
# Quantiles are taken over this many samples.
_SAMPLES = 256
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Sample(NamedTuple):
    """`rate` is the fraction of its reads that are kept, and `log_miss` is `log(1 - rate)`."""

    reads: float
    rate: float
    log_miss: float


@kernel(inline="always")
def _sample(reads: float, depth: float) -> _Sample:
    if reads <= depth:
        return _Sample(reads, 1.0, -math.inf)
    return _Sample(reads, depth / reads, math.log1p(-depth / reads))


@kernel(inline="always")
def _fewer(count: float, threshold: float, sample: _Sample) -> float:
    """The binomial probability that fewer than `threshold` of the count are kept."""
    if count < threshold:
        return 1.0
    term = total = math.exp(count * sample.log_miss)
    odds = sample.rate / (1 - sample.rate)
    for kept in range(1, int(threshold)):
        term *= odds * (count - kept + 1) / kept
        total += term
    return min(1.0, total)


@kernel()
def _tail(count: float, threshold: float, sample: _Sample) -> float:
    if count < threshold:
        return 0.0
    rate, proportion = sample.rate, count / sample.reads
    distance = count * rate - threshold + 0.5
    variance = count * rate * (1 - rate) * max(0.0, 1 - proportion)
    if rate == 1 or (distance > 1 and distance**2 > _FAR**2 * variance):
        return 1.0
    if threshold <= _FEW and proportion < _RARE:
        return 1 - _fewer(count, threshold, sample)
    # Of a conserved k-mer, the reads that lack it are the rare ones.
    lacking = round(sample.reads * rate) - threshold + 1
    if 1 <= lacking <= _FEW and proportion > 1 - _RARE:
        return _fewer(sample.reads - count, lacking, sample)
    if distance**2 >= _FAR**2 * variance:
        return 1.0 if distance > 0 else 0.0
    deviation = math.sqrt(variance)
    skewness = (1 - 2 * rate) * (1 - 2 * proportion) / max(deviation, 1.5)
    z = distance / deviation
    return math.erfc(-(z + skewness / 6 * (z * z - 1)) / math.sqrt(2)) / 2


@kernel(inline="always")
def _between_counts(count: float, threshold: float, sample: _Sample) -> float:
    whole = float(math.floor(count))
    value = _tail(whole, threshold, sample)
    if count > whole:
        value += (count - whole) * (_tail(whole + 1, threshold, sample) - value)
    return value


@kernel(inline="always")
def _reach(count: float, threshold: float, sample: _Sample, depth: float) -> float:
    if sample.reads < depth:
        threshold = max(1.0, threshold * sample.reads / depth)
    whole = float(math.floor(threshold))
    value = _between_counts(count, whole, sample)
    if threshold > whole:
        value += (threshold - whole) * (_between_counts(count, whole + 1, sample) - value)
    return value


@kernel()
def _reach_dense(
    counts: np.ndarray, thresholds: np.ndarray, reads: np.ndarray, depth: float
) -> None:
    for row in range(reads.size):
        own, sample = counts[row], _sample(reads[row], depth)
        for column in range(own.size):
            if own[column]:
                own[column] = _reach(own[column], thresholds[column], sample, depth)


@kernel()
def _reach_sparse(
    data: np.ndarray, indptr: np.ndarray, thresholds: np.ndarray, reads: np.ndarray, depth: float
) -> None:
    for row in range(reads.size):
        sample = _sample(reads[row], depth)
        for entry in range(indptr[row], indptr[row + 1]):
            data[entry] = _reach(data[entry], thresholds[entry], sample, depth)


def reach_probabilities(
    counts: np.ndarray | sparse.csr_array, thresholds: np.ndarray, reads: np.ndarray, depth: float
) -> np.ndarray | sparse.csr_array:
    """For each count, the probability that it reaches its column's threshold at the depth.

    A shallower sample cannot be thinned, so its thresholds fall in proportion. A fractional count
    or threshold lies between its two neighbours, so that the values change smoothly with depth.
    """
    require(counts.shape == reads.shape + thresholds.shape, "Each count needs a threshold.")
    reads, thresholds = np.maximum(reads, 1.0, dtype=float), thresholds.astype(float)
    if isinstance(counts, np.ndarray):
        values = np.array(counts, np.float32, order="C")
        _reach_dense(values, thresholds, reads, float(depth))
        return values
    values = sparse.csr_array(counts, dtype=np.float32, copy=True)
    indptr = values.indptr.astype(np.int64)
    _reach_sparse(values.data, indptr, thresholds[values.indices], reads, float(depth))
    values.eliminate_zeros()
    return values


def quantile_thresholds(counts: np.ndarray, reads: np.ndarray, depth: float) -> np.ndarray:
    """One threshold for each column, at a quantile of its counts at the common depth.

    The quantiles are spread evenly over any run of columns. An organism has many k-mers, so
    together they trace its rank among the samples.
    """
    rows = slice(None, None, -(-len(counts) // _SAMPLES))
    ordered = np.sort((counts[rows].T * (depth / reads[rows])).astype(np.float32, order="C"))
    columns = np.arange(len(ordered))
    ranks = ((columns + 1) * _GOLDEN % 1 * ordered.shape[1]).astype(int)
    return np.maximum(1, np.rint(ordered[columns, ranks]))


def ladder_thresholds(
    counts: sparse.csr_array, reads: np.ndarray, depth: float, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """Columns and their thresholds: 1, and each power of `factor` that two samples come near."""
    expected = counts.data * np.repeat(depth / reads, np.diff(counts.indptr))
    found, threshold = [np.arange(counts.shape[1])], factor
    while found[-1].size:
        samples = np.bincount(counts.indices[2 * expected >= threshold])
        found.append(np.flatnonzero(samples > 1))
        threshold *= factor
    rungs = np.repeat(np.arange(len(found)), [columns.size for columns in found])
    return np.concatenate(found), np.rint(factor**rungs).astype(np.float32)
