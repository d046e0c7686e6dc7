"""The plotted numbers against closed forms, and against statsmodels on the same trials."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

import rbitlab as rb

TRUTH = {"alpha": 0.01, "beta": 0.4}


def explorer(page, name):
    return page.locator(f".rb-explorer[data-name={name}]")


def column(page, name, plot, renderer, field):
    """One column of a plot's marks, as BokehJS holds it."""
    expect(explorer(page, name)).to_have_attribute("data-state", "ready")
    script = """async (root, [plot, name, field]) => {
        const { renderers } = (await root.figures)[plot].model;
        const { data } = renderers.find((r) => r.name === name).data_source;
        const values = data instanceof Map ? data.get(field) : data[field];
        return Array.from(values, (each) => (typeof each === "number" ? each : Array.from(each)));
    }"""
    return explorer(page, name).evaluate(script, [plot, renderer, field])


def type_in(page, name, label, text):
    box = explorer(page, name).get_by_role("textbox", name=label)
    page.type_in(box, text)


def glm(k, delay, forgot):
    """The estimate of (log10 alpha, beta), and the standard error of the first."""
    family = sm.families.Binomial(sm.families.links.CLogLog())
    fit = sm.GLM(forgot, sm.add_constant(k), family, offset=np.log(delay)).fit(
        [-4.6, -0.5], method="newton"
    )
    return fit.params[0] / np.log(10), 1 - np.exp(fit.params[1]), fit.bse[0] / np.log(10)


def drawn_studies(runs, tests, seed):
    """The studies that rb.coverage draws in one batch: k, delay and failure, each [run, test]."""
    rng = np.random.default_rng(seed)
    history = rb.Schedule.iid(tests).draw(runs, rng)
    return (
        history.k,
        history.delay,
        1.0 * (rng.random((runs, tests)) >= np.exp(-0.01 * 0.6**history.k * history.delay)),
    )


def running_information(alpha, beta, delays):
    k = np.arange(len(delays))
    u = alpha * (1 - beta) ** k * delays
    w0, w1, w2 = (np.cumsum(u**2 / np.expm1(u) * k**power) for power in range(3))
    return np.sqrt(w0 * w2 - w1**2) / (alpha * (1 - beta))


def test_likelihood(open_page):
    page = open_page("04_likelihood").open_folds()
    type_in(page, "ten_answers", "Your guess", "-2")
    recall = np.exp(-0.01 * np.array([10, 20, 30, 50, 70, 90, 120, 160, 220, 300]))
    recalled = np.random.default_rng(1).random(10) < recall
    terms = np.r_[recall[recalled], 1 - recall[~recalled]]
    page.until(lambda: assert_allclose(column(page, "ten_answers", 0, "quad", "top"), terms))

    type_in(page, "by_hand", "Your β", "0.3")
    half_lives = np.log(2) / (10**-2.8 * 0.7 ** np.arange(11))
    page.until(
        lambda: assert_allclose(column(page, "by_hand", 0, "multi_line", "xs")[0], half_lives)
    )

    explorer(page, "derivation").get_by_label("The item was").select_option("Forgotten")
    expect(explorer(page, "derivation").locator(".rb-sentence")).to_contain_text(
        "A failure pulls α up"
    )
    expect(explorer(page, "derivation").locator("mjx-container")).to_have_count(3)
    expect(page.locator("mjx-merror, [data-mjx-error]")).to_have_count(0)

    explorer(page, "curvature").get_by_role("button", name="The same, in logs").click()
    type_in(page, "curvature", "Tests", "200")
    trials = rb.simulate(rb.EF, TRUTH, rb.Schedule.iid(200), rng=1)
    items = trials.groupby("item")
    tests = trials.assign(k=items.cumcount() - 1, delay=items.time_s.diff()).dropna(
        subset="correct"
    )
    peak, _, error = glm(*(x.to_numpy() for x in (tests.k, tests.delay, 1 - tests.correct)))
    parabola = -((np.linspace(-3.5, -0.5, 121) - peak) ** 2) / error**2 / 2
    page.until(
        lambda: assert_allclose(
            column(page, "curvature", 1, "multi_line", "ys")[1], parabola, atol=0.01
        )
    )


def test_coverage(open_page):
    page = open_page("05_coverage")
    type_in(page, "one_by_one", "Confidence level", "50")
    estimate, _, error = np.transpose(
        [glm(*study) for study in zip(*drawn_studies(200, 100, 1), strict=True)]
    )
    holds = (abs(estimate + 2) <= 0.67449 * error)[:40]
    running = holds.cumsum() / np.arange(1, 41)
    page.until(
        lambda: assert_allclose(column(page, "one_by_one", 1, "multi_line", "ys")[0], running)
    )
    dots = column(page, "one_by_one", 0, "scatter", "y")
    assert_allclose(dots, np.r_[estimate[:40][holds], estimate[:40][~holds]], atol=1e-4)
    expect(explorer(page, "one_by_one").locator(".rb-sentence")).to_contain_text(
        f"{holds.sum()} of 40"
    )

    page.open_folds()
    explorer(page, "validate").get_by_role("button", name="Gori's Fig. 4").click()
    expect(explorer(page, "validate").locator(".rb-sentence")).to_contain_text("Of all 5,000 fits")
    log_hessian = column(page, "validate", 2, "scatter", "y")[-3:]
    assert_allclose(log_hessian, [0.964, 0.952, 0.956], atol=3.5 * np.sqrt(2 * 0.95 * 0.05 / 1000))


def test_informativeness(open_page):
    page = open_page("06_informativeness")
    explorer(page, "your_schedule").scroll_into_view_if_needed()
    explorer(page, "your_schedule").get_by_role("slider", name="number 10").press("PageUp")
    type_in(page, "your_schedule", "β", "0.3")
    typed = explorer(page, "your_schedule").get_by_role("textbox", name="Exposures").input_value()
    delays = np.diff(np.array(typed.split(","), float))
    assert delays[-1] > 150
    total = running_information(0.01, 0.3, delays)[-1]
    page.until(lambda: assert_allclose(column(page, "your_schedule", 2, "quad", "top")[0], total))

    page.open_folds()
    type_in(page, "aim", "Recall", "35")
    total = 15 * running_information(0.01, 0.4, -np.log(0.35) / (0.01 * 0.6 ** np.arange(9)))[-1]
    page.until(lambda: column(page, "aim", 0, "scatter", "y") == [pytest.approx(total)])
    assert column(page, "aim", 0, "vspan", "x") == [0.2032]


def test_no_handle_covers_another_or_the_dots_on_a_phone(open_page):
    page = open_page("06_informativeness", phone=True)
    explorer(page, "your_schedule").scroll_into_view_if_needed()
    handles = explorer(page, "your_schedule").get_by_role("slider", name="number")
    expect(handles).to_have_count(10)
    corners = [(box["x"], box["y"]) for box in (handle.bounding_box() for handle in handles.all())]
    assert pdist(corners).min() >= 23.5  # their diameter is 24 pixels
    frame = explorer(page, "your_schedule").evaluate("""async (root) => {
        const [plot] = await root.figures;
        const { bottom, height } = plot.frame.bbox;
        return { bottom: plot.el.getBoundingClientRect().top + bottom, height };
    }""")
    assert min(y for _, y in corners) >= frame["bottom"] and frame["height"] >= 140
