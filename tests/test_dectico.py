"""DectICO's ranking, ladder and SVM against peers and plain formulas, and its validation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer, StandardScaler, scale
from sklearn.svm import SVC

from q2_kmer_embed.evaluation.classifier import predict
from q2_kmer_embed.evaluation.dectico import fit_dectico_classifier, require_feasible
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.models.dectico.estimator import DectICO, held_out_scores, smallest_best
from q2_kmer_embed.models.dectico.kernels import KERNELS
from q2_kmer_embed.models.dectico.kpls import kernel_pls, vip_projection
from q2_kmer_embed.models.dectico.ladder import descend, rung_sizes, standardise
from q2_kmer_embed.models.dectico.leave_one_out import leave_one_out
from q2_kmer_embed.models.dectico.records import DecticoSettings
from q2_kmer_embed.models.predictions import probabilities_of
from q2_kmer_embed.representations.records import FeatureMatrix
from q2_kmer_embed.representations.space import IcoSettings

DEFAULTS = DecticoSettings()


def planted(rng, sizes=(20, 20), n_features=120, shift=2.5):
    """Noise in unlike units, in which each class has three features of its own, from the first."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    values = rng.normal(size=(len(y), n_features))
    values[:, : 3 * len(sizes)] += shift * np.repeat(np.eye(len(sizes)), 3, axis=1)[y]
    return (values * rng.uniform(0.01, 10, n_features) + 3).astype(np.float32), y


def matrix(values):
    ids = tuple(f"s{i:03}" for i in range(values.shape[0]))
    names = tuple(f"f{i:04}" for i in range(values.shape[1]))
    origin = None if sparse.issparse(values) else IcoSettings(4, "none", None)
    return FeatureMatrix(ids, names, values, origin)


def fit(features, y, settings=DEFAULTS, groups=None, **options):
    groups = None if groups is None else pd.Series(groups, features.ids, name="subject")
    columns = DesignColumns(pd.Series(y, features.ids, name="label"), groups)
    return fit_dectico_classifier(features, columns, settings, **options)


def ladder(values, y, sizes, settings=DEFAULTS):
    return list(descend(standardise(values, np.arange(len(y)), len(y))[0], y, sizes, settings))


def plain_vip(values, y, kernel):
    """Kernel PLS with a deflated kernel, and the pseudo-inverse of the z-scores."""
    z, indicators = scale(values.astype(float)), scale(np.eye(y.max() + 1)[y], with_std=False)
    similarity = pairwise_kernels(z, metric=kernel, filter_params=True, degree=2)
    similarity, residual = KernelCenterer().fit_transform(similarity), indicators
    squares = np.zeros(z.shape[1])
    for _ in range(min(10, np.linalg.matrix_rank(similarity, 1e-9))):
        u = residual @ np.linalg.svd(residual.T @ similarity @ residual)[0][:, 0]
        t = similarity @ u / np.sqrt(u @ similarity @ u)
        squares += (np.linalg.pinv(z, 1e-8) @ t) ** 2 * np.sum((t @ indicators) ** 2) / (t @ t)
        deflation = np.eye(len(y)) - np.outer(t, t) / (t @ t)
        similarity, residual = deflation @ similarity @ deflation, deflation @ residual
    return np.sqrt(squares / squares.mean())


@pytest.fixture(scope="module")
def global_gut(shared):
    def read(path):
        return pd.read_csv(shared / path, sep="\t", index_col=0)

    ico = read("expected/ico-k4-global-gut.tsv.gz")
    country = read("data/reads/global-gut-fasta/metadata.tsv")["country"][ico.index]
    vip = read("expected/kpls-vip-k4-global-gut.tsv")["vip"][ico.columns]
    return ico.to_numpy(np.float32), (country == "USA").to_numpy(int), vip.to_numpy()


def test_first_ranking_agrees_with_the_authors_program(global_gut):
    values, y, expected = global_gut
    vip = ladder(values, y, [values.shape[1]])[0].vip
    assert stats.spearmanr(vip, expected)[0] >= 0.95
    assert len({*np.argsort(vip)[-50:]} & {*np.argsort(expected)[-50:]}) >= 40


@pytest.mark.parametrize("sizes", [(12, 18), (8, 12, 17)])
def test_linear_scores_are_those_of_pls(rng, sizes):
    values, y = planted(rng, sizes, 50)
    z = scale(values.astype(float))
    peer = PLSRegression(6, scale=False, tol=1e-18, max_iter=10**5).fit(z, np.eye(len(sizes))[y])
    scores = kernel_pls(z @ z.T, y, 6)[0]
    signs = np.sign(np.sum(scores * peer.x_scores_, axis=0))
    np.testing.assert_allclose(scores * signs, peer.x_scores_, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dynamic", [True, False])
def test_ladder_is_the_plain_one_in_any_order_of_samples(rng, kernel, dynamic):
    values, y = planted(rng, (8, 10, 12))
    sizes, order = [60, 20, 7, 3], rng.permutation(len(y))
    rungs = ladder(values[order], y[order], sizes, DecticoSettings(kernel=kernel, dynamic=dynamic))
    features, first = np.arange(120), plain_vip(values, y, kernel)
    for size, rung in zip(sizes, rungs, strict=True):
        vip = plain_vip(values[:, features], y, kernel) if dynamic else first[features]
        kept = np.sort(np.argsort(vip)[-size:])
        features = features[kept]
        np.testing.assert_array_equal(rung.features, features)
        np.testing.assert_allclose(rung.vip, vip[kept], rtol=1e-3)


def test_wide_matrices_are_summed_over_all_blocks(rng):
    values, y = planted(rng, (30, 30), 9000)
    z = scale(values.astype(float))
    np.testing.assert_allclose(ladder(values, y, [9000])[0].gram, z @ z.T, atol=0.02)


def test_rung_sizes():
    assert rung_sizes(476) == [476, 238, 119, 59, 29, 14, 7, 5]
    assert (rung_sizes(10), rung_sizes(5), rung_sizes(1)) == ([10, 5], [5], [1])
    assert rung_sizes(8, (10, 9, 2)) == [8, 2]


def test_the_smallest_of_the_best_rungs_wins():
    assert smallest_best(np.array([0.7, 0.9, 0.8, 0.9, 0.6])) == 3


def pairwise_decisions(svm, values):
    decisions = svm.decision_function(values)
    return -decisions[:, None] if decisions.ndim == 1 else decisions


@pytest.mark.parametrize("sizes", [(10, 25), (6, 9, 12, 15)])
def test_stored_svm_decides_as_scikit_learn_does(rng, sizes):
    values, y = planted(rng, sizes, shift=1)
    model = DectICO((30,), cost=3).fit(values, y).model_
    svm = SVC(C=3, class_weight="balanced", decision_function_shape="ovo")
    peer = make_pipeline(StandardScaler(), svm).fit(values[:, model.selected], y)
    new = (values + rng.normal(size=values.shape) * values.std(axis=0))[:, model.selected]
    seen = values[:, model.selected]
    expected = pairwise_decisions(peer, new.clip(seen.min(axis=0), seen.max(axis=0)))
    np.testing.assert_allclose(model.svm.decisions(new), expected, atol=3e-3)


def test_one_wild_feature_sways_neither_inner_folds_nor_the_stored_model(rng):
    values, y = planted(rng, n_features=8, shift=4)
    train, test = np.arange(4, 36), np.r_[:4, 36:40]
    values[test, 7] = 1e9
    model = DectICO((8,)).fit(values[train], y[train]).model_
    inner = held_out_scores(values, y, (train, test), [8], DEFAULTS)[0]
    stored = model.svm.decisions(values[np.ix_(test, model.selected)])
    np.testing.assert_allclose(inner[:, :1], stored, atol=1e-3)
    np.testing.assert_array_equal(model.probabilities(values[test]).argmax(axis=1), y[test])


@pytest.mark.parametrize(("sizes", "cost"), [((9, 16), 1), ((2, 9), 0.05), ((4, 6, 9), 30)])
def test_leave_one_out_equals_fitting_afresh(rng, sizes, cost):
    values, y = planted(rng, sizes, 10, shift=1)
    similarity = rbf_kernel(scale(values.astype(float)))
    weights = dict(enumerate(len(y) / len(sizes) / np.array(sizes)))
    svm = SVC(C=cost, kernel="precomputed", class_weight=weights, decision_function_shape="ovo")
    for out, ours in enumerate(leave_one_out(similarity, y, cost)):
        rest = np.arange(len(y)) != out
        svm.fit(similarity[np.ix_(rest, rest)], y[rest])
        expected = pairwise_decisions(svm, similarity[[out]][:, rest])[0]
        np.testing.assert_allclose(ours, expected, atol=5e-3)


def test_held_out_samples_and_their_labels_shape_nothing(rng):
    values, y = planted(rng, shift=1)
    split = np.arange(5, 40), np.arange(5)
    before = held_out_scores(values, y, split, [120, 30, 5], DEFAULTS)
    values[1:5], y[:5] = rng.normal(size=(4, 120)) * 50, 1
    after = held_out_scores(values, y, split, [120, 30, 5], DEFAULTS)
    np.testing.assert_array_equal(before[:, 0], after[:, 0])


def test_noise_is_at_chance_where_the_papers_score_is_near_perfect(rng):
    y, settings = np.arange(40) % 2, DecticoSettings((500, 100, 20))
    nested, papers = [], []
    for rule in ["inner", "loocv"] * 3:
        noise = matrix(rng.standard_normal((40, 2000), np.float32))
        classifier = fit(noise, y, replace(settings, rung_selection=rule), cv=4)
        nested.append(balanced_accuracy(classifier.validation.predictions))
        papers.append(classifier.model.summary.leave_one_out.max())
    # The mean of six has a standard error of about 0.04.
    assert 0.38 < np.mean(nested) < 0.62
    assert min(papers) >= 0.97


def test_real_labels_are_learned_and_shuffled_ones_are_not(global_gut, rng):
    values, y, _ = global_gut
    real, *shuffled = (
        balanced_accuracy(
            fit(matrix(values), labels, DecticoSettings((100, 10)), cv=4).validation.predictions
        )
        for labels in [y, *(rng.permutation(y) for _ in range(5))]
    )
    assert real > 0.85
    assert 0.38 < np.mean(shuffled) < 0.62


def test_groups_keep_repeated_samples_from_passing_for_a_signal(rng):
    subjects = np.repeat(np.arange(24), 3)
    values = rng.normal(size=(24, 60))[subjects] + 0.05 * rng.normal(size=(72, 60))
    features, settings = matrix(values.astype(np.float32)), DecticoSettings((60, 30))
    leaking, grouped = (
        fit(features, subjects % 2, settings, groups) for groups in (None, subjects)
    )
    assert balanced_accuracy(leaking.validation.predictions) > 0.9
    assert balanced_accuracy(grouped.validation.predictions) < 0.75
    assert grouped.model.ladder["inner"].max() < 0.8


def test_planted_features_are_found_whatever_the_order_or_the_threads(rng):
    values, y = planted(rng, (8, 12, 16), shift=4)
    features, settings = matrix(values), DecticoSettings((40, 9))
    classifier = fit(features, y, settings, cv=3)
    model, summary = classifier.model, classifier.model.summary
    assert balanced_accuracy(classifier.validation.predictions) > 0.9
    assert sorted(model.selected) == list(range(9))
    assert np.all(np.diff(model.vip) <= 0)
    assert summary.highest_in.tolist() == (model.selected // 3).tolist()
    assert np.median(summary.times_chosen) == 3
    np.testing.assert_allclose(
        summary.profiles, scale(values[:, model.selected].astype(float)), atol=1e-3
    )

    order = rng.permutation(len(y))
    shuffled = replace(features, ids=tuple(np.array(features.ids)[order]), values=values[order])
    again = fit(shuffled, y[order], settings, cv=3, n_jobs=3)
    assert again.validation.predictions.equals(classifier.validation.predictions)
    np.testing.assert_array_equal(again.model.svm.coefficients, model.svm.coefficients)
    alone = predict(classifier, replace(features, ids=features.ids[:1], values=values[:1]))
    batch = predict(classifier, features)
    np.testing.assert_allclose(probabilities_of(alone), probabilities_of(batch)[:1], rtol=1e-10)


def test_the_papers_rule_follows_leave_one_out(rng):
    features, y = matrix(rng.standard_normal((24, 300), np.float32)), np.arange(24) % 2
    model = fit(features, y, DecticoSettings(rung_selection="loocv"), cv=2).model
    assert model.chosen == smallest_best(model.summary.leave_one_out)
    assert model.chosen != smallest_best(model.ladder["inner"].to_numpy())


def test_a_ladder_may_start_at_features_that_some_folds_lack(rng):
    counts = np.hstack([rng.poisson(5, (12, 8)), np.eye(12)])
    classifier = fit(matrix(sparse.csr_array(counts)), np.arange(12) % 2, DecticoSettings((20,)))
    assert len(classifier.model.selected) == 20 > max(classifier.model.summary.fold_sizes)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "values",
    [np.full((4, 3), 0.1), np.arange(4)[:, None], np.tile([[0], [1]], (2, 6)), np.eye(4) * 2**33],
    ids=["constant", "one feature", "duplicates", "huge"],
)
def test_the_smallest_and_dullest_studies_give_probabilities(values, kernel):
    settings = DecticoSettings(kernel=kernel, rung_selection="loocv")
    if len(np.unique(values, axis=0)) < len(values):
        assert np.isfinite(
            DectICO(**vars(settings)).fit(values, [0, 1, 0, 1]).predict_proba(values)
        ).all()
        # Copies stay in one fold, which leaves nothing to validate on.
        with pytest.raises(ValueError, match="identical samples"):
            fit(matrix(values.astype(np.float32)), [0, 1, 0, 1], settings)
        return
    classifier = fit(matrix(values.astype(np.float32)), [0, 1, 0, 1], settings)
    assert np.isfinite(probabilities_of(classifier.validation.predictions)).all()
    assert np.isfinite(classifier.model.vip).all()
    assert "2 folds, not 5" in classifier.validation.notes[0]


def test_a_weight_of_two_ranks_as_a_repeated_sample(rng):
    values, y = planted(rng, (8, 10, 7), 40)
    z, times = scale(values.astype(float)), rng.integers(1, 4, len(y))
    repeated = z.repeat(times, axis=0)
    weighted = vip_projection(z @ z.T, y, "linear", 5, times) @ z
    plain = vip_projection(repeated @ repeated.T, y.repeat(times), "linear", 5, None) @ repeated
    np.testing.assert_allclose(np.abs(weighted), np.abs(plain), atol=1e-8)


@pytest.mark.parametrize(
    ("rungs", "y", "message"),
    [
        ((5, 9), [0, 0, 1, 1], "must descend, but 9 follows 5"),
        ((5, 5), [0, 0, 1, 1], "must descend, but 5 follows 5"),
        ((5, 0), [0, 0, 1, 1], "at least one feature"),
        ((11, 5), [0, 0, 1, 1], "starts at 11 features, but these samples have only 10"),
        ((), ["a", "a", "a", "rare"], "only one sample: rare"),
    ],
)
def test_refusals(rng, rungs, y, message):
    with pytest.raises(ValueError, match=message):
        fit(matrix(rng.random((4, 10), np.float32)), y, DecticoSettings(rungs))


def test_too_many_samples_for_a_kernel_are_refused():
    with pytest.raises(ValueError, match=r"2,000,000 samples .* GB .* use the lasso"):
        require_feasible((2_000_000, 10), DEFAULTS, cv=5, n_jobs=1)


def test_damaged_models_are_refused(rng):
    model = DectICO((6,)).fit(*planted(rng)).model_
    for record, damage in [
        (model, {"selected": model.selected + 120}),
        (model, {"vip": model.vip[1:]}),
        (model, {"chosen": 1}),
        (model.svm, {"support": model.svm.support[1:]}),
        (model.svm, {"means": model.svm.means * np.nan}),
    ]:
        with pytest.raises(ValueError, match="must"):
            replace(record, **damage)
