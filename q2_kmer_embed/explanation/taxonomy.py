"""Taxonomy strings as a table of ranks, for the Greengenes, SILVA and GTDB styles."""

import re
from collections.abc import Sequence

import pandas as pd

from ..support.errors import examples, require

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species")
UNASSIGNED = "Unassigned"

_PREFIX = re.compile(r"(?:D_\d+|([a-z]{1,2}))__")
_RANK_OF_PREFIX = {"k": 0, "sk": 0} | {rank[0]: position for position, rank in enumerate(RANKS)}
# Names that reference databases give to unrelated organisms alike.
_PLACEHOLDER = re.compile(
    r"(unassigned|unclassified|uncultured|unidentified|unknown|ambiguous_taxa)(?![a-z])"
    r"|(.*[ _])?metagenome$|incertae[ _]sedis$|_*$",
    re.IGNORECASE,
)


def _parse(lineage: str) -> list[str | None]:
    names: list[str | None] = [None] * len(RANKS)
    for position, part in enumerate(map(str.strip, lineage.split(";"))):
        if prefix := _PREFIX.match(part):
            part = part[prefix.end() :]
            if prefix[1]:
                position = _RANK_OF_PREFIX.get(prefix[1], len(RANKS))
        if position < len(RANKS) and not _PLACEHOLDER.match(part):
            names[position] = names[position] or part
    genus, species = names[-2:]
    # Greengenes gives only the epithet, which different genera share.
    if genus and species and species[0].islower():
        names[-1] = f"{genus} {species}"
    return names


def require_taxa(lineages: pd.Series, ids: Sequence[str]) -> None:
    """Refuse a taxonomy that names none of these features."""
    require(
        any(any(_parse(text)) for text in lineages.reindex(list(ids)).dropna()),
        f"The taxonomy has a name for none of the features (such as {examples(ids)}). "
        "Pass the taxonomy that was assigned to these sequences.",
    )


def split_ranks(lineages: pd.Series, ids: Sequence[str]) -> pd.DataFrame:
    """The names of these features at each rank in use, with None where there is no name.

    `lineages` has a string such as `k__Bacteria; p__Firmicutes` for each feature id. A name's rank
    comes from its prefix, or else from its position. Features that it lacks have no names.
    """
    require_taxa(lineages, ids)
    wanted = lineages.reindex(list(ids))
    codes, distinct = pd.factorize(wanted.fillna(""))
    names = pd.DataFrame([_parse(text) for text in distinct], columns=RANKS, dtype=object)
    return names.dropna(axis=1, how="all").take(codes).set_axis(wanted.index)


def taxon_labels(ranks: pd.DataFrame, rank: str) -> pd.Series:
    """Each feature's name at a rank, or else its nearest named ancestor as `Name (its rank)`."""
    labels = pd.Series(UNASSIGNED, ranks.index, name=rank)
    for above, names in ranks.loc[:, :rank].items():
        labels.update(names if above == rank else names.dropna() + f" ({above})")
    return labels
