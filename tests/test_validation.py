"""Folds, the outer validation, metrics, calibration and the transforms of counts."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics as peer

from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import accuracy_interval, measure
from q2_kmer_embed.evaluation.validation import validate
from q2_kmer_embed.models.calibration import calibrate, softmax
from q2_kmer_embed.models.folds import inner_folds, outer_folds
from q2_kmer_embed.models.predictions import prediction_table
from q2_kmer_embed.models.weights import groups_per_class
from q2_kmer_embed.representations.transforms import align_counts, transform_counts


def test_folds_hold_every_class_and_split_no_group(rng):
    for seed in range(150):
        n = rng.integers(4, 40)
        y = np.unique(np.r_[0, 1, rng.integers(0, 4, n - 2)], return_inverse=True)[1]
        groups = rng.integers(0, rng.integers(2, n), n)
        cases = [inner_folds(y, groups, 10, seed)]
        if groups_per_class(y, groups).min() > 1:
            cases.append(outer_folds(y, groups, 5, seed))
            for train, test in cases[0] + cases[1]:
                assert not set(groups[train]) & set(groups[test])
        for splits in cases:
            assert sorted(np.concatenate([test for _, test in splits])) == list(range(n))
            assert all(set(y[train]) == set(y) for train, _ in splits)


def test_folds_are_stratified_and_seeded():
    y, alone = np.repeat([0, 1, 2], [50, 23, 7]), np.arange(80)
    sizes = np.array([np.bincount(y[test]) for _, test in outer_folds(y, alone, 5, 0)])
    assert np.ptp(sizes, axis=0).tolist() == [0, 1, 1]
    first = [outer_folds(y, alone, 5, seed)[0][1].tolist() for seed in (0, 0, 1)]
    assert first[0] == first[1] != first[2]


def test_folds_are_the_same_under_every_version_of_the_libraries():
    splits = outer_folds(np.arange(12) % 2, np.arange(12) // 2, 3, 0)
    assert [test.tolist() for _, test in splits] == [[0, 1, 2, 3], [6, 7, 10, 11], [4, 5, 8, 9]]


def test_groups_that_two_folds_cannot_share_get_three():
    assert len(outer_folds(np.array([0, 1, 1, 2, 2, 0]), np.arange(6) // 2, 2, 0)) == 3


def validated(classes, groups=None, n_jobs=1):
    """Validate a model that is the rows it was given."""
    ids = [f"s{i:02}" for i in range(len(classes))]
    subjects = groups and pd.Series(list(groups), ids, name="subject")
    labels = DesignColumns(pd.Series(list(classes), ids, name="site"), subjects).match(ids)

    def predict(trained_on, rows):
        assert not set(labels.groups[trained_on]) & set(labels.groups[rows])
        return np.eye(len(labels.classes))[labels.y[rows]]

    return validate(labels, lambda rows, _: rows, predict, 5, 0, n_jobs)


def test_each_sample_is_predicted_by_the_fold_that_held_it_out():
    result = validated("ab" * 12, [f"g{i // 2}" for i in range(24)], n_jobs=2)
    table = result.validation.predictions
    assert list(table) == ["prediction", "p_a", "p_b", "truth", "fold", "fold_group"]
    assert table["prediction"].tolist() == table["truth"].tolist() == list("ab" * 12)
    assert len(result.model) == 24 and result.validation.notes == ()
    for fold, trained_on in enumerate(result.fold_models, 1):
        assert trained_on.tolist() == np.flatnonzero(table["fold"] != fold).tolist()


@pytest.mark.parametrize(
    ("classes", "groups", "note"),
    [
        ("aaaaaabbb", None, "3 folds, not 5, because these classes have only 3 samples: b"),
        ("aabbaabb", "xxxxyyyy", "ignored groups"),
        ("aaaaaabb", None, "only one sample of b"),
        (["a", "unknown"] * 5, None, "taken as classes: unknown"),
    ],
)
def test_departures_are_noted(classes, groups, note):
    assert note in " ".join(validated(classes, groups).validation.notes)


def test_metrics_agree_with_scikit_learn(rng):
    y = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    probabilities = softmax(rng.normal(size=(200, 3)) + np.eye(3)[y])
    table = prediction_table([f"s{i}" for i in range(200)], list("abc"), probabilities)
    table["truth"] = np.array(list("abc"))[y]
    found, pair = measure(table), (table["truth"], table["prediction"])
    assert found.balanced_accuracy == pytest.approx(peer.balanced_accuracy_score(*pair))
    assert found.auc == pytest.approx(peer.roc_auc_score(y, probabilities, multi_class="ovr"))
    assert found.chance == pytest.approx(1 / 3)
    np.testing.assert_array_equal(found.confusion, peer.confusion_matrix(*pair))
    np.testing.assert_allclose(
        found.per_class[["precision", "recall", "f1", "samples"]].T,
        peer.precision_recall_fscore_support(*pair),
    )


def test_a_cohort_may_lack_classes_or_have_new_ones():
    table = prediction_table(list("wxyz"), list("abc"), np.eye(3)[[0, 0, 1, 2]])
    found = measure(table.assign(truth=["a", "a", "a", "new"]))
    assert found.per_class["recall"].to_dict() == {"a": 2 / 3, "new": 0}
    assert list(found.confusion) == ["a", "new", "b", "c"] and list(found.roc) == ["a"]
    assert measure(table.assign(truth="a")).auc is None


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


def test_calibration_finds_the_posterior_for_equally_likely_classes(rng):
    y = rng.choice(3, 6000, p=[0.7, 0.2, 0.1])
    # With a unit normal about each class's corner, the scores are the log likelihoods.
    scores = rng.normal(size=(6000, 3)) + np.eye(3)[y]
    distorted = 40 * scores + [25, 0, -10]
    found = calibrate(distorted, y).probabilities(distorted)
    assert np.abs(found - softmax(scores)).mean() < 0.02


def test_calibration_stays_modest_without_evidence(rng):
    y = np.array([0, 0, 1, 1])
    separated = 2.0 * y - 1
    found = calibrate(separated, y).probabilities(separated)[:, 1]
    np.testing.assert_allclose(found, [0.25, 0.25, 0.75, 0.75], atol=1e-4)
    for scores in (-separated, np.zeros(4)):
        np.testing.assert_allclose(calibrate(scores, y).probabilities(scores), 0.5, atol=0.02)
    noise, y = rng.normal(size=500), (np.arange(500) < 100).astype(int)
    assert np.abs(calibrate(noise, y).probabilities(noise) - 0.5).mean() < 0.05


def test_transforms_follow_their_formulas(rng):
    counts = rng.poisson(1, (6, 9)) * rng.random((6, 9))
    counts[0] += 2**40 * rng.random(9)
    logs, shares = np.log(counts + 1), counts / counts.sum(axis=1, keepdims=True)
    expected = {
        "clr": logs - logs.mean(axis=1, keepdims=True),
        "relative": shares,
        "min-max": (shares - shares.min(axis=1)[:, None]) / np.ptp(shares, axis=1)[:, None],
    }
    for name, values in expected.items():
        found = transform_counts(sparse.csr_array(np.vstack([counts, np.zeros(9)])), name)
        np.testing.assert_allclose(found, np.vstack([values, np.zeros(9)]), atol=1e-5)


def test_alignment_orders_drops_and_pads_features():
    aligned = align_counts(sparse.csr_array([[1.0, 2, 3]]), list("abc"), list("cxay"))
    assert aligned.toarray().tolist() == [[3, 0, 1, 0]]
