"""The part of an explanation that is about classes: their taxa, sequences and k-mers (Fig 8)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..explanation.attribution import Attribution
from ..explanation.effects import LESS, LEVEL, MORE, SEQUENCE_LEVEL, Effects, effects
from ..explanation.kmers import top_kmers
from ..explanation.taxonomy import main_rank, taxon_labels
from ..sequences.batch import NamedSequences
from . import charts
from .figure import Figure, Switch
from .page import Block, Chart, Dna, Facts, Note, Row, Section, Table

ONLY_IN_TRAINING = "sequences only in training"
_LISTED, _DRAWN, _NAMED, _KMERS, _PLACES = 40, 15, 5, 20, 12
_OTHERS, _UNSURE = "others", "does not hold"
_SIDES = {MORE: "more abundant", LESS: "less abundant"}
_MONOSPACE = {"tickfont": {"family": "monospace"}}
# Contigs would swell the page.
_LONGEST_DNA = 5000


@dataclass(frozen=True, eq=False)
class Names:
    """What the sequences are called. `ranks` lacks those that the taxonomy could not know."""

    sequences: NamedSequences
    ranks: pd.DataFrame | None

    @cached_property
    def ids(self) -> pd.Series:
        return pd.Series(self.sequences.ids, self.sequences.ids, object)

    @property
    def rank(self) -> str:
        return "sequence" if self.ranks is None else main_rank(self.ranks)

    def at(self, rank: str) -> pd.Series:
        if self.ranks is None:
            return self.ids
        return taxon_labels(self.ranks, rank).reindex(self.ids.index, fill_value=ONLY_IN_TRAINING)

    @cached_property
    def taxa(self) -> pd.Series:
        return self.at(self.rank)

    def labels(self, ids: pd.Index) -> pd.Index:
        """Feature ids for a chart's axis, each after its taxon."""
        return ids if self.ranks is None else pd.Index(self.taxa[ids] + " · " + ids)

    def with_dna(self, data: pd.DataFrame) -> pd.DataFrame:
        """A table with a `feature-id`, with each one's taxon and DNA."""
        ids = data["feature-id"].to_numpy()
        texts = self.sequences.batch.take(self.ids.index.get_indexer(ids)).texts()
        dna = [Dna(x[:_LONGEST_DNA].decode(), name) for x, name in zip(texts, ids, strict=True)]
        taxa = {} if self.ranks is None else {"taxon": self.taxa[ids].to_numpy()}
        return data.assign(**taxa, DNA=dna)


def _stacked(frames: Mapping[str, pd.DataFrame], *names: str) -> pd.DataFrame:
    return pd.concat(frames).rename_axis(list(names)).reset_index()


def _tops(found: Effects, most: int = _LISTED) -> dict[str, pd.DataFrame]:
    return {name: table.head(most) for name, table in found.tables.items()}


class _Drivers:
    def __init__(self, attribution: Attribution, names: Names) -> None:
        self.attribution, self.names = attribution, names
        self.main = effects(attribution, names.taxa)
        self.single = self.main if names.ranks is None else effects(attribution, names.ids)
        self.menu = "Class" if attribution.classes else "Target"
        self.key = self.menu.lower()
        self.item, self.items = (
            ("feature-id", "sequences") if names.ranks is None else ("taxon", "taxa")
        )
        column = attribution.explainer.validation.column
        self.unit = "Effect (log odds)" if attribution.classes else f"Effect ({column})"

    def _held(self, name: str, side: str) -> list[str]:
        """The taxa that hold, then the sequences that stand out within other taxa."""
        taxa, single = (
            table[table["holds"] & (table["direction"] == side)]
            for table in (self.main.tables[name], self.single.tables[name])
        )
        ids = single.index[single["p"] <= SEQUENCE_LEVEL]
        ids = ids[~self.names.taxa[ids].isin(taxa.index)]
        return [*taxa.index, *self.names.labels(ids)]

    def headline(self) -> list[Block]:
        """Only what holds is named."""
        classes, facts = self.attribution.classes, {}
        for name in self.main.tables:
            # Of two classes, less in one is more in the other.
            for side in [MORE] if len(self.main.tables) == 2 else _SIDES:
                held = self._held(name, side)
                where = f"in {name}" if classes else f"as {name} rises"
                rest = " and others" if len(held) > _NAMED else ""
                if held:
                    facts[f"{_SIDES[side].capitalize()} {where}"] = ", ".join(held[:_NAMED]) + rest
        if facts:
            return [Note("The leading effects that hold:"), Facts(facts)]
        text = f"No effect holds: these samples do not show that any of the {self.items} matters."
        if not self.attribution.labelled:
            text = "No effect can be tested without the truth, so pass `metadata`. Until then the "
            text += "samples are compared by their predictions."
        return [Note(text, warning=True)]

    def _bars(self, top: pd.DataFrame) -> Figure:
        sides = top["direction"].map(_SIDES).where(top["holds"], _UNSURE)
        positions = {side: i for i, side in enumerate([*_SIDES.values(), _UNSURE])}
        interval = top["lower"], top["upper"]
        figure = charts.sided_bars(top["effect"], sides, self.unit, interval, positions)
        for trace in figure.traces:
            if trace["fullName"] == _UNSURE:
                trace["marker"]["color"] = charts.GREY
        return figure

    def _abundance(self, found: Effects, name: str) -> Figure:
        top = found.tables[name].head(_DRAWN)
        sides = [f"in {name}", "in the other classes"]
        if not self.attribution.classes:
            sides = [f"{name} above its mean", "below its mean"]
        percent = 100 * top[["abundance", "abundance_elsewhere"]].set_axis(sides, axis="columns")
        figure = charts.bars(percent, "Mean % of reads")
        for i, trace in enumerate(figure.traces):
            # A bar on a logarithmic axis has no length to read.
            trace |= {"type": "scatter", "mode": "markers"}
            trace["marker"] = {"color": ("#111827", charts.colour(2))[i], "size": 10}
            trace["marker"]["symbol"] = ("circle", "diamond-open")[i]
        return figure.styled(
            xaxis={"type": "log", "zeroline": False, "dtick": 1, "tickformat": "~g"},
            yaxis={"showgrid": True},
            legend=charts.LEGEND_ON_TOP,
            height=self._bars(top).layout["height"],
        )

    def leading(self) -> list[Block]:
        names, levels = self.names, {self.names.rank: self.main}
        for rank in [] if names.ranks is None else names.ranks.columns.drop(names.rank)[::-1]:
            levels[rank] = effects(self.attribution, names.at(rank))
        tops = {rank: pd.concat(_tops(found)) for rank, found in levels.items()}
        data = _stacked(tops, "rank", self.key, self.item)
        bars, dots = {}, {}
        for name in self.main.tables:
            drawn = {x: self._bars(found.tables[name].head(_DRAWN)) for x, found in levels.items()}
            bars[name] = Switch("Rank", drawn)
            dots[name] = Switch("Rank", {x: self._abundance(levels[x], name) for x in levels})
        effect = Chart(
            f"Top {self.items}",
            "Effects with their 95% intervals. Those that hold come first, coloured by how their "
            "abundance differs.",
            Switch(self.menu, bars),
            data,
        )
        abundance = Chart(
            "Their abundance",
            "The same rows in the data, with classes weighted equally. A missing mark is 0.",
            Switch(self.menu, dots),
            data[["rank", self.key, self.item, "abundance", "abundance_elsewhere"]],
        )
        return [Row([effect, abundance])]

    def studies(self) -> list[Block]:
        if self.attribution.explainer.validation.study_column is None:
            return []
        tops = {name: table.head(_DRAWN) for name, table in self.main.by_fold.items()}
        figures = {
            name: charts.heatmap(top, "Study", "", self.unit, top.map("{:.2f}".format))
            for name, top in tops.items()
        }
        reading = (
            "Each leading effect within each study that has a contrast, under the model that held "
            "the study out. Above 0 it carries over to that study; below 0 it misleads there."
        )
        data = _stacked(tops, self.key, self.item)
        return [Chart("Effects study by study", reading, Switch(self.menu, figures), data)]

    def sequences(self) -> list[Block]:
        named = self.names.ranks is not None
        found = self.single
        data = self.names.with_dna(_stacked(_tops(found), self.key, "feature-id"))
        columns = [self.key, "feature-id", "taxon", "effect", "direction", "folds", "holds", "DNA"]
        reading = "The action rank-features gives every feature, with its interval."
        table = Table("Leading sequences", reading, data.filter(columns), most=10)
        if not named:
            return [table]
        figures = {
            name: self._bars(top.set_axis(self.names.labels(top.index)))
            for name, top in _tops(found, _DRAWN).items()
        }
        reading = "The same for single sequences, each under its taxon and its feature id."
        return [Chart("Top sequences", reading, Switch(self.menu, figures), data), table]

    def _places(self, found: pd.DataFrame) -> pd.DataFrame:
        """Each k-mer's commonest places, in about 100 bins, with only the leading taxa named."""
        step = found["position"].max() // 100 + 1
        taxa = pd.Series(self.names.taxa.to_numpy()[found["sequence"]], found.index)
        fraction = found["abundance"] / found.groupby("kmer")["abundance"].transform("sum")
        # The others take one of the colours, and no two taxa may have the same.
        leading = fraction.groupby(taxa).sum().nlargest(len(charts.PALETTE) - 1).index
        found = found.assign(
            position=(found["position"] - 1) // step * step + 1,
            taxon=taxa.where(taxa.isin(leading), _OTHERS),
            fraction=fraction,
        )
        places = found.groupby(["kmer", "position", "taxon"], as_index=False)["fraction"].sum()
        places = places.sort_values("fraction", ascending=False, kind="stable")
        return places.groupby("kmer").head(_PLACES)

    def _map(self, places: pd.DataFrame) -> Figure:
        kmers = pd.Index(places.drop_duplicates("kmer").sort_values("position")["kmer"])
        x, y, taxa = places["position"], kmers.get_indexer(places["kmer"]), places["taxon"]
        figure = charts.points(
            x, y, "Position in the sequence", "", places["kmer"], taxa.rename(self.names.rank)
        )
        trace = figure.traces[0]
        trace["marker"] |= {"size": 3 + 16 * np.sqrt(places["fraction"]), "line": {"width": 0}}
        trace["hovertemplate"] = "%{hovertext} at %{x}<extra>%{text}</extra>"
        for group in trace["split"]["groups"]:
            if group["name"] == _OTHERS:
                group.update(marker={"color": charts.GREY}, behind=True)
        rows = charts.category_axis(kmers) | {"showgrid": True, "autorange": "reversed"}
        return figure.styled(xaxis={"rangemode": "tozero"}, yaxis=rows | _MONOSPACE)

    def kmers(self) -> list[Block]:
        found = top_kmers(self.attribution, _KMERS)
        if not found:
            return []
        tops = {
            x: table.groupby("kmer")["effect"].max().nlargest(_KMERS) for x, table in found.items()
        }
        places = {x: self._places(found[x][found[x]["kmer"].isin(tops[x].index)]) for x in found}
        bars = {x: charts.bars(top, "Effect on the score") for x, top in tops.items()}
        effect = Chart(
            "Top k-mers",
            "The k-mers that raise the stored model's score most by being more abundant. They "
            "describe that model, and are neither held out nor tested.",
            Switch(self.menu, {x: figure.styled(yaxis=_MONOSPACE) for x, figure in bars.items()}),
            _stacked(tops, self.key, "kmer"),
        )
        where = Chart(
            "Where the top k-mers lie",
            "A dot is one of a k-mer's commonest places, on either strand, sized by its fraction "
            "of the k-mer's reads. Positions compare only where sequences start at one primer.",
            Switch(self.menu, {x: self._map(table) for x, table in places.items()}),
            _stacked(places, self.key, "row").drop(columns="row"),
        )
        return [Row([effect, where])]


def driver_sections(attribution: Attribution, names: Names) -> tuple[list[Block], list[Section]]:
    """The headline, and the sections behind it."""
    if not attribution.contrasts.weights:
        return [Note("These samples have one class or number, so there are no effects.")], []
    drivers = _Drivers(attribution, names)
    if attribution.classes:
        title = "What drives each class"
        meaning = "how much more something adds to a class's lead in its samples than in the others"
    else:
        title = "What drives the number"
        meaning = "what something adds to the prediction as the truth rises by a standard deviation"
    folds = ", it is above 0 in most folds" if attribution.refits else ""
    note = Note(
        f"An effect is {meaning}. It holds if its interval is above 0{folds}, and the abundance "
        f"differs too (p ≤ {LEVEL} by permuting groups, adjusted for all {drivers.items})."
    )
    blocks = [note, *drivers.leading(), *drivers.studies(), *drivers.sequences()]
    return drivers.headline(), [Section(title, blocks), Section("K-mers", drivers.kmers())]
