"""Stratified folds that keep each group whole.

scikit-learn's StratifiedGroupKFold shuffles differently from one version to the next, and may
leave a class out of a training fold. These folds depend only on the labels and the seed.

`y` numbers the classes from 0 with none absent, and `groups` numbers the groups in any way.
"""

from itertools import count

import numpy as np
from scipy import sparse

from .weights import groups_per_class, in_complete_study, numbered

# The training rows and the held-out rows, each ascending.
Split = tuple[np.ndarray, np.ndarray]

# This many of the largest groups are placed one by one, which evens out what the others leave.
_PLACED_SINGLY = 1000
_ATTEMPTS_PER_FOLD_COUNT = 20


def _deal(fractions: sparse.csr_array, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each group, from the fraction of each class (columns) that it holds."""
    n_groups = fractions.shape[0]
    # The jitter lets the seed matter even where no two groups have the same size.
    sizes = fractions.max(axis=1).toarray() * (1 + rng.random(n_groups))
    large, small = np.split(np.argsort(-sizes, kind="stable"), [_PLACED_SINGLY])

    # The small groups go round the folds in turn, one main class after another.
    by_class = fractions.tocoo()
    heaviest_first = np.lexsort((-by_class.data, by_class.row))
    main_class = by_class.col[heaviest_first[fractions.indptr[small]]]
    fold_of = np.empty(n_groups, int)
    fold_of[small[np.argsort(main_class, kind="stable")]] = np.arange(len(small)) % n_folds
    held = np.eye(n_folds)[fold_of[small]].T @ fractions[small]

    # Each large group goes to the fold that most lacks its classes.
    for group, row in zip(large, fractions[large].toarray(), strict=True):
        overlap, fold_sizes = (held * row).sum(axis=1), held.sum(axis=1)
        fold_of[group] = np.lexsort((fold_sizes, overlap))[0]
        held[fold_of[group]] += row
    return fold_of


def _assign(y: np.ndarray, groups: np.ndarray, most: int, random_state: int) -> np.ndarray:
    """A fold for each sample, with each class in two folds or more if it is in two groups."""
    groups = numbered(groups)
    fractions = sparse.csr_array((1 / np.bincount(y)[y], (groups, y)))
    n_groups = groups_per_class(y, groups)
    n_folds = max(2, min(most, n_groups.min()))
    rng = np.random.default_rng(random_state)
    # Groups that mix classes can make a split impossible, as AB, BC and CA do for two folds.
    # More folds then help, and a fold for each group always does.
    fold_counts = (n_folds + attempt // _ATTEMPTS_PER_FOLD_COUNT for attempt in count())
    deals = (_deal(fractions, fold_count, rng)[groups] for fold_count in fold_counts)
    needed = np.minimum(n_groups, 2)
    return next(fold for fold in deals if np.all(groups_per_class(y, fold) >= needed))


def _splits(fold: np.ndarray) -> list[Split]:
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in np.unique(fold)]


def _study_folds(study: np.ndarray, complete: np.ndarray, most: int) -> list[Split]:
    """Whole studies go round the folds, the complete and the large first, so each fold has one."""
    sizes = np.bincount(study)
    is_complete = np.bincount(study, complete) > 0
    ranks = np.argsort(np.lexsort((-sizes, ~is_complete)))
    return _splits(ranks[study] % min(most, is_complete.sum()))


def outer_folds(y: np.ndarray, groups: np.ndarray, cv: int, random_state: int) -> list[Split]:
    """`cv` folds, or fewer where a class has fewer groups; every class must have two.

    Each sample is held out once, no group is ever split, and each training fold has every class.
    """
    return _splits(_assign(y, groups, cv, random_state))


def inner_folds(
    y: np.ndarray, groups: np.ndarray, most: int, random_state: int, study: np.ndarray | None = None
) -> list[Split]:
    """Folds for tuning within a training fold, which exist however small it is.

    As `outer_folds`, except that groups are ignored for a class that has only one, and the sample
    of a class that has only one is trained on even while it is held out.

    With `study`, whole studies are held out, if at least two have every class. Each sample is
    still held out once; `weights.scoring_weights` says how much its score should count.
    """
    if study is not None:
        study, complete = numbered(study), in_complete_study(y, study)
        if len(np.unique(study[complete])) > 1:
            return _study_folds(study, complete, most)
    groups = numbered(groups)
    confined = (groups_per_class(y, groups) == 1)[y]
    groups = np.where(confined, groups.max() + 1 + np.arange(len(y)), groups)
    only = np.flatnonzero(np.bincount(y)[y] == 1)
    folds = outer_folds(y, groups, most, random_state)
    return [(np.union1d(train, only), test) for train, test in folds]
