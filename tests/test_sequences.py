"""The scanner, the tallies and the choice of strand, against plain string code."""

import re
from collections import Counter

import numpy as np
import pytest

from helpers import plain_kmers, random_dna, revcomp
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.codes import decode, encode, other_strand
from q2_kmer_embed.sequences.orientation import Strands
from q2_kmer_embed.sequences.scan import scan, scan_with_tails
from q2_kmer_embed.sequences.subsample import subsample_counts, subsample_reads
from q2_kmer_embed.sequences.tally import KmerIndex, Tally


def by_sequence(ragged):
    return np.split(ragged.values, ragged.offsets[1:-1])


@pytest.mark.parametrize("k", [1, 2, 5, 15])
def test_scanner_agrees_with_slicing(rng, k):
    letters = "ACGT" * 8 + "acgtUuNRy -."
    texts = ["", "A", "N", "ANA" * 9] + [random_dna(rng, n, letters) for n in range(90)]
    kmers, tails = scan_with_tails(SequenceBatch.of(texts), k)
    for text, codes, ends in zip(texts, by_sequence(kmers), by_sequence(tails), strict=True):
        plain = re.sub("[-.]", "", text).upper().replace("U", "T")
        assert decode(codes, k) == plain_kmers(plain, k)
        last = [run[1 - k :] for run in re.findall("[ACGT]+", plain) if k > 1]
        assert ends.tolist() == [4 ** len(x) + encode([x], len(x))[0] for x in last]


def test_scanner_takes_any_bytes(rng):
    data = rng.integers(0, 256, 20000, np.uint8).tobytes().translate(None, b"-.")
    plain = data.upper().replace(b"U", b"T").decode("latin-1")
    assert decode(scan(SequenceBatch.of([data]), 2).values, 2) == plain_kmers(plain, 2)


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (3, 2), (0, 5)])
def test_spans_outside_the_data_never_reach_a_kernel(start, end):
    with pytest.raises(ValueError, match="within their data"):
        SequenceBatch(np.zeros(4, np.uint8), np.array([start]), np.array([end]))


@pytest.mark.parametrize("k", [1, 4, 15])
def test_other_strand(rng, k):
    kmers = [random_dna(rng, k) for _ in range(50)]
    assert decode(other_strand(encode(kmers, k), k), k) == list(map(revcomp, kmers))


@pytest.mark.parametrize("k", [3, 10, 11, 15])
def test_tally_and_index_agree_with_a_counter(rng, k):
    # The long sequence makes the hash table grow in the middle of it.
    texts = [random_dna(rng, n) for n in (0, 40, 50000, 300)]
    weights = [7, 0.5, 2, 2**33 + 1]
    expected = Counter()
    for text, weight in zip(texts, weights, strict=True):
        for kmer in plain_kmers(text, k):
            expected[kmer] += weight
    tally = Tally(k)
    tally.add(*scan(SequenceBatch.of(texts), k), np.array(weights))
    codes, counts = tally.result()
    assert list(zip(decode(codes, k), counts, strict=True)) == sorted(expected.items())
    rows = KmerIndex(codes[::2], k).rows(codes)
    assert rows.tolist() == [-1 if i % 2 else i // 2 for i in range(codes.size)]


@pytest.mark.parametrize("k", [4, 7, 13])
def test_either_strand_is_turned_to_the_same(rng, k):
    gene = random_dna(rng, 120)
    kmers, counts = np.unique(plain_kmers(gene, k), return_counts=True)
    strands = Strands(k, encode(kmers.tolist(), k), counts)
    # Unrelated sequences tie at a long k, and must come out alike too.
    texts = [gene[:60], gene[30:], "", "ACGT" * 5, *(random_dna(rng, 30) for _ in range(20))]
    given, mirrored = (scan(SequenceBatch.of(x), k) for x in (texts, map(revcomp, texts)))
    rows, turned, bits = strands.orient(given)
    rows_back, turned_back, bits_back = strands.orient(mirrored)
    assert rows.values.tolist() == rows_back.values.tolist()
    for text, turn, own in zip(texts, turned, by_sequence(rows), strict=True):
        found = plain_kmers(revcomp(text) if turn else text, k)
        assert kmers[own].tolist() == [x for x in found if x in kmers]
    assert bits.tolist() == bits_back.tolist()
    assert turned[:2].tolist() == [False, False]
    assert turned_back[:2].tolist() == [True, True]
    frequency = dict(zip(kmers, counts / counts.sum(), strict=True))
    plain = sum(np.log2(0.95 * 4**k * frequency[x] + 0.05) for x in plain_kmers(texts[0], k))
    assert bits[0] == pytest.approx(plain, abs=0.05)


def test_a_subsample_is_uniform_and_ignores_chunking():
    reads = SequenceBatch.of(decode(np.arange(256), 4))

    def draw(seed, step):
        chunks = (reads.take(slice(i, i + step)) for i in range(0, 256, step))
        kept, total = subsample_reads(chunks, 16, np.random.default_rng(seed))
        assert (len(set(kept.texts())), total) == (16, 256)
        return kept.texts()

    assert draw(0, 7) == draw(0, 256)
    first_letters = Counter(read[0] for seed in range(100) for read in draw(seed, 32))
    assert all(330 < n < 470 for n in first_letters.values())


@pytest.mark.parametrize("counts", [[5, 1, 30], [0.5, 20.25], [2**33, 2**34]])
def test_subsampled_counts_add_up(rng, counts):
    drawn = subsample_counts(np.array(counts, float), 10, rng)
    assert drawn.sum() == 10
    assert np.all(drawn <= np.ceil(counts) + 2)


@pytest.mark.parametrize("rows", [[], [0, 1, 2, 3], [3, 0, 1], [2, 2], [0, 2, 3]])
def test_joined_sequences_lie_end_to_end(rows):
    texts = [b"ACG", b"", b"TTGA", b"C"]
    joined = SequenceBatch.of(texts).take(np.array(rows, int)).joined()
    assert joined.tobytes() == b"".join(texts[row] for row in rows)
