"""Tracing a lasso on a table of features, or on a sample embedding."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ..evaluation.classifier import FeatureLearner, Fitted, model_values, predict
from ..evaluation.records import FeatureClassifier
from ..models.lasso.estimator import Lasso
from ..models.lasso.records import LassoFit
from ..models.sample_model import Part
from ..models.target import Target
from ..models.weights import numbered
from ..representations.counted import Matrix, Profiles
from ..representations.embedded import EmbeddedKmers
from ..representations.embedder import plan_space, pooling_logs
from ..representations.embedding import embed_samples
from ..representations.records import FeatureMatrix, count_matrix
from ..representations.space import IcoSettings, Space
from ..representations.transforms import align_counts
from ..sequences.dereplicate import dereplicate
from ..sequences.samples import Samples, TableSamples
from ..skipgram.model import KmerModel
from ..support.errors import examples, require
from .explainer import Explainer, Scored, by_score, same_study

type _Model = Fitted | FeatureClassifier


class _LassoExplainer(Explainer[_Model]):
    """A lasso stores no samples, so it is refitted only if all of those of training are given."""

    def __init__(
        self, classifier: FeatureClassifier, table: TableSamples, features: FeatureMatrix
    ) -> None:
        assert isinstance(classifier.model, LassoFit)
        self.validation, self.model = classifier.validation, classifier
        self.given = self.table = table.take(pd.Index(table.ids).get_indexer(features.ids))
        self.dropped, self.features = features.dropped, features
        rows = pd.Index(features.ids).get_indexer(self.validation.predictions.index)
        self.training = np.where(same_study(table.ids, self.validation), rows, -1)
        # Version 1, whose path lacks this column, chose its penalty in another way.
        self.can_refit = self.training.min() >= 0 and "balanced_accuracy" in classifier.model.path
        lasso = Lasso(self.validation.random_state, max_features=classifier.model.max_features)
        self._learner = FeatureLearner(lasso, features, str(classifier.transform))

    def refit(self, kept: np.ndarray) -> _Model:
        validation, table = self.validation, self.validation.predictions
        target = Target(
            pd.Index(validation.classes).get_indexer(table["truth"]),
            validation.classes,
            numbered(table.get("fold_group", table.index)),
            numbered(table["fold"]) if validation.study_column else None,
        )
        return self._learner.fit(self.training[kept], target.take(kept), 1)

    def predict(self, model: _Model, rows: np.ndarray) -> pd.DataFrame:
        return self._learner.predict(model, rows)  # type: ignore[arg-type]


class _OfTable(_LassoExplainer):
    def attribute(self, model: _Model, rows: np.ndarray) -> Iterator[Scored]:
        """Each selected feature has its own term. One that the table lacks joins the baseline."""
        lasso, values = model.model, model_values(model, self.features)
        assert isinstance(lasso, LassoFit)
        centred = values[:, lasso.selected] - lasso.means
        selected = [model.names[column] for column in lasso.selected]
        ids = self.table.sequences.ids
        terms = align_counts(sparse.csr_array(centred), selected, ids)
        weights = lasso.coefficients[pd.Index(selected).get_indexer(ids)[terms.indices]]
        yield Scored(
            rows, lasso.scores(values[rows]), by_score(terms, terms.data[:, None] * weights)
        )

    def parts(self, rows: np.ndarray) -> Iterator[tuple[Part, Profiles]]:
        return iter(())


@dataclass(frozen=True, eq=False)
class _CentredKmers(EmbeddedKmers):
    """A sample's vector is a mean of k-mer vectors, so centring those centres it."""

    centre: np.ndarray = field(kw_only=True)

    def loadings(self) -> np.ndarray:
        return super().loadings() - self.centre

    def scale(self, totals: Matrix, reads: np.ndarray, depth: float | None) -> Matrix:
        # The space has a common depth of its own, in k-mers.
        amounts = pooling_logs(totals, self.space) if self.space.pooling == "log" else totals
        return sparse.diags_array(1 / np.maximum(amounts.sum(axis=1), 1e-12)) @ amounts


class _OfEmbedding(_LassoExplainer):
    def __init__(
        self, classifier: FeatureClassifier, table: TableSamples, model: KmerModel, n_jobs: int
    ) -> None:
        assert isinstance(classifier.origin, Space)
        self._space, self._kmer_model = classifier.origin, model
        embedding, stats = embed_samples(table, model, plan_space(model, self._space), n_jobs)
        super().__init__(classifier, table, embedding.matrix())
        self.fit = stats["model_fit"].dropna() if "model_fit" in stats else None
        batch, stretch = table.sequences.batch, self._space.stretch
        batch = stretch.cut(batch) if stretch else batch
        self._profiles = Profiles(self.table.counts, batch, self.table.depths)

    def _part(self, model: _Model) -> Part:
        lasso = model.model
        assert isinstance(lasso, LassoFit)
        selection = np.eye(lasso.n_features)[:, lasso.selected]
        kmers = _CentredKmers(self._space, self._kmer_model, centre=selection @ lasso.means)
        return Part(kmers, selection @ lasso.coefficients)

    def attribute(self, model: _Model, rows: np.ndarray) -> Iterator[Scored]:
        assert isinstance(model.model, LassoFit)
        part = self._part(model)
        contributions = part.representation.attribute(self._profiles, part.coefficients)
        scores = model.model.scores(self.features.values[rows])
        yield Scored(rows, scores, by_score(self.table.counts, contributions))

    def parts(self, rows: np.ndarray) -> Iterator[tuple[Part, Profiles]]:
        yield self._part(self.model), self._profiles.take(rows)


def lasso_explainer(
    classifier: FeatureClassifier, samples: Samples, model: KmerModel, n_jobs: int = 1
) -> Explainer:
    """An error says why a classifier's scores are no sum over these sequences."""
    origin = classifier.origin
    causes = {
        "is not linear": not isinstance(classifier.model, LassoFit),
        "was fitted to ICO features": isinstance(origin, IcoSettings),
        "was fitted to a whole-gene embedding": isinstance(origin, Space) and origin.whole_gene,
    }
    for cause, applies in causes.items():
        require(
            not applies,
            f"This classifier {cause}, so its predictions cannot be traced back to sequences. "
            "`qiime kmer-embed report` lists the features that it selected. For a classifier that "
            "can be explained, use `classify-samples`, or `classify-lasso` on a table.",
        )
    if isinstance(origin, Space):
        require(
            origin.model == model.fingerprint,
            f"The classifier's embedding was made with another model (fingerprint {origin.model}, "
            f"not {model.fingerprint}). Pass that one as `model`, or none if it was the packaged "
            "one.",
        )
        return _OfEmbedding(classifier, dereplicate(samples, n_jobs), model, n_jobs)
    require(
        isinstance(samples, TableSamples) and set(samples.sequences.ids) & set(classifier.names),
        f"This lasso was fitted to a table of other features ({examples(classifier.names, 3)}). "
        "Pass that table, or one made in the same way, with the sequences of its features. A table "
        "of k-mers has none; `qiime kmer-embed report` lists those that were selected.",
    )
    assert isinstance(samples, TableSamples)
    features = count_matrix(samples.ids, samples.sequences.ids, samples.counts)
    # This refuses a table that was made in another way.
    predict(classifier, features)
    return _OfTable(classifier, samples, features)
