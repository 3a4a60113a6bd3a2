"""Stratified folds that keep each group whole.

scikit-learn's StratifiedGroupKFold shuffles differently from one version to the next, and may
leave a class out of a training fold. These folds depend only on the labels and the seed.

`y` numbers the classes from 0 with none absent, and `groups` numbers the groups in any way.
"""

from itertools import count

import numpy as np

from .weights import groups_per_class

# The training rows and the held-out rows, each ascending.
Split = tuple[np.ndarray, np.ndarray]


def _deal(shares: np.ndarray, n_folds: int, rng: np.random.RandomState) -> np.ndarray:
    """Give each group, the larger ones first, to the fold that most lacks its classes."""
    held = np.zeros((n_folds, shares.shape[1]))
    fold_of = np.empty(len(shares), int)
    # The jitter lets the seed matter even where no two groups have the same size.
    for group in np.argsort(-shares.max(axis=1) * rng.uniform(0.5, 1, len(shares))):
        overlap, size = (held * shares[group]).sum(axis=1), held.sum(axis=1)
        fold_of[group] = np.lexsort((size, overlap))[0]
        held[fold_of[group]] += shares[group]
    return fold_of


def _assign(y: np.ndarray, groups: np.ndarray, most: int, random_state: int) -> np.ndarray:
    """A fold for each sample, with each class in two folds or more if it is in two groups."""
    groups = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(shares, (groups, y), 1)
    shares /= shares.sum(axis=0)
    spread = groups_per_class(y, groups)
    n_folds = max(2, min(most, spread.min()))
    rng = np.random.RandomState(random_state)
    # Groups that mix classes can make a split impossible, as AB, BC and CA do for two folds.
    # More folds then help, and a fold for each group always does.
    dealt = (_deal(shares, n_folds + attempt // 20, rng)[groups] for attempt in count())
    return next(x for x in dealt if np.all(groups_per_class(y, x) >= np.minimum(spread, 2)))


def outer_folds(y: np.ndarray, groups: np.ndarray, cv: int, random_state: int) -> list[Split]:
    """`cv` folds, or fewer where a class has fewer groups; every class must have two.

    Each sample is held out once, no group is ever split, and each training fold has every class.
    """
    fold = _assign(y, groups, cv, random_state)
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in np.unique(fold)]


def inner_folds(y: np.ndarray, groups: np.ndarray, most: int, random_state: int) -> list[Split]:
    """Folds for tuning within a training fold, which exist however small it is.

    As `outer_folds`, except that groups are ignored for a class that has only one, and the sample
    of a class that has only one is trained on even while it is held out. `validation.validate`
    notes both in the report.
    """
    confined = (groups_per_class(y, groups) == 1)[y]
    groups = np.where(confined, groups.max() + 1 + np.arange(len(y)), groups)
    only = np.flatnonzero(np.bincount(y)[y] == 1)
    folds = outer_folds(y, groups, most, random_state)
    return [(np.union1d(train, only), test) for train, test in folds]
