"""jsPsych writes a row for each screen, stamped with the time at which the screen ended."""

import contextlib
import json

from rbitlab.logs.cells import MISSING, as_text, labels, words
from rbitlab.logs.layout import Layout
from rbitlab.logs.names import key
from rbitlab.logs.programs.program import Program


def _only_answer(text: str) -> str:
    """A survey of one question writes its response as {"Q0": "cat"}."""
    if text.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            (answer,) = json.loads(text).values()
            return as_text(answer)
    return text


def _select(layout: Layout) -> None:
    if "response" in layout:
        layout.cells[layout.name("response")] = labels(layout["response"], _only_answer)
    answer = "correct" if "correct" in layout else "response"
    if key(layout.name("item")) == "stimulus" and answer in layout:
        scored = ~words(layout[answer]).isin(MISSING)
        tested = scored.groupby(layout.labels("item"), observed=True).transform("any")
        layout.leave_out(~tested & scored.any(), "a stimulus that is never tested")


JSPSYCH = Program(
    "jsPsych",
    signs=("timeelapsed trialindex", "timeelapsed trialtype"),
    unit="ms",
    first={"time": "timestamp timeelapsed"},
    select=_select,
)
