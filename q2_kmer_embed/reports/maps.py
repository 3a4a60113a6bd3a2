"""What the exploring pages share: flat maps, and the spread of cosine similarities."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..features.denoising import common_components
from ..features.neighbours import subsample
from ..features.points import Points, plain_points
from ..features.projection import METHODS, project
from . import charts
from .figure import Figure, Switch
from .page import Chart, Note, Table

# This many points make half a million pairs.
_COMPARED = 1000

LEGEND_ON_TOP = {"orientation": "h", "yanchor": "bottom", "y": 1.02}
MAP_READING = {
    "pca": "The axes are the two directions of greatest variance, so far points truly differ.",
    "tsne": "Close points are alike; the size of a cluster and the gaps between them mean little.",
    "ica": "The axes are the two main directions of variance, turned to be independent.",
}


@dataclass(frozen=True)
class Mapper:
    """How a page draws its maps."""

    method: str
    perplexity: float = 50
    random_state: int = 0
    n_jobs: int = 1

    def choose(self, total: int, most: int) -> np.ndarray:
        return subsample(total, most, np.random.default_rng(self.random_state))

    def places(self, points: Points) -> pd.DataFrame:
        """Two coordinates for each id, in columns named as the axes are."""
        found = project(points, self.method, 2, self.perplexity, self.random_state, self.n_jobs)
        names = [
            f"{METHODS[self.method]} {axis}" + ("" if self.method == "tsne" else f" ({share:.1%})")
            for axis, share in enumerate(found.variances / found.total, 1)
        ]
        return pd.DataFrame(found.coordinates, pd.Index(points.ids, name="id"), names)


def scatter(places: pd.DataFrame, colouring: pd.Series | None = None) -> Figure:
    (x_title, x), (y_title, y) = places.items()
    return charts.points(x, y, str(x_title), str(y_title), places.index, colouring)


def coloured(places: pd.DataFrame, colourings: pd.DataFrame) -> Figure | Switch:
    """A map with a menu of colourings, if there are any."""
    options = {str(name): scatter(places, column) for name, column in colourings.items()}
    return Switch("Colour by", options) if options else scatter(places)


def rank_colourings(ranks: pd.DataFrame) -> pd.DataFrame:
    """The ranks in an order that keeps a map from opening on the domain, which says little."""
    return ranks[sorted(ranks, key=lambda rank: ranks[rank].nunique() < 3)]


def how_many(shown: int, total: int, noun: str) -> str:
    """A sentence on whether a chart has all of its data."""
    if shown == total:
        return f"All {total:,} {noun} are shown."
    return f"A random {shown:,} of the {total:,} {noun} are shown."


def left_out(reasons: Mapping[str, str]) -> list[Table]:
    frame = pd.DataFrame({"id": list(reasons), "Reason": list(reasons.values())})
    reading = f"{len(reasons):,} id(s) have no vector, so they are in none of the charts."
    return [Table("Left out", reading, frame)] if reasons else []


def poor_fit(fit: np.ndarray | None) -> list[Note]:
    """A warning, where some vectors come from sequences unlike those that the model knows."""
    if fit is None or not (poor := np.count_nonzero(fit <= 0)):
        return []
    text = (
        f"{poor:,} of {fit.size:,} vectors have a poor fit to the model: their k-mers are no more "
        "like its training sequences than random DNA is. If they are of another marker, make a "
        "model for it with `train`."
    )
    return [Note(text, warning=True)]


def _cosines(points: Points) -> np.ndarray:
    points = points.take(np.flatnonzero(points.squares))
    lengths = np.sqrt(points.squares)
    return (points.gram() / lengths / lengths[:, None])[np.triu_indices(len(points), 1)]


def similarity_chart(points: Points, mapper: Mapper, name: str, denoise: bool) -> Chart:
    """The cosines between the points, under `name`, and after denoising them if asked (Fig 9)."""
    some = points.take(mapper.choose(len(points), _COMPARED))
    cosines = {name: _cosines(some)}
    reading = "A pile near 1 means that something common to all vectors hides their differences. "
    if denoise:
        # Vectors that all point one way would have nothing left.
        with suppress(ValueError):
            common, vectors = common_components(points.values, 1), some.dense()
            rest = plain_points(some.ids, vectors - vectors @ common.T @ common)
            cosines["After denoising"] = _cosines(rest)
            reading += "Denoising removes that one direction. "
    scope = "all" if len(some) == len(points) else "a random"
    reading += f"The pairs are those among {scope} {len(some):,} points."
    figure = charts.histograms(cosines, "Cosine similarity")
    data = pd.DataFrame(
        {"Cosine similarity": figure.traces[0]["x"]} | {t["name"]: t["y"] for t in figure.traces}
    )
    figure = figure.styled(yaxis={"title": {"text": "Share of pairs"}}, showlegend=True)
    return Chart("Cosine similarity between pairs", reading, figure, data)
