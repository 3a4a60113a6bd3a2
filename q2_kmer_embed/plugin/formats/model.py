"""How a k-mer model is stored, viewed, imported and exported.

QIIME 2 finds a view by its class, so gensim has to be imported for `KeyedVectors` to be one. That
is quick, because q2-types loads the parts of scipy that gensim needs in any case.
"""

from pathlib import Path
from typing import ClassVar

import pandas as pd
from gensim.models import KeyedVectors
from rachis.plugin import BinaryFileFormat, ValidationError

from ...skipgram import word2vec
from ...skipgram.model import KmerModel
from ..record_format import RecordDirFmt, register_record, transformer
from ..registry import plugin
from ..types import KmerEmbeddingModel


class KmerEmbeddingModelDirFmt(RecordDirFmt):
    record = KmerModel

    def to_frame(self) -> pd.DataFrame:
        model = self.load()
        return pd.DataFrame(model.vectors.astype("float32"), pd.Index(model.kmers, name="kmer"))


class _Word2VecFormat(BinaryFileFormat):
    binary: ClassVar[bool]

    def _validate_(self, level: str) -> None:
        try:
            if level == "min":
                word2vec.read_header(Path(self.path))
            else:
                word2vec.read_word2vec(Path(self.path), self.binary)
        except ValueError as error:
            raise ValidationError(str(error)) from error

    def stored(self) -> RecordDirFmt:
        return KmerEmbeddingModelDirFmt.of(word2vec.read_word2vec(Path(self.path), self.binary))

    @classmethod
    def of(cls, stored: RecordDirFmt) -> "_Word2VecFormat":
        file = cls()
        word2vec.write_word2vec(stored.load(), Path(file.path), cls.binary)
        return file


class KmerWord2VecTextFormat(_Word2VecFormat):
    """A line with the numbers of k-mers and of dimensions, then a k-mer and its vector a line."""

    binary = False


class KmerWord2VecBinaryFormat(_Word2VecFormat):
    """The same first line, then each k-mer, a space, and its vector as 32-bit floats."""

    binary = True


_Stored = KmerEmbeddingModelDirFmt
register_record(_Stored, KmerEmbeddingModel)
transformer(_Stored, pd.DataFrame, _Stored.to_frame)
transformer(_Stored, KeyedVectors, lambda stored: word2vec.to_keyed_vectors(stored.load()))
transformer(KeyedVectors, _Stored, lambda keyed: _Stored.of(word2vec.from_keyed_vectors(keyed)))
for file_format in (KmerWord2VecTextFormat, KmerWord2VecBinaryFormat):
    plugin.register_formats(file_format)
    transformer(file_format, _Stored, file_format.stored)
    transformer(_Stored, file_format, file_format.of)
