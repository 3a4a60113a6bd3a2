"""`report` and `evaluate-predictions`, on classes that each have their own gene."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import rachis
from exported import exported
from rachis.plugins.kmer_embed import actions
from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support

from browser import MARKUP, open_page
from helpers import (
    column,
    mutate,
    random_dna,
    sequences_artifact,
    table_artifact,
    toy_model,
)

_rng = np.random.default_rng(3)
_ancestor = random_dna(_rng, 90)
GENES = {f"f{i}": mutate(_rng, _ancestor, 0.2) for i in range(8)}
MODEL = toy_model(_rng, GENES.values(), k=6)
CLASSES = MARKUP[:3]
IDS = [MARKUP[0], "001", *(f"s{i}" for i in range(22))]
LABELS = pd.Series(CLASSES * 8, IDS)
COUNTS = pd.DataFrame(_rng.poisson(3, (24, 8)) + 30 * np.eye(8)[[0, 1, 2] * 8], IDS, list(GENES))


@cache
def study():
    return {
        "sequences": sequences_artifact(GENES),
        "table": table_artifact(COUNTS),
        "model": rachis.Artifact.import_data("KmerEmbeddingModel", MODEL),
    }


@cache
def lasso(pooling="mean", max_reads=None):
    """The denoised embedding, and the classifier and its predictions."""
    options = {"pooling": pooling, "smoothing": 1e-3, "max_reads": max_reads}
    embedding = actions.denoise(actions.embed_samples(**study(), **options).embedding).denoised
    return embedding, *actions.fit_lasso(embedding, column(LABELS), cv=2)


def test_the_report_of_a_lasso():
    labels = LABELS.copy()
    labels[["s0", "s21"]] = CLASSES[0], "not provided"
    groups = column(pd.Series(np.arange(24) // 2, IDS), "subject")
    _, predictions, report = actions.classify_lasso(lasso()[0], column(labels), groups, cv=3)
    held_out = predictions.view(pd.DataFrame)
    truth, predicted = held_out["truth"], held_out["prediction"]
    with open_page(report) as page:
        assert page.tab.locator("b, i").count() == 0
        headlines = page.tab.locator(".headlines strong").all_inner_texts()
        assert headlines[:2] == [f"{balanced_accuracy_score(truth, predicted):.3f}", "0.333"]
        scores = page.table("accuracy-by-class")[["precision", "recall", "F1", "samples"]]
        np.testing.assert_allclose(
            scores.T, precision_recall_fscore_support(truth, predicted, average=None), 1e-6
        )
        assert set(CLASSES) <= set(page.chart_text("confusion-matrix"))
        assert {"roc-curves", "calibration", "penalty-path", "fit-to-the-model"} <= {*page.charts}
        assert page.table("misclassified-samples")["sample-id"][0] == "s0"
        assert page.table("samples-left-out")["sample-id"].tolist() == ["s21"]
        assert page.table("folds")["groups"].sum() == 12
        assert "3 folds, stratified by class, with all samples of one 'subject'" in page.text
        assert "Poor fit" not in page.text
        page.choose("Class", CLASSES[1])
        weights = page.table("selected-features")[CLASSES[1]]
        drawn = page.traces("selected-features")[0]["x"]
        np.testing.assert_allclose(sorted(drawn), sorted(weights[weights != 0]), rtol=1e-5)


def test_pages_warn_of_a_poor_fit_to_the_model_and_of_chance(tmp_path, rng):
    foreign = {name: random_dna(rng, 200) for name in GENES}
    inputs = {
        "sequences": sequences_artifact(foreign),
        "table": table_artifact(COUNTS * 0 + np.arange(24, 48)[:, None] + rng.poisson(3, (24, 8))),
        "model": None,
    }
    embedding = actions.embed_samples(**inputs).embedding
    classifier, _ = actions.fit_lasso(embedding, column(LABELS), cv=2)
    report, _ = exported(actions.report(classifier), tmp_path / "report")
    explanation, _ = exported(actions.explain(classifier, **inputs), tmp_path / "explanation")
    assert "Poor fit to the model: 24 of 24" in report
    assert "Poor fit to the model: 24 of 24" in explanation
    assert "reaches down to chance" in report
    assert "No effect holds" in explanation


def test_evaluating_a_cohort_with_other_classes(tmp_path):
    predictions = actions.predict(lasso()[1], lasso()[0]).predictions
    labels = LABELS.replace({CLASSES[2]: "new"}).drop("s5")
    groups = column(pd.Series(np.arange(24) // 4, IDS), "subject")
    with pytest.raises(ValueError, match=r"not in the metadata .*\(s5\)"):
        actions.evaluate_predictions(predictions, column(labels))
    with pytest.raises(ValueError, match="is one of the classifier's classes"):
        actions.evaluate_predictions(predictions, groups)
    respelled = column(LABELS.replace({CLASSES[0]: CLASSES[0].swapcase()}))
    with pytest.raises(
        ValueError, match="and the classifier have classes that differ only in case"
    ):
        actions.evaluate_predictions(predictions, respelled)
    results = actions.evaluate_predictions(predictions, column(labels), groups, "ignore")
    with open_page(results.visualization) as page:
        assert page.tab.locator(".headlines strong").first.inner_text() == "0.667"
        assert "no class for new" in page.text and "as independent" not in page.text
        assert page.table("samples-left-out")["sample-id"].tolist() == ["s5"]

    one_class = column(LABELS[CLASSES[0] == LABELS])
    results = actions.evaluate_predictions(predictions, one_class, missing_samples="ignore")
    text, table = exported(results, tmp_path)
    assert "ROC curves" not in text and table("accuracy-by-class")["recall"].tolist() == [1]
