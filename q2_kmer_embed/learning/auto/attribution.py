"""The attribution of a sequence classifier's scores, by whichever model predicts each sample."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from ...explanation.attribution import Attribution, share_out
from ...explanation.terms import Terms
from ...sequences.batch import SequenceBatch
from ...sequences.codes import decode, other_strand
from ...sequences.dereplicate import dereplicate, sequence_id
from ...sequences.samples import Samples
from ...sequences.scan import scan
from ...sequences.tally import KmerIndex, Tally
from ...support.memory import require_memory
from .predict import require_predictable, route_samples
from .profiles import Profiles, either_strand
from .records import Kmers, Part, PseudoOtus, SampleEmbedding, SequenceClassifier
from .representations import Representer
from .sketch import count_sketch
from .transfer import transfer_models

_SPELLING_BASES = 1 << 22
# Each sample's value of each feature is kept, and so are the counts behind it.
_BYTES_PER_VALUE = 8


def _count_sequences(batch: SequenceBatch, ids: tuple[str, ...]) -> sparse.csr_array:
    columns = pd.Index(ids).get_indexer([sequence_id(text) for text in either_strand(batch)])
    rows = np.flatnonzero(columns >= 0)
    return sparse.csr_array((np.ones(rows.size), (rows, columns[rows])), (len(batch), len(ids)))


def _as_they_occur(kmers: Kmers, batch: SequenceBatch) -> list[str]:
    """Each k-mer spelled on the strand on which these sequences have it more often."""
    k, tally = kmers.k, Tally(kmers.k)
    tally.add(*scan(batch.take(batch.pieces(_SPELLING_BASES)[0]), k))
    seen, counts = tally.result()
    index, counts, mirrored = KmerIndex(seen, k), np.append(counts, 0), other_strand(kmers.codes, k)
    turned = counts[index.rows(mirrored)] > counts[index.rows(kmers.codes)]
    return decode(np.where(turned, mirrored, kmers.codes), k)


def _embedding_terms(part: Part, source: SampleEmbedding, representer: Representer) -> Terms:
    """A sample's vector is a mean of k-mer vectors, so centring those centres it."""
    assert representer.lookup
    model, space = representer.lookup.model, source.space
    weights = space.weights[:, None] if space.pooling == "mean" else 1
    vectors = (model.vectors.astype(np.float32) * weights - part.centre).astype(np.float32)

    def values(totals: np.ndarray, row: int) -> np.ndarray:
        amounts = np.log1p(totals) if space.pooling == "log" else totals
        return amounts / (amounts.sum() or 1)

    names = [f"{space.pooling} dim_{i + 1}" for i in range(len(source))]
    return Terms(representer.lookup.counts, values, part.coefficients, names, vectors, model.kmers)


def _terms(
    part: Part,
    representer: Representer,
    profiles: Profiles,
    rows: Mapping[int, int],
    batch: SequenceBatch,
) -> Terms:
    """`rows` gives the place in `profiles` of the samples that the part applies to."""
    source = part.representation
    if isinstance(source, SampleEmbedding):
        return _embedding_terms(part, source, representer)
    # A profile leaves out the rarest k-mers and reads of a deep sample, so its totals do not do.
    centred = representer.values(source, profiles) - part.centre

    def values(totals: np.ndarray, row: int) -> np.ndarray:
        return centred[rows[row]].astype(float)

    if isinstance(source, Kmers):
        kmers = _as_they_occur(source, batch)
        count = partial(count_sketch, k=source.k, codes=source.codes)
        return Terms(count, values, part.coefficients, kmers, kmers=kmers, merges_strands=True)
    if isinstance(source, PseudoOtus):
        names = [f"pseudo-OTU {name[:8]}" for name in source.centroids.ids]
        return Terms(partial(representer.membership, source), values, part.coefficients, names)
    names = [f"sequence {name[:8]}" for name in source.ids]
    return Terms(partial(_count_sequences, ids=source.ids), values, part.coefficients, names)


def _intercept_terms(intercept: np.ndarray) -> Terms:
    """A unit that no sequence has, which puts a transfer model's intercept in the remainder."""
    return Terms(
        count=lambda batch: sparse.csr_array((len(batch), 1)),
        values=lambda totals, row: np.ones(1),
        coefficients=intercept[None],
        names=["intercept of the transfer model"],
    )


def attribute_samples(
    classifier: SequenceClassifier,
    samples: Samples,
    known: Mapping[str, str],
    n_jobs: int,
    new_study: bool = False,
) -> tuple[Attribution, pd.DataFrame]:
    """Attribute the scores of the samples that can be predicted, and give the stats of all."""
    representer, blend = Representer.of(classifier, n_jobs), classifier.blend
    require_memory(
        _BYTES_PER_VALUE * len(samples.ids) * sum(len(part.centre) for part in blend.parts),
        f"Explaining {len(samples.ids):,} samples",
        "Explain fewer samples at a time.",
    )
    profiles, routes, stats = route_samples(classifier, samples, new_study, n_jobs)
    require_predictable(stats)
    predicted = routes.predicted
    kept = samples.take(stats.index.get_indexer(routes.stats.index[predicted]))
    table = dereplicate(kept, n_jobs)
    blocks = []
    for model, members, own in routes.models(blend, transfer_models(classifier.transfer), profiles):
        rows = {
            row: place for place, row in enumerate(np.searchsorted(predicted, members).tolist())
        }
        found = [
            _terms(part, representer, own, rows, table.sequences.batch) for part in model.parts
        ]
        if model is not blend:
            found.append(_intercept_terms(model.intercept - blend.intercept))
        blocks += [replace(terms, rows=rows) for terms in found]
    return share_out(table, classifier.classes, blend.intercept, blocks, known, n_jobs), stats
