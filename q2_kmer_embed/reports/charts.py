"""The common kinds of chart, in one style.

Each function returns a `Figure`, which `styled`, `adding` and `marking` can adjust.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .figure import Figure

# Paul Tol's "muted" scheme, which is safe for colour-blind readers. No larger set of hues is, so
# further classes repeat the hues with another symbol, dash or hatching.
PALETTE = (
    *("#332288", "#CC6677", "#44AA99", "#DDCC77", "#88CCEE"),
    *("#882255", "#117733", "#999933", "#AA4499"),
)
GREY = "#BBBBBB"
MAX_GROUPS = 2 * len(PALETTE)
SEQUENTIAL = [[0, "#F7F8FC"], [0.5, "#8E9BD0"], [1, "#332288"]]
DIVERGING = [[0, "#2166AC"], [0.5, "#F7F7F7"], [1, "#B2182B"]]

_SYMBOLS = ("circle", "diamond-open", "x")
_DASHES = ("solid", "dash", "dot")
_HATCHES = ("", "/", ".")
_OVER = {"fillmode": "overlay", "fgcolor": "white", "fgopacity": 0.8, "size": 6}
_XY = "%{xaxis.title.text}: %{x:.4~g}<br>%{yaxis.title.text}: %{y:.4~g}"
_NAME = "<extra>%{fullData.name}</extra>"
# Browsers slow down on more points than this unless WebGL draws them.
_SVG_POINTS = 3000


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def _lap(position: int) -> int:
    return position // len(PALETTE) % len(_SYMBOLS)


def marker_style(position: int) -> dict[str, Any]:
    return {"color": colour(position), "symbol": _SYMBOLS[_lap(position)]}


def line_style(position: int) -> dict[str, Any]:
    return {"color": colour(position), "dash": _DASHES[_lap(position)], "width": 2}


def shortened(text: object, most: int = 44) -> str:
    text = str(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def axes(x_title: str, y_title: str) -> dict[str, Any]:
    """A layout with two titled axes, for a figure of your own."""
    return {"xaxis": {"title": {"text": x_title}}, "yaxis": {"title": {"text": y_title}}}


def category_axis(labels: pd.Index) -> dict[str, Any]:
    """Labels at 0, 1, 2 and on: as positions they may repeat, or look like numbers or dates."""
    ticks = np.array([shortened(label) for label in labels], object)
    return {"tickvals": np.arange(len(labels)), "ticktext": ticks, "showgrid": False, "ticks": ""}


def _texts(labels: Any) -> np.ndarray:
    return np.array([str(label) for label in labels], object)


def bars(
    values: pd.Series | pd.DataFrame,
    x_title: str,
    intervals: tuple[ArrayLike, ArrayLike] | None = None,
    stacked: bool = False,
    marked: str | None = None,
) -> Figure:
    """Horizontal bars, labelled by the index from the top down, with a colour for each column.

    A series has its negative bars, or the one named `marked`, in a second colour, and may have
    `intervals` (low, high).
    """
    frame = pd.DataFrame(values)
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "orientation": "h",
            "name": str(name),
            "x": column,
            "y": np.arange(len(frame)),
            "hovertext": _texts(frame.index),
            "marker": {"color": colour(i), "pattern": {"shape": _HATCHES[_lap(i)], **_OVER}},
            "hovertemplate": "%{hovertext}: %{x:.4~g}"
            + (_NAME if frame.shape[1] > 1 else "<extra></extra>"),
        }
        for i, (name, column) in enumerate(frame.items())
    ]
    if isinstance(values, pd.Series):
        signs = {"colorscale": [[0, colour(0)], [1, colour(1)]], "cmin": 0, "cmax": 1}
        traces[0]["marker"] = {
            "color": ((values < 0) | (values.index == marked)).to_numpy(int),
            **signs,
        }
    if intervals is not None:
        low, high = (np.asarray(end) - values.to_numpy() for end in intervals)
        traces[0]["error_x"] = {"array": high, "arrayminus": -low, "color": "#9CA3AF"}
    thickness = 22 if stacked else 11 + 11 * frame.shape[1]
    return Figure(traces, axes(x_title, "")).styled(
        xaxis={"zeroline": True},
        yaxis=category_axis(frame.index) | {"range": [len(frame) - 0.5, -0.5]},
        barmode="relative" if stacked else "group",
        legend={"traceorder": "normal"},
        height=max(200, 90 + thickness * len(frame)),
    )


def lines(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_title: str,
    y_title: str,
    markers: bool = False,
) -> Figure:
    """A line for each `name: (x, y)`."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if markers else "lines",
            "name": shortened(name),
            "x": np.asarray(x),
            "y": np.asarray(y),
            "line": line_style(i),
            "marker": marker_style(i),
            "hovertemplate": _XY + _NAME,
        }
        for i, (name, (x, y)) in enumerate(curves.items())
    ]
    return Figure(traces, axes(x_title, y_title))


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, position: int = 0) -> dict[str, Any]:
    """A shaded range in the colour of the line at `position`, for `Figure.adding`."""
    return {
        "type": "scatter",
        "mode": "none",
        "x": np.concatenate([x, np.flip(x)]),
        "y": np.concatenate([low, np.flip(high)]),
        "fill": "toself",
        "fillcolor": colour(position) + "26",
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _groups(labels: pd.Series) -> dict[str, Any]:
    """The commonest labels in colour, and the other and the missing ones in grey."""
    counts = labels.value_counts()
    named = sorted(counts.index[:MAX_GROUPS], key=str)
    # Among thousands of points only hues can be told apart, so the largest groups get one each.
    styled = named if len(named) <= len(PALETTE) else list(counts.index)
    groups: list[dict[str, Any]] = [
        {"name": shortened(name), "marker": marker_style(styled.index(name))} for name in named
    ]
    codes = pd.Index(named, dtype=object).get_indexer(labels)
    codes[codes < 0] = len(named)
    codes[labels.isna().to_numpy()] = len(named) + 1
    others = f"{len(counts) - len(named):,} more"
    groups.append({"name": others, "marker": {"color": GREY}, "behind": True})
    groups.append({"name": "no value", "marker": {"color": GREY, "symbol": "x"}, "behind": True})
    return {"codes": codes, "groups": groups}


def points(
    x: ArrayLike,
    y: ArrayLike,
    x_title: str,
    y_title: str,
    names: Any = None,
    colouring: pd.Series | None = None,
) -> Figure:
    """A scatter plot, with `names` shown on hover.

    `colouring` has a value or a missing value for each point, and its name heads the legend.
    Numbers get a colour scale and anything else a colour for each label. A `Switch` over several
    colourings stores the points once. A page stays quick up to about 30,000 points.
    """
    size = np.size(x)
    trace: dict[str, Any] = {
        "type": "scattergl" if size > _SVG_POINTS else "scatter",
        "mode": "markers",
        "x": np.asarray(x),
        "y": np.asarray(y),
        "marker": {"color": colour(0), "opacity": 0.8, "size": np.clip(90 / size**0.35, 3.5, 9)},
        "hovertemplate": _XY,
    }
    layout = axes(x_title, y_title) | {"height": 540}
    if names is not None:
        trace |= {"hovertext": _texts(names), "hovertemplate": "%{hovertext}<br>" + _XY}
    if colouring is None:
        trace["hovertemplate"] += "<extra></extra>"
        return Figure([trace], layout)
    title = {"text": shortened(colouring.name or "", 30)}
    numeric = colouring.dtype.kind in "iuf"
    if numeric:
        known = colouring.notna().to_numpy()
        scale = {"colorscale": "Viridis", "colorbar": {"title": title, "thickness": 12}}
        trace["marker"]["color"] = colouring
        valued = {"marker": scale, "hovertemplate": trace["hovertemplate"]}
        valued["hovertemplate"] += "<extra>%{marker.color:.4~g}</extra>"
        groups = [valued, {"name": "no value", "marker": {"color": GREY}, "behind": True}]
        trace["split"] = {"codes": (~known).astype(int), "groups": groups}
    else:
        trace["split"] = _groups(colouring)
    trace["hovertemplate"] += _NAME
    legend = {"title": title, "itemsizing": "constant"}
    return Figure([trace], layout | {"legend": legend, "showlegend": not numeric})


def heatmap(
    values: pd.DataFrame,
    x_title: str,
    y_title: str,
    value_title: str,
    cells: pd.DataFrame | None = None,
) -> Figure:
    """A matrix with its first row on top and `cells` written in it, if given.

    Values of both signs get a diverging scale that is white at 0.
    """
    signed = bool((values < 0).any(axis=None))
    trace = {
        "type": "heatmap",
        "z": values.to_numpy(float),
        "hovertext": np.array([[f"{r} · {c}" for c in values.columns] for r in values.index]),
        "hovertemplate": "%{hovertext}: %{z:.3~g}<extra></extra>",
        "hoverongaps": False,
        "colorbar": {"title": {"text": value_title, "side": "right"}, "thickness": 12},
        "xgap": int(values.shape[1] <= 60),
        "ygap": 1,
        **({"colorscale": DIVERGING, "zmid": 0} if signed else {"colorscale": SEQUENTIAL}),
    }
    if cells is not None:
        trace |= {"text": cells.to_numpy(), "texttemplate": "%{text}", "textfont": {"size": 11}}
    return Figure([trace], axes(x_title, y_title)).styled(
        xaxis=category_axis(values.columns) | {"showline": False},
        yaxis=category_axis(values.index) | {"autorange": "reversed", "showline": False},
        height=max(380, 200 + 22 * len(values)),
    )


def histograms(samples: Mapping[str, ArrayLike], x_title: str, bins: int = 60) -> Figure:
    """The distribution of each `name: values`, on shared bins; only the bins enter the page."""
    edges = np.histogram_bin_edges(np.concatenate(list(samples.values())), bins)
    traces = [
        {
            "type": "bar",
            "name": shortened(name),
            "x": (edges[1:] + edges[:-1]) / 2,
            "y": np.histogram(values, edges)[0] / max(1, np.size(values)),
            "marker": {"color": colour(i), "opacity": 0.65 if len(samples) > 1 else 1},
            "hovertemplate": "%{x:.3~g}: %{y:.1%}" + _NAME,
        }
        for i, (name, values) in enumerate(samples.items())
    ]
    return Figure(traces, axes(x_title, "Share")).styled(
        barmode="overlay", bargap=0.04, yaxis={"tickformat": ".1~%"}
    )


def boxes(series: Mapping[str, Mapping[str, ArrayLike]], x_title: str, y_title: str) -> Figure:
    """Box plots of `{name: {category: values}}`: quartiles, and whiskers from 5% to 95%."""
    categories = pd.Index(dict.fromkeys(name for boxes in series.values() for name in boxes))
    statistics = ("lowerfence", "q1", "median", "q3", "upperfence")
    traces = []
    for i, (name, groups) in enumerate(series.items()):
        filled = {category: values for category, values in groups.items() if np.size(values)}
        quantiles = [np.percentile(np.asarray(x), [5, 25, 50, 75, 95]) for x in filled.values()]
        traces.append(
            {
                "type": "box",
                "name": shortened(name),
                "x": categories.get_indexer(list(filled)),
                "line": {"color": colour(i), "width": 1.5},
                "yhoverformat": ".3~g",
                **dict(zip(statistics, np.reshape(quantiles, (-1, 5)).T, strict=True)),
            }
        )
    return Figure(traces, axes(x_title, y_title)).styled(
        xaxis=category_axis(categories), boxmode="group"
    )
