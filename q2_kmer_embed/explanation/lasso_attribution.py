"""The attribution of a lasso that was fitted to a sample embedding."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..evaluation.records import FeatureClassifier
from ..models.lasso.records import LassoFit
from ..representations.lookup import KMERS, N_MEASURES, ModelLookup, check_fit
from ..representations.space import Space, kind_of
from ..representations.stats import kept_rows, sample_stats
from ..sequences.dereplicate import dereplicate
from ..sequences.samples import Samples
from ..skipgram.model import KmerModel
from ..support.errors import require
from ..support.threads import thread_map
from .attribution import Attribution, share_out
from .terms import Terms


def explainable(classifier: FeatureClassifier, model: KmerModel) -> tuple[LassoFit, Space]:
    """The lasso and its space, or the reason why the scores are no sum over sequences."""
    lasso, space = classifier.model, classifier.origin
    if not (isinstance(lasso, LassoFit) and isinstance(space, Space)):
        linear = isinstance(lasso, LassoFit)
        cause = f"was fitted to {kind_of(space)}" if linear else "is not linear"
        raise ValueError(
            f"This classifier {cause}, so its predictions cannot be traced back to sequences. "
            "`qiime kmer-embed report` lists the features that it selected. For a classifier that "
            "can be explained, use `classify-samples`, or `classify-lasso` on an embedding."
        )
    require(
        space.model == model.fingerprint,
        f"The classifier's embedding was made with another model (fingerprint {space.model}, not "
        f"{model.fingerprint}). Pass that one as `model`, or none if it was the packaged one.",
    )
    return lasso, space


def attribute_lasso(
    classifier: FeatureClassifier,
    model: KmerModel,
    samples: Samples,
    known: Mapping[str, str],
    n_jobs: int,
) -> tuple[Attribution, pd.DataFrame]:
    """Attribute the scores of the samples that can be embedded, and give the stats of all.

    A sample's vector is a mean of k-mer vectors under either pooling, so weighting, denoising and
    centring each k-mer's vector does the same to the sample's.
    """
    lasso, space = explainable(classifier, model)
    table = dereplicate(samples, n_jobs)
    lookup, batch = ModelLookup(model, space.orientation), table.sequences.batch
    looked = thread_map(lambda x: lookup.rows(batch.take(x)).measures, batch.pieces(), n_jobs)
    measures = table.counts @ np.concatenate([np.empty((0, N_MEASURES)), *looked])
    check_fit(measures)
    stats = sample_stats(table.ids, table.depths, measures[:, KMERS], table.min_reads)
    stats = lookup.describe(stats, measures)

    # Denoising is linear: this matrix does it and picks the selected dimensions at once.
    projection = space.denoise(np.eye(model.dimensions))[:, lasso.selected]
    vectors = model.vectors.astype(np.float32, copy=False) @ projection.astype(np.float32)
    if space.pooling == "mean":
        vectors *= space.weights[:, None]
    vectors -= lasso.means

    def values(totals: np.ndarray, row: int) -> np.ndarray:
        amounts = np.log1p(totals) if space.pooling == "log" else totals
        return amounts / amounts.sum()

    terms = Terms(
        count=lookup.counts,
        values=values,
        coefficients=lasso.coefficients,
        names=[classifier.names[position] for position in lasso.selected],
        vectors=vectors,
        kmers=model.kmers,
    )
    intercept = lasso.intercepts + lasso.means @ lasso.coefficients
    kept = table.take(kept_rows(stats))
    return share_out(kept, classifier.classes, intercept, [terms], known, n_jobs), stats
