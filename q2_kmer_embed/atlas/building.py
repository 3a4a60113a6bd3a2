"""Making an atlas from reference sequences."""

import lzma

import numpy as np
import pandas as pd

from ..sequences.batch import NamedSequences
from ..support.errors import examples, require
from ..support.joins import match_ids, require_unique
from ..support.memory import require_memory
from ..support.progress import progress
from ..support.threads import spans
from .records import Atlas

# Longer than a whole ribosomal operon, and far shorter than a genome.
MAX_GENE_LENGTH = 20_000
# Relatives lie together, so a short memory and a shallow search find nearly all repeats.
QUICK = {"preset": 1, "nice_len": 273, "depth": 16}


def _checked_lineages(lineages: pd.Series, ids: tuple[str, ...]) -> list[str]:
    require_unique(lineages.index, "the taxonomy")
    advice = "Pass this reference's taxonomy, or filter the sequences to it."
    rows = match_ids(ids, lineages.index.tolist(), "sequences", "the taxonomy", advice)
    found = lineages.iloc[rows].fillna("")
    return ["; ".join(map(str.strip, text.strip("; ").split(";"))) for text in found]


def _check_lengths(sequences: NamedSequences) -> None:
    too_long = np.flatnonzero(sequences.batch.lengths > MAX_GENE_LENGTH)
    require(
        not too_long.size,
        f"{too_long.size:,} sequences have over {MAX_GENE_LENGTH:,} bases (such as "
        f"{examples(sequences.ids[row] for row in too_long)}). An atlas holds the genes of one "
        "marker, so extract those from genomes or contigs first.",
    )


def _compress(texts: list[bytes], settings: dict[str, int]) -> np.ndarray:
    compressor = lzma.LZMACompressor(filters=[{"id": lzma.FILTER_LZMA2, **settings}])
    pieces = spans(len(texts), 256)
    parts = [
        compressor.compress(b"".join(texts[piece]))
        for piece in progress(pieces, "Compressing", len(pieces), "batch")
    ]
    return np.frombuffer(b"".join([*parts, compressor.flush()]), np.uint8)


def build_atlas(
    sequences: NamedSequences,
    lineages: pd.Series | None = None,
    compression: dict[str, int] = QUICK,
) -> Atlas:
    """The atlas of these genes, whatever their order. `lineages` has a string for each id."""
    _check_lengths(sequences)
    ids = sequences.ids
    names = [""] * len(ids) if lineages is None else _checked_lineages(lineages, ids)
    require_memory(
        2 * sequences.batch.lengths.sum(),
        f"An atlas of {len(ids):,} genes",
        "Use a reference that is clustered, such as at 99%.",
    )
    texts = sequences.batch.texts()
    order = sorted(range(len(ids)), key=lambda row: (names[row].split("; "), texts[row], ids[row]))
    taxon_rows, taxa = pd.factorize(np.array(names, object)[order])
    return Atlas(
        ids=tuple(ids[row] for row in order),
        lengths=sequences.batch.lengths[order].astype(np.uint32),
        compressed=_compress([texts[row] for row in order], compression),
        taxa=() if lineages is None else tuple(taxa),
        taxon_rows=None if lineages is None else taxon_rows.astype(np.uint32),
    )
