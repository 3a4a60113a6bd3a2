"""How a classifier of feature vectors is stored, and its view as an estimator."""

from functools import partial

from ...evaluation.records import FeatureClassifier
from ...models.dectico.estimator import DectICO
from ...models.lasso.estimator import Lasso
from ...models.lasso.records import LassoFit
from ...support.errors import require
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerFeatureClassifier


class KmerFeatureClassifierDirFmt(RecordDirFmt):
    record = FeatureClassifier


def _estimator(stored: KmerFeatureClassifierDirFmt, wanted: type) -> Lasso | DectICO:
    record = stored.load()
    model, seed = record.model, record.validation.random_state
    estimator = (
        Lasso(seed, max_features=model.max_features)
        if isinstance(model, LassoFit)
        else DectICO(**vars(model.settings), random_state=seed)
    )
    name = type(estimator).__name__
    require(isinstance(estimator, wanted), f"This classifier is a {name}, so view it as {name}.")
    return estimator.restored(record)


register_record(KmerFeatureClassifierDirFmt, KmerFeatureClassifier)
for kind in (Lasso, DectICO):
    transformer(KmerFeatureClassifierDirFmt, kind, partial(_estimator, wanted=kind))
