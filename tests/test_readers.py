"""Samples from files and frames, and in scikit-learn's hands."""

import gzip
import pickle
from collections import Counter

import biom
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler

from helpers import fastq
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.sequences.readers import as_samples, read_reads, read_table

IDS = ["s9", "001", "é", "NA", "s2", "s1"]
COUNTS = pd.DataFrame({"CCCCT": [0, 3, 0, 1, 0, 2], "AAAAG": [4, 0, 2, 0, 1, 0]}, IDS)
LABELS = np.array(["A", "C"] * 3)
EXPECTED = {sample: row[row > 0].to_dict() for sample, row in COUNTS.iterrows()}


def contents(samples):
    found = {sample: Counter() for sample in samples.ids}
    for row, sample in enumerate(samples.ids):
        for batch, weights, _ in samples.chunks(row):
            for text, weight in zip(batch.texts(), weights, strict=True):
                found[sample][text.decode()] += weight
    return found


def write_table(folder, fasta):
    table = biom.Table(COUNTS.to_numpy().T, ["c", "a"], IDS)
    with biom.util.biom_open(str(folder / "table.biom"), "w") as file:
        table.to_hdf5(file, "test")
    (folder / "features.fa.gz").write_bytes(gzip.compress(fasta))
    return folder / "table.biom", str(folder / "features.fa.gz")


@pytest.fixture(params=["table", "reads", "frame", "sparse frame", "nullable frame"])
def samples(request, tmp_path):
    match request.param:
        case "table":
            return read_table(*write_table(tmp_path, b">a\nAAAAG\n>spare\nGG\n>c\nccccu\n"))
        case "frame":
            return as_samples(COUNTS)
        case "sparse frame":
            return as_samples(COUNTS.astype(pd.SparseDtype(float, 0)))
        case "nullable frame":
            return as_samples(COUNTS.convert_dtypes())
    for sample, counts in EXPECTED.items():
        (tmp_path / sample).write_bytes(fastq(Counter(counts).elements()))
    return read_reads({sample: tmp_path / sample for sample in IDS})


def test_every_source_gives_the_same_samples_in_its_own_order(samples):
    for copy in (as_samples(samples), pickle.loads(pickle.dumps(samples))):
        assert (list(copy.ids), len(copy), copy.shape) == (IDS, 6, (6,))
        assert contents(copy) == EXPECTED


def test_samples_are_indexed_like_an_array(samples):
    mask = LABELS == "C"
    for key in ([4, 0], np.array([-1, 2]), mask, mask.tolist(), slice(1, None, 2), ([3, 1], ...)):
        ids = np.array(IDS)[key].tolist()
        assert list(contents(samples[key]).items()) == [(x, EXPECTED[x]) for x in ids]


class FirstBase(ClassifierMixin, BaseEstimator):
    def __init__(self, position=0):
        self.position = position

    def fit(self, samples, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, samples):
        return np.array([min(own)[self.position] for own in contents(samples).values()])


def test_scikit_learn_keeps_samples_with_their_labels(samples):
    assert cross_val_score(FirstBase(), samples, LABELS, cv=3).tolist() == [1, 1, 1]
    search = GridSearchCV(FirstBase(), {"position": [4, 0]}, cv=3).fit(samples, LABELS)
    assert search.cv_results_["mean_test_score"].tolist() == [0, 1]
    _, test, _, truth = train_test_split(samples, LABELS, test_size=4, random_state=0)
    assert FirstBase().predict(test).tolist() == truth.tolist()
    with pytest.raises(TypeError, match="not a matrix"):
        StandardScaler().fit(samples)


def test_no_kmer_spans_the_space_between_mates():
    counts, _ = count_kmers(as_samples(pd.DataFrame({"AAAAA CCCC": [3]})), 4)
    assert (counts.names, counts.values.toarray().tolist()) == (("AAAA", "CCCC"), [[6, 3]])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (COUNTS.assign(ASV1=1), r"1 of the frame's 3 column names are not DNA.*\(ASV1\)"),
        (pd.DataFrame([[1, 2]]), r"not DNA sequences \(0, 1\)"),
        (COUNTS.T, "transpose it"),
        (COUNTS.set_axis(["ACGT"] * 2, axis=1), r"more than once \(ACGT\)"),
        (COUNTS.assign(ACGT="x"), "do not hold numbers: ACGT"),
        (COUNTS.where(COUNTS < 4), r"non-finite counts.*s9"),
        (COUNTS[:0], "empty"),
    ],
)
def test_a_bad_frame_is_refused(frame, message):
    with pytest.raises(ValueError, match=message):
        as_samples(frame)


@pytest.mark.parametrize(
    ("fasta", "message"),
    [
        (b">a\nAC\n>c\nGG\n>a again\nTT\n", r"more than once \(a\)"),
        (fastq(["ACGT"]), "not an intact FASTA file"),
        (b">\nAC\n", "has no id"),
        (">a\nAC\n".encode("utf-16"), "in UTF-8"),
        (b"", "no sequences"),
    ],
)
def test_a_bad_fasta_is_refused(tmp_path, fasta, message):
    with pytest.raises(ValueError, match=message):
        read_table(*write_table(tmp_path, fasta))


def test_a_folders_samples_are_named_by_their_files(tmp_path):
    expected = {
        "a.1": ["a.1_S1_L001_R1_001.fastq.gz", "a.1_S1_L001_R2_001.fastq.gz"],
        "b_x": ["b_x_R1.fq", "b_x_R2.fq"],
        "c": ["c_S3_R1_001.fastq"],
        "d_1": ["d_1.fna.gz"],
    }
    others = ["MANIFEST", "._b_x_R1.fq", "a.1_S1_L001_I1_001.fastq.gz"]
    for name in [*others, *(name for own in expected.values() for name in own)]:
        (tmp_path / name).touch()
    samples = read_reads(str(tmp_path))
    names = [[path.name for path in own] for own in samples.files]
    assert list(zip(samples.ids, names, strict=True)) == list(expected.items())
    assert read_reads([tmp_path / "d_1.fna.gz", tmp_path / "b_x_R1.fq"]).ids == ("d_1", "b_x")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["x_1.fq", "x_2.fq"], "one pair or two samples"),
        (["x_S1_L001_R1_001.fq", "x_S1_L002_R1_001.fq"], r"several files.*\(x\)"),
        (["x_R1.fq", "x_R2.fq", "x_R3.fq"], "several files"),
        (["notes.txt"], "no files of reads"),
    ],
)
def test_an_unclear_folder_is_refused(tmp_path, names, message):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(ValueError, match=message):
        read_reads(tmp_path)


def test_an_absent_file_is_named_at_once(tmp_path):
    with pytest.raises(ValueError, match=r"do not exist.*gone\.fq"):
        read_reads({"s": tmp_path / "gone.fq"})
