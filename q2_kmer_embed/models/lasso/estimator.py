"""The lasso as a learner: a path of penalties, one of them chosen by inner cross-validation."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...support.errors import require
from ...support.threads import thread_map
from ..calibration import softmax
from ..folds import Split, inner_folds
from ..matrix_classifier import MatrixClassifier
from ..weights import centre_studies, scoring_weights
from .records import LassoFit

# The solver loads numba, which viewing a stored classifier does not need.
if TYPE_CHECKING:
    from .path import Problem

N_PENALTIES = 100
N_FOLDS = 10
# As fractions of the objective: for the penalties that are compared, and for one that may be kept.
TOLERANCE = 1e-6
_FINAL_TOLERANCE = 1e-8
# As in glmnet, so that one mislabelled sample cannot decide the penalty.
_LEAST_PROBABILITY = 1e-5


def penalty_path(problem: "Problem") -> np.ndarray:
    """From the smallest penalty that zeroes every coefficient to a thousandth of it.

    It ends at a hundredth where features outnumber samples.
    """
    ratio = 1e-2 if len(problem.columns) > len(problem.rows) else 1e-3
    return max(problem.largest_penalty(), 1e-6) * np.geomspace(1, ratio, N_PENALTIES)


def _columns(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Features by samples, less their means; and those means.

    The solver works in single precision, where a large mean would drown the variation.
    """
    means = values.mean(axis=0, dtype=float).astype(values.dtype)
    columns = np.empty(values.shape[::-1], np.float32)
    return np.subtract(values.T, means[:, None], out=columns), means


def _held_out_probabilities(
    problem: "Problem", penalties: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Penalties by the samples `test` by classes."""
    held_out = problem.columns.take(test, axis=1)
    scores = [
        part.coefficients @ held_out[part.features].astype(float) + part.intercepts[..., None]
        for part in problem.follow(penalties, TOLERANCE)
    ]
    return softmax(np.concatenate(scores).transpose(0, 2, 1))


def _inner_measures(
    probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each penalty's weighted sums of the samples' deviances and of their right predictions."""
    of_truth = probabilities[:, np.arange(len(y)), y]
    deviances = -2 * np.log(np.maximum(of_truth, _LEAST_PROBABILITY))
    return deviances @ weights, (probabilities.argmax(axis=2) == y) @ weights


class Lasso(MatrixClassifier):
    """Multinomial logistic regression with an L1 penalty; `model_` is a `LassoFit`.

    The penalty with the lowest deviance on inner folds is chosen, among those that select at most
    `max_features` features. `random_state` deals the folds, and `n_jobs` threads fit them.
    """

    def __init__(
        self, random_state: int = 0, n_jobs: int | None = 1, *, max_features: int | None = None
    ) -> None:
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_model(
        self, values: np.ndarray, y: np.ndarray, groups: np.ndarray, study: np.ndarray | None
    ) -> LassoFit:
        from .path import Problem

        cap = self.max_features
        require(
            cap is None or (isinstance(cap, Integral) and cap > 0),
            f"`max_features` is {cap!r}. Give a whole number above 0, or None for no cap.",
        )
        columns, centres = _columns(centre_studies(values, y, study))
        problem = Problem(columns, y, np.arange(len(y)), study)
        penalties = penalty_path(problem)
        splits = inner_folds(y, groups, N_FOLDS, self.random_state, study)
        path = self._cross_validate(values, columns, y, study, penalties, splits)

        # Under a cap the winner is known only once the path is, so all are solved closely.
        tolerances = np.full(len(penalties), TOLERANCE if cap is None else _FINAL_TOLERANCE)
        tolerances[path["deviance"].argmin()] = _FINAL_TOLERANCE
        solutions = [x for part in problem.follow(penalties, tolerances) for x in part.solutions()]
        path.insert(1, "features", [len(solution.features) for solution in solutions])
        allowed = path if cap is None else path[path["features"] <= cap]
        chosen = int(allowed["deviance"].idxmin())

        selected, coefficients, intercepts = solutions[chosen]
        intercepts = intercepts - centres[selected] @ coefficients
        if problem.n_classes == 2:
            # Half to each class has the same penalty, and gives both classes their evidence.
            coefficients -= coefficients.mean(axis=1, keepdims=True)
        return LassoFit(
            n_features=len(columns),
            selected=selected,
            coefficients=coefficients,
            intercepts=intercepts - intercepts.mean(),
            means=problem.means[selected] + centres[selected],
            scales=problem.scales[selected],
            path=path,
            chosen=chosen,
            inner_folds=len(splits),
            max_features=None if cap is None else int(cap),
        )

    def _cross_validate(
        self,
        values: np.ndarray,
        columns: np.ndarray,
        y: np.ndarray,
        study: np.ndarray | None,
        penalties: np.ndarray,
        splits: Sequence[Split],
    ) -> pd.DataFrame:
        """Each penalty's held-out deviance, its standard error, and the balanced accuracy."""
        from .path import Problem

        weights = scoring_weights(y, study)
        splits = [(train, test) for train, test in splits if weights[test].any()]

        def measure(split: Split) -> tuple[np.ndarray, np.ndarray]:
            train, test = split
            # Centring reads the labels, so each fold has its own.
            own = columns if study is None else _columns(centre_studies(values, y, study, train))[0]
            probabilities = _held_out_probabilities(Problem(own, y, train, study), penalties, test)
            return _inner_measures(probabilities, y[test], weights[test])

        deviances, accuracies = np.stack(list(thread_map(measure, splits, self._threads)), axis=1)
        fold_weights = np.array([weights[test].sum() for _, test in splits])
        deviance = deviances.sum(axis=0)
        variance = fold_weights @ (deviances / fold_weights[:, None] - deviance) ** 2
        return pd.DataFrame(
            {
                "penalty": penalties,
                "deviance": deviance,
                "deviance_se": np.sqrt(variance / max(len(splits) - 1, 1)),
                "balanced_accuracy": accuracies.sum(axis=0),
            }
        )
