"""Pages that look at a model, at features, and at how an embedding agrees with a taxonomy."""

import pandas as pd
import rachis
from q2_types.feature_data import FeatureData, Taxonomy
from rachis.plugin import Bool, Int, List, Metadata, Range, Str

from ...atlas.records import Atlas
from ...representations.records import Embedding, FeatureMatrix
from ...sequences.source import SequenceSource
from ...skipgram.model import KmerModel
from ...support.errors import require
from ...support.joins import match_ids
from ..atlas_field import ATLAS
from ..fields import MODEL, N_JOBS, RANDOM_STATE
from ..registry import Field, visualizer
from ..types import FEATURE_SEQUENCES, KmerEmbedding
from .ordination import ANY_FEATURES, MAPPING


@visualizer(
    "Summarize a k-mer model",
    "Show a model's settings, loss curve and vocabulary, a map of its k-mers, and the nearest "
    "neighbours of k-mers that you name.",
    inputs={"model": MODEL},
    parameters={
        "kmers": Field(
            List[Str],
            "Up to 100 k-mers of the model's length, to list their neighbours and mark them on "
            "the map. By default the commonest k-mer is an example.",
        ),
        "n_neighbours": Field(
            Int % Range(1, 101), "How many neighbours to list for each k-mer. Raise it to see more."
        ),
        "random_state": RANDOM_STATE,
    },
    cite=["woloszynek2019"],
)
def summarize_model(
    output_dir: str,
    model: KmerModel = None,
    kmers: list | None = None,
    n_neighbours: int = 10,
    random_state: int = 0,
) -> None:
    from ...reports.model import write_summary
    from ..inputs import model_or_packaged

    write_summary(output_dir, model_or_packaged(model), kmers or (), n_neighbours, random_state)


@visualizer(
    "Explore samples or sequences",
    "Map samples or sequences, coloured by any metadata column or taxonomic rank, and show how "
    "alike they are before and after denoising.",
    inputs={
        "features": ANY_FEATURES,
        "taxonomy": Field(FeatureData[Taxonomy], "Colours a sequence embedding by each rank."),
        "sequences": Field(
            FEATURE_SEQUENCES,
            "The sequences that were embedded. Without `taxonomy`, they are named from the atlas.",
        ),
        "atlas": ATLAS,
    },
    parameters={
        "metadata": Field(
            Metadata,
            "Columns to colour by, for the samples or sequences. Ids that it lacks are grey.",
        ),
        **MAPPING,
        "denoise": Field(
            Bool,
            "Map an embedding without its common component, as the paper does, if it still has "
            "it. Turn this off to see the vectors as they are.",
        ),
        "max_points": Field(
            Int % Range(10, 20_001),
            "A larger input is shown as a random subsample of this size. Raise it to see rare "
            "groups; `project` gives coordinates for every row.",
        ),
    },
    cite=["woloszynek2019"],
)
def explore(
    output_dir: str,
    features: FeatureMatrix,
    taxonomy: pd.Series = None,
    metadata: rachis.Metadata = None,
    method: str = "tsne",
    perplexity: float = 50.0,
    transform: str = "clr",
    denoise: bool = True,
    max_points: int = 10_000,
    random_state: int = 0,
    n_jobs: int = 1,
    sequences: SequenceSource = None,
    atlas: Atlas = None,
) -> None:
    from ...reports.atlas_names import atlas_names
    from ...reports.explore import write_exploration
    from ...reports.maps import Mapper
    from ..inputs import open_features

    require(
        atlas is None or (sequences is not None and taxonomy is None),
        "An atlas names `sequences` that have no taxonomy. Pass `sequences` and no `taxonomy`, or "
        "drop `atlas`.",
    )
    remarks = []
    if taxonomy is None and sequences is not None:
        given = open_features(sequences)
        advice = "Pass the sequences that were embedded. A map of samples takes no `sequences`."
        rows = match_ids(features.ids, given.ids, "points", "`sequences`", advice)
        taxonomy, source = atlas_names(given.take(rows), atlas, n_jobs)
        remarks.append(source)
    columns = None if metadata is None else metadata.to_dataframe()
    mapper = Mapper(method, perplexity, random_state, n_jobs)
    write_exploration(
        output_dir, features, taxonomy, columns, transform, denoise, max_points, mapper, remarks
    )


@visualizer(
    "Compare a sequence embedding with a taxonomy",
    "Score k-means clusters and nearest neighbours against each rank, and set cosine similarity "
    "beside alignment identity, for the embedding and for plain 6-mer frequencies.",
    inputs={
        "embedding": Field(FeatureData[KmerEmbedding], "Sequence vectors, usually denoised."),
        "sequences": Field(FEATURE_SEQUENCES, "The sequences that were embedded."),
        "taxonomy": Field(FeatureData[Taxonomy], "Their lineages, which may be incomplete."),
    },
    parameters={
        "max_sequences": Field(
            Int % Range(10, None),
            "A larger input is evaluated on a random subsample of this size. Raise it for rare "
            "taxa; time and memory grow with its square.",
        ),
        "n_pairs": Field(
            Int % Range(10, 5001),
            "How many pairs of sequences to align at each rank. Raise it for steadier figures.",
        ),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    },
    cite=["woloszynek2019"],
)
def evaluate_taxonomy(
    output_dir: str,
    embedding: Embedding,
    sequences: SequenceSource,
    taxonomy: pd.Series,
    max_sequences: int = 6000,
    n_pairs: int = 1000,
    random_state: int = 0,
    n_jobs: int = 1,
) -> None:
    from ...reports.maps import Mapper
    from ...reports.taxonomy import write_evaluation
    from ..inputs import open_features

    mapper = Mapper("tsne", random_state=random_state, n_jobs=n_jobs)
    features = open_features(sequences)
    write_evaluation(output_dir, embedding, features, taxonomy, max_sequences, n_pairs, mapper)
