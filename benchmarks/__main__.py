"""Every timing, one after another: each action through both interfaces, then beside its peer."""

import os
import subprocess
import sys

PARTS = [
    "loading",
    "actions small --first-use",
    "actions large",
    "reads",
    "embedding",
    "pseudo_otus",
    "lasso",
    "dectico",
    "classify_speed",
    "train gensim -k 6",
    "train greengenes",
    "train long-kmers",
    "scale",
]

# These hold OpenBLAS to an older kernel, for us and for the peers.
free = {
    key: x for key, x in os.environ.items() if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
for part in PARTS:
    print(f"## {part}\n", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{part}".split()], check=True, env=free)
