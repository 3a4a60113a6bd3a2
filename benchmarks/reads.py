"""Counting, ICO and embedding of gzipped FASTQ, beside KMC and beside inflating the files."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import rachis
from isal import igzip
from rachis.plugins import kmer_embed
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, THREADS, print_table, timed
from benchmarks.simulation import as_samples, simulate, write_sample
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.ico import compute_ico
from q2_kmer_embed.skipgram.packaged import packaged_model
from q2_kmer_embed.support.threads import thread_map

FILES, REPEATS = 8, 3


def simulated(folder: Path) -> list[Path]:
    return [write_sample(folder, i, simulate(250_000, i, amplicon=False)) for i in range(FILES)]


def moving_pictures(folder: Path) -> list[Path]:
    """Each file is the whole study, whose real qualities inflate more slowly."""
    study = b"".join(path.read_bytes() for path in (DATA / "reads/moving-pictures").glob("*.gz"))
    files = [folder / f"s{i}_{i}_L001_R1_001.fastq.gz" for i in range(FILES)]
    for path in files:
        path.write_bytes(study)
    return files


def inflate(path: Path) -> None:
    block = bytearray(1 << 20)
    with igzip.open(path) as file:
        while file.readinto(block):
            pass


def kmc(files: list[Path], folder: Path) -> None:
    """One run over all files, which is less work than a table of samples."""
    (folder / "list").write_text("".join(f"{path}\n" for path in files))
    options = ["-k8", f"-t{THREADS}", "-ci1", "-cs4000000000", "-cx4000000000"]
    subprocess.run(
        ["kmc", *options, "@list", "db", "."], cwd=folder, check=True, capture_output=True
    )


def kmc_counts(folder: Path) -> pd.Series:
    subprocess.run(["kmc_dump", "db", "dump"], cwd=folder, check=True, capture_output=True)
    return pd.read_csv(folder / "dump", sep="\t", header=None, index_col=0)[1].sort_index()


def measure(name: str, files: list[Path], scratch: Path) -> Iterator[dict]:
    samples, model = as_samples(files), packaged_model()
    artifact = rachis.Artifact.import_data(
        "SampleData[SequencesWithQuality]",
        files[0].parent,
        "CasavaOneEightSingleLanePerSampleDirFmt",
    )
    peers = {
        "KMC": timed(lambda: kmc(files, scratch), REPEATS)[0],
        "inflating": timed(lambda: list(thread_map(inflate, files, THREADS)), REPEATS)[0],
    }
    table, stats = count_kmers(samples, 8, THREADS)
    if dict(zip(table.names, table.values.sum(axis=0).flat, strict=True)) != dict(
        kmc_counts(scratch)
    ):
        raise SystemExit("The counts differ from KMC's.")
    api, profile = kmer_embed.methods.count_kmers, kmer_embed.pipelines.profile_reads
    for job, peer, run in [
        ("count 8-mers", "KMC", lambda: count_kmers(samples, 8, THREADS)),
        ("count 8-mers, Artifact API", "KMC", lambda: api(artifact, kmer_size=8, n_jobs=THREADS)),
        ("ICO, k=6", "inflating", lambda: compute_ico(samples, 6, n_jobs=THREADS)),
        ("embed", "inflating", lambda: embed_samples(samples, model, n_jobs=THREADS)),
        ("profile-reads, Artifact API", "inflating", lambda: profile(artifact, n_jobs=THREADS)),
    ]:
        seconds = timed(run, REPEATS)[0]
        yield {
            "Reads": f"{name}, {stats['reads'].sum() / 1e6:.1f} million",
            "Job": job,
            "Seconds": seconds,
            "Peer": peer,
            "Peer's seconds": peers[peer],
            "Peer / ours": peers[peer] / seconds,
        }


def rows() -> Iterator[dict]:
    for name, write in [("simulated", simulated), ("Moving Pictures", moving_pictures)]:
        with tempfile.TemporaryDirectory() as reads, tempfile.TemporaryDirectory() as scratch:
            yield from measure(name, write(Path(reads)), Path(scratch))


if __name__ == "__main__":
    with threadpool_limits(1):
        print_table(rows())
