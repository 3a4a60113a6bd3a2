"""A model's views, and word2vec files on their way in and out."""

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from rachis import Artifact
from rachis.plugin import ValidationError
from rachis.plugins import kmer_embed

from helpers import random_dna, revcomp, sequences_artifact, toy_model
from q2_kmer_embed.plugin.formats.model import KmerWord2VecBinaryFormat, KmerWord2VecTextFormat
from q2_kmer_embed.skipgram.choose_kmers import choose_kmers
from q2_kmer_embed.skipgram.model import KmerModel
from q2_kmer_embed.skipgram.word2vec import (
    from_keyed_vectors,
    read_word2vec,
    to_keyed_vectors,
    write_word2vec,
)

TYPE = "KmerEmbeddingModel"
FORMATS = {False: KmerWord2VecTextFormat, True: KmerWord2VecBinaryFormat}
ONES = np.ones(2, np.float32).tobytes()


@pytest.fixture
def model(rng):
    return toy_model(rng, [random_dna(rng, 200)], k=4, dimensions=5)


def imported(tmp_path, content, binary=False):
    (tmp_path / "vectors").write_bytes(content)
    return Artifact.import_data(TYPE, str(tmp_path / "vectors"), FORMATS[binary])


def test_views_hold_the_vectors_and_counts(model):
    artifact = Artifact.import_data(TYPE, model)
    frame, keyed = artifact.view(pd.DataFrame), artifact.view(KeyedVectors)
    np.testing.assert_array_equal(frame.loc[model.kmers], model.vectors)
    np.testing.assert_array_equal(keyed[model.kmers], model.vectors)
    assert [keyed.get_vecattr(kmer, "count") for kmer in model.kmers] == model.counts.tolist()
    assert Artifact.import_data(TYPE, keyed).view(KmerModel).fingerprint == model.fingerprint


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_exported_files_open_in_gensim_and_import_again(model, tmp_path, binary, dtype):
    model = KmerModel(4, model.codes, model.vectors.astype(dtype), model.counts)
    file = Artifact.import_data(TYPE, model).view(FORMATS[binary])
    keyed = KeyedVectors.load_word2vec_format(str(file), binary=binary)
    np.testing.assert_array_equal(keyed[model.kmers], model.vectors)
    for artifact in (
        imported(tmp_path, file.path.read_bytes(), binary),
        Artifact.import_data(TYPE, keyed),
    ):
        again = artifact.view(KmerModel)
        assert again.kmers == model.kmers
        np.testing.assert_array_equal(again.vectors, model.vectors)
        assert again.counts is None


@pytest.mark.parametrize(
    ("content", "binary"),
    [
        (b"2 2\r\nuuuu 1 1 \r\nacgt 1.0 1e0", False),
        (b"\xef\xbb\xbf2 2\n\nTTTT 1 1\n \nACGT 1 1\n\n", False),
        (b"2\t2\t\rTTTT\t1\t1\rACGT\t1\t1\r", False),
        (b"2 2\nTTTT " + ONES + b"\nACGT " + ONES + b"\n", True),
    ],
)
def test_files_as_other_programs_write_them(tmp_path, content, binary):
    frame = imported(tmp_path, content, binary).view(pd.DataFrame)
    assert frame.T.to_dict("list") == {"ACGT": [1, 1], "TTTT": [1, 1]}


def test_vectors_without_counts_embed_the_strand_given(tmp_path):
    artifact = imported(tmp_path, b"2 2\nAAAA 1 0\nTTTT 0 1\n")
    sequences = sequences_artifact({"given": "AAAAAA", "other": revcomp("AAAAAA")})
    embedding, _ = kmer_embed.methods.embed_sequences(sequences, model=artifact)
    assert (embedding.view(pd.DataFrame).to_numpy() > 0).tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize(
    ("content", "binary", "message"),
    [
        (b"2 2\nACGT 1 2\nACGTA 1 2\n", False, r"mixed lengths \(4, 5\)"),
        (b"2 2\nACGT 1 2\n</s> 1 2\n", False, "not DNA k-mers .such as </s>"),
        (b"2 2\nACGT 1 2\nACGT 1 2\n", False, "twice"),
        (b"2 2\nACGT 1 2\nacgu 1 2\n", False, "twice.*ACGT"),
        (b"2 2\nACGT 1 2\nAAAA 1\n", False, "line 3"),
        (b"1 2\nACGT 1 2\nAAAA 1 2\n", False, "announces 1 words and has 2"),
        (b"1 2\nACGT 1 nan\n", False, "finite"),
        (b"1 2\nACGT 1 x\n", False, "not a sound word2vec text file"),
        (b"1 2\n" + b"A" * 16 + b" 1 2\n", False, "k-mer size"),
        (b"ACGT 1 2\n", False, "first line"),
        (b"", True, "first line"),
        (b"900000000 300\nACGT ", True, "cut short"),
        (b"2 2\nACGT " + ONES + b"AAAA " + ONES[:5], True, "not a sound word2vec binary file"),
        (b"1 2\nACGT " + ONES + b"AAAA " + ONES, True, "too long"),
        (b"1 2\nACGT 0.123456 0.654321\n", True, "too long"),
        (b"1 2\nACGT " + ONES, False, "If it is a binary file"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, binary, message):
    with pytest.raises(ValidationError, match=message):
        imported(tmp_path, content, binary)


@pytest.mark.parametrize("binary", [False, True])
def test_a_damaged_file_is_refused_or_gives_finite_vectors(rng, tmp_path, binary):
    path = tmp_path / "vectors"
    write_word2vec(toy_model(rng, ["ACGTTGCA"], k=4, dimensions=2), path, binary)
    sound, refused = path.read_bytes(), 0
    for place in range(len(sound)):
        for rest in (b"", rng.bytes(1) + sound[place + 1 :]):
            path.write_bytes(sound[:place] + rest)
            try:
                assert np.isfinite(read_word2vec(path, binary).vectors).all()
            except ValueError:
                refused += 1
    assert refused > len(sound)


@pytest.mark.parametrize("binary", [False, True])
def test_one_length_can_be_chosen_from_a_mixed_file(model, tmp_path, binary):
    mixed, chosen = tmp_path / "mixed", tmp_path / "chosen"
    keyed = KeyedVectors(5)
    keyed.add_vectors(["</s>", "ACG", *model.kmers], np.vstack([np.ones((2, 5)), model.vectors]))
    keyed.expandos["count"] = np.ones(len(keyed), int)
    keyed.save_word2vec_format(str(mixed), binary=binary)
    with pytest.raises(ValueError, match="choose_kmers"):
        read_word2vec(mixed, binary)
    with pytest.raises(ValueError, match=r"no 9-mers.*3, 4\."):
        choose_kmers(mixed, 9, chosen, binary)
    choose_kmers(mixed, 4, chosen, binary)
    np.testing.assert_array_equal(read_word2vec(chosen, binary).vectors, model.vectors)


@pytest.mark.parametrize("copy_vecattrs", [False, True])
def test_made_up_ranks_are_no_counts(model, rng, tmp_path, copy_vecattrs):
    write_word2vec(model, tmp_path / "vectors", binary=False)
    keyed = KeyedVectors.load_word2vec_format(str(tmp_path / "vectors"))
    some = rng.permutation(model.kmers)[:60].tolist()
    assert from_keyed_vectors(keyed.vectors_for_all(some, True, copy_vecattrs)).counts is None


def test_large_counts_without_ties_are_kept(model, rng):
    counts = rng.choice(10**7, model.codes.size, replace=False) + 1
    keyed = to_keyed_vectors(KmerModel(4, model.codes, model.vectors, counts))
    np.testing.assert_array_equal(from_keyed_vectors(keyed).counts, counts)
