"""The common protocol that samples are brought to: one stretch of the gene, and one depth.

Where samples share no stretch, their sequences are placed on the whole genes of an atlas.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..atlas.packaged import packaged_atlas
from ..atlas.records import Atlas
from ..sequences.batch import SequenceBatch
from ..sequences.counts import present_columns
from ..skipgram.packaged import packaged_model
from ..support.errors import examples, require
from .counted import Profiles
from .gene_map import ANCHOR, GeneMap, Located, Stretch
from .stats import safe_divide
from .stretch import ODD_SAMPLES, SHORTEST_SPAN, bases_in, coverage, shared_stretch, without_tags

if TYPE_CHECKING:
    from ..sequences.samples import TableSamples

# A shared stretch is given up for the atlas if it is under this long and under half of the reads.
_TELLING_BASES = 100
# A sample with less than this fraction of its reads on the map is of another region, or junk.
_OFF_THE_MAP = 0.05
# This many of the most abundant sequences tell whether an atlas is of their marker.
_PROBED_SEQUENCES = 200
_LENGTH_SLACK = 0.05
# Longer sequences are contigs or long reads, whose lengths no trimming has set.
_LONGEST_READ = 1000
# A read is usable if this many of its bases, or half of a span, lie in the stretch.
_USABLE_BASES = 60


def too_short(stretch: Stretch, whole: float) -> bool:
    """Whether a stretch keeps too little of reads that cover `whole` bases."""
    return bases_in(stretch) < max(1, min(_TELLING_BASES, whole / 2))


def atlas_reads(counts: sparse.csr_array, batch: SequenceBatch, atlas: Atlas | None) -> np.ndarray:
    """How many of each sample's reads the atlas places."""
    from ..atlas.placement import place

    present = present_columns(counts)
    return counts[:, present] @ place(batch.take(present), atlas or packaged_atlas()).placed


def on_atlas(counts: sparse.csr_array, batch: SequenceBatch, atlas: Atlas | None) -> bool:
    """Whether most of these reads are of the atlas's marker."""
    from .lookup import FITTING, ModelLookup

    probed = np.argsort(-counts.sum(axis=0), kind="stable")[:_PROBED_SEQUENCES]
    counts = counts[:, probed]
    # The packaged model tells other markers from 16S rRNA in far less time than the atlas loads.
    if (
        atlas is None
        and ModelLookup(packaged_model()).rows(batch.take(probed)).measures[:, FITTING].mean()
        < 0.25
    ):
        return False
    return bool(2 * atlas_reads(counts, batch.take(probed), atlas).sum() > counts.sum())


def read_lengths(table: "TableSamples", longest: int | None = None) -> np.ndarray:
    """The mean length of each sample's reads, once they are cut to `longest`."""
    lengths = np.minimum(table.sequences.batch.lengths, longest or np.inf)
    return safe_divide(table.counts @ lengths, table.counts.sum(axis=1))


def usual_lengths(lengths: np.ndarray) -> tuple[float, float]:
    """The range of these samples' read lengths, widened by what chance would add."""
    slack = max(_LENGTH_SLACK * float(np.median(lengths)), float(np.std(lengths)))
    return float(lengths.min()) - slack, float(lengths.max()) + slack


def has_kmers(batch: SequenceBatch) -> np.ndarray:
    """Which sequences are more than a few bases, Ns or a repeat."""
    from ..sequences.sketch import sketch
    from .anchoring import CEILING, LEAST_ANCHORS

    found = [np.empty(0, bool)]
    for piece in batch.pieces():
        kmers = sketch(batch.take(piece), ANCHOR, CEILING)
        changes = np.concatenate([[0], np.cumsum(np.diff(kmers.codes, prepend=0) != 0)])
        found.append(np.diff(changes[kmers.offsets]) >= LEAST_ANCHORS)
    return np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Protocol:
    """Without a `stretch` or `whole_gene`, reads are cut to the `longest` that all samples have.

    A sample's mean length must then lie within `read_lengths`, unless the cut brings it there.
    """

    gene_map: GeneMap | None = None
    stretch: Stretch = ()
    whole_gene: bool = False
    depth: float | None = None
    read_lengths: tuple[float, float] | None = None
    longest: int | None = None

    @classmethod
    def _unmapped(cls, table: "TableSamples") -> "Protocol":
        lengths = (table.counts > 0).multiply(table.sequences.batch.lengths).max(axis=1).toarray()
        longest = int(lengths.min()) if lengths.max() <= _LONGEST_READ else None
        return cls(read_lengths=usual_lengths(read_lengths(table, longest)), longest=longest)

    @classmethod
    def fit(
        cls, table: "TableSamples", margin: int, atlas: Atlas | None = None
    ) -> tuple["Protocol", Located | None]:
        """What these samples share, as yet without a depth; also where their sequences lie."""
        counts, batch = table.counts, table.sequences.batch
        prevalence = counts.count_nonzero(axis=0)
        gene_map = GeneMap.fit(batch, prevalence)
        if gene_map is None:
            return cls._unmapped(table), None
        located = gene_map.locate(batch)
        mapped = counts @ located.placed > _OFF_THE_MAP * counts.sum(axis=1)
        others = np.flatnonzero(~mapped)
        if others.size > ODD_SAMPLES * mapped.size and on_atlas(counts[others], batch, atlas):
            return cls(whole_gene=True), None
        covered = coverage(counts[np.flatnonzero(mapped)], located, gene_map.length)
        stretch = shared_stretch(covered, located, prevalence, margin)
        if not too_short(stretch, np.median(covered.sum(axis=1))):
            return cls(gene_map, without_tags(stretch, counts, batch, gene_map)), located
        typical = np.median(covered.sum(axis=1))
        if typical < SHORTEST_SPAN or 2 * covered.all(axis=0).sum() > typical:
            # These are shotgun reads of small genomes, or too short to spare a margin.
            return cls._unmapped(table), None
        first = np.flatnonzero(mapped)[(covered & covered[0]).sum(axis=1).argsort()[[-1, 0]]]
        require(
            on_atlas(counts, batch, atlas),
            f"These samples cover different regions ({examples(table.ids[row] for row in first)}, "
            "for instance), and their marker is not the atlas's. Make an atlas of this marker "
            "with `build-atlas` and pass it as `atlas`, or keep the samples of one region.",
        )
        return cls(whole_gene=True), None

    def profiles(
        self, table: "TableSamples", atlas: Atlas | None = None, located: Located | None = None
    ) -> Profiles:
        """`located` is where the table's sequences lie on the map, if that is known already."""
        batch, placement = table.sequences.batch, None
        if self.whole_gene:
            from ..atlas.placement import place

            found = place(batch, atlas or packaged_atlas())
            genes = np.unique(found.weights.indices)
            usable, batch, placement = (
                found.placed,
                found.atlas.genes.take(genes),
                found.weights[:, genes],
            )
        elif self.gene_map and self.stretch:
            batch = (located or self.gene_map.locate(batch)).cut(self.stretch)
            usable = batch.lengths >= min(
                _USABLE_BASES, *((stop - start) // 2 for start, stop in self.stretch)
            )
            batch = replace(batch, ends=np.where(usable, batch.ends, batch.starts))
        else:
            if self.longest:
                batch = replace(batch, ends=np.minimum(batch.ends, batch.starts + self.longest))
            usable = has_kmers(batch)
        # The two mates of a pair are two sequences and one read.
        reads = np.minimum(table.depths, table.max_reads or np.inf)
        reads *= safe_divide(table.counts @ usable, table.counts.sum(axis=1))
        return Profiles(table.counts, batch, reads, self.depth, placement)
