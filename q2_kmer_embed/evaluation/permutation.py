"""A permutation test of predictions that needs no refitting.

The statistic is the rank sum behind the AUC, or behind Spearman's correlation, taken within each
fold. It is the sum of a part between groups and a part within them. Whole groups swap their labels
within a fold, and samples swap theirs within a group, so no label leaves its study.

The predictions stay fixed, although each fold's labels trained the other folds' models. The
shuffled sums alone would therefore vary too little, and are widened (see `measures.py`).
"""

import numpy as np
import pandas as pd
from scipy import sparse

from ..models.predictions import assigned, classes_of, probabilities_of
from ..models.weights import numbered
from .measures import STUDY, variance_factor

N_PERMUTATIONS = 999
# Permutations are drawn in batches of about this many positions, to bound the memory.
_BATCH = 2_000_000


def _centred_ranks(values: np.ndarray, folds: np.ndarray) -> np.ndarray:
    by_fold = pd.DataFrame(values).groupby(folds)
    return by_fold.rank().to_numpy() / (np.bincount(folds)[folds, None] + 1) - 0.5


def _labels(table: pd.DataFrame, folds: np.ndarray) -> sparse.csr_array:
    """The weight of each sample's ranks in the statistic; classes weigh the same."""
    classes = classes_of(table)
    if not classes:
        return sparse.csr_array(_centred_ranks(table[["truth"]].to_numpy(float), folds))
    codes = pd.Index(classes).get_indexer(table["truth"])
    rows = np.flatnonzero(codes >= 0)
    weights = 1 / np.bincount(codes[rows])[codes[rows]]
    return sparse.csr_array((weights, (rows, codes[rows])), (len(table), len(classes)))


def _shuffled_sums(
    ranks: np.ndarray, labels: sparse.csr_array, blocks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The sum of `ranks * labels`, each time with the rows of every block in another order."""
    order = np.argsort(blocks, kind="stable")
    sizes = np.bincount(blocks)[blocks[order]]
    sums = np.zeros(N_PERMUTATIONS)
    # Blocks of one size make a matrix, whose rows one call shuffles.
    for size in np.unique(sizes):
        rows = order[sizes == size]
        entries = labels[rows].tocoo()
        step = max(1, _BATCH // len(rows))
        for start in range(0, N_PERMUTATIONS, step):
            batch = sums[start : start + step]
            copies = np.tile(rows.reshape(-1, size), (len(batch), 1, 1))
            shuffled = rng.permuted(copies, axis=2).reshape(len(batch), -1)
            batch += ranks[shuffled[:, entries.row], entries.col] @ entries.data
    return sums


def p_value(table: pd.DataFrame, random_state: int = 0) -> float:
    """How often labels that have nothing to do with the samples would be predicted this well."""
    table = table[assigned(table)].sort_index()
    if table["truth"].nunique() < 2:
        return np.nan
    design = table.filter([STUDY, "fold"]).assign(all=0)
    folds = design.groupby(list(design), dropna=False).ngroup().to_numpy()
    related = numbered(table.get("fold_group", table.index))
    groups = numbered(related * len(table) + folds)
    scores = probabilities_of(table) if classes_of(table) else table[["prediction"]].to_numpy(float)
    ranks, labels = _centred_ranks(scores, folds), _labels(table, folds)

    members = sparse.csr_array((np.ones(len(table)), (groups, np.arange(len(table)))))
    sizes = np.bincount(groups)
    group_ranks = members @ ranks
    group_labels = sparse.diags_array(1 / sizes) @ members @ labels
    group_folds = folds[np.unique(groups, return_index=True)[1]]
    rng = np.random.default_rng(random_state)
    null = _shuffled_sums(group_ranks, group_labels.tocsr(), group_folds, rng)
    if sizes.max() > 1:
        within = ranks - (group_ranks / sizes[:, None])[groups]
        null += _shuffled_sums(within, labels, groups, rng)

    observed = labels.multiply(ranks).sum()
    # Sums that are equal but for rounding are ties, and ties count against the model.
    as_large = null * variance_factor(table) ** 0.5 >= observed - 1e-9
    return float((1 + as_large.sum()) / (1 + N_PERMUTATIONS))
