"""The lasso's part of a report: its penalty path and the features that it selected."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..models.lasso.records import LassoFit
from . import charts
from .figure import Switch
from .page import Block, Chart, Headline, Headlines, Note, Row, Section, Table

_SHOWN_FEATURES = 20
_LISTED_FEATURES = 50


def _path(model: LassoFit) -> Row:
    path = model.path
    x, deviance, error = -np.log10(path["penalty"]), path["deviance"], path["deviance_se"]
    x_title, chosen = "−log10(penalty)", x.iloc[model.chosen]
    loss = charts.lines({"deviance": (x, deviance)}, x_title, "Held-out deviance")
    loss = loss.adding(charts.band(x, deviance - error, deviance + error)).styled(showlegend=False)
    sizes = charts.lines({"features": (x, path["features"])}, x_title, "Features selected")
    within = f" with at most {model.max_features:,} features" if model.max_features else ""
    return Row(
        [
            Chart(
                "Penalty path",
                f"The error on {model.inner_folds} inner folds, with one standard error, as the "
                f"penalty weakens to the right. The lowest point{within} is chosen.",
                loss.marking("chosen", x=chosen),
                path,
            ),
            Chart(
                "Features along the path",
                "A weaker penalty lets more features into the model.",
                sizes.marking("chosen", x=chosen),
                path[["penalty", "features"]],
            ),
        ]
    )


def _accuracy_by_size(model: LassoFit) -> Chart:
    # Of the penalties that select as many features, the one that a cap of that size would choose.
    path = model.path[model.path["features"] > 0]
    best = path.loc[path.groupby("features")["deviance"].idxmin()]
    sizes = best[["features", "penalty", "balanced_accuracy"]]
    curve = {"inner folds": (sizes["features"], sizes["balanced_accuracy"])}
    figure = charts.lines(curve, "Features in the panel", "Balanced accuracy", markers=True)
    return Chart(
        "Accuracy by the size of the panel",
        "Where the curve levels off, `max_features` gives a shorter panel at little cost. These "
        "inner folds also chose the penalty, so report the nested accuracy instead.",
        figure.marking("chosen", x=len(model.selected)),
        sizes,
    )


def _selected(weights: pd.DataFrame) -> Chart:
    figures = {
        name: charts.bars(
            column[column != 0].sort_values(key=abs, ascending=False).head(_SHOWN_FEATURES),
            "Coefficient for one standard deviation",
        )
        for name, column in weights.items()
        if column.any()
    }
    return Chart(
        "Selected features",
        f"Up to {_SHOWN_FEATURES} of each class's strongest features; the TSV has them all. More "
        "of a feature that points right makes the class more probable. The lasso keeps one of "
        "several features that go together, so an absent feature may still matter.",
        Switch("Class", figures),
        weights,
    )


def _panel(
    model: LassoFit, weights: pd.DataFrame, annotations: pd.DataFrame | None, order: np.ndarray
) -> Table:
    columns = {"favours": weights.idxmax(axis=1), "coefficient": weights.max(axis=1)}
    panel = pd.DataFrame(columns)
    reading = (
        "Each feature, the class that it favours most, and its standardised coefficient there."
    )
    if model.times_chosen is not None:
        panel[f"folds of {model.n_folds}"] = model.times_chosen
        reading += " One that few of the outer folds chose may not recur in another cohort."
    if annotations is not None:
        panel = panel.join(annotations)
    return Table("Panel", reading, panel.iloc[order], most=_LISTED_FEATURES)


def lasso_sections(
    model: LassoFit,
    names: Sequence[str],
    classes: Sequence[str],
    annotations: pd.DataFrame | None = None,
) -> list[Section]:
    """`annotations` has columns for the panel, such as `taxon` and `sequence`, by feature id."""
    penalty = model.path["penalty"].iloc[model.chosen]
    figures = [
        Headline("Features selected", len(model.selected), f"of {model.n_features:,}"),
        Headline("Penalty", penalty, f"step {model.chosen + 1} of {len(model.path)}"),
    ]
    blocks: list[Block] = [Headlines(figures), _path(model)]
    if len(model.selected):
        index = pd.Index([names[position] for position in model.selected], name="feature")
        weights = pd.DataFrame(model.standardised, index, list(classes))
        if "balanced_accuracy" in model.path:
            blocks.append(_accuracy_by_size(model))
        strongest_first = np.argsort(-np.abs(model.standardised).max(axis=1), kind="stable")
        panel = _panel(model, weights, annotations, strongest_first)
        blocks += [_selected(weights.iloc[strongest_first]), panel]
    else:
        text = "No feature lowered the held-out error, so every sample gets the same prediction."
        blocks.append(Note(text, warning=True))
    return [Section("Lasso", blocks)]
