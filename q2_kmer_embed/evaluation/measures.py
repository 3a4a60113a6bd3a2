"""Measures of accuracy, from a table of predictions that has a `truth` column.

A `fold_group` column, where there is one, says which samples are not independent. The truth may
lack some of the classifier's classes, or hold others, as a new cohort's does.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import auc, roc_curve

from ..models.predictions import classes_of


@dataclass(frozen=True, eq=False)
class Metrics:
    """`balanced_accuracy` is the mean recall, `interval` its 95% interval, and `chance` what a
    guess would reach.

    `per_class` has `samples`, `precision`, `recall` and `f1` for each true class, and `confusion`
    counts true classes (rows) by predictions (columns). `roc` has the false and true positive
    rates of each class against the rest and `class_auc` their areas, for the classes that have
    both; `auc` is their mean, or None where there is none.
    """

    balanced_accuracy: float
    interval: tuple[float, float]
    chance: float
    accuracy: float
    per_class: pd.DataFrame
    confusion: pd.DataFrame
    roc: dict[str, tuple[np.ndarray, np.ndarray]]
    class_auc: dict[str, float]
    auc: float | None


def balanced_accuracy(table: pd.DataFrame) -> float:
    return float((table["prediction"] == table["truth"]).groupby(table["truth"]).mean().mean())


def accuracy_interval(table: pd.DataFrame, level: float = 0.95) -> tuple[float, float]:
    """An interval for the balanced accuracy on new groups like these.

    It is Jeffreys' interval at the sample size that the variance between groups implies. Half a
    group of right answers and half a group of wrong ones, shared among the classes, keep it open
    when every prediction is right.
    """
    right = table["prediction"] == table["truth"]
    cells = right.groupby([table.get("fold_group", table.index), table["truth"]])
    hits = cells.sum().unstack(fill_value=0).to_numpy(float)
    sizes = cells.size().unstack(fill_value=0).to_numpy(float)
    n_groups, n_classes = sizes.shape
    prior = 0.5 / n_classes
    typical = sizes.sum(axis=0) / np.count_nonzero(sizes, axis=0)
    totals = sizes.sum(axis=0) + 2 * prior * typical
    recall = (hits.sum(axis=0) + prior * typical) / totals
    between = np.sum(((hits - recall * sizes) / totals).sum(axis=1) ** 2)
    added = prior * np.sum((typical / totals) ** 2 * (recall**2 + (1 - recall) ** 2))
    variance = (between * n_groups / max(1, n_groups - 1) + added) / n_classes**2
    mean = recall.mean()
    size = mean * (1 - mean) / variance
    low, high = stats.beta.interval(level, mean * size, (1 - mean) * size)
    estimate = balanced_accuracy(table)
    return float(min(low, estimate)), float(max(high, estimate))


def measure(table: pd.DataFrame) -> Metrics:
    """Every measure of a table of predictions."""
    truth, known = table["truth"], classes_of(table)
    true_classes = sorted(set(truth))
    confusion = pd.crosstab(truth, table["prediction"])
    others = sorted({*known, *confusion.columns} - set(true_classes))
    confusion = confusion.reindex(index=true_classes, columns=true_classes + others, fill_value=0)
    hits, samples = np.diag(confusion), confusion.sum(axis=1).to_numpy()
    predicted = confusion[true_classes].sum().to_numpy()
    per_class = pd.DataFrame(
        {
            "samples": samples,
            "precision": hits / np.maximum(predicted, 1),
            "recall": hits / samples,
            "f1": 2 * hits / (predicted + samples),
        },
        index=pd.Index(true_classes, name="class"),
    )
    shared = [name for name in true_classes if name in known]
    roc = {
        name: roc_curve(truth == name, table[f"p_{name}"])[:2]
        for name in shared
        if len(true_classes) > 1
    }
    class_auc = {name: float(auc(*curve)) for name, curve in roc.items()}
    return Metrics(
        balanced_accuracy=balanced_accuracy(table),
        interval=accuracy_interval(table),
        chance=len(shared) / len(true_classes) / len(known),
        accuracy=float(hits.sum() / samples.sum()),
        per_class=per_class,
        confusion=confusion,
        roc=roc,
        class_auc=class_auc,
        auc=float(np.mean(list(class_auc.values()))) if roc else None,
    )
