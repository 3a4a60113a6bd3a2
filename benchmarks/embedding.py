"""Embedding sequences beside gensim, and a table's k-mers beside q2-kmerizer's approach."""

import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
from gensim.models import KeyedVectors
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, load_study, print_table, timed
from benchmarks.simulation import simulate
from q2_kmer_embed.plugin.inputs import open_table
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.embedding import embed_sequences
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.scan import scan
from q2_kmer_embed.sequences.tally import Tally
from q2_kmer_embed.skipgram.model import KmerModel
from q2_kmer_embed.skipgram.packaged import packaged_model

SEQUENCES, PEER_SEQUENCES = 200_000, 5000


def untrained_model(batch: SequenceBatch, k: int) -> KmerModel:
    """The vocabulary of these sequences with random vectors, which are as quick to add up."""
    tally = Tally(k)
    tally.add(*scan(batch, k))
    codes, counts = tally.result()
    common = counts >= 20
    vectors = np.random.default_rng(0).standard_normal((common.sum(), 256), np.float32)
    return KmerModel(k, codes[common], vectors, counts[common].astype(np.int64))


def embedding_row(name: str, model: KmerModel, sequences: NamedSequences) -> dict:
    peer, k = KeyedVectors(model.dimensions), model.kmer_size
    peer.add_vectors(model.kmers, model.vectors)
    texts = [text.decode() for text in sequences.batch.take(slice(PEER_SEQUENCES)).texts()]

    def with_gensim() -> list:
        words = ([text[i : i + k] for i in range(len(text) - k + 1)] for text in texts)
        return [peer.get_mean_vector(kmers, pre_normalize=False) for kmers in words]

    ours = SEQUENCES / timed(lambda: embed_sequences(sequences, model, n_jobs=THREADS), 3)[0]
    theirs = PEER_SEQUENCES / timed(with_gensim, 2)[0]
    return {
        "Model": f"{name}, {model.codes.size:,} k-mers",
        "Sequences a second": f"{ours:,.0f}",
        "gensim's": f"{theirs:,.0f}",
        "Ratio": f"{ours / theirs:.0f}",
    }


def embedding_rows() -> Iterator[dict]:
    batch = SequenceBatch.of(map(bytes, simulate(SEQUENCES, 0, amplicon=False)))
    sequences = NamedSequences(tuple(map(str, range(SEQUENCES))), batch)
    yield embedding_row("packaged", packaged_model(), sequences)
    yield embedding_row("k=10", untrained_model(batch, 10), sequences)


def peak_gb(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def table_row(name: str, k: int) -> dict:
    study = load_study(name)
    samples = open_table(study.table, study.sequences)
    texts = [text.decode() for text in samples.sequences.batch.texts()]

    def ours() -> object:
        return count_kmers(open_table(study.table, study.sequences), k, THREADS)

    def kmerizer() -> object:
        kmers = CountVectorizer(analyzer="char", ngram_range=(k, k)).fit_transform(texts)
        with threadpool_limits(THREADS):
            return samples.counts.toarray() @ kmers.toarray()

    seconds, peer_seconds = timed(ours, 2)[0], timed(kmerizer)[0]
    memory, peer_memory = peak_gb(ours), peak_gb(kmerizer)
    return {
        "Table": f"{name}, k={k}",
        "Seconds": seconds,
        "Peer's seconds": peer_seconds,
        "Ratio": f"{peer_seconds / seconds:.1f}",
        "GB": memory,
        "Peer's GB": peer_memory,
        "Memory ratio": f"{peer_memory / memory:.1f}",
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        print_table(embedding_rows())
        jobs = [("ibs-agp", 6), ("crohns-qiita2538", 8), ("global-gut", 6)]
        print_table(table_row(*job) for job in jobs)
