"""Each numerical routine of our own beside the best library on the same job, on one thread.

A routine is kept only while it is at least twice as fast. The inputs are the embedded sequences of
ibs-agp and the table of hmp-v13. openTSNE must be installed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import openTSNE
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.common import load_study, print_table, timed
from q2_kmer_embed.models.dectico.leave_one_out import leave_one_out
from q2_kmer_embed.ordination.feature_points import feature_points
from q2_kmer_embed.ordination.gram_kmeans import gram_kmeans
from q2_kmer_embed.ordination.points import plain_points
from q2_kmer_embed.ordination.projection import principal_components, project
from q2_kmer_embed.ordination.taxonomy_agreement import kmer_frequencies
from q2_kmer_embed.representations.embedding import embed_sequences
from q2_kmer_embed.representations.kmeans import kmeans, nearest, squared_distances
from q2_kmer_embed.representations.records import FeatureMatrix
from q2_kmer_embed.skipgram.packaged import packaged_model


class Job(NamedTuple):
    """`methods` starts with ours, and `measure` judges the result of any of them."""

    name: str
    methods: dict[str, Callable[[], Any]]
    measure_name: str
    measure: Callable[[Any], float]


def tsne_job(vectors: np.ndarray) -> Job:
    points = plain_points(tuple(map(str, range(len(vectors)))), vectors)
    methods = {
        "ours": lambda: project(points, "tsne", 2, perplexity=50).coordinates,
        "openTSNE": lambda: openTSNE.TSNE(perplexity=50, random_state=0).fit(vectors),
        "TSNE": lambda: TSNE(perplexity=50, max_iter=750, random_state=0).fit_transform(vectors),
    }
    project(points.take(np.arange(10)), "tsne", 2)  # Compiles the kernel.
    name = f"t-SNE of {len(vectors):,} sequences"
    return Job(name, methods, "trustworthiness", lambda x: trustworthiness(vectors, np.asarray(x)))


def weighted_kmeans_job(vectors: np.ndarray, weights: np.ndarray, k: int) -> Job:
    def centroids(peer: KMeans | MiniBatchKMeans) -> np.ndarray:
        return peer.fit(vectors, sample_weight=weights).cluster_centers_

    def inertia(found: np.ndarray) -> float:
        return weights @ squared_distances(vectors, found, nearest(vectors, found))

    methods = {
        "ours": lambda: kmeans(vectors, weights, k, np.random.default_rng(0)),
        "KMeans": lambda: centroids(KMeans(k, n_init=1, max_iter=12, random_state=0)),
        "MiniBatchKMeans": lambda: centroids(MiniBatchKMeans(k, n_init=1, random_state=0)),
    }
    return Job(f"{k:,} pseudo-OTUs of {len(vectors):,} sequences", methods, "inertia", inertia)


def rank_kmeans_job(kinds: list[np.ndarray], taxon_counts: list[int]) -> Job:
    """As `evaluate-taxonomy`: each kind of vector is clustered once for each rank."""

    def ours() -> list[list[np.ndarray]]:
        rng, centred = np.random.default_rng(0), (x - x.mean(axis=0) for x in kinds)
        grams = (x @ x.T for x in centred)
        return [[gram_kmeans(gram, k, rng) for k in taxon_counts] for gram in grams]

    def peer() -> list[list[np.ndarray]]:
        models = [KMeans(k, n_init=3, random_state=0) for k in taxon_counts]
        return [[model.fit_predict(x) for model in models] for x in kinds]

    def unexplained(found: list[list[np.ndarray]]) -> float:
        fractions = []
        for vectors, clusterings in zip(kinds, found, strict=True):
            for labels in clusterings:
                clusters = (vectors[labels == label] for label in np.unique(labels))
                within = sum(len(cluster) * cluster.var(axis=0).sum() for cluster in clusters)
                fractions.append(within / len(vectors) / vectors.var(axis=0).sum())
        return float(np.mean(fractions))

    name = f"k-means of {len(kinds[0]):,} sequences at {len(taxon_counts)} ranks"
    return Job(name, {"ours": ours, "KMeans": peer}, "variance left", unexplained)


def sparse_pca_job() -> Job:
    table = load_study("hmp-v13").table.remove_empty()
    counts = sparse.csr_array(table.matrix_data.T)
    features = FeatureMatrix(tuple(table.ids()), tuple(table.ids("observation")), counts)
    points = feature_points(features, "clr")
    methods = {
        "ours": lambda: principal_components(points, 10),
        "PCA": lambda: PCA(10, random_state=0).fit_transform(points.dense()),
    }
    name = "PCA of a table's log-ratios, {:,} × {:,}".format(*counts.shape)
    return Job(name, methods, "variance", lambda scores: scores.var(axis=0).sum())


def leave_one_out_job(n_samples: int) -> Job:
    y = np.arange(n_samples) % 2
    values = np.random.default_rng(0).normal(size=(n_samples, 50)) + 0.3 * y[:, None]
    similarity = rbf_kernel(values)

    def refit(out: int) -> int:
        rest = np.arange(n_samples) != out
        svm = SVC(kernel="precomputed").fit(similarity[np.ix_(rest, rest)], y[rest])
        return svm.predict(similarity[[out]][:, rest])[0]

    methods = {
        "ours": lambda: leave_one_out(similarity, y, 1.0)[:, 0] < 0,
        "SVC": lambda: np.array([refit(out) for out in range(n_samples)]),
    }
    methods["ours"]()  # Compiles the kernel.
    name = f"Leave-one-out SVM of {n_samples:,} samples"
    return Job(name, methods, "accuracy", lambda predicted: np.mean(predicted == y))


def jobs(n_points: int) -> Iterator[Job]:
    study = load_study("ibs-agp")
    embedding = embed_sequences(study.sequences, packaged_model())[0]
    reads = dict(zip(study.table.ids("observation"), study.table.sum("observation"), strict=True))
    weights = np.array([reads[name] + 1 for name in embedding.ids])
    vectors = embedding.vectors[:n_points]
    yield tsne_job(vectors)
    yield weighted_kmeans_job(embedding.vectors, weights, min(1000, n_points // 2))
    frequencies = kmer_frequencies(study.sequences.batch.take(slice(0, n_points)))
    yield rank_kmeans_job([vectors, frequencies], [n_points // 100, n_points // 10])
    yield sparse_pca_job()
    yield leave_one_out_job(n_points // 5)


def rows(n_points: int) -> Iterator[dict[str, Any]]:
    for job in jobs(n_points):
        for name, method in job.methods.items():
            start = time.process_time()
            seconds, result = timed(method)
            yield {
                "Job": job.name,
                "Method": name,
                "Seconds": seconds,
                "CPU seconds": time.process_time() - start,
                "Result": f"{job.measure_name} {job.measure(result):.4g}",
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=2000, help="from 200 to 10,000")
    with threadpool_limits(1):
        print_table(rows(parser.parse_args().points))
