"""Ranking features by their importance in a kernel partial least squares projection (VIP).

Everything here works on the Gram matrix `Z Z'` of the z-scored features, so nothing is as large
as the feature matrix.
"""

import numpy as np

from .kernels import kernel_matrix

# Gram matrices are summed from single-precision products, so a fraction this small is rounding.
_NOISE = 1e-6


def kernel_pls(
    kernel: np.ndarray, labels: np.ndarray, n_components: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Kernel PLS (Rosipal and Trejo 2001) against the centred class indicators.

    Returns the scores `T`, the `A` for which `T` is `kernel @ A` centred, and the fraction of
    the indicators' variance that each score explains. There are fewer than `n_components` where the
    kernel or the labels have nothing left to give. A score keeps the length that a unit weight
    vector gives it: at equal lengths the late, noisy components would take over the ranking.

    A sample with twice the weight counts as two samples would.
    """
    weights = np.ones(len(labels)) if weights is None else weights / weights.mean()
    # Weighted least squares is the plain one on rows that are scaled by these.
    roots = np.sqrt(weights)[:, None]
    indicators = labels[:, None] == np.unique(labels)
    residual = roots * (indicators - np.average(indicators, axis=0, weights=weights))
    constant = roots[:, 0] / np.linalg.norm(roots)
    total = np.sum(residual**2)
    floor = _NOISE * np.trace(kernel) / len(kernel)
    scores, duals = np.empty((2, len(labels), 0))
    explained: list[float] = []
    lengths = []
    # The residual is orthogonal to the earlier scores, so the kernel needs no deflation.
    image = roots * (kernel @ (roots * residual))
    while len(explained) < n_components and (left := np.sum(residual**2)) > _NOISE**2 * total:
        strengths, directions = np.linalg.eigh(residual.T @ image)
        if strengths[-1] <= floor * left:
            break
        score, dual = image @ directions[:, -1], residual @ directions[:, -1]
        overlap = scores.T @ score
        score = score - constant * (constant @ score) - scores @ overlap
        length = np.linalg.norm(score)
        scores = np.column_stack([scores, score / length])
        duals = np.column_stack([duals, (dual - duals @ overlap) / length])
        loadings = scores[:, -1] @ residual
        residual -= np.outer(scores[:, -1], loadings)
        image -= roots * (kernel @ (roots * scores[:, -1:])) * loadings
        explained.append(loadings @ loadings / total)
        lengths.append(length / np.sqrt(strengths[-1]))
    return scores * lengths / roots, duals * lengths * roots, np.array(explained)


def vip_projection(
    gram: np.ndarray, labels: np.ndarray, kernel: str, n_components: int, weights: np.ndarray | None
) -> np.ndarray:
    """The matrix `B` for which a feature's VIP is the length of its column of `B Z`.

    The PLS weights are `pinv(Z) T = Z' pinv(Z Z') T`, each counting by its component's R squared.
    """
    similarity = kernel_matrix(gram, kernel)
    scores, duals, explained = kernel_pls(similarity, labels, n_components, weights)
    # With the linear kernel `T = Z Z' A` already, so there is nothing to invert.
    if kernel != "linear":
        strengths, axes = np.linalg.eigh(gram)
        real = strengths > _NOISE * strengths[-1]
        duals = axes[:, real] @ (axes[:, real].T @ scores / strengths[real, None])
    return (duals * np.sqrt(explained)).T
