"""Many sequences held as spans of one buffer of text."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..support.errors import require

GAPS = b"-."
_IUPAC = b"ACGTRYSWKMBDHVN"
_TO_DNA = bytes(
    letter if letter in _IUPAC else ord("N")
    for letter in bytes(range(256)).upper().replace(b"U", b"T")
)
_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB")


def reverse_complement(sequence: bytes) -> bytes:
    """The other strand of upper-case DNA."""
    return sequence.translate(_COMPLEMENT)[::-1]


@dataclass(frozen=True, eq=False)
class SequenceBatch:
    """Sequence `i` is `data[starts[i]:ends[i]]`, in either case, as DNA or RNA.

    Kernels rely on the checks made here.
    """

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def __post_init__(self) -> None:
        require(self.data.dtype == np.uint8 and self.data.ndim == 1, "Sequence data must be bytes.")
        require(
            self.starts.dtype == self.ends.dtype == np.int64
            and self.starts.shape == self.ends.shape == (self.starts.size,)
            and np.all((self.starts >= 0) & (self.starts <= self.ends))
            and np.all(self.ends <= self.data.size),
            "Sequence spans must lie within their data.",
        )
        # numba compiles a kernel anew for each mix of writable and read-only arguments.
        self.data.flags.writeable = False

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, ...]]:
        # An unpickled batch passes the same checks.
        return SequenceBatch, (self.data, self.starts, self.ends)

    @classmethod
    def of(cls, sequences: Iterable[bytes | str]) -> "SequenceBatch":
        """Pack sequences, leaving out the gaps of an alignment."""
        texts = [
            (text.encode() if isinstance(text, str) else text).translate(None, GAPS)
            for text in sequences
        ]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        ends = np.cumsum(lengths)
        return cls(np.frombuffer(b"".join(texts), np.uint8), ends - lengths, ends)

    def __len__(self) -> int:
        return self.starts.size

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def take(self, rows: np.ndarray | slice) -> "SequenceBatch":
        """Some of the sequences, without copying their text."""
        return SequenceBatch(self.data, self.starts[rows].copy(), self.ends[rows].copy())

    def pieces(self, bases: int = 1 << 19) -> list[slice]:
        """Cut the batch into runs of whole sequences, each of about this many bases."""
        piece = (np.cumsum(self.lengths) - self.lengths) // bases
        edges = [*np.flatnonzero(np.diff(piece, prepend=-1)).tolist(), len(self)]
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def joined(self) -> np.ndarray:
        """The sequences end to end. Those that already lie so are copied in one piece."""
        gaps = np.flatnonzero(self.starts[1:] != self.ends[:-1])
        starts = np.concatenate([self.starts[:1], self.starts[gaps + 1]]).tolist()
        ends = np.concatenate([self.ends[gaps], self.ends[-1:]]).tolist()
        data = self.data.data
        runs = (data[start:end] for start, end in zip(starts, ends, strict=True))
        return np.frombuffer(b"".join(runs), np.uint8)

    def texts(self) -> list[bytes]:
        """The sequences as upper-case DNA, with N for anything that is no IUPAC code."""
        data = self.data.data
        return [
            bytes(data[start:end]).translate(_TO_DNA)
            for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        ]


@dataclass(frozen=True, eq=False)
class NamedSequences:
    """Feature or reference sequences with their ids."""

    ids: tuple[str, ...]
    batch: SequenceBatch

    def take(self, rows: np.ndarray) -> "NamedSequences":
        return NamedSequences(tuple(self.ids[row] for row in rows), self.batch.take(rows))
