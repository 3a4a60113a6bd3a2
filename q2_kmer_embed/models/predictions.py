"""The table of predictions that every learner gives, with a row for each sample id.

Classes have `prediction` and a probability `p_CLASS` for each class. A number has `prediction` and
its 90% interval, `lower` and `upper`. `reason` says why a sample has no prediction or why its
prediction should be doubted, and is otherwise missing. A sample without a prediction has no
probabilities or interval; its `prediction` is `Unassigned`, or missing for a number.

Cross-validation adds `truth`, `fold` and, where samples are grouped, `fold_group`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..support.errors import require

UNASSIGNED = "Unassigned"


def _with_reasons(table: pd.DataFrame, reasons: Sequence[str] | np.ndarray | None) -> pd.DataFrame:
    texts = pd.Series("" if reasons is None else reasons, table.index, object)
    return table.assign(reason=texts.where(texts != ""))


def prediction_table(
    ids: Sequence[str],
    classes: Sequence[str],
    probabilities: np.ndarray,
    reasons: Sequence[str] | np.ndarray | None = None,
) -> pd.DataFrame:
    """The most probable class is predicted; a row of NaN is `Unassigned`."""
    probabilities = np.asarray(probabilities, float)
    columns = [f"p_{name}" for name in classes]
    table = pd.DataFrame(probabilities, pd.Index(ids, name="sample-id"), columns)
    best = np.array(classes, object)[probabilities.argmax(axis=1)]
    table.insert(0, "prediction", np.where(np.isnan(probabilities[:, 0]), UNASSIGNED, best))
    return _with_reasons(table, reasons)


def number_table(
    ids: Sequence[str], values: np.ndarray, reasons: Sequence[str] | np.ndarray | None = None
) -> pd.DataFrame:
    """`values` has each sample's prediction, lower and upper bound, or three NaN."""
    columns = ["prediction", "lower", "upper"]
    table = pd.DataFrame(np.asarray(values, float), pd.Index(ids, name="sample-id"), columns)
    return _with_reasons(table, reasons)


def classes_of(table: pd.DataFrame) -> tuple[str, ...]:
    """The classes that the classifier behind a table knows; none for a number."""
    return tuple(name.removeprefix("p_") for name in table.columns if name.startswith("p_"))


def probabilities_of(table: pd.DataFrame) -> np.ndarray:
    return table[[f"p_{name}" for name in classes_of(table)]].to_numpy(float)


def assigned(table: pd.DataFrame) -> np.ndarray:
    """Which samples have a prediction."""
    classes = classes_of(table)
    return table[f"p_{classes[0]}" if classes else "prediction"].notna().to_numpy()


def check_predictions(table: pd.DataFrame) -> None:
    require(len(table) and table.index.is_unique, "There must be at least one id, and none twice.")
    require("prediction" in table, "Each sample needs a prediction.")
    classes, given = classes_of(table), table[assigned(table)]
    if not classes:
        require(
            {"lower", "upper"} <= set(table) and (given["lower"] <= given["upper"]).all(),
            "Each sample needs a probability (p_CLASS) for each class, or an interval.",
        )
        return
    probabilities = probabilities_of(given)
    require(
        len(classes) > 1
        and np.all(probabilities >= 0)
        and np.allclose(probabilities.sum(axis=1), 1, atol=1e-4),
        "Each sample needs a probability (p_CLASS) for two or more classes, adding up to 1.",
    )
    require(
        table["prediction"].isin([*classes, UNASSIGNED]).all(),
        "Each sample needs a prediction that is one of the classes.",
    )


@dataclass(frozen=True, eq=False)
class Predictions:
    """The stored form of the table."""

    table: pd.DataFrame

    def __post_init__(self) -> None:
        check_predictions(self.table)
