"""The plotted predictions and Bayes factors, against the same calls made outside the page."""

import numpy as np
from numpy.testing import assert_allclose

import rbitlab as rb
from rbitlab.study.collins import simulate_collins

DOTS = """async (root, plot) => {
    const { renderers } = (await root.figures)[plot].model;
    const { data } = renderers.find((renderer) => renderer.name === "scatter").data_source;
    return [...(data instanceof Map ? data.get("y") : data.y)];
}"""


def test_the_schedule_and_the_priors_move_the_plots(open_page):
    page = open_page("09_response_times")
    ppe, rival = (model.with_rt(deadline=6, failures=True) for model in (rb.PPE, rb.PA))

    def check(name, label, choice, plot, expected, tolerance):
        root = page.locator(f".rb-explorer[data-name={name}]")
        root.scroll_into_view_if_needed()
        page.until(lambda: root.get_attribute("data-state") == "ready", 120)
        root.get_by_label(label).select_option(choice)
        page.until(
            lambda: assert_allclose(root.evaluate(DOTS, plot), expected, atol=tolerance) is None
        )

    page.get_by_text("When every parameter is unknown").first.click()
    truth = {"a": 0.5, "b": 0.06, "m": 0.02, "s": 0.04, "tau": 0.45, "F": 14, "f": 2.4, "K": 25}
    trials = simulate_collins(ppe, truth, rng=1).query("schedule == 'Long ten'")
    check(
        "one_schedule",
        "Schedule",
        "Long ten",
        1,
        trials.groupby("presentation").rt_s.mean().dropna(),
        1e-6,
    )

    trials = simulate_collins(ppe, ppe.defaults, 1, rng=1)
    evidence = [
        rb.posterior(model, trials, 2, widen=w).log_evidence for model, w in ((ppe, 4), (rival, 1))
    ]
    page.get_by_text("How a Bayes factor can mislead").first.click()
    check("verdict", "Width of PPE's priors", "×4", 0, -np.diff(evidence), 1.5)
