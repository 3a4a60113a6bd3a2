"""`report`, `evaluate-predictions` and `explain`, on classes that each have their own gene."""

from functools import cache

import biom
import dnaio
import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins.kmer_embed import actions
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support

from browser import MARKUP, open_page
from helpers import (
    column,
    mutate,
    plain_kmers,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_model,
)
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.records import FeatureClassifier
from q2_kmer_embed.explanation import attribution, terms
from q2_kmer_embed.explanation.drivers import kmer_drivers, sequence_drivers
from q2_kmer_embed.explanation.lasso_attribution import attribute_lasso
from q2_kmer_embed.explanation.taxonomy import split_ranks, taxon_labels
from q2_kmer_embed.learning.auto.attribution import attribute_samples
from q2_kmer_embed.learning.auto.fit import fit_auto
from q2_kmer_embed.plugin.inputs import model_or_packaged, open_table
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.counts import entries
from q2_kmer_embed.sequences.samples import join_table

_rng = np.random.default_rng(3)
_ancestor = random_dna(_rng, 90)
GENES = {f"f{i}": mutate(_rng, _ancestor, 0.2) for i in range(8)}
MODEL = toy_model(_rng, GENES.values(), k=6)
CLASSES = MARKUP[:3]
IDS = [MARKUP[0], "001", *(f"s{i}" for i in range(22))]
LABELS = pd.Series(CLASSES * 8, IDS)
COUNTS = pd.DataFrame(_rng.poisson(3, (24, 8)) + 30 * np.eye(8)[[0, 1, 2] * 8], IDS, list(GENES))
GENERA = [*MARKUP, *"EFGH"]
LINEAGES = [f"k__B; p__P{i // 3}; g__{name.replace(';', '')}" for i, name in enumerate(GENERA)]
# The first class's own gene comes on the other strand.
TEXTS = GENES | {"f0": revcomp(GENES["f0"])}
SAMPLES = join_table(
    IDS,
    list(TEXTS),
    sparse.csr_array(COUNTS.to_numpy()),
    NamedSequences(tuple(TEXTS), SequenceBatch.of(TEXTS.values())),
)


@cache
def study():
    return {
        "sequences": sequences_artifact(TEXTS),
        "table": table_artifact(COUNTS),
        "model": rachis.Artifact.import_data("KmerEmbeddingModel", MODEL),
    }


def taxonomy(ids=tuple(GENES)):
    lineages = pd.Series(LINEAGES, pd.Index(ids, name="Feature ID"), name="Taxon")
    return rachis.Artifact.import_data("FeatureData[Taxonomy]", lineages)


@cache
def lasso(pooling="mean", max_reads=None):
    """The denoised embedding, and the classifier and its predictions."""
    options = {"pooling": pooling, "smoothing": 1e-3, "max_reads": max_reads}
    embedding = actions.denoise(actions.embed_samples(**study(), **options).embedding).denoised
    return embedding, *actions.fit_lasso(embedding, column(LABELS), cv=2)


@cache
def auto():
    return actions.fit_auto(study()["sequences"], column(LABELS), study()["table"], cv=2).classifier


def exported(results, folder):
    """A page's text, and a reader of its tables, without a browser."""
    results.visualization.export_data(folder)

    def table(name):
        frame = pd.read_csv(folder / "tables" / f"{name}.tsv", sep="\t", dtype={"sample-id": str})
        return frame.replace("'=1+1", "=1+1")

    return (folder / "index.html").read_text("utf-8"), table


def attributed(pooling, samples=SAMPLES, n_jobs=1):
    classifier = lasso(pooling)[1].view(FeatureClassifier)
    return classifier, attribute_lasso(classifier, MODEL, samples, LABELS.to_dict(), n_jobs)[0]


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
            scores.T, precision_recall_fscore_support(truth, predicted), 1e-6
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
        "table": table_artifact(COUNTS * 0 + 1),
        "model": None,
    }
    embedding = actions.embed_samples(**inputs).embedding
    classifier, _ = actions.fit_lasso(embedding, column(LABELS), cv=2)
    report, _ = exported(actions.report(classifier), tmp_path / "report")
    explanation, _ = exported(actions.explain(classifier, **inputs), tmp_path / "explanation")
    assert "Poor fit to the model: 24 of 24" in report
    assert "Poor fit to the model: 24 of 24" in explanation
    assert "reaches down to chance" in report and "No feature lowered" in report
    assert "No sequence favours any class" in explanation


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


@pytest.mark.parametrize("pooling", ["mean", "log"])
def test_contributions_remainder_and_intercept_add_up_to_the_score(pooling):
    classifier, found = attributed(pooling)
    scores = classifier.model.scores(lasso(pooling)[0].view(pd.DataFrame).loc[IDS].to_numpy())
    sums = np.add.reduceat(found.contributions, SAMPLES.counts.indptr[:-1])
    assert np.ptp(scores) > 2
    np.testing.assert_allclose(sums + found.remainder + found.intercept, scores, atol=2e-3)
    np.testing.assert_allclose(found.scores, scores, atol=2e-3)
    features = found.features_between(3, 0, 1, most=MODEL.dimensions)
    lead = found.contributions[entries(SAMPLES.counts, 3)] @ [1, -1, 0]
    np.testing.assert_allclose(features.sum(axis=1), [*lead, 0], atol=1e-4)
    assert list(found.features_between(3, 0, 1, most=2)) == list(features)[:2]


@pytest.mark.parametrize("pooling", ["mean", "log"])
def test_each_contribution_follows_the_plain_formula(pooling):
    classifier, found = attributed(pooling)
    model, space = classifier.model, classifier.origin
    own = pd.DataFrame({f: pd.Series(plain_kmers(x, 6)).value_counts() for f, x in GENES.items()})
    given = own.reindex(MODEL.kmers).fillna(0) * COUNTS.loc["s1"]
    given = given.loc[:, given.any()].to_numpy()
    totals = given.sum(axis=1)
    pooled = np.log1p(totals) if pooling == "log" else totals
    vectors = MODEL.vectors * (space.weights[:, None] if pooling == "mean" else 1)
    vectors = vectors - np.outer(vectors @ space.components[0], space.components[0])
    activations = (vectors[:, model.selected] - model.means) @ model.coefficients
    expected = (given.T / totals.clip(1) * pooled / pooled.sum()) @ activations
    span = entries(SAMPLES.counts, IDS.index("s1"))
    np.testing.assert_allclose(found.contributions[span], expected, atol=1e-4)


@pytest.mark.parametrize("kept_bases", [0, 10**9])
def test_pieces_and_threads_change_nothing(monkeypatch, kept_bases):
    whole = attributed("log")[1]
    monkeypatch.setattr(terms, "_KEPT_BASES", kept_bases)
    monkeypatch.setattr(terms, "_PIECE_BASES", 200)
    monkeypatch.setattr(attribution, "_SAMPLES_A_TASK", 5)
    pieces = attributed("log", n_jobs=2)[1]
    np.testing.assert_allclose(pieces.contributions, whole.contributions, atol=1e-6)
    np.testing.assert_allclose(pieces.unit_means[0], whole.unit_means[0])


def test_effects_add_up_to_the_lead_of_a_class_in_its_own_samples():
    found = attributed("log", SAMPLES.take(range(20)))[1]
    scores = pd.DataFrame(found.scores, IDS[:20], found.classes)
    means = scores.sub(scores.mean(axis=1), axis=0).groupby(LABELS).mean()
    leads = [means.loc[name, name] - means[name].drop(name).mean() for name in found.classes]
    for drivers in (sequence_drivers(found), kmer_drivers(found)):
        np.testing.assert_allclose(drivers.effect.sum(), leads, rtol=1e-4)


def test_the_explanation_of_a_lasso():
    labels = LABELS.copy()
    labels["s9"] = CLASSES[0]
    results = actions.explain(lasso()[1], **study(), taxonomy=taxonomy(), metadata=column(labels))
    with open_page(results.visualization) as page:
        assert page.tab.locator("b, i").count() == 0
        for name in CLASSES:
            page.choose("Class", name)
            assert page.traces("top-sequences")[0]["hovertext"][0][:2] == f"f{CLASSES.index(name)}"
            assert name in page.chart_text("top-taxa")
        page.choose("Rank", "phylum")
        assert "P0" in page.chart_text("top-taxa")

        places = page.table("where-the-top-k-mers-lie").replace("'=1+1", "=1+1")
        assert set(places["class"]) == set(CLASSES) and MARKUP[0] in set(places["taxon"])
        genes = dict(zip((x.replace(";", "") for x in GENERA), GENES.values(), strict=True))
        for place in places.itertuples():
            assert genes[place.taxon][place.position - 1 :].startswith(place.kmer)

        options = page.options("Sample")
        assert options[0] == f"s9: {CLASSES[0]}, misclassified as {CLASSES[2]}"
        assert len(options) == len(IDS)
        before = page.traces("the-dimensions-that-matter")
        page.choose("Sample", f"001: {CLASSES[1]}")
        assert page.traces("the-dimensions-that-matter") != before
        curve = page.traces("cumulative-activation")[0]
        score = page.table("decision-scores").set_index("sample-id")["score"]["001"]
        assert (curve["x"][-1], curve["y"][-1]) == pytest.approx((1, score), rel=1e-4)


@pytest.mark.parametrize("kind", ["subsampled lasso", "auto", "auto in a new study"])
def test_explain_gives_the_predictions_of_predict(kind, tmp_path):
    options = {"new_study": "new" in kind}
    if "auto" in kind:
        classifier, inputs = auto(), {x: study()[x] for x in ("sequences", "table")}
        predictions = actions.predict_samples(classifier, **inputs, **options).predictions
    else:
        (embedding, classifier, _), inputs = lasso("log", 20), study()
        predictions = actions.predict(classifier, embedding).predictions
    results = actions.explain(classifier, **inputs, **options, sample_ids=["s7"], max_samples=3)
    text, table = exported(results, tmp_path)
    scores = table("decision-scores").set_index("sample-id")
    expected = predictions.view(pd.DataFrame).loc[scores.index]
    assert scores["prediction"].equals(expected["prediction"])
    np.testing.assert_allclose(
        scores["probability"], expected.filter(regex="^p_").max(axis=1), 1e-3
    )
    parts = scores[["sequences", "remainder", "intercept"]].sum(axis=1)
    np.testing.assert_allclose(parts, scores["score"], atol=1e-4)
    assert scores["truth"].equals(LABELS[scores.index])
    picked = table("cumulative-activation")["sample-id"].unique()
    assert len(picked) == 3 and picked[0] == "s7" and "3 of the 24 samples" in text
    assert ("explained by the transfer model" in text) == options["new_study"]


def test_explaining_the_reads_of_one_new_sample(tmp_path):
    reads = {"new": [GENES["f1"]] * 9 + [revcomp(GENES["f4"]), "ACG"], "empty": []}
    results = actions.explain(lasso()[1], reads_artifact(reads), model=study()["model"])
    text, table = exported(results, tmp_path)
    assert table("decision-scores")[["sample-id", "prediction"]].values.tolist() == [
        ["new", CLASSES[1]]
    ]
    assert table("top-sequences")["sequence"][0] == GENES["f1"]
    assert table("samples-left-out").values.tolist() == [["empty", "no reads"]]
    assert "no true class is known" in text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"model": None}, "made with another model"),
        (lambda: {"table": None}, "Add their feature table"),
        (lambda: {"sample_ids": ["s1", "nope"]}, "not among the samples: nope"),
        (lambda: {"taxonomy": taxonomy(list("abcdefgh"))}, "none of the features"),
        (lambda: {"metadata": column(LABELS.str.upper() + "!")}, "one of the classifier's classes"),
        (lambda: {"classifier": lasso("log", 20)[1], "max_reads": 9}, "max_reads=9 conflicts"),
        (
            lambda: {"classifier": actions.fit_lasso(study()["table"], column(LABELS), cv=2)[0]},
            "fitted to a table of counts, so its predictions cannot be traced",
        ),
        (
            lambda: {"classifier": actions.fit_dectico(lasso()[0], column(LABELS), cv=2)[0]},
            "is not linear",
        ),
    ],
)
def test_explain_refuses(change, message):
    with pytest.raises(ValueError, match=message):
        actions.explain(**{"classifier": lasso()[1], **study(), **change()})


def test_the_top_taxa_of_body_sites_are_the_known_ones(shared):
    folder, greengenes = shared / "data" / "studies" / "hmp-v35", shared / "data" / "greengenes"
    table = biom.load_table(str(folder / "table.biom"))
    sites = rachis.Metadata.load(str(folder / "metadata.tsv")).get_column("body-site").to_series()
    deep = sites[table.ids()[table.sum("sample") >= 500]]
    labels = deep.groupby(deep).sample(20, random_state=0)
    table = table.filter(labels.index).remove_empty()
    ids = set(table.ids("observation"))
    with dnaio.open(greengenes / "97_otus.fasta.gz") as records:
        texts = {record.id: record.sequence for record in records if record.id in ids}
    samples = open_table(table, NamedSequences(tuple(texts), SequenceBatch.of(texts.values())))
    model = model_or_packaged(None)
    embedding = embed_samples(samples, model)[0]
    features = rachis.Artifact.import_data("SampleData[KmerEmbedding]", embedding)
    classifier = actions.fit_lasso(features, column(labels), cv=2)[0].view(FeatureClassifier)
    blend, known = fit_auto(samples, DesignColumns(labels), None, cv=2), labels.to_dict()

    path = greengenes / "97_otu_taxonomy.txt.gz"
    lineages = pd.read_csv(path, sep="\t", header=None, dtype=str).set_index(0)[1]
    genera = taxon_labels(split_ranks(lineages, samples.sequences.ids), "genus")
    for found, _ in (
        attribute_lasso(classifier, model, samples, known, 1),
        attribute_samples(blend, samples, known, 1),
    ):
        drivers = sequence_drivers(found).grouped(genera)
        top = [drivers.top(site, 1).index[0] for site in ("Oral", "Stool", "Vaginal", "Skin")]
        assert top[:3] == ["Streptococcus", "Bacteroides", "Lactobacillus"]
        assert top[3] in ("Propionibacterium", "Staphylococcus")
