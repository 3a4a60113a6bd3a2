"""Progress bars, which the QIIME 2 command line shows under `--verbose`."""

from collections.abc import Iterable
from typing import Any


def progress(items: Iterable[Any] | None, what: str, total: float | None, unit: str) -> Any:
    """A tqdm bar that stays out of sight for jobs shorter than two seconds."""
    from tqdm import tqdm

    return tqdm(items, desc=what, total=total, unit=unit, delay=2, mininterval=1)
