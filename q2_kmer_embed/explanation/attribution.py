"""Sharing a linear classifier's decision scores out among the sequences of each sample.

A classifier is described by an intercept and one `Terms` for each representation that it uses,
such that for a sample with `totals` of each unit (a k-mer or a pseudo-OTU)

    scores = intercept + sum(terms.values(totals, row) @ terms.weights for terms in blocks)

and its probabilities are the softmax of the scores. `share_out` gives each unit's term to the
sample's sequences in proportion to the counts that they gave it. The terms of units that the
sample lacks are the remainder. Under mean pooling this is the exact sum over sequences.

Centre the values on the training mean where there is one, so that a contribution says how a
sample differs from a typical one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..sequences.counts import entries
from ..sequences.samples import TableSamples
from ..support.memory import require_memory
from ..support.progress import progress
from ..support.threads import spans, thread_map
from .terms import Sharer, Terms

_SAMPLES_A_TASK = 64


@dataclass(frozen=True, eq=False)
class Attribution:
    """Why each sample of a table got its scores.

    `contributions` has a row for each entry of `table.counts.data`, that is for each sequence of
    each sample, and a column for each class. With a sample's `remainder` and the `intercept` they
    add up to its `scores`. `labels` has the position of each sample's class: the known one, or
    else the predicted one. `unit_means` has, for each block, the mean value of each unit (columns)
    in the samples of each class (rows).
    """

    table: TableSamples
    classes: tuple[str, ...]
    intercept: np.ndarray
    contributions: np.ndarray
    remainder: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    unit_means: tuple[np.ndarray, ...]
    sharers: tuple[Sharer, ...]

    @property
    def blocks(self) -> list[Terms]:
        return [sharer.terms for sharer in self.sharers]

    def features_between(self, row: int, first: int, second: int, most: int) -> pd.DataFrame:
        """The features that most set two classes apart in a sample, as columns.

        The rows are each sequence's contribution to the first class's lead over the second, in
        the order of the sample's entries, and lastly the remainder.
        """
        sharers = [sharer for sharer in self.sharers if sharer.terms.applies_to(row)]
        blocks, found = [x.terms for x in sharers], [x.values(row) for x in sharers]
        leads = [x.coefficients[:, first] - x.coefficients[:, second] for x in blocks]
        sizes = [
            np.abs(terms.features(values) * lead)
            for terms, (values, _), lead in zip(blocks, found, leads, strict=True)
        ]
        joined = np.concatenate(sizes)
        least = np.sort(joined)[-most:].min(initial=np.inf)
        n_rows = self.table.counts[[row]].nnz + 1
        names, columns = [], [np.empty((n_rows, 0))]
        for sharer, (values, totals), lead, size in zip(sharers, found, leads, sizes, strict=True):
            top = np.flatnonzero((size >= least) & (size > 0))[:most]
            if top.size:
                weights = sharer.terms.loadings(top) * lead[top]
                shares = sharer.shares(row, values, totals, weights)
                columns.append(np.vstack([shares, (values * (totals == 0)) @ weights]))
                names += [sharer.terms.names[i] for i in top]
        frame = pd.DataFrame(np.hstack(columns), columns=names)
        return frame.iloc[:, np.argsort(-np.abs(frame.to_numpy().sum(axis=0)))[:most]]


def share_out(
    table: TableSamples,
    classes: Sequence[str],
    intercept: np.ndarray,
    blocks: Sequence[Terms],
    known: Mapping[str, str],
    n_jobs: int,
) -> Attribution:
    """Attribute the scores of every sample in `table`.

    The table must hold what the classifier sees: only the samples that it predicts, after any
    subsampling and trimming. `known` has the true class of the samples that have one.
    """
    counts, n_classes = table.counts, len(classes)
    require_memory(
        8 * counts.nnz * n_classes,
        f"Explaining {counts.nnz:,} sequences of {len(table.ids):,} samples",
        "Explain fewer samples at a time, or denoise the reads into a table.",
    )
    sharers = tuple(Sharer(terms, table, n_jobs) for terms in blocks)
    contributions = np.zeros((counts.nnz, n_classes), np.float32)
    remainder = np.zeros((len(table.ids), n_classes))
    scores = remainder + intercept
    labels = pd.Index(classes).get_indexer([known.get(name) for name in table.ids])

    def zeros() -> list[np.ndarray]:
        return [np.zeros((n_classes, len(terms.weights))) for terms in blocks]

    def attribute(span: slice) -> list[np.ndarray]:
        sums = zeros()
        for row in range(span.start, span.stop):
            found = {i: x.values(row) for i, x in enumerate(sharers) if x.terms.applies_to(row)}
            for i, (values, totals) in found.items():
                weights = blocks[i].weights
                shares = sharers[i].shares(row, values, totals, weights)
                contributions[entries(counts, row)] += shares
                remainder[row] += (values * (totals == 0)) @ weights
                scores[row] += values @ weights
            if labels[row] < 0:
                labels[row] = scores[row].argmax()
            for i, (values, _) in found.items():
                sums[i][labels[row]] += values
        return sums

    tasks, means = spans(len(table.ids), _SAMPLES_A_TASK), zeros()
    for sums in progress(thread_map(attribute, tasks, n_jobs), "Explaining", len(tasks), "batch"):
        for mean, total in zip(means, sums, strict=True):
            mean += total
    sizes = np.bincount(labels, minlength=n_classes).clip(1)[:, None]
    unit_means = tuple(mean / sizes for mean in means)
    return Attribution(
        table,
        tuple(classes),
        intercept,
        contributions,
        remainder,
        scores,
        labels,
        unit_means,
        sharers,
    )
