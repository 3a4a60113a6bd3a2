"""The sequences, taxa and k-mers that drive each class, and where those k-mers lie.

The effect of an item on a class is its mean contribution to that class's score in the class's own
samples, less that in the samples of the other classes, which weigh the same. Only differences
between scores matter, so contributions are first centred over the classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.batch import SequenceBatch
from ..sequences.codes import encode, other_strand
from ..sequences.scan import scan
from .attribution import Attribution
from .terms import Terms

# K-mers are looked for in a class's most abundant sequences, up to this many bases.
_SEARCHED_BASES = 1 << 21


@dataclass(frozen=True, eq=False)
class Drivers:
    """Frames of items by classes: the `effect`, and the mean abundance `inside` and `outside`."""

    effect: pd.DataFrame
    inside: pd.DataFrame
    outside: pd.DataFrame

    def grouped(self, labels: pd.Series | pd.Index) -> "Drivers":
        frames = (self.effect, self.inside, self.outside)
        return Drivers(*(frame.groupby(np.asarray(labels), sort=False).sum() for frame in frames))

    def top(self, name: str, most: int) -> pd.DataFrame:
        """The items that favour a class most by being abundant in it, then by being scarce."""
        effect, inside, outside = self.effect[name], self.inside[name], self.outside[name]
        enriched = inside > outside
        sides = (effect[(effect > 0) & side].nlargest(most) for side in (enriched, ~enriched))
        top = pd.concat(sides).to_frame("effect")
        return top.assign(enriched=enriched, in_class=inside, in_other_classes=outside)


def _drivers(
    attribution: Attribution, items: Sequence[str], effect: np.ndarray, means: np.ndarray
) -> Drivers:
    """From arrays of classes by items, for the classes that have samples."""
    present = np.unique(attribution.labels)
    effect, means = effect[present], means[present]
    outside = (means.sum(axis=0) - means) / max(1, len(present) - 1)
    index, names = pd.Index(items), [attribution.classes[i] for i in present]
    return Drivers(*(pd.DataFrame(part.T, index, names) for part in (effect, means, outside)))


def _contrast(attribution: Attribution) -> np.ndarray:
    """The weight of each class's mean (columns) in the effect on each class (rows)."""
    n_classes = len(attribution.classes)
    others = max(1, len(np.unique(attribution.labels)) - 1)
    return np.where(np.eye(n_classes, dtype=bool), 1, -1 / others)


def sequence_drivers(attribution: Attribution) -> Drivers:
    """Abundance here is the mean share of a sample's reads."""
    counts, labels = attribution.table.counts, attribution.labels
    lengths, (n_samples, n_sequences) = np.diff(counts.indptr), counts.shape
    weights = 1 / np.bincount(labels)[labels]
    centre = attribution.contributions.mean(axis=1)
    effect = [
        np.bincount(
            counts.indices,
            (column - centre) * np.repeat(contrast[labels] * weights, lengths),
            n_sequences,
        )
        for column, contrast in zip(
            attribution.contributions.T, _contrast(attribution), strict=True
        )
    ]
    averaging = sparse.csr_array(
        (weights / counts.sum(axis=1), (labels, np.arange(n_samples))),
        shape=(len(effect), n_samples),
    )
    means = (averaging @ counts).toarray()
    return _drivers(attribution, attribution.table.sequences.ids, np.array(effect), means)


def kmer_drivers(attribution: Attribution) -> Drivers | None:
    """Abundance here is the value that the classifier sees; None if it uses no k-mers."""
    kmers: list[str] = []
    effects, all_means = [], []
    for terms, means in zip(attribution.blocks, attribution.unit_means, strict=True):
        if terms.kmers is not None:
            centred = terms.weights.T - terms.weights.mean(axis=1)
            effects.append(_contrast(attribution) @ means * centred)
            all_means.append(means)
            kmers += terms.kmers
    if not kmers:
        return None
    drivers = _drivers(attribution, kmers, np.hstack(effects), np.hstack(all_means))
    return drivers.grouped(drivers.effect.index) if len(effects) > 1 else drivers


class KmerFinder:
    """Finds k-mers in sequences, on the strand on which one block of a classifier counts them."""

    def __init__(self, terms: Terms, kmers: Sequence[str]) -> None:
        self.terms, self.kmers, self.k = terms, pd.Index(kmers), len(kmers[0])
        self.codes = encode(kmers, self.k)

    def find(self, batch: SequenceBatch, kmers: pd.Index) -> pd.DataFrame:
        """The `sequence` and `position` (from 1) of each occurrence of each `kmer`."""
        units = self.kmers.get_indexer(kmers)
        codes, offsets = scan(batch, self.k)
        counted = self.terms.count(batch)[:, units].toarray()
        strands, errors = [], []
        for wanted in (self.codes[units], other_strand(self.codes[units], self.k)):
            which = pd.Index(wanted).get_indexer(codes)
            hits = np.flatnonzero(which >= 0)
            rows = np.searchsorted(offsets, hits, side="right") - 1
            found = np.zeros_like(counted)
            np.add.at(found, (rows, which[hits]), 1)
            errors.append(np.abs(found - counted).sum(axis=1))
            columns = {"sequence": rows, "position": hits - offsets[rows] + 1}
            strands.append(pd.DataFrame({"kmer": kmers[which[hits]], **columns}))
        forward, reverse = strands
        if self.terms.merges_strands:
            return pd.concat(strands).drop_duplicates()
        # The classifier turned the sequences whose counts are those of their other strand.
        turned = errors[1] < errors[0]
        reverse["position"] = np.diff(offsets)[reverse["sequence"]] + 1 - reverse["position"]
        kept = [forward[~turned[forward["sequence"]]], reverse[turned[reverse["sequence"]]]]
        return pd.concat(kept)


def locate_kmers(
    finders: Sequence[KmerFinder], batch: SequenceBatch, abundances: np.ndarray, kmers: pd.Index
) -> pd.DataFrame:
    """The occurrences of k-mers in the most abundant sequences, each with its `abundance`."""
    order = np.argsort(-abundances, kind="stable")[: np.count_nonzero(abundances)]
    order = order[: np.searchsorted(np.cumsum(batch.lengths[order]), _SEARCHED_BASES) + 1]
    parts = []
    for finder in finders:
        own = kmers[finder.kmers.get_indexer(kmers) >= 0]
        if len(own):
            parts.append(finder.find(batch.take(order), own))
            kmers = kmers.difference(own)
    found = pd.concat(parts, ignore_index=True)
    rows = order[found["sequence"]]
    return found.assign(sequence=rows, abundance=abundances[rows])
