"""Exact nearest neighbours and cosine similarities, from matrix products."""

import numpy as np

from ..support.threads import spans, thread_map

_BLOCK_CELLS = 1 << 22


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1 as float32, whose products are cosines; a zero row stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def nearest(
    references: np.ndarray, count: int, queries: np.ndarray | None = None, n_jobs: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows of its `count` nearest references and their squared distances.

    Without queries, each reference looks among the others. Neighbours come in no order.
    """
    centre = references.mean(axis=0)
    targets = (references - centre).astype(np.float32)
    squares = np.einsum("ij,ij->i", targets, targets)
    sources = references if queries is None else queries

    def search(span: slice) -> tuple[np.ndarray, np.ndarray]:
        block = (sources[span] - centre).astype(np.float32)
        gaps = (-2 * block) @ targets.T
        gaps += squares
        if queries is None:
            np.fill_diagonal(gaps[:, span], np.inf)
        rows = np.argpartition(gaps, count - 1, axis=1)[:, :count].copy()
        found = np.take_along_axis(gaps, rows, axis=1) + (block**2).sum(axis=1, keepdims=True)
        return rows, np.maximum(found, 0)

    pieces = spans(len(sources), max(1, _BLOCK_CELLS // len(targets)))
    rows, gaps = zip(*thread_map(search, pieces, n_jobs), strict=True)
    return np.vstack(rows), np.vstack(gaps)


def most_similar(
    vectors: np.ndarray, rows: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the other rows with the highest cosine, best first, and those cosines."""
    queries = unit_rows(vectors[rows])
    pieces = spans(len(vectors), max(1, _BLOCK_CELLS // vectors.shape[1]))
    cosines = np.hstack([queries @ unit_rows(vectors[span]).T for span in pieces])
    cosines[np.arange(len(rows)), rows] = -np.inf
    count = min(count, len(vectors) - 1)
    best = np.array([np.argpartition(-row, count)[:count] for row in cosines])
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(cosines, best, 1), axis=1), 1)
    return best, np.take_along_axis(cosines, best, axis=1)


def subsample(total: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Every row, or `most` of them at random, in order."""
    return np.arange(total) if total <= most else np.sort(rng.choice(total, most, replace=False))
