"""Run the benchmarks, and go on after a failure.

A part is a name, quoted with any arguments: `python -m benchmarks reads "train gensim -k 6"`.
The data is in KMER_EMBED_DATA, the peers' predictions are kept in KMER_EMBED_CACHE, and
KMER_EMBED_THREADS is 2 unless it is set. The parts that measure accuracy run side by side, on one
thread each, and then the timings run one at a time.
"""

import argparse
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from .common import ROOT, THREADS, timed

ACCURACY = [
    "accuracy ten multi-class subsites further",
    "studies held-out known shuffled cut other-region same-stools",
    "protocol",
    "regression",
    "feature_protocol",
    "dectico_accuracy",
    "atlas two-regions names",
    "taxonomy",
    "inference",
    "explanation",
    "panel",
]
TIMINGS = [
    # These two leave the bytecode and the compiled kernels for the others.
    "loading",
    "actions small --api-only",
    "classify_speed --no-report",
    "scale tables",
    "accuracy speed",
    "studies speed",
    "atlas speed",
    "actions small",
    "actions estimators",
    "parsers",
    "libraries",
    "reads",
    "embedding",
    "pseudo_otus",
    "lasso",
    "dectico",
    "train gensim -k 6 --project",
    "train greengenes --project",
    "actions extremes",
    "actions large",
]
# The slowest parts, which `--long` adds.
LONG = [
    "atlas fragments build",
    "classify_speed",
    "actions small --first-use",
    "train gensim -k 6",
    "train gensim",
    "train long-kmers",
    "scale reads",
]
# These hold OpenBLAS to an older kernel, for us and for the peers.
_HINDRANCES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_ONE_THREAD = dict.fromkeys(("KMER_EMBED_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")


def succeeds(part: str) -> bool:
    """What a part prints is held until its end if others run beside it."""
    command = [sys.executable, "-m", *shlex.split(f"benchmarks.{part}")]
    environment = {key: value for key, value in os.environ.items() if key not in _HINDRANCES}
    environment["TQDM_DISABLE"] = "1"
    options, heading = {"env": environment}, f"## {part}\n\n"
    if part in ACCURACY:
        options = {"env": environment | _ONE_THREAD, "stdout": subprocess.PIPE}
    else:
        print(heading, end="", flush=True)
    seconds, done = timed(lambda: subprocess.run(command, cwd=ROOT, text=True, **options))
    held = "" if done.stdout is None else heading + done.stdout
    outcome = "Failed after" if done.returncode else "Took"
    print(f"{held}{outcome} {seconds:.0f} seconds.\n\n", end="", flush=True)
    return not done.returncode


def failures(parts: list[str]) -> list[str]:
    together = [part for part in parts if part in ACCURACY]
    with ThreadPoolExecutor(THREADS) as pool:
        passed = dict(zip(together, pool.map(succeeds, together), strict=True))
    passed |= {part: succeeds(part) for part in parts if part not in passed}
    return [part for part in parts if not passed[part]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"The default parts: {'; '.join(ACCURACY + TIMINGS)}."
    )
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--only", choices=["accuracy", "timings"], help="of the default parts")
    parser.add_argument("--long", action="store_true", help=f"add these: {'; '.join(LONG)}")
    arguments = parser.parse_args()
    default = {"accuracy": ACCURACY, "timings": TIMINGS, None: ACCURACY + TIMINGS}[arguments.only]
    if failed := failures((arguments.parts or default) + LONG * arguments.long):
        sys.exit(f"These parts failed: {'; '.join(failed)}.")
