"""The plan file: JSON in which nothing is evaluated. docs/planning.md lists its keys."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from rbitlab.errors import InputError, require
from rbitlab.planning.planned_study import MAX_SECONDS, MAX_TRIALS, PlannedStudy, is_within
from rbitlab.study.schedule import Schedule

FORMAT = "rbitlab plan"
VERSION = 2
MAX_BYTES = 2_000_000
_AGAIN = "Download the plan again from Plan your study."
_SINCE_1 = ("model", "participants", "spread", "within", "correlation", "power")
_SINCE_2 = (
    "item_spread",
    "item_correlation",
    "tests",
    "shuffle",
    "seed",
    "target",
    "solved",
    "points",
    "rivals",
    "source",
    "limits",
    "stimuli",
)
# What the first release did, where a new plan's default is otherwise.
_MEANT_BY_1 = {"item_spread": {}, "shuffle": False}


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except KeyError as missing:
        raise InputError(f"The plan file has no {missing}. {_AGAIN}") from None
    except TypeError:
        raise InputError(
            f"The plan file is damaged: a value is of the wrong kind. {_AGAIN}"
        ) from None


def store_schedule(schedule: Schedule) -> dict[str, Any]:
    return {
        "trial_time_s": float(schedule.trial_time),
        "refresh_on_failure": schedule.refresh_on_failure,
        "min_gap_s": float(schedule.min_gap),
        "session_starts_s": list(schedule.session_starts),
        "item": schedule.item.tolist(),
        "time_s": schedule.time.tolist(),
        "scored": schedule.scored.astype(int).tolist(),
        "block": schedule.block.tolist(),
    }


@_blaming_the_file()
def read_schedule(stored: Any) -> Schedule:
    limits = {"item": MAX_TRIALS, "time_s": MAX_SECONDS, "scored": 1, "block": MAX_TRIALS}
    for name, most in limits.items():
        whole = name != "time_s"
        require(
            all(is_within(x, 0, most) and (not whole or x == int(x)) for x in stored[name]),
            f"Each {name} in the plan must be a {'whole number' if whole else 'number'} from 0 to "
            f"{most:,.0f}. {_AGAIN}",
        )
    return Schedule(
        item=np.array(list(stored["item"]), int),
        time=np.array(list(stored["time_s"]), float),
        scored=np.array(list(stored["scored"]), int),
        block=np.array(list(stored["block"]), int),
        trial_time=stored["trial_time_s"],
        refresh_on_failure=stored["refresh_on_failure"],
        min_gap=stored.get("min_gap_s", 0.0),
        session_starts=stored.get("session_starts_s", ()),
    )


def _parsed(text: str | bytes) -> dict[str, Any]:
    require(
        isinstance(text, str | bytes),
        "Give the content of the plan file, as Path(name).read_text() returns it.",
    )
    require(
        len(text) <= MAX_BYTES, f"A plan file is at most {MAX_BYTES // 10**6} MB. Choose the plan."
    )
    try:
        stored = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError):
        raise InputError(f"This is not a plan file: it is not valid JSON. {_AGAIN}") from None
    require(
        isinstance(stored, dict) and stored.get("format") == FORMAT,
        f"This is not a plan file. {_AGAIN}",
    )
    return stored


@_blaming_the_file()
def read_fields(text: str | bytes) -> dict[str, Any]:
    """The arguments of `Plan`."""
    stored = _parsed(text)
    require(
        stored["version"] <= VERSION, "This plan comes from a newer rbitlab. Upgrade to open it."
    )
    conditions = stored["conditions"]
    fields = {
        "conditions": {each["name"]: each["params"] for each in conditions},
        "own_schedules": {
            each["name"]: read_schedule(each["schedule"])
            for each in conditions
            if "schedule" in each
        },
        "schedule": read_schedule(stored["schedule"]),
        "chance": stored.get("chance", 0.0),
    }
    require(
        len(fields["conditions"]) == len(conditions), "The plan's techniques need different names."
    )
    fields |= {name: stored[name] for name in _SINCE_1}
    if stored["version"] < 2:
        return fields | _MEANT_BY_1
    return fields | {name: stored[name] for name in _SINCE_2}


def _plain(value: Any) -> Any:
    """For what JSON does not know: a NumPy number, or a mapping that is no dict."""
    return value.tolist() if hasattr(value, "tolist") else dict(value)


def write(plan: PlannedStudy) -> str:
    conditions = []
    for name, params in plan.conditions.items():
        condition: dict[str, Any] = {"name": name, "params": params}
        if name in plan.own_schedules:
            condition["schedule"] = store_schedule(plan.own_schedules[name])
        conditions.append(condition)
    stored = {"format": FORMAT, "version": VERSION, "conditions": conditions}
    if any(plan.chances.values()):
        stored["chance"] = plan.chances
    stored |= {name: getattr(plan, name) for name in (*_SINCE_1, *_SINCE_2)}
    stored["schedule"] = store_schedule(plan.schedule)
    # A line for each key is easy to read, where a line for each trial's number would not be.
    lines = [
        f' "{name}": {json.dumps(value, ensure_ascii=False, default=_plain)}'
        for name, value in stored.items()
    ]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    require(
        len(text.encode()) <= MAX_BYTES,
        f"A plan file is at most {MAX_BYTES // 10**6} MB. Plan fewer trials or stimuli.",
    )
    return text
