"""Table 1, Fig 3 and Fig 4 of Woloszynek et al. 2019, on Debian's `microbiomeutil-data`.

Needs that package and `vsearch`. These are accuracies, not timings.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dnaio
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, print_table, read_sequences
from q2_kmer_embed.explanation.taxonomy import split_ranks
from q2_kmer_embed.ordination import taxonomy_agreement as agreement
from q2_kmer_embed.ordination.neighbours import subsample, unit_rows
from q2_kmer_embed.representations.combining import pool
from q2_kmer_embed.representations.denoising import denoise
from q2_kmer_embed.representations.embedding import embed_sequences
from q2_kmer_embed.representations.records import Embedding
from q2_kmer_embed.sequences.batch import NamedSequences
from q2_kmer_embed.skipgram.model import KmerModel
from q2_kmer_embed.skipgram.packaged import packaged_model

GOLD = Path("/usr/share/microbiomeutil-data/RESOURCES/rRNA16S.gold.fasta")
FIG_3_FAMILIES = ("Bacillaceae", "Enterobacteriaceae", "Streptococcaceae")
N_PAIRS = 1000


def load_gold(most: int) -> tuple[NamedSequences, pd.DataFrame]:
    with dnaio.open(GOLD) as records:
        lineages = pd.Series({record.id: record.name.split("\t")[-1] for record in records})
    rows = subsample(len(lineages), most, np.random.default_rng(0))
    sequences = read_sequences(GOLD).take(rows)
    return sequences, split_ranks(lineages, sequences.ids)


def table_1(found: agreement.Agreement) -> list[dict[str, Any]]:
    neighbours = found.neighbours["Agreement"].rename("Nearest neighbour")
    return found.clusters.drop(columns="Sequences").join(neighbours).to_dict("records")


def figure_3(
    found: agreement.Agreement, vectors: np.ndarray, sequences: NamedSequences, ranks: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    """Over all sequences, and over the three families that the paper used."""
    rows = np.flatnonzero(ranks["family"].isin(FIG_3_FAMILIES))
    batch = sequences.batch.take(rows)
    kinds = {
        agreement.EMBEDDING: vectors[rows],
        agreement.BASELINE: agreement.kmer_frequencies(batch),
    }
    taxa = {rank: pd.factorize(names)[0] for rank, names in ranks.iloc[rows].items()}
    families = agreement.pair_similarities(kinds, batch, taxa, N_PAIRS, 0, THREADS)
    for name, pairs in {"all": found.pairs, f"{rows.size} of three families": families}.items():
        for trend in agreement.pair_trends(pairs).to_dict("records"):
            yield {"Sequences": name, **trend}


def vsearch(command: str, sequences: NamedSequences, folder: str, *options: str) -> pd.DataFrame:
    """Run a command in a folder, and read the hits and centroids that it lists."""
    records = zip(sequences.ids, sequences.batch.texts(), strict=True)
    Path(folder, "in.fa").write_text("".join(f">{x}\n{text.decode()}\n" for x, text in records))
    always = ["--uc", "uc", "--threads", str(THREADS), "--quiet"]
    subprocess.run(["vsearch", command, "in.fa", *always, *options], cwd=folder, check=True)
    columns = {0: "kind", 3: "identity", 8: "query", 9: "target"}
    listed = pd.read_csv(Path(folder, "uc"), sep="\t", header=None, dtype=str)
    return listed.rename(columns=columns).query("kind in ('H', 'S')")


def identity_check(sequences: NamedSequences) -> dict[str, Any]:
    """Our identity, from edit distance, beside that of vsearch, which the paper used."""
    some = sequences.take(subsample(len(sequences.ids), 50, np.random.default_rng(0)))
    with tempfile.TemporaryDirectory() as folder:
        hits = vsearch("--allpairs_global", some, folder, "--acceptall")
    texts = dict(zip(some.ids, some.batch.texts(), strict=True))
    ours = hits["query"].map(texts).combine(hits["target"].map(texts), agreement.identity)
    ours, theirs = ours.astype(float), hits["identity"].astype(float) / 100
    return {
        "Pairs": len(hits),
        "Spearman of identity with vsearch's": ours.corr(theirs, "spearman"),
        "Mean absolute difference": (ours - theirs).abs().mean(),
    }


def vsearch_clusters(sequences: NamedSequences) -> tuple[dict[str, str], NamedSequences]:
    """Each sequence's centroid at the paper's 80% identity, and each centroid's consensus."""
    with tempfile.TemporaryDirectory() as folder:
        hits = vsearch("--cluster_fast", sequences, folder, "--id", "0.8", "--consout", "out.fa")
        found = read_sequences(Path(folder, "out.fa"))
    names = tuple(name.removeprefix("centroid=").split(";")[0] for name in found.ids)
    centroids = hits["target"].where(hits["kind"] == "H", hits["query"])
    return dict(zip(hits["query"], centroids, strict=True)), NamedSequences(names, found.batch)


def figure_4(
    raw: Embedding, sequences: NamedSequences, model: KmerModel
) -> Iterator[dict[str, Any]]:
    """A cluster of one is its own consensus, so larger clusters are also scored alone."""
    clusters, consensus = vsearch_clusters(sequences)
    pooled = denoise(pool(raw, clusters))
    embedded, _ = embed_sequences(consensus, model, pooled.space)
    order = pd.Index(embedded.ids).get_indexer(pooled.ids)
    cosines = unit_rows(pooled.vectors) @ unit_rows(embedded.vectors[order]).T
    sizes = pd.Series(clusters).value_counts()[list(pooled.ids)].to_numpy()
    own = np.eye(sizes.size, dtype=bool)
    for least in (1, 2, 10):
        rows = np.flatnonzero(sizes >= least)
        yield {
            "Clusters of at least": least,
            "Clusters": rows.size,
            "Nearest consensus is their own": int((cosines[rows].argmax(axis=1) == rows).sum()),
            "Median cosine, own": float(np.median(cosines[rows][own[rows]])),
            "Median cosine, others": float(np.median(cosines[rows][~own[rows]])),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a .qza from `train`, in place of the packaged model")
    parser.add_argument("--sequences", type=int, default=10**6, help="use a subsample this large")
    arguments = parser.parse_args()
    if arguments.model:
        import rachis

        model = rachis.Artifact.load(arguments.model).view(KmerModel)
    else:
        model = packaged_model()

    sequences, ranks = load_gold(arguments.sequences)
    raw, _ = embed_sequences(sequences, model, n_jobs=THREADS)
    vectors = denoise(raw).vectors
    taxa = agreement.taxon_codes(ranks)
    found = agreement.evaluate(vectors, sequences.batch, taxa, N_PAIRS, 0, THREADS)
    print(f"Model {model.fingerprint}: k={model.kmer_size}, {model.dimensions} dimensions\n")
    print_table(table_1(found))
    print_table(figure_3(found, vectors, sequences, ranks))
    print_table([identity_check(sequences)])
    print_table(figure_4(raw, sequences, model))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
