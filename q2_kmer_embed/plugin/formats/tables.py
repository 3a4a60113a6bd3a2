"""Feature tables on their way in and out."""

from dataclasses import replace
from typing import Any

import biom
import pandas as pd
from q2_types.feature_table import BIOMV210DirFmt, BIOMV210Format
from scipy import sparse

from ...representations.records import FeatureMatrix, count_matrix
from ..record_format import transformer

# A table's protocol travels as BIOM metadata. A ratio stays true when the table is rarefied.
_NOTED = ["reads_per_count", "read_length", "counted_length"]


def _matrix(stored: Any) -> FeatureMatrix:
    # The view as a table would drop the metadata.
    table = biom.load_table(str(stored.file.view(BIOMV210Format)))
    samples, features = (tuple(table.ids(axis).tolist()) for axis in ("sample", "observation"))
    matrix = count_matrix(samples, features, table.matrix_data.T)
    noted = pd.DataFrame(list(map(dict, table.metadata() or ())))
    if not set(_NOTED) <= set(noted):
        return matrix
    protocol = noted[_NOTED].set_axis(samples).apply(pd.to_numeric, errors="coerce")
    protocol["reads"] = (table.sum("sample") * protocol.pop("reads_per_count")).round(6)
    return replace(matrix, protocol=protocol)


def biom_table(matrix: FeatureMatrix) -> biom.Table:
    noted = None
    if matrix.protocol is not None:
        protocol = matrix.protocol.loc[list(matrix.ids)]
        noted = protocol.assign(reads_per_count=matrix.reads / matrix.depths)[_NOTED]
    # biom takes sparse matrices, but not sparse arrays.
    return biom.Table(
        sparse.csr_matrix(matrix.values.T),
        list(matrix.names),
        list(matrix.ids),
        sample_metadata=None if noted is None else noted.to_dict("records"),
    )


transformer(BIOMV210DirFmt, FeatureMatrix, _matrix)
