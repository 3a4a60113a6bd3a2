"""Real samples as another protocol would have given them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.samples import TableSamples, join_table


def pooled(counts: sparse.csr_array, keys: Sequence) -> tuple[sparse.csr_array, np.ndarray]:
    """The counts with the columns of each key added up, and those keys."""
    columns, distinct = pd.factorize(np.array(keys, object), sort=True)
    membership = sparse.csr_array((np.ones(len(keys)), (np.arange(len(keys)), columns)))
    return counts @ membership, distinct


def table_of(ids: Sequence[str], counts: sparse.csr_array, texts: Sequence[bytes]) -> TableSamples:
    """Identical sequences become one feature, as a denoiser would make them."""
    counts, distinct = pooled(counts, texts)
    names = tuple(f"f{number:07}" for number in range(len(distinct)))
    return join_table(ids, names, counts, NamedSequences(names, SequenceBatch.of(distinct)))


def merged(tables: Sequence[TableSamples]) -> TableSamples:
    return table_of(
        [name for table in tables for name in table.ids],
        sparse.block_diag([table.counts for table in tables], "csr"),
        [text for table in tables for text in table.sequences.batch.texts()],
    )


def cut(samples: TableSamples, start: int, stop: int | None) -> TableSamples:
    texts = [text[start:stop] for text in samples.sequences.batch.texts()]
    return table_of(samples.ids, samples.counts, texts)


def thinned(samples: TableSamples, reads: np.ndarray | int, seed: int) -> TableSamples:
    """Each sample drawn without replacement to so many reads, if it has more."""
    counts, rng = samples.counts.copy(), np.random.default_rng(seed)
    wanted = np.minimum(reads, samples.depths).astype(int)
    for start, stop, n in zip(counts.indptr[:-1], counts.indptr[1:], wanted, strict=True):
        own = counts.data[start:stop]
        own[:] = rng.multivariate_hypergeometric(own.astype(int), n)
    counts.eliminate_zeros()
    return replace(samples, counts=counts, depths=counts.sum(axis=1)).only(np.arange(len(samples)))
