"""From a pilot's file to a plan, and from the plan's trial list to a verdict."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import rbitlab as rb

TRUTH, PEOPLE = {"alpha": 0.004, "beta": 0.5}, {"alpha": 0.15, "beta": 0.1}


def saved(page, name, folder):
    with page.expect_download() as download:
        page.locator(".rb-download", has_text=name).click()
    download.value.save_as(folder / name)
    return folder / name


def type_in(page, label, value):
    box = page.get_by_label(label, exact=True).filter(visible=True)
    page.type_in(box, str(value))


def play(rows, plan, rng):
    """The log of simulated people who follow the trial list's waits, with EF written out."""
    rows = rows.assign(time_s=(rows["wait_s"] + rows["trial_s"]).cumsum())
    k, delay = rows.groupby("item").cumcount() - 1, rows.groupby("item")["time_s"].diff()
    for condition, params in plan.conditions.items():
        for person in range(plan.participants):
            alpha = params["alpha"] * 10 ** rng.normal(0, plan.spread["alpha"])
            kept = (1 - params["beta"]) * np.exp(rng.normal(0, plan.spread["beta"]))
            correct = (rng.random(len(rows)) < np.exp(-alpha * kept**k * delay)).astype(float)
            who = {"participant": f"{condition}{person}", "condition": condition}
            yield rows.assign(**who, correct=correct.where(rows["phase"] == "test"))


def test_from_a_pilot_to_a_verdict(open_page, tmp_path):
    pilot = rb.simulate(
        rb.EF, TRUTH, rb.Schedule.blocks(15, 4, [0, 500, 100, 1200]), 16, PEOPLE, rng=0
    )
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    page = open_page("plan")
    card = page.locator(".rb-explorer[data-name=plan]")
    page.locator("input[type=file]").set_input_files(tmp_path / "pilot.csv")
    expect(page.get_by_text("EF is the simplest model")).to_be_visible()
    page.get_by_role("button", name="Optimize").click()
    type_in(page, "Longest session, typed", 1200)
    page.get_by_text("Participants and power").click()
    type_in(page, "Power wanted, typed", 0.99)
    type_in(page, "Name of the second technique", "<b>$x$</b>")
    expect(card.locator(".rb-sentence")).to_contain_text("with <b>$x$</b>")
    expect(card).to_have_attribute("data-state", "ready")

    plan = rb.Plan.from_json(saved(page, "plan.json", tmp_path).read_bytes())
    assert plan.conditions["A"] == pytest.approx(rb.fit(rb.EF, pilot).params)
    assert 1000 < plan.schedule.duration <= 1200 and plan.power >= 0.99
    assert (
        saved(page, "preregistration.txt", tmp_path).read_text().strip() == plan.preregistration()
    )
    trial_list = saved(page, "trial-list.csv", tmp_path).read_text()
    rows = pd.read_csv(tmp_path / "trial-list.csv")
    pd.concat(play(rows, plan, np.random.default_rng(0))).to_csv(
        tmp_path / "study.csv", index=False
    )
    result = rb.compare(rb.read_trials(tmp_path / "study.csv"))
    assert (result.verdict, result.ranking[0]) == ("differ", "A")
    page = open_page("analyze")
    page.locator("input[type=file]").set_input_files(tmp_path / "study.csv")
    expect(page.get_by_text(result.reason).first).to_be_visible()

    page = open_page("plan")
    page.locator("input[type=file]").set_input_files(tmp_path / "plan.json")
    expect(page.get_by_role("button", name="From the plan file")).to_have_attribute(
        "aria-pressed", "true"
    )
    expect(page.locator(".rb-explorer[data-name=plan]")).to_have_attribute("data-state", "ready")
    assert saved(page, "trial-list.csv", tmp_path).read_text() == trial_list
