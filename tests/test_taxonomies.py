"""Taxonomies in the styles that databases and classifiers write."""

import numpy as np
import pandas as pd
import pytest

from q2_kmer_embed.explanation.taxonomy import main_rank, require_taxa, split_ranks, taxon_labels

SEVEN = ["domain", "phylum", "class", "order", "family", "genus", "species"]
PR2_4 = ["domain", "supergroup", "division", *SEVEN[2:]]
PR2_5 = ["domain", "supergroup", "division", "subdivision", *SEVEN[2:]]
EIGHT = ["domain", "kingdom", *SEVEN[1:]]
LEVELS = [f"level {number}" for number in range(1, 16)]


def ranks_of(*lineages):
    ids = [f"f{i}" for i in range(len(lineages))]
    return split_ranks(pd.Series(lineages, ids), ids)


def random_lineages(rng, ranks):
    """Names from the top down to a random depth; the first lineage is whole."""
    tops = {"domain": ["Eukaryota"], "kingdom": ["Fungi", "Metazoa"], "supergroup": ["TSAR"]}
    endings = {"order": "ales", "family": "aceae"}
    for depth in [len(ranks), *rng.integers(1, len(ranks) + 1, 30)]:
        names = []
        for rank in ranks[:depth]:
            word = "".join(rng.choice(list("bdgklmprt"), 4)) + endings.get(rank, "us")
            name = f"{names[-1]}_{word}" if rank == "species" else word.capitalize()
            names.append(str(rng.choice(tops.get(rank, [name]))))
        yield names


def style(ranks, prefixes="", separator=";", filler=None, form="{}", end=""):
    """`filler` is what a rank without a name is given, where the style does not stop there."""

    def write(names, rng):
        missing = range(1, len(ranks) - len(names) + 1) if filler is not None else []
        texts = [*names, *(filler.format(names[-1], x="X" * n) for n in missing)]
        marks = prefixes.split() or [""] * len(ranks)
        parts = zip(marks, texts, strict=False)
        return separator.join(m + form.format(x, rng.integers(101)) for m, x in parts) + end

    return ranks, write


GREENGENES = "k__ p__ c__ o__ f__ g__ s__"
STYLES = {
    "Greengenes": style(SEVEN, GREENGENES, "; ", ""),
    "GTDB": style(SEVEN, "d__ p__ c__ o__ f__ g__ s__"),
    "MetaPhlAn": style(SEVEN, GREENGENES, "|"),
    "UNITE": style(SEVEN, GREENGENES, filler="{}_gen_Incertae_sedis"),
    "one underscore": style(SEVEN, "k_ p_ c_ o_ f_ g_ s_", filler=""),
    "plain": style(SEVEN),
    "DADA2": style(SEVEN, filler="NA"),
    "collapsed": style(SEVEN, filler="__"),
    "mothur": style(SEVEN, filler="{}_unclassified", form="{}({})", end=";"),
    "mothur with RDP": style(SEVEN, filler="unclassified", form='"{}"({})', end=";"),
    "mothur with SILVA": style(SEVEN, filler="{}_ge", end=";"),
    "SINTAX": style(SEVEN, "d: p: c: o: f: g: s:", ","),
    "SINTAX with confidences": style(SEVEN, "d: p: c: o: f: g: s:", ",", form="{}(0.{})"),
    "PR2 4": style(PR2_4, filler="{}_{x}", end=";"),
    "PR2 5": style(PR2_5),
    "PR2 5 from RESCRIPt": style(PR2_5, "d__ sgr__ dv__ dvs__ c__ o__ f__ g__ s__"),
    "with kingdoms": style(EIGHT),
    "with prefixed kingdoms": style(EIGHT, "d__ " + GREENGENES),
    "SILVA 132": style(LEVELS, " ".join(f"D_{i}__" for i in range(15)), filler=""),
    "unknown prefixes": style(LEVELS[:5], "L1__ L2__ L3__ L4__ L5__"),
    "NCBI": style(LEVELS[:12], separator="; "),
}


@pytest.mark.parametrize("name", STYLES)
def test_a_taxonomy_reads_back_from_each_style(name):
    ranks, write = STYLES[name]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        taxa = list(random_lineages(rng, ranks))
        found = ranks_of(*(write(names, rng) for names in taxa), "Unassigned")
        assert list(found) == ranks
        assert [row.dropna().tolist() for _, row in found.iterrows()] == [*taxa, []]


@pytest.mark.parametrize(
    "name",
    [
        *("NA", "nan", "", "Aaceae_unclassified", "unclassified_Aaceae", "Aaceae_X", "Aaceae_sp."),
        *("Fungi_gen_Incertae_sedis", "Fungi_sp", "uncultured bacterium", "Aaceae Family"),
        "genus_Aaceae_95227",
    ],
)
def test_a_placeholder_counts_under_its_ancestor(name):
    ranks = ranks_of(f"Bacteria;P;C;Aales;Aaceae;{name}", "Bacteria;P;C;Bales;Baceae;B")
    assert taxon_labels(ranks, "genus").tolist() == ["Aaceae (family)", "B"]


@pytest.mark.parametrize(
    "name",
    [
        "Group(MHVG)",
        "Clade(1)",
        "Clostridium_X",
        "Nannocystis",
        "Corynebacterium",
        "A, B",
        "B:plas",
    ],
)
def test_a_real_name_is_kept_whole(name):
    ranks = ranks_of(f"Bacteria;P;C;O;F;{name}", "Bacteria;P")
    assert ranks["genus"].tolist() == [name, None]


def test_confidences_do_not_split_a_genus():
    lineage = "Bacteria(100);P(100);C(100);O(100);F(100);{};"
    ranks = ranks_of(*map(lineage.format, ["Blautia(100)", "Blautia(97)", "Group(MHVG)(80)"]))
    assert ranks["genus"].tolist() == ["Blautia", "Blautia", "Group(MHVG)"]


@pytest.mark.parametrize(
    ("lineage", "names"),
    [
        ("k__B;xx__X;c__C;zz__Z;f__F", {"domain": "B", "class": "C", "family": "F"}),
        ("k:Eukaryota,d:TSAR,g:G", {"domain": "Eukaryota", "supergroup": "TSAR", "genus": "G"}),
        ("f__F;g__G;s__iners;f__forma", {"family": "F", "genus": "G", "species": "G iners"}),
        ("Root;Bacteria;Firmicutes", {"domain": "Bacteria", "phylum": "Firmicutes"}),
        ("Clostridia;Eubacteriales", {"level 1": "Clostridia", "level 2": "Eubacteriales"}),
        ("Blautia", {"level 1": "Blautia"}),
        ("D_0__Eukaryota;D_1__SAR", {"level 1": "Eukaryota", "level 2": "SAR"}),
    ],
)
def test_no_name_is_put_at_a_rank_by_guessing(lineage, names):
    assert ranks_of(lineage).iloc[0].to_dict() == names


def test_the_whole_file_decides_the_ranks():
    whole = "Eukaryota;TSAR;Alveolata;Dino;Dinophyceae;Peridiniales;Aaceae;Alpha;Alpha_beta"
    lineages = pd.Series({"short": whole.rsplit(";", 3)[0], "whole": whole})
    assert split_ranks(lineages, ["short"]).iloc[0, -2:].to_dict() == {
        "class": "Dinophyceae",
        "order": "Peridiniales",
    }
    assert ranks_of(whole.rsplit(";", 1)[0]).iloc[0]["genus"] == "Alpha"


def test_the_main_rank():
    assert main_rank(ranks_of("k__B;g__G;s__s")) == "genus"
    assert main_rank(ranks_of("k__B;f__F")) == "family"
    assert main_rank(ranks_of("a;b;c;d;e;f;g;h;i;j", "a;b;x", "a;y")) == "level 3"


def test_a_taxonomy_of_other_ids_is_explained():
    lineages = pd.Series({"Otu1;size=9;": "k__B", "Otu2": "Unassigned"})
    with pytest.raises(ValueError, match=r"annotation.*'Otu1' and 'Otu1;size=9;'"):
        require_taxa(lineages, ["Otu1", "Otu2"])
    with pytest.raises(ValueError, match="a name for none of the features"):
        require_taxa(lineages, ["Otu2"])
