"""The part of an explanation that is about one sample, which the reader picks (Fig 7)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..explanation.attribution import Attribution
from ..explanation.taxonomy import taxon_labels
from ..sequences.counts import entries
from ..support.threads import thread_map
from . import charts
from .drivers import main_rank
from .figure import Figure, Switch
from .page import Block, Chart, Row

_STEPS, _NAMED_STEPS, _CURVES, _BARS, _FEATURES, _STACKED = 20, 4, 3, 12, 8, 5
_REST, _REMAINDER = "all others", "absent from the sample"


@dataclass(frozen=True, eq=False)
class _Taxa:
    """The taxon of each sequence, numbered in the order in which reads are added.

    `names` and `phyla` describe the taxa. Without a taxonomy each sequence is a taxon.
    """

    codes: np.ndarray
    names: np.ndarray
    phyla: np.ndarray

    @classmethod
    def of(cls, attribution: Attribution, ranks: pd.DataFrame | None) -> "_Taxa":
        if ranks is None:
            table = attribution.table
            order = np.argsort(-table.counts.sum(axis=0), kind="stable")
            ids = np.array(table.sequences.ids, object)[order]
            return cls(np.argsort(order), ids, np.full(len(ids), ""))
        lineages = ranks.loc[:, : main_rank(ranks)]
        codes = lineages.fillna("~").groupby(list(lineages)).ngroup().to_numpy()
        taxa = lineages.iloc[np.unique(codes, return_index=True)[1]]
        top = "phylum" if "phylum" in taxa else taxa.columns[0]
        names, phyla = (taxon_labels(taxa, rank).to_numpy() for rank in (taxa.columns[-1], top))
        return cls(codes, names, phyla)


class _Sample:
    """A sample's contributions by taxon, and the two classes that contend for it."""

    def __init__(self, attribution: Attribution, taxa: _Taxa, row: int) -> None:
        self.attribution, self.row = attribution, row
        counts, span = attribution.table.counts, entries(attribution.table.counts, row)
        present, self.codes = np.unique(taxa.codes[counts.indices[span]], return_inverse=True)
        self.names, self.phyla = taxa.names[present], taxa.phyla[present]
        self.reads = np.bincount(self.codes, counts.data[span]) / counts.data[span].sum()
        self.parts = self._by_taxon(attribution.contributions[span])
        ranked = np.argsort(-attribution.scores[row], kind="stable").tolist()
        self.contenders = list(dict.fromkeys([ranked[0], attribution.labels[row], *ranked]))
        self.first, self.second = self.contenders[:2]
        self.lead = self.parts[:, self.first] - self.parts[:, self.second]
        self.strongest = np.argsort(-np.abs(self.lead), kind="stable")
        first, second = (charts.shortened(attribution.classes[i], 24) for i in self.contenders[:2])
        self.lead_title = f"← {second}  |  {first} →"

    def _by_taxon(self, parts: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self.names), parts.shape[1]))
        np.add.at(sums, self.codes, parts)
        return sums

    def _bands(self) -> list[dict[str, Any]]:
        """Every other phylum shaded, and the wide ones named."""
        starts = np.flatnonzero(np.r_[True, self.phyla[1:] != self.phyla[:-1]])
        edges = np.r_[0, np.cumsum(self.reads)][np.r_[starts, len(self.reads)]]
        style = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        label = {"textposition": "top center", "yanchor": "bottom", "font": {"size": 11}}
        return [
            style
            | {"x0": edges[i], "x1": edges[i + 1], "line": {"width": 0}}
            | {"fillcolor": "#33228800" if n % 2 else "#3322880D"}
            | {"label": label | {"text": charts.shortened(self.phyla[starts[i]], int(130 * width))}}
            for n, i in enumerate(np.flatnonzero(np.diff(edges) >= 0.04))
            if (width := edges[i + 1] - edges[i]) and self.phyla[starts[i]]
        ]

    def trajectory(self) -> tuple[Figure, pd.DataFrame]:
        """The strongest taxa have a step each, and the runs of taxa between them one together."""
        attribution, strongest = self.attribution, self.strongest[:_STEPS]
        cuts = np.unique(np.r_[0, strongest, strongest + 1, len(self.names)])
        steps = ["before any read"] + [
            self.names[start] if stop - start == 1 else f"{stop - start:,} others"
            for start, stop in pairwise(cuts)
        ]
        x = np.r_[0, np.cumsum(self.reads)][cuts]
        start = attribution.intercept + attribution.remainder[self.row]
        y = np.vstack([start, self.parts]).cumsum(axis=0)[cuts]
        shown = self.contenders[:_CURVES]
        curves = {attribution.classes[i]: (x, y[:, i]) for i in shown}
        figure = charts.lines(curves, "Share of the reads added", "Cumulative score")
        for i, trace in zip(shown, figure.traces, strict=True):
            trace |= {"line": charts.line_style(i), "hovertext": np.array(steps, object)}
            trace["hovertemplate"] = "%{hovertext}: %{y:.3~g}<extra>%{fullData.name}</extra>"
        labels = [
            {"x": (x[i] + x[i + 1]) / 2, "y": y[i : i + 2, self.first].mean(), "ax": 0}
            | {
                "text": charts.shortened(steps[i + 1], 28 if self.phyla[0] else 12),
                "ay": (-22, 22, -44, 44)[n],
            }
            | {"arrowcolor": "#9CA3AF", "arrowwidth": 1, "bgcolor": "#FFFFFFCC"}
            for n, i in enumerate(np.searchsorted(cuts, np.sort(strongest[:_NAMED_STEPS])))
        ]
        figure = figure.styled(
            shapes=self._bands(), annotations=labels, xaxis={"tickformat": ".0%", "showgrid": False}
        )
        data = {
            "added": steps * len(shown),
            "share of reads": np.tile(x, len(shown)),
            "class": np.repeat(list(curves), len(x)),
            "score": y[:, shown].T.ravel(),
        }
        return figure.styled(height=420), pd.DataFrame(data)

    def taxa(self) -> tuple[Figure, pd.DataFrame]:
        top = self.strongest[:_BARS]
        lead = pd.Series(self.lead[top], self.names[top])
        data = pd.DataFrame({"name": lead.index, "contribution": self.lead[top]})
        figure = charts.bars(lead, self.lead_title)
        ahead, behind = charts.colour(self.first), charts.colour(self.second)
        sides = [[0, ahead], [1, charts.GREY if behind == ahead else behind]]
        figure.traces[0]["marker"]["colorscale"] = sides
        return figure, data

    def features(self) -> tuple[Figure, pd.DataFrame]:
        parts = self.attribution.features_between(self.row, self.first, self.second, _FEATURES)
        sums = self._by_taxon(parts.to_numpy()[:-1])
        order = np.argsort(-np.abs(sums).sum(axis=1), kind="stable")
        top, rest = order[:_STACKED], order[_STACKED:]
        values = np.vstack([sums[top], sums[rest].sum(axis=0), parts.to_numpy()[-1]])
        names = np.array([*self.names[top], _REST, _REMAINDER], object)
        frame = pd.DataFrame(values.T, parts.columns, [charts.shortened(x, 26) for x in names])
        figure = charts.bars(frame, self.lead_title, stacked=True)
        figure.traces[-2]["marker"]["color"] = charts.GREY
        if not values[-1].any():
            figure.traces.pop()
        taxon, feature = np.nonzero(values)
        data = {"feature": parts.columns[feature], "name": names[taxon]}
        return figure.styled(height=354), pd.DataFrame(
            data | {"contribution": values[taxon, feature]}
        )


def sample_charts(
    attribution: Attribution, ranks: pd.DataFrame | None, menu: Mapping[str, int], n_jobs: int
) -> list[Block]:
    """Charts that share a menu of `{option: the sample's row}`."""
    taxa = _Taxa.of(attribution, ranks)

    def draw(row: int) -> tuple[tuple[Figure, pd.DataFrame], ...]:
        sample = _Sample(attribution, taxa, row)
        return sample.trajectory(), sample.taxa(), sample.features()

    drawn = dict(zip(menu, thread_map(draw, menu.values(), n_jobs), strict=True))

    def chart(which: int, title: str, reading: str) -> Chart:
        figures = {option: parts[which][0] for option, parts in drawn.items()}
        frames = {attribution.table.ids[menu[x]]: parts[which][1] for x, parts in drawn.items()}
        data = pd.concat(frames, names=["sample-id"]).droplevel(1)
        return Chart(title, reading, Switch("Sample", figures), data)

    items = "sequences" if ranks is None else "taxa"
    order = (
        "from the study's most abundant sequence down" if ranks is None else "in taxonomic order"
    )
    trajectory = chart(
        0,
        "Cumulative activation",
        f"The scores of the sample's leading classes as its reads are added {order}. They start "
        "from the intercept and the remainder, and the highest at the right is the prediction.",
    )
    deciding = chart(
        1,
        f"The {items} that decide",
        "Bars to the right favour the predicted class, and those to the left the true class or, "
        "where the prediction is right, the runner-up.",
    )
    features = chart(
        2,
        "The dimensions that matter",
        f"The classifier's features that most set the same two classes apart, each split into "
        f"the {items} that feed it.",
    )
    return [trajectory, Row([deciding, features])]
