"""A model beside its peers, and beside controls that see nothing of the organisms."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ..evaluation.measures import main_measure, rank_measure, studies
from ..evaluation.permutation import p_value
from ..evaluation.results import (
    CAREFUL_FOREST,
    DEFAULT_FOREST,
    DEPTH,
    DISJOINT,
    LOG_RIDGE,
    MEDIAN,
    READ_LENGTH,
)
from ..models.predictions import classes_of
from .estimates import HIGH, LOW, SIGNIFICANT, capitalised, estimate_table, forest, listed, quoted
from .page import Chart, Note, Section, Table

OWN, LEAD = "this model", "lead of this model"
_LEAD_LOW, _LEAD_HIGH = f"lead, {LOW}", f"lead, {HIGH}"
_PEERS = {
    CAREFUL_FOREST: "a class-balanced random forest on the proportions of prevalent features",
    LOG_RIDGE: "a class-balanced logistic ridge regression on standardised log proportions",
    DEFAULT_FOREST: "the default regressor of q2-sample-classifier, on raw counts",
}
_CAUSES = {
    DEPTH: "The samples may have been sequenced in different runs.",
    READ_LENGTH: (
        "The samples may have been trimmed or amplified differently, unless their organisms' "
        "genes differ in length."
    ),
    DISJOINT: "The samples share few features, as when they are processed separately.",
}
# Mean lengths that differ by less than this do not round to one base.
_LEAST_TRIM = 0.5
# This far from chance to perfect, an AUC of 0.6, is too little to account for a useful model.
_SLIGHT = 0.2


def peer_definitions(names: Iterable[str]) -> list[str]:
    """A sentence for each of these models that is a peer, whose name alone says little."""
    return [f"The {name} is {_PEERS[name]}." for name in names if name in _PEERS]


def comparison(table: pd.DataFrame, others: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The accuracy of `table` and of each other model, and the paired lead over each."""
    measure = main_measure(table)
    models = {OWN: table, **others}
    data = estimate_table({name: measure(x) for name, x in models.items()}, "model", measure.name)
    leads = {name: measure.lead(table, other) for name, other in others.items()}
    lead = estimate_table(leads, "model", LEAD)
    return data.join(lead.rename(columns={LOW: _LEAD_LOW, HIGH: _LEAD_HIGH}))


def peer_notes(compared: pd.DataFrame, peers: list[str]) -> list[Note]:
    """Where the model stands among its peers, and whether it beats a guess of the median."""
    rows = compared.loc[peers].dropna(subset=LEAD)
    ahead, behind = rows[_LEAD_LOW] > 0, rows[_LEAD_HIGH] < 0
    places = {"ahead of": ahead, "behind": behind, "not clearly different from": ~ahead & ~behind}
    clauses = [
        f"{place} {listed([f'the {name}' for name in rows.index[found]])}"
        for place, found in places.items()
        if found.any()
    ]
    notes = []
    if clauses:
        text = f"On the same folds, this model is {', and '.join(clauses)} (see Comparison)."
        notes.append(Note(text, warning=bool(behind.any())))
    if MEDIAN in compared.index and not compared.loc[MEDIAN, _LEAD_LOW] > 0:
        notes.append(Note(f"The error is not clearly below that of {MEDIAN}.", warning=True))
    return notes


def control_notes(controls: Mapping[str, pd.DataFrame]) -> list[Note]:
    """A note for each control that does better than chance; a warning unless it is slight."""
    notes = []
    risk = " Other differences of protocol may pass for biology."
    for name, table in controls.items():
        measure = rank_measure(table)
        found = measure(table)
        slight = not found.value >= measure.chance + _SLIGHT * (1 - measure.chance)
        # A few groups or unlike studies give a wide interval, even to a control far above chance.
        real = found.interval[0] > measure.chance or (not slight and p_value(table) < SIGNIFICANT)
        if name == MEDIAN or not real:
            continue
        verb = "tell" if name == DISJOINT else "tells"
        feat = f"{verb} the classes apart" if classes_of(table) else "predicts the number"
        text, detail = f"{capitalised(name)} {feat}", f"({measure.name} {quoted(found)})"
        if slight:
            notes.append(Note(f"{text}, though only slightly {detail}."))
        else:
            notes.append(Note(f"{text} {detail}. {_CAUSES.get(name, '')}{risk}", warning=True))
            risk = ""
    return notes


def trimming_warnings(table: pd.DataFrame, protocol: pd.DataFrame | None) -> list[Note]:
    """Warn where, within a study, the middle halves of two classes' read lengths lie apart."""
    if protocol is None or "read_length" not in protocol or not classes_of(table):
        return []
    for study, rows in studies(table).items():
        lengths = protocol["read_length"].reindex(rows.index).dropna()
        if lengths.empty:
            continue
        quartiles = lengths.groupby(rows["truth"]).quantile([0.25, 0.5, 0.75]).unstack()
        long, short = quartiles[0.25].idxmax(), quartiles[0.75].idxmin()
        if quartiles.loc[long, 0.25] - quartiles.loc[short, 0.75] >= _LEAST_TRIM:
            text = (
                f"The classes differ in read length{f' within {study}' if study else ''}: "
                f"typically {quartiles.loc[long, 0.5]:.0f} bases in {long} and "
                f"{quartiles.loc[short, 0.5]:.0f} in {short}. Unless their organisms' genes differ "
                "in length, they were processed apart, and other differences may pass for biology."
            )
            return [Note(text, warning=True)]
    return []


def comparison_section(table: pd.DataFrame, compared: pd.DataFrame) -> Section:
    measure = main_measure(table)
    better = "Higher" if classes_of(table) else "Lower"
    caption = [
        f"{better} is better; the lines are 95% intervals.",
        *peer_definitions(compared.index),
        "Controls, such as depth alone, see nothing of the organisms.",
    ]
    chart = Chart(
        "Models on the same folds",
        " ".join(caption),
        forest(compared, measure, marked=0),
        compared,
    )
    reading = (
        "A lead above 0 favours this model. It is paired, on the samples that both models "
        "predicted, so it can be clear even where the intervals above overlap."
    )
    return Section("Comparison", [chart, Table("Lead over each model", reading, compared)])
