"""The two engines. Threads share an engine and update its vectors without locks, as in word2vec."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..sequences.batch import SequenceBatch
from ..sequences.scan import scan
from ..support.threads import checkpoint
from .blocks import BLOCK, POOL, STRETCH, learn_blocks
from .objective import Objective, Stream
from .schedule import Schedule, Task
from .start import starting_vectors

_FIRST_SQUARE = 0.1
_FROZEN_SQUARE = 1e30


class Engine(Protocol):
    inputs: np.ndarray
    outputs: np.ndarray

    def learn(self, task: Task) -> None: ...

    def freeze(self, frozen: np.ndarray) -> None:
        """Keep the input vectors of these k-mers as they are from now on."""


def visited_share(window: int) -> float:
    """The share of k-mers that one pass of the blocked engine visits.

    Neighbours in a wide window have nearly the same contexts, so half of them teach almost as
    much as all, for a quarter of the pairs. Each pass draws another half.
    """
    return 0.5 if window >= 10 else 1.0


class BlockedEngine:
    """Matrix products over blocks of k-mers, from a spectral start."""

    def __init__(self, objective: Objective, schedule: Schedule) -> None:
        self._objective = objective
        settings, size = objective.settings, objective.codes.size
        # One pass shows nearly every k-mer, and a brief training gets a brief start.
        brief = replace(schedule, epochs=min(1, schedule.epochs / 3))

        def sweep(visit: Callable[[Stream], None]) -> None:
            brief.run(lambda task: visit(self._stream(task)), "Starting")

        self.inputs, self.outputs = starting_vectors(
            (size, settings.dimensions), settings.window, sweep, schedule.rng
        )
        self._squares = np.full((2, size), _FIRST_SQUARE, np.float32)

    def _stream(self, task: Task) -> Stream:
        stream = self._objective.stream(task.batch, task.rng)
        share = visited_share(self._objective.settings.window)
        return stream.where(task.rng.random(stream.rows.size, np.float32) < share)

    def learn(self, task: Task) -> None:
        stream, settings = self._stream(task), self._objective.settings
        blocks = -(-stream.rows.size // BLOCK)
        learn_blocks(
            (self.inputs, self.outputs),
            self._squares,
            *stream,
            self._objective.negatives(-(-blocks // STRETCH), POOL, task.rng),
            task.rng.random(blocks),
            settings.window,
            settings.negative,
            1 - task.done,
        )

    def freeze(self, frozen: np.ndarray) -> None:
        self._squares[:, frozen] = _FROZEN_SQUARE


class GensimEngine:
    """gensim's `Word2Vec`, with its own start, rates and random draws. Its words are our rows."""

    def __init__(self, objective: Objective, schedule: Schedule) -> None:
        from gensim.models import Word2Vec

        self._objective = objective
        settings = objective.settings
        self._model = Word2Vec(
            vector_size=settings.dimensions,
            window=settings.window,
            negative=settings.negative,
            sample=settings.sample,
            seed=int(schedule.rng.integers(2**32)),
            sg=1,
            min_count=1,
            sorted_vocab=0,
        )
        self._model.build_vocab_from_freq(dict(enumerate(objective.counts.tolist())))
        self.inputs, self.outputs = self._model.wv.vectors, self._model.syn1neg

    def _sentences(self, batch: SequenceBatch) -> list[np.ndarray]:
        codes, offsets = scan(batch, self._objective.settings.kmer_size)
        return np.split(self._objective.index.rows(codes), offsets[1:-1])

    def learn(self, task: Task) -> None:
        # This is the routine of gensim's worker threads. `Word2Vec.train` would start threads of
        # its own, which Ctrl-C does not stop and which read ahead of the loss measurements.
        from gensim.models.word2vec import train_batch_sg

        model = self._model
        alpha = model.alpha + (model.min_alpha - model.alpha) * task.done
        work = np.zeros(model.vector_size, np.float32)
        for sentence in self._sentences(task.batch):
            checkpoint()
            train_batch_sg(model, [sentence.tolist()], alpha, work, False)

    def freeze(self, frozen: np.ndarray) -> None:
        self._model.wv.vectors_lockf = (~frozen).astype(np.float32)


ENGINES: dict[str, Callable[[Objective, Schedule], Engine]] = {
    "blocked": BlockedEngine,
    "gensim": GensimEngine,
}
