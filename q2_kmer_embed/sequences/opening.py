"""From an input's files to its sequences or samples."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..support.errors import require
from .reading import split_by_sample, stream_lines, stream_reads
from .samples import ReadSamples
from .source import SequenceSource


def open_reads(source: SequenceSource, shard: int = 1, n_shards: int = 1) -> ReadSamples:
    """The samples of demultiplexed reads in order of id, or every `n_shards`-th of them."""
    require(shard <= n_shards, f"There is no shard {shard} of {n_shards}.")
    if source.pooled_reads is None:
        scratch, stream = None, stream_reads
        files = dict(list((source.fastq or source.contigs).items())[shard - 1 :: n_shards])
    else:
        scratch, stream = TemporaryDirectory(prefix="q2-kmer-embed-"), stream_lines
        own = split_by_sample(
            source.pooled_reads, Path(scratch.name), lambda number: number % n_shards == shard - 1
        )
        files = {sample: (path,) for sample, path in own.items()}
    require(files or shard > 1, "There are no samples in the input.")
    ids = tuple(sorted(files))
    return ReadSamples(
        ids=ids, files=tuple(files[sample] for sample in ids), stream=stream, scratch=scratch
    )
