"""Weights, centring and inner folds for several studies, and the dealing of many groups."""

import numpy as np
import pytest

from q2_kmer_embed.models.folds import inner_folds, outer_folds
from q2_kmer_embed.models.weights import centre_studies, sample_weights, scoring_weights


def design(cells):
    """Classes and study names for a table of sizes, studies by classes."""
    cells = np.array(cells)
    study, y = np.divmod(np.repeat(np.arange(cells.size), cells.ravel()), cells.shape[1])
    return y, np.array(list("abcdefgh"))[study]


def test_classes_are_equal_within_a_study_which_counts_as_the_root_of_its_size():
    y, study = design([[1, 3], [30, 6]])
    weights = sample_weights(y, study)
    totals = [[weights[(study == name) & (y == k)].sum() for k in (0, 1)] for name in "ab"]
    np.testing.assert_allclose(totals, np.array([[2, 2], [6, 6]]) / 16)


def test_a_one_class_study_neither_tilts_the_classes_nor_tunes():
    y, study = design([[5, 3], [40, 0]])
    np.testing.assert_allclose(np.bincount(y, sample_weights(y, study)), 0.5)
    np.testing.assert_allclose(scoring_weights(y, study), [0.1] * 5 + [1 / 6] * 3 + [0] * 40)


def test_complete_studies_meet_at_the_weighted_mean(rng):
    y, study = design([[4, 9, 2], [20, 3, 5]])
    values = rng.normal(size=(len(y), 1100))
    centred = centre_studies(values, y, study)
    for name in "ab":
        means = [centred[(study == name) & (y == k)].mean(axis=0) for k in range(3)]
        np.testing.assert_allclose(np.mean(means, axis=0), sample_weights(y, study) @ values)


@pytest.mark.parametrize("cells", [[[4, 9], [7, 0], [0, 3]], [[3, 4, 0], [0, 5, 2], [6, 0, 0]]])
def test_offsets_go_and_class_effects_stay_where_studies_lack_classes(rng, cells):
    y, study = design(cells)
    effects = rng.normal(size=(3, 5))[y]
    offsets = 50 * rng.normal(size=(3, 5))[np.unique(study, return_inverse=True)[1]]
    left = centre_studies(effects + offsets, y, study) - effects
    np.testing.assert_allclose(np.ptp(left, axis=0), 0, atol=1e-9)
    assert not np.ptp(centre_studies(offsets, y, study), axis=0).any()


def test_held_out_samples_do_not_move_the_training_samples(rng):
    y, study = design([[6, 6], [8, 5], [9, 0]])
    values = rng.normal(size=(len(y), 4))
    train = np.flatnonzero(study != "a")[1:]
    alone = centre_studies(values[train], y[train], study[train])
    np.testing.assert_allclose(centre_studies(values, y, study, train)[train], alone)


@pytest.mark.parametrize(("most", "n_folds"), [(10, 3), (2, 2)])
def test_inner_folds_hold_out_whole_studies(most, n_folds):
    y, study = design([[30, 0], [4, 4], [5, 9], [0, 20], [2, 1]])
    splits = inner_folds(y, np.arange(len(y)), most, 0, study)
    assert len(splits) == n_folds
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    for train, test in splits:
        assert not set(study[train]) & set(study[test])
        assert set(study[train]) & set("bce") and set(study[test]) & set("bce")


def test_one_complete_study_falls_back_to_grouped_folds():
    y, study = design([[10, 10], [12, 0]])
    groups = np.arange(32) // 2
    np.testing.assert_equal(inner_folds(y, groups, 5, 0, study), inner_folds(y, groups, 5, 0))


@pytest.mark.parametrize(("group_size", "tolerance"), [(1, 1), (3, 9)])
def test_many_groups_of_many_classes_are_dealt_evenly(rng, group_size, tolerance):
    groups = np.repeat(np.arange(30_000), rng.integers(1, group_size + 1, 30_000))
    y = rng.integers(0, 200, 30_000)[groups]
    sizes = [np.bincount(y[test]) for _, test in outer_folds(y, groups, 5, 0)]
    assert len(sizes) == 5 and np.ptp(sizes, axis=0).max() <= tolerance
