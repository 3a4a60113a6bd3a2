"""The lasso beside glmnet: one cross-validated path (ten folds and all samples) on hmp-v35.

Both get the same penalties, folds, weights and two cores. Tall data is the sample embedding, and
wide data the log-ratios of 10,000 8-mers. `excess` is the most by which our objective lies above
glmnet's along the path. glmnet is GPL and no dependency: `pip install --no-deps --target DIR
python-glmnet`, and put DIR on PYTHONPATH. Without it, only our times are shown.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, load_study, print_table, timed
from q2_kmer_embed.evaluation.classifier import FeatureLearner, fit_classifier, labelled
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.models.folds import inner_folds
from q2_kmer_embed.models.lasso.estimator import N_FOLDS, TOLERANCE, Lasso
from q2_kmer_embed.models.lasso.path import Problem, Stretch
from q2_kmer_embed.models.weights import class_weights
from q2_kmer_embed.plugin.inputs import open_table
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.records import FeatureMatrix
from q2_kmer_embed.representations.transforms import COMMON_DEPTH, transform_counts
from q2_kmer_embed.sequences.counts import present_columns
from q2_kmer_embed.skipgram.packaged import packaged_model


def glmnet_path(values: np.ndarray, y: np.ndarray, penalties: np.ndarray, rows: Any) -> Stretch:
    from glmnet import LogitNet

    fit = LogitNet(lambda_path=penalties, n_splits=0)
    fit.fit(values[rows], y[rows], sample_weight=class_weights(y[rows]) * len(rows))
    features = np.flatnonzero(fit.coef_path_.any(axis=(0, 2)))
    coefficients, intercepts = fit.coef_path_[:, features].transpose(2, 0, 1), fit.intercept_path_.T
    if y.max() == 1:
        coefficients, intercepts = (np.hstack([0 * x, x]) for x in (coefficients, intercepts))
    return Stretch(features, coefficients, intercepts)


def objectives(problem: Problem, parts: list[Stretch], penalties: np.ndarray) -> np.ndarray:
    losses, norms = [], []
    for part in parts:
        columns = problem.columns[part.features].astype(float)
        for coefficients, intercepts in zip(part.coefficients, part.intercepts, strict=True):
            log_p = log_softmax(coefficients @ columns + intercepts[:, None], axis=0)
            losses.append(-np.sum(log_p * problem.truth * problem.weights))
            norms.append(np.abs(coefficients * problem.scales[part.features]).sum())
    return losses + penalties[: len(norms)] * norms


def compare(shape: str, values: np.ndarray, classes: pd.Series) -> dict[str, Any]:
    y, rows = classes.factorize()[0], np.arange(len(classes))
    ours, learner = timed(lambda: Lasso(n_jobs=THREADS).fit(values, y), repeats=2)
    row = {"data": f"{shape}, {len(y):,} × {values.shape[1]:,}", "classes": y.max() + 1}
    row["ours (s)"] = ours
    if not find_spec("glmnet"):
        return row
    import glmnet  # noqa: F401 (before the workers fork, so that they are not timed loading it)

    penalties = learner.model_.path["penalty"].to_numpy()
    jobs = [rows, *(train for train, _ in inner_folds(y, rows, N_FOLDS, 0))]
    # Processes, because glmnet's Fortran keeps global state. Its held-out scoring is left out.
    with ProcessPoolExecutor(THREADS, get_context("fork")) as pool:
        task = partial(glmnet_path, values, y, penalties)
        theirs, paths = timed(lambda: list(pool.map(task, jobs)))
    problem = Problem((values - values.mean(axis=0)).T, y, rows)
    reached = objectives(problem, list(problem.follow(penalties, TOLERANCE)), penalties)
    peer = objectives(Problem(values.T, y, rows), paths[:1], penalties)
    excess = np.max(reached[: len(peer)] / peer - 1)
    return row | {"glmnet (s)": theirs, "ratio": f"{theirs / ours:.1f}", "excess": f"{excess:.4%}"}


def nested_runs(features: FeatureMatrix, metadata: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for name in ("body-site", "body-subsite"):
        columns = DesignColumns(metadata[name], metadata["subject"])
        learner = FeatureLearner(Lasso(), features, COMMON_DEPTH)
        job = partial(fit_classifier, learner, labelled(features, columns), 5, 0, THREADS)
        seconds, (classifier, _) = timed(job)
        yield {
            "nested run": f"{name}, {len(features.ids):,} × {len(features.names):,}",
            "ours (s)": seconds,
            "balanced accuracy": balanced_accuracy(classifier.validation.predictions),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the share of the samples to use")
    parser.add_argument(
        "--subsite-samples", type=int, default=2000, help="for 18 classes, where glmnet is slow"
    )
    arguments = parser.parse_args()
    scale, few = arguments.scale, slice(arguments.subsite_samples)
    study = load_study("hmp-v35")
    samples = open_table(study.table, study.sequences)
    order = np.random.default_rng(0).permutation(len(samples.ids))
    samples = replace(samples, min_reads=500).take(order[: int(scale * len(order))])
    embedding = embed_samples(samples, packaged_model(), n_jobs=THREADS)[0].matrix()
    kmers = count_kmers(samples.take(np.arange(int(scale * 330))), 8, THREADS)[0]
    chosen = np.random.default_rng(0).choice(present_columns(kmers.values), 10_000, replace=False)
    wide = transform_counts(kmers.values[:, chosen], "clr")

    def cases() -> Iterator[dict[str, Any]]:
        for shape, values, ids in (
            ("tall", embedding.values, embedding.ids),
            ("wide", wide, kmers.ids),
        ):
            metadata = study.metadata.loc[list(ids)]
            yield compare(shape, values, metadata["body-site"] == "Oral")
            yield compare(shape, values, metadata["body-site"])
            yield compare(shape, values[few], metadata["body-subsite"][few])

    print_table(cases())
    print_table(nested_runs(embedding, study.metadata))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
