"""From reference sequences to a model, with either engine."""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..sequences.batch import SequenceBatch
from ..support.errors import require
from ..support.memory import require_memory
from .engines import ENGINES, Engine
from .model import KmerModel
from .objective import HeldOutLoss, Objective
from .reference import count_kmers, cut, on_one_strand
from .schedule import Schedule
from .settings import Settings, default_epochs, default_min_count
from .start import peak_bytes

_LOSS_PAIRS = 8192
_LOSS_POINTS = 10


class Trained(NamedTuple):
    """A model, and the output vectors that its loss needs and that are not stored."""

    model: KmerModel
    outputs: np.ndarray


def _vocabulary(pieces: SequenceBatch, settings: Settings) -> tuple[Objective, float]:
    """The objective with every setting decided, and the share of all k-mers that it covers."""
    k = settings.kmer_size
    codes, counts = count_kmers(pieces, k)
    require(
        counts.sum() > len(pieces),
        f"The sequences are too short, or have too many bases other than A, C, G and T, to hold "
        f"{k}-mers side by side. Lower kmer_size, or pass longer sequences.",
    )
    min_count = settings.min_count or default_min_count(counts)
    kept = counts >= min_count
    require(
        kept.any(),
        f"min_count={min_count} leaves no vocabulary: the commonest {k}-mer has a count of "
        f"{counts.max():,}. Lower min_count, or leave it out to have it fit the reference.",
    )
    size = int(kept.sum())
    require_memory(
        peak_bytes(size, settings.dimensions),
        f"Training {size:,} vectors of {settings.dimensions} dimensions",
        "Raise min_count, or lower kmer_size or dimensions.",
    )
    epochs = settings.epochs or default_epochs(counts[kept])
    settings = replace(settings, min_count=min_count, epochs=epochs)
    return Objective(settings, codes[kept], counts[kept]), counts[kept].sum() / counts.sum()


def _hold_out(pieces: SequenceBatch, rng: np.random.Generator) -> list[SequenceBatch]:
    """One sequence in a hundred, up to 200 and none of fewer than five; and the others."""
    size = min(-(-len(pieces) // 100), 200) if len(pieces) >= 5 else 0
    return [pieces.take(rows) for rows in np.split(rng.permutation(len(pieces)), [size])]


def _only_in(held_out: SequenceBatch, objective: Objective) -> np.ndarray:
    """Which k-mers of the vocabulary occur nowhere else."""
    codes, counts = count_kmers(held_out, objective.settings.kmer_size)
    rows = objective.index.rows(codes)
    only = np.zeros(objective.codes.size, bool)
    only[rows[(rows >= 0) & (counts == objective.counts[rows])]] = True
    return only


def _learn(engine: Engine, schedule: Schedule, loss: HeldOutLoss) -> pd.DataFrame | None:
    """Run the schedule, and return the loss along the way where there are pairs to measure."""
    points: list[tuple[float, float]] = []

    def measure(done: float) -> None:
        if loss.size and done >= (len(points) + 1) / _LOSS_POINTS:
            points.append((done * schedule.epochs, loss(engine.inputs, engine.outputs)))

    schedule.run(engine.learn, "Training", measure)
    return pd.DataFrame(points, columns=["epoch", "loss"]) if points else None


def train(sequences: SequenceBatch, settings: Settings, n_jobs: int = 1) -> Trained:
    """Train on gapless sequences. With one thread, equal settings give equal vectors."""
    oriented, share_reversed = on_one_strand(sequences)
    pieces = cut(oriented, settings.kmer_size)
    objective, coverage = _vocabulary(pieces, settings)
    settings = objective.settings
    assert settings.epochs is not None

    rng = np.random.default_rng(settings.random_state)
    held_out, training = _hold_out(pieces, rng)
    unseen = _only_in(held_out, objective)
    stream = objective.stream(held_out, rng)
    loss = HeldOutLoss(objective, stream.where(~unseen[stream.rows]), _LOSS_PAIRS, rng)

    schedule = Schedule(training, settings.epochs, rng, n_jobs)
    engine = ENGINES[settings.engine](objective, schedule)
    history = _learn(engine, schedule, loss)
    if unseen.any():
        # These k-mers need vectors too. The others stay as they were when the loss was measured.
        engine.freeze(~unseen)
        replace(schedule, pieces=held_out).run(engine.learn, "Finishing")

    record = {
        **asdict(settings),
        "sequences": len(sequences),
        "held_out_sequences": len(held_out),
        "share_reversed": share_reversed,
        "share_in_vocabulary": float(coverage),
    }
    model = KmerModel(
        settings.kmer_size, objective.codes, engine.inputs, objective.counts, record, history
    )
    return Trained(model, engine.outputs)
