"""The account of every input id: what was counted, and whether it was kept."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..support.errors import examples, require

KEPT = "kept"
_ADVICE = {
    "no reads": "Check that the input has reads or counts.",
    "fewer than": "Lower min_reads, and pass counts, not proportions.",
    "no k-mers": "The sequences must have stretches of A, C, G and T as long as a k-mer, "
    "and be of the region of any `reference`.",
    "vocabulary": "Make a model for this marker with `train`.",
}


@dataclass(frozen=True, eq=False)
class Stats:
    """A row for every input id."""

    table: pd.DataFrame

    def __post_init__(self) -> None:
        require(
            len(self.table) and self.table.index.is_unique and "kmer_status" in self.table,
            "Stats must have a status for each id, and no id twice.",
        )


def safe_divide(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and 0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole > 0)


def sample_stats(
    ids: tuple[str, ...],
    depths: np.ndarray,
    kmers: np.ndarray,
    min_reads: int,
    mate_reads: Mapping[str, tuple[int, ...]] | None = None,
) -> pd.DataFrame:
    """Reads, k-mers and the status that follows from them; for pairs, each file's reads too."""
    depths, kmers = np.asarray(depths, float), np.asarray(kmers, float)
    status = np.select(
        [depths == 0, too_shallow(depths, min_reads), kmers == 0],
        ["dropped: no reads", f"dropped: fewer than {min_reads} reads", "dropped: no k-mers"],
        KEPT,
    )
    columns = {"reads": depths, "kmers": kmers, "kmer_status": status.astype(object)}
    if mate_reads:
        forward, reverse = np.array([mate_reads.get(x, (np.nan, np.nan)) for x in ids], float).T
        columns["forward_reads"], columns["reverse_reads"] = forward, reverse
        columns["unpaired_reads"] = np.abs(forward - reverse)
    return pd.DataFrame(columns, index=pd.Index(ids, name="sample-id"))


def too_shallow(depths: np.ndarray | float, min_reads: int) -> np.ndarray:
    """The default of one read asks only that a sample is not empty, for fractional counts."""
    return np.less(depths, min_reads) if min_reads > 1 else np.equal(depths, 0)


def kept_rows(stats: pd.DataFrame) -> np.ndarray:
    """The positions of the ids that were kept; an error if there are none."""
    kept = np.flatnonzero(stats["kmer_status"] == KEPT)
    if not kept.size:
        causes = "; ".join(
            f"{len(rows):,} {status} (such as {examples(rows.index)})"
            for status, rows in stats.groupby("kmer_status")
        )
        advice = [
            text for cause, text in _ADVICE.items() if cause in " ".join(set(stats["kmer_status"]))
        ]
        raise ValueError(" ".join([f"Nothing is left: {causes}.", *advice]))
    return kept


def dropped(stats: pd.DataFrame) -> dict[str, str]:
    """Why each id that was not kept was dropped."""
    status = stats["kmer_status"]
    return status[status != KEPT].str.removeprefix("dropped: ").to_dict()


def with_absent(stats: pd.DataFrame, ids: tuple[str, ...]) -> pd.DataFrame:
    """The stats of a table's features, with a row added for each other input sequence."""
    absent = {"kmer_status": "dropped: not in the table", "reads": 0}
    return stats.reindex(pd.Index(ids, name=stats.index.name)).fillna(absent)
