"""Build the packaged atlas: `python -m q2_kmer_embed.atlas.rebuild FOLDER GENES TAXONOMY`."""

import argparse
from pathlib import Path

import pandas as pd

from ..sequences.reading import read_features
from ..support import storage
from .building import build_atlas

# Half the size of the quick settings, in twenty times as long.
SMALLEST = {"preset": 6, "nice_len": 273, "lc": 4, "pb": 0}


def read_lineages(path: Path) -> pd.Series:
    """A taxonomy as Greengenes has it: an id and a lineage on each line, and no header."""
    table = pd.read_csv(path, sep="\t", names=["id", "lineage"], dtype=str)
    return table.set_index("id")["lineage"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the atlas that ships with the package.")
    parser.add_argument("folder", type=Path, help="a new folder for the atlas")
    parser.add_argument("genes", type=Path, help="97_otus.fasta of Greengenes 13_8, uncompressed")
    parser.add_argument("taxonomy", type=Path, help="its 97_otu_taxonomy.txt")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    atlas = build_atlas(read_features(arguments.genes), read_lineages(arguments.taxonomy), SMALLEST)
    storage.save(atlas, arguments.folder)
    print(f"Wrote the atlas {atlas.fingerprint} to {arguments.folder}.")


if __name__ == "__main__":
    main()
