"""Exact nearest neighbours and cosine similarities."""

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from ..support.threads import spans, thread_map

_BLOCK_ROWS = 8192


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1 as float32, whose products are cosines; a zero row stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def nearest(
    references: np.ndarray, count: int, queries: np.ndarray | None = None, n_jobs: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows of its `count` nearest references and their squared distances.

    Without queries, each reference looks among the others.
    """
    index = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(references)

    def search(block: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        # Which of two equally near points wins may depend on the number of OpenMP threads.
        with threadpool_limits(1, "openmp"):
            return index.kneighbors(block)

    blocks = [None] if queries is None else [queries[x] for x in spans(len(queries), _BLOCK_ROWS)]
    distances, rows = zip(*thread_map(search, blocks, n_jobs), strict=True)
    return np.vstack(rows), np.vstack(distances).astype(np.float32) ** 2


def most_similar(
    vectors: np.ndarray, rows: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the other rows with the highest cosine, best first, and those cosines."""
    # A vocabulary is stored in half precision, and may be too large to widen at once.
    queries = vectors[rows].astype(np.float32)
    blocks = (vectors[span].astype(np.float32) for span in spans(len(vectors), _BLOCK_ROWS))
    cosines = np.hstack([cosine_similarity(queries, block) for block in blocks])
    cosines[np.arange(len(rows)), rows] = -np.inf
    count = min(count, len(vectors) - 1)
    best = np.array([pd.Series(row).nlargest(count).index for row in cosines])
    return best, np.take_along_axis(cosines, best, axis=1)


def subsample(total: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Every row, or `most` of them at random, in order."""
    return np.arange(total) if total <= most else np.sort(rng.choice(total, most, replace=False))
