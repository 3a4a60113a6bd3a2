"""Feature tables on their way in and out."""

from pathlib import Path

import biom
import h5py
from q2_types.feature_table import BIOMV210DirFmt
from scipy import sparse

from ...features.records import FeatureMatrix, count_matrix
from ..record_format import transformer


class CountTable(biom.Table):
    """The view of a table that has only its ids and counts.

    biom's own reader fails on ids with accents in the version that QIIME 2 2022.11 has.
    """


def _read(stored: BIOMV210DirFmt) -> tuple[list[str], list[str], sparse.csr_matrix]:
    """The samples, the features, and the counts of samples by features."""
    with h5py.File(Path(stored.path, stored.file.pathspec)) as file:
        samples, features = (
            [name.decode() for name in file[f"{axis}/ids"][:]] for axis in ("sample", "observation")
        )
        arrays = tuple(file[f"sample/matrix/{name}"][:] for name in ("data", "indices", "indptr"))
    counts = sparse.csr_matrix(arrays, shape=(len(samples), len(features)))
    counts.check_format()
    return samples, features, counts


def _table(stored: BIOMV210DirFmt) -> CountTable:
    samples, features, counts = _read(stored)
    return CountTable(counts.T, features, samples)


def _matrix(stored: BIOMV210DirFmt) -> FeatureMatrix:
    samples, features, counts = _read(stored)
    return count_matrix(tuple(samples), tuple(features), counts)


def biom_table(matrix: FeatureMatrix) -> biom.Table:
    return biom.Table(matrix.values.T, list(matrix.names), list(matrix.ids))


transformer(BIOMV210DirFmt, CountTable, _table)
transformer(BIOMV210DirFmt, FeatureMatrix, _matrix)
