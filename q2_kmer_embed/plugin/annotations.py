"""The taxa and the DNA of the features that a classifier selected."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..evaluation.records import FeatureClassifier
from ..representations.records import FeatureMatrix
from ..sequences.batch import NamedSequences
from ..support.errors import require
from ..support.joins import match_ids


def check_annotations(
    features: FeatureMatrix, sequences: NamedSequences | None, taxonomy: pd.Series | None
) -> None:
    """Refuse, before the fit, sequences or a taxonomy that are not this table's."""
    given = {
        "sequences": None if sequences is None else sequences.ids,
        "taxonomy": None if taxonomy is None else taxonomy.index,
    }
    for name, ids in given.items():
        if ids is not None:
            require(
                features.origin is None,
                f"`{name}` names the features of a table, and these are vectors. Leave it out, "
                "and use `explain` to trace a lasso on an embedding back to sequences.",
            )
            advice = f"Pass the {name} of this table, or leave `{name}` out."
            match_ids(features.names, ids, "table features", f"the {name}", advice, partial=True)


def annotated(
    classifier: FeatureClassifier, sequences: NamedSequences | None, taxonomy: pd.Series | None
) -> FeatureClassifier:
    """Without a taxonomy, the packaged atlas names the sequences that it can."""
    from ..reports.atlas_names import atlas_names

    names = pd.Index([classifier.names[x] for x in classifier.model.selected], name="feature")
    columns = {}
    if sequences is not None:
        chosen = sequences.take(np.flatnonzero(pd.Index(sequences.ids).isin(names)))
        columns["sequence"] = pd.Series(map(bytes.decode, chosen.batch.texts()), chosen.ids, object)
        if taxonomy is None and chosen.ids:
            taxonomy = atlas_names(chosen, None)[0]
    if taxonomy is not None:
        columns = {"taxon": taxonomy} | columns
    if not columns or names.empty:
        return classifier
    return replace(classifier, annotations=pd.DataFrame(columns, names))
