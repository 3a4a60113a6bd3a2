"""Samples as their counts of whole sequences, which tell strains apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.batch import SequenceBatch, reverse_complement
from .counted import Profiles, Scaled

# A variant this much rarer than its sequence is a stray fragment, and no sign of another cut.
_STRAY = 0.1


def _cut_unevenly(batch: SequenceBatch, samples_with: np.ndarray) -> np.ndarray:
    """Which sequences are the start or the end of another, or have one that is.

    An insertion can keep an organism from reaching the shared stretch's end in the samples that
    were trimmed most. Its two forms would then tell the trimming, so only its k-mers are used.
    """
    texts = batch.texts()
    strands = texts + [reverse_complement(text) for text in texts]
    uneven, shorter = np.zeros(len(texts), bool), 0
    for position in sorted(range(len(strands)), key=strands.__getitem__):
        if position == shorter or not strands[position].startswith(strands[shorter]):
            shorter = position
            continue
        pair = [position % len(texts), shorter % len(texts)]
        uneven[pair] |= samples_with[pair].min() >= _STRAY * samples_with[pair].max()
    return uneven


@dataclass(frozen=True, eq=False)
class Sequences(Scaled):
    """`ids` are digests of the bases (see `Profiles`), so any two studies can share them.

    An id stands once for each of its thresholds.
    """

    ids: tuple[str, ...]

    @classmethod
    def fit(cls, profiles: Profiles, most: int) -> "Sequences":
        """The most prevalent of the sequences that two samples have."""
        columns, digests = pd.factorize(profiles.digests)
        used = (profiles.batch.lengths > 0).astype(float)
        merging = sparse.csr_array((used, columns, np.arange(used.size + 1)))
        samples_with = np.bincount((profiles.counts @ merging).indices, minlength=digests.size)
        recurring = np.flatnonzero(samples_with > 1)
        first = np.unique(columns, return_index=True)[1][recurring]
        recurring = recurring[~_cut_unevenly(profiles.batch.take(first), samples_with[recurring])]
        names = digests[recurring].astype("S32")
        chosen = np.lexsort((names, -samples_with[recurring]))[:most]
        return cls(tuple(digests[recurring[chosen]]))

    def __len__(self) -> int:
        return len(self.ids)

    def names(self) -> list[str]:
        return list(self.ids)

    def count(self, profiles: Profiles) -> sparse.csr_array:
        features, distinct = pd.Index(self.ids, object).factorize()
        columns = distinct.get_indexer(profiles.digests)
        rows = np.flatnonzero(columns >= 0)
        entries = np.ones(rows.size), (rows, columns[rows])
        return sparse.csr_array(entries, (columns.size, distinct.size))[:, features]
