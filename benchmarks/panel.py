"""What a cap on the lasso's panel costs: Crohn's disease or control in the RISK cohort."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

from benchmarks.common import THREADS, load_study, print_table
from q2_kmer_embed.models.folds import outer_folds
from q2_kmer_embed.models.lasso.estimator import Lasso
from q2_kmer_embed.representations.transforms import transform_counts
from q2_kmer_embed.sequences.counts import present_columns

MIN_READS = 500


def rows(cap: int, n_seeds: int) -> Iterator[dict[str, Any]]:
    table, _, metadata = load_study("ibd-gevers")
    metadata, counts = metadata.reindex(table.ids()), sparse.csr_array(table.matrix_data.T)
    kept = (metadata["cohort"] == "RISK") & metadata["diagnosis"].isin(["CD", "control"])
    kept &= counts.sum(axis=1) >= MIN_READS
    metadata, counts = metadata[kept], counts[kept.to_numpy()]
    values = transform_counts(counts[:, present_columns(counts)], "clr")
    y, subjects = (metadata["diagnosis"] == "CD").to_numpy(int), metadata["subject"].factorize()[0]

    for seed in range(n_seeds):
        for max_features in (None, cap):
            held_out, sizes = np.empty(len(y)), []
            for train, test in outer_folds(y, subjects, 5, seed):
                lasso = Lasso(seed, THREADS, max_features=max_features)
                lasso.fit(values[train], y[train], subjects[train])
                held_out[test] = lasso.predict_proba(values[test])[:, 1]
                sizes.append(len(lasso.model_.selected))
            auc = roc_auc_score(y, held_out)
            yield {"Seed": seed, "Cap": max_features, "Features": sizes, "AUC": auc}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-features", type=int, default=15)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print_table(rows(options.max_features, options.seeds))
