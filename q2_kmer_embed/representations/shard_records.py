"""What the shards of a study hand on: k-mer counts in the first round, features in the second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..support.errors import require
from .ico_layout import ico_width
from .space import IcoSettings, Space


@dataclass(frozen=True, eq=False)
class ShardCounts:
    """How often a shard's samples have each k-mer of the model of `space`.

    `totals` has the sum of those counts in each sample that is kept, and `depths` the reads of all.
    """

    shard: int
    n_shards: int
    space: Space
    counts: np.ndarray
    totals: np.ndarray | None = None
    depths: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(
            self.counts.ndim == 1 and np.all(np.isfinite(self.counts) & (self.counts >= 0)),
            "A shard's k-mer counts must be a list of numbers from 0 up.",
        )


@dataclass(frozen=True, eq=False)
class ShardProfile:
    """The features of every sample of a shard, kept or not, in the order of `stats`.

    `stats` is for the embedding, and also has the status of the other two results. Sample `i` has
    the k-mers `codes[offsets[i]:offsets[i + 1]]`. `thinned` is as in `IcoFeatures`.
    """

    shard: int
    n_shards: int
    stats: pd.DataFrame
    space: Space
    vectors: np.ndarray
    measures: np.ndarray
    kmer_size: int
    codes: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray
    ico_settings: IcoSettings
    ico: np.ndarray
    protocol: pd.DataFrame | None = None
    thinned: np.ndarray | None = None

    def __post_init__(self) -> None:
        n = len(self.stats)
        require(
            self.vectors.shape == (n, self.space.components.shape[1])
            and self.ico.shape == (n, ico_width(self.ico_settings.kmer_size))
            and (self.thinned is None or self.thinned.shape == self.ico.shape)
            and len(self.measures) == n == self.offsets.size - 1
            and self.codes.shape == self.counts.shape == (self.offsets[-1],)
            and self.codes.max(initial=0) < 4**self.kmer_size,
            "A shard must have one row of each result for each of its samples.",
        )


def check_complete(shards: Sequence[ShardCounts | ShardProfile]) -> None:
    found = sorted((part.shard, part.n_shards) for part in shards)
    require(
        found and found == [(number + 1, len(found)) for number in range(len(found))],
        "Pass each shard of the study exactly once; these are "
        f"{', '.join(f'{number} of {total}' for number, total in found)}.",
    )
