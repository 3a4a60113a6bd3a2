"""How a classifier of feature vectors is stored."""

from ...evaluation.records import FeatureClassifier
from ..record_format import RecordDirFmt, register_record
from ..types import KmerFeatureClassifier


class KmerFeatureClassifierDirFmt(RecordDirFmt):
    record = FeatureClassifier


register_record(KmerFeatureClassifierDirFmt, KmerFeatureClassifier)
