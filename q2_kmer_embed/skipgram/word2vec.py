"""Models as gensim `KeyedVectors`, and as word2vec's text and binary files."""

from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from ..sequences.codes import decode, encode
from ..support.errors import examples, require, writing_to
from .model import KmerModel

_LONGEST_HEADER = 64
# Counts have ties, and ranks have none. Where chance gives this many, under 1% of draws have none.
_TELLING_TIES = 5
_CHOOSE = (
    "Keep the k-mers of one length with `python -m q2_kmer_embed.skipgram.choose_kmers FILE K "
    "OUTPUT` (add --binary for a binary file), and import that; in Python, use gensim's "
    "`vectors_for_all`."
)


def to_keyed_vectors(model: KmerModel) -> KeyedVectors:
    keyed = KeyedVectors(model.dimensions)
    keyed.add_vectors(model.kmers, model.vectors)
    if model.counts is not None:
        keyed.expandos["count"] = model.counts.copy()
    return keyed


def _are_ranks(counts: np.ndarray) -> bool:
    """Whether these are the numbers that gensim makes up for words without counts, or some."""
    n, span = counts.size, int(counts.max() - counts.min()) + 1
    expected_ties = n * (n - 1) / 2 / span
    return np.unique(counts).size == n and (span == n or expected_ties >= _TELLING_TIES)


def is_kmer(word: str) -> bool:
    return not word.strip("ACGTUacgtu")


def from_keyed_vectors(keyed: KeyedVectors) -> KmerModel:
    """A model of these vectors, with their training counts where they have real ones."""
    words = [str(word) for word in keyed.index_to_key]
    require(words, "There are no vectors.")
    foreign = [word for word in words if not is_kmer(word)]
    require(
        not foreign,
        f"{len(foreign):,} of the {len(words):,} words are not DNA k-mers (such as "
        f"{examples(foreign)}). {_CHOOSE}",
    )
    lengths = sorted(set(map(len, words)))
    require(len(lengths) == 1, f"The k-mers have mixed lengths ({examples(lengths)}). {_CHOOSE}")
    k = lengths[0]
    codes, order, copies = np.unique(encode(words, k), return_index=True, return_counts=True)
    require(
        copies.max() == 1,
        f"Some k-mers are there twice, in another case or as RNA (such as "
        f"{examples(decode(codes[copies > 1], k))}). Keep one vector for each.",
    )
    counts = keyed.expandos.get("count", np.zeros(len(words)))[: len(words)]
    real = counts.min() > 0 and not _are_ranks(counts)
    vectors = keyed.vectors[order].astype(np.float32, copy=False)
    return KmerModel(k, codes, vectors, counts[order].astype(np.int64) if real else None)


def read_header(path: Path) -> tuple[int, int]:
    """The numbers of words and of dimensions that a file says it has."""
    with path.open("rb") as file:
        lines = file.read(_LONGEST_HEADER).removeprefix(BOM_UTF8).lstrip().splitlines()
    fields = lines[0].split() if lines else []
    require(
        len(fields) == 2 and all(field.isdigit() and int(field) for field in fields),
        "The first line of a word2vec file must give the numbers of words and of dimensions, "
        "as plain text in UTF-8.",
    )
    words, dimensions = map(int, fields)
    require(
        words * dimensions < path.stat().st_size,
        f"The file is cut short: it cannot hold {words:,} vectors of {dimensions:,} dimensions. "
        "If you removed words, correct their number in the first line.",
    )
    return words, dimensions


def _read_text(path: Path, n_words: int, dimensions: int) -> KeyedVectors:
    # gensim would repeat a lone number across a vector, and pass over any further lines.
    words, vectors = [], []
    with path.open(encoding="utf-8-sig") as file:
        lines = ((number, line.split()) for number, line in enumerate(file, 1) if line.strip())
        next(lines)
        for number, (word, *numbers) in lines:
            require(
                len(numbers) == dimensions,
                f"a word and {dimensions:,} numbers are not what is on line {number:,}",
            )
            words.append(word)
            vectors.append(np.array(numbers, np.float32))
    require(
        len(words) == n_words,
        f"it announces {n_words:,} words and has {len(words):,}; if none was lost, correct the "
        "first line",
    )
    keyed = KeyedVectors(dimensions)
    keyed.add_vectors(words, vectors)
    return keyed


def _read_binary(path: Path, n_words: int, dimensions: int) -> KeyedVectors:
    keyed = KeyedVectors.load_word2vec_format(str(path), binary=True)
    # A record is a word, a space, the floats and perhaps a line break.
    letters = sum(len(word.encode()) for word in keyed.key_to_index)
    longest = len(f"{n_words} {dimensions}\r\n") + letters + n_words * (4 * dimensions + 2)
    require(
        len(keyed.key_to_index) < n_words or path.stat().st_size <= longest,
        f"it is too long for {n_words:,} vectors of {dimensions:,} dimensions",
    )
    return keyed


def read_vectors(path: Path, binary: bool) -> KeyedVectors:
    """The vectors of a word2vec file, whatever its words."""
    n_words, dimensions = read_header(path)
    try:
        keyed = (_read_binary if binary else _read_text)(path, n_words, dimensions)
        require(len(keyed.key_to_index) == n_words, "some words are there twice")
    except (EOFError, ValueError) as error:
        kind, other = ("binary", "text") if binary else ("text", "binary")
        raise ValueError(
            f"This is not a sound word2vec {kind} file ({error}). If it is a {other} file, "
            "import it with that format."
        ) from error
    return keyed


def read_word2vec(path: Path, binary: bool) -> KmerModel:
    return from_keyed_vectors(read_vectors(path, binary))


def write_word2vec(model: KmerModel, path: Path, binary: bool) -> None:
    """Write the vectors, commonest k-mer first. The format has no place for the counts."""
    keyed = to_keyed_vectors(model)
    keyed.expandos.setdefault("count", np.ones(len(keyed), np.int64))
    with writing_to(path.parent):
        keyed.save_word2vec_format(str(path), binary=binary)
