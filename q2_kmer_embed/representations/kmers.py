"""Samples as their counts of some k-mers, which related organisms share."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..sequences.codes import check_kmer_size, decode
from ..support.errors import require
from .counted import Matrix, Profiles, Scaled

# The k-mers are chosen from this many bases of the commonest sequences.
_SURVEYED_BASES = 1 << 22


@dataclass(frozen=True, eq=False)
class Kmers(Scaled):
    """`codes` are canonical."""

    k: int
    codes: np.ndarray
    logs: int = field(default=2, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_kmer_size(self.k)
        codes = self.codes
        require(
            codes.dtype == np.uint32
            and codes.ndim == 1
            and np.all(codes[1:] > codes[:-1])
            and np.all(codes < 4**self.k),
            "The model's k-mers must be distinct and in alphabetical order.",
        )

    @classmethod
    def fit(cls, profiles: Profiles, k: int, most: int, least_samples: float) -> "Kmers":
        """An arbitrary but fixed choice among the k-mers that occur this often."""
        from ..sequences.sketch import hashed, sketch
        from ..sequences.tally import Tally
        from .anchoring import commonest

        chosen = commonest(profiles.batch, profiles.prevalence, _SURVEYED_BASES)
        kmers, tally = sketch(profiles.batch.take(chosen), k, 2**30), Tally(k)
        tally.add(kmers.codes, kmers.offsets, profiles.prevalence[chosen])
        codes, occurrences = tally.result()
        codes = codes[occurrences >= min(least_samples, occurrences.max(initial=0))]
        return cls(k, np.sort(codes[np.argsort(hashed(codes))[:most]]))

    def __len__(self) -> int:
        return self.codes.size

    def names(self) -> list[str]:
        return decode(self.codes, self.k)

    def count(self, profiles: Profiles) -> sparse.csr_array:
        from ..sequences.sketch import hashed, sketch
        from ..sequences.tally import KmerIndex

        index, ceiling = KmerIndex(self.codes, self.k), hashed(self.codes).max(initial=0)
        parts = [sparse.csr_array((0, len(self)), dtype=np.float32)]
        for batch in map(profiles.batch.take, profiles.batch.pieces(1 << 21)):
            kmers = sketch(batch, self.k, ceiling)
            columns = index.rows(kmers.codes)
            known = np.flatnonzero(columns >= 0)
            entries = (
                np.ones(known.size, "f4"),
                columns[known],
                np.searchsorted(known, kmers.offsets),
            )
            parts.append(sparse.csr_array(entries, (len(batch), len(self))))
        return sparse.vstack(parts, "csr")

    def totals(self, profiles: Profiles, units: sparse.csr_array | None = None) -> Matrix:
        from .unit_sums import dense_totals

        return dense_totals(profiles.counts, self.units(profiles) if units is None else units)
