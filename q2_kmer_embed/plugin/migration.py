"""Bringing the content of an older format version up to today's, as it loads.

Each step takes one stored record, after the records within it, and returns
the record that stands for it now. docs/formats.md lists the versions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Stored:
    """A record as it was read, before its class is looked up."""

    name: str
    fields: dict[str, Any]


def _predictions(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns={"group": "fold_group"})
    unassigned = (table["prediction"] == "Unassigned") & ("p_Unassigned" not in table)
    table.loc[unassigned, table.columns.str.startswith("p_")] = np.nan
    reasons = pd.Series("no features of the training samples", table.index).where(unassigned)
    table.insert(1 + sum(table.columns.str.startswith("p_")), "reason", reasons)
    return table


def from_version_1(record: Stored) -> Stored:
    name, fields = record.name, record.fields
    match name:
        case "Predictions":
            fields["table"] = _predictions(fields["table"])
        case "Validation":
            fields["predictions"] = _predictions(fields["predictions"])
        case "Stats" | "ShardProfile":
            key = "table" if name == "Stats" else "stats"
            fields[key] = fields[key].rename(columns={"status": "kmer_status"})
    return record
