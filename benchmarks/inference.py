"""Do the p-value, the intervals and the thresholds keep their promises? All data are simulated.

python -m benchmarks.inference [RUNS]
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from q2_kmer_embed.evaluation.covariates import stack
from q2_kmer_embed.evaluation.measures import AUC, STUDY
from q2_kmer_embed.evaluation.permutation import p_value
from q2_kmer_embed.evaluation.results import Validation
from q2_kmer_embed.evaluation.thresholds import apply_threshold
from q2_kmer_embed.models.folds import outer_folds
from q2_kmer_embed.models.predictions import prediction_table

from .common import print_table

CLASSES = ("control", "ill")
N_FEATURES = 100


def scored(scores: np.ndarray, y: np.ndarray, **columns: object) -> pd.DataFrame:
    """The predictions of two classes from their log odds."""
    ids = [f"s{i:05}" for i in range(len(y))]
    table = prediction_table(ids, CLASSES, np.c_[expit(-scores), expit(scores)])
    return table.assign(truth=np.array(CLASSES, object)[y], **columns)


def validation_of(table: pd.DataFrame, **fields: object) -> Validation:
    groups = "subject" if "fold_group" in table else None
    return Validation(table, "diagnosis", groups, 5, 0, (), {}, **fields)


def ridge(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and the intercept of a ridge whose penalty is the number of features."""
    centre = (x[y == 0].mean(axis=0) + x[y == 1].mean(axis=0)) / 2
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred + x.shape[1] * np.eye(x.shape[1])
    weights = np.linalg.solve(gram, centred.T @ (2.0 * y - 1))
    return weights, -centre @ weights


def cross_validated(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, fold: np.ndarray | None = None
) -> pd.DataFrame:
    if fold is None:
        fold = np.empty(len(y), int)
        for number, (_, test) in enumerate(outer_folds(y, groups, 5, 0)):
            fold[test] = number
    scores = np.empty(len(y))
    for number in np.unique(fold):
        weights, intercept = ridge(x[fold != number], y[fold != number])
        scores[fold == number] = x[fold == number] @ weights + intercept
    return scored(scores, y, fold=fold, fold_group=groups)


def uneven_groups(rng: np.random.Generator, n_samples: int, n_groups: int) -> np.ndarray:
    extra = rng.choice(n_groups, n_samples - n_groups, p=rng.dirichlet(np.full(n_groups, 4)))
    return np.sort(np.r_[np.arange(n_groups), extra])


def noise(rng: np.random.Generator, groups: np.ndarray, n_features: int) -> np.ndarray:
    """Standard normal features, half of whose variance is shared within a group."""
    shared = rng.normal(size=(groups.max() + 1, n_features))[groups]
    return (shared + rng.normal(size=shared.shape)) / 2**0.5


def shuffled_run(rng: np.random.Generator, n_samples: int, n_groups: int, design: str) -> float:
    """The p-value of a cross-validated ridge on labels that mean nothing."""
    groups = uneven_groups(rng, n_samples, n_groups)
    x = noise(rng, groups, N_FEATURES)
    if design == "studies":
        study = np.arange(n_samples) % 4
        y = (rng.random(n_samples) < np.array([0.15, 0.4, 0.6, 0.85])[study]).astype(int)
        x += study[:, None] * rng.normal(size=N_FEATURES)
        return p_value(cross_validated(x, y, groups, study).assign(**{STUDY: study}))
    by_group = rng.permutation(np.arange(n_groups) % 2)[groups]
    y = rng.permutation(by_group) if design == "labels vary within groups" else by_group
    return p_value(cross_validated(x, y, groups))


def covers(
    rng: np.random.Generator, n_samples: int, n_groups: int, auc: float, fitted: bool
) -> tuple[bool, float]:
    """Whether the interval holds the true AUC, and its width.

    `auc` is that of the best possible score. If `fitted`, a ridge is cross-validated, and the truth
    is the AUC that the ridge of all samples has on the whole population.
    """
    groups = uneven_groups(rng, n_samples, n_groups)
    y, distance = groups % 2, 2**0.5 * ndtri(auc)
    x = noise(rng, groups, N_FEATURES if fitted else 1)
    x[:, 0] += distance * y
    if fitted:
        table, weights = cross_validated(x, y, groups), ridge(x, y)[0]
        auc = ndtr(distance * weights[0] / np.linalg.norm(weights) / 2**0.5)
    else:
        table = scored(x[:, 0], y, fold_group=groups)
    low, high = AUC(table).interval
    return low <= auc <= high, high - low


def new_specificity(rng: np.random.Generator, n_samples: int, specificity: float) -> float:
    """The specificity on new samples of the final ridge, at the threshold from its validation."""
    y = np.arange(n_samples) % 2
    x = rng.normal(size=(n_samples, N_FEATURES)) + 0.25 * y[:, None]
    validation = validation_of(cross_validated(x, y, np.arange(n_samples)))
    weights, intercept = ridge(x, y)
    new = scored(rng.normal(size=(200, N_FEATURES)) @ weights + intercept, np.zeros(200, int))
    called = apply_threshold(new, validation, "ill", specificity)["prediction"]
    return float((called == "control").mean())


def confounded_gain(rng: np.random.Generator, n_samples: int, kind: str) -> tuple[float, float]:
    """The interval for the gain, where the label and the features both follow a covariate."""
    covariate = rng.integers(0, 2, n_samples) if kind == "text" else rng.normal(size=n_samples)
    cause = {"text": 2 * covariate - 1, "number": covariate, "bend": np.abs(2 * covariate) - 1.5}
    y = (rng.random(n_samples) < expit(1.5 * cause[kind])).astype(int)
    x = rng.normal(size=(n_samples, N_FEATURES)) + 0.3 * cause[kind][:, None]
    table = cross_validated(x, y, np.arange(n_samples))
    values = covariate.astype(str) if kind == "text" else covariate
    found = stack(table, pd.DataFrame({"covariate": values}, table.index))
    return AUC.lead(found.both, found.covariates).interval


def gains(rng: np.random.Generator, runs: int) -> Iterator[dict]:
    for kind in ("text", "number", "bend"):
        row: dict = {"Covariate": kind}
        for n_samples in (60, 300):
            low, high = np.transpose([confounded_gain(rng, n_samples, kind) for _ in range(runs)])
            row[f"Gain covers 0, {n_samples} samples"] = float(np.mean((low <= 0) & (high >= 0)))
        yield row


def false_positives(rng: np.random.Generator, runs: int) -> Iterator[dict]:
    for n_samples, n_groups, design in [
        (30, 30, "no groups"),
        (100, 100, "no groups"),
        (300, 300, "no groups"),
        (100, 10, "a label for each group"),
        (150, 40, "a label for each group"),
        (100, 10, "labels vary within groups"),
        (200, 200, "studies"),
    ]:
        found = np.array([shuffled_run(rng, n_samples, n_groups, design) for _ in range(runs)])
        row = {"Design": design, "Samples": n_samples, "Groups": n_groups}
        yield row | {"p < 0.05": float(np.mean(found < 0.05))}


def coverages(rng: np.random.Generator, runs: int) -> Iterator[dict]:
    for fitted in (False, True):
        for n_samples, n_groups in [(30, 30), (300, 300), (30, 6), (300, 8)]:
            row: dict = {"Scores": "cross-validated" if fitted else "fixed"}
            row |= {"Samples": n_samples, "Groups": n_groups}
            for auc in (0.5, 0.8, 0.95):
                found = [covers(rng, n_samples, n_groups, auc, fitted) for _ in range(runs)]
                share, width = np.mean(found, axis=0)
                row[f"AUC {auc}: coverage (width)"] = f"{share:.3f} ({width:.2f})"
            yield row


def specificities(rng: np.random.Generator, runs: int) -> Iterator[dict]:
    for n_samples in (30, 100, 300):
        found = [new_specificity(rng, n_samples, 0.9) for _ in range(runs)]
        yield {"Samples": n_samples, "Specificity for 0.9": float(np.mean(found))}


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for part in (false_positives, coverages, specificities, gains):
        print_table(part(np.random.default_rng(0), runs))
