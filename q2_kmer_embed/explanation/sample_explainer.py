"""Tracing the sample classifier or regressor, which stores its training samples."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from ..evaluation.records import SequenceModel
from ..models.fitting import as_table, fit_samples
from ..models.predicting import Predictor
from ..models.sample_model import Part
from ..representations.counted import Profiles
from ..sequences.batch import NamedSequences, SequenceBatch
from ..sequences.dereplicate import sequence_id
from ..sequences.samples import Samples, TableSamples
from .explainer import Explainer, Scored, by_score, same_study


def _in_columns(counts: sparse.csr_array, columns: np.ndarray, width: int) -> sparse.csr_array:
    ones = np.ones(columns.size)
    return counts @ sparse.csr_array((ones, columns, np.arange(ones.size + 1)), (ones.size, width))


def _joined(given: TableSamples, training: TableSamples) -> tuple[TableSamples, np.ndarray]:
    """The given samples and then the other training samples; and the row of each of the latter.

    A given sample is a training sample if its id and its count of every sequence agree.
    """
    texts = given.sequences.batch.texts()
    codes, distinct = pd.factorize(np.array(texts + training.sequences.batch.texts(), object))
    first = np.unique(codes, return_index=True)[1]
    own, stored = codes[: len(texts)], codes[len(texts) :]
    counts = _in_columns(training.counts, stored, distinct.size)
    rows = pd.Index(given.ids).get_indexer(training.ids)
    differences = abs(_in_columns(given.counts, own, distinct.size)[rows] - counts).sum(axis=1)
    # Fractional counts were stored in single precision.
    others = np.flatnonzero((rows < 0) | (differences > 1e-6 * counts.sum(axis=1)))
    rows[others] = len(given) + np.arange(others.size)

    new = distinct[first >= len(texts)].tolist()
    width = len(texts) + len(new)
    columns = np.concatenate([first[first < len(texts)], np.arange(len(texts), width)])
    blocks = [
        _in_columns(given.counts, np.arange(len(texts)), width),
        _in_columns(counts[others], columns, width),
    ]
    names = given.sequences.ids + tuple(f"training:{sequence_id(text)}" for text in new)
    reads = np.minimum(given.depths, given.max_reads or np.inf)
    table = TableSamples(
        ids=given.ids + tuple(training.ids[row] for row in others),
        sequences=NamedSequences(names, SequenceBatch.of(texts + new)),
        counts=sparse.vstack(blocks, "csr").sorted_indices(),
        depths=np.concatenate([reads, training.depths[others]]),
    )
    return table, rows


class SampleExplainer(Explainer[Predictor]):
    def __init__(
        self, record: SequenceModel, samples: Samples, new_study: bool = False, n_jobs: int = 1
    ) -> None:
        self._stored = model = record.model
        self.validation, self.model = record.validation, Predictor(model, new_study)
        most_reads = max(model.settings.most_reads, int(model.linear.protocol.depth or 0))
        self.given = given = as_table(samples, most_reads, n_jobs)
        self.can_refit = model.can_refit
        ids = self.validation.predictions.index
        if model.can_refit:
            self._order = pd.Index(model.training.ids).get_indexer(ids)
            self.table, rows = _joined(given, model.training.table())
            self.training = rows[self._order]
        else:
            rows = pd.Index(given.ids).get_indexer(ids)
            self.table = given
            self.training = np.where(same_study(given.ids, self.validation), rows, -1)

    def refit(self, kept: np.ndarray) -> Predictor:
        model, rows = self._stored, self._order[kept]
        training, settings = model.training, model.settings
        refitted = fit_samples(
            training.table().take(rows),
            training.target.take(rows),
            settings,
            model.min_reads,
            model.max_reads,
            model.atlas,
            model.random_state,
        )
        return Predictor(refitted)

    def predict(self, model: Predictor, rows: np.ndarray) -> pd.DataFrame:
        return model.predict(self.given.only(rows))[0]

    def attribute(self, model: Predictor, rows: np.ndarray) -> Iterator[Scored]:
        for route in model.routes(self.table.only(rows)):
            linear = route.linear
            contributions = linear.attribute(
                linear.protocol.profiles(self.table, self._stored.atlas)
            )
            scores = linear.scores(route.profiles)[0]
            if link := linear.link:
                # The link's mean slope puts contributions into the units of the number.
                contributions *= np.ptp(link.numbers) / (np.ptp(link.scores) or 1)
                scores = link(scores[:, 0])[:, :1]
            yield Scored(rows[route.rows], scores, by_score(self.table.counts, contributions))

    def parts(self, rows: np.ndarray) -> Iterator[tuple[Part, Profiles]]:
        linear = self._stored.linear
        profiles = linear.protocol.profiles(self.table.take(rows), self._stored.atlas)
        return ((part, profiles) for part in linear.parts)

    def reference(self) -> np.ndarray:
        # One sample would not differ from itself.
        return np.arange(len(self.given) if len(self.given) > 1 else 0)
