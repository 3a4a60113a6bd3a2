"""The one cross-validation behind every accuracy that the plugin reports."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..models.folds import Split, outer_folds
from ..models.target import Target
from ..models.weights import groups_per_class
from ..support.errors import examples
from ..support.progress import progress
from ..support.threads import thread_count, thread_map
from .design import Design
from .learnable import LEAST_NUMBERS
from .measures import rank_measure
from .results import Validation

_MAYBE_MISSING = ("na", "null", "unknown", "unspecified", "-", "?", ".")


class Learner[Model](Protocol):
    """A way to learn from the samples of a design, which `rows` are positions in."""

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Model:
        """Do all that learns from data, on these rows alone; `target` is theirs."""

    def predict(self, model: Model, rows: np.ndarray) -> pd.DataFrame:
        """The table of predictions, from the very code that predicts a user's new samples."""


@dataclass(frozen=True, eq=False)
class Validated[Model]:
    """The model fitted on all samples, its validation, and each fold's rows and summary."""

    model: Model
    validation: Validation
    splits: list[Split]
    summaries: list[Any]


def splits_of(design: Design, cv: int, random_state: int) -> list[Split]:
    """Each study in turn, or else `cv` folds that keep groups whole."""
    target = design.target
    if target.study is not None:
        studies = (target.study == study for study in np.unique(target.study))
        return [(np.flatnonzero(~own), np.flatnonzero(own)) for own in studies]
    return outer_folds(target.strata, target.groups, cv, random_state)


def _with_truth(design: Design, table: pd.DataFrame, splits: list[Split]) -> pd.DataFrame:
    folds = np.empty(len(table), np.int64)
    for number, (_, test) in enumerate(splits, 1):
        folds[test] = number
    names = folds if design.study_names is None else design.study_names
    table = table.assign(truth=design.target.values, fold=names)
    return table if design.group_names is None else table.assign(fold_group=design.group_names)


def cross_predict(
    learner: Learner, design: Design, splits: list[Split], n_jobs: int
) -> pd.DataFrame:
    """Each sample's prediction by a model of the other folds, in the design's order.

    The folds of a last round that would leave threads idle share those between them.
    """

    def run(split: Split, threads_each: int) -> pd.DataFrame:
        train, test = (design.rows[rows] for rows in split)
        return learner.predict(learner.fit(train, design.target.take(split[0]), threads_each), test)

    threads, tables = thread_count(n_jobs), list[pd.DataFrame]()
    in_full_rounds = len(splits) - len(splits) % threads
    for some in filter(None, (splits[:in_full_rounds], splits[in_full_rounds:])):
        tables += thread_map(partial(run, threads_each=max(1, threads // len(some))), some, threads)
    return pd.concat(tables).loc[list(design.ids)]


def validate[Model](
    learner: Learner[Model],
    design: Design,
    cv: int,
    random_state: int,
    n_jobs: int,
    summarise: Callable[[Model], Any] = lambda model: None,
) -> Validated[Model]:
    """Fit on each training fold and on all samples, side by side, and predict what was held out.

    Of each fold's model only its summary is kept.
    """
    splits = splits_of(design, cv, random_state)
    spare = max(1, thread_count(n_jobs) // (len(splits) + 1))

    def run(split: Split) -> Any:
        train, test = split
        model = learner.fit(design.rows[train], design.target.take(train), spare)
        return (learner.predict(model, design.rows[test]), summarise(model)) if test.size else model

    jobs = [(np.arange(len(design.ids)), np.empty(0, int)), *splits]
    model, *folds = progress(thread_map(run, jobs, n_jobs), "Validating", len(jobs), "fit")
    table = pd.concat(table for table, _ in folds).loc[list(design.ids)]
    validation = Validation(
        predictions=_with_truth(design, table, splits),
        column=design.column,
        group_column=design.group_column,
        cv=cv,
        random_state=random_state,
        notes=design.notes + _notes(design, splits, cv),
        left_out=design.left_out,
        study_column=design.study_column,
        covariates=design.covariates,
        warnings=design.notes,
    )
    return Validated(model, validation, splits, [summary for _, summary in folds])


def _can_train(target: Target, least_groups: int) -> bool:
    if not target.classes:
        enough = len(target) >= LEAST_NUMBERS and np.unique(target.groups).size >= least_groups
        return bool(enough and np.ptp(target.y) > 0)
    n_groups = groups_per_class(target.y, target.groups)
    return bool(np.count_nonzero(n_groups >= least_groups) == len(target.classes))


def transfer_matrix(
    learner: Learner, design: Design, cv: int, random_state: int, n_jobs: int
) -> pd.DataFrame | None:
    """The accuracy of training on one study (rows) and testing on another, or within it."""
    if design.study_names is None:
        return None
    names = sorted(set(design.study_names))
    studies = {name: design.subset(np.flatnonzero(design.study_names == name)) for name in names}
    studies = {name: replace(own, rows=design.rows[own.rows]) for name, own in studies.items()}

    def accuracy(table: pd.DataFrame, tested: Design) -> float:
        return rank_measure(table)(table.assign(truth=tested.target.values)).value

    def from_one(name: str) -> dict[str, float]:
        own = studies[name]
        found: dict[str, float] = {}
        if not _can_train(own.target, 1):
            return found
        # A learner may refuse one study alone, whose libraries of a class have all failed, say.
        # Its cells then stay empty, and the validation that was asked for is not lost.
        with suppress(ValueError):
            model = learner.fit(own.rows, own.target, 1)
            for other, tested in studies.items():
                if other != name:
                    found[other] = accuracy(learner.predict(model, tested.rows), tested)
            if _can_train(own.target, 2):
                splits = splits_of(own, cv, random_state)
                found[name] = accuracy(cross_predict(learner, own, splits, 1), own)
        return found

    rows = progress(thread_map(from_one, names, n_jobs), "Single studies", len(names), "study")
    return pd.DataFrame(list(rows), pd.Index(names, name="trained on"), names, float)


def _notes(design: Design, splits: list[Split], cv: int) -> tuple[str, ...]:
    classes, y, groups = np.array(design.classes), design.target.y, design.target.groups
    unit = "samples" if design.group_column is None else f"groups of '{design.group_column}'"
    notes = []
    if design.study_column is None and len(splits) < cv:
        n_groups = groups_per_class(design.target.strata, groups)
        fewest = n_groups.min()
        who = (
            f"these classes have only {fewest} {unit}: {examples(classes[n_groups == fewest])}"
            if design.classes
            else f"there are only so many {unit}"
        )
        notes.append(f"There are {len(splits)} folds, not {cv}, because {who}.")
    if design.study_column is None and len(splits) > cv:
        notes.append(
            f"There are {len(splits)} folds, not {cv}, so that each training fold has every class."
        )
    if not design.classes:
        return tuple(notes)
    fewest_groups = np.min([groups_per_class(y[rows], groups[rows]) for rows, _ in splits], axis=0)
    fewest_samples = np.min([np.bincount(y[rows]) for rows, _ in splits], axis=0)
    if len(confined := classes[(fewest_groups == 1) & (fewest_samples > 1)]):
        notes.append(
            f"A training fold had too few {unit} to split again for {examples(confined)}, so the "
            "inner folds, which tune the classifier, ignored groups for those classes. The outer "
            "folds, which measure it, kept every group whole."
        )
    if len(single := classes[fewest_samples == 1]):
        notes.append(
            f"A training fold had only one sample of {examples(single)}, so the inner folds, "
            "which tune the classifier, had to train on it too. The outer folds, which measure "
            "it, never trained on a sample that they tested."
        )
    if doubtful := [name for name in design.classes if name.casefold() in _MAYBE_MISSING]:
        notes.append(
            f"These labels were taken as classes: {examples(doubtful)}. If they mean that the "
            "class is not known, empty those cells and fit again."
        )
    return tuple(notes)
