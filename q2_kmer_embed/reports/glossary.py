"""What the names of computed features mean, for the caption of any block that lists them."""

import pandas as pd

_MEANINGS = {
    r"mi_(?P<head>[ACGT]+)": (
        "`{name}` is the mutual information, in bits, between {head} and the bases that follow it."
    ),
    r"ratio_(?P<head>[ACGT]+)_(?P<tail>[ACGT]+)": (
        "`{name}` is how often {tail} follows {head}, over how often it would by chance."
    ),
    r"(?:\w+ )?dim_(?P<number>\d+)": (
        "`{name}` is coordinate {number} of the embedding, which has no meaning of its own."
    ),
}


def glossary(frame: pd.DataFrame) -> str:
    """A sentence on one example of each kind of feature that the frame names."""
    columns = (column for _, column in frame.select_dtypes(exclude="number").items())
    names = pd.concat([frame.columns.to_series(), *columns]).astype(str).drop_duplicates()
    sentences = []
    for pattern, meaning in _MEANINGS.items():
        found = names.str.extract(f"^(?P<name>{pattern})$").dropna()
        if len(found):
            sentences.append(meaning.format_map(found.iloc[0]))
    return " ".join(sentences)
