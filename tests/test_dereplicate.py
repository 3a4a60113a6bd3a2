"""Reads as a table of their distinct sequences, within the memory that can be had."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from helpers import random_dna
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.dereplicate import dereplicate
from q2_kmer_embed.sequences.samples import ReadSamples
from q2_kmer_embed.support import memory


def streaming(n_samples, stream):
    ids = tuple(f"s{i}" for i in range(n_samples))
    return ReadSamples(ids=ids, files=((Path(__file__),),) * n_samples, stream=stream)


def test_each_distinct_read_is_counted(rng):
    reads = [random_dna(rng, 3) for _ in range(200)]
    table = dereplicate(streaming(2, lambda path: iter([SequenceBatch.of(reads)])))
    texts = [text.decode() for text in table.sequences.batch.texts()]
    assert dict(zip(texts, table.counts.toarray()[1], strict=True)) == Counter(reads)


@pytest.mark.parametrize(("n_samples", "n_batches"), [(1000, 1), (1, 100)])
def test_too_many_distinct_reads_are_refused_early(rng, monkeypatch, n_samples, n_batches):
    served = []

    def stream(path):
        for _ in range(n_batches):
            served.append(path)
            yield SequenceBatch.of(map(bytes, rng.choice(list(b"ACGT"), (5000, 30)).astype("u1")))

    monkeypatch.setattr(memory, "free_memory", lambda: 5e7)
    samples = streaming(n_samples, stream)
    with pytest.raises(ValueError, match=r"every distinct read would need about .* max_reads"):
        dereplicate(samples)
    assert len(served) < 30
    if n_samples == 1:
        assert dereplicate(replace(samples, max_reads=100)).counts.sum() == 100
