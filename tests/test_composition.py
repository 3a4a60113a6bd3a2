"""K-mer tables, against a plain count."""

import gzip
from collections import Counter

import pandas as pd
import pytest
from rachis.plugins import kmer_embed

from helpers import (
    as_table,
    fastq,
    frame,
    import_files,
    plain_kmers,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_study,
)
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.sequences import reading
from q2_kmer_embed.sequences.opening import open_reads
from q2_kmer_embed.sequences.source import SequenceSource
from q2_kmer_embed.support import memory

count = kmer_embed.methods.count_kmers


def plain_count(reads, k):
    return Counter(min(x, revcomp(x)) for read in reads for x in plain_kmers(read, k))


def plain_table(samples, k):
    counts = {sample: plain_count(reads, k) for sample, reads in samples.items()}
    return pd.DataFrame(counts).fillna(0).astype(float).sort_index().T


@pytest.mark.parametrize("k", [1, 4, 15])
def test_reads_tables_and_qiime1_fasta_give_the_plain_count(rng, k):
    reads = toy_study(rng)[1]
    reads["s0"].append("ACGTNACGTACGTTTGACCAGTRA")
    pooled = "".join(f">{s}_{i}\n{x}\n" for s, own in reads.items() for i, x in enumerate(own))
    for inputs in (
        as_table(reads),
        {"sequences": reads_artifact(reads)},
        {"sequences": import_files("SampleData[Sequences]", {"seqs.fna": pooled.encode()})},
    ):
        table, stats = count(**inputs, kmer_size=k, n_jobs=2)
        pd.testing.assert_frame_equal(frame(table), plain_table(reads, k))
        assert frame(stats)["reads"].tolist() == list(map(len, reads.values()))


def test_both_mates_count_and_no_kmer_spans_them(rng):
    forward, reverse = toy_study(rng)[1], toy_study(rng)[1]
    table, stats = count(reads_artifact(forward, reverse))
    both = {sample: forward[sample] + reverse[sample] for sample in forward}
    pd.testing.assert_frame_equal(frame(table), plain_table(both, 6))
    assert frame(stats).loc["s0", "reads"] == 20


def test_a_subsample_keeps_pairs_together(rng):
    reads = toy_study(rng)[1]
    single, paired = (
        frame(count(artifact, max_reads=10).kmer_table)
        for artifact in (reads_artifact(reads), reads_artifact(reads, reads))
    )
    pd.testing.assert_frame_equal(paired, 2 * single)


@pytest.mark.parametrize("as_input", [as_table, lambda reads: {"sequences": reads_artifact(reads)}])
def test_a_subsample_is_seeded_by_the_sample(rng, as_input):
    reads = toy_study(rng)[1]
    table, stats = map(frame, count(**as_input(reads), max_reads=25))
    assert table.sum(axis=1).tolist() == [20 * 65] + [25 * 65] * 4
    assert stats["reads"].tolist() == [20, 30, 40, 50, 60]
    others_changed = {**reads, "s4": reads["s0"]}
    again = frame(count(**as_input(others_changed), max_reads=25).kmer_table).loc["s2"]
    assert again[again > 0].equals(table.loc["s2"][table.loc["s2"] > 0])
    reseeded = frame(count(**as_input(reads), max_reads=25, random_state=1).kmer_table)
    assert not reseeded.equals(table)


def test_every_dropped_sample_is_listed():
    reads = {"deep": ["ACGTACGT"] * 3, "empty": [], "shallow": ["ACGTACGT"], "short": ["ACG"] * 3}
    table, stats = count(reads_artifact(reads), min_reads=2)
    assert list(frame(table).index) == ["deep"]
    assert frame(stats)["kmer_status"].tolist() == [
        "kept",
        "dropped: no reads",
        "dropped: fewer than 2 reads",
        "dropped: no k-mers",
    ]


def test_fractional_and_huge_counts():
    table = table_artifact(pd.DataFrame({"a": [0.25, 2**40 + 1]}, ["s", "t"]))
    counts = frame(count(sequences_artifact({"a": "AAAA"}), table, 3).kmer_table)
    assert counts["AAA"].tolist() == [0.5, 2**41 + 2]


def test_one_sample_is_split_among_threads(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 500)
    reads = [random_dna(rng, 50) for _ in range(300)]
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(fastq(reads)))
    table, _ = count_kmers(open_reads(SequenceSource(fastq={"s": (path,)})), 5, n_jobs=3)
    assert dict(zip(table.names, table.values.data, strict=True)) == plain_count(reads, 5)


def test_a_table_that_cannot_fit_is_refused(rng, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 10000)
    with pytest.raises(ValueError, match=r"would need about .* Lower kmer_size"):
        count(**as_table(toy_study(rng)[1]))
