"""The lasso's part of a report: its penalty path and the features that it selected."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..models.lasso.records import LassoFit
from . import charts
from .figure import Switch
from .page import Block, Chart, Headline, Headlines, Note, Row, Section

_SHOWN_FEATURES = 20


def _path(model: LassoFit) -> Row:
    path = model.path
    x, deviance, error = -np.log10(path["penalty"]), path["deviance"], path["deviance_se"]
    x_title, chosen = "−log10(penalty)", x.iloc[model.chosen]
    loss = charts.lines({"deviance": (x, deviance)}, x_title, "Held-out deviance")
    loss = loss.adding(charts.band(x, deviance - error, deviance + error)).styled(showlegend=False)
    sizes = charts.lines({"features": (x, path["features"])}, x_title, "Features selected")
    return Row(
        [
            Chart(
                "Penalty path",
                f"The error on {model.inner_folds} inner folds, with one standard error, as the "
                "penalty weakens to the right. The lowest point is chosen.",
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


def _selected(model: LassoFit, names: Sequence[str], classes: Sequence[str]) -> Chart:
    index = pd.Index([names[position] for position in model.selected], name="feature")
    weights = pd.DataFrame(model.standardised, index, list(classes))
    weights = weights.iloc[np.argsort(-weights.abs().max(axis=1).to_numpy(), kind="stable")]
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
        "of a feature that points right makes the class likelier. The lasso keeps one of several "
        "features that go together, so an absent feature may still matter.",
        Switch("Class", figures),
        weights,
    )


def lasso_sections(model: LassoFit, names: Sequence[str], classes: Sequence[str]) -> list[Section]:
    penalty = model.path["penalty"].iloc[model.chosen]
    figures = [
        Headline("Features selected", len(model.selected), f"of {model.n_features:,}"),
        Headline("Penalty", penalty, f"step {model.chosen + 1} of {len(model.path)}"),
    ]
    blocks: list[Block] = [Headlines(figures), _path(model)]
    if len(model.selected):
        blocks.append(_selected(model, names, classes))
    else:
        text = "No feature lowered the held-out error, so every sample gets the same prediction."
        blocks.append(Note(text, warning=True))
    return [Section("Lasso", blocks)]
