"""What makes a schedule good: the score that the optimizer climbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import gram
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model
from rbitlab.planning.fisher import TrialInformation, trial_information
from rbitlab.planning.scenario import Scenario
from rbitlab.planning.timetable import Timetable
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import replay

_PENALTY = 1e4  # any schedule that breaks a constraint scores below minus this
_MISSED_SESSION = 20.0  # costs more than any gain in the goal, and less than a broken constraint
_SAMPLED_ITEMS = 48  # paths of outcomes that are sampled for each candidate, over all its items
_INFORMATION_SHARE = 0.02  # when aiming at a difference, this keeps every parameter estimable
_WORST_SHARE = 0.9  # the weight of the model that is served worst
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Goal:
    """Under one model: to estimate its parameters, or with `for_power` to tell techniques apart."""

    scenario: Scenario
    chance: float
    refresh_on_failure: bool
    for_power: bool
    last_test_alone: bool

    @cached_property
    def model(self) -> Model:
        return self.scenario.model.with_chance(self.chance)

    @property
    def _covariance(self) -> Array:
        """Of the parameters to average over: between people and items, and of the guess itself."""
        scenario = self.scenario
        uncertainty = 0 if scenario.guess.covariance is None else scenario.guess.covariance
        return uncertainty + np.diag(scenario.people**2 + scenario.items**2)

    @property
    def sampled(self) -> bool:
        """Whether outcomes change later predictions, so that the search has to simulate them."""
        return self.model.uses_outcomes or not self.refresh_on_failure

    @cached_property
    def _sigma_points(self) -> Array:
        """[point, parameter]: two on each axis, which have the mean and the `_covariance`."""
        middle = self.scenario.techniques.mean(0)
        variances, axes = np.linalg.eigh(self._covariance)
        steps = (axes * np.sqrt(variances.clip(0)))[:, variances > 1e-12].T
        if not len(steps):
            return middle[np.newaxis]
        return middle + np.concatenate([steps, -steps]) * np.sqrt(len(steps))

    def _sampled_history(self, every: Schedule, theta: Array, paths: int, count: int) -> History:
        """Outcomes for a schedule that holds `count` candidates, as [point and path, test].

        Each candidate meets the same random numbers, so that they differ by their times alone.
        The numbers are stratified: a test's paths take one from each equal part of 0 to 1.
        """
        raw = np.random.default_rng(0).random((len(theta), paths, every.tests // count))
        uniform = (raw.argsort(1) + raw[:, :1]).reshape(len(theta) * paths, -1) / paths
        points = list(theta.repeat(paths, 0).T[..., None])
        history, _ = replay(self.model, points, every, np.tile(uniform, count))
        return history

    def _trials(self, theta: Array, item: Array, times: Array) -> TrialInformation:
        """As [point, path, candidate, test], from points `theta` and `times` [candidate, trial]."""
        count = len(times)
        trace = (np.arange(count)[:, None] * (item.max() + 1) + item).ravel()
        is_test = np.diff(trace, prepend=-1) == 0
        if self.sampled:
            paths = max(_SAMPLED_ITEMS // len(theta) // len(np.unique(item)), 2)
            every = Schedule(trace, times.ravel(), is_test, trace, 0, self.refresh_on_failure)
            history = self._sampled_history(every, theta, paths, count)
        else:
            paths = 1
            outcome = np.where(is_test, 1, np.nan)
            exposure = np.ones(len(trace), bool)
            history = Traces(trace, times.ravel(), outcome, exposure, learner=trace).history()
        points = list(theta.repeat(paths, 0).T[..., None])
        recall, weight, jacobian = trial_information(self.model, points, history)
        shape = (len(theta), paths, count, -1)
        jacobian = jacobian.reshape(len(theta), paths, theta.shape[1], count, -1).swapaxes(2, 3)
        return TrialInformation(recall.reshape(shape), weight.reshape(shape), jacobian)

    def _log_information(self, trials: TrialInformation, copies: Array) -> Array:
        """[point, candidate]: the log determinant, divided by the number of parameters."""
        matrices = np.nan_to_num(gram(trials.jacobian, trials.weight * copies).mean(1))
        # A ridge keeps the determinant above zero where a candidate identifies too little.
        ridge = np.diag([1e-6 / param.width**2 for param in self.model.params])
        matrices = matrices * (1 + 1e-9 * np.eye(len(ridge))) + ridge
        return np.linalg.slogdet(matrices)[1] / len(ridge)

    def _squared_effect_size(self, trials: TrialInformation, copies: Array) -> Array:
        """[candidate]: that of a participant's total of correct answers, to first order.

        The sample size that `compare` needs is about inversely proportional to it. Of three or
        more techniques, the two that lie furthest apart decide.
        """
        binomial = trials.recall * (1 - trials.recall)
        # A weight is the squared slope of recall over its variance. The slope's sign cancels.
        steepness = np.sqrt(trials.weight * binomial) * copies
        slopes = np.nan_to_num(np.vecdot(trials.jacobian, steepness[..., None, :]).mean((0, 1)))
        gap = np.ptp(slopes @ self.scenario.techniques.T, axis=-1)
        noise = np.nan_to_num(binomial @ copies).mean((0, 1))
        return gap**2 / (noise + slopes**2 @ self.scenario.people**2 + _TINY)

    def value(self, item: Array, times: Array, copies: Array) -> Array:
        """A logarithm for each candidate's `times` of the trials, which each stand for `copies`."""
        trials = self._trials(self._sigma_points, item, times)
        is_test = np.diff(item, prepend=-1) == 0
        value = self._log_information(trials, copies[is_test]).mean(0)
        if not self.for_power:
            return value
        if self.last_test_alone:
            copies = copies * (np.diff(item, append=-1) != 0)
        effect = np.log(self._squared_effect_size(trials, copies[is_test]) + _TINY)
        return (1 - _INFORMATION_SHARE) * effect + _INFORMATION_SHARE * value

    def lowest_recall(self, item: Array, times: Array) -> Array:
        """For each candidate, on any test with any technique."""
        return self._trials(self.scenario.techniques, item, times).recall.mean(1).min((0, 2))


@dataclass(frozen=True, eq=False)
class Objective:
    """The goals under all the models, and the limits that hold under each.

    `best_alone` has each goal's value on its own best schedule, where that is known.
    """

    goals: Sequence[Goal]
    min_recall: float
    every_session: bool
    best_alone: Array | None = None

    @property
    def sampled(self) -> bool:
        return any(goal.sampled for goal in self.goals)

    def values(self, timetable: Timetable, pauses: Array) -> Array:
        """[goal, candidate], whatever the limits."""
        places, copies = timetable.kinds
        times, _ = timetable.times(pauses, places)
        return np.array(
            [goal.value(timetable.order[0][places], times, copies) for goal in self.goals]
        )

    def score(self, timetable: Timetable, pauses: Array) -> Array:
        """How good each candidate's `pauses` are: mostly, the log of the least efficiency."""
        values = self.values(timetable, pauses)
        if self.best_alone is None:
            value = values.mean(0)
        else:
            efficiencies = values - self.best_alone[:, np.newaxis]
            value = _WORST_SHARE * efficiencies.min(0) + (1 - _WORST_SHARE) * efficiencies.mean(0)
        places, _ = timetable.kinds
        item = timetable.order[0][places]
        times, overrun = timetable.times(pauses, places)
        if self.every_session:
            opens, closes = timetable.hours.T[..., None, None]
            firsts = np.flatnonzero(np.diff(item, prepend=-1))
            is_met = np.logical_or.reduceat((opens <= times) & (times < closes), firsts, axis=-1)
            value -= _MISSED_SESSION * (~is_met).mean(-1).sum(0)
        # An overrun is worse than any miss of the floor, and the search can tell how near each is.
        violation = np.where(overrun > 0, 1 + overrun / np.ptp(timetable.hours), 0)
        if self.min_recall:
            lowest = np.min([goal.lowest_recall(item, times) for goal in self.goals], axis=0)
            shortfall = np.log(self.min_recall / lowest.clip(_TINY, self.min_recall))
            violation = violation + shortfall / -np.log(_TINY)
        return np.where(violation > 0, -_PENALTY * (1 + violation), value)
