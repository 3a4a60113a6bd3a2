"""What every page does for its reader: search, pins, menus, history and downloads."""

import io
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from browser import MARKUP, open_page
from q2_kmer_embed.reports import charts, maps
from q2_kmer_embed.reports.figure import Switch
from q2_kmer_embed.reports.glossary import glossary
from q2_kmer_embed.reports.page import Chart, Dna, Link, Row, Section, Table, write_page

SVG = "{http://www.w3.org/2000/svg}"
LONG = "Lachnospiraceae, uncultured and of uncertain placement in every database, group "
SAMPLES = ["S1", "S12", *MARKUP, "../a b#c&d=é"]
# A grid of 10 by 6, in which 18 genera have three points and six genera have one.
PLACES = pd.DataFrame(
    {"x": np.arange(60) % 10, "y": np.arange(60) // 10},
    pd.Index([*(f"p{i}" for i in range(59)), MARKUP[3]], name="id"),
)
COLOURINGS = pd.DataFrame(
    {
        "genus": [*(f"{LONG}{i // 3}" for i in range(54)), *(f"rare{i}" for i in range(6))],
        "site": ["gut", "skin", None] * 20,
    },
    PLACES.index,
)
READS = [3, np.nan, 1, 2, -5, 900, 4]
SHARES = pd.DataFrame([[0, 0.5], [1, np.nan]], ["a", "b"], ["c", "d"])


def effects(size):
    values = pd.Series([size, -1.0], ["Blautia", LONG])
    return charts.sided_bars(values, ["ill", "well"], "Effect", (values - 0.5, values + 0.25))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    menu = Switch(
        "Sample",
        {name: effects(size) for size, name in enumerate(SAMPLES, 1)},
        {name: f"{name}: ill" for name in SAMPLES},
    )
    sizes = pd.DataFrame({"sample-id": SAMPLES, "effect": range(1, 8)})
    listed = {
        "id": [Link(name, {"Sample": name}) for name in SAMPLES],
        "reads": READS,
        "DNA": [Dna("ACGT" * 20 * n, f"{name}\nx") for n, name in enumerate(SAMPLES, 1)],
    }
    boxes = charts.boxes({"one": {"low": range(101)}, "two": {"low": [1, 2]}}, "x", "y")
    sections = [
        Section("Samples", [Table("Samples", "", pd.DataFrame(listed), most=3)]),
        Section(
            "Charts",
            [
                Chart("Map", "", maps.coloured(PLACES, COLOURINGS), PLACES.join(COLOURINGS)),
                Row([Chart("Effects", "", menu, sizes), Chart("Boxes", "", boxes, sizes)]),
            ],
        ),
        Section("More", [Chart("Cells", "", charts.heatmap(SHARES, "", "", "", SHARES), SHARES)]),
    ]
    folder = tmp_path_factory.mktemp("page")
    write_page(folder, "Page", "", sections)
    return folder


@pytest.fixture(scope="module")
def window(folder):
    with open_page(folder, width=1024) as page:
        yield page


@pytest.fixture
def page(window):
    """One window for all tests, with its menus and search reset."""
    window.tab.evaluate("location.hash = 'start'; dispatchEvent(new Event('hashchange'))")
    window.wait()
    return window


def tsv(content):
    return pd.read_csv(io.BytesIO(content), sep="\t")


def sample_shown(page):
    """The sample that the menu, the chart and its download agree on."""
    size = page.traces("effects")[0]["x"][0]
    assert page.chosen("Sample") == f"{SAMPLES[size - 1]}: ill"
    assert tsv(page.download("effects", "tsv")[1])["effect"].tolist() == [size]
    return SAMPLES[size - 1]


def test_hover_names_what_is_under_the_pointer(page):
    assert {"p56", "rare2"} <= set(page.hover("map", 6, 5))
    assert {"p4", f"{LONG}1"} <= set(page.hover("map", 4, 0))
    assert set(page.hover("effects", -0.3, 1)) == {f"{LONG}: -1 (-1.5 to -0.75)", "well"}
    assert {"one", "low", "5th to 95th percentile 5 to 95"} <= set(page.hover("boxes", -0.2, 40))


def test_a_click_pins_a_label_whose_id_can_be_copied(page):
    assert page.pin("map", 9, 5) == f"{MARKUP[3]} · x: 9 · y: 5 · rare5"
    page.choose("Colour by", "site")
    assert page.copied("#map .pins .copy") == MARKUP[3]
    page.tab.click("#map .pins [aria-label=Unpin]")
    assert page.tab.locator("#map .pins li").count() == 0


def test_search_finds_points_bars_rows_and_options(page):
    page.choose("Colour by", "site")
    assert page.search("RARE2") == ["Map: 1"]
    rings = page.traces("map")[-1]
    assert (rings["x"], rings["y"]) == ([6], [5])
    assert page.search("blaut") == ["Effects: 1"]
    assert page.search("S1") == ["Sample: S1: ill", "Samples: 1"]
    assert page.search("<b>") == [f"Sample: {MARKUP[0]}: ill", "Samples: 1"]
    assert page.download("samples", "fasta")[1].decode() == f">{MARKUP[0]} x\n{'ACGT' * 60}\n"
    page.tab.locator(".found button").first.click()
    page.wait()
    assert sample_shown(page) == MARKUP[0]
    assert page.search("<i>") == ["Nothing that this page shows matches “<i>”."]
    assert page.tab.locator("b, i").count() == 0


def test_menus_agree_with_charts_after_back_forward_and_reload(page):
    page.choose("Sample", SAMPLES[-1])
    page.tab.click("nav a:text('More')")
    page.tab.click("#samples a:text('S12')")
    page.wait()
    assert sample_shown(page) == "S12"
    assert 0 <= page.tab.locator("#effects").bounding_box()["y"] < 450
    page.go(-1)
    assert sample_shown(page) == SAMPLES[-1]
    page.reload()
    assert sample_shown(page) == SAMPLES[-1]
    assert page.download("effects", "tsv")[0] == "effects_Sample-a-b-c-d-é-ill.tsv"
    page.go(1)
    assert sample_shown(page) == "S12"


def test_a_link_opens_on_its_choice_inside_an_iframe(folder):
    fragment = "#" + urlencode({"Sample": MARKUP[1], "Colour by": MARKUP[0]})
    with open_page(folder, webgl=False, fragment=fragment, framed=True) as page:
        assert sample_shown(page) == MARKUP[1]
        assert f"“{MARKUP[0]}” is not in this chart, which shows “genus”" in page.text
        page.choose("Sample", "S12")
        page.go(-1)
        assert sample_shown(page) == MARKUP[1]
        assert page.copied("#samples .copy >> nth=1") == "ACGT" * 40
        assert page.download("map", "png")[1].startswith(b"\x89PNG")


def test_a_shortened_table_sorts_all_its_rows(page):
    for expected in (["900", "4.000", "3.000"], ["-5.000", "1.000", "2.000"]):
        page.tab.click("#samples th.number")
        page.wait()
        assert page.tab.locator("#samples td.number").all_inner_texts() == expected
    assert page.table("samples")["id"][1] == "S12"
    fasta = page.download("samples", "fasta")[1].decode()
    stored = (page.folder / "tables" / "samples.fasta").read_text(encoding="utf-8")
    assert sorted(fasta.splitlines()) == sorted(stored.splitlines())
    assert len(stored.splitlines()) == 2 * len(SAMPLES)


def test_a_heatmap_is_saved_as_vectors(page):
    picture = ElementTree.fromstring(page.download("cells", "svg")[1])
    assert picture.find(f".//{SVG}image") is None and "null" not in picture.itertext()
    empty, half, full = picture.find(f".//{SVG}g[@class='cells']")
    assert empty.get("y") == half.get("y") and empty.get("x") == full.get("x")
    assert float(empty.get("y")) < float(full.get("y"))
    reds = [int(cell.get("fill")[4:].split(",")[0]) for cell in (empty, half, full)]
    assert reds == pytest.approx([0xF7, (0xF7 + 0x82) / 2, 0x82], abs=2)


def test_long_labels_leave_room_for_the_plot_and_all_of_the_legend(page):
    assert len(set(page.tab.locator("#map .legendtext").all_text_contents())) == 19
    for chart in ("map", "effects"):
        plot, area, legend = (
            page.tab.locator(f"#{chart} {part}").bounding_box()
            for part in (".plot", ".nsewdrag", ".legend .bg")
        )
        assert area["width"] > 450
        assert legend["y"] >= plot["y"]
        for entry in page.tab.locator(f"#{chart} .legendtext").all():
            box = entry.bounding_box()
            assert box["y"] + box["height"] <= legend["y"] + legend["height"]
            assert box["x"] + box["width"] <= plot["x"] + plot["width"]


def test_the_view_survives_and_downloads_hold_what_it_shows(page):
    page.choose("Colour by", "site")
    whole = page.view("map")
    page.tab.locator("#map .legendtoggle").first.dblclick()
    page.tab.wait_for_function("document.querySelector('#map .plot').data.some(isHidden)")
    assert page.view("map") == whole
    name, content = page.download("map", "tsv")
    assert name == "map_Colour-by-site_Only-gut.tsv"
    assert tsv(content)["site"].tolist() == ["gut"] * 20

    page.zoom("map", (1.5, 0.5), (4.5, 2.5))
    view = page.view("map")
    assert view == pytest.approx([1.5, 4.5, 0.5, 2.5], abs=0.05)
    page.choose("Colour by", "genus")
    assert page.view("map") == view
    shown = tsv(page.download("map", "tsv")[1])
    assert list(shown) == ["id", "x", "y", "genus"]
    assert shown["id"].tolist() == ["p12", "p13", "p14", "p22", "p23", "p24"]
    name, content = page.download("map", "svg")
    assert name == "map_Colour-by-genus_Zoomed.svg"
    assert {"Map", "Colour by: genus; Zoomed"} <= set(ElementTree.fromstring(content).itertext())

    page.tab.dblclick("#map .nsewdrag", position={"x": 5, "y": 5}, force=True)
    page.tab.wait_for_function("document.querySelector('#map .plot').layout.xaxis.autorange")
    assert page.download("map", "tsv")[0] == "map_Colour-by-genus.tsv"


def test_computed_features_are_explained_by_an_example():
    frame = pd.DataFrame({"feature": ["mi_TTA", "mi_A", "ratio_T_ATG", None], "dim_86": 1.0})
    text = glossary(frame)
    assert "between TTA and" in text and "ATG follows T," in text and "coordinate 86" in text
    assert "mi_A" not in text and not glossary(PLACES.reset_index())
