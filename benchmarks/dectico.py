"""DectICO's speed, on simulated features at the paper's largest size and with many samples.

The peer is the ladder as one would write it in numpy: z-scores, PLS and a pseudo-inverse on each
rung. It fits no SVM, while our ladder is timed with one on each rung.
"""

import argparse
import resource
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, print_table, timed
from q2_kmer_embed.evaluation.dectico import fit_dectico_classifier
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.models.dectico.ladder import descend, rung_sizes, standardise
from q2_kmer_embed.models.dectico.records import DecticoSettings
from q2_kmer_embed.models.dectico.svm import fit_svm
from q2_kmer_embed.representations.ico_layout import ico_names
from q2_kmer_embed.representations.records import FeatureMatrix
from q2_kmer_embed.representations.space import IcoSettings


def simulate(n_samples: int, k: int) -> tuple[FeatureMatrix, pd.Series]:
    """Noise in the shape of ICO features, with one in a hundred shifted in one of two classes."""
    names, ids = ico_names(k), tuple(f"s{i:04}" for i in range(n_samples))
    values = np.random.default_rng(0).standard_normal((n_samples, len(names)), np.float32)
    values[1::2, ::100] += 0.3
    labels = pd.Series(np.arange(n_samples) % 2, ids, name="class")
    return FeatureMatrix(ids, names, values, IcoSettings(k, "none", None)), labels


def plain_ladder(values: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    values = values.astype(float)
    rungs = [np.arange(values.shape[1])]
    for size in rung_sizes(values.shape[1])[1:]:
        part = values[:, rungs[-1]]
        z = (part - part.mean(axis=0)) / part.std(axis=0)
        kernel, residual, scores = z @ z.T, y - y.mean(), []
        for _ in range(min(10, z.shape[1])):
            score = kernel @ residual / np.sqrt(residual @ kernel @ residual)
            deflation = np.eye(len(y)) - np.outer(score, score) / (score @ score)
            kernel, residual = deflation @ kernel @ deflation, deflation @ residual
            scores.append(score)
        explained = np.corrcoef(y, scores)[0, 1:] ** 2
        vip = np.sqrt((np.linalg.pinv(z, 1e-10) @ np.transpose(scores)) ** 2 @ explained)
        rungs.append(np.sort(rungs[-1][np.argsort(-vip)[:size]]))
    return rungs


def our_ladder(values: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    n, settings, rungs = len(y), DecticoSettings(), []
    z = standardise(values, np.arange(n), n)[0]
    for rung in descend(z, y, rung_sizes(values.shape[1]), settings):
        fit_svm(rung.similarity(n), y, settings.cost)
        rungs.append(rung.features)
    return rungs


def nested_run(features: FeatureMatrix, labels: pd.Series) -> float:
    """Seconds for `fit-dectico`'s work with its defaults, the leave-one-out scores included."""
    columns, settings = DesignColumns(labels), DecticoSettings()
    with threadpool_limits(1):
        return timed(lambda: fit_dectico_classifier(features, columns, settings, n_jobs=THREADS))[0]


def rows(n_samples: int, k: int, many_samples: int) -> Iterator[dict[str, Any]]:
    def row(job: str, features: FeatureMatrix, seconds: float, note: str) -> dict[str, Any]:
        size = "{:,} × {:,}".format(*features.values.shape)
        return {"Job": job, "Size": size, "Seconds": seconds, "Comparison": note}

    nested_run(*simulate(20, 3))  # Compiles the leave-one-out kernel.
    features, labels = simulate(n_samples, k)
    y = labels.to_numpy()
    nested = nested_run(features, labels)
    # Read before the peer runs, since the peak of a process never falls.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    with threadpool_limits(1):
        ours, our_rungs = timed(lambda: our_ladder(features.values, y))
    with threadpool_limits(THREADS):
        plain, plain_rungs = timed(lambda: plain_ladder(features.values, y))
    same = min(np.isin(a, b).mean() for a, b in zip(our_rungs, plain_rungs, strict=True))
    agreement = f"every rung shares at least {same:.1%} of its features"
    yield row("One ladder, plain numpy", features, plain, "")
    yield row(
        "One ladder, on one thread", features, ours, f"{plain / ours:.1f}× as fast; {agreement}"
    )
    yield row("Nested run", features, nested, f"{nested / plain:.2f} plain ladders; {peak:.2f} GB")
    features, labels = simulate(many_samples, 6)
    yield row("Nested run", features, nested_run(features, labels), "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=145)
    parser.add_argument("--kmer-size", type=int, default=8)
    parser.add_argument("--many-samples", type=int, default=1000)
    options = parser.parse_args()
    print_table(rows(options.samples, options.kmer_size, options.many_samples))
