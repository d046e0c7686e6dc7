"""A planned study: its file, its trial list, and its paragraph for a preregistration."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.errors import InputError, require
from rbitlab.memory.checks import require_count
from rbitlab.memory.history import SESSION_BREAK
from rbitlab.planning.techniques import ChanceByTechnique, two_chances
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import numbered
from rbitlab.study.writing import to_csv
from rbitlab.text import Printable, duration, number

FORMAT = "rbitlab plan"
VERSION = 1
MAX_BYTES = 2_000_000
MAX_TRIALS = 20_000
MAX_SECONDS = 1e9
_AGAIN = "Download the plan again from Plan your study."


def _is_within(value: Any, low: float = -1e300, high: float = 1e300) -> bool:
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
        _is_name(name) and _is_within(value, low) for name, value in values.items()
    )


def percent(power: float) -> str:
    """No study is certain to succeed."""
    return "over 99%" if power > 0.99 else f"{power:.0%}"


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {number(value)}" for name, value in values.items())


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _read_schedule(stored: Any) -> Schedule:
    limits = {"item": MAX_TRIALS, "time_s": MAX_SECONDS, "scored": 1, "block": MAX_TRIALS}
    for name, most in limits.items():
        whole = name != "time_s"
        require(
            all(_is_within(x, 0, most) and (not whole or x == int(x)) for x in stored[name]),
            f"Each {name} in the plan must be a {'whole number' if whole else 'number'} from 0 to "
            f"{most:,.0f}. {_AGAIN}",
        )
    item, scored, block = (
        np.array(list(stored[name]), int) for name in ("item", "scored", "block")
    )
    time = np.array(list(stored["time_s"]), float)
    return Schedule(item, time, scored, block, stored["trial_time_s"], stored["refresh_on_failure"])


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Printable):
    """A study of two techniques, and what was assumed in planning it.

    Parameters
    ----------
    schedule : Schedule
        What a participant does with each technique.
    model : str
        The model's name.
    conditions : dict
        Each technique's parameters, by the technique's name.
    participants : int
        The number for each technique.
    spread : dict
        The SD between people of each parameter that varies, on its fitting scale.
    within : bool
        Whether the same people use both techniques.
    correlation : float
        With `within`, that of a person's two departures from the population.
    power : float, optional
        The predicted power.
    chance : float, (float, float) or dict
        The probability of a right guess: with both techniques, or with each in order or by name.

    Examples
    --------
    >>> import rbitlab as rb
    >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
    >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
    >>> rb.Plan.from_json(plan.to_json()).participants
    24
    """

    schedule: Schedule
    model: str
    conditions: Mapping[str, Mapping[str, float]]
    participants: int
    spread: Mapping[str, float] = field(default_factory=dict)
    within: bool = False
    correlation: float = 0.5
    power: float | None = None
    chance: ChanceByTechnique = 0.0

    def __post_init__(self) -> None:
        self._check_schedule()
        self._check_assumptions()

    def _check_schedule(self) -> None:
        schedule = self.schedule
        require(isinstance(schedule, Schedule), "A plan needs a Schedule that people can follow.")
        require(
            len(schedule.time) <= MAX_TRIALS,
            f"A plan holds at most {MAX_TRIALS:,} trials. Use fewer.",
        )
        require(
            _is_within(schedule.trial_time, 0.1, 3600),
            "Give the schedule a trial_time of 0.1 s to 1 h.",
        )
        require(
            schedule.time[0] >= 0 and schedule.time[-1] <= MAX_SECONDS,
            f"A plan's times must lie between 0 and {duration(MAX_SECONDS)}.",
        )
        require(
            np.diff(schedule.time).min() > schedule.trial_time - 1e-6,
            f"Two trials overlap: each takes {duration(schedule.trial_time)}. "
            "Space the blocks more.",
        )

    def _check_assumptions(self) -> None:
        conditions = self.conditions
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
        require(_is_within(self.correlation, 0, 1), "correlation must be a number from 0 to 1.")
        require(
            self.power is None or _is_within(self.power, 0, 1),
            "power must be a number from 0 to 1.",
        )
        flags = (self.within, self.schedule.refresh_on_failure)
        require(
            all(isinstance(x, bool) for x in flags),
            "within and refresh_on_failure are true or false.",
        )
        two_chances(self.chance)
        require(
            not isinstance(self.chance, Mapping) or set(self.chance) == set(conditions),
            f"Give chance by the techniques' names: {' and '.join(conditions)}.",
        )

    @property
    def chances(self) -> dict[str, float]:
        """Each technique's chance of a right guess, by its name."""
        if isinstance(self.chance, Mapping):
            return {name: float(self.chance[name]) for name in self.conditions}
        return dict(zip(self.conditions, two_chances(self.chance), strict=True))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Plan":
        """Open a plan file. Nothing in it is run, and unknown keys are ignored.

        Parameters
        ----------
        text : str or bytes
            The file's content.

        Returns
        -------
        Plan

        Examples
        --------
        >>> import rbitlab as rb
        >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
        >>> rb.Plan.from_json(plan.to_json()).model
        'EF'
        """
        require(
            isinstance(text, str | bytes),
            "Give the content of the plan file, as Path(name).read_text() returns it.",
        )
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
            settings = {
                name: stored[name]
                for name in ("participants", "spread", "within", "correlation", "power")
            }
            settings["chance"] = stored.get("chance", 0.0)
            return cls(_read_schedule(stored["schedule"]), stored["model"], conditions, **settings)
        except KeyError as missing:
            raise InputError(f"The plan file has no {missing}. {_AGAIN}") from None
        except TypeError:
            raise InputError(
                f"The plan file is damaged: a value is of the wrong kind. {_AGAIN}"
            ) from None

    def to_json(self) -> str:
        """The plan file, which the pages and `from_json` open.

        Returns
        -------
        str

        Examples
        --------
        >>> import rbitlab as rb
        >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
        >>> json.loads(plan.to_json())["format"]
        'rbitlab plan'
        """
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
        if any(self.chances.values()):
            stored["chance"] = self.chances
        return (
            json.dumps(stored, indent=1, ensure_ascii=False, default=lambda array: array.tolist())
            + "\n"
        )

    def trials(self) -> pd.DataFrame:
        """One technique's trials in order. A `wait` comes before its trial.

        PsychoPy counts in s, and jsPsych in ms. The table holds no text of the user's, as PsychoPy
        evaluates a cell in brackets. No column is called trial, session or time: PsychoPy has the
        first two, and the third should be the clock that it logs.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
        >>> len(plan.trials())
        20
        """
        schedule = self.schedule
        names = np.array(numbered("item", schedule.item.max() + 1))
        onset = np.round(1000 * schedule.time).astype(int)
        length = round(1000 * schedule.trial_time)
        wait = np.maximum(np.diff(onset, prepend=onset[0]) - length, 0)
        columns = {
            "trial_number": np.arange(len(onset)) + 1,
            "session_number": np.cumsum(np.diff(schedule.time, prepend=-np.inf) > SESSION_BREAK),
            "block": schedule.block,
            "item": names[schedule.item].tolist(),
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
        """`trials()` as CSV: a PsychoPy loop's conditions file, or jsPsych's timeline variables.

        Returns
        -------
        str

        Examples
        --------
        >>> import rbitlab as rb
        >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
        >>> plan.trial_list()[:27]
        'trial_number,session_number'
        """
        return to_csv(self.trials())

    def preregistration(self) -> str:
        """A paragraph that states the design, the analysis and the assumptions.

        Returns
        -------
        str

        Examples
        --------
        >>> import rbitlab as rb
        >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
        >>> print(plan.preregistration())
        We will compare recall with A and with B; 48 participants will be assigned at random, ...
        """
        sentences = [self._design(), self._analysis(), self._assumptions()]
        if self.power is not None:
            sentences.append(
                f"Under these assumptions, simulation predicts a power of {percent(self.power)}."
            )
        return " ".join(sentences)

    def _design(self) -> str:
        first, second = self.conditions
        schedule = self.schedule
        count = self.participants
        sessions = self.trials()["session_number"].max()
        if self.within:
            people = (
                f"{count} participants will use both, with the order and two item sets "
                "counterbalanced"
            )
        else:
            people = f"{2 * count} participants will be assigned at random, {count} to each"
        return (
            f"We will compare recall with {first} and with {second}; {people}. Each technique "
            "follows the same schedule, fixed in the attached plan file: "
            f"{len(schedule.time):,} trials of {schedule.trial_time:g} s on "
            f"{_counted(schedule.items, 'item')}, over {duration(schedule.duration)} in "
            f"{_counted(sessions, 'session')}. Of these, {schedule.tests:,} are tests "
            f"{'with' if schedule.refresh_on_failure else 'without'} feedback."
        )

    def _analysis(self) -> str:
        settings = "its default settings"
        if any(self.chances.values()):
            each = " and ".join(f"{chance:g} with {name}" for name, chance in self.chances.items())
            settings += f" and a chance of a right guess of {each}"
        return (
            f"The confirmatory analysis is rbitlab's compare with {settings}. On one schedule, it "
            "tests the difference in participants' recall rates, two-sided at the 5% level."
        )

    def _assumptions(self) -> str:
        techniques = "; ".join(
            f"{_listed(params)} for {name}" for name, params in self.conditions.items()
        )
        assumed = (
            f"In planning we assumed the {self.model} model (times in seconds), with {techniques}"
        )
        if not any(self.spread.values()):
            return f"{assumed}; and no variation between participants."
        spread = f"standard deviations on the fitting scale of {_listed(self.spread)}"
        if self.within:
            spread += f", with a correlation of {self.correlation:g} between the techniques"
        return f"{assumed}; and, between participants, {spread}."

    def headline(self) -> str:
        return self.preregistration()

    def summary(self) -> pd.DataFrame:
        return self.schedule.summary()
