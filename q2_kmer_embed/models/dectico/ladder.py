"""The ladder: ever smaller feature sets, each chosen from the one above it.

A rung's Gram matrix serves twice, as the source of its SVM's kernel and of the ranking that
leads to the next rung. Held-out samples ride along below the training samples, so that their
kernel rows come from the same product; no statistic and no ranking reads them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...support.threads import checkpoint, spans
from ..weights import sample_weights
from .kernels import rbf, rbf_width
from .kpls import vip_projection
from .records import DecticoSettings

LOWEST_RUNG = 5

# Single precision cannot tell a smaller relative deviation from rounding.
_CONSTANT = 1e-6


class Rung(NamedTuple):
    """`features` are ascending columns, and `vip` is from the ranking that chose them."""

    features: np.ndarray
    vip: np.ndarray
    z: np.ndarray
    gram: np.ndarray

    def similarity(self, n_train: int) -> np.ndarray:
        """The SVM's kernel between every sample and the training samples."""
        lengths = self.gram.diagonal()
        gamma = rbf_width(self.gram[:n_train, :n_train])
        return rbf(self.gram[:, :n_train], lengths, lengths[:n_train], gamma)


def rung_sizes(n_features: int, ladder: Sequence[int] = ()) -> list[int]:
    """The given sizes, or else all features halved again and again.

    A fold of a count table may have fewer features than the whole, so sizes are cut to fit.
    """
    halves = [max(n_features >> times, LOWEST_RUNG) for times in range(n_features.bit_length())]
    return sorted({min(size, n_features) for size in ladder or halves}, reverse=True)


def _blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of columns that stay in the processor's cache, yet are wide enough for BLAS."""
    for block in spans(shape[1], max(512, 2**18 // shape[0])):
        checkpoint()
        yield block


def standardise(
    values: np.ndarray, rows: np.ndarray, n_train: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Z-score these rows by the first `n_train` of them, as `(values - mean) * factor`.

    Returns the z-scores, the means and the factors. A constant feature becomes 0, and the other
    rows are cut to the range of the first, as `RbfSvm` does with new samples.
    """
    z = np.empty((len(rows), values.shape[1]), np.float32)
    mean, factor = np.zeros((2, values.shape[1]), np.float32)
    for block in _blocks(z.shape):
        part = values[rows, block].astype(np.float32, copy=False)
        train, held_out = part[:n_train], part[n_train:]
        mean[block] = train.mean(axis=0, dtype=np.float64)
        part -= mean[block]
        deviation = np.sqrt(np.einsum("ij,ij->j", train, train) / n_train)
        varies = deviation > _CONSTANT * np.abs(mean[block])
        np.divide(1, deviation, out=factor[block], where=varies)
        np.minimum(held_out, train.max(axis=0), out=held_out)
        np.maximum(held_out, train.min(axis=0), out=held_out)
        np.multiply(part, factor[block], out=z[:, block])
    return z, mean, factor


def _gram(z: np.ndarray) -> np.ndarray:
    gram = np.zeros((len(z), len(z)))
    for block in spans(z.shape[1], 4096):
        checkpoint()
        part = z[:, block]
        gram += part @ part.T
    return gram


def _vip(
    z: np.ndarray,
    gram: np.ndarray,
    labels: np.ndarray,
    settings: DecticoSettings,
    weights: np.ndarray | None,
) -> np.ndarray:
    """The VIP of each column, scaled so that the mean of its square is 1."""
    n = len(labels)
    projection = vip_projection(
        gram[:n, :n], labels, settings.kernel, settings.n_components, weights
    )
    loadings = projection.astype(np.float32) @ z[:n]
    squares = np.einsum("ij,ij->j", loadings, loadings)
    return np.sqrt(squares / (squares.mean() or 1))


def _highest(vip: np.ndarray, size: int) -> np.ndarray:
    """The ascending positions of the largest values; the earlier of equals is kept."""
    cut = np.partition(vip, -size)[-size]
    kept = vip > cut
    kept[np.flatnonzero(vip == cut)[: size - kept.sum()]] = True
    return np.flatnonzero(kept)


def descend(
    z: np.ndarray,
    labels: np.ndarray,
    sizes: Sequence[int],
    settings: DecticoSettings,
    study: np.ndarray | None = None,
) -> Iterator[Rung]:
    """Yield a rung of each size. The first rows of `z` are the training samples, with `labels`."""
    # Within one study the ranking is the paper's, which weights no sample.
    weights = None if study is None else sample_weights(labels, study)
    n_features = z.shape[1]
    features, gram = np.arange(n_features), _gram(z)
    vip = _vip(z, gram, labels, settings, weights)
    for size in sizes:
        if settings.dynamic and len(features) < n_features:
            vip = _vip(z, gram, labels, settings, weights)
        if size < len(features):
            kept = _highest(vip, size)
            z, features, vip = z.take(kept, axis=1), features[kept], vip[kept]
            gram = _gram(z)
        yield Rung(features, vip, z, gram)
