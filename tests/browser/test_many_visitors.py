"""What a server does only once, however many visit it."""

import gzip
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import nbformat
import psutil
import pytest
from playwright.sync_api import expect

forked = pytest.mark.skipif(sys.platform != "linux", reason="only forked kernels share results")

WORDS = """
import ipywidgets
import numpy as np
from rbitlab.plots import View
from rbitlab.widgets import deeper, explore

class Words(View):
    def sentence(self, result):
        return str(result)
"""
COUNTED = """
from functools import cache
from pathlib import Path

GREETING = "Hello"
remembered = cache(lambda: [])

def greet(times=1):
    with Path({log!r}).open("a") as log:
        log.write("ran ")
    return " ".join([GREETING] * times + remembered())

box = ipywidgets.Text(description="Secret", continuous_update=False)
box.observe(lambda change: remembered().append(change.new), "value")
presets = dict(Twice=dict(times=2), Thrice=dict(times=3))
display(box, explore(greet, Words(), times=(1, 3), presets=presets))
"""
UNSEEDED = """
def old_style():
    return np.random.random()

explore(old_style, Words())
"""
BUSY = """
import time

def never_done():
    open({log!r}, "w").close()
    time.sleep(600)

deeper("For ever", never_done)
"""


def write(folder, name, cell):
    cells = [nbformat.v4.new_code_cell(WORDS), nbformat.v4.new_code_cell(cell)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / f"{name}.ipynb")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


def shows(page, text):
    expect(page.locator(".rb-sentence")).to_have_text(text)
    expect(page.locator(".rb-explorer")).to_have_attribute("data-state", "ready")
    return page


@forked
def test_visitors_share_results_but_nothing_private_or_stale(folder, start_server, open_page):
    log = folder.with_name("log")
    cell = COUNTED.format(log=str(log))
    write(folder, "greet", cell)
    write(folder, "unseeded", UNSEEDED)
    with start_server(folder) as server:
        first, second = (open_page("greet", server=server, live=False) for _ in range(2))
        for page in (first, second):
            shows(page, "Hello").get_by_role("button", name="Twice").click()
            shows(page, "Hello Hello")
        assert log.read_text() == "ran ran "

        first.type_in(first.get_by_label("Secret"), "PRIVATE")
        first.get_by_role("button", name="Thrice").click()
        shows(first, "Hello Hello Hello PRIVATE")
        second.get_by_role("button", name="Thrice").click()
        shows(second, "Hello Hello Hello")

        write(folder, "greet", cell.replace("Hello", "Salut"))
        second.reload()
        expect(second.locator(".rb-sentence")).to_contain_text("Salut")

        draws = set()
        for page in (first, second):
            page.goto(f"{server.url}voila/render/unseeded.ipynb")
            expect(page.locator(".rb-sentence")).to_contain_text(".")
            draws.add(page.locator(".rb-sentence").inner_text())
            page.goto("about:blank")
        assert len(draws) == 2


@forked
def test_a_kernel_that_is_stopped_while_busy_says_nothing(
    folder, start_server, open_page, until, capfd
):
    log = folder.with_name("log")
    write(folder, "busy", BUSY.format(log=str(log)))
    with start_server(folder) as server:
        page = open_page("busy", server=server)
        page.get_by_text("For ever").click()
        page.until(log.exists)
        page.goto("about:blank")
        until(lambda: not server.kernels())
    assert capfd.readouterr().err == ""


@forked
def test_a_server_that_is_killed_leaves_no_kernel_behind(folder, start_server, until):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    write(folder, "unseeded", UNSEEDED)
    with start_server(folder) as server:
        with urlopen(f"{server.url}voila/render/unseeded.ipynb") as page:
            page.read()
        assert server.kernels()
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        until(lambda: not any(map(running, family)))


def test_a_browser_that_is_busy_as_a_link_opens_a_fold_keeps_its_widgets(open_page):
    # anywidget loads a script from a blob. Here those that a fold brings take 2.5 s to start.
    busy = """const create = URL.createObjectURL;
        const wait = "await new Promise((resolve) => setTimeout(resolve, 2500));";
        URL.createObjectURL = (blob) => {
            if (!document.querySelector(".rb-deeper")) return create(blob);
            window.stalled = true;
            return create(new Blob([wait, blob], { type: blob.type }));
        };"""
    page = open_page(
        "01_forgetting_curves", "slowing.gamma=0.3", before=lambda page: page.add_init_script(busy)
    )
    panel = page.locator("[data-name=slowing]")
    expect(panel).to_have_attribute("data-state", "ready")
    expect(panel.locator(".bk-Figure")).to_be_visible()
    assert page.evaluate("window.stalled")


def test_a_first_visit_is_small(open_page):
    requests = []
    page = open_page("analyze", before=lambda page: page.on("requestfinished", requests.append))
    sizes = [each.sizes() for each in requests if each.url.startswith("http")]
    moved = sum(size["responseBodySize"] + size["responseHeadersSize"] for size in sizes)
    assert 1e5 < moved <= 1.8e6 and page.locator(".rb-explorer").count()


@pytest.mark.parametrize(
    "path",
    ["voila/static/voila.js", "rbitlab/static/site.css"]
    + ["voila/labextensions/anywidget/package.json"],
)
def test_a_static_file_is_the_same_compressed_or_not_and_can_be_kept(server, path):
    def get(**headers):
        with urlopen(Request(server.url + path, headers=headers)) as response:
            return response.headers, response.read()

    plain_headers, plain = get()
    headers, packed = get(**{"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed) == plain and int(headers["Content-Length"]) == len(packed)
    assert headers["Content-Encoding"] == "gzip" and "Content-Encoding" not in plain_headers
    for name in ("Content-Type", "Last-Modified", "Cache-Control", "Vary"):
        assert headers[name] == plain_headers[name]
    with pytest.raises(HTTPError, match="304"):
        get(**{"Accept-Encoding": "gzip", "If-Modified-Since": headers["Last-Modified"]})
