"""Random subsamples of a sample's reads, seeded by its id so that no other sample matters."""

from collections.abc import Iterable

import numpy as np

from .batch import SequenceBatch

# numpy draws without replacement only from fewer items than this.
_LARGEST_URN = 10**9


def sample_rng(sample: str, random_state: int) -> np.random.Generator:
    return np.random.default_rng([random_state, *sample.encode()])


def subsample_counts(counts: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `size` reads; with replacement where the counts are fractional or past a billion."""
    total = counts.sum()
    if total <= size:
        return counts
    if total < _LARGEST_URN and np.all(counts == np.rint(counts)):
        return rng.multivariate_hypergeometric(counts.astype(np.int64), size)
    return rng.multinomial(size, counts / total)


def subsample_reads(
    batches: Iterable[SequenceBatch], size: int, rng: np.random.Generator
) -> tuple[SequenceBatch, int]:
    """Up to `size` reads of a stream, in their order, and the number of reads in it.

    Each read draws a number and the lowest are kept, so the choice does not depend on how the
    stream is cut, and the two files of paired reads keep the same pairs.
    """
    draws, reads, total, cutoff = [np.empty(0)], list[bytes](), 0, 1.0

    def keep_lowest() -> float:
        joined = np.concatenate(draws)
        kept = np.sort(np.argsort(joined, kind="stable")[:size])
        draws[:], reads[:] = [joined[kept]], [reads[i] for i in kept.tolist()]
        return joined[kept].max(initial=0)

    for batch in batches:
        total += len(batch)
        drawn = rng.random(len(batch))
        low = np.flatnonzero(drawn <= cutoff)
        draws.append(drawn[low])
        reads.extend(batch.take(low).texts())
        if len(reads) > 2 * size:
            cutoff = keep_lowest()
    keep_lowest()
    return SequenceBatch.of(reads), total
