"""Pooling, merging and filtering embeddings and ICO features."""

from dataclasses import replace

import pandas as pd
import rachis
from q2_types.sample_data import SampleData
from rachis.plugin import Bool, List, Metadata, Str, TypeMatch

from ...representations import combining
from ...representations.records import Embedding
from ...support.joins import match_ids
from ..fields import EMBEDDINGS
from ..formats.features import AnyVectors
from ..labels import LABELS, label_columns
from ..registry import Field, method
from ..types import ICOFeatures

_POOLED = TypeMatch(EMBEDDINGS)
_MERGED, _FILTERED = (TypeMatch([*EMBEDDINGS, SampleData[ICOFeatures]]) for _ in range(2))


def _require_valid_ids(names: set[str], column: str) -> None:
    try:
        rachis.Metadata(pd.DataFrame(index=pd.Index(sorted(names), name="id")))
    except ValueError as error:
        cause = str(error).splitlines()[0].removesuffix(" Reserved ID headers:").rstrip(".")
        raise ValueError(
            f"The groups in '{column}' become ids, and QIIME 2 refuses one of them. {cause}. "
            "Rename the groups that begin with '#' or are named like a header of ids."
        ) from error


@method(
    "Pool an embedding by group",
    "Make one vector for each group of sequences or samples, such as a cluster or a body site, "
    "from all the k-mers of its members.",
    inputs={"embedding": Field(_POOLED, "Sequence or sample vectors, made with mean pooling.")},
    parameters={
        "groups": Field(
            LABELS["groups"].type,
            "The group of each id. Ids with an empty cell are left out.",
        ),
        "missing_samples": LABELS["missing_samples"],
        "keep_spellings": LABELS["keep_spellings"],
    },
    outputs={"pooled": Field(_POOLED, "A vector for each group, in the same space.")},
    cite=["woloszynek2019"],
)
def pool(
    embedding: Embedding,
    groups: rachis.MetadataColumn,
    missing_samples: str = "error",
    keep_spellings: bool = False,
) -> Embedding:
    columns = label_columns(groups, None, missing_samples, keep_spellings)
    known, left_out = columns.known(embedding.ids)
    _require_valid_ids(set(known.values()), groups.name)
    return replace(combining.pool(embedding, known), dropped=left_out)


@method(
    "Merge embeddings or ICO features",
    "Join embeddings that lie in one space, or ICO features with the same settings.",
    inputs={"features": Field(List[_MERGED], "The artifacts to join, with no id in two of them.")},
    parameters={},
    outputs={"merged": Field(_MERGED, "All of their rows.")},
)
def merge(features: AnyVectors) -> AnyVectors:
    # QIIME 2 annotates a list of artifacts with the view of one.
    return AnyVectors(combining.merge([view.record for view in features]))  # type: ignore[attr-defined]


@method(
    "Filter an embedding or ICO features",
    "Keep the sequences or samples that the metadata selects. Their vectors do not change.",
    inputs={"features": Field(_FILTERED, "The vectors to filter.")},
    parameters={
        "metadata": Field(Metadata, "The ids to keep."),
        "where": Field(
            Str,
            "An SQLite WHERE clause, such as \"[body-site]='gut'\". Give it to select only the "
            "ids of the metadata that meet it.",
        ),
        "exclude_ids": Field(Bool, "Set this to drop the selected ids and keep the others."),
    },
    outputs={"filtered": Field(_FILTERED, "The rows that were kept.")},
)
def filter(
    features: AnyVectors,
    metadata: rachis.Metadata,
    where: str | None = None,
    exclude_ids: bool = False,
) -> AnyVectors:
    ids = [*features.record.ids, *features.record.dropped]
    advice = "Pass the metadata of these ids."
    match_ids(
        ids, metadata.ids, "ids", "the metadata", advice, partial=True, may_miss_all=exclude_ids
    )
    return AnyVectors(combining.filter_ids(features.record, metadata.get_ids(where), exclude_ids))
