"""Dividing each sample's scores among its sequences, under a model that was not trained on it.

For each sample and class,

    score = baseline + the sum over sequences of (contribution - its mean in training)

so a sequence that the sample lacks counts too. Scores are centred over the classes, and their
softmax is the probabilities. A regressor has one score, its prediction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..evaluation.design import DesignColumns
from ..models.predictions import assigned, classes_of, probabilities_of
from ..models.weights import numbered, sample_weights
from ..sequences.samples import TableSamples
from ..support.errors import examples, require
from ..support.memory import require_memory
from ..support.progress import progress
from ..support.threads import thread_count, thread_map
from .contrasts import Contrasts
from .explainer import Explainer

NEW = "new samples"
# A refitted model has to give the stored probabilities, or numbers, this closely.
_REPRODUCED = 0.01


@dataclass(frozen=True, eq=False)
class Attribution:
    """Why each given sample got its scores.

    `samples` has each one's prediction and what is known of it: `truth`, `group`, `study`, and its
    `fold`, which is `NEW` unless it trained the model. `contributions` has a matrix of samples by
    sequences for each score, and `means[models[row]]` their training means. `refits` has each fold
    model's effects (targets by sequences) in all the compared samples, and is empty where the
    stored model explains them all. `reproduced` is false if a refitted model departed from the
    stored predictions.
    """

    explainer: Explainer
    table: TableSamples
    samples: pd.DataFrame
    scores: np.ndarray
    contributions: list[sparse.csr_array]
    means: np.ndarray
    models: np.ndarray
    contrasts: Contrasts
    refits: list[dict[str, np.ndarray]]
    reproduced: bool

    @property
    def classes(self) -> tuple[str, ...]:
        return self.explainer.validation.classes

    @property
    def labelled(self) -> bool:
        """Whether the samples are compared by their truth, and not by their predictions."""
        return bool(self.samples["truth"].iloc[self.contrasts.rows].notna().all())

    def of_sample(self, row: int) -> np.ndarray:
        """Sequences by scores: the contributions less their training means."""
        own = np.array([matrix[[row]].toarray()[0] for matrix in self.contributions])
        return (own - self.means[self.models[row]]).T


def lead_over_rest(classes: tuple[str, ...], name: str) -> tuple[int, float]:
    """The position of a target's score, and the factor from that to its lead over the others."""
    return (classes.index(name), len(classes) / (len(classes) - 1)) if classes else (0, 1)


class _Piece(NamedTuple):
    rows: np.ndarray
    scores: np.ndarray
    contributions: list[sparse.csr_array]
    means: np.ndarray
    effects: dict[str, np.ndarray]


def _samples(explainer: Explainer, columns: DesignColumns | None) -> pd.DataFrame:
    """A training sample has the prediction that the report shows."""
    validation, n, rows = explainer.validation, len(explainer.given), explainer.training
    ids = pd.Index(explainer.table.ids[:n], name="sample-id")
    trained = validation.predictions[(rows >= 0) & (rows < n)]
    new = np.flatnonzero(~ids.isin(trained.index))
    frames = [trained, explainer.predict(explainer.model, new)] if new.size else [trained]
    samples = pd.concat(frame for frame in frames if len(frame)).reindex(ids)
    known = trained.reindex(ids, columns=["truth", "fold_group"]).astype(object)
    if columns is not None:
        cells = columns.cells(ids.tolist(), validation.classes)[0]
        known[list(cells)] = cells.reindex(ids)
    folds = trained["fold"].astype(str).reindex(ids, fill_value=NEW)
    return samples.assign(
        truth=known["truth"] if validation.classes else known["truth"].astype(float),
        fold=folds,
        group=known["fold_group"].where(known["fold_group"].notna(), ids.to_series()),
        study=folds if validation.study_column else folds.where(folds == NEW, ""),
    )


def _contrasts(samples: pd.DataFrame, column: str) -> Contrasts:
    classes, usable = classes_of(samples), assigned(samples)
    require(
        usable.any(),
        f"None of these samples gets a prediction ({examples(samples['reason'].unique())}), so "
        "there is nothing to explain. Pass samples of the marker and community of training.",
    )
    known = usable & (samples["truth"].isin(classes) if classes else samples["truth"].notna())
    if not known.any():
        known, samples = usable, samples.assign(truth=samples["prediction"])
    return Contrasts(samples[known], np.flatnonzero(known), classes, column)


def _pieces(
    explainer: Explainer, model: Any, rows: np.ndarray, kept: np.ndarray, contrasts: Contrasts
) -> Iterator[_Piece]:
    """What one model says of some rows; it was trained on the training samples `kept`."""
    classes, reference = explainer.validation.classes, explainer.training[kept]
    truth = explainer.validation.predictions["truth"].to_numpy()[kept]
    strata = numbered(truth) if classes else np.zeros(kept.size, int)
    if (reference < 0).any():
        reference = explainer.reference()
        strata = np.zeros(reference.size, int)
    weights = np.zeros(len(explainer.table))
    weights[reference] = sample_weights(strata)

    for own, scores, matrices in explainer.attribute(model, rows):
        if classes:
            # Only differences between the classes' scores mean anything.
            scores = scores - scores.mean(axis=1, keepdims=True)
            centre = np.mean([matrix.data for matrix in matrices], axis=0)
            for matrix in matrices:
                matrix.data -= centre
        effects = {}
        for name, contrast in contrasts.weights.items():
            score, factor = lead_over_rest(classes, name)
            effects[name] = factor * contrast @ matrices[score][contrasts.rows]
        means = np.array([weights @ matrix for matrix in matrices], np.float32)
        yield _Piece(own, scores, [matrix[own] for matrix in matrices], means, effects)


def _agree(found: pd.DataFrame, stored: pd.DataFrame) -> bool:
    if classes_of(stored):
        first, second, scale = probabilities_of(found), probabilities_of(stored), 1.0
    else:
        first, second = (table["prediction"].to_numpy() for table in (found, stored))
        scale = (stored["upper"] - stored["lower"]).max()
    return np.allclose(first, second, atol=_REPRODUCED * scale, equal_nan=True)


def attribute(
    explainer: Explainer, columns: DesignColumns | None = None, n_jobs: int = 1
) -> Attribution:
    """Explain every given sample. `columns` has any truth and groups beside those of training."""
    validation, table, n = explainer.validation, explainer.table, len(explainer.given)
    require_memory(
        12 * table.counts.nnz * (1 + len(validation.classes)) * (1 + thread_count(n_jobs)),
        f"Explaining {table.counts.nnz:,} sequences of {len(table):,} samples",
        "Explain fewer samples at a time, lower n_jobs, or denoise the reads into a table.",
    )
    samples = _samples(explainer, columns)
    contrasts = _contrasts(samples, validation.column)
    folds = validation.predictions["fold"].astype(str).to_numpy()
    held_out_by = np.where(explainer.can_refit, samples["fold"], NEW)

    def run(fold: str) -> tuple[list[_Piece], bool]:
        rows, kept = np.flatnonzero(held_out_by == fold), np.flatnonzero(folds != fold)
        model = explainer.model if fold == NEW else explainer.refit(kept)
        same = fold == NEW or _agree(explainer.predict(model, rows), samples.iloc[rows])
        return list(_pieces(explainer, model, rows, kept, contrasts)), same

    jobs = sorted(set(held_out_by))
    results = list(progress(thread_map(run, jobs, n_jobs), "Explaining", len(jobs), "model"))
    pieces = [piece for found, _ in results for piece in found]
    order = np.concatenate([piece.rows for piece in pieces]).argsort()
    by_score = zip(*(piece.contributions for piece in pieces), strict=True)
    return Attribution(
        explainer=explainer,
        table=table.take(np.arange(n)),
        samples=samples,
        scores=np.concatenate([piece.scores for piece in pieces])[order],
        contributions=[sparse.vstack(matrices, "csr")[order] for matrices in by_score],
        means=np.array([piece.means for piece in pieces]),
        models=np.repeat(np.arange(len(pieces)), [piece.rows.size for piece in pieces])[order],
        contrasts=contrasts,
        refits=[
            max(found, key=lambda piece: piece.rows.size).effects
            for fold, (found, _) in zip(jobs, results, strict=True)
            if fold != NEW
        ],
        reproduced=all(same for _, same in results),
    )
