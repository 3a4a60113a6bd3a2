"""The outer cross-validation behind every accuracy that the plugin reports."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..models.folds import Split, outer_folds
from ..models.predictions import prediction_table
from ..models.weights import groups_per_class
from ..support.errors import examples
from ..support.progress import progress
from ..support.threads import thread_count, thread_map
from .design import Labels
from .results import Validation

_MAYBE_MISSING = ("na", "null", "unknown", "unspecified", "-", "?", ".")


@dataclass(frozen=True, eq=False)
class Validated[Model]:
    """The model fitted on all samples, its validation, and the model and rows of each fold."""

    model: Model
    validation: Validation
    fold_models: tuple[Model, ...]
    splits: tuple[Split, ...]


def validate[Model](
    labels: Labels,
    fit: Callable[[np.ndarray, int], Model],
    predict: Callable[[Model, np.ndarray], np.ndarray],
    cv: int,
    random_state: int,
    n_jobs: int,
) -> Validated[Model]:
    """Fit on each training fold and on all samples, side by side, and predict what was held out.

    `fit(rows, n_jobs)` must do all that learns from data, on those rows and with at most that
    many threads. `predict(model, rows)` gives probabilities, with a column for each class. Rows
    are ascending positions in `labels`, so the input's rows are `labels.rows[rows]`.
    """
    splits = outer_folds(labels.y, labels.groups, cv, random_state)
    n_samples = len(labels.ids)
    spare = max(1, thread_count(n_jobs) // (len(splits) + 1))
    probabilities = np.empty((n_samples, len(labels.classes)))
    fold = np.empty(n_samples, np.int64)

    def run(number: int) -> Model:
        if not number:
            return fit(np.arange(n_samples), spare)
        train, test = splits[number - 1]
        model = fit(train, spare)
        probabilities[test], fold[test] = predict(model, test), number
        return model

    fits = range(len(splits) + 1)
    model, *fold_models = progress(thread_map(run, fits, n_jobs), "Validating", len(fits), "fit")
    table = prediction_table(labels.ids, labels.classes, probabilities)
    table["truth"] = np.array(labels.classes, object)[labels.y]
    table["fold"] = fold
    if labels.group_column is not None:
        table["fold_group"] = np.array(labels.group_names, object)[labels.groups]
    notes = _notes(labels, splits, cv)
    validation = Validation(
        table, labels.column, labels.group_column, cv, random_state, notes, labels.left_out
    )
    return Validated(model, validation, tuple(fold_models), tuple(splits))


def _notes(labels: Labels, splits: list[Split], cv: int) -> tuple[str, ...]:
    classes, y, groups = np.array(labels.classes), labels.y, labels.groups
    unit = "samples" if labels.group_column is None else f"groups of '{labels.group_column}'"
    spread = groups_per_class(y, groups)
    fewest_groups = np.min([groups_per_class(y[rows], groups[rows]) for rows, _ in splits], axis=0)
    fewest_samples = np.min([np.bincount(y[rows]) for rows, _ in splits], axis=0)
    notes = []
    if len(splits) < cv:
        notes.append(
            f"There are {len(splits)} folds, not {cv}, because these classes have only "
            f"{spread.min()} {unit}: {examples(classes[spread == spread.min()])}."
        )
    if len(splits) > cv:
        notes.append(
            f"There are {len(splits)} folds, not {cv}, so that each training fold has every class."
        )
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
    if doubtful := [name for name in labels.classes if name.casefold() in _MAYBE_MISSING]:
        notes.append(
            f"These labels were taken as classes: {examples(doubtful)}. If they mean that the "
            "class is not known, empty those cells and fit again."
        )
    return tuple(notes)
