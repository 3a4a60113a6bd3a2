"""scikit-learn's random forest with `class_weight="balanced_subsample"`, tree for tree.

`RandomForestClassifier` clones an estimator and checks the labels again for every tree. On a
thousand samples that takes as long as growing the tree, and it holds the interpreter's lock, so
threads wait for each other. Ctrl-C would not stop it in a thread either.
"""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from ..support.threads import checkpoint, spans, thread_map

_TREES_A_TASK = 10


def _bootstrap_weights(y: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """How often each sample is drawn, times the weight that balances the classes of the draw."""
    drawn = rng.randint(0, y.size, y.size)
    sizes = np.bincount(y[drawn], minlength=y.max() + 1)
    balance = y.size / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
    return np.bincount(drawn, minlength=y.size) * balance[y]


@dataclass(frozen=True, eq=False)
class BalancedForest:
    trees: list[DecisionTreeClassifier]

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        y: np.ndarray,
        n_trees: int,
        min_samples_leaf: int,
        random_state: int,
        n_jobs: int,
    ) -> Self:
        """`values` are finite, and `y` numbers the classes from 0."""
        values = np.asfortranarray(values, np.float32)
        # Only the legacy generator gives scikit-learn's draws.
        seeds = np.random.RandomState(random_state).randint(np.iinfo(np.int32).max, size=n_trees)

        def grow(span: slice) -> list[DecisionTreeClassifier]:
            rng, trees = np.random.RandomState(), []
            for seed in seeds[span]:
                checkpoint()
                rng.seed(seed)
                weights = _bootstrap_weights(y, rng)
                rng.seed(seed)
                tree = DecisionTreeClassifier(
                    min_samples_leaf=min_samples_leaf, max_features="sqrt", random_state=rng
                )
                with config_context(assume_finite=True, skip_parameter_validation=True):
                    trees.append(tree.fit(values, y, weights, check_input=False))
            return trees

        return cls(list(chain(*thread_map(grow, spans(n_trees, _TREES_A_TASK), n_jobs))))

    def predict_proba(self, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values, np.float32)
        votes = (tree.predict_proba(values, check_input=False) for tree in self.trees)
        return np.asarray(sum(votes)) / len(self.trees)
