"""Pseudo-OTUs and the k-means behind them."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from helpers import as_table, frame, reads_artifact, revcomp, toy_model, toy_study
from q2_kmer_embed.representations import pseudo_otus
from q2_kmer_embed.representations.kmeans import kmeans, nearest, weighted_sample
from q2_kmer_embed.representations.records import Embedding
from q2_kmer_embed.support import storage

build = kmer_embed.methods.build_pseudo_otus


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(1)
    genes, reads = toy_study(rng)
    model = rachis.Artifact.import_data("KmerEmbeddingModel", toy_model(rng, genes, 8))
    inputs = as_table(reads)
    result = build(**inputs, model=model, n_clusters=6)
    return SimpleNamespace(genes=genes, reads=reads, model=model, inputs=inputs, result=result)


def texts(artifact):
    return artifact.view(pd.Series).map(str)


def test_features_go_to_the_nearest_centroid(study):
    table, centroids, representatives, membership, _ = study.result
    vectors = frame(
        kmer_embed.methods.embed_sequences(study.inputs["sequences"], None, study.model, centroids)[
            0
        ]
    )
    gaps = pd.DataFrame(cdist(vectors, frame(centroids)), vectors.index, frame(centroids).index)
    members = frame(membership)["pseudo_otu"]
    assert members.to_dict() == gaps.idxmin(axis=1).to_dict()
    expected = frame(study.inputs["table"]).T.groupby(members).sum().T
    pd.testing.assert_frame_equal(frame(table), expected, check_like=True, check_names=False)
    sequences = texts(study.inputs["sequences"])
    assert texts(representatives).to_dict() == {x: sequences[gaps[x].idxmin()] for x in gaps}


def test_reads_on_either_strand_give_the_same_table(study):
    mixed = {s: own[::2] + list(map(revcomp, own[1::2])) for s, own in study.reads.items()}
    result = build(reads_artifact(mixed), model=study.model, n_clusters=6, n_jobs=2)
    assert frame(result.pseudo_otu_table).equals(frame(study.result.pseudo_otu_table))
    assert list(frame(result.membership)["pseudo_otu"]) == list(frame(result.centroids).index)
    assert texts(result.representative_sequences).equals(texts(study.result[2]))


def test_a_sample_alone_gets_its_counts_in_the_batch(study):
    one = reads_artifact({"s2": study.reads["s2"]})
    alone = build(one, model=study.model, reference=study.result.centroids)
    assert frame(alone.pseudo_otu_table).equals(frame(study.result.pseudo_otu_table).loc[["s2"]])


def test_counts_add_up_when_only_some_reads_train(study, monkeypatch):
    monkeypatch.setattr(pseudo_otus, "TRAINING_READS", 50)
    reads = {**study.reads, "junk": ["A" * 40, "AC", study.genes[0]], "void": []}
    result = build(reads_artifact(reads), model=study.model, n_clusters=4)
    table, stats = frame(result.pseudo_otu_table), frame(result.stats)
    assert table.sum(axis=1).tolist() == [1, 20, 30, 40, 50, 60]
    assert stats["sequences_embedded"].tolist() == [1, 20, 30, 40, 50, 60, 0]
    assert not set(table.columns) & set(frame(study.result.centroids).index)


def test_few_sequences_are_a_pseudo_otu_each(study):
    reads = reads_artifact({"s": study.genes})
    assert frame(build(reads, model=study.model).pseudo_otu_table).values.tolist() == [[1] * 6]
    with pytest.raises(ValueError, match="only 6 distinct sequences"):
        build(reads, model=study.model, n_clusters=7)


def test_a_wrong_reference_is_refused(study):
    plain = kmer_embed.methods.embed_sequences(study.inputs["sequences"], model=study.model)
    with pytest.raises(ValueError, match="Pass the `centroids`"):
        build(**study.inputs, model=study.model, reference=plain.embedding)
    with pytest.raises(ValueError, match="n_clusters=3 conflicts"):
        build(**study.inputs, model=study.model, reference=study.result.centroids, n_clusters=3)


def test_inertia_is_as_low_as_scikit_learns(rng):
    points = rng.normal(size=(1500, 8)).astype(np.float32)
    weights = rng.integers(1, 50, 1500).astype(float)
    centroids = kmeans(points, weights, 40, rng)
    peer = KMeans(40, n_init=1, random_state=0).fit(points, sample_weight=weights)
    assert weights @ cdist(points, centroids, "sqeuclidean").min(axis=1) < 1.02 * peer.inertia_


def test_near_ties_are_settled_exactly(rng):
    centroids = (100 + rng.normal(size=(30, 16)) / 100).astype(np.float32)
    points = (100 + rng.normal(size=(500, 16)) / 100).astype(np.float32)
    assert nearest(points, centroids).tolist() == cdist(points, centroids).argmin(axis=1).tolist()


def test_a_weighted_sample_keeps_sums_unbiased(rng):
    weights = rng.pareto(1, 500) + 1
    samples = [weighted_sample(weights, 50, rng) for _ in range(400)]
    halves = [kept[rows < 250].sum() for rows, kept in samples]
    assert np.mean(halves) == pytest.approx(weights[:250].sum(), rel=0.03)


def test_ids_are_those_that_version_1_gave():
    stored = storage.load(Embedding, Path(__file__).parent / "stored" / "1" / "centroids")
    assert pseudo_otus._centroid_ids(stored.vectors, stored.space) == stored.ids
    whole_gene = replace(stored.space, atlas="0123456789abcdef")
    assert not set(pseudo_otus._centroid_ids(stored.vectors, whole_gene)) & set(stored.ids)
