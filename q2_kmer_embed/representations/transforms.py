"""From a sparse table of counts to the dense values that learners take.

Each transform works on one sample at a time, over the training features. Which features those
are, and the common depth, are learned within each fold and without the labels.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.counts import entries
from ..support.errors import require
from .shallow import lower_depths, samples_to_thin

COMMON_DEPTH = "common-depth"
PAPER_TRANSFORMS = ("clr", "relative", "min-max")
TRANSFORMS = (COMMON_DEPTH, *PAPER_TRANSFORMS)


def row_totals(counts: sparse.csr_array) -> np.ndarray:
    return counts.sum(axis=1, dtype=float)


def transform_counts(counts: sparse.csr_array, transform: str) -> np.ndarray:
    """Single-precision values for counts whose columns are the training features.

    `clr` is `log(x + 1)` minus its mean in the sample, `relative` is the share of the sample's
    total, and `min-max` stretches each sample's shares to run from 0 to 1.
    """
    require(transform in PAPER_TRANSFORMS, f"Unknown transform: {transform}.")
    counts = counts.astype(float)
    low, span = np.zeros(counts.shape[0]), np.ones(counts.shape[0])
    if transform == "clr":
        counts = counts.log1p()
        low = row_totals(counts) / counts.shape[1]
    elif transform == "relative":
        span = row_totals(counts)
    else:
        low = counts.min(axis=1).toarray().ravel()
        span = counts.max(axis=1).toarray().ravel() - low
    span[span == 0] = 1
    counts.data /= np.repeat(span, np.diff(counts.indptr))
    values = counts.astype(np.float32).toarray()
    values -= (low / span).astype(np.float32)[:, None]
    return values


def logs_at_depth(counts: sparse.csr_array, totals: np.ndarray, depth: float) -> sparse.csr_array:
    """The expectation of `log(1 + count)`, once each sample's `totals` are thinned to `depth`."""
    from .depth import expected_logs, thinning_rates

    return expected_logs(counts, thinning_rates(totals, depth))


def _drawn_logs(
    counts: sparse.csr_array, totals: np.ndarray, depth: float, draw: int
) -> sparse.csr_array:
    """`log(1 + count)` after one random thinning, which only the sample's own counts seed."""
    thinned = counts.astype(float)
    thinned.eliminate_zeros()
    for row, total in enumerate(totals):
        own = thinned.data[entries(thinned, row)]
        rng = np.random.default_rng([draw, zlib.crc32(own.tobytes())])
        whole = np.floor(own + rng.random(own.size)).astype(np.int64)
        own[:] = rng.binomial(whole, depth / max(total, depth))
    return thinned.log1p().astype(np.float32)


@dataclass(frozen=True, eq=False)
class CommonDepth:
    """The default transform: `logs_at_depth` at the last of the ascending `depths`.

    A shallower sample lacks rare features, so it gets back the `shortfalls` (depths by features)
    that training samples showed on average when they were thinned as far.

    The expectation varies less in a deep sample, which a kernel can see. So a model that is not
    linear learns from one random thinning, and predicts by the mean over a number of `draws`.
    """

    depths: np.ndarray
    shortfalls: np.ndarray
    draws: int = 0

    def __post_init__(self) -> None:
        require(
            self.shortfalls.ndim == 2
            and self.depths.shape == (len(self.shortfalls),)
            and np.all(np.diff(self.depths, prepend=0) > 0)
            and np.isfinite(self.shortfalls).all(),
            "The depths must ascend, and each needs a finite shortfall for each feature.",
        )

    @property
    def depth(self) -> float:
        return float(self.depths[-1])

    @classmethod
    def fit(
        cls, counts: sparse.csr_array, depth: float, least: float, draws: int = 0
    ) -> "CommonDepth":
        """For samples of `least` counts or more; some of these samples must reach `depth`."""
        totals = row_totals(counts)
        depths, rows = lower_depths(depth, least), samples_to_thin(totals, depth)
        means = np.array([logs_at_depth(counts[rows], totals[rows], x).mean(0) for x in depths])
        return cls(depths, (means[-1] - means).astype(np.float32), draws)

    def corrections(self, totals: np.ndarray) -> np.ndarray:
        """Samples by features; zero for a sample that reaches the common depth."""
        logs, knots = np.log(np.maximum(totals, 1e-300)), np.log(self.depths)
        weights = np.column_stack([np.interp(logs, knots, x) for x in np.eye(knots.size)])
        return weights.astype(np.float32) @ self.shortfalls

    def transform(self, counts: sparse.csr_array, totals: np.ndarray, draw: int = 0) -> np.ndarray:
        """`counts` has the training features, and `totals` has all of each sample's counts."""
        if self.draws:
            values = _drawn_logs(counts, totals, self.depth, draw).toarray()
        else:
            values = logs_at_depth(counts, totals, self.depth).toarray()
        shallow = totals < self.depth
        values[shallow] += self.corrections(totals[shallow])
        return values


def scaled(
    counts: sparse.csr_array, totals: np.ndarray, transform: str, common_depth: CommonDepth | None
) -> Iterator[np.ndarray]:
    """The values of any transform: once, or for each draw of a `common_depth` that has them."""
    if common_depth is None:
        yield transform_counts(counts, transform)
        return
    for draw in range(max(1, common_depth.draws)):
        yield common_depth.transform(counts, totals, draw)


def align_counts(
    counts: sparse.csr_array, names: Sequence[str], wanted: Sequence[str]
) -> sparse.csr_array:
    """The columns `wanted`, in that order, with zeros for those that are not among `names`."""
    found = pd.Index(names).get_indexer(wanted)
    padded = sparse.hstack([counts, sparse.csr_array((counts.shape[0], 1))], format="csr")
    return padded[:, np.where(found < 0, len(names), found)].sorted_indices()
