"""One table of every feature's effects, for other programs."""

import numpy as np
import pandas as pd

from ..support.errors import require
from .attribution import Attribution
from .effects import effects

_COLUMNS = ("effect", "lower", "upper", "direction", "folds", "p")


def feature_effects(attribution: Attribution, lineages: pd.Series | None) -> pd.DataFrame:
    """The features that hold for any target come first, each by its largest effect."""
    require(
        attribution.contrasts.weights,
        "An effect compares samples, and these all have one class or number. Pass the training "
        "samples, or a cohort that has several.",
    )
    sequences = attribution.table.sequences
    tables = effects(attribution, pd.Series(sequences.ids)).tables
    stacked = pd.concat(tables.values()).sort_values(["holds", "effect"], ascending=False)
    best = stacked[~stacked.index.duplicated()]
    columns = {"rank": np.arange(1.0, len(best) + 1), "holds": np.where(best["holds"], "yes", "no")}
    for name, table in tables.items():
        columns |= {f"{column}_{name}": table[column] for column in _COLUMNS}
    if lineages is not None:
        columns["taxon"] = lineages.str.strip().replace("", None)
    columns["DNA"] = pd.Series([text.decode() for text in sequences.batch.texts()], sequences.ids)
    frame = pd.DataFrame(columns, best.index.rename("feature-id"))
    return frame.dropna(axis="columns", how="all")
