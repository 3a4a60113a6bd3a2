"""Reads as a table of their distinct sequences."""

import hashlib
import threading
from collections import Counter
from itertools import chain

import numpy as np
from scipy import sparse

from ..support.memory import Growth, require_memory
from .batch import NamedSequences, SequenceBatch
from .samples import Samples, TableSamples

# Measured: what a distinct read takes beside its bases, with its id and its rows in a result.
_BYTES_PER_SEQUENCE, _BYTES_PER_ENTRY = 600, 50
_REFUSAL = "Keeping every distinct read", "Set max_reads, or denoise the reads into a table."


def sequence_id(text: bytes) -> str:
    """The MD5 of a sequence, as QIIME 2's denoisers name their features."""
    return hashlib.md5(text, usedforsecurity=False).hexdigest()


class _Distinct:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[bytes] = Counter()

    def add(self, prepared: list[bytes], rows: np.ndarray | slice, weights: np.ndarray) -> None:
        with self._lock:
            before = len(self._counts)
            self._counts.update(prepared)
            # One deep sample can fill the memory, so each doubling must leave room for the rest.
            if len(self._counts).bit_length() > max(16, before.bit_length()):
                require_memory(len(self._counts) * _BYTES_PER_SEQUENCE, *_REFUSAL)

    def result(self) -> Counter[bytes]:
        return self._counts


def dereplicate(samples: Samples, n_jobs: int = 1) -> TableSamples:
    """The same samples as a table. Every distinct read is kept, so bound it with `max_reads`."""
    if isinstance(samples, TableSamples):
        return samples
    column: dict[bytes, int] = {}
    depths, indices, data = [], [], []
    growth = Growth(len(samples.ids), *_REFUSAL)
    for depth, counts in samples.totals(SequenceBatch.texts, _Distinct, n_jobs, "Dereplicating"):
        new = [len(text) for text in counts if text not in column]
        held = sum(new) + len(counts) * _BYTES_PER_ENTRY
        growth.add(held + sum(new) + len(new) * _BYTES_PER_SEQUENCE, held)
        depths.append(depth)
        indices.append([column.setdefault(text, len(column)) for text in counts])
        data.append(np.fromiter(counts.values(), float, len(counts)))
    indptr = np.cumsum([0, *map(len, indices)])
    table = sparse.csr_array(
        (np.concatenate(data), np.fromiter(chain(*indices), np.int64), indptr),
        shape=(len(depths), len(column)),
    )
    ids, texts = np.array(list(map(sequence_id, column)), "U32"), list(column)
    order = np.argsort(ids)
    return TableSamples(
        ids=samples.ids,
        min_reads=samples.min_reads,
        max_reads=samples.max_reads,
        random_state=samples.random_state,
        mate_reads=samples.mate_reads,
        sequences=NamedSequences(
            tuple(ids[order].tolist()), SequenceBatch.of(texts[i] for i in order.tolist())
        ),
        counts=table[:, order].sorted_indices(),
        depths=np.array(depths, float),
    )
