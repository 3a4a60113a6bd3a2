"""Pages in headless Chromium with the network off.

    with open_page(visualization) as page:      # or the folder that holds index.html
        page.choose("Colour by", "site")
        assert "gut" in page.chart_text("map")  # a chart is named by its title, in kebab case

Leaving the block fails the test if the page logged an error or asked for anything remote.
"""

import atexit
import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

# Labels that plotly, a browser or a spreadsheet would act on if they did not stay text.
MARKUP = ["<b>bold</b>", '</script><i id="x">', "=1+1", 'it\'s "a" &amp; %{x}']


@cache
def _browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("chromium is absent")
    driver = playwright.sync_playwright().start()
    atexit.register(driver.stop)
    return driver.chromium.launch(executable_path=program)


class OpenPage:
    """`tab` is Playwright's page, for anything that the methods here do not cover."""

    def __init__(self, tab, folder):
        self.tab, self.folder = tab, folder

    def wait(self):
        """Wait until every chart has drawn something."""
        self.tab.wait_for_selector("body[aria-busy=false]", state="attached")
        blank = self.tab.eval_on_selector_all(
            "figure.chart",
            "all => all.filter(f => !f.querySelector('.plot').data?.length).map(f => f.id)",
        )
        assert not blank, f"These charts did not draw: {blank}"

    @property
    def text(self):
        return self.tab.inner_text("body")

    @property
    def charts(self):
        return self.tab.eval_on_selector_all("figure.chart", "all => all.map(f => f.id)")

    def chart_text(self, chart):
        """Every label that a chart shows."""
        return self.tab.locator(f"#{chart} .plot text").all_text_contents()

    def traces(self, chart):
        return self.tab.eval_on_selector(f"#{chart} .plot", "plot => plot.data")

    def _menu(self, label):
        return self.tab.locator(f".menus label:text-is('{label}') select").first

    def options(self, label):
        return self._menu(label).locator("option").all_text_contents()

    def choose(self, label, option):
        """Pick an option in the first menu with this label."""
        self._menu(label).select_option(option)
        self.wait()

    def table(self, name):
        """The data that a chart or a table offers for download."""
        link = self.tab.get_attribute(f"#{name} .downloads a", "href")
        return pd.read_csv(self.folder / link, sep="\t", keep_default_na=False, na_values=[""])

    def screenshot(self, path, selector=None):
        if selector:
            self.tab.locator(selector).screenshot(path=path, style="nav { display: none }")
        else:
            self.tab.evaluate("scrollTo(0, 0)")
            self.tab.screenshot(path=path, full_page=True)


@contextmanager
def open_page(source, webgl=True):
    problems = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        _browser().new_context(offline=True, viewport={"width": 1240, "height": 900}) as context,
    ):
        if hasattr(source, "export_data"):
            source.export_data(scratch)
            source = scratch
        tab = context.new_page()
        tab.set_default_timeout(120_000)
        tab.on("console", lambda log: log.type == "error" and problems.append(log.text))
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on("requestfailed", lambda request: problems.append(request.url))
        if not webgl:
            tab.add_init_script(
                "const original = HTMLCanvasElement.prototype.getContext;"
                "HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {"
                "  return kind.includes('webgl') ? null : original.call(this, kind, ...rest); };"
            )
        tab.goto((Path(source) / "index.html").resolve().as_uri())
        assert not problems, problems
        page = OpenPage(tab, Path(source))
        page.wait()
        yield page
    assert not problems, problems
