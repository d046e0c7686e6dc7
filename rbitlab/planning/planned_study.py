"""All that a plan holds, and the checks that it passes wherever it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from rbitlab.errors import require
from rbitlab.memory.checks import require_count
from rbitlab.planning.design import (
    ITEM_CORRELATION,
    MAX_TECHNIQUES,
    ChanceByTechnique,
    chances_of,
    require_tests,
)
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration, listed

MAX_TRIALS = 20_000
MAX_SECONDS = 1e9
MAX_STIMULUS = 300  # characters


def is_within(value: Any, low: float = -1e300, high: float = 1e300) -> bool:
    return isinstance(value, int | float | np.number) and bool(low <= value <= high)


def _is_text(value: Any, most: int) -> bool:
    return isinstance(value, str) and len(value) <= most and value.isprintable()


def _is_name(value: Any) -> bool:
    return _is_text(value, 80) and bool(value.strip())


def _is_values(values: Any, low: float = -1e300) -> bool:
    usable = isinstance(values, Mapping) and len(values) <= 50
    return usable and all(_is_name(name) and is_within(x, low) for name, x in values.items())


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple)


def _is_rival(rival: Any) -> bool:
    return (
        isinstance(rival, Mapping)
        and _is_name(rival.get("model"))
        and _is_values(rival.get("params"))
        and all(_is_values(rival.get(name), 0) for name in ("spread", "item_spread"))
    )


def _is_limit(value: Any) -> bool:
    """A number, a word, or the sessions."""
    if _is_list(value):
        return all(_is_list(x) and len(x) == 2 and all(map(is_within, x)) for x in value)
    return value is None or is_within(value) or _is_name(value)


def is_stimulus(text: Any) -> bool:
    """One line. Joiners and the like are allowed, as many scripts need them."""
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_STIMULUS:
        return False
    return not any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in text)


def _check_schedule(schedule: Any) -> None:
    require(isinstance(schedule, Schedule), "A plan needs a Schedule that people can follow.")
    require(
        len(schedule.time) <= MAX_TRIALS, f"A plan holds at most {MAX_TRIALS:,} trials. Use fewer."
    )
    require(
        is_within(schedule.trial_time, 0.1, 3600), "Give the schedule a trial_time of 0.1 s to 1 h."
    )
    require(
        schedule.time[0] >= 0 and schedule.time[-1] <= MAX_SECONDS,
        f"A plan's times must lie between 0 and {duration(MAX_SECONDS)}.",
    )
    require(
        np.diff(schedule.time).min() > schedule.trial_time - 1e-6,
        f"Two trials overlap: each takes {duration(schedule.trial_time)}. Space the blocks more.",
    )
    require(isinstance(schedule.refresh_on_failure, bool), "refresh_on_failure is true or false.")


@dataclass(frozen=True, eq=False, repr=False)
class PlannedStudy:
    """`Plan` describes the fields, and adds the ways to save and to run them."""

    schedule: Schedule
    model: str
    conditions: Mapping[str, Mapping[str, float]]
    participants: int
    spread: Mapping[str, float] = field(default_factory=dict)
    within: bool = False
    correlation: float = 0.5
    power: float | None = None
    chance: ChanceByTechnique = 0.0
    _: KW_ONLY
    item_spread: Mapping[str, float] | None = None
    item_correlation: float = ITEM_CORRELATION
    own_schedules: Mapping[str, Schedule] = field(default_factory=dict)
    tests: str | None = None
    shuffle: bool = True
    seed: int = 0
    stimuli: Sequence[Sequence[str]] = ()
    target: float = 0.8
    solved: bool = False
    points: Sequence[float] = ()
    rivals: Sequence[Mapping[str, Any]] = ()
    source: str = ""
    limits: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_techniques()
        self._check_numbers()
        self._check_assumptions()
        self._check_stimuli()

    def _check_techniques(self) -> None:
        conditions = self.conditions
        require(
            isinstance(conditions, Mapping)
            and 2 <= len(conditions) <= MAX_TECHNIQUES
            and all(map(_is_name, conditions)),
            f"A plan needs 2 to {MAX_TECHNIQUES} techniques with different names, of 1 to 80 "
            "characters each.",
        )
        require(
            all(map(_is_values, conditions.values())),
            "Give each parameter as a finite number, by name.",
        )
        chances_of(self.chance, len(conditions))
        require(
            not isinstance(self.chance, Mapping) or set(self.chance) == set(conditions),
            f"Give chance by the techniques' names: {listed(conditions)}.",
        )
        require(
            isinstance(self.own_schedules, Mapping) and set(self.own_schedules) <= set(conditions),
            f"Give own_schedules by the techniques' names: {listed(conditions)}.",
        )
        for schedule in (self.schedule, *self.own_schedules.values()):
            _check_schedule(schedule)

    def _check_numbers(self) -> None:
        require_count("participants", self.participants, 2, 100_000)
        require_count("seed", self.seed, 0, 2**32)
        for name in ("correlation", "item_correlation", "target", "power"):
            value = getattr(self, name)
            is_missing = name == "power" and value is None
            require(is_missing or is_within(value, 0, 1), f"{name} must be a number from 0 to 1.")
        for name in ("within", "shuffle", "solved"):
            require(isinstance(getattr(self, name), bool), f"{name} is true or false.")
        require_tests(self.tests)

    def _check_assumptions(self) -> None:
        require(_is_name(self.model), 'Give the model by its name, such as "EF".')
        require(
            _is_values(self.spread, 0)
            and (self.item_spread is None or _is_values(self.item_spread, 0)),
            "Give each spread as a number of 0 or more, by name.",
        )
        require(
            _is_list(self.points)
            and len(self.points) in (0, len(self.conditions) - 1)
            and all(is_within(each, -100, 100) for each in self.points),
            "Give points as a list, with a lead in recall for each technique after the first.",
        )
        require(
            _is_list(self.rivals) and all(map(_is_rival, self.rivals)),
            "Give each rival as a dict of its model's name, params, spread and item_spread.",
        )
        require(_is_text(self.source, 300), "Give source as one line of up to 300 characters.")
        require(
            isinstance(self.limits, Mapping)
            and all(_is_name(name) and _is_limit(x) for name, x in self.limits.items()),
            "Give limits as the arguments that optimize_schedule had, by name.",
        )

    def _check_stimuli(self) -> None:
        require(
            _is_list(self.stimuli)
            and all(_is_list(pair) and len(pair) == 2 for pair in self.stimuli)
            and all(is_stimulus(text) for pair in self.stimuli for text in pair),
            f"Give stimuli as pairs of a cue and its answer, each one line of up to {MAX_STIMULUS} "
            "characters.",
        )
        reason = ", as each technique needs its own" if self.within else ""
        require(
            not self.stimuli or len(self.stimuli) >= self.items_in_all,
            f"The plan takes {self.items_in_all:,} stimuli{reason}, and there are "
            f"{len(self.stimuli):,}. Add some, or plan fewer items.",
        )

    @property
    def chances(self) -> dict[str, float]:
        """Each technique's chance of a right guess, by its name."""
        if isinstance(self.chance, Mapping):
            return {name: float(self.chance[name]) for name in self.conditions}
        each = chances_of(self.chance, len(self.conditions))
        return dict(zip(self.conditions, each, strict=True))

    @property
    def schedules(self) -> dict[str, Schedule]:
        """Each technique's schedule, by its name."""
        return {name: self.own_schedules.get(name, self.schedule) for name in self.conditions}

    @property
    def participants_in_all(self) -> int:
        return self.participants * (1 if self.within else len(self.conditions))

    @property
    def items_in_all(self) -> int:
        """Within participants, each technique has a set of its own."""
        in_a_set = max(int(schedule.item.max()) + 1 for schedule in self.schedules.values())
        return in_a_set * (len(self.conditions) if self.within else 1)

    @property
    def session_lengths(self) -> list[float]:
        """The seconds that each session takes one participant, at most."""
        each = [schedule.session_lengths for schedule in self.schedules.values()]
        table = np.zeros((len(each), max(map(len, each))))
        for row, own in zip(table, each, strict=True):
            row[: len(own)] = own
        return (table.sum(0) if self.within else table.max(0)).tolist()
