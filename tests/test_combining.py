"""Pooling, merging and filtering."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed

from helpers import as_table, column, frame, toy_model, toy_study
from q2_kmer_embed.models.predictions import prediction_table

methods = kmer_embed.methods
GROUPS = {"s0": 1, "s1": 2, "s2": 1, "s3": 2, "s4": np.nan}
METADATA = rachis.Metadata(column(GROUPS).to_dataframe())


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(2)
    genes, reads = toy_study(rng)
    model = rachis.Artifact.import_data("KmerEmbeddingModel", toy_model(rng, genes))

    def embed(reads=reads, **settings):
        return methods.embed_samples(**as_table(reads), model=model, **settings).embedding

    ico = methods.compute_ico(**as_table(reads), kmer_size=3).ico
    return SimpleNamespace(reads=reads, embed=embed, embedding=embed(), ico=ico)


def test_a_pool_is_the_embedding_of_all_its_reads(study):
    denoised, reads = methods.denoise(study.embedding).denoised, study.reads
    together = {"1": reads["s0"] + reads["s2"], "2": reads["s1"] + reads["s3"]}
    pooled = methods.pool(denoised, column(GROUPS)).pooled
    assert pooled.type == denoised.type
    expected = frame(study.embed(together, reference=denoised))
    pd.testing.assert_frame_equal(frame(pooled), expected, rtol=1e-4, atol=1e-9)


def test_logs_cannot_be_pooled(study):
    with pytest.raises(ValueError, match="log-pooled"):
        methods.pool(study.embed(pooling="log"), column(GROUPS))


@pytest.mark.parametrize("kind", ["embedding", "ico"])
def test_merging_undoes_filtering(study, kind):
    whole = getattr(study, kind)
    parts = [methods.filter(whole, METADATA, "label=1", flag).filtered for flag in (False, True)]
    assert list(frame(parts[0]).index) == ["s0", "s2"]
    merged = methods.merge(parts).merged
    assert merged.type == whole.type
    assert frame(merged).sort_index().equals(frame(whole))


def test_what_cannot_be_merged_or_filtered_is_refused(study):
    with pytest.raises(ValueError, match="5 ids are in more than one input"):
        methods.merge([study.ico, study.ico])
    with pytest.raises(ValueError, match="differ in the k-mer frequencies"):
        methods.merge([study.embedding, study.embed({"new": study.reads["s0"]})])
    with pytest.raises(ValueError, match="keeps none of the 5 ids"):
        methods.filter(study.ico, METADATA, "label=3")


@pytest.mark.parametrize("name", ["#1", "sample-id"])
def test_groups_that_cannot_be_ids_are_refused(study, name):
    with pytest.raises(ValueError, match=f"groups in 'label' become ids.*'{name}'"):
        methods.pool(study.embedding, column({**dict.fromkeys(GROUPS, "a"), "s0": name}))


def test_a_filter_does_not_pass_over_ids_in_another_spelling(study):
    def metadata(*ids):
        return rachis.Metadata(pd.DataFrame(index=pd.Index(ids, name="id")))

    for exclude_ids in (False, True):
        with pytest.raises(ValueError, match="case: 's1' and 'S1'"):
            methods.filter(study.ico, metadata("s0", "S1"), exclude_ids=exclude_ids)
    kept = methods.filter(study.ico, metadata("blank"), exclude_ids=True).filtered
    assert list(frame(kept).index) == list(GROUPS)


def predictions_of(classes):
    probabilities = np.eye(len(classes))[np.arange(5) % len(classes)]
    table = prediction_table(list(GROUPS), classes, probabilities).assign(fold_group="x")
    return rachis.Artifact.import_data("SampleData[KmerPredictions]", table)


def test_predictions_and_stats_merge_with_a_studys_metadata(study):
    ids = pd.Index(GROUPS, name="id")
    own = rachis.Metadata(pd.DataFrame({"group": list("aabbb"), "status": "ill"}, ids))
    stats = methods.compute_ico(**as_table(study.reads), kmer_size=2).stats
    merged = own.merge(*(x.view(rachis.Metadata) for x in (stats, predictions_of(["a", "b"]))))
    assert merged.get_ids("[group]='a' AND kmer_status='kept' AND p_b=1") == {"s1"}


def test_classes_that_differ_only_in_case_can_be_queried():
    metadata = predictions_of(["Gut", "gut", "gut_2"]).view(rachis.Metadata)
    found = [metadata.get_ids(f"{name}=1") for name in ("p_Gut", "p_gut_3", "p_gut_2")]
    assert found == [{"s0", "s3"}, {"s1", "s4"}, {"s2"}]
