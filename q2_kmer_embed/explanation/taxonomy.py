"""The taxonomy of some features as a table of ranks, and their labels at one rank."""

from collections.abc import Sequence

import pandas as pd

from ..support.errors import examples, require
from ..support.joins import match_ids
from .lineages import RANKS, read_lineages

UNASSIGNED = "Unassigned"


def split_ranks(lineages: pd.Series, ids: Sequence[str]) -> pd.DataFrame:
    """The names of these features at each rank in use, with None where there is no name.

    `lineages` has a string such as `k__Bacteria; p__Firmicutes` for each feature id. The columns
    run from the widest rank to the finest; they are `level 1`, `level 2` and so on where the ranks
    cannot be known. Features that the taxonomy lacks have no names.
    """
    advice = "Pass the taxonomy that was assigned to these sequences."
    rows = match_ids(ids, lineages.index, "features", "the taxonomy", advice, partial=True)
    # An absent feature has the row -1, so it takes the empty lineage at the end.
    codes, distinct = pd.factorize(pd.Series([*lineages.fillna(""), ""]))
    names = read_lineages(list(distinct)).take(codes[rows]).dropna(axis="columns", how="all")
    require(
        len(names.columns),
        f"The taxonomy has a name for none of the features (such as {examples(ids)}). {advice}",
    )
    return names.set_axis(pd.Index(ids, name=lineages.index.name))


def require_taxa(lineages: pd.Series, ids: Sequence[str]) -> None:
    """Refuse a taxonomy that names none of these features."""
    split_ranks(lineages, ids)


def main_rank(ranks: pd.DataFrame) -> str:
    """The rank to show first: genus, or the finest rank above it that the taxonomy has.

    Of numbered levels it is the finest at which half of the named features still have a name.
    """
    if ranks.columns[0].startswith("level "):
        named = ranks.count()
        return named.index[2 * named >= named.max()][-1]
    return [ranks.columns[0], *ranks.columns.drop(RANKS[-1], errors="ignore")][-1]


def taxon_labels(ranks: pd.DataFrame, rank: str) -> pd.Series:
    """Each feature's name at a rank, or else its nearest named ancestor as `Name (its rank)`."""
    labels = pd.Series(UNASSIGNED, ranks.index, name=rank)
    for above, names in ranks.loc[:, :rank].items():
        labels.update(names if above == rank else names.dropna() + f" ({above})")
    return labels
