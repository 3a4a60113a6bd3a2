"""Names for sequences that came without a taxonomy, and a note on where they come from."""

import pandas as pd

from ..atlas.naming import UNASSIGNED
from ..atlas.packaged import packaged_atlas
from ..atlas.placement import place
from ..atlas.records import Atlas
from ..sequences.batch import NamedSequences
from ..support.errors import require
from .page import Note


def atlas_names(
    sequences: NamedSequences, atlas: Atlas | None, n_jobs: int = 1
) -> tuple[pd.Series | None, Note]:
    """Lineages by id, from this atlas or the packaged one; None if it names no sequence."""
    source = "the packaged 16S rRNA atlas, Greengenes 13_8" if atlas is None else "your atlas"
    atlas = atlas or packaged_atlas()
    require(
        atlas.lineages is not None,
        "This atlas has no taxonomy, so it cannot name sequences. Build it with `taxonomy`, or "
        "pass the sequences' own `taxonomy` in its place.",
    )
    source += f" (`{atlas.fingerprint}`)"
    lineages = pd.Series(place(sequences.batch, atlas, n_jobs).lineages(), list(sequences.ids))
    named = int((lineages != UNASSIGNED).sum())
    if not named:
        text = (
            f"No sequence gets a name from {source}. For another marker, pass a `taxonomy`, or an "
            "`atlas` from `build-atlas`."
        )
        return None, Note(text, warning=True)
    text = (
        f"Names come from {source}, which names {named:,} of {len(lineages):,} sequences, each to "
        "the rank on which its closest genes agree. Pass `taxonomy` to use your own."
    )
    return lineages, Note(text)
