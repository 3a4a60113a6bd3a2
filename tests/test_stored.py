"""Artifacts of every released format version still open, and still give what they gave.

Each folder of tests/stored/VERSION is the data directory of one artifact. Never rewrite them.
"""

import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import rachis
from rachis.plugin import ValidationError
from rachis.plugins import kmer_embed

from helpers import frame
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
    "blend": "KmerSequenceClassifier",
    "lasso-predictions": "SampleData[KmerPredictions]",
    "kmer-lasso-predictions": "SampleData[KmerPredictions]",
    "dectico-predictions": "SampleData[KmerPredictions]",
    "blend-predictions": "SampleData[KmerPredictions]",
    "transfer-predictions": "SampleData[KmerPredictions]",
    "shard-counts": "KmerShardCounts",
    "shard-profile": "KmerShardProfile",
}
INPUTS = {"sequences": "FeatureData[Sequence]", "table": "FeatureTable[Frequency]"}
methods = kmer_embed.methods


@pytest.fixture(scope="module", params=sorted(path.name for path in STORED.iterdir()))
def stored(request):
    folder = STORED / request.param
    return cache(lambda name: rachis.Artifact.import_data((TYPES | INPUTS)[name], folder / name))


def assert_same(found, expected):
    pd.testing.assert_frame_equal(frame(found), frame(expected), rtol=1e-4, atol=1e-5)


def test_every_type_has_a_stored_artifact():
    registered = {
        str(x) for record in plugin.artifact_classes.values() for x in record.semantic_type
    }
    assert registered == set(TYPES.values())


@pytest.mark.parametrize("name", TYPES)
def test_it_opens(stored, name):
    stored(name).validate("max")
    assert str(stored(name).type) == TYPES[name]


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


@pytest.mark.parametrize("name", ["blend", "transfer"])
def test_the_sequence_classifier_predicts_the_same(stored, name):
    inputs = map(stored, ("blend", "sequences", "table"))
    found = methods.predict_samples(*inputs, new_study=name == "transfer").predictions
    assert_same(found, stored(f"{name}-predictions"))


@pytest.mark.parametrize("name", ["lasso", "dectico", "blend"])
def test_classifiers_still_report(stored, name):
    page = kmer_embed.visualizers.report(stored(name)).visualization.get_index_paths(False)["html"]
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
