"""Estimates and their intervals in sentences, tables and charts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..evaluation.intervals import Estimate
from ..evaluation.measures import Measure
from ..evaluation.permutation import N_PERMUTATIONS
from . import charts
from .figure import GUIDE_LINE, Figure
from .page import Headline, shown

LOW, HIGH = "95% from", "95% to"
SIGNIFICANT = 0.05


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def span(estimate: Estimate) -> str:
    low, high = estimate.interval
    return f"95% interval {shown(low)} to {shown(high)}" if estimate.known else "not measurable"


def quoted(estimate: Estimate) -> str:
    return f"{shown(estimate.value)}, {span(estimate)}" if estimate.known else span(estimate)


def headline(label: str, estimate: Estimate) -> Headline:
    return Headline(label, estimate.value, span(estimate))


def p_headline(p: float) -> Headline:
    return Headline("p-value", f"{p:.3f}" if p >= 0 else p, f"{N_PERMUTATIONS} shuffles of labels")


def estimate_table(estimates: Mapping[str, Estimate], index: str, name: str) -> pd.DataFrame:
    """A row for each estimate, with its value under `name` and its interval."""
    rows = [(estimate.value, *estimate.interval) for estimate in estimates.values()]
    return pd.DataFrame(rows, pd.Index(list(estimates), name=index), [name, LOW, HIGH], float)


def error_bars(values: pd.Series, low: pd.Series, high: pd.Series) -> dict[str, object]:
    return {"array": high - values, "arrayminus": values - low, "color": "#6B7280", "width": 0}


def forest(data: pd.DataFrame, measure: Measure, marked: int) -> Figure:
    """A point and its interval for each row, from the top down; the row `marked` is a diamond."""
    values, rows = data[measure.name], np.arange(len(data))
    is_marked = rows == rows[marked]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": values,
        "y": rows,
        "error_x": error_bars(values, data[LOW], data[HIGH]),
        "marker": {
            "color": np.where(is_marked, charts.colour(1), charts.colour(0)),
            "symbol": np.where(is_marked, "diamond", "square"),
            "size": np.where(is_marked, 15, 9),
            "opacity": 1,
        },
        "hovertext": data.index,
        "hovertemplate": "%{hovertext}: %{x:.3~g}<extra></extra>",
    }
    figure = Figure([trace], charts.axes(capitalised(measure.name), "")).styled(
        yaxis=charts.category_axis(data.index) | {"range": [len(data) - 0.5, -0.5]},
        height=110 + 32 * len(data),
        showlegend=False,
    )
    return figure if np.isnan(measure.chance) else figure.marking("chance", x=measure.chance)


def with_diagonal(figure: Figure, low: float = 0, high: float = 1) -> Figure:
    """With the line on which x equals y, and the same range on both axes."""
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": [low, high],
        "y": [low, high],
        "line": GUIDE_LINE,
        "hoverinfo": "skip",
        "showlegend": False,
    }
    margin = 0.03 * (high - low) or 1
    axis = {"range": [low - margin, high + margin]}
    return figure.adding(line).styled(xaxis=axis, yaxis=axis)
