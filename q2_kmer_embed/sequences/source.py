"""Where the sequences of an input lie, before any is read."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class SequenceSource:
    """Exactly one of: a FASTA of features, a QIIME 1 FASTA, or reads or contigs by sample."""

    features: Path | None = None
    pooled_reads: Path | None = None
    fastq: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    contigs: dict[str, tuple[Path, ...]] = field(default_factory=dict)
