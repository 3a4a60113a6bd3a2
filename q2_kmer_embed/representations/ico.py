"""The intrinsic correlation of oligonucleotides (ICO; Ding et al. 2015).

A k-mer is split into a head `i` and a tail `j`. The features are the odds ratio
`p(ij) / (p(i) p(j))`, and for each head the information `sum_j p(j|i) log2(ratio)`.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from ..sequences.codes import other_strand
from ..sequences.samples import Samples, TableSamples
from ..sequences.scan import Ragged, scan_with_tails
from ..sequences.tally import Tally
from ..support.memory import require_memory
from .ico_layout import ico_width, information_heads, ratio_codes, ratio_heads
from .records import IcoFeatures
from .shallow import common_depth
from .space import IcoSettings, SharedStretch
from .stats import dropped, kept_rows, safe_divide, sample_stats, too_shallow
from .trimming import Trimmed

# With more reads than this, ICO vectors differ too little in their noise to show the depth.
_DEEP = 10_000
# Samples under the common depth would teach a kernel what depth looks like, so there are few.
_SHALLOWEST = 0.02
_ratio_codes = cache(ratio_codes)


@cache
def _mirrors(k: int) -> np.ndarray:
    return other_strand(np.arange(4**k), k)


def _probabilities(kmers: np.ndarray, tails: np.ndarray, k: int) -> dict[int, np.ndarray]:
    """The frequencies, on both strands, of the words of each length up to k.

    A word either begins a word one base longer, or ends a stretch of sequence.
    """
    counts, ending = {k: kmers}, np.zeros(4**k)
    for length in range(k - 1, 0, -1):
        ending = ending.reshape(4, -1).sum(axis=0) + tails[4**length : 2 * 4**length]
        counts[length] = counts[length + 1].reshape(-1, 4).sum(axis=1) + ending
    return {
        length: safe_divide(words + words[_mirrors(length)], 2 * words.sum())
        for length, words in counts.items()
    }


def _min_max(values: np.ndarray) -> np.ndarray:
    low, high = values.min(), values.max()
    # Values that differ only by rounding are a constant block.
    if high - low <= 1e-12 * max(1, abs(high)):
        return np.zeros_like(values)
    return (values - low) / (high - low)


def ico_vector(kmers: np.ndarray, tails: np.ndarray, settings: IcoSettings) -> np.ndarray:
    """From the counts, by code, of one strand's k-mers and tails (see `scan_with_tails`)."""
    k = settings.kmer_size
    p = _probabilities(kmers, tails, k)
    information, ratios = [], []
    for head in information_heads(k):
        joint = p[k].reshape(4**head, -1)
        ratio = safe_divide(joint, np.outer(p[head], p[k - head]))
        logs = np.log2(ratio, out=np.zeros_like(ratio), where=ratio > 0)
        information.append(safe_divide((joint * logs).sum(axis=1), joint.sum(axis=1)))
        if head in ratio_heads(k):
            ratios.append(ratio.ravel()[_ratio_codes(k, head)])
    blocks = information + ratios
    if settings.scaling == "block":
        blocks = [_min_max(block) for block in blocks]
    vector = np.concatenate(blocks)
    return _min_max(vector) if settings.scaling == "vector" else vector


class IcoTotal:
    """A sample's number of k-mers and its ICO vector."""

    def __init__(self, settings: IcoSettings) -> None:
        self._settings = settings
        self._tallies = (Tally(settings.kmer_size), Tally(settings.kmer_size))

    def add(
        self, prepared: tuple[Ragged, Ragged], rows: np.ndarray | slice, weights: np.ndarray
    ) -> None:
        for tally, codes in zip(self._tallies, prepared, strict=True):
            tally.add(*codes, weights, rows)

    def result(self) -> tuple[float, np.ndarray]:
        size = 4**self._settings.kmer_size
        kmers, tails = (np.bincount(*tally.result(), size) for tally in self._tallies)
        return kmers.sum(), ico_vector(kmers, tails, self._settings).astype(np.float32)


def require_room_for_ico(n_samples: int, k: int) -> None:
    require_memory(
        # The result, the copy that QIIME 2 validates, and one sample's working arrays.
        4 * ico_width(k) * (2 * n_samples + 10),
        f"ICO at k={k} ({ico_width(k):,} features) for {n_samples:,} samples",
        "Lower kmer_size: each step down needs about a fifth of the memory.",
    )


def kept_ico(
    vectors: np.ndarray,
    settings: IcoSettings,
    stats: pd.DataFrame,
    protocol: pd.DataFrame | None,
    thinned: np.ndarray | None = None,
) -> IcoFeatures:
    kept = kept_rows(stats)
    rows = kept if kept.size < len(stats) else slice(None)
    ids, thinned = tuple(stats.index[kept]), None if thinned is None else thinned[rows]
    return IcoFeatures(ids, vectors[rows], settings, dropped(stats), protocol, thinned)


def _measure(
    samples: Samples, settings: IcoSettings, n_jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's vector, depth and number of k-mers."""
    n, k = len(samples.ids), settings.kmer_size
    require_room_for_ico(n, k)
    vectors, depths, kmers = np.empty((n, ico_width(k)), np.float32), np.empty(n), np.empty(n)
    totals = samples.totals(
        partial(scan_with_tails, k=k), partial(IcoTotal, settings), n_jobs, "Computing ICO"
    )
    for row, total in enumerate(totals):
        depths[row], (kmers[row], vectors[row]) = total
    return vectors, depths, kmers


def compute_ico(
    samples: Samples,
    k: int,
    scaling: str = "block",
    n_jobs: int = 1,
    stretch: SharedStretch | None = None,
) -> tuple[IcoFeatures, pd.DataFrame]:
    settings = IcoSettings(k, scaling, samples.max_reads, stretch)
    trimmed = Trimmed(samples, stretch)
    vectors, depths, kmers = _measure(trimmed.samples, settings, n_jobs)
    stats = sample_stats(samples.ids, depths, kmers, samples.min_reads, samples.mate_reads)
    stats, protocol = trimmed.account(stats)
    return kept_ico(vectors, settings, stats, protocol), stats


def thinned_vectors(
    vectors: np.ndarray, samples: Samples, settings: IcoSettings, depths: np.ndarray, n_jobs: int
) -> np.ndarray | None:
    """The samples' vectors at a common depth, if their study's `depths` are low and unequal."""
    reads = np.minimum(depths[~too_shallow(depths, samples.min_reads)], samples.max_reads or np.inf)
    if not reads.size:
        return None
    depth = int(np.ceil(common_depth(reads, _SHALLOWEST)))
    if depth >= min(_DEEP, reads.max()):
        return None
    if isinstance(samples, TableSamples):
        fewer: Samples = samples.subsampled(depth)
    else:
        fewer = replace(samples, max_reads=depth)
    thinned, _, kmers = _measure(Trimmed(fewer, settings.stretch).samples, settings, n_jobs)
    # A subsample of a very few reads may have no k-mers.
    thinned[kmers == 0] = vectors[kmers == 0]
    return thinned


def with_thinned(
    ico: IcoFeatures, samples: Samples, stats: pd.DataFrame, n_jobs: int = 1
) -> IcoFeatures:
    """The results of `compute_ico`, with any `thinned` vectors."""
    kept, depths = samples.take(kept_rows(stats)), stats["reads"].to_numpy()
    return replace(ico, thinned=thinned_vectors(ico.vectors, kept, ico.settings, depths, n_jobs))
