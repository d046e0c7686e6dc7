"""A planned study: its file, its trial list, and its paragraph for a preregistration."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.errors import InputError, require
from rbitlab.memory.history import SESSION_BREAK
from rbitlab.study.schedule import Schedule, require_count
from rbitlab.study.writing import to_csv
from rbitlab.text import Printable, duration, number

FORMAT, VERSION = "rbitlab plan", 1
MAX_BYTES, MAX_TRIALS, MAX_SECONDS = 2_000_000, 20_000, 1e9
_AGAIN = "Download the plan again from Plan your study."


def _is_number(value: Any, low: float = -1e300, high: float = 1e300) -> bool:
    return isinstance(value, int | float | np.number) and bool(low <= value <= high)


def _is_name(value: Any) -> bool:
    return (
        isinstance(value, str)
        and 0 < len(value.strip()) <= len(value) <= 80
        and value.isprintable()
    )


def _is_values(values: Any, low: float = -1e300) -> bool:
    usable = isinstance(values, Mapping) and len(values) <= 50
    return usable and all(
        _is_name(name) and _is_number(value, low) for name, value in values.items()
    )


def percent(power: float) -> str:
    """No study is certain to succeed."""
    return "over 99%" if power > 0.99 else f"{power:.0%}"


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {number(value)}" for name, value in values.items())


def _read_schedule(stored: Any) -> Schedule:
    for name, most in (
        ("item", MAX_TRIALS),
        ("time_s", MAX_SECONDS),
        ("scored", 1),
        ("block", MAX_TRIALS),
    ):
        require(
            all(_is_number(x, 0, most) and (name == "time_s" or x == int(x)) for x in stored[name]),
            f"Each {name} in the plan must be a {'' if name == 'time_s' else 'whole '}number from 0 to "
            f"{most:,.0f}. {_AGAIN}",
        )
    item, scored, block = (
        np.array(list(stored[name]), int) for name in ("item", "scored", "block")
    )
    time = np.array(list(stored["time_s"]), float)
    return Schedule(item, time, scored, block, stored["trial_time_s"], stored["refresh_on_failure"])


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Printable):
    """A study of two techniques, each on the whole `schedule`, and what was assumed in planning it.

    `model` is a name, and `conditions` holds each technique's parameters by its name. `participants` is the
    number for each technique: with `within`, they are the same people.
    """

    schedule: Schedule
    model: str
    conditions: Mapping[str, Mapping[str, float]]
    participants: int
    spread: Mapping[str, float] = field(default_factory=dict)
    within: bool = False
    correlation: float = 0.5
    power: float | None = None

    def __post_init__(self) -> None:
        schedule, conditions = self.schedule, self.conditions
        require(isinstance(schedule, Schedule), "A plan needs a Schedule that people can follow.")
        require(
            len(schedule.time) <= MAX_TRIALS,
            f"A plan holds at most {MAX_TRIALS:,} trials. Use fewer.",
        )
        require(
            _is_number(schedule.trial_time, 0.1, 3600),
            "Give the schedule a trial_time of 0.1 s to 1 h.",
        )
        require(
            schedule.time[0] >= 0 and schedule.time[-1] <= MAX_SECONDS,
            f"A plan's times must lie between 0 and {duration(MAX_SECONDS)}.",
        )
        require(
            np.diff(schedule.time).min() > schedule.trial_time - 1e-6,
            f"Two trials overlap: each takes {duration(schedule.trial_time)}. Space the blocks more.",
        )
        require(_is_name(self.model), 'Give the model by its name, such as "EF".')
        require(
            isinstance(conditions, Mapping)
            and len(conditions) == 2
            and all(map(_is_name, conditions)),
            "A plan needs two techniques with different names, of 1 to 80 characters each.",
        )
        require(
            all(map(_is_values, conditions.values())),
            "Give each parameter as a finite number, by name.",
        )
        require(_is_values(self.spread, 0), "Give each spread as a number of 0 or more, by name.")
        require_count("participants", self.participants, 2, 100_000)
        require(_is_number(self.correlation, 0, 1), "correlation must be a number from 0 to 1.")
        require(
            self.power is None or _is_number(self.power, 0, 1),
            "power must be a number from 0 to 1.",
        )
        flags = (self.within, schedule.refresh_on_failure)
        require(
            all(isinstance(x, bool) for x in flags),
            "within and refresh_on_failure are true or false.",
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> "Plan":
        """Nothing in the file is run, and keys that this release does not know are ignored."""
        require(
            len(text) <= MAX_BYTES,
            f"A plan file is at most {MAX_BYTES // 10**6} MB. Choose the plan.",
        )
        try:
            stored = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        except (ValueError, RecursionError):
            raise InputError(f"This is not a plan file: it is not valid JSON. {_AGAIN}") from None
        require(
            isinstance(stored, dict) and stored.get("format") == FORMAT,
            f"This is not a plan file. {_AGAIN}",
        )
        try:
            require(
                stored["version"] <= VERSION,
                "This plan comes from a newer rbitlab. Upgrade to open it.",
            )
            conditions = {each["name"]: each["params"] for each in stored["conditions"]}
            rest = {
                name: stored[name]
                for name in ("participants", "spread", "within", "correlation", "power")
            }
            return cls(_read_schedule(stored["schedule"]), stored["model"], conditions, **rest)
        except KeyError as missing:
            raise InputError(f"The plan file has no {missing}. {_AGAIN}") from None
        except TypeError:
            raise InputError(
                f"The plan file is damaged: a value is of the wrong kind. {_AGAIN}"
            ) from None

    def to_json(self) -> str:
        schedule = self.schedule
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "model": self.model,
            "conditions": [
                {"name": name, "params": dict(params)} for name, params in self.conditions.items()
            ],
            "spread": dict(self.spread),
            **{
                name: getattr(self, name)
                for name in ("participants", "within", "correlation", "power")
            },
            "schedule": {
                "trial_time_s": schedule.trial_time,
                "refresh_on_failure": schedule.refresh_on_failure,
                "item": schedule.item,
                "time_s": schedule.time,
                "scored": schedule.scored.astype(int),
                "block": schedule.block,
            },
        }
        return (
            json.dumps(stored, indent=1, ensure_ascii=False, default=lambda array: array.tolist())
            + "\n"
        )

    def trials(self) -> pd.DataFrame:
        """One technique's trials in order. `wait` comes before a trial; PsychoPy counts s, and jsPsych ms.

        It holds no text of the user's, as PsychoPy evaluates a cell in brackets. No column is called trial,
        session or time: PsychoPy has the first two, and the third should be the clock that it logs.
        """
        schedule, digits = self.schedule, len(str(self.schedule.item.max() + 1))
        onset, length = (
            np.round(1000 * schedule.time).astype(int),
            round(1000 * schedule.trial_time),
        )
        wait = np.maximum(np.diff(onset, prepend=onset[0]) - length, 0)
        columns = {
            "trial_number": np.arange(len(onset)) + 1,
            "session_number": np.cumsum(np.diff(schedule.time, prepend=-np.inf) > SESSION_BREAK),
            "block": schedule.block,
            "item": [f"item{n + 1:0{digits}}" for n in schedule.item],
            "phase": np.where(schedule.scored, "test", "study"),
            "show_answer": (schedule.refresh_on_failure | ~schedule.scored).astype(int),
            "planned_s": onset / 1000,
            "wait_s": wait / 1000,
            "wait_ms": wait,
            "trial_s": length / 1000,
            "trial_ms": length,
        }
        return pd.DataFrame(columns)

    def trial_list(self) -> str:
        """`trials()` as CSV: a conditions file for a PsychoPy loop, or jsPsych's timeline variables."""
        return to_csv(self.trials())

    def preregistration(self) -> str:
        (first, one), (second, other) = self.conditions.items()
        schedule, sessions = self.schedule, self.trials()["session_number"].max()
        count, items = self.participants, f"{schedule.items:,} item{'s' * (schedule.items > 1)}"
        people = f"{2 * count} participants will be assigned at random, {count} to each"
        spread = f"between participants, standard deviations on the fitting scale of {_listed(self.spread)}"
        if self.within:
            people = f"{count} participants will use both, with the order and two item sets counterbalanced"
            spread += f", with a correlation of {self.correlation:g} between the techniques"
        power = (
            f" Under these assumptions, simulation predicts a power of {percent(self.power or 0)}."
        )
        return (
            f"We will compare recall with {first} and with {second}; {people}. Each technique follows the "
            f"same schedule, fixed in the attached plan file: {len(schedule.time):,} trials of "
            f"{schedule.trial_time:g} s on {items}, over {duration(schedule.duration)} in {sessions} "
            f"session{'s' * int(sessions > 1)}. Of these, {schedule.tests:,} are tests "
            f"{'with' if schedule.refresh_on_failure else 'without'} feedback. The confirmatory analysis is "
            "rbitlab's compare with its default settings, which fits memory models with the participant as "
            f"the unit of inference, two-sided at the 5% level. In planning we assumed the {self.model} "
            f"model (times in seconds), with {_listed(one)} for {first}; {_listed(other)} for {second}; and"
            f"{f', {spread}' if any(self.spread.values()) else ' no variation between participants'}."
            f"{'' if self.power is None else power}"
        )

    def headline(self) -> str:
        return self.preregistration()

    def summary(self) -> pd.DataFrame:
        return self.schedule.summary()
