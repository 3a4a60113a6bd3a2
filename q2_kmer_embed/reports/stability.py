"""The page of `assess-stability`."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..evaluation.stability import Assessment
from . import charts
from .accuracy import left_out_blocks
from .figure import Figure
from .page import Block, Chart, Facts, Headline, Headlines, Note, Section, Table, shown, write_page


def write_stability_page(output_dir: str | Path, assessment: Assessment) -> None:
    labels, design = assessment.labels, assessment.design
    stability = _experiment(
        assessment.stability,
        "balanced accuracy",
        "Accuracy of each training set",
        "Each point is the nested cross-validation of one random training set. A narrow spread "
        "means that another study of that size would report much the same. The sets overlap, so "
        "independent studies would differ more.",
        chance=1 / len(labels.classes),
    )
    generality = _experiment(
        assessment.generality,
        "F1",
        "F1 of each test set",
        "One classifier was fitted to the first training set. Each point is its F1, averaged over "
        "the classes, on a random test set from the other samples. The sets overlap and come "
        "from the same study, so other cohorts may differ more, and score lower.",
    )
    facts = {
        "Labels": labels.column,
        "Classes": ", ".join(labels.classes),
        "Groups kept whole": labels.group_column or "none given",
        "Samples": len(labels.ids),
        "Samples in a training set": _range(assessment.stability["samples"]),
        "Samples in a test set": _range(assessment.generality["samples"]),
        "Folds asked for": design.cv,
        "Random state": str(design.random_state),
    }
    sets = Table("Sets", "Which samples were in which set.", assessment.sets, most=5)
    method: list[Block] = [Facts(facts), *map(Note, assessment.notes), sets]
    write_page(
        output_dir,
        "Stability and generality",
        f"How much the prediction of {labels.column} depends on the samples at hand.",
        [
            Section("Stability", stability),
            Section("Generality", generality),
            Section("Design", method + left_out_blocks(labels.left_out)),
        ],
    )


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(map(shown, (values.min(), values.max()))))


def _experiment(
    results: pd.DataFrame, score: str, title: str, reading: str, chance: float | None = None
) -> list[Block]:
    scores = dict(list(results.groupby("learner", sort=False)[score]))
    headlines = [
        Headline(f"{name}: mean {score}", x.mean(), f"SD {x.std():.3f}, range {_range(x)}")
        for name, x in scores.items()
    ]
    if len(scores) == 2:
        (first, ours), (_, theirs) = scores.items()
        gains = np.round(ours.to_numpy() - theirs.to_numpy(), 12)
        tally = f"higher on {np.sum(gains > 0)} sets, lower on {np.sum(gains < 0)}"
        headlines.append(Headline(f"{first}: mean gain", f"{gains.mean():+.3f}", tally))
    figure = _strips(scores, score[0].upper() + score[1:])
    if chance is not None:
        figure = figure.marking("chance", y=chance)
    return [Headlines(headlines), Chart(title, reading, figure, results)]


def _strips(scores: dict[str, pd.Series], y_title: str) -> Figure:
    """A box for each learner, with every one of its few points."""
    traces = [
        {
            "type": "box",
            "name": name,
            "y": values,
            "boxpoints": "all",
            "pointpos": 0,
            "jitter": 0.6,
            "width": 0.4,
            "marker": charts.marker_style(position),
            "line": {"color": charts.colour(position), "width": 1.5},
            "fillcolor": charts.colour(position) + "1A",
            "yhoverformat": ".3f",
        }
        for position, (name, values) in enumerate(scores.items())
    ]
    return Figure(traces, charts.axes("", y_title)).styled(
        xaxis={"range": [-0.7, len(scores) - 0.3]}, yaxis={"range": [0, 1.05]}, showlegend=False
    )
