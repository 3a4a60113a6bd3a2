"""The held-out loss and the blocked gradient, against the objective written as plain loops."""

import numpy as np
import pytest
from gensim.models import Word2Vec
from scipy.special import expit

from helpers import plain_kmers, random_dna
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.codes import decode
from q2_kmer_embed.skipgram import blocks
from q2_kmer_embed.skipgram.objective import HeldOutLoss, Objective
from q2_kmer_embed.skipgram.reference import count_kmers
from q2_kmer_embed.skipgram.settings import Settings

K, WINDOW, NEGATIVE = 4, 6, 3


def objective_of(sequences, sample=0):
    codes, counts = count_kmers(SequenceBatch.of(sequences), K)
    settings = Settings(kmer_size=K, window=WINDOW, negative=NEGATIVE, sample=sample)
    return Objective(settings, codes[counts > 1], counts[counts > 1])


def plain_pairs(sequences, objective):
    """The weight of each centre with each context, by trying every window that gensim draws."""
    row = {kmer: i for i, kmer in enumerate(decode(objective.codes, K))}
    weights = np.zeros((len(row), len(row)))
    for sequence in sequences:
        words = [row[kmer] for kmer in plain_kmers(sequence, K) if kmer in row]
        for reach in range(1, WINDOW + 1):
            for i, centre in enumerate(words):
                for context in words[max(0, i - reach) : i] + words[i + 1 : i + 1 + reach]:
                    weights[centre, context] += 1 / WINDOW
    noise = objective.counts**0.75
    return weights, NEGATIVE * np.outer(weights.sum(axis=1), noise / noise.sum())


@pytest.fixture
def case(rng):
    sequences = [random_dna(rng, n, "AAAACCGT") for n in (3, 5, 9, 40, 70, 150)]
    objective = objective_of(sequences)
    inputs, outputs = rng.normal(size=(2, objective.codes.size, 5)).astype(np.float32)
    stream = objective.stream(SequenceBatch.of(sequences), rng)
    return objective, stream, inputs, outputs, *plain_pairs(sequences, objective)


def test_the_loss_is_the_weighted_mean_over_all_pairs(rng, case):
    objective, stream, inputs, outputs, pairs, noise = case
    scores = inputs @ outputs.T
    plain = -(pairs * np.log(expit(scores)) + noise * np.log(expit(-scores))).sum() / pairs.sum()
    loss = HeldOutLoss(objective, stream, 200_000, rng)
    assert loss(inputs, outputs) == pytest.approx(plain, rel=0.003)


def test_the_blocked_step_follows_the_gradient_on_average(rng, case):
    objective, stream, inputs, outputs, pairs, noise = case
    chances = expit(inputs @ outputs.T)
    slopes = (pairs * (1 - chances) - noise * chances) / (WINDOW + 1)
    n_blocks, repeats, rate = -(-stream.rows.size // blocks.BLOCK), 2000, 1e-3
    moves = np.zeros((2, *inputs.shape))
    for _ in range(repeats):
        moved = inputs.copy(), outputs.copy()
        # With such large sums of squares, AdaGrad is gradient ascent at a small fixed rate.
        squares = np.full((2, len(inputs)), rate**-2, np.float32)
        pools, offsets = objective.negatives(1, blocks.POOL, rng), rng.random(n_blocks)
        blocks.learn_blocks(moved, squares, *stream, pools, offsets, WINDOW, NEGATIVE, 1.0)
        moves += np.subtract(moved, (inputs, outputs)) / (rate * repeats)
    expected = blocks.INPUT_RATE * slopes @ outputs, blocks.OUTPUT_RATE * slopes.T @ inputs
    for move, gradient in zip(moves, expected, strict=True):
        assert np.linalg.norm(move - gradient) < 0.03 * np.linalg.norm(gradient)


def test_frequent_kmers_are_thinned_as_gensim_thins_them(rng):
    sequences = [random_dna(rng, 2000, "AAAAAACGT")]
    objective = objective_of(sequences, sample=2e-3)
    peer = Word2Vec(
        [plain_kmers(sequences[0], K)], vector_size=2, sample=2e-3, min_count=2, epochs=1
    )
    expected = [peer.wv.get_vecattr(x, "sample_int") / 2**32 for x in decode(objective.codes, K)]
    rows = objective.stream(SequenceBatch.of(sequences * 1000), rng).rows
    assert min(expected) < 0.2
    assert np.bincount(rows) / (1000 * objective.counts) == pytest.approx(expected, abs=0.02)
