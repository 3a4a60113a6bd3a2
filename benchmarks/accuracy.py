"""The accuracy of `classify-samples` with its defaults, beside a random forest on the same folds.

Usage: python -m benchmarks.accuracy [guiding] [untouched] [honesty] [--seeds N]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from q2_kmer_embed.evaluation.measures import measure
from q2_kmer_embed.learning.auto.predict import predict_samples
from q2_kmer_embed.learning.auto.records import BLEND, DEPTH, FOREST
from q2_kmer_embed.models.folds import outer_folds

from .common import THREADS, print_table
from .tasks import GEVERS, QIITA, RISK, VANDEPUTTE, Task, cell, fit

MEASURES = ["auc", "balanced_accuracy"]

# The defaults were chosen on these.
GUIDING = {
    "ibd-gevers, RISK, CD or control": RISK,
    "cfs-giloteaux": Task("cfs-giloteaux", "diagnosis"),
    "crohns-qiita2538": QIITA,
    "ibs-agp": Task("ibs-agp", "diagnosis"),
    "global-gut, country": Task("global-gut", "country"),
    "vaginal-ravel": Task("vaginal-ravel", "nugent-category"),
    "hmp-v13, 18 subsites": Task("hmp-v13", "body-subsite", "subject"),
}
UNTOUCHED = {
    "atacama, vegetation": Task("atacama", "vegetation", "site"),
    "atacama, transect": Task("atacama", "transect", "site"),
    "moving-pictures, body site": Task("moving-pictures", "body-site", "subject"),
    "crohns-vandeputte": VANDEPUTTE,
    "ibd-gevers, other cohorts, CD or UC": GEVERS.among(
        cohort=["PRISM", "OSCCAR"], diagnosis=["CD", "UC"]
    ),
    "ibd-gevers, RISK, ileum or rectum": replace(RISK, column="body-site").among(
        **{"body-site": ["ileum", "rectum"]}
    ),
    "ibs-agp, USA or UK": Task("ibs-agp", "country").among(country=["USA", "United Kingdom"]),
    "hmp-v35, stool, sequencing centre": Task("hmp-v35", "center", "subject").among(
        **{"body-site": ["Stool"]}
    ),
    "hmp-v35, 3 vaginal subsites": Task("hmp-v35", "body-subsite", "subject").among(
        **{"body-site": ["Vaginal"]}
    ),
}


def compare(tasks: dict[str, Task], seeds: int) -> None:
    """Each task's AUC and balanced accuracy, then each model's means over the tasks."""
    results: list[pd.DataFrame] = []

    def row(name: str, result: pd.DataFrame) -> dict[str, Any]:
        gain = result.loc[BLEND] - result.loc[FOREST]
        cells = {model: cell(*result.loc[model]) for model in (DEPTH, FOREST, BLEND)}
        return {"Task": name, **cells, "gain": "{:+.3f} / {:+.3f}".format(*gain)}

    def rows() -> Iterator[dict[str, Any]]:
        for name, task in tasks.items():
            samples, columns = task.load()
            runs = [fit(samples, columns, seed).comparison[MEASURES] for seed in range(seeds)]
            results.append(sum(runs) / seeds)
            yield row(f"{name} ({len(samples.ids):,})", results[-1])
        yield row("Mean", sum(results) / len(results))

    print_table(rows())
    means = (sum(results) / len(results)).sort_values("auc", ascending=False)
    print_table({"Model": model, "Mean": cell(*values)} for model, values in means.iterrows())


def honesty(name: str, task: Task, seeds: int) -> dict[str, Any]:
    """Train on half of the groups, with the true labels and with shuffled ones."""
    samples, columns = task.load()
    labels = columns.match(samples.ids)
    found = []
    for seed in range(seeds):
        train, test = (
            samples.take(labels.rows[rows])
            for rows in outer_folds(labels.y, labels.groups, 2, seed)[0]
        )
        classifier = fit(train, columns, seed)
        predictions, _ = predict_samples(classifier, test, n_jobs=THREADS)
        shuffled = columns.labels.copy()
        shuffled[:] = np.random.default_rng(seed).permutation(shuffled)
        tables = (
            classifier.validation.predictions,
            predictions.assign(truth=columns.labels),
            fit(train, replace(columns, labels=shuffled), seed).validation.predictions,
        )
        found.append(
            [(x.auc, x.balanced_accuracy, _overconfidence(t)) for t in tables for x in [measure(t)]]
        )
    reported, separate, chance = np.mean(found, axis=0)
    return {
        "Task": name,
        "Reported": cell(*reported[:2]),
        "Separate half": cell(*separate[:2]),
        "Its confidence less its accuracy": f"{separate[2]:+.3f}",
        "Shuffled labels": cell(*chance[:2]),
        "Chance": cell(0.5, 1 / len(labels.classes)),
    }


def _overconfidence(table: pd.DataFrame) -> float:
    """The mean probability of the predicted class less the accuracy, over equal classes."""
    excess = table.filter(regex="^p_").max(axis=1) - (table["prediction"] == table["truth"])
    return excess.groupby(table["truth"]).mean().mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["guiding", "untouched", "honesty"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "honesty":
            names = ("ibd-gevers, RISK, CD or control", "ibs-agp", "vaginal-ravel")
            print_table(honesty(name, GUIDING[name], arguments.seeds) for name in names)
        else:
            compare({"guiding": GUIDING, "untouched": UNTOUCHED}[part], arguments.seeds)
