"""The stored format and views of KmerEffects."""

import pandas as pd
from q2_types.feature_data import FeatureData
from rachis import Metadata

from ...explanation.records import FeatureEffects
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerEffects
from .predictions import as_metadata


class KmerEffectsDirFmt(RecordDirFmt):
    record = FeatureEffects


register_record(KmerEffectsDirFmt, FeatureData[KmerEffects])
transformer(pd.DataFrame, KmerEffectsDirFmt, lambda x: KmerEffectsDirFmt.of(FeatureEffects(x)))
transformer(KmerEffectsDirFmt, pd.DataFrame, lambda stored: stored.load().table)
transformer(KmerEffectsDirFmt, Metadata, as_metadata)
