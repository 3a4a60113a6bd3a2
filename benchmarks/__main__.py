"""Run benchmarks one after another, and go on after a failure.

A part is a name, quoted with any arguments: `python -m benchmarks reads "train gensim -k 6"`.
The data is in KMER_EMBED_DATA, the peers' predictions are kept in KMER_EMBED_CACHE, and
KMER_EMBED_THREADS is 2 unless it is set.
"""

import argparse
import os
import shlex
import subprocess
import sys

from .common import ROOT, timed

PARTS = [
    "accuracy",
    "protocol",
    "feature_protocol",
    "studies",
    "regression",
    "explanation",
    "inference",
    "panel",
    "dectico_accuracy",
    "taxonomy",
    "atlas",
    "loading",
    "actions small --first-use",
    "actions large",
    "actions estimators",
    "actions extremes",
    "classify_speed",
    "parsers",
    "libraries",
    "reads",
    "embedding",
    "pseudo_otus",
    "lasso",
    "dectico",
    "train gensim -k 6",
    "train greengenes",
    "train long-kmers",
    "scale",
]
# These hold OpenBLAS to an older kernel, for us and for the peers.
_HINDRANCES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def succeeds(part: str) -> bool:
    print(f"## {part}\n", flush=True)
    command = [sys.executable, "-m", *shlex.split(f"benchmarks.{part}")]
    environment = {key: value for key, value in os.environ.items() if key not in _HINDRANCES}
    seconds, done = timed(lambda: subprocess.run(command, cwd=ROOT, env=environment))
    print(f"{'Failed after' if done.returncode else 'Took'} {seconds:.0f} seconds.\n", flush=True)
    return not done.returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"All parts: {'; '.join(PARTS)}.")
    parser.add_argument("parts", nargs="*", default=PARTS, help="by default, all")
    if failed := [part for part in parser.parse_args().parts if not succeeds(part)]:
        sys.exit(f"These parts failed: {'; '.join(failed)}.")
