"""A walk through the main pages, with real keys and a real pointer."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

import rbitlab as rb
from rbitlab.serving.pages import NOTEBOOKS, find_pages
from rbitlab.widgets.exercises import Question

PICTURES = """return [...document.querySelectorAll("main svg")].map((svg) => {
    const [box, around] = [svg, svg.parentElement].map((each) => each.getBoundingClientRect());
    return [box.width, box.height, around.right - box.right, around.bottom - box.bottom];
})"""
# The labels that need more room than their menus have.
CLIPPED = """return [...document.querySelectorAll(".rb select")].filter((select) => {
    const alone = select.cloneNode();
    alone.append(select.selectedOptions[0].cloneNode(true));
    alone.style = "position: absolute; width: auto";
    select.after(alone);
    const needed = alone.offsetWidth;
    alone.remove();
    return needed > select.offsetWidth;
}).map((select) => select.value)"""
# Counts the key presses that turn a study trial into its feedback.
COUNT_ANSWERS = """const stage = document.querySelector(".rb-stage");
let before;
window.answered = 0;
window.addEventListener("keydown", () => (before = stage.dataset.phase), { capture: true });
window.addEventListener("keydown", () => {
    if (before === "study" && stage.dataset.phase === "feedback") window.answered += 1;
});"""


def panel(visitor, name):
    return visitor.find(f".rb-explorer[data-name={name}][data-state=ready]")


@pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])
def test_the_gallery(visitor, phone):
    visitor.open(phone=phone)
    cards = visitor.find_elements(By.CSS_SELECTOR, ".site-cards h3")
    assert [card.text for card in cards] == [page.title for page in find_pages()]
    width, height, *room = np.transpose(visitor.execute_script(PICTURES))
    assert min(width) > 80 and min(height) > 40 and max(height) < 400 and np.min(room) > -1
    assert visitor.overflow <= 0


def test_a_lesson(visitor):
    visitor.open("01_forgetting_curves")
    curve = panel(visitor, "forgetting")

    def follows_the_controls():
        boxes = curve.find_elements(By.CSS_SELECTOR, "input[type=text]")
        times, alpha, beta = (np.fromstring(box.get_property("value"), sep=",") for box in boxes)
        expected = np.exp(-alpha * (1 - beta) ** np.arange(len(times) - 1) * np.diff(times))
        ((_, recall),) = visitor.dots(curve)
        return all(np.isclose(recall, each, atol=1e-6).any() for each in expected)

    visitor.until(follows_the_controls)
    sliders = curve.find_elements(By.CSS_SELECTOR, "input[type=range]")
    visitor.drag(sliders[1], right=40)
    visitor.until(lambda: "forgetting.beta=" in visitor.current_url)
    sliders[0].send_keys(Keys.ARROW_RIGHT)
    visitor.until(lambda: "forgetting.alpha=" in visitor.current_url)
    # The pointer strays over the text below, as a hand does.
    visitor.drag(visitor.find(".rb-handles > div", "2"), right=60, down=120)
    visitor.until(lambda: "forgetting.times=" in visitor.current_url)
    visitor.until(follows_the_controls)
    assert visitor.execute_script("return getSelection().toString()") == ""
    visitor.find("mjx-container")
    assert visitor.overflow <= 0


def test_an_exercise(visitor, run_notebook):
    exercises = run_notebook(NOTEBOOKS / "01_forgetting_curves.ipynb", lab=False)[1]
    question = next(each for each in exercises if isinstance(each, Question))
    visitor.open("01_forgetting_curves")
    card = visitor.find(".rb-Question")
    for answer, verdict in [(10 * question.right, "False"), (question.right, "True")]:
        visitor.type_in(visitor.find("input", inside=card), f"{answer:.4g}")
        visitor.find(f".rb-feedback[data-right={verdict}]", inside=card)


def test_analyze_with_an_upload(visitor, tmp_path):
    schedule = rb.Schedule.blocks(10, 5, [60, 60, 600])
    log = tmp_path / "log.csv"
    groups = [
        rb.simulate(rb.EF, {"alpha": alpha, "beta": 0.4}, schedule, 12, condition=name, rng=seed)
        for seed, (name, alpha) in enumerate([("Swipes", 0.002), ("Chords", 0.02)])
    ]
    pd.concat(groups).to_csv(log, index=False)
    visitor.open("analyze")
    visitor.find_element(By.CSS_SELECTOR, "input[type=file]").send_keys(str(log))
    reason = rb.compare(rb.read_trials(log)).reason
    visitor.find("[data-name=analysis_verdict][data-state=ready] .rb-lead", reason)
    visitor.find("[data-name=analysis_verdict] .bk-Figure")
    visitor.settle()
    assert visitor.overflow <= 0


def test_plan_on_a_phone(visitor):
    visitor.open("plan", phone=True)
    plan = panel(visitor, "plan")
    assert visitor.execute_script(CLIPPED) == []
    sentence = visitor.find(".rb-sentence", inside=plan)
    before = sentence.text, visitor.dots(plan)
    visitor.type_in(visitor.find(".rb-Slider input[type=text]", inside=plan), "8")
    visitor.until(lambda: "plan.items=8" in visitor.execute_script("return location.search"))
    visitor.until(lambda: sentence.text != before[0] and visitor.dots(plan) != before[1])
    visitor.settle()
    assert visitor.overflow <= 0


def test_the_experiment_with_real_keys(visitor):
    visitor.open("experiment")
    visitor.reach(visitor.find("button", "Start")).click()
    visitor.execute_script(COUNT_ANSWERS)

    def two_are_answered():
        """A trial that runs out before the key arrives is only a reason to try the next."""
        taught = "return document.querySelector('[data-phase=study] .rb-message')?.textContent"
        if message := visitor.execute_script(taught):
            visitor.press(message[-1].lower())
        return visitor.execute_script("return window.answered") >= 2

    visitor.until(two_are_answered)
    visitor.press(Keys.ESCAPE)
    visitor.find(".rb-experiment", "trials are done")
