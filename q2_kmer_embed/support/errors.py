"""Wording shared by error messages."""

from collections.abc import Iterable
from itertools import islice


def examples(items: Iterable[object], most: int = 5) -> str:
    """Name the first few ids at fault."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def require(condition: object, message: str) -> None:
    """Refuse a record or an argument that breaks an invariant."""
    if not condition:
        raise ValueError(message)
