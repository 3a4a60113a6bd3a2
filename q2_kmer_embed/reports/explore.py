"""The page of `explore`: a map of samples or sequences, and how alike they are."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from ..explanation.taxonomy import split_ranks
from ..ordination.feature_points import feature_points
from ..ordination.points import Points
from ..ordination.projection import METHODS, principal_components
from ..representations.records import FeatureMatrix
from ..representations.space import Space, kind_of
from ..support.errors import examples, require
from ..support.joins import match_ids
from . import maps
from .figure import Figure, Switch
from .page import Block, Chart, Headline, Headlines, Note, Section, write_page

# Points times colourings. This keeps the page and its table within a few megabytes each.
_MOST_CELLS = 500_000
# Whole numbers with no more distinct values than this are codes for groups, such as subjects.
_MOST_CODES = 9
_FAMILIES, _FAMILY_SIZES = 6, (10, 1000)


def _as_colouring(column: pd.Series) -> pd.Series:
    known = column.dropna()
    if column.dtype.kind == "f" and known.nunique() <= _MOST_CODES and not (known % 1).any():
        return column.map("{:.0f}".format, na_action="ignore")
    return column


def _groups_first(column: pd.Series) -> bool:
    """A sort key that leaves constant columns, and text such as barcodes, until last."""
    distinct = column.nunique()
    return distinct < 2 or (column.dtype == object and distinct == column.count())


def _metadata_colourings(
    metadata: pd.DataFrame, ids: tuple[str, ...]
) -> tuple[list[pd.Series], list[Note]]:
    advice = "Pass sample metadata with samples, and feature metadata with sequences."
    rows = match_ids(ids, metadata.index, "ids", "the metadata", advice, partial=True)
    absent = list(compress(ids, rows < 0))
    columns = [_as_colouring(column) for _, column in metadata.reindex(list(ids)).items()]
    text = (
        f"{len(absent):,} of {len(ids):,} ids are not in the metadata ({examples(absent)}), and "
        "are drawn in grey."
    )
    return sorted(columns, key=_groups_first), [Note(text, warning=True)] if absent else []


def _colourings(
    features: FeatureMatrix,
    rows: np.ndarray,
    metadata: pd.DataFrame | None,
    ranks: pd.DataFrame | None,
) -> tuple[pd.DataFrame, list[Note]]:
    columns, notes = ([], []) if metadata is None else _metadata_colourings(metadata, features.ids)
    room = _MOST_CELLS // rows.size - (0 if ranks is None else ranks.shape[1])
    if spare := columns[room:]:
        text = (
            f"To keep the page small, {len(spare):,} metadata columns are not offered "
            f"({examples(column.name for column in spare)}). To see them, pass metadata with "
            "fewer columns or lower `max_points`."
        )
        columns, notes = columns[:room], [*notes, Note(text, warning=True)]
    if ranks is not None:
        columns = [names for _, names in maps.rank_colourings(ranks).items()] + columns
        if unnamed := int(ranks.isna().all(axis=1).sum()):
            notes.append(Note(f"{unnamed:,} of {len(ranks):,} sequences have no taxonomy."))
    if features.fit is not None:
        columns.append(pd.Series(features.fit, list(features.ids), name="fit to the model"))
    named: dict[str, pd.Series] = {}
    for column in columns:
        named[f"{column.name} (2)" if column.name in named else str(column.name)] = column
    return pd.DataFrame(named, index=list(features.ids)).iloc[rows], notes


def _family_chart(points: Points, ranks: pd.DataFrame, mapper: maps.Mapper) -> list[Block]:
    """A map of its own for each of the largest families that have several genera (Fig 1B).

    In a taxonomy without those ranks, its two finest stand in for them.
    """
    if ranks.shape[1] < 2:
        return []
    usual = {"family", "genus"} <= set(ranks)
    outer, inner = ("family", "genus") if usual else ranks.columns[-2:]
    named = ranks.reset_index(drop=True).dropna(subset=[outer, inner])
    fewest, most = _FAMILY_SIZES
    figures: dict[str, Figure] = {}
    texts, tables = {}, []
    for family, members in sorted(named.groupby(outer), key=lambda group: -len(group[1])):
        shown = members.iloc[mapper.choose(len(members), most)]
        if len(figures) == _FAMILIES or len(shown) < fewest:
            break
        own = points.take(shown.index.to_numpy())
        if shown[inner].nunique() > 1 and principal_components(own, 1).size:
            places = mapper.places(own)
            count = f"{len(shown):,}" + (f" of {len(members):,}" if len(members) > most else "")
            figures[str(family)] = maps.scatter(places, shown[inner])
            texts[str(family)] = f"{family} ({count} sequences)"
            names = shown[[outer, inner]].set_axis(places.index)
            tables.append(places.set_axis(["Axis 1", "Axis 2"], axis=1).join(names))
    if not figures:
        return []
    reading = (
        f"Each large {outer} is mapped on its own, from its sequences that have a {inner} name (a "
        f"random {most:,} at most). Separate patches of colour mean that the vectors tell those "
        "taxa apart."
    )
    title = "Genera within a family" if usual else f"Taxa within one {outer}"
    return [Chart(title, reading, Switch(outer.capitalize(), figures, texts), pd.concat(tables))]


def _stages(features: FeatureMatrix, transform: str) -> dict[str, Points]:
    points = feature_points(features, transform)
    if not isinstance(features.origin, Space):
        return {"These features": points}
    if len(features.origin.components):
        return {maps.AFTER: points}
    return maps.denoising_stages(points)


def _headlines(features: FeatureMatrix, width: int, transform: str) -> Headlines:
    origin, dropped = features.origin, len(features.dropped)
    if isinstance(origin, Space):
        detail = f"{origin.pooling} pooling{' of whole genes' * origin.whole_gene}"
    else:
        detail = f"transformed by {transform}" if origin is None else f"k = {origin.kmer_size}"
    figures = [
        Headline("Points", len(features.ids), f"{dropped:,} more left out" if dropped else ""),
        Headline("Features", width, f"{kind_of(origin)}, {detail}"),
    ]
    if features.fit is not None:
        fit = np.median(features.fit)
        figures.append(Headline("Fit to the model", fit, "median bits a k-mer; poor below 0"))
    return Headlines(figures)


def write_exploration(
    output_dir: str,
    features: FeatureMatrix,
    lineages: pd.Series | None,
    metadata: pd.DataFrame | None,
    transform: str,
    denoise: bool,
    max_points: int,
    mapper: maps.Mapper,
    remarks: Sequence[Note] = (),
) -> None:
    total = len(features.ids)
    require(
        lineages is None
        or isinstance(features.origin, Space)
        or lineages.index.isin(features.ids).any(),
        "A taxonomy colours sequences, and these features are of samples. Drop `taxonomy`, or "
        "pass the result of `embed-sequences`.",
    )
    ranks = None if lineages is None else split_ranks(lineages, features.ids)
    rows = mapper.choose(total, max_points)
    colourings, notes = _colourings(features, rows, metadata, ranks)
    stages = _stages(features, transform)
    stage = list(stages)[-1 if denoise else 0]
    points = stages[stage]
    places = mapper.places(points.take(rows))

    reading = f"{maps.MAP_READING[mapper.method]} {maps.how_many(rows.size, total, 'points')}"
    if isinstance(features.origin, Space):
        reading += f" Their vectors are taken {stage.lower()}."
    if colourings.shape[1]:
        reading += " Click a legend entry to hide it, or double-click to see it alone."
    reading += " Click a point to pin its label; search the page to mark any id or value."
    data = pd.concat([places, colourings.set_axis(places.index)], axis=1)
    blocks: list[Block] = [
        _headlines(features, points.width, transform),
        *maps.poor_fit(features.ids, features.fit),
        *remarks,
        *notes,
        Chart(f"{METHODS[mapper.method]} map", reading, maps.coloured(places, colourings), data),
        *([] if ranks is None else _family_chart(points, ranks, mapper)),
    ]
    similarity: list[Block] = [maps.similarity_chart(stages, mapper)]
    if list(stages) == [maps.AFTER]:
        text = "This embedding is denoised. Explore the one that it was made from to see both."
        similarity.append(Note(text))
    sections = [
        Section("Map", blocks),
        Section("Similarity", similarity),
        Section("Input", maps.left_out(features.dropped)),
    ]
    lead = "Each point is one sample or sequence, placed by its features alone."
    write_page(output_dir, "Explore", lead, sections)
