"""Training on one study and predicting another, with no trimming by the user.

Usage: python -m benchmarks.transfer [crohns] [hmp] [untouched]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import edlib
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import measure
from q2_kmer_embed.learning.auto.predict import TRANSFER, predict_samples
from q2_kmer_embed.models.predictions import prediction_table
from q2_kmer_embed.representations.transforms import align_counts
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.samples import TableSamples

from .common import THREADS, print_table
from .tasks import GEVERS, QIITA, RISK, VANDEPUTTE, Task, cell, fit

Cohort = tuple[TableSamples, DesignColumns]

# The primers' sites on the forward strand. Greengenes sequences begin at about 27F.
SITES = {"357F": b"CCTACGGGAGGCAGCAG", "534R": b"CCAGCAGCCGCGGTAAT", "926R": b"ACTCAAAGGAATTGACGG"}


def amplified(cohort: Cohort, forward: str | None, reverse: str) -> Cohort:
    """The cohort with each sequence cut to what lies between its best matches to two primers."""

    def site(primer: str, text: bytes) -> tuple[int, int]:
        return edlib.align(SITES[primer], text, mode="HW", task="locations")["locations"][0]

    samples, columns = cohort
    texts = [
        text[site(forward, text)[1] + 1 if forward else 0 : site(reverse, text)[0]]
        for text in samples.sequences.batch.texts()
    ]
    sequences = NamedSequences(samples.sequences.ids, SequenceBatch.of(texts))
    return replace(samples, sequences=sequences), columns


def transfer(training: Cohort, tests: dict[str, Cohort]) -> Iterator[dict[str, Any]]:
    """The forest matches features by id, as q2-sample-classifier does."""
    samples, columns = training
    # The number of folds does not change the final classifier.
    classifier = fit(samples, columns, seed=0, cv=2)
    forest = RandomForestClassifier(100, random_state=0).fit(samples.counts, columns.labels)
    for name, (new, known) in tests.items():
        counts = align_counts(new.counts, new.sequences.ids, samples.sequences.ids)
        theirs = prediction_table(new.ids, forest.classes_, forest.predict_proba(counts))
        ours, stats = predict_samples(classifier, new, n_jobs=THREADS)
        forced, _ = predict_samples(classifier, new, new_study=True, n_jobs=THREADS)
        row = {"Train, test": name, "Samples": len(new.ids)}
        for title, table in {"Forest": theirs, "Defaults": ours, "new_study": forced}.items():
            metrics = measure(table.assign(truth=known.labels))
            row[title] = cell(metrics.auc, metrics.balanced_accuracy)
        yield row | {"Flagged": f"{np.mean(stats['predicted_by'] == TRANSFER):.0%}"}


def crohns() -> Iterator[dict[str, Any]]:
    qiita, vandeputte = QIITA.load(), VANDEPUTTE.load()
    yield from transfer(qiita, {"crohns-qiita2538, crohns-vandeputte": vandeputte})
    yield from transfer(vandeputte, {"crohns-vandeputte, crohns-qiita2538": qiita})


def hmp() -> Iterator[dict[str, Any]]:
    v13, v35 = (Task(study, "body-site", "subject") for study in ("hmp-v13", "hmp-v35"))
    training = v13.load()
    test = v35.among(subject=sorted(set(v35.load()[1].groups) - set(training[1].groups))).load()
    yield from transfer(training, {"hmp-v13, other subjects of hmp-v35": test})
    cut = {"the same, cut to V1-V3 and V3-V5": amplified(test, "357F", "926R")}
    yield from transfer(amplified(training, None, "534R"), cut)


def untouched() -> Iterator[dict[str, Any]]:
    others = GEVERS.among(cohort=["PRISM", "OSCCAR"], diagnosis=["CD", "control"]).load()
    asv_studies = {"crohns-vandeputte": VANDEPUTTE.load(), "crohns-qiita2538": QIITA.load()}
    tests = asv_studies | {"its other cohorts": others}
    yield from transfer(RISK.load(), {f"ibd-gevers RISK, {name}": x for name, x in tests.items()})
    yield from transfer(VANDEPUTTE.load(), {"crohns-vandeputte, ibd-gevers RISK": RISK.load()})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (crohns, hmp, untouched)}
    print_table(row for name in sys.argv[1:] or parts for row in parts[name]())
