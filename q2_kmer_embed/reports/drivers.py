"""The part of an explanation that is about classes: their taxa, sequences and k-mers (Fig 8)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..explanation.attribution import Attribution
from ..explanation.drivers import Drivers, KmerFinder, kmer_drivers, locate_kmers, sequence_drivers
from ..explanation.taxonomy import taxon_labels
from . import charts
from .figure import Figure, Switch
from .page import Block, Chart, Note, Row, Section

_LISTED, _ENRICHED, _DEPLETED, _LOCATED = 40, 12, 5, 25
_EFFECT = "Effect on the class's score"
_OTHERS = "others"
_MONOSPACE = {"tickfont": {"family": "monospace"}}
_ABOVE = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}


def main_rank(ranks: pd.DataFrame) -> str:
    """Genus, or the finest rank above it that the taxonomy has."""
    return [ranks.columns[0], *ranks.columns.drop("species", errors="ignore")][-1]


def _tops(drivers: Drivers) -> dict[str, pd.DataFrame]:
    return {name: drivers.top(name, _LISTED) for name in drivers.effect}


def _stacked(frames: Mapping[str, pd.DataFrame], *names: str) -> pd.DataFrame:
    return pd.concat(frames).rename_axis(list(names))


def _bars(top: pd.DataFrame, colour: str, labels: pd.Series | None = None) -> Figure:
    effect = top["effect"] if labels is None else top["effect"].set_axis(labels[top.index])
    enriched = top["enriched"].to_numpy()
    more, less = effect[enriched].head(_ENRICHED), effect[~enriched].head(_DEPLETED)
    sides = [more.to_frame("abundant here"), less.to_frame("scarce here")]
    figure = charts.bars(pd.concat(sides), _EFFECT, stacked=True)
    for trace, shade in zip(figure.traces, (colour, charts.GREY), strict=True):
        trace["marker"]["color"] = shade
    return figure.styled(legend=_ABOVE)


def _colour(attribution: Attribution, name: str) -> str:
    return charts.colour(attribution.classes.index(name))


def _overview(taxa: Drivers, classes: Sequence[str], rank: str) -> list[Block]:
    tops = _tops(taxa)
    each = int(np.clip(20 // len(tops), 2, 8))
    leading = [top.index[top["enriched"]][:each] for top in tops.values()]
    rows = list(dict.fromkeys(taxon for taxa in leading for taxon in taxa))
    if len(tops) < 2 or not rows:
        return []
    favoured = (taxa.inside > taxa.outside) & (taxa.effect > 0)
    effect = taxa.effect.where(favoured).loc[rows].rename_axis(rank)
    # Classes keep their colours throughout the page, even where some have no sample.
    figure = charts.bars(effect.reindex(columns=list(classes)), _EFFECT, stacked=True)
    reading = "The taxa that most favour each class by being more abundant in it than in the rest."
    return [Chart("Leading taxa of all classes", reading, figure, effect)]


def _taxon_chart(attribution: Attribution, sequences: Drivers, ranks: pd.DataFrame) -> Chart:
    order = dict.fromkeys([main_rank(ranks), *ranks.columns[::-1]])
    tops = {rank: _tops(sequences.grouped(taxon_labels(ranks, rank))) for rank in order}
    menus = {
        name: Switch(
            "Rank",
            {rank: _bars(top[name], _colour(attribution, name)) for rank, top in tops.items()},
        )
        for name in sequences.effect
    }
    data = pd.concat({rank: _stacked(top, "class", "taxon") for rank, top in tops.items()})
    return Chart(
        "Top taxa",
        "The taxa that raise the class's score most, by being abundant in it or by being scarce.",
        Switch("Class", menus),
        data.rename_axis(["rank", "class", "taxon"]),
    )


def _sequence_chart(attribution: Attribution, sequences: Drivers, taxa: pd.Series | None) -> Chart:
    tops = _tops(sequences)
    data = _stacked(tops, "class", "feature-id")
    ids = data.index.get_level_values("feature-id")
    distinct = ids.unique()
    labels = pd.Series([charts.shortened(name, 12) for name in distinct], distinct, object)
    if taxa is not None:
        labels += " · " + taxa[distinct]
        data["taxon"] = taxa[ids].to_numpy()
    batch = attribution.table.sequences.batch.take(sequences.effect.index.get_indexer(ids))
    data["sequence"] = [text[:2000].decode() for text in batch.texts()]
    return Chart(
        "Top sequences",
        "The sequences that raise the class's score most. The TSV has their full ids and their "
        "first 2,000 bases.",
        Switch(
            "Class",
            {name: _bars(top, _colour(attribution, name), labels) for name, top in tops.items()},
        ),
        data,
    )


def _places(found: pd.DataFrame, taxa: np.ndarray) -> pd.DataFrame:
    """Each k-mer's commonest places, in about 100 bins, with only the leading taxa named."""
    step, owners = found["position"].max() // 100 + 1, pd.Series(taxa[found["sequence"]])
    share = found["abundance"] / found.groupby("kmer")["abundance"].transform("sum")
    leading = share.groupby(owners).sum().nlargest(len(charts.PALETTE)).index
    found = found.assign(
        position=(found["position"] - 1) // step * step + 1,
        taxon=owners.where(owners.isin(leading), _OTHERS),
        share=share,
    )
    places = found.groupby(["kmer", "position", "taxon"], as_index=False)["share"].sum()
    return places.sort_values("share", ascending=False, kind="stable").groupby("kmer").head(12)


def _map(places: pd.DataFrame, legend: str) -> Figure:
    kmers = pd.Index(places.drop_duplicates("kmer").sort_values("position")["kmer"])
    taxa = places["taxon"].rename(legend)
    names = [f"{p.kmer} in {p.taxon}: {p.share:.0%}" for p in places.itertuples()]
    figure = charts.points(
        places["position"],
        kmers.get_indexer(places["kmer"]),
        "Position in the sequence",
        "",
        names,
        taxa,
    )
    trace = figure.traces[0]
    trace["marker"] |= {"size": 3 + 16 * np.sqrt(places["share"]), "line": {"width": 0}}
    trace["hovertemplate"] = "%{hovertext}<br>at %{x}<extra></extra>"
    for group in trace["split"]["groups"]:
        group["marker"]["symbol"] = "circle"
        if group["name"] == _OTHERS:
            group.update(marker={"color": charts.GREY}, behind=True)
    rows = {"showgrid": True, "autorange": "reversed", **_MONOSPACE}
    return figure.styled(xaxis={"rangemode": "tozero"}, yaxis=charts.category_axis(kmers) | rows)


def _kmer_charts(
    attribution: Attribution, sequences: Drivers, taxa: pd.Series | None
) -> list[Block]:
    kmers = kmer_drivers(attribution)
    if kmers is None:
        return []
    tops = _tops(kmers)
    bars = {
        name: _bars(top, _colour(attribution, name)).styled(yaxis=_MONOSPACE)
        for name, top in tops.items()
    }
    blocks: list[Block] = [
        Chart(
            "Top k-mers",
            "The k-mers that raise the class's score most. Overlapping k-mers often rank together.",
            Switch("Class", bars),
            _stacked(tops, "class", "kmer"),
        )
    ]
    batch = attribution.table.sequences.batch
    finders = [KmerFinder(terms, terms.kmers) for terms in attribution.blocks if terms.kmers]
    owners = np.asarray(sequences.effect.index if taxa is None else taxa, object)
    places = {}
    for name, top in tops.items():
        if len(leading := top.index[top["enriched"]][:_LOCATED]):
            found = locate_kmers(finders, batch, sequences.inside[name].to_numpy(), leading)
            if len(found):
                places[name] = _places(found, owners)
    if places:
        legend = "sequence" if taxa is None else str(taxa.name)
        blocks.append(
            Chart(
                "Where the top k-mers lie",
                "Each row is a k-mer that marks the class, found in the class's most abundant "
                "sequences. A dot is one of its commonest places, sized by its share of the "
                f"k-mer's reads and coloured by {legend}. Sequences are not aligned, so positions "
                "compare only where they start at the same primer.",
                Switch("Class", {name: _map(part, legend) for name, part in places.items()}),
                _stacked(places, "class", "row").droplevel("row"),
            )
        )
    return blocks


def drivers_section(attribution: Attribution, ranks: pd.DataFrame | None) -> Section:
    sequences = sequence_drivers(attribution)
    against = "the samples of the other classes"
    if sequences.effect.shape[1] == 1:
        against = "a typical training sample, since only one class is here"
    meaning = Note(
        f"An effect is how much more something adds to a class's score in that class's samples "
        f"than in {against}. Scores are log odds. An effect shows what the classifier relies on, "
        "and is no test of differential abundance."
    )
    if not (sequences.effect > 0).any(axis=None):
        return Section("What drives each class", [Note("No sequence favours any class.", True)])
    taxa = None if ranks is None else taxon_labels(ranks, main_rank(ranks))
    blocks: list[Block] = [_sequence_chart(attribution, sequences, taxa)]
    if ranks is not None:
        overview = _overview(sequences.grouped(taxa), attribution.classes, main_rank(ranks))
        blocks = [*overview, Row([_taxon_chart(attribution, sequences, ranks), *blocks])]
    kmers = _kmer_charts(attribution, sequences, taxa)
    return Section("What drives each class", [meaning, *blocks, *kmers])
