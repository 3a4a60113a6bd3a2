"""How a k-mer model is stored, viewed, imported and exported."""

import pandas as pd

from ...skipgram.model import KmerModel
from ..record_format import RecordDirFmt, register_record, transformer
from ..types import KmerEmbeddingModel


class KmerEmbeddingModelDirFmt(RecordDirFmt):
    record = KmerModel


def _frame(stored: KmerEmbeddingModelDirFmt) -> pd.DataFrame:
    model = stored.load()
    return pd.DataFrame(model.vectors.astype("float32"), pd.Index(model.kmers, name="kmer"))


register_record(KmerEmbeddingModelDirFmt, KmerEmbeddingModel)
transformer(KmerEmbeddingModelDirFmt, pd.DataFrame, _frame)
