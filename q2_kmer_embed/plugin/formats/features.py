"""The stored formats and views of embeddings and ICO features."""

import csv
from dataclasses import dataclass

import pandas as pd
from q2_types.feature_data import FeatureData
from q2_types.sample_data import SampleData
from rachis import Metadata
from rachis.plugin import ValidationError, model

from ...representations.records import Embedding, FeatureMatrix, IcoFeatures
from ..record_format import RecordDirFmt, register_record, transformer
from ..registry import plugin
from ..types import ICOFeatures, KmerEmbedding


class KmerEmbeddingDirFmt(RecordDirFmt):
    record = Embedding


class ICOFeaturesDirFmt(RecordDirFmt):
    record = IcoFeatures


class KmerFeaturesTSVFormat(model.TextFileFormat):
    """An export: a header that begins with `id`, and a line of numbers for each id."""

    def _validate_(self, level: str) -> None:
        with self.open() as file:
            header = next(csv.reader(file, delimiter="\t"), [])
        if header[:1] != ["id"] or len(header) < 2:
            raise ValidationError("The header must be `id` and then the names of the features.")


@dataclass(frozen=True)
class AnyVectors:
    """The view for actions that take and return either kind of vectors."""

    record: Embedding | IcoFeatures


def _frame(stored: RecordDirFmt) -> pd.DataFrame:
    matrix = stored.load().matrix()
    return pd.DataFrame(matrix.values, pd.Index(matrix.ids, name="id"), matrix.names)


def _tsv(stored: RecordDirFmt) -> KmerFeaturesTSVFormat:
    export = KmerFeaturesTSVFormat()
    _frame(stored).to_csv(str(export), sep="\t")
    return export


plugin.register_formats(KmerFeaturesTSVFormat)
register_record(KmerEmbeddingDirFmt, FeatureData[KmerEmbedding], SampleData[KmerEmbedding])
register_record(ICOFeaturesDirFmt, SampleData[ICOFeatures])
for stored_format in (KmerEmbeddingDirFmt, ICOFeaturesDirFmt):
    transformer(stored_format, FeatureMatrix, lambda stored: stored.load().matrix())
    transformer(stored_format, pd.DataFrame, _frame)
    transformer(stored_format, Metadata, lambda stored: Metadata(_frame(stored).astype(float)))
    transformer(stored_format, KmerFeaturesTSVFormat, _tsv)
    transformer(stored_format, AnyVectors, lambda stored: AnyVectors(stored.load()))
    transformer(AnyVectors, stored_format, lambda view, to=stored_format: to.of(view.record))
