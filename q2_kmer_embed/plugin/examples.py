"""A usage example for every action, on the data in example_data/.

QIIME 2 turns these into `--help` text, `--example-data` and Galaxy's tool tests. Galaxy takes one
action for each example, so the results of earlier steps come ready made.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import qiime2

FOLDER = Path(__file__).parents[1] / "example_data"


class Data(NamedTuple):
    """An artifact that is made only when an interface asks for it."""

    name: str
    make: Callable[[], qiime2.Artifact]


class Column(NamedTuple):
    """A column of the sample metadata, or all of it where `name` is None."""

    name: str | None


def _imported(name: str, semantic_type: str, file: str, view_type: str | None = None) -> Data:
    load = partial(qiime2.Artifact.import_data, semantic_type, str(FOLDER / file), view_type)
    return Data(name, cache(load))


def _sample_metadata() -> qiime2.Metadata:
    return qiime2.Metadata.load(str(FOLDER / "metadata.tsv"))


def _result(name: str, action_id: str, output: str, **arguments: Any) -> Data:
    def value(argument: Any) -> Any:
        if isinstance(argument, Column):
            metadata = _sample_metadata()
            return metadata.get_column(argument.name) if argument.name else metadata
        if isinstance(argument, Data):
            return argument.make()
        return list(map(value, argument)) if isinstance(argument, list) else argument

    def make() -> qiime2.Artifact:
        action = qiime2.sdk.PluginManager().plugins["kmer-embed"].actions[action_id]
        return getattr(action(**{key: value(given) for key, given in arguments.items()}), output)

    return Data(name, cache(make))


BODY_SITE = Column("body-site")
METADATA = Column(None)

READS = _imported(
    "reads", "SampleData[SequencesWithQuality]", "reads", "CasavaOneEightSingleLanePerSampleDirFmt"
)
TABLE = _imported("asv_table", "FeatureTable[Frequency]", "asv-table.biom")
ASVS = _imported("asv_sequences", "FeatureData[Sequence]", "asv-sequences.fasta")
TAXONOMY = _imported("asv_taxonomy", "FeatureData[Taxonomy]", "asv-taxonomy.tsv")
GREENGENES = _imported("greengenes", "FeatureData[Sequence]", "greengenes.fasta")
LINEAGES = _imported("greengenes_taxonomy", "FeatureData[Taxonomy]", "greengenes-taxonomy.tsv")

_STUDY = {"sequences": ASVS, "table": TABLE}
_LABELS = {"metadata": BODY_SITE, "cv": 2}
_SHARDS = {"sequences": READS, "n_shards": 2}

SAMPLES = _result("samples", "embed_samples", "embedding", **_STUDY)
GUT, OTHERS = (
    _result(name, "filter", "filtered", features=SAMPLES, metadata=METADATA, where=where)
    for name, where in [("gut", "[body-site]='gut'"), ("others", "[body-site]!='gut'")]
)
GENES = _result("greengenes_embedding", "embed_sequences", "embedding", sequences=GREENGENES)
ICO = _result("ico_features", "compute_ico", "ico", sequences=READS, kmer_size=4)
LASSO, PREDICTIONS = (
    _result(name, "fit_lasso", output, features=SAMPLES, **_LABELS)
    for name, output in [("lasso", "classifier"), ("held_out", "predictions")]
)
AUTO = _result("site_classifier", "fit_auto", "classifier", **_STUDY, **_LABELS)
COUNTS = [_result(f"counts_{n}", "count_shard", "counts", **_SHARDS, shard=n) for n in (1, 2)]
PROFILES = [
    _result(f"profile_{n}", "profile_shard", "profile", **_SHARDS, counts=COUNTS, shard=n)
    for n in (1, 2)
]

# For each action, the arguments of each of its examples.
ARGUMENTS: dict[str, dict[str, dict[str, Any]]] = {
    "train": {"train_a_small_model": {"sequences": GREENGENES, "kmer_size": 6, "dimensions": 32}},
    "embed_sequences": {"embed_asvs": _STUDY},
    "embed_samples": {
        "embed_from_a_table": _STUDY,
        "embed_reads_into_an_earlier_space": {"sequences": READS, "reference": SAMPLES},
    },
    "denoise": {"remove_the_common_component": {"embedding": SAMPLES}},
    "pool": {"one_vector_for_each_body_site": {"embedding": SAMPLES, "groups": BODY_SITE}},
    "merge": {"join_two_sets_of_samples": {"features": [GUT, OTHERS]}},
    "filter": {
        "keep_palms": {"features": SAMPLES, "metadata": METADATA, "where": "[body-site]='palm'"}
    },
    "build_pseudo_otus": {"cluster_reads": {"sequences": READS, "n_clusters": 20}},
    "count_kmers": {"count_in_reads": {"sequences": READS, "kmer_size": 4}},
    "compute_ico": {"ico_of_reads": {"sequences": READS, "kmer_size": 4}},
    "profile_reads": {"profile_in_two_shards": _SHARDS},
    "count_shard": {"count_the_first_of_two": {**_SHARDS, "shard": 1}},
    "profile_shard": {"profile_the_first_of_two": {**_SHARDS, "counts": COUNTS, "shard": 1}},
    "merge_shards": {"join_two_shards": {"profiles": PROFILES}},
    "distances": {"between_samples": {"features": SAMPLES}},
    "project": {"principal_components": {"features": SAMPLES}},
    "fit_lasso": {"fit_body_site": {"features": SAMPLES, **_LABELS}},
    "fit_dectico": {"fit_body_site": {"features": ICO, **_LABELS}},
    "fit_auto": {"fit_body_site": {**_STUDY, **_LABELS}},
    "predict": {"predict_from_features": {"classifier": LASSO, "features": SAMPLES}},
    "predict_samples": {"predict_from_sequences": {"classifier": AUTO, **_STUDY}},
    "classify_lasso": {"classify_body_site": {"features": SAMPLES, **_LABELS}},
    "classify_dectico": {"classify_body_site": {"features": ICO, **_LABELS}},
    "classify_samples": {"classify_body_site": {"sequences": READS, **_LABELS}},
    "report": {"report_on_a_lasso": {"classifier": LASSO}},
    "evaluate_predictions": {
        "score_against_labels": {"predictions": PREDICTIONS, "metadata": BODY_SITE}
    },
    "assess_stability": {"stability_of_a_selection": {"features": ICO, **_LABELS, "n_repeats": 3}},
    "summarize_model": {"summarize_the_packaged_model": {}},
    "explore": {"explore_samples": {"features": SAMPLES, "metadata": METADATA}},
    "evaluate_taxonomy": {
        "compare_with_greengenes": {
            "embedding": GENES,
            "sequences": GREENGENES,
            "taxonomy": LINEAGES,
            "n_pairs": 100,
        }
    },
    "explain": {"trace_to_taxa": {"classifier": AUTO, **_STUDY, "taxonomy": TAXONOMY}},
}


def _show(action_id: str, example: str, use: Any) -> None:
    def variable(argument: Any) -> Any:
        if isinstance(argument, Column):
            metadata = use.init_metadata("sample_metadata", _sample_metadata)
            if argument.name is None:
                return metadata
            return use.get_metadata_column("column", argument.name, metadata)
        if isinstance(argument, Data):
            return use.init_artifact(argument.name, argument.make)
        return list(map(variable, argument)) if isinstance(argument, list) else argument

    arguments = ARGUMENTS[action_id][example]
    action = use.UsageAction("kmer_embed", action_id)
    outputs = action.get_action().signature.outputs
    results = use.action(
        action,
        use.UsageInputs(**{key: variable(given) for key, given in arguments.items()}),
        use.UsageOutputNames(**{name: name for name in outputs}),
    )
    for result, spec in zip(results, outputs.values(), strict=True):
        # An output whose type follows the input's is an embedding of samples in every example.
        follows_input = len(list(spec.qiime_type)) > 1
        result.assert_output_type(
            "SampleData[KmerEmbedding]" if follows_input else str(spec.qiime_type)
        )


def usage_examples(action_id: str) -> dict[str, Callable[[Any], None]]:
    """The examples of an action by name, as QIIME 2 registers them."""
    # An action is pickled with its examples on its way to a worker, so they hold only names.
    return {name: partial(_show, action_id, name) for name in ARGUMENTS.get(action_id, {})}
