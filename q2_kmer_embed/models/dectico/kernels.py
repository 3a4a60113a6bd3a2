"""Kernels between samples, from the products of their z-scored features."""

import numpy as np

KERNELS = ("linear", "polynomial", "rbf")


def rbf_width(gram: np.ndarray) -> float:
    """One over the number of features that vary, which is scikit-learn's `gamma="scale"`."""
    return 1 / max(float(np.trace(gram)) / len(gram), 1.0)


def rbf(products: np.ndarray, rows: np.ndarray, columns: np.ndarray, gamma: float) -> np.ndarray:
    """`exp(-gamma |x - y|^2)` from the products `x.y` and the squared lengths of both sides."""
    exponent = 2 * gamma * products
    exponent -= gamma * rows[:, None]
    exponent -= gamma * columns
    return np.exp(exponent, out=exponent)


def kernel_matrix(gram: np.ndarray, kernel: str) -> np.ndarray:
    """The ranking's kernel. The polynomial one is quadratic."""
    if kernel == "linear":
        return gram
    if kernel == "polynomial":
        return (rbf_width(gram) * gram + 1) ** 2
    return rbf(gram, gram.diagonal(), gram.diagonal(), rbf_width(gram))
