"""How predictions are stored. Actions take and return them as a `pd.DataFrame`."""

import pandas as pd
import qiime2
from q2_types.sample_data import SampleData

from ...models.predictions import Predictions
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerPredictions


class KmerPredictionsDirFmt(RecordDirFmt):
    record = Predictions


register_record(KmerPredictionsDirFmt, SampleData[KmerPredictions])
transformer(pd.DataFrame, KmerPredictionsDirFmt, lambda x: KmerPredictionsDirFmt.of(Predictions(x)))
transformer(KmerPredictionsDirFmt, pd.DataFrame, lambda x: x.load().table)
transformer(KmerPredictionsDirFmt, qiime2.Metadata, lambda x: qiime2.Metadata(x.load().table))
