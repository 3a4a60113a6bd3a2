"""Embeddings, against the paper's equations as plain loops, and their spaces."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed
from scipy.stats import binom

from helpers import (
    as_table,
    frame,
    plain_kmers,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_model,
    toy_study,
)
from q2_kmer_embed.plugin.formats.features import KmerFeaturesTSVFormat
from q2_kmer_embed.representations import embedding as embedding_module

methods = kmer_embed.methods
A = 1e-3


def stored(model):
    return rachis.Artifact.import_data("KmerEmbeddingModel", model)


@pytest.fixture(scope="module", params=[7, 12])
def study(request):
    rng = np.random.default_rng(request.param)
    genes, reads = toy_study(rng)
    model = toy_model(rng, genes, request.param)
    vectors = dict(zip(model.kmers, model.vectors.astype(float), strict=True))
    return SimpleNamespace(
        genes=genes, reads=reads, k=request.param, vectors=vectors, model=stored(model)
    )


def known(study, reads):
    return [x for read in reads for x in plain_kmers(read, study.k) if x in study.vectors]


def equation_2(study, pools, query):
    counts = Counter(known(study, query))
    weight = {x: A / (A + counts[x] / counts.total()) for x in study.vectors}
    return np.array(
        [
            np.mean([study.vectors[x] * weight[x] for x in known(study, own)], axis=0)
            for own in pools
        ]
    )


def thinned_logs(counts, depth):
    rate = depth / counts.total()
    return [binom.pmf(range(n + 1), n, rate) @ np.log1p(range(n + 1)) for n in counts.values()]


def equation_3(vectors, n=1):
    v = np.linalg.svd(vectors)[2][:n].T
    return vectors - vectors @ v @ v.T


def close(artifact, expected):
    np.testing.assert_allclose(frame(artifact), expected, rtol=1e-5, atol=3e-7)


def test_sequences_follow_equations_2_and_3(study):
    texts = study.reads["s4"]
    sequences = sequences_artifact({f"f{i}": text for i, text in enumerate(texts)})
    raw = methods.embed_sequences(sequences, model=study.model, smoothing=A).embedding
    expected = equation_2(study, [[text] for text in texts], texts)
    close(raw, expected)
    close(methods.denoise(raw).denoised, equation_3(expected))
    close(methods.denoise(raw, 3).denoised, equation_3(expected, 3))


def test_a_table_weights_the_frequencies_and_picks_the_features(study):
    a, b, c = study.genes[:3]
    table = table_artifact(pd.DataFrame({"c": [1, 0], "a": [2, 3]}, ["s", "t"]))
    sequences = sequences_artifact({"a": a, "b": b, "c": c})
    result = methods.embed_sequences(sequences, table, study.model, smoothing=A)
    close(result.embedding, equation_2(study, [[a], [c]], [a] * 5 + [c]))
    assert frame(result.stats)["kmer_status"].tolist() == [
        "kept",
        "dropped: not in the table",
        "kept",
    ]


@pytest.mark.parametrize("pooling", ["mean", "log"])
def test_samples_follow_the_equations_from_reads_and_tables(study, pooling):
    if pooling == "mean":
        everything = [read for own in study.reads.values() for read in own]
        expected = equation_2(study, study.reads.values(), everything)
    else:
        pools = [Counter(known(study, own)) for own in study.reads.values()]
        depth = min(own.total() for own in pools)
        expected = [
            np.average([study.vectors[x] for x in own], 0, thinned_logs(own, depth))
            for own in pools
        ]
    for inputs in (as_table(study.reads), {"sequences": reads_artifact(study.reads)}):
        result = methods.embed_samples(**inputs, model=study.model, smoothing=A, pooling=pooling)
        close(result.embedding, expected)


def test_samples_beyond_the_waiting_room_are_read_again(study, monkeypatch):
    reads = reads_artifact(study.reads)
    whole = frame(methods.embed_samples(reads, model=study.model).embedding)
    monkeypatch.setattr(embedding_module, "WAITING_BYTES", 9000)
    assert frame(methods.embed_samples(reads, model=study.model, n_jobs=2).embedding).equals(whole)


@pytest.mark.parametrize("settings", [{}, {"pooling": "log", "max_reads": 25}])
def test_a_sample_alone_equals_its_row_in_the_batch(study, settings):
    raw = methods.embed_samples(reads_artifact(study.reads), model=study.model, **settings)
    batch = methods.denoise(raw.embedding).denoised
    one = reads_artifact({"s3": study.reads["s3"]})
    alone = methods.embed_samples(one, model=study.model, reference=batch).embedding
    close(alone, frame(batch).loc[["s3"]])


def test_a_sequence_in_a_log_space_equals_a_sample_of_that_one_read(study):
    gene = study.genes[0] + study.genes[0][:30]
    sample = methods.embed_samples(reads_artifact({"s": [gene]}), model=study.model, pooling="log")
    sequence = methods.embed_sequences(
        sequences_artifact({"f": gene}), None, study.model, sample[0]
    )
    close(sequence.embedding, frame(sample.embedding))


def test_reversing_shuffling_or_doubling_reads_changes_nothing(study):
    changed = {sample: own[::-1] + list(map(revcomp, own)) for sample, own in study.reads.items()}
    plain, mixed = (
        methods.embed_samples(reads_artifact(x), model=study.model) for x in (study.reads, changed)
    )
    close(mixed.embedding, frame(plain.embedding))
    assert set(frame(plain.stats)["share_reversed"]) == {0}
    assert set(frame(mixed.stats)["share_reversed"]) == {0.5}


def test_a_named_orientation_is_obeyed(study):
    given, mirrored = (sequences_artifact({"a": x(study.genes[0])}) for x in (str, revcomp))
    forward = methods.embed_sequences(given, model=study.model, orientation="forward")
    reverse = methods.embed_sequences(mirrored, model=study.model, orientation="reverse")
    close(reverse.embedding, frame(forward.embedding))


def test_shallow_samples_do_not_shape_the_space(study):
    deep = {sample: own for sample, own in study.reads.items() if len(own) >= 40}
    expected = frame(methods.embed_samples(**as_table(deep), model=study.model).embedding)
    for inputs in (as_table(study.reads), {"sequences": reads_artifact(study.reads)}):
        close(methods.embed_samples(**inputs, model=study.model, min_reads=40).embedding, expected)


def test_sequences_without_a_vector_are_listed(study):
    sequences = sequences_artifact({"a": study.genes[0], "short": "ACG", "odd": "A" * 30})
    embedding, stats = methods.embed_sequences(sequences, model=study.model)
    assert list(frame(embedding).index) == ["a"]
    assert not frame(stats).isna().to_numpy().any()
    assert frame(stats)["kmer_status"].tolist()[1:] == [
        "dropped: no k-mers",
        "dropped: no k-mer in the model's vocabulary",
    ]


def test_another_marker_shows_a_poor_fit_or_is_refused(rng, study):
    foreign = [random_dna(rng, 300) for _ in range(20)]
    mixed = reads_artifact({"own": study.genes, "foreign": foreign})
    stats = frame(methods.embed_samples(mixed, model=study.model).stats)
    assert stats.loc["foreign", "model_fit"] < 0 < stats.loc["own", "model_fit"]
    assert stats.loc["foreign", "note"] == "poor fit to the model"
    with pytest.raises(ValueError, match="`train`"):
        methods.embed_samples(reads_artifact({"foreign": foreign}), model=study.model)


def test_a_model_without_counts_leaves_the_strand(rng):
    gene = random_dna(rng, 60)
    model = stored(toy_model(rng, [gene, revcomp(gene)], counts=False))
    sequences = sequences_artifact({"a": gene, "b": revcomp(gene)})
    embedding, stats = map(frame, methods.embed_sequences(sequences, model=model))
    assert not np.allclose(embedding.loc["a"], embedding.loc["b"])
    assert stats["share_reversed"].tolist() == [0, 0]
    assert "no k-mer counts" in stats.loc["a", "note"]


def test_every_kmer_of_a_genome_counts(rng, study):
    genome = "".join(rng.choice(study.genes, 3000))
    result = methods.embed_sequences(sequences_artifact({"g": genome}), None, study.model, None, A)
    close(result.embedding, equation_2(study, [[genome]], [genome]))


def test_conflicts_with_a_reference_are_refused(study):
    inputs = as_table(study.reads)
    reference = methods.embed_samples(**inputs, model=study.model).embedding
    with pytest.raises(ValueError, match="pooling=log conflicts with the reference"):
        methods.embed_samples(**inputs, model=study.model, reference=reference, pooling="log")
    with pytest.raises(ValueError, match="made with another model"):
        methods.embed_samples(**inputs, reference=reference)
    with pytest.raises(ValueError, match="`reference`"):
        methods.denoise(reference, 5)


def test_ids_survive_every_view(study):
    ids = ["001", "10.10", "1e5", "NA", "ré", 'a"b']
    sequences = sequences_artifact(dict(zip(ids, study.genes, strict=True)))
    embedding, stats = methods.embed_sequences(sequences, model=study.model)
    for artifact in (embedding, stats):
        assert list(frame(artifact).index) == list(artifact.view(rachis.Metadata).ids) == ids
    export = embedding.view(KmerFeaturesTSVFormat)
    exported = rachis.Metadata.load(str(export)).to_dataframe()
    assert list(exported.index) == ids
    close(embedding, exported)
