"""A study's common depth, and what a sample under it lacks, measured by thinning deep ones."""

import numpy as np

# The effect of a lower depth is measured on this many samples, at depths this factor apart.
_THINNED_SAMPLES, _DEPTH_STEP = 100, 2.0
# The common depth is this quantile of the samples, less the blanks: those under this fraction of
# the median.
_DEPTH_QUANTILE, _BLANK = 0.05, 0.05


def common_depth(totals: np.ndarray, quantile: float = _DEPTH_QUANTILE) -> float:
    """For features that are made without labels, from the positive `totals` of the samples."""
    sound = totals[totals >= _BLANK * np.median(totals)]
    return float(np.quantile(sound, quantile, method="lower"))


def lower_depths(depth: float, least: float) -> np.ndarray:
    """Ascending depths, from `least` or just under it to `depth`."""
    steps = np.ceil(np.log(max(1, depth / max(1, least))) / np.log(_DEPTH_STEP))
    return depth / _DEPTH_STEP ** np.arange(steps, -1, -1)


def samples_to_thin(reads: np.ndarray, depth: float, keys: np.ndarray | None = None) -> np.ndarray:
    """Some of the samples that reach `depth`, spread evenly over the order of `keys`."""
    deep = np.flatnonzero(reads >= depth)
    if keys is not None:
        deep = deep[np.argsort(keys[deep], kind="stable")]
    return deep[:: -(-deep.size // _THINNED_SAMPLES)]
