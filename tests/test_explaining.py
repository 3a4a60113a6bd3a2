"""`explain` and `rank-features`, on classes that each have their own gene."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rachis
from exported import exported
from rachis.plugins.kmer_embed import actions
from scipy import sparse
from scipy.special import softmax

from browser import MARKUP, open_page
from helpers import (
    column,
    frame,
    mutate,
    plain_kmers,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_model,
)
from q2_kmer_embed.evaluation.records import FeatureClassifier, SequenceModel
from q2_kmer_embed.explanation.attribution import NEW, attribute
from q2_kmer_embed.explanation.contrasts import Contrasts
from q2_kmer_embed.explanation.effects import effects
from q2_kmer_embed.explanation.lasso_explainer import lasso_explainer
from q2_kmer_embed.explanation.sample_explainer import SampleExplainer
from q2_kmer_embed.models.predictions import probabilities_of
from q2_kmer_embed.plugin import examples
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.samples import join_table

_rng = np.random.default_rng(3)
_ancestor = random_dna(_rng, 150)
GENES = {f"f{i}": mutate(_rng, _ancestor, 0.08) for i in range(8)}
MODEL = toy_model(_rng, GENES.values(), k=6)
CLASSES = MARKUP[:3]
IDS = [MARKUP[0], "001", *(f"s{i}" for i in range(34))]
_own = np.eye(8)[[0, 1, 2] * 12]
COUNTS = pd.DataFrame(_rng.poisson(20 + 300 * _own), IDS, list(GENES))
# The sample s9 is of the third class, and has the first one's label.
LABELS = pd.Series(CLASSES * 12, IDS).mask(pd.Index(IDS) == "s9", CLASSES[0])
GENERA = [*MARKUP[:3], "Long" * 30, *"EFGH"]
STUDIES = pd.Series(np.repeat(["north", "south", "west"], 12), IDS)
KINDS = ["samples", "table", "mean", "log"]


def samples(counts=COUNTS):
    sequences = NamedSequences(tuple(GENES), SequenceBatch.of(GENES.values()))
    return join_table(counts.index, list(counts), sparse.csr_array(counts.to_numpy()), sequences)


@cache
def study():
    return {"sequences": sequences_artifact(GENES), "table": table_artifact(COUNTS)}


@cache
def model():
    return rachis.Artifact.import_data("KmerEmbeddingModel", MODEL)


def taxonomy(ids=tuple(GENES)):
    lineages = [f"k__B; p__P{i // 3}; g__{name}" for i, name in enumerate(GENERA)]
    series = pd.Series(lineages, pd.Index(ids, name="Feature ID"), name="Taxon")
    return rachis.Artifact.import_data("FeatureData[Taxonomy]", series)


@cache
def features(kind):
    if kind == "table":
        return study()["table"]
    embedding = actions.embed_samples(**study(), model=model(), pooling=kind, smoothing=1e-3)
    return actions.denoise(embedding.embedding).denoised


@cache
def fitted(kind):
    """The model, and its held-out predictions."""
    if kind == "samples":
        return actions.fit_auto(**study(), metadata=column(LABELS), cv=3, compare=False)
    return actions.fit_lasso(features(kind), column(LABELS), cv=3)


def attributed(kind, counts=COUNTS):
    if kind == "samples":
        return attribute(SampleExplainer(fitted(kind)[0].view(SequenceModel), samples(counts)))
    classifier = fitted(kind)[0].view(FeatureClassifier)
    return attribute(lasso_explainer(classifier, samples(counts), MODEL))


@pytest.mark.parametrize("kind", KINDS)
def test_training_samples_get_their_held_out_scores(kind):
    found, held_out = attributed(kind), frame(fitted(kind)[1]).loc[IDS]
    # An embedding is made anew, and its rounding can move the lasso's refit a little.
    atol = 1e-2 if kind in ("mean", "log") else 1e-3
    np.testing.assert_allclose(softmax(found.scores, axis=1), probabilities_of(held_out), atol=atol)
    assert found.reproduced and len(found.refits) == 3
    # Within a fold, the sequences account for all that differs between the samples.
    baselines = pd.DataFrame(found.scores - [found.of_sample(i).sum(axis=0) for i in range(36)])
    assert baselines.groupby(found.models).std().max(axis=None) < 0.1 * found.scores.std()


@pytest.mark.parametrize("kind", KINDS)
def test_new_samples_get_the_scores_of_predict(kind):
    found = attributed(kind, COUNTS.rename(index="new {}".format))
    if kind == "samples":
        expected = actions.predict_samples(fitted(kind)[0], **study()).predictions
    else:
        expected = actions.predict(fitted(kind)[0], features(kind)).predictions
    probabilities = probabilities_of(frame(expected).loc[IDS])
    np.testing.assert_allclose(softmax(found.scores, axis=1), probabilities, atol=1e-4)
    assert not found.refits and not found.labelled


def test_contributions_to_an_embedding_follow_the_plain_formula():
    found = attributed("mean", COUNTS.loc[["s1"]].rename(index={"s1": "new"}))
    classifier = fitted("mean")[0].view(FeatureClassifier)
    lasso, space = classifier.model, classifier.origin
    own = pd.DataFrame({f: pd.Series(plain_kmers(x, 6)).value_counts() for f, x in GENES.items()})
    given = (own.reindex(MODEL.kmers).fillna(0) * COUNTS.loc["s1"]).to_numpy()
    vectors = MODEL.vectors * space.weights[:, None]
    vectors = vectors - np.outer(vectors @ space.components[0], space.components[0])
    expected = given.T / given.sum() @ (vectors[:, lasso.selected] - lasso.means)
    expected = expected @ lasso.coefficients
    expected -= expected.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(found.of_sample(0), expected, atol=1e-3)


def test_a_training_sample_has_both_its_id_and_its_counts():
    counts = COUNTS.iloc[:6].copy()
    counts.loc["s1", "f7"] += 1
    folds = attributed("samples", counts).samples["fold"]
    assert folds.index[folds == NEW].tolist() == ["s1"]


def test_what_a_sample_lacks_has_a_contribution():
    found = attributed("samples", COUNTS.loc[["s1"]].drop(columns="f1").set_axis(["new"]))
    assert found.table.sequences.ids[-1].startswith("training:")
    assert found.of_sample(0)[-1, found.classes.index(CLASSES[1])] < 0


def test_effects_are_plain_differences_of_class_means():
    found = attributed("samples")
    tables = effects(found, pd.Series(list(GENES))).tables
    parts = np.array([found.of_sample(row) for row in range(36)])
    for i, name in enumerate(found.classes):
        leads = parts[..., i] - np.delete(parts, i, axis=2).mean(axis=2)
        means = pd.DataFrame(leads, IDS, list(GENES)).groupby(LABELS).mean()
        expected, table = means.loc[name] - means.drop(name).mean(), tables[name]
        np.testing.assert_allclose(table["effect"], expected[table.index], atol=1e-4)
        assert table.index[0] == f"f{CLASSES.index(name)}"
        assert table.iloc[0][["direction", "holds", "folds"]].tolist() == ["more", True, 1], (
            table.iloc[0]
        )
        assert not table["holds"][["f4", "f5", "f6", "f7"]].any()


def test_the_test_of_abundance_allows_for_groups_studies_and_multiplicity(rng):
    groups = np.repeat(np.arange(24), rng.integers(1, 6, 24))
    studies, rows, alarms, hits = groups % 2, np.arange(groups.size), 0, 0
    for _ in range(40):
        ill = (rng.random(24) < 0.25 + 0.5 * (np.arange(24) % 2))[groups]
        design = pd.DataFrame({"truth": np.where(ill, "a", "b"), "group": groups, "study": studies})
        values = rng.normal(size=(24, 30))[groups] + 3 * studies[:, None]
        contrasts = Contrasts(design, rows, ("a", "b"), "")
        alarms += contrasts.p_values(sparse.csr_array(values))["a"].min() <= 0.05
        values[:, 0] += 5 * ill
        hits += contrasts.p_values(sparse.csr_array(values))["a"][0] <= 0.05
    assert alarms <= 4 and hits >= 36


def test_a_reader_follows_a_mistake_from_the_report_to_its_organism():
    classifier = fitted("samples")[0]
    with open_page(actions.report(classifier).visualization) as report:
        mistakes = report.table("misclassified-samples")
    assert mistakes["sample-id"].tolist() == ["s9"]
    explanation = actions.explain(classifier, **study(), taxonomy=taxonomy(), sample_ids=["001"])
    with open_page(explanation.visualization, framed=True, webgl=False) as page:
        assert page.tab.locator("b, i").count() == 0 and "1 misclassified" in page.text
        listed = page.table("misclassified-samples")
        pd.testing.assert_frame_equal(listed[list(mistakes)], mistakes)
        assert listed["misled most by"].tolist() == [f"'{GENERA[2]}"]

        page.tab.click("#misclassified-samples a.choice")
        page.wait()
        assert page.chosen("Sample") == f"s9: {CLASSES[0]}, misclassified as {CLASSES[2]}"
        bars = page.table("the-taxa-that-decide").set_index("sample-id").loc["s9"]
        held_out = frame(fitted("samples")[1]).loc["s9"]
        lead = np.log(held_out[f"p_{CLASSES[2]}"] / held_out[f"p_{CLASSES[0]}"])
        assert bars["contribution"].sum() == pytest.approx(lead, abs=1e-3)
        assert set(bars["favours"]) | set(bars["against"]) == {CLASSES[0], f"'{CLASSES[2]}"}
        row = bars["name"].tolist().index(f"'{GENERA[2]}")
        label = page.hover("the-taxa-that-decide", bars["contribution"].iloc[row] / 2, row)
        assert any(line.startswith(GENERA[2]) for line in label)
        name, content = page.download("the-taxa-that-decide", "tsv")
        assert "s9" in name and b"\n001\t" not in content
        page.go(-1)
        assert page.chosen("Sample").startswith("001")
        assert (
            f">f2\n{GENES['f2']}\n" in (page.folder / "tables/deciding-sequences.fasta").read_text()
        )

        places = page.table("where-the-top-k-mers-lie").replace("'=1+1", "=1+1")
        genes = dict(zip(GENERA, GENES.values(), strict=True))
        assert set(places["class"]) == set(CLASSES)
        for place in places.itertuples():
            near = genes[place.taxon][place.position - 1 :][: len(place.kmer) + 1]
            assert place.kmer in near or revcomp(place.kmer) in near


def test_a_regressor_of_several_studies_with_a_failed_library():
    counts = pd.concat([COUNTS, (COUNTS.iloc[:1] * 0 + 1).set_axis(["failed"])])
    ages = np.log(counts["f0"]) * 10
    inputs = study() | {"table": table_artifact(counts)}
    studies = column(STUDIES.reindex(counts.index, fill_value="west"), "study")
    regressor, held_out = actions.fit_regressor(
        **inputs, metadata=column(ages, "age"), study=studies, compare=False
    )
    with open_page(actions.explain(regressor, **inputs, taxonomy=taxonomy()).visualization) as page:
        assert "More abundant as age rises" in page.text and "1 unassigned" in page.text
        assert page.table("unassigned-samples")["sample-id"].tolist() == ["failed"]
        by_study = page.table("effects-study-by-study").iloc[0]
        assert by_study["taxon"] == GENERA[0] and (by_study[["north", "south", "west"]] > 0).all()
        sums = page.table("the-taxa-that-decide").groupby("sample-id")["contribution"].sum()
    expected = frame(held_out)["prediction"] - ages[IDS].mean()
    np.testing.assert_allclose(sums[expected.index], expected, atol=1e-3)
    assert frame(actions.rank_features(regressor, **inputs).effects).index[0] == "f0"


def test_ranked_features_are_metadata():
    ranked = actions.rank_features(fitted("table")[0], **study(), taxonomy=taxonomy()).effects
    assert frame(ranked).loc["f1", ["DNA", f"direction_{CLASSES[1]}"]].tolist() == [
        GENES["f1"],
        "more",
    ]
    # This is how `feature-table filter-features` selects.
    assert ranked.view(rachis.Metadata).get_ids(where="rank <= 3") == {"f0", "f1", "f2"}


def test_nothing_holds_under_random_labels(tmp_path, rng):
    labels = column(pd.Series(rng.permutation(LABELS), IDS))
    classifier = actions.fit_auto(**study(), metadata=labels, cv=3, compare=False)[0]
    text, table = exported(actions.explain(classifier, **study(), max_samples=3), tmp_path)
    assert "No effect holds" in text and not table("top-sequences")["holds"].any()
    assert "No sequence gets a name" in text and "3 of the 36 samples" in text


def test_the_reads_of_one_new_sample(tmp_path):
    reads = {"new": [GENES[x] for x, n in COUNTS.loc["001"].items() for _ in range(n)], "empty": []}
    results = actions.explain(fitted("mean")[0], reads_artifact(reads), model=model())
    text, table = exported(results, tmp_path)
    assert table("predictions")[["sample-id", "prediction"]].values.tolist() == [
        ["new", CLASSES[1]]
    ]
    assert GENES["f1"] in table("deciding-sequences")["DNA"].tolist()
    assert table("samples-left-out").values.tolist() == [["empty", "no reads"]]
    assert "there are no effects" in text


def test_raw_reads_are_named_from_the_atlas_and_held_out(tmp_path):
    reads = examples.READS.make()
    sites = rachis.Metadata.load(str(examples.FOLDER / "metadata.tsv")).get_column("body-site")
    classifier = actions.fit_auto(reads, sites, cv=2, compare=False)[0]
    text, table = exported(actions.explain(classifier, reads, max_samples=1), tmp_path)
    taxa = table("top-taxa").query("rank == 'genus' and `class` == 'gut' and direction == 'more'")
    assert taxa["taxon"].iloc[0] == "Bacteroides"
    assert "Names come from" in text and "the model that held it out" in text


@pytest.mark.parametrize(
    ("name", "kind"), [("blend", "KmerSequenceClassifier"), ("lasso", "KmerFeatureClassifier")]
)
def test_a_version_1_classifier(name, kind, tmp_path):
    def stored(kind, name):
        return rachis.Artifact.import_data(kind, str(Path(__file__).parent / "stored/1" / name))

    classifier = stored(kind, name)
    inputs = {"sequences": examples.ASVS.make(), "table": examples.TABLE.make()}
    inputs |= {"taxonomy": examples.TAXONOMY.make(), "model": stored("KmerEmbeddingModel", "model")}
    text, table = exported(actions.explain(classifier, **inputs, max_samples=2), tmp_path)
    record = classifier.view(SequenceModel if name == "blend" else FeatureClassifier)
    listed = table("predictions").set_index("sample-id")["prediction"]
    assert listed.to_dict() == record.validation.predictions["prediction"].to_dict()
    assert "cannot be refitted" in text


def test_a_lasso_says_when_the_samples_are_not_those_of_training():
    classifier = fitted("table")[0].view(FeatureClassifier)
    others = replace(samples(), ids=tuple(np.roll(IDS, 1)))
    assert not attribute(lasso_explainer(classifier, others, MODEL)).reproduced


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"model": None}, "made with another model"),
        (lambda: {"table": None}, "Add their feature table"),
        (lambda: {"sample_ids": ["s1", "nope"]}, "not among the samples: nope"),
        (lambda: {"taxonomy": taxonomy(list("abcdefgh"))}, "None of the 8 features"),
        (lambda: {"metadata": column(LABELS.str.upper() + "!")}, "one of the classifier's classes"),
        (lambda: {"groups": column(STUDIES)}, "goes with `metadata`"),
        (
            lambda: {"classifier": actions.fit_dectico(features("mean"), column(LABELS), cv=2)[0]},
            "is not linear",
        ),
        (
            lambda: (
                {"classifier": fitted("table")[0], "table": None}
                | {"sequences": reads_artifact({"a": [GENES["f0"]]})}
            ),
            "a table of other features",
        ),
    ],
)
def test_explain_refuses(change, message):
    with pytest.raises(ValueError, match=message):
        actions.explain(
            **{"classifier": fitted("mean")[0], "model": model(), **study(), **change()}
        )
