"""How well classes were predicted: the headlines, the verdict and the charts."""

import numpy as np
import pandas as pd

from ..evaluation.measures import STUDY, Metrics, class_auc, measure
from ..models.predictions import assigned, probabilities_of
from . import charts
from .curves import calibration_chart, precision_recall_chart, roc_chart, threshold_table
from .estimates import SIGNIFICANT, headline, p_headline, span
from .page import Block, Chart, Headline, Note, Row, Table

# With more classes than this, a chart needs the page's whole width.
_FEW_CLASSES = 6

UNASSIGNED_RULE = (
    "Such samples count as wrong in the balanced accuracy, recall and F1, and are left out of the "
    "AUC, the p-value, the curves and the thresholds."
)


def _verdict(metrics: Metrics, p: float) -> Note:
    if metrics.auc is None:
        text = (
            "There is no AUC and no test: that needs predicted samples of two classes, from one "
            "study."
        )
        return Note(text, warning=True)
    if p >= SIGNIFICANT or metrics.auc <= 0.5:
        text = (
            f"These samples do not show that the classifier does better than a guess (p = {p:.3f})."
        )
        if metrics.area.interval[0] <= 0.5:
            text += f" The AUC's {span(metrics.area)} reaches down to chance."
        return Note(text, warning=True)
    often = "over 99%" if 0.99 < metrics.auc < 1 else f"{metrics.auc:.0%}"
    text = (
        f"The classifier tells the classes apart better than chance (p = {p:.3f}). Given one "
        f"sample of a class and one of another, it picks the right one {often} of the time."
    )
    if metrics.area.interval[0] <= 0.5:
        text += " How well it would do elsewhere is open: the interval reaches down to chance."
    return Note(text)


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


def _per_class(table: pd.DataFrame, metrics: Metrics) -> Table:
    reading = (
        "Recall is the share of a class that was found. Precision is the share of the predictions "
        "of a class that were right; F1 blends the two."
    )
    if STUDY in table:
        reading += (
            " These three count all studies together. The AUC is a plain mean over studies, "
            "whereas the one at the top gives larger studies more weight."
        )
    data = metrics.per_class.rename(columns={"f1": "F1"}).assign(AUC=class_auc(table))
    return Table("Accuracy by class", reading, data)


def _mistakes(table: pd.DataFrame) -> list[Block]:
    wrong = table[table["prediction"] != table["truth"]]
    if wrong.empty:
        return []
    data = wrong[["truth", "prediction"]].assign(probability=probabilities_of(wrong).max(axis=1))
    reading = "The surest mistakes come first; check these for swapped labels or contamination."
    data = data.sort_values("probability", ascending=False, kind="stable")
    return [Table("Misclassified samples", reading, data.rename_axis("sample-id"))]


def class_blocks(table: pd.DataFrame, p: float) -> tuple[list[Headline], Note, list[Block]]:
    """The headlines, the verdict, and all that follows the first screen."""
    metrics, given = measure(table), table[assigned(table)]
    wrong = np.count_nonzero(given["prediction"] != given["truth"])
    headlines = [
        headline("Balanced accuracy", metrics.accuracy),
        Headline("Chance", metrics.chance, "what a guess would reach"),
        headline("Area under ROC (AUC)", metrics.area),
        p_headline(p),
        Headline("Samples", len(table), f"{wrong:,} misclassified"),
    ]
    pairs: list[list[Block]] = [
        [_confusion(metrics), *roc_chart(given)],
        [*precision_recall_chart(given), calibration_chart(given)],
        [_per_class(table, metrics), *threshold_table(given)],
    ]
    blocks: list[Block] = []
    for pair in pairs:
        side_by_side = len(metrics.confusion) <= _FEW_CLASSES and not isinstance(pair[-1], Note)
        blocks += [Row(pair)] if side_by_side else pair
    return headlines, _verdict(metrics, p), [*blocks, *_mistakes(given)]
