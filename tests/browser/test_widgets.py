"""The kit in Chromium, under Voila and in JupyterLab."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen
from xml.etree import ElementTree

import nbformat
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from rbitlab.serving.classroom.answers import Student

AWKWARD = ["<script>alert(1)</script>", "$$x$$", "=1+1 $x$"]
PAGE = rf"""
import hashlib, time
import numpy as np
import rbitlab as rb
from rbitlab.plots import Plot, View
from rbitlab.widgets import Slider, Text, Times, Toggle, Upload, explore

NAMES = {AWKWARD}

class Marks(View):
    def __init__(self):
        self.plot = Plot("Marks", "x", "y")
    def draw(self, height):
        self.plot.x.categories(NAMES)
        self.plot.title = self.plot.y.label = NAMES[1]
        for i, name in enumerate(NAMES):
            self.plot.dots(i, height, name, size=30)
        if height > 5:
            self.plot.image(np.eye(3) * height, (0, 1), (0, 1))
            self.plot.bars([0, 1], height, "New")
            self.plot.band([0, 1], 0, 1)
            self.plot.rule(1, 2)
            self.plot.text([1], [1], [NAMES[1]])
    def sentence(self, height):
        return " ".join(NAMES)
    def table(self, height):
        return dict(name=NAMES, height=height)
    def maths(self, height):
        return dict(Model=rb.EF.latex)

class Words(View):
    def sentence(self, result):
        return str(result)

def marks(height=2):
    rb.errors.require(height != 3, "Three will not do.")
    return height

def settings(size=5.0, kind="a", loud=False, note="", times=(1, 2), seed=1):
    return size, kind, loud, note, times, seed

def slow(steps=1, progress=None):
    for step in range(steps):
        progress(step / steps), time.sleep(0.01)
    return steps

def digests(files):
    return [(name, hashlib.md5(data).hexdigest()) for name, data in files]

display(explore(marks, Marks(), height=(1, 9)))
display(explore(slow, Words(), steps=(1, 10_000)))
downloads = dict(echo=lambda _: bytes(range(256)))
display(explore(digests, Words(), files=Upload(max_mb=15), downloads=downloads))
controls = dict(size=Slider(1, 1000, log=True), kind=["a", "b"], loud=Toggle())
controls["note"] = Text(when=dict(kind=["b"]))
display(explore(settings, Words(), **controls, times=Times(0, 9)))
"""


@pytest.fixture(scope="module")
def kit_server(start_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PAGE)], metadata=metadata)
    nbformat.write(notebook, folder / "kit.ipynb")
    with start_server(folder) as server:
        yield server


@pytest.fixture(scope="module")
def page(open_page_for_module, kit_server):
    return open_page_for_module("kit", server=kit_server)


def explorer(page, name):
    return page.locator(f".rb-explorer[data-name={name}]")


def test_users_text_stays_text_in_the_page_the_tooltip_and_the_svg(page):
    marks = explorer(page, "marks")
    expect(marks.locator(".rb-sentence")).to_have_text(" ".join(AWKWARD))
    marks.get_by_text("Show the numbers").click()
    expect(marks.locator("td:first-child")).to_have_text(AWKWARD)
    x, y = marks.evaluate("""async (root) => {
        const [plot] = await root.figures, box = plot.el.getBoundingClientRect();
        return [box.x + plot.frame.x_scale.compute(0), box.y + plot.frame.y_scale.compute(2)];
    }""")
    page.mouse.move(x, y, steps=3)
    expect(page.locator(".bk-tooltip-content")).to_contain_text(AWKWARD[0])
    with page.expect_download() as download:
        marks.get_by_role("button", name="as SVG").click()
    texts = [
        text.text
        for text in ElementTree.parse(download.value.path()).iterfind(".//{*}text[@stroke='none']")
        if text.get("fill") != "none"
    ]
    # Once on the axis and once in the legend; the second is also the title and the y label.
    # A long name on the axis is on two lines, and a zero-width space keeps $$ from opening TeX.
    shown = "".join(texts).replace("\N{ZERO WIDTH SPACE}", "")
    assert [shown.count(name) for name in AWKWARD] == [2, 4, 2]


def test_maths_is_typeset_with_no_network(page):
    expect(explorer(page, "marks").locator(".rb-maths mjx-container")).to_be_visible()


def test_an_error_shows_as_a_message_and_new_kinds_of_mark_arrive_after_it(page):
    marks = explorer(page, "marks")
    page.drag_to(marks.get_by_role("slider"), 3)
    expect(marks.locator(".rb-error")).to_have_text("Three will not do.")
    for height in (7, 1, 8):
        page.drag_to(marks.get_by_role("slider"), height)
    expect(marks.locator(".rb-error")).to_be_hidden()
    page.until(lambda: page.plotted("quad")["top"].tolist() == [8, 8])


def test_long_work_shows_progress_leaves_the_page_alive_and_can_be_cancelled(page):
    slow = explorer(page, "slow")
    slow.get_by_role("slider").press("End")
    page.until(lambda: slow.locator("progress").evaluate("bar => bar.value") > 0)
    page.drag_to(explorer(page, "marks").get_by_role("slider"), 4)
    page.until(lambda: page.plotted("scatter")["y"].tolist() == [4, 4, 4])
    slow.get_by_role("button", name="Cancel").click()
    expect(slow).to_have_attribute("data-state", "stale")
    page.drag_to(slow.get_by_role("slider"), 2)
    expect(slow.locator(".rb-sentence")).to_have_text("2")


def test_uploads_arrive_whole_or_are_refused_and_downloads_are_exact(page, tmp_path):
    digests, rng = explorer(page, "digests"), np.random.default_rng(0)
    contents = {"big.csv": rng.bytes(11_000_000), "empty.csv": b"", "huge.csv": bytes(16_000_000)}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    digests.get_by_label("Files").set_input_files([tmp_path / "big.csv", tmp_path / "empty.csv"])
    expected = str(
        [(name, hashlib.md5(contents[name]).hexdigest()) for name in ("big.csv", "empty.csv")]
    )
    expect(digests.locator(".rb-sentence")).to_have_text(expected)
    digests.get_by_label("Files").set_input_files(tmp_path / "huge.csv")
    expect(digests.locator(".rb-note")).to_have_text("That is 16 MB, and the limit is 15 MB.")
    expect(digests.locator(".rb-sentence")).to_have_text(expected)
    dropped = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['a'], 'x')); return d; }"
    )
    digests.locator(".rb-drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(digests.locator(".rb-sentence")).to_have_text(
        str([("x", hashlib.md5(b"a").hexdigest())])
    )
    expect(digests).to_have_attribute("data-state", "ready")
    with page.expect_download() as download:
        digests.get_by_role("button", name="echo").click()
    assert download.value.path().read_bytes() == bytes(range(256))


def test_every_control_passes_axe(page):
    violations = Axe().run(page.page, context=".rb").response["violations"]
    assert [
        (v["id"], v["nodes"][0]["html"])
        for v in violations
        if v["impact"] in ("serious", "critical")
    ] == []


def test_a_link_restores_every_control_but_nothing_out_of_range(open_page, kit_server):
    page = open_page("kit", "slow.steps=1e12&token=secret", server=kit_server)
    expect(explorer(page, "slow").locator(".rb-note")).to_contain_text(
        "Steps must be a number from 1 to 10000"
    )
    expect(explorer(page, "slow").locator(".rb-sentence")).to_have_text("1")
    settings = explorer(page, "settings")
    expect(settings.get_by_label("Note")).to_be_hidden()
    settings.get_by_role("slider").press("End")
    settings.get_by_label("Kind").select_option("b")
    settings.get_by_label("Loud").check()
    page.type_in(settings.get_by_label("Note"), "<b>&a=1 #é", then=None)
    settings.get_by_role("button", name="add one").click()
    settings.get_by_role("button", name="New sample").click()
    expected = str((1000.0, "b", True, "<b>&a=1 #é", [1.0, 2.0, 6.0], 2))
    expect(settings.locator(".rb-sentence")).to_have_text(expected)
    page.until(lambda: "seed=2" in page.url)
    assert "token" not in page.url and "slow" not in page.url
    expect(explorer(page.reload(), "settings").locator(".rb-sentence")).to_have_text(expected)


def answers(url):
    try:
        urlopen(url).close()
    except URLError:  # JupyterLab writes its address a moment before it listens.
        return False
    return True


@pytest.fixture
def jupyterlab(tmp_path, until):
    """The address of a lesson in a JupyterLab of our own."""
    lesson = Path(__file__).parents[2] / "notebooks" / "01_forgetting_curves.ipynb"
    (tmp_path / lesson.name).write_bytes(lesson.read_bytes())
    folders = (
        "JUPYTER_RUNTIME_DIR",
        "JUPYTER_CONFIG_DIR",
        "JUPYTERLAB_SETTINGS_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
    )
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--log-level=ERROR",
    ]
    options += [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    options += ["--LabApp.extension_manager=readonly", "--port=0"]
    env = os.environ | dict.fromkeys(folders, str(tmp_path / ".state"))
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=env
    ) as process:
        try:
            until(lambda: any(tmp_path.glob(".state/jpserver-*-open.html")))
            about = json.loads(next(tmp_path.glob(".state/jpserver-*.json")).read_text())
            until(lambda: answers(f"{about['url']}api"))
            yield f"{about['url']}lab/tree/{lesson.name}?token={about['token']}"
        finally:
            process.terminate()


def reload_jupyterlab(page, is_restored):
    """JupyterLab gives up on widgets whose state takes about 2 s to arrive. So try again."""

    def gave_up():
        return any("widget model not found" in problem for problem in page.problems)

    for _ in range(4):
        page.page.reload()
        page.problems[:] = [each for each in page.problems if "widget model not found" not in each]
        page.until(lambda: gave_up() or is_restored(), timeout=60)
        if not gave_up():
            return
    pytest.fail("JupyterLab never restored the widgets")


@pytest.mark.slow
def test_a_lesson_in_jupyterlab_and_after_a_reload(jupyterlab, open_page):
    page = open_page(jupyterlab, live=False)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.get_by_text("Your function returns nothing yet")).to_be_visible()
    page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(4)")
    timeline = explorer(page, "forgetting")
    page.drag_to(timeline.get_by_role("slider", name="β"), 0)
    timeline.get_by_role("slider", name="number 4").press("PageDown")
    last = float(timeline.get_by_role("slider", name="number 4").get_attribute("aria-valuenow"))
    expected = np.exp(-0.005 * np.diff([0, 240, 600, last]))

    def plot_is_current():
        return any(
            len(dots["y"]) == 3 and np.allclose(dots["y"], expected)
            for dots in page.sources("scatter")
        )

    assert last < 1200
    page.until(plot_is_current)
    assert "beta" not in page.url
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    reload_jupyterlab(page, plot_is_current)
    expect(timeline.get_by_role("slider", name="β")).to_have_value("0")

    page.evaluate("""() => {
        const notebook = jupyterapp.shell.currentWidget.content;
        const makesAFold = (cell) => cell.model.sharedModel.source.includes("deeper(");
        return notebook.scrollToItem(notebook.widgets.findIndex(makesAFold), "start");
    }""")
    fold = page.locator(".rb-deeper").first
    fold.locator("summary").click()
    expect(fold).to_have_attribute("data-state", "ready")
    expect(fold.locator(".rb-prose").first).to_be_visible()

    page.evaluate("""() => {
        const notebook = jupyterapp.shell.currentWidget.content;
        const handsIn = (cell) => cell.model.sharedModel.source.startsWith("hand_in(");
        return notebook.scrollToItem(notebook.widgets.findIndex(handsIn), "start");
    }""")
    page.type_in(page.get_by_label("Your name"), "Student 1", then=None)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download my answers").click()
    assert saved.value.suggested_filename == "Student-1-forgetting-curves-answers.md"
    (code,) = Student.of_download(saved.value.path().read_bytes()).answers.values()
    assert code.kind == "Code" and "def my_recall" in code.text
