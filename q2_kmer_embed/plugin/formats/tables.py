"""Feature tables on their way in and out."""

from dataclasses import replace
from typing import Any

import biom
import pandas as pd
from q2_types.feature_table import BIOMV210DirFmt, BIOMV210Format
from scipy import sparse

from ...representations.records import FeatureMatrix, count_matrix
from ...sequences.count_tables import CountTable, read_hdf5
from ..record_format import transformer

# A table's protocol travels as BIOM metadata.
_NOTED = ["reads", "read_length", "counted_length"]


def _table(stored: Any) -> CountTable:
    return read_hdf5(str(stored.file.view(BIOMV210Format)), _NOTED)


def _matrix(stored: Any) -> FeatureMatrix:
    table = _table(stored)
    samples, features = (tuple(table.ids(axis).tolist()) for axis in ("sample", "observation"))
    matrix = count_matrix(samples, features, table.matrix_data.T)
    noted = pd.DataFrame(list(map(dict, table.metadata() or ())))
    if not set(_NOTED) <= set(noted):
        return matrix
    protocol = noted[_NOTED].set_axis(samples).apply(pd.to_numeric, errors="coerce")
    return replace(matrix, protocol=protocol)


def biom_table(matrix: FeatureMatrix) -> biom.Table:
    # biom takes sparse matrices, but not sparse arrays.
    return biom.Table(sparse.csr_matrix(matrix.values.T), list(matrix.names), list(matrix.ids))


def biom_file(counts: FeatureMatrix) -> BIOMV210Format:
    """The table with its protocol, which QIIME 2's own writer would drop."""
    table, written = biom_table(counts), BIOMV210Format()
    if counts.protocol is not None:
        table.add_metadata(counts.protocol.loc[list(counts.ids), _NOTED].to_dict("index"))
    with written.open() as file:
        table.to_hdf5(file, generated_by="q2-kmer-embed")
    return written


transformer(BIOMV210DirFmt, CountTable, _table)
transformer(BIOMV210DirFmt, FeatureMatrix, _matrix)
