"""Sequences on their way out."""

from collections.abc import Iterable

from q2_types.feature_data import DNAFASTAFormat


def fasta(ids: Iterable[str], sequences: Iterable[str]) -> DNAFASTAFormat:
    written = DNAFASTAFormat()
    with written.open() as file:
        for name, sequence in zip(ids, sequences, strict=True):
            file.write(f">{name}\n{sequence}\n")
    return written
