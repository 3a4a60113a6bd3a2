"""Embeddings and ICO features as a feature table, for other plugins."""

import biom
from q2_types.feature_table import FeatureTable
from q2_types.sample_data import SampleData

from ...representations.records import FeatureMatrix
from ..formats.tables import biom_table
from ..registry import Field, method
from ..types import ICOFeatures, KmerEmbedding, Unconstrained

if Unconstrained is not None:

    @method(
        "Turn an embedding or ICO features into a table",
        "Write the vectors of samples as a feature table of real numbers, with every dimension "
        "and its sign, for the plugins that take such a table.",
        inputs={
            "features": Field(SampleData[KmerEmbedding | ICOFeatures], "The samples' vectors.")
        },
        parameters={},
        outputs={"table": Field(FeatureTable[Unconstrained], "A feature for each dimension.")},
    )
    def to_table(features: FeatureMatrix) -> biom.Table:
        return biom_table(features)
