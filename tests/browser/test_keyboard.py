"""Every lesson, worked through with real key presses."""

import pytest
from playwright.sync_api import expect

from rbitlab.serving.pages import NOTEBOOKS, find_pages
from rbitlab.widgets import Choice, Seed, Slider, Times, Toggle
from rbitlab.widgets.exercises import Explanation, Prediction, Question

LESSONS = [page.name for page in find_pages() if page.lesson is not None]
SENTENCE = "It depends on the delay."
CAN_TAKE_FOCUS = """() => [...document.querySelectorAll(
        "main :is(a[href], button, input, select, textarea, summary, [tabindex='0'])")]
    .filter((each) => each.checkVisibility({ visibilityProperty: true }) && !each.disabled)"""


def set_control(page, panel, control, value):
    """`value` is as the browser holds it."""
    if control.group:
        fold = panel.locator("details:not([open]) > summary", has_text=control.group)
        if fold.count():
            fold.press("Enter")
    if isinstance(control, Toggle):
        box = panel.get_by_role("checkbox", name=control.label, exact=True)
        box.press("Space")
        expect(box).to_be_checked(checked=value)
    elif isinstance(control, Choice):
        menu = panel.get_by_role("combobox", name=control.label, exact=True)
        options = list(control.options)
        steps = options.index(value) - options.index(menu.input_value())
        for _ in range(abs(steps)):
            menu.press("ArrowDown" if steps > 0 else "ArrowUp")
        expect(menu).to_have_value(value)
    else:
        beside_a_track = isinstance(control, Slider) and not isinstance(control, Seed)
        name = f"{control.label}, typed" if beside_a_track else control.label
        text = ", ".join(map(str, value)) if isinstance(control, Times) else value
        page.type_in(panel.get_by_role("textbox", name=name, exact=True), text, then="Tab")


def do_task(page, card, task, moved):
    """`moved` holds the controls that earlier tasks changed, by explorer and name."""
    explorer = task.explorer
    panel = page.locator(f".rb-explorer[data-name={explorer.name}]")
    for name, control in explorer.controls.items():
        value = control.clean(task.right.get(name, control.default))
        now = moved.get((explorer.name, name), control.default)
        menu = panel.get_by_role("combobox", name=control.label, exact=True)
        if menu.count():  # A choice may have followed one in another panel.
            now = menu.input_value()
        if value != now:
            set_control(page, panel, control, value)
            moved[explorer.name, name] = value
    if not explorer.live:
        panel.get_by_role("button", name="Run", exact=True).press("Enter")
    expect(panel).to_have_attribute("data-state", "ready")
    card.get_by_role("button", name="Check my settings").press("Enter")


def answer_question(page, card, question):
    """First a known mistake, sent with Enter, and then the answer, sent with Tab and Space."""
    box = card.get_by_label("Your answer")
    message, mistake = next(iter(question.wrong.items()))
    page.type_in(box, f"{mistake:.5g}")
    expect(card.locator(".rb-feedback")).to_have_text(message)
    page.type_in(box, f"{question.right:.5g}", then="Tab")
    expect(card.get_by_role("button", name="Check")).to_be_focused()
    page.keyboard.press("Space")


@pytest.mark.parametrize("lesson", LESSONS)
@pytest.mark.slow
def test_every_exercise_can_be_answered(lesson, open_page, run_notebook):
    _, exercises = run_notebook(NOTEBOOKS / f"{lesson}.ipynb", lab=False)
    page = open_page(lesson).open_folds()
    expect(page.locator(".rb-exercise")).to_have_count(len(exercises))
    moved = {}
    for exercise in exercises:
        card = page.locator(f".rb-exercise[data-key='{exercise.spec['key']}']")
        feedback = card.locator(".rb-feedback")
        if isinstance(exercise, Prediction):
            card.get_by_role("button", name=exercise.right, exact=True).press("Enter")
            expect(feedback).to_contain_text("Noted.")
            continue
        if isinstance(exercise, Explanation):
            page.type_in(card.get_by_label("Your answer"), SENTENCE, then="Tab")
            page.keyboard.press("Enter")
            expect(card.locator(".rb-model-answer")).to_be_visible()
            continue
        if isinstance(exercise, Question):
            answer_question(page, card, exercise)
        else:
            do_task(page, card, exercise, moved)
        expect(feedback).to_have_text("That is right.")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download my answers").press("Enter")
    handed_in = download.value.path().read_text("utf-8").rpartition("<!--")[0]
    in_words = sum(isinstance(exercise, Explanation) for exercise in exercises)
    assert handed_in.count(SENTENCE) == in_words
    assert handed_in.count("That is right.") == len(exercises) - in_words

    failures = page.locator(".rb-deeper :is(.rb-error, mjx-merror)")
    assert failures.locator("visible=true").all_text_contents() == []


@pytest.mark.parametrize("key", ["Tab", "Shift+Tab"])
@pytest.mark.slow
def test_tab_reaches_everything_in_a_lesson(open_page, key):
    page = open_page("01_forgetting_curves").open_folds()
    expect(page.locator(".rb-explorer:not([data-state=ready])")).to_have_count(0)
    expect(page.get_by_role("slider", name="number 4")).to_be_visible()
    wanted = page.evaluate_handle(CAN_TAKE_FOCUS)
    reached = page.evaluate_handle("new Set()")
    count = wanted.evaluate("all => all.length")
    assert count > 30
    for _ in range(2 * count):  # the page's frame and its maths take some presses too
        page.keyboard.press(key)
        reached.evaluate("reached => reached.add(document.activeElement)")
    missed = "(all, reached) => all.filter((each) => !reached.has(each)).map((e) => e.outerHTML)"
    assert wanted.evaluate(missed, reached) == []
