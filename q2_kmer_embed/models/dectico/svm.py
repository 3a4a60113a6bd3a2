"""The SVM on a rung: one machine for each pair of classes, on a kernel computed beforehand."""

from typing import NamedTuple

import numpy as np
from sklearn import config_context

from ..weights import sample_weights
from .pairs import pairs_of_classes


class Machines(NamedTuple):
    """`packed` has each sample's coefficient against each other class, as libsvm keeps them.

    `pairs` has the positions of those pairs for each class.
    """

    labels: np.ndarray
    pairs: np.ndarray
    packed: np.ndarray
    intercepts: np.ndarray

    def coefficients(self, rows: np.ndarray) -> np.ndarray:
        """These samples by all pairs."""
        unpacked = np.zeros((rows.size, self.intercepts.size))
        np.put_along_axis(unpacked, self.pairs[self.labels[rows]], self.packed[rows], axis=1)
        return unpacked

    def decisions(self, similarity: np.ndarray) -> np.ndarray:
        """Samples by pairs, from their kernel with the training samples."""
        by_pair = np.repeat(self.intercepts[:, None], len(similarity), axis=1)
        for own, pairs in enumerate(self.pairs):
            members = self.labels == own
            by_pair[pairs] += self.packed[members].T @ similarity.T[members]
        return by_pair.T


def fit_svm(
    kernel: np.ndarray, labels: np.ndarray, cost: float, study: np.ndarray | None = None
) -> Machines:
    """`labels` numbers the classes from 0 with none absent, and the classes weigh the same."""
    from sklearn.svm import SVC

    with config_context(assume_finite=True):
        svm = SVC(C=cost, kernel="precomputed", random_state=0)
        svm.fit(kernel, labels, sample_weight=len(labels) * sample_weights(labels, study))
    pairs = pairs_of_classes(len(svm.classes_))
    # Scikit-learn turns the sign for two classes only.
    sign = -1 if len(pairs) == 2 else 1
    packed = np.zeros((len(labels), len(pairs) - 1))
    packed[svm.support_] = sign * svm.dual_coef_.T
    return Machines(labels, pairs, packed, sign * svm.intercept_)
