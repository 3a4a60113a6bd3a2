"""The part of a report that asks what the microbiome adds to the covariates."""

import pandas as pd

from ..evaluation.covariates import cramers_v, stack, strata
from ..evaluation.intervals import Estimate
from ..evaluation.measures import main_measure, rank_measure
from ..models.predictions import classes_of
from ..support.errors import examples
from .estimates import HIGH, LOW, estimate_table, forest, headline, quoted
from .page import Block, Chart, Headlines, Note, Section, Table

_MOST_STRATA = 10


def _verdict(gain: Estimate, measure: str, names: str) -> Note:
    detail = f"(gain in {measure} {quoted(gain)}; see Covariates)"
    if gain.interval[0] > 0:
        return Note(f"The microbiome adds to what {names} can predict {detail}.")
    text = f"These samples do not show that the microbiome adds to {names} {detail}."
    return Note(text, warning=True)


def _associations(table: pd.DataFrame, covariates: pd.DataFrame) -> Table:
    measure = rank_measure(table)
    alone = {name: measure(stack(table, covariates[[name]]).covariates) for name in covariates}
    data = estimate_table(alone, "covariate", f"{measure.name} alone")
    data.insert(0, "missing", covariates.isna().sum())
    data.insert(1, "Cramér's V", [cramers_v(values, table) for _, values in covariates.items()])
    reading = (
        "Cramér's V runs from 0, for no association in all samples together, to 1. The rest is "
        "the held-out accuracy of that covariate by itself."
    )
    return Table("Each covariate and the label", reading, data)


def _within_strata(table: pd.DataFrame, covariates: pd.DataFrame) -> Table:
    measure, rows = rank_measure(table), []
    for name, values in covariates.items():
        stratum = strata(values)
        largest = stratum.value_counts().index[:_MOST_STRATA].sort_values()
        for level in largest:
            found = measure(table[stratum == level])
            rows.append((name, level, (stratum == level).sum(), found.value, *found.interval))
    columns = ["covariate", "stratum", "samples", measure.name, LOW, HIGH]
    reading = (
        "The microbiome alone, among samples that are alike in a covariate. If it only stood for "
        f"the covariate, it would fall towards chance here. At most {_MOST_STRATA} strata of each."
    )
    return Table("Accuracy within strata", reading, pd.DataFrame(rows, columns=columns))


def covariate_parts(
    table: pd.DataFrame, covariates: pd.DataFrame | None
) -> tuple[list[Note], Section]:
    """A sentence for the first screen, and the section."""
    if covariates is None or covariates.columns.empty:
        return [], Section("Covariates", [])
    covariates, measure = covariates.reindex(table.index), main_measure(table)
    stacked = stack(table, covariates)
    gain = measure.lead(stacked.both, stacked.covariates)
    models = {
        "covariates alone": measure(stacked.covariates),
        "microbiome alone": measure(stacked.microbiome),
        "both": measure(stacked.both),
    }
    data = estimate_table(models, "model", measure.name)
    headlines = [headline(name.capitalize(), estimate) for name, estimate in models.items()]
    chart = Chart(
        "With and without the microbiome",
        f"{'Higher' if classes_of(table) else 'Lower'} is better. The gain is that of both over "
        "the covariates alone. The stored model uses the microbiome alone.",
        forest(data, measure, marked=-1),
        pd.concat([data, estimate_table({"gain": gain}, "model", measure.name)]),
    )
    blocks: list[Block] = [
        Headlines([*headlines, headline(f"Gain in {measure.name}", gain)]),
        chart,
        _associations(table, covariates),
        _within_strata(table, covariates),
    ]
    verdict = _verdict(gain, measure.name, examples(covariates.columns))
    return [verdict], Section("Covariates", blocks)
