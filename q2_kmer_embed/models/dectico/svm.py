"""The SVM on a rung: one machine for each pair of classes, on a kernel computed beforehand."""

import numpy as np
from sklearn import config_context

from ..weights import sample_weights
from .pairs import pairs_of_classes


def fit_svm(
    kernel: np.ndarray, labels: np.ndarray, cost: float, study: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (samples by pairs) and intercepts of the pairwise decisions.

    `labels` numbers the classes from 0 with none absent, and the classes weigh the same.
    """
    from sklearn.svm import SVC

    with config_context(assume_finite=True):
        svm = SVC(C=cost, kernel="precomputed", random_state=0)
        svm.fit(kernel, labels, sample_weight=len(labels) * sample_weights(labels, study))
    pairs, supports = pairs_of_classes(len(svm.classes_)), svm.support_
    # Scikit-learn turns the sign for two classes only.
    sign = -1 if len(pairs) == 2 else 1
    coefficients = np.zeros((len(labels), len(svm.intercept_)))
    # Libsvm packs a support vector's coefficients in the order of its opposing classes.
    coefficients[supports[:, None], pairs[labels[supports]]] = sign * svm.dual_coef_.T
    return coefficients, sign * svm.intercept_
