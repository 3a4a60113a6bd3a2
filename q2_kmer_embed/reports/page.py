"""The one page that every visualizer writes, and the blocks that it is made of.

    figure = charts.lines({"loss": (frame.epoch, frame.loss)}, "Epoch", "Loss")
    chart = Chart("Held-out loss", "Lower is better.", figure, frame)
    section = Section("Training", [Headlines([Headline("Epochs", 3)]), chart])
    write_page(output_dir, "Model summary", "What the model learned.", [section])

All text is plain text, so users' ids and labels are safe anywhere. The page needs no network.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from numbers import Integral, Real
from pathlib import Path

import jinja2
import pandas as pd

from .. import __version__
from .figure import Figure, Pool, Switch

_ASSETS = Path(__file__).with_name("assets")
# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![+-]\d+\.?\d*\Z)\s*[=+\-@]")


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
    """A sortable table of the first `most` rows; the download has them all.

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


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_tsv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table in which no text can act as a spreadsheet formula."""
    columns = [
        column if column.dtype.kind in "biuf" else column.map(_inert)
        for _, column in _flat(frame).items()
    ]
    safe = pd.concat(columns, axis=1).rename(columns=_inert)
    safe.to_csv(path, sep="\t", index=False, float_format="%.8g")


def write_page(output_dir: str | Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    """Write `index.html`, its scripts, and `tables/TITLE.tsv` for each chart and table."""
    folder = Path(output_dir)
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    pool = Pool()
    names: set[str] = set()

    def publish(block: Chart | Table) -> str:
        """Write the block's data, and give the name of its file and of its element."""
        stem = "-".join(re.findall("[a-z0-9]+", block.title.lower()))[:60] or "data"
        candidates = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        names.add(name := next(name for name in candidates if name not in names))
        write_tsv(block.data, folder / "tables" / f"{name}.tsv")
        return name

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(shown=shown, flat=_flat, kind=lambda block: type(block).__name__)
    page = environment.get_template("page.html").render(
        title=title,
        lead=lead,
        sections=[section for section in sections if section.blocks],
        publish=publish,
        pool=pool,
        version=__version__,
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    for name in ("page.css", "page.js"):
        shutil.copyfile(_ASSETS / name, folder / name)
    library = files("plotly") / "package_data" / "plotly.min.js"
    (folder / "plotly.min.js").write_bytes(library.read_bytes())
