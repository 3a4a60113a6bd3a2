"""Reading feature sequences, and streaming reads in chunks.

dnaio reads FASTA. For FASTQ it makes a Python object for each read while it holds the GIL, so here
reads are left in the inflated block, and only their line ends are found.
"""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterator
from gzip import BadGzipFile
from pathlib import Path
from typing import Any

import dnaio
import numpy as np
from isal import isal_zlib
from numba import types
from xopen import xopen

from ..support.errors import require, writing_to
from ..support.jit import Kernel, kernel
from ..support.joins import require_unique
from .batch import GAPS, NamedSequences, SequenceBatch

BLOCK_BYTES = 1 << 20
FASTA_SUFFIXES = (".fasta", ".fa", ".fna")
# What a damaged file raises. Any other OSError is the system's fault, and not the file's.
FORMAT_ERRORS: Any = (BadGzipFile, EOFError, ValueError, dnaio.FileFormatError, isal_zlib.error)
_NEWLINE, _RETURN, _AT, _PLUS = b"\n\r@+"
_memchr: Kernel = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_POOLED_READ = re.compile(rb"^>(?:(\S+)_[^\s_]+(?!\S))?.*((?:\n[^>\n].*|\n(?=\n))*)", re.MULTILINE)


def _open(path: Path) -> Any:
    """A plain or compressed file, at the start of its text."""
    file: Any = xopen(path, "rb", threads=0)
    try:
        if file.peek(len(BOM_UTF8)).startswith(BOM_UTF8):
            file.read(len(BOM_UTF8))
    except BaseException:
        file.close()
        raise
    return file


def _fasta_record(header: str, sequence: str, _qualities: None) -> tuple[str, bytes]:
    # dnaio's own record refuses ids with accents. An alignment can be thirty times the size of its
    # bases, so gaps go as each record is read.
    require(header, "a sequence has no id")
    return header.split()[0], sequence.encode().translate(None, GAPS)


def _fasta_records(path: Path) -> Iterator[Any]:
    with _open(path) as file:
        yield from dnaio.FastaReader(file, sequence_class=_fasta_record)


def read_features(path: Path) -> NamedSequences:
    """All records of a FASTA file; an id ends at the first space and may be any text."""
    try:
        records = list(_fasta_records(path))
    except FORMAT_ERRORS as error:
        raise ValueError(
            f"{path.name} is not an intact FASTA file in UTF-8 ({error}). Save it again as one."
        ) from error
    require(records, "There are no sequences in the input.")
    ids, texts = zip(*records, strict=True)
    require_unique(ids, path.name)
    return NamedSequences(ids, SequenceBatch.of(texts))


@kernel()
def _next_line(address: int, start: int, size: int) -> int:
    """Where the line after the one at `start` begins, or -1 if either has no end in the block."""
    found = _memchr(address + start, _NEWLINE, size - start) if start >= 0 else 0
    return found - address + 1 if found else -1


@kernel()
def _length(block: np.ndarray, start: int, after: int) -> int:
    """Of a line without its line break."""
    return after - start - 1 - ((after - start > 1) & (block[after - 2] == _RETURN))


@kernel()
def _find_reads(block: np.ndarray, fastq: bool, spans: np.ndarray) -> tuple[int, int]:
    """Note each read's span; return their number and the bytes used, or -1 for a bad record.

    A read is the second line of four, or without `fastq` any line. Blank lines are passed over.
    """
    address, size = np.intp(block.ctypes.data), block.size
    n = used = 0
    while n < spans.shape[1]:
        after = _next_line(address, used, size)
        if after < 0:
            break
        start, bases = used, _length(block, used, after)
        if bases and fastq:
            start = after
            plus = _next_line(address, start, size)
            quality = _next_line(address, plus, size)
            after = _next_line(address, quality, size)
            if after < 0:
                return n, used if block[used] == _AT else -1
            bases = _length(block, start, plus)
            if (
                block[used] != _AT
                or block[plus] != _PLUS
                or _length(block, quality, after) != bases
            ):
                return n, -1
        if bases or start != used:
            spans[0, n], spans[1, n] = start, start + bases
            n += 1
        used = after
    return n, used


def _stream(file: Any, fastq: bool) -> Iterator[SequenceBatch]:
    rest, done, finished = np.empty(0, np.uint8), 0, False
    while not finished:
        block = np.empty(max(BLOCK_BYTES, 2 * rest.size), np.uint8)
        block[: rest.size] = rest
        size = rest.size + file.readinto(block[rest.size :].data)
        if finished := size == rest.size:
            block[size] = _NEWLINE
            size += 1
        # A FASTQ record takes six bytes or more, and a line two.
        spans = np.empty((2, size // (6 if fastq else 2) + 1), np.int64)
        n, used = _find_reads(block[:size], fastq, spans)
        done += n
        require(used >= 0, f"record {done + 1:,} is not FASTQ")
        rest = block[used:size]
        require(not (finished and rest.size), "its last record is cut short")
        if n:
            yield SequenceBatch(block, spans[0, :n].copy(), spans[1, :n].copy())


def stream_fastq(path: Path) -> Iterator[SequenceBatch]:
    """The reads of a FASTQ file. Qualities are checked for length and not used."""
    with _open(path) as file:
        yield from _stream(file, fastq=True)


def stream_fasta(path: Path) -> Iterator[SequenceBatch]:
    """The sequences of a FASTA file, such as a sample's contigs."""
    texts, bases = [], 0
    for _, text in _fasta_records(path):
        texts.append(text)
        bases += len(text)
        if bases >= BLOCK_BYTES:
            yield SequenceBatch.of(texts)
            texts, bases = [], 0
    if texts:
        yield SequenceBatch.of(texts)


def stream_reads(path: Path) -> Iterator[SequenceBatch]:
    """The reads of a file that is FASTA if its name says so, and otherwise FASTQ."""
    is_fasta = path.name.lower().removesuffix(".gz").endswith(FASTA_SUFFIXES)
    return stream_fasta(path) if is_fasta else stream_fastq(path)


def stream_lines(path: Path) -> Iterator[SequenceBatch]:
    """The reads of a file that `split_by_sample` wrote."""
    with path.open("rb") as file:
        yield from _stream(file, fastq=False)


def split_by_sample(path: Path, folder: Path, wanted: Callable[[int], bool]) -> dict[str, Path]:
    """Write each sample of a QIIME 1 FASTA file into a file of its own, a read on each line.

    Samples are mixed throughout such a file. `wanted` takes a sample's number in order of
    appearance.
    """
    numbers: dict[bytes, int] = {}
    rest = b""
    with _open(path) as file:
        while text := rest + (block := file.read(16 * BLOCK_BYTES).replace(b"\r", b"\n")):
            cut = text.rfind(b"\n>") + 1 if block else len(text)
            rest = text[cut:]
            reads = defaultdict(list)
            for sample, lines in _POOLED_READ.findall(text, 0, cut):
                reads[sample].append(lines)
            require(b"" not in reads, "A read's id is not SAMPLE_NUMBER, as QIIME 1 FASTA needs.")
            for sample, found in reads.items():
                if wanted(number := numbers.setdefault(sample, len(numbers))):
                    joined = b">".join([*found, b""]).translate(None, b"\n\t " + GAPS)
                    with writing_to(folder), (folder / str(number)).open("ab") as own:
                        own.write(joined.replace(b">", b"\n"))
    return {name.decode(): folder / str(n) for name, n in numbers.items() if wanted(n)}
