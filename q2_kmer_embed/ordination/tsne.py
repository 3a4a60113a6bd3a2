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
_START_DEVIATION = 1e-4
_LONGEST_STEP = 5
_PAIRS_A_CALL = 1 << 22


def affinities(vectors: np.ndarray, perplexity: float) -> sparse.csr_array:
    """The symmetric probabilities `p_ij` that the map imitates; they sum to 1."""
    total = len(vectors)
    count = min(total - 1, int(3 * perplexity))
    rows, distances = nearest(vectors, count)
    distances = distances - distances.min(axis=1, keepdims=True)
    distances /= np.maximum(distances.mean(axis=1, keepdims=True), np.finfo(np.float32).tiny)

    # Bisect the logarithm of each point's precision until its entropy is log(perplexity).
    log_precision = np.zeros((total, 1), np.float32)
    for step in 8 / 2 ** np.arange(18, dtype=np.float32):
        scaled = np.minimum(distances * np.exp(log_precision), 50)
        weights = np.exp(-scaled)
        sums = weights.sum(axis=1, keepdims=True)
        entropy = np.log(sums) + (weights * scaled).sum(axis=1, keepdims=True) / sums
        log_precision += np.where(entropy > np.log(perplexity), step, -step)

    starts = np.arange(total + 1) * count
    conditional = sparse.csr_array(((weights / sums).ravel(), rows.ravel(), starts), (total, total))
    return ((conditional + conditional.T) / (2 * total)).astype(np.float32)


@kernel(fastmath=True)
def _forces(
    positions: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    weights: np.ndarray,
    first: int,
    last: int,
) -> np.ndarray:
    """For points `first` to `last`: three rows of attraction, three of repulsion, one of `q`."""
    x, y, z = positions[0], positions[1], positions[2]
    zero, one = np.float32(0), np.float32(1)
    out = np.empty((7, last - first), np.float32)
    for i in range(first, last):
        xi, yi, zi = x[i], y[i], z[i]
        ax = ay = az = rx = ry = rz = total = zero
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            other = np.uint32(partners[edge])
            dx, dy, dz = xi - x[other], yi - y[other], zi - z[other]
            attraction = weights[edge] / (one + dx * dx + dy * dy + dz * dz)
            ax += attraction * dx
            ay += attraction * dy
            az += attraction * dz
        for j in range(x.size):
            dx, dy, dz = xi - x[j], yi - y[j], zi - z[j]
            q = one / (one + dx * dx + dy * dy + dz * dz)
            repulsion = q * q
            total += q
            rx, ry, rz = rx + repulsion * dx, ry + repulsion * dy, rz + repulsion * dz
        for row, value in enumerate((ax, ay, az, rx, ry, rz, total - one)):
            out[row, i - first] = value
    return out


def gradient(
    positions: np.ndarray, joint: sparse.csr_array, exaggeration: float, n_jobs: int = 1
) -> np.ndarray:
    """A quarter of the gradient of KL(p || q) at `positions`, which is 3 by n."""
    total = positions.shape[1]
    forces = partial(_forces, positions, joint.indptr, joint.indices, joint.data)
    pieces = spans(total, max(1, _PAIRS_A_CALL // total))
    threads = n_jobs if len(pieces) > 1 else 1
    parts = thread_map(lambda span: forces(span.start, span.stop), pieces, threads)
    attraction, repulsion, q_sums = np.split(np.hstack(list(parts)), [3, 6])
    return exaggeration * attraction - repulsion / max(q_sums.sum(), np.float32(1e-12))


def tsne(vectors: np.ndarray, start: np.ndarray, perplexity: float, n_jobs: int = 1) -> np.ndarray:
    """Move the points from `start`, their first two or three principal components."""
    total, dimensions = start.shape
    perplexity = max(1.0, min(perplexity, (total - 1) / 3))
    joint = affinities(vectors, perplexity)
    # A flat map stays flat, since no force acts along an axis on which all points agree.
    initial = np.zeros((3, total), np.float32)
    initial[:dimensions] = start.T * (_START_DEVIATION / start[:, 0].std())
    positions = initial.copy()
    with progress(None, "t-SNE", sum(phase[0] for phase in _PHASES), "step") as bar:
        for steps, exaggeration, momentum in _PHASES:
            if positions[0].std() < _START_DEVIATION:
                # Exaggeration pulls a small or shapeless set into one point, which never parts.
                positions = initial.copy()
            rate = total / exaggeration
            velocity, gains = np.zeros_like(positions), np.ones_like(positions)
            for _ in range(steps):
                slope = gradient(positions, joint, exaggeration, n_jobs)
                # Each coordinate speeds up while it keeps its direction (delta-bar-delta).
                gains = np.where(velocity * slope < 0, gains + 0.2, gains * 0.8)
                gains = np.maximum(gains, 0.01)
                velocity = momentum * velocity - rate * gains * slope
                # Without a cap, a small set can fling a point far out of the map.
                velocity *= _LONGEST_STEP / np.maximum(
                    np.linalg.norm(velocity, axis=0), _LONGEST_STEP
                )
                positions += velocity
                bar.update()
    return positions[:dimensions].T.astype(np.float64)
