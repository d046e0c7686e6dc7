"""What was observed on each trial, scored against the values of a model's expressions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, log
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.memory.model import Model
from rbitlab.memory.response_times.timing import Timing
from rbitlab.study.trials import Table
from rbitlab.text import duration

_SLOWEST = 300.0  # a typical answer that takes longer was timed in another unit
_STEP = 1e-4  # of finite differences

# The log-likelihood and, for each expression, the score and a positive curvature.
Terms = tuple[Array, Sequence[Array], Sequence[Array]]


class Outcomes(Protocol):
    """`Counts` or `Responses`. `etas` are the values of the model's expressions on each trial."""

    @property
    def link(self) -> Any:
        """The model's link, with these trials' chance of a right guess."""

    def recall(self, etas: Sequence[Array]) -> Array:
        """The probability of a correct answer."""

    def loglik(self, etas: Sequence[Array]) -> Array:
        """Each trial's log-likelihood."""

    def terms(self, etas: Sequence[Array]) -> Terms:
        """The log-likelihood and, for each expression, the score and a positive curvature."""

    def take(self, index: Any) -> "Outcomes":
        """The outcomes at `index`."""

    def astype(self, dtype: type) -> "Outcomes":
        """The same in another precision."""


@dataclass(frozen=True)
class Counts:
    """Recalls and failures: one trial each, or the totals of trials with the same history."""

    link: Any
    hits: Array
    misses: Array

    def recall(self, etas: Sequence[Array]) -> Array:
        return self.link.recall(etas[0])

    def loglik(self, etas: Sequence[Array]) -> Array:
        return self.link.terms(etas[0], self.hits, self.misses)[0]

    def terms(self, etas: Sequence[Array]) -> Terms:
        loglik, score, curvature = self.link.terms(etas[0], self.hits, self.misses)
        return loglik, [score], [curvature]

    def take(self, index: Any) -> "Counts":
        link = self.link.take(index, self.hits.shape)
        return Counts(link, self.hits[index], self.misses[index])

    def astype(self, dtype: type) -> "Counts":
        return Counts(self.link, self.hits.astype(dtype), self.misses.astype(dtype))


class TimedTrials(NamedTuple):
    """The weight of each part of a timed trial's log-likelihood, and its log time."""

    hits: Array
    misses: Array
    seen: Array  # the density of its time
    log_time: Array
    in_time: Array  # the probability of beating the deadline; -1 where times are truncated at it
    late: Array  # the probability of missing it
    lost: Array  # the probability of either failing or missing it


class _Tail(NamedTuple):
    """A log probability that involves the deadline, on the trials `where` it has any weight."""

    where: Array
    weight: Array
    log_probability: Callable[..., Array]  # of the predictor, the location and the shape
    etas: list[Array]


@dataclass(frozen=True)
class Responses:
    """Outcomes with their times."""

    link: Any
    timing: Timing
    trials: TimedTrials

    @classmethod
    def of(cls, link: Any, timing: Timing, correct: Array, rt: Array) -> "Responses":
        """Sort trials by what they tell. A time that is missing or not positive is unknown."""
        known = (rt > 0) & (rt < inf)
        late = known & (rt >= timing.deadline)
        recalled = (correct == 1) & ~late
        seen = known & ~late & (recalled | timing.failures)
        late &= timing.failures
        # Where the time is unknown, a success was in time, and a failure may have been too slow.
        unknown = ~seen & ~late & (timing.accuracy and timing.has_deadline)
        lost = unknown & ~recalled
        judged = ~late & ~lost & timing.accuracy
        in_time = (unknown & recalled).astype(float)
        if timing.has_deadline and not timing.accuracy and not timing.failures:
            # Correct answers' times are then seen only given that they beat the deadline.
            in_time -= seen
        trials = TimedTrials(
            hits=judged & recalled,
            misses=judged & ~recalled,
            seen=seen,
            log_time=np.log(np.where(seen, rt, 1)),
            in_time=in_time,
            late=late,
            lost=lost,
        )
        return cls(link, timing, trials).astype(float)

    def take(self, index: Any) -> "Responses":
        link = self.link.take(index, self.trials.hits.shape)
        return Responses(link, self.timing, TimedTrials(*(part[index] for part in self.trials)))

    def astype(self, dtype: type) -> "Responses":
        return replace(self, trials=TimedTrials(*(part.astype(dtype) for part in self.trials)))

    def recall(self, etas: Sequence[Array]) -> Array:
        return self.timing.recall_in_time(self.link.recall(etas[0]), etas)

    def _tails(self, etas: Sequence[Array]) -> Iterator[_Tail]:
        family = self.timing.family
        limit = log(self.timing.deadline)

        def in_time(link: Any, eta: Array, location: Array, shape: Array) -> Array:
            return family.below(limit, location, shape)

        def late(link: Any, eta: Array, location: Array, shape: Array) -> Array:
            return family.above(limit, location, shape)

        def lost(link: Any, eta: Array, location: Array, shape: Array) -> Array:
            slow_recall = link.terms(eta, 1, 0)[0] + family.above(limit, location, shape)
            return np.logaddexp(link.terms(eta, 0, 1)[0], slow_recall)

        trials = self.trials
        for weights, tail in ((trials.in_time, in_time), (trials.late, late), (trials.lost, lost)):
            if weights.any():
                weight, *values = np.broadcast_arrays(weights, *etas)
                where = weight != 0
                on_these = partial(tail, self.link.take(where, where.shape))
                yield _Tail(where, weight[where], on_these, [value[where] for value in values])

    def loglik(self, etas: Sequence[Array]) -> Array:
        eta, location, shape = etas
        trials = self.trials
        total = trials.seen * self.timing.family.density(trials.log_time, location, shape)[0]
        if self.timing.accuracy:
            total = total + self.link.terms(eta, trials.hits, trials.misses)[0]
        for tail in self._tails(etas):
            total[tail.where] += tail.weight * tail.log_probability(*tail.etas)
        return total

    def terms(self, etas: Sequence[Array]) -> Terms:
        eta, location, shape = etas
        shape = _without_repeats(shape)
        trials = self.trials
        loglik = self.loglik([eta, location, shape])
        _, score, curvature = self.link.terms(eta, trials.hits, trials.misses)
        slopes = self.timing.family.slopes(trials.log_time, location, shape)
        of_time = [trials.seen * slope for slope in slopes]
        zeros = np.zeros(loglik.shape)
        scores = [part + zeros for part in (score, *of_time[:2])]
        curvatures = [part + zeros for part in (curvature, *of_time[2:])]
        # The incomplete gamma function has no closed derivative by its shape, so take differences.
        for where, weight, log_probability, at in self._tails([eta, location, shape]):
            middle = log_probability(*at)
            steps: list[Any] = [_STEP, _STEP, _STEP * at[2]]
            for i, step in enumerate(steps):
                up = log_probability(*at[:i], at[i] + step, *at[i + 1 :])
                down = log_probability(*at[:i], at[i] - step, *at[i + 1 :])
                scores[i][where] += weight * (up - down) / (2 * step)
                curvatures[i][where] += weight * (2 * middle - up - down) / step**2
        return loglik, scores, [part.clip(0) for part in curvatures]


def _without_repeats(values: Any) -> Array:
    """`values` with its broadcasting undone, as gamma functions of every copy would be slow."""
    values = np.asarray(values)
    values = values[tuple(slice(None if stride else 1) for stride in values.strides)]
    return np.ravel(values)[0] if np.ptp(values) == 0 else values


def responses(model: Model, table: Table) -> Responses:
    """The outcomes and times of a table's scored trials, for a model that has times."""
    assert model.timing
    rt = pd.to_numeric(table.column("rt_s"), errors="coerce").to_numpy(float, na_value=np.nan)
    require(
        (rt > _SLOWEST).sum() <= (rt > 0).sum() / 2,
        f"Most of rt_s is over {duration(_SLOWEST)}. "
        "If those are milliseconds, divide them by 1000.",
    )
    found = Responses.of(model.link, model.timing, table.correct, rt)
    require(
        found.trials.seen.any(),
        f"No trial has a usable rt_s: {model.name} is set to use the {model.observes}. "
        "Check that rt_s and the deadline are both in seconds.",
    )
    return found


def outcomes_of(model: Model, table: Table, chance: float | Array = 0.0) -> Outcomes:
    """What the model observes of a table's scored trials. Any `chance` replaces the model's own."""
    require(
        np.shape(chance) in ((), table.correct.shape),
        "Give chance as one number, or as one for each scored trial.",
    )
    if np.any(chance):
        model = model.with_chance(chance)
    if model.has_times:
        return responses(model, table)
    return Counts(model.link, table.correct, 1 - table.correct)
