"""Small builders and plain oracles that tests share."""

import gzip
import html
import re
import tempfile
from collections import Counter
from pathlib import Path

import biom
import numpy as np
import pandas as pd
import rachis

from q2_kmer_embed.sequences.codes import encode
from q2_kmer_embed.skipgram.model import KmerModel

SHARED = Path(__file__).parents[2] / "shared"


def random_dna(rng, length, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


def mutate(rng, sequence, rate):
    return "".join(rng.choice(list("ACGT")) if rng.random() < rate else b for b in sequence)


def revcomp(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def plain_kmers(sequence, k):
    windows = (sequence[i : i + k] for i in range(len(sequence) - k + 1))
    return [window for window in windows if not window.strip("ACGT")]


def import_files(semantic_type, files, view_type=None):
    """Import a folder that holds these {name: bytes}."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return rachis.Artifact.import_data(semantic_type, folder, view_type)


def sequences_artifact(sequences):
    """FeatureData[Sequence] from {id: sequence}."""
    text = "".join(f">{name}\n{sequence}\n" for name, sequence in sequences.items())
    return import_files("FeatureData[Sequence]", {"dna-sequences.fasta": text.encode()})


def table_artifact(counts):
    """FeatureTable[Frequency] from a frame of samples by features."""
    table = biom.Table(np.asarray(counts, float).T, list(counts.columns), list(counts.index))
    return rachis.Artifact.import_data("FeatureTable[Frequency]", table)


def fastq(reads):
    return "".join(
        f"@r{i}\n{read}\n+\n{'I' * len(read)}\n" for i, read in enumerate(reads)
    ).encode()


def reads_artifact(forward, reverse=None):
    """Demultiplexed single or paired reads from {sample: [read, ...]}."""
    files = {
        f"{sample}_{i}_L001_R{mate}_001.fastq.gz": gzip.compress(fastq(reads))
        for mate, samples in enumerate([forward, reverse or {}], 1)
        for i, (sample, reads) in enumerate(samples.items())
    }
    kind = "PairedEndSequencesWithQuality" if reverse else "SequencesWithQuality"
    return import_files(f"SampleData[{kind}]", files, "CasavaOneEightSingleLanePerSampleDirFmt")


def column(values, name="label"):
    """A metadata column from {sample: value}."""
    frame = pd.DataFrame({name: pd.Series(values)}).rename_axis("sample-id")
    return rachis.Metadata(frame).get_column(name)


def toy_model(rng, genes, k=5, dimensions=12, counts=True):
    """Random vectors for the k-mers of some sequences."""

    kmers, seen = np.unique([x for gene in genes for x in plain_kmers(gene, k)], return_counts=True)
    vectors = rng.normal(size=(kmers.size, dimensions)).astype(np.float32)
    return KmerModel(k, encode(kmers.tolist(), k), vectors, seen if counts else None)


def toy_study(rng, n_samples=5, n_genes=6, length=70):
    """Some genes, and {sample: reads} of noisy copies of them."""
    genes = [random_dna(rng, length) for _ in range(n_genes)]
    variants = [mutate(rng, gene, 0.03) for gene in genes for _ in range(4)]
    shares = rng.dirichlet(np.ones(len(variants)), n_samples)
    return genes, {
        f"s{i}": rng.choice(variants, 20 + 10 * i, p=p).tolist() for i, p in enumerate(shares)
    }


def as_table(reads):
    """{sample: reads}, dereplicated plainly into the `sequences` and `table` of an action."""
    counts = pd.DataFrame({sample: Counter(own) for sample, own in reads.items()}).fillna(0).T
    sequences = {f"f{i}": sequence for i, sequence in enumerate(counts.columns)}
    counts.columns = list(sequences)
    return {"sequences": sequences_artifact(sequences), "table": table_artifact(counts)}


def frame(artifact):
    """An artifact as a dense frame with a row for each sample or feature."""
    if str(artifact.type).startswith("FeatureTable"):
        return artifact.view(biom.Table).to_dataframe(dense=True).T
    return artifact.view(pd.DataFrame)


def page_text(source):
    """The words of a visualization, or of the folder that holds its page, without a browser."""
    with tempfile.TemporaryDirectory() as folder:
        if hasattr(source, "export_data"):
            source.export_data(folder)
            source = folder
        markup = Path(source, "index.html").read_text(encoding="utf-8")
    body = re.sub(r"<(script|style|nav)\b.*?</\1>", " ", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())
