"""The table of predictions that every classifier gives.

It has a row for each sample id, and the columns `prediction` and `p_CLASS` for each class.
Cross-validation adds `truth`, `fold` (from 1) and, where there are groups, `group`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..support.errors import require

# The prediction for a sample that has nothing to predict from; its classes are equally probable.
UNASSIGNED = "Unassigned"


def prediction_table(
    ids: Sequence[str], classes: Sequence[str], probabilities: np.ndarray
) -> pd.DataFrame:
    """The table for a matrix of samples by classes; the most probable class is predicted."""
    table = pd.DataFrame(
        np.asarray(probabilities, float),
        index=pd.Index(ids, name="sample-id"),
        columns=[f"p_{name}" for name in classes],
    )
    table.insert(0, "prediction", np.array(classes, object)[probabilities.argmax(axis=1)])
    return table


def classes_of(table: pd.DataFrame) -> tuple[str, ...]:
    """The classes that the classifier behind a table knows."""
    return tuple(name.removeprefix("p_") for name in table.columns if name.startswith("p_"))


def probabilities_of(table: pd.DataFrame) -> np.ndarray:
    return table[[f"p_{name}" for name in classes_of(table)]].to_numpy(float)


def check_predictions(table: pd.DataFrame) -> None:
    require(len(table) and table.index.is_unique, "There must be at least one id, and none twice.")
    classes, probabilities = classes_of(table), probabilities_of(table)
    require(
        len(classes) > 1
        and np.all(probabilities >= 0)
        and np.allclose(probabilities.sum(axis=1), 1, atol=1e-4),
        "Each sample needs a probability (p_CLASS) for two or more classes, adding up to 1.",
    )
    require(
        "prediction" in table and table["prediction"].isin([*classes, UNASSIGNED]).all(),
        "Each sample needs a prediction that is one of the classes.",
    )


@dataclass(frozen=True, eq=False)
class Predictions:
    """The stored form of the table."""

    table: pd.DataFrame

    def __post_init__(self) -> None:
        check_predictions(self.table)
