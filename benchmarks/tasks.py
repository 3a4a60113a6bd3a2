"""The tasks that the accuracy benchmarks share, and how a model or a peer is scored on one."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from q2_kmer_embed.atlas.records import Atlas
from q2_kmer_embed.evaluation import measures
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.results import Validation
from q2_kmer_embed.evaluation.samples import SampleLearner, labelled_table, validate_samples
from q2_kmer_embed.evaluation.validation import cross_predict
from q2_kmer_embed.models.predictions import assigned
from q2_kmer_embed.models.sample_model import SampleModel
from q2_kmer_embed.models.settings import Settings
from q2_kmer_embed.plugin.inputs import open_table
from q2_kmer_embed.sequences.samples import TableSamples

from .common import THREADS, load_study

LEAST_READS = 500
# The peers' held-out predictions. Empty this folder after changing a peer.
CACHE = Path(os.environ.get("KMER_EMBED_CACHE", Path(tempfile.gettempdir(), "kmer-embed-peers")))


class Cohort(NamedTuple):
    """Samples, and columns that have a row for each of them in the same order."""

    samples: TableSamples
    columns: DesignColumns

    def take(self, rows: np.ndarray) -> "Cohort":
        series = {name: getattr(self.columns, name) for name in ("labels", "groups", "study")}
        taken = {name: x.iloc[rows] for name, x in series.items() if x is not None}
        return Cohort(self.samples.only(rows), replace(self.columns, **taken))

    def at_most(self, n: int, seed: int = 0) -> "Cohort":
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self.samples))[:n]))

    def relabelled(self, labels: np.ndarray) -> "Cohort":
        column = pd.Series(labels, self.columns.labels.index, name="made-up")
        return Cohort(self.samples, replace(self.columns, labels=column))


@cache
def _open(study: str) -> tuple[TableSamples, pd.DataFrame]:
    table, sequences, metadata = load_study(study)
    return open_table(table, sequences), metadata


@dataclass(frozen=True)
class Task:
    """A column of a study, in the samples that have the values of `where`.

    `cohorts` names the column whose values are each held out in turn.
    """

    study: str
    column: str
    groups: str | None = None
    cohorts: str | None = None
    numeric: bool = False
    where: dict[str, list[str]] = field(default_factory=dict)

    def among(self, **where: list[str]) -> "Task":
        """An underscore stands for a hyphen in a column's name."""
        named = {column.replace("_", "-"): values for column, values in where.items()}
        return replace(self, where=self.where | named)

    def load(self) -> Cohort:
        samples, metadata = _open(self.study)
        metadata = metadata.loc[list(samples.ids)]
        kept = (samples.depths >= LEAST_READS) & metadata[self.column].notna()
        for column, values in self.where.items():
            kept &= metadata[column].isin(values)
        metadata = metadata[kept]
        columns = DesignColumns(
            metadata[self.column],
            groups=metadata[self.groups] if self.groups else None,
            study=metadata[self.cohorts] if self.cohorts else None,
            numeric=self.numeric,
        )
        return Cohort(samples.only(np.flatnonzero(kept)), columns)


GEVERS = Task("ibd-gevers", "diagnosis", "subject")
RISK = GEVERS.among(cohort=["RISK"], diagnosis=["CD", "control"])
CFS = Task("cfs-giloteaux", "diagnosis")
IBS = Task("ibs-agp", "diagnosis")
QIITA = Task("crohns-qiita2538", "diagnosis", "subject")
VANDEPUTTE = Task("crohns-vandeputte", "diagnosis")
PARKINSONS = Task("parkinsons-multi", "diagnosis")
HILL_BURNS, WALLEN = (PARKINSONS.among(study=[name]) for name in ("hill-burns", "wallen"))
IBD = Task("ibd-multi-gg", "diagnosis", "subject")
HMP = Task("hmp-v35", "body-subsite", "subject")
MOVING_PICTURES = Task("moving-pictures", "body-site", "subject")


def validated(cohort: Cohort, seed: int = 0, atlas: Atlas | None = None) -> Validation:
    """What `fit-auto` and `fit-regressor` run, with their defaults but for the comparisons."""
    return validate_samples(
        *cohort, atlas=atlas, compare=False, random_state=seed, n_jobs=THREADS
    ).validation


def fitted(cohort: Cohort, seed: int = 0, atlas: Atlas | None = None) -> SampleModel:
    """The model that those actions store, without the cost of validating it."""
    table, design = labelled_table(*cohort, None, Settings(), THREADS)
    learner = SampleLearner(table, Settings(), atlas=atlas, random_state=seed)
    return learner.fit(design.rows, design.target, THREADS)


def peer_predictions(
    peer: Callable, cohort: Cohort, validation: Validation, n_jobs: int = THREADS
) -> pd.DataFrame:
    """A peer's held-out predictions of the samples of a validation, on its folds."""
    samples, folds = cohort.samples, validation.predictions["fold"]
    design = cohort.columns.match(samples.ids, validation.left_out)
    own = folds.loc[list(design.ids)].to_numpy()
    splits = [(np.flatnonzero(own != x), np.flatnonzero(own == x)) for x in np.unique(own)]
    learner = peer(samples.ids, samples.counts, design.classes, validation.random_state)
    return measures.held_out(validation, cross_predict(learner, design, splits, n_jobs))


def cached_predictions(peer: Callable, cohort: Cohort, validation: Validation) -> pd.DataFrame:
    """As `peer_predictions`, computed once for these counts, labels, folds and seed."""
    counts, design = cohort.samples.counts, validation.predictions[["truth", "fold"]]
    key = joblib.hash([design.to_csv(), counts.shape, counts.sum(axis=0).astype(float)])
    path = CACHE / f"{peer.__name__}-{validation.random_state}-{key}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        peer_predictions(peer, cohort, validation).to_pickle(path)
    return pd.read_pickle(path)


def scores(table: pd.DataFrame) -> np.ndarray:
    """The AUC and the balanced accuracy, each a plain mean over the studies that have two classes.

    An unassigned sample is left out of the first, and is wrong in the second.
    """
    parts = [rows for rows in measures.studies(table).values() if rows["truth"].nunique() > 1]
    found = [(measures.AUC(rows).value, measures.balanced_accuracy(rows)) for rows in parts]
    return np.mean(found, axis=0)


def unassigned(table: pd.DataFrame) -> int:
    return int((~assigned(table)).sum())


def cell(auc: float, balanced_accuracy: float) -> str:
    return f"{auc:.3f} / {balanced_accuracy:.3f}"
