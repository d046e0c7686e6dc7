"""Expected Fisher information: how much a schedule can teach about a model's parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params, Rng, Theta
from rbitlab.inference.likelihood import Likelihood, gram
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.param import Scale
from rbitlab.study.schedule import AnySchedule, IidSchedule, Schedule, require_count
from rbitlab.study.simulation import is_sequential, play, with_outcomes
from rbitlab.study.trials import MAX_ROWS
from rbitlab.text import Printable, number

_HISTORY_ROWS = 400_000  # the work spent on averaging over the outcomes of earlier tests


def root_determinant(matrices: Array) -> Array:
    """Zero where a matrix is singular to rounding, as it is until there are as many tests as parameters."""
    determinant = np.linalg.det(matrices)
    return np.sqrt(
        np.where(determinant > 1e-13 * np.diagonal(matrices, 0, -2, -1).prod(-1), determinant, 0)
    )


def _rescaled(matrices: Array, model: Model, theta: Theta, scale: Scale) -> Array:
    slopes = [param.rescale(x, scale)[1] for param, x in zip(model.params, theta, strict=True)]
    return matrices / np.outer(slopes, slopes)


def _by_time(schedule: AnySchedule) -> Array:
    """What puts tests that are in order of item into order of time."""
    if isinstance(schedule, IidSchedule):
        return np.arange(schedule.tests)
    return np.argsort(schedule.by_item[schedule.scored[schedule.by_item]])


def trial_information(model: Model, theta: Theta, history: History) -> tuple[Array, Array, Array]:
    """Each trial's recall and weight, and its Jacobian [..., parameter, trial] on the fitting scale."""
    eta, *slopes, _ = np.broadcast_arrays(
        *model.formula.bind(history)(theta, 1)[0], np.zeros(history.shape)
    )
    return model.link.recall(eta), model.link.weight(eta)[0], np.stack(slopes, -2)


def possible_histories(
    model: Model, theta: Theta, schedule: Schedule, rng: Rng = 0
) -> tuple[History, Array]:
    """The ways the tests can go and the chance of each, [way, test], tests in order of item.

    All ways where there are few enough, and otherwise a sample.
    """
    copies = max(_HISTORY_ROWS // len(schedule.time), 20)
    ways = (
        2 ** int(np.bincount(schedule.item[schedule.scored]).max())
        if is_sequential(model, schedule)
        else 1
    )
    if ways > copies:
        history = play(model, theta, schedule, copies, np.random.default_rng(rng))[0]
        return history, np.full(history.shape, 1 / copies)
    traces = schedule.traces(ways)
    rows = np.flatnonzero(traces.scored).reshape(ways, -1)
    if ways == 1:
        return traces.history(rows), np.ones(rows.shape)
    turn = traces.earlier(traces.scored)[rows[0]]
    outcome = traces.outcome.copy()
    outcome[rows] = (np.arange(ways)[:, None] >> turn) & 1
    history = with_outcomes(traces, schedule, outcome).history(rows)
    recall = model.probability(theta, history)
    by_item = np.multiply.reduceat(
        np.where(outcome[rows], recall, 1 - recall), np.flatnonzero(turn == 0), axis=1
    )
    return history, (by_item / by_item.sum(0))[:, np.cumsum(turn == 0) - 1]


@dataclass(frozen=True, eq=False, repr=False)
class Information(Printable):
    """One participant's expected information, test by test in order of time."""

    model: Model
    theta: Theta
    recall: Array
    weight: Array
    fitting_matrices: Array

    def matrices(self, scale: Scale = "natural") -> Array:
        """[test, parameter, parameter]"""
        return _rescaled(self.fitting_matrices, self.model, self.theta, scale)

    def matrix(self, scale: Scale = "natural") -> Array:
        return self.matrices(scale).sum(0)

    @property
    def total(self) -> float:
        """The square root of the determinant, in the natural parameters (Gori et al., Eq. 4)."""
        return float(root_determinant(self.matrix()))

    @cached_property
    def cumulative(self) -> Array:
        """`total` after each test."""
        return root_determinant(self.matrices().cumsum(0))

    @property
    def by_trial(self) -> pd.DataFrame:
        """One test alone has determinant 0, so `gain` is what it adds to the total so far."""
        gain = np.diff(self.cumulative, prepend=0)
        columns = {
            "recall": self.recall,
            "weight": self.weight,
            "gain": gain,
            "cumulative": self.cumulative,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(gain) + 1, name="test"))

    def standard_errors(self, participants: int = 1, scale: Scale = "display") -> dict[str, float]:
        """What to expect from that many identical participants; infinite if the model is not identified."""
        count = len(self.model.params)
        variances = (
            np.diag(np.linalg.inv(self.matrix(scale))) if self.total else np.full(count, np.inf)
        )
        return dict(zip(self.model.names, np.sqrt(variances / participants).tolist(), strict=True))

    def headline(self) -> str:
        source = f"one participant's {len(self.recall):,} tests"
        return f"Information {number(self.total)} about {self.model.name} from {source}."

    def summary(self) -> pd.DataFrame:
        labels = [param.label for param in self.model.params]
        return pd.DataFrame({"standard error": list(self.standard_errors().values())}, labels)


def information(model: Model, params: Params, schedule: AnySchedule, rng: Rng = 0) -> Information:
    """The information that one participant on this schedule gives, on average, about `params`.

    It is an exact sum. Only where outcomes change later predictions, and an item has too many tests to list
    every way they can go, is it an average over histories drawn with `rng`.
    """
    theta = model.to_fitting(params)
    if isinstance(schedule, IidSchedule):
        grid, chance = schedule.grid()
        recall, weight, jacobian = trial_information(model, theta, grid)
        average = (recall @ chance, weight @ chance, gram(jacobian, weight * chance))
        return Information(model, theta, *(np.repeat([x], schedule.tests, axis=0) for x in average))
    history, chance = possible_histories(model, theta, schedule, rng)
    recall, weight, jacobian = trial_information(model, theta, history)
    matrices = gram(jacobian.T, (weight * chance).T)
    by_time = _by_time(schedule)
    return Information(
        model,
        theta,
        *(x[by_time] for x in ((recall * chance).sum(0), (weight * chance).sum(0), matrices)),
    )


def observed_information(
    model: Model, params: Params, schedule: AnySchedule, runs: int, rng: Rng = None
) -> Array:
    """[run, test, parameter, parameter]: minus the Hessian of each simulated test, at the truth.

    Its average is `information(...).matrices()` (Gori et al., Fig. 6). It is taken on the fitting scale and
    then rescaled, which for EF keeps it positive without the paper's repair (Eq. 5).
    """
    require_count("runs", runs, most=max(MAX_ROWS // schedule.tests, 1))
    theta = model.to_fitting(params)
    history, hits = play(model, theta, schedule, runs, np.random.default_rng(rng))
    # Each test is treated as a study of its own.
    apart: Any = np.s_[..., None]
    tests = Likelihood.of(model, history.take(apart), hits[apart])
    matrices = tests.observed_information(np.array(theta))
    return _rescaled(matrices[:, _by_time(schedule)], model, theta, "natural")
