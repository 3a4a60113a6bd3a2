"""What the microbiome adds to covariates such as age and sex, and whether it only stands for them.

The models here are ridge regressions, of the number or of each class's indicator, on the folds of
the validation. They are for the report alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats.contingency import association
from sklearn.linear_model import Ridge
from sklearn.preprocessing import SplineTransformer, scale

from ..models.predictions import assigned, classes_of
from .measures import within_studies
from .thresholds import indicators

MISSING, OTHER = "(missing)", "(other)"
# Rarer values of a text covariate are pooled, since each would fit a few samples' noise.
_MOST_LEVELS = 30
# A number is cut into thirds: the fewest parts that can show a bend.
_NUMBER_STRATA = 3


def _is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.nunique() > _NUMBER_STRATA


def strata(values: pd.Series) -> pd.Series:
    """A name for each sample's value, or for its third of a number; ordered for display."""
    if _is_number(values):
        parts = pd.qcut(values, _NUMBER_STRATA, labels=False, duplicates="drop")
        if parts.nunique() < 2:
            # One value, such as a dose of 0, fills more than a third.
            parts = np.sign(values - values.median())
        ends = values.groupby(parts).agg(["min", "max"])
        names = {part: f"{low:g} to {high:g}" for part, low, high in ends.itertuples()}
    else:
        parts = values.map(lambda x: f"{x:g}" if isinstance(x, float) else str(x), "ignore")
        names = {name: name for name in sorted(parts.value_counts().index[:_MOST_LEVELS])}
    named = parts.map(names).astype(object).fillna(OTHER).mask(values.isna(), MISSING)
    order = list(dict.fromkeys([*names.values(), OTHER, MISSING]))
    return named.astype(pd.CategoricalDtype(order)).cat.remove_unused_categories()


def cramers_v(values: pd.Series, table: pd.DataFrame) -> float:
    """From 0 to 1, how closely the known `values` go with the truth of `table`."""
    truth = table["truth"] if classes_of(table) else strata(table["truth"])
    known = values.notna()
    counts = pd.crosstab(strata(values)[known].to_numpy(), truth[known].to_numpy())
    return float(association(counts.to_numpy())) if min(counts.shape) > 1 else np.nan


def _columns(values: pd.Series) -> np.ndarray:
    """A number may act along a curve, or the microbiome would get the credit for the bend."""
    if not _is_number(values):
        return pd.get_dummies(strata(values)).to_numpy(float)
    filled = values.fillna(values.median()).to_frame()
    curve = SplineTransformer(n_knots=4, degree=2).fit_transform(filled.rank().to_numpy())
    return np.column_stack([scale(filled.to_numpy(float)), curve, values.isna()])


@dataclass(frozen=True, eq=False)
class Stacked:
    """Held-out predictions of the assigned samples. For classes they are scores that rank the
    samples, which is all that the AUC needs, and not probabilities."""

    covariates: pd.DataFrame
    microbiome: pd.DataFrame
    both: pd.DataFrame


def stack(table: pd.DataFrame, covariates: pd.DataFrame) -> Stacked:
    """Predict each fold from the covariates, and from them with the microbiome's prediction.

    Both the truth and that prediction are regressed on the covariates, and then what is left of
    the truth on what is left of the prediction, with a slope that cannot be negative.
    """
    table, classes = table[assigned(table)], classes_of(table)
    names = [f"p_{name}" for name in classes] or ["prediction"]
    x = np.hstack([_columns(values) for _, values in covariates.reindex(table.index).items()])
    y = np.hstack([indicators(table["truth"], classes), table[names].to_numpy(float)])
    if classes:
        # The AUC is measured within studies, so differences between them would only mislead.
        x, y = (within_studies(pd.DataFrame(part), table).to_numpy() for part in (x, y))
    alone, both = np.full((2, len(table), len(names)), np.nan)
    for fold in table["fold"].unique():
        test = (table["fold"] == fold).to_numpy()
        if test.all():
            continue
        fitted = Ridge().fit(x[~test], y[~test]).predict(x)
        truth_left, microbiome_left = np.hsplit(y - fitted, 2)
        products = np.sum(truth_left[~test] * microbiome_left[~test], axis=0)
        squares = np.sum(microbiome_left[~test] ** 2, axis=0)
        slopes = np.maximum(products, 0) / np.where(squares > 0, squares, 1)
        alone[test] = fitted[test, : len(names)]
        both[test] = alone[test] + slopes * microbiome_left[test]

    def predicting(scores: np.ndarray) -> pd.DataFrame:
        found = table.copy()
        found[names] = scores
        return found

    return Stacked(predicting(alone), table, predicting(both))
