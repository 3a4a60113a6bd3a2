"""Whether `classify-samples` learns the organisms and not the protocol, and when it abstains."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from q2_kmer_embed.evaluation.measures import balanced_accuracy, held_out
from q2_kmer_embed.models.folds import outer_folds
from q2_kmer_embed.models.predicting import predict_samples
from q2_kmer_embed.models.predictions import assigned, probabilities_of
from q2_kmer_embed.sequences.samples import TableSamples

from . import tasks
from .changes import cut, merged, table_of, thinned
from .common import THREADS, run_parts
from .tasks import Cohort, Task, fitted, scores, unassigned, validated

# Gut studies of exact sequences, and one of whole reference genes, which nobody trims.
DENOISED = {
    "cfs-giloteaux": tasks.CFS,
    "crohns-vandeputte": tasks.VANDEPUTTE,
    "hill-burns": tasks.HILL_BURNS,
    "ibs-agp": tasks.IBS,
}
GUT = DENOISED | {"ibd-gevers, RISK": tasks.RISK}
MORE_GUT = {
    "crohns-qiita2538": tasks.QIITA,
    "hmp-v35, stool": tasks.HMP.among(body_site=["Stool"]),
    "two-regions": Task("two-regions", "region"),
}
FOREIGN = {
    "Soil": [Task("soil-ph-88", "ph"), Task("atacama", "vegetation")],
    "Oral": [
        tasks.HMP.among(body_site=["Oral"]),
        tasks.MOVING_PICTURES.among(body_site=["tongue"]),
    ],
}
# So many samples of a study are confounded, and so many are shown to another study's classifier.
CONFOUNDED, SHOWN = 200, 60
FOLDS, SHALLOW = 3, 1000

type Change = Callable[[TableSamples, int], TableSamples]


def thinning(factor: float) -> Change:
    return lambda samples, seed: thinned(samples, samples.depths / factor, seed)


def trimmings(bases: int) -> dict[str, Change]:
    return {
        f"{bases} off the start": lambda samples, seed: cut(samples, bases, None),
        f"{bases} off the end": lambda samples, seed: cut(samples, 0, -bases),
    }


def confounded(cohort: Cohort, change: Change, seed: int) -> Cohort:
    """A random half of the samples is changed, and the label says which."""
    samples = cohort.samples
    changed = np.random.default_rng(seed).permutation(len(samples)) % 2 == 1
    halves = [samples.only(np.flatnonzero(half)) for half in (~changed, changed)]
    both = merged([halves[0], change(halves[1], seed)])
    in_order = both.take(pd.Index(both.ids).get_indexer(samples.ids))
    return cohort.relabelled(np.where(changed, "changed", "as it was"))._replace(samples=in_order)


def confounds(seeds: int) -> Iterator[dict]:
    """The AUC of random labels that differ only in the protocol."""
    cohorts = {name: task.load().at_most(CONFOUNDED) for name, task in DENOISED.items()}
    changes = {"nothing": thinning(1), "a quarter of the reads": thinning(4)}
    for name, change in (changes | trimmings(1) | trimmings(5) | trimmings(10)).items():
        areas, missing = {}, 0
        for study, cohort in cohorts.items():
            runs = [held_out(validated(confounded(cohort, change, x), x)) for x in range(seeds)]
            areas[study] = np.mean([scores(table)[0] for table in runs])
            missing += sum(map(unassigned, runs))
        mean = np.mean([*areas.values()])
        yield {"One class differs by": name, **areas, "Mean AUC": mean, "Unassigned": missing}


def _folds(cohort: Cohort, seed: int) -> Iterator[tuple[Cohort, Cohort]]:
    design = cohort.columns.match(cohort.samples.ids)
    for train, test in outer_folds(design.target.y, design.target.groups, FOLDS, seed):
        yield cohort.take(design.rows[train]), cohort.take(design.rows[test])


def _changed_predictions(cohort: Cohort, changes: dict[str, Change], seed: int) -> dict:
    """Every sample's held-out prediction under each change, and by a model of shallow samples."""
    found = []
    for train, test in _folds(cohort, seed):
        new = {name: change(test.samples, seed) for name, change in changes.items()}
        new |= {"as it is": test.samples, "shallow": thinned(test.samples, SHALLOW, seed)}
        model = fitted(train, seed)
        tables = {name: predict_samples(model, x, n_jobs=THREADS)[0] for name, x in new.items()}
        shallow = fitted(train._replace(samples=thinned(train.samples, SHALLOW, seed)), seed)
        tables["trained shallow"] = predict_samples(shallow, new["shallow"], n_jobs=THREADS)[0]
        found.append(tables)
    return {
        name: pd.concat(tables[name] for tables in found).assign(truth=cohort.columns.labels)
        for name in found[0]
    }


def new_samples(seeds: int) -> Iterator[dict]:
    """How far a change moves a probability on average, then balanced accuracy at 1,000 reads."""
    changes = {"A third of the reads": thinning(3)} | trimmings(1) | trimmings(5)
    means = []
    for name, task in DENOISED.items():
        cohort, runs = task.load(), []
        for seed in range(seeds):
            tables = _changed_predictions(cohort, changes, seed)
            before = probabilities_of(tables["as it is"])
            run = {x: np.nanmean(np.abs(probabilities_of(tables[x]) - before)) for x in changes}
            run["At 1,000 reads"] = balanced_accuracy(tables["shallow"])
            run["Trained at 1,000"] = balanced_accuracy(tables["trained shallow"])
            run["Most unassigned"] = max(1 - assigned(table).mean() for table in tables.values())
            runs.append(run)
        means.append(pd.DataFrame(runs).mean())
        yield {"Study": name, **means[-1]}
    yield {"Study": "Mean", **pd.DataFrame(means).mean()}


def random_samples(seed: int, n_sequences: int = 300, length: int = 150) -> TableSamples:
    rng = np.random.default_rng(seed)
    letters = rng.choice(np.frombuffer(b"ACGT", np.uint8), (n_sequences, length))
    counts = sparse.csr_array(np.floor(rng.lognormal(1, 2, (SHOWN, n_sequences))))
    return table_of([f"s{i}" for i in range(SHOWN)], counts, [row.tobytes() for row in letters])


def _shown(task: Task, seed: int) -> TableSamples:
    return task.load().at_most(SHOWN, seed).samples


def _unassigned(study: str, seed: int) -> pd.Series:
    """The fraction of each kind of sample, and of each other gut study, without a prediction."""
    train, test = next(_folds(GUT[study].load(), seed))
    few_reads = np.resize([1, 10, 100], len(test.samples))
    kinds = {
        **{kind: merged([_shown(x, seed) for x in some]) for kind, some in FOREIGN.items()},
        "Random": random_samples(seed),
        "1 to 100 reads": thinned(test.samples, few_reads, seed),
        "Held out": test.samples,
        **{name: _shown(task, seed) for name, task in (GUT | MORE_GUT).items() if name != study},
    }
    # In one table, the models for other stretches are fitted once.
    table = merged([*kinds.values()])
    table = replace(table, ids=tuple(map(str, range(len(table)))))
    predictions, _ = predict_samples(fitted(train, seed), table, n_jobs=THREADS)
    names = np.repeat([*kinds], [len(samples) for samples in kinds.values()])
    return pd.Series(~assigned(predictions)).groupby(names, sort=False).mean()


def _percent(fractions: pd.Series) -> pd.Series:
    return fractions.map("{:.1%}".format)


def abstention(seeds: int) -> Iterator[dict]:
    """The percentage of samples that a gut classifier leaves unassigned."""
    rows = []
    for study in GUT:
        found = sum(_unassigned(study, seed) for seed in range(seeds)) / seeds
        others = found[found.index.isin([*GUT, *MORE_GUT])]
        rows.append(found.drop(others.index))
        rows[-1]["Other laboratories' gut"] = others.mean()
        worst = f"{others.idxmax()}, {others.max():.1%}"
        yield {"Trained on": study, **_percent(rows[-1]), "The worst of those": worst}
    yield {"Trained on": "Mean", **_percent(pd.DataFrame(rows).mean()), "The worst of those": ""}


def habitats(seeds: int) -> Iterator[dict]:
    """The same for classifiers of the whole body, whose skin has organisms of soil."""
    shown = {task.study: task for task in FOREIGN["Soil"]} | {"ibs-agp": tasks.IBS}
    for task in (replace(tasks.HMP, column="body-site"), tasks.HMP):
        model = fitted(task.load().at_most(2000))
        tables = {x: predict_samples(model, _shown(other, 0))[0] for x, other in shown.items()}
        missing = pd.Series({name: 1 - assigned(table).mean() for name, table in tables.items()})
        yield {"Trained on": f"{task.study}, {task.column}", **_percent(missing)}


if __name__ == "__main__":
    parts = {
        "confounds": confounds,
        "new-samples": new_samples,
        "abstention": abstention,
        "habitats": habitats,
    }
    run_parts(parts, __doc__)
