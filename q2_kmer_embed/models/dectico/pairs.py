"""From the decisions between pairs of classes to a score for each class."""

from itertools import combinations

import numpy as np


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """In libsvm's order. A positive decision favours a pair's first class."""
    return list(combinations(range(n_classes), 2))


def pairs_of_classes(n_classes: int) -> np.ndarray:
    """For each class (rows), the positions of its pairs with the other classes in their order."""
    positions = np.zeros((n_classes, n_classes), np.int64)
    positions[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return (positions + positions.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's narrowest pairwise margin, which is positive if it wins all of its pairs."""
    scores = np.empty((len(decisions), n_classes))
    for own, pairs in enumerate(pairs_of_classes(n_classes)):
        signs = np.where(np.arange(n_classes - 1) < own, -1, 1)
        scores[:, own] = (decisions[:, pairs] * signs).min(axis=1)
    return scores
