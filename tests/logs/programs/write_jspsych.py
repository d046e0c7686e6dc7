"""Run an experiment on npm's jsPsych in Chromium, and save its data. README.md has the design."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

FOLDER = Path(__file__).with_name("jspsych")
PACKAGES = ["jspsych", "@jspsych/plugin-html-keyboard-response", "@jspsych/plugin-survey-text"]
WORDS = ["cat", "dog", "sun", "map"]
MISSES = {"p1": [{"dog", "map"}, set()], "p2": [{"sun"}, {"sun"}]}

# The word is data of the outer timeline, as jsPsych's tutorials have it, so every screen gets it.
EXPERIMENT = """([words, typed]) => {
  window.jsPsych = initJsPsych();
  const word = jsPsych.timelineVariable("word");
  const screen = (stimulus, trial_duration) =>
    ({ type: jsPsychHtmlKeyboardResponse, stimulus, choices: "NO_KEYS", trial_duration });
  const pressed = {
    type: jsPsychHtmlKeyboardResponse, stimulus: word, trial_duration: 4000,
    response_ends_trial: false,
    on_finish: (data) => { data.correct = data.response === data.item[0]; },
  };
  const written = { type: jsPsychSurveyText, questions: [{ prompt: word }] };
  const round = (phase, middle) => ({
    timeline: [screen("+", 1000), middle, screen("The answer", 1000)],
    timeline_variables: words.map((word) => ({ word })),
    data: { item: word, phase, ...(typed ? { target: word } : {}) },
  });
  const tests = [screen("Rest", 60000), round("test", typed ? written : pressed)];
  jsPsych.run([round("study", screen(word, 4000)), ...tests, ...tests]);
}"""


def take_part(browser, modules, misses, typed):
    """One run, on a clock that is wound forward. Returns the page, which holds its data."""
    page = browser.new_page()
    page.clock.install(time=0)
    page.goto("about:blank")
    page.clock.pause_at(60)
    for package in PACKAGES:
        page.add_script_tag(path=modules / package / "dist" / "index.browser.js")
    page.evaluate(EXPERIMENT, [WORDS, typed])
    page.clock.run_for(6000 * len(WORDS))
    for missed in misses:
        page.clock.run_for(60_000)
        for word in WORDS:
            page.clock.run_for(2500)
            answer = "zzz" if word in missed else word
            page.keyboard.type(answer if typed else answer[0])
            page.clock.run_for(2500)
            if typed:
                page.keyboard.press("Enter")
            page.clock.run_for(1000)
    return page


def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        subprocess.run(["npm", "install", "--silent", "--prefix", scratch, *PACKAGES], check=True)
        modules = Path(scratch, "node_modules")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        lines = []
        for person, misses in MISSES.items():
            for name, typed in (("keys", False), ("typed", True)):
                page = take_part(browser, modules, misses, typed)
                csv = page.evaluate("jsPsych.data.get().csv()")
                (FOLDER / f"{name}_{person}.csv").write_text(csv, "utf-8", newline="")
                if not typed:
                    lines.append(page.evaluate("jsPsych.data.get().json()"))
        # JATOS exports what each run submitted, one run a line.
        (FOLDER / "one_run_a_line.txt").write_text("\n".join(lines) + "\n", "utf-8")
        print("Written by jsPsych", page.evaluate("jsPsych.version()"))


if __name__ == "__main__":
    main()
