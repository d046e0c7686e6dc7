"""From a pilot's file to a plan, and from the plan's trial lists to a verdict."""

import zipfile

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
    """The log of a simulated person who follows a list's waits, with EF written out."""
    rows = rows.assign(time_s=(rows["wait_s"] + rows["trial_s"]).cumsum())
    k, delay = rows.groupby("item").cumcount() - 1, rows.groupby("item")["time_s"].diff()
    params = pd.DataFrame([plan.conditions[name] for name in rows["condition"]])
    alpha = params["alpha"] * 10 ** rng.normal(0, PEOPLE["alpha"])
    kept = (1 - params["beta"]) * np.exp(rng.normal(0, PEOPLE["beta"]))
    correct = (rng.random(len(rows)) < np.exp(-alpha * kept**k * delay)).astype(float)
    return rows.assign(correct=correct.where(rows["phase"] == "test"))


def finished(page):
    card = page.locator(".rb-explorer[data-name=plan]")
    expect(card).to_have_attribute("data-state", "ready", timeout=120_000)
    return card


def test_from_a_pilot_to_a_verdict(open_page, tmp_path):
    pilot = rb.simulate(
        rb.EF, TRUTH, rb.Schedule.blocks(15, 4, [0, 500, 100, 1200]), 16, PEOPLE, rng=0
    )
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    (tmp_path / "words.csv").write_text("".join(f"cue {n},answer {n}\n" for n in range(30)))
    page = open_page("plan")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "pilot.csv")
    expect(page.get_by_text("EF is the simplest model")).to_be_visible()
    page.get_by_role("button", name="Optimize").click()
    type_in(page, "Longest session, typed", 2400)
    for fold in ("Techniques", "Tests and stimuli", "Participants and power"):
        page.locator("summary").get_by_text(fold, exact=True).click()
    type_in(page, "Power wanted, typed", 0.99)
    type_in(page, "Name of the second technique", "<b>$x$</b>")
    page.locator("input[type=file]").last.set_input_files(tmp_path / "words.csv")
    expect(page.get_by_text("The lists have your first 30 stimuli")).to_be_visible()
    expect(finished(page).locator(".rb-sentence")).to_contain_text("with <b>$x$</b>")

    text = saved(page, "plan.json", tmp_path).read_text("utf-8")
    plan = rb.Plan.from_json(text)
    assert plan.conditions["A"] == pytest.approx(rb.fit(rb.EF, pilot).params)
    assert sum(plan.session_lengths) <= 2400 and plan.power >= 0.99
    archive, rng = zipfile.ZipFile(saved(page, "study.zip", tmp_path)), np.random.default_rng(0)
    assert archive.read("preregistration.txt").decode().strip() == plan.preregistration()
    lists = [pd.read_csv(archive.open(name)) for name in archive.namelist() if "lists/" in name]
    assert len(lists) == plan.participants and lists[0]["cue"].nunique() == 30
    pd.concat(play(rows, plan, rng) for rows in lists).to_csv(tmp_path / "study.csv", index=False)
    result = rb.compare(rb.read_trials(tmp_path / "study.csv"))
    assert (result.verdict, result.ranking[0]) == ("differ", "<b>$x$</b>")

    page = open_page("plan")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "plan.json")
    expect(page.get_by_role("button", name="From the plan file")).to_have_attribute(
        "aria-pressed", "true"
    )
    finished(page)
    assert saved(page, "plan.json", tmp_path).read_text("utf-8") == text

    page.until(lambda: "plan.stored=" in page.url)
    finished(page.reload())
    linked = rb.Plan.from_json(saved(page, "plan.json", tmp_path).read_bytes())
    assert linked.preregistration() == plan.preregistration() and not linked.stimuli
    assert linked.trials(3).equals(plan.trials(3).drop(columns=["cue", "target"]))
