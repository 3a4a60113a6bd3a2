"""The page of `assess-stability`."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from ..evaluation.stability import Assessment, Selection, overlap
from . import charts
from .accuracy import left_out_blocks
from .estimates import SIGNIFICANT
from .figure import Figure, Switch
from .page import Block, Chart, Facts, Headline, Headlines, Note, Section, Table, shown, write_page

# DectICO may select a quarter of a million features, which no page can hold.
_DRAWN_FEATURES, _LISTED_FEATURES = 25, 2000


def write_stability_page(output_dir: str | Path, assessment: Assessment) -> None:
    design, plan = assessment.design, assessment.plan
    # No way of guessing can expect a higher balanced accuracy, or a higher mean F1.
    chance = 1 / len(design.classes)
    stability = _experiment(
        assessment.stability,
        "balanced accuracy",
        "Accuracy of each training set",
        "Each point is the nested cross-validation of one random training set. A narrow spread "
        "means that another study of that size would report much the same. The sets overlap, so "
        "independent studies would differ more.",
        chance,
        _verdicts(assessment.stability),
    )
    generality = _experiment(
        assessment.generality,
        "F1",
        "F1 of each test set",
        "One classifier was fitted to the first training set. Each point is its F1, averaged over "
        "the classes, on a random test set from the other samples. The sets overlap and come "
        "from the same study, so other cohorts may differ more, and score lower.",
        chance,
        _guessing(assessment.generality, chance),
    )
    facts = {
        "Labels": design.column,
        "Classes": ", ".join(design.classes),
        "Groups kept whole": design.group_column or "none given",
        "Samples": len(design.ids),
        "Samples in a training set": _range(assessment.stability["samples"]),
        "Samples in a test set": _range(assessment.generality["samples"]),
        "Folds asked for": plan.cv,
        "Random state": str(plan.random_state),
    }
    sets = Table("Sets", "Which samples were in which set.", assessment.sets, most=5)
    method: list[Block] = [Facts(facts), *map(Note, assessment.notes), sets]
    write_page(
        output_dir,
        "Stability and generality",
        f"How much the prediction of {design.column} depends on the samples at hand.",
        [
            Section("Stability", stability),
            Section("Generality", generality),
            Section("Selected features", _selected(assessment.selections)),
            Section("Design", method + left_out_blocks(design.left_out)),
        ],
    )


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(map(shown, (values.min(), values.max()))))


def _verdicts(results: pd.DataFrame) -> list[Note]:
    notes = []
    for name, p in results.groupby("learner", sort=False)["p"]:
        better = int((p < SIGNIFICANT).sum())
        tally = f"(p < {SIGNIFICANT}) on {better} of {len(p)} training sets"
        text = f"{name} does better than chance {tally}."
        if doubtful := 2 * better <= len(p):
            text = (
                f"{name}: sets of this size do not show that it does better than a guess. It beats "
                f"chance {tally}, so a narrow spread is no sign of a good classifier. In a small "
                "study, raise `train_share`."
            )
        notes.append(Note(text, warning=doubtful))
    return notes


def _guessing(results: pd.DataFrame, chance: float) -> list[Note]:
    failed = (results["F1"] <= chance).groupby(results["learner"], sort=False)
    return [
        Note(f"{name} is no better than a guess on {x.sum()} of {len(x)} test sets.", warning=True)
        for name, x in failed
        if x.any()
    ]


def _experiment(
    results: pd.DataFrame, score: str, title: str, reading: str, chance: float, notes: list[Note]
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
    headlines.append(Headline("Chance", chance, "what a guess would reach"))
    if results["unassigned"].any():
        reasons = set(results["why unassigned"].str.split("; ").explode()) - {""}
        text = (
            f"In a set, {_range(results['unassigned'])} samples got no prediction "
            f"({'; '.join(sorted(reasons))}). They count as wrong."
        )
        notes = [*notes, Note(text, warning=True)]
    figure = _strips(scores, score[0].upper() + score[1:]).marking("chance", y=chance)
    return [Headlines(headlines), *notes, Chart(title, reading, figure, results)]


def _selection_headlines(name: str, selections: list[Selection]) -> list[Headline]:
    sizes = pd.Series([len(selection.names) for selection in selections])
    found, by_chance = overlap(selections)
    return [
        Headline(f"{name}: features used", round(sizes.median()), f"median; range {_range(sizes)}"),
        Headline(f"{name}: overlap", found, f"Jaccard index; {shown(by_chance)} by chance"),
    ]


def _times_chosen(selections: list[Selection]) -> pd.DataFrame:
    """The features that were chosen most often, and which sets chose each."""
    counts = Counter(name for selection in selections for name in sorted(selection.names))
    ranked = pd.Series(dict(counts.most_common(_LISTED_FEATURES)), dtype=int)
    sets = {
        f"set {number}": ranked.index.isin(selection.names)
        for number, selection in enumerate(selections, 1)
    }
    return pd.DataFrame({"times chosen": ranked, **sets}).rename_axis("feature")


def _selected(selections: dict[str, list[Selection]]) -> list[Block]:
    if not selections:
        return []
    headlines = [x for name, own in selections.items() for x in _selection_headlines(name, own)]
    tables = {name: _times_chosen(own) for name, own in selections.items()}
    figures = {
        name: charts.bars(
            table["times chosen"].head(_DRAWN_FEATURES), "Training sets that chose it"
        ).styled(
            xaxis={
                "range": [0, len(selections[name])],
                "tickformat": "d",
                "nticks": min(11, len(selections[name]) + 1),
            }
        )
        for name, table in tables.items()
        if len(table)
    }
    if not figures:
        return [Note("No training set led to a model that uses any feature.", warning=True)]
    meaning = (
        "Each training set gives its own list of features. The overlap of two lists is the number "
        "of features on both over the number on either. Features that go together stand in for "
        "each other, so the list may change while the accuracy holds."
    )
    reading = (
        f"Up to {_DRAWN_FEATURES} that were chosen most often. Trust a feature as a marker only if "
        f"most sets chose it. The TSV has up to {_LISTED_FEATURES:,}, and each set's choice."
    )
    figure = Switch("Learner", figures) if len(figures) > 1 else next(iter(figures.values()))
    data = pd.concat(tables, names=["learner"])
    return [Headlines(headlines), Note(meaning), Chart("Times chosen", reading, figure, data)]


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
