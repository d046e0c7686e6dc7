"""Schedules: which item one participant meets when, and which trials are tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params
from rbitlab.errors import require
from rbitlab.memory.checks import (
    as_numbers,
    is_number,
    require_count,
    require_flags,
    require_seconds,
)
from rbitlab.memory.history import MIN_DELAY, SESSION_BREAK, Traces
from rbitlab.memory.model import Model, checked_model
from rbitlab.study.iid import IidSchedule
from rbitlab.study.shuffling import shuffled_times, stretches
from rbitlab.study.trials import MAX_EXPOSURES, MAX_ROWS
from rbitlab.text import Printable, duration

_CENTURY = 3.2e9


def _seconds(name: str, values: Any) -> Array:
    message = f"{name} must be a list of finite numbers of seconds, such as [0, 60, 3600]."
    seconds = as_numbers(values, message)
    require(seconds.ndim == 1 and np.isfinite(seconds).all(), message)
    return seconds


@dataclass(frozen=True, eq=False, repr=False)
class Schedule(Printable):
    """One participant's trials. The class methods make the usual kinds.

    Parameters
    ----------
    item : array of int
        Each trial's item, counted from 0.
    time : array of float
        Each trial's start, in seconds. The trials are put in this order.
    scored : array of bool
        Which trials are tests. An item's first trial never is.
    block : array of int
        Each trial's block.
    trial_time : float
        How long a trial lasts, in seconds.
    refresh_on_failure : bool
        Whether a failed test counts as an exposure, as it does when the answer is shown.
    min_gap : float
        The seconds that shuffling leaves between the starts of an item's trials.
    session_starts : list of float, optional
        When each session opens. By default, a pause of over 30 minutes starts a session.
    remarks : list of str
        Printed with the schedule. `optimize_schedule` says here what it assumed.

    Examples
    --------
    >>> import rbitlab as rb
    >>> rb.Schedule([0, 1, 0, 1], [0, 5, 60, 65], [0, 0, 1, 1], [0, 0, 1, 1], 5).duration
    70.0
    """

    item: Array
    time: Array
    scored: Array
    block: Array
    trial_time: float = 0.0
    refresh_on_failure: bool = True
    min_gap: float = 0.0
    session_starts: Sequence[float] = ()
    remarks: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_seconds(trial_time=self.trial_time, min_gap=self.min_gap)
        require(self.trial_time >= 0, "trial_time cannot be negative.")
        require(self.min_gap >= 0, "min_gap cannot be negative.")
        opening = np.sort(_seconds("session_starts", self.session_starts))
        object.__setattr__(self, "session_starts", tuple(opening.tolist()))
        require(isinstance(self.remarks, list | tuple), "Give remarks as a list of sentences.")
        require_flags(refresh_on_failure=self.refresh_on_failure)
        item = np.asarray(self.item)
        time = as_numbers(self.time, "A schedule's times must be finite numbers of seconds.")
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
        """Blocks that each show every item in the same order.

        Parameters
        ----------
        items : int
        pauses : list of float
            The seconds from the end of each block to the start of the next.
        tests : list of int, optional
            The blocks that are scored, counted from 0. By default, all but the first.
        trial_time : float
            The seconds from one item to the next within a block.
        refresh_on_failure : bool
            Whether a failed test counts as an exposure.

        Returns
        -------
        Schedule

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.blocks(2, 5, [60]).time
        array([ 0.,  5., 70., 75.])
        """
        require_count("items", items)
        require_seconds(trial_time=trial_time)
        require(
            trial_time > 0 and (_seconds("pauses", pauses) >= 0).all(),
            "Give a positive trial_time, and no negative pause.",
        )
        starts = np.cumsum([0, *(items * trial_time + pause for pause in map(float, pauses))])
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
        """Blocks of every item, which start at the given times.

        Parameters
        ----------
        times : list of float
            When each block starts, in seconds.
        items : int
        tests : list of int, optional
            The blocks that are scored, counted from 0. By default, all but the first.
        trial_time : float
            The seconds from one item to the next within a block.
        refresh_on_failure : bool
            Whether a failed test counts as an exposure.

        Returns
        -------
        Schedule

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.from_times([0, 60, 3600], items=10, trial_time=2).tests
        20
        """
        starts = _seconds("times", times)
        count = len(starts)
        require(
            count > 1 and (np.diff(starts) >= 0).all(),
            "Give two or more times, from earliest to latest.",
        )
        require_count("items", items, most=MAX_ROWS // count)
        require_seconds(trial_time=trial_time)
        message = (
            f"tests must be among blocks 1 to {count - 1}: they count from 0, and block 0 has "
            "nothing to recall."
        )
        tested = as_numbers(range(1, count) if tests is None else tests, message)
        require(set(tested.flat) <= set(range(1, count)), message)
        block, item = np.divmod(np.arange(count * items), items)
        time = starts[block] + item * trial_time
        is_test = np.zeros(count, bool)
        is_test[np.asarray(tested, int)] = True
        return cls(item, time, is_test[block], block, trial_time, refresh_on_failure)

    @classmethod
    def evenly_spaced(
        cls,
        exposures: int,
        gap: float,
        items: int = 1,
        *,
        tests: Sequence[int] | None = None,
        trial_time: float = 0.0,
        refresh_on_failure: bool = True,
    ) -> "Schedule":
        """Blocks of every item, at equal gaps.

        Parameters
        ----------
        exposures : int
            The number of blocks.
        gap : float
            The seconds from the start of one block to the start of the next.
        items : int
        tests : list of int, optional
            The blocks that are scored, counted from 0. By default, all but the first.
        trial_time : float
            The seconds from one item to the next within a block.
        refresh_on_failure : bool
            Whether a failed test counts as an exposure.

        Returns
        -------
        Schedule

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.evenly_spaced(3, 60).time
        array([  0.,  60., 120.])
        """
        require_count("exposures", exposures, 2, MAX_EXPOSURES)
        require_seconds(gap=gap)
        return cls.from_times(
            [gap * n for n in range(exposures)], items, tests, trial_time, refresh_on_failure
        )

    @classmethod
    def constant_recall(
        cls,
        model: Model,
        params: Params,
        recall: float,
        exposures: int,
        items: int = 1,
        *,
        tests: Sequence[int] | None = None,
        trial_time: float = 0.0,
        refresh_on_failure: bool = True,
        chance: float = 0.0,
    ) -> "Schedule":
        """Blocks that each come when recall has fallen to one level, if all tests succeed.

        Parameters
        ----------
        model : Model
        params : dict
            Each parameter by name, on its natural scale.
        recall : float
            That level: the probability of a correct answer, right guesses included.
        exposures : int
            The number of blocks.
        items : int
        tests : list of int, optional
            The blocks that are scored, counted from 0. By default, all but the first.
        trial_time : float
            The seconds from one item to the next within a block.
        refresh_on_failure : bool
            Whether a failed test counts as an exposure.
        chance : float
            The probability of a right guess: 0.25 for four choices.

        Returns
        -------
        Schedule

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.constant_recall(rb.EF, {"alpha": 0.01, "beta": 0.5}, 0.5, 3).time.round()
        array([  0.,  69., 208.])
        """
        model = checked_model(model, chance)
        require(
            is_number(recall) and model.chance < recall < 1,
            f"recall must be a probability between {model.chance:g} and 1.",
        )
        require_count("exposures", exposures, 2, MAX_EXPOSURES)
        times = [0.0]
        for _ in range(exposures - 1):
            # Bisection, but 256 ways at a time, as one call costs the same for many delays.
            shortest, longest = MIN_DELAY, _CENTURY
            for _zoom in range(5):
                delays = np.geomspace(shortest, longest, 257)
                fallen = np.argmax(model.curve(params, times, times[-1] + delays) < recall)
                require(
                    fallen > 0,
                    f"After {len(times)} exposures, no delay from a millisecond to a century "
                    f"gives recall {recall:g}. Ask for fewer exposures or another recall.",
                )
                shortest, longest = delays[fallen - 1 : fallen + 1]
            times.append(times[-1] + shortest)
        return cls.from_times(times, items, tests, trial_time, refresh_on_failure)

    @staticmethod
    def iid(
        trials: int, max_k: int = 10, max_delay: float = 5000, study_time: float = 0
    ) -> IidSchedule:
        """Gori et al.'s validation design, in which every test has an item of its own.

        Each simulated participant gets a new draw.

        Parameters
        ----------
        trials : int
            The number of tests.
        max_k : int
            A test follows k + 1 exposures, with k uniform from 0 to this.
        max_delay : float
            Its delay is uniform from 0 to this many seconds.
        study_time : float
            The exposures fall uniformly within this many seconds.

        Returns
        -------
        IidSchedule

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.iid(100)
        IidSchedule(tests=100, max_k=10, max_delay=5000, study_time=0)
        """
        require_count("max_k", max_k, 0, MAX_EXPOSURES - 2)
        require_count("trials", trials, most=MAX_ROWS // (max_k + 2))
        require_seconds(max_delay=max_delay, study_time=study_time)
        require(
            max_delay > 0 and study_time >= 0,
            "max_delay must be positive, and study_time not negative.",
        )
        return IidSchedule(trials, max_k, max_delay, study_time)

    @property
    def items(self) -> int:
        """The number of items."""
        return len(np.unique(self.item))

    @property
    def tests(self) -> int:
        """The number of scored trials."""
        return int(self.scored.sum())

    @property
    def duration(self) -> float:
        """The seconds from the start of the first trial to the end of the last."""
        return float(np.ptp(self.time) + self.trial_time)

    @cached_property
    def session(self) -> Array:
        """Each trial's session, counted from 0."""
        if not self.session_starts:
            return np.cumsum(np.diff(self.time, prepend=self.time[0]) > SESSION_BREAK)
        opened = np.searchsorted(self.session_starts, self.time + 1e-6)
        return np.unique(opened, return_inverse=True)[1]

    @property
    def session_lengths(self) -> Array:
        """The seconds that each session takes."""
        first = np.flatnonzero(np.diff(self.session, prepend=-1))
        last = np.append(first[1:] - 1, -1)
        return self.time[last] + self.trial_time - self.time[first]

    @property
    def block_starts(self) -> Array | None:
        """When each block starts, if this schedule is one that `from_times` could have made."""
        starts = self.time[:: self.items]
        block, item = np.divmod(np.arange(len(starts) * self.items), self.items)
        is_plain = (
            np.array_equal(self.item, item)
            and np.allclose(self.time, starts[block] + item * self.trial_time, rtol=0, atol=1e-6)
            and np.array_equal(self.scored, self.scored[:: self.items][block])
        )
        return starts if is_plain else None

    @cached_property
    def _stretches(self) -> list[slice]:
        labels = np.array([pd.factorize(self.block)[0], self.session, self.scored])
        return stretches(self.item, np.cumsum(np.diff(labels, prepend=0).any(0)))

    def own_times(self, copies: int, shuffle: np.random.Generator | None = None) -> Array:
        """[participant, trial]: when each trial comes, if `shuffle` reorders every block."""
        if shuffle is None:
            return np.tile(self.time, (copies, 1))
        return shuffled_times(self.item, self.time, self._stretches, self.min_gap, copies, shuffle)

    @cached_property
    def by_item(self) -> Array:
        """The trials' places, in the order of the rows of `traces`."""
        return np.argsort(self.item, kind="stable")

    def traces(self, copies: int = 1, shuffle: np.random.Generator | None = None) -> Traces:
        """The trials of that many participants, one after the other, with every test a success."""
        order = self.by_item
        learner = np.repeat(np.arange(copies), len(order))
        return Traces(
            trace=learner * (self.item.max() + 1) + np.tile(self.item[order], copies),
            time=self.own_times(copies, shuffle)[:, order].ravel(),
            outcome=np.tile(np.where(self.scored[order], 1, np.nan), copies),
            exposure=np.ones(len(learner), bool),
            learner=learner,
        )

    def with_refresh(self, on_failure: bool) -> "Schedule":
        """The same trials, with or without feedback.

        Parameters
        ----------
        on_failure : bool
            Whether a failed test counts as an exposure.

        Returns
        -------
        Schedule

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.from_times([0, 60]).with_refresh(False).refresh_on_failure
        False
        """
        return replace(self, refresh_on_failure=on_failure)

    def to_frame(self) -> pd.DataFrame:
        """The trials as a table.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.Schedule.from_times([0, 60]).to_frame()
           block  item  time_s  scored
        0      0     0     0.0   False
        1      1     0    60.0    True
        """
        return pd.DataFrame(
            {"block": self.block, "item": self.item, "time_s": self.time, "scored": self.scored}
        )

    def headline(self) -> str:
        size = f"{len(self.time):,} trials of {self.items:,} items"
        return f"{size} over {duration(self.duration)}; {self.tests:,} are tests."

    def notes(self) -> list[str]:
        return list(self.remarks)

    def summary(self) -> pd.DataFrame:
        """Each block's start, and its numbers of trials and tests."""
        blocks = self.to_frame().groupby("block")
        return blocks.agg(
            start_s=("time_s", "min"), trials=("item", "size"), tests=("scored", "sum")
        )


AnySchedule = Schedule | IidSchedule


def require_schedule(schedule: Any) -> None:
    require(
        isinstance(schedule, AnySchedule),
        "The schedule must be made with rb.Schedule. For a list of times, use "
        "rb.Schedule.from_times([0, 60, 3600]).",
    )
