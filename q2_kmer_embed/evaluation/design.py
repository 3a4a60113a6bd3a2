"""From metadata columns to the classes and groups that every learner trains on."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.weights import groups_per_class
from ..support.errors import examples, require

MISSING_SAMPLES = ("error", "ignore")

# INSDC's terms for a missing value, which may be followed by a reason, and what pandas and
# spreadsheets write for one. "NA" may be a region, so it is missing only among numbers.
_NO_VALUE = re.compile(
    r"(missing|not[ _](applicable|collected|provided)|restricted[ _]access)( ?:.*)?"
    r"|nan|#?n/a|#(div/0|name|null|num|ref|value)[!?]|"
)
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Labels:
    """The samples to learn from, sorted by id so that no result depends on the input's order.

    `rows` has each sample's position in the input, `y` its position in `classes`, and `groups`
    a number for its group; without a `group_column` each sample is a group of its own.
    `left_out` says why each other input sample is not here.
    """

    ids: tuple[str, ...]
    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    classes: tuple[str, ...]
    group_names: tuple[str, ...]
    column: str
    group_column: str | None
    left_out: dict[str, str]


@dataclass(frozen=True, eq=False)
class LabelColumns:
    """The user's columns (named series of text or numbers, by sample id) and how to read them."""

    labels: pd.Series
    groups: pd.Series | None = None
    missing_samples: str = "error"
    keep_spellings: bool = False

    def known(
        self, ids: Sequence[str], classes: Sequence[str] = ()
    ) -> tuple[dict[str, str], dict[str, str]]:
        """The label of each id that has one, and why each other id has none.

        This suits a cohort that is only evaluated: its labels need only be spelled like `classes`.
        """
        labels, left_out = self._read(self.labels, ids)
        require(labels, f"None of the samples has a value in the column '{self.labels.name}'.")
        if not self.keep_spellings:
            subject = f"The column '{self.labels.name}' and the classifier have classes"
            _check_spellings(subject, {*labels.values(), *classes})
        return labels, left_out

    def match(self, ids: Sequence[str], dropped: Mapping[str, str] | None = None) -> Labels:
        """The labels of the samples `ids`, or a ValueError if they cannot be learned from.

        `dropped` says why samples were lost earlier; those that are in `ids` are left out too.
        """
        dropped = dict(dropped or {})
        labels, unlabelled = self.known([name for name in ids if name not in dropped])
        groups = {name: name for name in labels}
        ungrouped: dict[str, str] = {}
        if self.groups is not None:
            groups, ungrouped = self._read(self.groups, list(labels))
            require(groups, f"No labelled sample has a value in the column '{self.groups.name}'.")
        kept = sorted(groups)
        classes, y = np.unique([labels[name] for name in kept], return_inverse=True)
        group_names, codes = np.unique([groups[name] for name in kept], return_inverse=True)
        matched = Labels(
            ids=tuple(kept),
            rows=pd.Index(ids).get_indexer(kept),
            y=y,
            groups=codes,
            classes=tuple(classes.tolist()),
            group_names=tuple(group_names.tolist()),
            column=str(self.labels.name),
            group_column=None if self.groups is None else str(self.groups.name),
            left_out=dict(sorted({**dropped, **unlabelled, **ungrouped}.items())),
        )
        _check_classes(matched)
        return matched

    def _read(self, column: pd.Series, ids: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
        cells = column.to_dict()
        absent = [name for name in ids if name not in cells]
        require(
            len(absent) < len(ids),
            f"None of the {len(ids):,} ids (such as {examples(ids)}) is in the metadata for "
            f"'{column.name}', whose ids are {examples(cells)}. Pass metadata of these ids.",
        )
        require(
            not absent or self.missing_samples == "ignore",
            f"{len(absent):,} of {len(ids):,} samples are not in the metadata for '{column.name}' "
            f"({examples(absent)}). Add them, or set missing_samples to 'ignore' to go on "
            "without them.",
        )
        texts = {name: _text(cells[name]) for name in ids if name in cells}
        values = {name: x for name, x in texts.items() if not _NO_VALUE.fullmatch(_plain(x))}
        if all(x == "NA" or _NUMBER.fullmatch(x) for x in set(values.values())):
            values = {name: x for name, x in values.items() if x != "NA"}
        if not self.keep_spellings:
            _check_spellings(f"The column '{column.name}' has values", set(values.values()))
        left_out = dict.fromkeys(absent, "not in the metadata")
        left_out |= {name: f"no value for '{column.name}'" for name in texts if name not in values}
        return values, left_out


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


def _check_spellings(subject: str, values: set[str]) -> None:
    spellings = defaultdict(list)
    for value in sorted(values):
        key = re.sub(r"^(-?\d+)\.0+$", r"\1", _plain(value).replace(" ", ""))
        spellings[key].append(ascii(value))
    clashes = [" and ".join(found) for found in spellings.values() if len(found) > 1]
    require(
        not clashes,
        f"{subject} that differ only in case, spacing or a '.0': "
        f"{examples(clashes)}. Spell them alike, or set keep_spellings if they really differ.",
    )


def _is_continuous(labels: Labels) -> bool:
    """Whether the labels are measurements; a few well-filled values are doses or codes."""
    numbers = [name for name in labels.classes if _NUMBER.fullmatch(name)]
    if len(numbers) < max(3, len(labels.classes) - 1):
        return False
    sizes = np.bincount(labels.y)
    whole = all(name.lstrip("+-").isdigit() for name in numbers)
    if len(numbers) > 10:
        return not whole or sizes.min() < 3
    return sizes.min() == 1 and (not whole or np.median(sizes) == 1)


def _check_classes(labels: Labels) -> None:
    column, classes = labels.column, np.array(labels.classes)
    reasons = (f"{n:,}, {why}" for why, n in Counter(labels.left_out.values()).most_common())
    lost = f" (left out: {'; '.join(reasons)})" if labels.left_out else ""
    require(
        len(classes) > 1,
        f"The column '{column}' has only one class among these samples, '{classes[0]}'{lost}. "
        "A classifier needs two or more.",
    )
    require(
        not _is_continuous(labels),
        f"The column '{column}' looks continuous: it has {len(classes):,} different numbers "
        f"({examples(classes)}). Bin it into named classes, or use a regression such as "
        "`qiime sample-classifier regress-samples`.",
    )
    way_out = "Merge such a class with another, or empty its cells to leave it out."
    single = classes[np.bincount(labels.y) == 1]
    require(
        not len(single),
        f"These classes of '{column}' have only one sample{lost}: {examples(single)}. "
        f"A class needs one sample to learn from and one to test on. {way_out}",
    )
    confined = classes[groups_per_class(labels.y, labels.groups) == 1]
    require(
        not len(confined),
        f"These classes of '{column}' are found in only one '{labels.group_column}'{lost}: "
        f"{examples(confined)}. A class needs one group to learn from and one to test on. "
        f"{way_out}",
    )
