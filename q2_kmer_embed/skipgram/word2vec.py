"""Models as gensim `KeyedVectors`, and as word2vec's text and binary files."""

from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from ..sequences.codes import decode, encode
from ..support.errors import examples, require
from .model import KmerModel

_LONGEST_HEADER = 64


def to_keyed_vectors(model: KmerModel) -> KeyedVectors:
    keyed = KeyedVectors(model.dimensions)
    keyed.add_vectors(model.kmers, model.vectors)
    if model.counts is not None:
        keyed.expandos["count"] = model.counts.copy()
    return keyed


def from_keyed_vectors(keyed: KeyedVectors) -> KmerModel:
    """A model of these vectors, with their training counts where they have real ones."""
    words = [str(word) for word in keyed.index_to_key]
    require(words, "There are no vectors.")
    foreign = [word for word in words if word.strip("ACGTUacgtu")]
    require(
        not foreign,
        f"{len(foreign):,} of the {len(words):,} words are not DNA k-mers (such as "
        f"{examples(foreign)}). Keep only the words made of A, C, G and T.",
    )
    lengths = sorted(set(map(len, words)))
    require(
        len(lengths) == 1,
        f"The k-mers have mixed lengths ({examples(lengths)}). Keep the k-mers of one length.",
    )
    k = lengths[0]
    codes, order, copies = np.unique(encode(words, k), return_index=True, return_counts=True)
    require(
        copies.max() == 1,
        f"Some k-mers are there twice, in another case or as RNA (such as "
        f"{examples(decode(codes[copies > 1], k))}). Keep one vector for each.",
    )
    counts = keyed.expandos.get("count", np.zeros(len(words)))[: len(words)]
    # gensim numbers the words of a file from last to first, and calls that their counts.
    real = counts.min() > 0 and not np.array_equal(counts, np.arange(len(words), 0, -1))
    vectors = keyed.vectors[order].astype(np.float32, copy=False)
    return KmerModel(k, codes, vectors, counts[order].astype(np.int64) if real else None)


def read_header(path: Path) -> tuple[int, int]:
    """The numbers of words and of dimensions that a file says it has."""
    with path.open("rb") as file:
        fields = file.readline(_LONGEST_HEADER).split()
    require(
        len(fields) == 2 and all(field.isdigit() and int(field) for field in fields),
        "The first line of a word2vec file must give the numbers of words and of dimensions.",
    )
    words, dimensions = map(int, fields)
    require(
        words * dimensions < path.stat().st_size,
        f"The file is cut short: it cannot hold {words:,} vectors of {dimensions:,} dimensions.",
    )
    return words, dimensions


def _check_lines(path: Path, words: int, dimensions: int) -> None:
    # gensim would repeat a lone number across a vector, and pass over any further lines.
    with path.open("rb") as file:
        widths = [len(line.split()) - 1 for line in file][1:]
        file.seek(0)
        require(b"\t" not in file.read(1 << 16), "it has tabs where word2vec has spaces")
    odd = [number for number, width in enumerate(widths, 2) if width not in (dimensions, -1)]
    require(not odd, f"a word and {dimensions:,} numbers are not what is on line {examples(odd)}")
    found = widths.count(dimensions)
    require(found == words, f"it announces {words:,} words and has {found:,}")


def read_word2vec(path: Path, binary: bool) -> KmerModel:
    words, dimensions = read_header(path)
    try:
        if not binary:
            _check_lines(path, words, dimensions)
        keyed = KeyedVectors.load_word2vec_format(str(path), binary=binary)
    except (EOFError, ValueError) as error:
        kind, other = ("binary", "text") if binary else ("text", "binary")
        raise ValueError(
            f"This is not a sound word2vec {kind} file ({error}). If it is a {other} file, "
            "import it with that format."
        ) from error
    require(
        len(keyed.key_to_index) == words,
        "Some words are there twice. Keep one of each"
        + (", or if this is a text file, import it with that format." if binary else "."),
    )
    model = from_keyed_vectors(keyed)
    # A binary record is a word, a space, the floats and perhaps a line break.
    longest = len(f"{words} {dimensions}\r\n") + words * (model.kmer_size + 4 * dimensions + 2)
    require(
        not binary or path.stat().st_size <= longest,
        f"The file is too long for {words:,} binary vectors of {dimensions:,} dimensions. If it "
        "is a text file, import it with that format.",
    )
    return model


def write_word2vec(model: KmerModel, path: Path, binary: bool) -> None:
    """Write the vectors, commonest k-mer first. The format has no place for the counts."""
    keyed = to_keyed_vectors(model)
    keyed.expandos.setdefault("count", np.ones(len(keyed), np.int64))
    keyed.save_word2vec_format(str(path), binary=binary)
