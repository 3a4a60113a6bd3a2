"""From samples to predictions, or to the reason for none. No sample affects another's answer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..representations.counted import Profiles
from ..representations.gene_map import GeneMap, Located, Stretch
from ..representations.protocol import (
    Protocol,
    atlas_reads,
    has_kmers,
    on_atlas,
    read_lengths,
    too_short,
)
from ..representations.stats import KEPT, too_shallow
from ..representations.stretch import bases_in, coverage, covered_part
from ..sequences.samples import Samples, TableSamples
from ..support.errors import examples, require
from ..support.threads import spans
from .calibration import softmax
from .fitting import as_table, fit_linear
from .predictions import number_table, prediction_table
from .sample_model import LinearModel, SampleModel

FEW_READS, OTHER_COMMUNITY = "too few usable reads", "another kind of community"
OTHER_LENGTH = "reads of another length than in training"
STORED, SHORTER, WHOLE_GENES = "the stored model", "a shorter stretch", "whole genes"
_DOUBTS = {
    SHORTER: "predicted from the part of the amplicon that its reads cover",
    WHOLE_GENES: "another region of the gene, predicted through the atlas",
}
SHALLOW = "under half of the reads that the model expects"
# Samples are predicted this many at a time, so that memory does not grow with a cohort.
_BATCH = 1500
# Up to this fraction of a sample's reads may fit by chance, or have strayed from other samples.
_STRAY = 0.02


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
        self._refit_all = new_study and model.can_refit and model.training.target.study is None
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
            protocol = (
                Protocol(whole_gene=True)
                if stretch is None
                else replace(self._protocol, stretch=stretch)
            )
            profiles = protocol.profiles(self._training, model.atlas)
            travelling = self._refit_all or stretch is None
            self._fitted[stretch] = fit_linear(
                protocol,
                profiles,
                model.training.target,
                model.settings,
                model.least_reads,
                model.random_state,
                travelling,
            )
        return self._fitted[stretch]

    def _stretches(
        self, table: TableSamples, located: Located, length: int
    ) -> list[Stretch | None]:
        """The stretch that each sample is predicted on, or None for whole genes."""
        model, whole = self.model, self._protocol.stretch
        least, batch = max(model.least_reads, 1e-9), table.sequences.batch
        covered = coverage(table.counts, located, length)
        complete = np.all([covered[:, start:stop].all(axis=1) for start, stop in whole], axis=0)
        parts = [whole] * len(table)
        for row in np.flatnonzero(~complete):
            parts[row] = covered_part(whole, covered[row], model.settings.margin)
        off_map = (table.counts @ located.placed < least) | [
            too_short(x, bases_in(whole)) for x in parts
        ]
        stretches: list[Stretch | None] = [part or whole for part in parts]
        rows = np.flatnonzero(off_map & (table.counts.sum(axis=1) >= least))
        if rows.size:
            rows = rows[table.counts[rows] @ has_kmers(batch) >= least]
        if rows.size and self._has_atlas:
            for row in rows[atlas_reads(table.counts[rows], batch, model.atlas) >= least]:
                stretches[row] = None
        return stretches

    def routes(self, table: TableSamples) -> Iterator[Route]:
        """Each sample once, with the model of what its reads cover."""
        gene_map, whole = self._protocol.gene_map, self._protocol.stretch
        located, stretches = None, [whole] * len(table)
        if gene_map:
            located = gene_map.locate(table.sequences.batch)
            stretches = self._stretches(table, located, gene_map.length)  # type: ignore[assignment]
        for stretch in dict.fromkeys(stretches):
            rows, linear = np.flatnonzero([x == stretch for x in stretches]), self._linear(stretch)
            name = WHOLE_GENES if stretch is None else STORED if stretch == whole else SHORTER
            yield Route(
                name,
                linear,
                rows,
                linear.protocol.profiles(table.take(rows), self.model.atlas, located),
            )

    def refusals(self, table: TableSamples, route: Route, familiarity: np.ndarray) -> np.ndarray:
        """Why each sample of a route gets no prediction, or an empty text."""
        table, usable, least = table.take(route.rows), route.profiles.reads, self.model.least_reads
        shallow = too_shallow(table.depths, table.min_reads)
        few = (usable < least) | (usable == 0)
        foreign = ~few & (familiarity < route.linear.community.least)
        if few.any():
            # Plenty of sound reads, of which next to none fit, are no failed library.
            sound = table.counts @ has_kmers(table.sequences.batch)
            foreign |= few & (sound >= max(least, 1)) & (usable < _STRAY * sound)
        low, high = route.linear.protocol.read_lengths or (0, np.inf)
        lengths = read_lengths(table, route.linear.protocol.longest)
        other_length = (lengths < low) | (lengths > high)
        causes = {
            OTHER_COMMUNITY: foreign & ~shallow,
            FEW_READS: few | shallow,
            OTHER_LENGTH: other_length,
        }
        return np.select(list(causes.values()), list(causes), "")

    def predict(self, table: TableSamples) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The predictions, and what was measured of each sample on the way."""
        classes, n = self.model.classes, len(table)
        values = np.empty((n, len(classes) or 3))
        refusals, doubts, names = np.full((3, n), "", object)
        usable, familiarity = np.zeros((2, n))
        for route in self.routes(table):
            name, linear, rows, profiles = route
            scores, familiarity[rows] = linear.scores(profiles)
            values[rows] = linear.link(scores[:, 0]) if linear.link else softmax(scores)
            usable[rows], names[rows] = profiles.reads, name
            refusals[rows] = self.refusals(table, route, familiarity[rows])
            doubts[rows] = _DOUBTS.get(
                name, np.where(2 * profiles.reads < linear.depths[-1], SHALLOW, "")
            )

        refused = refusals != ""
        values[refused], reasons = np.nan, np.where(refused, refusals, doubts)
        columns = {
            "reads": table.depths,
            "usable_reads": usable,
            "read_length": read_lengths(table),
            "familiarity": familiarity,
            "predicted_by": np.where(refused, "none", names),
            "kmer_status": np.where(refused, "unassigned: " + reasons, KEPT),
        }
        stats = pd.DataFrame(columns, pd.Index(table.ids, name="sample-id"))
        if classes:
            return prediction_table(table.ids, classes, values, reasons), stats
        return number_table(table.ids, values, reasons), stats

    def batches(self, samples: Samples, n_jobs: int = 1) -> Iterator[TableSamples]:
        """The samples as tables of a bounded size."""
        most_reads = max(self.model.settings.most_reads, int(self._protocol.depth or 0))
        for span in spans(len(samples), _BATCH):
            yield as_table(samples.only(np.arange(span.start, span.stop)), most_reads, n_jobs)


def _refuse_other_marker(table: TableSamples, stats: pd.DataFrame) -> None:
    deep = stats.index[stats["kmer_status"].str.endswith(OTHER_COMMUNITY)]
    require(
        deep.empty
        or (stats["familiarity"] * stats["usable_reads"] > _STRAY**2 * stats["reads"]).any()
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
    _refuse_other_marker(table, stats)
    return predictions, stats
