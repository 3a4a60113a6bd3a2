"""The page template, the chart kinds and taxonomy strings."""

import csv
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from browser import MARKUP, open_page
from q2_kmer_embed.explanation.taxonomy import split_ranks, taxon_labels
from q2_kmer_embed.reports import charts
from q2_kmer_embed.reports.figure import Figure, Pool, Switch
from q2_kmer_embed.reports.page import (
    Chart,
    Facts,
    Headline,
    Headlines,
    Note,
    Section,
    Table,
    shown,
    write_page,
    write_tsv,
)

LABELS = [*MARKUP, "001", "2020-01-01"]
VALUES = pd.Series([3.0, -1, 2, 10, 5, 4], pd.Index(LABELS, name="id"), name="value")


def chart(title, figure):
    return Chart(title, "How to read it.", figure, VALUES.to_frame())


def test_every_kind_of_block_keeps_text_and_works(tmp_path, rng):
    x, y = rng.normal(size=(2, 3600))
    labels = pd.Series([*LABELS, None, None] * 450, name=MARKUP[0])
    maps = {
        MARKUP[1]: charts.points(x, y, "x", "y", colouring=labels),
        "number": charts.points(x, y, "x", "y", colouring=pd.Series(x).where(x > 0)),
    }
    bars = {name: charts.bars(VALUES * n, "x") for n, name in enumerate(maps, 1)}
    labelled = {
        "bars": Switch("Show", bars),
        "lines": charts.lines(dict.fromkeys(LABELS, ([0, 1], [0, 1])), "x", "y"),
        "heatmap": charts.heatmap(VALUES.to_frame(), "x", "y", "z"),
        "histograms": charts.histograms(dict.fromkeys(LABELS, x), "x"),
        "boxes": charts.boxes({"all": dict.fromkeys(LABELS, x)}, "x", "y"),
        "own": Figure([{"type": "bar", "x": LABELS[::-1], "y": VALUES}]).marking("mean", y=4),
        "map": Switch("Show", maps),
    }
    blocks = [
        Headlines([Headline(MARKUP[0], MARKUP[1], MARKUP[3])]),
        Note(f"`{MARKUP[0]}` and an odd ` {MARKUP[1]}"),
        Facts({MARKUP[0]: MARKUP[1]}),
        Table("Table", "", VALUES.to_frame(), most=5),
        *(chart(title, figure) for title, figure in labelled.items()),
    ]
    write_page(tmp_path, MARKUP[1], MARKUP[0], [Section(MARKUP[1], blocks), Section("Empty", [])])

    with open_page(tmp_path, webgl=False) as page:
        assert page.tab.locator("b, i, #x").count() == 0
        assert "Empty" not in page.text and "The first 5 of 6 rows" in page.text
        assert f"{MARKUP[0]} and an odd ` {MARKUP[1]}" in page.text
        for name in labelled:
            assert set(LABELS) <= set(page.chart_text(name)), name
        assert "mean" in page.chart_text("own")
        assert page.tab.locator("#map .scatterlayer .point").count() == x.size
        drawn = {trace["name"]: trace["x"] for trace in page.traces("map")}
        np.testing.assert_allclose(drawn["001"], x[labels == "001"], rtol=1e-5)
        assert len(drawn["no value"]) == labels.isna().sum()

        assert page.options("Show") == list(maps)
        page.choose("Show", "number")
        assert page.traces("bars")[0]["x"] == (2 * VALUES).tolist()
        assert len(page.traces("map")[-1]["marker"]["color"]) == np.sum(x > 0)

        page.tab.click("#table th.number")
        page.wait()
        assert page.tab.locator("#table td:first-child").first.inner_text() == MARKUP[3]
        assert page.table("table")["value"].tolist() == VALUES.tolist()

        pictures = {}
        for kind in ("svg", "png"):
            name, pictures[kind] = page.download("bars", kind)
            assert name == f"bars_Show-number.{kind}"
        # plotly.js 2 exports a literal "&amp;" as "&".
        texts = ElementTree.fromstring(pictures["svg"]).itertext()
        assert {x.replace("&amp;", "&") for x in LABELS} <= {x.replace("&amp;", "&") for x in texts}
        assert pictures["png"].startswith(b"\x89PNG")


def test_downloads_hold_no_formula_and_keep_numbers(tmp_path):
    texts = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t=1", "-1", "a\tb\n=c", "é", "001"]
    frame = pd.DataFrame({"=n": -np.arange(1, 11) / 4, "text": texts}, pd.Index(texts, name="id"))
    write_tsv(frame, tmp_path / "table.tsv")
    with open(tmp_path / "table.tsv", encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    ids, numbers, cells = map(list, zip(*rows, strict=True))
    assert header == ["id", "'=n", "text"]
    assert ids == cells == ["'" + text for text in texts[:6]] + texts[6:]
    assert list(map(float, numbers)) == frame["=n"].tolist()


def test_a_menu_of_colourings_stores_the_points_once(rng):
    x, y = rng.normal(size=(2, 2000))
    names = [f"sample-{i}" for i in range(x.size)]

    def size(n):
        colourings = (pd.Series(rng.choice(list("abc"), x.size)) for _ in range(n))
        pool = Pool()
        options = {
            str(i): charts.points(x, y, "x", "y", names, c) for i, c in enumerate(colourings)
        }
        return len(json.dumps([pool.pack(Switch("Colour by", options)), pool.parts]))

    assert size(5) < 1.5 * size(1)


def test_eighteen_classes_differ_and_further_ones_are_counted():
    for style in (charts.marker_style, charts.line_style):
        assert len({str(style(i)) for i in range(18)}) == 18
    labels = pd.Series([f"c{i}" for i in range(21) for _ in range(i + 1)])
    split = charts.points(labels.index, labels.index, "", "", colouring=labels).traces[0]["split"]
    names = np.array([group["name"] for group in split["groups"]])[split["codes"]]
    assert names.tolist() == labels.replace(["c0", "c1", "c2"], "3 more").tolist()


@pytest.mark.parametrize(
    ("value", "text"),
    [(5909, "5,909"), (0.93124, "0.931"), (1e-5, "1e-05"), (np.nan, "–"), (np.True_, "yes")],
)
def test_values_are_shown_plainly(value, text):
    assert shown(value) == text


@pytest.mark.parametrize(
    ("lineage", "names"),
    [
        ("k__Bacteria; p__P; c__C; o__O; f__; g__G; s__iners", "Bacteria,P,C,O,,G,G iners"),
        ("d__Bacteria;p__P_A;c__C;o__O;f__F;g__G;s__G iners", "Bacteria,P_A,C,O,F,G,G iners"),
        (
            "d__Bacteria; p__P; c__C; o__O; f__F; g__uncultured; s__gut_metagenome",
            "Bacteria,P,C,O,F",
        ),
        ("D_0__Bacteria;D_1__P;D_2__uncultured bacterium", "Bacteria,P"),
        ("Bacteria;P;C;__;__", "Bacteria,P,C"),
        ("d__Eukaryota;k__Fungi;p__P;ks__Sub;g__G", "Eukaryota,Fungi,P,,,,G"),
        ("Unassigned", ""),
    ],
)
def test_taxonomy_styles(lineage, names):
    lineages = pd.Series({"full": "a;b;c;d;e;f;G g", "001": lineage})
    ranks = split_ranks(lineages, ["001", "full", "absent"])
    assert ",".join(ranks.loc["001"].fillna("")).rstrip(",") == names
    assert ranks.loc["absent"].isna().all()


def test_unnamed_taxa_take_their_ancestor():
    lineages = pd.Series({"a": "k__B; p__P; g__G", "b": "k__B; p__P; g__", "c": "Unassigned"})
    ranks = split_ranks(lineages, list("abc"))
    assert list(ranks) == ["domain", "phylum", "genus"]
    assert taxon_labels(ranks, "genus").tolist() == ["G", "P (phylum)", "Unassigned"]
    with pytest.raises(ValueError, match=r"none of the features \(such as c, d\)"):
        split_ranks(lineages, ["c", "d"])
