"""Whole-gene embeddings and pseudo-OTUs: one space for every region."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins.kmer_embed import methods

from helpers import (
    as_table,
    frame,
    mutate,
    plain_kmers,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    toy_model,
)
from q2_kmer_embed.atlas.packaged import packaged_atlas
from q2_kmer_embed.representations.embedder import Embedder
from q2_kmer_embed.representations.lookup import ModelLookup
from q2_kmer_embed.representations.records import Embedding
from q2_kmer_embed.skipgram.model import KmerModel


@pytest.fixture(scope="module")
def world():
    """Unrelated genes, the model and atlas as inputs, and the genes' vectors by the formula."""
    rng = np.random.default_rng(2)
    genes = [random_dna(rng, 400) for _ in range(60)]
    model = toy_model(rng, genes, k=7, dimensions=6)
    inputs = {
        "model": rachis.Artifact.import_data("KmerEmbeddingModel", model),
        "atlas": methods.build_atlas(sequences_artifact(dict(enumerate(genes)))).atlas,
    }
    total = model.counts.sum()
    weighted = model.vectors * (1e-5 / (1e-5 + model.counts / total))[:, None]
    vector = dict(zip(model.kmers, weighted, strict=True))
    raw = np.array([np.mean([vector[x] for x in plain_kmers(gene, 7)], axis=0) for gene in genes])
    left, _, right = np.linalg.svd(raw - raw.mean(axis=0), full_matrices=False)
    white = left @ right
    return genes, inputs, white / np.linalg.norm(white, axis=1, keepdims=True)


def reads(genes, start):
    region = [gene[start : start + 150] for gene in genes]
    return {"a": [region[0]] * 9 + [revcomp(region[1])] * 2, "b": [*region[2:6], "AC" * 70]}


def test_a_fragment_of_any_region_gets_its_genes_whitened_vector(world, rng):
    genes, inputs, expected = world
    fragments = {
        "left": mutate(rng, genes[3][:150], 0.03),
        "right": revcomp(genes[3][250:]),
        "far": random_dna(rng, 150),
        "other": genes[9][100:300],
    }
    embedding, stats = methods.embed_sequences(sequences_artifact(fragments), **inputs)
    np.testing.assert_allclose(frame(embedding), expected[[3, 3, 9]], atol=1e-4)
    assert frame(stats).loc["far", "kmer_status"] == "dropped: no close gene in the atlas"


@pytest.mark.parametrize(("pooling", "weigh"), [("mean", float), ("log", np.log1p)])
def test_a_sample_pools_its_genes_from_reads_or_a_table(world, pooling, weigh):
    genes, inputs, vectors = world
    expected = [
        np.average(vectors[:2], axis=0, weights=[weigh(9), weigh(2)]),
        np.average(vectors[2:6], axis=0, weights=[weigh(8), *[weigh(1)] * 3]),
    ]
    # With 11 placed reads in each sample, the common depth leaves the counts as they are.
    first, second = reads(genes, 0), reads(genes, 250)
    for found in (first, second):
        found["b"] += found["b"][:1] * 7
    for samples in (as_table(first), {"sequences": reads_artifact(second)}):
        embedding, stats = methods.embed_samples(**samples, **inputs, pooling=pooling)
        np.testing.assert_allclose(frame(embedding), expected, atol=1e-4)
        assert frame(stats)["unplaced"].tolist() == [0, 1]


def test_a_reference_carries_the_space_and_guards_it(world):
    genes, inputs, _ = world
    first, second = as_table(reads(genes, 0)), as_table(reads(genes, 250))
    reference = methods.embed_samples(**first, **inputs).embedding
    (reference,) = methods.denoise(reference)
    later = methods.embed_samples(**second, **inputs, reference=reference).embedding
    np.testing.assert_allclose(frame(later), frame(reference), atol=1e-6)

    model = inputs["model"]
    with pytest.raises(ValueError, match="whole_gene=False conflicts"):
        methods.embed_samples(**second, model=model, reference=reference, whole_gene=False)
    with pytest.raises(ValueError, match="only for whole_gene"):
        methods.embed_samples(**second, **inputs, whole_gene=False)
    with pytest.raises(ValueError, match=f"another atlas .*not {packaged_atlas().fingerprint}"):
        methods.embed_samples(**second, model=model, reference=reference)
    with pytest.raises(ValueError, match="cannot work in a whole-gene space"):
        Embedder(ModelLookup(model.view(KmerModel)), reference.view(Embedding).space)


def test_plain_embeddings_load_no_atlas_and_do_not_mix_with_whole_genes(world):
    genes, inputs, _ = world
    samples = as_table(reads(genes, 0))
    calls = packaged_atlas.cache_info()
    plain = methods.embed_samples(**samples, model=inputs["model"]).embedding
    assert packaged_atlas.cache_info() == calls
    with pytest.raises(ValueError, match="whole_gene=True conflicts"):
        methods.embed_samples(**samples, **inputs, reference=plain)


def test_pseudo_otus_of_one_region_count_another(world):
    genes, inputs, _ = world
    first = methods.build_pseudo_otus(**as_table(reads(genes, 0)), **inputs)
    later = methods.build_pseudo_otus(
        reads_artifact(reads(genes, 250)), **inputs, reference=first.centroids
    )
    table = frame(first.pseudo_otu_table)
    assert Counter(table.to_numpy().ravel()) == {0: 6, 1: 4, 2: 1, 9: 1}
    pd.testing.assert_frame_equal(frame(later.pseudo_otu_table), table)
