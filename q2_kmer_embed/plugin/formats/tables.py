"""Feature tables on their way in and out."""

from typing import Any

import biom
from q2_types.feature_table import BIOMV210DirFmt, BIOMV210Format
from scipy import sparse

from ...representations.records import FeatureMatrix, count_matrix
from ..record_format import transformer


def _matrix(stored: Any) -> FeatureMatrix:
    table = stored.file.view(BIOMV210Format).view(biom.Table)
    samples, features = (tuple(table.ids(axis).tolist()) for axis in ("sample", "observation"))
    return count_matrix(samples, features, table.matrix_data.T)


def biom_table(matrix: FeatureMatrix) -> biom.Table:
    # biom takes sparse matrices, but not sparse arrays.
    return biom.Table(sparse.csr_matrix(matrix.values.T), list(matrix.names), list(matrix.ids))


transformer(BIOMV210DirFmt, FeatureMatrix, _matrix)
