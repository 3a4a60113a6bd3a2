"""Artifacts of every released format version still open, and still give what they gave.

Each folder of tests/stored/VERSION is the data directory of one artifact. Never rewrite them.
Version 3 has only the artifacts whose records differ from those of version 2.
"""

import shutil
from dataclasses import fields
from functools import cache, partial
from pathlib import Path

import pandas as pd
import pytest
import rachis
from rachis.plugin import ValidationError
from rachis.plugins import kmer_embed

from helpers import frame
from q2_kmer_embed import Settings
from q2_kmer_embed.plugin.registry import plugin

STORED = Path(__file__).parent / "stored"
TYPES = {
    "model": "KmerEmbeddingModel",
    "sequence-embedding": "FeatureData[KmerEmbedding]",
    "centroids": "FeatureData[KmerEmbedding]",
    "sample-embedding": "SampleData[KmerEmbedding]",
    "ico": "SampleData[ICOFeatures]",
    "sequence-stats": "FeatureData[KmerStats]",
    "sample-stats": "SampleData[KmerStats]",
    "lasso": "KmerFeatureClassifier",
    "kmer-lasso": "KmerFeatureClassifier",
    "dectico": "KmerFeatureClassifier",
    "lasso-predictions": "SampleData[KmerPredictions]",
    "kmer-lasso-predictions": "SampleData[KmerPredictions]",
    "dectico-predictions": "SampleData[KmerPredictions]",
    "shard-counts": "KmerShardCounts",
    "shard-profile": "KmerShardProfile",
}
ONLY_IN = {
    "1": {
        "blend": "KmerSequenceClassifier",
        "blend-predictions": "SampleData[KmerPredictions]",
        "transfer-predictions": "SampleData[KmerPredictions]",
    },
    "2": {
        "ridge": "KmerSequenceClassifier",
        "ridge-predictions": "SampleData[KmerPredictions]",
        "refitted-predictions": "SampleData[KmerPredictions]",
        "regressor": "KmerSequenceRegressor",
        "regressor-predictions": "SampleData[KmerPredictions]",
        "atlas": "KmerAtlas",
        "effects": "FeatureData[KmerEffects]",
    },
}
ALL = TYPES | ONLY_IN["1"] | ONLY_IN["2"]
EVERY_ARTIFACT = [(version, name) for version, own in ONLY_IN.items() for name in TYPES | own]
EVERY_ARTIFACT += [("3", path.name) for path in sorted((STORED / "3").iterdir())]
INPUTS = {"sequences": "FeatureData[Sequence]", "table": "FeatureTable[Frequency]"}
methods = kmer_embed.methods


@cache
def opened(version, name):
    if version == "3" and (version, name) not in EVERY_ARTIFACT:
        return opened("2", name)
    return rachis.Artifact.import_data((ALL | INPUTS)[name], STORED / version / name)


@pytest.fixture(params=sorted(path.name for path in STORED.iterdir()))
def stored(request):
    return partial(opened, request.param)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(frame(found), frame(expected), rtol=1e-4, atol=1e-5)


def test_every_type_has_a_stored_artifact():
    registered = {
        str(x) for record in plugin.artifact_classes.values() for x in record.semantic_type
    }
    assert registered == set((TYPES | ONLY_IN["2"]).values())


@pytest.mark.parametrize(("version", "name"), EVERY_ARTIFACT)
def test_it_opens(version, name):
    opened(version, name).validate("max")
    assert str(opened(version, name).type) == ALL[name]


def test_features_land_where_they_did(stored):
    study, model = (stored("sequences"), stored("table")), stored("model")
    for action, name in [
        (methods.embed_sequences, "sequence-embedding"),
        (methods.embed_samples, "sample-embedding"),
    ]:
        assert_same(action(*study, model, stored(name)).embedding, stored(name))
    assert_same(methods.compute_ico(*study, kmer_size=3).ico, stored("ico"))


@pytest.mark.parametrize("name", ["lasso", "kmer-lasso", "dectico"])
def test_feature_classifiers_predict_the_same(stored, name):
    if name == "kmer-lasso":
        features = methods.count_kmers(stored("sequences"), stored("table"), 4).kmer_table
    else:
        features = stored("ico" if name == "dectico" else "sample-embedding")
    assert_same(methods.predict(stored(name), features).predictions, stored(f"{name}-predictions"))


@pytest.mark.parametrize(
    ("version", "name", "new_study", "expected"),
    [
        ("1", "blend", False, "blend"),
        ("2", "ridge", False, "ridge"),
        ("2", "ridge", True, "refitted"),
        ("2", "regressor", False, "regressor"),
        ("3", "ridge", False, "ridge"),
        ("3", "ridge", True, "refitted"),
    ],
)
def test_models_of_sequences_predict_the_same(version, name, new_study, expected):
    inputs = (opened(version, x) for x in (name, "sequences", "table"))
    found = methods.predict_samples(*inputs, new_study=new_study).predictions
    assert_same(found, opened(version, f"{expected}-predictions"))


def test_a_blend_cannot_be_refitted_so_it_makes_the_same_calls_or_none():
    blend, sequences, table = (opened("1", x) for x in ("blend", "sequences", "table"))
    found = frame(methods.predict_samples(blend, sequences, table, new_study=True).predictions)
    assert found["prediction"].equals(frame(opened("1", "transfer-predictions"))["prediction"])
    shorter = sequences.view(pd.Series).map(lambda dna: dna[:70])
    shorter = rachis.Artifact.import_data(INPUTS["sequences"], shorter)
    found = frame(methods.predict_samples(blend, shorter, table).predictions)
    assert set(found["prediction"]) == {"Unassigned"}


@pytest.mark.parametrize("version", "23")
def test_a_stored_model_does_not_depend_on_the_constants_of_the_code(monkeypatch, version):
    monkeypatch.setattr(Settings.__init__, "__defaults__", (7,) * len(fields(Settings)))
    inputs = (opened(version, x) for x in ("ridge", "sequences", "table"))
    found = methods.predict_samples(*inputs, new_study=True).predictions
    assert_same(found, opened(version, "refitted-predictions"))


@pytest.mark.parametrize(
    ("version", "name"),
    [x for x in EVERY_ARTIFACT if ALL[x[1]].endswith("Classifier") and x[1] != "kmer-lasso"],
)
def test_classifiers_still_report(version, name):
    report = kmer_embed.visualizers.report(opened(version, name)).visualization
    page = report.get_index_paths(False)["html"]
    assert "Balanced accuracy" in Path(page).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", TYPES)
def test_a_damaged_or_newer_copy_is_refused(tmp_path, name):
    copy = shutil.copytree(STORED / "1" / name, tmp_path / name)
    largest = max(copy.glob("*.[nt]??"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-1])
    with pytest.raises(ValidationError, match="fails its checksum"):
        rachis.Artifact.import_data(TYPES[name], copy)
    manifest = copy / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(ValidationError, match="Upgrade the plugin"):
        rachis.Artifact.import_data(TYPES[name], copy)
