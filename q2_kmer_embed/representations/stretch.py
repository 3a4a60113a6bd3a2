"""The stretch of the gene that samples have in common, so that trimming is no feature."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.batch import SequenceBatch
from .gene_map import GeneMap, Located, Stretch

# A sample covers a position if this fraction of its placed reads do; a mate is half of them.
_COVERING = 1 / 3
# So few samples may fall short of the stretch, and so few sequences of either end of it.
ODD_SAMPLES, _RAGGED = 0.02, 0.005
# A span shorter than this tells too few organisms apart to be worth a model.
SHORTEST_SPAN = 40
# Stretches for new samples end on a grid, so that a cohort needs few models.
_GRID = 10
# Barcodes, spacers and primers are looked for in this many bases at an end, a few at a time, in
# this many of the most abundant sequences.
_TAG_BASES, _TAG_STEP, _TAG_SEQUENCES = 32, 4, 500
# Cutting off a barcode more than doubles the pairs of samples that share a sequence.
_TAG_GAIN = 2


def coverage(counts: sparse.csr_array, located: Located, length: int) -> np.ndarray:
    """Whether each sample (rows) covers each position of a map of this length."""
    from .anchoring import covered_positions

    starts, stops = (np.clip(ends, 0, length) for ends in located.spans)
    least = _COVERING * (counts @ located.placed)
    return covered_positions(counts, starts, stops, np.where(least > 0, least, np.inf), length)


def spans_of(covered: np.ndarray) -> Stretch:
    """The runs of covered positions."""
    edges = np.flatnonzero(np.diff(covered, prepend=False, append=False))
    return tuple((start, stop) for start, stop in edges.reshape(-1, 2).tolist())


def bases_in(stretch: Stretch) -> int:
    return sum(stop - start for start, stop in stretch)


def _worthwhile(spans: list[tuple[int, int]]) -> Stretch:
    return tuple((int(start), int(stop)) for start, stop in spans if stop - start >= SHORTEST_SPAN)


def _ragged_depth(shortfalls: np.ndarray, weights: np.ndarray, reach: int) -> int:
    """How far into a span nearly all sequences reach; those beyond `reach` are mere fragments."""
    near = (shortfalls <= reach) & (weights > 0)
    if not near.any():
        return 0
    depth = np.quantile(shortfalls[near], 1 - _RAGGED, weights=weights[near], method="inverted_cdf")
    return max(0, int(depth))


def shared_stretch(
    covered: np.ndarray, located: Located, prevalence: np.ndarray, margin: int
) -> Stretch:
    """What nearly all samples cover, less a margin at either end.

    Insertions leave reads of one length at different positions, so each end moves in to where
    nearly every sequence still reaches. The more samples share one, the more it could give away.
    """
    starts, stops = located.spans
    spans = []
    for start, stop in spans_of(covered.mean(axis=0) >= 1 - ODD_SAMPLES):
        weights, reach = prevalence**2.0 * ((starts < stop) & (stops > start)), (stop - start) // 6
        late = _ragged_depth(starts - start, weights, reach)
        early = _ragged_depth(stop - stops, weights, reach)
        spans.append((start + late + margin, stop - early - margin))
    return _worthwhile(spans)


def covered_part(stretch: Stretch, covered: np.ndarray, margin: int) -> Stretch:
    """The part of a stretch that one sample covers; an end that it reaches stays where it is."""
    spans = []
    for start, stop in stretch:
        for first, last in spans_of(covered[start:stop]):
            late = -(-(first + margin) // _GRID) * _GRID if first else 0
            early = (
                -(-(stop - start - last + margin) // _GRID) * _GRID if start + last < stop else 0
            )
            spans.append((start + late, stop - early))
    return _worthwhile(spans)


def _inset(stretch: Stretch, insets: np.ndarray) -> Stretch:
    spans = np.array(stretch) + insets.reshape(-1, 2) * [1, -1]
    return tuple(map(tuple, spans.tolist()))


def without_tags(
    stretch: Stretch, counts: sparse.csr_array, batch: SequenceBatch, gene_map: GeneMap
) -> Stretch:
    """The stretch less the ends that differ from sample to sample, as inline barcodes do.

    Such an end shows by how many more samples have the same sequences once it is cut off. Cutting
    off sequencing errors would look the same, so a sequence must be in a sample twice to count.
    """
    from ..sequences.digests import digests

    chosen = np.argsort(-counts.sum(axis=0), kind="stable")[:_TAG_SEQUENCES]
    counts, located = counts[:, chosen] > 1, gene_map.locate(batch.take(chosen))

    def sharing(insets: np.ndarray) -> float:
        cut = located.cut(_inset(stretch, insets))
        same, rows = pd.factorize(digests(cut))[0], np.arange(len(cut) + 1)
        merging = sparse.csr_array(((cut.lengths > 0).astype(float), same, rows))
        samples_with = np.bincount((counts @ merging).indices)
        return float(samples_with @ (samples_with - 1.0))

    insets = np.repeat([min(_TAG_BASES, (stop - start) // 4) for start, stop in stretch], 2)
    most = sharing(insets)
    if most <= _TAG_GAIN * sharing(0 * insets):
        return stretch
    for end in range(insets.size):
        while insets[end] >= _TAG_STEP:
            trial = insets - _TAG_STEP * (np.arange(insets.size) == end)
            if _TAG_GAIN * sharing(trial) < most:
                break
            insets = trial
    # The last base of a barcode divides the samples too little to show.
    return _inset(stretch, insets + _TAG_STEP * (insets >= _TAG_STEP))
