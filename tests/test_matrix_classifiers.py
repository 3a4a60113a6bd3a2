"""`Lasso` and `DectICO` within scikit-learn, and on several studies."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from q2_kmer_embed.models.dectico.estimator import DectICO
from q2_kmer_embed.models.lasso.estimator import Lasso

both = pytest.mark.parametrize("learner", [Lasso, DectICO])


def cohort(rng, sizes, n_features=30):
    """The first two features tell the classes apart."""
    y = np.repeat([0, 1], sizes)
    values = rng.normal(size=(len(y), n_features))
    values[:, :2] += 2.5 * y[:, None]
    return values + 20, y


def merged(cohorts):
    values, y = map(np.concatenate, zip(*cohorts, strict=True))
    return values, y, np.repeat(list("abcd")[: len(cohorts)], [len(y) for _, y in cohorts])


@both
def test_scikit_learns_own_checks_pass(learner, monkeypatch):
    # The checks fit about a hundred times, so the inner tuning is made coarse.
    monkeypatch.setattr("q2_kmer_embed.models.lasso.estimator.N_FOLDS", 2)
    monkeypatch.setattr("q2_kmer_embed.models.lasso.estimator.N_PENALTIES", 20)
    monkeypatch.setattr("q2_kmer_embed.models.dectico.estimator.INNER_FOLDS", 2)
    results = check_estimator(learner(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize(
    ("learner", "grid"),
    [(Lasso, {"model__max_features": [1, 4]}), (DectICO, {"model__ladder": [[1], [4]]})],
)
def test_a_pipeline_is_searched_with_named_classes_and_pickles(rng, learner, grid):
    values, y = cohort(rng, (20, 20))
    frame, names = pd.DataFrame(values).add_prefix("f"), np.array(["skin", "gut"])[y]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", learner(n_jobs=-1))])
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise")
    search.fit(frame, names, model__groups=[f"subject {i // 2}" for i in range(40)])
    assert search.best_score_ > 0.9
    assert np.mean(pickle.loads(pickle.dumps(search)).predict(frame) == names) > 0.85


@both
def test_the_labels_1_and_2_are_two_classes(rng, learner):
    values, y = cohort(rng, (10, 10))
    assert learner().fit(values, y + 1).predict_proba(values).shape == (20, 2)


@both
def test_a_one_class_study_does_not_teach_its_offset(rng, learner):
    values, y, study = merged([cohort(rng, sizes) for sizes in [(15, 15), (12, 18), (0, 60)]])
    shifted = values.copy()
    shifted[study == "c"] += rng.normal(0, 6, 30)
    new, truth = cohort(rng, (100, 100))
    plain, aware = (learner().fit(x, y, study=study) for x in (values, shifted))
    np.testing.assert_allclose(aware.predict_proba(new), plain.predict_proba(new), atol=5e-3)
    assert balanced_accuracy_score(truth, aware.predict(new)) > 0.85
    unaware = learner().fit(shifted, y)
    assert np.abs(unaware.predict_proba(new) - plain.predict_proba(new)).max() > 0.1
    assert aware.model_.inner_folds == 2


@both
def test_offsets_that_cancel_leave_the_model_as_it_was(rng, learner):
    values, y, study = merged([cohort(rng, sizes) for sizes in [(24, 6), (6, 24)]])
    offsets = np.where(study == "a", 1, -1)[:, None] * rng.normal(0, 5, 30)
    plain, shifted = (learner().fit(x, y, study=study) for x in (values, values + offsets))
    np.testing.assert_allclose(
        shifted.predict_proba(values), plain.predict_proba(values), atol=5e-3
    )


@pytest.mark.parametrize("n_complete", [1, 2])
def test_noise_is_at_chance_in_the_inner_folds_beside_one_class_studies(rng, n_complete):
    cells = [(40 // n_complete,) * 2] * n_complete + [(40, 0), (0, 40)]
    _, y, study = merged([cohort(rng, sizes) for sizes in cells])
    noise = rng.normal(size=(len(y), 300))
    assert Lasso().fit(noise, y, study=study).model_.path["balanced_accuracy"].mean() < 0.62
    assert DectICO().fit(noise, y, study=study).model_.ladder["inner"].mean() < 0.62


@pytest.mark.parametrize(
    ("learner", "columns", "message"),
    [
        (Lasso(max_features=0), {}, "whole number above 0"),
        (DectICO(kernel="cubic"), {}, "Unknown kernel"),
        (Lasso(), {"study": list("ab")}, "inconsistent numbers of samples"),
        (Lasso(), {"groups": [np.nan] * 8}, "groups contains NaN"),
    ],
)
def test_refusals(rng, learner, columns, message):
    with pytest.raises(ValueError, match=message):
        clone(learner).fit(*cohort(rng, (4, 4)), **columns)
