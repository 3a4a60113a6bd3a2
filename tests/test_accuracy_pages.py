"""The pages of a validation and of a new cohort, from records that are made by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

from benchmarks.inference import scored, validation_of
from browser import MARKUP, open_page
from q2_kmer_embed.evaluation.results import DEPTH, LOG_RIDGE, MEDIAN, READ_LENGTH, Validation
from q2_kmer_embed.models.calibration import softmax
from q2_kmer_embed.models.predictions import number_table, prediction_table
from q2_kmer_embed.reports.accuracy import write_evaluation
from q2_kmer_embed.reports.page import Note, Row, write_page
from q2_kmer_embed.reports.validation import validation_sections

Y = np.arange(120) % 2
FOLD = np.arange(120) // 2 % 5


def notes(section, warning=None):
    found = [block for block in section.blocks if isinstance(block, Note)]
    return " ".join(note.text for note in found if warning in (None, note.warning))


def data(sections, title):
    blocks = [block for section in sections for block in section.blocks]
    blocks += [inner for block in blocks if isinstance(block, Row) for inner in block.blocks]
    return next(block.data for block in blocks if getattr(block, "title", "") == title)


def test_the_first_screen_gives_the_verdict_and_names_the_controls(rng):
    def model(strength):
        return scored(rng.normal(size=120) + strength * (Y - 0.5), Y, fold=FOLD)

    table = model(3)
    lengths = pd.DataFrame({"reads": 5000, "read_length": 150.0 - Y}, table.index)
    fields = {
        "peers": {LOG_RIDGE: model(0.5).iloc[::-1]},
        "controls": {DEPTH: model(2), READ_LENGTH: model(0)},
        "methods": ("A ridge was fitted at 5,000 reads.",),
    }
    first, last = validation_sections(validation_of(table, protocol=lengths, **fields))
    assert "apart better than chance (p = 0.001)" in notes(first[0], warning=False)
    assert "ahead of the log ridge" in notes(first[0], warning=False)
    warnings = notes(first[0], warning=True)
    assert "Depth alone tells the classes apart" in warnings and "Read length" not in warnings
    assert "150 bases in control and 149 in ill" in warnings
    peer = roc_auc_score(Y[::-1], fields["peers"][LOG_RIDGE]["p_ill"])
    assert data(first, "Lead over each model").loc[LOG_RIDGE, "AUC"] == pytest.approx(peer)
    for fact in ("control: 60; ill: 60", "fitted at 5,000 reads", "5 folds", "scikit-learn 1."):
        assert fact in notes(last[-1])

    lengths["read_length"] = rng.normal(150, 3, 120)
    first, _ = validation_sections(validation_of(model(0), protocol=lengths))
    assert [section.title for section in first] == ["Accuracy"]
    assert "do not show that the classifier does better" in notes(first[0], warning=True)
    assert "read length" not in notes(first[0])


def test_a_control_is_named_even_where_two_groups_leave_its_interval_open(rng):
    subject = np.arange(120) // 60
    table = scored(
        rng.normal(size=120) + Y * (1 + 3 * subject), Y, fold=subject, fold_group=subject
    )
    first, _ = validation_sections(validation_of(table, controls={DEPTH: table}))
    assert data(first, "Lead over each model").loc[DEPTH, "95% from"] < 0.5
    assert "Depth alone tells the classes apart" in notes(first[0], warning=True)
    assert "only 2 groups of 'subject'" in notes(first[0])


def test_the_reported_threshold_gives_the_reported_rates(rng):
    table = scored(rng.normal(size=120) + 2 * Y, Y, fold=FOLD)
    first, _ = validation_sections(validation_of(table))
    points = data(first, "Sensitivity at a set specificity").loc["ill"]
    assert points["specificity"].tolist() == [0.9, 0.95]
    for _, point in points.iterrows():
        called = table["p_ill"] > point["threshold"]
        assert called[Y == 1].mean() == pytest.approx(point["sensitivity"])
        assert 1 - called[Y == 0].mean() == pytest.approx(point["specificity"], abs=1 / 60)
    point = data(first, "ROC curve").loc["ill"].iloc[5]
    found = (table["p_ill"] >= point["threshold"])[Y == 1].mean()
    assert found == pytest.approx(point["true positive rate"])


def test_the_page_of_a_meta_analysis(rng, tmp_path):
    study = np.arange(240) % 4
    y = (rng.random(240) < np.array([0.15, 0.5, 0.5, 1])[study]).astype(int)
    scores = rng.normal(size=240) + 3 * (y - 0.5) + np.array([0, 5, 0, 0])[study]
    scores[:2] = np.nan
    table = scored(scores, y, fold=np.array(MARKUP)[study], reason=["empty"] * 2 + [None] * 238)
    sex = rng.choice([*MARKUP[:2], None], 240)
    validation = validation_of(
        table,
        study_column="study",
        peers={LOG_RIDGE: scored(np.r_[rng.normal(size=239), np.nan], y)},
        covariates=pd.DataFrame({MARKUP[0]: sex, "age": rng.random(240)}, table.index),
        transfer=pd.DataFrame(0.7, MARKUP, MARKUP).mask(np.eye(4, dtype=bool)),
    )
    first, last = validation_sections(validation)
    own = (study == 2) & ~np.isnan(scores)
    forest = data(first, "Each study held out")["AUC"]
    assert forest[MARKUP[2]] == pytest.approx(roc_auc_score(y[own], scores[own]))
    assert MARKUP[3] not in forest.index
    shifted = data(first, "Accuracy in each study").loc[MARKUP[1]]
    assert shifted["balanced accuracy"] < 0.55 < 0.8 < shifted["balanced accuracy, recentred"]
    write_page(tmp_path, "Report", "", [*first, *last])
    with open_page(tmp_path) as page:
        assert page.tab.locator("main b, main i").count() == 0
        for text in (
            "2 of 240 samples got no prediction",
            "The label largely follows the study",
            f"one class only: {MARKUP[3]}",
            "The microbiome adds to",
            "Heterogeneity",
        ):
            assert text in page.text
        assert page.table("unassigned-samples")["reason"].tolist() == ["empty"] * 2
        assert {"from-one-study-to-another", "precision-and-recall"} <= {*page.charts}


def test_the_pages_of_a_number(rng, tmp_path):
    ids, truth = [f"s{i}" for i in range(120)], rng.normal(size=120)
    predicted = np.r_[np.nan, truth[1:] + rng.normal(size=119) * 2]
    table = number_table(ids, np.c_[predicted] + [0, -3, 3]).assign(truth=truth)
    median = {MEDIAN: number_table(ids, np.zeros((120, 3)))}
    first, _ = validation_sections(validation_of(table.assign(fold=FOLD), controls=median))
    assert "not clearly below that of guessing the median" in notes(first[0], warning=True)
    write_evaluation(tmp_path, table, "age", {"lost": "was dropped"})
    with open_page(tmp_path) as page:
        assert page.charts == ["predicted-against-true", "residuals"]
        assert f"{mean_absolute_error(truth[1:], predicted[1:]):.3f}" in page.text
        assert "1 of 120 samples got no prediction" in page.text
        assert page.table("samples-left-out")["sample-id"].tolist() == ["lost"]


def awkward_validation(rng):
    """A tiny one, with unassigned samples, constant values and studies that lack classes."""
    n, n_classes = rng.integers(4, 14), rng.choice([0, 2, 3])
    ids, classes = [f"s{i}" for i in range(n)], list("abc")[:n_classes]

    def predictions():
        values = rng.normal(size=(n, 3)) * rng.choice([0, 1, 1000])
        values[rng.random(n) < rng.choice([0, 0.3, 0.9, 1])] = np.nan
        if classes:
            return prediction_table(ids, classes, softmax(values[:, :n_classes]))
        return number_table(ids, values[:, :1] + [0, -1, 1])

    fold, study = np.r_[0, 1, rng.integers(0, 3, n - 2)], rng.choice([None, "study"])
    truth = rng.choice(classes or [0.0, 1.0, 2.5], n)
    table = predictions().assign(truth=truth, fold=fold.astype(str) if study else fold)
    group = rng.choice([None, "subject"])
    if group:
        table["fold_group"] = 2 * fold + rng.integers(0, 2, n)
    covariates = pd.DataFrame({"age": rng.random(n), "site": "one", "empty": np.nan}, ids)
    fields = {
        "peers": {LOG_RIDGE: predictions()},
        "controls": {DEPTH: predictions()},
        "covariates": covariates.sample(n=rng.integers(1, 3), axis=1, random_state=rng),
        "protocol": pd.DataFrame({"reads": 10, "read_length": rng.choice([np.nan, 1, 9], n)}, ids),
    }
    return Validation(table, "label", group, 5, 0, (), {}, study, **fields)


@pytest.mark.filterwarnings("error")
def test_awkward_validations_get_a_report_that_accounts_for_every_sample(rng):
    for _ in range(12):
        validation = awkward_validation(rng)
        first, last = validation_sections(validation)
        table = validation.predictions
        assert data(last, "Folds")["samples"].sum() == len(table)
        n_unassigned = (table["prediction"].isna() | (table["prediction"] == "Unassigned")).sum()
        assert notes(first[0]).count(f"{n_unassigned} of {len(table)} ") == bool(n_unassigned)
        assert " nan" not in notes(first[0])
