"""One view for every kind of sequence input."""

from pathlib import Path
from typing import Any

import pandas as pd
from q2_types import feature_data, per_sample_sequences

from ...sequences.source import SequenceSource
from ..record_format import transformer


def _features(directory: Any) -> SequenceSource:
    return SequenceSource(features=Path(directory.path, directory.file.pathspec))


def _pooled_reads(directory: Any) -> SequenceSource:
    return SequenceSource(pooled_reads=Path(directory.path, directory.file.pathspec))


def _fastq(directory: Any) -> SequenceSource:
    folder = Path(directory.path)
    # q2-types' own view of the manifest turns ids such as 001 and NA into numbers.
    lines = (folder / "MANIFEST").read_text(encoding="utf-8").splitlines()
    comments = [i for i, line in enumerate(lines) if line.lstrip().startswith("#")]
    manifest = pd.read_csv(folder / "MANIFEST", dtype=str, na_filter=False, skiprows=comments)
    files: dict[str, tuple[Path, ...]] = {}
    for sample, name, _ in manifest.sort_values("direction", kind="stable").to_numpy():
        files[sample] = (*files.get(sample, ()), folder / name)
    return SequenceSource(fastq=files)


for source, function in {
    feature_data.DNASequencesDirectoryFormat: _features,
    feature_data.RNASequencesDirectoryFormat: _features,
    feature_data.AlignedDNASequencesDirectoryFormat: _features,
    feature_data.AlignedRNASequencesDirectoryFormat: _features,
    per_sample_sequences.QIIME1DemuxDirFmt: _pooled_reads,
    per_sample_sequences.SingleLanePerSampleSingleEndFastqDirFmt: _fastq,
    per_sample_sequences.SingleLanePerSamplePairedEndFastqDirFmt: _fastq,
}.items():
    transformer(source, SequenceSource, function)
