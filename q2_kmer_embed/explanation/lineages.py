"""Lineages as databases and classifiers write them, read into names at ranks.

A name's rank comes from its prefix. Without prefixes it comes from its position, if the names of
the whole file bear out one known layout of ranks. Otherwise the levels are numbered.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species")
_LOWER = RANKS[2:]
_ALL_RANKS = ("domain", "kingdom", "supergroup", "division", "subdivision", *RANKS[1:])
_LAYOUTS = (
    RANKS,
    ("domain", "supergroup", "division", *_LOWER),  # PR2 4
    ("domain", "kingdom", "phylum", *_LOWER),
    ("domain", "supergroup", "division", "subdivision", *_LOWER),  # PR2 5
)
_RANK_OF_PREFIX = {
    **{rank: rank for rank in _ALL_RANKS},
    **{rank[0]: rank for rank in RANKS},
    **{"sk": "domain", "superkingdom": "domain", "k": "kingdom"},
    **{"sgr": "supergroup", "dv": "division", "dvs": "subdivision"},
}

_PREFIX = (
    r"D_\d+__|([A-Za-z][A-Za-z\d]{0,11})__|([dkpcofgs])_(?!_)"
    rf"|([a-z]{{1,3}}|(?i:{'|'.join(_ALL_RANKS)})):"
)
_PREFIXED = re.compile(rf"(?:{_PREFIX})\s*")
# Names may hold commas and bars, so these part a lineage only before a prefix.
_SEPARATOR = re.compile(r";|[,|](?=\s*(?:\w+__|[a-z]+:))")
_CONFIDENCE = re.compile(r"\s*\(\d+(\.\d+)?%?\)$")
_ROOT = re.compile(r"(r__)?root|cellular[ _]organisms", re.IGNORECASE)

# What stands for "no name at this rank", and is given to unrelated organisms alike.
_UNNAMED = "unassigned|unclassified|uncultured|unidentified|unknown|undetermined|no[ _]?rank"
_PLACEHOLDER = re.compile(
    rf"({_UNNAMED}|ambiguous[ _]taxa)(?![a-z]).*"
    rf"|(.*[ _])?({_UNNAMED}|metagenome|incertae[ _]sedis|spp?\.?|bacterium|archaeon|n/?a)"
    r"|(phylum|class|order|family|genus)_\w+_\d+"  # MIDORI2
    r"|nan|none|null|other|no[ _](blast[ _])?hits?|[_?*.-]*",
    re.IGNORECASE,
)
# PR2, mothur and others fill a rank with an ancestor's name and a mark. GTDB's Clostridium_X has
# such a mark too, but no such ancestor.
_FILLER_MARK = re.compile(rf"[ _](X+|ph|cl|or|fa|ge|(?i:{'|'.join(_ALL_RANKS)}))(?=(:\w+)?$)")

_DOMAIN = re.compile(r"Bacteria|Archaea|Eukaryota|Eukarya|Fungi|Metazoa|Animalia|\w*[Pp]lantae")
_SUPERGROUP = re.compile(
    r"T?SAR|Obazoa|Amorphea|Opisthokonta|Archaeplastida|Excavata|Hacrobia|Haptista|Cryptista"
    r"|Alveolata|Stramenopiles|Rhizaria"
)
# Names that tell their rank: the endings of the codes of nomenclature, and the widest groups.
_CLUES = {
    re.compile(r"[A-Z][a-z]+ales"): {"order"},
    re.compile(r"[A-Z][a-z]+(aceae|idae)"): {"family"},
    re.compile(r"Fungi|Metazoa|Animalia|\w*[Pp]lantae|[A-Z][a-z]+ati"): {
        *("domain", "kingdom", "division", "subdivision")
    },
    _SUPERGROUP: {"supergroup", "division"},
}
# Databases have exceptions, such as PR2's class Syndiniales.
_CLUES_TO_AGREE = 2 / 3


class _Part(NamedTuple):
    """One level of a lineage. SILVA's `D_0__` gives only a position, so it is no prefix here."""

    prefix: str
    name: str | None


type _Lineage = list[_Part]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _split(lineage: str) -> list[str]:
    texts = [text.strip() for text in _SEPARATOR.split(lineage.strip().removeprefix("tax="))]
    if _ROOT.fullmatch(_CONFIDENCE.sub("", texts[0])):
        del texts[0]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _parts(texts: list[str], has_confidences: bool) -> _Lineage:
    parts, above = [], set[str]()
    for text in texts:
        prefix = ""
        if found := _PREFIXED.match(text):
            prefix, text = "".join(found.groups("")).lower(), text[found.end() :]
        name = _unquoted(_CONFIDENCE.sub("", text) if has_confidences else text)
        stem = _FILLER_MARK.sub("", name)
        unnamed = _PLACEHOLDER.fullmatch(name) or (stem != name and stem in above)
        parts.append(_Part(prefix, None if unnamed else name))
        above.add(stem)
    return parts


def _parse(lineages: Sequence[str]) -> list[_Lineage]:
    """A number in brackets is a confidence if the first name has one, or most lineages do."""
    split = [_split(lineage) for lineage in lineages]
    scored = [[bool(_CONFIDENCE.search(text)) for text in texts] for texts in split]
    most = 2 * sum(map(any, scored)) > sum(map(bool, split))
    return [_parts(texts, most or any(own[:1])) for texts, own in zip(split, scored, strict=True)]


def _clues(lineages: list[_Lineage]) -> Iterator[tuple[int, set[str]]]:
    """For each distinct name that tells its rank, its position and the ranks that it may have."""
    names = {(i, part.name) for parts in lineages for i, part in enumerate(parts) if part.name}
    for position, name in names:
        yield from ((position, ranks) for clue, ranks in _CLUES.items() if clue.fullmatch(name))
    # A species' name is that of its genus and an epithet.
    genera = {
        (position, upper.name)
        for parts in lineages
        for position, (upper, lower) in enumerate(pairwise(parts))
        if upper.name and lower.name and re.sub(r"[ _][a-z].*", "", lower.name) == upper.name
        if lower.name != upper.name
    }
    yield from ((position, {"genus"}) for position, _ in genera)


def _layout(lineages: list[_Lineage], known: Sequence[tuple[str, ...]]) -> tuple[str, ...] | None:
    """The ranks of these lineages by position, or None if they cannot be known."""
    depth = max(map(len, lineages), default=0)
    layouts = [layout for layout in known if depth <= len(layout)]
    clues = list(_clues(lineages))
    if not layouts:
        return None
    if not clues:
        tops = [parts[0].name or "" for parts in lineages]
        from_the_top = depth == len(RANKS) or any(map(_DOMAIN.fullmatch, tops))
        return RANKS if depth <= len(RANKS) and from_the_top else None
    agreeing = {
        layout: sum(layout[position] in ranks for position, ranks in clues) for layout in layouts
    }
    best = max(layouts, key=agreeing.__getitem__)
    return best if agreeing[best] >= _CLUES_TO_AGREE * len(clues) else None


def _by_prefix(parts: _Lineage) -> dict[str, str | None]:
    ranks = [_RANK_OF_PREFIX.get(part.prefix) for part in parts]
    if ranks[:2] == ["kingdom", "domain"]:
        # PR2's files for SINTAX have `k:Eukaryota,d:TSAR`.
        ranks[:2] = "domain", "supergroup"
    elif "domain" not in ranks:
        # Greengenes and UNITE call their widest rank the kingdom.
        ranks = ["domain" if rank == "kingdom" else rank for rank in ranks]
    in_place = all(
        not part.prefix or (rank,) == RANKS[position : position + 1]
        for position, (part, rank) in enumerate(zip(parts, ranks, strict=True))
    )
    if in_place:
        return _by_position(parts, RANKS)
    # RESCRIPt writes `f__` for a forma as well, so the first name of a rank is the one kept.
    return {rank: part.name for rank, part in zip(ranks[::-1], parts[::-1], strict=True) if rank}


def _by_position(parts: _Lineage, layout: Sequence[str]) -> dict[str, str | None]:
    return {rank: part.name for rank, part in zip(layout, parts, strict=False)}


def _named(parts: _Lineage, layout: tuple[str, ...] | None) -> dict[str, str | None]:
    if _has_ranks(parts):
        names = _by_prefix(parts)
    elif layout is None or any(part.prefix for part in parts):
        names = {}
    elif layout == RANKS and any(_SUPERGROUP.fullmatch(part.name or "") for part in parts[1:2]):
        # Among SILVA's bacteria, the levels of a eukaryote are not these ranks.
        names = _by_position(parts[:1], layout)
    else:
        names = _by_position(parts, layout)
    genus, species = names.get("genus"), names.get("species")
    # Greengenes and DADA2 give only the epithet, which different genera share.
    if genus and species and species[0].islower() and not species.startswith(genus):
        names["species"] = f"{genus} {species}"
    return names


def _has_ranks(parts: _Lineage) -> bool:
    return any(part.prefix in _RANK_OF_PREFIX for part in parts)


def read_lineages(lineages: Sequence[str]) -> pd.DataFrame:
    """A row of names for each of a file's distinct lineages, with None where there is no name."""
    parsed = _parse(lineages)
    informative = [parts for parts in parsed if any(part.name for part in parts)]
    unranked = [parts for parts in informative if not _has_ranks(parts)]
    plain = [parts for parts in unranked if not any(part.prefix for part in parts)]
    # SILVA's numbered levels are ranks only for prokaryotes, which have seven.
    from_silva = any(lineage.lstrip().startswith("D_0__") for lineage in lineages)
    layout = _layout(plain, [RANKS] if from_silva else _LAYOUTS)
    columns: Sequence[str] = _ALL_RANKS
    if layout is None and 2 * len(unranked) > len(informative):
        columns = [f"level {number + 1}" for number in range(max(map(len, parsed)))]
        rows = [_by_position(parts, columns) for parts in parsed]
    else:
        rows = [_named(parts, layout) for parts in parsed]
    return pd.DataFrame([list(map(row.get, columns)) for row in rows], None, columns, object)
