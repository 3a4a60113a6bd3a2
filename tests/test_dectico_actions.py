"""DectICO and `assess-stability` through QIIME 2, and their pages in a browser."""

import numpy as np
import pandas as pd
import pytest
from rachis.plugins import kmer_embed

from browser import MARKUP, open_page
from helpers import column, random_dna, reads_artifact, table_artifact
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.evaluation.records import FeatureClassifier

actions = kmer_embed.actions


@pytest.fixture(scope="module")
def study():
    """Three classes with two features each, two samples a subject, and markup in every name."""
    rng, y = np.random.default_rng(0), np.arange(36) // 2 % 3
    ids = ["001", "1e5", "<i>s</i>", *(f"s{i}" for i in range(33))]
    counts = rng.poisson(20 + 200 * np.repeat(np.eye(3, 15), 2, axis=1)[y])
    table = pd.DataFrame(counts, ids, [*MARKUP, *(f"f{i}" for i in range(26))])
    labels = dict(zip(ids, np.array(MARKUP)[y], strict=True)) | {"s32": "not provided"}
    subjects = dict(zip(ids, np.arange(36) // 2, strict=True))
    return table_artifact(table), column(labels), column(subjects, "subject")


def test_the_report_shows_the_ladder_and_the_features(study):
    result = actions.classify_dectico(*study, cv=3, ladder=[20, 6])
    predictions = result.predictions.view(pd.DataFrame)
    assert predictions.groupby("fold_group")["fold"].nunique().max() == 1
    assert balanced_accuracy(predictions) == 1
    with open_page(result.report) as page:
        assert "optimistic selection score" in page.text
        ladder = page.table("score-on-each-rung")
        assert ladder["features"].tolist() == [20, 6]
        assert ladder["chosen"].tolist() == [False, True]
        assert {"Inner folds", "Leave-one-out (optimistic)", "chosen"} <= {
            *page.chart_text("score-on-each-rung")
        }
        assert {*MARKUP} <= {*page.chart_text("selected-features-by-class")}
        selected = page.table("selected-features").set_index("feature")
        assert selected["chosen in folds (of 3)"].tolist() == [3] * 6
        assert selected.loc["f0", "highest in"] == "'=1+1"
        profiles = page.table("selected-features-by-class").groupby("class")["f0"].mean()
        assert profiles.idxmax() == "'=1+1"


def test_reads_to_ico_to_predictions_for_new_samples(rng):
    def samples(prefix):
        names = {f"{prefix}{i}": ["even", "skewed"][i % 2] for i in range(8)}
        motifs = {"even": "", "skewed": "CGCG"}
        reads = {
            name: [random_dna(rng, 40) + motifs[label] * 3 for _ in range(30)]
            for name, label in names.items()
        }
        return reads_artifact(reads), names

    (training, labels), (new, truth) = samples("old"), samples("new")
    ico = actions.compute_ico(training, kmer_size=3).ico
    classifier, _ = actions.fit_dectico(
        ico, column(labels), cv=2, dynamic=False, kernel="polynomial", rung_selection="loocv"
    )
    settings = classifier.view(FeatureClassifier).model.settings
    assert (settings.dynamic, settings.kernel) == (False, "polynomial")
    (predictions,) = actions.predict(classifier, actions.compute_ico(new, kmer_size=3).ico)
    assert predictions.view(pd.DataFrame)["prediction"].to_dict() == truth
    with pytest.raises(ValueError, match=r"kmer_size \(4 against 3\)"):
        actions.predict(classifier, actions.compute_ico(new, kmer_size=4).ico)


def test_stability_sets_both_selections_side_by_side(study):
    (result,) = actions.assess_stability(
        *study, compare_dynamic=True, n_repeats=3, cv=2, ladder=[12, 6]
    )
    with open_page(result) as page:
        for chart, score in [
            ("accuracy-of-each-training-set", "balanced accuracy"),
            ("f1-of-each-test-set", "F1"),
        ]:
            assert {"Dynamic DectICO", "Non-dynamic DectICO"} <= {*page.chart_text(chart)}
            assert [len(trace["y"]) for trace in page.traces(chart)] == [3, 3]
            assert page.table(chart)[score].min() > 0.8
        assert MARKUP[1] in page.text
        assert page.table("samples-left-out")["sample-id"].tolist() == ["s32"]


def test_stability_of_the_lasso(study, tmp_path):
    (result,) = actions.assess_stability(*study, learner="lasso", n_repeats=2, cv=2)
    result.export_data(tmp_path)
    scores = pd.read_csv(tmp_path / "tables" / "f1-of-each-test-set.tsv", sep="\t")
    assert scores["learner"].tolist() == ["Lasso"] * 2
    assert scores["F1"].min() > 0.8


@pytest.mark.parametrize(
    ("action", "parameters", "message"),
    [
        ("fit_dectico", {"ladder": [5, 10]}, "must descend"),
        ("fit_dectico", {"ladder": [31]}, "only 30"),
        ("assess_stability", {"ladder": [31]}, "only 30"),
        ("assess_stability", {"learner": "lasso", "compare_dynamic": True}, "belong to DectICO"),
        ("assess_stability", {"learner": "lasso", "kernel": "rbf"}, "belong to DectICO"),
    ],
)
def test_refusals(study, action, parameters, message):
    with pytest.raises(ValueError, match=message):
        getattr(actions, action)(*study, **parameters)
