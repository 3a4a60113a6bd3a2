"""Measures of accuracy, from a table of predictions that has a `truth` column.

Three more columns count where they are present. `fold_group` says which samples are not
independent. `fold` says that the predictions were cross-validated. With `fold_study`, a measure is
taken within each study and then summarised. The truth may lack some of the classifier's classes, or
hold others, as a new cohort's does.

An unassigned sample is wrong in the balanced accuracy and the recall, and is in no other measure.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.predictions import assigned, classes_of
from ..models.weights import numbered
from .intervals import (
    Correlation,
    Estimate,
    Magnitude,
    Share,
    ShareDifference,
    Summary,
    random_effects,
    spread,
)
from .results import Validation

STUDY = "fold_study"
# Folds train on each other. For a linear learner each pair of samples then counts twice, once from
# either side, which up to doubles the variance that independent predictions would have.
_CROSS_VALIDATED = 2.0

# A measure's value and each sample's term (see `intervals.py`), or None where it has no value.
type Terms = tuple[float, np.ndarray] | None


def held_out(validation: Validation, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """The model's predictions, or a peer's `table`, with the truth, folds, groups and studies."""
    own = validation.predictions
    design = own.filter(["truth", "fold", "fold_group"])
    if validation.study_column is not None:
        design = design.assign(**{STUDY: own["fold"]})
    table = own if table is None else table.reindex(own.index)
    return pd.concat([table.drop(columns=design.columns, errors="ignore"), design], axis=1)


def studies(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each study's rows; a table without studies is one study with no name."""
    if STUDY not in table:
        return {"": table}
    return {str(name): rows.drop(columns=STUDY) for name, rows in table.groupby(STUDY)}


def variance_factor(table: pd.DataFrame) -> float:
    return _CROSS_VALIDATED if "fold" in table and table["fold"].nunique() > 1 else 1.0


def _placements(scores: np.ndarray, positive: np.ndarray) -> tuple[float, np.ndarray]:
    """The AUC, and DeLong's terms: how much of the other side each sample is ranked right of."""
    level = numbered(scores)
    n_positive, n_negative = positive.sum(), (~positive).sum()
    positives = np.bincount(level, positive) / n_positive
    negatives = np.bincount(level, ~positive) / n_negative
    below = np.cumsum(negatives) - negatives / 2
    above = 1 - np.cumsum(positives) + positives / 2
    area = float(np.clip(positives @ below, 0, 1))
    terms = np.where(
        positive, (below[level] - area) / n_positive, (above[level] - area) / n_negative
    )
    return area, terms


def _class_areas(table: pd.DataFrame) -> dict[str, tuple[float, np.ndarray]]:
    codes, names = pd.factorize(table["truth"])
    return {
        name: _placements(table[f"p_{name}"].to_numpy(float), codes == code)
        for code, name in enumerate(names)
        if len(names) > 1 and f"p_{name}" in table
    }


def _auc(table: pd.DataFrame) -> Terms:
    found = _class_areas(table)
    if not found:
        return None
    areas, terms = zip(*found.values(), strict=True)
    return float(np.mean(areas)), np.mean(terms, axis=0)


def _mean_recall(table: pd.DataFrame) -> Terms:
    classes = numbered(table["truth"])
    right = table["prediction"].to_numpy() == table["truth"].to_numpy()
    sizes = np.bincount(classes)
    recall = np.bincount(classes, right) / sizes
    return float(recall.mean()), right / (sizes[classes] * len(sizes))


def _absolute_error(table: pd.DataFrame) -> Terms:
    errors = (table["prediction"] - table["truth"]).abs().to_numpy(float)
    return float(errors.mean()), errors / len(errors)


def _spearman(table: pd.DataFrame) -> Terms:
    ranks = table[["prediction", "truth"]].rank().to_numpy()
    if not ranks.std(axis=0).all():
        return None
    x, y = ((ranks - ranks.mean(axis=0)) / ranks.std(axis=0)).T
    value = float(np.mean(x * y))
    return value, (x * y - value * (x**2 + y**2) / 2) / len(x)


@dataclass(frozen=True)
class Measure:
    """`chance` is the value of predictions that know nothing, where that is a constant."""

    name: str
    terms: Callable[[pd.DataFrame], Terms]
    kind: type[Estimate]
    of_classes: bool
    chance: float = np.nan

    def __call__(self, table: pd.DataFrame) -> Estimate:
        return self.summary(table).estimate

    def summary(self, table: pd.DataFrame) -> Summary:
        parts = self._comparable(table)
        return random_effects([self._within(rows) for rows in parts], variance_factor(table))

    def lead(self, table: pd.DataFrame, other: pd.DataFrame) -> Estimate:
        """How much better `table` is than `other`, on the samples that both predicted."""
        both = assigned(table) & assigned(other)
        pairs = zip(self._comparable(table[both]), self._comparable(other[both]), strict=True)
        leads = [self._lead(ours, theirs) for ours, theirs in pairs]
        return random_effects(leads, variance_factor(table)).estimate

    def _comparable(self, table: pd.DataFrame) -> list[pd.DataFrame]:
        """A study of one class would reward a model that only recognises the study."""
        if STUDY not in table or not self.of_classes:
            return list(studies(table).values())
        return [rows for rows in studies(table).values() if rows["truth"].nunique() > 1]

    def _within(self, table: pd.DataFrame) -> Estimate:
        if self.terms is not _mean_recall:
            table = table[assigned(table)]
        found = self.terms(table) if len(table) else None
        return Estimate() if found is None else self._estimate(self.kind, *found, table)

    def _lead(self, table: pd.DataFrame, other: pd.DataFrame) -> Estimate:
        ours, theirs = (self.terms(rows) if len(rows) else None for rows in (table, other))
        if ours is None or theirs is None:
            return Estimate()
        value, terms = ours[0] - theirs[0], ours[1] - theirs[1]
        if self.kind is Magnitude:
            return self._estimate(Estimate, -value, terms, table)
        return self._estimate(ShareDifference, value, terms, table)

    def _estimate(
        self, kind: type[Estimate], value: float, terms: np.ndarray, table: pd.DataFrame
    ) -> Estimate:
        """Groups may widen an interval; where they seem to narrow it, that is luck."""
        classes = numbered(table["truth"]) if self.of_classes else np.zeros(len(table), int)
        groupings = [np.arange(len(table))]
        if "fold_group" in table:
            groupings.append(numbered(table["fold_group"]))
        factor = variance_factor(table)
        found = (kind.of(value, spread(terms, classes, groups, factor)) for groups in groupings)
        return max(found, key=lambda estimate: estimate.variance)


AUC = Measure("AUC", _auc, Share, of_classes=True, chance=0.5)
BALANCED_ACCURACY = Measure("balanced accuracy", _mean_recall, Share, of_classes=True)
ABSOLUTE_ERROR = Measure("mean absolute error", _absolute_error, Magnitude, of_classes=False)
SPEARMAN = Measure("Spearman's correlation", _spearman, Correlation, of_classes=False, chance=0)


def main_measure(table: pd.DataFrame) -> Measure:
    """The measure by which models are compared."""
    return AUC if classes_of(table) else ABSOLUTE_ERROR


def rank_measure(table: pd.DataFrame) -> Measure:
    """The measure that a cohort's offset does not move."""
    return AUC if classes_of(table) else SPEARMAN


def balanced_accuracy(table: pd.DataFrame) -> float:
    return BALANCED_ACCURACY(table).value


def accuracy_interval(table: pd.DataFrame) -> tuple[float, float]:
    return BALANCED_ACCURACY(table).interval


def mean_absolute_error(table: pd.DataFrame) -> float:
    return ABSOLUTE_ERROR(table).value


def within_studies(values: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """`values` less the mean of each study of `table`, which has the same rows."""
    if STUDY not in table:
        return values - values.mean()
    return values - values.groupby(table[STUDY].to_numpy()).transform("mean")


def r_squared(table: pd.DataFrame) -> float:
    """The share of the variance within studies that the predictions explain."""
    table = table[assigned(table)]
    total = (within_studies(table[["truth"]], table)["truth"] ** 2).sum()
    errors = ((table["prediction"] - table["truth"]) ** 2).sum()
    return float(1 - errors / total) if table["truth"].nunique() > 1 and total else np.nan


def coverage(table: pd.DataFrame) -> float:
    """The share of the prediction intervals that hold the true value."""
    table = table[assigned(table)]
    return float(table["truth"].between(table["lower"], table["upper"]).mean())


@dataclass(frozen=True, eq=False)
class Metrics:
    """`accuracy` is the balanced accuracy, or mean recall, and `chance` what a guess would reach.
    `area` is the mean area under the ROC curve of each class against the rest.

    `per_class` has `samples`, `precision`, `recall` and `f1` for each true class, and `confusion`
    counts true classes (rows) by predictions (columns); both count over all studies.
    """

    accuracy: Estimate
    area: Estimate
    chance: float
    per_class: pd.DataFrame
    confusion: pd.DataFrame

    @property
    def balanced_accuracy(self) -> float:
        return self.accuracy.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.accuracy.interval

    @property
    def auc(self) -> float | None:
        return self.area.value if self.area.known else None


def class_auc(table: pd.DataFrame) -> pd.Series:
    """The AUC of each class against the rest, as a mean over the studies that have one."""
    areas = [
        {name: area for name, (area, _) in _class_areas(rows).items()}
        for rows in studies(table[assigned(table)]).values()
    ]
    return pd.DataFrame(areas, dtype=float).mean()


def _chance(table: pd.DataFrame) -> float:
    if STUDY in table:
        # A model that recognises a study can guess among that study's classes alone.
        present = table.groupby(STUDY)["truth"].nunique()
        return float((1 / present[present > 1]).mean())
    known, true = set(classes_of(table)), set(table["truth"])
    return len(known & true) / len(true) / len(known)


def measure(table: pd.DataFrame) -> Metrics:
    """The measures of predicted classes."""
    true_classes = sorted(set(table["truth"]))
    confusion = table.groupby(["truth", "prediction"]).size().unstack(fill_value=0)
    others = sorted({*classes_of(table), *confusion.columns} - set(true_classes))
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
    return Metrics(BALANCED_ACCURACY(table), AUC(table), _chance(table), per_class, confusion)
