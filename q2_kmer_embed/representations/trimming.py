"""Finding out whether samples were trimmed differently, and then counting only what they share."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.batch import SequenceBatch, reverse_complement
from ..sequences.dereplicate import dereplicate
from ..sequences.samples import ReadSamples, Samples, TableSamples
from .gene_map import GeneMap, Located, Stretch
from .space import SharedStretch
from .stats import safe_divide
from .stretch import ODD_SAMPLES, coverage, shared_stretch, without_tags

# This many reads of each of this many samples show how a study was trimmed.
_SURVEYED_READS, _SURVEYED_SAMPLES = 100, 200
# Anything longer is a contig or a genome, which no one trims.
_LONGEST_READ = 10_000
# Bases left out at each end, so that slightly shorter reads of a later cohort cover the stretch.
_MARGIN = 5
# Ends that differ by less than this do not round to one base.
_LEAST_TRIM = 0.5


def _survey(samples: Samples, n_jobs: int) -> TableSamples:
    """Some of the samples, and of their reads only a few from the head of each file."""
    step = -(-len(samples) // _SURVEYED_SAMPLES)
    some = samples.only(np.argsort(samples.ids)[::step])
    if isinstance(some, ReadSamples):
        stream = some.stream

        def head(path: Path) -> Iterator[SequenceBatch]:
            for batch in islice(stream(path), 1):
                reads = np.flatnonzero(batch.lengths <= _LONGEST_READ)
                yield batch.take(reads[:: reads.size // _SURVEYED_READS + 1])

        some = replace(some, stream=head, max_reads=None, mate_reads={})
    return dereplicate(some, n_jobs)


def _ends_differ(counts: sparse.csr_array, located: Located, stretch: Stretch) -> bool:
    """Whether the same organisms reach further past the stretch in some samples than in others.

    Lengths alone cannot tell, since organisms differ in length too.
    """
    whole, cut, turned = located.batch, located.cut(stretch), located.anchors.turned
    before, after = cut.starts - whole.starts, whole.ends - cut.ends
    organisms = np.array([min(x, reverse_complement(x)) for x in cut.texts()], object)
    rows, columns = counts.nonzero()
    found = pd.DataFrame(
        {
            "sample": rows,
            "organism": pd.factorize(organisms)[0][columns],
            "start": np.where(turned, after, before)[columns],
            "stop": np.where(turned, before, after)[columns],
        }
    )[cut.lengths[columns] > 0]
    ends = found.groupby(["organism", "sample"]).median()
    ends = ends[ends.groupby("organism").transform("size") > 1]
    excess = (ends - ends.groupby("organism").transform("mean")).groupby("sample").median()
    low = excess.quantile(ODD_SAMPLES, interpolation="lower")
    high = excess.quantile(1 - ODD_SAMPLES, interpolation="higher")
    return bool((high - low >= _LEAST_TRIM).any())


def find_stretch(samples: Samples, n_jobs: int = 1) -> SharedStretch | None:
    """What the samples share, if they differ in trimming or have inline barcodes; else None."""
    table = _survey(samples, n_jobs)
    batch, prevalence = table.sequences.batch, table.counts.count_nonzero(axis=0)
    gene_map = GeneMap.fit(batch, prevalence) if len(table) > 1 and batch.lengths.any() else None
    if gene_map is None:
        return None
    located = gene_map.locate(batch)
    counts = table.counts[2 * (table.counts @ located.placed) > table.counts.sum(axis=1)]
    if counts.shape[0] < 2:
        return None
    spans = shared_stretch(coverage(counts, located, gene_map.length), located, prevalence, _MARGIN)
    if not spans:
        return None
    untagged = without_tags(spans, counts, batch, gene_map)
    if untagged == spans and not _ends_differ(counts, located, spans):
        return None
    return SharedStretch(gene_map, untagged)


def _sizes(whole: SequenceBatch, cut: SequenceBatch) -> np.ndarray:
    """For each sequence: one and its bases, then the same for the part that is counted."""
    return np.column_stack([np.ones(len(whole)), whole.lengths, cut.lengths > 0, cut.lengths])


class Trimmed:
    """`samples` has the sequences cut to the stretch, if any. They are measured as they pass."""

    def __init__(self, samples: Samples, stretch: SharedStretch | None) -> None:
        self._stretch, self._given = stretch, samples
        self._file_sizes: dict[Path, np.ndarray] = {}
        self.samples: Samples
        if isinstance(samples, TableSamples):
            cut = replace(samples.sequences, batch=self._cut(samples.sequences.batch))
            self.samples = replace(samples, sequences=cut)
        else:
            assert isinstance(samples, ReadSamples)
            self.samples = replace(samples, stream=self._stream)

    def _cut(self, batch: SequenceBatch) -> SequenceBatch:
        return self._stretch.cut(batch) if self._stretch else batch

    def _stream(self, path: Path) -> Iterator[SequenceBatch]:
        assert isinstance(self._given, ReadSamples)
        sizes = np.zeros(4)
        for batch in self._given.stream(path):
            cut = self._cut(batch)
            sizes += _sizes(batch, cut).sum(axis=0)
            yield cut
        self._file_sizes[path] = sizes

    def _sample_sizes(self) -> np.ndarray:
        given, cut = self._given, self.samples
        if isinstance(given, TableSamples) and isinstance(cut, TableSamples):
            return given.counts @ _sizes(given.sequences.batch, cut.sequences.batch)
        assert isinstance(given, ReadSamples)
        sizes = [sum(self._file_sizes[path] for path in files) for files in given.files]
        return np.array(sizes).reshape(-1, 4)

    def account(self, stats: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Once all is read: the stats, which tell of any cut, and `FeatureMatrix.protocol`."""
        sequences, bases, counted, counted_bases = self._sample_sizes().T
        reads = np.minimum(stats["reads"], self._given.max_reads or np.inf)
        protocol = pd.DataFrame(
            {
                "reads": reads * safe_divide(counted, sequences),
                "read_length": safe_divide(bases, sequences),
                "counted_length": safe_divide(counted_bases, counted),
            }
        )
        if self._stretch:
            cut = protocol.rename(columns={"reads": "reads_in_stretch"})
            stats = stats.join(cut).assign(shared_stretch=self._stretch.bases)
        return stats, protocol
