"""The stored formats of the shards of `profile-reads`."""

from ...representations.shard_records import ShardCounts, ShardProfile
from ..record_format import RecordDirFmt, register_record
from ..types import KmerShardCounts, KmerShardProfile


class KmerShardCountsDirFmt(RecordDirFmt):
    record = ShardCounts


class KmerShardProfileDirFmt(RecordDirFmt):
    record = ShardProfile


register_record(KmerShardCountsDirFmt, KmerShardCounts)
register_record(KmerShardProfileDirFmt, KmerShardProfile)
