"""Distances and projections against scipy, scikit-learn and the plain formulas."""

import numpy as np
import pandas as pd
import pytest
import rachis
import skbio
from rachis.plugins import kmer_embed
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import TSNE, trustworthiness

from helpers import table_artifact
from q2_kmer_embed.ordination import points as points_module
from q2_kmer_embed.ordination import projection, tsne
from q2_kmer_embed.ordination.distances import METRICS, pairwise_distances
from q2_kmer_embed.ordination.neighbours import most_similar, nearest
from q2_kmer_embed.ordination.points import Points, plain_points
from q2_kmer_embed.ordination.projection import METHODS, project
from q2_kmer_embed.representations.kmeans import kmeans
from q2_kmer_embed.representations.records import IcoFeatures
from q2_kmer_embed.representations.space import IcoSettings
from q2_kmer_embed.support import memory


def as_points(values):
    return plain_points(tuple(f"s{i}" for i in range(values.shape[0])), values)


def blobs(rng, total=120, width=12):
    groups = np.arange(total) % 4
    return rng.normal(0, 6, (4, width))[groups] + rng.normal(size=(total, width)), groups


def stored(rng, storage, total, width):
    """Points, and the same as a plain matrix."""
    if storage == "dense":
        values = (rng.normal(size=(total, width)) + 3).astype(np.float32)
        return as_points(values), values.astype(float)
    density = {"thin": 0.03, "full": 0.5}[storage]
    values = sparse.random_array((total, width), density=density, format="csr", rng=rng)
    offsets = rng.random(total) / 10
    return Points(as_points(values).ids, values, offsets), values.toarray() - offsets[:, None]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(points_module, "_TILE_ROWS", 16)
    monkeypatch.setattr(points_module, "_TILE_COLUMNS", 32)


@pytest.mark.parametrize("storage", ["dense", "thin", "full"])
@pytest.mark.parametrize("metric", METRICS)
def test_distances_match_scipy(rng, small_tiles, storage, metric):
    points, plain = stored(rng, storage, 40, 70)
    cosine = pdist(plain, "cosine")
    expected = {
        "euclidean": pdist(plain),
        "cosine": cosine,
        "chord": np.sqrt(2 * cosine),
        "angular": np.arccos(1 - cosine) / np.pi,
    }[metric]
    found = pairwise_distances(points, metric)
    # squareform refuses a matrix that is not exactly symmetric with a zero diagonal.
    np.testing.assert_allclose(squareform(found), expected, atol=1e-7)
    assert np.array_equal(found, pairwise_distances(points, metric, n_jobs=2))


@pytest.mark.parametrize("metric", ["chord", "angular", "euclidean"])
def test_close_rows_keep_their_digits_and_the_triangle_inequality(rng, small_tiles, metric):
    steps = 10.0 ** rng.integers(-7, 1, (50, 1))
    values = 100 + np.cumsum(steps * rng.random((50, 60)), axis=0)
    values[[20, 49]] = values[3]
    found = pairwise_distances(as_points(values), metric)
    assert found[3, 20] == found[3, 49] == found[20, 49] == 0
    assert np.count_nonzero(squareform(found) == 0) == 3
    assert (found[:, None] <= (found[:, :, None] + found) * (1 + 1e-7)).all()
    if metric == "euclidean":
        np.testing.assert_allclose(squareform(found), pdist(values), rtol=1e-6)


def test_distance_refusals(monkeypatch):
    values = np.array([[1.0, 2], [0, 0], [3, 1]])
    with pytest.raises(ValueError, match=r"1 of 3 rows are all zero \(s1\).*euclidean"):
        pairwise_distances(as_points(values), "chord")
    with pytest.raises(ValueError, match="at least two rows"):
        pairwise_distances(as_points(values[:1]), "chord")
    monkeypatch.setattr(memory, "free_memory", lambda: 10**10)
    with pytest.raises(ValueError, match=r"1,000,000 rows would need about 8,000\.0 GB.*filter"):
        pairwise_distances(as_points(np.ones((10**6, 1))), "chord")


@pytest.mark.parametrize("storage", ["dense", "thin", "full"])
@pytest.mark.parametrize("shape", [(90, 20), (25, 80), (50, 80), (90, 80)])
def test_every_route_to_pca_matches_the_svd(rng, monkeypatch, small_tiles, storage, shape):
    monkeypatch.setattr(projection, "_DIRECT_SIZE", 30)
    monkeypatch.setattr(projection, "_GRAM_ROWS", 60)
    points, plain = stored(rng, storage, *shape)
    axes, lengths, _ = np.linalg.svd(plain - plain.mean(axis=0), full_matrices=False)
    found = project(points, "pca", 4)
    np.testing.assert_allclose(abs(found.coordinates), abs(axes * lengths)[:, :4], atol=1e-5)
    np.testing.assert_allclose(
        found.variances / found.total, lengths[:4] ** 2 / (lengths @ lengths)
    )


def test_a_large_mean_does_not_drown_the_components(rng):
    values = rng.normal(size=(40, 3)) * [3, 2, 1]
    near, far = (project(as_points(x), "pca", 2).coordinates for x in (values, values + 1e5))
    np.testing.assert_allclose(near, far, atol=1e-8)


def test_ica_unmixes_sources(rng):
    sources = rng.laplace(size=(1500, 2))
    found = project(as_points(sources @ rng.normal(size=(2, 9))), "ica", 2)
    matches = abs(np.corrcoef(sources.T, found.coordinates.T)[:2, 2:])
    assert (matches.max(axis=1) > 0.99).all()
    np.testing.assert_allclose(found.coordinates.var(axis=0, ddof=1), found.variances)
    assert found.variances.sum() == pytest.approx(found.total)


def divergence(wanted, places):
    q = 1 / (1 + pdist(places, "sqeuclidean"))
    p = squareform(wanted.toarray().astype(float))
    return 2 * np.sum(p[p > 0] * np.log(p[p > 0] * 2 * q.sum() / q[p > 0]))


def test_tsne_gradient_is_that_of_the_divergence(rng):
    wanted = tsne.affinities(rng.normal(size=(20, 5)), 4)
    places = rng.normal(size=(20, 3))
    nudges = np.eye(60).reshape(60, 20, 3) * 1e-5
    slopes = [divergence(wanted, places + d) - divergence(wanted, places - d) for d in nudges]
    found = tsne.gradient(places.T.astype(np.float32, order="C"), wanted, 1)
    np.testing.assert_allclose(4 * found.T.ravel(), np.array(slopes) / 2e-5, atol=1e-6)


def test_tsne_affinities_have_the_perplexity():
    # On a ring every point is alike, so each row of the joint matrix is its conditional.
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    wanted = tsne.affinities(np.column_stack([np.cos(angles), np.sin(angles)]), 10)
    row = wanted[[0]].data * 100
    assert np.exp(-np.sum(row * np.log(row))) == pytest.approx(10, rel=0.01)


def test_tsne_is_as_faithful_as_scikit_learn(rng):
    values, _ = blobs(rng)
    ours = project(as_points(values), "tsne", 2, perplexity=15).coordinates
    theirs = TSNE(perplexity=15, random_state=0).fit_transform(values)
    wanted = tsne.affinities(values, 15)
    assert divergence(wanted, ours) < 1.1 * divergence(wanted, theirs)
    assert trustworthiness(values, ours) > trustworthiness(values, theirs) - 0.01


def test_tsne_places_the_points_beyond_its_limit_and_ignores_threads(rng, monkeypatch):
    monkeypatch.setattr(projection, "TSNE_POINTS", 60)
    monkeypatch.setattr(tsne, "_PAIRS_A_CALL", 1800)
    values, groups = blobs(rng, width=600)
    found = project(as_points(values), "tsne", 3, perplexity=8).coordinates
    centres = [found[groups == group].mean(axis=0) for group in range(4)]
    assert np.array_equal(cdist(found, centres).argmin(axis=1), groups)
    assert np.array_equal(found, project(as_points(values), "tsne", 3, 8, n_jobs=2).coordinates)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("total", [2, 3, 6])
def test_tiny_inputs_with_a_constant_feature(rng, method, total):
    values = np.column_stack([rng.normal(size=total), np.ones(total)])
    found = project(as_points(values), method, 3)
    assert found.coordinates.shape == (total, 3)
    assert np.corrcoef(found.coordinates[:, 0], values[:, 0])[0, 1] ** 2 > 0.5
    assert 0 < found.variances.sum() <= found.total * (1 + 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_identical_rows_have_no_map(method):
    with pytest.raises(ValueError, match="All 5 rows have the same features"):
        project(as_points(np.full((5, 4), 0.1, np.float32)), method, 2)


@pytest.mark.parametrize(("method", "advice"), [("tsne", "perplexity"), ("pca", "dimensions")])
def test_a_map_that_cannot_fit_is_refused(rng, monkeypatch, method, advice):
    monkeypatch.setattr(memory, "free_memory", lambda: 10**5)
    with pytest.raises(ValueError, match=f"would need about.*{advice}"):
        project(as_points(rng.random((500, 4))), method, 2 if method == "tsne" else 50)


def test_weighted_kmeans_ignores_threads_across_blocks(rng):
    vectors, weights = rng.normal(size=(3000, 8)).astype(np.float32), 1 + rng.pareto(1, 3000)
    one, three = (kmeans(vectors, weights, 20, np.random.default_rng(0), n) for n in (1, 3))
    assert np.array_equal(one, three)


def test_neighbours_match_scipy(rng):
    values = rng.normal(size=(60, 8)) + 50
    gaps = cdist(values, values, "sqeuclidean")
    rows, found = nearest(values, 4)
    assert np.array_equal(np.sort(rows), np.sort(gaps.argsort()[:, 1:5]))
    np.testing.assert_allclose(found, np.take_along_axis(gaps, rows, 1), rtol=1e-4)

    values = (values - 50).astype(np.float16)
    cosines = 1 - cdist(values[[7, 2]], values, "cosine")
    rows, found = most_similar(values, np.array([7, 2]), 100)
    assert np.array_equal(rows, (-cosines).argsort()[:, 1:])
    np.testing.assert_allclose(found, -np.sort(-cosines)[:, 1:], atol=1e-5)


IDS = ["001", "10.10", "1e5", "NA", "=x", "a b"]


@pytest.fixture
def counts(rng):
    """The last feature is in no sample, and the first in all."""
    values = rng.poisson(0.7, (len(IDS), 20)) * rng.random((len(IDS), 20)) * 50
    values[:, 0], values[:, -1] = 2**33, 0
    values[0, :-1] += 3
    return pd.DataFrame(values, IDS, [f"f{i}" for i in range(20)])


@pytest.mark.parametrize("transform", ["clr", "relative", "min-max"])
def test_distances_of_a_table(counts, transform):
    counts["f0"] = counts["f0"] if transform == "clr" else 40
    present = counts.to_numpy()[:, :-1]
    logs, above = np.log1p(present), present - present.min(axis=1, keepdims=True)
    expected = {
        "clr": logs - logs.mean(axis=1, keepdims=True),
        "relative": present / present.sum(axis=1, keepdims=True),
        "min-max": above / above.max(axis=1, keepdims=True),
    }[transform]
    (result,) = kmer_embed.methods.distances(table_artifact(counts), "euclidean", transform)
    result.validate()
    matrix = result.view(skbio.DistanceMatrix)
    assert list(matrix.ids) == IDS
    np.testing.assert_allclose(matrix.condensed_form(), pdist(expected), rtol=1e-5)


def test_scikit_bio_takes_the_default_distances(counts):
    (result,) = kmer_embed.methods.distances(table_artifact(counts))
    matrix = result.view(skbio.DistanceMatrix)
    assert (
        0 < skbio.stats.distance.permanova(matrix, list("aaabbb"), permutations=9)["p-value"] <= 1
    )
    centring = np.eye(len(IDS)) - 1 / len(IDS)
    assert np.linalg.eigvalsh(-centring @ matrix.data**2 @ centring).min() > -1e-8


@pytest.mark.parametrize(("method", "axes"), [("pca", 10), ("tsne", 3), ("ica", 3)])
def test_emperor_takes_each_projection(counts, method, axes):
    (result,) = kmer_embed.methods.project(table_artifact(counts), method)
    ordination = result.view(skbio.OrdinationResults)
    assert list(ordination.samples.index) == IDS and ordination.samples.shape[1] == axes
    assert ordination.proportion_explained.is_monotonic_decreasing
    assert 0.2 < ordination.proportion_explained.sum() < 1 + 1e-9

    emperor = pytest.importorskip("emperor")
    columns = rachis.Metadata(pd.DataFrame({"site": list("aaabbb")}, pd.Index(IDS, name="id")))
    assert "10.10" in emperor.Emperor(ordination, columns.to_dataframe()).make_emperor()


@pytest.mark.parametrize("action", ["distances", "project"])
@pytest.mark.parametrize(("value", "message"), [(0, r"no counts \(NA\)"), (-1, "NA")])
def test_empty_samples_and_negative_counts_are_refused(counts, action, value, message):
    counts.loc["NA"] = value
    with pytest.raises(ValueError, match=message):
        getattr(kmer_embed.methods, action)(table_artifact(counts))


def test_ico_features_keep_their_ids(rng):
    ids, vectors = ("café", "001", "NA"), rng.random((3, 476), np.float32)
    ico = IcoFeatures(ids, vectors, IcoSettings(4, "block", None))
    artifact = rachis.Artifact.import_data("SampleData[ICOFeatures]", ico)
    matrix = kmer_embed.methods.distances(artifact, "cosine")[0].view(skbio.DistanceMatrix)
    samples = kmer_embed.methods.project(artifact)[0].view(skbio.OrdinationResults).samples
    assert matrix.ids == tuple(samples.index) == ids
    np.testing.assert_allclose(matrix.condensed_form(), pdist(vectors, "cosine"), rtol=1e-6)
    np.testing.assert_allclose(pdist(samples), pdist(vectors), rtol=1e-6)
