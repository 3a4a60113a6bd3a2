"""The kernels behind `gene_map.py`: laying sequences along a gene, and locating others on it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..sequences.batch import SequenceBatch
from ..sequences.sketch import ALL, Sketch, hashed, sketch
from ..sequences.tally import KmerIndex, Tally
from ..support.jit import kernel
from .gene_map import ANCHOR, Anchors, GeneMap

# A third of all k-mers can be anchors.
CEILING = ALL // 3
# Fewer anchors than this may agree by chance. A sequence that extends the map needs more, since
# one false link would bring a whole other region with it.
LEAST_ANCHORS, _LEAST_TO_EXTEND = 3, 8
# Insertions and deletions move an anchor by up to this many bases, plus a tenth of the sequence.
_DRIFT = 20
# The map is made from this many bases of the commonest sequences.
_MAPPED_BASES = 1 << 19
# Each part of the map holds at least this fraction of those sequences, and all parts half.
_LEAST_PART = 0.1
_MOST_PARTS, _GAP_BETWEEN_PARTS = 6, 200


class _Axis(NamedTuple):
    """Each k-mer's position, and its strand: 1, -1, or 0 if it has no position yet."""

    positions: np.ndarray
    strands: np.ndarray


@kernel(inline="always")
def _along(start: int, length: int, direction: int) -> int:
    return start if direction > 0 else length - ANCHOR - start


@kernel()
def _chain(
    kmers: Sketch, i: int, length: int, axis: _Axis, along: np.ndarray, found: np.ndarray
) -> tuple[int, int]:
    """Note the anchors that agree on where sequence `i` lies; give their number and its strand."""
    first, last = kmers.offsets[i], kmers.offsets[i + 1]
    votes = 0
    for j in range(first, last):
        votes += kmers.strands[j] * axis.strands[kmers.codes[j]]
    direction, n = 1 if votes >= 0 else -1, 0
    for step in range(last - first):
        j = first + step if direction > 0 else last - 1 - step
        along[n], found[n] = (
            _along(kmers.starts[j], length, direction),
            axis.positions[kmers.codes[j]],
        )
        n += kmers.strands[j] * axis.strands[kmers.codes[j]] == direction
    if n < LEAST_ANCHORS:
        return 0, direction
    sampled = np.arange(0, n, 1 + n // 8)
    middle = sampled[np.argsort(found[sampled] - along[sampled])[sampled.size // 2]]
    shift, drift = found[middle] - along[middle], _DRIFT + length // 10
    # From a typical anchor outwards, positions must move on. Those of a repeat or of poly-G do not.
    for outwards in (-1, 1):
        reached = found[middle]
        for j in range(middle + outwards, n if outwards > 0 else -1, outwards):
            if (found[j] - reached) * outwards > 0 and abs(found[j] - along[j] - shift) <= drift:
                reached = found[j]
            else:
                along[j] = -1
    kept = 0
    for j in range(n):
        if along[j] >= 0:
            along[kept], found[kept] = along[j], found[j]
            kept += 1
    return kept if kept >= LEAST_ANCHORS else 0, direction


@kernel()
def _grow(
    kmers: Sketch, lengths: np.ndarray, order: np.ndarray, axis: _Axis, placed: np.ndarray
) -> None:
    """Place the sequences that join on to the first; a new k-mer follows the nearest anchor."""
    along, found = np.empty(lengths.max(), np.int32), np.empty(lengths.max(), np.int32)
    for i in np.concatenate((order, order)):
        if placed[i]:
            continue
        first, last = kmers.offsets[i], kmers.offsets[i + 1]
        n, direction = _chain(kmers, i, lengths[i], axis, along, found)
        if i == order[0]:
            # Either strand of the first sequence gives the same map.
            direction = 1 if kmers.codes[first] < kmers.codes[last - 1] else -1
            n, along[0], found[0] = 1, 0, 0
        elif n < _LEAST_TO_EXTEND:
            continue
        placed[i] = True
        for j in range(first, last):
            if not axis.strands[kmers.codes[j]]:
                here = _along(kmers.starts[j], lengths[i], direction)
                nearest = np.abs(along[:n] - here).argmin()
                axis.positions[kmers.codes[j]] = found[nearest] + here - along[nearest]
                axis.strands[kmers.codes[j]] = kmers.strands[j] * direction


@kernel()
def _find(kmers: Sketch, lengths: np.ndarray, axis: _Axis, out: Anchors) -> None:
    for i in range(lengths.size):
        done = out.offsets[i]
        n, direction = _chain(kmers, i, lengths[i], axis, out.along[done:], out.positions[done:])
        out.offsets[i + 1], out.turned[i] = done + n, direction < 0


@kernel()
def _cut(
    anchors: Anchors, lengths: np.ndarray, stretch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    along, positions = anchors.along, anchors.positions
    first, last = np.zeros(lengths.size, np.int64), np.zeros(lengths.size, np.int64)
    for i in range(lengths.size):
        for start, stop in stretch:
            low, high = anchors.offsets[i], anchors.offsets[i + 1] - 1
            while low <= high and not start <= positions[low] <= stop - ANCHOR:
                low += 1
            while low <= high and not start <= positions[high] <= stop - ANCHOR:
                high -= 1
            if low <= high:
                left = max(0, along[low] - (positions[low] - start))
                right = min(lengths[i], along[high] + (stop - positions[high]))
                # A sequence that reaches over several spans keeps what lies between them.
                first[i], last[i] = min(left, first[i]) if last[i] else left, max(right, last[i])
    return first, last


@kernel()
def _cover(table: tuple, spans: tuple, least: np.ndarray, covered: np.ndarray) -> None:
    (counts, sequences, offsets), (starts, stops) = table, spans
    steps = np.empty(covered.shape[1] + 1)
    for row in range(least.size):
        steps[:] = 0
        for entry in range(offsets[row], offsets[row + 1]):
            steps[starts[sequences[entry]]] += counts[entry]
            steps[stops[sequences[entry]]] -= counts[entry]
        reads = 0.0
        for position in range(covered.shape[1]):
            reads += steps[position]
            covered[row, position] = reads >= least[row]


def covered_positions(
    counts: sparse.csr_array, starts: np.ndarray, stops: np.ndarray, least: np.ndarray, length: int
) -> np.ndarray:
    """Where each sample has its `least` reads; the sequences' spans lie within the `length`."""
    covered = np.empty((least.size, length), bool)
    table = counts.data.astype(float), counts.indices.astype("i8"), counts.indptr.astype("i8")
    _cover(table, (starts, stops), least, covered)
    return covered


def commonest(batch: SequenceBatch, prevalence: np.ndarray, bases: int) -> np.ndarray:
    """The most prevalent sequences, up to this many bases. Their content breaks ties."""
    ranked = np.argsort(-prevalence, kind="stable")
    last = min(int(np.searchsorted(np.cumsum(batch.lengths[ranked]), bases)), ranked.size - 1)
    candidates = np.flatnonzero(prevalence >= prevalence[ranked[last]])
    digests = []
    for piece in (some := batch.take(candidates)).pieces():
        kmers = sketch(some.take(piece), ANCHOR, CEILING)
        sums = np.concatenate([[0], np.cumsum(hashed(kmers.codes), dtype=np.int64)])
        digests.append(np.diff(sums[kmers.offsets]) % 65521)
    order = candidates[np.lexsort((np.concatenate(digests), -prevalence[candidates]))]
    lengths = batch.lengths[order]
    return order[np.cumsum(lengths) - lengths < bases]


def _numbered(kmers: Sketch, index: KmerIndex, n_codes: int) -> Sketch:
    """With positions in the index in place of codes; any other k-mer has the one past the end."""
    rows = index.rows(kmers.codes).view(np.uint32)
    return kmers._replace(codes=np.minimum(rows, np.uint32(n_codes)))


def lay_out(batch: SequenceBatch, prevalence: np.ndarray) -> tuple[np.ndarray, _Axis]:
    """The codes of the anchors with their places; none if most sequences share no stretch."""
    chosen = commonest(batch, prevalence, _MAPPED_BASES)
    batch, weights = batch.take(chosen), prevalence[chosen] / prevalence[chosen].sum()
    kmers, tally = sketch(batch, ANCHOR, CEILING), Tally(ANCHOR)
    tally.add(kmers.codes, kmers.offsets)
    codes = tally.result()[0]
    kmers = _numbered(kmers, KmerIndex(codes, ANCHOR), codes.size)

    def empty_axis() -> _Axis:
        return _Axis(np.zeros(codes.size, np.int32), np.zeros(codes.size, np.int8))

    whole, mapped, end = empty_axis(), 0.0, 0
    tried = np.diff(kmers.offsets) < _LEAST_TO_EXTEND
    for _ in range(_MOST_PARTS):
        if weights[~tried].sum() < _LEAST_PART:
            break
        part, placed = empty_axis(), np.zeros_like(tried)
        _grow(kmers, batch.lengths, np.flatnonzero(~tried), part, placed)
        tried |= placed
        new = (part.strands != 0) & (whole.strands == 0)
        if weights[placed].sum() >= _LEAST_PART and new.any():
            # A gap comes first, so that a sequence which starts early is still on the map.
            end += _GAP_BETWEEN_PARTS
            whole.positions[new] = part.positions[new] - part.positions[new].min() + end
            whole.strands[new] = part.strands[new]
            mapped, end = mapped + weights[placed].sum(), whole.positions.max()
    kept = (whole.strands != 0) & (mapped >= 0.5)
    return codes[kept], _Axis(whole.positions[kept], whole.strands[kept])


def find_anchors(batch: SequenceBatch, gene_map: GeneMap) -> Anchors:
    index = KmerIndex(gene_map.codes, ANCHOR)
    axis = _Axis(
        np.append(gene_map.positions, 0).astype("i4"), np.append(gene_map.strands, 0).astype("i1")
    )
    # Only the part that is filled takes memory.
    along, positions = np.empty((2, batch.lengths.sum() + 1), np.int32)
    out = Anchors(along, positions, np.zeros(len(batch) + 1, np.int64), np.zeros(len(batch), bool))
    # The k-mers of a piece stay in the processor's cache from one step to the next.
    for piece in batch.pieces():
        some = batch.take(piece)
        kmers = _numbered(sketch(some, ANCHOR, CEILING), index, gene_map.codes.size)
        own = out._replace(offsets=out.offsets[piece.start :], turned=out.turned[piece])
        _find(kmers, some.lengths, axis, own)
    used = slice(out.offsets[-1] + 1)
    return out._replace(along=along[used], positions=positions[used])


def cut_points(
    anchors: Anchors, lengths: np.ndarray, stretch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first base and the end of each sequence's part in the stretch, as it was given."""
    first, last = _cut(anchors, lengths, stretch)
    turned = anchors.turned
    return np.where(turned, lengths - last, first), np.where(turned, lengths - first, last)
