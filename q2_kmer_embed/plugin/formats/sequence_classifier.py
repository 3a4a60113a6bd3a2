"""How a classifier of sequences is stored."""

from ...learning.auto.records import SequenceClassifier
from ..record_format import RecordDirFmt, register_record
from ..types import KmerSequenceClassifier


class KmerSequenceClassifierDirFmt(RecordDirFmt):
    record = SequenceClassifier


register_record(KmerSequenceClassifierDirFmt, KmerSequenceClassifier)
