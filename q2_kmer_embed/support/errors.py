"""Wording shared by error messages."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def examples(items: Iterable[object], most: int = 5) -> str:
    """Name the first few ids at fault."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def require(condition: object, message: str) -> None:
    """Refuse a record or an argument that breaks an invariant."""
    if not condition:
        raise ValueError(message)


@contextmanager
def writing_to(folder: Path | str) -> Iterator[None]:
    """Say which folder is full if a write finds no room."""
    try:
        yield
    except OSError as error:
        # numpy gives no error number for a write that fell short.
        if error.errno not in _NO_ROOM and not str(error).endswith(" written"):
            raise
        raise RuntimeError(
            f"The folder {folder} is full or over its quota ({error}). Free some space there. If "
            "it is a temporary folder, set TMPDIR to one with more room."
        ) from error
