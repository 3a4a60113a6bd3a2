"""Simulated reads and tables, cut from Greengenes genes with sequencing errors."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from isal import igzip
from scipy import sparse

from benchmarks.changes import table_of
from benchmarks.common import GREENGENES, read_sequences
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.opening import open_reads
from q2_kmer_embed.sequences.samples import ReadSamples, TableSamples
from q2_kmer_embed.sequences.source import SequenceSource

ERROR_RATE = 0.003
COMMUNITY = 20_000
V4 = re.compile(rb"GTG[CT]CAGC[AC]GCCGCGGTAA([ACGT]{250})")
# A sample of a table draws this many features, and so many of them from those of its class.
DRAWS, OWN_DRAWS = 400, 20


@cache
def _genes() -> SequenceBatch:
    return read_sequences(GREENGENES).batch


def simulate(n_reads: int, seed: int, length: int = 150, amplicon: bool = True) -> np.ndarray:
    """One sample's reads as rows of letters: of about the V4 region, or from anywhere."""
    genes, rng = _genes(), np.random.default_rng(seed)
    members = np.random.default_rng(0).choice(len(genes), COMMUNITY, replace=False)
    shares = rng.lognormal(0, 2, COMMUNITY) / np.arange(1, COMMUNITY + 1)
    chosen = rng.choice(members, n_reads, p=shares / shares.sum())
    offsets = 520 if amplicon else rng.integers(0, genes.lengths[chosen] - length)
    windows = np.lib.stride_tricks.sliding_window_view(genes.data, length)
    reads = windows[genes.starts[chosen] + offsets]
    errors = rng.integers(0, reads.size, int(ERROR_RATE * reads.size))
    reads.flat[errors] = rng.choice(np.frombuffer(b"ACGT", np.uint8), errors.size)
    return reads


def write_sample(folder: Path, number: int, reads: np.ndarray) -> Path:
    """A FASTQ file named as QIIME 2 imports it. Its qualities are constant, so it inflates fast."""
    path = folder / f"s{number}_{number}_L001_R1_001.fastq.gz"
    quality = b"I" * reads.shape[1]
    with igzip.open(path, "wb", compresslevel=2) as file:
        for first in range(0, len(reads), 10_000):
            part = enumerate(reads[first : first + 10_000], first)
            file.write(b"".join(b"@read.%d\n%b\n+\n%b\n" % (i, x.data, quality) for i, x in part))
    return path


def as_samples(files: list[Path]) -> ReadSamples:
    return open_reads(SequenceSource(fastq={f"s{i}": (path,) for i, path in enumerate(files)}))


def _variants(n: int, rng: np.random.Generator) -> list[bytes]:
    """The V4 regions of random genes, each with up to three substitutions."""
    regions = [found[1] for text in _genes().texts() if (found := V4.search(text))]
    letters = np.frombuffer(b"".join(regions), np.uint8).reshape(len(regions), -1)
    chosen = letters[rng.integers(len(regions), size=n)]
    places = rng.integers(chosen.shape[1], size=(n, 3))
    np.put_along_axis(chosen, places, rng.choice(np.frombuffer(b"ACGT", np.uint8), (n, 3)), axis=1)
    return [row.tobytes() for row in chosen]


def simulate_table(
    n_samples: int, n_features: int, n_classes: int = 2
) -> tuple[TableSamples, pd.DataFrame]:
    """A sparse table in which every feature occurs, with a `class` and a `number` to learn.

    The features, and those that each class favours, do not depend on the number of samples.
    """
    rng = np.random.default_rng(0)
    texts = _variants(n_features, rng)
    favoured = rng.integers(min(n_features, 2000), size=(n_classes, 10 * OWN_DRAWS))
    popularity = 1 / np.arange(10, n_features + 10)
    drawn = rng.choice(n_features, (n_samples, DRAWS), p=popularity / popularity.sum())
    classes = np.arange(n_samples) % n_classes
    picks = rng.integers(favoured.shape[1], size=(n_samples, OWN_DRAWS))
    drawn[:, :OWN_DRAWS] = favoured[classes[:, None], picks]
    rows = np.append(np.arange(n_samples).repeat(DRAWS), rng.integers(n_samples, size=n_features))
    columns = np.append(drawn, np.arange(n_features))
    counts = sparse.csr_array((np.ceil(rng.lognormal(2, 1.5, rows.size)), (rows, columns)))
    ids = [f"s{number}" for number in range(n_samples)]
    targets = {"class": [f"c{x}" for x in classes], "number": rng.normal(classes, 0.5)}
    return table_of(ids, counts, texts), pd.DataFrame(targets, ids)
