"""Plotly figures as plain dicts, and their compact form inside a page.

Every string of a figure is shown as text, whatever markup it holds. The exceptions are
`hovertemplate` and `texttemplate`, which must never be built from users' text: refer to it as
`%{text}`, `%{hovertext}`, `%{data.name}` or `%{xaxis.title.text}`.
"""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

GUIDE_LINE = {"color": "#8B93A1", "width": 1, "dash": "dot"}
_TEMPLATES = ("hovertemplate", "texttemplate")


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged


@dataclass(frozen=True, eq=False)
class Figure:
    """Plotly traces and layout; numpy arrays and pandas columns may stand for lists.

    A trace may carry `split = {"codes": array, "groups": [trace settings, ...]}`. The page then
    draws one trace for each group, from the points with its code, so that colourings of a map
    share their coordinates. A group's `label`, one text or one for each of its points, becomes
    their `text`. A trace of markers with `inFront = True` wins the hover over all that it covers.
    """

    traces: list[dict[str, Any]]
    layout: dict[str, Any] = field(default_factory=dict)

    def styled(self, **layout: Any) -> "Figure":
        """With these settings merged into the layout, such as `xaxis={"type": "log"}`."""
        return Figure(self.traces, _merged(self.layout, layout))

    def adding(self, *traces: dict[str, Any]) -> "Figure":
        return Figure([*self.traces, *traces], self.layout)

    def marking(self, label: str, x: float | None = None, y: float | None = None) -> "Figure":
        """With a labelled dotted line across the chart, at `x` or at `y`."""
        if y is None:
            place = {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
        else:
            place = {"y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper"}
        line = {"type": "line", "line": GUIDE_LINE, "caption": label, **place}
        return self.styled(shapes=[*self.layout.get("shapes", []), line])


@dataclass(frozen=True, eq=False)
class Switch:
    """A menu that picks one of several figures, or a further menu. The first option is shown.

    The keys of `options` name them in links and downloads; `texts` has what the menu shows in
    their place, if anything. Menus with the same label move together. Arrays and layouts that
    recur are stored once in a page, so options cost only what differs between them.
    """

    label: str
    options: Mapping[str, "Figure | Switch"]
    texts: Mapping[str, str] = field(default_factory=dict)


def _plain(value: Any) -> Any:
    """A value or a nest of lists as JSON holds it, with text escaped for plotly."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    return value


class Pool:
    """The parts of a page's figures, each stored once and referred to as `{"$": position}`."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._positions: dict[object, int] = {}

    def pack(self, view: Figure | Switch) -> dict[str, Any]:
        if isinstance(view, Switch):
            options = [
                {"key": str(key), "text": str(view.texts.get(key, key)), "view": self.pack(option)}
                for key, option in view.options.items()
            ]
            return {"label": view.label, "options": options}
        return {"data": self._part(view.traces), "layout": self._part(view.layout)}

    def _part(self, value: Any) -> Any:
        if isinstance(value, dict):
            part = {
                key: item if key in _TEMPLATES else self._part(item) for key, item in value.items()
            }
            return self._refer(repr(part), part)
        if isinstance(value, np.ndarray | pd.Series | pd.Index):
            array = np.asarray(value)
            content = tuple(array.flat) if array.dtype == object else array.tobytes()
            return self._refer((array.dtype.str, array.shape, content), array)
        if isinstance(value, list | tuple):
            return [self._part(item) for item in value]
        return _plain(value)

    def _refer(self, key: object, part: Any) -> dict[str, int]:
        position = self._positions.setdefault(key, len(self.parts))
        if position == len(self.parts):
            self.parts.append(_plain(part.tolist()) if isinstance(part, np.ndarray) else part)
        return {"$": position}
