"""Validating the sample classifier or regressor beside its peers and controls, and fitting it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..atlas.records import Atlas
from ..models.fitting import as_table, fit_samples
from ..models.predicting import Predictor
from ..models.sample_model import SampleModel
from ..models.settings import Settings
from ..models.target import Target
from ..representations.protocol import read_lengths
from ..representations.stretch import bases_in
from ..sequences.samples import Samples, TableSamples
from ..skipgram.model import KmerModel
from ..support.memory import require_memory
from ..support.threads import thread_count
from .controls import control_predictions
from .design import Design, DesignColumns
from .duplicates import sample_contents
from .peers import EmbeddingRidge, peers
from .records import SequenceModel
from .validation import cross_predict, transfer_matrix, validate

# One fit holds about this many single-precision copies of the k-mer counts, and so many bytes for
# each count of the table.
_COPIES, _BYTES_A_COUNT = 4, 80


@dataclass(frozen=True, eq=False)
class SampleLearner:
    """The sample classifier or regressor, for `validate`."""

    table: TableSamples
    settings: Settings
    min_reads: int | None = None
    max_reads: int | None = None
    atlas: Atlas | None = None
    random_state: int = 0

    def require_room(self, n_samples: int, n_fits: int) -> None:
        """Refuse fits, so many at once, that memory cannot hold."""
        kmer_bytes = 4 * self.settings.most_kmers * n_samples
        require_memory(
            n_fits * (_COPIES * kmer_bytes + _BYTES_A_COUNT * self.table.counts.nnz),
            f"Learning from {n_samples:,} samples",
            "Lower n_jobs, or train on fewer samples.",
        )

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> SampleModel:
        table = self.table.take(rows)
        return fit_samples(
            table,
            target,
            self.settings,
            self.min_reads,
            self.max_reads,
            self.atlas,
            self.random_state,
        )

    def predict(self, model: SampleModel, rows: np.ndarray) -> pd.DataFrame:
        return Predictor(model).predict(self.table.only(rows))[0]


def failed_libraries(
    ids: tuple[str, ...], reads: np.ndarray, min_reads: int | None, settings: Settings
) -> dict[str, str]:
    """Why each sample with too few reads is left out."""
    least = min_reads or settings.least_reads(float(np.median(reads)))
    failed = np.flatnonzero((reads < least) | (reads == 0))
    return {
        ids[row]: f"fewer than {np.ceil(least):.0f} reads" if reads[row] else "no reads"
        for row in failed
    }


def labelled_table(
    samples: Samples,
    columns: DesignColumns,
    min_reads: int | None,
    settings: Settings,
    n_jobs: int,
    max_reads: int | None = None,
) -> tuple[TableSamples, Design]:
    """The labels are checked before any reads are read, and again without the failed libraries."""
    labelled = columns.match(samples.ids)
    samples = samples.take(labelled.rows)
    table = as_table(samples, max_reads or settings.most_reads, n_jobs)
    if isinstance(samples, TableSamples):
        table = table.subsampled(max_reads)
    failed = failed_libraries(table.ids, table.depths, min_reads, settings)
    contents = sample_contents(samples, table)
    return table, columns.match(table.ids, labelled.left_out | failed, contents)


def _methods(model: SampleModel, table: TableSamples) -> tuple[str, ...]:
    linear, protocol = model.linear, model.linear.protocol
    if protocol.whole_gene:
        atlas = (
            f"the atlas {model.atlas.fingerprint}"
            if model.atlas
            else "Greengenes 13_8 (McDonald et al. 2012)"
        )
        sequences = (
            "The samples covered different regions, so their sequences were placed on the whole "
            f"genes of {atlas}."
        )
    elif protocol.stretch:
        sequences = f"Sequences were cut to the {bases_in(protocol.stretch):,} bases that all had."
    else:
        fate = f"cut to {protocol.longest:,} bases" if protocol.longest else "used whole"
        sequences = f"The sequences did not lie on one amplicon, and were {fate}."
    kmers, *whole = (part.representation for part in linear.parts)
    features = f"{len(kmers):,} k-mers"
    features += "".join(f" and {len(set(x.names())):,} sequences" for x in whole)
    values = (
        "the probabilities that they reach thresholds"
        if model.classes and model.settings.threshold_factor
        else "the expectation of their logarithms"
    )
    studies = (
        "" if model.training.target.study is None else ", with each study centred on its own mean"
    )
    calibration = (
        "calibrated by Platt scaling" if model.classes else "mapped to numbers by a rising curve"
    )
    subsampling = []
    if table.max_reads and table.depths.max() > table.max_reads:
        subsampling = [f"Deeper samples were randomly subsampled to {table.max_reads:,} reads."]
    return (
        sequences,
        *subsampling,
        f"Counts of {features} were replaced by {values} at a common depth of "
        f"{protocol.depth:,.0f} reads.",
        f"The model was a ridge regression on these{studies}, {calibration} on inner folds.",
    )


def validate_samples(
    samples: Samples,
    columns: DesignColumns,
    min_reads: int | None = None,
    atlas: Atlas | None = None,
    kmer_model: KmerModel | None = None,
    compare: bool = True,
    cv: int = 5,
    random_state: int = 0,
    n_jobs: int = 1,
    max_reads: int | None = None,
) -> SequenceModel:
    """A model with its validation. With a `kmer_model`, its embedding is one of the peers.

    Samples are subsampled to `max_reads` here, once their duplicates are known.
    """
    settings = Settings()
    table, design = labelled_table(samples, columns, min_reads, settings, n_jobs, max_reads)
    max_reads = max_reads or samples.max_reads
    learner = SampleLearner(table, settings, min_reads, max_reads, atlas, random_state)
    learner.require_room(len(design.ids), min(thread_count(n_jobs), cv + 1))
    result = validate(learner, design, cv, random_state, n_jobs)

    measured = {"reads": table.depths, "read_length": read_lengths(table)}
    protocol = pd.DataFrame(measured, pd.Index(table.ids, name="sample-id"))
    others = peers(table.ids, table.counts, design.classes, random_state) if compare else {}
    if compare and kmer_model:
        others["ridge on the embedding"] = EmbeddingRidge(table, kmer_model, design.classes)
    validation = replace(
        result.validation,
        peers={
            name: cross_predict(peer, design, result.splits, n_jobs)
            for name, peer in others.items()
        },
        controls=control_predictions(design, result.splits, protocol, table.counts),
        protocol=protocol.iloc[design.rows],
        transfer=transfer_matrix(learner, design, cv, random_state, n_jobs) if compare else None,
        methods=_methods(result.model, table),
    )
    return SequenceModel(result.model, validation)
