"""`classify-samples` beside q2-sample-classifier's tuned `classify-samples-ncv`, as commands.

Usage: python -m benchmarks.classify_speed [STUDY]
"""

import gzip
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rachis

from .common import DATA, THREADS, print_table, run_measured

COMMANDS = {
    "classify-samples": "kmer-embed classify-samples --i-sequences sequences.qza",
    "classify-samples-ncv, tuned": "sample-classifier classify-samples-ncv --p-parameter-tuning",
}


def rows(study: Path, folder: Path) -> Iterator[dict[str, Any]]:
    fasta = folder / "sequences.fasta"
    fasta.write_bytes(gzip.decompress((study / "sequences.fasta.gz").read_bytes()))
    inputs = {"FeatureData[Sequence]": fasta, "FeatureTable[Frequency]": study / "table.biom"}
    for kind, path in inputs.items():
        rachis.Artifact.import_data(kind, str(path)).save(str(folder / path.stem))
    shared = [
        *("--i-table", "table.qza", "--p-random-state", 0, "--p-n-jobs", THREADS),
        *("--m-metadata-file", study / "metadata.tsv", "--m-metadata-column", "diagnosis"),
    ]
    for number, (name, words) in enumerate(COMMANDS.items()):
        command = [sys.executable, "-m", "q2cli", *words.split(), *shared, "--output-dir", number]
        seconds, peak, _ = run_measured(command, cwd=folder)
        yield {"Command": name, "Seconds": f"{seconds:.0f}", "Largest process, GB": f"{peak:.2f}"}


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "ibs-agp"
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows((DATA / "studies" / name).resolve(), Path(scratch)))
