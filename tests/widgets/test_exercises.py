import re

import numpy as np
import pytest

from rbitlab import InputError
from rbitlab.plots import View
from rbitlab.serving.pages import NOTEBOOKS
from rbitlab.widgets import exercise, explain, explore, hand_in, question, task


def handed_in(asked):
    """What JupyterLab's page is given to write the file from."""
    return hand_in("lesson").on_answers()[asked.spec["key"]]


def double(x):
    return [2 * x, x]


@pytest.mark.parametrize(
    ("unit", "answer", "typed"),
    [
        ("", 0.25, " .25 "),
        ("", 0.25, "25%"),
        ("", -2.5, "−2.5"),
        ("s", 510, "510 s"),
        ("%", 25, "25 %"),
        ("", 0, "0"),
        ("", 2166, "2,166"),
        ("", 2.166, "2,166"),
        ("s", 86400, "86 400 s"),
        ("", 0.47, "0,47"),
        ("", -1.8, "– 1,8"),
        ("", 0.022, "2,2 %"),
        ("points", 2.2, "2.2%"),
        ("", 2.2, "2.2%"),
        ("", 1e-5, "1e−5"),
    ],
)
def test_a_number_may_be_typed_in_the_usual_ways(unit, answer, typed):
    assert question("?", answer=answer, unit=unit, solution="", mistakes={}).check(typed).right


def test_what_is_typed_is_never_evaluated():
    asked = question("?", answer=2, solution="", mistakes={})
    for typed in ("1+1", "nan", "", "1,2,3"):
        with pytest.raises(InputError, match="one number"):
            asked.check(typed)


@pytest.mark.parametrize(
    ("typed", "message"),
    [("90", "90 is too high"), ("−3", "−3 is too low"), ("0.4", "Multiply it by 100")],
)
def test_an_unlisted_mistake_is_told_its_direction(typed, message):
    asked = question("?", answer=40, unit="%", solution="", mistakes={})
    assert message in asked.check(typed).message


@pytest.fixture
def long_session():
    def session(items=10, pace="quick"):
        return items * {"quick": 5, "slow": 10}[pace]

    explorer = explore(session, View(), items=(1, 50), pace=["quick", "slow"])
    return task(
        "Last 100 s.",
        explorer,
        goal=lambda now: now.result == 100,
        answer={"items": 20},
        solution="",
        mistakes={},
    )


def test_a_failed_task_names_the_settings_that_are_off(long_session):
    assert long_session.check({"items": 30, "pace": "slow"}).message == (
        "Not yet. In the worked solution, “Items” is lower and “Pace” is different."
    )
    assert long_session.check({"pace": "slow"}).right


def test_a_tasks_feedback_lapses_when_its_controls_change_but_is_handed_in(long_session):
    long_session.explorer.set(items=20).wait()
    long_session.on_check(None)
    assert long_session.feedback["right"] and not long_session.feedback.get("outdated")
    long_session.explorer.set(items=21).wait()
    assert long_session.feedback["outdated"]
    checked = handed_in(long_session)["checked"]
    assert (checked["written"], checked["right"]) == ("items = 20, pace = quick", True)


def test_what_is_typed_but_not_checked_is_handed_in():
    asked = explain("Why so?", "Because.")
    asked.check("First thought.")
    asked.on_draft("Second thought.")
    assert handed_in(asked)["draft"] == "Second thought."


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda x: None, "returns nothing yet"),
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: [x, x], "Double it."),
        (lambda x: 2 * x, "you return 6, and the answer is [6, 3]"),
        (lambda x: "six", "you return six"),
        (lambda x: [1, [2]], "you return [1, [2]]"),
    ],
)
def test_wrong_code_is_diagnosed(attempt, message):
    feedback = exercise(
        "?", answer=double, cases=[(3,)], mistakes={"Double it.": lambda x: [x, x]}
    ).check(attempt)
    assert not feedback.right and message in feedback.message


def test_the_answers_to_hand_in_hold_the_latest_attempt():
    asked = question("Six times seven?", answer=42, solution="", mistakes={"Do not add.": 13})
    for typed in ("13", "13", "7", "42"):
        asked.check(typed)
    kept = handed_in(asked)
    assert (kept["checked"]["written"], kept["checked"]["attempt"]) == ("42", 4)
    assert kept["solved"] and kept["missed"] == ["Do not add."]
    coded = exercise("Double.", answer=double, cases=[(3,)], mistakes={})
    coded.check(double)
    assert "def double(x):" in handed_in(coded)["checked"]["written"]


@pytest.fixture
def in_lesson(run_notebook):
    def find(lesson, words):
        _, exercises = run_notebook(NOTEBOOKS / f"{lesson}.ipynb", lab=True)
        (found,) = (each for each in exercises if words in each.spec["markdown"])
        return found

    return find


def number_on_show(asked, before):
    return float(re.search(rf"{before} (\d+\.\d+)", asked.explorer.shown["sentence"])[1])


def test_the_task_on_widths_accepts_just_the_widths_that_its_prompt_names(in_lesson):
    asked = in_lesson("05_coverage", "mean width between 0.40 and 0.50")
    verdicts = set()
    for tests in (300, 330, 400, 500, 600):
        right = asked.check({"tests": tests}).right
        assert right == (0.40 <= number_on_show(asked, "width of an interval is") <= 0.50)
        verdicts.add(right)
    assert verdicts == {True, False}


def test_the_task_on_worth_accepts_just_the_last_share_that_is_worth_enough(in_lesson):
    asked = in_lesson("06_informativeness", "still worth at least 75%")
    accepted, worth_enough = [], []
    for share in range(45, 53):
        if asked.check({"right": share}).right:
            accepted.append(share)
        if number_on_show(asked, "has a worth of") >= 75:
            worth_enough.append(share)
    assert accepted == [max(worth_enough)]


def test_the_exercise_on_traces_can_be_written_with_numpy(in_lesson):
    asked = in_lesson("08_rival_models", "ACT-R's strength")
    assert asked.check(lambda times, now, d: np.log(((now - times) ** -d).sum())).right
