"""All that a report says of a model's validation, whichever learner made it."""

from collections.abc import Sequence

import pandas as pd

from ..evaluation.measures import ABSOLUTE_ERROR, BALANCED_ACCURACY, STUDY, held_out
from ..evaluation.results import Validation
from ..models.predictions import assigned, classes_of
from .accuracy import accuracy_section, left_out_notes, samples_section
from .covariates import covariate_parts
from .methods import folds_sentence, methods_section
from .page import Note, Section, Table
from .peers import comparison, comparison_section, control_notes, peer_notes, trimming_warnings
from .studies import study_notes, study_section

_FEW_GROUPS = 10


def _folds(table: pd.DataFrame) -> Table:
    by_fold = table.drop(columns=STUDY, errors="ignore").groupby("fold")
    summary = pd.DataFrame({"samples": by_fold.size()})
    if "fold_group" in table:
        summary["groups"] = by_fold["fold_group"].nunique()
    measure = BALANCED_ACCURACY if classes_of(table) else ABSOLUTE_ERROR
    summary[measure.name] = [measure(fold).value for _, fold in by_fold]
    if classes_of(table):
        counts = by_fold["truth"].value_counts().unstack(fill_value=0)
        summary = pd.concat([summary, counts], axis=1)
    return Table("Folds", "The samples that each fold held out, and its accuracy on them.", summary)


def _validation_section(validation: Validation, table: pd.DataFrame) -> Section:
    method = f"{folds_sentence(validation)} The stored model was then fitted on all samples."
    notes = [text for text in validation.notes if text not in validation.warnings]
    return Section("Validation", [*map(Note, (method, *notes)), _folds(table)])


def _cautions(validation: Validation) -> list[Note]:
    notes = left_out_notes(validation.left_out)
    notes += [Note(text, warning=True) for text in validation.warnings]
    if validation.group_column is not None:
        n_groups = validation.predictions["fold_group"].nunique()
        text = f"With only {n_groups} groups of '{validation.group_column}', intervals are wide."
        return [Note(text), *notes] if n_groups < _FEW_GROUPS else notes
    harm = "this accuracy is too high"
    if validation.study_column is not None:
        harm = "the intervals are too narrow"
    text = (
        "No `groups` were given, so the samples count as independent. If several come from one "
        f"subject, cage or site, {harm}."
    )
    return [Note(text), *notes]


def validation_sections(
    validation: Validation, notes: Sequence[Note] = ()
) -> tuple[list[Section], list[Section]]:
    """The sections before a learner's own, and after them. `notes` join the first screen."""
    table = held_out(validation)
    peers = {name: held_out(validation, x) for name, x in validation.peers.items()}
    controls = {name: held_out(validation, x) for name, x in validation.controls.items()}
    findings = [*control_notes(controls), *trimming_warnings(table, validation.protocol)]
    sections = []
    if assigned(table).any():
        if peers or controls:
            compared = comparison(table, peers | controls)
            findings += peer_notes(compared, list(peers))
            sections.append(comparison_section(table, compared))
        gain, covariate_section = covariate_parts(table, validation.covariates)
        findings += gain
        sections += [study_section(table, peers, validation.transfer), covariate_section]
    findings += [*notes, *study_notes(table), *_cautions(validation)]
    findings.sort(key=lambda note: not note.warning)
    first = [accuracy_section(table, findings, validation.random_state), *sections]
    last = [
        _validation_section(validation, table),
        samples_section(table, validation.left_out),
        methods_section(validation),
    ]
    return [section for section in first if section.blocks], last
