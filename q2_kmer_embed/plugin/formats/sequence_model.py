"""How a classifier or regressor of sequences is stored, and its view as an estimator."""

from ...evaluation.records import SequenceModel
from ...models.estimators import SampleClassifier, SampleRegressor
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerSequenceClassifier, KmerSequenceRegressor


class KmerSequenceClassifierDirFmt(RecordDirFmt):
    """A regressor has this format too; artifacts record the name, so it stays."""

    record = SequenceModel


register_record(KmerSequenceClassifierDirFmt, KmerSequenceClassifier, KmerSequenceRegressor)
for estimator in (SampleClassifier, SampleRegressor):
    transformer(
        KmerSequenceClassifierDirFmt,
        estimator,
        lambda stored, kind=estimator: kind.of(stored.load().model),
    )
