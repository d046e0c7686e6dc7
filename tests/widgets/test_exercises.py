import pytest

from rbitlab import InputError
from rbitlab.widgets import exercise, hand_in, question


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
    ],
)
def test_a_number_may_be_typed_in_the_usual_ways(unit, answer, typed):
    assert question("?", answer=answer, unit=unit, solution="", mistakes={}).check(typed).right


def test_what_is_typed_is_never_evaluated():
    asked = question("?", answer=2, solution="", mistakes={})
    assert not asked.check("nan").right
    with pytest.raises(InputError, match="one number"):
        asked.check("1+1")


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
    asked = question("Six times seven?", answer=42, solution="", mistakes={})
    asked.check("13"), asked.check("42")
    exercise("Double.", answer=double, cases=[(3,)], mistakes={}).check(double)
    text = hand_in("lesson").on_download("lesson-answers.md").decode()
    assert (
        "Six times seven?\n\n```\n42\n```\n\nAttempt 2: That is right." in text
        and "def double(x):" in text
    )
