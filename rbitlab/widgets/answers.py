"""`hand_in`: the file of a student's answers. The browser writes it, so it needs no server."""

from typing import Any

from rbitlab.widgets.base import Widget, script
from rbitlab.widgets.exercises import ON_THIS_PAGE


class HandIn(Widget):
    """The widget that `hand_in` makes. It can also erase the answers that the browser keeps."""

    _esm = script("kept.js", "room.js", "work.js", "answers.js")

    def on_answers(self) -> dict[str, dict[str, Any]]:
        """For JupyterLab, where the browser keeps none."""
        return {exercise.spec["key"]: exercise.as_kept() for exercise in ON_THIS_PAGE.values()}


def hand_in(lesson: str) -> HandIn:
    """Make a button that saves the student's latest answers, as Markdown under their name.

    A dashboard saves every lesson that was begun in this browser. JupyterLab saves this notebook.

    Parameters
    ----------
    lesson : str
        What the file calls this notebook, when it is saved from JupyterLab.

    Returns
    -------
    HandIn
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.widgets import hand_in
    >>> hand_in("lesson-1").spec["lesson"]
    'lesson-1'
    """
    return HandIn(spec={"lesson": lesson})
