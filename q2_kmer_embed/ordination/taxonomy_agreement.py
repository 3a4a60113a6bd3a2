"""How well vectors of sequences agree with their taxonomy (Woloszynek et al., Table 1 and Fig 3).

`taxa` maps each rank, from the highest down, to a code for each sequence's taxon, or -1 for none.
"""

from collections.abc import Mapping
from typing import NamedTuple

import edlib
import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

from ..sequences.batch import SequenceBatch, reverse_complement
from ..sequences.codes import canonical
from ..sequences.scan import scan
from ..support.memory import require_memory
from ..support.progress import progress
from ..support.threads import spans, thread_count, thread_map
from .gram_kmeans import gram_kmeans
from .neighbours import unit_rows

EMBEDDING, BASELINE, IDENTITY = "Embedding", "6-mer frequencies", "Alignment identity"
CLUSTER_SCORES = ("Homogeneity", "Completeness", "ARI", "AMI", "NMI")
# Alignment time grows with the square of the length.
LONGEST_ALIGNED = 6000

_BASELINE_K = 6
_BLOCK_ROWS = 512

Taxa = Mapping[str, np.ndarray]


class Agreement(NamedTuple):
    """The first two have a row for each rank and kind of vector, `pairs` one for each pair."""

    clusters: pd.DataFrame
    neighbours: pd.DataFrame
    pairs: pd.DataFrame


def taxon_codes(ranks: pd.DataFrame) -> Taxa:
    """The ranks that have two taxa, and two sequences in one of them.

    Equal names in different lineages, such as SILVA's "Family XI", are different taxa.
    """
    taxa, lineage = {}, np.zeros(len(ranks), np.int64)
    for rank, names in ranks.items():
        own = pd.factorize(names)[0]
        lineage = pd.factorize(lineage * (len(ranks) + 1) + own + 1)[0]
        sizes = np.unique(lineage[own >= 0], return_counts=True)[1]
        if sizes.size > 1 and sizes.max() > 1:
            taxa[str(rank)] = np.where(own >= 0, lineage, -1)
    return taxa


def kmer_frequencies(batch: SequenceBatch) -> np.ndarray:
    """Each sequence's relative frequencies of 6-mers, counted on both strands."""
    kmers, column = np.unique(
        canonical(np.arange(4**_BASELINE_K), _BASELINE_K), return_inverse=True
    )
    frequencies = np.empty((len(batch), kmers.size), np.float32)
    for row in range(len(batch)):
        codes, _ = scan(batch.take(slice(row, row + 1)), _BASELINE_K)
        frequencies[row] = np.bincount(column[codes], minlength=kmers.size) / max(codes.size, 1)
    return frequencies


def identity(first: bytes, second: bytes) -> float:
    """One minus the edits that place the shorter within the longer, over the shorter's length."""
    shorter, longer = sorted((first, second), key=len)
    edits = edlib.align(shorter, longer, "HW")["editDistance"]
    if edits > len(shorter) / 3:
        # Unrelated DNA needs about half of its bases edited, so this may be the wrong strand.
        other = edlib.align(reverse_complement(shorter), longer, "HW")["editDistance"]
        edits = min(edits, other)
    return 1 - edits / max(len(shorter), 1)


def pairs_within(taxa: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """All pairs of rows that share a taxon, or `most` of them drawn evenly, as two columns."""
    rows = np.flatnonzero(taxa >= 0)
    rows = rows[np.argsort(taxa[rows], kind="stable")]
    # In this order a row pairs with those that follow it, up to the end of its taxon.
    partners = np.searchsorted(taxa[rows], taxa[rows], "right") - np.arange(rows.size) - 1
    total, ends = int(partners.sum()), np.cumsum(partners)
    drawn = rng.choice(total, min(most, total), replace=False)
    first = np.searchsorted(ends, drawn, "right")
    return np.column_stack([rows[first], rows[first + ends[first] - drawn]])


def _cluster_scores(gram: np.ndarray, taxa: np.ndarray, seed: int) -> dict[str, float]:
    named = np.flatnonzero(taxa >= 0)
    truth, count = taxa[named], np.unique(taxa[named]).size
    inner = gram if named.size == taxa.size else gram[np.ix_(named, named)]
    found = gram_kmeans(inner, count, np.random.default_rng(seed))
    homogeneity, completeness, _ = metrics.homogeneity_completeness_v_measure(truth, found)
    scores = (
        homogeneity,
        completeness,
        metrics.adjusted_rand_score(truth, found),
        # These are the normalisations that fit the paper's table.
        metrics.adjusted_mutual_info_score(truth, found, average_method="max"),
        metrics.normalized_mutual_info_score(truth, found, average_method="geometric"),
    )
    return {
        "Sequences": named.size,
        "Taxa": count,
        **dict(zip(CLUSTER_SCORES, scores, strict=True)),
    }


def _neighbour_scores(cosines: np.ndarray, taxa: np.ndarray) -> dict[str, float]:
    """For named sequences that are not alone in their taxon; the diagonal is -inf."""
    named = taxa >= 0
    mates = np.where(named, np.bincount(taxa + 1)[taxa + 1] - 1, 0)
    asked = np.flatnonzero(mates)
    barred = np.where(named, 0, -np.inf).astype(cosines.dtype)
    pieces = (asked[span] for span in spans(asked.size, _BLOCK_ROWS))
    nearest = np.concatenate([(cosines[rows] + barred).argmax(axis=1) for rows in pieces])
    return {
        "Sequences": asked.size,
        "Agreement": np.mean(taxa[nearest] == taxa[asked]),
        "Chance": mates[asked].mean() / (named.sum() - 1),
    }


def _products(vectors: np.ndarray, n_jobs: int) -> np.ndarray:
    """Single precision is ample for clusters and neighbours, and twice as quick."""
    gram = np.empty((len(vectors),) * 2, np.float32)

    def fill(span: slice) -> None:
        gram[span, : span.stop] = vectors[span] @ vectors[: span.stop].T
        gram[: span.start, span] = gram[span, : span.start].T

    list(thread_map(fill, spans(len(vectors), _BLOCK_ROWS), n_jobs))
    return gram


def _rank_scores(vectors: np.ndarray, taxa: Taxa, seed: int, n_jobs: int) -> list[pd.DataFrame]:
    """The cluster scores and the neighbour scores of one kind of vector."""
    gram = _products(vectors - vectors.mean(axis=0), n_jobs)
    scores = thread_map(lambda codes: _cluster_scores(gram, codes, seed), taxa.values(), n_jobs)
    clusters = list(progress(scores, "k-means", len(taxa), "rank"))
    gram = _products(unit_rows(vectors), n_jobs)
    np.fill_diagonal(gram, -np.inf)
    neighbours = [_neighbour_scores(gram, codes) for codes in taxa.values()]
    return [pd.DataFrame(rows, index=list(taxa)) for rows in (clusters, neighbours)]


def pair_similarities(
    kinds: Mapping[str, np.ndarray],
    batch: SequenceBatch,
    taxa: Taxa,
    most: int,
    seed: int,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """For pairs that share a taxon at each rank: their rows, cosines and alignment identity."""
    rng, texts = np.random.default_rng(seed), batch.texts()
    short = np.array([len(text) <= LONGEST_ALIGNED for text in texts])
    drawn = [pairs_within(np.where(short, codes, -1), most, rng) for codes in taxa.values()]
    first, second = np.vstack(drawn).T
    ranks = np.repeat(list(taxa), [len(pairs) for pairs in drawn])
    table = pd.DataFrame({"Rank": ranks, "First": first, "Second": second})
    for kind, vectors in kinds.items():
        units = unit_rows(vectors)
        table[kind] = np.array([units[i] @ units[j] for i, j in zip(first, second, strict=True)])

    def align(span: slice) -> list[float]:
        return [
            identity(texts[i], texts[j]) for i, j in zip(first[span], second[span], strict=True)
        ]

    pieces = spans(first.size, 100)
    aligned = progress(thread_map(align, pieces, n_jobs), "Aligning", len(pieces), "batch")
    table[IDENTITY] = np.array([value for values in aligned for value in values])
    return table


def pair_trends(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each similarity that varies: its z-score regressed on rank, and its rho with identity."""
    depth = pd.factorize(pairs["Rank"])[0]
    rows = []
    for kind in (EMBEDDING, BASELINE, IDENTITY):
        if np.unique(depth).size > 1 and pairs[[kind, IDENTITY]].nunique().min() > 1:
            line = stats.linregress(depth, stats.zscore(pairs[kind].astype(float)))
            rho = stats.spearmanr(pairs[kind], pairs[IDENTITY])[0]
            rows.append((kind, line.slope, line.rvalue**2, rho))
    columns = ["Similarity", "Rise for each rank (SD)", "R²", "Spearman with identity"]
    return pd.DataFrame(rows, columns=columns)


def evaluate(
    vectors: np.ndarray, batch: SequenceBatch, taxa: Taxa, n_pairs: int, seed: int, n_jobs: int = 1
) -> Agreement:
    """Score the vectors, and 6-mer frequencies beside them, at each rank of `taxon_codes`."""
    total, threads = len(vectors), min(thread_count(n_jobs), len(taxa))
    require_memory(
        total * ((4 + 5 * threads) * total + 12 * 4**_BASELINE_K),
        f"Comparing {total:,} sequences",
        "Lower `max_sequences` or `n_jobs`.",
    )
    kinds = {EMBEDDING: vectors, BASELINE: kmer_frequencies(batch)}
    scores = [_rank_scores(values, taxa, seed, n_jobs) for values in kinds.values()]
    clusters, neighbours = (
        pd.concat(tables, keys=list(kinds), names=["Vectors", "Rank"]).reset_index()
        for tables in zip(*scores, strict=True)
    )
    return Agreement(
        clusters, neighbours, pair_similarities(kinds, batch, taxa, n_pairs, seed, n_jobs)
    )
