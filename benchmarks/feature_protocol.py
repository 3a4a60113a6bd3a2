"""Whether the lasso and DectICO learn the organisms and not the protocol, from any features."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from q2_kmer_embed.evaluation.classifier import FeatureLearner, fit_classifier, labelled
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.models.dectico.estimator import DectICO
from q2_kmer_embed.models.lasso.estimator import Lasso
from q2_kmer_embed.models.predictions import assigned, probabilities_of
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.embedder import plan_space
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.ico import compute_ico
from q2_kmer_embed.representations.pseudo_otus import build_pseudo_otus
from q2_kmer_embed.representations.records import FeatureMatrix, count_matrix
from q2_kmer_embed.representations.transforms import COMMON_DEPTH
from q2_kmer_embed.representations.trimming import find_stretch
from q2_kmer_embed.sequences.samples import TableSamples
from q2_kmer_embed.skipgram.packaged import packaged_model

from . import tasks
from .changes import cut, merged, thinned
from .common import THREADS, run_parts
from .protocol import Change, confounded, thinning, trimmings
from .tasks import Cohort, Task, scores

STUDIES = {"cfs-giloteaux": tasks.CFS, "crohns-vandeputte": tasks.VANDEPUTTE}
LEARNERS = {"lasso": Lasso, "DectICO": DectICO}
KINDS = ("ASVs", "k-mers", "pseudo-OTUs", "ICO", "mean embedding", "log embedding")
FOLDS, SHALLOW, KMER_SIZE, CLUSTERS = 3, 1000, 6, 300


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
        return compute_ico(samples, KMER_SIZE, n_jobs=THREADS, stretch=stretch)[0].matrix()
    pooling = "log" if kind == "log embedding" else "mean"
    space = replace(plan_space(model, pooling=pooling), stretch=stretch)
    if kind == "pseudo-OTUs":
        build = partial(build_pseudo_otus, model=model, space=space, n_clusters=CLUSTERS)
        return build(samples, reference=earlier and build(earlier).centroids).table
    if earlier:
        space = embed_samples(earlier, model, space, THREADS)[0].space
    return embed_samples(samples, model, space, THREADS)[0].matrix()


def _held_out(cohort: Cohort, seed: int, transform: str = COMMON_DEPTH) -> Iterator[dict]:
    for kind in KINDS:
        features = features_of(kind, cohort.samples)
        design = labelled(features, cohort.columns)
        for name, estimator in LEARNERS.items():
            learner = FeatureLearner(estimator(random_state=seed), features, transform)
            row = {"Features": kind, "Learner": name}
            try:
                table = fit_classifier(learner, design, FOLDS, seed, THREADS)[
                    0
                ].validation.predictions
            except ValueError as error:
                if "no feature in common" not in str(error):
                    raise
                yield row | {"Refused": 1}
            else:
                missing = 1 - assigned(table).mean()
                yield row | {"AUC": scores(table)[0], "Unassigned": missing, "Refused": 0}


def _means(run: Callable[[Cohort, int], Iterator[dict]], seeds: int) -> Iterator[dict]:
    """Each learner on each kind of feature, averaged over the studies and seeds."""
    cohorts = [task.load() for task in STUDIES.values()]
    rows = [row for cohort in cohorts for seed in range(seeds) for row in run(cohort, seed)]
    means = pd.DataFrame(rows).groupby(["Features", "Learner"], sort=False).mean()
    yield from means.reset_index().to_dict("records")


def _random_labels(changes: list[Change], seeds: int) -> Iterator[dict]:
    def run(cohort: Cohort, seed: int) -> Iterator[dict]:
        return _held_out(confounded(cohort, changes[seed % len(changes)], seed), seed)

    return _means(run, seeds)


def depth(seeds: int) -> Iterator[dict]:
    """Random labels, of which one has a quarter of the reads."""
    return _random_labels([thinning(4)], seeds)


def trimming(seeds: int) -> Iterator[dict]:
    """Random labels, of which one lacks some bases; the seeds take turns through six cuts."""
    one, five, ten = (list(trimmings(bases).values()) for bases in (1, 5, 10))
    return _random_labels([one[1], five[0], ten[1], one[0], five[1], ten[0]], seeds)


def real(seeds: int) -> Iterator[dict]:
    """The real labels: as they are, with log-ratios for tables, and with half the samples cut."""

    def run(cohort: Cohort, seed: int) -> Iterator[dict]:
        mixed = confounded(cohort, trimmings(10)["10 off the end"], seed).samples
        runs = (
            _held_out(cohort, seed),
            _held_out(cohort, seed, "clr"),
            _held_out(cohort._replace(samples=mixed), seed),
        )
        for own, ratios, trimmed in zip(*runs, strict=True):
            yield own | {"With clr": ratios["AUC"], "Half trimmed": trimmed.get("AUC")}

    return _means(run, seeds)


def _halves(cohort: Cohort, seed: int) -> Iterator[dict]:
    order = np.random.default_rng(seed).permutation(len(cohort.samples))
    # The foreign samples have 120 bases, and must not be refused for their length alone.
    train, test = (cohort.take(np.sort(order[half::2])) for half in (0, 1))
    old, new = (cut(half.samples, 0, 120) for half in (train, test))
    others = Task("atacama", "vegetation"), tasks.MOVING_PICTURES.among(body_site=["tongue"])
    changed = {
        "as it is": new,
        "doubled": replace(new, counts=2 * new.counts, depths=2 * new.depths),
        "shallow": thinned(new, SHALLOW, seed),
        "100 reads": thinned(new, 100, seed),
        "soil, tongue": cut(merged([x.load().at_most(15).samples for x in others]), 0, 120),
    }
    for kind in KINDS:
        features = {name: features_of(kind, x, old) for name, x in changed.items()}
        training = features_of(kind, old)
        design = labelled(training, train.columns)
        for name, estimator in LEARNERS.items():
            learner = FeatureLearner(estimator(random_state=seed), training, COMMON_DEPTH)
            model = learner.fit(design.rows, design.target, THREADS)
            tables = {
                change: replace(learner, features=x).predict(model, np.arange(len(x.ids)))
                for change, x in features.items()
            }
            before, shallow = (
                tables[x].assign(truth=test.columns.labels) for x in ("as it is", "shallow")
            )
            kept = shallow[assigned(shallow)]
            moved = np.abs(probabilities_of(tables["doubled"]) - probabilities_of(before))
            yield {
                "Features": kind,
                "Learner": name,
                "Balanced accuracy": balanced_accuracy(before),
                "At 1,000 reads": balanced_accuracy(kept)
                if kept["truth"].nunique() > 1
                else np.nan,
                "Moved by doubling": np.nanmean(moved),
                **{f"Unassigned: {x}": 1 - assigned(table).mean() for x, table in tables.items()},
            }


def new_samples(seeds: int) -> Iterator[dict]:
    """A model of one half of a study on the other half, changed, and on other communities."""
    return _means(_halves, seeds)


if __name__ == "__main__":
    parts = {"depth": depth, "trimming": trimming, "real": real, "new-samples": new_samples}
    run_parts(parts, __doc__)
