"""Our FASTQ parser beside dnaio's, each turning the same files into the batches that kernels take.

FASTA is read by dnaio itself. Times are CPU seconds on one thread.
"""

import argparse
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path

import dnaio
import numpy as np
from isal import igzip

from benchmarks.common import DATA, print_table
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.reading import stream_fastq
from q2_kmer_embed.sequences.scan import scan
from q2_kmer_embed.sequences.tally import Tally

type Stream = Callable[[Path], Iterator[SequenceBatch]]

# About as many short reads as one of our blocks holds.
READS_IN_A_BATCH = 4000


def stream_dnaio(path: Path) -> Iterator[SequenceBatch]:
    with dnaio.open(path, open_threads=0) as records:
        reads = map(attrgetter("sequence"), records)
        while texts := list(islice(reads, READS_IN_A_BATCH)):
            lengths = np.fromiter(map(len, texts), np.int64, len(texts))
            ends = lengths.cumsum()
            data = np.frombuffer("".join(texts).encode(), np.uint8)
            yield SequenceBatch(data, ends - lengths, ends)


def parse(stream: Stream, path: Path) -> None:
    deque(stream(path), maxlen=0)


def count(stream: Stream, path: Path) -> None:
    tally = Tally(8)
    for batch in stream(path):
        tally.add(*scan(batch, 8))


def cpu_seconds(job: Callable[[Path], None], files: list[Path], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        for path in files:
            job(path)
        seconds.append(time.process_time() - start)
    return min(seconds)


def compare(gzipped: list[Path], plain: list[Path], repeats: int) -> Iterator[dict[str, object]]:
    for path in gzipped:
        ours, theirs = (
            [text for batch in stream(path) for text in batch.texts()]
            for stream in (stream_fastq, stream_dnaio)
        )
        assert ours == theirs, path
    for name, job, files in [
        ("Parsing", parse, plain),
        ("Inflating and parsing", parse, gzipped),
        ("Inflating, parsing and counting 8-mers", count, gzipped),
    ]:
        own, peer = (
            cpu_seconds(partial(job, stream), files, repeats)
            for stream in (stream_fastq, stream_dnaio)
        )
        yield {"Job": name, "Ours": own, "dnaio": peer, "Ratio": peer / own}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "reads" / "moving-pictures")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    gzipped = sorted(options.folder.glob("*.fastq.gz"))
    with tempfile.TemporaryDirectory() as scratch:
        plain = [Path(scratch, path.stem) for path in gzipped]
        for source, target in zip(gzipped, plain, strict=True):
            target.write_bytes(igzip.decompress(source.read_bytes()))
        print_table(compare(gzipped, plain, options.repeats))
