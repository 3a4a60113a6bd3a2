"""Measuring what a sample under the common depth lacks, by thinning deep training samples."""

import numpy as np

# The effect of a lower depth is measured on this many samples, at depths this factor apart.
_THINNED_SAMPLES, _DEPTH_STEP = 100, 2.0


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
