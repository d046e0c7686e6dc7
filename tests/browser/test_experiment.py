"""Simulated students play the experiment on a clock that the test turns."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import rbitlab as rb

TRUTH = {"alpha": 0.02, "beta": 0.4}
# Runs in the page, so that minutes of trials pass in one turn of the clock.
LEARNER = """({ alpha, beta, luck, diary }) => {
    let draws = 0; // the page's own draws, such as the order of the items, follow the seed too
    crypto.getRandomValues = (array) => array.map(() => luck[80 + (draws++ % 400)] * 2 ** 32);
    const stage = document.querySelector(".rb-stage");
    const read = (name) => stage.querySelector(name).textContent;
    window.learner?.disconnect();
    window.diary = diary;
    window.learner = new MutationObserver(() => {
        if (!["study", "test"].includes(stage.dataset.phase)) return;
        const [command, now] = [read(".rb-command"), Date.now() / 1000];
        const past = diary.filter((entry) => entry.command === command);
        const key = past[0]?.key ?? read(".rb-message").at(-1);
        const delay = now - past.at(-1)?.now;
        const chance = Math.exp(-alpha * (1 - beta) ** (past.length - 1) * delay);
        const recalled = past.length ? +(luck[diary.length] < chance) : null;
        setTimeout(() => {
            diary.push({ command, now, key, recalled });
            const pressed = recalled === 0 ? "qw"[+(key === "Q")] : key.toLowerCase();
            const event = new KeyboardEvent("keydown", { key: pressed, bubbles: true });
            document.activeElement.dispatchEvent(event);
        }, 800);
    });
    learner.observe(stage, { attributeFilter: ["data-phase"] });
}"""
# Follows the first release's own script, which draws the run, stores it and writes its table.
HALF_A_RUN = """
    const technique = (name, pace) => ({
        name, cell: name, item: [0, 1, 0, 1], block: [0, 0, 1, 1], scored: [0, 0, 1, 1],
        onset_ms: [0, 1, 2, 3].map((trial) => trial * pace), feedback: true,
    });
    const run = drawRun({
        techniques: [technique("Quick", 4000), technique("Slow", 8000)],
        commands: ["Align", "Blur", "Crop", "Delete"], trial_ms: 4000, within: true, planned: false,
    }, "B");
    const log = trialsOf(run).slice(0, 5).map(({ key }, trial) =>
        [Date.now() - 60_000 + 8000 * trial, trial === 3 ? "" : key, 800]);
    store(RUN, run);
    store(LOG, log);
    return tableOf(run, log);
"""


def stop_the_clock(page):
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 10)


class Student:
    """Forgets as EF says, knows only what the screen showed, and keeps a diary of the trials."""

    def __init__(self, page, seed):
        self.page, self.luck, self.diary = (
            page,
            np.random.default_rng(seed).random(480).tolist(),
            [],
        )

    def play(self, button, seconds=330):
        stop_the_clock(self.page)
        self.page.evaluate(LEARNER, TRUTH | {"luck": self.luck, "diary": self.diary})
        self.page.get_by_role("button", name=button, exact=True).click()
        self.page.clock.run_for(1000 * seconds)
        self.diary = self.page.evaluate("diary")

    def reload(self):
        self.page.clock.resume()
        return self.page.reload()

    def finish(self, folder, label="Download my trials"):
        self.page.clock.resume()
        path = download(self.page, folder, label)
        table, diary = pd.read_csv(path), pd.DataFrame(self.diary)
        assert list(table["item"]) == list(diary["command"]) and set(table["participant"]) == {
            path.stem
        }
        np.testing.assert_allclose(table["time_s"], diary["now"] - diary["now"][0], atol=0.002)
        np.testing.assert_array_equal(table["correct"], diary["recalled"])
        np.testing.assert_allclose(
            table["rt_s"], np.where(diary["recalled"].isna(), np.nan, 0.8), atol=0.002
        )
        return path, table


def download(page, folder, label):
    with page.expect_download() as saved:
        page.get_by_role("button", name=label).click()
    saved.value.save_as(path := folder / saved.value.suggested_filename)
    return path


@pytest.fixture
def visit(open_page):
    return lambda query="", **options: open_page(
        "experiment", query, before=lambda page: page.clock.install(), **options
    )


def start_again(page):
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start again").click()


def test_a_class_plays_and_its_files_are_analyzed_together(visit, open_analysis, tmp_path):
    page, files = visit(), []
    for seat, group in enumerate("ABA"):
        student = Student(page, seed=seat)
        page.get_by_label("Group").select_option(group)
        if seat == 0:
            student.play("Start", seconds=67)
            expect(student.reload().locator(".rb-experiment")).to_contain_text(
                "17 of 80 trials are done"
            )
        student.play("Continue" if seat == 0 else "Start")
        student.play("Continue")
        path, table = student.finish(tmp_path)
        files.append(path)
        assert list(table["condition"].unique()) == (
            ["Quick", "Slow"] if group == "A" else ["Slow", "Quick"]
        )
        assert table["item"].nunique() == table["key_taught"].nunique() == 20
        assert (table["item"].str[0] != table["key_taught"]).all()
        for name, part in table.groupby("condition"):
            assert part["time_s"].diff().median() == pytest.approx({"Quick": 4, "Slow": 8}[name])
            said = f"With {name}, you recalled {part['correct'].sum():.0f} of 30"
            expect(page.locator(".rb-sentence")).to_contain_text(said)
        rates = table.groupby(["condition", "block"])["correct"].mean().dropna().to_numpy()
        page.until(
            lambda rates=rates: any(np.array_equal(s["y"], rates) for s in page.sources("scatter"))
        )
        start_again(page)
        expect(page.locator(".rb-explorer")).to_be_hidden()

    trials = rb.read_trials(files)
    assert trials["participant"].nunique() == 3 and trials["correct"].count() == 180
    result = rb.compare(trials)
    analysis = open_analysis().upload(*files)
    expect(analysis.card("data")).to_contain_text("240 trials of 3 participants")
    assert analysis.verdict()[1] == result.reason
    assert sorted(result.conditions) == ["Quick", "Slow"] and result.p_value > 0.001
    alpha = rb.fit(rb.EF, trials, pooled=True).summary(level=0.999).loc["alpha"]
    assert alpha["low"] < TRUTH["alpha"] < alpha["high"]


def test_a_plan_runs_over_two_days_and_its_names_stay_text(visit, tmp_path):
    names = ['=1+1, "$x$"', "<script>alert(1)</script>"]
    schedule = rb.Schedule.from_times(
        [0, 6, 86_400], items=3, trial_time=2, refresh_on_failure=False
    )
    plan = rb.Plan(schedule, "EF", dict.fromkeys(names, TRUTH), participants=2)
    page = visit("group=a")

    def choose(content):
        page.get_by_label("Plan file").set_input_files(
            {"name": "p.json", "mimeType": "", "buffer": content}
        )

    choose(b"item,time")
    expect(page.locator(".rb-experiment .rb-error")).to_contain_text("not a plan file")
    choose(plan.to_json().encode())
    expect(page.locator("option")).to_have_text(
        ["Draw one for me", f"A: {names[0]}", f"B: {names[1]}"]
    )

    student = Student(page, seed=0)
    student.play("Start", seconds=20)
    expect(student.reload().get_by_role("button", name="Continue")).to_be_disabled()
    assert len(student.finish(tmp_path, "Download so far")[1]) == 6
    page.clock.fast_forward(86_400_000)
    student.play("Continue", seconds=20)
    path, table = student.finish(tmp_path)
    expect(page.locator(".rb-sentence")).to_contain_text(f"With {names[0]}, you recalled")
    assert set(table["condition"]) == {f"'{names[0]}"} and set(
        rb.read_trials(path)["condition"]
    ) == {names[0]}
    np.testing.assert_allclose(table["time_s"][:6], schedule.time[:6], atol=0.002)
    assert table["time_s"][6] >= 86_400 and not table["exposure"][6:].any()
    assert list(table["exposure"]) == list(table["correct"] != 0)


def test_a_perfect_run_stored_by_the_first_release_opens_whole_and_is_explained(visit, tmp_path):
    part = {
        "item": [0, 1, 0, 1],
        "block": [0, 0, 1, 1],
        "scored": [0, 0, 1, 1],
        "onset_ms": [0, 4000, 8000, 12000],
        "feedback": True,
        "name": "Quick",
        "cell": "Quick",
        "pairs": [{"command": "Crop", "key": "K"}, {"command": "Flip", "key": "J"}],
    }
    stored = {
        "run": {"id": "p-23456789", "group": "A", "trial_ms": 4000, "parts": [part]},
        "log": [[1.7e12 + 4000 * trial, key, 800] for trial, key in enumerate("KJKJ")],
    }
    page = visit()
    for name, value in stored.items():
        page.evaluate(
            "([name, value]) => localStorage.setItem(name, JSON.stringify(value))",
            [f"rbitlab.experiment.1.{name}", value],
        )
    expect(page.reload().locator(".rb-experiment")).to_contain_text("You got every test right")
    table = pd.read_csv(download(page, tmp_path, "Download my trials"))
    assert list(table["key_pressed"]) == list("KJKJ") and list(table["time_s"]) == [0, 4, 8, 12]


def test_a_run_begun_in_the_first_release_keeps_its_file_and_can_be_finished(
    visit, released, tmp_path
):
    script = (released / "rbitlab" / "widgets" / "experiment_run.js").read_text("utf-8")
    page = visit()
    table_then = page.evaluate(f"() => {{ {script}\n{HALF_A_RUN} }}")
    expect(page.reload().locator(".rb-experiment")).to_contain_text("5 of 8 trials are done")
    assert download(page, tmp_path, "Download so far").read_text("utf-8") == table_then

    stop_the_clock(page)
    page.get_by_role("button", name="Continue").click()
    page.clock.run_for(20_000)
    page.clock.resume()
    path = download(page, tmp_path, "Download my trials")
    assert path.read_text("utf-8").startswith(table_then)
    assert list(pd.read_csv(path)["condition"]) == ["Slow"] * 4 + ["Quick"] * 4
    expect(page.locator(".rb-sentence")).to_contain_text("With Slow, you recalled 1 of 2")


def test_keys_taps_silence_and_pauses_with_no_server(visit, tmp_path):
    page = visit("group=A", phone=True)
    cue, keys = page.locator(".rb-cue"), {}
    page.route("**/status?*", lambda route: route.fulfill(body="No rbitlab here"))
    page.evaluate("jupyterapp.widgetManager.kernel.dispose()")
    stop_the_clock(page)
    page.get_by_role("button", name="Start").press("Enter")
    page.clock.run_for(1600)
    for _ in range(10):
        _, command, message = cue.locator("p").all_text_contents()
        keys[command] = message[-1]
        if len(keys) == 1:
            slip = "QW"[keys[command] == "Q"]
            for key in (slip, slip, keys[command]):
                page.keyboard.press(key)
        page.clock.run_for(4000)

    def right_key():
        return keys[page.text_content(".rb-command")]

    page.keyboard.press(right_key().lower())
    page.clock.run_for(4000)
    page.get_by_role("button", name=right_key(), exact=True).tap()
    page.clock.run_for(4000)
    page.keyboard.press("qw"[right_key() == "Q"])
    page.keyboard.press(right_key())  # only the first answer counts
    expect(cue).to_contain_text("Wrong")
    page.clock.run_for(7000)
    expect(cue).to_contain_text("Too late")
    page.clock.run_for(1000)
    page.keyboard.press("Escape")
    page.clock.run_for(60_000)
    table = pd.read_csv(download(page, tmp_path, "Download so far"))
    assert table["key_pressed"][0] == f"{slip} {slip} {table['key_taught'][0]}"
    tests = table[10:]
    assert list(tests["correct"]) == [1, 1, 0, 0]
    assert list(tests["rt_s"].notna()) == [True, True, True, False]
