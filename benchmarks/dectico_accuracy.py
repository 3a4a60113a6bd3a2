"""DectICO's accuracy from raw reads: ICO against composition, and dynamic against non-dynamic.

Each cell is the mean and the standard deviation of the nested balanced accuracy over the seeds.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, THREADS, print_table, read_metadata, read_sequences
from q2_kmer_embed.evaluation.dectico import fit_dectico_classifier
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.models.dectico.records import DecticoSettings
from q2_kmer_embed.representations.composition import count_kmers
from q2_kmer_embed.representations.ico import compute_ico
from q2_kmer_embed.sequences.samples import ReadSamples

# Each read set's label and groups.
TASKS = {"global-gut-fasta": ("country", None), "moving-pictures": ("body-site", "subject")}


def rows(kmer_sizes: list[int], n_seeds: int, n_jobs: int) -> Iterator[dict[str, Any]]:
    for name, (label, group) in TASKS.items():
        folder = DATA / "reads" / name
        metadata = read_metadata(folder)
        columns = DesignColumns(metadata[label], metadata.get(group))
        samples = ReadSamples(
            ids=tuple(metadata.index),
            files=tuple(tuple(folder.glob(f"{sample}[._]*gz")) for sample in metadata.index),
            stream=lambda path: iter([read_sequences(path).batch]),
        )
        for k in kmer_sizes:
            counts = count_kmers(samples, k, n_jobs)[0]
            representations = {
                "ICO": (compute_ico(samples, k, n_jobs=n_jobs)[0].matrix(), "clr"),
                "composition, min-max": (counts, "min-max"),
                "composition, log-ratio": (counts, "clr"),
                "composition, common depth": (counts, "common-depth"),
            }
            for kind, (features, transform) in representations.items():
                row = {"Task": f"{name}, {label}", "k": k, "Features": kind}
                for variant, dynamic in {"Dynamic": True, "Non-dynamic": False}.items():
                    settings, nested = DecticoSettings(dynamic=dynamic), []
                    for seed in range(n_seeds):
                        classifier = fit_dectico_classifier(
                            features, columns, settings, transform, random_state=seed, n_jobs=n_jobs
                        )
                        nested.append(balanced_accuracy(classifier.validation.predictions))
                    row[variant] = f"{np.mean(nested):.3f} ± {np.std(nested, ddof=1):.3f}"
                    # No seed changes the paper's score.
                    row[f"{variant}, paper's score"] = classifier.model.summary.leave_one_out.max()
                yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kmer-sizes", type=int, nargs="+", default=[4, 6, 8])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--n-jobs", type=int, default=THREADS)
    options = parser.parse_args()
    with threadpool_limits(1):
        print_table(rows(options.kmer_sizes, options.seeds, options.n_jobs))
