"""How much each sample counts in a fit."""

import numpy as np


def groups_per_class(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The number of groups that each class is found in."""
    return np.bincount(np.unique(np.column_stack([y, groups]), axis=0)[:, 0])


def class_weights(y: np.ndarray) -> np.ndarray:
    """A weight for each sample, such that classes weigh the same and the weights add up to 1."""
    sizes = np.bincount(y)
    return 1 / (sizes[y] * np.count_nonzero(sizes))
