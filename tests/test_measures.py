"""Measures, their intervals and the permutation test, against oracles and in simulations."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as peer

from benchmarks import inference
from benchmarks.inference import scored
from q2_kmer_embed.evaluation.covariates import cramers_v, stack, strata
from q2_kmer_embed.evaluation.intervals import Estimate, random_effects
from q2_kmer_embed.evaluation.measures import (
    ABSOLUTE_ERROR,
    AUC,
    BALANCED_ACCURACY,
    SPEARMAN,
    STUDY,
    accuracy_interval,
    coverage,
    mean_absolute_error,
    measure,
    r_squared,
)
from q2_kmer_embed.evaluation.permutation import p_value
from q2_kmer_embed.models.calibration import softmax
from q2_kmer_embed.models.predictions import number_table, prediction_table


def numbers(predicted, truth, **columns):
    ids = [f"s{i:05}" for i in range(len(truth))]
    return number_table(ids, np.c_[predicted] + [0, -1, 1]).assign(truth=truth, **columns)


def test_metrics_agree_with_scikit_learn(rng):
    y = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    # Rounding makes ties.
    probabilities = softmax(rng.normal(size=(200, 3)).round() + np.eye(3)[y])
    table = prediction_table([f"s{i}" for i in range(200)], list("abc"), probabilities)
    table["truth"] = np.array(list("abc"))[y]
    found, pair = measure(table), (table["truth"], table["prediction"])
    assert found.balanced_accuracy == pytest.approx(peer.balanced_accuracy_score(*pair))
    assert found.auc == pytest.approx(peer.roc_auc_score(y, probabilities, multi_class="ovr"))
    assert found.chance == pytest.approx(1 / 3)
    np.testing.assert_array_equal(found.confusion, peer.confusion_matrix(*pair))
    np.testing.assert_allclose(
        found.per_class[["precision", "recall", "f1", "samples"]].T,
        peer.precision_recall_fscore_support(*pair, average=None),
    )


def test_measures_of_a_number_agree_with_their_peers(rng):
    truth = rng.normal(size=400).round(1)
    predicted = truth + rng.normal(size=400)
    table = numbers(np.r_[predicted, np.nan], np.r_[truth, 50])
    assert mean_absolute_error(table) == pytest.approx(peer.mean_absolute_error(truth, predicted))
    assert r_squared(table) == pytest.approx(peer.r2_score(truth, predicted))
    assert SPEARMAN(table).value == pytest.approx(stats.spearmanr(truth, predicted).statistic)
    errors = np.abs(truth - predicted)
    assert coverage(table) == np.mean(errors <= 1)
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    assert ABSOLUTE_ERROR(table).interval == pytest.approx(expected, abs=0.003)
    worse = numbers(np.r_[predicted + 1, 0], np.r_[truth, 50])
    paired = stats.ttest_rel(np.abs(truth - predicted - 1), errors).confidence_interval()
    assert ABSOLUTE_ERROR.lead(table, worse).interval == pytest.approx(paired)


def test_a_cohort_may_lack_classes_or_have_new_ones():
    table = prediction_table(list("wxyz"), list("abc"), np.eye(3)[[0, 0, 1, 2]])
    found = measure(table.assign(truth=["a", "a", "a", "new"]))
    assert found.per_class["recall"].to_dict() == {"a": 2 / 3, "new": 0}
    assert list(found.confusion) == ["a", "new", "b", "c"] and found.auc == pytest.approx(5 / 6)
    assert measure(table.assign(truth="a")).auc is None


def test_an_unassigned_sample_is_wrong_but_has_no_rank():
    found = measure(scored(np.array([-1, -1, 1, np.nan]), np.array([0, 0, 1, 1])))
    assert (found.balanced_accuracy, found.auc) == (0.75, 1)
    assert found.confusion.loc["ill", "Unassigned"] == 1


def outcomes(y, right, **columns):
    return pd.DataFrame({"truth": y, "prediction": np.where(right, y, -1), **columns})


def test_the_interval_is_jeffreys_for_independent_samples():
    found = accuracy_interval(outcomes(np.zeros(400), np.arange(400) < 300))
    assert found == pytest.approx(stats.beta.interval(0.95, 300.5, 100.5), abs=1e-3)


def test_repeated_samples_do_not_narrow_the_interval_even_at_full_marks():
    y, subjects = np.arange(20) % 2, np.arange(20)
    once = accuracy_interval(outcomes(y, True))
    assert 0.8 < once[0] < 0.92 and once[1] == 1
    repeated = outcomes(y.repeat(10), True, fold_group=subjects.repeat(10))
    assert accuracy_interval(repeated) == pytest.approx(once)


def test_the_interval_covers_the_truth_when_subjects_differ(rng):
    subjects, covered = np.repeat(np.arange(24), rng.integers(2, 20, 24)), 0
    for _ in range(150):
        right = rng.random(len(subjects)) < rng.beta(1.6, 0.4, 24)[subjects]
        low, high = accuracy_interval(outcomes(subjects % 2, right, fold_group=subjects))
        covered += low <= 0.8 <= high
    assert 0.88 <= covered / 150 < 1


def test_groups_never_narrow_an_interval(rng):
    y = np.arange(18) % 2
    for _ in range(30):
        table = scored(rng.normal(size=18) + y, y)
        grouped = table.assign(fold_group=np.arange(18) // 6)
        for estimate in (AUC, BALANCED_ACCURACY):
            assert np.ptp(estimate(grouped).interval) >= np.ptp(estimate(table).interval)


def test_the_auc_and_a_lead_have_delongs_variance(rng):
    y = (np.arange(900) < 300).astype(int)
    ours = rng.normal(size=900) + y
    theirs = ours + rng.normal(size=900)
    wins = [(x[y == 1, None] > x[y == 0]).astype(float) for x in (ours, theirs)]
    found = AUC(scored(ours, y)), AUC.lead(scored(ours, y), scored(theirs, y))
    for estimate, pairs in zip(found, (wins[0], wins[0] - wins[1]), strict=True):
        variance = pairs.mean(axis=1).var(ddof=1) / 300 + pairs.mean(axis=0).var(ddof=1) / 600
        assert estimate.value == pytest.approx(pairs.mean())
        assert np.ptp(estimate.interval) == pytest.approx(2 * 1.96 * variance**0.5, rel=0.02)


@pytest.mark.parametrize(
    ("n_samples", "n_groups", "fitted"),
    [(30, 30, False), (300, 300, False), (120, 6, False), (30, 30, True)],
)
def test_the_interval_covers_a_known_auc(rng, n_samples, n_groups, fitted):
    found = [inference.covers(rng, n_samples, n_groups, 0.8, fitted) for _ in range(100)]
    assert np.mean(found, axis=0)[0] >= 0.9


def test_the_summary_is_dersimonian_and_lairds():
    # Weights of 100, 100 and 50 give a mean of 0.4, Q = 18, and a variance between of 0.1.
    found = random_effects([Estimate(0.1, 0.01), Estimate(0.7, 0.01), Estimate(0.4, 0.02)])
    assert found.heterogeneity == pytest.approx(16 / 18)
    assert found.estimate.value == pytest.approx(0.4)
    error = (2 / 0.11 + 1 / 0.12) ** -0.5
    assert 1.96 * error < np.ptp(found.estimate.interval) / 2 < stats.t.ppf(0.975, 2) * error
    alike = random_effects([Estimate(0.3, 0.01), Estimate(0.33, 0.02), Estimate()])
    assert alike.heterogeneity == 0
    assert (alike.estimate.value, alike.estimate.variance) == pytest.approx((0.31, 1 / 150))


def test_a_model_that_only_knows_the_study_scores_at_chance(rng):
    study = np.arange(900) % 3
    y = (rng.random(900) < np.array([0.1, 0.8, 1])[study]).astype(int)
    pooled = scored(4.0 * (study > 0) - 2 + 0.1 * rng.normal(size=900), y)
    assert measure(pooled).auc > 0.8 and p_value(pooled) == 0.001
    table = pooled.assign(**{STUDY: study})
    found = measure(table)
    assert found.balanced_accuracy == pytest.approx(found.chance) == 0.5
    assert found.area.interval[0] < 0.5 < found.area.interval[1] and p_value(table) > 0.05


def test_the_p_value_is_mann_and_whitneys_for_independent_predictions(rng):
    y = np.arange(40) % 2
    scores = rng.normal(size=40) + 0.3 * y
    exact = stats.mannwhitneyu(scores[y == 1], scores[y == 0], alternative="greater").pvalue
    table = scored(scores, y)
    assert p_value(table) == pytest.approx(exact, abs=0.03)
    assert p_value(table.sample(frac=1, random_state=0)) == p_value(table)


def test_whole_groups_swap_their_labels(rng):
    groups = np.arange(80) // 10
    scores = rng.normal(size=8)[groups] + 0.1 * rng.normal(size=80) + (groups < 4)
    areas = [peer.roc_auc_score(np.isin(groups, x), scores) for x in combinations(range(8), 4)]
    table = scored(scores, (groups < 4).astype(int), fold_group=groups)
    assert p_value(table) == pytest.approx(np.mean(np.array(areas) >= areas[0]), abs=0.025)


def test_the_test_finds_a_number_between_groups_and_within_them(rng):
    groups = np.arange(120) // 4
    for truth in (rng.normal(size=30)[groups] + 0.01 * rng.normal(size=120), np.arange(120) % 4):
        design = {"fold_group": groups, "fold": groups % 5}
        assert p_value(numbers(truth + 0.5 * rng.normal(size=120), truth, **design)) < 0.01
        assert p_value(numbers(rng.normal(size=120) - truth, truth, **design)) > 0.5


@pytest.mark.parametrize("n_groups", [60, 20])
def test_shuffled_labels_are_seldom_significant(rng, n_groups):
    found = [inference.shuffled_run(rng, 60, n_groups, "by group") for _ in range(100)]
    assert np.mean(np.array(found) < 0.05) <= 0.08


@pytest.mark.parametrize("kind", ["text", "bend"])
def test_the_microbiome_gains_nothing_by_following_a_covariate(rng, kind):
    low, high = np.transpose([inference.confounded_gain(rng, 200, kind) for _ in range(15)])
    assert np.mean((low <= 0) & (high >= 0)) >= 0.9


def test_the_microbiome_gains_by_what_it_alone_knows(rng):
    age, hidden = rng.normal(size=(2, 400))
    fold, truth = np.arange(400) % 5, age + hidden
    classes = scored(hidden, (truth > 0).astype(int), fold=fold)
    covariates = pd.DataFrame({"age": np.where(fold + rng.random(400) < 0.2, np.nan, age)})
    for table, by in [(classes, AUC), (numbers(hidden, truth, fold=fold), ABSOLUTE_ERROR)]:
        found = stack(table, covariates.set_index(table.index))
        assert by.lead(found.both, found.covariates).interval[0] > 0.05
        assert by.lead(found.both, found.microbiome).interval[0] > 0.05


def test_a_folds_own_labels_do_not_reach_its_covariate_model(rng):
    table = numbers(rng.normal(size=50), rng.normal(size=50), fold=np.arange(50) % 5)
    covariates, first = pd.DataFrame({"age": rng.random(50)}, table.index), table["fold"] == 0
    changed = table.assign(truth=table["truth"] + 5 * first)
    before, after = (stack(x, covariates).both["prediction"] for x in (table, changed))
    assert np.allclose(before[first], after[first]) and not np.allclose(before, after)


def test_strata_and_association():
    ages = pd.Series([1, 2, 3, 4, 5, 6, np.nan])
    assert list(strata(ages).cat.categories) == ["1 to 2", "3 to 4", "5 to 6", "(missing)"]
    assert list(strata(pd.Series([0.0] * 20 + [1, 2, 3])).cat.categories) == ["0 to 0", "1 to 3"]
    table = scored(np.zeros(8), np.arange(8) // 4)
    assert cramers_v(pd.Series(list("aaaabbbb"), table.index), table) == 1
    assert cramers_v(pd.Series(list("abababab"), table.index), table) == 0
