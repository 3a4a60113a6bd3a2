"""Which samples must stay in one fold, beyond what the user's `groups` say.

`cells` has a row for each sample in order of id, with any `fold_group` and `study`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..support.errors import examples


class Grouping(NamedTuple):
    """The cells that are left, why each other sample is not, and sentences for the report."""

    cells: pd.DataFrame
    left_out: dict[str, str]
    notes: tuple[str, ...]


def groups_within_studies(cells: pd.DataFrame, group_column: str | None) -> Grouping:
    """Studies often number their subjects alike, so a name in two studies is two groups."""
    if group_column is None or "study" not in cells:
        return Grouping(cells, {}, ())
    names = cells["fold_group"]
    shared = cells["study"].groupby(names).transform("nunique") > 1
    if not shared.any():
        return Grouping(cells, {}, ())
    note = (
        f"Some values of '{group_column}' occur in several studies "
        f"({examples(names[shared].unique())}), and were taken as different groups. If they are "
        "the same, the studies are not independent, and the accuracy is too high."
    )
    names = names.mask(shared, names + " in " + cells["study"])
    return Grouping(cells.assign(fold_group=names), {}, (note,))


def _linked(names: pd.Series, originals: pd.Series) -> pd.Series:
    """One name for all the groups that copies link; `originals` has each copy's original."""
    codes = pd.Series(pd.factorize(names)[0], names.index)
    edges = codes[originals.index], codes[originals]
    graph = sparse.csr_array((np.ones(len(originals)), edges), (len(names), len(names)))
    components = connected_components(graph, directed=False)[1]
    return names.groupby(components[codes]).transform("first")


def with_duplicates(cells: pd.DataFrame, contents: pd.Series) -> Grouping:
    """Put samples of equal `contents` into one group, and leave out copies in another study."""
    contents = contents[cells.index].dropna()
    copies = contents[contents.duplicated(keep=False)]
    if copies.empty:
        return Grouping(cells, {}, ())
    originals = copies.index.to_series().groupby(copies).transform("first")
    sets = [" = ".join(same.index) for _, same in originals.groupby(originals)]
    note = f"Some samples are identical ({examples(sets)}), and were never on both sides of a fold."
    left_out = {}
    if "study" in cells:
        abroad = cells["study"][originals.index] != originals.map(cells["study"])
        left_out = ("a copy of " + originals[abroad] + ", in another study").to_dict()
        cells, originals = cells.drop(list(left_out)), originals[~abroad]
    names = cells.get("fold_group", cells.index.to_series())
    return Grouping(cells.assign(fold_group=_linked(names, originals)), left_out, (note,))
