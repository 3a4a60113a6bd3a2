"""The lasso's solver against scikit-learn and the conditions for a minimum."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from q2_kmer_embed.models.folds import inner_folds
from q2_kmer_embed.models.lasso.estimator import TOLERANCE, Lasso, penalty_path
from q2_kmer_embed.models.lasso.path import Problem
from q2_kmer_embed.models.weights import class_weights
from q2_kmer_embed.reports.lasso import lasso_sections


def study(rng, n, p, n_classes, kind="plain"):
    y = np.r_[np.arange(2 * n_classes) % n_classes, rng.integers(0, n_classes, n - 2 * n_classes)]
    y[rng.permutation(np.arange(2 * n_classes, n))[: n // 4]] = 0
    values = rng.normal(size=(n, p))
    values[:, :n_classes] += np.eye(n_classes)[y] * (8 if kind == "separable" else 1.5)
    if kind == "correlated":
        values = values[:, :8] @ rng.normal(size=(8, p)) + 0.02 * values
    if kind == "sparse":
        values = np.exp(2 * values) * (rng.random((n, p)) < 0.05)
    if kind == "repeated":
        values[:, p // 2 :], values[:, -1] = values[:, : p // 2], 7
    return (values * 10 ** rng.uniform(-3, 3, p)).astype(np.float32), y


def standardised(values, y):
    weights = class_weights(y)
    means = weights @ values
    scales = np.sqrt(weights @ (values - means) ** 2) * (np.ptp(values, axis=0) > 0)
    return (values - means) / np.where(scales > 0, scales, np.inf), scales


def objective(point, z, y, penalty):
    """With its gradient; the rows are the intercepts, the positive parts and the negative parts."""
    point, weights = point.reshape(-1, y.max() + 1), class_weights(y)
    positive, negative = np.split(point[1:], 2)
    log_p = log_softmax(z @ (positive - negative) + point[0], axis=1)
    residuals = weights[:, None] * (np.exp(log_p) - np.eye(y.max() + 1)[y])
    slopes = z.T @ residuals
    gradient = np.vstack([residuals.sum(axis=0), penalty + slopes, penalty - slopes])
    return penalty * point[1:].sum() - weights @ log_p[np.arange(len(y)), y], gradient.ravel()


@pytest.mark.parametrize("kind", ["plain", "separable", "correlated", "sparse", "repeated"])
@pytest.mark.parametrize(("n", "p", "n_classes"), [(150, 20, 2), (150, 20, 5), (40, 300, 3)])
def test_another_optimiser_gains_under_a_thousandth_along_the_path(rng, kind, n, p, n_classes):
    values, y = study(rng, n, p, n_classes, kind)
    z, scales = standardised(values, y)
    problem, points = Problem(values.T, y, np.arange(n)), []
    penalties = penalty_path(problem)
    for part in problem.follow(penalties, TOLERANCE):
        for coefficients, intercepts in zip(part.coefficients, part.intercepts, strict=True):
            full = np.zeros((p, n_classes))
            full[part.features] = coefficients.T
            centred, scaled = intercepts + class_weights(y) @ values @ full, full * scales[:, None]
            points.append(np.vstack([centred, scaled.clip(0), (-scaled).clip(0)]).ravel())
    bounds = Bounds(np.where(np.arange(len(points[0])) < n_classes, -np.inf, 0), np.inf)
    for step in (20, 60, 99):
        task = (z, y, penalties[step])
        options = {"maxiter": 100, "ftol": 1e-12, "gtol": 1e-10}
        best = minimize(objective, points[step], task, jac=True, bounds=bounds, options=options)
        assert objective(points[step], *task)[0] <= 1.001 * best.fun


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_chosen_model_is_scikit_learns(rng, n_classes):
    values, y = study(rng, 120, 12, n_classes)
    learner = Lasso().fit(values, y)
    model, z = learner.model_, standardised(values, y)[0]
    penalty = model.path["penalty"][model.chosen]
    options = {"l1_ratio": 1, "solver": "saga", "max_iter": 10_000}
    # Older versions of scikit-learn read `l1_ratio` only under this penalty.
    if "penalty" in LogisticRegression().get_params():
        options["penalty"] = "elasticnet"
    peer = LogisticRegression(C=1 / penalty / 120, tol=1e-8, **options)
    peer.fit(z, y, sample_weight=120 * class_weights(y))
    np.testing.assert_allclose(learner.predict_proba(values), peer.predict_proba(z), atol=1e-3)
    assert model.selected.tolist() == np.flatnonzero(peer.coef_.any(axis=0)).tolist()
    assert model.path["features"][model.chosen] == len(model.selected)


@pytest.mark.parametrize(("p", "ratio"), [(10, 1e-3), (100, 1e-2)])
def test_the_path_starts_where_the_first_feature_enters(rng, p, ratio):
    path = Lasso().fit(*study(rng, 40, p, 3)).model_.path
    assert len(path) == 100 and path["features"][0] == 0 < path["features"][1]
    assert path["penalty"][99] / path["penalty"][0] == pytest.approx(ratio)


def test_the_deviance_comes_from_models_that_never_saw_the_held_out_samples(rng):
    values, y = study(rng, 60, 30, 3)
    groups = np.arange(60) // 3
    model = Lasso(random_state=4).fit(values, y, groups).model_
    penalties = model.path["penalty"].to_numpy()[:30]
    losses, right = np.zeros((2, 60))
    for train, test in inner_folds(y, groups, 10, 4):
        alone = Problem(values[train].T, y[train], np.arange(len(train)))
        *_, part = alone.follow(penalties, 1e-9)
        scores = values[test][:, part.features] @ part.coefficients[-1].T + part.intercepts[-1]
        losses[test] = -2 * log_softmax(scores, axis=1)[np.arange(len(test)), y[test]]
        right[test] = scores.argmax(axis=1) == y[test]
    assert model.path["deviance"][29] == pytest.approx(class_weights(y) @ losses, rel=2e-3)
    assert model.path["balanced_accuracy"][29] == pytest.approx(class_weights(y) @ right)
    assert model.chosen == model.path["deviance"].idxmin()


def test_a_large_mean_does_not_drown_a_feature(rng):
    y = np.arange(40) % 2
    values = (rng.integers(0, 8, (40, 5)) + 6 * y[:, None]).astype(np.float32)
    near, far = (Lasso().fit(x, y).predict_proba(x) for x in (values, values + 2**22))
    np.testing.assert_allclose(near, far, atol=1e-3)


def test_features_that_never_vary_give_even_odds():
    values, y = np.full((9, 4), 0.1, np.float32), np.repeat([0, 1], [6, 3])
    np.testing.assert_allclose(Lasso().fit(values, y).predict_proba(values), 0.5, atol=1e-6)


def test_tiny_and_degenerate_studies_give_probabilities(rng):
    for _ in range(12):
        n_classes = rng.integers(2, 5)
        y = np.r_[np.arange(n_classes), rng.integers(0, n_classes, rng.integers(0, 5))]
        values = rng.integers(0, 2, (len(y), rng.integers(1, 9))).astype(np.float32)
        probabilities = Lasso().fit(values, y).predict_proba(values)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_a_cap_takes_the_best_penalty_that_keeps_within_it(rng):
    values, y = study(rng, 150, 40, 5)
    free, capped = (Lasso(max_features=cap).fit(values, y).model_ for cap in (None, 5))
    assert capped.selected.tolist() == list(range(5)) and len(free.selected) > 5
    within = capped.path[capped.path["features"] <= 5]
    assert capped.chosen == within["deviance"].idxmin()


def test_the_report_lists_the_panel_and_draws_a_path_without_accuracy(rng):
    model = Lasso(max_features=3).fit(*study(rng, 90, 10, 3, "separable")).model_
    model = replace(model, times_chosen=np.array([5, 4, 2]), n_folds=5)
    names, taxa = [f"f{i}" for i in range(10)], pd.DataFrame({"taxon": ["Dorea"]}, ["f1"])

    def titled(model):
        [section] = lasso_sections(model, names, list("abc"), taxa)
        return {getattr(block, "title", ""): block for block in section.blocks}

    panel = titled(model)["Panel"].data.sort_index()
    assert panel["favours"].tolist() == list("abc")
    assert panel["folds of 5"].tolist() == [5, 4, 2]
    assert panel["taxon"].dropna().to_dict() == {"f1": "Dorea"}
    stored = replace(model, path=model.path.drop(columns="balanced_accuracy"))
    assert titled(model).keys() - titled(stored).keys() == {"Accuracy by the size of the panel"}
