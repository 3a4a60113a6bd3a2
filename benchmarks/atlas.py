"""The atlas beside its peers: `python -m benchmarks.atlas [PART ...]`.

`fragments`, `two-regions` and `names` measure accuracy; `speed` and `build` need a quiet machine.
They need `vsearch` and Debian's `microbiomeutil-data`.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dnaio
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.naive_bayes import MultinomialNB

from q2_kmer_embed.atlas.building import build_atlas
from q2_kmer_embed.atlas.packaged import packaged_atlas
from q2_kmer_embed.atlas.placement import place
from q2_kmer_embed.atlas.records import Atlas
from q2_kmer_embed.representations.embedder import Embedder, plan_space
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.gene_table import gene_table
from q2_kmer_embed.representations.whole_gene import lookup_for
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.samples import TableSamples, join_table
from q2_kmer_embed.skipgram.packaged import packaged_model

from .common import DATA, THREADS, load_study, print_table, run_measured

GOLD = Path("/usr/share/microbiomeutil-data/RESOURCES/rRNA16S.gold.fasta")
PRIMERS = {
    "V2": "CCTACGGG.GGC[AT]GCAG",
    "V4": "GTG[CT]CAGC[AC]GCCGCGGTAA",
    "V6": "AAACT[CT]AAA[GT]GAATTG[AG]CGG",
}
TWO_REGIONS = DATA / "studies" / "two-regions"
PAIRS = [("V4", "V4"), ("V2", "V4"), ("V4", "V6"), ("V6", "V2")]
LENGTH = 250
CONFIDENCE = 0.7


def cut(gene: str) -> dict[str, str] | None:
    """The bases that end 10 before 341F, follow 515F and follow 926F, if the gene has all three."""
    sites = {region: re.search(primer, gene) for region, primer in PRIMERS.items()}
    if not all(sites.values()):
        return None
    starts = {region: site.end() for region, site in sites.items()}
    starts["V2"] = sites["V2"].start() - 10 - LENGTH
    parts = {region: gene[start : start + LENGTH] for region, start in starts.items()}
    return parts if all(len(part) == LENGTH for part in parts.values()) else None


def gold_genes() -> pd.DataFrame:
    """The genes that have all three fragments, with those and their lineages."""
    rows = {}
    with dnaio.open(GOLD) as records:
        for record in records:
            gene = record.sequence.upper()
            if parts := cut(gene):
                rows[record.id] = {"gene": gene, "lineage": record.name.split("\t")[-1], **parts}
    return pd.DataFrame.from_dict(rows, orient="index")


def write_fasta(path: Path, ids, texts) -> Path:
    with dnaio.open(path, mode="w", fileformat="fasta") as file:
        for name, text in zip(ids, texts, strict=True):
            file.write(name, text if isinstance(text, str) else text.decode())
    return path


def without_relatives(atlas: Atlas, queries: set[str]) -> Atlas:
    """The atlas less every gene that vsearch finds 97% identical to one of these."""
    with tempfile.TemporaryDirectory() as folder:
        ours = write_fasta(Path(folder, "atlas.fasta"), atlas.ids, atlas.genes.texts())
        theirs = write_fasta(Path(folder, "queries.fasta"), map(str, range(len(queries))), queries)
        search = ["vsearch", "--usearch_global", theirs, "--db", ours, "--id", "0.97"]
        limits = ["--maxaccepts", "0", "--maxrejects", "32", "--threads", "1"]
        *_, found = run_measured([*search, *limits, "--userfields", "target", "--userout", "-"])
    kept = np.flatnonzero(~pd.Index(atlas.ids).isin(found.split()))
    return build_atlas(NamedSequences(atlas.ids, atlas.genes).take(kept), atlas.lineages)


def neighbours(vectors: dict, genes: pd.DataFrame) -> dict[str, float]:
    """How often the nearest fragment of another gene has the same genus."""
    genus = genes["lineage"].str.split("; ").str[-1].to_numpy()
    counted = pd.Series(genus).duplicated(keep=False).to_numpy()
    found = {}
    for source, target in PAIRS:
        similarity = cosine_similarity(vectors[source], vectors[target])
        np.fill_diagonal(similarity, -np.inf)
        found[f"{source} to {target}"] = (genus[similarity.argmax(axis=1)] == genus)[counted].mean()
    return found


def whole_gene_vectors(genes: pd.DataFrame, atlas: Atlas) -> dict[str, np.ndarray]:
    space = plan_space(packaged_model(), atlas=atlas)
    embedder = Embedder(lookup_for(packaged_model(), space, atlas), space)
    return {region: embedder.sequences(SequenceBatch.of(genes[region]))[0] for region in PRIMERS}


def fragments() -> Iterator[dict]:
    genes, atlas = gold_genes(), packaged_atlas()
    sixmers = CountVectorizer(analyzer="char", ngram_range=(6, 6)).fit(genes["gene"])
    counts = {region: sixmers.transform(genes[region]) for region in PRIMERS}
    yield {f"{len(genes):,} genes": "6-mer counts", **neighbours(counts, genes)}
    yield {"": "Whole genes", **neighbours(whole_gene_vectors(genes, atlas), genes)}
    for what, columns in {"gene": ["gene"], "fragment": list(PRIMERS)}.items():
        distant = without_relatives(atlas, set(genes[columns].to_numpy().ravel()))
        label = f"Without the {len(atlas.ids) - len(distant.ids):,} genes within 97% of a {what}"
        yield {"": label, **neighbours(whole_gene_vectors(genes, distant), genes)}


def two_regions_samples() -> tuple[TableSamples, pd.DataFrame]:
    table, sequences, _ = load_study("two-regions")
    metadata = pd.read_csv(TWO_REGIONS / "metadata.tsv", sep="\t", index_col=0)
    ids = (table.ids(axis).tolist() for axis in ("sample", "observation"))
    return join_table(*ids, sparse.csr_array(table.matrix_data.T), sequences), metadata


def stools_found(ids, vectors: np.ndarray, metadata: pd.DataFrame) -> dict[str, float]:
    """How often a sample's most similar sample of the other region is the same stool."""
    metadata = metadata.loc[list(ids)]
    regions = {}
    for region, rows in metadata.groupby("region").indices.items():
        regions[region] = vectors[rows] - vectors[rows].mean(axis=0), metadata["subject"].iloc[rows]
    found = {}
    for source, target in (list(regions), list(regions)[::-1]):
        (ours, stools), (theirs, candidates) = regions[source], regions[target]
        nearest = candidates.to_numpy()[cosine_similarity(ours, theirs).argmax(axis=1)]
        found[f"{source} to {target}"] = (nearest == stools).mean()
    return found


def two_regions() -> Iterator[dict]:
    samples, metadata = two_regions_samples()
    table = gene_table(samples, packaged_atlas()).table
    logs = table.values.log1p().toarray()
    yield {"Features": "Gene table, log counts", **stools_found(table.ids, logs, metadata)}
    for pooling in ("log", "mean"):
        space = plan_space(packaged_model(), whole_gene=True, pooling=pooling)
        embedding, _ = embed_samples(samples, packaged_model(), space)
        found = stools_found(embedding.ids, embedding.vectors, metadata)
        yield {"Features": f"Whole-gene embedding, {pooling} pooling", **found}


class NaiveBayes:
    """q2-feature-classifier's method with its defaults: hashed 7-mers and a uniform prior."""

    def __init__(self, genes: pd.Series, lineages: pd.Series) -> None:
        self._kmers = HashingVectorizer(
            analyzer="char_wb", ngram_range=(7, 7), n_features=8192, alternate_sign=False
        )
        self._model = MultinomialNB(alpha=0.001, fit_prior=False)
        self._model.fit(self._kmers.transform(genes), lineages)

    def names(self, sequences: pd.Series) -> list[str]:
        """The most probable lineage, cut to the rank at which its taxon has the confidence."""
        levels = pd.Series(self._model.classes_).str.split("; ", expand=True).fillna("").to_numpy()
        names = []
        for probabilities in self._model.predict_proba(self._kmers.transform(sequences)):
            best = levels[probabilities.argmax()]
            confidence = probabilities @ np.logical_and.accumulate(levels == best, axis=1)
            names.append("; ".join(filter(None, best[confidence >= CONFIDENCE])))
        return names


def _genus_scores(names: list[str], truth: pd.Series) -> dict[str, float]:
    found = pd.Series(names, truth.index).str.split("; ").str[:6]
    named = found.str.len() == 6
    right = named & (found == truth.str.split("; ").str[:6])
    return {"right": right.mean(), "wrong": (named & ~right).mean()}


def compare_names(label: str, reference: pd.DataFrame, queries: pd.DataFrame) -> Iterator[dict]:
    genes = NamedSequences(tuple(reference.index), SequenceBatch.of(reference["gene"]))
    atlas = build_atlas(genes, reference["lineage"])
    peer = NaiveBayes(reference["gene"], reference["lineage"])
    for region in [*PRIMERS, "gene"]:
        ours = place(SequenceBatch.of(queries[region]), atlas).lineages()
        row = {
            "Reference": f"{label} ({len(reference):,}; {len(queries):,} queries)",
            "Query": region,
        }
        for method, names in {"Atlas": ours, "Naive Bayes": peer.names(queries[region])}.items():
            scores = _genus_scores(names, queries["lineage"])
            row |= {f"{method}, {kind}": score for kind, score in scores.items()}
        yield row


def name_tasks() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """A reference, and other genes of the same source that have a genus."""
    gold = gold_genes().sample(frac=1, random_state=0)
    queries = gold[:1000]
    yield "Type strains", gold[1000:], queries[queries["lineage"].str.count(";") == 5]

    atlas = packaged_atlas()
    columns = {"gene": [gene.decode() for gene in atlas.genes.texts()], "lineage": atlas.lineages}
    genes = pd.DataFrame(columns).sample(25_000, random_state=0)
    named = genes[20_000:][genes["lineage"][20_000:].str.contains("g__[^;]")]
    parts = named["gene"].map(cut).dropna()
    yield "Greengenes", genes[:20_000], named.join(parts.apply(pd.Series), how="inner")


def names() -> Iterator[dict]:
    for task in name_tasks():
        yield from compare_names(*task)


_PLACE = """
import time
from benchmarks.atlas import gene_table, packaged_atlas, two_regions_samples
samples, _ = two_regions_samples()
start = time.perf_counter()
gene_table(samples, packaged_atlas(), {threads})
print(time.perf_counter() - start)
"""


def speed() -> Iterator[dict]:
    """Each side reads its reference and builds its index. The kernels are compiled already."""
    atlas, queries = packaged_atlas(), TWO_REGIONS / "sequences.fasta.gz"
    with tempfile.TemporaryDirectory() as folder:
        genes = write_fasta(Path(folder, "genes.fasta"), atlas.ids, atlas.genes.texts())
        search = ["vsearch", "--usearch_global", queries, "--db", genes, "--id", "0.9"]
        options = ["--threads", THREADS, "--uc", Path(folder, "hits.uc")]
        theirs, peak, _ = run_measured([*search, *options])
    yield {"Tool": "vsearch", "Seconds": theirs, "GB": peak, "Times as fast": 1.0}
    for _ in range(2):
        _, peak, seconds = run_measured([sys.executable, "-c", _PLACE.format(threads=THREADS)])
    ours = float(seconds)
    yield {"Tool": "place", "Seconds": ours, "GB": peak, "Times as fast": theirs / ours}


def simulated_genes(atlas: Atlas, n_genes: int) -> Iterator[bytes]:
    """The atlas's genes in turn, each time with new letters at 2% of its positions."""
    rng, genes = np.random.default_rng(0), atlas.genes.texts()
    for number in range(n_genes):
        gene = np.frombuffer(genes[number % len(genes)], np.uint8).copy()
        changed = rng.integers(gene.size, size=gene.size // 50)
        gene[changed] = rng.choice(list(b"ACGT"), changed.size)
        yield gene.tobytes()


def build(n_genes: int) -> Iterator[dict]:
    import rachis

    atlas, ids = packaged_atlas(), [f"gene{number}" for number in range(n_genes)]
    lineages = pd.Series(np.resize(atlas.lineages, n_genes), pd.Index(ids, name="Feature ID"))
    with tempfile.TemporaryDirectory() as folder:
        fasta = write_fasta(Path(folder, "genes.fasta"), ids, simulated_genes(atlas, n_genes))
        genes = rachis.Artifact.import_data("FeatureData[Sequence]", str(fasta))
        taxonomy = rachis.Artifact.import_data("FeatureData[Taxonomy]", lineages.to_frame("Taxon"))
        command = [
            *("qiime", "kmer-embed", "build-atlas", "--o-atlas", f"{folder}/atlas.qza"),
            *("--i-sequences", genes.save(f"{folder}/genes.qza")),
            *("--i-taxonomy", taxonomy.save(f"{folder}/taxonomy.qza")),
        ]
        seconds, peak, _ = run_measured(command)
        size = Path(folder, "atlas.qza").stat().st_size / 1e6
    yield {"Simulated genes": f"{n_genes:,}", "Seconds": seconds, "GB": peak, "Atlas, MB": size}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--genes", type=int, default=400_000, help="the size of `build`")
    arguments = parser.parse_args()
    parts = {
        "fragments": fragments,
        "two-regions": two_regions,
        "names": names,
        "speed": speed,
        "build": lambda: build(arguments.genes),
    }
    for part in arguments.parts or parts:
        print_table(parts[part]())


if __name__ == "__main__":
    main()
