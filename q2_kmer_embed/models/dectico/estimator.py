"""The DectICO learner: score each rung, keep the smallest best one, and calibrate its SVM."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from ...support.threads import thread_map
from ..calibration import calibrate
from ..folds import Split, inner_folds
from ..weights import class_weights
from .kernels import rbf_width
from .ladder import descend, rung_sizes, standardise
from .leave_one_out import leave_one_out
from .pairs import class_scores
from .records import DecticoFit, DecticoSettings, RbfSvm
from .svm import fit_svm

INNER_FOLDS = 5


def held_out_scores(
    values: np.ndarray, y: np.ndarray, split: Split, sizes: Sequence[int], settings: DecticoSettings
) -> np.ndarray:
    """Run a ladder on the training rows, and score the others: rungs by samples by classes."""
    train, n = split[0], len(split[0])
    scores = []
    for rung in descend(
        standardise(values, np.concatenate(split), n)[0], y[train], sizes, settings
    ):
        similarity = rung.similarity(n)
        coefficients, intercepts = fit_svm(similarity[:n], y[train], settings.cost)
        scores.append(class_scores(similarity[n:] @ coefficients + intercepts, y.max() + 1))
    return np.array(scores)


def leave_one_out_accuracy(
    values: np.ndarray, y: np.ndarray, settings: DecticoSettings, n_jobs: int
) -> np.ndarray:
    """The paper's score for each rung. The features are chosen on all samples, so it flatters."""
    n, sizes = len(y), rung_sizes(values.shape[1], settings.ladder)
    rungs = descend(standardise(values, np.arange(n), n)[0], y, sizes, settings)

    def score(similarity: np.ndarray) -> np.ndarray:
        return class_scores(leave_one_out(similarity, y, settings.cost), y.max() + 1)

    scores = thread_map(score, (rung.similarity(n) for rung in rungs), n_jobs)
    return _balanced_accuracy(np.array(list(scores)), y)


def _balanced_accuracy(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    # Rounded, so that rungs with equal scores compare as equal.
    return np.round((scores.argmax(axis=-1) == y) @ class_weights(y), 12)


def smallest_best(accuracy: np.ndarray) -> int:
    """The position of the best rung; the last of equals has the fewest features."""
    return int(np.flatnonzero(accuracy == accuracy.max())[-1])


def _fit_rung(
    values: np.ndarray, y: np.ndarray, sizes: Sequence[int], settings: DecticoSettings
) -> tuple[np.ndarray, np.ndarray, RbfSvm]:
    """The features of the last of these rungs from the best down, their VIP, and its SVM."""
    z, means, factors = standardise(values, np.arange(len(y)), len(y))
    [rung] = islice(descend(z, y, sizes, settings), len(sizes) - 1, None)
    coefficients, intercepts = fit_svm(rung.similarity(len(y)), y, settings.cost)
    order = np.argsort(-rung.vip, kind="stable")
    selected, supports = rung.features[order], np.flatnonzero(coefficients.any(axis=1))
    svm = RbfSvm(
        means=means[selected],
        factors=factors[selected],
        bounds=np.array([rung.z.min(axis=0), rung.z.max(axis=0)])[:, order],
        support=rung.z[np.ix_(supports, order)],
        gamma=rbf_width(rung.gram),
        coefficients=coefficients[supports],
        intercepts=intercepts,
    )
    return selected, rung.vip[order], svm


class Dectico(ClassifierMixin, BaseEstimator):
    """DectICO as a scikit-learn classifier; `model_` is the record that is stored."""

    def __init__(
        self, settings: DecticoSettings | None = None, random_state: int = 0, n_jobs: int = 1
    ) -> None:
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, values: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> "Dectico":
        settings = self.settings or DecticoSettings()
        self.classes_, y = np.unique(y, return_inverse=True)
        groups = np.arange(len(y)) if groups is None else groups
        sizes = rung_sizes(values.shape[1], settings.ladder)

        splits = inner_folds(y, groups, INNER_FOLDS, self.random_state)
        folds = thread_map(
            lambda split: held_out_scores(values, y, split, sizes, settings), splits, self.n_jobs
        )
        scores = np.empty((len(sizes), len(y), len(self.classes_)))
        for (_, test), fold in zip(splits, folds, strict=True):
            scores[:, test] = fold
        inner = _balanced_accuracy(scores, y)
        if settings.rung_selection == "loocv":
            chosen = smallest_best(leave_one_out_accuracy(values, y, settings, self.n_jobs))
        else:
            chosen = smallest_best(inner)

        selected, vip, svm = _fit_rung(values, y, sizes[: chosen + 1], settings)
        self.model_ = DecticoFit(
            settings=settings,
            n_features=values.shape[1],
            selected=selected,
            vip=vip,
            svm=svm,
            calibration=calibrate(scores[chosen], y),
            ladder=pd.DataFrame({"features": sizes, "inner": inner}),
            chosen=chosen,
            inner_folds=len(splits),
        )
        return self

    def predict_proba(self, values: np.ndarray) -> np.ndarray:
        return self.model_.probabilities(values)

    def predict(self, values: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(values).argmax(axis=1)]
