"""t-SNE in two or three dimensions.

Attraction runs over each point's nearest neighbours, as usual. Repulsion is summed exactly over
all pairs: with vector instructions that is quicker than a Barnes-Hut tree at the sizes used here.
"""

from functools import partial

import numpy as np
from scipy import sparse

from ..support.jit import kernel
from ..support.progress import progress
from ..support.threads import spans, thread_map
from .neighbours import nearest

# Steps, exaggeration of the attraction, and momentum.
_PHASES = ((250, 12.0, 0.5), (500, 1.0, 0.8))
_START_SPREAD = 1e-4
_PAIRS_A_CALL = 1 << 22


def affinities(vectors: np.ndarray, perplexity: float, n_jobs: int = 1) -> sparse.csr_array:
    """The symmetric probabilities `p_ij` that the map imitates; they sum to 1."""
    total = len(vectors)
    count = min(total - 1, int(3 * perplexity))
    rows, gaps = nearest(vectors, count, n_jobs=n_jobs)
    gaps = gaps - gaps.min(axis=1, keepdims=True)
    gaps /= np.maximum(gaps.mean(axis=1, keepdims=True), np.finfo(np.float32).tiny)

    # Bisect the logarithm of each point's precision until its entropy is log(perplexity).
    log_precision = np.zeros((total, 1), np.float32)
    for step in 8 / 2 ** np.arange(18, dtype=np.float32):
        scaled = np.minimum(gaps * np.exp(log_precision), 50)
        weights = np.exp(-scaled)
        sums = weights.sum(axis=1, keepdims=True)
        entropy = np.log(sums) + (weights * scaled).sum(axis=1, keepdims=True) / sums
        log_precision += np.where(entropy > np.log(perplexity), step, -step)

    starts = np.arange(total + 1) * count
    given = sparse.csr_array(((weights / sums).ravel(), rows.ravel(), starts), (total, total))
    return ((given + given.T) / (2 * total)).astype(np.float32)


@kernel(fastmath=True)
def _forces(
    places: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    weights: np.ndarray,
    first: int,
    last: int,
) -> np.ndarray:
    """For points `first` to `last`: three rows of attraction, three of repulsion, one of `q`."""
    x, y, z = places[0], places[1], places[2]
    zero, one = np.float32(0), np.float32(1)
    out = np.empty((7, last - first), np.float32)
    for i in range(first, last):
        xi, yi, zi = x[i], y[i], z[i]
        ax = ay = az = rx = ry = rz = total = zero
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            other = np.uint32(partners[edge])
            dx, dy, dz = xi - x[other], yi - y[other], zi - z[other]
            pull = weights[edge] / (one + dx * dx + dy * dy + dz * dz)
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        for j in range(x.size):
            dx, dy, dz = xi - x[j], yi - y[j], zi - z[j]
            q = one / (one + dx * dx + dy * dy + dz * dz)
            push = q * q
            total += q
            rx, ry, rz = rx + push * dx, ry + push * dy, rz + push * dz
        for row, value in enumerate((ax, ay, az, rx, ry, rz, total - one)):
            out[row, i - first] = value
    return out


def gradient(
    places: np.ndarray, wanted: sparse.csr_array, exaggeration: float, n_jobs: int = 1
) -> np.ndarray:
    """A quarter of the gradient of KL(p || q) at `places`, which is 3 by n."""
    total = places.shape[1]
    forces = partial(_forces, places, wanted.indptr, wanted.indices, wanted.data)
    pieces = spans(total, max(1, _PAIRS_A_CALL // total))
    threads = n_jobs if len(pieces) > 1 else 1
    sums = np.hstack(list(thread_map(lambda span: forces(span.start, span.stop), pieces, threads)))
    return exaggeration * sums[:3] - sums[3:6] / max(sums[6].sum(), np.float32(1e-12))


def tsne(vectors: np.ndarray, start: np.ndarray, perplexity: float, n_jobs: int = 1) -> np.ndarray:
    """Move the points from `start`, their first two or three principal components."""
    total, dimensions = start.shape
    wanted = affinities(vectors, max(1.0, min(perplexity, (total - 1) / 3)), n_jobs)
    # A flat map stays flat, since no force acts along an axis on which all points agree.
    initial = np.zeros((3, total), np.float32)
    initial[:dimensions] = start.T * (_START_SPREAD / start[:, 0].std())
    places = initial.copy()
    with progress(None, "t-SNE", sum(phase[0] for phase in _PHASES), "step") as bar:
        for steps, exaggeration, momentum in _PHASES:
            if places[0].std() < _START_SPREAD:
                # Exaggeration pulls a small or shapeless set into one point, which never parts.
                places = initial.copy()
            rate = total / exaggeration
            velocity, gains = np.zeros_like(places), np.ones_like(places)
            for _ in range(steps):
                slope = gradient(places, wanted, exaggeration, n_jobs)
                gains = np.maximum(np.where(velocity * slope < 0, gains + 0.2, gains * 0.8), 0.01)
                velocity = momentum * velocity - rate * gains * slope
                # Without a cap, a small set can fling a point far out of the map.
                velocity *= 5 / np.maximum(np.linalg.norm(velocity, axis=0), 5)
                places += velocity
                bar.update()
    return places[:dimensions].T.astype(np.float64)
