"""Shuffled passes over sequences, cut into short tasks for threads."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..sequences.batch import SequenceBatch
from ..support.progress import progress
from ..support.threads import thread_map

_TASK_BASES = 1 << 15
# The learning rate falls from task to task, so a small job needs small tasks.
_LEAST_TASKS = 100


class Task(NamedTuple):
    """Some sequences, their random numbers, and the share of the run that comes before them."""

    batch: SequenceBatch
    rng: np.random.Generator
    done: float


@dataclass(frozen=True)
class Schedule:
    """`epochs` passes over `pieces`, of which the last may be a partial one."""

    pieces: SequenceBatch
    epochs: float
    rng: np.random.Generator
    n_jobs: int

    def _shuffled(self) -> SequenceBatch:
        order = [self.rng.permutation(len(self.pieces)) for _ in range(math.ceil(self.epochs))]
        return self.pieces.take(np.concatenate(order)[: math.ceil(self.epochs * len(self.pieces))])

    def run(
        self,
        work: Callable[[Task], None],
        what: str,
        watch: Callable[[float], None] = lambda done: None,
    ) -> None:
        """Work through the passes; `watch` gets the share that is done after each task."""
        visits = self._shuffled()
        total = int(visits.lengths.sum())
        batches = list(map(visits.take, visits.pieces(min(_TASK_BASES, 1 + total // _LEAST_TASKS))))
        done = np.cumsum([0, *(batch.lengths.sum() for batch in batches)]) / total
        tasks = (
            Task(batch, np.random.default_rng(self.rng.integers(2**63)), before)
            for batch, before in zip(batches, done.tolist(), strict=False)
        )
        finished = progress(thread_map(work, tasks, self.n_jobs), what, len(batches), "batch")
        for _, after in zip(finished, done[1:].tolist(), strict=True):
            watch(after)
