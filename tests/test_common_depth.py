"""Counts at a common depth, against the binomial distribution."""

import numpy as np
import pytest
from scipy import sparse, stats

from q2_kmer_embed.representations.depth import expected_logs, require_counts, thinning_rates


def logs(values, times):
    return values if times == 0 else logs(np.log1p(values), times - 1)


@pytest.mark.parametrize("times", [1, 2])
def test_the_expectation_is_that_of_the_binomial_distribution(times):
    counts = np.array([0, 1, 2, 3, 7, 19, 21, 41, 150, 999, 4095, 4096, 30_000])
    rates = np.array([1, 0.999, 0.95, 0.5, 0.1, 0.004, 1e-5])
    expected = [
        [stats.binom.pmf(np.arange(n + 1), n, p) @ logs(np.arange(n + 1), times) for n in counts]
        for p in rates
    ]
    table = np.tile(counts, (rates.size, 1))
    np.testing.assert_allclose(expected_logs(table, rates, times), expected, rtol=1e-3)
    found = expected_logs(sparse.csr_array(table), rates, times)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-3)


def test_a_fractional_count_lies_between_its_neighbours():
    low, middle, high = expected_logs(np.array([[3, 3.25, 4]]), np.array([0.3]))[0]
    assert middle == pytest.approx(0.75 * low + 0.25 * high)


def test_the_mean_is_the_same_at_every_greater_depth(rng):
    proportions, means = [0.0005, 0.002, 0.02, 0.9775], []
    for reads in (500, 2000, 50_000):
        counts = rng.multinomial(reads, proportions, 20_000)
        means.append(expected_logs(counts, thinning_rates(counts.sum(axis=1), 500), 2).mean(axis=0))
    assert np.ptp(means, axis=0).max() < 0.01


def test_the_counts_are_not_overwritten():
    dense = np.array([[5, 9]], np.float32)
    stored = sparse.csr_array(dense)
    for counts in (dense, stored):
        expected_logs(counts, np.array([0.5]))
    assert dense.tolist() == stored.toarray().tolist() == [[5, 9]]


def test_only_deeper_samples_are_thinned():
    assert thinning_rates(np.array([0, 50, 100, 400]), 100).tolist() == [1, 1, 1, 0.25]
    assert thinning_rates(np.array([0, 400]), None).tolist() == [1, 1]


@pytest.mark.parametrize(("total", "kind"), [(1, "proportions"), (100, "percentages")])
def test_proportions_are_refused_even_if_rounded_or_filtered(rng, total, kind):
    values = total * rng.dirichlet(np.ones(30), 6)
    for table in (values, values.round(3), values[:, 1:]):
        with pytest.raises(ValueError, match=rf"holds {kind}, not counts.*such as u, v"):
            require_counts(list("uvwxyz"), sparse.csr_array(table))
