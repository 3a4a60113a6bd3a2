"""How accurate a table of predictions is: for a classifier's report, and for a new cohort."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..evaluation.design import LabelColumns
from ..evaluation.measures import Metrics, measure
from ..models.predictions import classes_of, probabilities_of
from ..models.weights import class_weights
from ..support.errors import examples, require
from . import charts
from .figure import GUIDE_LINE, Figure
from .page import Block, Chart, Headline, Headlines, Note, Row, Section, Table, write_page

# With more classes than this, a chart needs the page's whole width.
_FEW_CLASSES = 6
_DIAGONAL = {
    "type": "scatter",
    "mode": "lines",
    "x": [0, 1],
    "y": [0, 1],
    "line": GUIDE_LINE,
    "hoverinfo": "skip",
    "showlegend": False,
}


def _against_diagonal(figure: Figure) -> Figure:
    unit = {"range": [-0.02, 1.02]}
    return figure.adding(_DIAGONAL).styled(xaxis=unit, yaxis=unit)


def _headlines(table: pd.DataFrame, metrics: Metrics) -> Headlines:
    low, high = metrics.interval
    wrong = int((table["prediction"] != table["truth"]).sum())
    return Headlines(
        [
            Headline(
                "Balanced accuracy",
                metrics.balanced_accuracy,
                f"95% interval {low:.3f} to {high:.3f}",
            ),
            Headline("Chance", metrics.chance, "the balanced accuracy of a guess"),
            Headline("Area under the ROC curve", metrics.auc, "mean over classes; chance is 0.5"),
            Headline("Samples", len(table), f"{wrong:,} misclassified"),
        ]
    )


def _confusion(metrics: Metrics) -> Chart:
    counts = metrics.confusion.rename_axis(index="true class", columns=None)
    shares = counts.div(counts.sum(axis=1), axis=0)
    cells = counts.astype(str).where(counts > 0, "")
    figure = charts.heatmap(shares, "Predicted class", "True class", "Share of the row", cells)
    figure.traces[0].update(zmin=0, zmax=1)
    return Chart(
        "Confusion matrix",
        "Each row is a true class, and its numbers count where its samples went. Right answers "
        "lie on the diagonal.",
        figure,
        counts,
    )


def _roc(metrics: Metrics) -> Chart:
    curves = {
        f"{charts.shortened(name, 34)} ({metrics.class_auc[name]:.3f})": curve
        for name, curve in metrics.roc.items()
    }
    columns = ["false positive rate", "true positive rate"]
    points = {name: pd.DataFrame(np.c_[xy], columns=columns) for name, xy in metrics.roc.items()}
    figure = charts.lines(curves, "False positive rate", "True positive rate")
    return Chart(
        "ROC curves",
        "Each class against the rest, with the area under its curve. The closer to the top left "
        "the better; the dotted line is chance.",
        _against_diagonal(figure).styled(height=max(380, 80 + 20 * len(curves))),
        pd.concat(points, names=["class"]).droplevel(1),
    )


def _calibration(table: pd.DataFrame) -> Chart:
    """Classes weigh the same here, as they do in the probabilities."""
    confidence = probabilities_of(table).max(axis=1)
    weights = class_weights(pd.factorize(table["truth"])[0])
    right = (table["prediction"] == table["truth"]).to_numpy()
    ranks = pd.Series(confidence).rank(method="min").to_numpy() - 1
    bins = ranks * np.clip(len(table) // 15, 1, 10) // len(table)
    sums = pd.DataFrame({"probability": confidence, "share right": right, "weight": 1.0})
    sums = sums.mul(weights, axis=0).groupby(bins).sum()
    data = sums.div(sums.pop("weight"), axis=0).assign(samples=pd.Series(bins).value_counts())
    curve = {"samples": (data["probability"], data["share right"])}
    figure = charts.lines(curve, "Probability of the predicted class", "Share right", markers=True)
    return Chart(
        "Calibration",
        "Samples are binned by how sure the classifier was, with classes weighted equally. Points "
        "below the dotted line were right less often than it claimed.",
        _against_diagonal(figure).styled(showlegend=False),
        data,
    )


def _mistakes(table: pd.DataFrame) -> list[Block]:
    wrong = table[table["prediction"] != table["truth"]]
    if wrong.empty:
        return []
    data = wrong[["truth", "prediction"]].assign(probability=probabilities_of(wrong).max(axis=1))
    reading = "The surest mistakes come first; check these for swapped labels or contamination."
    data = data.sort_values("probability", ascending=False, kind="stable")
    return [Table("Misclassified samples", reading, data.rename_axis("sample-id"))]


def accuracy_section(table: pd.DataFrame, notes: list[Note]) -> Section:
    """The measures and charts of predictions with a `truth`, with `notes` below the headline."""
    metrics = measure(table)
    blocks: list[Block] = [_headlines(table, metrics), *notes]
    if metrics.interval[0] <= metrics.chance:
        doubt = (
            "The interval reaches down to chance, so these samples do not show that the "
            "classifier does better than a guess."
        )
        blocks.append(Note(doubt, warning=True))
    per_class = Table(
        "Accuracy by class",
        "Recall is the share of a class that was found, and its mean is the balanced accuracy. "
        "Precision is the share of the predictions of a class that were right; F1 blends the two.",
        metrics.per_class.rename(columns={"f1": "F1"}).assign(
            AUC=pd.Series(metrics.class_auc, dtype=float)
        ),
    )
    roc = [_roc(metrics)] if metrics.roc else []
    pairs: list[list[Block]] = [[_confusion(metrics), *roc], [per_class, _calibration(table)]]
    for pair in pairs:
        blocks += [Row(pair)] if metrics.confusion.shape[1] <= _FEW_CLASSES else pair
    return Section("Accuracy", [*blocks, *_mistakes(table)])


def left_out_blocks(left_out: Mapping[str, str]) -> list[Block]:
    """The samples that took no part, and why."""
    if not left_out:
        return [Note("No sample was left out.")]
    reasons = pd.Series(left_out, name="reason").rename_axis("sample-id")
    counts = "; ".join(f"{reason}: {n:,}" for reason, n in reasons.value_counts().head(8).items())
    return [Table("Samples left out", f"{len(reasons):,} in all ({counts}).", reasons.to_frame())]


def foreign_classes(present: set[str], classes: Sequence[str], column: str) -> list[str]:
    """The labels that are none of a classifier's classes; an error if they all are."""
    foreign = sorted(present - set(classes))
    require(
        len(foreign) < len(present),
        f"No value of the column '{column}' ({examples(foreign)}) is one of the classifier's "
        f"classes ({examples(classes)}). Choose the column that it was trained to predict, and "
        "spell the classes as they were spelled in training.",
    )
    return foreign


def write_evaluation(
    output_dir: str | Path, predictions: pd.DataFrame, columns: LabelColumns
) -> None:
    """Compare predictions with the labels, and with the groups if there are any, of a cohort."""
    truth, left_out = columns.known(predictions.index.tolist(), classes_of(predictions))
    table = predictions.loc[list(truth)].assign(truth=pd.Series(truth))
    if columns.groups is not None:
        grouping = LabelColumns(
            columns.groups, None, columns.missing_samples, columns.keep_spellings
        )
        groups, ungrouped = grouping.known(list(truth))
        table, left_out = (
            table.loc[list(groups)].assign(fold_group=pd.Series(groups)),
            left_out | ungrouped,
        )

    column, classes, present = columns.labels.name, classes_of(table), set(table["truth"])
    unknown, absent = foreign_classes(present, classes, str(column)), sorted(set(classes) - present)
    notes = []
    if unknown:
        text = f"The classifier has no class for {examples(unknown)}; those samples count as wrong."
        notes.append(Note(text, warning=True))
    if absent:
        notes.append(Note(f"No sample here belongs to {examples(absent)}."))
    if "fold_group" not in table:
        notes.append(Note("The interval takes samples as independent. If not, give `groups`."))
    write_page(
        output_dir,
        f"Predictions against {column}",
        "How well the predictions agree with the labels. Samples that the classifier was trained "
        "on flatter it, unless their predictions come from cross-validation.",
        [accuracy_section(table, notes), Section("Samples", left_out_blocks(left_out))],
    )
