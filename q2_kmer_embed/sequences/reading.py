"""Reading feature sequences, and streaming reads in chunks.

Record-by-record parsers make a Python object for each read while they hold the GIL, which takes
longer than inflating the file. So reads are left in the inflated block, and only their line ends
are found.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from isal import igzip

from ..support.errors import require
from .batch import GAPS, NamedSequences, SequenceBatch

BLOCK_BYTES = 1 << 20
_NEWLINE, _RETURN = b"\n\r"
_POOLED_READ = re.compile(rb"^>(?:(\S+)_[^\s_]+(?!\S))?.*((?:\n[^>\n].*|\n(?=\n))*)", re.MULTILINE)


def _fasta_records(path: Path) -> Iterator[tuple[str, bytes]]:
    name, lines = None, list[str]()
    with path.open(encoding="utf-8-sig") as file:
        for line in map(str.strip, file):
            if not line.startswith(">"):
                lines.append(line)
                continue
            if name is not None:
                yield name, "".join(lines).encode()
            name, lines = line.split()[0][1:], []
    if name is not None:
        yield name, "".join(lines).encode()


def read_features(path: Path) -> NamedSequences:
    """All records of a FASTA file; an id ends at the first space and may be any text."""
    # An alignment can be thirty times the size of its bases, so gaps go as each record is read.
    found = {name: text.translate(None, GAPS) for name, text in _fasta_records(path)}
    require(found, "There are no sequences in the input.")
    return NamedSequences(tuple(found), SequenceBatch.of(found.values()))


def _line_blocks(file: BufferedIOBase, lines: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Blocks of whole records of `lines` lines, with the lines' starts and ends, a row a record."""
    rest = np.empty(0, np.uint8)
    finished = False
    while not finished:
        block = np.empty(max(BLOCK_BYTES, 2 * rest.size), np.uint8)
        block[: rest.size] = rest
        size = rest.size + file.readinto(block[rest.size :].data)
        if finished := size == rest.size:
            if not rest.tobytes().strip():
                return
            block[size] = _NEWLINE
            size += 1
        breaks = np.flatnonzero(block[:size] == _NEWLINE)
        ends = breaks[: breaks.size - breaks.size % lines]
        starts = np.concatenate([[0], ends + 1])
        rest = block[starts[-1] : size]
        require(not (finished and rest.tobytes().strip()), "its last record is cut short")
        if ends.size:
            ends = ends - ((block[ends - 1] == _RETURN) & (ends > starts[:-1]))
            yield block, starts[:-1].reshape(-1, lines), ends.reshape(-1, lines)


def stream_fastq(path: Path) -> Iterator[SequenceBatch]:
    """The reads of a gzipped FASTQ file. Qualities are checked for length and not used."""
    done = 0
    with igzip.open(path) as file:
        for block, starts, ends in _line_blocks(file, 4):
            lengths = ends - starts
            filled = lengths.any(axis=1)
            sound = (
                (block[starts[:, 0]] == ord("@"))
                & (block[starts[:, 2]] == ord("+"))
                & (lengths[:, 1] == lengths[:, 3])
            )
            faults = np.flatnonzero(filled & ~sound)
            require(not faults.size, f"record {done + faults[:1].sum() + 1:,} is not FASTQ")
            done += len(starts)
            yield SequenceBatch(block, starts[filled, 1], ends[filled, 1])


def stream_lines(path: Path) -> Iterator[SequenceBatch]:
    """The reads of a file that `split_by_sample` wrote."""
    with path.open("rb") as file:
        for block, starts, ends in _line_blocks(file, 1):
            yield SequenceBatch(block, starts.ravel(), ends.ravel())


def split_by_sample(path: Path, folder: Path, wanted: Callable[[int], bool]) -> dict[str, Path]:
    """Write each sample of a QIIME 1 FASTA file into a file of its own, a read on each line.

    Samples are mixed throughout such a file. `wanted` takes a sample's number in order of
    appearance.
    """
    numbers: dict[bytes, int] = {}
    rest = b""
    with path.open("rb") as file:
        while text := rest + (block := file.read(16 * BLOCK_BYTES)):
            cut = text.rfind(b"\n>") + 1 if block else len(text)
            rest = text[cut:]
            reads = defaultdict(list)
            for sample, lines in _POOLED_READ.findall(text, 0, cut):
                reads[sample].append(lines)
            require(b"" not in reads, "A read's id is not SAMPLE_NUMBER, as QIIME 1 FASTA needs.")
            for sample, found in reads.items():
                if wanted(number := numbers.setdefault(sample, len(numbers))):
                    joined = b">".join([*found, b""]).translate(None, b"\r\n" + GAPS)
                    with (folder / str(number)).open("ab") as own:
                        own.write(joined.replace(b">", b"\n"))
    return {name.decode(): folder / str(n) for name, n in numbers.items() if wanted(n)}
