"""A meta-analysis: the accuracy in each held-out study, and how it carries between them."""

from collections.abc import Mapping

import pandas as pd

from ..evaluation.covariates import cramers_v
from ..evaluation.measures import (
    ABSOLUTE_ERROR,
    BALANCED_ACCURACY,
    STUDY,
    Measure,
    main_measure,
    rank_measure,
    studies,
)
from ..evaluation.thresholds import each_study_recentred
from ..models.predictions import classes_of
from ..support.errors import examples
from . import charts
from .estimates import capitalised, estimate_table, forest, headline
from .page import Block, Chart, Headline, Headlines, Note, Section, Table, shown

# Cramér's V from which an association is conventionally called strong.
_STRONG = 0.5


def study_notes(table: pd.DataFrame) -> list[Note]:
    """What the first screen has to say of the studies."""
    if STUDY not in table:
        return []
    values = table.groupby(STUDY)["truth"].nunique()
    text = (
        f"Each of the {len(values):,} studies was predicted by a model of the others. The accuracy "
        "is measured within each, and then summarised (see Studies)."
    )
    notes = [Note(text)]
    if (strength := cramers_v(table[STUDY].astype(str), table)) >= _STRONG:
        text = (
            f"The label largely follows the study (Cramér's V {strength:.2f}, of at most 1). A "
            "model can learn the laboratory in its place, so trust only what is measured within "
            "studies."
        )
        notes.append(Note(text, warning=True))
    if classes_of(table) and len(single := values.index[values == 1]):
        text = (
            f"These studies have one class only: {examples(single)}. They have no AUC and are in "
            "no summary; under Studies, their accuracy is the share of that class that was found."
        )
        notes.append(Note(text))
    return notes


def _forest(table: pd.DataFrame, measure: Measure) -> list[Block]:
    each = {name: measure(rows) for name, rows in studies(table).items()}
    known = {name: estimate for name, estimate in each.items() if estimate.known}
    if not known:
        return []
    summary = measure.summary(table)
    parts = known, {"Random-effects summary": summary.estimate}
    data = pd.concat(estimate_table(part, "study", measure.name) for part in parts)
    heterogeneity = f"{summary.heterogeneity:.0%}" if len(known) > 1 else None
    headlines = [
        headline(f"Summary {measure.name}", summary.estimate),
        Headline("Heterogeneity (I²)", heterogeneity, "of the variation is beyond sampling error"),
        Headline("Studies", len(known), f"of {len(each):,} are in the summary"),
    ]
    reading = (
        "Each study as the other studies' model predicted it, with 95% intervals. The diamond is "
        "their summary; with high heterogeneity, a new study may lie well outside its interval."
    )
    chart = Chart("Each study held out", reading, forest(data, measure, marked=-1), data)
    return [Headlines(headlines), chart]


def _by_study(measure: Measure, table: pd.DataFrame) -> list[float]:
    """The value in each study, and last their summary."""
    return [measure(rows).value for rows in (*studies(table).values(), table)]


def _study_table(table: pd.DataFrame, peers: Mapping[str, pd.DataFrame]) -> Table:
    main, parts = main_measure(table), studies(table)
    decided = BALANCED_ACCURACY if classes_of(table) else ABSOLUTE_ERROR
    columns = {
        "samples": [*map(len, parts.values()), len(table)],
        main.name: _by_study(main, table),
        **{f"{main.name}, {name}": _by_study(main, peer) for name, peer in peers.items()},
        decided.name: _by_study(decided, table),
        f"{decided.name}, recentred": _by_study(decided, each_study_recentred(table)),
    }
    return Table(
        "Accuracy in each study",
        "A whole cohort can shift, which spoils the calls but not the ranking. Recentred is what "
        "`recentre` would give; it suits a cohort that is mixed like the training samples.",
        pd.DataFrame(columns, pd.Index([*parts, "Summary"], name="study")),
    )


def _transfer(transfer: pd.DataFrame, measure: Measure) -> Chart:
    data = transfer.astype(float).rename_axis(index="trained on", columns=None)
    cells = data.map(lambda value: shown(value) if pd.isna(value) else f"{value:.2f}")
    figure = charts.heatmap(data, "Tested on", "Trained on", capitalised(measure.name), cells)
    if not (data < 0).any(axis=None):
        figure.traces[0].update(zmin=measure.chance, zmax=1)
    return Chart(
        "From one study to another",
        "A model of the row's study alone, tested on the column's. The diagonal is "
        "cross-validation within the study. An empty cell could not be measured.",
        figure,
        data,
    )


def study_section(
    table: pd.DataFrame,
    peers: Mapping[str, pd.DataFrame] | None = None,
    transfer: pd.DataFrame | None = None,
) -> Section:
    if STUDY not in table:
        return Section("Studies", [])
    measure = rank_measure(table)
    blocks = [*_forest(table, measure), _study_table(table, peers or {})]
    if transfer is not None and not transfer.empty:
        blocks.append(_transfer(transfer, measure))
    return Section("Studies", blocks)
