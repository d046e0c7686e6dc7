"""One server and one Chromium a run. A page fails on a console error or an outside request."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import nbformat
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
PATIENCE_S = 60
THUMB_PX = 16
expect.set_options(timeout=PATIENCE_S * 500)

_DRAWN = """() => document.documentElement.dataset.state === "live"
    && (window.Bokeh?.documents ?? []).every((doc) => doc.is_idle)"""
_SIGNATURE = "() => [document.querySelectorAll('*').length, window.Bokeh?.documents.length ?? 0]"
_SOURCES = """() => (window.Bokeh?.documents ?? []).flatMap((doc) => [...doc.all_models]
    .filter((model) => model.type === "GlyphRenderer" || model.type === "ColumnDataSource")
    .filter((model) => model.type === "ColumnDataSource" || model.name)
    .map((model) => ({
        name: model.name,
        renderer: model.type === "GlyphRenderer",
        json: JSON.stringify((model.data_source ?? model).data, (_, value) =>
            ArrayBuffer.isView(value) ? Array.from(value)
            : value instanceof Map ? Object.fromEntries(value)
            : typeof value === "number" && !isFinite(value) ? null : value),
    })))"""


def _column(values):
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        return values


def wait_until(check, timeout=PATIENCE_S / 2, sleep=time.sleep):
    """Call `check` until it neither fails an assertion nor gives False. Returns what it gives."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result is None or np.all(result), f"still {result!r} after {timeout} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        sleep(0.1)


class Tab:
    """A Playwright page (every method of one works here) that can read what is plotted."""

    def __init__(self, page, origin):
        self.page, self.problems = page, []
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on(
            "pageerror", lambda error: self.problems.append(f"exception: {error.stack or error}")
        )
        page.on("console", self._check_message)
        page.on("request", lambda request: self._check_address(request.url, origin))
        page.on("websocket", lambda socket: self._check_address(socket.url, origin))

    def __getattr__(self, name):
        return getattr(self.page, name)

    def _check_message(self, message):
        if message.type == "error":
            self.problems.append(f"console: {message.text} ({message.location['url']})")

    def _check_address(self, url, origin):
        if not url.startswith(("blob:", "data:")) and urlsplit(url).netloc != origin:
            self.problems.append(f"outside request: {url}")

    def wait_live(self):
        """Wait until the kernel is connected and the widgets and plots have stopped appearing."""
        before = None
        while True:
            self.page.wait_for_function(_DRAWN, polling=100)
            now = self.page.evaluate(_SIGNATURE)
            if now == before:
                return self
            before = now
            self.page.wait_for_timeout(400)

    def reload(self):
        self.page.reload()
        return self.wait_live()

    def open_folds(self):
        """Open every "Going deeper" from the keyboard, and wait for what is inside."""
        closed = self.page.locator(".rb-deeper:not([open]) > summary")
        while closed.count():
            heading = closed.first.element_handle()
            heading.press("Enter")
            self.page.wait_for_function(
                "heading => ['ready', 'error'].includes(heading.parentElement.dataset.state)",
                arg=heading,
            )
        return self.wait_live()

    def type_in(self, box, text, then="Enter"):
        """Click a box and type over what it holds, key by key. `then` is the last key, or None."""
        box.click()
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.press("Backspace")
        self.page.keyboard.type(str(text))
        expect(box).to_have_value(str(text))
        if then:
            self.page.keyboard.press(then)

    def drag_to(self, slider, value):
        """Drag a linear slider's thumb towards `value`, and settle it with the arrow keys."""
        slider.hover()
        low, high, step = (float(slider.get_attribute(name)) for name in ("min", "max", "step"))
        track = slider.bounding_box()

        def place(number):
            along = (number - low) / (high - low) * (track["width"] - THUMB_PX)
            return track["x"] + THUMB_PX / 2 + along, track["y"] + track["height"] / 2

        self.page.mouse.move(*place(float(slider.input_value())))
        self.page.mouse.down()
        self.page.mouse.move(*place(value), steps=3)
        self.page.mouse.up()
        steps_left = round((value - float(slider.input_value())) / step)
        for _ in range(abs(steps_left)):
            self.page.keyboard.press("ArrowRight" if steps_left > 0 else "ArrowLeft")
        assert float(slider.input_value()) == pytest.approx(value)

    def drop(self, target, *paths):
        """Drag files or folders from outside the window, which only Chromium's protocol can do."""
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        place = {"x": box["x"] + 10, "y": box["y"] + box["height"] / 2}
        dragged = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
        browser = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": step, "data": dragged, **place})

    def sources(self, name=None):
        """The data in BokehJS, as {column: array}: of every source, or of those so named."""
        found = self.page.evaluate(_SOURCES)
        found = [each for each in found if (each["name"] == name if name else not each["renderer"])]
        return [
            {key: _column(values) for key, values in json.loads(each["json"]).items()}
            for each in found
        ]

    def plotted(self, name, index=0):
        """The columns of the source or glyph with this `name=`, once it is on the page."""
        self.until(lambda: len(self.sources(name)) > index)
        return self.sources(name)[index]

    def until(self, check, timeout=PATIENCE_S / 2):
        return wait_until(
            check, timeout, sleep=lambda seconds: self.page.wait_for_timeout(seconds * 1000)
        )

    @property
    def kernel_id(self):
        return json.loads(self.page.locator("#jupyter-config-data").text_content())["kernelId"]


@contextmanager
def running_server(*arguments, cwd=None):
    command = [
        sys.executable,
        "-Pm",
        "rbitlab",
        "serve",
        "--no-browser",
        "--port",
        "0",
        *map(str, arguments),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd) as process:

        def kernels():
            children = psutil.Process(process.pid).children()
            forked = [kernel for child in children for kernel in child.children()]
            return forked if sys.platform == "linux" else children

        try:
            link = re.search(r"http\S+", process.stdout.readline())
            assert link, "the server did not start"
            yield SimpleNamespace(
                link=link[0], url=link[0].split("?")[0], process=process, kernels=kernels
            )
        finally:
            process.terminate()


@contextmanager
def running_chromium():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    with sync_playwright() as playwright:
        # Nothing leaves this computer. room.test is loopback, by a name that is not trusted.
        hosts = "--host-resolver-rules=MAP room.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[hosts, "--no-proxy-server"])


@pytest.fixture(scope="session")
def chromium():
    with running_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(chromium):
    with running_server() as running:
        yield running


@pytest.fixture(scope="session")
def start_server():
    """`with start_server(folder, "--token", "x") as server:` gives a test a server of its own."""
    return running_server


@pytest.fixture(scope="session")
def small_site(tmp_path_factory):
    """A folder of two small notebooks, one broken, beside files that no visitor may read."""
    folder = tmp_path_factory.mktemp("site")
    code, markdown = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    doubler = """import ipywidgets, os, sys  # PRIVATE
box, label = ipywidgets.IntText(description="Number"), ipywidgets.Label()
box.observe(lambda change: setattr(label, "value", f"Twice is {2 * change.new}"), "value")
print(sys.executable, "threads", os.environ["OPENBLAS_NUM_THREADS"], "pid", os.getpid())
ipywidgets.VBox([box, label])"""
    lab_only = code("print('For JupyterLab')", metadata={"tags": ["lab-only"]})
    for name, title, cells in [
        ("1_double", "Doubling", [markdown(r"# Doubling $\alpha$"), lab_only, code(doubler)]),
        (
            "2_broken",
            "<script>alert(1)</script>",
            [markdown("# Broken"), code("raise OSError('PRIVATE')")],
        ),
    ]:
        about = {"rbitlab": {"title": title, "summary": f"About {title}", "minutes": 5}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata=about), folder / f"{name}.ipynb"
        )
    for name in ("grades.csv", "figure.svg", "../outside.txt"):
        (folder / name).write_text("PRIVATE")
    return folder


@pytest.fixture(scope="session")
def until():
    return wait_until


@contextmanager
def _opener(chromium, request):
    tabs = []
    with ExitStack() as contexts:

        def open_page(name, query="", *, phone=False, server=None, live=True, before=None):
            """Open a notebook by name, or a URL, as a new visitor. `before(page)` runs first."""
            url = name
            if not name.startswith(("http", "file:")):
                url = (
                    f"{(server or request.getfixturevalue('server')).url}voila/render/{name}.ipynb"
                )
            context = chromium.new_context(viewport=PHONE if phone else DESKTOP, has_touch=phone)
            tab = Tab(contexts.enter_context(context).new_page(), urlsplit(url).netloc)
            tabs.append(tab)
            if before:
                before(tab.page)
            response = tab.goto(url + (f"?{query.lstrip('?')}" if query else ""))
            assert response.ok or not live, f"{url} answers {response.status}"
            return tab.wait_live() if live else tab

        yield open_page
        problems = [problem for tab in tabs for problem in tab.problems]
        for tab in tabs:
            if not tab.is_closed():
                tab.goto("about:blank")  # leaving stops the kernel
    assert not problems, "\n".join(problems)


@pytest.fixture
def open_page(chromium, request):
    with _opener(chromium, request) as opener:
        yield opener


@pytest.fixture(scope="module")
def open_page_for_module(chromium, request):
    """`open_page`, for a page that several tests share."""
    with _opener(chromium, request) as opener:
        yield opener


class AnalyzePage:
    """Analyze your study, as a visitor uses it. `tab` is the page itself."""

    def __init__(self, tab):
        self.tab = tab

    def card(self, name):
        """One of data, verdict, parameters, pooled, check, times and methods."""
        return self.tab.locator(f".rb-explorer[data-name=analysis_{name}]")

    def upload(self, *files):
        """Paths, or (name, bytes) pairs. Returns once the page has read them, or has a question."""
        given = [
            {"name": f[0], "mimeType": "text/csv", "buffer": f[1]} if isinstance(f, tuple) else f
            for f in files
        ]
        data = self.card("data")
        if data.get_by_role("button", name="Remove").is_visible():
            data.get_by_role("button", name="Remove").click()
        expect(data.locator(".rb-html")).to_contain_text(re.compile("simulated", re.I))
        data.locator("input[type=file]").set_input_files(given)
        expect(data.locator(".rb-html")).not_to_contain_text(re.compile(r"In truth|Simulated from"))
        expect(data).to_have_attribute("data-state", "ready")
        return self

    def verdict(self):
        """The verdict's heading and its reason."""
        card = self.card("verdict")
        sample = not self.card("data").get_by_role("button", name="Remove").is_visible()
        kicker = card.locator(".rb-kicker").filter(
            **{"has_text" if sample else "has_not_text": "Simulated data"}
        )
        kicker.wait_for()
        expect(card).to_have_attribute("data-state", "ready")
        return card.locator("h2").inner_text(), card.locator(".rb-lead").inner_text()

    def download(self, name, card="verdict"):
        """The bytes of report.html, estimates.csv or trials.csv, or of "figure 1" of a card."""
        with self.tab.expect_download() as started:
            self.card(card).get_by_role("button", name=name).click()
        return started.value.path().read_bytes()


@pytest.fixture
def open_analysis(open_page):
    """`open_analysis().upload(path, ...).verdict()`"""
    return lambda **options: AnalyzePage(open_page("analyze", **options))
