"""Naming a sequence from the lineages of its genes."""

from collections.abc import Iterable
from itertools import takewhile

import numpy as np
from scipy import sparse

from ..sequences.counts import entries
from .records import Atlas

UNASSIGNED = "Unassigned"


def agreed_name(lineages: Iterable[str]) -> str:
    """The leading levels that all these lineages have."""
    ranks = zip(*(lineage.split("; ") for lineage in set(lineages)), strict=False)
    levels = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, ranks)]
    # Greengenes writes a rank that has no name as its prefix alone.
    while levels and (not levels[-1] or levels[-1].endswith("__")):
        levels.pop()
    return "; ".join(levels) or UNASSIGNED


def agreed_lineages(weights: sparse.csr_array, identity: np.ndarray, atlas: Atlas) -> list[str]:
    if atlas.lineages is None:
        return [UNASSIGNED] * identity.size
    lineages = atlas.lineages.to_numpy()[weights.indices]
    return [agreed_name(lineages[entries(weights, row)]) for row in range(identity.size)]
