"""Move a control, and compare what is plotted with closed forms and statsmodels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect
from statsmodels.stats.meta_analysis import combine_effects

MARKS = """async (root, [plot, kind]) => {
    const { renderers } = (await root.figures)[plot].model;
    const { data } = renderers.find((renderer) => renderer.name === kind).data_source;
    const columns = data instanceof Map ? Object.fromEntries(data) : data;
    return JSON.parse(JSON.stringify(columns, (_, v) => (ArrayBuffer.isView(v) ? [...v] : v)));
}"""


def panel(page, name):
    found = page.locator(f".rb-explorer[data-name={name}]")
    found.scroll_into_view_if_needed()
    expect(found).to_have_attribute("data-state", "ready")
    return found


def assert_plotted(page, explorer, plot, kind, read, expected, **tolerance):
    page.until(
        lambda: assert_allclose(read(explorer.evaluate(MARKS, [plot, kind])), expected, **tolerance)
    )


def test_rival_models(open_page):
    page = open_page("08_rival_models")
    spacing = panel(page, "spacing")
    spacing.get_by_role("slider", name="Gap").press("Home")
    times = np.array([0, 5, 10, 15, 1215])
    ef = np.exp(-0.005 * 0.45 ** np.arange(4) * np.diff(times))
    activation = np.log([np.sum((times[n] - times[:n]) ** -0.4) for n in range(1, 5)])
    actr = 1 / (1 + np.exp(-(activation + 1.8) / 0.45))
    assert_plotted(
        page, spacing, 0, "scatter", lambda m: [m["y"][:4], m["y"][8:12]], [ef, actr], atol=1e-9
    )

    spacing.get_by_role("slider", name="Final wait").press("End")
    expect(spacing.get_by_role("textbox", name="Final wait")).to_have_value("86400")

    page.get_by_text("Would the true model win?").first.click()
    contest = panel(page, "model_recovery")

    def wins():
        return np.array(
            [int(n or 0) for n in contest.evaluate(MARKS, [0, "text"])["text"]]
        ).reshape(6, 6)[::-1]

    assert wins().sum(1).tolist() == [20] * 6 and wins().trace() < 70
    contest.get_by_role("button", name="Massed against spaced").click()
    page.until(lambda: wins().trace() > 100)


def test_build_your_own_model(open_page):
    page = open_page("10_build_your_own_model")
    derive = panel(page, "derive")
    derive.get_by_label("Forgetting", exact=True).select_option("Slowing fast (logarithm)")
    derive.get_by_label("Learning", exact=True).select_option("Diminishing gains")
    derive.get_by_role("slider", name="Repetitions").press("End")
    power_law = (1 + np.geomspace(1, 604_800, 80)) ** (-0.05 / 7)
    assert_plotted(page, derive, 0, "multi_line", lambda marks: marks["ys"][0], power_law)

    planner = panel(page, "plan_and_check")
    expect(planner.get_by_label("Learning", exact=True)).to_have_value("Diminishing gains")
    planner.get_by_label("Forgetting", exact=True).select_option("Slowing (power)")
    expect(planner).to_contain_text("Even: γ cannot be estimated")
    expect(derive.get_by_role("slider", name="γ weight of delay")).to_be_visible()
    expect(panel(page, "try_a_fit")).to_contain_text("γ = 0.")


@pytest.fixture(scope="module")
def lesson_12(open_page_for_module):
    return open_page_for_module("12_published_studies")


def test_typed_rates_give_back_their_parameters(lesson_12):
    page, paper = lesson_12, panel(lesson_12, "from_a_paper")
    paper.get_by_text("The paper's schedule").click()
    paper.get_by_label("A failed test shows the answer").check()
    delays = 150 + np.array([0, 300, 300, 80_000, 300])
    rates = np.exp(-0.006 * 0.4 ** np.array([0, 2, 4, 5, 7]) * delays)
    typed = paper.get_by_label("Recall in each test")
    page.type_in(typed, ", ".join(f"{rate:.1%}" for rate in rates))
    assert_plotted(page, paper, 0, "scatter", lambda marks: marks["y"], rates, atol=5e-4)
    truth = [np.log10(0.006), 0.6]
    assert_plotted(
        page, paper, 1, "scatter", lambda m: np.mean([m["x"], m["y"]], 1), truth, atol=0.015
    )

    page.type_in(typed, "0.4 0.6 0.9 0.1 1")
    expect(paper).to_contain_text("type percentages")


def test_typed_studies_are_pooled_as_statsmodels_does(lesson_12):
    lesson_12.get_by_text("Combine papers of your own").first.click()
    page, forest = lesson_12, panel(lesson_12, "your_studies")
    studies = "<b>A</b>: −2.1, 0.1\n\n$x$ (2019): -2.6 0.05\nC: -2.9 0.2\nD: -2.4 0.1"
    page.type_in(forest.get_by_role("textbox"), studies, then=None)
    theirs = combine_effects(
        np.array([-2.1, -2.6, -2.9, -2.4]), np.array([0.1, 0.05, 0.2, 0.1]) ** 2, use_t=True
    )
    low, high = theirs.conf_int(use_t=True)[3]
    diamond = [low, theirs.mean_effect_re, high]
    assert_plotted(page, forest, 0, "patches", lambda marks: marks["xs"][0][:3], diamond, atol=1e-4)
    forest.get_by_text("Show the numbers").click()
    expect(forest.locator("table")).to_contain_text("<b>A</b>")
    expect(forest.locator("table")).to_contain_text("$x$ (2019)")
