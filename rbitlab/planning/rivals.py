"""Whether a schedule can tell rival models apart: their predictions, imitations and fits."""

from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array, Params, Rng
from rbitlab.inference.likelihood import Likelihood, alike
from rbitlab.inference.pooled import Pooled, fit_pooled
from rbitlab.memory.checks import generator
from rbitlab.memory.model import Model
from rbitlab.planning.fisher import possible_histories
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import play

_TOLERANCE = 1e-4  # in log-likelihood: far less than any lead that matters
_EDGE = 1e-9  # keeps a logarithm of recall, or of failure, finite


def expected_recall(model: Model, params: Params, schedule: Schedule) -> Array:
    """The probability of recall at each test, averaged over the ways that earlier tests can go.

    Parameters
    ----------
    model : Model
    params : dict
        Each parameter by name, on its natural scale.
    schedule : Schedule
        Its items must have equally many tests.

    Returns
    -------
    array
        [item, test]

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.from_times([0, 100, 200])
    >>> expected_recall(rb.EF, {"alpha": 0.01, "beta": 0.5}, schedule).round(2)
    array([[0.37, 0.61]])
    """
    theta = model.to_fitting(params)
    history, probability = possible_histories(model, theta, schedule)
    return (model.probability(theta, history) * probability).sum(0).reshape(schedule.items, -1)


class BestImitation(NamedTuple):
    """A rival's `recall` [study, test], and the truth's expected `lead` in log-likelihood."""

    recall: Array
    lead: Array


def best_imitation(rival: Model, schedule: Schedule, recall: Array, answers: int) -> BestImitation:
    """Fit a rival to true probabilities of recall, separately in each of several studies.

    Parameters
    ----------
    rival : Model
        One that does not count successes and failures.
    schedule : Schedule
        The items of the first study, then those of the second, and so on.
    recall : array
        The truth, as [study, test], with a study's tests item by item.
    answers : int
        The number of answers at each test.

    Returns
    -------
    BestImitation

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.from_times([0, 100, 200, 900])
    >>> recall = expected_recall(rb.EF, rb.EF.defaults, schedule)
    >>> bool(best_imitation(rb.Weibull, schedule, recall, answers=100).lead[0] < 0.01)
    True
    """
    true = recall.clip(_EDGE, 1 - _EDGE)
    traces = schedule.traces()
    history = traces.history(np.flatnonzero(traces.scored).reshape(true.shape))
    likelihood = Likelihood.of(rival, history, answers * true, answers)
    fitted = fit_pooled(likelihood, tolerance=_TOLERANCE)
    best_possible = answers * (true * np.log(true) + (1 - true) * np.log1p(-true)).sum(1)
    imitation = rival.probability(list(fitted.x.T[..., None]), history)
    return BestImitation(imitation, (best_possible - fitted.loglik).clip(0))


def simulate_studies(
    model: Model, params: Params, schedule: Schedule, studies: int, learners: int, rng: Rng = None
) -> Array:
    """Simulate the answers of many studies of identical learners.

    Parameters
    ----------
    model : Model
    params : dict
        Each parameter by name, on its natural scale.
    schedule : Schedule
    studies, learners : int
        The number of studies, and of learners in each.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.

    Returns
    -------
    array
        [study, answer], for `fit_studies`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.from_times([0, 100, 200])
    >>> simulate_studies(rb.EF, rb.EF.defaults, schedule, studies=3, learners=50, rng=1).shape
    (3, 100)
    """
    theta = model.to_fitting(params)
    outcomes = play(model, theta, schedule, studies * learners, generator(rng))[1]
    return outcomes.reshape(studies, -1)


def fit_studies(model: Model, schedule: Schedule, outcomes: Array) -> Pooled:
    """Fit a model to each of many studies at once.

    Parameters
    ----------
    model : Model
    schedule : Schedule
    outcomes : array
        [study, answer], as from `simulate_studies`.

    Returns
    -------
    Pooled
        With each study's `loglik`, and whether its fit `converged`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.from_times([0, 100, 200])
    >>> outcomes = simulate_studies(rb.EF, rb.EF.defaults, schedule, 3, 50, rng=1)
    >>> fit_studies(rb.EF, schedule, outcomes).converged.tolist()
    [True, True, True]
    """
    studies, answers = outcomes.shape
    traces = schedule.traces(outcomes.size // schedule.tests)
    traces.outcome[~np.isnan(traces.outcome)] = outcomes.ravel()
    history = traces.history()

    # Tests that look alike to this model are counted together, which makes the fits quick.
    group, first = alike(model, history)
    cell = np.repeat(np.arange(studies), answers) * len(first) + group
    cells = studies * len(first)
    hits = np.bincount(cell, outcomes.ravel(), cells).reshape(studies, -1)
    tests = np.bincount(cell, minlength=cells).reshape(studies, -1)
    return fit_pooled(Likelihood.of(model, history.take(first), hits, tests), tolerance=_TOLERANCE)
