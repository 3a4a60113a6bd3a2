"""Results go on into other plugins, and the plugin follows the types that q2-types has."""

import json
import subprocess
import sys
from contextlib import suppress

import biom
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed
from rachis.sdk import PluginManager

from helpers import frame
from q2_kmer_embed.plugin import examples
from q2_kmer_embed.plugin.types import Unconstrained

METADATA = rachis.Metadata.load(str(examples.FOLDER / "metadata.tsv"))
BODY_SITE = METADATA.get_column("body-site")

needs_unconstrained = pytest.mark.skipif(
    Unconstrained is None, reason="this q2-types has no FeatureTable[Unconstrained]"
)


def action_of(plugin, action):
    with suppress(KeyError):
        return PluginManager().plugins[plugin].actions[action]
    pytest.skip(f"q2-{plugin} is not installed")


def page_text(visualization, folder, name="index.html"):
    visualization.export_data(folder)
    return (folder / name).read_text("utf-8")


def test_emperor_plots_a_projection(tmp_path):
    plot = action_of("emperor", "plot")
    (projection,) = kmer_embed.actions.project(examples.SAMPLES.make())
    page = page_text(plot(projection, METADATA).visualization, tmp_path, "emperor.html")
    assert [sample for sample in METADATA.ids if f'"{sample}"' not in page] == []


def test_metadata_tabulate_shows_predictions_and_stats_together(tmp_path):
    tabulate = action_of("metadata", "tabulate")
    predictions = examples.PREDICTIONS.make().view(rachis.Metadata)
    stats = kmer_embed.actions.count_kmers(examples.READS.make(), kmer_size=4).stats
    (shown,) = tabulate(predictions.merge(stats.view(rachis.Metadata)))
    assert "p_tongue" in page_text(shown, tmp_path)
    table = rachis.Metadata.load(str(tmp_path / "metadata.tsv")).to_dataframe()
    assert table["truth"].to_dict() == BODY_SITE.to_series().to_dict()
    assert set(table["reads"]) == {100}


def forest_accuracy(predictions):
    return (predictions == BODY_SITE.to_series()[predictions.index]).mean()


def test_sample_classifier_learns_from_a_kmer_table():
    classify = action_of("sample-classifier", "classify_samples_ncv")
    table = kmer_embed.actions.count_kmers(examples.READS.make(), kmer_size=4).kmer_table
    results = classify(table, BODY_SITE, cv=2, n_estimators=20, random_state=0)
    # Half of the samples are palms.
    assert forest_accuracy(results.predictions.view(pd.Series)) >= 0.75


@needs_unconstrained
@pytest.mark.parametrize(("data", "signed"), [(examples.SAMPLES, True), (examples.ICO, False)])
def test_a_table_keeps_every_dimension_and_its_sign(data, signed):
    (table,) = kmer_embed.actions.to_table(data.make())
    table.validate()
    expected = frame(data.make()).astype(float)
    assert str(table.type) == "FeatureTable[Unconstrained]"
    assert (expected < 0).any(axis=None) == signed
    pd.testing.assert_frame_equal(frame(table), expected, check_names=False, check_exact=True)


@needs_unconstrained
def test_the_forest_of_sample_classifier_sees_the_whole_embedding():
    """Its 2024.5 actions know no Unconstrained table, so this calls the function behind one."""
    classify = pytest.importorskip("q2_sample_classifier.classify")
    (table,) = kmer_embed.actions.to_table(examples.LOG_POOLED.make())
    predictions, importances, _ = classify.classify_samples_ncv(
        table.view(biom.Table), BODY_SITE, cv=2, n_estimators=20, random_state=0
    )
    assert set(importances.index) == set(frame(examples.LOG_POOLED.make()).columns)
    assert forest_accuracy(predictions) >= 0.75


LOAD_WITHOUT_NEWER_TYPES = """
import json
import q2_types.plugin_setup
from q2_types import feature_data, feature_table
for module in (feature_data, feature_table):
    for name in [name for name in vars(module) if name.startswith(("Linked", "Unconstrained"))]:
        delattr(module, name)
from q2_kmer_embed.plugin.plugin_setup import plugin
print(json.dumps({name: str(action.signature.inputs) for name, action in plugin.actions.items()}))
"""


def test_the_plugin_loads_where_q2_types_lacks_the_newer_types():
    command = [sys.executable, "-c", LOAD_WITHOUT_NEWER_TYPES]
    inputs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert set(inputs) == set(PluginManager().plugins["kmer-embed"].actions) - {"to_table"}
    assert "AlignedSequence" in inputs["embed_samples"]
    assert "LinkedSequence" not in inputs["embed_samples"]
