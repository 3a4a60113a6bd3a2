"""The map of the gene, the stretch that samples share, and the units that are counted in it."""

from collections import Counter

import numpy as np
import pytest
from communities import AMPLICONS, GENES, cohort, cut, merged, read_as

from helpers import plain_kmers, random_dna, revcomp
from q2_kmer_embed.representations.counted import Profiles
from q2_kmer_embed.representations.gene_map import GeneMap
from q2_kmer_embed.representations.kmers import Kmers
from q2_kmer_embed.representations.protocol import Protocol
from q2_kmer_embed.representations.stretch import bases_in
from q2_kmer_embed.representations.whole_sequences import Sequences
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.readers import as_samples

MARGIN = 5


def canonical(text):
    return min(text, revcomp(text))


def protocol_of(counts):
    return Protocol.fit(as_samples(counts), MARGIN)[0]


def cuts(protocol, texts):
    batch = protocol.gene_map.locate(SequenceBatch.of(texts)).cut(protocol.stretch)
    return [canonical(text.decode()) for text in batch.texts()]


def test_sequences_are_located_whatever_their_strand_and_start(rng):
    starts = rng.integers(200, size=len(GENES))
    texts = [gene[start : start + 300] for gene, start in zip(GENES, starts, strict=True)]
    batch = SequenceBatch.of(texts[:20] + [revcomp(text) for text in texts[20:]])
    first, last = GeneMap.fit(batch, np.ones(len(batch))).locate(batch).spans
    assert set(last - first) == {300}
    assert min(np.ptp(first - starts), np.ptp(first + starts)) == 0


def test_unrelated_reads_have_no_map(rng):
    batch = SequenceBatch.of([random_dna(rng, 100) for _ in range(50)])
    assert GeneMap.fit(batch, np.ones(50)) is None


def test_the_stretch_is_what_all_samples_cover_less_the_margins():
    late, early = read_as(cohort(0)[0], cut(130, 320)), read_as(cohort(1)[0], cut(90, 280))
    protocol = protocol_of(merged(late, early))
    assert cuts(protocol, GENES) == [canonical(x) for x in cut(130 + MARGIN, 280 - MARGIN)]


def test_cuts_are_equal_whatever_the_trimming_or_strand_even_with_indels(rng):
    genes = []
    for gene in GENES:
        at = rng.integers(140, 260)
        genes.append(gene[:at] + random_dna(rng, rng.integers(5)) + gene[at + 2 :])
    protocol = protocol_of(read_as(cohort(0)[0], cut(genes=genes)))
    expected = cuts(protocol, genes)
    assert min(map(len, expected)) > 170
    for start, stop in [(100, 300), (101, 299), (105, 300), (100, 295), (60, 301)]:
        texts = cut(start, stop, genes)
        assert cuts(protocol, texts) == cuts(protocol, map(revcomp, texts)) == expected


def test_mates_that_do_not_overlap_have_a_span_each():
    counts = cohort(0)[0]
    forward, reverse = cut(50, 200), [revcomp(text) for text in cut(350, 500)]
    protocol = protocol_of(read_as(counts, forward).join(read_as(counts, reverse)))
    assert len(protocol.stretch) == 2
    assert bases_in(protocol.stretch) == 2 * (150 - 2 * MARGIN)


def test_only_reads_in_the_stretch_are_usable(rng):
    counts = cohort(0, n=6)[0]
    junk = {"G" * 200: 700, "N" * 200: 50, "ACGT": 9, random_dna(rng, 200): 300}
    profiles = protocol_of(counts).profiles(as_samples(counts.assign(**junk)))
    np.testing.assert_allclose(profiles.reads, 2000)


def whole(counts):
    table = as_samples(counts)
    return Profiles(table.counts, table.sequences.batch, table.depths)


@pytest.mark.parametrize("most", [50, 10**6])
@pytest.mark.parametrize("k", [4, 8, 13])
def test_kmer_totals_are_plain_counts_of_both_strands(rng, k, most):
    texts = [random_dna(rng, n, "ACGT" * 20 + "N") for n in (1, 12, 90, 200)]
    texts += [revcomp(texts[2]), texts[3][:50] * 2]
    counts = read_as(cohort(0, n=3)[0].iloc[:, :6] + 1, texts)
    expected = [Counter() for _ in range(3)]
    for own, (_, row) in zip(expected, counts.iterrows(), strict=True):
        for text, n in row.items():
            own.update([canonical(kmer) for kmer in plain_kmers(text, k)] * n)

    kmers = Kmers.fit(whole(counts), k, most, 1)
    assert 20 < len(kmers) <= most
    assert set(map(canonical, kmers.names())) <= set(expected[0])
    plain = [[own[canonical(name)] for name in kmers.names()] for own in expected]
    assert kmers.totals(whole(counts)).tolist() == plain


def test_whole_sequences_merge_strands_and_need_two_samples():
    first, second, lone = AMPLICONS[:3]
    counts = cohort(0, n=3)[0].iloc[:, :4].set_axis([first, revcomp(first), second, lone], axis=1)
    counts[:] = [[1, 2, 0, 0], [0, 4, 5, 0], [0, 0, 6, 7]]
    totals = Sequences.fit(whole(counts), 10).totals(whole(counts)).toarray()
    assert sorted(totals.T.tolist()) == [[0, 5, 6], [3, 4, 0]]
