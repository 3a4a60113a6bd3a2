"""The effects of features, as they are stored."""

from dataclasses import dataclass

import pandas as pd

from ..support.errors import require


@dataclass(frozen=True, eq=False)
class FeatureEffects:
    """A row for each feature id; docs/explaining.md describes the columns."""

    table: pd.DataFrame

    def __post_init__(self) -> None:
        table = self.table
        require(
            len(table)
            and table.index.is_unique
            and "rank" in table
            and any(str(name).startswith("effect_") for name in table),
            "Each feature needs a rank and an effect, and no id may occur twice.",
        )
