"""Removing the directions that all vectors share (Woloszynek et al. 2019, equation 3)."""

from dataclasses import replace

import numpy as np

from ..support.errors import require
from ..support.threads import spans
from .records import Embedding
from .space import Space

_BLOCK_ROWS = 4096


def common_components(
    vectors: np.ndarray, n_components: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The first right singular vectors of the uncentred matrix, each row `weights` times."""
    gram = np.zeros((vectors.shape[1],) * 2)
    for span in spans(len(vectors), _BLOCK_ROWS):
        block = vectors[span].astype(np.float64)
        if weights is not None:
            block *= np.sqrt(weights[span, None])
        gram += block.T @ block
    values, directions = np.linalg.eigh(gram)
    # Stored vectors are single precision, so anything smaller than this is rounding.
    rank = np.count_nonzero(values > values[-1] * 1e-13)
    require(
        n_components < rank,
        f"The {len(vectors):,} vector(s) span {rank} direction(s), so removing {n_components} "
        "would leave nothing. Lower n_components, or embed them with a denoised embedding of more "
        "data as `reference`, which removes its components.",
    )
    components = directions[:, ::-1][:, :n_components].T
    # The sign of a singular vector is arbitrary, and spaces are compared by value.
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1)
    return components * np.sign(largest)


def remove_components(vectors: np.ndarray, space: Space) -> None:
    """Denoise stored vectors in place."""
    for span in spans(len(vectors), _BLOCK_ROWS):
        vectors[span] = space.denoise(vectors[span].astype(np.float64))


def denoise(embedding: Embedding, n_components: int = 1) -> Embedding:
    """The embedding without its common components, which its space then remembers."""
    found = common_components(embedding.vectors, n_components)
    space = replace(embedding.space, components=np.vstack([embedding.space.components, found]))
    vectors = embedding.vectors.copy()
    remove_components(vectors, space)
    return replace(embedding, vectors=vectors, space=space)
