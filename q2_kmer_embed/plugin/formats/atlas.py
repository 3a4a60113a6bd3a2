"""The stored format of KmerAtlas."""

from ...atlas.records import Atlas
from ..record_format import RecordDirFmt, register_record
from ..types import KmerAtlas


class KmerAtlasDirFmt(RecordDirFmt):
    record = Atlas


register_record(KmerAtlasDirFmt, KmerAtlas)
