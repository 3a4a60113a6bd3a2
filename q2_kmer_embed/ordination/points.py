"""Rows of features as points in space, and the products that distances and projections need."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from ..support.progress import progress
from ..support.threads import checkpoint, spans, thread_map

_TILE_ROWS = 1024
_TILE_COLUMNS = 2048
# Above this fraction of non-zero cells, BLAS on dense tiles beats a sparse product.
_SPARSE_DENSITY = 0.04


@dataclass(frozen=True, eq=False)
class Points:
    """Point `i` is `values[i] - offsets[i]`, so the log-ratios of a sparse table stay sparse.

    `values` is an array or a CSR matrix.
    """

    ids: tuple[str, ...]
    values: Any
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def mostly_zero(self) -> bool:
        """Whether sparse products are the quicker ones."""
        cells = len(self) * self.width
        return sparse.issparse(self.values) and self.values.nnz < _SPARSE_DENSITY * cells

    def take(self, rows: np.ndarray) -> "Points":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return Points(tuple(self.ids[row] for row in rows), self.values[rows], self.offsets[rows])

    def dense(self, rows: slice | np.ndarray = np.s_[:], columns: slice = np.s_[:]) -> np.ndarray:
        """A block of the coordinates, in double precision."""
        block = self.values[rows, columns]
        return (block.toarray() if sparse.issparse(block) else block) - self.offsets[rows, None]

    def pieces(self) -> list[slice]:
        """Spans of rows that are small enough to make dense."""
        return spans(len(self), max(1, _TILE_ROWS * _TILE_COLUMNS // self.width))

    @cached_property
    def mean(self) -> np.ndarray:
        sums = self.values.sum(axis=0, dtype=np.float64)
        return (sums - self.offsets.sum()) / len(self)

    @cached_property
    def squares(self) -> np.ndarray:
        """The squared length of each point."""
        return np.concatenate([(self.dense(span) ** 2).sum(axis=1) for span in self.pieces()])

    @property
    def sum_of_squares(self) -> float:
        """The sum of squared distances from the mean."""
        return self.squares.sum() - len(self) * (self.mean**2).sum()

    def gram(self, n_jobs: int = 1) -> np.ndarray:
        """The inner product of every pair of points, exactly symmetric."""
        values, offsets, total = self.values, self.offsets, len(self)

        def multiply(tile: tuple[slice, ...]) -> np.ndarray:
            left, right = tile
            if self.mostly_zero:
                block = (values[left] @ values[right].T).toarray()
                block -= offsets[left, None] * values[right].sum(axis=1)
                sums = values[left].sum(axis=1)[:, None] - self.width * offsets[left, None]
                return block - sums * offsets[right]
            block = np.zeros((left.stop - left.start, right.stop - right.start))
            for columns in spans(self.width, _TILE_COLUMNS):
                checkpoint()
                first = self.dense(left, columns)
                block += first @ (first if left == right else self.dense(right, columns)).T
            return block

        gram = np.empty((total, total))
        tiles = list(combinations_with_replacement(spans(total, _TILE_ROWS), 2))
        blocks = progress(thread_map(multiply, tiles, n_jobs), "Products", len(tiles), "tile")
        for (left, right), block in zip(tiles, blocks, strict=True):
            gram[left, right] = (block + block.T) / 2 if left == right else block
            gram[right, left] = gram[left, right].T
        return gram


def plain_points(ids: tuple[str, ...], values: np.ndarray | sparse.csr_array) -> Points:
    return Points(ids, values, np.zeros(len(ids)))
