"""Working on each distinct sequence of a batch once."""

import numpy as np

from .batch import SequenceBatch


def distinct(batch: SequenceBatch) -> tuple[SequenceBatch, np.ndarray]:
    """The distinct sequences, and for each of the batch its row among them."""
    rows: dict[bytes, int] = {}
    inverse = np.array([rows.setdefault(text, len(rows)) for text in batch.texts()], np.int64)
    return SequenceBatch.of(rows), inverse
