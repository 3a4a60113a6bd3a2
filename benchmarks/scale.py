"""Time and peak memory as simulated inputs grow tenfold. Each job runs in a process of its own.

`reads` goes up to the paper's American Gut data; to spare the disk, samples take turns with 110
files. `tables` fits and predicts through the Artifact API, without the comparisons.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.calls import STUDY, Call, import_study
from benchmarks.common import THREADS, print_table, run_measured, timed
from benchmarks.simulation import as_samples, simulate, simulate_table, write_sample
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


def reads(folder: Path, sizes: list[int]) -> Iterator[dict]:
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


def tables(folder: Path, sizes: list[int], n_features: int) -> Iterator[dict]:
    """Every cohort is predicted by the classifier of the first, so that only the cohort grows."""
    threads, first = {"n_jobs": THREADS}, {}
    calls = [
        Call("fit_auto", STUDY, {"metadata": "class"}, threads | {"compare": False}),
        Call("fit_regressor", STUDY, {"metadata": "number"}, threads | {"compare": False}),
        Call("predict_samples", STUDY | {"classifier": "first"}, {}, threads),
    ]
    for n_samples in sizes:
        samples, metadata = simulate_table(n_samples, n_features)
        import_study(folder, samples, metadata)
        for call in calls:
            timing = call.run(folder)
            if not first:
                (folder / "fit_auto.classifier.qza").rename(folder / "first.qza")
            growth = timing.first_call / first.setdefault(call.action, timing.first_call)
            yield {
                "Action": call.action.replace("_", "-"),
                "Samples by features": "{:,} by {:,}".format(*samples.counts.shape),
                "Seconds": f"{timing.first_call:.1f}",
                "Times the first": f"{growth:.1f}",
                "Peak GB": f"{timing.memory:.2f}",
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["reads", "tables"], help="by default, both")
    parser.add_argument("--samples", type=int, nargs="+", help="in place of a part's own sizes")
    parser.add_argument("--features", type=int, default=100_000, help="of the tables")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    parts = {
        "reads": lambda folder: reads(folder, options.samples or [110, 1100, 11_000]),
        "tables": lambda folder: tables(
            folder, options.samples or [3000, 30_000], options.features
        ),
    }
    if options.job:
        run_job(options.job[0], Path(options.job[1]), int(options.job[2]))
    else:
        for part in options.parts or parts:
            with tempfile.TemporaryDirectory() as scratch:
                print_table(parts[part](Path(scratch)))
