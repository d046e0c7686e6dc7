"""The schedules that the controls stand for: typed in, to be optimized, or stored in the link."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rbitlab.errors import InputError, require
from rbitlab.planning.optimizer import Limits
from rbitlab.planning.plan_file import MAX_BYTES, read_schedule, store_schedule
from rbitlab.study.schedule import Schedule
from rbitlab.widgets.planner.controls import TECHNIQUES
from rbitlab.widgets.planner.memory import POINTS
from rbitlab.widgets.typed import listed, readings

_MOST_BLOCKS = 30


class Schedules(NamedTuple):
    """Each technique's schedule, with the `limits` of the search that found it, if one did."""

    each: list[Schedule]
    limits: Mapping[str, Any] = {}
    remarks: Sequence[str] = ()

    def as_text(self) -> str:
        """Short enough for a link, as most schedules repeat themselves."""
        first = self.each[0]
        others = [None if own is first else store_schedule(own) for own in self.each[1:]]
        stored = json.dumps([self.limits, store_schedule(first), *others], separators=(",", ":"))
        return base64.urlsafe_b64encode(zlib.compress(stored.encode(), 9)).decode()

    @classmethod
    def from_text(cls, text: str) -> "Schedules":
        try:
            stored = zlib.decompressobj().decompress(base64.urlsafe_b64decode(text), MAX_BYTES)
            limits, first, *others = json.loads(stored)
        except (ValueError, TypeError, RecursionError, zlib.error):
            raise InputError(
                "This link does not hold the plan's schedule. Open the plan file above, or press "
                "“Edit the schedule”."
            ) from None
        first = read_schedule(first)
        return cls([first, *(read_schedule(own) if own else first for own in others)], limits)


def techniques(values: Mapping[str, Any]) -> tuple[str, ...]:
    """Those in use, as their controls name them."""
    return TECHNIQUES[: values["techniques"] if values["effect"] == POINTS else 2]


def _trial_times(values: Mapping[str, Any]) -> list[float]:
    others = [
        f"trial_time_{which}" if values["paces"] else "trial_time"
        for which in techniques(values)[1:]
    ]
    return [values[name] for name in ("trial_time", *others)]


def _read_starts(text: str) -> list[float]:
    numbers = [readings(word, "s") for word in listed(text, "“Blocks start at”") if word]
    require(all(numbers), "Give “Blocks start at” as seconds, such as 0, 100, 86400.")
    starts = [likeliest for likeliest, *_ in numbers]
    require(
        len(starts) > 1 and starts == sorted(starts) and starts[0] >= 0,
        "Give “Blocks start at” two or more times, from earliest to latest, and none below 0.",
    )
    require(
        len(starts) <= _MOST_BLOCKS, f"“Blocks start at” takes up to {_MOST_BLOCKS}. Remove some."
    )
    return starts


def typed_in(values: Mapping[str, Any]) -> Schedules:
    """Every technique's blocks start at the same times, whatever its pace."""
    starts, paces = _read_starts(values["starts"]), _trial_times(values)
    length = values["items"] * max(paces)
    require(
        np.diff(starts).min() >= length - 1e-6,
        f"A block takes {length:g} s, so these would overlap. Space “Blocks start at” more, or "
        "press Optimize.",
    )
    by_pace = {
        pace: Schedule.from_times(starts, values["items"], None, pace, values["feedback"])
        for pace in paces
    }
    return Schedules([by_pace[pace] for pace in paces], {"min_recall": values["min_recall"]})


def read_limits(values: Mapping[str, Any]) -> Limits:
    """For the slowest technique. Within participants, the techniques share a session equally."""
    share = values["length"] / (len(techniques(values)) if values["within"] else 1)
    apart = 3600 * values["apart"]
    require(
        values["sessions"] == 1 or values["length"] <= apart,
        "“Longest session” is longer than “Sessions start every”. Shorten one, or raise the other.",
    )
    return Limits(
        items=values["items"],
        exposures=values["exposures"],
        duration=None,
        sessions=[(apart * session, share) for session in range(values["sessions"])],
        every_session=True,
        trial_time=max(_trial_times(values)),
        min_gap=values["min_gap"],
        min_recall=values["min_recall"],
        frequencies=values["frequencies"],
        refresh_on_failure=values["feedback"],
    )


def optimized(schedule: Schedule, values: Mapping[str, Any], remarks: Sequence[str]) -> Schedules:
    """A faster technique waits after each trial, so that all share one timetable."""
    paces = _trial_times(values)
    by_pace = {pace: replace(schedule, trial_time=pace) for pace in paces}
    limits = vars(read_limits(values)) | {"goal": "power" if values["apart_goal"] else "parameters"}
    return Schedules([by_pace[pace] for pace in paces], limits, remarks)


def limit_values(limits: Mapping[str, Any], shares: int) -> dict[str, Any]:
    """The controls that give these limits, of a session that so many techniques share."""
    same = ("exposures", "min_gap", "min_recall", "frequencies")
    values = {name: limits[name] for name in same if name in limits}
    if "goal" in limits:
        values["apart_goal"] = limits["goal"] == "power"
    sessions, duration = limits.get("sessions"), limits.get("duration")
    if not sessions and isinstance(duration, int | float):
        sessions = [(0, duration)]
    if sessions and isinstance(sessions, list):
        values["sessions"] = len(sessions)
        values["length"] = shares * max(length for _, length in sessions)
        if len(sessions) > 1:
            values["apart"] = (sessions[1][0] - sessions[0][0]) / 3600
    return values


def block_values(schedule: Schedule) -> dict[str, str]:
    """The editable form of a schedule. It is empty unless the items come in plain blocks."""
    starts = schedule.block_starts
    if starts is None or len(starts) > _MOST_BLOCKS:
        return {}
    return {"starts": ", ".join(f"{start:.10g}" for start in starts)}
