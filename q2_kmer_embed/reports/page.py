"""The one page that every visualizer writes, and the blocks that it is made of.

    figure = charts.lines({"loss": (frame.epoch, frame.loss)}, "Epoch", "Loss")
    chart = Chart("Held-out loss", "Lower is better.", figure, frame)
    section = Section("Training", [Headlines([Headline("Epochs", 3)]), chart])
    write_page(output_dir, "Model summary", "What the model learned.", [section])

All text is plain text, so users' ids and labels are safe anywhere. The page needs no network.

Menus. A `Switch` has a key for each option, and may show other text in its place. The page's
address holds the keys, so `index.html#Sample=S12` opens on that choice, and a `Link` makes it:

    menu = Switch("Sample", {"S12": figure}, texts={"S12": "S12: gut, predicted tongue"})
    frame["sample-id"] = [Link(name, {"Sample": name}) for name in ids]
    frame["DNA"] = [Dna(sequence, name) for name, sequence in sequences.items()]

A `Link` or a `Dna` may be a cell of a table, or the value of a fact or a headline. For bars that
are coloured by their side and have intervals, see `charts.sided_bars`.

Every page has the following, given only what is said here.

- Search finds text in tables and in menus' options. In a chart it marks the points and bars whose
  `hovertext` matches, or is in the first column of a row of the chart's data that matches.
- A click pins the hover label, with a button that copies its `hovertext`.
- Options whose first traces have the same coordinates and axes keep the reader's zoom.
- Downloads are named for the choices, and pictures captioned with them. A chart's TSV is limited
  to them if its data has a column of the menu's keys (best named as the menu is), or a column
  for each key. The same goes for the names in a legend, and for the `hovertext` of points.
"""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from numbers import Integral, Real
from pathlib import Path
from urllib.parse import urlencode

import jinja2
import pandas as pd

from .. import __version__
from .figure import Figure, Pool, Switch
from .glossary import glossary

_ASSETS = Path(__file__).with_name("assets")
# In the order in which they run.
_SCRIPTS = ("figures.js", "data.js", "table.js", "picture.js", "marks.js", "chart.js", "page.js")
# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![+-]\d+\.?\d*\Z)\s*[=+\-@]")


@dataclass(frozen=True)
class Link:
    """Text that sets menus, as `{label: key}`, and scrolls to their chart. A TSV has the text."""

    text: str
    choices: Mapping[str, str]

    @property
    def href(self) -> str:
        return f"#{urlencode(self.choices)}"

    def __str__(self) -> str:
        return str(self.text)


@dataclass(frozen=True)
class Dna:
    """A sequence with a button that copies it. Its table offers a FASTA, headed by `name`."""

    sequence: str
    name: str

    @property
    def record(self) -> str:
        return f">{' '.join(self.name.split())}\n{self.sequence}\n"

    def __str__(self) -> str:
        return self.sequence


@dataclass(frozen=True)
class Headline:
    """A figure in large type. Numbers are formatted as `shown` does."""

    label: str
    value: object
    detail: str = ""


@dataclass(frozen=True)
class Headlines:
    figures: Sequence[Headline]


@dataclass(frozen=True)
class Note:
    """A paragraph, in which `backticks` set code; a warning stands out."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Facts:
    """Names and values in two columns, such as settings."""

    values: Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Table:
    """A table that shows `most` rows; sorting, search and the download take them all.

    Here and in `Chart`, the frame's index is a column only if it has a name.
    """

    title: str
    reading: str
    data: pd.DataFrame
    most: int = 200


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure or a menu of them, a sentence on how to read it, and its data for download."""

    title: str
    reading: str
    figure: Figure | Switch
    data: pd.DataFrame


@dataclass(frozen=True)
class Row:
    """Blocks side by side, where the window is wide enough."""

    blocks: Sequence["Block"]


Block = Headlines | Note | Facts | Table | Chart | Row


@dataclass(frozen=True)
class Section:
    """A titled part of a page; one without blocks is left out."""

    title: str
    blocks: Sequence[Block]


def shown(value: object) -> str:
    """A value as a reader wants it: thousands grouped, and three digits of a fraction."""
    if pd.isna(value) is True:
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    number = float(value)
    if isinstance(value, Integral) or abs(number) >= 999.5:
        return f"{number:,.0f}"
    return f"{number:.3f}" if 0.01 <= abs(number) < 10 else f"{number:.3g}"


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)


def _numeric(frame: pd.DataFrame) -> list[bool]:
    return [dtype.kind in "iuf" for dtype in frame.dtypes]


def _inert(value: object) -> object:
    if isinstance(value, Link | Dna):
        value = str(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_tsv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table in which no text can act as a spreadsheet formula."""
    columns = [
        column if column.dtype.kind in "biuf" else column.map(_inert)
        for _, column in _flat(frame).items()
    ]
    safe = pd.concat(columns, axis=1).rename(columns=_inert)
    safe.to_csv(path, sep="\t", index=False, float_format="%.8g")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        shown=shown,
        flat=_flat,
        numeric=_numeric,
        glossary=glossary,
        kind=lambda block: type(block).__name__,
    )
    return environment


class _Publisher:
    """Writes each block's data: to download in `tables/`, and for the page's scripts in `data/`."""

    def __init__(self, folder: Path, environment: jinja2.Environment) -> None:
        self._tables, self._data = folder / "tables", folder / "data"
        self._markup = vars(environment.get_template("cells.html").module)["row"]
        self._names: set[str] = set()
        for path in (self._tables, self._data):
            path.mkdir(parents=True, exist_ok=True)

    def _name(self, title: str) -> str:
        stem = "-".join(re.findall("[a-z0-9]+", title.lower()))[:60] or "data"
        candidates = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        self._names.add(name := next(name for name in candidates if name not in self._names))
        return name

    def __call__(self, block: Chart | Table) -> tuple[str, bool]:
        """The name of the block's files and of its element, and whether it has a FASTA."""
        name, frame = self._name(block.title), _flat(block.data)
        numeric = _numeric(frame)
        write_tsv(block.data, tsv := self._tables / f"{name}.tsv")
        text = pd.read_csv(
            tsv, sep="\t", header=None, dtype=object, na_filter=False, skip_blank_lines=False
        )
        header, *lines = text.to_numpy().tolist()
        rows = [{"cells": cells} for cells in lines]
        if isinstance(block, Table):
            for row, values in zip(rows, frame.itertuples(index=False, name=None), strict=True):
                row["markup"] = self._markup(values, numeric)
                row["records"] = [value.record for value in values if isinstance(value, Dna)]
        records = dict.fromkeys(record for row in rows for record in row.get("records", ()))
        if records:
            (self._tables / f"{name}.fasta").write_text("".join(records), encoding="utf-8")
        content = json.dumps({"header": header, "numeric": numeric, "rows": rows})
        (self._data / f"{name}.js").write_text(f"document.currentScript.content = {content};\n")
        return name, bool(records)


def write_page(output_dir: str | Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    """Write `index.html`, its scripts, and `tables/TITLE.tsv` for each chart and table."""
    folder = Path(output_dir)
    environment = _environment()
    page = environment.get_template("page.html").render(
        title=title,
        lead=lead,
        sections=[section for section in sections if section.blocks],
        publish=_Publisher(folder, environment),
        pool=Pool(),
        scripts=_SCRIPTS,
        version=__version__,
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    for name in ("page.css", *_SCRIPTS):
        shutil.copyfile(_ASSETS / name, folder / name)
    library = files("plotly") / "package_data" / "plotly.min.js"
    (folder / "plotly.min.js").write_bytes(library.read_bytes())
