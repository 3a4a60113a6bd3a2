"""The pages of `explore`, `evaluate-taxonomy` and `summarize-model`, in Chromium."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed
from scipy.spatial.distance import cdist, pdist

from browser import MARKUP, open_page
from helpers import mutate, random_dna, sequences_artifact, table_artifact
from q2_kmer_embed.atlas.building import build_atlas
from q2_kmer_embed.ordination import taxonomy_agreement
from q2_kmer_embed.reports import explore as explore_page
from q2_kmer_embed.reports import model as model_page
from q2_kmer_embed.reports.maps import Mapper, scatter
from q2_kmer_embed.reports.taxonomy import write_evaluation
from q2_kmer_embed.representations.records import Embedding, FeatureMatrix
from q2_kmer_embed.representations.space import IcoSettings, Space
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.skipgram.model import KmerModel

# A semicolon would end a name in a lineage.
GENERA = [name.replace(";", "") for name in MARKUP]
SPACE = Space("model", 1e-5, "mean", "auto", None, np.ones(1), np.empty((0, 8)))


def embedding_of(ids, vectors, **fields):
    return Embedding(tuple(ids), vectors.astype(np.float32), np.ones(len(ids)), SPACE, **fields)


def download(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.tsv", sep="\t")


def html(folder):
    return (folder / "index.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def genes():
    """Two families of two genera of six; the first has no lineage, and the second no genus."""
    rng = np.random.default_rng(0)
    families = [random_dna(rng, 150) for _ in range(2)]
    genera = [mutate(rng, family, 0.1) for family in families for _ in range(2)]
    texts = {f"s{i}": mutate(rng, genera[i // 6], 0.01) for i in range(24)}
    lineages = {f"s{i}": f"k__B; f__F{i // 12}; g__{GENERA[i // 6]}" for i in range(2, 24)}
    vectors = 3 + np.eye(8)[np.arange(24) // 6] + rng.normal(0, 0.05, (24, 8))
    fit = np.where(np.arange(24) < 3, -1.0, 2.0)
    embedding = embedding_of(texts, vectors, fit=fit, dropped={"<b>short</b>": "no k-mers"})
    return embedding, texts, pd.Series({"s1": "k__B; f__F0; g__"} | lineages, name="Taxon")


def artifacts(embedding, lineages):
    taxonomy = lineages.rename_axis("Feature ID")
    return (
        rachis.Artifact.import_data("FeatureData[KmerEmbedding]", embedding),
        rachis.Artifact.import_data("FeatureData[Taxonomy]", taxonomy),
    )


def test_explore_sequences(genes):
    embedding, _, lineages = genes
    columns = {"genus": MARKUP * 5, MARKUP[0]: [1, 2] * 10, "pH": [np.nan, *np.linspace(4, 9, 19)]}
    metadata = rachis.Metadata(pd.DataFrame(columns, pd.Index(embedding.ids[4:], name="id")))
    (result,) = kmer_embed.visualizers.explore(*artifacts(embedding, lineages), metadata)
    with open_page(result) as page:
        assert page.charts == [
            "t-sne-map",
            "genera-within-a-family",
            "cosine-similarity-between-pairs",
        ]
        for words in (
            "4 of 24 ids are not in the metadata (s0, s1, s2, s3)",
            "1 of 24 sequences have no taxonomy",
            "Poor fit to the model: 3 of 24 vectors",
            "<b>short</b>",
        ):
            assert words in page.text
        assert {*GENERA, "no value"} <= set(page.chart_text("t-sne-map"))
        page.choose("Colour by", MARKUP[0])
        sizes = {trace["name"]: len(trace["x"]) for trace in page.traces("t-sne-map")}
        assert sizes == {"no value": 4, "1": 10, "2": 10}
        page.choose("Colour by", "pH")
        assert page.traces("t-sne-map")[1]["marker"]["color"][-1] == 9
        page.choose("Colour by", "genus (2)")
        page.choose("Family", "F0 (10 sequences)")
        # Six by their lineage, and four more by their metadata.
        assert page.search(GENERA[2]) == ["t-SNE map: 10"]
        name, content = page.download("genera-within-a-family", "tsv")
        assert name == "genera-within-a-family_Family-F0-10-sequences.tsv"
        assert set(pd.read_csv(io.BytesIO(content), sep="\t")["family"]) == {"F0"}
        assert set(MARKUP[:2]) <= set(page.chart_text("genera-within-a-family"))
        assert "'=1+1" in set(page.table("t-sne-map")["genus"])

        vectors = embedding.vectors.astype(float)
        common = np.linalg.svd(vectors)[2][:1]
        shares = page.table("cosine-similarity-between-pairs").set_index("Cosine similarity")
        stages = {
            "Before denoising": vectors,
            "After denoising": vectors - vectors @ common.T @ common,
        }
        for name, values in stages.items():
            mean = 1 - pdist(values, "cosine").mean()
            assert shares[name] @ shares.index == pytest.approx(mean, abs=0.012)


def test_explore_names_sequences_from_an_atlas(genes, tmp_path):
    embedding, texts, lineages = genes
    embedded, _ = artifacts(embedding, lineages)
    known = ("s2", "s6", "s12")
    reference = NamedSequences(known, SequenceBatch.of(texts[name] for name in known))

    def run(texts, names=lineages):
        atlas = rachis.Artifact.import_data("KmerAtlas", build_atlas(reference, names))
        sequences = sequences_artifact(dict(reversed(texts.items())))
        (result,) = kmer_embed.visualizers.explore(
            embedded, method="pca", sequences=sequences, atlas=atlas
        )
        result.export_data(tmp_path)
        return download(tmp_path, "pca-map").set_index("id")

    rng = np.random.default_rng(1)
    strangers = {name: random_dna(rng, 150) for name in texts}
    points = run(strangers | dict(list(texts.items())[:18]))
    assert points["family"].dropna().tolist() == ["F0"] * 12 + ["F1"] * 6
    assert points["genus"]["s6"] == GENERA[1]
    assert "Names come from your atlas" in html(tmp_path) and "names 18 of 24" in html(tmp_path)
    assert "genus" not in run(strangers) and "No sequence gets a name" in html(tmp_path)
    with pytest.raises(ValueError, match="atlas has no taxonomy"):
        run(texts, None)
    with pytest.raises(ValueError, match="23 of 24 points are not in `sequences`"):
        run({"s0": texts["s0"]})


def test_the_finest_ranks_stand_in_for_family_and_genus(genes, tmp_path, monkeypatch):
    embedding, _, lineages = genes
    levels = {"level 1": ["a"] * 24, "level 2": [*"bc"] * 12}
    monkeypatch.setattr(explore_page, "split_ranks", lambda _, ids: pd.DataFrame(levels, ids))
    explore(tmp_path, embedding.matrix(), lineages)
    assert download(tmp_path, "taxa-within-one-level-1")["level 2"].tolist() == levels["level 2"]


def explore(folder, features, lineages=None, metadata=None, most=100, method="pca", denoise=True):
    explore_page.write_exploration(
        folder, features, lineages, metadata, "clr", denoise, most, Mapper(method)
    )


def test_explore_says_what_it_leaves_out(genes, tmp_path, monkeypatch):
    monkeypatch.setattr(explore_page, "_MOST_CELLS", 20)
    embedding = replace(genes[0], space=replace(SPACE, components=np.eye(8)[:1]))
    columns = {"barcode": embedding.ids, "a": ["x", "y"] * 12, "b": ["x", "y", "z"] * 8}
    explore(tmp_path, embedding.matrix(), None, pd.DataFrame(columns, embedding.ids), most=10)
    for words in ("A random 10 of the 24 points", "not offered (barcode)", "is denoised"):
        assert words in html(tmp_path)
    assert download(tmp_path, "pca-map").shape == (10, 6)
    drawn = set(download(tmp_path, "pca-map")["id"])
    with open_page(tmp_path, fragment=f"#search={min(drawn)}") as page:
        assert "PCA map: 1" in page.text
        (answer,) = page.search(max(set(embedding.ids) - drawn))
        assert answer.startswith("Nothing that this page shows matches")


@pytest.mark.parametrize("denoise", [True, False])
def test_explore_maps_the_vectors_before_or_after_denoising(rng, tmp_path, denoise):
    vectors = np.pad(5 + rng.normal(size=(9, 2)), ((0, 0), (0, 6)))
    explore(tmp_path, embedding_of("abcdefghi", vectors).matrix(), denoise=denoise)
    expected = vectors @ np.linalg.svd(vectors)[2][int(denoise) :].T
    places = download(tmp_path, "pca-map").iloc[:, 1:]
    np.testing.assert_allclose(pdist(places), pdist(expected), atol=1e-5)


def test_the_largest_groups_get_a_hue_each():
    labels = pd.Series([*"abcdefghij", *"jjaa", None])
    figure = scatter(pd.DataFrame({"x": range(15), "y": 0}), labels)
    styles = {group["name"]: group["marker"] for group in figure.traces[0]["split"]["groups"]}
    assert styles["a"]["symbol"] == styles["j"]["symbol"] == "circle"
    assert styles["a"]["color"] != styles["j"]["color"]


def test_explore_a_table_lists_its_empty_sample(tmp_path):
    counts = pd.DataFrame([[1, 1], [0, 0], [5, 0]], ["a", "b", "c"], ["f", "g"])
    kmer_embed.visualizers.explore(table_artifact(counts))[0].export_data(tmp_path)
    assert download(tmp_path, "t-sne-map")["id"].tolist() == ["a", "c"]
    assert download(tmp_path, "left-out").to_numpy().tolist() == [["b", "no reads"]]


@pytest.mark.parametrize("method", ["pca", "tsne", "ica"])
def test_explore_two_parallel_vectors(tmp_path, method):
    explore(tmp_path, embedding_of("ab", np.outer([1, 2], np.ones(8))).matrix(), method=method)
    assert download(tmp_path, "cosine-similarity-between-pairs").shape[1] == 2


def test_explore_refuses_inputs_that_do_not_match(genes, tmp_path):
    embedding, _, lineages = genes
    with pytest.raises(ValueError, match=r"None of the 24 ids .* is in the metadata"):
        explore(tmp_path, embedding.matrix(), metadata=pd.DataFrame({"a": [1.0]}, ["other"]))
    with pytest.raises(ValueError, match=r"None of the 24 features .* is in the taxonomy"):
        explore(tmp_path, embedding.matrix(), lineages.add_prefix("x"))
    ico = FeatureMatrix(("a", "b"), ("x", "y"), np.eye(2), IcoSettings(4, "block", None))
    with pytest.raises(ValueError, match="these features are of samples"):
        explore(tmp_path, ico, lineages)


def test_evaluate_taxonomy(genes):
    embedding, texts, lineages = genes
    embedded, taxonomy = artifacts(embedding, lineages)
    sequences = sequences_artifact({"extra": "ACGT"} | dict(reversed(texts.items())))
    (result,) = kmer_embed.visualizers.evaluate_taxonomy(embedded, sequences, taxonomy)
    with open_page(result) as page:
        assert len(page.charts) == 6
        for words in ("1 sequence(s) have no taxonomy", "left out: domain", "not denoised"):
            assert words in page.text
        scores = page.table("cluster-scores").query("Rank == 'genus'")
        assert scores[["Sequences", "Taxa", "ARI"]].to_numpy().tolist() == [[22, 4, 1]] * 2
        assert page.table("at-each-rank")["Rank"].tolist() == ["family", "genus"]
        assert "mean of family to genus" in page.text
        assert "Rank: genus" in page.hover("k-means-against-each-rank", 1, 1)
        page.choose("Score", "Completeness")
        assert "Completeness" in page.chart_text("k-means-against-each-rank")
        page.choose("Vectors", "6-mer frequencies")
        assert set(GENERA) <= set(page.chart_text("map-6-mer-frequencies"))
        pair = page.table("cosine-against-identity").iloc[-1]
        same = np.mean([a == b for a, b in zip(texts[pair.First], texts[pair.Second], strict=True)])
        assert pair["Alignment identity"] == pytest.approx(same, abs=0.01)


def evaluate(folder, embedding, texts, lineages, most=100):
    sequences = NamedSequences(tuple(texts), SequenceBatch.of(texts.values()))
    write_evaluation(folder, embedding, sequences, lineages, most, 10, Mapper("tsne"))


def test_evaluate_taxonomy_at_its_limits(genes, tmp_path, monkeypatch):
    embedding, texts, lineages = genes
    three = embedding_of(["s2", "s3", "s20"], np.ones((3, 8)))
    evaluate(tmp_path, three, texts, lineages)
    assert download(tmp_path, "cluster-scores")["ARI"].tolist() == [0, 1, 0, 1]
    monkeypatch.setattr(taxonomy_agreement, "LONGEST_ALIGNED", 100)
    evaluate(tmp_path, embedding, texts, lineages, most=12)
    assert "a random 12 of the 23" in html(tmp_path) and "no pairs to compare" in html(tmp_path)


def test_evaluate_taxonomy_refusals(genes, tmp_path):
    embedding, texts, lineages = genes
    with pytest.raises(ValueError, match=r"23 of 24 embedded features are not in `sequences` \(s1"):
        evaluate(tmp_path, embedding, {"s0": texts["s0"]}, lineages)
    with pytest.raises(ValueError, match="nothing to compare"):
        evaluate(tmp_path, embedding, texts, pd.Series("k__B", lineages.index))


@pytest.fixture
def model(rng):
    """All 4-mers but TTTT."""
    history = pd.DataFrame({"epoch": [0.5, 1.0], "loss": [3.0, 2.5]})
    vectors = rng.normal(size=(255, 8)).astype(np.float16)
    codes, counts = np.arange(255, dtype=np.uint32), np.arange(1, 256)
    return KmerModel(4, codes, vectors, counts, {"window": 37}, history)


def test_summarize_model(model):
    artifact = rachis.Artifact.import_data("KmerEmbeddingModel", model)
    (result,) = kmer_embed.visualizers.summarize_model(artifact, ["aaac", "UUUG", "TTTT"], 3)
    with open_page(result) as page:
        assert "not in the vocabulary: TTTT" in page.text and "window\n37" in page.text
        assert page.traces("loss-curve")[0]["y"] == [3, 2.5]
        nearest = cdist(model.vectors[[1, 254]], model.vectors, "cosine").argsort()[:, 1:4]
        expected = [model.kmers[row] for row in nearest.ravel()]
        assert page.table("nearest-neighbours")["Neighbour"].tolist() == expected
        page.choose("Mark", "TTTG")
        page.choose("Colour by", "GC content")
        cloud, variants, neighbours, own = page.traces("map-of-the-k-mers")
        one_off = {kmer for kmer in model.kmers if sum(map(str.__ne__, kmer, "TTTG")) == 1}
        assert set(variants["hovertext"]) == one_off and neighbours["hovertext"] == expected[3:]
        assert own["x"] == [cloud["x"][cloud["hovertext"].index("TTTG")]]
        # Anywhere on the star, although the cloud has a smaller point under it.
        left, right, *_ = page.view("map-of-the-k-mers")
        for pixels in (-7, 0, 7):
            x = own["x"][0] + pixels * (right - left) / 1100
            assert set(page.hover("map-of-the-k-mers", x, own["y"][0])) == {"TTTG"}


@pytest.mark.parametrize(
    ("losses", "words"),
    [
        ([3, 2, 1.99], "had converged: over its second half the held-out loss fell by 0.5%"),
        ([3, 2, 1.5], "fell by 25.0%.*more `epochs`"),
        ([3, 2, 2.2], "not converged.*rose by 10.0%.*fewer `epochs`"),
    ],
)
def test_convergence_is_judged_by_the_second_half(losses, words):
    history = pd.DataFrame({"epoch": [1, 2, 4], "loss": losses})
    assert re.search(words, model_page.convergence(history).text)


def test_summarize_imported_large_and_tiny_models(model, tmp_path, monkeypatch):
    monkeypatch.setattr(model_page, "_MAPPED", 50)
    model_page.write_summary(tmp_path, replace(model, counts=None, history=None), ["TTTT"], 5, 0)
    assert "no loss curve" in html(tmp_path) and "A random 50 of the 255" in html(tmp_path)
    for size in (1, 2):
        model_page.write_summary(
            tmp_path, KmerModel(4, model.codes[:size], model.vectors[:size]), (), 5, 0
        )
        assert len(download(tmp_path, "nearest-neighbours")) == size - 1
    with pytest.raises(ValueError, match=r"not 4-mers of A, C, G and T: ACG, ACGN"):
        model_page.write_summary(tmp_path, model, ["ACG", "ACGN"], 5, 0)


def test_relation_between_kmers():
    found = [model_page.relation("AACCGG", other) for other in ("CCGGTA", "TAACCG", "AATCGA")]
    assert found == ["overlaps, 2 to the right", "overlaps, 1 to the left", "differs at 2 of 6"]
