"""The representations that are blended: which features each has, and their values in a sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...representations.embedder import Embedder, plan_space
from ...representations.embedding import sample_vectors
from ...representations.lookup import ModelLookup
from ...representations.pseudo_otus import assign, fit_centroids
from ...representations.transforms import align_counts
from ...sequences.batch import SequenceBatch
from ...sequences.tally import Tally
from ...skipgram.model import KmerModel
from ...skipgram.packaged import packaged_model
from .profiles import Profiles
from .records import (
    THINNING,
    Kmers,
    PseudoOtus,
    Representation,
    SampleEmbedding,
    SequenceClassifier,
    Sequences,
)
from .sketch import scrambled

MOST_FEATURES = 1 << 14
# Nothing can be learned from a feature that fewer samples have.
RECURRING = 2
_LEAST_CLUSTERED, _MOST_CLUSTERED = 10, 50_000
_POOR_FIT = (
    "Most samples fit the k-mer model poorly, as shotgun reads and other markers do, so the "
    "embeddings and pseudo-OTUs took no part. The other members need no model. To include these "
    "too, make a model from reference sequences of this marker with `train`."
)


def _log(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts, out=counts)


def _log_ratio(counts: np.ndarray) -> np.ndarray:
    logs = _log(counts)
    logs -= logs.mean(axis=1, keepdims=True)
    return logs


def _double_log(counts: np.ndarray) -> np.ndarray:
    """Between log abundance and presence: the first few reads say the most."""
    return _log(_log(counts))


class Recipe(NamedTuple):
    """How a representation is used.

    `transform` works in place, and features are divided by their standard deviation to the `power`.
    `usual_share` is its weight in the blend before the data speak.
    """

    transform: Callable[[np.ndarray], np.ndarray]
    power: float
    usual_share: float
    in_lasso: bool = False


RECIPES = {
    "8-mers": Recipe(_log_ratio, 0.75, 1),
    "9-mers": Recipe(_double_log, 0.5, 1, in_lasso=True),
    "13-mers": Recipe(_log, 0.5, 0.5),
    "sequences": Recipe(_double_log, 0.5, 1, in_lasso=True),
    "pseudo-OTUs": Recipe(_double_log, 0.5, 0.5, in_lasso=True),
    "embedding, log pooling": Recipe(np.asarray, 1, 0),
    "embedding, mean pooling": Recipe(np.asarray, 1, 0),
}


def _recurring(samples_with: np.ndarray) -> np.ndarray:
    """The features that recur, or all if none does."""
    return np.flatnonzero(samples_with >= min(RECURRING, samples_with.max(initial=0)))


def _choose_kmers(profiles: Profiles, k: int) -> Kmers:
    tally = Tally(k)
    for codes, _ in profiles.kmers[k]:
        tally.add(codes, np.array([0, codes.size]))
    codes, samples_with = tally.result()
    codes = codes[_recurring(samples_with)]
    return Kmers(k, np.sort(codes[np.argsort(scrambled(codes), kind="stable")[:MOST_FEATURES]]))


def kmer_values(kmers: Kmers, profiles: Profiles) -> np.ndarray:
    counts = profiles.kmer_counts(kmers.k, kmers.codes)
    if kmers.depths:
        counts *= (np.clip(profiles.reads, *kmers.depths) / profiles.reads)[:, None]
    return RECIPES[kmers.name].transform(counts)


@dataclass(frozen=True, eq=False)
class Representer:
    """Without a `lookup` there are no embeddings or pseudo-OTUs.

    Log pooling learns nothing from other samples, so `pooled` keeps those vectors between folds.
    """

    lookup: ModelLookup | None
    n_jobs: int
    pooled: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def for_training(
        cls, model: KmerModel, profiles: Profiles, n_jobs: int
    ) -> tuple["Representer", tuple[str, ...]]:
        """Also a note for the report if the model does not fit the samples."""
        lookup, space = ModelLookup(model), plan_space(model, pooling="log")
        vectors, _, _, stats = sample_vectors(profiles.samples, lookup, space, n_jobs)
        fit = stats.get("model_fit", stats["share_in_vocabulary"] - 0.5)
        if fit.median() <= 0:
            return cls(None, n_jobs), (_POOR_FIT,)
        return cls(lookup, n_jobs, dict(zip(stats.index, vectors, strict=True))), ()

    @classmethod
    def of(cls, classifier: SequenceClassifier, n_jobs: int) -> "Representer":
        spaces = [part.space for part in classifier.blend.parts if part.space]
        if not spaces:
            return cls(None, n_jobs)
        model = classifier.kmer_model or packaged_model()
        for space in spaces:
            plan_space(model, space)
        return cls(ModelLookup(model), n_jobs)

    def using(self, n_jobs: int) -> "Representer":
        return replace(self, n_jobs=n_jobs)

    def learn(
        self, profiles: Profiles, random_state: int
    ) -> Iterator[tuple[Representation, np.ndarray]]:
        """Each representation as these training samples define it, with their values."""
        table, lookup = profiles.table, self.lookup
        samples_with = table.counts.count_nonzero(axis=0)
        ranked = np.argsort(-samples_with, kind="stable")
        common = np.sort(ranked[_recurring(samples_with[ranked])][:MOST_FEATURES])
        chosen: list[Representation] = [_choose_kmers(profiles, k) for k in THINNING]
        chosen.append(Sequences(table.sequences.take(common).ids))
        if lookup:
            mean, log = (plan_space(lookup.model, pooling=name) for name in ("mean", "log"))
            if ranked.size >= _LEAST_CLUSTERED:
                rows = np.sort(ranked[:_MOST_CLUSTERED])
                batch, reads = table.sequences.batch.take(rows), table.counts.sum(axis=0)[rows]
                centroids = fit_centroids(
                    batch, reads, lookup, mean, None, random_state, self.n_jobs
                )
                chosen.append(PseudoOtus(centroids))
            chosen.append(SampleEmbedding(log))
        yield from ((found, self.values(found, profiles)) for found in chosen if len(found))
        if lookup:
            vectors, _, mean, _ = sample_vectors(profiles.samples, lookup, mean, self.n_jobs)
            yield SampleEmbedding(mean), vectors

    def membership(self, otus: PseudoOtus, batch: SequenceBatch) -> sparse.csr_array:
        """Sequences by pseudo-OTUs."""
        assert self.lookup
        embedder = Embedder(self.lookup, otus.centroids.space)
        nearest = assign(batch, embedder, otus.centroids.vectors, self.n_jobs).rows
        return sparse.csr_array((np.ones(nearest.values.size), *nearest), (len(batch), len(otus)))

    def values(self, representation: Representation, profiles: Profiles) -> np.ndarray:
        """A new single-precision matrix of samples by features."""
        table = profiles.table
        if isinstance(representation, Kmers):
            return kmer_values(representation, profiles)
        if isinstance(representation, SampleEmbedding):
            assert self.lookup
            if self.pooled and representation.space.pooling == "log":
                return np.array([self.pooled[name] for name in table.ids])
            return sample_vectors(profiles.samples, self.lookup, representation.space, self.n_jobs)[
                0
            ]
        if isinstance(representation, Sequences):
            counts = align_counts(table.counts, table.sequences.ids, representation.ids)
        else:
            counts = table.counts @ self.membership(representation, table.sequences.batch)
        return RECIPES[representation.name].transform(counts.astype(np.float32).toarray())
