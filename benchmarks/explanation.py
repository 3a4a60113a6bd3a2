"""Whether `explain` names what is there and nothing else."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.samples import validate_samples
from q2_kmer_embed.explanation.attribution import Attribution, attribute
from q2_kmer_embed.explanation.effects import LESS, MORE, SEQUENCE_LEVEL, effects
from q2_kmer_embed.explanation.sample_explainer import SampleExplainer
from q2_kmer_embed.explanation.taxonomy import split_ranks, taxon_labels
from q2_kmer_embed.plugin.inputs import open_table
from q2_kmer_embed.reports.atlas_names import atlas_names
from q2_kmer_embed.sequences.samples import TableSamples

from .common import load_study, print_table
from .tasks import RISK

# The spike is this fraction of a sample's reads on average, and varies as abundances do.
SPIKE = 0.01


def genera(samples: TableSamples) -> pd.Series:
    lineages = atlas_names(samples.sequences, None)[0]
    return taxon_labels(split_ranks(lineages, samples.sequences.ids), "genus")


def explained(samples: TableSamples, columns: DesignColumns) -> Attribution:
    record = validate_samples(samples, columns, compare=False)
    return attribute(SampleExplainer(record, samples))


def headline(attribution: Attribution, taxa: pd.Series) -> pd.Series:
    """The directions of the taxa, and then of the sequences, that can be in the headline."""
    by_taxon, single = (effects(attribution, x).tables["a"] for x in (taxa, taxa.index.to_series()))
    held = pd.concat([by_taxon, single[single["p"] <= SEQUENCE_LEVEL]])
    return held.loc[held["holds"], "direction"]


def spike(study: str, runs: int) -> Iterator[dict[str, Any]]:
    """Random labels, without and then with a random feature added to the class `a`."""
    samples = open_table(*load_study(study)[:2])
    samples = samples.only(np.flatnonzero(samples.depths >= 500))
    taxa, n = genera(samples), len(samples)
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        in_a, feature = rng.permutation(n) < n / 2, rng.integers(len(taxa))
        columns = DesignColumns(pd.Series(np.where(in_a, "a", "b"), samples.ids, name="label"))
        plain = headline(explained(samples, columns), taxa)
        added = rng.poisson(SPIKE * samples.depths * rng.lognormal(-0.5, 1, n)) * in_a
        entries = added, (np.arange(n), np.full(n, feature))
        counts = samples.counts + sparse.csr_array(entries, samples.counts.shape)
        spiked = replace(samples, counts=counts, depths=counts.sum(axis=1))
        first = headline(explained(spiked, columns), taxa).head(1)
        yield {
            "seed": seed,
            "named without the spike": len(plain),
            "spiked": taxa.iloc[feature],
            "its taxon leads": first.get(taxa.iloc[feature]) == MORE,
            "it leads": first.get(taxa.index[feature]) == MORE,
        }


def gevers() -> Iterator[dict[str, Any]]:
    """The taxa that hold for Crohn's disease, beside a rank test of their relative abundance."""
    samples, columns = RISK.load()
    samples = samples.only(np.arange(len(samples)))
    taxa = genera(samples)
    table = effects(explained(samples, columns), taxa).tables["CD"]
    ill = (columns.labels[list(samples.ids)] == "CD").to_numpy()
    for name, row in table[table["holds"]].iterrows():
        abundance = samples.counts @ (taxa == name).to_numpy(float) / samples.depths
        test = stats.mannwhitneyu(abundance[ill], abundance[~ill])
        yield {
            "taxon": name,
            "effect": row["effect"],
            "direction": row["direction"],
            "Mann-Whitney": MORE if test.statistic > ill.sum() * (~ill).sum() / 2 else LESS,
            "its p": f"{test.pvalue:.1e}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["spike", "gevers"], help="by default, both")
    parser.add_argument("--study", default="cfs-giloteaux", help="for `spike`")
    parser.add_argument("--runs", type=int, default=10, help="of `spike`")
    options = parser.parse_args()
    parts = {"spike": spike(options.study, options.runs), "gevers": gevers()}
    for name in options.parts or parts:
        print_table(parts[name])
