"""`hand_in`: the file of a student's answers."""

import re

from rbitlab.widgets.base import Download, script
from rbitlab.widgets.exercises import ON_THIS_PAGE, Exercise


class HandIn(Download):
    """The widget that `hand_in` makes. It can also erase the answers that the browser keeps."""

    _esm = script("kept.js", "answers.js")


def _quoted(text: str) -> str:
    """Fenced, so that whatever a student writes stays text."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _latest_answer(exercise: Exercise) -> list[str]:
    written, feedback = exercise.attempts[-1] if exercise.attempts else ("", None)
    if exercise.draft.strip() and exercise.draft != written:
        return [_quoted(exercise.draft), "Typed, but not checked."]
    if feedback is None:
        return ["Not answered."]
    return [_quoted(written), f"Attempt {exercise.attempt_count}: {feedback.message}"]


def _answers() -> str:
    parts = ["# My answers"]
    for prompt, exercise in ON_THIS_PAGE.items():
        parts += [f"## {exercise.spec['kind']}", prompt, *_latest_answer(exercise)]
    return "\n\n".join(parts) + "\n"


def hand_in(lesson: str) -> HandIn:
    """Make a button that saves the latest answer to everything on the page, as Markdown.

    Parameters
    ----------
    lesson : str
        The start of the file's name.

    Returns
    -------
    HandIn
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.widgets import hand_in
    >>> hand_in("lesson-1").spec["filename"]
    'lesson-1-answers.md'
    """
    return HandIn(f"{lesson}-answers.md", _answers, "Download my answers")
