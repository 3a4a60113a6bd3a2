"""Atlases, placement and the gene table, against plain oracles and through the actions."""

import lzma
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins.kmer_embed import methods
from scipy import sparse

from helpers import (
    as_table,
    frame,
    mutate,
    plain_kmers,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
)
from q2_kmer_embed.atlas.building import build_atlas
from q2_kmer_embed.atlas.counting import whole_reads
from q2_kmer_embed.atlas.identity import identities
from q2_kmer_embed.atlas.packaged import FOLDER, packaged_atlas
from q2_kmer_embed.atlas.placement import place
from q2_kmer_embed.atlas.records import Atlas
from q2_kmer_embed.atlas.search import MAX_GENES
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch


def atlas_of(genes, lineages=None):
    named = NamedSequences(tuple(genes), SequenceBatch.of(genes.values()))
    return build_atlas(named, None if lineages is None else pd.Series(lineages))


def placed(sequences, atlas, n_jobs=1):
    return place(SequenceBatch.of(sequences), atlas, n_jobs)


def change(sequence, *positions):
    letters = list(sequence)
    for position in positions:
        letters[position] = revcomp(letters[position])
    return "".join(letters)


@pytest.fixture(scope="module")
def reference():
    """Four families of three genera, each with one gene; and their atlas as an artifact."""
    rng = np.random.default_rng(1)
    genes, lineages = {}, {}
    for family in range(4):
        ancestor = random_dna(rng, 600)
        for genus in range(3):
            name = f"0{family}{genus}"
            genes[name] = mutate(rng, ancestor, 0.06)
            lineages[name] = f"k__B; f__F{family}; g__G{name}"
    taxonomy = pd.DataFrame({"Taxon": lineages}).rename_axis("Feature ID")
    taxonomy = rachis.Artifact.import_data("FeatureData[Taxonomy]", taxonomy)
    return genes, lineages, methods.build_atlas(sequences_artifact(genes), taxonomy).atlas


def test_weights_follow_the_shared_8mers_on_either_strand(rng):
    ancestor = random_dna(rng, 400)
    genes = {f"g{i}": mutate(rng, ancestor, 0.004) for i in range(20)}
    genes["g0"] = genes["g0"][:150] + "N" + genes["g0"][151:]
    atlas = atlas_of(genes)
    queries = [mutate(rng, genes[f"g{i}"][20 * i : 20 * i + 150], 0.01) for i in range(1, 11)]
    scores = np.array(
        [
            [sum(kmer in genes[name] for kmer in plain_kmers(query, 8)) for name in atlas.ids]
            for query in queries
        ]
    )
    behind = (scores.max(axis=1, keepdims=True) - scores) / 8
    expected = np.where(behind <= 2, 0.25**behind, 0)
    expected /= expected.sum(axis=1, keepdims=True)
    assert (expected == 0).any()
    for strand in (queries, map(revcomp, queries)):
        np.testing.assert_allclose(placed(strand, atlas).weights.toarray(), expected)


def plain_distance(piece, gene):
    row = [0] * (len(gene) + 1)
    for i, letter in enumerate(piece, 1):
        above, row = row, [i]
        for j, other in enumerate(gene):
            row.append(min(above[j] + (letter != other), above[j + 1] + 1, row[j] + 1))
    return min(row)


def test_identity_is_the_edit_distance_of_the_better_strand(rng):
    genes = [random_dna(rng, 120, "ACGT" * 8 + "N") for _ in range(30)]
    pieces = []
    for gene, length in zip(genes, [*rng.integers(15, 64, 28), 64, 64], strict=True):
        noisy = mutate(rng, gene.replace("N", "A"), rng.uniform(0, 0.5))
        piece = (noisy[5:12] + noisy[14:40] + "G" + noisy[40:])[:length]
        pieces.append(revcomp(piece) if rng.random() < 0.5 else piece)
    expected = [
        1 - min(plain_distance(x, gene) for x in (piece, revcomp(piece))) / len(piece)
        for piece, gene in zip(pieces, genes, strict=True)
    ]
    found, _ = identities(SequenceBatch.of(pieces), SequenceBatch.of(genes), enough=1)
    np.testing.assert_allclose(found, expected)


def test_a_placement_depends_on_nothing_but_the_sequence(reference, rng):
    genes, _, artifact = reference
    atlas = artifact.view(Atlas)
    queries = [mutate(rng, gene[i : i + 300], 0.03) for gene in genes.values() for i in range(12)]
    together = placed(queries + queries[:3], atlas, n_jobs=2)
    for row in (0, 77, 143, 145):
        # A copy of the atlas remembers no placement.
        alone = placed([queries[row % len(queries)]], replace(atlas))
        np.testing.assert_array_equal(alone.weights.toarray(), together.weights[[row]].toarray())
        assert alone.identity[0] == together.identity[row]
    assert placed([], atlas).weights.shape == (0, len(genes))


def test_remembered_placements_are_those_of_a_fresh_search(reference, rng, monkeypatch):
    monkeypatch.setattr("q2_kmer_embed.atlas.placement._MOST_REMEMBERED", 5)
    genes, _, artifact = reference
    atlas = artifact.view(Atlas)
    queries = [random_dna(rng, 200), *(mutate(rng, gene[:200], 0.03) for gene in genes.values())]
    placed(queries[:8], atlas)
    again, fresh = (placed(queries[::-1], x) for x in (atlas, replace(atlas)))
    np.testing.assert_array_equal(again.weights.toarray(), fresh.weights.toarray())
    np.testing.assert_array_equal(again.identity, fresh.identity)


@pytest.mark.parametrize("link", [" ", "N" * 10])
def test_the_gap_between_linked_mates_costs_nothing(reference, link):
    genes, lineages, artifact = reference
    found = placed([genes["011"][:100] + link + genes["011"][400:500]], artifact.view(Atlas))
    assert (found.identity[0], found.lineages()) == (1, [lineages["011"]])


def test_far_short_and_empty_sequences_are_unplaced(reference, rng):
    gene = reference[0]["000"]
    chance_match = gene[:40] + random_dna(rng, 200)
    queries = [chance_match, random_dna(rng, 200), gene[:40], "A" * 200, "N" * 99, "", gene[:60]]
    found = placed(queries, reference[2].view(Atlas))
    assert found.placed.tolist() == [False] * 6 + [True]
    assert found.lineages()[:6] == ["Unassigned"] * 6


def test_a_name_stops_where_the_genes_disagree(rng):
    shared, own = random_dna(rng, 200), [random_dna(rng, 200) for _ in range(5)]
    family = "k__B; p__P; c__C; o__O; f__F"
    lineages = [f"{family}; g__A; s__a"] * 3 + [f"{family}; g__B; s__", f"{family}; g__; s__"]
    ids = list("vwxyz")
    genes = {name: shared + tail for name, tail in zip(ids, own, strict=True)}
    atlas = atlas_of(genes, dict(zip(ids, lineages, strict=True)))
    distant = change(own[0], *range(10, 200, 20))
    assert placed([shared, own[0], distant, own[3], own[4]], atlas).lineages() == [
        family,
        f"{family}; g__A; s__a",
        f"{family}; g__A",
        f"{family}; g__B",
        family,
    ]


def test_an_organism_that_fills_the_atlas_is_found_and_its_ties_span_its_taxa(rng):
    common = random_dna(rng, 150)
    genes = {f"g{i}": common for i in range(1200)} | {"rare": random_dna(rng, 150)}
    lineages = dict.fromkeys(genes, "B; Many") | {"g7": "B; One", "rare": "A"}
    found = placed([change(common, 70)], atlas_of(genes, lineages))
    assert (found.weights.nnz, found.lineages()) == (MAX_GENES, ["B"])


def test_the_fingerprint_is_of_the_content_alone(reference):
    genes, lineages, artifact = reference
    as_rna = {name: genes[name].replace("T", "U").lower() for name in reversed(genes)}
    tight = {name: lineage.replace("; ", ";") + ";" for name, lineage in lineages.items()}
    assert atlas_of(as_rna, tight).fingerprint == artifact.view(Atlas).fingerprint
    others = [
        atlas_of(genes, lineages),
        atlas_of(genes),
        atlas_of(genes, lineages | {"000": "k__B; f__F0; g__G000x"}),
        atlas_of(genes | {"000": change(genes["000"], 5)}, lineages),
    ]
    assert len({atlas.fingerprint for atlas in others}) == 4


def test_a_reference_that_is_no_atlas_is_refused(reference):
    genes, lineages, _ = reference
    with pytest.raises(ValueError, match=r"1 of 13 sequences are not in the taxonomy .*new"):
        atlas_of(genes | {"new": "ACGT"}, lineages)
    with pytest.raises(ValueError, match=r"over 20,000 bases .*genome"):
        atlas_of({"genome": "ACGT" * 6000})


def test_genes_that_do_not_fit_their_lengths_are_refused():
    compressed = np.frombuffer(lzma.compress(b"ACGT"), np.uint8)
    with pytest.raises(ValueError, match="within their data"):
        _ = Atlas(("a",), np.array([5], np.uint32), compressed).genes


def test_rounding_keeps_every_run_of_genes_to_within_a_read(rng):
    counts = rng.exponential(size=(20, 60)) * (rng.random((20, 60)) < 0.5)
    rounded = whole_reads(sparse.csr_array(counts)).toarray()
    assert not (rounded % 1).any() and not rounded[counts == 0].any()
    assert np.ptp(np.cumsum(rounded - counts, axis=1), axis=1).max() < 1


def study_reads(genes, rng, start):
    """Two samples of known genes in one region, and one of another marker."""
    region = {name: gene[start : start + 200] for name, gene in genes.items()}
    return {
        "a": [region["000"]] * 30 + [revcomp(region["012"])] * 10 + [random_dna(rng, 200)] * 5,
        "b": [region["021"]] * 7,
        "other": [random_dna(rng, 200)] * 3,
    }


def test_reads_pairs_and_tables_of_any_region_give_one_gene_table(reference, rng):
    genes, lineages, atlas = reference
    first, second = study_reads(genes, rng, 0), study_reads(genes, rng, 350)
    expected = pd.DataFrame({"000": [30.0, 0], "012": [10.0, 0], "021": [0, 7.0]}, ["a", "b"])
    for samples in (
        as_table(first),
        {"sequences": reads_artifact(second)},
        {"sequences": reads_artifact(first, second)},
    ):
        result = methods.place(**samples, atlas=atlas)
        pd.testing.assert_frame_equal(frame(result.gene_table), expected)
        stats = frame(result.stats)
        assert stats["placed"].tolist() == [40, 7, 0]
        assert stats["unplaced"].tolist() == [5, 0, 3]
        assert stats.loc["other", "kmer_status"] == "dropped: no close gene in the atlas"
        found = result.genes.view(pd.Series).astype(str).to_dict()
        assert found == {name: genes[name] for name in expected}
        assert result.taxonomy.view(pd.Series)["012"] == lineages["012"]


def test_the_taxonomy_names_features_too_and_fractions_stay(reference):
    genes, lineages, atlas = reference
    # The id of the second feature is also that of a gene of another family.
    features = {"asv": genes["000"][:200], "000": genes["031"][:200], "far": "AC" * 90}
    counts = pd.DataFrame([[0.25, 0.5, 0.25]], ["s"], list(features))
    result = methods.place(sequences_artifact(features), table_artifact(counts), atlas)
    assert frame(result.gene_table).loc["s"].to_dict() == {"000": 0.25, "031": 0.5}
    assert result.taxonomy.view(pd.Series).to_dict() == {
        "asv": lineages["000"],
        "000": "k__B",
        "031": lineages["031"],
        "far": "Unassigned",
    }


def test_an_atlas_without_a_taxonomy_places_and_another_marker_is_refused(reference, rng):
    genes = reference[0]
    (atlas,) = methods.build_atlas(sequences_artifact(genes))
    result = methods.place(**as_table(study_reads(genes, rng, 0)), atlas=atlas, max_reads=7)
    assert frame(result.stats)[["placed", "unplaced"]].sum(axis=1).tolist() == [7, 7, 3]
    assert set(result.taxonomy.view(pd.Series)) == {"Unassigned"}
    with pytest.raises(ValueError, match=r"another marker.*build-atlas"):
        methods.place(**as_table({"s": [random_dna(rng, 200)]}), atlas=atlas)


def test_the_packaged_atlas_is_small_and_the_one_that_its_licence_names():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 12e6
    assert packaged_atlas().fingerprint in (FOLDER / "LICENSE.md").read_text()
