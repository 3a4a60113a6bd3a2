"""Training: the vocabulary, both engines, and what users bring to them."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from rachis.plugins import kmer_embed

from helpers import import_files, mutate, plain_kmers, random_dna, revcomp, sequences_artifact
from q2_kmer_embed.sequences.batch import SequenceBatch
from q2_kmer_embed.skipgram import training
from q2_kmer_embed.skipgram.model import KmerModel
from q2_kmer_embed.skipgram.objective import HeldOutLoss
from q2_kmer_embed.skipgram.packaged import FOLDER, packaged_model
from q2_kmer_embed.skipgram.settings import Settings, default_epochs, default_min_count
from q2_kmer_embed.support import memory

SMALL = {"kmer_size": 8, "dimensions": 12, "window": 10, "negative": 3, "sample": 0, "epochs": 4}
ENGINES = pytest.mark.parametrize("engine", ["blocked", "gensim"])


def train(sequences, n_jobs=1, **settings):
    return training.train(SequenceBatch.of(sequences), Settings(**SMALL | settings), n_jobs).model


def counted(sequences, k):
    return Counter(kmer for sequence in sequences for kmer in plain_kmers(sequence, k))


def counts_of(model):
    return dict(zip(model.kmers, model.counts, strict=True))


def cosines(model, sequence, distance):
    """Between the vectors of k-mers that lie this far apart, without the common component."""
    vectors = pd.DataFrame(model.vectors - model.vectors.mean(axis=0), model.kmers)
    path = vectors.loc[plain_kmers(sequence, model.kmer_size)].to_numpy()
    path = path / np.linalg.norm(path, axis=1, keepdims=True)
    return (path[distance:] * path[:-distance]).sum(axis=1)


@pytest.fixture
def family(rng):
    gene = random_dna(rng, 300)
    return [mutate(rng, gene, 0.02) for _ in range(30)]


@ENGINES
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_neighbours_get_like_vectors_and_the_loss_falls(family, engine, n_jobs):
    model = train(family, n_jobs, engine=engine)
    assert cosines(model, family[0], 2).mean() > 0.8
    assert cosines(model, family[0], 100).mean() < 0.3
    # With no knowledge, the best score for every pair is log(1 / 3).
    ignorant = np.log(4) + 3 * np.log(4 / 3)
    assert model.history["loss"].iloc[-1] < min(model.history["loss"].iloc[0], ignorant / 2)
    assert model.history["epoch"].iloc[-1] == 4


def test_the_engines_reach_the_same_loss(family):
    blocked, gensim = (
        train(family, engine=engine, epochs=20, min_count=3).history["loss"].iloc[-1]
        for engine in ("blocked", "gensim")
    )
    assert blocked == pytest.approx(gensim, rel=0.05)


@ENGINES
def test_one_thread_and_one_seed_give_one_model(family, engine):
    first, again, other = (
        train(family, engine=engine, epochs=0.5, random_state=seed) for seed in (1, 1, 2)
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert first.history.equals(again.history)


@pytest.mark.parametrize("k", [4, 10, 11, 15])
def test_the_vocabulary_is_the_kmers_with_enough_counts(family, k):
    sequences = [*family, "", "A", "NNNN", family[0][:100] + "NRY" + family[0][103:]]
    model = train(sequences, kmer_size=k, min_count=2, epochs=0.1)
    assert counts_of(model) == {kmer: n for kmer, n in counted(sequences, k).items() if n >= 2}


@pytest.mark.parametrize("turned", [1, 9, 14])
def test_a_reversed_minority_is_turned(family, turned):
    model = train([*map(revcomp, family[:turned]), *family[turned:]], epochs=0.1)
    assert counts_of(model) == counted(family, 8)
    assert model.settings["share_reversed"] == turned / 30


def test_a_reversed_clade_is_turned_and_an_unrelated_gene_is_not(rng, family):
    distant, unrelated = family[0][:100] + random_dna(rng, 400), random_dna(rng, 500)
    clade = [mutate(rng, distant, 0.01) for _ in range(10)]
    model = train([*family, *map(revcomp, clade), unrelated], epochs=0.1)
    assert counts_of(model) == counted([*family, *clade, unrelated], 8)


@ENGINES
def test_every_kmer_of_a_genome_is_trained(rng, engine):
    # Each stretch has k-mers of its own, so one that is passed over stays as noise.
    stretches = [random_dna(rng, 40) * 50 for _ in range(13)]
    genome = "".join(stretches)
    model = train([genome], engine=engine, kmer_size=12, window=5, epochs=2)
    assert counts_of(model) == counted([genome], 12)
    assert min(cosines(model, stretch[:60], 1).mean() for stretch in stretches) > 0.7


@ENGINES
def test_kmers_of_the_held_out_sequence_alone_are_trained_too(rng, engine):
    shared = random_dna(rng, 60)
    sequences = [shared + random_dna(rng, 100) for _ in range(6)]
    model = train(sequences, engine=engine, epochs=60)
    assert model.settings["held_out_sequences"] == 1
    assert counts_of(model) == counted(sequences, 8)
    assert min(cosines(model, sequence[70:], 2).mean() for sequence in sequences) > 0.7


@ENGINES
def test_held_out_sequences_do_not_move_the_vectors_of_the_others(family, engine, monkeypatch):
    measured = []
    monkeypatch.setattr(HeldOutLoss, "__call__", lambda _, w, c: measured.append(w.copy()) or 0.0)
    finished = train(family, engine=engine)
    moved = np.abs(finished.vectors - measured[-1]).max(axis=1) > 1e-6
    assert moved.any()
    assert finished.counts[moved].max() == 1


@ENGINES
@pytest.mark.parametrize("sequences", [["ACGTACGTAC"], ["A" * 30], ["ACGTTGCAAC", "", "N"] * 5])
def test_tiny_references_train_with_the_defaults(sequences, engine):
    settings = Settings(kmer_size=6, engine=engine)
    model = training.train(SequenceBatch.of(sequences), settings).model
    assert counts_of(model) == counted(sequences, 6)
    assert model.dimensions == 256


def test_random_references_train_with_any_settings(rng):
    for _ in range(25):
        sequences = [random_dna(rng, n, "ACGT" * 9 + "N") for n in rng.integers(0, 90, 7)]
        k = int(rng.integers(4, 16))
        dimensions, window = (int(rng.choice(x)) for x in ([2, 3, 33], [1, 9, 500]))
        model = train(sequences, kmer_size=k, dimensions=dimensions, window=window, epochs=0.7)
        assert counts_of(model) == counted(sequences, k)


def test_defaults_follow_the_size_of_the_reference():
    small, large, genomes = np.full(1000, 3), np.full(100_000, 1500), np.ones(5_000_000, int)
    assert [default_min_count(x) for x in (small, large, genomes)] == [1, 100, 1]
    assert default_epochs(genomes) > default_epochs(small) > default_epochs(large) >= 1


@pytest.mark.parametrize(
    ("sequences", "settings", "message"),
    [
        (["ACGTACGTTTGA"], {"min_count": 100}, "min_count=100 leaves no vocabulary"),
        (["ACGT", "", "N" * 50], {}, "too short"),
    ],
)
def test_references_without_a_vocabulary_are_refused(sequences, settings, message):
    with pytest.raises(ValueError, match=message):
        train(sequences, **settings)


def test_a_model_that_cannot_fit_is_refused(family, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 5e6)
    with pytest.raises(ValueError, match=r"GB of memory.*Raise min_count"):
        train(family, dimensions=2048)


def test_the_action_gives_aligned_rna_the_model_of_the_plain_dna(family):
    plain = sequences_artifact({f"s{i}": sequence for i, sequence in enumerate(family)})
    rna = "".join(f">s{i} x\n..{s[:70]}-\n{s[70:]}\n" for i, s in enumerate(family))
    aligned = import_files(
        "FeatureData[AlignedRNASequence]",
        {"aligned-rna-sequences.fasta": rna.replace("T", "U").encode()},
    )
    first, second = (
        kmer_embed.methods.train(x, dimensions=8).model.view(KmerModel) for x in (plain, aligned)
    )
    assert first.fingerprint == second.fingerprint
    assert first.settings["min_count"] == 1
    assert first.history["epoch"].iloc[-1] == first.settings["epochs"]


def test_the_packaged_model_never_changes():
    """Stored embeddings and classifiers name it by this fingerprint."""
    assert packaged_model().fingerprint == "224a63a308b8ca9a"
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 10e6
