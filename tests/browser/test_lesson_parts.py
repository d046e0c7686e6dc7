"""Folds, exercises, controls and the glossary, on a small lesson of their own."""

import nbformat
import pytest
from playwright.sync_api import expect

from rbitlab import glossary

TERM = glossary.read_terms()[0]
LESSON = r'''
import time
import ipywidgets
from rbitlab.plots import Axis, Plot, View
from rbitlab.widgets import *

class Line(View):
    def __init__(self):
        self.plot = Plot("A line", Axis("x", 0, 1), Axis("y", 0, 10))
    def draw(self, result):
        self.plot.line([0, 1], [0, result], "Line")
    def sentence(self, result):
        return f"It ends at {result}."

def main(end=1, rate=0.005, seed=1, times=(0.2, 0.21, 0.22), progress=None):
    while end == 9:
        progress(None), time.sleep(0.01)
    return end

controls = dict(end=(0, 10), rate=Slider(1e-5, 0.1, log=True), times=Times(0, 1))
top = explore(main, Line(), rough=lambda end, **_: end + 0.5, **controls)
top
# ---
task("End at 5.", top, goal=lambda now: now.end == 5, answer={"end": 5}, solution="5", mistakes={})
# ---
def build():
    def inner(end=2):
        return end
    return [
        r"""
        Some *maths*: $a_1 < b_1$, and
        $$x^2$$
        """,
        explore(inner, Line(), end=(0, 10)),
        question("How many?", answer=1200, solution="Count.", mistakes={"Not ten.": 10}),
    ]

deeper("More", build)
# ---
deeper("Broken", lambda: 1 / 0)
# ---
explain("Why?", "Because of the *delay*.")
# ---
def stock(end, double):
    return end * double

explore(
    stock,
    Line(),
    end=ipywidgets.IntSlider(3, 0, 5, description="End"),
    double=ipywidgets.Dropdown(options=[("Once", 1), ("Twice", 2)]),
    presets={"Most": {"end": 5, "double": 2}},
)
# ---
hand_in("parts")
'''


@pytest.fixture(scope="module")
def site(tmp_path_factory, start_server, chromium):
    folder = tmp_path_factory.mktemp("parts")
    terms = f'[a term](#term:{TERM.key}), and [my own](#term:own-word "Defined here.")'
    cells = [nbformat.v4.new_markdown_cell(f"# Parts\n\nHere is {terms}.")]
    cells += [nbformat.v4.new_code_cell(code) for code in LESSON.split("# ---\n")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "1_parts.ipynb")
    with start_server(folder) as server:
        yield server


def handed_in(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my answers").click()
    return download.value.path().read_text("utf-8")


def test_a_fold_is_built_when_opened_and_a_link_opens_it(site, open_page):
    page = open_page("1_parts", "main.end=3", server=site)
    assert "How many?" not in handed_in(page)
    page.get_by_text("Going deeper: More").press("Enter")
    inner = page.locator(".rb-explorer[data-name=inner]")
    expect(inner.locator(".rb-sentence")).to_have_text("It ends at 2.")
    expect(page.locator(".rb-prose mjx-container")).to_have_count(2)
    assert "How many?" in handed_in(page)

    page.type_in(inner.get_by_label("End, typed"), 7)
    page.until(lambda: "inner.end=7" in page.url)
    page.reload()
    expect(inner.locator(".rb-sentence")).to_have_text("It ends at 7.")
    expect(inner.locator(".bk-Figure")).to_be_visible()
    expect(page.locator(".rb-deeper[open]")).to_have_count(1)

    page.get_by_text("Going deeper: Broken").click()
    expect(page.locator(".rb-deeper .rb-error").last).to_contain_text("That did not work")


def test_the_model_answer_waits_for_the_students_own(site, open_page):
    page = open_page("1_parts", server=site)
    card = page.locator(".rb-Explanation")
    card.get_by_role("button").click()
    expect(card.locator(".rb-feedback")).to_contain_text("Write your own answer first")
    expect(card.get_by_text("Because of the")).to_be_hidden()
    page.type_in(card.get_by_label("Your answer"), "People <b>forget</b>.", then="Tab")
    page.keyboard.press("Enter")
    expect(card.get_by_text("Because of the")).to_be_visible()
    assert "People <b>forget</b>." in handed_in(page)


def test_a_reload_or_back_loses_no_answer_until_they_are_erased(site, open_page):
    page = open_page("1_parts", server=site)
    page.type_in(page.locator("[data-name=main]").get_by_label("End, typed"), 5)
    expect(page.locator("[data-name=main] .rb-sentence")).to_have_text("It ends at 5.")
    expect(page.locator("[data-name=main]")).to_have_attribute("data-state", "ready")
    page.get_by_role("button", name="Check my settings").click()
    expect(page.locator(".rb-Task .rb-feedback")).to_have_text("That is right.")
    page.type_in(page.locator("[data-name=main]").get_by_label("End, typed"), 6)
    expect(page.locator(".rb-Task .rb-feedback")).to_contain_text("earlier settings")
    page.get_by_text("Going deeper: More").click()
    number, verdict = page.locator(".rb-Question input"), page.locator(".rb-Question .rb-feedback")
    page.type_in(number, "10")
    page.type_in(number, "1,200")
    expect(verdict).to_have_text("That is right.")
    page.type_in(page.locator(".rb-Explanation textarea"), "Half a thought", then=None)
    before = handed_in(page)
    assert "Half a thought" in before and "Attempt 2: That is right." in before

    page.get_by_role("link", name="Glossary").click()
    expect(page.locator("dt")).to_have_text([term.name for term in glossary.terms().values()])
    page.go_back()
    page.wait_live()
    expect(number).to_have_value("1,200")
    expect(verdict).to_have_text("That is right.")
    assert handed_in(page) == before

    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        page.get_by_role("button", name="Erase my work").click()
    assert handed_in(page.wait_live()).count("Not answered.") == 2


def test_a_term_shows_on_hover_and_focus_and_escape_hides_it(site, open_page):
    page = open_page("1_parts", server=site)
    term, tip = page.get_by_role("link", name="a term"), page.get_by_role("tooltip")
    term.hover()
    expect(tip).to_contain_text(TERM.definition)
    page.mouse.move(5, 5)
    expect(tip).to_be_hidden()
    page.get_by_role("link", name="Glossary").press("Tab")
    expect(term).to_be_focused()
    expect(tip).to_be_visible()
    page.keyboard.press("Escape")
    expect(tip).to_be_hidden()
    page.keyboard.press("Tab")
    expect(tip).to_contain_text("Defined here.")


def test_stock_widgets_follow_keys_presets_and_links(site, open_page):
    page = open_page("1_parts", "stock.double=Twice", server=site)
    panel = page.locator("[data-name=stock]")
    expect(panel.locator(".rb-sentence")).to_have_text("It ends at 6.")
    expect(panel.get_by_role("combobox")).to_have_value("Twice")
    panel.get_by_role("slider").press("ArrowLeft")
    expect(panel.locator(".rb-sentence")).to_have_text("It ends at 4.")
    page.until(lambda: "stock.end=2" in page.url)
    panel.get_by_role("button", name="Most").click()
    expect(panel.locator(".widget-readout")).to_have_text("5")
    expect(panel.locator(".rb-sentence")).to_have_text("It ends at 10.")

    panel.get_by_role("button", name="Copy link").click()
    expect(panel.get_by_text("restores these settings")).to_be_in_viewport()
    linked = open_page(page.url).locator("[data-name=stock]")
    expect(linked.locator(".rb-sentence")).to_have_text("It ends at 10.")
    expect(linked.get_by_role("button", name="Most")).to_be_in_viewport()


def test_a_slider_returns_to_its_default_and_cancel_fades_the_sentence(site, open_page):
    page = open_page("1_parts", server=site)
    panel = page.locator("[data-name=main]")
    panel.get_by_role("slider", name="Rate").press("ArrowRight")
    expect(panel.get_by_label("Rate, typed")).not_to_have_value("0.005")
    page.keyboard.press("ArrowLeft")
    expect(panel.get_by_label("Rate, typed")).to_have_value("0.005")
    page.type_in(panel.get_by_label("End, typed"), 9)
    panel.get_by_role("button", name="Cancel").click()
    expect(panel.locator(".rb-sentence")).to_have_css("opacity", "0.35")


def test_a_rough_answer_is_marked_until_the_exact_one_replaces_it(site, open_page):
    page = open_page("1_parts", server=site)
    panel = page.locator("[data-name=main]")
    page.type_in(panel.get_by_label("End, typed"), 9)  # at 9, the study never ends
    expect(panel.locator(".rb-sentence")).to_have_text("It ends at 9.5.")
    expect(panel.get_by_text("Rough answer")).to_be_visible()
    page.type_in(panel.get_by_label("End, typed"), 4)
    expect(panel.locator(".rb-sentence")).to_have_text("It ends at 4.")
    expect(panel.get_by_text("Rough answer")).to_be_hidden()


def test_on_a_phone_the_plot_comes_first_and_nothing_is_cut_off_or_covered(site, open_page):
    page = open_page("1_parts", "main.rate=0.00001&main.seed=251200", server=site, phone=True)
    panel = page.locator("[data-name=main]")
    expect(panel.locator(".bk-Figure")).to_be_in_viewport(ratio=0.99)
    assert panel.locator(".rb-figure").bounding_box()["y"] < panel.bounding_box()["y"] + 20
    for box in (panel.get_by_label("Rate, typed"), panel.get_by_label("Seed")):
        assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
    handles = panel.locator(".rb-handles > div")
    expect(handles).to_have_count(3)
    frame_bottom = """async (root) => {
        const [plot] = await root.figures;
        return plot.el.getBoundingClientRect().top + plot.frame.bbox.bottom;
    }"""
    page.until(
        lambda: min(h.bounding_box()["y"] for h in handles.all()) >= panel.evaluate(frame_bottom)
    )

    page.get_by_role("link", name="a term").tap()
    expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=0.99)
    assert "#" not in page.url
    page.locator("h1").tap()
    expect(page.get_by_role("tooltip")).to_be_hidden()
