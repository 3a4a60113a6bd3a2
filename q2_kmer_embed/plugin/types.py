"""The plugin's semantic types, and the unions that several actions take."""

from q2_types import feature_data, feature_table
from q2_types.feature_data import (
    AlignedRNASequence,
    AlignedSequence,
    FeatureData,
    RNASequence,
    Sequence,
)
from q2_types.feature_table import FeatureTable, Frequency
from q2_types.per_sample_sequences import (
    Contigs,
    JoinedSequencesWithQuality,
    PairedEndSequencesWithQuality,
    Sequences,
    SequencesWithQuality,
)
from q2_types.sample_data import SampleData
from rachis.plugin import SemanticType

from .registry import plugin

# These are None where q2-types is too old to have them.
LinkedSequence = getattr(feature_data, "LinkedSequence", None)
Unconstrained = getattr(feature_table, "Unconstrained", None)

_BOTH_AXES = [FeatureData.field["type"], SampleData.field["type"]]

KmerEmbeddingModel = SemanticType("KmerEmbeddingModel")
KmerEmbedding = SemanticType("KmerEmbedding", variant_of=_BOTH_AXES)
KmerStats = SemanticType("KmerStats", variant_of=_BOTH_AXES)
ICOFeatures = SemanticType("ICOFeatures", variant_of=SampleData.field["type"])
KmerPredictions = SemanticType("KmerPredictions", variant_of=SampleData.field["type"])
KmerFeatureClassifier = SemanticType("KmerFeatureClassifier")
KmerSequenceClassifier = SemanticType("KmerSequenceClassifier")
KmerSequenceRegressor = SemanticType("KmerSequenceRegressor")
KmerAtlas = SemanticType("KmerAtlas")
KmerEffects = SemanticType("KmerEffects", variant_of=FeatureData.field["type"])
KmerShardCounts = SemanticType("KmerShardCounts")
KmerShardProfile = SemanticType("KmerShardProfile")

plugin.register_semantic_types(
    KmerEmbeddingModel,
    KmerEmbedding,
    KmerStats,
    ICOFeatures,
    KmerPredictions,
    KmerFeatureClassifier,
    KmerSequenceClassifier,
    KmerSequenceRegressor,
    KmerAtlas,
    KmerEffects,
    KmerShardCounts,
    KmerShardProfile,
)

_WHOLE = Sequence | RNASequence | AlignedSequence | AlignedRNASequence
FEATURE_SEQUENCES = FeatureData[_WHOLE if LinkedSequence is None else _WHOLE | LinkedSequence]
READS = SampleData[
    SequencesWithQuality
    | PairedEndSequencesWithQuality
    | JoinedSequencesWithQuality
    | Sequences
    | Contigs
]
SAMPLE_FEATURES = SampleData[KmerEmbedding | ICOFeatures] | FeatureTable[Frequency]
