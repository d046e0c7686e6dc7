"""Schedules: which item one participant meets when, and which trials are tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params
from rbitlab.errors import require
from rbitlab.memory.history import MIN_DELAY, History, Traces
from rbitlab.memory.model import Model
from rbitlab.study.trials import MAX_EXPOSURES, MAX_ROWS
from rbitlab.text import Printable, duration

_CENTURY = 3.2e9


def require_count(name: str, value: Any, least: int = 1, most: int = MAX_ROWS) -> None:
    require(
        isinstance(value, int | np.integer) and least <= value <= most,
        f"{name} must be a whole number from {least} to {most:,}, not {value!r}.",
    )


@dataclass(frozen=True, eq=False, repr=False)
class Schedule(Printable):
    """One participant's trials. Items count from 0; an item's first trial is never `scored`."""

    item: Array
    time: Array
    scored: Array
    block: Array
    trial_time: float = 0.0
    refresh_on_failure: bool = True

    def __post_init__(self) -> None:
        item, time = np.asarray(self.item), np.asarray(self.time, float)
        require(
            time.ndim == 1
            and len(time)
            and np.shape(self.scored) == np.shape(self.block) == item.shape == time.shape,
            "A schedule needs an item, a time, a scored flag and a block for each of its trials.",
        )
        require(np.isfinite(time).all(), "A schedule's times must be finite numbers of seconds.")
        require(item.dtype.kind in "iu" and item.min() >= 0, "Number a schedule's items from 0.")
        require(
            np.bincount(item).max() <= MAX_EXPOSURES,
            f"An item may have at most {MAX_EXPOSURES:,} exposures.",
        )
        order = np.argsort(time, kind="stable")
        for name in ("item", "time", "scored", "block"):
            object.__setattr__(self, name, np.asarray(getattr(self, name))[order])
        scored = self.scored.astype(bool)
        scored[np.unique(self.item, return_index=True)[1]] = False
        require(
            scored.any(),
            "The schedule has no test. Score a trial that follows an item's first exposure.",
        )
        object.__setattr__(self, "scored", scored)
        object.__setattr__(self, "time", time[order])

    @classmethod
    def blocks(
        cls,
        items: int,
        trial_time: float,
        pauses: Sequence[float],
        tests: Sequence[int] | None = None,
        refresh_on_failure: bool = True,
    ) -> "Schedule":
        """Blocks that each show every item in the same order. `tests` are the scored ones, counted from 0."""
        require(
            trial_time > 0 and all(pause >= 0 for pause in pauses),
            "Give a positive trial_time, and no negative pause.",
        )
        starts = np.cumsum([0, *(items * trial_time + pause for pause in pauses)])
        return cls.from_times(starts.tolist(), items, tests, trial_time, refresh_on_failure)

    @classmethod
    def from_times(
        cls,
        times: Sequence[float],
        items: int = 1,
        tests: Sequence[int] | None = None,
        trial_time: float = 0.0,
        refresh_on_failure: bool = True,
    ) -> "Schedule":
        """Every item at these times, each `trial_time` after the one before. By default all but the first are tests."""
        count = len(times)
        require(
            count > 1 and (np.diff(times) >= 0).all(),
            "Give two or more times, from earliest to latest.",
        )
        require_count("items", items, most=MAX_ROWS // count)
        tests = range(1, count) if tests is None else tests
        require(
            set(tests) <= set(range(1, count)),
            f"tests must be among blocks 1 to {count - 1}: they count from 0, and block 0 has nothing to recall.",
        )
        block, item = np.divmod(np.arange(count * items), items)
        time = np.asarray(times, float)[block] + item * trial_time
        return cls(item, time, np.isin(block, tests), block, trial_time, refresh_on_failure)

    @classmethod
    def evenly_spaced(
        cls, exposures: int, gap: float, items: int = 1, **options: Any
    ) -> "Schedule":
        require_count("exposures", exposures, 2, MAX_EXPOSURES)
        return cls.from_times([gap * n for n in range(exposures)], items, **options)

    @classmethod
    def constant_recall(
        cls,
        model: Model,
        params: Params,
        recall: float,
        exposures: int,
        items: int = 1,
        **options: Any,
    ) -> "Schedule":
        """Each test comes when the model's recall probability has fallen to `recall`."""
        require(0 < recall < 1, "recall must be a probability between 0 and 1.")
        require_count("exposures", exposures, 2, MAX_EXPOSURES)
        times = [0.0]
        for _ in range(exposures - 1):
            shortest, longest = MIN_DELAY, _CENTURY
            for _zoom in range(5):
                delays = np.geomspace(shortest, longest, 257)
                fallen = np.argmax(model.curve(params, times, times[-1] + delays) < recall)
                require(
                    fallen > 0,
                    f"After {len(times)} exposures, no delay from a millisecond to a century gives recall "
                    f"{recall:g}. Ask for fewer exposures or another recall.",
                )
                shortest, longest = delays[fallen - 1 : fallen + 1]
            times.append(times[-1] + shortest)
        return cls.from_times(times, items, **options)

    @staticmethod
    def iid(
        trials: int, max_k: int = 10, max_delay: float = 5000, study_time: float = 0
    ) -> "IidSchedule":
        """Gori's validation design: every test has an item of its own, with k and the delay drawn uniformly.

        The k + 1 exposures fall uniformly within `study_time`. Each simulated participant gets a new draw.
        """
        require_count("max_k", max_k, 0, MAX_EXPOSURES - 2)
        require_count("trials", trials, most=MAX_ROWS // (max_k + 2))
        require(
            max_delay > 0 and study_time >= 0,
            "max_delay must be positive, and study_time not negative.",
        )
        return IidSchedule(trials, max_k, max_delay, study_time)

    @property
    def items(self) -> int:
        return len(np.unique(self.item))

    @property
    def tests(self) -> int:
        return int(self.scored.sum())

    @property
    def duration(self) -> float:
        return float(np.ptp(self.time) + self.trial_time)

    @cached_property
    def by_item(self) -> Array:
        """The trials' places, in the order of the rows of `traces`."""
        return np.argsort(self.item, kind="stable")

    def traces(self, copies: int = 1) -> Traces:
        """The trials of that many participants, one after the other, as if every test succeeded."""
        order = self.by_item
        learner = np.repeat(np.arange(copies), len(order))
        item, time, outcome = (
            np.tile(x[order], copies)
            for x in (self.item, self.time, np.where(self.scored, 1, np.nan))
        )
        return Traces(
            learner * (self.item.max() + 1) + item, time, outcome, np.ones(len(time), bool), learner
        )

    def with_refresh(self, on_failure: bool) -> "Schedule":
        return replace(self, refresh_on_failure=on_failure)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"block": self.block, "item": self.item, "time_s": self.time, "scored": self.scored}
        )

    def headline(self) -> str:
        size = f"{len(self.time):,} trials of {self.items:,} items"
        return f"{size} over {duration(self.duration)}; {self.tests:,} are tests."

    def summary(self) -> pd.DataFrame:
        blocks = self.to_frame().groupby("block")
        return blocks.agg(
            start_s=("time_s", "min"), trials=("item", "size"), tests=("scored", "sum")
        )


@dataclass(frozen=True)
class IidSchedule:
    """A recipe for random schedules: see `Schedule.iid`. No real participant could follow one."""

    tests: int
    max_k: int
    max_delay: float
    study_time: float

    @property
    def duration(self) -> float:
        return self.study_time + self.max_delay

    def draw(self, copies: int, rng: np.random.Generator) -> "DrawnHistory":
        shape = (copies, self.tests)
        k, delay = rng.integers(self.max_k + 1, size=shape), self.max_delay * rng.random(shape)
        return DrawnHistory(k, delay, self.study_time, int(rng.integers(2**62)))

    def grid(self, delays: int = 2000) -> tuple["DrawnHistory", Array]:
        """Trials and weights that stand for the whole distribution, denser at short delays."""
        middles = (np.arange(delays) + 0.5) / delays
        k, root = (x.ravel() for x in np.meshgrid(np.arange(self.max_k + 1), middles))
        return DrawnHistory(k, self.max_delay * root**3, self.study_time, 0), root**2 / (
            root**2
        ).sum()


class DrawnHistory(History):
    """Independent tests. Their exposures are laid out only if a model asks for more than k and the delay."""

    def __init__(self, k: Array, delay: Array, study_time: float, seed: int) -> None:
        self.k, self.delay, self.study_time, self.seed = (
            k,
            np.maximum(delay, MIN_DELAY),
            study_time,
            seed,
        )
        self.shape = k.shape

    def feature(self, name: str) -> Array:
        return (
            self.delay
            if name == "dt"
            else self.k.astype(float)
            if name == "k"
            else np.zeros(self.shape)
        )

    def take(self, index: Array | slice) -> History:
        if self.study_time:
            return super().take(index)
        return DrawnHistory(self.k[index], self.delay[index], 0, self.seed)

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return np.cumsum(self.k + 2).reshape(self.shape) - 1

    @cached_property
    def traces(self) -> Traces:  # type: ignore[override]
        tests = self.rows.ravel()
        trace = np.repeat(np.arange(len(tests)), self.k.ravel() + 2)
        place = np.random.default_rng(self.seed).random(len(trace))
        place[tests] = 1 - 1e-9
        time = self.study_time * (np.sort(trace + place) - trace)
        time[tests] = time[tests - 1] + self.delay.ravel()
        outcome = np.full(len(trace), np.nan)
        outcome[tests] = 1
        return Traces(trace, time, outcome, np.ones(len(trace), bool), trace // self.shape[-1])


AnySchedule = Schedule | IidSchedule
