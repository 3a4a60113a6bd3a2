"""What the blend is compared with on the same folds, and the table of that comparison."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from ...evaluation.design import Labels
from ...evaluation.measures import measure
from ...models.calibration import softmax
from ...models.folds import Split, inner_folds
from ...models.predictions import prediction_table
from ...models.weights import class_weights
from ...representations.ico import compute_ico
from ...sequences.counts import present_columns
from ...support.threads import checkpoint
from .blend import RIDGE_FOLDS
from .members import fit_ridge
from .profiles import Profiles
from .records import DEPTH, FOREST, ICO
from .stacking import to_log_odds

ICO_KMER_SIZE = 6
TREES = 100


class Controls:
    """ICO features, sequencing depth alone, and q2-sample-classifier's default forest."""

    def __init__(self, profiles: Profiles, labels: Labels, random_state: int, n_jobs: int) -> None:
        self._labels, self._random_state = labels, random_state
        self._counts = profiles.table.counts
        depth = np.log(profiles.reads, dtype=np.float32)
        self._values = {
            ICO: compute_ico(profiles.samples, ICO_KMER_SIZE, n_jobs=n_jobs)[0].vectors,
            # With the square, a class may also lie between two others, or be the more varied.
            DEPTH: np.column_stack([depth, (depth - np.log(np.float32(1e4))) ** 2]),
        }

    def probabilities(self, split: Split) -> dict[str, np.ndarray]:
        train, test = split
        y, found = self._labels.y[train], {}
        splits = inner_folds(y, self._labels.groups[train], RIDGE_FOLDS, self._random_state)
        for name, values in self._values.items():
            centre = class_weights(y).astype(np.float32) @ values[train]
            ridge = fit_ridge(values[train] - centre, y, splits, power=1)
            matrix, offsets = to_log_odds(ridge.held_out, y)
            found[name] = softmax((values[test] - centre) @ ridge.coefficients @ matrix + offsets)
        counts = self._counts[:, present_columns(self._counts[train])]
        counts = sparse.csr_array(
            (counts.data, counts.indices.astype("i4"), counts.indptr.astype("i4")), counts.shape
        )
        training = counts[train].tocsc()
        # Grown in steps for the sake of Ctrl-C, which gives the same trees.
        forest = RandomForestClassifier(warm_start=True, random_state=self._random_state)
        for trees in range(20, TREES + 1, 20):
            checkpoint()
            forest.set_params(n_estimators=trees).fit(training, y)
        found[FOREST] = forest.predict_proba(counts[test])
        return found


def comparison_table(
    probabilities: Mapping[str, np.ndarray], labels: Labels, validated: pd.DataFrame
) -> pd.DataFrame:
    """The measures of each model's out-of-fold probabilities, for the samples of `validated`."""
    rows = {}
    for name, found in probabilities.items():
        metrics = measure(validated.assign(**prediction_table(labels.ids, labels.classes, found)))
        rows[name] = {
            "auc": metrics.auc,
            "balanced_accuracy": metrics.balanced_accuracy,
            "low": metrics.interval[0],
            "high": metrics.interval[1],
            "precision": metrics.per_class["precision"].mean(),
            "f1": metrics.per_class["f1"].mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
