"""Validating the blend, comparing it with its members and the controls, and fitting it."""

from collections import defaultdict
from functools import cache

import numpy as np

from ...evaluation.design import LabelColumns, Labels
from ...evaluation.validation import validate
from ...models.calibration import softmax
from ...models.predictions import probabilities_of
from ...representations.stats import dropped, kept_rows, sample_stats
from ...sequences.samples import Samples, TableSamples
from ...skipgram.model import KmerModel
from ...skipgram.packaged import packaged_model
from ...support.memory import require_memory
from ...support.threads import thread_count
from .blend import Fitted, fit_blend
from .controls import Controls, comparison_table
from .predict import linear_scores, probabilities, route
from .profiles import Profiles, profile
from .records import BLEND, SequenceClassifier
from .representations import MOST_FEATURES, Representer
from .transfer import transfer_models

# One fit holds this many single-precision matrices of samples by features, and by samples.
_WIDE_COPIES, _SQUARE_COPIES = 5, 3
_BYTES_A_PROFILE = 200_000


def _labelled_profiles(
    samples: Samples, columns: LabelColumns, cv: int, n_jobs: int
) -> tuple[Profiles, Labels]:
    """Labels and memory are checked before the counting, and labels again without what it drops."""
    lost = {}
    if isinstance(samples, TableSamples):
        stats = sample_stats(samples.ids, samples.depths, samples.depths, samples.min_reads)
        kept_rows(stats)
        lost = dropped(stats)
    labels = columns.match(samples.ids, lost)
    n = len(labels.ids)
    one_fit = 4 * n * (_WIDE_COPIES * MOST_FEATURES + _SQUARE_COPIES * n)
    require_memory(
        n * _BYTES_A_PROFILE + one_fit * min(thread_count(n_jobs), cv + 1),
        f"Learning from {n:,} samples",
        "Lower n_jobs, or train on fewer samples.",
    )
    profiles, stats = profile(samples.take(labels.rows), n_jobs)
    kept_rows(stats)
    labels = columns.match(samples.ids, lost | dropped(stats))
    return profiles.take(stats.index.get_indexer(labels.ids)), labels


def fit_auto(
    samples: Samples,
    columns: LabelColumns,
    model: KmerModel | None = None,
    cv: int = 5,
    random_state: int = 0,
    n_jobs: int = 1,
) -> SequenceClassifier:
    """A classifier with its validation; without a `model`, the packaged one is used."""
    profiles, labels = _labelled_profiles(samples, columns, cv, n_jobs)
    representer, notes = Representer.for_training(model or packaged_model(), profiles, n_jobs)
    controls = Controls(profiles, labels, random_state, n_jobs)
    everyone = np.arange(len(profiles))
    others: list[tuple[np.ndarray, dict[str, np.ndarray]]] = []
    rerouted: list[int] = []

    def fit(rows: np.ndarray, threads: int) -> Fitted:
        y, groups = labels.y[rows], labels.groups[rows]
        return fit_blend(profiles.take(rows), y, groups, representer.using(threads), random_state)

    def predict(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
        held_out, represent = profiles.take(rows), cache(representer.using(1).values)
        found = {
            name: softmax(linear_scores(member, held_out, represent))
            for name, member in fitted.alone.items()
        }
        others.append((rows, found | controls.probabilities((np.setdiff1d(everyone, rows), rows))))
        routes = route(fitted.blend, fitted.transfer, held_out, new_study=False)
        rerouted.append(np.count_nonzero(routes.stats["predicted_by"] != BLEND))
        transfer = transfer_models(fitted.transfer)
        return probabilities(fitted.blend, transfer, held_out, routes, represent)

    result = validate(labels, fit, predict, cv, random_state, n_jobs)
    validated, fitted = result.validation.predictions, result.model
    shape = len(profiles), len(labels.classes)
    compared: dict[str, np.ndarray] = defaultdict(lambda: np.full(shape, np.nan))
    compared[BLEND] = probabilities_of(validated)
    for rows, found in sorted(others, key=lambda fold: fold[0][0]):
        for name in found:
            compared[name][rows] = found[name]
    # A fold of very few distinct sequences has no pseudo-OTUs.
    complete = {name: found for name, found in compared.items() if np.isfinite(found).all()}
    if sum(rerouted):
        notes += (
            f"{sum(rerouted):,} of {len(profiles):,} held-out samples were unlike their training "
            "fold. They were predicted by the transfer model, as `predict-samples` would do.",
        )
    return SequenceClassifier(
        blend=fitted.blend,
        transfer=fitted.transfer,
        kmer_model=model if any(part.space for part in fitted.blend.parts) else None,
        max_reads=samples.max_reads,
        members=fitted.members,
        comparison=comparison_table(complete, labels, validated),
        notes=notes,
        validation=result.validation,
    )
