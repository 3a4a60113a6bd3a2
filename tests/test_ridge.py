"""The ridge and its links, against the formulas written plainly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge

from q2_kmer_embed.models import ridge
from q2_kmer_embed.models.links import Link, to_log_odds
from q2_kmer_embed.models.ridge import fit_ridge
from q2_kmer_embed.models.settings import Settings
from q2_kmer_embed.models.target import Target
from q2_kmer_embed.support.lapack import cholesky, inverse_of_triangle

N, PENALTY = 60, 0.7
PLAIN = Settings(scaling_power=0, group_correlation=0, sequence_weight=3)


def problem(rng, numeric, studies):
    """A dense block with a constant feature, a sparse one with rare features, and the target."""
    y = rng.permutation(np.repeat([0, 1, 2], [14, 18, 28]))
    study = np.repeat([0, 1, 2], [16, 20, 24]) if studies else None
    offset = study[:, None] * rng.normal(size=12) if studies else 0
    dense = rng.normal(size=(N, 12)) + 0.4 * y[:, None] + offset
    dense[:, 0] = 3
    counts = rng.poisson(np.geomspace(0.01, 1, 90) * (1 + y[:, None]))
    blocks = [dense.astype("f4"), sparse.csr_array(counts.astype("f4"))]
    groups = np.arange(N) // 2
    if numeric:
        return blocks, Target(y + rng.normal(size=N) + 5, (), groups, study)
    return blocks, Target(y, tuple("abc"), groups, study)


def scores_of(fitted, blocks):
    pairs = zip(blocks, fitted.coefficients, strict=True)
    return fitted.intercept + sum(block @ coefficients for block, coefficients in pairs)


def study_means(values, target):
    """For each sample, its study's mean with the classes weighted equally."""
    study = np.zeros(N) if target.study is None else target.study
    means = np.empty_like(values)
    for name in np.unique(study):
        cells = [(study == name) & (target.strata == x) for x in np.unique(target.strata)]
        means[study == name] = np.mean([values[cell].mean(axis=0) for cell in cells], axis=0)
    return means


def plain_scores(blocks, target, correlation, train):
    """Every sample's score by generalised least squares on `train`, with a penalised intercept."""
    weights, scaled = target.weights, []
    for block, variance in zip(blocks, [1 / 4, 3 / 4], strict=True):
        values = sparse.csr_array(block).toarray().astype(float)
        values -= weights @ values
        scaled.append(values * np.sqrt(variance / np.sum(weights @ values**2)))
    features = np.hstack(scaled)
    truth = np.eye(3)[target.y] if target.classes else target.y[:, None]
    x = np.c_[np.ones(N), features - study_means(features, target)]
    y = truth - study_means(truth, target)

    same_group = target.groups[:, None] == target.groups
    correlations = np.where(np.eye(N, dtype=bool), 1, correlation * same_group)
    covariance = correlations / np.sqrt(np.outer(N * weights, N * weights))
    left = x[train].T @ np.linalg.inv(covariance[np.ix_(train, train)])
    solution = np.linalg.solve(left @ x[train] + PENALTY * np.eye(x.shape[1]), left @ y[train])
    return weights @ truth + np.c_[np.ones(N), features] @ solution


def test_without_groups_or_studies_it_is_the_ridge_of_scikit_learn(rng):
    (values, _), target = problem(rng, numeric=False, studies=False)
    weights = target.weights
    variance = np.sum(weights @ (values - weights @ values) ** 2)
    peer = Ridge(alpha=PENALTY * variance).fit(values, np.eye(3)[target.y], N * weights)
    found = fit_ridge([values], target, PENALTY, PLAIN, 0)
    np.testing.assert_allclose(found.coefficients[0], peer.coef_.T, atol=1e-4)
    np.testing.assert_allclose(found.intercept, peer.intercept_, atol=1e-4)


@pytest.mark.parametrize("correlation", [0, 0.4])
@pytest.mark.parametrize("studies", [False, True])
@pytest.mark.parametrize("numeric", [False, True])
def test_scores_and_held_out_scores_follow_the_formula(rng, numeric, studies, correlation):
    blocks, target = problem(rng, numeric, studies)
    found = fit_ridge(blocks, target, PENALTY, replace(PLAIN, group_correlation=correlation), 0)
    whole = plain_scores(blocks, target, correlation, np.arange(N))
    np.testing.assert_allclose(scores_of(found, blocks), whole, atol=1e-3)

    for train, test in target.inner_folds(10, 0):
        expected = plain_scores(blocks, target, correlation, train)
        # A held-out study has the offset that the model of all samples gives it.
        change = whole - expected
        expected += study_means(change, target) - target.weights @ change
        np.testing.assert_allclose(found.held_out[test], expected[test], atol=1e-3)


@pytest.mark.parametrize("studies", [False, True])
@pytest.mark.parametrize("numeric", [False, True])
def test_conjugate_gradients_agree_with_the_direct_solution(rng, monkeypatch, numeric, studies):
    blocks, target = problem(rng, numeric, studies)
    direct = fit_ridge(blocks, target, PENALTY, Settings(), 0)
    monkeypatch.setattr(ridge, "DIRECT_SAMPLES", 0)
    found = fit_ridge(blocks, target, PENALTY, Settings(), 0)
    assert not np.array_equal(found.held_out, direct.held_out)
    np.testing.assert_allclose(scores_of(found, blocks), scores_of(direct, blocks), atol=0.02)
    np.testing.assert_allclose(found.held_out, direct.held_out, atol=0.02)


@pytest.mark.parametrize(("rare", "n_held_out"), [(300, 1200), (10, 3000)])
def test_a_large_study_holds_out_enough_of_every_class(rng, rare, n_held_out):
    y = np.repeat([0, 1, 2, 3], [1200 - rare, 900, 900, rare])
    values = rng.normal(np.eye(4)[y]).astype(np.float32)
    target = Target(y, tuple("abcd"), np.arange(y.size))
    held_out = fit_ridge([values], target, PENALTY, Settings(), 0).held_out
    scored = np.isfinite(held_out[:, 0])
    assert scored.sum() == pytest.approx(n_held_out, abs=5)
    assert scored[y == 3].sum() >= min(rare, 20)
    assert np.mean(held_out[scored].argmax(axis=1) == y[scored]) > 0.5


def test_a_feature_that_only_marks_the_study_gets_no_weight(rng):
    study = np.repeat([0, 1], 30)
    y = np.r_[np.arange(30) < 5, np.arange(30) < 25].astype(int)
    values = np.c_[study, y + rng.normal(size=N)].astype("f4")
    weights = [
        fit_ridge([values], Target(y, ("a", "b"), np.arange(N), x), 1, PLAIN, 0).coefficients[0]
        for x in (None, study)
    ]
    assert weights[0][0, 1] > 0.2
    assert abs(weights[1][0, 1]) < 1e-4 < weights[1][1, 1]


def test_a_class_between_two_others_is_not_masked(rng):
    y = np.arange(900) % 3
    values = (4 * (y - 1) + rng.normal(size=900)).astype(np.float32)[:, None]
    held_out = fit_ridge([values], Target(y, tuple("abc"), np.arange(900)), 1, PLAIN, 0).held_out
    matrix, offsets = to_log_odds(held_out, y)
    found = softmax(held_out @ matrix + offsets, axis=1)
    right = np.mean(found.argmax(axis=1) == y)
    assert right > 0.93
    assert found.max(axis=1).mean() == pytest.approx(right, abs=0.04)


def test_the_link_follows_a_target_that_saturates_and_its_intervals_cover(rng):
    scores = rng.uniform(-3, 3, (2, 1000))
    y = 5 + 3 * np.tanh(2 * scores) + rng.normal(scale=0.4, size=scores.shape)
    link = Link.fit(scores[0], y[0], np.arange(1000))
    prediction, lower, upper = link(scores[1]).T
    assert np.abs(prediction - 5 - 3 * np.tanh(2 * scores[1])).mean() < 0.1
    assert np.mean((lower <= y[1]) & (y[1] <= upper)) == pytest.approx(0.9, abs=0.03)
    assert np.all(np.diff(link(np.linspace(-9, 9, 99))[:, 0]) >= 0)
    assert y[0].min() <= link(np.array([-99.0]))[0, 0] < link(np.array([99.0]))[0, 0] <= y[0].max()


def test_a_large_group_counts_once_in_the_interval(rng):
    groups = np.r_[np.arange(200), np.full(2000, 200)]
    y = rng.normal(size=groups.size) * np.where(groups == 200, 0.01, 1)
    _, lower, upper = Link.fit(rng.normal(size=groups.size), y, groups)(np.zeros(1))[0]
    assert (lower, upper) == pytest.approx((-1.64, 1.64), abs=0.35)


def test_the_inverse_of_the_cholesky_factor_is_that_of_numpy(rng):
    values = rng.normal(size=(300, 130))
    matrix = values.T @ values
    expected = np.linalg.inv(np.linalg.cholesky(matrix))
    np.testing.assert_allclose(inverse_of_triangle(cholesky(matrix)), expected, atol=1e-6)
    with pytest.raises(np.linalg.LinAlgError):
        cholesky(-matrix)
