"""The accuracy of `classify-samples` within a study, beside careful peers on the same folds.

A cell is the area under the ROC curve (AUC), then the balanced accuracy, as means over the seeds.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from q2_kmer_embed.evaluation.measures import held_out
from q2_kmer_embed.evaluation.peers import CarefulForest, LogRidge

from . import tasks
from .common import run_parts, timed
from .tasks import Task, cached_predictions, cell, peer_predictions, scores, unassigned, validated

PEERS = {"Careful forest": CarefulForest, "Log ridge": LogRidge}

# All of these sets guided the defaults.
TEN = {
    "ibd-gevers, RISK, CD or control": tasks.RISK,
    "cfs-giloteaux": tasks.CFS,
    "ibs-agp": tasks.IBS,
    "crohns-vandeputte": tasks.VANDEPUTTE,
    "parkinsons-multi, hill-burns": tasks.HILL_BURNS,
    "parkinsons-multi, wallen": tasks.WALLEN,
    **{
        f"ibd-multi-gg, {name}, CD or UC": tasks.IBD.among(study=[name], diagnosis=["CD", "UC"])
        for name in ("cs-prism", "halfvarson")
    },
    "ibd-multi-gg, mucosalibd": tasks.IBD.among(study=["mucosalibd"]),
    "age-infant-ecam, delivery": Task("age-infant-ecam", "delivery", "subject"),
}
MULTI_CLASS = {
    "global-gut, country": Task("global-gut", "country"),
    "vaginal-ravel, Nugent category": Task("vaginal-ravel", "nugent-category"),
    "houses-its, village": Task("houses-its", "village", "subject"),
}
SUBSITES = {"hmp-v13, 18 subsites": Task("hmp-v13", "body-subsite", "subject")}

_COLITIS = tasks.GEVERS.among(cohort=["RISK"], diagnosis=["UC", "IC"])
FURTHER = {
    "crohns-qiita2538": tasks.QIITA,
    "moving-pictures, body site": tasks.MOVING_PICTURES,
    "roots-easyamplicon, genotype": Task("roots-easyamplicon", "genotype", "site"),
    "hmp-v35, 3 vaginal subsites": tasks.HMP.among(body_site=["Vaginal"]),
    "hmp-v35, stool, sequencing centre": replace(tasks.HMP, column="center").among(
        body_site=["Stool"]
    ),
    "ibd-gevers, RISK, colitis, ileum or rectum": replace(_COLITIS, column="body-site").among(
        body_site=["ileum", "rectum"]
    ),
    "ibd-gevers, RISK, ulcerative or indeterminate colitis": _COLITIS,
    "ibd-gevers, OSCCAR, CD or UC": tasks.GEVERS.among(cohort=["OSCCAR"], diagnosis=["CD", "UC"]),
}


def _row(name: str, result: pd.DataFrame, missing: str) -> dict:
    lead = result.loc[0, "Ours"] - result.loc[0, "Log ridge"]
    cells = {model: cell(*values) for model, values in result.items()}
    return {"Task": name, **cells, "AUC over the log ridge": f"{lead:+.4f}", "Unassigned": missing}


def compare(chosen: dict[str, Task], seeds: int) -> Iterator[dict]:
    results = []
    for name, task in chosen.items():
        cohort, runs, missing = task.load(), [], []
        for seed in range(seeds):
            validation = validated(cohort, seed)
            tables = {x: cached_predictions(peer, cohort, validation) for x, peer in PEERS.items()}
            tables["Ours"] = held_out(validation)
            runs.append(pd.DataFrame({model: scores(table) for model, table in tables.items()}))
            missing.append(unassigned(tables["Ours"]))
        results.append(sum(runs) / seeds)
        yield _row(name, results[-1], f"{np.mean(missing):.1f} of {len(tables['Ours']):,}")
    if len(results) > 1:
        yield _row("Mean", sum(results) / len(results), "")


def speed(seeds: int) -> Iterator[dict]:
    """The seconds that each model takes for the same folds. Ours also fits its final model."""
    for name, task in {"cfs-giloteaux": tasks.CFS, "ibs-agp": tasks.IBS}.items():
        cohort = task.load()
        ours, validation = timed(partial(validated, cohort), repeats=2)
        runs = {x: partial(peer_predictions, peer, cohort, validation) for x, peer in PEERS.items()}
        yield {"Task": name, **{x: timed(run)[0] for x, run in runs.items()}, "Ours": ours}


PARTS = {
    "ten": partial(compare, TEN),
    "multi-class": partial(compare, MULTI_CLASS),
    # So many samples leave little to chance, and the forest takes minutes.
    "subsites": lambda seeds: compare(SUBSITES, 1),
    "further": partial(compare, FURTHER),
    "speed": speed,
}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
