"""The page of `evaluate-taxonomy`: how well a sequence embedding agrees with a taxonomy."""

import numpy as np
import pandas as pd

from ..explanation.taxonomy import split_ranks
from ..ordination import taxonomy_agreement as agreement
from ..ordination.points import plain_points
from ..ordination.taxonomy_agreement import BASELINE, CLUSTER_SCORES, EMBEDDING, IDENTITY
from ..representations.records import Embedding
from ..sequences.batch import NamedSequences
from ..support.errors import require
from ..support.joins import match_ids
from . import charts, maps
from .figure import GUIDE_LINE, Figure, Switch
from .page import Block, Chart, Headline, Headlines, Note, Row, Section, Table, shown, write_page

_MAPPED = 2000
_KINDS = (EMBEDDING, BASELINE)


def _by_rank(table: pd.DataFrame, score: str, title: str) -> Figure:
    ranks = pd.Index(table["Rank"].unique())
    curves = {
        kind: (np.arange(len(ranks)), table.loc[table["Vectors"] == kind, score]) for kind in _KINDS
    }
    return charts.lines(curves, "Rank", title, markers=True).styled(
        xaxis=charts.category_axis(ranks),
        yaxis={"range": [min(0, table[score].min()) - 0.03, 1.03]},
        legend=charts.LEGEND_ON_TOP,
    )


def _clusters(table: pd.DataFrame) -> list[Block]:
    options = {score: _by_rank(table, score, score) for score in reversed(CLUSTER_SCORES)}
    reading = (
        "At each rank, k-means is given the number of taxa but not their names; 1 is a perfect "
        "match. ARI and adjusted mutual information (AMI) are 0 for random clusters, while the "
        "others rise with the number of taxa even then. Scores at ranks with few taxa vary with "
        "`random_state`."
    )
    meaning = (
        "Homogeneity is high when each cluster holds one taxon, and completeness when each taxon "
        "lies in one cluster. A sequence counts at the ranks at which it has a name."
    )
    rank_order = np.argsort(pd.factorize(table["Rank"])[0], kind="stable")
    return [
        Chart("k-means against each rank", reading, Switch("Score", options), table),
        Table("Cluster scores", meaning, table.iloc[rank_order]),
    ]


def _neighbours(table: pd.DataFrame) -> list[Block]:
    chance = table.loc[table["Vectors"] == EMBEDDING, "Chance"]
    line = {"type": "scatter", "mode": "lines", "name": "Chance", "y": chance, "line": GUIDE_LINE}
    line["hovertemplate"] = "Rank: %{x}<br>Agreement by chance: %{y:.4~g}<extra></extra>"
    figure = _by_rank(table, "Agreement", "Nearest neighbour is of the same taxon").adding(line)
    reading = (
        "How often the other sequence with the highest cosine similarity has the same name. "
        "Sequences that are alone in their taxon cannot be right, and are not counted."
    )
    return [Chart("Nearest-neighbour agreement", reading, figure, table)]


def _pairs(pairs: pd.DataFrame, ids: tuple[str, ...], n_pairs: int) -> list[Block]:
    limit = f"Sequences of over {agreement.LONGEST_ALIGNED:,} bases are not aligned."
    if pairs.empty:
        return [Note(f"There are no pairs to compare. {limit}")]
    names = np.array(ids, object)
    data = pairs.assign(First=names[pairs["First"]], Second=names[pairs["Second"]])
    data.index = pd.Index(data["First"] + " and " + data["Second"], name="Pair")
    values = pairs[[*_KINDS, IDENTITY]]
    scores = ((values - values.mean()) / values.std(ddof=0)).fillna(0)
    series = {
        str(kind): dict(list(column.groupby(pairs["Rank"], sort=False)))
        for kind, column in scores.items()
    }
    boxes = charts.boxes(series, "The pair shares its", "Similarity (z-score)")
    shared = pairs["Rank"].astype(pd.CategoricalDtype(pairs["Rank"].unique(), ordered=True))
    clouds = {
        kind: charts.points(
            pairs[IDENTITY],
            pairs[kind],
            IDENTITY,
            "Cosine similarity",
            data.index,
            shared.rename("Pair shares its"),
        ).styled(height=420)
        for kind in _KINDS
    }
    box_reading = (
        f"Up to {n_pairs:,} random pairs for each rank. If cosine similarity behaves as alignment "
        "does, the boxes (quartiles, with whiskers from 5% to 95%) climb together."
    )
    cloud_reading = (
        "The same pairs. The narrower the band, the better cosine similarity stands in for an "
        f"alignment. {limit}"
    )
    blocks: list[Block] = [
        Row(
            [
                Chart(
                    "Similarity within each rank",
                    box_reading,
                    boxes.styled(legend=charts.LEGEND_ON_TOP, height=450),
                    data,
                ),
                Chart("Cosine against identity", cloud_reading, Switch("Vectors", clouds), data),
            ]
        )
    ]
    if len(trends := agreement.pair_trends(pairs)):
        reading = (
            "The slope and fit of a line through the z-scores, and how well each follows identity."
        )
        blocks.append(Table("Trends", reading, trends))
    return blocks


def _maps(
    vectors: np.ndarray, sequences: NamedSequences, ranks: pd.DataFrame, mapper: maps.Mapper
) -> list[Block]:
    """The same sequences from both kinds of vector (Figs 1 and 2)."""
    rows = mapper.choose(len(vectors), _MAPPED)
    some, names = sequences.take(rows), ranks.iloc[rows].rename_axis("id")
    kinds = {EMBEDDING: vectors[rows], BASELINE: agreement.kmer_frequencies(some.batch)}
    reading = (
        f"{maps.MAP_READING['tsne']} {maps.how_many(rows.size, len(vectors), 'compared sequences')}"
    )
    blocks: list[Block] = []
    for kind, values in kinds.items():
        points = plain_points(some.ids, values)
        if (values != values[0]).any():
            places = mapper.places(points)
            figure = maps.coloured(places, maps.rank_colourings(names))
            blocks.append(Chart(f"Map: {kind}", reading, figure, places.join(names)))
    return blocks


def _headlines(found: agreement.Agreement, compared: int, total: int) -> Headlines:
    def versus(label: str, table: pd.DataFrame, score: str) -> Headline:
        ours, theirs = (table.loc[table["Vectors"] == kind, score].mean() for kind in _KINDS)
        ranks = table["Rank"].unique()
        scope = ranks[0] if len(ranks) == 1 else f"mean of {ranks[0]} to {ranks[-1]}"
        return Headline(label, ours, f"{scope}; 6-mers: {shown(theirs)}")

    return Headlines(
        [
            Headline("Sequences compared", compared, f"of {total:,} embedded"),
            *(versus(*measure) for measure in _main_measures(found)),
        ]
    )


def _main_measures(found: agreement.Agreement) -> list[tuple[str, pd.DataFrame, str]]:
    """Each one's label, its table and its column."""
    return [
        ("k-means NMI", found.clusters, "NMI"),
        ("k-means ARI", found.clusters, "ARI"),
        ("Nearest neighbour agrees", found.neighbours, "Agreement"),
    ]


def _every_rank(found: agreement.Agreement) -> Table:
    columns = {
        f"{label}: {kind}": table[table["Vectors"] == kind].set_index("Rank")[score]
        for label, table, score in _main_measures(found)
        for kind in _KINDS
    }
    reading = (
        "Normalised mutual information (NMI) and the adjusted Rand index (ARI) compare k-means "
        "clusters with the taxa. For all three measures, 1 is a perfect match."
    )
    return Table("At each rank", reading, pd.concat(columns, axis=1))


def write_evaluation(
    output_dir: str,
    embedding: Embedding,
    sequences: NamedSequences,
    lineages: pd.Series,
    max_sequences: int,
    n_pairs: int,
    mapper: maps.Mapper,
) -> None:
    total = len(embedding.ids)
    advice = "Pass the sequences that were embedded."
    positions = match_ids(embedding.ids, sequences.ids, "embedded features", "`sequences`", advice)
    ranks = split_ranks(lineages, embedding.ids)
    named = np.flatnonzero(ranks.notna().any(axis=1))
    rows = named[mapper.choose(named.size, max_sequences)]
    ranks, sequences, vectors = (
        ranks.iloc[rows],
        sequences.take(positions[rows]),
        embedding.vectors[rows],
    )
    taxa = agreement.taxon_codes(ranks)
    require(
        taxa,
        "At no rank do the sequences fall into two taxa, one of them with two sequences, so there "
        "is nothing to compare. Pass more sequences, or a fuller taxonomy.",
    )
    found = agreement.evaluate(
        vectors, sequences.batch, taxa, n_pairs, mapper.random_state, mapper.n_jobs
    )

    remarks = {
        f"{total - named.size:,} sequence(s) have no taxonomy and are left out.": total
        > named.size,
        f"Every figure is of a random {rows.size:,} of the {named.size:,} sequences with a "
        "taxonomy. Raise `max_sequences` to use more, which brings neighbours closer.": (
            rows.size < named.size
        ),
        "Ranks without two taxa, or without two sequences in one, are left out: "
        f"{', '.join(rank for rank in ranks if rank not in taxa)}.": len(taxa) < ranks.shape[1],
        "The embedding is not denoised; the paper's figures are of one that is (`denoise`).": (
            not len(embedding.space.components)
        ),
    }
    notes = [Note(text) for text, applies in remarks.items() if applies]
    summary: list[Block] = [
        _headlines(found, rows.size, total),
        *maps.poor_fit(embedding.ids, embedding.fit),
        *notes,
        _every_rank(found),
    ]
    sections = [
        Section("Summary", summary),
        Section("Clusters", _clusters(found.clusters)),
        Section("Neighbours", _neighbours(found.neighbours)),
        Section("Alignment", _pairs(found.pairs, sequences.ids, n_pairs)),
        Section("Maps", _maps(vectors, sequences, ranks, mapper)),
        Section("Input", maps.left_out(embedding.dropped)),
    ]
    lead = "Whether sequences of one taxon lie together, beside plain 6-mer frequencies."
    write_page(output_dir, "Agreement with the taxonomy", lead, sections)
