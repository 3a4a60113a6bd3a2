"""The stored format and views of KmerStats."""

import pandas as pd
from q2_types.feature_data import FeatureData
from q2_types.sample_data import SampleData
from rachis import Metadata

from ...representations.stats import Stats
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerStats


class KmerStatsDirFmt(RecordDirFmt):
    record = Stats


register_record(KmerStatsDirFmt, FeatureData[KmerStats], SampleData[KmerStats])
transformer(pd.DataFrame, KmerStatsDirFmt, lambda table: KmerStatsDirFmt.of(Stats(table)))
transformer(KmerStatsDirFmt, pd.DataFrame, lambda stored: stored.load().table)
transformer(KmerStatsDirFmt, Metadata, lambda stored: Metadata(stored.load().table))
