"""Samples from files and frames, for use without QIIME 2."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from ..support.errors import examples, require
from ..support.joins import require_unique
from .batch import NamedSequences, SequenceBatch
from .count_tables import read_hdf5
from .opening import open_reads
from .reading import FASTA_SUFFIXES, read_features
from .samples import ReadSamples, Samples, TableSamples, join_table
from .source import SequenceSource

type FilePath = str | PathLike[str]

_SUFFIXES = (".fastq", ".fq", *FASTA_SUFFIXES)
_CASAVA = re.compile(r"(?P<sample>.+)_[^_]+_L\d{3}_R(?P<mate>\d)_001")
_MATE = re.compile(r"(?P<sample>.+?)(_S\d+(?=_R\d_001))?[._]R(?P<mate>\d)(_001)?")
_INDEX_READS = re.compile(r"_I[12]_001\.")
# IUPAC codes, the gaps of an alignment, and the space between unmerged mates.
_DNA_LETTERS = b"ACGTURYSWKMBDHVNacgturyswkmbdhvn-. "
_BY_HAND = "Name the samples yourself, as {sample: path} or {sample: (forward, reverse)}."


def join_biom(table: biom.Table, sequences: NamedSequences) -> TableSamples:
    samples, features = (table.ids(axis).tolist() for axis in ("sample", "observation"))
    return join_table(samples, features, table.matrix_data.T, sequences)


def read_table(biom_path: FilePath, fasta_path: FilePath) -> TableSamples:
    """The samples of a BIOM table, in its order, with their features' sequences matched by id."""
    try:
        table = (read_hdf5 if h5py.is_hdf5(biom_path) else biom.load_table)(str(biom_path))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{biom_path} cannot be read as a BIOM table ({error}). Export an artifact first, with "
            "`qiime tools export`; read any other table with pandas, and pass the frame."
        ) from error
    return join_biom(table, read_features(Path(fasta_path)))


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _files_in(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.iterdir()
        if path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and not path.name.startswith(".")
        and not _INDEX_READS.search(path.name)
    ]


def _by_sample(paths: list[Path]) -> dict[str, list[Path]]:
    """Files grouped by the sample in their names, the forward reads first."""
    stems = set(map(_stem, paths))
    doubtful = sorted(
        stem
        for stem in stems
        if stem.endswith("_1") and f"{stem[:-1]}2" in stems and f"{stem[:-1]}3" not in stems
    )
    require(
        not doubtful,
        f"Files that end in _1 and _2 may be one pair or two samples ({examples(doubtful)}). "
        + _BY_HAND,
    )
    found = defaultdict(list)
    for path in paths:
        name = _CASAVA.fullmatch(_stem(path)) or _MATE.fullmatch(_stem(path))
        sample, mate = (name["sample"], name["mate"]) if name else (_stem(path), "")
        found[sample].append((mate, path))
    unclear = [
        sample
        for sample, files in found.items()
        if len(files) > 1 and sorted(mate for mate, _ in files) != ["1", "2"]
    ]
    require(
        not unclear,
        f"Some samples have several files that are not one R1 and one R2 ({examples(unclear)}). "
        f"If they are lanes, join them with `cat`. Otherwise: {_BY_HAND}",
    )
    return {sample: [path for _, path in sorted(files)] for sample, files in found.items()}


def _as_paths(given: FilePath | Iterable[FilePath]) -> list[Path]:
    names = [given] if isinstance(given, str | PathLike) else given
    return [Path(name).expanduser().absolute() for name in names]


def read_reads(
    source: FilePath | Iterable[FilePath] | Mapping[str, FilePath | Iterable[FilePath]],
) -> ReadSamples:
    """Samples of FASTQ or FASTA files, plain or gzipped, which are read when they are needed.

    `source` is a folder, some paths, or a mapping from each sample to its file or pair of files.
    The samples of a folder are in order of id, and the others in the order given.
    """
    if isinstance(source, Mapping):
        files = {str(sample): _as_paths(given) for sample, given in source.items()}
    elif len(paths := _as_paths(source)) == 1 and paths[0].is_dir():
        files = dict(sorted(_by_sample(_files_in(paths[0])).items()))
    else:
        files = _by_sample(paths)
    require(files, f"There are no files of reads ({', '.join(_SUFFIXES)}, or .gz) in {source}.")
    odd = [sample for sample, own in files.items() if len(own) not in (1, 2)]
    require(not odd, f"A sample needs one file, or two for paired reads ({examples(odd)}).")
    every = [path for own in files.values() for path in own]
    absent = [path for path in every if not path.is_file()]
    require(not absent, f"These files do not exist: {examples(absent)}.")
    require_unique(map(str, every), "the files")
    samples = open_reads(SequenceSource(fastq={name: tuple(own) for name, own in files.items()}))
    return samples.take(pd.Index(samples.ids).get_indexer(list(files)))


def _is_dna(name: object) -> bool:
    return isinstance(name, str) and bool(name) and not name.encode().translate(None, _DNA_LETTERS)


def _counts_of(frame: pd.DataFrame) -> sparse.csr_array:
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    text = frame.select_dtypes(exclude=["number", "bool"]).columns
    require(text.empty, f"These columns do not hold numbers: {examples(text)}. Pass only counts.")
    values = frame.to_numpy()
    # pandas' nullable columns come as objects.
    if values.dtype == object:
        values = frame.to_numpy(float, na_value=np.nan)
    return sparse.csr_array(values)


def as_samples(data: Samples | pd.DataFrame) -> Samples:
    """Samples as they are, or those of a frame of counts whose column names are the sequences."""
    if isinstance(data, Samples):
        return data
    if not isinstance(data, pd.DataFrame):
        raise TypeError(
            f"A {type(data).__name__} has no sequences. Pass the result of read_table or "
            "read_reads, or a DataFrame of counts whose column names are the DNA sequences."
        )
    require(data.size, "The table is empty.")
    names = tuple(data.columns)
    if foreign := [name for name in names if not _is_dna(name)]:
        advice = (
            "Its row names are, so transpose it."
            if all(map(_is_dna, data.index))
            else "Name each column by its sequence, or use read_table with a FASTA file."
        )
        raise ValueError(
            f"{len(foreign):,} of the frame's {len(names):,} column names are not DNA sequences "
            f"({examples(foreign)}). {advice}"
        )
    require_unique(names, "the frame's columns")
    sequences = NamedSequences(names, SequenceBatch.of(names))
    return join_table(list(map(str, data.index)), names, _counts_of(data), sequences)
