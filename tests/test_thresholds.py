"""Thresholds for a specificity, and the offsets of new cohorts."""

import numpy as np
import pytest

from benchmarks.inference import new_specificity, scored, validation_of
from q2_kmer_embed.evaluation.measures import AUC, balanced_accuracy
from q2_kmer_embed.evaluation.thresholds import apply_threshold, recentred, with_known
from q2_kmer_embed.models.calibration import softmax
from q2_kmer_embed.models.predictions import (
    check_predictions,
    number_table,
    prediction_table,
    probabilities_of,
)


def cohort(rng, n, offset=0.0, ill=0.5):
    y = (np.arange(n) < ill * n).astype(int)
    return scored(2 * y - 1 + rng.normal(size=n) + offset, y, fold=np.arange(n) % 5)


def of_studies(rng):
    """Three studies whose offsets go with their shares of cases."""
    study = np.arange(1500) % 3
    y = (rng.random(1500) < np.array([0.2, 0.5, 0.8])[study]).astype(int)
    scores = 2 * y - 1 + rng.normal(size=1500) + np.array([-2, 1, 4])[study]
    return validation_of(scored(scores, y, fold=study.astype(str)), study_column="study")


def log_odds(table):
    return np.log(table["p_ill"] / table["p_control"])


@pytest.mark.parametrize("n_samples", [30, 100])
def test_a_threshold_holds_on_new_samples(rng, n_samples):
    assert 0.85 <= np.mean([new_specificity(rng, n_samples, 0.9) for _ in range(40)]) <= 0.95


def test_below_the_threshold_the_next_class_is_called():
    ids, classes = [f"s{i}" for i in range(20)], list("abc")
    a = np.r_[np.linspace(0.05, 0.95, 19), 1]
    held_out = prediction_table(ids, classes, np.c_[a, 1 - a, 0 * a])
    validation = validation_of(held_out.assign(truth=[*"b" * 19, "a"], fold=np.arange(20) % 2))
    rows = [[0.91, 0.05, 0.04], [0.89, 0.05, 0.06], [np.nan] * 3]
    table = prediction_table(list("xyz"), classes, rows, ["short reads", "", "empty"])
    found = apply_threshold(table, validation, "a", 0.9)
    assert found["prediction"].tolist() == ["a", "c", "Unassigned"]
    note = "called a above 0.9, for a specificity of 0.9"
    assert found["reason"].tolist() == [f"short reads; {note}", note, "empty"]
    np.testing.assert_array_equal(probabilities_of(found), rows)
    with pytest.raises(ValueError, match=r"needs 99 validated samples .* has 19.* at most 0.95"):
        apply_threshold(table, validation, "a", 0.99)
    with pytest.raises(ValueError, match=r"'A' is none of the classifier's classes \(a, b, c\)"):
        apply_threshold(table, validation, "A", 0.9)


@pytest.mark.parametrize("studies", [False, True])
def test_an_offset_is_found_from_the_cohort_or_from_ten_controls(rng, studies):
    validation = of_studies(rng) if studies else validation_of(cohort(rng, 1500))
    new = cohort(rng, 1000, offset=3)
    found = recentred(new, validation)
    check_predictions(found)
    np.testing.assert_allclose(log_odds(found) - log_odds(new), -3, atol=0.15)
    assert AUC(found).value == AUC(new).value and found["reason"].str.contains("recentred").all()
    controls = new.index[new["truth"] == "control"]
    draws = [dict.fromkeys(rng.choice(controls, 10, replace=False), "control") for _ in range(8)]
    known = np.mean([balanced_accuracy(with_known(new, draw, validation)) for draw in draws])
    before, after = balanced_accuracy(new), balanced_accuracy(found)
    assert before < 0.55 and known > before + 0.9 * (after - before)


def test_recentring_is_hardly_moved_by_another_mix_of_classes():
    def mixed(cases, offset):
        y = (np.arange(1000) < cases).astype(int)
        return scored(4 * (y - 0.5) + np.random.default_rng(cases).normal(size=1000) + offset, y)

    new = mixed(750, 3)
    found = recentred(new, validation_of(mixed(500, 0).assign(fold=np.arange(1000) % 5)))
    # Matching the means would leave an error of 1.
    np.testing.assert_allclose(log_odds(found) - log_odds(new), -3, atol=0.6)


def test_a_shifted_cohort_gets_a_threshold_without_the_studies_offsets(rng):
    validation = of_studies(rng)
    new = recentred(cohort(rng, 2000, offset=3), validation)
    found = apply_threshold(new, validation, "ill", 0.9, shifted=True)
    assert 0.85 < (found.loc[new["truth"] == "control", "prediction"] == "control").mean() < 0.95


def test_known_samples_of_one_class_move_all_classes(rng):
    y, ids = np.arange(900) % 3, [f"s{i}" for i in range(900)]
    scores, truth = 2 * np.eye(3)[y] + rng.normal(size=(900, 3)), np.array(list("abc"))[y]
    held_out = prediction_table(ids, list("abc"), softmax(scores))
    validation = validation_of(held_out.assign(truth=truth, fold=np.arange(900) % 5))
    new = prediction_table(ids, list("abc"), softmax(scores + np.array([0, 3, -2])))
    found = with_known(new, dict.fromkeys(ids[::3], "a"), validation)
    np.testing.assert_allclose(probabilities_of(found), softmax(scores), atol=0.01)


def test_known_numbers_allow_for_a_model_that_shrinks_to_the_mean():
    truth, ids = np.arange(100.0), [f"s{i}" for i in range(100)]
    values = np.c_[25 + truth / 2] + [0, -5, 5]
    validation = validation_of(number_table(ids, values).assign(truth=truth, fold=truth % 5))
    new, columns = number_table(ids, values + 10), ["prediction", "lower", "upper"]
    found = with_known(new, dict(zip(ids[:9], truth[:9], strict=True)), validation)
    np.testing.assert_allclose(found[columns], values + 1)
    np.testing.assert_allclose(recentred(new, validation)[columns], values)
    with pytest.raises(ValueError, match="regressor has no classes"):
        apply_threshold(new, validation, "a", 0.9)


def test_what_cannot_set_an_offset_is_refused(rng):
    validation = validation_of(cohort(rng, 40))
    new = scored(np.array([1, np.nan]), np.array([0, 0]))
    first, second = new.index
    with pytest.raises(ValueError, match="None of the known samples"):
        with_known(new, {second: "control"}, validation)
    with pytest.raises(ValueError, match=r"none of the classifier's .*: healthy"):
        with_known(new, {first: "healthy"}, validation)
    with pytest.raises(ValueError, match="Only one sample"):
        recentred(new, validation)
    assert with_known(new, {first: "control"}, validation).loc[second].equals(new.loc[second])
