"""Maps of points in a few dimensions: PCA, ICA and t-SNE."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.decomposition import PCA, FastICA, KernelPCA
from sklearn.exceptions import ConvergenceWarning

from ..support.errors import require
from ..support.memory import require_memory
from .neighbours import nearest, subsample
from .points import Points, plain_points

METHODS = {"pca": "PCA", "tsne": "t-SNE", "ica": "ICA"}

# t-SNE arranges at most this many points; any others are placed among their nearest of those.
TSNE_POINTS = 10_000
# Wider features reach t-SNE as this many principal components.
_TSNE_WIDTH, _TSNE_COMPONENTS = 512, 50
_PLACING_NEIGHBOURS = 3
# Up to this size, a covariance or Gram matrix is cheap to decompose.
_DIRECT_SIZE = 2048
# Up to this many dense rows, forming their Gram matrix beats many passes over them.
_GRAM_ROWS = 12_000
# Variance below this fraction of the mean squared length is rounding error.
_ROUNDING = 1e-12


class Projection(NamedTuple):
    """`variances` is how much of the features' `total` variance each axis explains linearly."""

    coordinates: np.ndarray
    variances: np.ndarray
    total: float


def _centred_products(points: Points, axes: np.ndarray) -> np.ndarray:
    """The product of each column of the features with each axis, whose mean is 0."""
    values = points.values
    if sparse.issparse(values):
        return values.T @ axes - points.offsets @ axes
    return sum(points.dense(span).T @ axes[span] for span in points.pieces())  # type: ignore[return-value]


def _sparse_pca(points: Points, count: int) -> np.ndarray:
    """scikit-learn would need a dense copy, since it cannot subtract an offset from each row."""
    total = len(points)

    def times_centred_gram(vector: np.ndarray) -> np.ndarray:
        loadings = _centred_products(points, vector.ravel() - vector.mean())
        scores = points.values @ loadings - points.offsets * loadings.sum()
        return scores - scores.mean()

    gram = LinearOperator((total, total), times_centred_gram, dtype=np.float64)
    squares, axes = eigsh(gram, count, v0=np.random.default_rng(0).random(total), tol=1e-8)
    return (axes * np.sqrt(np.maximum(squares, 0)))[:, ::-1]


def principal_components(points: Points, count: int, n_jobs: int = 1) -> np.ndarray:
    """Scores on the first `count` components, or on all that vary if those are fewer."""
    total, width = len(points), points.width
    count = min(count, total - 1, width)
    rounding = _ROUNDING * points.squares.sum()
    if points.sum_of_squares <= rounding:
        return np.empty((total, 0))
    narrow = width <= min(total, _DIRECT_SIZE)
    few_rows = total <= max(_DIRECT_SIZE, 2 * count)
    job, advice = f"A map of {total:,} rows of {width:,} features", "Keep fewer rows with `filter`."

    if (
        sparse.issparse(points.values)
        and not few_rows
        and (points.mostly_zero or total > _GRAM_ROWS)
    ):
        scores = _sparse_pca(points, count)
    elif narrow or (total > _GRAM_ROWS and count < width):
        require_memory(12 * total * width, job, advice)
        values = points.dense()
        # The covariance solver centres after it multiplies, which loses digits to a large mean.
        values -= points.mean
        solver = "covariance_eigh" if narrow else "arpack"
        scores = PCA(count, copy=False, svd_solver=solver, random_state=0).fit_transform(values)
    else:
        require_memory(16 * total**2, job, advice)
        solver = "dense" if few_rows else "arpack"
        pca = KernelPCA(
            count, kernel="precomputed", eigen_solver=solver, random_state=0, copy_X=False
        )
        scores = pca.fit_transform(points.gram(n_jobs))
    return scores[:, (scores**2).sum(axis=0) > rounding]


def _independent_components(scores: np.ndarray, random_state: int) -> np.ndarray:
    with warnings.catch_warnings():
        # Near-Gaussian data has no best rotation, and any one is as true a map as another.
        warnings.simplefilter("ignore", ConvergenceWarning)
        white = scores / scores.std(axis=0)
        return FastICA(whiten=False, random_state=random_state).fit_transform(white)


def _tsne_map(
    points: Points, dimensions: int, perplexity: float, random_state: int, n_jobs: int
) -> np.ndarray:
    from .tsne import tsne

    total, narrow = len(points), points.width <= _TSNE_WIDTH
    pairs = min(total, TSNE_POINTS) * min(total, 3 * perplexity)
    require_memory(
        50 * pairs + 8 * total * (points.width if narrow else _TSNE_COMPONENTS),
        f"t-SNE of {total:,} rows",
        "Lower `perplexity`, keep fewer rows with `filter`, or set `method` to pca.",
    )
    scores = principal_components(points, dimensions if narrow else _TSNE_COMPONENTS, n_jobs)
    if not scores.size:
        return scores
    blocks = ((points.dense(span) - points.mean).astype(np.float32) for span in points.pieces())
    vectors = np.vstack(list(blocks)) if narrow else scores
    rng = np.random.default_rng(random_state)
    arranged = subsample(total, TSNE_POINTS, rng)
    # A little noise lets the map use every axis, even where the features have fewer.
    start = rng.normal(0, scores[:, 0].std() / 100, (arranged.size, dimensions))
    start[:, : scores.shape[1]] += scores[arranged, :dimensions]
    places = np.empty((total, dimensions))
    places[arranged] = tsne(vectors[arranged], start, perplexity, n_jobs)
    others = np.setdiff1d(np.arange(total), arranged)
    if others.size:
        rows, _ = nearest(vectors[arranged], _PLACING_NEIGHBOURS, vectors[others], n_jobs)
        places[others] = np.median(places[arranged][rows], axis=1)
    # Turning the map to its principal axes makes them uncorrelated and changes no distance.
    return principal_components(plain_points(points.ids, places), dimensions)


def project(
    points: Points,
    method: str,
    dimensions: int,
    perplexity: float = 50,
    random_state: int = 0,
    n_jobs: int = 1,
) -> Projection:
    """Axes beyond those along which the points vary are 0."""
    total = len(points)
    require(method in METHODS, f"Unknown method: {method}.")
    require(total > 1, "A map needs at least two rows, and there is one.")
    require(method != "tsne" or dimensions <= 3, "t-SNE has two or three `dimensions`.")
    require_memory(
        8 * dimensions * (5 * total + 2 * points.width),
        f"A map of {total:,} rows in {dimensions:,} dimensions",
        "Lower `dimensions`.",
    )
    if method == "tsne":
        axes = _tsne_map(points, dimensions, perplexity, random_state, n_jobs)
    else:
        axes = principal_components(points, dimensions, n_jobs)
    require(axes.size, f"All {total:,} rows have the same features, so there is nothing to map.")
    if method == "ica":
        axes = _independent_components(axes, random_state)

    lengths = np.linalg.norm(axes, axis=0)
    variances = (_centred_products(points, axes / lengths) ** 2).sum(axis=0) / (total - 1)
    if method == "ica":
        axes *= np.sqrt(variances * (total - 1)) / lengths
    # The sign of an axis is arbitrary, so fix it for every platform: the longer tail goes up.
    axes = axes * np.where(axes.max(axis=0) >= -axes.min(axis=0), 1, -1)
    order = np.argsort(-variances)
    missing = (0, dimensions - axes.shape[1])
    return Projection(
        coordinates=np.pad(axes[:, order], ((0, 0), missing)),
        variances=np.pad(variances[order], missing),
        total=points.sum_of_squares / (total - 1),
    )
