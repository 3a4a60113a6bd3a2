"""The pieces of the sequence classifier, each against a plain formula or a peer."""

from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from helpers import mutate, plain_kmers, random_dna, revcomp
from q2_kmer_embed.learning.auto import profiles as profiling
from q2_kmer_embed.learning.auto.amplicon import Amplicon, Window, place_kmers
from q2_kmer_embed.learning.auto.members import agreement, fit_ridge, fit_sparse, targets
from q2_kmer_embed.learning.auto.records import LONG, THINNING
from q2_kmer_embed.learning.auto.sketch import count_sketch, kept_places, scrambled
from q2_kmer_embed.learning.auto.stacking import blend_shares, to_log_odds
from q2_kmer_embed.models.calibration import softmax
from q2_kmer_embed.models.folds import inner_folds
from q2_kmer_embed.models.weights import class_weights
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.codes import decode, encode, other_strand
from q2_kmer_embed.sequences.samples import join_table


def one_sample(reads):
    ids = tuple(map(str, range(len(reads))))
    sequences = NamedSequences(ids, SequenceBatch.of(reads))
    return profiling.profile(join_table(["s"], ids, np.ones((1, len(ids))), sequences), 1)[0]


def sketch_of(reads, k):
    profiles = one_sample(reads)
    codes, counts = profiles.kmers[k][0]
    return dict(zip(decode(codes, k), counts, strict=True))


@pytest.mark.parametrize("k", THINNING)
def test_sketch_keeps_its_share_on_both_strands(rng, k):
    codes = rng.integers(4**k, size=40_000).astype(np.uint32)
    kept = kept_places(codes, k)
    assert kept.size / codes.size == pytest.approx(1 / THINNING[k], rel=0.05)
    assert np.array_equal(kept, kept_places(other_strand(codes, k), k))


def test_sketch_is_the_one_that_stored_classifiers_were_fitted_with():
    def plain(code):
        x = code * 0x9E3779B97F4A7C15 % 2**64
        return (x ^ x >> 31) * 0xBF58476D1CE4E5B9 % 2**64 >> 32

    codes = [0, 1, 4**9 - 1, 4**13 - 1]
    assert scrambled(np.array(codes, np.uint32)).tolist() == [plain(code) for code in codes]
    assert THINNING == {8: 2, 9: 4, 13: 8}


@pytest.mark.parametrize("k", THINNING)
def test_sketch_counts_are_plain_counts(rng, k):
    reads = [random_dna(rng, n, "ACGT" * 20 + "N") for n in (1, 12, 90, 200)] * 2
    merged = Counter(min(kmer, revcomp(kmer)) for read in reads for kmer in plain_kmers(read, k))
    kmers = sorted(merged)
    expected = {kmers[i]: merged[kmers[i]] for i in kept_places(encode(kmers, k), k)}
    assert sketch_of(reads, k) == expected
    counted = count_sketch(SequenceBatch.of(reads), k, encode(list(expected), k))
    assert counted.sum(axis=0).tolist() == list(expected.values())


def test_a_sample_with_too_many_kmers_keeps_the_commonest(rng, monkeypatch):
    common = random_dna(rng, 100)
    expected = sketch_of([common] * 3, LONG)
    monkeypatch.setattr(profiling, "MOST_KMERS", len(expected))
    assert sketch_of([common] * 3 + [random_dna(rng, 500)], LONG) == expected


@pytest.mark.parametrize("n_features", [5, 80])
def test_ridge_and_its_held_out_scores_match_refitting(rng, n_features):
    y = np.repeat([0, 1, 2], [10, 14, 24])
    values = (rng.normal(size=(48, n_features)) + y[:, None] * 0.3).astype(np.float32)
    values[:, 0] = 3
    values -= class_weights(y).astype(np.float32) @ values
    splits = inner_folds(y, np.arange(48) // 2, 5, 0)
    ridge = fit_ridge(values, y, splits, power=0, penalty=0.5)

    weights = class_weights(y) * len(y)
    peer = Ridge(alpha=0.5 * class_weights(y) @ np.sum(values**2, axis=1))
    assert np.allclose(ridge.coefficients, peer.fit(values, targets(y), weights).coef_.T, atol=1e-4)
    for train, test in splits:
        peer.fit(values[train], targets(y)[train], weights[train])
        assert np.allclose(ridge.held_out[test], peer.predict(values[test]), atol=1e-4)


def test_lasso_finds_one_feature_and_its_screening_does_not_leak(rng):
    y = np.arange(80) % 2
    blocks = [rng.normal(size=(80, width)).astype(np.float32) for width in (3000, 50)]
    splits = inner_folds(y, np.arange(80), 5, 0)
    assert agreement(fit_sparse(blocks, y, splits).held_out, y) < 0.3
    blocks[1][:, 7] += 3 * (y - 0.5)
    lasso = fit_sparse(blocks, y, splits)
    assert lasso.coefficients[:, 1].argmax() == 3007
    assert agreement(lasso.held_out, y) > 0.7


def test_shares_follow_the_evidence_only_where_there_is_enough(rng):
    y = np.arange(2000) % 2
    noise = [rng.normal(size=(2000, 1)) * [-1, 1] for _ in range(3)]
    scores, usual = [noise[0], noise[1], noise[2] + targets(y)], np.array([1.0, 1, 0])
    assert blend_shares(scores, usual, y, 2000)[2] > 0.85
    assert np.allclose(blend_shares(scores, usual, y, 1)[:2], 0.5, atol=0.05)


def test_a_class_between_two_others_is_not_masked(rng):
    y = np.arange(900) % 3
    values = (4 * (y - 1) + rng.normal(size=900)).astype(np.float32)[:, None]
    values -= values.mean()
    held_out = fit_ridge(values, y, inner_folds(y, np.arange(900), 10, 0), power=1).held_out
    matrix, offsets = to_log_odds(held_out, y)
    found = softmax(held_out @ matrix + offsets)
    assert np.mean(found.argmax(axis=1) == y) > 0.93
    assert found.max(axis=1).mean() == pytest.approx(np.mean(found.argmax(axis=1) == y), abs=0.04)


def placed(reads):
    profiles = one_sample(reads)
    codes = profiles.kmers[LONG][0].codes
    return decode(codes, LONG), place_kmers(profiles.table, codes, np.ones(codes.size))


def test_kmers_are_placed_whatever_the_strand_and_start_of_their_sequences(rng):
    gene = random_dna(rng, 600)
    reads = [mutate(rng, gene[start : start + 400], 0.01) for start in rng.integers(200, size=30)]
    kmers, positions = placed(reads[:15] + [revcomp(read) for read in reads[15:]])
    true = np.array([max(gene.find(kmer), gene.find(revcomp(kmer))) for kmer in kmers])
    found = positions[true >= 0]
    assert found.size > 40
    assert min(np.ptp(found - true[true >= 0]), np.ptp(found + true[true >= 0])) <= 1


def test_unrelated_reads_have_no_amplicon(rng):
    _, positions = placed([random_dna(rng, 100) for _ in range(50)])
    amplicon = Amplicon(positions, np.ones(positions.size))
    assert set(positions) == {-1}
    assert amplicon.coverage(amplicon.window(rng.random(positions.size) < 0.1)) == 1


def test_window_is_the_stretch_that_a_sample_covers():
    positions = np.r_[np.arange(400), np.full(400, -1)]
    amplicon, mate = Amplicon(positions, np.ones(800)), positions < 0
    assert amplicon.window(np.ones(800)) == Window()
    assert amplicon.window(~mate) == Window(unplaced=False)
    assert amplicon.coverage(amplicon.window(mate)) == 0.5
    start, stop, _ = amplicon.window((positions > 100) & (positions < 250))
    assert (start, stop) == pytest.approx((100, 250), abs=16)
