"""The settings of a training run, and the two that follow from the size of the reference."""

from dataclasses import dataclass

import numpy as np

_PAPER_MIN_COUNT = 100
_LEAST_COVERAGE = 0.8


@dataclass(frozen=True)
class Settings:
    """The parameters of `train`; `None` stands for a value derived from the reference."""

    kmer_size: int = 10
    dimensions: int = 256
    window: int = 50
    negative: int = 10
    sample: float = 1e-4
    min_count: int | None = None
    epochs: float | None = None
    engine: str = "blocked"
    random_state: int = 0


def default_min_count(counts: np.ndarray) -> int:
    """From 1 for a small reference to the paper's 100 for one of 60 million k-mers.

    Whole genomes and long k-mers have few repeats, so it is also kept low enough for the
    vocabulary to cover most of the reference.
    """
    total = counts.sum()
    covered = np.cumsum(np.bincount(np.minimum(counts, _PAPER_MIN_COUNT), weights=counts)[::-1])
    highest = np.count_nonzero(covered >= _LEAST_COVERAGE * total) - 1
    return int(min(1 + total // 600_000, highest))


def default_epochs(counts: np.ndarray) -> float:
    """The less often the vocabulary's k-mers recur, the more passes they need: 20 down to 3."""
    return round(max(3.0, 20 / float(counts.mean()) ** 0.5), 1)
