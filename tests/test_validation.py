"""Folds, the outer validation, calibration and the transforms of counts."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.validation import transfer_matrix, validate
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
    assert [test.tolist() for _, test in splits] == [[2, 3, 10, 11], [4, 5, 8, 9], [0, 1, 6, 7]]


def test_groups_that_two_folds_cannot_share_get_three():
    assert len(outer_folds(np.array([0, 1, 1, 2, 2, 0]), np.arange(6) // 2, 2, 0)) == 3


class Remembering:
    """A learner whose model is the rows that it was given, and which predicts the truth."""

    def __init__(self, design):
        self.design, self.positions = design, np.argsort(design.rows)

    def fit(self, rows, target, n_jobs):
        assert target.y.tolist() == self.design.target.y[self.positions[rows]].tolist()
        return self.positions[rows]

    def predict(self, trained_on, rows):
        design, tested = self.design, self.positions[rows]
        groups, y = design.target.groups, design.target.y[tested]
        assert not set(groups[trained_on]) & set(groups[tested])
        ids = [design.ids[row] for row in tested]
        return prediction_table(ids, design.classes, np.eye(len(design.classes))[y])


def design_of(classes, groups=None, study=None):
    """The samples come in another order than the design's."""
    ids = [f"s{i:02}" for i in range(len(classes))]
    site, subject, lab = (
        cells and pd.Series(list(cells), ids, name=name)
        for cells, name in [(classes, "site"), (groups, "subject"), (study, "lab")]
    )
    return DesignColumns(site, subject, study=lab).match(ids[3:] + ids[:3])


def validated(classes, groups=None, study=None, n_jobs=1):
    design = design_of(classes, groups, study)
    return validate(Remembering(design), design, 5, 0, n_jobs, summarise=list)


def test_each_sample_is_predicted_by_the_fold_that_held_it_out():
    result = validated("ab" * 12, [f"g{i // 2}" for i in range(24)], n_jobs=2)
    table = result.validation.predictions
    assert list(table) == ["prediction", "p_a", "p_b", "reason", "truth", "fold", "fold_group"]
    assert table["prediction"].tolist() == table["truth"].tolist() == list("ab" * 12)
    assert len(result.model) == 24 and result.validation.notes == ()
    assert len(result.summaries) == 5
    for fold, trained_on in enumerate(result.summaries, 1):
        assert trained_on == np.flatnonzero(table["fold"] != fold).tolist()


def test_each_study_is_a_fold_that_bears_its_name_whatever_cv_is():
    study = np.repeat(list("tuvwxyz"), 2)
    result = validated("ab" * 7, study=list(study))
    assert result.validation.predictions["fold"].tolist() == list(study)
    assert result.summaries == [np.flatnonzero(study != name).tolist() for name in "tuvwxyz"]


def test_the_transfer_matrix_is_empty_where_a_study_cannot_be_learned_or_tested():
    class Refusing(Remembering):
        def fit(self, rows, target, n_jobs):
            if set(self.design.study_names[self.positions[rows]]) == {"z"}:
                raise ValueError("Too few samples have usable reads.")
            return super().fit(rows, target, n_jobs)

    design = design_of("abab" + "aa" + "ab" + "abab", study="wwww" + "xx" + "yy" + "zzzz")
    matrix = transfer_matrix(Refusing(design), design, 2, 0, 1)
    assert matrix.index.tolist() == matrix.columns.tolist() == list("wxyz")
    nan = np.nan
    np.testing.assert_allclose(matrix, [[1, nan, 1, 1], [nan] * 4, [1, nan, nan, 1], [nan] * 4])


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
