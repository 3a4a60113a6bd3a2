"""Training beside gensim, on Greengenes 97%.

    python -m benchmarks.train gensim [-k 6]   2,000 sequences beside five full epochs of gensim
    python -m benchmarks.train greengenes      the whole reference, then `gensim` to project from
    python -m benchmarks.train long-kmers      k = 15 against k = 10

Losses are taken on 5,000 sequences that nothing trains on, by one routine and on the same pairs.
Ratios are of the work itself: compiling, reading the FASTA and writing gensim's corpus file are
left out, and building the vocabulary is in, on both sides. gensim's full run takes ten minutes;
`--project` estimates its time from a 25th of that work, and gives no loss for it.
"""

import argparse
import resource
import tempfile
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import Word2Vec
from threadpoolctl import threadpool_limits

from benchmarks.common import GREENGENES, THREADS, print_table, read_sequences, timed
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.sequences.codes import decode
from q2_kmer_embed.sequences.scan import scan
from q2_kmer_embed.skipgram.blocks import BLOCK, NEGATIVES, POOL
from q2_kmer_embed.skipgram.engines import visited_share
from q2_kmer_embed.skipgram.model import KmerModel
from q2_kmer_embed.skipgram.objective import HeldOutLoss, Objective
from q2_kmer_embed.skipgram.settings import Settings
from q2_kmer_embed.skipgram.training import Trained, train
from q2_kmer_embed.support.threads import thread_map

HELD_OUT = 5000
PEER_SEQUENCES, PEER_EPOCHS, MIN_COUNT = 2000, 5, 5
LOSS_PAIRS = 500_000


def split_greengenes() -> tuple[SequenceBatch, SequenceBatch]:
    batch = read_sequences(GREENGENES).batch
    order = np.random.default_rng(1).permutation(len(batch))
    return batch.take(order[:HELD_OUT]), batch.take(order[HELD_OUT:])


def objective_of(model: KmerModel) -> Objective:
    settings = Settings(**{field.name: model.settings[field.name] for field in fields(Settings)})
    return Objective(settings, model.codes, model.counts)


def loss_on(held_out: SequenceBatch, model: KmerModel) -> HeldOutLoss:
    objective, rng = objective_of(model), np.random.default_rng(0)
    return HeldOutLoss(objective, objective.stream(held_out, rng), LOSS_PAIRS, rng)


def run_blocked(
    sequences: SequenceBatch, repeats: int = 1, **settings: Any
) -> tuple[float, Trained]:
    train(sequences.take(slice(10)), Settings(settings["kmer_size"], epochs=1))
    return timed(lambda: train(sequences, Settings(**settings), THREADS), repeats)


def write_corpus(sequences: SequenceBatch, k: int, path: Path) -> str:
    codes, offsets = scan(sequences, k)
    path.write_text("".join(" ".join(decode(x, k)) + "\n" for x in np.split(codes, offsets[1:-1])))
    return str(path)


def gensim_model(**options: Any) -> Word2Vec:
    return Word2Vec(
        sg=1,
        vector_size=Settings.dimensions,
        window=Settings.window,
        negative=Settings.negative,
        sample=Settings.sample,
        min_count=MIN_COUNT,
        epochs=PEER_EPOCHS,
        workers=THREADS,
        **options,
    )


def run_gensim(sequences: SequenceBatch, k: int) -> tuple[float, Word2Vec]:
    with tempfile.TemporaryDirectory() as folder:
        corpus = write_corpus(sequences, k, Path(folder, "corpus.txt"))
        return timed(lambda: gensim_model(corpus_file=corpus))


def projected_gensim(sequences: SequenceBatch, trained: Trained) -> float:
    """The seconds of a full run, from one pass over a fifth of the sequences.

    gensim speeds up as it learns, so the pass starts from our trained vectors.
    """
    k, some = trained.model.kmer_size, sequences.take(slice(len(sequences) // 5))
    peer = gensim_model()
    with tempfile.TemporaryDirectory() as folder:
        corpus = write_corpus(sequences, k, Path(folder, "corpus.txt"))
        counting, _ = timed(lambda: peer.build_vocab(corpus_file=corpus))
        rows = [peer.wv.key_to_index[kmer] for kmer in trained.model.kmers]
        peer.wv.vectors[rows], peer.syn1neg[rows] = trained.model.vectors, trained.outputs
        part, words = write_corpus(some, k, Path(corpus)), scan(some, k).values.size
        seconds, _ = timed(lambda: peer.train(corpus_file=part, total_words=words, epochs=1))
    return counting + PEER_EPOCHS * seconds * peer.corpus_total_words / words


def peak_gflops() -> float:
    """What the same threads reach on large single-precision matrix products."""
    matrix, products = np.ones((2048, 2048), np.float32), 4 * THREADS
    seconds, _ = timed(
        lambda: list(thread_map(lambda _: matrix @ matrix, range(products), THREADS)), 5
    )
    return products * 2 * len(matrix) ** 3 / seconds / 1e9


def kmers_a_pass(sequences: SequenceBatch, model: KmerModel) -> float:
    """How many k-mers are left of these sequences after `min_count` and `sample`."""
    some = sequences.take(slice(PEER_SEQUENCES))
    stream = objective_of(model).stream(some, np.random.default_rng(0))
    return stream.rows.size * len(sequences) / len(some)


def blocked_row(
    seconds: float, trained: Trained, sequences: SequenceBatch, loss: HeldOutLoss
) -> dict[str, Any]:
    """The share of the peak counts only the kernel's matrix products, over all of the time."""
    model, settings = trained.model, trained.model.settings
    share = visited_share(settings["window"])
    trained_on = 1 - settings["held_out_sequences"] / len(sequences)
    centres = kmers_a_pass(sequences, model) * trained_on * settings["epochs"] * share
    targets = BLOCK + 2 * settings["window"] * share + NEGATIVES
    gflops = centres * model.dimensions * (6 * targets + 2 * POOL / BLOCK) / seconds / 1e9
    peak = peak_gflops()
    return {
        "k": model.kmer_size,
        "sequences": len(sequences),
        "vocabulary": model.codes.size,
        "epochs": f"{settings['epochs']:g}",
        "seconds": seconds,
        "held-out loss": loss(model.vectors, trained.outputs),
        "GFLOP/s": f"{gflops:.0f}",
        "share of peak": f"{gflops / peak:.0%} of {peak:.0f}",
    }


def beside_gensim(held_out: SequenceBatch, rest: SequenceBatch, k: int, project: bool) -> float:
    """Also gives gensim's seconds for each k-mer of a pass."""
    sequences = rest.take(slice(PEER_SEQUENCES))
    seconds, trained = run_blocked(sequences, 3, kmer_size=k, min_count=MIN_COUNT)
    loss = loss_on(held_out, trained.model)
    ours = blocked_row(seconds, trained, sequences, loss)
    print_table([ours])
    if project:
        peer_seconds = projected_gensim(sequences, trained)
        row = {"gensim's projected seconds": peer_seconds}
    else:
        peer_seconds, peer = run_gensim(sequences, k)
        rows = [peer.wv.key_to_index[kmer] for kmer in trained.model.kmers]
        peer_loss = loss(peer.wv.vectors[rows], peer.syn1neg[rows])
        row = {
            "gensim's vocabulary": len(peer.wv),
            "gensim's seconds": peer_seconds,
            "gensim's loss": peer_loss,
            "our loss against it": f"{ours['held-out loss'] / peer_loss - 1:+.1%}",
        }
    print_table([row | {"times sooner": f"{peer_seconds / seconds:.0f}"}])
    return peer_seconds / kmers_a_pass(sequences, trained.model)


def whole_reference(
    held_out: SequenceBatch, sequences: SequenceBatch, k: int, project: bool
) -> None:
    seconds, trained = run_blocked(sequences, kmer_size=k, min_count=100)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    row = blocked_row(seconds, trained, sequences, loss_on(held_out, trained.model))
    print_table([row | {"peak GB of the process": memory}])
    # gensim's time goes with the k-mers that it keeps.
    seconds_each = beside_gensim(held_out, sequences, k, project)
    projected = seconds_each * kmers_a_pass(sequences, trained.model)
    ratio = f"{projected / seconds:.0f}"
    print_table([{"gensim's projected hours": projected / 3600, "times ours": ratio}])


def long_kmers(held_out: SequenceBatch, sequences: SequenceBatch, usual: int) -> None:
    rows = []
    for k in (usual, 15):
        seconds, trained = run_blocked(sequences, kmer_size=k, min_count=100, epochs=1)
        rows.append(blocked_row(seconds, trained, sequences, loss_on(held_out, trained.model)))
    print_table(row | {"against the first": row["seconds"] / rows[0]["seconds"]} for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["gensim", "greengenes", "long-kmers"])
    parser.add_argument("-k", type=int, default=10, help="the k-mer size")
    parser.add_argument("--project", action="store_true", help="spare gensim's full run")
    options = parser.parse_args()
    parts = {
        "gensim": partial(beside_gensim, project=options.project),
        "greengenes": partial(whole_reference, project=options.project),
        "long-kmers": long_kmers,
    }
    with threadpool_limits(1):
        parts[options.part](*split_greengenes(), options.k)


if __name__ == "__main__":
    main()
