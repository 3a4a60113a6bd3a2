"""The k-mers that the stored model relies on most, and where they lie in the sequences."""

import numpy as np
import pandas as pd

from ..representations.embedded import EmbeddedKmers
from ..representations.kmers import Kmers
from ..sequences.batch import reverse_complement
from ..skipgram.packaged import packaged_model
from .attribution import Attribution, lead_over_rest

# A k-mer is looked for in this many of the most abundant sequences that count it.
_SEARCHED = 200


def _places(
    attribution: Attribution, kmer: str, abundance: np.ndarray
) -> list[tuple[str, int, int, float]]:
    """The first position (from 1) of a k-mer, or else of its other strand, in each sequence."""
    rows = np.flatnonzero(abundance)
    rows = rows[np.argsort(-abundance[rows], kind="stable")[:_SEARCHED]]
    strands = kmer.encode(), reverse_complement(kmer.encode())
    texts = attribution.table.sequences.batch.take(rows).texts()
    return [
        (kmer, int(row), position, abundance[row])
        for row, text in zip(rows, texts, strict=True)
        if (position := text.find(strands[0]) + 1 or text.find(strands[1]) + 1)
    ]


def top_kmers(attribution: Attribution, most: int) -> dict[str, pd.DataFrame]:
    """For each target, each representation's k-mers that raise its score most by their abundance.

    There is a row for each `sequence` that has the `kmer`, with its `position` and `abundance`.
    """
    contrasts = attribution.contrasts
    found: dict[str, list[tuple]] = {}
    counts = attribution.table.counts[contrasts.rows]
    for part, profiles in attribution.explainer.parts(contrasts.rows):
        source = part.representation
        if isinstance(source, EmbeddedKmers):
            names = (source.model or packaged_model()).kmers
            coefficients = source.loadings() @ part.coefficients
        elif isinstance(source, Kmers):
            names, coefficients = source.names(), part.coefficients
        else:
            continue
        if attribution.classes:
            coefficients = coefficients - coefficients.mean(axis=1, keepdims=True)
        units = source.units(profiles)
        values = source.scale(source.totals(profiles, units), profiles.reads, profiles.depth)
        units = units.tocsc()
        for name, weights in contrasts.weights.items():
            score, factor = lead_over_rest(attribution.classes, name)
            effect = factor * (weights @ values).clip(0) * coefficients[:, score]
            inside = (weights.clip(0) / counts.sum(axis=1)) @ counts
            for unit in np.argsort(-effect, kind="stable")[: min(most, np.sum(effect > 0))]:
                abundance = inside * (units[:, [unit]].toarray()[:, 0] > 0)
                places = _places(attribution, names[unit], abundance)
                found.setdefault(name, []).extend((*place, effect[unit]) for place in places)

    columns = ["kmer", "sequence", "position", "abundance", "effect"]
    return {name: pd.DataFrame(rows, columns=columns) for name, rows in found.items() if rows}
