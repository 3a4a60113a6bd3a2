"""One view for every kind of sequence input."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from q2_types import feature_data, per_sample_sequences

from ...sequences.source import SequenceSource
from ...support.errors import examples, require
from ..record_format import transformer

_IMPORT_AGAIN = (
    "List each file once, with no spaces after the commas and no '#' in an id, and import the "
    "reads again."
)


def _features(directory: Any) -> SequenceSource:
    return SequenceSource(features=Path(directory.path, directory.file.pathspec))


def _pooled_reads(directory: Any) -> SequenceSource:
    return SequenceSource(pooled_reads=Path(directory.path, directory.file.pathspec))


def _contigs(directory: Any) -> SequenceSource:
    files = directory.sample_dict()
    return SequenceSource(contigs={sample: (Path(path),) for sample, path in files.items()})


def _fastq(directory: Any) -> SequenceSource:
    try:
        manifest = directory.manifest.view(pd.DataFrame)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"QIIME 2 cannot read the MANIFEST of these reads ({error}). {_IMPORT_AGAIN}"
        ) from error
    files = {}
    for sample, row in manifest.iterrows():
        paths = tuple(map(Path, row.dropna()))
        # The view takes an id such as NA for a missing one, but the file's name begins with it.
        files[paths[0].name.rsplit("_", 4)[0] if pd.isna(sample) else sample] = paths
    listed = Counter(path.name for paths in files.values() for path in paths)
    present = Counter(path.name for path in Path(directory.path).glob("*.fastq.gz"))
    faults = sorted(name for name in listed | present if listed[name] != present[name])
    require(
        not faults,
        f"The MANIFEST of these reads does not match their files ({examples(map(repr, faults))}). "
        + _IMPORT_AGAIN,
    )
    return SequenceSource(fastq=dict(sorted(files.items())))


for source, function in {
    feature_data.DNASequencesDirectoryFormat: _features,
    feature_data.RNASequencesDirectoryFormat: _features,
    feature_data.AlignedDNASequencesDirectoryFormat: _features,
    feature_data.AlignedRNASequencesDirectoryFormat: _features,
    per_sample_sequences.ContigSequencesDirFmt: _contigs,
    per_sample_sequences.QIIME1DemuxDirFmt: _pooled_reads,
    per_sample_sequences.SingleLanePerSampleSingleEndFastqDirFmt: _fastq,
    per_sample_sequences.SingleLanePerSamplePairedEndFastqDirFmt: _fastq,
}.items():
    transformer(source, SequenceSource, function)

# Older releases of q2-types lack DADA2's unmerged pairs. Like an N, their space ends every k-mer.
if hasattr(feature_data, "LinkedDNASequencesDirectoryFormat"):
    transformer(feature_data.LinkedDNASequencesDirectoryFormat, SequenceSource, _features)
