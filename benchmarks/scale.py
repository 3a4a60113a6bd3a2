"""Time and peak memory as simulated reads grow tenfold, up to the paper's American Gut data.

Each job runs in a process of its own. To spare the disk, samples take turns with 110 files.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, print_table, run_measured, timed
from benchmarks.simulation import as_samples, simulate, write_sample
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.embedder import plan_space
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.ico import compute_ico
from q2_kmer_embed.representations.pseudo_otus import build_pseudo_otus
from q2_kmer_embed.skipgram.packaged import packaged_model

FILES, READS_EACH, LENGTH = 110, 17_100, 125

JOBS = {
    "count-kmers": lambda samples, model: count_kmers(samples, 6, THREADS),
    "compute-ico": lambda samples, model: compute_ico(samples, 6, n_jobs=THREADS),
    "embed-samples": lambda samples, model: embed_samples(samples, model, n_jobs=THREADS),
    "build-pseudo-otus": lambda samples, model: build_pseudo_otus(
        samples, model, plan_space(model), n_jobs=THREADS
    ),
}


def run_job(job: str, folder: Path, n_samples: int) -> None:
    files = sorted(folder.glob("*.gz"))
    samples = as_samples([files[i % len(files)] for i in range(n_samples)])
    with threadpool_limits(1):
        print(timed(lambda: JOBS[job](samples, packaged_model()))[0])


def measure(job: str, folder: Path, n_samples: int, depth: int) -> dict:
    command = [sys.executable, "-m", __spec__.name, "--job", job, folder, n_samples]
    _, memory, printed = run_measured(command)
    reads = f"{n_samples * depth / 1e6:.1f}"
    size = {"Job": job, "Samples": f"{n_samples:,}", "Million reads": reads}
    return {**size, "Seconds": f"{float(printed):.1f}", "Peak GB": f"{memory:.2f}"}


def rows(folder: Path, sizes: list[int]) -> Iterator[dict]:
    files = [write_sample(folder, i, simulate(READS_EACH, i, LENGTH)) for i in range(FILES)]
    for times in (1, 10):
        (deep := folder / str(times)).mkdir()
        with (deep / "one.gz").open("wb") as file:
            file.writelines(path.read_bytes() for path in files * times)
        for job in JOBS:
            yield measure(job, deep, 1, READS_EACH * FILES * times)
    for job in ("embed-samples", "build-pseudo-otus"):
        for n_samples in sizes:
            yield measure(job, folder, n_samples, READS_EACH)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="*", default=[110, 1100, 11000])
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        run_job(arguments.job[0], Path(arguments.job[1]), int(arguments.job[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(rows(Path(scratch), arguments.samples))
