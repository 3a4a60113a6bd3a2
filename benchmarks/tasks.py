"""The classification tasks that the accuracy and transfer benchmarks share."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.learning.auto.fit import fit_auto
from q2_kmer_embed.learning.auto.records import SequenceClassifier
from q2_kmer_embed.plugin.inputs import open_table
from q2_kmer_embed.sequences.samples import TableSamples

from .common import THREADS, load_study

LEAST_READS = 500


@cache
def _open(study: str) -> tuple[TableSamples, pd.DataFrame]:
    table, sequences, metadata = load_study(study)
    return open_table(table, sequences), metadata


@dataclass(frozen=True)
class Task:
    """A column of a study, in the samples that have the values of `where`."""

    study: str
    column: str
    groups: str | None = None
    where: dict[str, list[str]] = field(default_factory=dict)

    def among(self, **where: list[str]) -> "Task":
        return replace(self, where=self.where | where)

    def load(self) -> tuple[TableSamples, DesignColumns]:
        samples, metadata = _open(self.study)
        metadata = metadata.loc[list(samples.ids)]
        kept = (samples.depths >= LEAST_READS) & metadata[self.column].notna()
        for column, values in self.where.items():
            kept &= metadata[column].isin(values)
        metadata = metadata[kept]
        groups = metadata[self.groups] if self.groups else None
        return samples.take(np.flatnonzero(kept)), DesignColumns(metadata[self.column], groups)


def fit(
    samples: TableSamples, columns: DesignColumns, seed: int, cv: int = 5
) -> SequenceClassifier:
    """What `fit-auto` runs, with its defaults."""
    return fit_auto(samples, columns, cv=cv, random_state=seed, n_jobs=THREADS)


GEVERS = Task("ibd-gevers", "diagnosis", "subject")
RISK = GEVERS.among(cohort=["RISK"], diagnosis=["CD", "control"])
QIITA = Task("crohns-qiita2538", "diagnosis", "subject")
VANDEPUTTE = Task("crohns-vandeputte", "diagnosis")


def cell(auc: float | None, balanced_accuracy: float) -> str:
    return f"{auc:.3f} / {balanced_accuracy:.3f}"
