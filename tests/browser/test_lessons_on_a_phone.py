"""Every lesson shows something to explore on a phone's first screen, and cuts nothing off."""

import pytest

from rbitlab.serving.pages import NOTEBOOKS

LESSONS = sorted(path.stem for path in NOTEBOOKS.glob("[0-9]*.ipynb"))
# Lesson 0 opens on drawings, and lesson 4 on a table that follows its slider.
FIRST_FIGURE = ".rb-explorer :is(.rb-figure, .rb-html:not(:empty)) >> visible=true"
TOO_WIDE = """(parts) => parts
    .filter((part) => part.scrollWidth > part.clientWidth + 1)
    .map((part) => part.textContent.slice(0, 60))"""


@pytest.mark.parametrize("name", LESSONS)
def test_the_first_figure_starts_on_the_first_screen(open_page, name):
    page = open_page(name, phone=True)
    page.set_viewport_size({"width": 375, "height": 812})
    tops = [each.bounding_box()["y"] for each in page.locator(FIRST_FIGURE).all()]
    assert min(tops) < 812 - 150  # so more than its title shows
    assert page.locator(".site-prose table, .rb-terms").evaluate_all(TOO_WIDE) == []
