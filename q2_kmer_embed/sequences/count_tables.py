"""The ids and counts of a BIOM file.

biom 2.1.17, which QIIME 2 2026.4 ships, fails on an HDF5 file whose ids have accents. From 2.1.18
on, `biom.load_table` can take this module's place.
"""

from collections.abc import Iterable
from os import PathLike

import biom
import h5py
from scipy import sparse


class CountTable(biom.Table):
    """A table without the metadata that no one asked for."""


def read_hdf5(path: str | PathLike[str], sample_metadata: Iterable[str] = ()) -> CountTable:
    with h5py.File(path) as file:
        samples, features = (file[f"{x}/ids"][:] for x in ("sample", "observation"))
        arrays = tuple(file[f"sample/matrix/{x}"][:] for x in ("data", "indices", "indptr"))
        stored = file["sample/metadata"]
        columns = {name: stored[name][:] for name in sample_metadata if name in stored}
    counts = sparse.csr_matrix(arrays, shape=(len(samples), len(features)))
    counts.check_format()
    return CountTable(
        counts.T,
        [name.decode() for name in features],
        [name.decode() for name in samples],
        sample_metadata=[{x: columns[x][row] for x in columns} for row in range(len(samples))],
    )
