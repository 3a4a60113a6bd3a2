"""The part of an explanation that is about one sample, which the reader picks (Fig 7)."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..explanation.attribution import Attribution
from ..explanation.contrasts import summing
from . import charts
from .drivers import Names
from .figure import Figure, Switch
from .page import Block, Chart, Row, Table

_STEPS, _NAMED_STEPS, _CURVES, _BARS = 20, 4, 3, 12
REST, BASELINE = "all others", "baseline"
# A phylum with this fraction of the reads is wide enough to shade and name.
_WIDE = 0.08


class Taxa:
    """The taxa in the order in which reads are added: by lineage, or else by abundance."""

    def __init__(self, attribution: Attribution, names: Names) -> None:
        if names.ranks is None:
            order = names.ids.iloc[np.argsort(-attribution.table.counts.sum(axis=0))].index
            phyla = pd.Series("", order)
        else:
            ranks = names.ranks.loc[:, : names.rank].reindex(names.ids.index)
            order = ranks.sort_values(list(ranks)).index
            phyla = names.at("phylum" if "phylum" in ranks else ranks.columns[0])
        first = names.taxa[order].drop_duplicates()
        self.names, self.phyla = first.to_numpy(object), phyla[first.index].to_numpy(object)
        self.sums = summing(pd.Index(self.names).get_indexer(names.taxa))


class Sample:
    """A sample's contributions, and their parts in the `lead` of one class over another.

    The two are the predicted class and the true one or, where those agree, the runner-up. A number
    leads the mean of the training samples.
    """

    def __init__(self, attribution: Attribution, taxa: Taxa, row: int) -> None:
        known, scores = attribution.samples.iloc[row], attribution.scores[row]
        self.taxa, classes = taxa, attribution.classes
        validation = attribution.explainer.validation
        if classes:
            by_score = [classes[i] for i in np.argsort(-scores, kind="stable")]
            ranked = dict.fromkeys([known["prediction"], known["truth"], *by_score])
            self.curves = {x: classes.index(x) for x in ranked if x in classes}
            self.sides = dict(list(self.curves.items())[:2])
            contrast = np.subtract(*np.eye(len(classes))[list(self.sides.values())])
            self.lead = scores @ contrast
        else:
            self.curves, self.sides = {validation.column: 0}, {"higher": 0, "lower": 1}
            contrast, self.lead = np.ones(1), scores[0] - validation.predictions["truth"].mean()
        contributions = attribution.of_sample(row)
        self.parts, self.start = taxa.sums @ contributions, scores - contributions.sum(axis=0)
        self.by_sequence, self.by_taxon = contributions @ contrast, self.parts @ contrast
        counts = attribution.table.counts[[row]].toarray()[0]
        self.sequence_reads = counts / counts.sum()
        self.reads = taxa.sums @ self.sequence_reads

    def _bands(self) -> list[dict[str, Any]]:
        phyla = self.taxa.phyla
        starts = np.flatnonzero(np.r_[True, phyla[1:] != phyla[:-1]])
        edges = np.r_[0, np.cumsum(self.reads)][np.r_[starts, len(phyla)]]
        style = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        label = {"textposition": "top center", "yanchor": "bottom", "font": {"size": 11}}
        bands = []
        for n, i in enumerate(np.flatnonzero((np.diff(edges) >= _WIDE) & (phyla[starts] != ""))):
            text = charts.shortened(phyla[starts[i]], int(110 * (edges[i + 1] - edges[i])))
            place = {"x0": edges[i], "x1": edges[i + 1], "line": {"width": 0}}
            shade = "#33228800" if n % 2 else "#3322880D"
            bands.append(style | place | {"fillcolor": shade, "label": label | {"text": text}})
        return bands

    def trajectory(self) -> tuple[Figure, pd.DataFrame]:
        """The strongest taxa have a step each, and the runs of taxa between them one together."""
        names, strongest = self.taxa.names, np.argsort(-np.abs(self.by_taxon))[:_STEPS]
        cuts = np.unique(np.r_[0, strongest, strongest + 1, len(names)])
        steps = [BASELINE] + [
            names[start] if stop - start == 1 else f"{stop - start:,} others"
            for start, stop in pairwise(cuts)
        ]
        x = np.r_[0, np.cumsum(self.reads)][cuts]
        y = np.vstack([self.start, self.parts]).cumsum(axis=0)[cuts]
        shown = dict(list(self.curves.items())[:_CURVES])
        curves = {name: (x, y[:, i]) for name, i in shown.items()}
        figure = charts.lines(curves, "Fraction of the reads added", "Cumulative score")
        positions = list(shown.values())
        for i, trace in zip(positions, figure.traces, strict=True):
            trace |= {"line": charts.line_style(i), "hovertext": np.array(steps, object)}
            trace["hovertemplate"] = "%{hovertext}: %{y:.3~g}<extra>%{data.fullName}</extra>"

        # Each label has a line of its own and points inwards, so the outermost go on top.
        low, high = y[:, positions].min(), y[:, positions].max()
        line = 0.09 * (high - low or 1)
        labels = []
        named = np.searchsorted(cuts, strongest[:_NAMED_STEPS])
        for n, i in enumerate(sorted(named, key=lambda i: abs(x[i : i + 2].mean() - 0.5))):
            middle = x[i : i + 2].mean()
            labels.append(
                {"x": middle, "y": y[i : i + 2, positions[0]].mean(), "ax": 0}
                | {"ayref": "y", "ay": high + (n + 1) * line, "arrowcolor": "#9CA3AF"}
                | {"text": charts.shortened(steps[i + 1], 36), "arrowwidth": 1}
                | {"xanchor": "right" if middle > 0.5 else "left", "bgcolor": "#FFFFFFCC"}
            )
        figure = figure.styled(
            shapes=self._bands(),
            annotations=labels,
            xaxis={"tickformat": ".0%", "showgrid": False},
            yaxis={"range": [low - line, high + (_NAMED_STEPS + 1) * line]},
            height=440,
        )
        data = {
            "added": steps * len(shown),
            "fraction of reads": np.tile(x, len(shown)),
            "curve": np.repeat(list(shown), len(x)),
            "score": y[:, positions].T.ravel(),
        }
        return figure, pd.DataFrame(data)

    def deciding(self, names: np.ndarray, parts: np.ndarray, reads: np.ndarray) -> pd.DataFrame:
        """The strongest parts, the rest and the baseline, which add up to the lead."""
        top = np.argsort(-np.abs(parts), kind="stable")[: min(_BARS, np.count_nonzero(parts))]
        values = np.r_[parts[top], parts.sum() - parts[top].sum(), self.lead - parts.sum()]
        first, second = self.sides
        data = {
            "name": [*names[top], REST, BASELINE],
            "contribution": values,
            "favours": np.where(values >= 0, first, second),
            "against": np.where(values >= 0, second, first),
            "fraction of reads": np.r_[reads[top], max(0, 1 - reads[top].sum()), np.nan],
        }
        return pd.DataFrame(data)

    def bars(self, data: pd.DataFrame, labels: list[str]) -> Figure:
        first, second = (charts.shortened(name, 20) for name in self.sides)
        title = f"← {second}  |  {first} →  (sum {self.lead:.3g})"
        values = data["contribution"].set_axis(labels)
        figure = charts.sided_bars(values, data["favours"], title, positions=self.sides)
        reads = data["fraction of reads"]
        notes = (
            reads.map("{:.2%} of reads".format).mask(reads == 0, "absent").mask(reads.isna(), "")
        )
        for trace in figure.traces:
            trace["customdata"] = notes.to_numpy(object)
            trace["hovertemplate"] = "%{hovertext}: %{x:.3~g}<extra>%{customdata}</extra>"
        return figure


def sample_blocks(
    attribution: Attribution, names: Names, taxa: Taxa, menu: Mapping[str, str]
) -> list[Block]:
    """Charts that share a menu of `{sample id: its text}`."""
    curves, by_taxon, by_sequence, ids = {}, {}, {}, names.ids.to_numpy()
    for name in menu:
        sample = Sample(attribution, taxa, attribution.samples.index.get_loc(name))
        curves[name] = sample.trajectory()
        data = sample.deciding(taxa.names, sample.by_taxon, sample.reads)
        by_taxon[name] = sample.bars(data, data["name"].tolist()), data
        data = sample.deciding(ids, sample.by_sequence, sample.sequence_reads)
        labels = [*names.labels(pd.Index(data["name"][:-2], object)), REST, BASELINE]
        by_sequence[name] = sample.bars(data, labels), data

    def chart(title: str, reading: str, drawn: dict[str, tuple[Figure, pd.DataFrame]]) -> Chart:
        data = pd.concat({x: data for x, (_, data) in drawn.items()}, names=["sample-id"])
        figures = {x: figure for x, (figure, _) in drawn.items()}
        return Chart(title, reading, Switch("Sample", figures, menu), data.droplevel(1))

    lead = "the prediction less the mean of the training samples"
    if attribution.classes:
        lead = "the predicted class's lead over the true one, or over the runner-up if it is right"
    reading = f"The bars add up to {lead}. Each is measured from training, so absence counts too."
    deciding = [chart("The sequences that decide", reading, by_sequence)]
    order = "from the most abundant sequence down"
    if names.ranks is not None:
        deciding.insert(0, chart("The taxa that decide", reading, by_taxon))
        order = "in taxonomic order"
    reading = f"The scores as the reads are added {order}. An upright step is something absent."
    drawn = {x for _, data in by_sequence.values() for x in data["name"][:-2]}
    dna = names.with_dna(pd.DataFrame({"feature-id": sorted(drawn)}, dtype=object))
    return [
        Row(deciding),
        chart("Cumulative activation", reading, curves),
        Table("Deciding sequences", "Search for an id above to copy its DNA.", dna, most=5),
    ]
