"""A trained k-mer embedding."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..sequences.codes import check_kmer_size, decode
from ..support.errors import require


@dataclass(frozen=True, eq=False)
class KmerModel:
    """One vector for each k-mer of the vocabulary.

    `codes` ascend. `vectors` are float32, or float16 to save space. `counts` are the k-mers'
    counts in the training sequences, which imported vectors lack. `history` holds the held-out
    loss as training went.
    """

    kmer_size: int
    codes: np.ndarray
    vectors: np.ndarray
    counts: np.ndarray | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    history: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        check_kmer_size(self.kmer_size)
        codes, vectors, counts = self.codes, self.vectors, self.counts
        require(
            codes.dtype == np.uint32
            and codes.ndim == 1
            and codes.size
            and np.all(codes[1:] > codes[:-1])
            and codes[-1] < 4**self.kmer_size,
            f"The model's k-mers must be distinct {self.kmer_size}-mers in alphabetical order.",
        )
        require(
            vectors.dtype in (np.float16, np.float32)
            and vectors.ndim == 2
            and vectors.shape[0] == codes.size
            and vectors.shape[1]
            and np.isfinite(vectors).all(),
            "The model must have one finite vector for each k-mer.",
        )
        require(
            counts is None or (counts.shape == codes.shape and np.all(counts > 0)),
            "The model must have one positive count for each k-mer, or no counts.",
        )

    @property
    def dimensions(self) -> int:
        return self.vectors.shape[1]

    @property
    def kmers(self) -> list[str]:
        return decode(self.codes, self.kmer_size)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that an embedding depends on."""
        digest = hashlib.sha256(f"{self.kmer_size} {self.vectors.shape}".encode())
        for array in (self.codes, self.vectors, self.counts):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]
