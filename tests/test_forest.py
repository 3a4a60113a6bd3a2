"""The careful forest is scikit-learn's, and folds use every thread."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.forest import BalancedForest
from q2_kmer_embed.evaluation.validation import cross_predict, splits_of


# Many draws lack the class of one sample.
@pytest.mark.parametrize("sizes", [(50, 20), (30, 1, 25, 8), (30, 20, 1)])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_forest_predicts_as_scikit_learns(sizes, n_jobs):
    rng = np.random.default_rng(len(sizes))
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values, new = rng.random((2, y.size, 30)) * (rng.random((2, y.size, 30)) < 0.4)
    oracle = RandomForestClassifier(
        25, min_samples_leaf=3, class_weight="balanced_subsample", random_state=7
    )
    forest = BalancedForest.fit(values, y, 25, 3, 7, n_jobs)
    np.testing.assert_allclose(forest.predict_proba(new), oracle.fit(values, y).predict_proba(new))


@pytest.mark.parametrize(
    ("n_jobs", "expected"),
    [(1, [1] * 5), (2, [1, 1, 1, 1, 2]), (3, [1] * 5), (5, [1] * 5), (16, [3] * 5)],
)
def test_the_last_folds_share_the_threads_that_would_be_idle(n_jobs, expected):
    ids = tuple(f"s{i:02}" for i in range(20))
    design = DesignColumns(pd.Series(["a", "b"] * 10, ids, name="label")).match(ids)

    class Threads:
        def fit(self, rows, target, n_jobs):
            return n_jobs

        def predict(self, model, rows):
            return pd.DataFrame({"threads": model}, [ids[row] for row in rows])

    splits = splits_of(design, 5, 0)
    table = cross_predict(Threads(), design, splits, n_jobs)
    assert [table["threads"].iloc[test].max() for _, test in splits] == expected
