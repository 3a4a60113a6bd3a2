"""How accurate a table of predictions is: for a model's report, and for a new cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..evaluation.measures import STUDY
from ..evaluation.permutation import p_value
from ..models.predictions import assigned, classes_of
from ..support.errors import examples, require
from . import classification, regression
from .page import Block, Headlines, Note, Section, Table, write_page
from .studies import study_section


def accuracy_section(table: pd.DataFrame, notes: Sequence[Note], random_state: int = 0) -> Section:
    """The measures and charts of predictions with a `truth`, with `notes` below the verdict."""
    n_unassigned = int((~assigned(table)).sum())
    count = f"{n_unassigned:,} of {len(table):,} samples got no prediction (see Samples)."
    if n_unassigned == len(table):
        return Section("Accuracy", [Note(f"{count} There is nothing to measure.", True), *notes])
    if classes_of(table):
        build, rule = classification.class_blocks, classification.UNASSIGNED_RULE
    else:
        build, rule = regression.number_blocks, regression.UNASSIGNED_RULE
    headlines, verdict, details = build(table, p_value(table, random_state))
    first = [verdict]
    if n_unassigned:
        detail = ", ".join(filter(None, [headlines[-1].detail, f"{n_unassigned:,} unassigned"]))
        headlines[-1] = replace(headlines[-1], detail=detail)
        first.append(Note(f"{count} {rule}", warning=True))
    return Section("Accuracy", [Headlines(headlines), *first, *notes, *details])


def counted(reasons: pd.Series, most: int = 8) -> str:
    """The commonest reasons, each with its number of samples."""
    counts = reasons.value_counts()
    parts = [f"{reason}: {n:,}" for reason, n in counts.head(most).items()]
    if len(counts) > most:
        parts.append(f"other reasons: {counts.iloc[most:].sum():,}")
    return "; ".join(parts)


def left_out_blocks(left_out: Mapping[str, str]) -> list[Block]:
    """The samples that took no part, and why."""
    if not left_out:
        return [Note("No sample was left out.")]
    reasons = pd.Series(left_out, name="reason").rename_axis("sample-id")
    reading = f"{len(reasons):,} in all ({counted(reasons)})."
    return [Table("Samples left out", reading, reasons.to_frame())]


def left_out_notes(left_out: Mapping[str, str]) -> list[Note]:
    return [Note(f"Samples left out: {len(left_out):,} (see Samples).")] if left_out else []


def samples_section(table: pd.DataFrame, left_out: Mapping[str, str]) -> Section:
    """The samples that got no prediction, and those that took no part."""
    unassigned = table[~assigned(table)].reindex(columns=["truth", "reason"])
    if unassigned.empty:
        return Section("Samples", left_out_blocks(left_out))
    reading = f"{len(unassigned):,} in all. The model gives no answer where it would be a guess."
    listing = Table("Unassigned samples", reading, unassigned.rename_axis("sample-id"))
    return Section("Samples", [listing, *(left_out_blocks(left_out) if left_out else [])])


def foreign_classes(present: set[str], classes: Sequence[str], column: str) -> list[str]:
    """The labels that are none of a classifier's classes; an error if they all are."""
    foreign = sorted(present - set(classes))
    require(
        len(foreign) < len(present),
        f"No value of the column '{column}' ({examples(foreign)}) is one of the classifier's "
        f"classes ({examples(classes)}). Choose the column that it was trained to predict, and "
        "spell the classes as they were spelled in training.",
    )
    return foreign


def _class_notes(table: pd.DataFrame, column: str) -> list[Note]:
    classes, present = classes_of(table), set(table["truth"])
    notes = []
    if unknown := foreign_classes(present, classes, column):
        text = f"The classifier has no class for {examples(unknown)}; those samples count as wrong."
        notes.append(Note(text, warning=True))
    if absent := sorted(set(classes) - present):
        notes.append(Note(f"No sample here belongs to {examples(absent)}."))
    return notes


def write_evaluation(
    output_dir: str | Path, table: pd.DataFrame, column: str, left_out: Mapping[str, str]
) -> None:
    """Compare a cohort's predictions with their `truth`, which is the metadata's `column`."""
    if "fold" in table and table["fold"].dtype.kind not in "iuf":
        # Folds are numbered, unless they are studies.
        table = table.assign(**{STUDY: table["fold"]})
    notes = _class_notes(table, column) if classes_of(table) else []
    if "fold_group" not in table:
        notes.append(Note("The samples count as independent. If they are not, give `groups`."))
    write_page(
        output_dir,
        f"Predictions against {column}",
        "How well the predictions agree with the truth. Samples that the model was trained on "
        "flatter it, unless their predictions come from cross-validation.",
        [
            accuracy_section(table, [*notes, *left_out_notes(left_out)]),
            study_section(table),
            samples_section(table, left_out),
        ],
    )
