"""Whether the lasso and DectICO learn the organisms and not the protocol, from any features."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from q2_kmer_embed.evaluation.classifier import FeatureLearner, fit_classifier, labelled
from q2_kmer_embed.models.dectico.estimator import DectICO
from q2_kmer_embed.models.lasso.estimator import Lasso
from q2_kmer_embed.models.predictions import assigned
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.embedder import plan_space
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.ico import compute_ico, with_thinned
from q2_kmer_embed.representations.pseudo_otus import build_pseudo_otus
from q2_kmer_embed.representations.records import FeatureMatrix, count_matrix
from q2_kmer_embed.representations.transforms import COMMON_DEPTH
from q2_kmer_embed.representations.trimming import find_stretch
from q2_kmer_embed.sequences.samples import TableSamples
from q2_kmer_embed.skipgram.packaged import packaged_model

from . import tasks
from .changes import cut, merged, thinned
from .common import THREADS, run_parts
from .protocol import Change, confounded, random_samples, thinning, trimmings
from .tasks import Cohort, Task, scores

STUDIES = {"cfs-giloteaux": tasks.CFS, "crohns-vandeputte": tasks.VANDEPUTTE}
LEARNERS = {"lasso": Lasso, "DectICO": DectICO}
TABLES = ("ASVs", "k-mers", "pseudo-OTUs")
KINDS = (*TABLES, "ICO", "mean embedding", "log embedding")
FOLDS, KMER_SIZE, CLUSTERS = 3, 6, 300
# The median reads of a shallow study, and the most bases that all studies here have.
SHALLOW, BASES = 3000, 120
GUT = STUDIES | {"hill-burns": tasks.HILL_BURNS, "wallen": tasks.WALLEN, "ibs-agp": tasks.IBS}
FOREIGN = {
    "Soil": Task("atacama", "vegetation"),
    "Oral": tasks.MOVING_PICTURES.among(body_site=["tongue"]),
}

type Run = Callable[[Cohort, int], Iterator[tuple[str, str, float]]]


def features_of(
    kind: str, samples: TableSamples, earlier: TableSamples | None = None
) -> FeatureMatrix:
    """As the actions make them; with `earlier` samples, as with those for `reference`."""
    if kind == "ASVs":
        names = tuple(map(bytes.decode, samples.sequences.batch.texts()))
        return count_matrix(samples.ids, names, samples.counts)
    stretch, model = find_stretch(earlier or samples), packaged_model()
    if kind == "k-mers":
        return count_kmers(samples, KMER_SIZE, THREADS, stretch)[0]
    if kind == "ICO":
        ico, stats = compute_ico(samples, KMER_SIZE, n_jobs=THREADS, stretch=stretch)
        return with_thinned(ico, samples, stats, THREADS).matrix()
    pooling = "log" if kind == "log embedding" else "mean"
    space = replace(plan_space(model, pooling=pooling), stretch=stretch)
    if kind == "pseudo-OTUs":
        build = partial(build_pseudo_otus, model=model, space=space, n_clusters=CLUSTERS)
        return build(samples, reference=earlier and build(earlier).centroids).table
    if earlier:
        space = embed_samples(earlier, model, space, THREADS)[0].space
    return embed_samples(samples, model, space, THREADS)[0].matrix()


def _held_out(
    cohort: Cohort, seed: int, transform: str = COMMON_DEPTH, kinds: tuple[str, ...] = KINDS
) -> Iterator[tuple[str, str, float]]:
    """The AUC of each learner on each kind of feature, or NaN where the table is refused."""
    for kind in kinds:
        features = features_of(kind, cohort.samples)
        design = labelled(features, cohort.columns)
        for name, estimator in LEARNERS.items():
            learner = FeatureLearner(estimator(random_state=seed), features, transform)
            try:
                classifier, _ = fit_classifier(learner, design, FOLDS, seed, THREADS)
            except ValueError as error:
                if "no feature in common" not in str(error):
                    raise
                yield kind, name, np.nan
            else:
                yield kind, name, scores(classifier.validation.predictions)[0]


def _means(runs: dict[str, Run], seeds: int) -> Iterator[dict]:
    """A column for each run, averaged over the studies and seeds."""
    cohorts = [task.load() for task in STUDIES.values()]
    rows = [
        (column, *row)
        for column, run in runs.items()
        for cohort, seed in product(cohorts, range(seeds))
        for row in run(cohort, seed)
    ]
    found = pd.DataFrame(rows, columns=["run", "Features", "Learner", "AUC"])
    means = found.pivot_table("AUC", ["Features", "Learner"], "run", sort=False)
    yield from means.reset_index().to_dict("records")


def _random_labels(changes: list[Change], median: int | None = None) -> Run:
    """The seeds take turns through the changes; the study is first thinned to any `median`."""

    def run(cohort: Cohort, seed: int) -> Iterator[tuple[str, str, float]]:
        if median:
            thin = thinning(np.median(cohort.samples.depths) / median)
            cohort = cohort._replace(samples=thin(cohort.samples, seed))
        return _held_out(confounded(cohort, changes[seed % len(changes)], seed), seed)

    return run


def confounds(seeds: int) -> Iterator[dict]:
    """The AUC of random labels, of which one has a quarter of the reads or lacks some bases."""
    one, five, ten = (list(trimmings(bases).values()) for bases in (1, 5, 10))
    runs = {
        "Nothing, in a shallow study": _random_labels([thinning(1)], SHALLOW),
        "Depth, in a shallow study": _random_labels([thinning(4)], SHALLOW),
        "Trimming": _random_labels([one[1], five[0], ten[1], one[0], five[1], ten[0]]),
    }
    return _means(runs, seeds)


def real(seeds: int) -> Iterator[dict]:
    """The AUC of the real labels, also with log-ratios for tables. They need fewer seeds."""
    runs = {"Default": _held_out, "clr": partial(_held_out, transform="clr", kinds=TABLES)}
    return _means(runs, -(-seeds // 3))


def _unassigned(study: str, seed: int) -> Iterator[pd.Series]:
    """For each kind of feature, the fraction of each kind of sample without a prediction."""
    cohort = GUT[study].load().at_most(240, seed)
    held = np.random.default_rng(seed).permutation(len(cohort.samples)) % 3 == 0
    train, test = (cohort.take(np.flatnonzero(x)) for x in (~held, held))
    others = [task.load().at_most(30, seed).samples for name, task in GUT.items() if name != study]
    shown = {
        **{name: task.load().at_most(20, seed).samples for name, task in FOREIGN.items()},
        "Random": random_samples(seed).only(np.arange(10)),
        "1 to 100 reads": thinned(test.samples.only(np.arange(9)), np.tile([1, 10, 100], 3), seed),
        "Held out": test.samples,
        "Other laboratories' gut": merged(others),
    }
    # All are cut alike, so that none is refused for its length alone.
    old, new = cut(train.samples, 0, BASES), cut(merged([*shown.values()]), 0, BASES)
    new = replace(new, ids=tuple(map(str, range(len(new)))))
    names = np.repeat([*shown], [len(samples) for samples in shown.values()])
    for kind in KINDS:
        training = features_of(kind, old)
        design = labelled(training, train.columns)
        # Both learners have the same rule, and the smallest ladder is quick.
        learner = FeatureLearner(DectICO(ladder=[5]), training, COMMON_DEPTH)
        model, features = (
            learner.fit(design.rows, design.target, THREADS),
            features_of(kind, new, old),
        )
        table = replace(learner, features=features).predict(model, np.arange(len(features.ids)))
        missing = ~np.isin(new.ids, table.index[assigned(table)])
        yield pd.Series(missing, name=kind).groupby(names, sort=False).mean()


def abstention(seeds: int) -> Iterator[dict]:
    """The percentage of samples that a gut classifier leaves unassigned."""
    rows = [row for study, seed in product(GUT, range(seeds)) for row in _unassigned(study, seed)]
    means = pd.DataFrame(rows).groupby(level=0, sort=False).mean().map("{:.1%}".format)
    yield from means.reset_index(names="Features").to_dict("records")


if __name__ == "__main__":
    run_parts({"confounds": confounds, "real": real, "abstention": abstention}, __doc__)
