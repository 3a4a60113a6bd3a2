"""Any features as points, with counts transformed as they are for the learners."""

import numpy as np
from scipy import sparse

from ..representations.records import FeatureMatrix
from ..representations.transforms import transform_counts
from ..sequences.counts import present_columns
from .points import Points, plain_points


def feature_points(features: FeatureMatrix, transform: str) -> Points:
    if features.origin is not None:
        return plain_points(features.ids, features.values)
    counts: sparse.csr_array = features.values[:, present_columns(features.values)]
    data, lows = [], []
    # A transform gives all of a sample's zeros its lowest value, so the rest stays sparse.
    for span in plain_points(features.ids, counts).pieces():
        part = counts[span]
        block = transform_counts(part, transform)
        low = block.min(axis=1).astype(np.float64)
        rows = np.repeat(np.arange(len(block)), np.diff(part.indptr))
        data.append(block[rows, part.indices] - low[rows])
        lows.append(low)
    values = sparse.csr_array((np.concatenate(data), counts.indices, counts.indptr), counts.shape)
    return Points(features.ids, values, -np.concatenate(lows))
