"""Write the k-mers of one length from a word2vec file, such as dna2vec's, into a new one."""

import argparse
from pathlib import Path

from ..support.errors import examples, require
from .word2vec import from_keyed_vectors, is_kmer, read_vectors, write_word2vec


def choose_kmers(source: Path, kmer_size: int, target: Path, binary: bool) -> None:
    keyed = read_vectors(source, binary)
    kmers = list(filter(is_kmer, keyed.index_to_key))
    chosen = [kmer for kmer in kmers if len(kmer) == kmer_size]
    lengths = examples(sorted(set(map(len, kmers))), most=15) or "none"
    require(chosen, f"The file has no {kmer_size}-mers. The lengths of its k-mers: {lengths}.")
    write_word2vec(from_keyed_vectors(keyed.vectors_for_all(chosen)), target, binary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("kmer_size", type=int)
    parser.add_argument("target", type=Path)
    parser.add_argument("--binary", action="store_true", help="both files are binary")
    try:
        choose_kmers(**vars(parser.parse_args()))
    except (OSError, RuntimeError, ValueError) as error:
        raise SystemExit(str(error)) from error
