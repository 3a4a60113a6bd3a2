"""From samples to predictions, or to the reason for none. No sample affects another's answer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..representations.counted import Profiles
from ..representations.gene_map import GeneMap, Stretch
from ..representations.protocol import Protocol, on_atlas, too_short
from ..representations.stats import KEPT, too_shallow
from ..representations.stretch import SHORTEST_SPAN, bases_in, coverage, covered_part
from ..sequences.samples import Samples, TableSamples
from ..support.errors import examples, require
from ..support.threads import spans
from .calibration import softmax
from .fitting import as_table, fit_linear
from .predictions import number_table, prediction_table
from .sample_model import LinearModel, SampleModel

FEW_READS, OTHER_COMMUNITY = "too few usable reads", "another kind of community"
STORED, SHORTER, WHOLE_GENES = "the stored model", "a shorter stretch", "whole genes"
_DOUBTS = {
    SHORTER: "predicted from the part of the amplicon that its reads cover",
    WHOLE_GENES: "another region of the gene, predicted through the atlas",
}
SHALLOW = "under half of the reads that the model expects"
# Samples are predicted this many at a time, so that memory does not grow with a cohort.
_BATCH = 1500


class Route(NamedTuple):
    """Some rows of a table, their profiles, and the model that predicts them."""

    name: str
    linear: LinearModel
    rows: np.ndarray
    profiles: Profiles


class Predictor:
    """A stored model, with those that it fits for other protocols as they are needed.

    With `new_study`, every sample gets a model with the penalty that suits another laboratory.
    """

    def __init__(self, model: SampleModel, new_study: bool = False) -> None:
        self.model, self._protocol = model, model.linear.protocol
        self._refit_all = new_study and model.training.target.study is None
        self._fitted: dict[Stretch | None, LinearModel] = {}

    @cached_property
    def _training(self) -> TableSamples:
        return self.model.training.table()

    @cached_property
    def _has_atlas(self) -> bool:
        return on_atlas(self._training.counts, self._training.sequences.batch, self.model.atlas)

    def _linear(self, stretch: Stretch | None) -> LinearModel:
        """The model of a stretch, or for None of whole genes."""
        model = self.model
        if stretch == self._protocol.stretch and not self._refit_all:
            return model.linear
        if stretch not in self._fitted:
            protocol = Protocol(whole_gene=True) if stretch is None else replace(self._protocol, stretch=stretch)
            profiles = protocol.profiles(self._training, model.atlas)
            travelling = self._refit_all or stretch is None
            self._fitted[stretch] = fit_linear(
                protocol, profiles, model.training.target, model.settings, model.least_reads, model.random_state, travelling
            )
        return self._fitted[stretch]

    def routes(self, table: TableSamples) -> Iterator[Route]:
        """Each sample once, with the model of what its reads cover."""
        protocol, model = self._protocol, self.model
        members: dict[Stretch | None, list[int]] = defaultdict(list)
        located = None
        if protocol.gene_map is None:
            members[protocol.stretch] = list(range(len(table)))
        else:
            located = protocol.gene_map.locate(table.sequences.batch)
            on_map = table.counts @ located.placed
            long_enough = table.counts @ (table.sequences.batch.lengths >= SHORTEST_SPAN)
            for row, covered in enumerate(coverage(table.counts, located, protocol.gene_map.length)):
                part = covered_part(protocol.stretch, covered, model.settings.margin)
                if on_map[row] >= model.least_reads and not too_short(part, bases_in(protocol.stretch)):
                    members[part].append(row)
                elif self._may_be_another_region(table, row, long_enough[row]):
                    members[None].append(row)
                else:
                    members[protocol.stretch].append(row)
        for stretch, listed in members.items():
            rows, linear = np.array(listed), self._linear(stretch)
            name = WHOLE_GENES if stretch is None else STORED if stretch == protocol.stretch else SHORTER
            yield Route(name, linear, rows, linear.protocol.profiles(table.take(rows), model.atlas, located))

    def _may_be_another_region(self, table: TableSamples, row: int, reads: float) -> bool:
        return (
            reads >= max(self.model.least_reads, 1)
            and self._has_atlas
            and on_atlas(table.counts[[row]], table.sequences.batch, self.model.atlas)
        )

    def predict(self, table: TableSamples) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The predictions, and what was measured of each sample on the way."""
        model, n = self.model, len(table)
        values = np.full((n, len(model.classes) or 3), np.nan)
        reasons, names = np.full((2, n), "", object)
        usable, familiarity = np.zeros((2, n))
        for name, linear, rows, profiles in self.routes(table):
            community, depth = linear.community, linear.protocol.depth or 0
            usable[rows], names[rows] = profiles.reads, name
            familiarity[rows] = community.familiarity(profiles) if community else 1
            few = (profiles.reads < model.least_reads) | (profiles.reads == 0)
            few |= too_shallow(table.depths[rows], table.min_reads)
            foreign = familiarity[rows] < (community.least if community else 0)
            doubt = np.where(2 * profiles.reads < depth, SHALLOW, "")
            reasons[rows] = np.select([few, foreign], [FEW_READS, OTHER_COMMUNITY], _DOUBTS.get(name, doubt))
            scores = linear.scores(profiles)
            found = linear.link(scores[:, 0]) if linear.link else softmax(scores)
            values[rows] = np.where((few | foreign)[:, None], np.nan, found)

        refused = np.isnan(values[:, 0])
        columns = {
            "reads": table.depths,
            "usable_reads": usable,
            "read_length": read_lengths(table),
            "familiarity": familiarity,
            "predicted_by": np.where(refused, "none", names),
            "kmer_status": np.where(refused, "unassigned: " + reasons, KEPT),
        }
        stats = pd.DataFrame(columns, pd.Index(table.ids, name="sample-id"))
        if model.classes:
            return prediction_table(table.ids, model.classes, values, reasons), stats
        return number_table(table.ids, values, reasons), stats

    def batches(self, samples: Samples, n_jobs: int = 1) -> Iterator[TableSamples]:
        """The samples as tables of a bounded size."""
        depth = self._protocol.depth
        most_reads = depth and max(self.model.settings.most_reads, int(depth))
        for span in spans(len(samples), _BATCH):
            yield as_table(samples.only(np.arange(span.start, span.stop)), most_reads or None, n_jobs)


def read_lengths(table: TableSamples) -> np.ndarray:
    """The mean length of each sample's reads."""
    return table.counts @ table.sequences.batch.lengths / np.maximum(table.counts.sum(axis=1), 1e-300)


def _refuse_other_marker(table: TableSamples, stats: pd.DataFrame, least_reads: float) -> None:
    deep = stats.index[(stats["reads"] >= least_reads) & (stats["reads"] > 0)]
    require(
        deep.empty
        or (stats["usable_reads"] > 0.05 * stats["reads"]).any()
        or GeneMap.fit(table.sequences.batch, table.counts.count_nonzero(axis=0)) is None,
        f"These samples (such as {examples(deep)}) share almost no k-mers with the training "
        "samples, and the atlas does not hold both. They are of another marker, or of another "
        "region of a marker other than 16S rRNA. Train on this marker; to cross its regions, give "
        "the training an `atlas` from `build-atlas`.",
    )


def predict_samples(
    model: SampleModel, samples: Samples, new_study: bool = False, n_jobs: int = 1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predictions and the stats of every sample; an error if all are of another marker."""
    predictor, results = Predictor(model, new_study), []
    for table in predictor.batches(samples, n_jobs):
        results.append(predictor.predict(table))
    predictions, stats = (pd.concat(frames) for frames in zip(*results, strict=True))
    _refuse_other_marker(table, stats, model.least_reads)
    return predictions, stats
