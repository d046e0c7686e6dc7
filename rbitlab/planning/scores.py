"""Simulated participants, each reduced to the few numbers that an analysis sees of them."""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rbitlab.aliases import Array, Params
from rbitlab.errors import require
from rbitlab.inference.likelihood import Likelihood, alike
from rbitlab.inference.newton import maximize, solve
from rbitlab.inference.pooled import identified, on_runs
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import draw_people, is_sequential, play


def two_techniques(model: Model, params: Params, versus: Params) -> Array:
    """[technique, parameter] on the fitting scale. `versus` need name only what differs."""
    given = isinstance(model, Model) and isinstance(params, Mapping) and isinstance(versus, Mapping)
    require(
        given, 'Give a model first, then parameters by name, such as {"alpha": 0.01, "beta": 0.4}.'
    )
    return np.array([model.to_fitting(params), model.to_fitting({**params, **versus})])


def variances_of(model: Model, deviations: Mapping[str, float] | None) -> Array:
    draw_people(model, 1, deviations)  # checks the names and the values
    return np.array([(deviations or {}).get(name, 0.0) ** 2 for name in model.names])


def loaded_dice(luck: Array) -> Any:
    """Stands in for `play`'s generator, so that simulations that share their luck differ by design alone."""
    return SimpleNamespace(random=lambda _shape: luck)


class Scores(NamedTuple):
    """Arrays [participant, column]. The mean of `level` and of `shape` over a group is its estimate."""

    blocks: Array  # recall in each block
    overall: Array
    level: Array  # the median participant's recall on the schedule, as `compare` estimates it
    shape: Array  # the varying parameters, likewise


class Scorer:
    """`techniques` is [technique, parameter], and `variances` are between people, on the fitting scale."""

    def __init__(
        self, model: Model, schedule: Schedule, techniques: Array, variances: Array
    ) -> None:
        self.model, self.schedule, self.techniques = model, schedule, techniques
        history = schedule.traces().history()
        self.cell, first = alike(model, history)
        self.cells, self.counts = history.take(first), np.bincount(self.cell)
        self.block = schedule.block[schedule.by_item][history.rows]
        # With no failure in sight, a parameter for failures would seem to do nothing.
        sample = play(model, list(techniques.mean(0)), schedule, 20, np.random.default_rng(0))
        free = identified(Likelihood.of(model, sample[0], sample[1])).any(0)
        self.varying = np.isin(model.names, model.varying) & free
        self.deviations = np.sqrt(variances) * self.varying

    def __call__(self, people: Array, luck: Array) -> Iterator[Scores]:
        """Each technique's scores, from departures [person, parameter] and luck [person, test]."""
        played = [self._play(theta + people, luck) for theta in self.techniques]
        histories = [likelihood.history for likelihood, _ in played]
        sizes = _totals(np.ones_like(luck[:1]), self.block)
        for theta, (likelihood, correct) in zip(self.techniques, played, strict=True):
            influence, estimate = self._influence(likelihood, theta)
            # Like `compare`, predict both techniques' histories, which differ where outcomes matter.
            recall, *gradient = np.mean([self._recall(theta, history) for history in histories], 0)
            level = recall + influence @ np.array(gradient)[self.varying, None]
            blocks, overall = _totals(correct, self.block) / sizes, correct.mean(1, keepdims=True)
            yield Scores(blocks, overall, level, estimate + influence)

    def _play(self, thetas: Array, luck: Array) -> tuple[Likelihood, Array]:
        model, own = self.model, list(thetas.T[..., None])
        if is_sequential(model, self.schedule):
            history, correct = play(model, own, self.schedule, len(luck), loaded_dice(luck))
            return Likelihood.of(model, history, correct), correct
        correct = luck < model.probability(own, self.cells)[:, self.cell]
        return Likelihood.of(model, self.cells, _totals(correct, self.cell), self.counts), correct

    def _recall(self, theta: Array, history: History) -> list[float]:
        """Mean recall, and its derivative by each parameter."""
        link, weights = (
            self.model.link,
            self.counts if history is self.cells else np.ones(history.shape),
        )
        eta, *slopes, _ = np.broadcast_arrays(
            *self.model.formula.bind(history)(list(theta), 1)[0], weights
        )
        parts = [link.recall(eta), *(link.slope(eta) * slope for slope in slopes)]
        return [np.average(part, weights=weights) for part in parts]

    def _influence(self, likelihood: Likelihood, theta: Array) -> tuple[Array, Array]:
        """How each participant moves the mixed model's varying parameters, and where these settle."""
        sd, vary = self.deviations, self.varying
        prior = np.where(sd > 0, sd, 1) ** -2.0

        def shrunken(own: Likelihood, x: Array) -> tuple[Array, Array, Array]:
            loglik, gradient, curvature = own(x)
            return (
                loglik - (x - theta) ** 2 @ prior / 2,
                gradient - (x - theta) * prior,
                curvature + np.diag(prior),
            )

        modes = np.tile(theta, (likelihood.runs, 1))
        if sd.any():
            modes = maximize(
                on_runs(shrunken, likelihood), modes, 2 * sd + (sd == 0), sd > 0, 1e-2, 20
            ).x
        _, pull, bend = (np.nan_to_num(part) for part in likelihood(modes))
        # What is left of the information once the participant's own parameters have taken their part.
        absorbed = bend * sd
        left = (
            bend - absorbed @ np.linalg.solve(sd[:, None] * absorbed + np.eye(len(sd)), absorbed.mT)
        ).mean(0)
        precision = left[np.ix_(vary, vary)] + np.diag(1e-6 / likelihood.width[vary] ** 2)
        # A difference in a shared parameter shows up in the varying ones that can mimic it.
        mimicked = solve(precision, left[vary] @ ((theta - self.techniques.mean(0)) * ~vary))
        return solve(precision, (pull - pull.mean(0))[:, vary]), theta[vary] + mimicked


def _totals(values: Array, group: Array) -> Array:
    order = np.argsort(group, kind="stable")
    return np.add.reduceat(
        values[:, order], np.unique(group[order], return_index=True)[1], 1, float
    )
