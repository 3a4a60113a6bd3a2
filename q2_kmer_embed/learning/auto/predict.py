"""From samples to predictions. Nothing here lets one sample affect another's prediction."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...models.calibration import softmax
from ...models.predictions import UNASSIGNED, prediction_table
from ...representations.stats import KEPT, kept_rows
from ...sequences.samples import Samples
from ...support.errors import examples, require
from ...support.threads import spans
from .amplicon import Amplicon, Window
from .profiles import Profiles, profile
from .records import BLEND, LinearModel, Representation, SequenceClassifier, TransferSet
from .representations import Representer
from .transfer import (
    Transfer,
    differences,
    measure_samples,
    prevalence,
    transfer_models,
    unrelated,
    within_amplicon,
)

Represent = Callable[[Representation, Profiles], np.ndarray]
TRANSFER, NO_MODEL = "transfer", "none"
_UNRELATED = "unassigned: almost no k-mers of the training samples"
# Samples are predicted this many at a time, so that memory does not grow with a cohort.
_BATCH = 1500


class Routes(NamedTuple):
    """Which model predicts each sample, and why; `windows` has the rows of each transfer model."""

    stats: pd.DataFrame
    windows: dict[Window, list[int]]

    @property
    def predicted(self) -> np.ndarray:
        """The rows that have a model."""
        return np.flatnonzero(self.stats["predicted_by"] != NO_MODEL)

    def models(
        self, blend: LinearModel, transfer: Transfer, profiles: Profiles
    ) -> Iterator[tuple[LinearModel, np.ndarray, Profiles]]:
        """Each model that is needed, with the rows and the profiles of its samples."""
        usual = np.flatnonzero(self.stats["predicted_by"] == BLEND)
        if usual.size:
            yield blend, usual, profiles if usual.size == len(profiles) else profiles.take(usual)
        for window, members in self.windows.items():
            rows = np.array(members)
            yield transfer(window), rows, profiles.take(rows)


def route(blend: LinearModel, training: TransferSet, profiles: Profiles, new_study: bool) -> Routes:
    amplicon = Amplicon(training.positions, prevalence(training.levels))
    measures, covered = measure_samples(profiles, training.kmers, amplicon, blend)
    measures = within_amplicon(training, measures)
    unlike = differences(training.measures, measures)
    chosen = np.select(
        [unrelated(training.measures, measures), unlike.any(axis=1) | new_study],
        [NO_MODEL, TRANSFER],
        BLEND,
    )
    windows = defaultdict(list)
    for row in np.flatnonzero(chosen == TRANSFER).tolist():
        windows[covered[row]].append(row)
    stats = measures.drop(columns="reads").assign(
        unlike_training=[", ".join(unlike.columns[found]) or "no" for found in unlike.to_numpy()],
        predicted_by=chosen.astype(object),
    )
    return Routes(stats.set_axis(profiles.table.ids), dict(windows))


def linear_scores(model: LinearModel, profiles: Profiles, represent: Represent) -> np.ndarray:
    scores = np.tile(model.intercept, (len(profiles), 1))
    for part in model.parts:
        scores += (represent(part.representation, profiles) - part.centre) @ part.coefficients
    return scores


def probabilities(
    blend: LinearModel,
    transfer: Transfer,
    profiles: Profiles,
    routes: Routes,
    represent: Represent,
) -> np.ndarray:
    """A sample that no model can predict has equally probable classes."""
    scores = np.zeros((len(profiles), blend.intercept.size))
    for model, rows, own in routes.models(blend, transfer, profiles):
        scores[rows] = linear_scores(model, own, represent)
    return softmax(scores)


def route_samples(
    classifier: SequenceClassifier, samples: Samples, new_study: bool, n_jobs: int
) -> tuple[Profiles, Routes, pd.DataFrame]:
    """The profiles and routes of the samples that are kept, and the stats of all."""
    profiles, stats = profile(samples, n_jobs)
    profiles = profiles.take(np.flatnonzero(stats["kmer_status"] == KEPT))
    routes = route(classifier.blend, classifier.transfer, profiles, new_study)
    absent = {"unlike_training": "not judged", "predicted_by": NO_MODEL}
    found = routes.stats.reindex(stats.index).fillna(absent).fillna(0)
    nothing = (stats["kmer_status"] == KEPT) & (found["predicted_by"] == NO_MODEL)
    status = stats["kmer_status"].mask(nothing, _UNRELATED)
    return (
        profiles,
        routes,
        stats.drop(columns="kmer_status").join(found).assign(kmer_status=status),
    )


def require_predictable(stats: pd.DataFrame) -> None:
    """Refuse a cohort in which no sample has a model."""
    foreign = stats.index[stats["kmer_status"] == _UNRELATED]
    require(
        foreign.empty or (stats["kmer_status"] == KEPT).any(),
        f"These samples (such as {examples(foreign)}) share almost no k-mers with the "
        "training samples, so they are of another marker or of a region that does not overlap "
        "theirs. Train a classifier on sequences that cover this region.",
    )
    kept_rows(stats)


def predict_samples(
    classifier: SequenceClassifier, samples: Samples, new_study: bool = False, n_jobs: int = 1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predictions and the stats; `new_study` sends every sample to the transfer model."""
    represent = Representer.of(classifier, n_jobs).values
    transfer = transfer_models(classifier.transfer)

    def predict(span: slice) -> tuple[pd.DataFrame, pd.DataFrame]:
        some = samples.only(np.arange(span.start, span.stop))
        profiles, routes, stats = route_samples(classifier, some, new_study, n_jobs)
        found = probabilities(classifier.blend, transfer, profiles, routes, represent)
        table = prediction_table(profiles.table.ids, classifier.classes, found)
        table.loc[routes.stats["predicted_by"] == NO_MODEL, "prediction"] = UNASSIGNED
        return table, stats

    tables, stats = zip(*map(predict, spans(len(samples.ids), _BATCH)), strict=True)
    require_predictable(joined := pd.concat(stats))
    return pd.concat(table for table in tables if len(table)), joined
