"""Train the packaged model: `python -m q2_kmer_embed.skipgram.rebuild FOLDER [FASTA]`."""

import argparse
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ..sequences.reading import read_features
from ..support import storage
from .settings import Settings
from .training import train

SETTINGS = Settings(kmer_size=7, dimensions=256, min_count=100, epochs=1.0)
_GREENGENES = "qiime_default_reference/gg_13_8_otus/rep_set/97_otus.fasta"


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the model that ships with the package.")
    parser.add_argument("folder", type=Path, help="a new folder for the model")
    parser.add_argument(
        "fasta",
        type=Path,
        nargs="?",
        help="uncompressed; by default Greengenes 13_8 97%% from qiime-default-reference",
    )
    arguments = parser.parse_args()
    fasta = arguments.fasta or distribution("qiime-default-reference").locate_file(_GREENGENES)
    sequences = read_features(Path(str(fasta)))
    arguments.folder.mkdir(parents=True)
    with threadpool_limits(1):
        model = train(sequences.batch, SETTINGS).model
    model = replace(model, vectors=model.vectors.astype(np.float16))
    storage.save(model, arguments.folder)
    print(f"Wrote the model {model.fingerprint} to {arguments.folder}.")


if __name__ == "__main__":
    main()
