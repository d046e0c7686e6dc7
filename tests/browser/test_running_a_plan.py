"""The whole loop: plan, export, run in the real program, read with no options, recover the truth.

JSPSYCH_MODULES names a node_modules folder with jspsych and its html-keyboard-response plugin, and
PSYCHOPY_PYTHON a Python that has PsychoPy. Without them, those tests are skipped.
"""

import io
import json
import os
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import rbitlab as rb

TRUTH = {"A": {"alpha": 0.004, "beta": 0.4}, "B": {"alpha": 0.012, "beta": 0.4}}
# Nobody would recall anything after a night at those rates, so the two days have their own.
SLOWER = {
    "A": {"alpha": 0.05, "beta": 0.4, "gamma": 0.3},
    "B": {"alpha": 0.15, "beta": 0.4, "gamma": 0.3},
}
ONE_SITTING = rb.Schedule.blocks(14, 4, [10, 60, 120])
STUDIES = {
    "feedback": (rb.EF, TRUTH, ONE_SITTING),
    "no feedback": (rb.EF, TRUTH, ONE_SITTING.with_refresh(False)),
    # A short delay after the long one tells the gain from repetition apart from the curve's shape.
    "two days": (rb.Weibull, SLOWER, rb.Schedule.blocks(14, 4, [120, 86_400, 0])),
}
AWKWARD = [("<b>x</b>", "=1+1"), ("[print(1)]", 'a, "b"'), ("Größe", "-ing"), ("007", "None")]
STIMULI = [*AWKWARD, *((f"cue{n}", f"answer{n}") for n in range(24))]
MONDAY = 1_772_442_000  # seconds since 1970

# Types the next answer whenever a box appears.
PARTICIPANT = """(answers) => new MutationObserver(() => {
  const box = document.querySelector("#answer input:not([data-answered])");
  if (!box) return;
  box.dataset.answered = "";
  box.value = answers.shift();
  box.dispatchEvent(new Event("input"));
}).observe(document, { childList: true, subtree: true })"""


def installed(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs {variable}")
    return Path(os.environ[variable])


def planned(study):
    model, truth, schedule = STUDIES[study]
    result = rb.power(
        model, *truth.values(), schedule, 6, spread={}, within=True, sizes=[], runs=1000, rng=0
    )
    return replace(result.plan(), stimuli=STIMULI)


def exported(plan, folder):
    zipfile.ZipFile(io.BytesIO(plan.to_zip())).extractall(folder)
    (folder / "logs").mkdir()
    return sorted((folder / "lists").iterdir())


def with_answers(lists, plan):
    """Every list's rows, with what people would recall. The model is written out by hand."""
    rng = np.random.default_rng(0)
    rows = pd.concat([pd.read_csv(path).assign(list=path) for path in lists], ignore_index=True)
    exposures, answers = {}, []
    for row in rows.itertuples():
        earlier = exposures.setdefault((row.participant, row.item), [])
        correct = np.nan
        if row.phase == "test":
            truth = plan.conditions[row.condition]
            delay = (row.planned_s - earlier[-1]) ** truth.get("gamma", 1)
            hazard = truth["alpha"] * (1 - truth["beta"]) ** (len(earlier) - 1) * delay
            correct = float(rng.random() < np.exp(-hazard))
        if row.show_answer or correct:
            earlier.append(row.planned_s)
        answers.append(correct)
    return rows.assign(correct=answers)


def assert_recovers_the_truth(folder, rows, study):
    trials = rb.read_trials(folder / "logs")
    read, ran = (
        each.sort_values(["participant", "item", time])
        for each, time in ((trials, "time_s"), (rows, "planned_s"))
    )
    for column in ("participant", "condition", "item"):
        assert read[column].tolist() == ran[column].tolist()
    np.testing.assert_array_equal(read["correct"], ran["correct"])
    traces = ["participant", "item"]
    delays = read.groupby(traces)["time_s"].diff(), ran.groupby(traces)["planned_s"].diff()
    np.testing.assert_allclose(*delays, atol=0.05)

    model, truth, _ = STUDIES[study]
    result = rb.compare(trials)
    assert (result.verdict, result.ranking[0]) == ("differ", "A")
    fit = rb.fit(model, trials, covariates={"alpha": "condition"})
    expected = [*model.one_point(truth["A"]), np.log10(3)]
    errors = np.sqrt(fit.x_covariance.diagonal())
    assert (np.abs(fit.x - expected) < 3 * errors).all()
    assert fit.summary().loc["beta", "low"] > 0


@pytest.fixture
def jspsych(chromium, tmp_path):
    """Puts jsPsych where the page looks for it. Returns what opens a list, on a paused clock."""
    modules = installed("JSPSYCH_MODULES")
    (tmp_path / "dist").mkdir()
    for source, name in [
        ("jspsych/dist/index.browser.js", "jspsych.js"),
        ("jspsych/css/jspsych.css", "jspsych.css"),
        (
            "@jspsych/plugin-html-keyboard-response/dist/index.browser.js",
            "plugin-html-keyboard-response.js",
        ),
    ]:
        shutil.copy(modules / source, tmp_path / "dist" / name)
    errors = []
    with chromium.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install(time=MONDAY - 3600)
        page.clock.pause_at(MONDAY)

        def open_list(path, start=0, answers=None):
            page.goto((tmp_path / "experiment.html").as_uri())
            page.get_by_label("Trial list").set_input_files(path)
            expect(page.get_by_text("Press the space bar")).to_be_visible()
            if answers:
                page.evaluate(PARTICIPANT, answers)
            page.clock.set_system_time(int(MONDAY + start))
            page.keyboard.press("Space")
            return page

        yield open_list
    assert not errors


def finish(page, seconds, path):
    with page.expect_download() as download:
        page.clock.run_for(round(1000 * seconds) + 1000)
    download.value.save_as(path)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.slow
def test_through_jspsych(study, jspsych, tmp_path):
    plan = planned(study)
    rows = with_answers(exported(plan, tmp_path), plan)
    targets = {f"item{n + 1:02}": target for n, (_, target) in enumerate(STIMULI)}
    for path, own in rows.groupby("list"):
        tests = own[own["phase"] == "test"]
        typed = tests["item"].map(targets).where(tests["correct"] == 1, "no idea").tolist()
        page = jspsych(path, own["planned_s"].iloc[0], typed)
        finish(page, (own["wait_s"] + own["trial_s"]).sum(), tmp_path / "logs" / path.name)
    assert_recovers_the_truth(tmp_path, rows, study)


@pytest.mark.parametrize("chance", [0, 0.25])
def test_the_page_shows_text_as_text_and_takes_real_keys(chance, jspsych, tmp_path):
    schedule = rb.Schedule.blocks(4, 4, [0])
    conditions = {"=A": {}, "<i>B": {}}
    plan = rb.Plan(schedule, "EF", conditions, 2, chance=chance, shuffle=False, stimuli=AWKWARD)
    for path in exported(plan, tmp_path)[:2]:
        page = jspsych(path)
        for cue, target in AWKWARD:
            expect(page.locator("h1")).to_have_text(cue)
            expect(page.locator("#answer")).to_have_text(target)
            page.clock.run_for(4000)
        for place, (_, target) in enumerate(AWKWARD):
            answer = target.upper() if place else "=wrong"
            if chance and place:
                choices = page.locator("h1 + p").inner_text().splitlines()
                answer = str([choice[3:] for choice in choices].index(target) + 1)
                assert len(choices) == 4
            page.keyboard.type(answer)
            page.clock.run_for(3500)
            expect(page.locator("#answer")).to_have_text(target)
            if place < 3:
                page.clock.run_for(500)
        finish(page, 0, tmp_path / "logs" / path.name)
        assert '"=' not in (tmp_path / "logs" / path.name).read_text("utf-8")
    trials = rb.read_trials(tmp_path / "logs")
    assert trials["correct"].dropna().tolist() == [0, 1, 1, 1] * 2
    assert set(trials["condition"]) == set(conditions)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.slow
def test_through_psychopy(study, tmp_path):
    python, plan = installed("PSYCHOPY_PYTHON"), planned(study)
    rows = with_answers(exported(plan, tmp_path), plan)
    jobs = [
        {
            "list": str(path),
            "log": str(tmp_path / "logs" / path.name),
            "start": float(own["planned_s"].iloc[0]),
            "answers": own["correct"].tolist(),
        }
        for path, own in rows.groupby("list")
    ]
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    script = Path(__file__).parents[1] / "planning" / "run_in_psychopy.py"
    run = subprocess.run(
        [python, "-B", script, tmp_path / "jobs.json", tmp_path / "stimuli.json"],
        env=os.environ | {"HOME": str(tmp_path)},  # PsychoPy writes its preferences there
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    stimuli = json.loads((tmp_path / "stimuli.json").read_text())
    shown = [
        tuple(text.removeprefix("\u200b") for text in stimuli[item]) for item in sorted(stimuli)
    ]
    assert shown == STIMULI
    assert_recovers_the_truth(tmp_path, rows, study)
