"""`profile-reads` gives the results of the three single actions."""

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed

from helpers import frame, import_files, reads_artifact, toy_model, toy_study
from q2_kmer_embed.representations.records import IcoFeatures

methods = kmer_embed.methods


@pytest.fixture
def study(rng):
    genes, reads = toy_study(rng, n_samples=3)
    model = rachis.Artifact.import_data("KmerEmbeddingModel", toy_model(rng, genes, 8))
    return model, {"short": ["ACGTAC"] * 30, **reads}


def assert_single_run(sequences, model, n_shards, depth, **space):
    sharded = kmer_embed.pipelines.profile_reads(
        sequences, model, n_shards=n_shards, kmer_size=5, ico_kmer_size=3, **depth, **space
    )
    embedding, stats = methods.embed_samples(sequences, model=model, **depth, **space)
    assert frame(sharded.embedding).equals(frame(embedding))
    pd.testing.assert_frame_equal(frame(sharded.stats)[frame(stats).columns], frame(stats))
    table = methods.count_kmers(sequences, kmer_size=5, **depth).kmer_table
    assert frame(sharded.kmer_table).equals(frame(table))
    assert frame(sharded.ico).equals(frame(methods.compute_ico(sequences, kmer_size=3, **depth)[0]))
    return embedding


def test_shards_of_fastq_with_and_without_a_reference(study):
    model, reads = study
    sequences = reads_artifact(reads)
    first = assert_single_run(sequences, model, 3, {"min_reads": 25, "max_reads": 28})
    reference = methods.denoise(first).denoised
    assert_single_run(sequences, model, 2, {"max_reads": 28}, reference=reference)


def test_more_shards_than_samples_of_qiime1_fasta(study):
    model, reads = study
    text = "".join(f">{s}_{i}\n{x}\n" for s, own in reads.items() for i, x in enumerate(own))
    sequences = import_files("SampleData[Sequences]", {"seqs.fna": text.encode()})
    assert_single_run(sequences, model, 5, {}, pooling="log")


@pytest.mark.parametrize("n_shards", [1, 3, 6])
@pytest.mark.parametrize("with_reference", [False, True])
def test_shards_are_thinned_to_the_depth_of_the_whole_study(study, n_shards, with_reference):
    model, reads = study
    del reads["short"]
    sequences = reads_artifact({name: own * (i + 1) for i, (name, own) in enumerate(reads.items())})
    reference = methods.embed_samples(sequences, model=model).embedding if with_reference else None
    sharded = kmer_embed.pipelines.profile_reads(
        sequences, model, reference, n_shards=n_shards, ico_kmer_size=3
    ).ico.view(IcoFeatures)
    single = methods.compute_ico(sequences, kmer_size=3).ico.view(IcoFeatures)
    assert not np.array_equal(single.thinned, single.vectors)
    np.testing.assert_array_equal(sharded.thinned, single.thinned, strict=True)
    assert sharded.thinned.shape == single.vectors.shape


def test_a_missing_shard_is_refused(study):
    model, reads = study
    sequences = reads_artifact(reads)
    reference = methods.embed_samples(sequences, model=model).embedding
    one = methods.profile_shard(sequences, model, reference, n_shards=2).profile
    with pytest.raises(ValueError, match="each shard of the study exactly once; these are 1 of 2"):
        methods.merge_shards([one])


def test_shards_run_by_hand_merge_as_a_list_or_a_collection(study):
    model, reads = study
    sequences = reads_artifact(reads)
    counts = [methods.count_shard(sequences, model, shard, 2).counts for shard in (1, 2)]
    first, second = (
        methods.profile_shard(sequences, model, counts=counts, shard=shard, n_shards=2).profile
        for shard in (1, 2)
    )
    expected = frame(methods.embed_samples(sequences, model=model).embedding)
    for profiles in ([first, second], rachis.ResultCollection({"b": second, "a": first})):
        assert frame(methods.merge_shards(profiles).embedding).equals(expected)
