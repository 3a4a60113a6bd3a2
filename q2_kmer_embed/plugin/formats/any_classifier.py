"""One view for the actions that take either kind of classifier."""

from dataclasses import dataclass

from ...evaluation.records import FeatureClassifier
from ...learning.auto.records import SequenceClassifier
from ..record_format import transformer
from .classifier import KmerFeatureClassifierDirFmt
from .sequence_classifier import KmerSequenceClassifierDirFmt


@dataclass(frozen=True)
class AnyClassifier:
    record: FeatureClassifier | SequenceClassifier


for directory_format in (KmerFeatureClassifierDirFmt, KmerSequenceClassifierDirFmt):
    transformer(directory_format, AnyClassifier, lambda x: AnyClassifier(x.load()))
