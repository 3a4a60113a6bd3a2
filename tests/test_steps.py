"""The probability that a count reaches a threshold at the common depth."""

import numpy as np
import pytest
from scipy import sparse, stats

from q2_kmer_embed.representations.kmers import Kmers
from q2_kmer_embed.representations.steps import (
    ladder_thresholds,
    quantile_thresholds,
    reach_probabilities,
)

DEPTH = 1000


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("threshold", [1, 2, 16, 32, 33, 256, 900, 990, 1000])
def test_it_is_the_hypergeometric_tail(layout, threshold):
    reads = np.array([1000, 1100, 1500, 2000, 4000, 50_000, 1_000_000])
    proportions = np.r_[0, np.geomspace(1e-5, 1, 300), 1 - np.geomspace(1e-5, 0.3, 100)]
    counts = np.rint(reads[:, None] * proportions).astype(int)
    thresholds = np.full(proportions.size, threshold)
    found = reach_probabilities(layout(counts), thresholds, reads, DEPTH)
    expected = stats.hypergeom.sf(threshold - 1, reads[:, None], counts, DEPTH)
    assert np.abs(found - expected).max() < 0.01


def test_a_fractional_count_lies_between_its_neighbours():
    found = reach_probabilities(np.array([[0.25, 1.5]]), np.array([1, 2]), np.array([2000]), DEPTH)
    assert found[0] == pytest.approx([0.25 * 0.5, 0.5 * 0.25])


def test_a_shallow_sample_is_judged_by_its_proportions():
    counts, thresholds = np.array([[0, 1, 9, 10, 10]]), np.array([1, 5, 100, 100, 105])
    found = reach_probabilities(counts, thresholds, np.array([100]), DEPTH)
    assert found.tolist() == [[0, 1, 0, 1, 0.5]]


@pytest.mark.parametrize("reads", [1000, 1300, 4000, 100_000])
def test_the_mean_is_that_of_samples_sequenced_to_the_common_depth(reads):
    proportions = np.array([0.0005, 0.004, 0.05, 0.3, 0.98, 0.999, 1])
    thresholds = np.array([1, 5, 45, 310, 984, 1000, 1000])
    counts = np.random.default_rng(0).binomial(reads, proportions, (20_000, proportions.size))
    found = reach_probabilities(counts, thresholds, np.full(len(counts), reads), DEPTH)
    expected = stats.binom.sf(thresholds - 1, DEPTH, proportions)
    assert found.mean(axis=0) == pytest.approx(expected, abs=0.01)


def test_thinning_to_a_lower_depth_gives_the_mean_of_samples_of_that_depth():
    kmers = Kmers(4, np.arange(3, dtype=np.uint32), thresholds=np.array([1, 30, 400]))
    counts, rng = np.array([[6, 150, 1700]]), np.random.default_rng(0)
    shallow = rng.hypergeometric(counts, 4000 - counts, 250, (20_000, 3))
    expected = reach_probabilities(shallow, kmers.thresholds, np.full(len(shallow), 250), DEPTH)
    found = reach_probabilities(counts, kmers.for_depth(0.25).thresholds, np.array([4000]), 250)
    assert found[0] == pytest.approx(expected.mean(axis=0), abs=0.01)


def test_copies_of_a_column_get_thresholds_at_all_of_its_quantiles():
    counts = np.tile(np.arange(0, 400, 2, dtype=np.float32)[:, None], 50)
    thresholds = quantile_thresholds(counts, np.full(200, 2 * DEPTH), DEPTH)
    assert np.sort(thresholds) == pytest.approx(np.arange(2, 200, 4), abs=6)
    assert quantile_thresholds(np.zeros((5, 3)), np.ones(5), 1).tolist() == [1, 1, 1]


def test_a_ladder_ends_where_fewer_than_two_samples_come_near():
    counts = sparse.csr_array(np.array([[2, 40, 900, 900], [2, 20, 0, 300]]))
    columns, thresholds = ladder_thresholds(counts, np.full(2, 2 * DEPTH), DEPTH, 16)
    found = [thresholds[columns == column].tolist() for column in range(4)]
    assert found == [[1], [1, 16], [1], [1, 16, 256]]


def test_thresholds_must_match_the_features():
    with pytest.raises(ValueError, match="needs a threshold"):
        Kmers(4, np.arange(3, dtype=np.uint32), thresholds=np.ones(2))
