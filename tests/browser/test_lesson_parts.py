"""Folds, answers in words and the glossary, on a small lesson of their own."""

import nbformat
import pytest
from playwright.sync_api import expect

LESSON = r'''
from rbitlab.plots import Axis, Plot, View
from rbitlab.widgets import deeper, explain, explore, hand_in, question

class Line(View):
    def __init__(self):
        self.plot = Plot("A line", Axis("x", 0, 1), Axis("y", 0, 10))
    def draw(self, result):
        self.plot.line([0, 1], [0, result], "Line")
    def sentence(self, result):
        return f"It ends at {result}."

def main(end=1):
    return end

explore(main, Line(), end=(0, 10))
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
hand_in("parts")
'''


@pytest.fixture(scope="module")
def site(tmp_path_factory, start_server, chromium):
    folder = tmp_path_factory.mktemp("parts")
    cells = [nbformat.v4.new_markdown_cell("# Parts")]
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
