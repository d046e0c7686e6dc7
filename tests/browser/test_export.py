"""`rbitlab export`, and its pages opened as files with no server."""

import shutil

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from rbitlab import glossary
from rbitlab.cli import main
from rbitlab.serving.pages import NOTEBOOKS

TERM = glossary.read_terms()[0]
PROSE = rf"""# Still
A [term](#term:{TERM.key}), $a_1 < b_1$, [a lesson](02_distortion.ipynb?x.y=1),
[a tool](plan.ipynb).
"""
CODE = """
from rbitlab.plots import Axis, Plot, View
from rbitlab.widgets import deeper, explore, question

class Dot(View):
    def __init__(self):
        self.plot = Plot("</script>", Axis("x", 0, 1), Axis("y", 0, 10))
    def draw(self, result):
        self.plot.dots([0.5], [result], "<b>Dot</b>")
    def sentence(self, result):
        return f"It is at <b>{result}</b>."

def dot(height=2):
    return height

deeper("More", lambda: [
    explore(dot, Dot(), height=(0, 10), presets={"High": {"height": 9}}),
    question("How many?", answer=3, solution="Three.", mistakes={}, hints=["Count."]),
])
"""
MENU = 'explore(dot, Dot(), height={"Short": 2, "Tall": 7})'


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The site of a real lesson, two small ones and a broken one, and the command's last words."""
    notebooks, site = tmp_path_factory.mktemp("notebooks"), tmp_path_factory.mktemp("pages")
    shutil.copy(NOTEBOOKS / "02_distortion.ipynb", notebooks)
    code, markdown = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    lab_only = code("raise OSError", metadata={"tags": ["lab-only"]})
    lessons = {"0_broken": [code("1 / 0")], "1_still": [markdown(PROSE), lab_only, code(CODE)]}
    lessons["2_menu"] = [markdown("# Menu"), code(CODE.split("deeper(")[0] + MENU)]
    for name, cells in lessons.items():
        nbformat.write(nbformat.v4.new_notebook(cells=cells), notebooks / f"{name}.ipynb")
    with pytest.raises(SystemExit) as ending:
        main(["export", str(site), "--notebooks", str(notebooks)])
    return site, str(ending.value)


def test_a_broken_lesson_is_named_and_the_others_are_written(exported):
    site, message = exported
    assert "0_broken.ipynb failed (ZeroDivisionError" in message and "still" not in message
    names = {path.stem for path in site.glob("*.html")}
    assert names == {"index", "glossary", "1_still", "2_menu", "02_distortion"}


def test_a_page_of_ones_own_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("Mine")
    with pytest.raises(SystemExit, match="not from an earlier export"):
        main(["export", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


def test_maths_terms_folds_presets_and_links_work_from_a_file(exported, open_page):
    page = open_page((exported[0] / "index.html").as_uri(), live=False)
    page.get_by_role("link", name="1_still").click()
    expect(page.get_by_role("img", name="a_1 < b_1").locator("svg")).to_be_visible()
    page.get_by_role("link", name="term").hover()
    expect(page.get_by_role("tooltip")).to_contain_text(TERM.definition)
    expect(page.get_by_role("link", name="a tool")).to_have_attribute("href", "index.html#tools")

    page.get_by_text("Going deeper: More").press("Enter")
    sentence = page.locator(".rb-sentence:visible")
    expect(sentence).to_have_text("It is at <b>2</b>.")
    assert page.plotted("scatter")["y"].tolist() == [2]
    page.get_by_role("button", name="High").press("Enter")
    expect(sentence).to_have_text("It is at <b>9</b>.")
    assert page.plotted("scatter", 1)["y"].tolist() == [9]
    for heading, text in [("Hint", "Count."), ("Worked solution", "Three.")]:
        expect(page.get_by_text(text)).to_be_hidden()
        page.get_by_text(heading).click()
        expect(page.get_by_text(text)).to_be_visible()

    page.get_by_role("link", name="a lesson").click()
    assert page.url.endswith("/02_distortion.html")


def test_a_real_lesson_has_every_figure_and_exercise(exported, open_page, run_notebook):
    explorers, exercises = run_notebook(NOTEBOOKS / "02_distortion.ipynb", lab=False)
    page = open_page((exported[0] / "02_distortion.html").as_uri(), live=False, phone=True)
    expect(page.locator(".rb-exercise")).to_have_count(len(exercises))
    for explorer in explorers:
        explorer.set().wait()
        panel = page.locator(f"#panel-{explorer.name}")
        expect(panel.locator(".rb-sentence").first).to_have_text(explorer.shown["sentence"])
        titles = {state.get_attribute("data-title") for state in panel.locator(".rb-state").all()}
        assert titles >= set(explorer.presets)
    page.locator(".rb-figures").first.scroll_into_view_if_needed()
    expect(page.locator(".bk-Figure").first).to_be_visible()
    expect(page.locator("[data-mjx-error], .math:not(:has(svg))")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    found = Axe().run(page.page, {"exclude": [".bk-Figure"]}, {"preload": False}).response
    assert [v["id"] for v in found["violations"] if v["impact"] in ("serious", "critical")] == []


def test_a_panel_with_only_a_menu_is_shown_at_each_option(exported, open_page):
    page = open_page((exported[0] / "2_menu.html").as_uri(), live=False)
    expect(page.locator(".rb-state")).to_have_count(2)
    expect(page.locator(".rb-sentence >> visible=true")).to_contain_text("2")
    page.get_by_role("button", name="Tall").click()
    expect(page.locator(".rb-sentence >> visible=true")).to_contain_text("7")
