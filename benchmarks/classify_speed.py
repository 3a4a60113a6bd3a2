"""Validating a model through the Artifact API, beside q2-sample-classifier with its defaults.

That plugin imports its libraries when it loads and this one at its first call, so ours is called
twice. A ratio is the peer's time over ours.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from . import regression, tasks
from .calls import STUDY, Call, Timing, import_study
from .common import THREADS, print_table
from .tasks import Task

TASKS = {
    "cfs-giloteaux": tasks.CFS,
    "ibs-agp": tasks.IBS,
    "ibd-gevers": tasks.GEVERS,
    "hmp-v35": tasks.HMP,
    **{
        task.study: task
        for task in regression.TASKS.values()
        if task.study in ("age-infant-ecam", "global-gut")
    },
}


def _cells(name: str, timing: Timing) -> dict[str, str]:
    return {name: f"{timing.first_call:.2f} s, {timing.memory:.2f} GB"}


def measure(task: Task, folder: Path, report: bool, earlier: Path | None) -> dict:
    samples, columns = task.load()
    import_study(folder, samples, pd.concat([columns.labels, columns.groups], axis=1))
    verb, method = ("regress", "fit_regressor") if task.numeric else ("classify", "fit_auto")
    label, shared = {"metadata": task.column}, {"random_state": 0, "n_jobs": THREADS}
    groups = {"groups": task.groups} if task.groups else {}
    pipeline = Call(f"{verb}_samples", STUDY, label | groups, shared)
    alone = replace(pipeline, action=method, parameters=shared | {"compare": False}, repeats=2)
    peer = Call(f"{verb}_samples_ncv", {"table": "table"}, label, shared, "sample_classifier")

    ours, theirs = alone.run(folder), peer.run(folder)
    row = {
        "Study": f"{task.study}, {task.column} ({len(samples):,})",
        **_cells("Peer", theirs),
        **_cells("Ours, without comparisons", ours),
        "Ratio": f"{theirs.first_call / ours.first_call:.2f}",
        "Called again": f"{ours.last_call:.2f} s",
        "Its ratio": f"{theirs.first_call / ours.last_call:.2f}",
    }
    if report:
        row |= _cells("With comparisons and report", pipeline.run(folder))
    if earlier:
        title = "The same in the earlier release"
        row |= {title: ""} if task.numeric else _cells(title, pipeline.run(folder, earlier))
    return row


def rows(names: list[str], report: bool, earlier: Path | None) -> Iterator[dict]:
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(TASKS[name], Path(folder), report, earlier)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", choices=list(TASKS), help="by default, all")
    parser.add_argument("--no-report", action="store_true", help="leave out the whole pipeline")
    parser.add_argument("--earlier", type=Path, help="also time this checkout's classify-samples")
    options = parser.parse_args()
    checkout = options.earlier and options.earlier.resolve()
    print_table(rows(options.studies or list(TASKS), not options.no_report, checkout))
