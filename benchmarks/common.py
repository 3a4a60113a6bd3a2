"""What the benchmarks share: the public data beside the repository, timing and tables."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import biom
import dnaio
import pandas as pd

from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("KMER_EMBED_DATA", ROOT.parent / "shared" / "data"))
GREENGENES = DATA / "greengenes" / "97_otus.fasta.gz"
THREADS = int(os.environ.get("KMER_EMBED_THREADS", "2"))

_WATCH = """
import os, pathlib, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
pathlib.Path(sys.argv[1]).write_text(str(usage.ru_maxrss))
sys.exit(bool(status))
"""


class Study(NamedTuple):
    table: biom.Table
    sequences: NamedSequences
    metadata: pd.DataFrame


def read_sequences(path: Path, keep: set[str] | None = None) -> NamedSequences:
    with dnaio.open(path) as records:
        found = {r.id: r.sequence for r in records if keep is None or r.id in keep}
    return NamedSequences(tuple(found), SequenceBatch.of(found.values()))


def read_metadata(folder: Path) -> pd.DataFrame:
    frame = pd.read_csv(folder / "metadata.tsv", sep="\t", dtype=str)
    return frame.set_index(frame.columns[0]).drop("#q2:types", errors="ignore")


def load_study(name: str) -> Study:
    """A study's table, sequences and metadata; closed-reference tables use Greengenes."""
    folder = DATA / "studies" / name
    table = biom.load_table(str(folder / "table.biom"))
    own = folder / "sequences.fasta.gz"
    sequences = read_sequences(own if own.exists() else GREENGENES, set(table.ids("observation")))
    return Study(table, sequences, read_metadata(folder))


def timed(job: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best wall-clock seconds of some runs, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def run_measured(command: list[str], **options: Any) -> tuple[float, float, str]:
    """A command's seconds, its peak memory in GB, and what it printed."""
    # A child inherits its parent's peak, so a small process stands between the two.
    with tempfile.NamedTemporaryFile("r") as peak:
        watched = [sys.executable, "-c", _WATCH, peak.name, *map(str, command)]
        seconds, done = timed(
            lambda: subprocess.run(watched, capture_output=True, text=True, **options)
        )
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stdout}{done.stderr}")
        return seconds, int(peak.read()) * 1024 / 1e9, done.stdout


def print_table(rows: Iterable[dict[str, Any]]) -> None:
    """Print rows as Markdown, each as soon as it is known."""
    for number, row in enumerate(rows):
        if not number:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        cells = (f"{x:.3f}" if isinstance(x, float) else str(x) for x in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def run_parts(
    parts: Mapping[str, Callable[[int], Iterable[dict]]], description: str | None
) -> None:
    """The command line of a benchmark whose parts each take a number of seeds and give a table."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="by default, all")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(f"### {name}\n", flush=True)
        print_table(parts[name](arguments.seeds))
