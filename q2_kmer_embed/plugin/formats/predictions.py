"""How predictions are stored. Actions take and return them as a `pd.DataFrame`."""

from itertools import count

import pandas as pd
import rachis
from q2_types.sample_data import SampleData

from ...models.predictions import Predictions
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerPredictions


class KmerPredictionsDirFmt(RecordDirFmt):
    record = Predictions


def as_metadata(stored: KmerPredictionsDirFmt) -> rachis.Metadata:
    """Metadata is queried through SQLite, to which `p_Gut` and `p_gut` are one column."""
    table = stored.load().table
    taken = set(table.columns.str.lower())
    names = list(table.columns)
    for position in table.columns.str.lower().duplicated().nonzero()[0]:
        numbered = (f"{names[position]}_{number}" for number in count(2))
        names[position] = next(name for name in numbered if name.lower() not in taken)
        taken.add(names[position].lower())
    return rachis.Metadata(table.set_axis(names, axis="columns"))


register_record(KmerPredictionsDirFmt, SampleData[KmerPredictions])
transformer(pd.DataFrame, KmerPredictionsDirFmt, lambda x: KmerPredictionsDirFmt.of(Predictions(x)))
transformer(KmerPredictionsDirFmt, pd.DataFrame, lambda x: x.load().table)
transformer(KmerPredictionsDirFmt, rachis.Metadata, as_metadata)
