"""Every action through the command line and the Artifact API, with the former's peak memory.

The API is called in one process, as from a notebook, and its seconds are split into loading the
inputs, the call, and saving the outputs. The command line's include QIIME 2's start-up, which the
first row gives. `fit-auto` and `fit-regressor` leave the comparisons to their pipelines.
`small` and `large` are real studies. `estimators` times the Python interface on both, and
`extremes` the learners on simulated tables of awkward shapes.
"""

import argparse
import gzip
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import rachis
from rachis.plugins import kmer_embed

from benchmarks.api_call import moments_of
from benchmarks.calls import STUDY, Call, import_study
from benchmarks.common import DATA, THREADS, print_table, read_metadata, run_measured, timed
from benchmarks.simulation import simulate, simulate_table, write_sample
from benchmarks.tasks import Task
from q2_kmer_embed import DectICO, Lasso, SampleClassifier, SampleRegressor
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.skipgram.packaged import packaged_model

SIZES = {
    "small": Task("moving-pictures", "body-site", "subject"),
    "large": Task("ibd-gevers", "sample-type", "subject"),
}
# Neither study has a number to predict, so each gets this column.
NUMBER = "richness"
SAMPLES, GENES = "embed_samples.embedding", "embed_sequences.embedding"

# The inputs of each action, by the names of imported files or of earlier outputs.
STEPS = {
    "train": {"sequences": "sequences"},
    "embed_sequences": STUDY,
    "embed_samples": STUDY,
    "denoise": {"embedding": GENES},
    "pool": {"embedding": SAMPLES},
    "filter": {"features": SAMPLES},
    "merge": {"features": [SAMPLES]},
    "build_pseudo_otus": STUDY,
    "count_kmers": STUDY,
    "compute_ico": STUDY,
    "profile_reads": {"sequences": "reads"},
    "count_shard": {"sequences": "reads"},
    "profile_shard": {"sequences": "reads", "counts": ["count_shard.counts"]},
    "merge_shards": {"profiles": ["profile_shard.profile"]},
    "build_atlas": {"sequences": "sequences", "taxonomy": "taxonomy"},
    "place": STUDY,
    "to_table": {"features": SAMPLES},
    "distances": {"features": SAMPLES},
    "project": {"features": SAMPLES},
    "fit_lasso": {"features": SAMPLES},
    "fit_dectico": {"features": "compute_ico.ico"},
    "fit_auto": STUDY,
    "fit_regressor": STUDY,
    "classify_lasso": {"features": SAMPLES},
    "classify_dectico": {"features": "compute_ico.ico"},
    "classify_samples": STUDY,
    "regress_samples": STUDY,
    "predict": {"classifier": "fit_lasso.classifier", "features": SAMPLES},
    "predict_samples": {"classifier": "fit_auto.classifier", **STUDY},
    "report": {"classifier": "fit_auto.classifier"},
    "evaluate_predictions": {"predictions": "fit_auto.predictions"},
    "assess_stability": {"features": SAMPLES},
    "summarize_model": {"model": "train.model"},
    "explore": {"features": SAMPLES},
    "evaluate_taxonomy": {"embedding": GENES, "sequences": "sequences", "taxonomy": "taxonomy"},
    "explain": {"classifier": "fit_auto.classifier", **STUDY, "taxonomy": "taxonomy"},
    "rank_features": {"classifier": "fit_auto.classifier", **STUDY},
}
WITHOUT_COMPARISONS = ("fit_auto", "fit_regressor")
# An action, and the samples, features and classes of its table.
EXTREMES = [
    ("fit_auto", 1000, 300_000, 2),
    ("fit_lasso", 3000, 20_000, 2),
    ("fit_lasso", 2000, 1000, 200),
    ("fit_dectico", 2000, 1000, 200),
]


def prepare(size: str) -> None:
    """Import a study into the working directory."""
    name, samples = SIZES[size].study, SIZES[size].load().samples
    metadata = read_metadata(DATA / "studies" / name).loc[list(samples.ids)]
    import_study(Path(), samples, metadata.assign(**{NUMBER: samples.counts.count_nonzero(axis=1)}))
    with gzip.open(DATA / "greengenes" / "97_otu_taxonomy.txt.gz", "rt") as file:
        lineages = dict(line.rstrip("\n").split("\t") for line in file)
    # Features that are not Greengenes genes get any lineage, which takes as long.
    spare = iter(lineages.values())
    taxonomy = pd.Series({i: lineages.get(i) or next(spare) for i in samples.sequences.ids})
    (reads := Path("reads")).mkdir()
    if size == "small":
        for path in (DATA / "reads" / name).glob("*.gz"):
            shutil.copy(path, reads)
    else:
        for number in range(100):
            write_sample(reads, number, simulate(30_000, number))
    for file, *source in [
        ("taxonomy", "FeatureData[Taxonomy]", taxonomy.rename_axis("Feature ID").to_frame("Taxon")),
        (
            "reads",
            "SampleData[SequencesWithQuality]",
            reads,
            "CasavaOneEightSingleLanePerSampleDirFmt",
        ),
    ]:
        rachis.Artifact.import_data(*source).save(file)


def action_of(step: str) -> rachis.sdk.Action:
    return getattr(kmer_embed.actions, step)


def columns_of(step: str, size: str) -> dict[str, str | None]:
    """The column that each metadata parameter takes; None is the whole file."""
    task = SIZES[size]
    given = {"metadata": NUMBER if "regress" in step else task.column, "groups": task.groups}
    if (step, size) == ("assess_stability", "small"):
        # Two subjects are too few to draw training sets from.
        del given["groups"]
    return {
        name: None if str(spec.qiime_type) == "Metadata" else given[name]
        for name, spec in action_of(step).signature.parameters.items()
        if name in given
    }


def parameters_of(step: str) -> dict:
    parameters = {"n_jobs": THREADS} if "n_jobs" in action_of(step).signature.parameters else {}
    if step in WITHOUT_COMPARISONS:
        parameters["compare"] = False
    return parameters


def files_of(inputs: str | list[str]) -> list[str]:
    return [f"{name}.qza" for name in ([inputs] if isinstance(inputs, str) else inputs)]


def command_line(step: str, size: str) -> list[str]:
    signature = action_of(step).signature
    words = ["qiime", "kmer-embed", step.replace("_", "-")]
    for name, inputs in STEPS[step].items():
        words += [f"--i-{name}", *files_of(inputs)]
    for name, column in columns_of(step, size).items():
        words += [
            f"--m-{name}-file",
            "metadata.tsv",
            *[f"--m-{name}-column", column] * bool(column),
        ]
    for name, spec in signature.outputs.items():
        suffix = "qzv" if str(spec.qiime_type) == "Visualization" else "qza"
        words += [f"--o-{name.replace('_', '-')}", f"{step}.{name}.{suffix}"]
    words += ["--p-no-compare"] * (step in WITHOUT_COMPARISONS)
    return words + ["--p-n-jobs", str(THREADS)] * ("n_jobs" in signature.parameters)


def _command_line_cells(step: str, size: str, first_use: bool) -> dict[str, float]:
    seconds, memory, _ = run_measured(command_line(step, size))
    cells = {"CLI": seconds, "CLI's peak GB": memory}
    if first_use:
        with tempfile.TemporaryDirectory() as empty:
            fresh = os.environ | {"NUMBA_CACHE_DIR": empty}
            cells["First use adds"] = run_measured(command_line(step, size), env=fresh)[0] - seconds
    return cells


def actions(size: str, steps: list[str], cli: bool, first_use: bool) -> Iterator[dict]:
    """The first run after an install or a change waits for the compiler, so run `small` twice."""
    if not Path("reads.qza").exists():
        prepare(size)
    api_titles = ["API load", "API call", "API save"]
    cli_titles = ["CLI", "CLI's peak GB", *["First use adds"] * first_use] * cli

    def row(name: str, cells: dict[str, float]) -> dict[str, str]:
        texts = {x: f"{cells[x]:.2f}" if x in cells else "" for x in api_titles + cli_titles}
        return {f"Action ({size})": name.replace("_", "-"), **texts}

    if cli:
        run_measured(["qiime", "dev", "refresh-cache"])
        start_up = run_measured(["qiime", "tools", "validate", "table.qza"])
        yield row("start-up", dict(zip(cli_titles, start_up[:2], strict=False)))
    for step in steps:
        call = Call(step, STEPS[step], columns_of(step, size), parameters_of(step))
        seconds = np.diff(moments_of(asdict(call)))
        cells = dict(zip(api_titles, seconds, strict=True))
        if cli:
            cells |= _command_line_cells(step, size, first_use)
        yield row(step, cells)


def estimators(sizes: list[str]) -> Iterator[dict]:
    for size in sizes:
        samples, columns = SIZES[size].load()
        vectors = embed_samples(samples, packaged_model(), n_jobs=THREADS)[0].vectors
        jobs = {
            SampleClassifier: (samples, columns.labels),
            SampleRegressor: (samples, samples.counts.count_nonzero(axis=1)),
            Lasso: (vectors, columns.labels),
            DectICO: (vectors, columns.labels),
        }
        for kind, (values, y) in jobs.items():
            fitting, estimator = timed(partial(kind(n_jobs=THREADS).fit, values, y), repeats=2)
            predicting, _ = timed(partial(estimator.predict, values), repeats=2)
            yield {"Estimator": kind.__name__, "Input": size, "fit": fitting, "predict": predicting}


def extremes(scale: float, most_seconds: int) -> Iterator[dict]:
    for action, *shape in EXTREMES:
        n_samples, n_features, n_classes = (max(2, round(scale * n)) for n in shape)
        import_study(Path(), *simulate_table(n_samples, n_features, n_classes))
        inputs = STUDY if action == "fit_auto" else {"features": "table"}
        call = Call(
            action, inputs, {"metadata": "class"}, parameters_of(action), most_seconds=most_seconds
        )
        timing = call.run(Path())
        yield {
            "Action": action.replace("_", "-"),
            "Samples, features, classes": f"{n_samples:,}; {n_features:,}; {n_classes}",
            "API call": f"{timing.first_call:.1f}",
            "Peak GB": f"{timing.memory:.2f}",
        }


if __name__ == "__main__":
    if untimed := set(kmer_embed.__plugin__.actions) - set(STEPS):
        raise SystemExit(f"STEPS lacks these actions: {', '.join(sorted(untimed))}.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*SIZES, "estimators", "extremes"])
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--api-only", action="store_true", help="leave out the command line")
    parser.add_argument("--first-use", action="store_true", help="also run with nothing compiled")
    parser.add_argument("--folder", type=Path, help="keep a study's artifacts here, and reuse them")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES, help="for `estimators`")
    parser.add_argument("--scale", type=float, default=1, help="shrink the tables of `extremes`")
    parser.add_argument("--most-seconds", type=int, default=600, help="for each of `extremes`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(options.folder if options.folder and options.part in SIZES else scratch)
        if options.part == "estimators":
            print_table(estimators(options.sizes))
        elif options.part == "extremes":
            print_table(extremes(options.scale, options.most_seconds))
        else:
            cli = not options.api_only
            print_table(actions(options.part, options.steps, cli, options.first_use))
