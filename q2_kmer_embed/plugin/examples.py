"""A usage example for every action, on the data in example_data/.

QIIME 2 turns these into `--help` text, `--example-data` and Galaxy's tool tests. Galaxy takes one
action for each example, so the results of earlier steps come ready made. An example is one entry
of `EXAMPLES`.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import rachis

FOLDER = Path(__file__).parents[1] / "example_data"


class Data(NamedTuple):
    """An artifact that is made only when an interface asks for it."""

    name: str
    make: Callable[[], rachis.Artifact]


class Column(NamedTuple):
    """A column of the sample metadata, or all of it where `name` is None."""

    name: str | None


class Line(NamedTuple):
    """A pattern for a whole line of a file in an output."""

    file: str
    pattern: str


class Example(NamedTuple):
    """A call of an action, and a line that each of some outputs must hold."""

    action_id: str
    name: str
    arguments: dict[str, Any]
    expected: dict[str, Line]


def _example(action_id: str, name: str, arguments: dict[str, Any], **expected: Line) -> Example:
    return Example(action_id, name, arguments, expected)


def _row(*cells: str, file: str = "table.tsv") -> Line:
    """A row that begins with these cells."""
    return Line(file, r"\t".join(cells) + r"(\t.*)?")


def _page_row(table: str, *cells: str) -> Line:
    return _row(*cells, file=f"tables/{table}.tsv")


def _recorded(entry: str) -> Line:
    return Line("manifest.json", f" *{entry},?")


def _imported(name: str, semantic_type: str, file: str, view_type: str | None = None) -> Data:
    load = partial(rachis.Artifact.import_data, semantic_type, str(FOLDER / file), view_type)
    return Data(name, cache(load))


def _sample_metadata() -> rachis.Metadata:
    return rachis.Metadata.load(str(FOLDER / "metadata.tsv"))


def _result(name: str, action_id: str, output: str, **arguments: Any) -> Data:
    def value(argument: Any) -> Any:
        if isinstance(argument, Column):
            metadata = _sample_metadata()
            return metadata.get_column(argument.name) if argument.name else metadata
        if isinstance(argument, Data):
            return argument.make()
        return list(map(value, argument)) if isinstance(argument, list) else argument

    def make() -> rachis.Artifact:
        action = rachis.sdk.PluginManager().plugins["kmer-embed"].actions[action_id]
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
_DAYS = {"metadata": Column("day"), "cv": 2}
_SHARDS = {"sequences": READS, "n_shards": 2}

SAMPLES = _result("samples", "embed_samples", "embedding", **_STUDY)
LOG_POOLED = _result("log_pooled", "embed_samples", "embedding", **_STUDY, pooling="log")
GUT, OTHERS = (
    _result(name, "filter", "filtered", features=SAMPLES, metadata=METADATA, where=where)
    for name, where in [("gut", "[body-site]='gut'"), ("others", "[body-site]!='gut'")]
)
GENES = _result("greengenes_embedding", "embed_sequences", "embedding", sequences=GREENGENES)
ATLAS = _result("small_atlas", "build_atlas", "atlas", sequences=GREENGENES, taxonomy=LINEAGES)
ICO = _result("ico_features", "compute_ico", "ico", sequences=READS, kmer_size=4)
LASSO, PREDICTIONS = (
    _result(name, "fit_lasso", output, features=LOG_POOLED, **_LABELS)
    for name, output in [("lasso", "classifier"), ("held_out", "predictions")]
)
AUTO = _result("site_classifier", "fit_auto", "classifier", **_STUDY, **_LABELS)
COUNTS = [_result(f"counts_{n}", "count_shard", "counts", **_SHARDS, shard=n) for n in (1, 2)]
PROFILES = [
    _result(f"profile_{n}", "profile_shard", "profile", **_SHARDS, counts=COUNTS, shard=n)
    for n in (1, 2)
]

# L1S208 is a gut sample of 100 reads of 152 bases, of which 94 are in the table.
_HAS_THE_SAMPLE = _recorded('"L1S208"')
_CALLED_GUT = _row("L1S208", "gut")
_TRUE_DAY = _row("L1S208", *[r"[\d.]+"] * 3, r"[^\t]*", r"84\.0")
_ALL_READS = _row("L1S208", r"100\.0")
_ALL_4MERS = _row("L1S208", r"100\.0", r"14900\.0")
_TABLE_READS = _row("L1S208", r"94\.0")
_GUT_FOUND = _page_row("confusion-matrix", "gut", "[34]")
_BACTEROIDES = "b32621bcd86cb99e846d8f6fee7c9ab8"

EXAMPLES = [
    _example(
        "train",
        "train_a_small_model",
        {"sequences": GREENGENES, "kmer_size": 6, "dimensions": 32},
        model=_recorded('"dimensions": 32'),
    ),
    _example(
        "embed_sequences",
        "embed_asvs",
        _STUDY,
        stats=_row(_BACTEROIDES, r"168\.0"),
    ),
    _example(
        "embed_samples", "embed_from_a_table", _STUDY, embedding=_HAS_THE_SAMPLE, stats=_TABLE_READS
    ),
    _example(
        "embed_samples",
        "embed_reads_into_an_earlier_space",
        {"sequences": READS, "reference": SAMPLES},
        embedding=_HAS_THE_SAMPLE,
        stats=_ALL_READS,
    ),
    _example(
        "denoise", "remove_the_common_component", {"embedding": SAMPLES}, denoised=_HAS_THE_SAMPLE
    ),
    _example(
        "pool",
        "one_vector_for_each_body_site",
        {"embedding": SAMPLES, "groups": BODY_SITE},
        pooled=_recorded('"tongue"'),
    ),
    _example(
        "merge",
        "join_two_sets_of_samples",
        {"features": [GUT, OTHERS]},
        merged=_recorded('"L6S68"'),
    ),
    _example(
        "filter",
        "keep_palms",
        {"features": SAMPLES, "metadata": METADATA, "where": "[body-site]='palm'"},
        # Only the last id has no comma after it, and the tongues came after this palm.
        filtered=Line("manifest.json", ' *"L4S63"'),
    ),
    _example(
        "build_atlas",
        "atlas_of_a_few_genes",
        {"sequences": GREENGENES, "taxonomy": LINEAGES},
        atlas=_recorded('".*g__Bacteroides.*"'),
    ),
    _example(
        "place",
        "place_asvs",
        {**_STUDY, "atlas": ATLAS},
        taxonomy=_row(_BACTEROIDES, ".*g__Bacteroides.*", file="taxonomy.tsv"),
        stats=_TABLE_READS,
    ),
    # A BIOM file has no lines to match.
    _example("to_table", "embedding_as_a_table", {"features": SAMPLES}),
    _example(
        "build_pseudo_otus",
        "cluster_reads",
        {"sequences": READS, "n_clusters": 20},
        representative_sequences=Line("dna-sequences.fasta", "TAC[ACGT]{149}"),
        stats=_ALL_READS,
    ),
    _example(
        "count_kmers", "count_in_reads", {"sequences": READS, "kmer_size": 4}, stats=_ALL_4MERS
    ),
    _example(
        "compute_ico",
        "ico_of_reads",
        {"sequences": READS, "kmer_size": 4},
        ico=_recorded('"kmer_size": 4'),
        stats=_ALL_4MERS,
    ),
    _example(
        "profile_reads",
        "profile_in_two_shards",
        _SHARDS,
        embedding=_recorded('"L6S68"'),
        stats=_ALL_READS,
    ),
    _example(
        "count_shard",
        "count_the_first_of_two",
        {**_SHARDS, "shard": 1},
        counts=_recorded('"n_shards": 2'),
    ),
    _example(
        "profile_shard",
        "profile_the_first_of_two",
        {**_SHARDS, "counts": COUNTS, "shard": 1},
        profile=_ALL_READS._replace(file="stats.tsv"),
    ),
    _example(
        "merge_shards",
        "join_two_shards",
        {"profiles": PROFILES},
        embedding=_recorded('"L6S68"'),
        stats=_ALL_READS,
    ),
    _example(
        "distances",
        "between_samples",
        {"features": SAMPLES},
        distance_matrix=_row("L1S208", r"0(\.0)?", r"0\.1\d+", file="distance-matrix.tsv"),
    ),
    _example(
        "project",
        "principal_components",
        {"features": SAMPLES},
        projection=_row("Site", "16", file="ordination.txt"),
    ),
    _example(
        "fit_lasso", "fit_body_site", {"features": LOG_POOLED, **_LABELS}, predictions=_CALLED_GUT
    ),
    _example("fit_dectico", "fit_body_site", {"features": ICO, **_LABELS}, predictions=_CALLED_GUT),
    _example("fit_auto", "fit_body_site", {**_STUDY, **_LABELS}, predictions=_CALLED_GUT),
    _example("fit_regressor", "fit_the_day", {**_STUDY, **_DAYS}, predictions=_TRUE_DAY),
    _example(
        "regress_samples",
        "regress_on_the_day",
        {**_STUDY, **_DAYS},
        predictions=_TRUE_DAY,
        report=_page_row("predicted-against-true", "L1S208", "84"),
    ),
    _example(
        "predict",
        "predict_from_features",
        {"classifier": LASSO, "features": LOG_POOLED},
        predictions=_CALLED_GUT,
    ),
    _example(
        "predict_samples",
        "predict_from_sequences",
        {"classifier": AUTO, **_STUDY},
        predictions=_CALLED_GUT,
        stats=_TABLE_READS,
    ),
    _example(
        "classify_lasso",
        "classify_body_site",
        {"features": LOG_POOLED, **_LABELS},
        predictions=_CALLED_GUT,
        report=_GUT_FOUND,
    ),
    _example(
        "classify_dectico",
        "classify_body_site",
        {"features": ICO, **_LABELS},
        predictions=_CALLED_GUT,
        report=_GUT_FOUND,
    ),
    _example(
        "classify_samples",
        "classify_body_site",
        {"sequences": READS, **_LABELS},
        predictions=_CALLED_GUT,
        report=_GUT_FOUND,
    ),
    _example("report", "report_on_a_lasso", {"classifier": LASSO}, visualization=_GUT_FOUND),
    _example(
        "evaluate_predictions",
        "score_against_labels",
        {"predictions": PREDICTIONS, "metadata": BODY_SITE},
        visualization=_GUT_FOUND,
    ),
    _example(
        "assess_stability",
        "stability_of_a_selection",
        {"features": ICO, **_LABELS, "n_repeats": 3},
        visualization=_page_row("sets", "L1S208", *["(True|False)"] * 6),
    ),
    _example(
        "summarize_model",
        "summarize_the_packaged_model",
        {},
        visualization=_page_row("k-mer-counts", "1", "201169"),
    ),
    _example(
        "explore",
        "explore_samples",
        {"features": SAMPLES, "metadata": METADATA},
        visualization=_page_row("t-sne-map", "L1S208", r"\S+", r"\S+", "gut"),
    ),
    _example(
        "evaluate_taxonomy",
        "compare_with_greengenes",
        {"embedding": GENES, "sequences": GREENGENES, "taxonomy": LINEAGES, "n_pairs": 100},
        # Every gene's nearest neighbour is of its own phylum.
        visualization=_page_row("nearest-neighbour-agreement", "Embedding", "phylum", "195", "1"),
    ),
    _example(
        "explain",
        "trace_to_taxa",
        {"classifier": AUTO, **_STUDY, "taxonomy": TAXONOMY},
        visualization=_page_row("top-taxa", "genus", "gut", "Bacteroides"),
    ),
    _example(
        "rank_features",
        "rank_asvs",
        {"classifier": AUTO, **_STUDY, "taxonomy": TAXONOMY},
        effects=_row(_BACTEROIDES, r"[1-9]\.0", ".*g__Bacteroides.*"),
    ),
]


def _show(number: int, use: Any) -> None:
    def variable(argument: Any) -> Any:
        if isinstance(argument, Column):
            metadata = use.init_metadata("sample_metadata", _sample_metadata)
            if argument.name is None:
                return metadata
            return use.get_metadata_column("column", argument.name, metadata)
        if isinstance(argument, Data):
            return use.init_artifact(argument.name, argument.make)
        return list(map(variable, argument)) if isinstance(argument, list) else argument

    example = EXAMPLES[number]
    action = use.UsageAction("kmer_embed", example.action_id)
    outputs = action.get_action().signature.outputs
    results = use.action(
        action,
        use.UsageInputs(**{key: variable(given) for key, given in example.arguments.items()}),
        use.UsageOutputNames(**{name: name for name in outputs}),
    )
    for result, (name, spec) in zip(results, outputs.items(), strict=True):
        line = example.expected.get(name)
        if line is not None:
            result.assert_has_line_matching(line.file, f"^{line.pattern}$")
        else:
            # Galaxy's linter wants a check on every output.
            result.assert_output_type(str(spec.qiime_type))


def usage_examples(action_id: str) -> dict[str, Callable[[Any], None]]:
    """The examples of an action by name, as QIIME 2 registers them."""
    # An action is pickled with its examples on its way to a worker, so they hold only a number.
    return {
        example.name: partial(_show, number)
        for number, example in enumerate(EXAMPLES)
        if example.action_id == action_id
    }
