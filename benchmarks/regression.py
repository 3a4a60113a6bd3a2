"""The accuracy of `regress-samples`, beside q2-sample-classifier's forest on the same folds.

Errors are mean absolute errors, on the samples that got a prediction, as means over the seeds.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from q2_kmer_embed.evaluation.measures import coverage, held_out, mean_absolute_error
from q2_kmer_embed.evaluation.peers import DefaultForest
from q2_kmer_embed.evaluation.results import MEDIAN, Validation
from q2_kmer_embed.models.predictions import assigned

from .changes import thinned
from .common import run_parts
from .tasks import Cohort, Task, cached_predictions, unassigned, validated

TASKS = {
    "soil-ph-88, pH": Task("soil-ph-88", "ph", numeric=True),
    "atacama, humidity": Task("atacama", "humidity", "site", numeric=True),
    "global-gut, age in years": Task("global-gut", "age-years", numeric=True),
    "age-infant-ecam, age in months": Task(
        "age-infant-ecam", "age-months", "subject", numeric=True
    ),
    "vaginal-ravel, Nugent score": Task("vaginal-ravel", "nugent-score", numeric=True),
}


def _beside(validation: Validation, name: str, other: pd.DataFrame) -> dict[str, float]:
    ours = held_out(validation)
    error = mean_absolute_error(ours)
    theirs = mean_absolute_error(held_out(validation, other)[assigned(ours)])
    return {
        name: theirs,
        "Ours": error,
        "Ratio": error / theirs,
        "90% intervals cover": coverage(ours),
        "Unassigned": unassigned(ours),
    }


def real(cohort: Cohort, seed: int) -> dict[str, float]:
    validation = validated(cohort, seed)
    return _beside(validation, "Forest", cached_predictions(DefaultForest, cohort, validation))


def _beside_median(cohort: Cohort, seed: int) -> dict[str, float]:
    validation = validated(cohort, seed)
    return _beside(validation, "Guessing the median", validation.controls[MEDIAN])


def shuffled(cohort: Cohort, seed: int) -> dict[str, float]:
    labels = np.random.default_rng(seed).permutation(cohort.columns.labels.to_numpy())
    return _beside_median(cohort.relabelled(labels), seed)


def depth_alone(cohort: Cohort, seed: int) -> dict[str, float]:
    """The target is the log of the random fraction, a quarter or more, of its reads that is kept.

    A sample's own depth would not do, since that may follow its biology.
    """
    halvings = np.random.default_rng(seed).uniform(0, 2, len(cohort.samples))
    samples = thinned(cohort.samples, cohort.samples.depths / 2**halvings, seed)
    return _beside_median(cohort.relabelled(halvings)._replace(samples=samples), seed)


def rows(run: Callable[[Cohort, int], dict[str, float]], seeds: int) -> Iterator[dict]:
    means = []
    for name, task in TASKS.items():
        cohort = task.load()
        means.append(pd.DataFrame(run(cohort, seed) for seed in range(seeds)).mean())
        yield {"Task": f"{name} ({len(cohort.samples):,})", **means[-1]}
    overall = pd.DataFrame(means)[["Ratio", "90% intervals cover"]].mean()
    yield {"Task": "Mean", **dict.fromkeys(means[0].index, ""), **overall}


PARTS = {
    "real": partial(rows, real),
    "shuffled": partial(rows, shuffled),
    "depth-alone": partial(rows, depth_alone),
}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
