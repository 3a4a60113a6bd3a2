"""One view for the actions that take either kind of classifier."""

from dataclasses import dataclass

from ...evaluation.records import FeatureClassifier, SequenceModel
from ..record_format import transformer
from .classifier import KmerFeatureClassifierDirFmt
from .sequence_model import KmerSequenceClassifierDirFmt


@dataclass(frozen=True)
class AnyClassifier:
    record: FeatureClassifier | SequenceModel


for directory_format in (KmerFeatureClassifierDirFmt, KmerSequenceClassifierDirFmt):
    transformer(directory_format, AnyClassifier, lambda x: AnyClassifier(x.load()))
