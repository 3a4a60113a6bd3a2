"""The report of a classifier or regressor: its validation, and the learner's own part."""

from pathlib import Path

import pandas as pd

from ..evaluation.records import FeatureClassifier, SequenceModel
from ..models.lasso.records import LassoFit
from ..representations.space import IcoSettings, Space, kind_of
from ..representations.stretch import bases_in
from .dectico import dectico_sections
from .fit import fit_chart, fit_warnings
from .lasso import lasso_sections
from .page import Block, Facts, Note, Row, Section, Table, write_page
from .validation import validation_sections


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
        if origin.stretch:
            facts["Sequences"] = f"cut to {origin.stretch.bases:,} shared bases"
    if classifier.common_depth:
        facts["Common depth"] = f"{classifier.common_depth.depth:,.0f} counts"
    if classifier.scope and classifier.scope.least_depth:
        unit = "counts" if origin is None else "reads"
        facts[f"Usable {unit} that a sample needs"] = round(classifier.scope.least_depth)
    fit = _fit(classifier)
    return Section("Input", [Facts(facts) if fit is None else Row([Facts(facts), fit_chart(fit)])])


def _sample_model_section(record: SequenceModel) -> Section:
    model, protocol = record.model, record.model.linear.protocol
    sequences = f"cut to {protocol.longest:,} bases" if protocol.longest else "whole"
    if protocol.stretch:
        sequences = f"cut to {bases_in(protocol.stretch):,} shared bases"
    facts = {
        "Sequences": "placed on whole genes" if protocol.whole_gene else sequences,
        "Common depth": f"{protocol.depth:,.0f} reads",
        "Usable reads that a sample needs": round(model.least_reads),
        "Features": sum(len(part.representation) for part in model.linear.parts),
    }
    text = (
        "`predict-samples` brings new samples to the same depth and stretch of the gene. It makes "
        "no prediction for one with too few usable reads, or from another kind of community."
    )
    if not model.can_refit:
        text = (
            "This classifier is of format version 1. It can learn depth and trimming in place of "
            "biology, and predicts only reads of its own length. Fit it again to mend both."
        )
    blocks: list[Block] = [Note(text, warning=not model.can_refit), Facts(facts)]
    blocks += [
        Table(title, "As stored with the model.", x, most=20) for title, x in record.tables.items()
    ]
    return Section("Model", blocks)


def write_report(output_dir: str | Path, record: FeatureClassifier | SequenceModel) -> None:
    if isinstance(record, SequenceModel):
        notes, own = [], [_sample_model_section(record)]
        if record.model.linear.protocol.whole_gene:
            notes.append(Note(record.validation.methods[0]))
    else:
        notes = fit_warnings(_fit(record))
        if isinstance(record.model, LassoFit):
            own = lasso_sections(record.model, record.names, record.classes, record.annotations)
        else:
            own = dectico_sections(record)
        own.append(_input_section(record))
    first, last = validation_sections(record.validation, notes)
    write_page(
        output_dir,
        f"{'Classifier' if record.classes else 'Regressor'} of {record.validation.column}",
        "The accuracy was measured on samples that were held out of training.",
        [*first, *own, *last],
    )
