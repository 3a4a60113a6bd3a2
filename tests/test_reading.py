"""Files as users save them, read alike or refused with the cause."""

import gzip
from dataclasses import replace

import dnaio
import pandas as pd
import pytest
import rachis
from q2_types import feature_data
from rachis.plugins import kmer_embed

from helpers import (
    as_table,
    fastq,
    frame,
    import_files,
    random_dna,
    reads_artifact,
    sequences_artifact,
    table_artifact,
    toy_study,
)
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.stats import sample_stats
from q2_kmer_embed.sequences import reading
from q2_kmer_embed.sequences.opening import open_reads
from q2_kmer_embed.sequences.source import SequenceSource

ODD_IDS = ["001", "10.10", "1e5", "NA", "ré-1"]


def streamed(batches):
    return [text.decode() for batch in batches for text in batch.texts()]


@pytest.mark.parametrize("block_bytes", [16, 101, 1 << 20])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.rstrip(b"\n"),
        lambda text: text + b"\n" * 6,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"I", b"@").lower(),
    ],
)
def test_fastq_reads_alike_wherever_a_block_ends(rng, tmp_path, monkeypatch, block_bytes, save):
    monkeypatch.setattr(reading, "BLOCK_BYTES", block_bytes)
    reads = [random_dna(rng, n, "ACGTN") for n in [0, 1, *rng.integers(0, 200, 40), 5]]
    text = save(fastq(reads))
    # Files joined with `cat` have several gzip members.
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(text[:50]) + gzip.compress(text[50:]))
    assert streamed(reading.stream_fastq(path)) == reads


def test_real_reads_agree_with_dnaio(shared):
    path = next((shared / "data/reads/moving-pictures").glob("L1S105*"))
    with dnaio.open(path) as records:
        assert streamed(reading.stream_fastq(path)) == [record.sequence for record in records]


def test_a_dot_in_a_read_is_an_unknown_base(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(fastq(["AC.GT"])))
    counts, _ = count_kmers(open_reads(SequenceSource(fastq={"s": (path,)})), 2)
    assert counts.names == ("AC",)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: gzip.compress(text)[:-20],
        lambda text: gzip.compress(text)[:60] + b"\xff" * 40 + gzip.compress(text)[100:],
        lambda text: gzip.compress(text[:-30]),
        lambda text: gzip.compress(text[:-70]),
        lambda text: gzip.compress(text.replace(b"\n+\n", b"\n", 1)),
        lambda text: text[1:],
    ],
)
def test_a_corrupt_file_names_its_sample(rng, tmp_path, damage, n_jobs):
    text = fastq([random_dna(rng, 60) for _ in range(30)])
    (tmp_path / "a").write_bytes(gzip.compress(text))
    (tmp_path / "b").write_bytes(damage(text))
    source = SequenceSource(fastq={"good": (tmp_path / "a",), "bad": (tmp_path / "b",)})
    with pytest.raises(ValueError, match="sample bad are corrupt"):
        count_kmers(open_reads(source), 4, n_jobs)


@pytest.mark.parametrize("block_bytes", [1, 7, 1 << 20])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n"])
def test_qiime1_fasta_with_mixed_samples(rng, tmp_path, monkeypatch, block_bytes, newline):
    monkeypatch.setattr(reading, "BLOCK_BYTES", block_bytes)
    names = [*ODD_IDS, "a_b"]
    records = [(rng.choice(names), random_dna(rng, 30)) for _ in range(60)]
    lines = [
        line
        for i, (sample, read) in enumerate(records)
        for line in (f">{sample}_{i}{' x_1 >y' * (i % 2)}", read[:20], read[20:], *[""] * (i % 3))
    ]
    (path := tmp_path / "seqs.fna").write_bytes(newline.join(lines).rstrip().encode())
    samples = open_reads(SequenceSource(pooled_reads=path))
    assert samples.ids == tuple(sorted(names))
    for row, sample in enumerate(samples.ids):
        found = streamed(chunk.batch for chunk in samples.chunks(row))
        assert found == [read for name, read in records if name == sample]


@pytest.mark.parametrize(
    ("kind", "file", "text"),
    [
        ("Sequence", "dna", "\ufeff>a one\r\nACGTAC \r\nGGTTCA\r\n>b\ttwo\r\nTTGACA\r\nCAGTCC"),
        ("RNASequence", "rna", ">a\nACGUACGGUUCA\n>b\nUUGACACAGUCC\n"),
        ("AlignedSequence", "aligned-dna", ">a\n..ACG-TACGGTTCA\n>b\nTTGA--CACAGTCC.\n"),
        ("AlignedRNASequence", "aligned-rna", ">a\n..ACG-UACGGUUCA\n>b\nUUGA--CACAGUCC.\n"),
    ],
)
def test_every_form_of_fasta_gives_the_plain_result(kind, file, text):
    table = table_artifact(pd.DataFrame({"b": [1, 2], "a": [3, 0]}, ["s", "t"]))
    plain = sequences_artifact({"a": "ACGTACGGTTCA", "b": "TTGACACAGTCC"})
    other = import_files(f"FeatureData[{kind}]", {f"{file}-sequences.fasta": text.encode()})
    expected, found = (
        frame(kmer_embed.methods.count_kmers(x, table, 4)[0]) for x in (plain, other)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_odd_sample_ids_stay_as_they_are():
    files = {
        f"{sample}_{i}_L001_R1_001.fastq.gz": gzip.compress(fastq(["ACGTAC"]))
        for i, sample in enumerate(ODD_IDS)
    }
    rows = (f"{sample},{name},forward\n" for sample, name in zip(ODD_IDS, files, strict=True))
    files["MANIFEST"] = ("sample-id,filename,direction\n# a comment\n" + "".join(rows)).encode()
    files["metadata.yml"] = b"{phred-offset: 33}\n"
    reads = import_files("SampleData[JoinedSequencesWithQuality]", files)
    for result in kmer_embed.methods.compute_ico(reads, kmer_size=2):
        assert list(frame(result).index) == sorted(ODD_IDS)


def test_odd_ids_of_a_table_stay_as_they_are(rng):
    sequences = sequences_artifact({name: random_dna(rng, 30) for name in ODD_IDS})
    table = table_artifact(pd.DataFrame(rng.integers(1, 9, (5, 5)), ODD_IDS, ODD_IDS))
    assert list(frame(kmer_embed.methods.compute_ico(sequences, table, 2).ico).index) == ODD_IDS
    assert set(frame(kmer_embed.methods.embed_sequences(sequences, table)[0]).index) == set(ODD_IDS)


def test_the_wrong_mix_of_inputs_says_what_to_add_or_drop(rng):
    reads = toy_study(rng)[1]
    study = as_table(reads)
    with pytest.raises(ValueError, match="Drop `table`"):
        kmer_embed.methods.count_kmers(reads_artifact(reads), study["table"])
    with pytest.raises(ValueError, match="Add their feature table"):
        kmer_embed.methods.count_kmers(study["sequences"])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"a": [1, 1], "x": [1, 1], "y": [0, 1]}, r"2 of 3 table features .* \(x, y\)"),
        ({"a": [1, -1]}, r"negative or non-finite .* \(such as t\)"),
        ({"a": [float("nan"), float("inf")]}, r"negative or non-finite .* \(such as s, t\)"),
        ({"a": [0, 0]}, "Nothing is left: 2 dropped: no reads"),
    ],
)
def test_a_bad_table_is_refused(counts, message):
    table = table_artifact(pd.DataFrame(counts, ["s", "t"]))
    with pytest.raises(ValueError, match=message):
        kmer_embed.methods.count_kmers(sequences_artifact({"a": "ACGTACGT"}), table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"Otu1": [1, 2]}, ["s", "t"]), "annotation.*'Otu1' and 'Otu1;size=90;'"),
        (pd.DataFrame({"s": [1], "t": [2]}, ["Otu1;size=90;"]), "transposed"),
    ],
)
def test_a_table_that_misses_its_sequences_is_explained(table, message):
    sequences = sequences_artifact({"Otu1;size=90;": "ACGTACGT"})
    with pytest.raises(ValueError, match=message) as error:
        kmer_embed.methods.count_kmers(sequences, table_artifact(table))
    assert "filter the table" not in str(error.value)


A, B = "a_0_L001_R1_001.fastq.gz", "b_1_L001_R1_001.fastq.gz"
HEADER = "sample-id,filename,direction"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER.replace(",", ", "), f"a, {A}, forward", f"b, {B}, forward"], "cannot read"),
        ([HEADER, f"a, {A}, forward", f"b, {B}, forward"], f"does not match.*' {A}'"),
        ([HEADER, f"a,{A},forward", f"#b,{B},forward"], f"does not match.*{B}"),
        ([HEADER, f"a,{A},forward", f"a,{B},forward"], "cannot read.*duplicate"),
        ([HEADER, f"a,{A},forward", f"b,{A},forward"], f"does not match.*{A}"),
    ],
)
def test_a_manifest_that_would_lose_or_pair_samples_is_refused(lines, message):
    files = dict.fromkeys([A, B], gzip.compress(fastq(["ACGTAC"])))
    files |= {"MANIFEST": "\n".join(lines).encode(), "metadata.yml": b"{phred-offset: 33}\n"}
    reads = import_files("SampleData[SequencesWithQuality]", files)
    with pytest.raises(ValueError, match=f"{message}.*import the reads again"):
        reads.view(SequenceSource)


@pytest.mark.parametrize("max_reads", [None, 2])
def test_unequal_mates_are_listed_with_their_true_counts(tmp_path, max_reads):
    sizes = {"even": (3, 3), "no-forward": (0, 5), "short": (9, 1)}
    files = {sample: (tmp_path / f"{sample}1", tmp_path / f"{sample}2") for sample in sizes}
    for sample, pair in files.items():
        for path, size in zip(pair, sizes[sample], strict=True):
            path.write_bytes(gzip.compress(fastq(["ACGTAC"] * size)))
    samples = replace(open_reads(SequenceSource(fastq=files)), max_reads=max_reads)
    _, counted = count_kmers(samples, 4)
    stats = sample_stats(samples.ids, counted["reads"], counted["kmers"], 1, samples.mate_reads)
    assert stats.drop(columns="kmers").to_dict("list") == {
        "reads": [3, 5, 9],
        "kmer_status": ["kept"] * 3,
        "forward_reads": [3, 0, 9],
        "reverse_reads": [3, 5, 1],
        "unpaired_reads": [0, 5, 8],
    }


def test_a_file_that_cannot_be_opened_is_not_called_corrupt(tmp_path):
    with pytest.raises(FileNotFoundError):
        count_kmers(open_reads(SequenceSource(fastq={"s": (tmp_path / "gone",)})), 4)


def test_contigs_count_as_reads(rng, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 100)
    contigs = {name: [random_dna(rng, 90) for _ in range(5)] for name in ["001", "a_contigs_b"]}
    files = {
        f"{name}_contigs.fa": "".join(f">c{i}\n{x[:60]}\n{x[60:]}\n" for i, x in enumerate(own))
        for name, own in contigs.items()
    }
    stored = import_files("SampleData[Contigs]", {x: text.encode() for x, text in files.items()})
    samples = open_reads(stored.view(SequenceSource))
    found = [streamed(chunk.batch for chunk in samples.chunks(row)) for row in range(2)]
    assert dict(zip(samples.ids, found, strict=True)) == contigs


@pytest.mark.skipif(not hasattr(feature_data, "LinkedSequence"), reason="q2-types lacks the type")
def test_no_kmer_spans_linked_mates(tmp_path):
    (path := tmp_path / "linked.fasta").write_text(">a\nAAAAA CCCC\n")
    linked = rachis.Artifact.import_data("FeatureData[LinkedSequence]", path)
    table = table_artifact(pd.DataFrame({"a": [3]}, ["s"]))
    counts = frame(kmer_embed.methods.count_kmers(linked, table, 4)[0])
    assert counts.loc["s"].to_dict() == {"AAAA": 6, "CCCC": 3}
