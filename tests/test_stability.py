"""The stability and generality experiments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from q2_kmer_embed.evaluation.classifier import labelled
from q2_kmer_embed.evaluation.dectico import fit_dectico_classifier
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.evaluation.stability import Design, assess, draw_sets
from q2_kmer_embed.models.dectico.estimator import Dectico
from q2_kmer_embed.models.dectico.records import DecticoSettings
from q2_kmer_embed.models.weights import groups_per_class
from q2_kmer_embed.representations.records import FeatureMatrix
from q2_kmer_embed.representations.space import IcoSettings


def columns_of(y, groups=None):
    ids = [f"s{i:03}" for i in range(len(y))]
    groups = None if groups is None else pd.Series(groups, ids, name="subject")
    return DesignColumns(pd.Series(list(y), ids, name="label"), groups), ids


def labels_of(y, groups=None):
    columns, ids = columns_of(y, groups)
    return columns.match(ids)


@pytest.mark.parametrize("mixed", [False, True])
def test_sets_keep_groups_whole_and_tests_avoid_the_training_set(rng, mixed):
    groups = np.repeat(np.arange(18), rng.integers(1, 5, 18))
    labels = labels_of(rng.integers(0, 3, len(groups)) if mixed else groups % 3, groups)
    training, testing = draw_sets(labels, Design(n_repeats=8))
    for masks, least in (training, 2), (testing, 1):
        assert len({mask.tobytes() for mask in masks}) > 4
        for mask in masks:
            assert not {*groups[mask]} & {*groups[~mask]}
            assert np.sum(groups_per_class(labels.y[mask], groups[mask]) >= least) == 3
    assert not np.any(training[0] & testing)


def test_sets_are_stratified_and_have_the_shares_asked_for():
    labels = labels_of(np.repeat([0, 1], [40, 120]))
    training, testing = draw_sets(labels, Design(3, train_share=0.25, test_share=0.2))
    assert [np.bincount(labels.y[mask]).tolist() for mask in training] == [[10, 30]] * 3
    assert all(20 <= mask.sum() <= 28 for mask in testing)


@pytest.mark.parametrize("share", [0.01, 0.99])
def test_extreme_shares_leave_both_sides_enough(share):
    labels = labels_of([0, 1] * 4)
    training, testing = draw_sets(labels, Design(2, share, share))
    assert [mask.sum() for mask in training + testing] == [4, 4, 2, 2]


def test_too_few_groups_are_refused():
    with pytest.raises(ValueError, match="fewer than 4 groups of 'subject': a, b"):
        draw_sets(labels_of("ab" * 6, np.arange(12) // 4), Design())


def test_groups_that_cannot_be_split_are_refused():
    # Each class lacks another of five subjects, so any two subjects are short of some class.
    y, groups = np.nonzero(1 - np.eye(5))
    with pytest.raises(ValueError, match="cannot be split"):
        draw_sets(labels_of(y, groups), Design())


def test_scores_are_those_of_separate_fits_on_the_listed_sets(rng):
    y = np.arange(48) % 3
    values = (rng.normal(size=(48, 12)) + np.eye(3, 12)[y] * 2).astype(np.float32)
    columns, ids = columns_of(y)

    def matrix(rows):
        names, origin = tuple("abcdefghijkl"), IcoSettings(4, "none", None)
        return FeatureMatrix(tuple(np.array(ids)[rows]), names, values[rows], origin)

    settings = DecticoSettings((6,))
    features, labels = labelled(matrix(slice(None)), columns)
    result = assess({"ours": Dectico(settings)}, features, labels, columns, Design(3, cv=2))
    sets = {name: mask.to_numpy() for name, mask in result.sets.items()}
    trained = [
        fit_dectico_classifier(matrix(sets[f"training set {n}"]), columns, settings, cv=2)
        for n in (1, 2, 3)
    ]
    assert result.stability["balanced accuracy"].tolist() == [
        balanced_accuracy(classifier.validation.predictions) for classifier in trained
    ]
    predicted = trained[0].model.probabilities(values).argmax(axis=1)
    tests = [sets[f"test set {n}"] for n in (1, 2, 3)]
    expected = [f1_score(y[test], predicted[test], average="macro") for test in tests]
    np.testing.assert_allclose(result.generality["F1"], expected)
    assert len(set(expected)) > 1
