"""Simulated reads, cut from Greengenes genes with sequencing errors."""

from functools import cache
from pathlib import Path

import numpy as np
from isal import igzip

from benchmarks.common import GREENGENES, read_sequences
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.opening import open_reads
from q2_kmer_embed.sequences.samples import ReadSamples
from q2_kmer_embed.sequences.source import SequenceSource

ERROR_RATE = 0.003
COMMUNITY = 20_000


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
