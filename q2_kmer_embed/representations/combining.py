"""Pooling, merging and filtering stored vectors."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..support.errors import examples, require
from .records import Embedding, IcoFeatures
from .space import differences

_PER_ROW = ("ids", "vectors", "thinned", "kmer_counts", "fit", "representatives")


def _row_fields(record: Embedding | IcoFeatures) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _PER_ROW if hasattr(record, name)}


def _take[Vectors: Embedding | IcoFeatures](
    record: Vectors, rows: np.ndarray, **changes: Any
) -> Vectors:
    for name, values in _row_fields(record).items():
        if values is not None:
            is_array = isinstance(values, np.ndarray)
            changes[name] = values[rows] if is_array else tuple(values[row] for row in rows)
    return replace(record, **changes)


def _protocol(
    records: Sequence[Embedding | IcoFeatures], rows: np.ndarray | slice = slice(None)
) -> pd.DataFrame | None:
    if any(record.protocol is None for record in records):
        return None
    return pd.concat([x.protocol.loc[list(x.ids)] for x in records]).iloc[rows]  # type: ignore[union-attr]


def filter_ids[Vectors: Embedding | IcoFeatures](
    record: Vectors, ids: Collection[str], exclude: bool = False
) -> Vectors:
    """The rows with these ids, or with `exclude` all the others, in the same space."""
    rows = np.flatnonzero([(name in ids) != exclude for name in record.ids])
    require(
        rows.size,
        f"The filter keeps none of the {len(record.ids):,} ids (such as {examples(record.ids)}). "
        "Check that the metadata has these ids, and check `where`.",
    )
    dropped = {name: why for name, why in record.dropped.items() if (name in ids) != exclude}
    return _take(record, rows, dropped=dropped, protocol=_protocol([record], rows))


def merge[Vectors: Embedding | IcoFeatures](records: Sequence[Vectors]) -> Vectors:
    """All rows of records that are comparable."""
    require(records, "There is nothing to merge.")
    for number, other in enumerate(records[1:], 2):
        found = differences(records[0].origin, other.origin)
        require(
            not found,
            f"Inputs 1 and {number} cannot be merged: they differ in {', and in '.join(found)}. "
            "Compute them with the same settings, and embed later ones with the first as "
            "`reference`.",
        )
    repeated = [name for name, n in Counter(chain(*(r.ids for r in records))).items() if n > 1]
    require(
        not repeated,
        f"{len(repeated):,} ids are in more than one input (such as {examples(repeated)}). "
        "Remove them from all but one with `filter`.",
    )
    joined: dict[str, Any] = {}
    for name, first in _row_fields(records[0]).items():
        parts = [getattr(record, name) for record in records]
        if any(part is None for part in parts):
            joined[name] = None
        else:
            is_array = isinstance(first, np.ndarray)
            joined[name] = np.concatenate(parts) if is_array else tuple(chain(*parts))
    kept = set(joined["ids"])
    dropped = {name: why for r in records for name, why in r.dropped.items() if name not in kept}
    return replace(records[0], **joined, dropped=dropped, protocol=_protocol(records))


def pool(embedding: Embedding, groups: Mapping[str, str]) -> Embedding:
    """One vector for each group, as if all k-mers of its members had been embedded together."""
    require(
        embedding.space.pooling == "mean",
        "A log-pooled embedding cannot be pooled further, as logarithms do not add up. Embed with "
        "pooling=mean, or group the table first with `qiime feature-table group`.",
    )
    rows = np.flatnonzero([name in groups for name in embedding.ids])
    names, group = np.unique([groups[embedding.ids[row]] for row in rows], return_inverse=True)
    counts = embedding.kmer_counts[rows]
    totals = np.bincount(group, counts)
    shape = (names.size, len(embedding.ids))
    shares = sparse.csr_array((counts / totals[group], (group, rows)), shape)
    protocol = _protocol([embedding])
    if protocol is not None:
        reads = np.bincount(group, protocol["reads"].iloc[rows])
        protocol = pd.DataFrame(shares @ protocol.to_numpy(), names, protocol.columns)
        protocol["reads"] = reads
    return Embedding(
        tuple(names.tolist()),
        (shares @ embedding.vectors).astype(np.float32),
        totals,
        embedding.space,
        None if embedding.fit is None else shares @ embedding.fit,
        protocol=protocol,
    )
