"""From the decisions between pairs of classes to a score for each class."""

from itertools import combinations

import numpy as np


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """In libsvm's order. A positive decision favours a pair's first class."""
    return list(combinations(range(n_classes), 2))


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's narrowest pairwise margin, which is positive if it wins all of its pairs."""
    scores = np.full((len(decisions), n_classes), np.inf)
    for decision, (first, second) in zip(decisions.T, class_pairs(n_classes), strict=True):
        scores[:, first] = np.minimum(scores[:, first], decision)
        scores[:, second] = np.minimum(scores[:, second], -decision)
    return scores
