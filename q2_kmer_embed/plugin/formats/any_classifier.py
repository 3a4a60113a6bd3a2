"""One view for the actions that take either kind of classifier."""

from dataclasses import dataclass

from ...learning.auto.records import SequenceClassifier
from ...learning.records import FeatureClassifier
from ..record_format import transformer
from .classifier import KmerFeatureClassifierDirFmt
from .sequence_classifier import KmerSequenceClassifierDirFmt


@dataclass(frozen=True)
class AnyClassifier:
    record: FeatureClassifier | SequenceClassifier


for directory_format in (KmerFeatureClassifierDirFmt, KmerSequenceClassifierDirFmt):
    transformer(directory_format, AnyClassifier, lambda x: AnyClassifier(x.load()))
