"""Gorilla writes a row for each screen, and marks those that ask for nothing as incorrect."""

import pandas as pd

from rbitlab.logs.layout import Layout
from rbitlab.logs.programs.program import Program

_ONE_TRIAL = ("treenodekey", "repeatkey", "display", "trialnumber")


def _select(layout: Layout) -> None:
    """Keep each trial's first response, or else its timeout, or else its first screen."""
    zone = layout.words("zonetype")  # Task Builder 1
    kind = layout.words("responsetype")  # Task Builder 2
    if (layout.words("trialnumber") == "").all() or ((zone == "") & (kind == "")).all():
        return
    answered = zone.str.startswith("response") | (kind == "response")
    timed_out = layout.words("timedout").isin(["1", "true"]) | (kind == "timedout")
    asked = answered.groupby(layout.words("display"), observed=True).transform("any")
    scored = answered | (asked & timed_out)
    for role in {"correct", "response"} & set(layout.columns):
        layout.cells[layout.name(role)] = layout[role].where(scored)
    trial = [*layout.owner, *map(layout.words, _ONE_TRIAL), layout.labels("item")]
    rank = scored.astype(int) + answered.astype(int)
    chosen = rank.groupby(trial, observed=True).idxmax()
    others = pd.Series(~rank.index.isin(chosen), rank.index)
    layout.leave_out(others, "another screen of the same trial")


GORILLA = Program(
    "Gorilla",
    signs=("participantprivateid",),
    unit="ms",
    first={"participant": "participantprivateid", "time": "localtimestamp utctimestamp"},
    select=_select,
)
