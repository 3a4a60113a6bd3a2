"""The one routine for every join by id.

Ids match only when they are equal. The likenesses below serve to explain a failure, never to
match.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable

import numpy as np

from .errors import examples, require


def _as_number(name: str) -> str:
    return f"{float(name):.15g}" if re.fullmatch(r"\d+(\.\d*)?([eE][-+]?\d+)?", name) else name


# What other programs do to ids, each with the way to undo it. They are undone in this order.
_CHANGES: dict[str, Callable[[str], str]] = {
    "an annotation such as ';size=90;'": lambda name: re.sub(r";\w+=.*|;$", "", name),
    "quotes or spaces around them": lambda name: name.strip("\ufeff\xa0\t \"'>"),
    "the encoding of their accents": lambda name: unicodedata.normalize("NFKC", name),
    "the 'X' that R puts before a digit": lambda name: re.sub(r"^X(?=\d)", "", name),
    "zeros, as when a spreadsheet reads them as numbers": _as_number,
    "punctuation, as when R turns '-' into '.'": lambda name: re.sub(r"[\W_]", ".", name),
    "upper and lower case": str.casefold,
    "leading zeros": lambda name: re.sub(r"(?<![\d.])0+(?=\d)", "", name),
}


def _undone(name: str) -> list[str]:
    """The id after each further change is undone."""
    return [name := undo(name) for undo in _CHANGES.values()]


def _respelled(missing: list[str], spare: list[str]) -> list[tuple[str, str, str]]:
    """Each missing id that has a spare one in another spelling, with it and their difference."""
    by_spelling = {_undone(name)[-1]: name for name in spare}
    found = []
    for name in missing:
        if other := by_spelling.get(_undone(name)[-1]):
            steps = zip(_CHANGES, _undone(name), _undone(other), strict=True)
            found.append((name, other, next(change for change, a, b in steps if a == b)))
    return found


def _parts(name: str) -> Iterable[tuple[str, str]]:
    """What is left of an id without a suffix or a prefix, and which of them it lost."""
    for separator in re.finditer(r"[\W_]", name):
        yield name[: separator.start()], "a suffix"
        yield name[separator.end() :], "a prefix"


def _extended(missing: list[str], spare: list[str]) -> list[tuple[str, str, str]]:
    """Each missing id that is a spare one with something added, or the other way round."""
    lacking, unused = set(missing), set(spare)
    found = {x: (x, part, end) for x in missing for part, end in _parts(x) if part in unused}
    found |= {part: (part, x, end) for x in spare for part, end in _parts(x) if part in lacking}
    return list(found.values())


def match_ids(
    ids: Collection[str],
    known: Collection[str],
    what: str,
    where: str,
    advice: str,
    *,
    partial: bool = False,
    may_miss_all: bool = False,
    other_axis: Collection[str] = (),
) -> np.ndarray:
    """The position in `known` of each of `ids`, or a ValueError that explains the failure.

    The error reads "3 of 9 {what} are not in {where}", and gives `advice` unless a pattern in the
    ids accounts for them all. With `partial`, an absent id has the position -1. It is still an
    error if most unmatched ids of one side are on the other in another spelling, or, without
    `may_miss_all`, if nothing matches. `other_axis` has the other ids of the table that `ids` are
    from, to tell a transposed one.
    """
    position = {name: row for row, name in enumerate(known)}
    rows = np.fromiter((position.get(name, -1) for name in ids), np.int64, len(ids))
    missing = [str(name) for name, row in zip(ids, rows, strict=True) if row < 0]
    if not missing:
        return rows
    wanted = set(ids)
    spare = [str(name) for name in position if name not in wanted]
    alike = _respelled(missing, spare)
    nothing_matches = len(missing) == len(ids)
    respelled = 2 * len(alike) > min(len(missing), len(spare))
    if partial and not respelled and (may_miss_all or not nothing_matches):
        return rows

    if nothing_matches:
        cause = f"None of the {len(ids):,} {what} (such as {examples(missing)}) is in {where}."
    else:
        cause = f"{len(missing):,} of {len(ids):,} {what} are not in {where} ({examples(missing)})."
    if spare:
        cause += f" Unmatched in {where}: {examples(spare)}."
    matches_across = sum(name in position for name in other_axis)
    require(
        matches_across <= max(len(other_axis) / 2, len(ids) - len(missing)),
        f"{cause} The ids of the table's other axis do match, so the table is transposed. Turn it "
        "with `qiime feature-table transpose`.",
    )
    alike = alike or _extended(missing, spare)
    if not alike:
        raise ValueError(f"{cause} {advice}")
    difference = Counter(change for *_, change in alike).most_common(1)[0][0]
    name, other, _ = next(pair for pair in alike if pair[2] == difference)
    raise ValueError(
        f"{cause} {len(alike):,} of them seem to be there under ids that differ in {difference}: "
        f"{name!r} and {other!r}. Rename the ids on one side to those of the other; "
        "`qiime feature-table rename-ids` does so for a table."
        + (f" For the rest: {advice}" if len(alike) < len(missing) else "")
    )


def require_unique(ids: Iterable[str], where: str) -> None:
    """Refuse ids that a join could not tell apart."""
    repeated = [name for name, copies in Counter(ids).items() if copies > 1]
    require(
        not repeated,
        f"Some ids are in {where} more than once ({examples(repeated)}). Give each its own id, or "
        "keep one of each.",
    )
