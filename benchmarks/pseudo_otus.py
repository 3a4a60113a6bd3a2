"""Pseudo-OTUs for a million simulated reads, beside the paper's MiniBatchKMeans on every read."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, print_table, timed
from benchmarks.simulation import as_samples, simulate, write_sample
from q2_kmer_embed.representations.embedder import plan_space
from q2_kmer_embed.representations.embedding import embed_sequences
from q2_kmer_embed.representations.kmeans import nearest, squared_distances
from q2_kmer_embed.representations.pseudo_otus import build_pseudo_otus
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.skipgram.packaged import packaged_model

SAMPLES, READS = 20, 50_000


def main() -> None:
    """Ours is timed from the FASTQ files, and the peer from ready embeddings in the same space."""
    model, reads = packaged_model(), [simulate(READS, seed) for seed in range(SAMPLES)]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        samples = as_samples([write_sample(Path(folder), *job) for job in enumerate(reads)])
        build_pseudo_otus(samples.take([0]), model, plan_space(model), n_clusters=2)
        seconds, ours = timed(
            lambda: build_pseudo_otus(samples, model, plan_space(model), n_jobs=THREADS)
        )
    batch = SequenceBatch.of(map(bytes, np.concatenate(reads)))
    every_read = NamedSequences(tuple(map(str, range(len(batch)))), batch)
    vectors = embed_sequences(every_read, model, ours.centroids.space, n_jobs=THREADS)[0].vectors
    recipe = MiniBatchKMeans(1000, batch_size=10_000, n_init=10, random_state=0)
    with threadpool_limits(THREADS):
        peer_seconds, _ = timed(lambda: recipe.fit(vectors))

    def row(method: str, seconds: float, centroids: np.ndarray) -> dict:
        inertia = squared_distances(vectors, centroids, nearest(vectors, centroids)).sum()
        return {"Method": method, "Seconds": seconds, "Inertia": f"{inertia:.4g}"}

    print_table(
        [
            row("build-pseudo-otus", seconds, ours.centroids.vectors),
            row("MiniBatchKMeans", peer_seconds, recipe.cluster_centers_),
        ]
    )


if __name__ == "__main__":
    main()
