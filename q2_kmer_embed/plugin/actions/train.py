"""The action that trains a k-mer model."""

from rachis.plugin import Choices, Float, Int, Range, Str

from ...sequences.codes import MAX_KMER_SIZE
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ...skipgram.settings import Settings
from ..fields import N_JOBS, POSITIVE, RANDOM_STATE
from ..registry import Field, method
from ..types import FEATURE_SEQUENCES, KmerEmbeddingModel


@method(
    name="Train k-mer vectors on reference sequences",
    description=(
        "Learns a vector for each k-mer by skip-gram with negative sampling, so that k-mers with "
        "like neighbours get like vectors. Train a model for a marker other than 16S rRNA, or for "
        "longer k-mers than the packaged model has. One sequence in a hundred is held out, and "
        "`summarize-model` shows the loss on those."
    ),
    inputs={
        "sequences": Field(
            FEATURE_SEQUENCES,
            "A reference such as Greengenes, SILVA or UNITE, a study's own features, or genomes. "
            "The minority that lie on the other strand are turned.",
        )
    },
    parameters={
        "kmer_size": Field(
            Int % Range(4, MAX_KMER_SIZE, inclusive_end=True),
            "The length of the k-mers. Longer ones tell close relatives apart better, and need a "
            "larger reference and more memory.",
        ),
        "dimensions": Field(
            Int % Range(2, 2048, inclusive_end=True),
            "The length of each vector. Lower it for a smaller model that trains sooner.",
        ),
        "window": Field(
            Int % Range(1, 500, inclusive_end=True),
            "How many k-mers on either side are a k-mer's context, nearer ones counting more. "
            "Lower it for vectors that tell more of the bases nearby and less of the region.",
        ),
        "negative": Field(
            Int % Range(1, 100, inclusive_end=True),
            "How many random k-mers each true context is set against. It rarely needs a change; "
            "losses compare only at the same value.",
        ),
        "sample": Field(
            Float % Range(0, 1),
            "K-mers that make up more than about this share of the reference are thinned out. "
            "Lower it to give conserved regions less weight; 0 thins nothing.",
        ),
        "min_count": Field(
            POSITIVE,
            "K-mers that occur less often get no vector. By default it rises with the size of the "
            "reference, from 1 to the paper's 100. Raise it to save memory.",
        ),
        "epochs": Field(
            Float % Range(0, 1000, inclusive_start=False, inclusive_end=True),
            "Passes over the reference, which may be fractional. By default from 20 for a small "
            "reference to 3 for a large one; the paper has 5. Raise it for a slightly lower loss.",
        ),
        "engine": Field(
            Str % Choices("blocked", "gensim"),
            "`blocked` minimises the same objective as `gensim` in far less time. Choose `gensim` "
            "to follow the paper's recipe, which takes hours on a full reference.",
        ),
        "n_jobs": Field(
            N_JOBS.type, f"{N_JOBS.help} Only one thread gives the same vectors on every run."
        ),
        "random_state": RANDOM_STATE,
    },
    outputs={
        "model": Field(
            KmerEmbeddingModel, "The vectors, with the k-mers' counts, the settings and the loss."
        )
    },
    cite=["mikolov2013", "rehurek2010"],
)
def train(
    sequences: SequenceSource,
    kmer_size: int = Settings.kmer_size,
    dimensions: int = Settings.dimensions,
    window: int = Settings.window,
    negative: int = Settings.negative,
    sample: float = Settings.sample,
    min_count: int | None = None,
    epochs: float | None = None,
    engine: str = Settings.engine,
    n_jobs: int = 1,
    random_state: int = Settings.random_state,
) -> KmerModel:
    from ...skipgram import training
    from ..inputs import open_features

    settings = Settings(
        kmer_size, dimensions, window, negative, sample, min_count, epochs, engine, random_state
    )
    return training.train(open_features(sequences).batch, settings, n_jobs).model
