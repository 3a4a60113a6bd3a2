"""The accuracy of `classify-samples` on a study that it has not seen, beside its peers.

A cell is the area under the ROC curve (AUC), then the balanced accuracy, as plain means over the
studies. DEBIAS-M is no dependency: install `debias-m` and `setuptools<80` in an environment of
their own, and name its Python in KMER_EMBED_DEBIAS_PYTHON. Without that, it is left out.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from q2_kmer_embed.atlas.building import build_atlas
from q2_kmer_embed.atlas.packaged import packaged_atlas
from q2_kmer_embed.atlas.placement import place
from q2_kmer_embed.atlas.records import Atlas
from q2_kmer_embed.evaluation.measures import AUC, balanced_accuracy, held_out, studies
from q2_kmer_embed.evaluation.peers import CarefulForest
from q2_kmer_embed.evaluation.results import Validation
from q2_kmer_embed.evaluation.thresholds import each_study_recentred, recentred, with_known
from q2_kmer_embed.models.predicting import predict_samples
from q2_kmer_embed.models.predictions import assigned, prediction_table
from q2_kmer_embed.models.target import Target
from q2_kmer_embed.sequences.batch import NamedSequences

from . import tasks
from .accuracy import PEERS
from .changes import cut, merged, pooled
from .common import THREADS, run_measured, run_parts, timed
from .tasks import Cohort, Task, cached_predictions, cell, fitted, scores, unassigned, validated

DEBIAS_PYTHON = os.environ.get("KMER_EMBED_DEBIAS_PYTHON")
CROHNS, PARKINSONS = "ibd-multi-gg, CD or control", "parkinsons-multi"
_IBD = replace(tasks.IBD, cohorts="study")
SETS = {
    "crohns-multi": Task("crohns-multi", "diagnosis", cohorts="study"),
    CROHNS: _IBD.among(diagnosis=["CD", "control"]),
    "ibd-multi-gg, UC or control": _IBD.among(diagnosis=["UC", "control"]),
    PARKINSONS: replace(tasks.PARKINSONS, cohorts="study"),
}
KNOWN, DRAWS = 10, 20
# Where each cut cohort's bases begin in the gene. The first is in V1-V2, and the third is V4.
STARTS, LENGTH = (60, 330, 560, 800, 1080), 200


@dataclass(frozen=True, eq=False)
class DebiasM(CarefulForest):
    """Its defaults on the careful forest's features, shown the new study without its labels.

    `seconds` gains the time of each fit, without that of starting its process.
    """

    seconds: list[float] = field(default_factory=list)

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        return rows, target

    def predict(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        train, target = model
        columns = self.prevalent(train)
        batches = np.unique(target.study, return_inverse=True)[1]
        new_batch = np.full(rows.size, batches.max() + 1)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(
                Path(folder, "task.npz"),
                train=np.column_stack([batches, self.counts[train][:, columns].toarray()]),
                test=np.column_stack([new_batch, self.counts[rows][:, columns].toarray()]),
                y=target.y,
            )
            script = Path(__file__).with_name("debias_peer.py")
            run_measured([DEBIAS_PYTHON, "-P", script, self.random_state, THREADS], cwd=folder)
            with np.load(Path(folder, "result.npz")) as result:
                self.seconds.append(float(result["seconds"]))
                ids = [self.ids[row] for row in rows]
                return prediction_table(ids, self.classes, result["probabilities"])


class GenusForest(CarefulForest):
    """100 balanced trees on proportions, for a table of genera."""

    def fit(self, rows: np.ndarray, target: Target, n_jobs: int) -> Any:
        columns = np.arange(self.counts.shape[1])
        forest = RandomForestClassifier(100, class_weight="balanced", random_state=0)
        return forest.fit(self.proportions(rows, columns), target.y), columns


@cache
def _validated(name: str) -> Validation:
    return validated(SETS[name].load())


def held_out_studies(seeds: int) -> Iterator[dict]:
    """The splits are the studies, so one seed is enough."""
    peers, results = PEERS | ({"DEBIAS-M": DebiasM} if DEBIAS_PYTHON else {}), []
    for name, task in SETS.items():
        cohort, validation = task.load(), _validated(name)
        if name == PARKINSONS:
            # Or else one study would share no feature with the others. Only the peers need this.
            cohort = cohort._replace(samples=cut(cohort.samples, 0, 150))
        tables = {x: cached_predictions(peer, cohort, validation) for x, peer in peers.items()}
        ours = held_out(validation)
        tables |= {"Ours": ours, "Ours, recentred": each_study_recentred(ours)}
        results.append(pd.DataFrame({model: scores(table) for model, table in tables.items()}))
        cells = {model: cell(*values) for model, values in results[-1].items()}
        yield {"Studies": name, **cells, "Unassigned": f"{unassigned(ours)} of {len(ours):,}"}
    means = {model: cell(*values) for model, values in (sum(results) / len(results)).items()}
    yield {"Studies": "Mean", **means, "Unassigned": ""}


def _with_controls(validation: Validation, study: str, seed: int) -> list[float]:
    """The balanced accuracy of a study's other people: as it is, with known controls, recentred."""
    predictions = validation.predictions
    table = predictions[predictions["fold"] == study]
    others = replace(validation, predictions=predictions.drop(table.index))
    known = table[assigned(table) & (table["truth"] == "control")].sample(KNOWN, random_state=seed)
    people = table.get("fold_group", table.index.to_series())
    rest = ~people.isin(people[known.index])
    shifted = with_known(table, known["truth"].to_dict(), others), recentred(table, others)
    if table.loc[rest, "truth"].nunique() < 2:
        return [np.nan] * 3
    return [balanced_accuracy(x[rest]) for x in (table, *shifted)]


def known_controls(seeds: int) -> Iterator[dict]:
    """Only studies with twice as many controls take part, so that some are left to test on."""

    def row(name: str, plain: float, known: float, centred: float) -> dict:
        cells = {"As it is": plain, "Ten known controls": known, "Recentred": centred}
        return {"Studies": name, **cells, "Of the way": (known - plain) / (centred - plain)}

    means = []
    for name in SETS:
        validation = _validated(name)
        runs = [
            np.nanmean([_with_controls(validation, study, seed) for seed in range(DRAWS)], axis=0)
            for study, rows in studies(held_out(validation)).items()
            if (rows["truth"] == "control").sum() >= 2 * KNOWN and rows["truth"].nunique() > 1
        ]
        means.append(np.mean(runs, axis=0))
        yield row(f"{name} ({len(runs)})", *means[-1])
    yield row("Mean", *np.mean(means, axis=0))


def _shuffled(cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
    labels = cohort.columns.labels.groupby(cohort.columns.study)
    return labels.transform(lambda own: rng.permutation(own.to_numpy())).to_numpy()


def _uneven(cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
    study, names = pd.factorize(cohort.columns.study)
    shares = rng.permutation(np.linspace(0.1, 0.9, len(names)))
    return np.where(rng.random(study.size) < shares[study], "case", "control")


def shuffled(seeds: int) -> Iterator[dict]:
    """Labels that say nothing within a study, though the studies' shares of cases differ."""
    jobs = {f"{name}, shuffled": (name, _shuffled) for name in SETS}
    jobs["ibd-multi-gg, random, with 10 to 90% of cases"] = CROHNS, _uneven
    for title, (name, labels) in jobs.items():
        cohort, runs = SETS[name].load(), []
        for seed in range(seeds):
            made_up = cohort.relabelled(labels(cohort, np.random.default_rng(seed)))
            table = held_out(validated(made_up, seed))
            runs.append([*scores(table), AUC(table).value])
        *plain, summary = np.mean(runs, axis=0)
        yield {"Labels": title, "Ours": cell(*plain), "The report's summary AUC": summary}


@cache
def _foreign_atlas() -> Atlas:
    """The packaged atlas less every gene of ibd-multi-gg's samples."""
    atlas, own = packaged_atlas(), _IBD.load().samples.sequences.ids
    kept = np.flatnonzero(~pd.Index(atlas.ids).isin(own))
    return build_atlas(NamedSequences(atlas.ids, atlas.genes).take(kept), atlas.lineages)


def _cut(cohort: Cohort, start: int) -> Cohort:
    return cohort._replace(samples=cut(cohort.samples, start, start + LENGTH))


def _study_rows(cohort: Cohort) -> list[np.ndarray]:
    study = cohort.columns.study
    return [np.flatnonzero(study == name) for name in sorted(set(study))]


def cut_cohorts(seeds: int) -> Iterator[dict]:
    """Each study of ibd-multi-gg, CD or control, is cut to a region of its own."""
    whole, atlas = SETS[CROHNS].load(), _foreign_atlas()
    rows = _study_rows(whole)
    samples = merged([_cut(whole.take(x), at).samples for x, at in zip(rows, STARTS, strict=True)])
    cohort = whole.take(np.concatenate(rows))._replace(samples=samples)
    validation = validated(cohort, atlas=atlas)

    lineages = pd.Series(place(samples.sequences.batch, atlas, THREADS).lineages())
    counts, _ = pooled(samples.counts, lineages.str.split("; ").str[:6].str.join("; "))
    genera = cohort._replace(samples=replace(samples, counts=counts))
    ours = held_out(validation)
    tables = {
        "Genus forest": tasks.peer_predictions(GenusForest, genera, validation),
        "Ours": ours,
        "Ours, recentred": each_study_recentred(ours),
    }
    for name, table in tables.items():
        yield {"Model": name, "Mean": cell(*scores(table)), "Unassigned": unassigned(table)}


def other_region(seeds: int) -> Iterator[dict]:
    """A classifier of V4 predicts a held-out study of ibd-multi-gg that is cut elsewhere."""
    whole, atlas, found = SETS[CROHNS].load(), _foreign_atlas(), []
    regions = {"V4, as in training": STARTS[2], "V1-V2": STARTS[0], "V7": STARTS[4]}
    for rows in _study_rows(whole):
        others = whole.take(np.setdiff1d(np.arange(len(whole.samples)), rows))
        model, test = fitted(_cut(others, STARTS[2]), atlas=atlas), whole.take(rows)
        new = (_cut(test, start).samples for start in regions.values())
        tables = (predict_samples(model, samples, n_jobs=THREADS)[0] for samples in new)
        found.append([table.assign(truth=test.columns.labels) for table in tables])
    for region, tables in zip(regions, zip(*found, strict=True), strict=True):
        mean = cell(*np.mean([scores(table) for table in tables], axis=0))
        yield {"Region": region, "Ours": mean, "Unassigned": sum(map(unassigned, tables))}


def same_stools(seeds: int) -> Iterator[dict]:
    """A classifier of real V4 reads predicts stools that were each sequenced in two regions."""
    samples, columns = Task("two-regions", "region", "subject").load()
    table, _ = predict_samples(fitted(SETS["crohns-multi"].load()), samples, n_jobs=THREADS)
    table = table.assign(region=columns.labels, stool=columns.groups)
    first, second = (rows.set_index("stool") for _, rows in table.groupby("region"))
    first, second = first.align(second, join="inner", axis=0)
    yield {
        "Stools": len(first),
        "Spearman's correlation": first["p_CD"].corr(second["p_CD"], "spearman"),
        "Mean difference in probability": (first["p_CD"] - second["p_CD"]).abs().mean(),
        "Same prediction": (first["prediction"] == second["prediction"]).mean(),
        "Unassigned samples": unassigned(table),
    }


def speed(seeds: int) -> Iterator[dict]:
    """Our whole run, with its final model, against the peer's fits of the same splits."""
    cohort, theirs = SETS[CROHNS].load(), []
    ours, validation = timed(lambda: validated(cohort), repeats=2)
    row = {"Studies": CROHNS, "Our seconds": ours}
    if DEBIAS_PYTHON:
        tasks.peer_predictions(partial(DebiasM, seconds=theirs), cohort, validation, n_jobs=1)
        row |= {"DEBIAS-M's": sum(theirs), "Ratio": ours / sum(theirs)}
    yield row


PARTS = {
    "held-out": held_out_studies,
    "known": known_controls,
    "shuffled": shuffled,
    "cut": cut_cohorts,
    "other-region": other_region,
    "same-stools": same_stools,
    "speed": speed,
}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
