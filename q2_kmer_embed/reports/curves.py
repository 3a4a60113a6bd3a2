"""What a classifier's probabilities are worth: curves, thresholds and calibration.

Every table here holds only samples that have a prediction.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from ..evaluation.intervals import Share, spread
from ..evaluation.measures import STUDY, studies
from ..evaluation.thresholds import negatives_needed, threshold
from ..models.predictions import classes_of, probabilities_of
from ..models.weights import class_weights, numbered
from . import charts
from .estimates import HIGH, LOW, error_bars, estimate_table, with_diagonal
from .figure import Figure, Switch
from .page import Block, Chart, Note, Table

SPECIFICITIES = (0.9, 0.95)
_FALSE, _TRUE = "false positive rate", "true positive rate"
# These only decide which of two classes a chart shows first.
_NEGATIVE_NAMES = {"0", "control", "false", "hc", "healthy", "negative", "no", "normal"}
_SAMPLES_PER_BIN, _FEWEST_BINS, _MOST_BINS = 15, 4, 10

# The points of a curve for each class, and within it for each study.
type Curves = dict[str, dict[str, pd.DataFrame]]


def detectable(table: pd.DataFrame) -> list[str]:
    """The classes that have a curve. Of two, the one to detect is more likely the first."""
    sizes = table["truth"].value_counts()
    names = [name for name in classes_of(table) if name in sizes.index and len(sizes) > 1]
    if len(names) == 2:
        names.sort(key=lambda name: (name.casefold() in _NEGATIVE_NAMES, sizes[name]))
    return names


def _curves(table: pd.DataFrame, precision: bool) -> Curves:
    found: Curves = {name: {} for name in detectable(table)}
    for study, rows in studies(table).items():
        truth = pd.Categorical(rows["truth"])
        for name in detectable(rows):
            pair = truth == name, rows[f"p_{name}"]
            if precision:
                y, x, cuts = precision_recall_curve(*pair, drop_intermediate=True)
                points = {"threshold": cuts, "recall": x[:-1], "precision": y[:-1]}
            else:
                x, y, cuts = roc_curve(*pair)
                points = {"threshold": cuts, _FALSE: x, _TRUE: y}
            found[name][study] = pd.DataFrame(points)
    return {name: by_study for name, by_study in found.items() if by_study}


def _data(curves: Curves, table: pd.DataFrame) -> pd.DataFrame:
    parts = {(name, study): x for name, found in curves.items() for study, x in found.items()}
    data = pd.concat(parts, names=["class", "study"]).droplevel(2)
    return data if STUDY in table else data.droplevel("study")


def _roc_figure(curves: dict[str, pd.DataFrame]) -> Figure:
    lines = {
        f"{charts.shortened(name, 34)} ({auc(x[_FALSE], x[_TRUE]):.3f})": (x[_FALSE], x[_TRUE])
        for name, x in curves.items()
    }
    figure = charts.lines(lines, "False positive rate (1 − specificity)", "Sensitivity")
    height = max(380, 80 + 20 * len(lines))
    return with_diagonal(figure).styled(height=height, showlegend=len(lines) > 1)


def roc_chart(table: pd.DataFrame) -> list[Block]:
    curves = _curves(table, precision=False)
    if not curves:
        return []
    figure: Figure | Switch
    if STUDY not in table and 2 < len(curves) <= len(charts.PALETTE):
        figure = _roc_figure({name: found[""] for name, found in curves.items()})
    else:
        figure = Switch("Class to detect", {name: _roc_figure(x) for name, x in curves.items()})
    reading = (
        f"A class against the rest{', in each study' if STUDY in table else ''}. The closer to "
        "the top left the better; the dotted line is chance. The TSV has each point's threshold."
    )
    title = "ROC curves" if STUDY in table or len(curves) > 2 else "ROC curve"
    return [Chart(title, reading, figure, _data(curves, table))]


def precision_recall_chart(table: pd.DataFrame) -> list[Block]:
    curves = _curves(table, precision=True) if len(classes_of(table)) == 2 else {}
    figures = {}
    for name, found in curves.items():
        lines = {study: (x["recall"], x["precision"]) for study, x in found.items()}
        unit = {"range": [-0.03, 1.03]}
        figure = charts.lines(lines, "Recall (sensitivity)", "Precision")
        figures[name] = figure.styled(xaxis=unit, yaxis=unit, showlegend=STUDY in table)
        if STUDY not in table:
            figures[name] = figures[name].marking("chance", y=(table["truth"] == name).mean())
    if not figures:
        return []
    reading = (
        "Precision is the share of the calls that are right. It holds only where the class is as "
        "common as it is here."
    )
    switch = Switch("Class to detect", figures)
    return [Chart("Precision and recall", reading, switch, _data(curves, table))]


def _operating_points(table: pd.DataFrame) -> Iterator[dict[str, object]]:
    """The rates are means over the studies that have samples on both sides."""
    study = numbered(np.asarray(table.get(STUDY, np.zeros(len(table)))))
    table = table.astype({"truth": "category"})
    for name in detectable(table):
        cells = 2 * study + (table["truth"] == name).to_numpy()
        sizes = np.bincount(cells, minlength=2 * study.max() + 2).reshape(-1, 2)
        both = sizes.all(axis=1)
        for specificity in SPECIFICITIES if both.any() else ():
            cut = threshold(table, name, specificity)
            called = np.bincount(cells, table[f"p_{name}"] > cut, sizes.size).reshape(-1, 2)
            false_rate, true_rate = np.mean(called[both] / sizes[both], axis=0)
            yield {
                "class": name,
                "specificity": specificity,
                "threshold": cut,
                "sensitivity": true_rate,
                "specificity here": 1 - false_rate,
            }


def threshold_table(table: pd.DataFrame) -> list[Block]:
    rows = list(_operating_points(table))
    if not rows:
        return []
    data = pd.DataFrame(rows).dropna(subset="threshold").set_index("class")
    needs = " and ".join(f"{x:.0%} needs {negatives_needed(x)}" for x in SPECIFICITIES)
    few = f"A specificity of {needs} samples of the other classes."
    if data.empty:
        return [Note(f"There are too few samples for a threshold. {few}")]
    reading = ["A sample is called as the class when its probability is above the threshold."]
    if STUDY in table:
        reading.append("One threshold serves all studies, and the rates are means over them.")
    if "fold" in table:
        reading.append("Apply it with `positive_class` and `specificity` when predicting.")
    if len(data) < len(rows):
        reading.append(few)
    return [Table("Sensitivity at a set specificity", " ".join(reading), data)]


def calibration_chart(table: pd.DataFrame) -> Chart:
    """Classes weigh the same here, as they do in the probabilities."""
    names, truth = detectable(table), table["truth"].to_numpy()
    if len(names) == len(classes_of(table)) == 2:
        claimed, happened = table[f"p_{names[0]}"].to_numpy(), truth == names[0]
        titles = f"Probability of {charts.shortened(names[0])}", "Share in that class"
    else:
        probabilities = probabilities_of(table)
        claimed = probabilities.max(axis=1)
        happened = truth == np.array(classes_of(table), object)[probabilities.argmax(axis=1)]
        titles = "Probability of the most probable class", "Share right"
    weights = class_weights(numbered(truth))
    groups = np.asarray(table.get("fold_group", table.index))
    n_bins = np.clip(len(table) // _SAMPLES_PER_BIN, _FEWEST_BINS, _MOST_BINS)
    bins = numbered((pd.Series(claimed).rank(method="min") - 1) * n_bins // len(table))
    weights = weights / np.bincount(bins, weights)[bins]

    def observed(rows: np.ndarray) -> Share:
        share = weights[rows] @ happened[rows]
        terms = weights[rows] * (happened[rows] - share)
        return Share.of(share, spread(terms, np.zeros_like(bins[rows]), numbered(groups[rows]), 1))

    shares = {str(i + 1): observed(bins == i) for i in range(bins.max() + 1)}
    data = estimate_table(shares, "bin", "observed share")
    data.insert(0, "probability", np.bincount(bins, weights * claimed))
    data["samples"] = np.bincount(bins)
    figure = charts.lines({"samples": (data["probability"], data["observed share"])}, *titles, True)
    figure.traces[0]["error_y"] = error_bars(data["observed share"], data[LOW], data[HIGH])
    return Chart(
        "Calibration",
        "Samples are binned by probability, with classes weighted equally. Where a 95% interval "
        "misses the dotted line, the probabilities should not be taken at face value.",
        with_diagonal(figure).styled(showlegend=False),
        data,
    )
