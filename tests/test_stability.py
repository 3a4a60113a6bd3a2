"""The stability and generality experiments."""

import errno
import tempfile

import numpy as np
import pandas as pd
import pytest
from rachis.plugins import kmer_embed
from scipy.spatial.distance import pdist
from sklearn.metrics import balanced_accuracy_score, f1_score

from browser import MARKUP, open_page
from helpers import as_table, column, frame, mutate, random_dna, reads_artifact, table_artifact
from q2_kmer_embed import DectICO
from q2_kmer_embed.evaluation.classifier import FeatureLearner, fit_classifier, labelled
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.stability import Plan, Selection, assess, draw_sets, overlap
from q2_kmer_embed.models.weights import groups_per_class
from q2_kmer_embed.representations.records import FeatureMatrix
from q2_kmer_embed.representations.space import IcoSettings

actions = kmer_embed.actions


def columns_of(y, groups=None):
    ids = [f"s{i:03}" for i in range(len(y))]
    groups = None if groups is None else pd.Series(groups, ids, name="subject")
    return DesignColumns(pd.Series(list(y), ids, name="label"), groups), ids


def design_of(y, groups=None):
    columns, ids = columns_of(y, groups)
    return columns.match(ids)


@pytest.mark.parametrize("mixed", [False, True])
def test_sets_keep_groups_whole_and_tests_avoid_the_training_set(rng, mixed):
    groups = np.repeat(np.arange(18), rng.integers(1, 5, 18))
    design = design_of(rng.integers(0, 3, len(groups)) if mixed else groups % 3, groups)
    training, testing = draw_sets(design, Plan(n_repeats=8))
    for masks, least in (training, 2), (testing, 1):
        assert len({mask.tobytes() for mask in masks}) > 4
        for mask in masks:
            assert not {*groups[mask]} & {*groups[~mask]}
            assert np.sum(groups_per_class(design.target.y[mask], groups[mask]) >= least) == 3
    assert not np.any(training[0] & testing)


def test_sets_are_stratified_and_have_the_shares_asked_for():
    design = design_of(np.repeat([0, 1], [40, 120]))
    training, testing = draw_sets(design, Plan(3, train_share=0.25, test_share=0.2))
    assert [np.bincount(design.target.y[mask]).tolist() for mask in training] == [[10, 30]] * 3
    assert all(20 <= mask.sum() <= 28 for mask in testing)


@pytest.mark.parametrize("share", [0.01, 0.99])
def test_extreme_shares_leave_both_sides_enough(share):
    design = design_of([0, 1] * 4)
    training, testing = draw_sets(design, Plan(2, share, share))
    assert [mask.sum() for mask in training + testing] == [4, 4, 2, 2]


def test_too_few_groups_are_refused():
    with pytest.raises(ValueError, match="fewer than 4 groups of 'subject': a, b"):
        draw_sets(design_of("ab" * 6, np.arange(12) // 4), Plan())


def test_groups_that_cannot_be_split_are_refused():
    # Each class lacks another of five subjects, so any two subjects are short of some class.
    y, groups = np.nonzero(1 - np.eye(5))
    with pytest.raises(ValueError, match="cannot be split"):
        draw_sets(design_of(y, groups), Plan())


def test_scores_are_those_of_separate_fits_on_the_listed_sets(rng):
    y = np.arange(48) % 3
    values = (rng.normal(size=(48, 12)) + np.eye(3, 12)[y] * 2).astype(np.float32)
    columns, ids = columns_of(y)
    names = tuple("abcdefghijkl")

    def learning(rows):
        origin = IcoSettings(4, "none", None)
        features = FeatureMatrix(tuple(np.array(ids)[rows]), names, values[rows], origin)
        return FeatureLearner(DectICO([6]), features, "clr"), labelled(features, columns)

    learner, design = learning(rng.permutation(48))
    result = assess({"ours": learner}, design, Plan(3, cv=2))
    sets = {name: mask.to_numpy() for name, mask in result.sets.items()}
    trained = [fit_classifier(*learning(sets[f"training set {n}"]), 2, 0, 1)[0] for n in (1, 2, 3)]
    tables = [classifier.validation.predictions for classifier in trained]
    np.testing.assert_allclose(
        result.stability["balanced accuracy"],
        [balanced_accuracy_score(table["truth"], table["prediction"]) for table in tables],
    )
    assert [selection.names for selection in result.selections["ours"]] == [
        {names[i] for i in classifier.model.selected} for classifier in trained
    ]
    predicted = trained[0].model.probabilities(values).argmax(axis=1)
    tests = [sets[f"test set {n}"] for n in (1, 2, 3)]
    expected = [f1_score(y[test], predicted[test], average="macro") for test in tests]
    np.testing.assert_allclose(result.generality["F1"], expected)
    assert len(set(expected)) > 1


def test_overlap_is_the_jaccard_index_and_random_lists_are_at_chance(rng):
    chosen = rng.random((30, 200)) < rng.uniform(0.1, 0.6, (30, 1))
    found, by_chance = overlap([Selection(frozenset(np.flatnonzero(x)), 200) for x in chosen])
    assert found == pytest.approx(1 - pdist(chosen, "jaccard").mean())
    assert by_chance == pytest.approx(found, abs=0.01)
    assert np.isnan(overlap([Selection(frozenset(), 200)] * 2)).all()


def lasso_page(rng, effect):
    y, ids = np.arange(60) % 2, [f"s{i}" for i in range(60)]
    counts = rng.poisson(30 + effect * np.outer(y, np.eye(1, 20)))
    table = table_artifact(pd.DataFrame(counts, ids, [MARKUP[0], *(f"f{i}" for i in range(19))]))
    labels = column(dict(zip(ids, np.array(["a", "b"])[y], strict=True)))
    (result,) = actions.assess_stability(table, labels, learner="lasso", n_repeats=3, cv=2)
    return open_page(result)


def test_the_page_shows_how_often_the_lasso_chose_each_feature(rng):
    with lasso_page(rng, effect=90) as page:
        assert "better than chance (p < 0.05) on 3 of 3" in page.text
        assert "better than a guess" not in page.text
        assert MARKUP[0] in page.chart_text("times-chosen")
        chosen = page.table("times-chosen").set_index("feature")
        assert chosen.loc[MARKUP[0], "times chosen"] == 3
        sizes = page.table("accuracy-of-each-training-set")["features used"]
        assert chosen.filter(like="set ").sum().tolist() == sizes.tolist()


def test_the_page_warns_of_a_learner_at_chance(rng):
    with lasso_page(rng, effect=0) as page:
        assert "do not show that it does better than a guess" in page.text
        assert "is no better than a guess on" in page.text
        for chart in ("accuracy-of-each-training-set", "f1-of-each-test-set"):
            assert "chance" in page.chart_text(chart)


@pytest.fixture(scope="module")
def study():
    """Reads of two classes that differ only a little, and an empty sample."""
    rng = np.random.default_rng(0)
    gene = random_dna(rng, 120)
    variants = [mutate(rng, gene, 0.05) for _ in range(12)]
    labels = {f"s{i:02}": "ab"[i % 2] for i in range(25)}
    shares = {"a": np.linspace(2, 4, 12), "b": np.linspace(4, 2, 12)}
    reads = {
        name: rng.choice(variants, 60, p=rng.dirichlet(shares[label])).tolist()
        for name, label in labels.items()
    }
    return reads | {"s24": []}, labels


def test_the_sample_classifier_is_that_of_fit_auto_from_a_table_or_from_reads(study, tmp_path):
    reads, labels = study
    inputs = as_table(reads)
    given = {
        "table": {"features": inputs["table"], "sequences": inputs["sequences"]},
        "reads": {"sequences": reads_artifact(reads)},
    }
    for name, own in given.items():
        settings = {"learner": "samples", "n_repeats": 2, "cv": 2}
        (result,) = actions.assess_stability(**own, metadata=column(labels), **settings)
        result.export_data(tmp_path / name)

    def table(name, source="table"):
        return pd.read_csv(tmp_path / source / "tables" / f"{name}.tsv", sep="\t")

    scores = table("accuracy-of-each-training-set")
    pd.testing.assert_frame_equal(scores, table("accuracy-of-each-training-set", "reads"))
    assert table("samples-left-out").to_numpy().tolist() == [["s24", "no reads"]]
    sets = table("sets").set_index("sample-id")
    second = {name: reads[name] for name in sets.index[sets["training set 2"]]}
    fitted = actions.fit_auto(**as_table(second), metadata=column(labels), cv=2, compare=False)
    held_out = frame(fitted.predictions)
    expected = balanced_accuracy_score(held_out["truth"], held_out["prediction"])
    assert scores["balanced accuracy"][1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("inputs", "parameters", "message"),
    [
        ("features sequences", {}, "set learner to 'samples'"),
        ("features", {"learner": "samples"}, "learns from sequences"),
        ("sequences", {"learner": "samples"}, "learns from sequences"),
        ("features sequences", {"learner": "samples", "transform": "min-max"}, "Leave transform"),
        ("features", {"max_features": 3}, "belongs to the lasso"),
        ("", {}, "needs `features`"),
        ("features", {"metadata": None}, "as `metadata`"),
    ],
)
def test_inputs_that_do_not_suit_the_learner_are_refused(study, inputs, parameters, message):
    reads, labels = study
    given = as_table(reads)
    given["features"] = given["table"]
    arguments = {"metadata": column(labels), **{name: given[name] for name in inputs.split()}}
    with pytest.raises(ValueError, match=message):
        actions.assess_stability(**arguments | parameters)


def test_an_action_that_cannot_write_names_the_full_folder(study, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("q2_kmer_embed.evaluation.stability.assess", fail)
    reads, labels = study
    with pytest.raises(RuntimeError) as caught:
        actions.assess_stability(as_table(reads)["table"], column(labels))
    assert f"The folder {tempfile.gettempdir()} is full" in str(caught.value)
