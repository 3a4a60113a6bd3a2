"""Accelerated proximal Newton steps over a few penalties, on a working set of features.

Each class has its own features and its own block of the Hessian. The blocks leave out how
classes interact, and age as the model moves; momentum and an adaptive step make up for both.
Arrays have a row for each class; coefficients are padded to the largest working set.
"""

from typing import NamedTuple

import numpy as np

from ...support.jit import kernel
from .quadratic import Quadratic, enter, minimise


class WorkingSet(NamedTuple):
    """Class k uses the rows `members[k, :sizes[k]]` of `design`, whose columns are samples.

    The first is a row of ones. A class with no members keeps a score of 0.
    """

    design: np.ndarray
    members: np.ndarray
    sizes: np.ndarray
    y: np.ndarray
    weights: np.ndarray


@kernel(fastmath=True)
def _score(work: WorkingSet, x: np.ndarray) -> np.ndarray:
    design, members = work.design, work.members
    scores = np.empty((len(members), design.shape[1]), np.float32)
    for k in range(len(members)):
        for i in range(design.shape[1]):
            scores[k, i] = 0
        for j in range(work.sizes[k]):
            if x[k, j]:
                row, times = members[k, j], np.float32(x[k, j])
                for i in range(design.shape[1]):
                    scores[k, i] += times * design[row, i]
    return scores


@kernel(fastmath=True)
def _gradient(work: WorkingSet, residuals: np.ndarray, gradient: np.ndarray) -> None:
    design = work.design
    for k in range(len(residuals)):
        for j in range(work.sizes[k]):
            row, total = work.members[k, j], np.float32(0)
            for i in range(design.shape[1]):
                total += residuals[k, i] * design[row, i]
            gradient[k, j] = total


@kernel(fastmath=True)
def _loss(work: WorkingSet, scores: np.ndarray, residuals: np.ndarray) -> float:
    """The weighted log loss. Fills `residuals` with its derivative by each score."""
    n_classes, n = scores.shape
    top, total = scores[0].copy(), np.empty(n)
    for k in range(n_classes):
        for i in range(n):
            top[i], total[i] = max(top[i], scores[k, i]), 0.0
    for k in range(n_classes):
        for i in range(n):
            # exp(256 t) as a series squared eight times: unlike a call to exp, it is vectorised.
            t = max(scores[k, i] - top[i], -30.0) / 256
            odds = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t / 120))))
            for _ in range(8):
                odds *= odds
            residuals[k, i] = odds
            total[i] += odds
    loss = 0.0
    for i in range(n):
        loss += work.weights[i] * (np.log(total[i]) + (top[i] - scores[work.y[i], i]))
        total[i] = 1 / total[i]
    for k in range(n_classes):
        for i in range(n):
            residuals[k, i] = work.weights[i] * (residuals[k, i] * total[i] - (work.y[i] == k))
    return loss


@kernel()
def _beyond(now: np.ndarray, before: np.ndarray, momentum: float) -> np.ndarray:
    ahead = np.empty_like(now)
    for k in range(now.shape[0]):
        for j in range(now.shape[1]):
            ahead[k, j] = now[k, j] + momentum * (now[k, j] - before[k, j])
    return ahead


@kernel()
def descend(
    work: WorkingSet,
    grams: np.ndarray,
    last: np.ndarray,
    start: np.ndarray,
    penalties: np.ndarray,
    tolerances: np.ndarray,
    budget: int,
    solutions: np.ndarray,
    residuals: np.ndarray,
) -> int:
    """Solve for one penalty after another, until `budget` steps are spent; return how many.

    `last` solves the penalty before these, and `start` is a guess for the first. A penalty is
    solved when a step promises less than its tolerance, as a fraction of the objective. `solutions`
    and `residuals` get an entry for each solved penalty, and for the one that was begun.
    """
    n_classes, width = start.shape
    factors, active = np.empty((n_classes, width, width)), np.empty((n_classes, width), np.int64)
    counts, gradient = np.zeros((n_classes, 1), np.int64), np.empty((n_classes, width))
    models = [Quadratic(grams[k], factors[k], active[k], counts[k]) for k in range(n_classes)]
    for k in range(n_classes):
        for j in range(work.sizes[k]):
            if j == 0 or start[k, j]:
                enter(models[k], j)

    x, centre = start.copy(), start
    last_scores, centre_scores = _score(work, last), _score(work, start)
    scores, stiffness = centre_scores, 1.0
    for number in range(len(penalties)):
        penalty, objective, run = penalties[number], np.inf, 0
        while True:
            previous, previous_scores = x.copy(), scores
            centre_loss = _loss(work, centre_scores, residuals[number])
            _gradient(work, residuals[number], gradient)
            while True:
                length = linear = norm = 0.0
                for k in range(n_classes):
                    size = work.sizes[k]
                    if size:
                        scaled = gradient[k, :size].copy()
                        for j in range(size):
                            scaled[j] /= stiffness
                        length += minimise(models[k], x[k], centre[k], scaled, penalty / stiffness)
                    for j in range(size):
                        linear += gradient[k, j] * (x[k, j] - centre[k, j])
                        norm += abs(x[k, j]) if j else 0.0
                scores = _score(work, x)
                loss = _loss(work, scores, residuals[number])
                # How far the loss bent away from its tangent, less what rounding can explain.
                bend = loss - centre_loss - linear - 1e-6 * loss
                if bend <= 0.75 * stiffness * length or stiffness > 1e9:
                    break
                stiffness *= 2
            budget -= 1
            reached = loss + penalty * norm
            solved = stiffness * length <= 2 * tolerances[number] * reached
            if solved or budget <= 0:
                break
            if length > 1e-5 * loss:
                stiffness = max(0.8 * stiffness, 2 * bend / length)
            run = run + 1 if reached < objective else 1
            objective, momentum = reached, (run - 1) / (run + 2)
            centre = _beyond(x, previous, momentum)
            centre_scores = _beyond(scores, previous_scores, momentum)
        for k in range(n_classes):
            for j in range(width):
                solutions[number, k, j] = x[k, j]
        if not solved:
            return number
        # The path is nearly straight in the logarithm of the penalty.
        centre, centre_scores = _beyond(x, last, 1.0), _beyond(scores, last_scores, 1.0)
        last, last_scores = solutions[number], scores
    return len(penalties)
