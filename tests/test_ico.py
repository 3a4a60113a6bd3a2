"""ICO, against the formulas written plainly and against the authors' program."""

import gzip
import math
from collections import Counter
from itertools import product

import dnaio
import numpy as np
import pandas as pd
import pytest
from rachis.plugins import kmer_embed

from helpers import as_table, fastq, frame, plain_kmers, random_dna, reads_artifact, revcomp
from q2_kmer_embed.representations.ico import compute_ico
from q2_kmer_embed.representations.ico_layout import ico_width
from q2_kmer_embed.sequences.opening import open_reads
from q2_kmer_embed.sequences.source import SequenceSource
from q2_kmer_embed.support import memory


def words(length):
    return ["".join(letters) for letters in product("ACGT", repeat=length)]


def plain_blocks(reads, k):
    p = Counter()
    for length in range(1, k + 1):
        found = [x for read in reads for y in (read, revcomp(read)) for x in plain_kmers(y, length)]
        p.update({word: n / len(found) for word, n in Counter(found).items()})

    def ratio(i, j):
        return p[i + j] / (p[i] * p[j]) if p[i + j] else 0

    def information(i):
        tails = [j for j in words(k - len(i)) if p[i + j]]
        total = sum(p[i + j] for j in tails)
        return sum(p[i + j] / total * math.log2(ratio(i, j)) for j in tails)

    for head in range(1, k):
        yield pd.Series({f"mi_{i}": information(i) for i in words(head)})
    for head in range(1, k // 2 + 1):
        kmers = [x for x in words(k) if 2 * head < k or x <= revcomp(x)]
        yield pd.Series({f"ratio_{x[:head]}_{x[head:]}": ratio(x[:head], x[head:]) for x in kmers})


def stretch(values):
    return (values - values.min()) / (values.max() - values.min())


@pytest.mark.parametrize(
    ("k", "scaling"), [(2, "none"), (3, "block"), (4, "vector"), (5, "none"), (7, "block")]
)
def test_reads_and_tables_follow_the_formulas(rng, k, scaling):
    reads = [random_dna(rng, n, "AACGT" * 4 + "N") for n in range(1, 60)]
    reads += reads[:20]
    blocks = list(plain_blocks(reads, k))
    expected = pd.concat(map(stretch, blocks) if scaling == "block" else blocks)
    expected = stretch(expected) if scaling == "vector" else expected
    for inputs in (as_table({"s": reads}), {"sequences": reads_artifact({"s": reads})}):
        found = frame(kmer_embed.methods.compute_ico(**inputs, kmer_size=k, scaling=scaling).ico)
        assert list(found.columns) == list(expected.index)
        np.testing.assert_allclose(found.loc["s"], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("k", "name", "folder"),
    [
        (4, "global-gut", "global-gut-fasta"),
        (5, "moving-pictures", "moving-pictures"),
        (6, "hmp-shotgun", "hmp-shotgun-smoke"),
    ],
)
def test_the_authors_outputs(shared, tmp_path, k, name, folder):
    expected = pd.read_csv(shared / f"expected/ico-k{k}-{name}.tsv.gz", sep="\t", index_col=0)
    for sample in expected.index:
        with dnaio.open(next((shared / "data/reads" / folder).glob(f"{sample}[._]*gz"))) as file:
            (tmp_path / sample).write_bytes(gzip.compress(fastq(r.sequence for r in file), 0))
    source = SequenceSource(fastq={sample: (tmp_path / sample,) for sample in expected.index})
    found = compute_ico(open_reads(source), k)[0].matrix()
    assert found.names == tuple(expected.columns)
    np.testing.assert_allclose(found.values, expected.loc[list(found.ids)], rtol=0, atol=1e-6)


def test_the_widths_of_the_paper():
    assert [ico_width(k) for k in (4, 6, 8)] == [476, 11636, 251348]


def test_a_constant_block_is_zero():
    ico = kmer_embed.methods.compute_ico(reads_artifact({"s": words(2)}), kmer_size=2).ico
    assert not frame(ico).to_numpy().any()


def test_a_result_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 10**8)
    with pytest.raises(ValueError, match=r"ICO at k=10 .* 0\.\d GB .* Lower kmer_size"):
        kmer_embed.methods.compute_ico(reads_artifact({"s": ["ACGT" * 9]}), kmer_size=10)
