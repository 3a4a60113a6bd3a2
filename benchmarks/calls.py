"""Actions as users call them, on a folder of artifacts, each in a process of its own."""

import json
import os
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import biom
import numpy as np
import pandas as pd
import rachis
from scipy import sparse

from q2_kmer_embed.sequences.samples import TableSamples

from .common import ROOT, run_measured

STUDY = {"sequences": "sequences", "table": "table"}


class Timing(NamedTuple):
    """Seconds, and the process's peak memory in GB. Only a first call imports what it needs."""

    loading: float
    first_call: float
    last_call: float
    saving: float
    memory: float


@dataclass(frozen=True)
class Call:
    """`inputs` has the stems of files, and `columns` the columns of metadata.tsv, or None for all.

    Each output is saved with the stem ACTION.OUTPUT. A process is ended after `most_seconds`.
    """

    action: str
    inputs: dict[str, Any]
    columns: dict[str, str | None] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    plugin: str = "kmer_embed"
    repeats: int = 1
    most_seconds: int = 1200

    def run(self, folder: Path, checkout: Path = ROOT) -> Timing:
        """A call that fails says why and has no figures, so that the other calls still run."""
        command = [sys.executable, "-P", ROOT / "benchmarks/api_call.py", json.dumps(asdict(self))]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        try:
            _, memory, printed = run_measured(command, cwd=folder, env=environment)
        except SystemExit as failure:
            print(f"Within {self.most_seconds} seconds, {failure}", file=sys.stderr)
            return Timing(*[np.nan] * 5)
        loading, *calls, saving = np.diff(json.loads(printed.splitlines()[-1]))
        return Timing(loading, calls[0], calls[-1], saving, memory)


def import_study(folder: Path, samples: TableSamples, metadata: pd.DataFrame) -> None:
    """Write table.qza, sequences.qza and metadata.tsv."""
    names, fasta = samples.sequences.ids, folder / "sequences.fasta"
    records = zip(names, samples.sequences.batch.texts(), strict=True)
    fasta.write_text("".join(f">{name}\n{text.decode()}\n" for name, text in records))
    # biom takes no sparse array.
    table = biom.Table(sparse.csr_matrix(samples.counts.T), list(names), list(samples.ids))
    rachis.Artifact.import_data("FeatureData[Sequence]", fasta).save(folder / "sequences.qza")
    rachis.Artifact.import_data("FeatureTable[Frequency]", table).save(folder / "table.qza")
    metadata.rename_axis("sample-id").to_csv(folder / "metadata.tsv", sep="\t")
