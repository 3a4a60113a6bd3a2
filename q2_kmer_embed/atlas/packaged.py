"""The 16S rRNA atlas that ships with the package; its credit and licence are beside it."""

from functools import cache
from pathlib import Path

from ..support import storage
from .records import Atlas

FOLDER = Path(__file__).parent / "greengenes"


@cache
def packaged_atlas() -> Atlas:
    return storage.load(Atlas, FOLDER)
