"""Fitting a classifier to features and predicting from it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed
from scipy import sparse

from helpers import column, table_artifact
from q2_kmer_embed.evaluation import classifier as learning
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.evaluation.records import FeatureClassifier
from q2_kmer_embed.models.lasso.estimator import Lasso
from q2_kmer_embed.representations.records import FeatureMatrix, count_matrix
from q2_kmer_embed.representations.space import IcoSettings, Space
from q2_kmer_embed.support import memory

IDS = ["001", "10.10", "1e5", "NA", *(f"s{i}" for i in range(20))]
CLASSES = pd.Series(["<b>gut</b>", '="palm"', "NA", "côlon"] * 6, IDS, name="site")
SPACE = Space("abc", 1e-5, "mean", "auto", None, np.ones(3), np.zeros((0, 5)))


def counts_for(classes, rng):
    rates = np.full((len(classes), 40), 2.0)
    rates[np.arange(len(classes)), classes.factorize()[0]] = 60
    return pd.DataFrame(rng.poisson(rates), classes.index, [f"f{j}" for j in range(40)])


def matrix(counts):
    return count_matrix(tuple(counts.index), tuple(counts), sparse.csr_array(counts.to_numpy()))


def vectors(values, origin=SPACE):
    ids, names = (tuple(f"x{i}" for i in range(size)) for size in values.shape)
    return FeatureMatrix(ids, names, values.astype(np.float32), origin)


def fit(features, classes, groups=None, cv=3, n_jobs=1):
    series = [
        None if cells is None else pd.Series(cells, features.ids, name=name)
        for cells, name in [(classes, "site"), (groups, "subject")]
    ]
    learner = learning.FeatureLearner(Lasso(), features, "common-depth")
    design = learning.labelled(features, DesignColumns(*series))
    return learning.fit_classifier(learner, design, cv, 0, n_jobs)[0]


@pytest.fixture(scope="module")
def counts():
    return counts_for(CLASSES, np.random.default_rng(1))


@pytest.fixture(scope="module")
def fitted(counts):
    return fit(matrix(counts), CLASSES)


def test_a_new_cohort_is_predicted_the_same_alone_as_in_a_batch(fitted, rng):
    cohort = counts_for(CLASSES, rng).assign(novel=rng.poisson(5, 24))
    batch = learning.predict(fitted, matrix(cohort))
    assert batch["prediction"].tolist() == CLASSES.tolist()
    one = cohort.iloc[[3], ::-1]
    alone = learning.predict(fitted, matrix(one.loc[:, one.any()]))
    pd.testing.assert_frame_equal(alone, batch.iloc[[3]], rtol=1e-12)


def test_missing_training_features_count_as_zero_and_are_reported(fitted, counts):
    cohort = counts.iloc[:2] + 1
    found = learning.predict(fitted, matrix(cohort.iloc[:, :30].assign(novel=50)))
    cohort.iloc[:, 30:] = 0
    padded = learning.predict(fitted, matrix(cohort.assign(other=50)))
    pd.testing.assert_frame_equal(found.iloc[:, :5], padded.iloc[:, :5])
    assert found["training_features_missing"].tolist() == [0.25, 0.25]
    np.testing.assert_allclose(found["counts_used"], 1 - 50 / (cohort.sum(axis=1) + 50))


def test_nothing_is_guessed_from_features_that_training_never_had(fitted):
    cohort = pd.DataFrame({"f0": [60, 0, 1], "novel": [0, 9, 999]}, list("abc"))
    assert learning.predict(fitted, matrix(cohort))["prediction"]["b"] == "Unassigned"
    with pytest.raises(ValueError, match=r"shares almost nothing.*0\.1%.*classify-samples"):
        learning.predict(fitted, matrix(cohort.iloc[1:]))


def test_features_of_another_origin_are_refused(rng):
    values, ico = rng.normal(size=(8, 5)), IcoSettings(4, "block", None)
    for trained_on, given, message in [
        (SPACE, replace(SPACE, pooling="log"), r"pooling \(log against mean\).*`reference`"),
        (ico, replace(ico, kmer_size=5), r"kmer_size \(5 against 4\).*compute-ico"),
        (ico, SPACE, "an embedding against ICO features"),
    ]:
        classifier = fit(vectors(values, trained_on), list("ab") * 4, cv=2)
        with pytest.raises(ValueError, match=message):
            learning.predict(classifier, vectors(values, given))


def test_results_depend_on_neither_order_nor_threads(fitted, counts):
    other = fit(matrix(counts.iloc[::-1, ::-1].assign(never_seen=0)), CLASSES, n_jobs=8)
    tables = (classifier.validation.predictions for classifier in (fitted, other))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    np.testing.assert_array_equal(other.model.coefficients, fitted.model.coefficients)


def test_the_number_of_folds_does_not_change_the_classifier(fitted, counts):
    other = fit(matrix(counts), CLASSES, cv=2)
    np.testing.assert_array_equal(other.model.coefficients, fitted.model.coefficients)


def test_a_held_out_fold_is_predicted_as_a_new_cohort_would_be(counts):
    private = pd.concat([counts, pd.DataFrame(9 * np.eye(24), IDS, IDS)], axis=1)
    table = fit(matrix(private), CLASSES).validation.predictions
    held_out = table.index[table["fold"] == 1]
    without = fit(matrix(private.drop(held_out)), CLASSES, cv=2)
    cohort = learning.predict(without, matrix(private.loc[held_out]))
    pd.testing.assert_frame_equal(cohort.iloc[:, :5], table.loc[held_out].iloc[:, :5])


def test_shuffled_labels_score_at_chance(rng):
    values = rng.normal(size=(60, 300))
    values[:30, :5] += 2
    y = np.repeat(["a", "b"], 30)
    real, *shuffled = (
        balanced_accuracy(fit(vectors(values), labels).validation.predictions)
        for labels in [y, *(rng.permutation(y) for _ in range(4))]
    )
    assert real > 0.85 and np.mean(shuffled) == pytest.approx(0.5, abs=0.08)


def test_groups_keep_a_classifier_from_recognising_subjects(rng):
    subjects = np.arange(30).repeat(4)
    features = vectors(rng.normal(size=(30, 60))[subjects] + 0.1 * rng.normal(size=(120, 60)))
    leaky, honest = (
        balanced_accuracy(fit(features, subjects % 2, groups).validation.predictions)
        for groups in (None, subjects)
    )
    assert leaky > 0.9 and honest < 0.7


def test_a_job_that_cannot_fit_is_refused(counts, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 1000)
    with pytest.raises(ValueError, match=r"24 samples of 40 features would need.*n_jobs"):
        fit(matrix(counts), CLASSES)


def test_a_damaged_classifier_is_refused(fitted):
    model = fitted.model
    for damage, message in [
        ({"selected": model.selected + 40}, "among the training features"),
        ({"coefficients": model.coefficients * np.nan}, "finite coefficient"),
        ({"chosen": 100}, "on the path"),
    ]:
        with pytest.raises(ValueError, match=message):
            replace(model, **damage)
    with pytest.raises(ValueError, match="a name of its own"):
        replace(fitted, names=fitted.names[1:])


def test_the_pipeline_and_predict_through_saved_artifacts(counts, tmp_path):
    table = counts.copy()
    table.loc["blank"], table.loc["unlabelled"] = 0, 1
    subjects = column({name: i // 6 for i, name in enumerate(IDS)}, "subject")
    labels = column({**CLASSES, "unlabelled": "not provided"})
    result = kmer_embed.pipelines.classify_lasso(table_artifact(table), labels, groups=subjects)
    saved = rachis.Artifact.load(result.classifier.save(str(tmp_path / "classifier")))
    saved.validate()
    validation = saved.view(FeatureClassifier).validation
    assert validation.left_out == {"blank": "no reads", "unlabelled": "no value for 'label'"}
    assert validation.n_folds == 4

    held_out = result.predictions.view(rachis.Metadata).to_dataframe()
    assert held_out["truth"].to_dict() == held_out["prediction"].to_dict() == CLASSES.to_dict()
    assert set(held_out["fold_group"]) == set("0123")
    (predictions,) = kmer_embed.methods.predict(saved, table_artifact(counts))
    assert predictions.view(pd.DataFrame)["prediction"].to_dict() == CLASSES.to_dict()
