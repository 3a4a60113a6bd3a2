"""Simulated communities of one gene, for the tests of the sample classifier and regressor."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from helpers import mutate, random_dna, sequences_artifact, table_artifact
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.samples import validate_samples
from q2_kmer_embed.models.estimators import SampleClassifier
from q2_kmer_embed.models.predicting import predict_samples
from q2_kmer_embed.sequences.readers import as_samples

N_GENES = 40
_rng = np.random.default_rng(1)
_ancestor = random_dna(_rng, 600)
GENES = [mutate(_rng, _ancestor, 0.08) for _ in range(N_GENES)]
# The same gene in the organisms of another habitat.
STRANGERS = [mutate(_rng, _ancestor, 0.08) for _ in range(N_GENES)]
# Some organisms are common and others rare, so that depth decides which are seen.
_LEVELS = np.tile(np.linspace(0, -5, 5), N_GENES // 5)


def cut(start=100, stop=300, genes=GENES):
    return [gene[start:stop] for gene in genes]


AMPLICONS = cut()


def draw(rng, shifts, depth, name):
    """Counts of the amplicons, whose logarithms are moved by `shifts` (samples by genes)."""
    logs = _LEVELS + rng.normal(size=shifts.shape) + shifts
    ids = [f"{name}.{i:03}" for i in range(len(shifts))]
    return pd.DataFrame(rng.multinomial(depth, softmax(logs, axis=1)), ids, AMPLICONS)


def cohort(seed, n=48, effect=2.0, depth=2000, classes="ab", y=None, offset=0):
    """Counts, in which each class has more of five genes, and the labels.

    `depth` may have a value for each class, and `offset` a laboratory's bias for each gene.
    """
    y = np.arange(n) % len(classes) if y is None else np.asarray(y)
    shifts = effect * (np.arange(N_GENES) // 5 == y[:, None]) + offset
    depths = np.broadcast_to(depth, len(classes))[y]
    counts = draw(np.random.default_rng(seed), shifts, depths, seed)
    return counts, pd.Series(np.array(list(classes))[y], counts.index, name="label")


def gradient(seed, n=80, effect=3.0, depth=2000):
    """Counts, in which five genes give way to five others as a number rises from 4 to 9."""
    rng = np.random.default_rng(seed)
    position = rng.uniform(-1, 1, n)
    slopes = effect * np.repeat([1, -1, 0], [5, 5, N_GENES - 10])
    counts = draw(rng, position[:, None] * slopes, depth, seed)
    return counts, pd.Series(6.5 + 2.5 * position, counts.index, name="ph")


def read_as(counts, texts):
    """The same counts of other sequences; those that are equal become one feature."""
    return counts.set_axis(texts, axis=1).T.groupby(level=0, sort=False).sum().T


def merged(*frames):
    return pd.concat(frames).fillna(0)


def as_reads(counts):
    """{sample: [read, ...]}."""
    return {name: np.repeat(counts.columns, row).tolist() for name, row in counts.iterrows()}


def artifacts(counts):
    """The `sequences` and `table` of an action."""
    names = {f"f{i}": text for i, text in enumerate(counts.columns)}
    return {
        "sequences": sequences_artifact(names),
        "table": table_artifact(counts.set_axis(list(names), axis=1)),
    }


def fit(counts, labels, **options):
    """The stored model, without its validation."""
    return SampleClassifier(**options).fit(counts, labels).model_


def predict(model, counts, **options):
    return predict_samples(model, as_samples(counts), **options)[0]


def validated(counts, labels, groups=None, study=None, **options):
    """What `fit-auto` stores, or `fit-regressor` for labels that are numbers."""
    columns = DesignColumns(labels, groups, study=study, numeric=labels.dtype.kind == "f")
    return validate_samples(as_samples(counts), columns, **{"cv": 3, "compare": False, **options})


def auc(table, labels=None):
    """Of the second of two classes, over the samples that have a prediction."""
    name = table.columns[2]
    given = table.dropna(subset=name)
    truth = given["truth"] if labels is None else labels[given.index]
    return roc_auc_score(truth == name.removeprefix("p_"), given[name])


def accuracy(table, labels):
    """Balanced; a sample without a prediction is wrong."""
    return (table["prediction"] == labels[table.index]).groupby(labels).mean().mean()
