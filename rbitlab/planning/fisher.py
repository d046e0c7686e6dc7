"""Expected Fisher information: how much a schedule can teach about a model's parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params, Rng, Theta
from rbitlab.errors import require
from rbitlab.inference.likelihood import Likelihood, gram
from rbitlab.memory.checks import generator, require_count
from rbitlab.memory.history import History
from rbitlab.memory.model import Model, checked_model
from rbitlab.memory.param import Scale
from rbitlab.study.iid import IidSchedule
from rbitlab.study.paths import every_path
from rbitlab.study.schedule import AnySchedule, Schedule, require_schedule
from rbitlab.study.simulation import is_sequential, play, with_outcomes
from rbitlab.study.trials import MAX_ROWS
from rbitlab.text import Printable, number

_HISTORY_ROWS = 400_000  # the work spent on averaging over the outcomes of earlier tests


def root_determinant(matrices: Array) -> Array:
    """The square root of the determinant: one number for a whole information matrix.

    Parameters
    ----------
    matrices : array
        [..., parameter, parameter]

    Returns
    -------
    array
        Zero where a matrix is singular to rounding, as it is with fewer tests than parameters.

    Examples
    --------
    >>> float(root_determinant(np.diag([4.0, 9.0])).round(6))
    6.0
    """
    determinant = np.linalg.det(matrices)
    rounding = 1e-13 * np.diagonal(matrices, axis1=-2, axis2=-1).prod(-1)
    return np.sqrt(np.where(determinant > rounding, determinant, 0))


def _rescaled(matrices: Array, model: Model, theta: Theta, scale: Scale) -> Array:
    slopes = [param.rescale(x, scale)[1] for param, x in zip(model.params, theta, strict=True)]
    return matrices / np.outer(slopes, slopes)


def _by_time(schedule: AnySchedule) -> Array:
    """What puts tests that are in order of item into order of time."""
    if isinstance(schedule, IidSchedule):
        return np.arange(schedule.tests)
    return np.argsort(schedule.by_item[schedule.scored[schedule.by_item]])


class TrialInformation(NamedTuple):
    """A trial's information is its `weight` times the outer product of its `jacobian`."""

    recall: Array
    weight: Array
    jacobian: Array  # of the predictor: [..., parameter, trial], on the fitting scale


def trial_information(model: Model, theta: Theta, history: History) -> TrialInformation:
    (jet,) = model.formula.bind(history)(theta, 1)
    eta, *slopes, _ = np.broadcast_arrays(*jet, np.zeros(history.shape))
    weight, _ = model.link.weight(eta)
    return TrialInformation(model.link.recall(eta), weight, np.stack(slopes, -2))


def possible_histories(
    model: Model, theta: Theta, schedule: Schedule, rng: Rng = 0
) -> tuple[History, Array]:
    """The paths that a schedule's tests can take: all of them if they are few, or else a sample.

    Parameters
    ----------
    model : Model
    theta : list
        Each parameter on its fitting scale.
    schedule : Schedule
    rng : int or numpy.random.Generator
        For the sample.

    Returns
    -------
    history : History
        The tests, as [path, test] in order of item.
    probability : array
        Of each of those. A test's probabilities add up to 1.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.from_times([0, 100, 200], refresh_on_failure=False)
    >>> possible_histories(rb.EF, rb.EF.to_fitting(rb.EF.defaults), schedule)[1].round(2)
    array([[0.37, 0.37],
           [0.63, 0.63]])
    """
    require(isinstance(schedule, Schedule), "Give a Schedule, such as rb.Schedule.blocks makes.")
    if not is_sequential(checked_model(model), schedule):
        traces = schedule.traces()
        rows = np.flatnonzero(traces.scored)[np.newaxis]
        return traces.history(rows), np.ones(rows.shape)
    most_tests = int(np.bincount(schedule.item[schedule.scored]).max())
    copies = max(_HISTORY_ROWS // len(schedule.time), 20)
    if 2 ** (most_tests - 1) > copies:
        history, _ = play(model, theta, schedule, copies, generator(rng))
        return history, np.full(history.shape, 1 / copies)
    return _every_history(model, theta, schedule, most_tests)


def _every_history(
    model: Model, theta: Theta, schedule: Schedule, most_tests: int
) -> tuple[History, Array]:
    """Items are independent, so all take each path together, and each has its own probability."""
    paths = every_path(most_tests)
    traces = schedule.traces(len(paths))
    rows = np.flatnonzero(traces.scored).reshape(len(paths), -1)
    turn = traces.earlier(traces.scored)[rows[0]]
    is_first = turn == 0
    matters = np.append(~is_first[1:], False)  # nothing follows an item's last test
    outcome = traces.outcome.copy()
    outcome[rows[:, matters]] = paths[:, turn[matters]]
    history = with_outcomes(traces, schedule, outcome).history(rows)
    recall = model.probability(theta, history)
    of_outcome = np.where(matters, np.where(outcome[rows], recall, 1 - recall), 1)
    by_item = np.multiply.reduceat(of_outcome, np.flatnonzero(is_first), axis=1)
    by_item /= by_item.sum(0)  # an item with fewer tests takes each of its paths several times
    return history, by_item[:, np.cumsum(is_first) - 1]


@dataclass(frozen=True, eq=False, repr=False)
class Information(Printable):
    """What `information` returns: one participant's, test by test in order of time."""

    model: Model
    theta: Theta
    recall: Array
    weight: Array
    fitting_matrices: Array

    def matrices(self, scale: Scale = "natural") -> Array:
        """Each test's share of `matrix`, as [test, parameter, parameter]."""
        return _rescaled(self.fitting_matrices, self.model, self.theta, scale)

    def matrix(self, scale: Scale = "natural") -> Array:
        """The information matrix of all the tests together.

        Parameters
        ----------
        scale : {"natural", "display", "fitting"}
            The scale of the parameters.

        Returns
        -------
        array
            [parameter, parameter]

        Examples
        --------
        >>> import rbitlab as rb
        >>> found = rb.information(rb.EF, rb.EF.defaults, rb.Schedule.blocks(10, 5, [60, 120]))
        >>> found.matrix().shape
        (2, 2)
        """
        return self.matrices(scale).sum(0)

    @property
    def total(self) -> float:
        """The root of the determinant, in the natural parameters (Gori et al., Eq. 4)."""
        return float(root_determinant(self.matrix()))

    @cached_property
    def cumulative(self) -> Array:
        """`total` after each test."""
        return root_determinant(self.matrices().cumsum(0))

    @property
    def by_trial(self) -> pd.DataFrame:
        """A row for each test. One alone has determinant 0, so `gain` is what it adds."""
        gain = np.diff(self.cumulative, prepend=0)
        columns = {
            "recall": self.recall,
            "weight": self.weight,
            "gain": gain,
            "cumulative": self.cumulative,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(gain) + 1, name="test"))

    def standard_errors(self, participants: int = 1, scale: Scale = "display") -> dict[str, float]:
        """The standard errors to expect.

        Parameters
        ----------
        participants : int
            The number of identical participants.
        scale : {"natural", "display", "fitting"}
            The scale of the parameters.

        Returns
        -------
        dict
            By parameter. They are infinite if the model is not identified.

        Examples
        --------
        >>> import rbitlab as rb
        >>> found = rb.information(rb.EF, rb.EF.defaults, rb.Schedule.blocks(10, 5, [60, 120]))
        >>> round(found.standard_errors(24)["alpha"], 2)
        0.04
        """
        require_count("participants", participants)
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


def information(
    model: Model, params: Params, schedule: AnySchedule, rng: Rng = 0, *, chance: float = 0.0
) -> Information:
    """The information that one participant on a schedule gives, on average, about the parameters.

    Parameters
    ----------
    model : Model
    params : dict
        Each parameter by name, on its natural scale.
    schedule : Schedule
    rng : int or numpy.random.Generator
        The result is an exact sum, unless outcomes change later predictions and an item has too
        many tests to list their paths. It is then an average over paths drawn with this.
    chance : float
        The probability of a right guess: 0.25 for four choices.

    Returns
    -------
    Information
        With `total`, `cumulative`, `by_trial`, `matrix()` and `standard_errors()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(10, 5, [60, 120])
    >>> round(rb.information(rb.EF, rb.EF.defaults, schedule).total)
    992
    """
    model = checked_model(model, chance)
    require_schedule(schedule)
    theta = list(model.one_point(params))
    if isinstance(schedule, IidSchedule):
        grid, probability = schedule.grid()
        recall, weight, jacobian = trial_information(model, theta, grid)
        average = (recall @ probability, weight @ probability, gram(jacobian, weight * probability))
        return Information(model, theta, *(np.repeat([x], schedule.tests, axis=0) for x in average))
    history, probability = possible_histories(model, theta, schedule, rng)
    recall, weight, jacobian = trial_information(model, theta, history)
    weight = weight * probability
    by_time = _by_time(schedule)
    return Information(
        model,
        theta,
        recall=(recall * probability).sum(0)[by_time],
        weight=weight.sum(0)[by_time],
        fitting_matrices=gram(jacobian.T, weight.T)[by_time],  # transposed, it sums over the paths
    )


def observed_information(
    model: Model, params: Params, schedule: AnySchedule, runs: int, rng: Rng = None
) -> Array:
    """Minus the Hessian of each simulated test's log-likelihood, at the truth.

    Its average is `information(...).matrices()` (Gori et al., Fig. 6). It is taken on the fitting
    scale and then rescaled, which for EF keeps it positive without the paper's repair (Eq. 5).

    Parameters
    ----------
    model : Model
    params : dict
        Each parameter by name, on its natural scale.
    schedule : Schedule
    runs : int
        The participants to simulate.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.

    Returns
    -------
    array
        [run, test, parameter, parameter], on the natural scale.

    Examples
    --------
    >>> import rbitlab as rb
    >>> observed_information(rb.EF, rb.EF.defaults, rb.Schedule.iid(10), runs=5, rng=1).shape
    (5, 10, 2, 2)
    """
    theta = list(checked_model(model).one_point(params))
    require_schedule(schedule)
    require_count("runs", runs, most=max(MAX_ROWS // schedule.tests, 1))
    history, hits = play(model, theta, schedule, runs, generator(rng))
    # Each test is treated as a study of its own.
    apart: Any = np.s_[..., None]
    tests = Likelihood.of(model, history.take(apart), hits[apart])
    matrices = tests.observed_information(np.array(theta))
    return _rescaled(matrices[:, _by_time(schedule)], model, theta, "natural")
