import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import rbitlab as rb
from rbitlab.study import samples

NAMES = ["<script>alert(1)</script>", "=1+1", "$x$", "$$x$$"]


def shows(page, values, kind="scatter", column="y"):
    """Whether some plot holds all these values."""
    return any(
        all(np.isclose(marks[column], value, atol=1e-6).any() for value in values)
        for marks in page.sources(kind)
    )


def shows_names(svg):
    """A long name is cut short, and a zero-width space keeps Bokeh from typesetting "$$"."""
    texts = {(node.text or "").replace("\u200b", "")[:10] for node in svg.iter()}
    return {name[:10] for name in NAMES} <= texts


def test_samples_and_models_change_the_plotted_numbers(open_analysis):
    page = open_analysis()
    assert page.verdict()[1] == rb.compare(samples.bodyloci()).reason
    page.tab.get_by_label("Or a sample").select_option("Three techniques")
    page.tab.get_by_label("Model", exact=True).select_option("ACT-R")
    expected = rb.compare(samples.three_techniques(), rb.ACTR)
    answers = np.array([expected.deciding.as_run.advantage, expected.deciding.adjusted.advantage])
    page.tab.until(lambda: shows(page.tab, 100 * answers * np.sign(answers[0])))
    page.tab.until(lambda: shows(page.tab, expected.estimates["Menus"].population.estimates[:, 1]))
    page.tab.until(lambda: shows(page.tab, expected.adequacy.calibration["observed"]))
    assert page.verdict()[1].startswith(expected.reason)


def test_names_stay_text_in_the_page_and_its_downloads(open_analysis, open_page, tmp_path):
    schedule, truth = rb.Schedule.blocks(8, 5, [60, 60, 600]), {"alpha": 0.005, "beta": 0.4}
    parts = [
        rb.simulate(rb.EF, truth, schedule, 4, {"alpha": 0.3}, name, n)
        for n, name in enumerate(NAMES)
    ]
    files = [
        (f"<b>{n}.csv", part.assign(item="=" + part["item"]).to_csv(index=False).encode())
        for n, part in enumerate(parts)
    ]
    page = open_analysis()
    page.tab.on("dialog", lambda dialog: page.tab.problems.append("a script ran"))
    page.upload(*files).verdict()
    for name in NAMES:
        expect(
            page.card("verdict").get_by_role("cell", name=name, exact=True).first
        ).to_be_visible()
    expect(page.card("methods")).to_contain_text("<b>0.csv")
    assert page.tab.locator(".rb :is(mjx-container, .MathJax, script)").count() == 0

    page.tab.wait_live()
    for figure, card in (("figure 2", "data"), ("figure 1", "verdict")):
        svg = ElementTree.fromstring(page.download(figure, card))
        assert shows_names(svg) and not svg.findall(".//{*}script")

    plot = page.card("verdict").locator(".rb-figure").nth(0)
    plot.scroll_into_view_if_needed()
    x, y = page.card("verdict").evaluate("""async (card) => {
        const view = (await card.figures)[0], box = view.el.getBoundingClientRect();
        const dots = view.model.renderers.find((each) => each.name === "scatter");
        const { x, y } = dots.data_source.data;
        const { x_scale, y_scale } = view.frame;
        return [box.x + x_scale.compute(x[0]), box.y + y_scale.compute(y[0])];
    }""")
    page.tab.mouse.move(x, y, steps=3)
    expect(page.tab.locator(".bk-tooltip-content").first).to_contain_text(NAMES[0])

    for name in ("trials.csv", "estimates.csv"):
        cells = pd.read_csv(io.BytesIO(page.download(name)), dtype=str).stack()
        assert "'=1+1" in set(cells) and not cells.str.startswith("=").any()

    (tmp_path / "report.html").write_bytes(page.download("report.html"))
    report = page.tab.context.new_page()
    events = []
    for event in ("request", "pageerror", "dialog"):
        report.on(event, lambda happened: events.append(happened))
    report.on("console", lambda message: message.type == "error" and events.append(message.text))
    report.goto((tmp_path / "report.html").as_uri())
    report.wait_for_function("Bokeh.documents.length && Bokeh.documents[0].is_idle")
    assert report.locator(".bk-Figure").count() == report.locator("div[role=img]").count() >= 8
    assert len(events) == 1, events
    svg = report.evaluate("async () => (await Bokeh.index.roots[1].export('svg').to_blob()).text()")
    assert shows_names(ElementTree.fromstring(svg))


def test_a_folder_is_dropped_and_its_question_answered(open_analysis, tmp_path):
    trials = samples.separate_delays()
    log = trials.assign(time_s=(1000 * trials["time_s"]).astype(int)).rename(
        columns={"time_s": "time"}
    )
    # Programs save other files beside their logs.
    (tmp_path / "log.psydat").write_bytes(bytes(range(32)))
    (tmp_path / "._log.csv").write_bytes(bytes(range(32)))
    page = open_analysis()
    zone = page.card("data").locator(".rb-drop")
    page.tab.drop(zone, tmp_path)
    expect(page.card("data")).to_contain_text("has no file that ends in .csv")

    (tmp_path / "monday").mkdir()
    log.to_csv(tmp_path / "monday" / "log.csv", index=False)
    page.tab.drop(zone, tmp_path)
    expect(zone).to_contain_text(f"{tmp_path.name}/monday/log.csv")
    expect(page.card("data").locator(".rb-question")).to_contain_text("Column 'time' has no unit")
    expect(page.card("verdict").locator("h2")).to_be_hidden()
    page.tab.get_by_label("What unit are the times in?").select_option("ms")
    assert page.verdict() == (
        "Recall differed, but the schedule may be why",
        rb.compare(trials).reason,
    )
    page.tab.get_by_label("Does a failed test refresh memory?").select_option(
        "No: there is no feedback"
    )
    expect(page.card("methods")).to_contain_text(
        f"{(trials['correct'] == 0).sum():,} failed tests did not count"
    )


def test_a_log_is_put_right_with_the_keyboard(open_analysis):
    trials = samples.separate_delays()
    missed = trials.index[trials["correct"] == 0][::5]
    log = trials.assign(phase=np.where(trials["correct"].isna(), "study", "test"))
    log.loc[missed, "correct"] = np.nan
    page = open_analysis().upload(("log.csv", log.to_csv(index=False).encode()))
    card = page.card("data")
    expect(card.locator(".rb-question")).to_contain_text("type “(empty)=0” under")
    page.tab.get_by_label("Does a failed test refresh memory?").focus()
    page.tab.keyboard.press("Tab")
    page.tab.keyboard.type("(empty)=0")
    page.tab.keyboard.press("Tab")
    expect(card.locator(".rb-facts")).to_contain_text(f"{len(missed)} tests without an outcome")
    assert page.verdict()[1] == rb.compare(trials).reason

    card.get_by_text("More about the log").click()
    page.tab.type_in(page.tab.get_by_label("Keep only these rows"), "condition=Soon")
    expect(card.locator(".rb-facts")).to_contain_text("1: 'Soon'")
    own = trials[trials["participant"] == trials["participant"][0]]
    page.tab.until(lambda: shows(page.tab, own["time_s"] - own["time_s"].min(), column="x"))


def test_tests_guessing_covariates_and_a_second_factor_by_keyboard(open_analysis):
    trials = samples.three_techniques().query("condition != 'Menus'")
    person = trials["participant"].str[1:].astype(int)
    trials = trials.assign(hand=np.where(person % 2, "left", "right"), age=20 + person)
    page = open_analysis().upload(("log.csv", trials.to_csv(index=False).encode()))
    page.verdict()
    card, keyboard = page.card("verdict"), page.tab.keyboard
    card.get_by_label("Tests that count").focus()
    keyboard.press("ArrowDown")
    keyboard.press("Tab")
    keyboard.type("1/10")
    keyboard.press("Tab")
    keyboard.press("End")
    card.get_by_text("Adjust for").click()
    card.get_by_label("age", exact=True).press("Space")
    expected = rb.compare(trials, tests="last", chance=0.1, by="hand", covariates="age")
    expect(card).to_contain_text(expected.reason)
    expect(page.card("second_factor")).to_contain_text(expected.interaction_reason)
    expect(page.card("methods")).to_contain_text("The chance c of a right guess was 0.1")

    page.tab.type_in(card.get_by_label("Chance of a right guess"), "4")
    expect(card).to_contain_text("Give 0.25 for four choices")


def test_real_data_gives_the_reference_pooled_fits(open_analysis, shared):
    page = open_analysis()
    page.tab.get_by_label("Model", exact=True).select_option("EF")
    page.tab.get_by_label("pooled fit").check()
    log = pd.read_csv(shared / "data" / "lkt.csv", dtype=str).drop(columns="rt_s")
    assert (
        page.upload(("lkt.csv", log.to_csv(index=False).encode())).verdict()[0]
        == "A fit, without a verdict"
    )
    expect(page.card("pooled")).to_contain_text(
        re.compile(r"-4\.3160 .* 0\.1150 .*-95,717\.363\s+47,294", re.S)
    )
    page.tab.get_by_label("Model", exact=True).select_option("Weibull")
    reference = r"-0\.5032 .* 0\.0683 .* 0\.1179 .*-30,707\.508\s+47,294"
    expect(page.card("pooled")).to_contain_text(re.compile(reference, re.S))


def test_false_alarms_climb_for_the_pooled_method_only(open_page):
    page = open_page("07_people_differ", "many_studies.runs=40&one_study.seed=1")
    many = page.locator(".rb-explorer[data-name=many_studies]")
    expect(many).to_have_attribute("data-state", "ready")
    expect(many).to_contain_text("Each dot is 40 simulated studies")

    def check():
        (dots,) = [
            marks["y"] for marks in page.sources("scatter") if list(marks["x"][:2]) == [0, 0.1]
        ]
        pooled, mixed = dots.reshape(2, 4)
        # Limits that 40 runs pass 999 times in 1,000 if the rates are 5% and 89%.
        assert pooled[0] <= 0.2 and pooled[-1] >= 0.7 and mixed.max() <= 0.2

    page.until(check)
    page.get_by_role("button", name="All alike").click()
    rng, plan = (
        np.random.default_rng(1),
        rb.Schedule.blocks(50, 10, [10, 200, 200, 200, 200], [1, 3, 5]),
    )
    groups = [
        rb.simulate(rb.EF, {"alpha": 10**-2.5, "beta": 0.5}, plan, 24, {"alpha": 0}, c, rng)
        for c in "AB"
    ]
    page.until(
        lambda: shows(page, [rb.fit(rb.EF, group, pooled=True).params["beta"] for group in groups])
    )
