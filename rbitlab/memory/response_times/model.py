"""Models of accuracy and response time together, and the likelihood of what they observe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import inf, log
from typing import Any

import numpy as np
import sympy as sp

from rbitlab.aliases import Array, Theta
from rbitlab.errors import InputError, require
from rbitlab.memory.formula import Formula
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.response_times.families import FAMILIES

_formula = lru_cache(32)(Formula)
_STEP = 1e-4


class TimedModel(Model):
    """What `Model.with_rt` returns. Its expressions are the predictor, and the time's location and shape."""

    def __init__(
        self, base: Model, family: str, deadline: float | None, failures: bool, accuracy: bool
    ) -> None:
        require(
            base.rt is not None,
            f"{base.name} declares no response time. Use PPE or PA, or declare a model with rt=its mean.",
        )
        require(family in FAMILIES, f"family must be one of {', '.join(FAMILIES)}, not {family!r}.")
        require(
            deadline is None or deadline > 0,
            "deadline must be a positive number of seconds, or None.",
        )
        super().__init__(base.name, base.recall, base.meaning, base.rt)
        self.base, self.family = base, FAMILIES[family]
        self.deadline, self.failures, self.accuracy = deadline or inf, failures, accuracy
        self.predictor = base.recall.predictor() if accuracy else sp.S.Zero
        self._declare([self.predictor, base.rt], self.family.scatter)

    @property
    def observes(self) -> str:  # type: ignore[override]
        return (
            f"{'accuracy and ' * self.accuracy}response times of "
            f"{'all answers' if self.failures else 'correct answers'}"
            + (f" up to {self.deadline:g} s" if self.deadline < inf else "")
        )

    @property
    def formula(self) -> Formula:  # type: ignore[override]
        raise InputError(
            "This works on accuracy alone. Give it the model itself, without .with_rt()."
        )

    @cached_property
    def joint(self) -> Formula:
        return _formula(
            (self.predictor, sp.log(self.rt) + self.family.offset, self.family.shape), self.params
        )

    def values(self, theta: Theta, history: History) -> list[Array]:
        return [jet[0] + np.zeros(history.shape) for jet in self.joint.bind(history)(theta, 0)]

    def probability(self, theta: Theta, history: History) -> Array:
        return self.recall_from(self.values(theta, history))

    def recall_from(self, values: Sequence[Array]) -> Array:
        """The chance of a correct answer before the deadline; NaN for a model of the times alone."""
        recall = self.link.recall(values[0]) if self.accuracy else np.full_like(values[0], np.nan)
        return recall * self._share_in_time(values) if self.deadline < inf else recall

    def _share_in_time(self, values: Sequence[Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.exp(self.family.below(log(self.deadline), *values[1:]))

    def mean_time(self, theta: Theta, values: Sequence[Array], timeouts: bool) -> Array:
        """The mean of the times that beat the deadline; with `timeouts`, the others count as the deadline."""
        (offset,) = self.family.offset_at(self.params[-1].to_natural(theta[-1]))
        mean = np.exp(values[1] - offset)
        if self.deadline == inf:
            return mean
        share = self._share_in_time(values)
        with np.errstate(all="ignore"):
            early = mean * self.family.mean_below(log(self.deadline), *values[1:])
            return np.fmin(
                early + (1 - share) * self.deadline if timeouts else early / share, self.deadline
            )

    def respond(self, values: Sequence[Array], rng: np.random.Generator) -> Array:
        """Response times, which stop at the deadline."""
        location, shape = np.broadcast_arrays(*values[1:])
        with np.errstate(all="ignore"):
            return np.minimum(np.exp(location + self.family.noise(rng, shape)), self.deadline)

    def observe(self, correct: Array, rt: Array) -> "Responses":
        """Sort trials by what they tell. A time that is missing or not positive is unknown."""
        known, late = (rt > 0) & (rt < inf), (rt >= self.deadline) & (rt < inf)
        recalled = (correct == 1) & ~late
        seen = known & ~late & (recalled | self.failures)
        require(
            seen.any(),
            f"No trial has a usable rt_s: {self.name} is set to use the {self.observes}. "
            "Check that rt_s and the deadline are both in seconds.",
        )
        late &= self.failures
        # Where the time is unknown, a success was in time, and a failure may have been a slow recall.
        unknown = ~seen & ~late & (self.accuracy and self.deadline < inf)
        lost = unknown & ~recalled
        judged = ~late & ~lost & self.accuracy
        # Without accuracy, correct answers' times are seen only given that they beat the deadline.
        truncated = seen & (not self.accuracy and not self.failures and self.deadline < inf)
        in_time = 1.0 * (unknown & recalled) - truncated
        rows = [
            judged & recalled,
            judged & ~recalled,
            seen,
            np.log(np.where(seen, rt, 1)),
            in_time,
            late,
            lost,
        ]
        return Responses(self, np.array(rows, float))


@dataclass(frozen=True)
class Responses:
    """Outcomes with their times. `rows` holds, for each trial: hit, miss, whether its time is seen, the log
    of that time, and the weights of the three `_tails`."""

    model: TimedModel
    rows: Array

    def take(self, index: Any) -> "Responses":
        return replace(self, rows=np.array([row[index] for row in self.rows]))

    def _tails(self, values: Sequence[Array]) -> Iterator[tuple[Array, Array, Any, list[Array]]]:
        """For each term that involves the deadline: its trials, weights, function and arguments."""
        family, link, limit = self.model.family, self.model.link, log(self.model.deadline)

        def lost(eta: Array, location: Array, shape: Array) -> Array:
            slow = link.terms(eta, 1, 0)[0] + family.above(limit, location, shape)
            return np.logaddexp(link.terms(eta, 0, 1)[0], slow)

        tails = (lambda _, *v: family.below(limit, *v), lambda _, *v: family.above(limit, *v), lost)
        for weights, tail in zip(self.rows[4:], tails, strict=True):
            if weights.any():
                weight, *spread = np.broadcast_arrays(weights, *values)
                where = weight != 0
                yield where, weight[where], tail, [value[where] for value in spread]

    def loglik(self, values: Sequence[Array]) -> Array:
        hits, misses, seen, y = self.rows[:4]
        total = seen * self.model.family.density(y, *values[1:])[0]
        if self.model.accuracy:
            total = total + self.model.link.terms(values[0], hits, misses)[0]
        for where, weight, tail, own in self._tails(values):
            total[where] += weight * tail(*own)
        return total

    def terms(self, etas: Sequence[Array]) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        hits, misses, seen, y = self.rows[:4]
        # The shape is mostly one number, broadcast. Its gamma functions are slow, so take them once.
        shape = np.asarray(etas[2])
        etas = [*etas[:2], shape[tuple(slice(None if stride else 1) for stride in shape.strides)]]
        if (
            np.ptp(etas[2]) == 0
        ):  # the shape's special functions are slow, and it is usually one number
            etas = [*etas[:2], np.ravel(etas[2])[0]]
        loglik = self.loglik(etas)
        slopes = [seen * slope for slope in self.model.family.slopes(y, *etas[1:])]
        _, score, bend = self.model.link.terms(etas[0], hits, misses)
        scores, bends = (
            [part + np.zeros(loglik.shape) for part in parts]
            for parts in ([score, *slopes[:2]], [bend, *slopes[2:]])
        )
        # The incomplete gamma function has no closed derivative by its shape, so tails use differences.
        for where, weight, tail, own in self._tails(etas):
            middle = tail(*own)
            steps: list[Any] = [_STEP, _STEP, _STEP * own[2]]
            for i, step in enumerate(steps):
                up, down = (tail(*own[:i], own[i] + move, *own[i + 1 :]) for move in (step, -step))
                scores[i][where] += weight * (up - down) / (2 * step)
                bends[i][where] += weight * (2 * middle - up - down) / step**2
        return loglik, scores, [bend.clip(0) for bend in bends]
