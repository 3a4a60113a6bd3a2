"""The lasso as a learner: a path of penalties, one of them chosen by inner cross-validation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ...support.threads import thread_map
from ..calibration import softmax
from ..folds import Split, inner_folds
from ..weights import class_weights
from .path import Problem
from .records import LassoFit

N_PENALTIES = 100
N_FOLDS = 10
# As shares of the objective: for the penalties that are compared, and for the one that is kept.
TOLERANCE = 1e-6
_FINAL_TOLERANCE = 1e-8
# As in glmnet, so that one mislabelled sample cannot decide the penalty.
_LEAST_PROBABILITY = 1e-5


def penalty_path(problem: Problem) -> np.ndarray:
    """From the smallest penalty that zeroes every coefficient to a thousandth of it.

    It ends at a hundredth where features outnumber samples.
    """
    ratio = 1e-2 if len(problem.columns) > len(problem.rows) else 1e-3
    return max(problem.largest_penalty(), 1e-6) * np.geomspace(1, ratio, N_PENALTIES)


def held_out_deviance(
    columns: np.ndarray, y: np.ndarray, penalties: np.ndarray, splits: Sequence[Split], n_jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each penalty's mean deviance with classes weighted equally, and its standard error."""
    weights = class_weights(y)

    def deviance(split: Split) -> np.ndarray:
        train, test = split
        values, truth = columns.take(test, axis=1), (slice(None), np.arange(len(test)), y[test])
        right = []
        for part in Problem(columns, y, train).follow(penalties, TOLERANCE):
            scores = part.coefficients @ values[part.features].astype(float)
            right.append(softmax((scores + part.intercepts[..., None]).transpose(0, 2, 1))[truth])
        losses = -2 * np.log(np.maximum(np.concatenate(right), _LEAST_PROBABILITY))
        return np.average(losses, axis=1, weights=weights[test])

    by_fold = np.array(list(thread_map(deviance, splits, n_jobs)))
    shares = np.array([weights[test].sum() for _, test in splits])
    mean = shares @ by_fold
    return mean, np.sqrt(shares @ (by_fold - mean) ** 2 / (len(splits) - 1))


class Lasso(BaseEstimator):
    """Multinomial logistic regression with an L1 penalty; `fit` sets `model_`, a `LassoFit`."""

    def __init__(self, random_state: int = 0, n_jobs: int = 1) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, values: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> "Lasso":
        """`y` numbers the classes from 0, and samples of one group stay in one inner fold."""
        rows = np.arange(len(y))
        # The solver works in single precision, where a large mean would drown the variation.
        centres = values.mean(axis=0, dtype=float).astype(values.dtype)
        columns = np.subtract(values.T, centres[:, None], out=np.empty(values.shape[::-1], "f4"))
        problem = Problem(columns, y, rows)
        penalties = penalty_path(problem)
        splits = inner_folds(y, rows if groups is None else groups, N_FOLDS, self.random_state)
        deviance, error = held_out_deviance(columns, y, penalties, splits, self.n_jobs)
        chosen = int(deviance.argmin())

        tolerances = np.where(np.arange(len(penalties)) == chosen, _FINAL_TOLERANCE, TOLERANCE)
        sizes: list[int] = []
        for part in problem.follow(penalties, tolerances):
            if 0 <= (place := chosen - len(sizes)) < len(part.intercepts):
                used = part.coefficients[place].any(axis=0)
                selected, coefficients = part.features[used], part.coefficients[place].T[used]
                intercepts = part.intercepts[place] - centres[selected] @ coefficients
            sizes += part.coefficients.any(axis=1).sum(axis=1).tolist()
        if problem.n_classes == 2:
            # Half to each class has the same penalty, and gives both classes their evidence.
            coefficients -= coefficients.mean(axis=1, keepdims=True)

        path = {"penalty": penalties, "features": sizes, "deviance": deviance, "deviance_se": error}
        self.model_ = LassoFit(
            n_features=len(columns),
            selected=selected,
            coefficients=coefficients,
            intercepts=intercepts - intercepts.mean(),
            means=problem.means[selected] + centres[selected],
            scales=problem.scales[selected],
            path=pd.DataFrame(path),
            chosen=chosen,
            inner_folds=len(splits),
        )
        return self

    def predict_proba(self, values: np.ndarray) -> np.ndarray:
        return self.model_.probabilities(values)

    def predict(self, values: np.ndarray) -> np.ndarray:
        return self.model_.scores(values).argmax(axis=1)
