"""The page of `summarize-model`: how a model was trained, and what its k-mer vectors are like."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..ordination.neighbours import most_similar
from ..ordination.points import Points, plain_points
from ..sequences.codes import decode, encode
from ..skipgram.model import KmerModel
from ..support.errors import examples, require
from . import charts, maps
from .figure import Figure, Switch
from .page import Block, Chart, Facts, Headline, Headlines, Note, Row, Section, Table, write_page

MOST_NAMED = 100
_MAPPED = 20_000
_CURVE_POINTS = 300
# A held-out loss that moves by less than this share in the second half of training has settled.
_SETTLED = 0.01
_ENGINES = {"blocked": "this plugin's own (named blocked)", "gensim": "gensim's word2vec"}


def _settings(model: KmerModel) -> Facts:
    settings = dict(model.settings)
    if epochs := settings.get("epochs"):
        settings["epochs"] = (
            f"{epochs:.4g} {'pass' if epochs == 1 else 'passes'} over the sequences"
        )
    if engine := settings.get("engine"):
        settings["engine"] = _ENGINES.get(engine, engine)
    named = {name.replace("_", " "): value for name, value in settings.items()}
    return Facts({**named, "fingerprint": model.fingerprint})


def convergence(history: pd.DataFrame) -> Note:
    """Whether the held-out loss had settled, judged by the second half of training."""
    epoch, loss = history["epoch"].to_numpy(), history["loss"].to_numpy()
    if epoch[0] > epoch[-1] / 2:
        return Note("The loss was measured too seldom to tell whether training had converged.")
    fall = 1 - loss[-1] / np.interp(epoch[-1] / 2, epoch, loss)
    change = (
        f"over its second half the held-out loss {'fell' if fall >= 0 else 'rose'} by "
        f"{abs(fall):.1%}, and under {_SETTLED:.0%} counts as settled"
    )
    if abs(fall) < _SETTLED:
        return Note(f"Training had converged: {change}.")
    advice = "more `epochs`" if fall > 0 else "fewer `epochs` or more sequences"
    return Note(f"Training had not converged: {change}. Train with {advice}.", warning=True)


def _training(model: KmerModel) -> list[Block]:
    k, size = model.kmer_size, model.codes.size
    figures = [
        Headline("K-mer size", k),
        Headline("Dimensions", model.dimensions),
        Headline("Vocabulary", size, f"of {4**k:,} possible {k}-mers"),
    ]
    facts = _settings(model)
    if model.history is None:
        note = Note("There is no loss curve: the model was imported, or had too few sequences.")
        return [Headlines(figures), facts, note]
    epoch, loss = model.history["epoch"], model.history["loss"]
    figures.append(Headline("Held-out loss", loss.iloc[-1], "at the end of training"))
    reading = (
        "The skip-gram loss on sequences that were not trained on; lower is better. It always "
        "flattens, as the learning rate falls to zero, so train again to see what more `epochs` "
        "gain. Losses compare only at the same k-mer size, `window`, `negative`, `sample` and "
        "`min_count`."
    )
    curve = charts.lines({"loss": (epoch, loss)}, "Epoch", "Held-out loss", markers=True)
    chart = Chart("Loss curve", reading, curve, model.history)
    return [Headlines(figures), convergence(model.history), Row([facts, chart])]


def _count_curve(counts: np.ndarray) -> Chart:
    ranks = np.unique(np.geomspace(1, counts.size, _CURVE_POINTS).round().astype(int))
    data = pd.DataFrame({"Rank": ranks, "Count": np.sort(counts)[::-1][ranks - 1]})
    curve = charts.lines({"k-mers": (data["Rank"], data["Count"])}, "Rank of the k-mer", "Count")
    reading = (
        "How often each k-mer occurs in the training sequences. Conserved k-mers are on the left; "
        "the rare ones on the right have the least certain vectors."
    )
    logarithmic = {"type": "log", "dtick": "D2" if counts.max() < 100 * counts.min() else 1}
    figure = curve.styled(xaxis={"type": "log", "dtick": 1}, yaxis=logarithmic)
    return Chart("K-mer counts", reading, figure, data)


def _rows_of(model: KmerModel, codes: np.ndarray) -> np.ndarray:
    """The rows of those of the k-mers that have a vector."""
    rows = np.minimum(np.searchsorted(model.codes, codes), model.codes.size - 1)
    return rows[model.codes[rows] == codes]


def _variants(model: KmerModel, row: int) -> np.ndarray:
    """The rows of the k-mers that differ from this one in one base."""
    changes = np.outer([1, 2, 3], 4 ** np.arange(model.kmer_size)).ravel()
    return _rows_of(model, model.codes[row] ^ changes.astype(np.uint32))


def relation(kmer: str, other: str) -> str:
    """Whether `other` overlaps `kmer` by half or more, as it would a few bases along a sequence."""
    for shift in range(1, len(kmer) // 2 + 1):
        if other.startswith(kmer[shift:]):
            return f"overlaps, {shift} to the right"
        if kmer.startswith(other[shift:]):
            return f"overlaps, {shift} to the left"
    return f"differs at {sum(a != b for a, b in zip(kmer, other, strict=True))} of {len(kmer)}"


def _neighbour_table(
    model: KmerModel, named: np.ndarray, rows: np.ndarray, cosines: np.ndarray
) -> Table:
    kmers = decode(model.codes[np.repeat(named, rows.shape[1])], model.kmer_size)
    others = decode(model.codes[rows.ravel()], model.kmer_size)
    frame = pd.DataFrame({"K-mer": kmers, "Neighbour": others, "Cosine": cosines.ravel()})
    frame["Relation"] = list(map(relation, kmers, others))
    if model.counts is not None:
        frame["Count in training"] = model.counts[rows.ravel()]
    reading = (
        "The k-mers of the whole vocabulary with the most similar vectors. They occur in like "
        "surroundings, and need not look alike."
    )
    return Table("Nearest neighbours", reading, frame, most=1000)


def _marks(places: pd.DataFrame, name: str, symbol: str, size: int, colour: str) -> dict:
    return {
        "name": name,
        "mode": "markers",
        "x": places.iloc[:, 0],
        "y": places.iloc[:, 1],
        "hovertext": places.index,
        "inFront": True,
        "marker": {
            "symbol": symbol,
            "size": size,
            "color": colour,
            "line": {"color": "black", "width": 1},
        },
        "hovertemplate": "%{hovertext}<extra>%{fullData.name}</extra>",
    }


def _kmer_map(
    model: KmerModel, points: Points, rows: np.ndarray, marked: dict[int, list], mapper: maps.Mapper
) -> Chart:
    """Fig 5A. `marked` has the rows of each named k-mer's variants and of its neighbours."""
    places = mapper.places(points)
    colourings = {
        "alphabetical rank": rows + 1,
        "GC content": [(kmer.count("G") + kmer.count("C")) / len(kmer) for kmer in points.ids],
    }
    if model.counts is not None:
        colourings["log10 count"] = np.log10(model.counts[rows])
    data = places.assign(**colourings).rename_axis("K-mer")
    # In alphabetical order, the last k-mers would cover the first.
    mixed = data.sample(frac=1, random_state=mapper.random_state)
    clouds = {name: maps.scatter(mixed.iloc[:, :2], mixed[name]) for name in colourings}

    def with_marks(cloud: Figure, row: int) -> Figure:
        variants, neighbours, own = (
            places.iloc[np.searchsorted(rows, x)] for x in (*marked[row], [row])
        )
        traces = (
            _marks(variants, "One base differs", "diamond", 9, charts.colour(1)),
            _marks(neighbours, "Nearest neighbours", "square", 9, "white"),
            _marks(own, own.index[0], "star", 18, "#EE7733"),
        )
        # WebGL traces are drawn over all others, so the marks must be of the cloud's type.
        cloud = Figure([cloud.traces[0] | {"showlegend": False}], cloud.layout)
        figure = cloud.adding(*(trace | {"type": cloud.traces[0]["type"]} for trace in traces))
        return figure.styled(showlegend=True, legend=charts.LEGEND_ON_TOP | {"title": {"text": ""}})

    options: dict[str, Figure | Switch] = {
        points.ids[np.searchsorted(rows, row)]: Switch(
            "Colour by", {name: with_marks(cloud, row) for name, cloud in clouds.items()}
        )
        for row in marked
    }
    reading = (
        "Independent components of the k-mers' vectors. Where k-mers that differ by one base lie "
        "far apart, the vectors reflect context more than spelling. "
    )
    if rows.size < model.codes.size:
        reading += (
            f"{maps.how_many(_MAPPED, model.codes.size, 'k-mers')[:-1]}, with the marked ones."
        )
    figure = Switch("Mark", options) if options else Switch("Colour by", clouds)
    return Chart("Map of the k-mers", reading, figure, data)


def _named_rows(model: KmerModel, kmers: Sequence[str]) -> tuple[np.ndarray, list[Note]]:
    if not kmers:
        row = 0 if model.counts is None else model.counts.argmax()
        which = "first" if model.counts is None else "commonest"
        return np.array([row]), [Note(f"The {which} k-mer is an example; name yours in `kmers`.")]
    require(
        len(kmers) <= MOST_NAMED,
        f"There are {len(kmers):,} `kmers`, and a page takes {MOST_NAMED}. Name fewer, or export "
        "the model as word2vec vectors.",
    )
    codes = pd.unique(encode(kmers, model.kmer_size))
    absent = decode(codes[~np.isin(codes, model.codes)], model.kmer_size)
    text = (
        f"{len(absent)} named k-mer(s) are not in the vocabulary: {examples(absent, MOST_NAMED)}."
    )
    return _rows_of(model, codes), [Note(text, warning=True)] if absent else []


def write_summary(
    output_dir: str, model: KmerModel, kmers: Sequence[str], n_neighbours: int, random_state: int
) -> None:
    named, notes = _named_rows(model, kmers)
    mapper = maps.Mapper("ica", random_state=random_state)
    neighbours: list[Block] = [*notes]
    marked = {}
    if named.size:
        nearest, cosines = most_similar(model.vectors, named, n_neighbours)
        neighbours.append(_neighbour_table(model, named, nearest, cosines))
        marked = {
            row: [_variants(model, row), near] for row, near in zip(named, nearest, strict=True)
        }
    extra = [rows for pair in marked.values() for rows in pair]
    rows = np.unique(np.concatenate([mapper.choose(model.codes.size, _MAPPED), named, *extra]))
    points = plain_points(tuple(decode(model.codes[rows], model.kmer_size)), model.vectors[rows])

    vocabulary: list[Block] = [] if model.counts is None else [_count_curve(model.counts)]
    drawn: list[Block] = [Note("All k-mers have the same vector, so there is nothing to map.")]
    if (points.values != points.values[0]).any():
        vocabulary.append(maps.similarity_chart(maps.denoising_stages(points), mapper))
        drawn = [_kmer_map(model, points, rows, marked, mapper)]
    sections = [
        Section("Training", _training(model)),
        Section("Vocabulary", [Row(vocabulary)] if vocabulary else []),
        Section("Neighbours", neighbours),
        Section("Map", drawn),
    ]
    lead = "How the model was trained, and what its k-mer vectors are like."
    write_page(output_dir, "K-mer model", lead, sections)
