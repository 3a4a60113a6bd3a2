"""The report of a classifier: its accuracy, how that was measured, and the learner's own part."""

from pathlib import Path

import pandas as pd

from ..evaluation.measures import balanced_accuracy
from ..evaluation.records import FeatureClassifier
from ..evaluation.results import Validation
from ..learning.auto.records import SequenceClassifier
from ..models.lasso.records import LassoFit
from ..representations.space import IcoSettings, Space, kind_of
from .accuracy import accuracy_section, left_out_blocks
from .comparison import comparison_sections
from .dectico import dectico_sections
from .fit import fit_chart, fit_warnings
from .lasso import lasso_sections
from .page import Facts, Note, Row, Section, Table, write_page


def _folds(validation: Validation) -> Table:
    table = validation.predictions
    by_fold = table.groupby("fold")
    summary = pd.DataFrame({"samples": by_fold.size()})
    if "fold_group" in table:
        summary["groups"] = by_fold["fold_group"].nunique()
    summary["balanced accuracy"] = [balanced_accuracy(fold) for _, fold in by_fold]
    return Table(
        "Folds",
        "The samples that each fold held out, in all and by class, and its accuracy on them.",
        pd.concat([summary, pd.crosstab(table["fold"], table["truth"])], axis=1),
    )


def _validation_section(validation: Validation) -> Section:
    column = validation.group_column
    grouping = "" if column is None else f", with all samples of one '{column}' in the same fold"
    method = (
        f"The samples were dealt into {validation.n_folds} folds, stratified by class{grouping} "
        f"(random_state {validation.random_state}). Each fold was predicted by a classifier that "
        "was scaled, tuned and fitted on the other folds alone. The stored classifier was then "
        "fitted in the same way on all samples."
    )
    notes = [Note(text) for text in (method, *validation.notes)]
    return Section(
        "Validation", [*notes, _folds(validation), *left_out_blocks(validation.left_out)]
    )


def _cautions(validation: Validation) -> list[Note]:
    cautions = []
    if validation.group_column is None:
        cautions.append(
            "No `groups` were given, so the samples count as independent. If several come from "
            "one subject, cage or site, this accuracy is too high."
        )
    if validation.left_out:
        cautions.append(f"Samples left out: {len(validation.left_out):,} (see Validation).")
    return [Note(text) for text in cautions]


def _fit(classifier: FeatureClassifier) -> pd.Series | None:
    ids = classifier.validation.predictions.index
    return None if classifier.fit is None else pd.Series(classifier.fit, ids)


def _input_section(classifier: FeatureClassifier) -> Section:
    origin = classifier.origin
    facts: dict[str, object] = {"Trained on": kind_of(origin), "Features": len(classifier.names)}
    if isinstance(origin, Space):
        facts |= {"Model fingerprint": origin.model, "Pooling": origin.pooling}
        if origin.pooling == "mean":
            facts["Smoothing"] = origin.smoothing
        facts |= {"Orientation": origin.orientation, "Components removed": len(origin.components)}
    if isinstance(origin, IcoSettings):
        facts |= {"K-mer size": origin.kmer_size, "Scaling": origin.scaling}
    if origin is None:
        facts["Transform"] = classifier.transform
    else:
        facts["Reads used from a sample"] = origin.max_reads or "all"
    fit = _fit(classifier)
    return Section("Input", [Facts(facts) if fit is None else Row([Facts(facts), fit_chart(fit)])])


def write_report(
    output_dir: str | Path, classifier: FeatureClassifier | SequenceClassifier
) -> None:
    validation = classifier.validation
    notes = _cautions(validation)
    if isinstance(classifier, SequenceClassifier):
        own = comparison_sections(classifier)
    else:
        notes = [*fit_warnings(_fit(classifier)), *notes]
        if isinstance(classifier.model, LassoFit):
            own = lasso_sections(classifier.model, classifier.names, classifier.classes)
        else:
            own = dectico_sections(classifier)
        own.append(_input_section(classifier))
    write_page(
        output_dir,
        f"Classifier of {validation.column}",
        "The accuracy was measured on samples that were held out of training.",
        [accuracy_section(validation.predictions, notes), *own, _validation_section(validation)],
    )
