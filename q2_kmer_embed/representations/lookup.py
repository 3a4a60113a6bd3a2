"""Sequences as rows of a model's vocabulary, on the model's strand, and how well they fit it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..sequences.batch import SequenceBatch
from ..sequences.orientation import Strands
from ..sequences.scan import Ragged, scan
from ..skipgram.model import KmerModel
from ..support.errors import require
from .stats import KEPT, safe_divide
from .vector_sums import vector_sums

# The columns of `VocabularyRows.measures`. Each adds up over the sequences of a sample.
SEQUENCES, KMERS, KNOWN, BITS, TURNED, FITTING = range(6)
N_MEASURES = 6

_POOR = "poor fit to the model"
_BLIND = "the model has no k-mer counts, so neither strand nor fit was judged"


class VocabularyRows(NamedTuple):
    """The vocabulary rows of each sequence's k-mers, less those that have no vector."""

    rows: Ragged
    measures: np.ndarray

    def means(self, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Equation 2, given the weight and the vector of each k-mer of the vocabulary."""
        sums = vector_sums(self.rows, weights.take(self.rows.values), vectors)
        sums /= np.maximum(self.measures[:, [KNOWN]], 1)
        return sums


class ModelLookup:
    """A model without training counts cannot tell the strands apart, so `auto` turns nothing."""

    def __init__(self, model: KmerModel, orientation: str = "auto") -> None:
        self.model = model
        blind = model.counts is None
        self._orientation = "forward" if blind and orientation == "auto" else orientation
        counts = np.ones(model.codes.size) if model.counts is None else model.counts
        self._strands = Strands(model.kmer_size, model.codes, counts)

    def rows(self, batch: SequenceBatch) -> VocabularyRows:
        kmers = scan(batch, self.model.kmer_size)
        rows, turned, bits = self._strands.orient(kmers, self._orientation)
        sizes = np.diff(kmers.offsets), np.diff(rows.offsets)
        return VocabularyRows(
            rows, np.column_stack([np.ones(len(batch)), *sizes, bits, turned, bits > 0])
        )

    def counts(self, batch: SequenceBatch) -> sparse.csr_array:
        """How often each sequence has each k-mer of the vocabulary, with an entry each time."""
        rows, offsets = self.rows(batch).rows
        shape = (len(batch), self.model.codes.size)
        return sparse.csr_array((np.ones(rows.size), rows, offsets), shape=shape)

    def describe(self, stats: pd.DataFrame, measures: np.ndarray) -> pd.DataFrame:
        """Add the fit to the model to stats, and drop the ids that have no k-mer in it."""
        fit = safe_divide(measures[:, BITS], measures[:, KMERS])
        columns = {
            "share_in_vocabulary": safe_divide(measures[:, KNOWN], measures[:, KMERS]),
            "model_fit": fit,
            "share_reversed": safe_divide(measures[:, TURNED], measures[:, SEQUENCES]),
            "note": np.select([measures[:, KMERS] == 0, fit > 0], ["no k-mers", "fits"], _POOR),
        }
        if self.model.counts is None:
            del columns["model_fit"]
            columns["note"] = np.full(len(stats), _BLIND)
        unknown = (stats["kmer_status"] == KEPT) & (measures[:, KNOWN] == 0)
        status = stats["kmer_status"].mask(unknown, "dropped: no k-mer in the model's vocabulary")
        return stats.drop(columns="kmer_status").assign(**columns, kmer_status=status)

    def check(self, measures: np.ndarray) -> None:
        check_fit(measures)


def check_fit(measures: np.ndarray) -> None:
    """Refuse data whose vectors would rest on a few chance matches with the vocabulary."""
    total = measures.sum(axis=0)
    known = total[KNOWN] / total[KMERS] if total[KMERS] else 1
    require(
        known >= 0.5 or total[FITTING] >= 0.01 * total[SEQUENCES],
        f"Nearly none of the sequences fit the model, which has vectors for {known:.1%} of their "
        "k-mers. They may be of another marker: make a model from reference sequences of that "
        "marker with `train`.",
    )
