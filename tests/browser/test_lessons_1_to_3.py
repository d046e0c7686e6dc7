"""The plotted numbers against the model's closed form, and statsmodels on the same trials."""

import numpy as np
import pytest
import statsmodels.api as sm
from axe_playwright_python.sync_playwright import Axe
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import rbitlab as rb


def recall(alpha, beta, times):
    return np.exp(-alpha * (1 - beta) ** np.arange(len(times) - 1) * np.diff(times))


def explorer(page, name):
    return page.locator(f".rb-explorer[data-name={name}]")


def dots(page, name, plot=0):
    """The (x, y) of a plot's dots, as BokehJS holds them."""
    explorer(page, name).scroll_into_view_if_needed()
    expect(explorer(page, name)).to_have_attribute("data-state", "ready")
    script = """async (root, plot) => {
        const { renderers } = (await root.figures)[plot].model;
        const { data } = renderers.find((renderer) => renderer.name === "scatter").data_source;
        const { x, y } = data instanceof Map ? Object.fromEntries(data) : data;
        return [[...x], [...y]];
    }"""
    return np.array(explorer(page, name).evaluate(script, plot))


def independent_analysis(trials):
    """Recall by test, and (log10 alpha, beta) from a complementary log-log GLM of the failures."""
    traces = trials.groupby(["participant", "item"])
    tests = trials.assign(k=traces.cumcount() - 1, delay=traces.time_s.diff()).dropna(
        subset="correct"
    )
    family = sm.families.Binomial(sm.families.links.CLogLog())
    glm = sm.GLM(1 - tests.correct, sm.add_constant(tests.k), family, offset=np.log(tests.delay))
    # Its default method diverges on delays of a day.
    intercept, slope = glm.fit(
        start_params=[-4.5, -1.4], method="bfgs", gtol=1e-7, disp=False
    ).params
    return tests.groupby("block").correct.mean().to_numpy(), (
        intercept / np.log(10),
        1 - np.exp(slope),
    )


@pytest.fixture(scope="module")
def lesson_1(open_page_for_module):
    return open_page_for_module("01_forgetting_curves")


def test_exposures_move_by_pointer_and_by_keyboard(lesson_1):
    page, timeline = lesson_1, explorer(lesson_1, "forgetting")
    first, second, last = (timeline.get_by_role("slider", name=f"number {n}") for n in (1, 2, 4))
    origin, end, start = (handle.bounding_box() for handle in (first, last, second))
    second.hover()
    page.mouse.down()
    page.mouse.move(origin["x"] + 12 + (end["x"] - origin["x"]) / 3, start["y"], steps=5)
    # The plot follows before the button is let go.
    page.until(lambda: abs(dots(page, "forgetting")[0, 0] - 400) < 5)
    page.mouse.up()
    last.press("PageUp")
    page.drag_to(timeline.get_by_role("slider", name="β"), 0.3)
    times = np.array(
        timeline.get_by_role("textbox", name="Exposures").input_value().split(","), float
    )
    assert times[3] > 1250
    page.until(
        lambda: assert_allclose(dots(page, "forgetting"), [times[1:], recall(0.005, 0.3, times)])
    )
    expect(timeline.locator(".rb-sentence")).to_contain_text(f"{recall(0.005, 0.3, times)[1]:.0%}")


def test_half_lives_follow_a_typed_value(lesson_1):
    box = explorer(lesson_1, "half_lives").get_by_role("textbox", name="α")
    lesson_1.type_in(box, "0.002")
    lesson_1.until(
        lambda: assert_allclose(
            dots(lesson_1, "half_lives")[0], np.log(2) / 0.002 * 2 ** np.arange(5)
        )
    )


def test_a_task_is_done_beside_its_controls_and_handed_in(lesson_1):
    page, timeline = lesson_1, explorer(lesson_1, "forgetting")
    page.get_by_role("button", name="Take me to the controls").click()
    timeline.get_by_role("button", name="Spread out").click()
    for times, verdict in [
        ("0, 140, 280, 420", "The gaps must grow"),
        ("0 140 420 970", "That is right"),
    ]:
        box = timeline.get_by_role("textbox", name="Exposures")
        page.type_in(box, times)
        expect(timeline).to_have_attribute("data-state", "ready")
        timeline.get_by_role("button", name="Check my settings").click()
        expect(timeline.locator(".rb-feedback")).to_contain_text(verdict)
    page.get_by_role("button", name="Back to the exercises").click()
    box = page.get_by_label("Your answer").first
    page.type_in(box, "0.69")
    expect(page.locator(".rb-feedback").nth(1)).to_contain_text("k is one too high")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my answers").click()
    assert "times = [0.0, 140.0, 420.0, 970.0]" in download.value.path().read_text(encoding="utf-8")


def test_a_lesson_has_no_serious_accessibility_violation(lesson_1):
    lesson_1.evaluate(
        "document.querySelectorAll('.rb details').forEach((fold) => (fold.open = true))"
    )
    expect(lesson_1.locator(".rb-table table").nth(2)).to_be_attached()
    expect(lesson_1.locator(".rb-exercise mjx-container").first).to_be_visible()
    violations = Axe().run(lesson_1.page, context=".rb").response["violations"]
    assert [
        (v["id"], v["nodes"][0]["html"])
        for v in violations
        if v["impact"] in ("serious", "critical")
    ] == []


def test_distortion(open_page):
    page = open_page("02_distortion")
    # The paper's rates, within three standard errors of 1,200 trials.
    assert_allclose(
        dots(page, "distortion")[1], [0.199, 0.575, 0.871, 0.439, 0.701, 0.915], atol=0.044
    )
    page.drag_to(explorer(page, "distortion").get_by_role("slider", name="Trial time of B"), 15)
    explorer(page, "distortion").get_by_role("button", name="New sample").click()
    rng, truth = np.random.default_rng(2), {"alpha": 10**-2.5, "beta": 0.5}
    plans = [rb.Schedule.blocks(50, pace, [10, 200, 200, 200, 200], [1, 3, 5]) for pace in (10, 15)]
    rates, fits = zip(
        *(independent_analysis(rb.simulate(rb.EF, truth, p, 24, rng=rng)) for p in plans),
        strict=True,
    )
    page.until(lambda: assert_allclose(dots(page, "distortion")[1], np.ravel(rates)))
    expect(explorer(page, "distortion").locator(".rb-sentence")).to_contain_text("in favour of A")

    folded = explorer(page.open_folds(), "in_parameters")
    page.type_in(folded.get_by_role("textbox", name="Trial time of B"), 15)
    folded.get_by_role("button", name="New sample").click()
    page.until(lambda: assert_allclose(dots(page, "in_parameters", 1).T[:2], fits, atol=1e-5))


def test_a_technique_is_drawn_for_the_chosen_command(open_page):
    page = open_page("00_recall_studies", phone=True)
    drawings = explorer(page, "techniques")
    drawings.get_by_label("Command").select_option("Undo")
    for caption in ("press Z", "move down", "a zigzag"):
        expect(drawings.get_by_role("img", name=caption)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_indirect_comparisons_on_a_phone(open_page):
    page = open_page("03_indirect_comparisons", phone=True)
    a, c1, b, c2 = dots(page, "two_studies", 2)[0, :4]
    assert a < b < min(c1, c2)
    assert_allclose([a, b, c1, c2], [-1.8, -1.7, -1.6, -1.6], atol=0.045)
    page.drag_to(explorer(page, "two_studies").get_by_role("slider", name="First pause"), 100)
    rng, arms = np.random.default_rng(1), []
    one = rb.Schedule.blocks(15, 5, [10, 10, 10, 200, 200, 100_000, 200, 200], [1, 3, 5, 6, 8])
    two = rb.Schedule.blocks(15, 4, [100, 1000, 400, 400, 400, 86_400, 1000, 400], [1, 3, 5, 6, 8])
    for log_alpha, plan in [(-1.8, one), (-1.6, one), (-1.7, two), (-1.6, two)]:
        trials = rb.simulate(rb.EF, {"alpha": 10**log_alpha, "beta": 0.75}, plan, 100, rng=rng)
        arms.append(independent_analysis(trials))
    page.until(
        lambda: assert_allclose(dots(page, "two_studies", 1)[1], np.r_[arms[2][0], arms[3][0]])
    )
    assert_allclose(dots(page, "two_studies", 2).T[:4], [fit for _, fit in arms], atol=1e-5)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert all(box.bounding_box()["width"] > 280 for box in page.locator(".rb-figure").all())
