"""The measures of agreement with a taxonomy, against scikit-learn and the plain formulas."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from helpers import mutate, plain_kmers, random_dna, revcomp
from q2_kmer_embed.ordination import taxonomy_agreement as agreement
from q2_kmer_embed.ordination.gram_kmeans import gram_kmeans
from q2_kmer_embed.ordination.taxonomy_agreement import BASELINE, EMBEDDING, IDENTITY
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.support import memory


@pytest.mark.parametrize("k", [3, 40])
def test_gram_kmeans_is_kmeans(rng, k):
    values = rng.normal(size=(300, 5))
    labels = gram_kmeans((values @ values.T).astype(np.float32), k, rng)
    centres = np.array([values[labels == cluster].mean(axis=0) for cluster in range(k)])
    gaps = cdist(values, centres, "sqeuclidean")
    assert np.array_equal(gaps.argmin(axis=1), labels)
    assert gaps.min(axis=1).sum() < 1.04 * KMeans(k, n_init=3, random_state=0).fit(values).inertia_


def test_gram_kmeans_with_fewer_distinct_points_than_clusters(rng):
    values = np.repeat(np.eye(2, dtype=np.float32), 3, axis=0)
    labels = gram_kmeans(values @ values.T, 4, rng)
    assert np.array_equal(labels == labels[0], [True] * 3 + [False] * 3)


def test_kmer_frequencies_count_both_strands(rng):
    text = random_dna(rng, 300, "ACGTACGTACGTN")
    found = agreement.kmer_frequencies(SequenceBatch.of([text, revcomp(text), "ACG"]))
    counts = Counter(min(kmer, revcomp(kmer)) for kmer in plain_kmers(text, 6))
    expected = [counts[kmer] / counts.total() for kmer in sorted(counts)]
    np.testing.assert_allclose(found[0][found[0] > 0], expected)
    assert np.array_equal(found[0], found[1]) and not found[2].any()


def test_identity_ignores_the_ends_and_the_strand(rng):
    text = random_dna(rng, 300)
    part = text[50:100] + "N" + text[101:200] + text[201:251]
    for other in (part, revcomp(part)):
        assert agreement.identity(text.encode(), other.encode()) == pytest.approx(1 - 2 / 200)


def test_pairs_are_those_within_a_taxon(rng):
    taxa = rng.integers(-1, 6, 30)
    expected = [(i, j) for i, j in combinations(range(30), 2) if taxa[i] == taxa[j] >= 0]
    assert sorted(map(tuple, agreement.pairs_within(taxa, 10**6, rng))) == expected
    some = set(map(tuple, agreement.pairs_within(taxa, 20, rng)))
    assert len(some) == 20 and some < set(expected)


def test_taxa_are_lineages_and_ranks_without_a_contrast_are_left_out():
    ranks = pd.DataFrame(
        {
            "domain": ["B"] * 5,
            "order": ["x", "x", "y", "y", "y"],
            "family": ["XI", "XI", "XI", None, "XI"],
            "genus": list("abcde"),
        }
    )
    taxa = agreement.taxon_codes(ranks)
    assert list(taxa) == ["order", "family"]
    assert taxa["family"].tolist() == [0, 0, 1, -1, 1]


@pytest.fixture
def tree(rng):
    """Three phyla of three genera of four sequences, the first five without a genus."""
    root = random_dna(rng, 200)
    phyla = [mutate(rng, root, 0.3) for _ in range(3)]
    genera = [mutate(rng, phylum, 0.1) for phylum in phyla for _ in range(3)]
    batch = SequenceBatch.of(mutate(rng, genus, 0.01) for genus in genera for _ in range(4))
    rows = np.arange(36)
    return batch, {"Phylum": rows // 12, "Genus": np.where(rows < 5, -1, rows // 4)}


def test_noise_scores_as_chance_beside_a_perfect_baseline(rng, tree):
    batch, taxa = tree
    noise = rng.normal(size=(36, 8)).astype(np.float32)
    found = agreement.evaluate(noise, batch, taxa, 100, 0)
    clusters = found.clusters.set_index(["Vectors", "Rank"])
    np.testing.assert_allclose(clusters.loc[BASELINE, list(agreement.CLUSTER_SCORES)], 1)
    assert clusters.loc[EMBEDDING, "ARI"].abs().max() < 0.2
    assert clusters.loc[(EMBEDDING, "Genus"), ["Sequences", "Taxa"]].tolist() == [31, 8]

    neighbours = found.neighbours.set_index(["Vectors", "Rank"])
    genera, gaps = taxa["Genus"][5:], cdist(noise[5:], noise[5:], "cosine")
    same = genera[gaps.argsort()[:, 1]] == genera
    assert neighbours.loc[(EMBEDDING, "Genus"), "Agreement"] == same.mean()
    assert neighbours.loc[(BASELINE, "Phylum")].tolist() == pytest.approx([36, 1, 11 / 35])

    pairs = found.pairs
    assert pairs["Rank"].value_counts().to_dict() == {"Phylum": 100, "Genus": 45}
    cosines = 1 - cdist(noise, noise, "cosine")[pairs["First"], pairs["Second"]]
    np.testing.assert_allclose(pairs[EMBEDDING], cosines, atol=1e-6)
    ties = agreement.pair_trends(pairs).set_index("Similarity")["Spearman with identity"]
    assert abs(ties[EMBEDDING]) < 0.25 and ties[BASELINE] > 0.9
    assert ties[IDENTITY] == pytest.approx(1)

    threaded = agreement.evaluate(noise, batch, taxa, 100, 0, n_jobs=2)
    assert all(ours.equals(theirs) for ours, theirs in zip(found, threaded, strict=True))


def test_too_many_sequences_are_refused(monkeypatch, tree):
    monkeypatch.setattr(memory, "free_memory", lambda: 10**6)
    with pytest.raises(ValueError, match=r"Comparing 36 sequences.*max_sequences"):
        agreement.evaluate(np.ones((36, 2), np.float32), *tree, 10, 0)
