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
LEGEND_ON_TOP = {"orientation": "h", "yanchor": "bottom", "y": 1.02}
MAX_GROUPS = 2 * len(PALETTE)
SEQUENTIAL = [[0, "#F7F8FC"], [0.5, "#8E9BD0"], [1, "#332288"]]
DIVERGING = [[0, "#2166AC"], [0.5, "#F7F7F7"], [1, "#B2182B"]]
# Black text can be read on every shade of these.
_PALE_SEQUENTIAL = [[0, "#F7F8FC"], [1, "#8290D8"]]
_PALE_DIVERGING = [[0, "#67A9CF"], [0.5, "#F7F7F7"], [1, "#EF8A62"]]

_SYMBOLS = ("circle", "diamond-open", "x")
_DASHES = ("solid", "dash", "dot")
_HATCHES = ("", "/", ".")
_OVER = {"fillmode": "overlay", "fgcolor": "white", "fgopacity": 0.8, "size": 6}
_WHISKER = {"color": "#111827", "thickness": 1.5, "width": 3}
_XY = "%{xaxis.title.text}: %{x:.4~g}<br>%{yaxis.title.text}: %{y:.4~g}"
_NAME = "<extra>%{data.fullName}</extra>"
_QUANTILES = (
    "median %{customdata[2]:.3~g}<br>quartiles %{customdata[1]:.3~g} to %{customdata[3]:.3~g}<br>"
    "5th to 95th percentile %{customdata[0]:.3~g} to %{customdata[4]:.3~g}"
)
# Browsers slow down on more points than this unless WebGL draws them.
_SVG_POINTS = 3000
_LONGEST_LABEL, _LABEL_END = 44, 14


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def _lap(position: int) -> int:
    return position // len(PALETTE) % len(_SYMBOLS)


def marker_style(position: int) -> dict[str, Any]:
    return {"color": colour(position), "symbol": _SYMBOLS[_lap(position)]}


def line_style(position: int) -> dict[str, Any]:
    return {"color": colour(position), "dash": _DASHES[_lap(position)], "width": 2}


def bar_style(position: int) -> dict[str, Any]:
    return {"color": colour(position), "pattern": {"shape": _HATCHES[_lap(position)], **_OVER}}


def shortened(text: object, most: int = _LONGEST_LABEL) -> str:
    text = str(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _label(name: object) -> str:
    """Shortened in the middle, since long names of one kind often differ only at their end."""
    text = str(name)
    if len(text) <= _LONGEST_LABEL:
        return text
    return shortened(text, _LONGEST_LABEL - _LABEL_END) + text[-_LABEL_END:]


def _named(name: object) -> dict[str, str]:
    """A trace's name: short in the legend, and whole on hover."""
    return {"name": _label(name), "fullName": str(name)}


def axes(x_title: str, y_title: str) -> dict[str, Any]:
    """A layout with two titled axes, for a figure of your own."""
    return {"xaxis": {"title": {"text": x_title}}, "yaxis": {"title": {"text": y_title}}}


def category_axis(labels: pd.Index) -> dict[str, Any]:
    """Labels at 0, 1, 2 and on: as positions they may repeat, or look like numbers or dates."""
    ticks = np.array([_label(label) for label in labels], object)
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

    A series has its negative bars, or the one named `marked`, in a second colour. `intervals`
    (low, high) have the shape of `values`.
    """
    frame = pd.DataFrame(values)
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "orientation": "h",
            **_named(name),
            "x": column,
            "y": np.arange(len(frame)),
            "hovertext": _texts(frame.index),
            "marker": bar_style(i),
            "hovertemplate": "%{hovertext}: %{x:.4~g}"
            + ("" if intervals is None else " (%{customdata[0]:.4~g} to %{customdata[1]:.4~g})")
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
        lows, highs = (np.asarray(end, float).reshape(frame.shape).T for end in intervals)
        for trace, low, high in zip(traces, lows, highs, strict=True):
            x = trace["x"].to_numpy(float)
            trace["error_x"] = {"array": high - x, "arrayminus": x - low, **_WHISKER}
            trace["customdata"] = np.column_stack([low, high])
            # A whisker would not show against a dark bar.
            trace["marker"]["opacity"] = 0.6
    thickness = 22 if stacked else 11 + 11 * frame.shape[1]
    return Figure(traces, axes(x_title, "")).styled(
        xaxis={"zeroline": True},
        yaxis=category_axis(frame.index) | {"range": [len(frame) - 0.5, -0.5]},
        barmode="relative" if stacked else "group",
        legend={"traceorder": "normal"},
        height=max(200, 90 + thickness * len(frame)),
    )


def sided_bars(
    values: pd.Series,
    sides: ArrayLike,
    x_title: str,
    intervals: tuple[ArrayLike, ArrayLike] | None = None,
    positions: Mapping[str, int] | None = None,
) -> Figure:
    """A bar for each value in the style of its side, such as the class that it favours.

    `positions` gives each side's place in the palette, so that a class keeps its colour throughout
    a page. By default the sides are styled in the order in which they occur.
    """
    codes, names = pd.factorize(np.asarray(sides, object))
    own = codes[:, None] == np.arange(len(names))

    def by_side(column: ArrayLike) -> np.ndarray:
        return np.where(own, np.asarray(column, float)[:, None], np.nan)

    ends = None if intervals is None else (by_side(intervals[0]), by_side(intervals[1]))
    figure = bars(pd.DataFrame(by_side(values), values.index, names), x_title, ends, stacked=True)
    if positions is not None:
        for name, trace in zip(names, figure.traces, strict=True):
            trace["marker"] |= bar_style(positions[name])
    return figure.styled(barmode="overlay", showlegend=True, legend=LEGEND_ON_TOP)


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
            **_named(name),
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


def _no_value() -> dict[str, Any]:
    marker = {"color": GREY, "symbol": "x"}
    return {"name": "no value", "label": "no value", "marker": marker, "behind": True}


def _groups(labels: pd.Series) -> dict[str, Any]:
    """The commonest labels in colour, and the other and the missing ones in grey."""
    counts = labels.value_counts().loc[lambda counts: counts > 0]
    ordered = isinstance(labels.dtype, pd.CategoricalDtype) and labels.cat.ordered
    order = labels.cat.categories.get_loc if ordered else str
    named = sorted(counts.index[:MAX_GROUPS], key=order)
    # Among thousands of points only hues can be told apart, so the largest groups get one each.
    styled = named if len(named) <= len(PALETTE) else list(counts.index)
    groups: list[dict[str, Any]] = [
        {**_named(name), "label": str(name), "marker": marker_style(styled.index(name))}
        for name in named
    ]
    codes = pd.Index(named, dtype=object).get_indexer(labels)
    codes[codes < 0] = len(named)
    codes[labels.isna().to_numpy()] = len(named) + 1
    others = {
        "name": f"{len(counts) - len(named):,} more",
        "label": _texts(labels[codes == len(named)]),
        "marker": {"color": GREY},
        "behind": True,
    }
    groups += [others, _no_value()]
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
    Numbers get a colour scale and anything else a colour for each label, sorted unless they are
    ordered categories. A `Switch` over several colourings stores the points once. A page stays
    quick up to about 30,000 points.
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
        groups = [valued, _no_value()]
        trace["split"] = {"codes": (~known).astype(int), "groups": groups}
    else:
        trace["split"] = _groups(colouring)
    trace["hovertemplate"] += "<extra>%{text}</extra>"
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
        "names": {"x": _texts(values.columns), "y": _texts(values.index)},
        "hoverongaps": False,
        "colorbar": {"title": {"text": value_title, "side": "right"}, "thickness": 12},
        "xgap": int(values.shape[1] <= 60),
        "ygap": 1,
        **({"colorscale": DIVERGING, "zmid": 0} if signed else {"colorscale": SEQUENTIAL}),
    }
    if cells is not None:
        trace |= {
            "text": cells.astype(object).where(cells.notna(), "").to_numpy(),
            "texttemplate": "%{text}",
            "textfont": {"size": 12, "color": "black"},
            "colorscale": _PALE_DIVERGING if signed else _PALE_SEQUENTIAL,
        }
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
            **_named(name),
            "x": (edges[1:] + edges[:-1]) / 2,
            "y": np.histogram(np.asarray(values), edges)[0] / max(1, np.size(values)),
            "marker": bar_style(i) | {"opacity": 0.65 if len(samples) > 1 else 1},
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
    slot = 0.8 / max(1, len(series))
    traces = []
    for i, (name, groups) in enumerate(series.items()):
        filled = {category: values for category, values in groups.items() if np.size(values)}
        quantiles = np.reshape(
            [np.percentile(np.asarray(x), [5, 25, 50, 75, 95]) for x in filled.values()], (-1, 5)
        )
        shared = {
            **_named(name),
            "legendgroup": str(i),
            "x": categories.get_indexer(list(filled)) + slot * (i + 0.5) - 0.4,
            "width": 0.8 * slot,
        }
        box = {
            "type": "box",
            "line": {"color": colour(i), "width": 1.5},
            "fillcolor": colour(i) + ("80", "00", "26")[_lap(i)],
            "hoverinfo": "skip",
            **dict(zip(statistics, quantiles.T, strict=True)),
        }
        # Plotly's own label calls the whiskers' ends min and max, so a clear bar carries ours.
        label = {
            "type": "bar",
            "base": quantiles[:, 0],
            "y": quantiles[:, -1] - quantiles[:, 0],
            "marker": {"opacity": 0},
            "showlegend": False,
            "text": _texts(filled),
            "textposition": "none",
            "customdata": quantiles,
            "hovertemplate": "%{text}<br>" + _QUANTILES + _NAME,
        }
        traces += [shared | box, shared | label]
    return Figure(traces, axes(x_title, y_title)).styled(
        xaxis=category_axis(categories), barmode="overlay", showlegend=len(series) > 1
    )
