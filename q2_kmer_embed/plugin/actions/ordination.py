"""Distances and projections, in the types that other plugins take."""

import numpy as np
import pandas as pd
import skbio
from q2_types.distance_matrix import DistanceMatrix, LSMatFormat
from q2_types.feature_data import FeatureData
from q2_types.ordination import PCoAResults
from rachis.plugin import Choices, Float, Int, Range, Str

from ...ordination.distances import METRICS, pairwise_distances
from ...ordination.feature_points import feature_points
from ...ordination.points import Points
from ...representations.records import FeatureMatrix
from ...representations.transforms import PAPER_TRANSFORMS
from ...support.errors import examples, require
from ...support.progress import progress
from ..fields import N_JOBS, RANDOM_STATE
from ..registry import Field, method
from ..types import SAMPLE_FEATURES, KmerEmbedding

ANY_FEATURES = Field(
    SAMPLE_FEATURES | FeatureData[KmerEmbedding],
    "An embedding of samples or of sequences, ICO features, or a table of counts such as k-mers "
    "or pseudo-OTUs.",
)
SCALING = Field(
    Str % Choices(PAPER_TRANSFORMS),
    "How a table of counts is scaled; other features are used as they are. `clr`, the centred "
    "log-ratio, lets rare features show. Choose `relative` for the paper's k-mer frequencies, or "
    "`min-max` to stretch each sample's frequencies from 0 to 1.",
)
MAPPING = {
    "method": Field(
        Str % Choices("pca", "tsne", "ica"),
        "`pca` keeps the largest differences and true distances. `tsne` keeps each point's "
        "neighbours and shows clusters best, but the gaps between clusters mean little. `ica` "
        "turns the principal components so that groups tend to lie along single axes.",
    ),
    "perplexity": Field(
        Float % Range(1, 1000, inclusive_end=True),
        "For t-SNE, about how many neighbours each point keeps; never more than a third of the "
        "points. Lower it to bring out small clusters.",
    ),
    "transform": SCALING,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


def _every_point(features: FeatureMatrix, transform: str) -> Points:
    """These outputs have no place to list a dropped sample, so an empty one is refused."""
    require(
        features.origin is not None or not features.dropped,
        f"{len(features.dropped):,} sample(s) have no counts ({examples(features.dropped)}). "
        "Remove them with `qiime feature-table filter-samples --p-min-frequency 1`.",
    )
    return feature_points(features, transform)


def _as_text(ids: tuple[str, ...], matrix: np.ndarray) -> LSMatFormat:
    """Saving takes far longer than computing, and scikit-bio would write twice the digits."""
    text = LSMatFormat()
    line = "%s" + "\t%.9g" * len(ids) + "\n"
    with text.open() as file:
        file.write("\t".join(["", *ids]) + "\n")
        for name, row in progress(zip(ids, matrix, strict=True), "Writing", len(ids), "row"):
            file.write(line % (name, *row.tolist()))
    return text


@method(
    "Distances between samples or sequences",
    "Compute the distance between every pair of rows, for PERMANOVA, PCoA and the like.",
    inputs={"features": ANY_FEATURES},
    parameters={
        "metric": Field(
            Str % Choices(*METRICS),
            "`chord` (0 to 2) and `angular` (0 to 1) order pairs as the paper's cosine similarity "
            "does and are true metrics; chord also gives PCoA no negative eigenvalues. `cosine`, "
            "1 minus the similarity, is not a metric. Choose `euclidean` where the length of a "
            "vector matters; on log-ratios it is the Aitchison distance.",
        ),
        "transform": SCALING,
        "n_jobs": N_JOBS,
    },
    outputs={"distance_matrix": Field(DistanceMatrix, "The distance between each pair.")},
    cite=["woloszynek2019"],
)
def distances(
    features: FeatureMatrix, metric: str = "chord", transform: str = "clr", n_jobs: int = 1
) -> LSMatFormat:
    points = _every_point(features, transform)
    return _as_text(points.ids, pairwise_distances(points, metric, n_jobs))


@method(
    "Project onto a few axes",
    "Map samples or sequences by PCA, t-SNE or ICA, for Emperor and the like. Each axis's "
    "proportion explained is the part of the features' variance that it predicts linearly. "
    "t-SNE arranges up to 10,000 points, and places any others among their nearest of those.",
    inputs={"features": ANY_FEATURES},
    parameters={
        **MAPPING,
        "dimensions": Field(
            Int % Range(2, None),
            "The number of axes: by default 10 for PCA, and 3 for ICA and t-SNE, which takes no "
            "more. Set 2 for a flat t-SNE or ICA figure, since two of three axes hide a part.",
        ),
    },
    outputs={"projection": Field(PCoAResults, "The coordinates of each row.")},
    cite=["woloszynek2019"],
)
def project(
    features: FeatureMatrix,
    method: str = "pca",
    dimensions: int | None = None,
    perplexity: float = 50.0,
    transform: str = "clr",
    random_state: int = 0,
    n_jobs: int = 1,
) -> skbio.OrdinationResults:
    from ...ordination import projection

    points = _every_point(features, transform)
    dimensions = dimensions or (10 if method == "pca" else 3)
    found = projection.project(points, method, dimensions, perplexity, random_state, n_jobs)
    name = projection.METHODS[method]
    axes = [f"{name} {axis + 1}" for axis in range(dimensions)]
    return skbio.OrdinationResults(
        name,
        name,
        eigvals=pd.Series(found.variances, axes),
        samples=pd.DataFrame(found.coordinates, list(points.ids), axes),
        proportion_explained=pd.Series(found.variances / found.total, axes),
    )
