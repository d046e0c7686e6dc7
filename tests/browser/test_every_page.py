"""What must hold on every page. `open_page` adds: no console error, and no outside request."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from rbitlab.serving.pages import find_pages

PAGES = find_pages()
# Lesson 0 opens on drawings, and lesson 4 on a table that follows its slider.
FIRST_FIGURE = ".rb-explorer :is(.rb-figure, .rb-html:not(:empty)) >> visible=true"
TOO_WIDE = """(parts) => parts
    .filter((part) => part.scrollWidth > part.clientWidth + 1)
    .map((part) => part.textContent.slice(0, 60))"""


def serious_violations(page):
    options = {"resultTypes": ["violations"], "preload": False}
    # BokehJS and MathJax write their own markup.
    found = (
        Axe()
        .run(page.page, {"exclude": [".bk-Figure", "mjx-container"]}, options)
        .response["violations"]
    )
    return [
        f"{rule['id']}: {node['html'][:200]}"
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360, timeout=10)


def assert_opens_on_a_figure_and_cuts_nothing_off(page):
    page.set_viewport_size({"width": 375, "height": 812})
    figures = page.locator(FIRST_FIGURE)
    page.until(lambda: min(each.bounding_box()["y"] for each in figures.all()) < 680, timeout=10)
    assert page.locator(".site-prose table, .rb-terms").evaluate_all(TOO_WIDE) == []


def test_the_gallery(server, open_page):
    page = open_page(server.url, live=False)
    expect(page.locator(".site-cards h3")).to_have_text([each.title for each in PAGES])
    assert serious_violations(page) == []
    assert_fits_a_phone(page)


@pytest.mark.parametrize("place", range(len(PAGES)), ids=[each.name for each in PAGES])
def test_page(open_page, place):
    page = open_page(PAGES[place].name)
    expect(page.locator("h1")).to_have_count(1)
    expect(page.locator(".site-output .rb").first).to_be_visible()
    expect(page.locator('.rb[data-state="busy"]')).to_have_count(0)
    failures = page.locator(".site-failure, .rb-error, .jupyter-widgets-error-widget, mjx-merror")
    assert failures.locator("visible=true").all_text_contents() == []
    assert "Traceback" not in page.inner_text("main")
    assert "$" not in "".join(page.locator(".site-prose").all_inner_texts()), "maths left as source"

    links = ["/", *(f"{each.name}.ipynb" for each in PAGES), "/"]
    assert [page.get_attribute(f"a[rel={rel}]", "href") for rel in ("prev", "next")] == links[
        place::2
    ][:2]
    written = page.locator(".site-prose a:not([href^='#'], [href^=http])")
    assert {
        link.get_attribute("href").split("?")[0].split("#")[0] for link in written.all()
    } <= set(links)

    assert serious_violations(page) == []
    assert_fits_a_phone(page)
    if PAGES[place].lesson is not None:
        assert_opens_on_a_figure_and_cuts_nothing_off(page)
