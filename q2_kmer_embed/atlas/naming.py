"""Naming a sequence from the lineages of its genes."""

from functools import lru_cache
from itertools import takewhile

import numpy as np
import pandas as pd
from scipy import sparse

from .records import Atlas

UNASSIGNED = "Unassigned"
# The weight of a sequence's genes that must be in a taxon.
MIN_SUPPORT = 0.6
# The seventh level is the species, which a gene under the usual radius of an OTU cannot vouch for.
SPECIES_LEVEL, SPECIES_IDENTITY = 7, 0.97


def _is_name(level: str) -> bool:
    """Greengenes writes a rank that has no name as its prefix alone."""
    return bool(level) and not level.endswith("__")


@lru_cache
def agreed_name(*lineages: str) -> str:
    """The leading levels that all these lineages have."""
    ranks = zip(*(lineage.split("; ") for lineage in lineages), strict=False)
    levels = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, ranks)]
    while levels and not _is_name(levels[-1]):
        levels.pop()
    return "; ".join(levels) or UNASSIGNED


def _taxa_at(lineages: list[list[str]], depth: int) -> tuple[np.ndarray, sparse.csr_array]:
    """The taxa that have a name at this level, and which of them each lineage is in."""
    named = {
        row: "; ".join(levels[:depth])
        for row, levels in enumerate(lineages)
        if len(levels) >= depth and _is_name(levels[depth - 1])
    }
    columns, taxa = pd.factorize(np.array(list(named.values()), object))
    shape = (len(lineages), taxa.size)
    return taxa, sparse.csr_array((np.ones(len(named)), (list(named), columns)), shape)


def agreed_lineages(weights: sparse.csr_array, identity: np.ndarray, atlas: Atlas) -> list[str]:
    """The lowest taxon with enough of each row's weight, and no best gene that is of another."""
    names = np.full(identity.size, UNASSIGNED, object)
    if atlas.taxon_rows is None or not weights.nnz:
        return names.tolist()
    used, columns = np.unique(atlas.taxon_rows[weights.indices], return_inverse=True)
    lineages = [atlas.taxa[row].split("; ") for row in used]
    is_best = weights.data == np.repeat(weights.max(axis=1).toarray(), np.diff(weights.indptr))
    by_lineage, best = (
        sparse.csr_array((values, columns, weights.indptr), (names.size, used.size))
        for values in (weights.data, is_best.astype(float))
    )
    stopped = np.zeros(names.size, bool)
    for depth in range(1, max(map(len, lineages)) + 1):
        taxa, members = _taxa_at(lineages, depth)
        # The tolerance is for sums of fractions that are exactly at the limit.
        supported = by_lineage @ members >= MIN_SUPPORT - 1e-9
        candidates = supported + (best @ members > 0)
        stopped |= candidates.sum(axis=1) > 1
        if depth == SPECIES_LEVEL:
            stopped |= identity < SPECIES_IDENTITY
        rows, chosen = supported.nonzero()
        going = ~stopped[rows]
        names[rows[going]] = taxa[chosen[going]]
    return names.tolist()
