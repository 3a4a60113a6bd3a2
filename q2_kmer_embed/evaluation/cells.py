"""Reading the cells of a metadata column as labels or as numbers."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from ..support.errors import examples, require
from ..support.joins import match_ids

MISSING_SAMPLES = ("error", "ignore")

# INSDC's terms for a missing value, which may be followed by a reason, and what pandas and
# spreadsheets write for one. "NA" may be a region, so it is missing only among numbers.
_NO_VALUE = re.compile(
    r"(missing|not[ _](applicable|collected|provided)|restricted[ _]access)( ?:.*)?"
    r"|nan|#?n/a|#(div/0|name|null|num|ref|value)[!?]|"
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
# From here on a float no longer holds every whole number.
_EXACT_INTEGERS = 2**53
# So many different numbers may be codes, such as stages or doses.
_MOST_CODES = 10


def _text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).strip()


def _plain(text: str) -> str:
    """The text without the differences that a reader would not see, or would not mean."""
    visible = (c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return " ".join("".join(visible).casefold().split())


def _looks_like_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.replace(",", ".")))


def _read_cells(
    column: pd.Series, ids: Sequence[str], missing_samples: str, numbers: bool = False
) -> tuple[dict[str, str], dict[str, str]]:
    """The text of each id that has a value, and why each other id has none."""
    rows = match_ids(
        ids,
        column.index,
        "samples",
        f"the metadata for '{column.name}'",
        "Add them to the metadata"
        + (
            ", or set missing_samples to 'ignore' to go on without them."
            if column.index.isin(ids).any()
            else ", or pass the metadata of these samples."
        ),
        partial=missing_samples == "ignore",
    )
    cells = column.tolist()
    texts = {name: _text(cells[row]) for name, row in zip(ids, rows, strict=True) if row >= 0}
    usable = {text for text in set(texts.values()) if not _NO_VALUE.fullmatch(_plain(text))}
    if numbers or all(map(_looks_like_number, usable - {"NA"})):
        usable.discard("NA")
    values = {name: text for name, text in texts.items() if text in usable}
    left_out = {
        name: f"no value for '{column.name}'" if name in texts else "not in the metadata"
        for name in ids
        if name not in values
    }
    return values, left_out


def check_spellings(subject: str, values: Iterable[str]) -> None:
    """Refuse values that are probably one; `subject` is as "The column 'site' has values"."""
    spellings = defaultdict(list)
    for value in sorted(set(values)):
        key = re.sub(r"^(-?\d+)\.0+$", r"\1", _plain(value).replace(" ", "").rstrip("."))
        spellings[key].append(ascii(value))
    clashes = [" and ".join(found) for found in spellings.values() if len(found) > 1]
    require(
        not clashes,
        f"{subject} that differ only in case, spacing or a final '.' or '.0': "
        f"{examples(clashes)}. Spell them alike, or set keep_spellings if they really differ.",
    )


def looks_continuous(values: Iterable[str]) -> bool:
    """Whether labels, one for each sample, are measurements. A few well-filled ones are codes."""
    counts = Counter(values)
    numbers = [text for text in counts if _looks_like_number(text)]
    if len(numbers) < max(3, len(counts) - 1):
        return False
    sizes = list(counts.values())
    whole = all(text.lstrip("+-").isdigit() for text in numbers)
    if len(numbers) > _MOST_CODES:
        return not whole or min(sizes) < 3
    return min(sizes) == 1 and (not whole or bool(np.median(sizes) == 1))


def _check_parsed_labels(name: object, values: Collection[str], classes: Collection[str]) -> None:
    """Refuse a numeric column whose labels may not be those in the file.

    QIIME 2 keeps only the numbers. A fraction may have been two labels (1.1 and 1.10), and so may
    a whole number too long for a float. That 2 was written 002 shows only beside a class 002.
    """
    respelled = {_text(float(text)) for text in classes if _NUMBER.fullmatch(text)} - set(classes)
    doubtful = [
        text
        for text in sorted(set(values))
        if not float(text).is_integer() or abs(float(text)) >= _EXACT_INTEGERS or text in respelled
    ]
    if not doubtful:
        return
    way_out = (
        f"add a row `#q2:types` below the metadata's header, with `categorical` under '{name}'."
    )
    require(
        not looks_continuous(values),
        f"The column '{name}' looks continuous: it has {len(set(values)):,} different numbers "
        f"({examples(doubtful)}). To predict a number, use `regress-samples`. If they are names, "
        f"{way_out}",
    )
    raise ValueError(
        f"The column '{name}' was read as numbers ({examples(doubtful)}), which loses how they "
        f"were written: 1.10 becomes 1.1, and 002 becomes 2. To use them as names, {way_out}"
    )


def read_labels(
    column: pd.Series,
    ids: Sequence[str],
    missing_samples: str = "error",
    keep_spellings: bool = False,
    classes: Collection[str] = (),
) -> tuple[dict[str, str], dict[str, str]]:
    """The label of each id that has one, and why each other id has none.

    `classes` are those of a classifier that the labels will be compared with.
    """
    values, left_out = _read_cells(column, ids, missing_samples)
    if pd.api.types.is_float_dtype(column):
        _check_parsed_labels(column.name, values.values(), classes)
    if not keep_spellings:
        check_spellings(f"The column '{column.name}' has values", values.values())
        subject = f"The column '{column.name}' and the classifier have classes"
        check_spellings(subject, [*values.values(), *classes])
    return values, left_out


def _as_numbers(name: object, texts: dict[str, str], way_out: str) -> dict[str, float]:
    faults = [
        f"{sample}: {text!r}"
        for sample, text in texts.items()
        if not (_NUMBER.fullmatch(text) and math.isfinite(float(text)))
    ]
    require(
        not faults,
        f"{len(faults):,} of {len(texts):,} cells in the column '{name}' are not finite numbers "
        f"({examples(faults)}). Write each as a plain number with a decimal point, or {way_out}",
    )
    return {sample: float(text) for sample, text in texts.items()}


def read_covariate(
    column: pd.Series, ids: Sequence[str], missing_samples: str, keep_spellings: bool
) -> pd.Series:
    """Numbers or text for each id, in which any cell may be missing.

    Measurements with a few other cells are refused, since each would become a category of its own.
    """
    texts, _ = _read_cells(column, ids, missing_samples)
    distinct = set(texts.values())
    n_numbers = sum(map(_looks_like_number, distinct))
    measured = n_numbers == len(distinct) or n_numbers > max(_MOST_CODES, len(distinct) / 2)
    if measured or pd.api.types.is_float_dtype(column):
        texts, _ = _read_cells(column, ids, missing_samples, numbers=True)
        way_out = "empty it. If the column is no covariate, name the others in covariate_columns."
        return pd.Series(_as_numbers(column.name, texts, way_out), ids, float)
    if not keep_spellings:
        check_spellings(f"The column '{column.name}' has values", distinct)
    return pd.Series(texts, ids, object)


def read_numbers(
    column: pd.Series, ids: Sequence[str], missing_samples: str = "error", must_vary: bool = True
) -> tuple[dict[str, float], dict[str, str]]:
    """The number of each id that has one, and why each other id has none."""
    texts, left_out = _read_cells(column, ids, missing_samples, numbers=True)
    require(texts, f"None of the samples has a value in the column '{column.name}'.")
    way_out = "empty it to leave its sample out. For classes, use `classify-samples`."
    numbers = _as_numbers(column.name, texts, way_out)
    require(
        not must_vary or len(set(numbers.values())) > 1,
        f"The column '{column.name}' is constant: it is {next(iter(texts.values()))} for all "
        f"{len(texts):,} samples ({examples(texts)}). Choose a column whose numbers differ.",
    )
    return numbers, left_out
