"""Every action through the command line and the Artifact API, with peak memory.

Each run is a process of its own. The command line's seconds include QIIME 2's start-up, which the
first row gives. The API's are split into loading the inputs, the call, and saving the outputs.
"""

import argparse
import gzip
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import rachis
from rachis.plugins import kmer_embed

from benchmarks.common import DATA, THREADS, load_study, print_table, run_measured, timed

# The study, its label and its groups.
SIZES = {
    "small": ("moving-pictures", "body-site", "subject"),
    "large": ("ibd-gevers", "sample-type", "subject"),
}
STUDY = {"sequences": "sequences", "table": "table"}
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
    "distances": {"features": SAMPLES},
    "project": {"features": SAMPLES},
    "fit_lasso": {"features": SAMPLES},
    "fit_dectico": {"features": "compute_ico.ico"},
    "fit_auto": STUDY,
    "predict": {"classifier": "fit_lasso.classifier", "features": SAMPLES},
    "predict_samples": {"classifier": "fit_auto.classifier", **STUDY},
    "report": {"classifier": "fit_auto.classifier"},
    "evaluate_predictions": {"predictions": "fit_auto.predictions"},
    "assess_stability": {"features": SAMPLES},
    "summarize_model": {"model": "train.model"},
    "explore": {"features": SAMPLES},
    "evaluate_taxonomy": {"embedding": GENES, "sequences": "sequences", "taxonomy": "taxonomy"},
    "explain": {"classifier": "fit_auto.classifier", **STUDY, "taxonomy": "taxonomy"},
}


def prepare(size: str) -> None:
    """Import a study into the working directory."""
    from benchmarks.simulation import simulate, write_sample

    name = SIZES[size][0]
    study = load_study(name)
    shutil.copy(DATA / "studies" / name / "metadata.tsv", "metadata.tsv")
    records = zip(study.sequences.ids, study.sequences.batch.texts(), strict=True)
    Path("sequences.fasta").write_text("".join(f">{i}\n{text.decode()}\n" for i, text in records))
    with gzip.open(DATA / "greengenes" / "97_otu_taxonomy.txt.gz", "rt") as file:
        lineages = dict(line.rstrip("\n").split("\t") for line in file)
    # Features that are not Greengenes genes get any lineage, which takes as long.
    spare = iter(lineages.values())
    taxonomy = pd.Series({i: lineages.get(i) or next(spare) for i in study.sequences.ids})
    (reads := Path("reads")).mkdir()
    if size == "small":
        for path in (DATA / "reads" / name).glob("*.gz"):
            shutil.copy(path, reads)
    else:
        for number in range(100):
            write_sample(reads, number, simulate(30_000, number))
    for file, *source in [
        ("table", "FeatureTable[Frequency]", study.table),
        ("sequences", "FeatureData[Sequence]", "sequences.fasta"),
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
    given = dict(zip(("metadata", "groups"), SIZES[size][1:], strict=True))
    if (step, size) == ("assess_stability", "small"):
        # Two subjects are too few to draw training sets from.
        del given["groups"]
    return {
        name: None if str(spec.qiime_type) == "Metadata" else given[name]
        for name, spec in action_of(step).signature.parameters.items()
        if name in given
    }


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
    for name in signature.outputs:
        suffix = "qzv" if name == "visualization" else "qza"
        words += [f"--o-{name.replace('_', '-')}", f"{step}.{name}.{suffix}"]
    return words + ["--p-n-jobs", str(THREADS)] * ("n_jobs" in signature.parameters)


def call_api(step: str, size: str) -> None:
    def load() -> dict:
        given = {}
        for name, inputs in STEPS[step].items():
            loaded = list(map(rachis.Artifact.load, files_of(inputs)))
            given[name] = loaded[0] if isinstance(inputs, str) else loaded
        for name, column in columns_of(step, size).items():
            metadata = rachis.Metadata.load("metadata.tsv")
            given[name] = metadata.get_column(column) if column else metadata
        return given

    loading, arguments = timed(load)
    if "n_jobs" in action_of(step).signature.parameters:
        arguments["n_jobs"] = THREADS
    calling, results = timed(lambda: action_of(step)(**arguments))
    saving, _ = timed(lambda: [result.save("api-result") for result in results])
    print(json.dumps([loading, calling, saving]))


def rows(size: str, steps: list[str], first_use: bool) -> Iterator[dict]:
    def row(name: str, seconds: float, memory: float, api: list[float], cold: float) -> dict:
        cells = dict(zip(("API load", "API call", "API save"), api, strict=True))
        cells = {"CLI": seconds, **cells, "Peak GB": memory}
        cells |= {"First use adds": cold} if first_use else {}
        return {f"Action ({size})": name, **{key: f"{x:.2f}" for key, x in cells.items()}}

    start_up = min(run_measured(["qiime", "tools", "validate", "table.qza"]) for _ in range(3))
    yield row("start-up", *start_up[:2], [0, 0, 0], 0)
    root = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    for step in steps:
        api = [sys.executable, "-m", __spec__.name, size, "--api", step]
        # The small input goes first and twice, so that no later run waits for the compiler.
        runs = (run_measured(command_line(step, size)) for _ in range(1 + (size == "small")))
        seconds, memory, _ = min(runs)
        _, api_memory, printed = run_measured(api, env=root)
        cold = 0.0
        if first_use:
            with tempfile.TemporaryDirectory() as empty:
                fresh = {**os.environ, "NUMBA_CACHE_DIR": empty}
                cold = run_measured(command_line(step, size), env=fresh)[0] - seconds
        name, split = step.replace("_", "-"), json.loads(printed.splitlines()[-1])
        yield row(name, seconds, max(memory, api_memory), split, cold)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--first-use", action="store_true", help="also run with nothing compiled")
    parser.add_argument("--folder", type=Path, help="keep the artifacts here, and reuse them")
    parser.add_argument("--api", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.api:
        call_api(options.api, options.size)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(options.folder or scratch)
            if not Path("reads.qza").exists():
                prepare(options.size)
            print_table(rows(options.size, options.steps, options.first_use))
