"""Inputs, parameters and outputs that several actions share."""

from q2_types.feature_data import FeatureData
from q2_types.feature_table import FeatureTable, Frequency
from q2_types.sample_data import SampleData
from rachis.plugin import Bool, Choices, Float, Int, Range, Str, Threads

from ..representations.space import ORIENTATIONS, POOLINGS, SCALINGS
from .registry import Field
from .types import (
    FEATURE_SEQUENCES,
    READS,
    SAMPLE_FEATURES,
    ICOFeatures,
    KmerEmbedding,
    KmerEmbeddingModel,
    KmerStats,
)

POSITIVE = Int % Range(1, None)
EMBEDDINGS = [FeatureData[KmerEmbedding], SampleData[KmerEmbedding]]

SAMPLES = {
    "sequences": Field(
        FEATURE_SEQUENCES | READS,
        "Demultiplexed reads, or feature sequences (ASVs or OTUs) that go with `table`.",
    ),
    "table": Field(
        FeatureTable[Frequency],
        "The counts of the feature sequences in each sample. Leave it out with reads.",
    ),
}
MODEL = Field(
    KmerEmbeddingModel,
    "K-mer vectors from `train`. Leave it out to use the packaged 16S rRNA model; train your own "
    "for another marker.",
)
REFERENCE = Field(
    FeatureData[KmerEmbedding] | SampleData[KmerEmbedding],
    "An earlier embedding whose space the result is put in: the same weights, settings, "
    "stretch and denoising. Give it to compare new data with old, or to classify it.",
)
FEATURES = Field(
    SAMPLE_FEATURES,
    "A sample embedding, ICO features, or a table of counts such as k-mers or pseudo-OTUs.",
)

WEIGHTING = {
    "smoothing": Field(
        Float % Range(0, None, inclusive_start=False),
        "The paper's `a`: a k-mer of frequency f has the weight a / (a + f). Raise it to weight "
        "frequent k-mers down less. By default the reference's value, or else 1e-5.",
    ),
    "orientation": Field(
        Str % Choices(*ORIENTATIONS),
        "`auto` turns each sequence to the strand that fits the model better. Choose `forward` "
        "(as given) or `reverse` when you know the strand and the model has no k-mer counts. "
        "By default the reference's value, or else auto.",
    ),
}
POOLING = Field(
    Str % Choices(*POOLINGS),
    "How a sample's k-mers are combined. `mean` is the paper's equation, and can be pooled "
    "further. `log` weights each distinct k-mer by log(1 + count) at a common depth, which "
    "lets rare organisms show and classifies better. By default the reference's value, or "
    "else mean.",
)
KMER_SIZE = Field(
    Int % Range(1, 15, inclusive_end=True),
    "The length of the k-mers to count. Longer ones tell close organisms apart, and make a "
    "table up to four times as wide with each step; 6 to 8 suit most studies.",
)
ICO_KMER_SIZE = Field(
    Int % Range(2, 10, inclusive_end=True),
    "The length of the k-mers behind ICO: 476 features at 4, 11,636 at 6 and 251,348 at 8. "
    "Raise it for deep shotgun samples, and lower it for shallow ones.",
)
SCALING = Field(
    Str % Choices(*SCALINGS),
    "Min-max scaling within each sample. `block` scales each kind of feature and head length "
    "apart, as the authors' program does; `vector` scales all together, as their text reads; "
    "choose `none` for the raw values.",
)
DEPTH = {
    "min_reads": Field(
        POSITIVE,
        "Samples with fewer reads are dropped and listed. Raise it (500 is common for amplicons) "
        "to keep failed samples and blanks out.",
    ),
    "max_reads": Field(
        POSITIVE,
        "Use a random subsample of this many reads from each deeper sample. Set it to save time, "
        "or to map or compare samples at one depth. By default every read is used.",
    ),
}
SHARED_STRETCH = Field(
    Bool,
    "If the samples were trimmed differently, or have inline barcodes, count only the stretch of "
    "the gene that they share; `stats` then says so. Turn it off to count whole sequences always.",
)
STRETCH_REFERENCE = Field(
    SampleData[KmerEmbedding] | SampleData[ICOFeatures],
    "An embedding or ICO features of earlier samples. If those were cut to a shared stretch, "
    "these are cut to the same one, as `predict` needs; if not, these are counted whole.",
)
RANDOM_STATE = Field(
    Int % Range(0, 2**32),
    "The seed for random choices. Change it to see how much a result depends on them.",
)
N_JOBS = Field(
    Threads,
    "The number of threads; 0 or auto uses every core that this process may use.",
)

SAMPLE_STATS = Field(
    SampleData[KmerStats],
    "For every input sample: its reads and k-mers, and whether it was kept or why it was dropped.",
)
SAMPLE_EMBEDDING = Field(SampleData[KmerEmbedding], "A vector for each sample.")
KMER_TABLE = Field(
    FeatureTable[Frequency],
    "Counts of each k-mer and its reverse complement, under the alphabetically first of the two.",
)
ICO = Field(SampleData[ICOFeatures], "An ICO vector for each sample.")
