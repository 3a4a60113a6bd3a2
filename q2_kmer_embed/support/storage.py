"""Frozen dataclasses on disk as JSON, `.npy` arrays and TSV tables, never as pickles.

`manifest.json` has the format version, the record's fields, and a checksum for each file beside
it. Loading builds only the classes that the expected record's annotations name, so each class's
own checks run and nothing else does.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np
import pandas as pd

from .errors import require, writing_to

FORMAT_VERSION = 3
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Stored:
    """A record as it was read, before its class is looked up."""

    name: str
    fields: dict[str, Any]

    def __getitem__(self, field: str) -> Any:
        return self.fields[field]


# Takes a record and its format version, and gives the record as it is in today's version.
type Migrate = Callable[[Stored, int], Stored]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _pack_table(table: pd.DataFrame, path: Path) -> dict[str, Any]:
    table.to_csv(path, sep="\t")
    return {
        "$table": path.name,
        "index": [table.index.name, str(table.index.dtype)],
        "columns": [[name, str(dtype)] for name, dtype in table.dtypes.items()],
    }


def _unpack_table(entry: dict[str, Any], path: Path) -> pd.DataFrame:
    # Read as text first, so that ids and labels such as 001 and NA stay as they are.
    text = pd.read_csv(path, sep="\t", dtype=str, na_filter=False, skip_blank_lines=False)
    columns = []
    for (name, dtype), (_, column) in zip(
        [entry["index"], *entry["columns"]], text.items(), strict=True
    ):
        values = column == "True" if dtype == "bool" else column.mask(column == "").astype(dtype)
        columns.append((name, values.to_numpy()))
    (index_name, index), *rest = columns
    return pd.DataFrame(dict(rest), index=pd.Index(index, name=index_name))


def _pack(value: Any, folder: Path, name: str) -> Any:
    def inner(item: Any, key: object) -> Any:
        return _pack(item, folder, f"{name}.{key}".lstrip("."))

    if is_dataclass(value):
        parts = {part.name: inner(getattr(value, part.name), part.name) for part in fields(value)}
        return {"$record": type(value).__name__, **parts}
    if isinstance(value, np.ndarray):
        np.save(folder / f"{name}.npy", value, allow_pickle=False)
        return {"$array": f"{name}.npy"}
    if isinstance(value, pd.DataFrame):
        return _pack_table(value, folder / f"{name}.tsv")
    if isinstance(value, dict):
        # Keys may be the user's text, so files are named by position.
        return {"$dict": {key: inner(item, i) for i, (key, item) in enumerate(value.items())}}
    if isinstance(value, tuple | list):
        return [item if isinstance(item, str) else inner(item, i) for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _record_classes(hint: Any) -> list[Any]:
    if is_dataclass(hint):
        return [hint]
    return [found for argument in get_args(hint) for found in _record_classes(argument)]


def _read(entry: Any, files: dict[str, Path], migrate: Callable[[Stored], Stored]) -> Any:
    """The content with its arrays and tables, and each record as it is in today's version."""
    if isinstance(entry, list):
        return tuple(x if isinstance(x, str) else _read(x, files, migrate) for x in entry)
    if not isinstance(entry, dict):
        return entry
    if "$array" in entry:
        return np.load(files[entry["$array"]], allow_pickle=False)
    if "$table" in entry:
        return _unpack_table(entry, files[entry["$table"]])
    if "$dict" in entry:
        return {key: _read(item, files, migrate) for key, item in entry["$dict"].items()}
    parts = {key: _read(item, files, migrate) for key, item in entry.items() if key != "$record"}
    return migrate(Stored(entry["$record"], parts))


def _build(value: Any, hint: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(x if isinstance(x, str) else _build(x, hint) for x in value)
    if isinstance(value, dict):
        return {key: _build(item, hint) for key, item in value.items()}
    if not isinstance(value, Stored):
        return value
    allowed = {record.__name__: record for record in _record_classes(hint)}
    found = value.name
    require(found in allowed, f"It holds a {found} where a {' or '.join(allowed)} belongs.")
    hints = get_type_hints(allowed[found])
    return allowed[found](**{key: _build(item, hints[key]) for key, item in value.fields.items()})


def save(record: Any, folder: Path) -> None:
    """Write a record into an empty folder."""
    with writing_to(folder):
        content = _pack(record, folder, "")
        checksums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
        manifest = {"format_version": FORMAT_VERSION, "crc32": checksums, "content": content}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def _content(folder: Path, migrate: Migrate) -> Any:
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    version = manifest["format_version"]
    require(
        version <= FORMAT_VERSION,
        f"It has format version {version}, and this release of q2-kmer-embed reads up to "
        f"version {FORMAT_VERSION}. Upgrade the plugin.",
    )
    present = {path.name: path for path in folder.iterdir()}
    for name, checksum in manifest["crc32"].items():
        require(name in present, f"It is damaged: {name} is missing.")
        require(_checksum(present[name]) == checksum, f"It is damaged: {name} fails its checksum.")
    return _read(manifest["content"], present, lambda record: migrate(record, version))


def load[Record](
    record: type[Record], folder: Path, migrate: Migrate = lambda record, _: record
) -> Record:
    """Read a record back, or raise a ValueError with the reason that it cannot be read."""
    try:
        loaded = _build(_content(folder, migrate), record)
        require(isinstance(loaded, record), f"It does not hold a {record.__name__}.")
        return loaded
    except json.JSONDecodeError as error:
        raise ValueError(f"It is damaged: {MANIFEST} is not JSON ({error}).") from error
    except (AttributeError, EOFError, IndexError, KeyError, TypeError) as error:
        raise ValueError(
            f"It is damaged: {MANIFEST} does not fit its files ({error!r})."
        ) from error
