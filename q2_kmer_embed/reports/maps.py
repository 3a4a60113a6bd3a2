"""What the exploring pages share: flat maps, and the spread of cosine similarities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..ordination.neighbours import subsample
from ..ordination.points import Points, plain_points
from ..ordination.projection import METHODS, project
from ..representations.denoising import common_components
from . import charts
from .charts import LEGEND_ON_TOP
from .figure import Figure, Switch
from .fit import fit_warnings
from .page import Block, Chart, Table

# This many points make half a million pairs.
_COMPARED = 1000
# Any large set of sequences has a few that fit badly; a greater share is a reason to worry.
_USUAL_POOR_SHARE = 0.05

BEFORE, AFTER = "Before denoising", "After denoising"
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


def left_out(reasons: Mapping[str, str]) -> list[Block]:
    frame = pd.DataFrame({"id": list(reasons), "Reason": list(reasons.values())})
    reading = f"{len(reasons):,} id(s) have no vector, so they are in none of the charts."
    return [Table("Left out", reading, frame)] if reasons else []


def poor_fit(ids: tuple[str, ...], fit: np.ndarray | None) -> list[Block]:
    if fit is None:
        return []
    worrying = bool(np.mean(fit <= 0) > _USUAL_POOR_SHARE)
    return [*fit_warnings(pd.Series(fit, list(ids)), "vectors", worrying)]


def denoising_stages(points: Points) -> dict[str, Points]:
    """The points before denoising, and after it unless they all lie along one line."""
    try:
        common = common_components(points.values, 1).astype(np.float32)
    except ValueError:
        return {BEFORE: points}
    rest = points.values - points.values @ common.T @ common
    return {BEFORE: points, AFTER: plain_points(points.ids, rest)}


def _cosines(points: Points) -> np.ndarray:
    points = points.take(np.flatnonzero(points.squares))
    lengths = np.sqrt(points.squares)
    return (points.gram() / lengths / lengths[:, None])[np.triu_indices(len(points), 1)]


def similarity_chart(stages: Mapping[str, Points], mapper: Mapper) -> Chart:
    """The cosines between the same points at each stage (Fig 9)."""
    total = len(next(iter(stages.values())))
    rows = mapper.choose(total, _COMPARED)
    cosines = {name: _cosines(points.take(rows)) for name, points in stages.items()}
    figure = charts.histograms(cosines, "Cosine similarity")
    data = pd.DataFrame({"Cosine similarity": figure.traces[0]["x"]})
    for trace, (name, values) in zip(figure.traces, cosines.items(), strict=True):
        data[name] = shares = trace["y"]
        if values.size:
            # On one scale, the spike before denoising would flatten the other curve.
            trace["y"], trace["customdata"] = shares / shares.max(), shares
            trace["name"] = f"{name}: median {np.median(values):.3f}"
            trace["hovertemplate"] = (
                "%{x:.3~g}: %{customdata:.1%} of pairs<extra>%{data.fullName}</extra>"
            )
    reading = (
        "A pile near 1 means that something common to all vectors hides their differences. The "
        f"pairs are those among {'all' if rows.size == total else 'a random'} {rows.size:,} points."
    )
    y_axis = {"title": {"text": "Pairs, relative to the peak"}}
    figure = figure.styled(yaxis=y_axis, showlegend=True, legend=LEGEND_ON_TOP)
    return Chart("Cosine similarity between pairs", reading, figure, data)
