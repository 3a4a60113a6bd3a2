"""The 16S rRNA model that ships with the package; its credit and licence are beside it."""

from functools import cache
from pathlib import Path

from ..support import storage
from .model import KmerModel

FOLDER = Path(__file__).parent / "greengenes"


@cache
def packaged_model() -> KmerModel:
    return storage.load(KmerModel, FOLDER)
