"""A sequence classifier's part of a report: its rivals, its members and its training samples."""

import pandas as pd

from ..learning.auto.records import BLEND, DEPTH, FOREST, SequenceClassifier
from . import charts
from .figure import Switch
from .page import Block, Chart, Facts, Headline, Headlines, Note, Section, Table

_COLUMNS = {
    "auc": "AUC",
    "balanced_accuracy": "balanced accuracy",
    "low": "95% from",
    "high": "95% to",
    "precision": "precision",
    "f1": "F1",
}
# Depth is worth a warning when it gets this much of the blend's gain over chance.
_DEPTH_SHARE = 0.5


def _warnings(comparison: pd.DataFrame, chance: float) -> list[Note]:
    blend, depth, forest = (comparison.loc[name] for name in (BLEND, DEPTH, FOREST))
    texts = []
    if depth["low"] > chance and depth["auc"] - 0.5 > _DEPTH_SHARE * (blend["auc"] - 0.5):
        texts.append(
            f"Depth alone tells the classes apart, with an AUC of {depth['auc']:.2f}. "
            "They may have been sequenced in different runs, and any model can learn that in place "
            "of biology. Run again with `min_reads` and `max_reads` set to one depth."
        )
    if forest["low"] > blend["balanced_accuracy"]:
        texts.append("On this study the random forest is clearly more accurate than the blend.")
    return [Note(text, warning=True) for text in texts]


def _comparison(classifier: SequenceClassifier) -> Section:
    comparison = classifier.comparison.sort_values("auc", ascending=False, kind="stable")
    chance, auc = 1 / len(classifier.classes), comparison["auc"]
    headlines = [
        Headline("This classifier", auc[BLEND], "AUC of the blend"),
        Headline("Random forest", auc[FOREST], "AUC, on the table of sequences"),
        Headline("Depth alone", auc[DEPTH], "AUC, from the number of reads"),
    ]
    intervals = comparison["low"], comparison["high"]
    accuracy = charts.bars(
        comparison["balanced_accuracy"], "Balanced accuracy", intervals, marked=BLEND
    )
    figures = {
        "AUC": charts.bars(auc, "AUC", marked=BLEND).marking("chance", x=0.5),
        "Balanced accuracy": accuracy.marking("chance", x=chance),
    }
    table = comparison.rename(columns=_COLUMNS)
    return Section(
        "Comparison",
        [
            Headlines(headlines),
            *_warnings(comparison, chance),
            Chart(
                "Models on the same folds",
                "The blend is the stored classifier. The best of many rows is partly lucky, so "
                "quote the blend.",
                Switch("Measure", figures),
                table,
            ),
            Table(
                "Accuracy of each model",
                "Each representation alone, ICO and depth are ridge classifiers. The forest has "
                "100 trees on raw counts, as in q2-sample-classifier; it does not weight classes, "
                "so AUC is fairer to it. Precision and F1 are means over the classes.",
                table,
            ),
        ],
    )


def _blend(classifier: SequenceClassifier) -> Section:
    members = classifier.members
    chart = Chart(
        "Shares of the blend",
        "Chosen on inner folds of all samples; each outer fold chose its own. A large share for "
        "the lasso means that a few features carry the signal.",
        charts.bars(members["share"].sort_values(ascending=False, kind="stable"), "Share"),
        members,
    )
    blocks: list[Block] = [*map(Note, classifier.notes), chart]
    return Section("Blend", blocks)


def _training(classifier: SequenceClassifier) -> Section:
    measures = classifier.transfer.measures

    def span(column: str) -> str:
        low, middle, high = measures[column].quantile([0, 0.5, 1])
        return f"{low:,.0f} to {high:,.0f} (median {middle:,.0f})"

    facts = {
        "Reads in a sample": span("reads"),
        "Mean sequence length in a sample": span("read_length"),
        "Reads used from a sample": classifier.max_reads or "all",
    }
    text = (
        "The accuracy above holds for new samples like these; expect less in another study. "
        "`predict-samples` flags samples of another region, read length or depth, and predicts "
        "them with a sturdier model."
    )
    return Section("Training samples", [Note(text), Facts(facts)])


def comparison_sections(classifier: SequenceClassifier) -> list[Section]:
    return [_comparison(classifier), _blend(classifier), _training(classifier)]
