"""What makes a schedule good: the score that the optimizer climbs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import gram
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model
from rbitlab.planning.fisher import TrialInformation, information, trial_information
from rbitlab.planning.timetable import Timetable
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import replay

_PENALTY = 1e4  # any schedule that breaks a constraint scores below minus this
_SAMPLED_ITEMS = 48  # paths of outcomes that are sampled for each candidate, over all its items
_INFORMATION_SHARE = 0.02  # when aiming at a difference, this keeps every parameter estimable
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Goal:
    """All values are on the fitting scale."""

    model: Model
    techniques: Array  # [technique, parameter], for one technique or two
    covariance: Array  # of the parameters to average over
    between_people: Array  # the variances that blur a difference
    min_recall: float
    refresh_on_failure: bool

    @property
    def sampled(self) -> bool:
        """Whether outcomes change later predictions, so that the search has to simulate them."""
        return self.model.uses_outcomes or not self.refresh_on_failure

    @cached_property
    def _sigma_points(self) -> Array:
        """[point, parameter]: two on each axis, which have the mean and the `covariance`."""
        middle = self.techniques.mean(0)
        variances, axes = np.linalg.eigh(self.covariance)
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
        """[point, candidate]: that of a participant's total of correct answers, to first order.

        The sample size that the t-test of `compare` needs is inversely proportional to it.
        """
        binomial = trials.recall * (1 - trials.recall)
        # A weight is the squared slope of recall over its variance. The slope's sign cancels.
        steepness = np.sqrt(trials.weight * binomial) * copies
        slopes = np.nan_to_num(np.vecdot(trials.jacobian, steepness[..., None, :]).mean(1))
        gap = slopes @ (self.techniques[1] - self.techniques[0])
        variance = np.nan_to_num(binomial @ copies).mean(1) + slopes**2 @ self.between_people
        return gap**2 / (variance + _TINY)

    def score(self, timetable: Timetable, pauses: Array) -> Array:
        """How good each candidate's `pauses` are: a logarithm, averaged over the `covariance`."""
        places, copies = timetable.kinds
        item = timetable.order[0][places]
        times, overrun = timetable.times(pauses, places)
        trials = self._trials(self._sigma_points, item, times)
        copies = copies[np.diff(item, prepend=-1) == 0]  # of the tests alone
        value = self._log_information(trials, copies)
        if len(self.techniques) == 2:
            effect = np.log(self._squared_effect_size(trials, copies) + _TINY)
            value = (1 - _INFORMATION_SHARE) * effect + _INFORMATION_SHARE * value
        # An overrun is worse than any miss of the floor, and the search can tell how near each is.
        violation = np.where(overrun > 0, 1 + overrun / np.ptp(timetable.hours), 0)
        if self.min_recall:
            lowest = self._trials(self.techniques, item, times).recall.mean(1).min((0, 2))
            shortfall = np.log(self.min_recall / lowest.clip(_TINY, self.min_recall))
            violation = violation + shortfall / -np.log(_TINY)
        return np.where(violation > 0, -_PENALTY * (1 + violation), value.mean(0))

    def lowest_recall(self, schedule: Schedule) -> float:
        """The least that recall comes to on any test with any technique, without sampling."""
        each = [self.model.to_natural(theta) for theta in self.techniques]
        return min(information(self.model, params, schedule).recall.min() for params in each)
