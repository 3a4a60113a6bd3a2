"""Pages in headless Chromium with the network off.

    with open_page(visualization) as page:      # or the folder that holds index.html
        page.choose("Colour by", "site")
        assert "gut" in page.chart_text("map")  # a chart is named by its title, in kebab case
        assert "S12" in page.hover("map", x, y)  # the label at these coordinates

Leaving the block fails the test if the page logged an error or asked for anything remote.
"""

import atexit
import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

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
    """`tab` is Playwright's page or iframe, for anything that the methods here do not cover."""

    def __init__(self, window, folder, frame=None):
        self.window, self.tab, self.folder = window, frame or window, folder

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

    def chosen(self, label):
        return self._menu(label).locator("option:checked").text_content()

    def go(self, steps):
        """Press Back (-1) or Forward (1)."""
        self.tab.evaluate(
            "steps => new Promise(done => {"
            "  addEventListener('hashchange', () => done(), {once: true}); history.go(steps); })",
            steps,
        )
        self.wait()

    def reload(self):
        self.window.reload()
        self.wait()

    def search(self, text):
        """What the page then lists as found."""
        self.tab.fill("nav input", text)
        self.tab.press("nav input", "Enter")
        self.wait()
        return self.tab.locator(".found > *").all_text_contents()

    def _pixel(self, chart, x, y):
        area = self.tab.locator(f"#{chart} .nsewdrag")
        area.evaluate("area => area.scrollIntoView({block: 'center'})")
        left, top = self.tab.eval_on_selector(
            f"#{chart} .plot",
            "({_fullLayout: l}, [x, y]) => [l.xaxis.d2p(x), l.yaxis.d2p(y)]",
            [x, y],
        )
        box = area.bounding_box()
        return box["x"] + left, box["y"] + top

    def hover(self, chart, x, y):
        """The lines of the label that shows with the pointer at these coordinates."""
        place = self._pixel(chart, x, y)
        self.window.mouse.move(0, 0)
        label = self.tab.locator(f"#{chart} .hovertext")
        label.wait_for(state="detached")
        self.window.mouse.move(*place)
        label.wait_for()
        return label.locator("text:not(:has(.line)), .line").all_text_contents()

    def pin(self, chart, x, y):
        """Click at these coordinates, and give the label that is pinned."""
        self.hover(chart, x, y)
        self.window.mouse.click(*self._pixel(chart, x, y))
        return self.tab.locator(f"#{chart} .pins span").last.inner_text()

    def zoom(self, chart, corner, opposite):
        start, end = self._pixel(chart, *corner), self._pixel(chart, *opposite)
        self.window.mouse.move(*start)
        self.window.mouse.down()
        self.window.mouse.move(*end, steps=3)
        self.window.mouse.up()
        self.tab.wait_for_selector(f"#{chart} .zoombox", state="detached")

    def view(self, chart):
        """The ranges of the two axes."""
        script = "({_fullLayout: l}) => [...l.xaxis.range, ...l.yaxis.range]"
        return self.tab.eval_on_selector(f"#{chart} .plot", script)

    def copied(self, button):
        """Press a button, and give what can then be pasted."""
        self.tab.click(button)
        self.tab.evaluate("document.body.append(document.createElement('textarea'))")
        self.tab.press("textarea", "ControlOrMeta+v")
        return self.tab.eval_on_selector("textarea", "box => (box.remove(), box.value)")

    def download(self, name, kind):
        """The name and the bytes of the file that a block's button gives."""
        with self.window.expect_download() as download:
            self.tab.click(f"#{name} [data-format={kind}]")
        return download.value.suggested_filename, download.value.path().read_bytes()

    def table(self, name):
        """All the data that a chart or a table offers for download."""
        link = self.tab.get_attribute(f"#{name} .downloads a", "href")
        return pd.read_csv(self.folder / link, sep="\t", keep_default_na=False, na_values=[""])

    def screenshot(self, path, selector=None):
        if selector:
            self.tab.locator(selector).screenshot(path=path, style="nav { display: none }")
        else:
            self.tab.evaluate("scrollTo(0, 0)")
            self.window.screenshot(path=path, full_page=True)


def _frame(window, folder, fragment):
    """The page in an iframe, as in QIIME 2 View. Playwright answers every request itself."""

    def answer(route):
        name = urlsplit(route.request.url).path.lstrip("/")
        if name:
            route.fulfill(path=folder / name)
        else:
            frame = f'<iframe src="index.html{fragment}" width="100%" height="860"></iframe>'
            route.fulfill(body=f'<link rel="icon" href="data:,">{frame}', content_type="text/html")

    window.route("**/*", answer)
    window.goto("http://viewer.invalid/")
    return window.frames[1]


@contextmanager
def open_page(source, webgl=True, fragment="", framed=False, width=1240):
    problems = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        _browser().new_context(offline=True, viewport={"width": width, "height": 900}) as context,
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
        folder = Path(source).resolve()
        if framed:
            page = OpenPage(tab, folder, _frame(tab, folder, fragment))
        else:
            tab.goto((folder / "index.html").as_uri() + fragment)
            page = OpenPage(tab, folder)
        assert not problems, problems
        page.wait()
        yield page
    assert not problems, problems
