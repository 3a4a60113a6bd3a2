"""Leave-one-out decisions of an SVM, without fitting it afresh for every sample.

Removing one sample barely moves the solution, so each refit starts from the full one and takes
a few steps of sequential minimal optimisation (Fan, Chen and Lin 2005). Scikit-learn's SVC
cannot start from a solution.
"""

import numpy as np

from ...support.errors import require
from ...support.jit import kernel
from ...support.threads import checkpoint, spans
from ..weights import sample_weights
from .pairs import class_pairs
from .svm import fit_svm

# The stopping rule of libsvm, and of the full fit.
_TOLERANCE = 1e-3
_STEPS_PER_SAMPLE = 100
_REFITS_A_CALL = 32


@kernel()
def _decision_without(
    similarity: np.ndarray,
    beta: np.ndarray,
    slope: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    out: int,
) -> float:
    """Refit with the coefficient of sample `out` held at 0, and return the decision on it.

    `beta` holds the signed coefficients, which sum to 0 and lie between `lower` and `upper`, and
    `slope` is the dual's gradient `y - similarity @ beta`. Both are overwritten.
    """
    n = len(beta)
    sign = 1.0 if upper[out] > 0 else -1.0
    for other in range(n):
        room = upper[other] - beta[other] if sign > 0 else beta[other] - lower[other]
        if other != out and room > 0 and beta[out] != 0:
            step = sign * min(room, abs(beta[out]))
            beta[other] += step
            beta[out] -= step
            for t in range(n):
                slope[t] -= step * (similarity[other, t] - similarity[out, t])

    highest = lowest = 0.0
    for _ in range(_STEPS_PER_SAMPLE * n):
        rising, highest = 0, -np.inf
        for t in range(n):
            if slope[t] > highest and beta[t] < upper[t] and t != out:
                rising, highest = t, slope[t]
        falling, lowest, best, step = 0, np.inf, 0.0, 0.0
        for t in range(n):
            if beta[t] > lower[t] and t != out:
                lowest = min(lowest, slope[t])
                # An RBF kernel is 1 on its diagonal.
                gap, curvature = highest - slope[t], max(2 - 2 * similarity[rising, t], 1e-12)
                if gap > 0 and gap * gap > best * curvature:
                    falling, best, step = t, gap * gap / curvature, gap / curvature
        if highest - lowest < _TOLERANCE:
            break
        step = min(step, upper[rising] - beta[rising], beta[falling] - lower[falling])
        beta[rising] += step
        beta[falling] -= step
        for t in range(n):
            slope[t] -= step * (similarity[rising, t] - similarity[falling, t])
    return sign - slope[out] + (highest + lowest) / 2


@kernel()
def _decisions_without(
    similarity: np.ndarray,
    beta: np.ndarray,
    slope: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    outs: np.ndarray,
) -> np.ndarray:
    decisions = np.empty(outs.size)
    for i, out in enumerate(outs):
        decisions[i] = _decision_without(similarity, beta.copy(), slope.copy(), lower, upper, out)
    return decisions


def leave_one_out(
    similarity: np.ndarray, labels: np.ndarray, cost: float, study: np.ndarray | None = None
) -> np.ndarray:
    """The pairwise decisions on each sample, from the SVM that was fitted on all the others.

    The samples keep their weights, and the only sample of a class stays in, as in inner folds.
    """
    require(similarity.shape == (len(labels),) * 2, "The kernel must have a row for each label.")
    machines = fit_svm(similarity, labels, cost, study)
    decisions = machines.decisions(similarity)
    costs = cost * len(labels) * sample_weights(labels, study)
    replaceable = np.bincount(labels)[labels] > 1
    for pair, (first, second) in enumerate(class_pairs(labels.max() + 1)):
        rows = np.flatnonzero((labels == first) | (labels == second))
        signs = np.where(labels[rows] == first, 1.0, -1.0)
        part = similarity[np.ix_(rows, rows)]
        beta = machines.packed[rows, np.where(signs > 0, second - 1, first)]
        lower, upper = np.minimum(signs * costs[rows], 0), np.maximum(signs * costs[rows], 0)
        slope = signs - part @ beta
        # Without a sample that is no support vector, the machine is the same.
        supports = np.flatnonzero((beta != 0) & replaceable[rows])
        for span in spans(supports.size, _REFITS_A_CALL):
            checkpoint()
            outs = supports[span]
            decisions[rows[outs], pair] = _decisions_without(part, beta, slope, lower, upper, outs)
    return decisions
