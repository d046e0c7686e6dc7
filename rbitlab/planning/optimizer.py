"""The most informative schedule that can really be run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.likelihood import gram
from rbitlab.inference.newton import solve
from rbitlab.inference.results import Fit
from rbitlab.memory.history import Traces
from rbitlab.memory.model import Model
from rbitlab.planning.fisher import information, trial_information
from rbitlab.planning.scores import loaded_dice, two_techniques, variances_of
from rbitlab.planning.timetable import Sessions, Timetable, exposure_counts, open_hours, runnable
from rbitlab.study.schedule import Schedule, require_count
from rbitlab.study.simulation import play

MAX_TRIALS, MAX_BLOCKS = 5_000, 100
_CANDIDATES, _GENERATIONS = 60, 120
_BROKEN = 1e4  # any schedule that breaks a constraint scores below minus this


@dataclass(frozen=True, eq=False)
class _Goal:
    """What makes a schedule good. All values are on the fitting scale."""

    model: Model
    techniques: Array  # [technique, parameter]
    doubt: Array  # the covariance of the parameters to average over
    people: Array  # the variances between people that blur a difference
    min_recall: float
    refresh_on_failure: bool

    @property
    def sampled(self) -> bool:
        """Whether outcomes change later predictions, so that the search has to simulate them."""
        return self.model.uses_outcomes or not self.refresh_on_failure

    def _trials(self, theta: Array, item: Array, times: Array) -> tuple[Array, Array, Array]:
        """Recall and weight [point, history, candidate, test], and the Jacobian [..., parameter, test]."""
        model, size = self.model, len(times)
        trace = (np.arange(size)[:, None] * (item.max() + 1) + item).ravel()
        tests = np.diff(trace, prepend=-1) == 0
        if self.sampled:
            ways = max(48 // len(theta) // len(np.unique(item)), 2)
            # Every candidate meets the same evenly spread luck, so that they differ by their times alone.
            luck = np.random.default_rng(0).random((len(theta), ways, tests.sum() // size))
            luck = (luck.argsort(1) + luck[:, :1]).reshape(len(theta) * ways, -1) / ways
            every = Schedule(trace, times.ravel(), tests, trace, 0, self.refresh_on_failure)
            points = list(theta.repeat(ways, 0).T[..., None])
            history = play(model, points, every, len(luck), loaded_dice(np.tile(luck, size)))[0]
        else:
            ways, points = 1, list(theta.T[..., None])
            history = Traces(
                trace, times.ravel(), np.where(tests, 1, np.nan), trace >= 0, trace
            ).history()
        recall, weight, jacobian = trial_information(model, points, history)
        shape = (len(theta), ways, size, -1)
        jacobian = jacobian.reshape(*shape[:2], theta.shape[1], *shape[2:]).swapaxes(2, 3)
        return recall.reshape(shape), weight.reshape(shape), jacobian

    def _separation(self, matrices: Array, slopes: Array) -> Array:
        """Roughly one over the sample size that `compare` needs. `slopes` are those of overall recall."""
        own = [self.model.index(name) for name in self.model.varying]
        rows = matrices[..., own, :]
        signal = rows @ (self.techniques[1] - self.techniques[0])
        noise, along = (
            rows[..., own] + rows * self.people @ rows.mT,
            solve(rows[..., own], slopes[..., own]),
        )
        level = np.vecdot(along, signal) ** 2 / (
            np.vecdot(along, np.vecdot(noise, along[..., None, :])) + 1e-300
        )
        shape = np.vecdot(signal, solve(noise, signal))
        # For 80% power, its test of overall recall needs a noncentrality of 8.4, and its test of shape 13.9.
        return ((level / 8.4) ** 4 + (shape / 13.9) ** 4) ** 0.25

    def score(self, timetable: Timetable, pauses: Array) -> Array:
        """For each candidate, the log of its information per parameter, on average over the doubt."""
        trials, copies = timetable.kinds
        item, (times, overrun) = timetable.order[0][trials], timetable.times(pauses, trials)
        variances, axes = np.linalg.eigh(self.doubt)
        # Two points on each axis have the mean and the covariance of the doubt.
        steps = (axes * np.sqrt(variances.clip(0)))[:, variances > 1e-12].T
        offsets = np.r_[steps, -steps] * np.sqrt(len(steps)) if len(steps) else 0 * axes[:1]
        recall, weight, jacobian = self._trials(self.techniques.mean(0) + offsets, item, times)
        copies = copies[np.diff(item, prepend=-1) == 0]
        matrices = np.nan_to_num(gram(jacobian, weight * copies).mean(1))
        least = np.diag([1e-6 / param.width**2 for param in self.model.params])
        matrices = matrices * (1 + 1e-9 * np.eye(len(least))) + least
        value = np.linalg.slogdet(matrices)[1] / len(least)
        if (
            len(self.techniques) == 2
        ):  # a little weight on information keeps every parameter estimable
            steepness = np.sqrt(weight * recall * (1 - recall)) * copies
            slopes = np.nan_to_num(np.vecdot(jacobian, steepness[..., None, :]).mean(1))
            value = 0.98 * np.log(self._separation(matrices, slopes) + 1e-300) + 0.02 * value
        broken = overrun / np.ptp(timetable.hours) + (overrun > 0)
        if self.min_recall:
            lowest = self._trials(self.techniques, item, times)[0].mean(1).min((0, 2))
            broken = broken + np.log(self.min_recall / lowest.clip(1e-300, self.min_recall)) / 700
        return np.where(broken > 0, -_BROKEN * (1 + broken), value.mean(0))

    def lowest_recall(self, schedule: Schedule) -> float:
        each = [self.model.to_natural(theta) for theta in self.techniques]
        return min(information(self.model, params, schedule).recall.min() for params in each)


def _pauses(genes: Array, timetable: Timetable) -> Array:
    """Genes up to 0 mean no pause and 1 the whole slack, on a scale that is logarithmic for long pauses."""
    unit = max(timetable.trial_time, timetable.min_gap, timetable.slack / 1e5)
    return unit * np.expm1(genes.clip(0) * np.log1p(timetable.slack / unit))


def _first_guesses(blocks: int, rng: np.random.Generator) -> Array:
    """Pauses that grow steadily, some with blocks massed together. The first guess has no pause at all."""
    low, high = rng.random((2, 4 * _CANDIDATES, 1))
    genes = low * high + (1 - low) * high * np.linspace(0, 1, blocks)
    genes[rng.random(genes.shape) < rng.uniform(-0.5, 1, low.shape)] = 0
    return np.r_[np.zeros((1, blocks)), genes]


def _evolve(
    goal: _Goal, timetable: Timetable, genes: Array, rng: Rng, step: Callable[[], None]
) -> Any:
    from scipy.optimize import differential_evolution

    best = np.argsort(-goal.score(timetable, _pauses(genes, timetable)), kind="stable")[
        :_CANDIDATES
    ]
    return differential_evolution(
        lambda genes: -goal.score(timetable, _pauses(genes.T, timetable)),
        [(-0.3, 1.1)] * genes.shape[1],
        strategy="randtobest1bin", mutation=(0.4, 0.9), recombination=0.8, init=genes[best], seed=rng,
        maxiter=_GENERATIONS // (3 if goal.sampled else 1), tol=0, atol=2e-2 if goal.sampled else 2e-4,
        polish=False, vectorized=True, updating="deferred", callback=lambda intermediate_result: step(),
    )  # fmt: skip


def _search(
    goal: _Goal,
    timetables: list[Timetable],
    blocks: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Timetable, Array]:
    """Try every timetable on a few guesses. Evolve the pauses of the plain one and the most promising."""
    thorough = not goal.sampled and len(timetables[0].packed) <= 500
    guesses, finalists = _first_guesses(blocks, rng)[: 40 if thorough else 10], 5 if thorough else 2
    steps = count()

    def step() -> None:
        if progress:
            progress(min(next(steps) / (len(timetables) + finalists * _GENERATIONS / 2), 1))

    def promise(timetable: Timetable) -> float:
        step()
        return (
            np.inf
            if timetable.groups == 1
            else goal.score(timetable, _pauses(guesses, timetable)).max()
        )

    ranked = sorted(timetables, key=promise, reverse=True)
    # The best of each `early`, as timetables that share it are much alike.
    chosen = [
        each
        for n, each in enumerate(ranked)
        if all(each.early != other.early for other in ranked[:n])
    ]
    chosen = chosen[:finalists]
    chosen += chosen[:1] * 2 * thorough  # a search can end on a lesser peak
    found = [(each, _evolve(goal, each, _first_guesses(blocks, rng), rng, step)) for each in chosen]
    # Groups complicate a study, so they must be worth a tenth more information.
    timetable, peak = min(found, key=lambda pair: pair[1].fun + 0.1 * (pair[0].groups > 1))
    return timetable, _pauses(peak.x, timetable)


def _keep_floor(goal: _Goal, timetable: Timetable, pauses: Array) -> Schedule:
    """Check the floor on recall exactly, and shorten the pauses if sampled outcomes misjudged it."""
    (item, block, _), highest = timetable.order, 0.0
    for share in (1, 0.97, 0.9, 0.8, 0.6, 0.3, 0):
        (times,), (overrun,) = timetable.times(share * pauses[None])
        if not overrun:
            schedule = Schedule(
                item, times, item >= 0, block, timetable.trial_time, goal.refresh_on_failure
            )
            highest = max(highest, goal.lowest_recall(schedule) if goal.min_recall else 1)
            if highest >= goal.min_recall:
                return schedule
    raise InputError(
        f"No schedule was found that keeps recall at {goal.min_recall:.0%} or more: the best falls to "
        f"{highest:.1%}. Lower min_recall to {np.floor(100 * highest) / 100:g}, or allow shorter delays with "
        f"a lower {'min_gap' if timetable.min_gap > timetable.trial_time else 'trial_time'}"
        f"{' or longer sessions' * (len(timetable.hours) > 1)}."
    )


def optimize_schedule(
    model: Model,
    params: Params | Fit,
    items: int = 1,
    exposures: int = 10,
    duration: float | None = None,
    min_gap: float = 0.0,
    *,
    trial_time: float | None = None,
    sessions: Sessions | None = None,
    min_recall: float = 0.0,
    frequencies: str = "uniform",
    refresh_on_failure: bool = True,
    versus: Params | None = None,
    spread: Mapping[str, float] | None = None,
    uncertainty: Mapping[str, float] | Fit | None = None,
    rng: Rng = 0,
    progress: Progress = None,
) -> Schedule:
    """The schedule that best estimates `params` or, given `versus`, best tells the two techniques apart.

    `min_gap` is the least time between the starts of an item's trials. `trial_time` is 5 s by default, or an
    instant for one item that `min_gap` already spaces. `sessions` are (start, length) pairs, and no test's
    predicted recall falls below `min_recall`. The result is best on average over `spread` and `uncertainty`,
    both SDs on the fitting scale. A Fit may stand for `uncertainty`, or for all three.
    """
    require(isinstance(model, Model), "Give a model first, then its parameters.")
    require_count("exposures", exposures, 2, MAX_BLOCKS)
    require_count("items", items, most=MAX_TRIALS // exposures)
    if trial_time is None:
        trial_time = 0.0 if items == 1 and min_gap else 5.0
    require(
        0 <= trial_time < np.inf and 0 <= min_gap < np.inf and trial_time + min_gap > 0,
        "trial_time and min_gap are seconds: neither may be negative, and one must be above 0.",
    )
    require(0 <= min_recall < 1, "min_recall is a probability: give 0.3 for 30%.")
    for given in (params, uncertainty):
        require(
            not isinstance(given, Fit) or given.model is model,
            f"Give a fit of {model.name} itself.",
        )
    if isinstance(params, Fit):
        uncertainty = params if uncertainty is None else uncertainty
        spread = params.spread if spread is None else spread
        params = params.params
    if isinstance(uncertainty, Fit):
        doubt = uncertainty.x_covariance[: len(model.params), : len(model.params)]
    else:
        doubt = np.diag(variances_of(model, uncertainty))
    techniques = two_techniques(model, params, versus or {})[: 1 if versus is None else 2]
    require(
        versus is None or np.ptp(techniques, axis=0).any(),
        "versus equals params. Change a parameter in it.",
    )
    people = variances_of(model, spread)
    goal = _Goal(model, techniques, doubt + np.diag(people), people, min_recall, refresh_on_failure)
    counts, hours = exposure_counts(items, exposures, frequencies), open_hours(duration, sessions)
    timetables = runnable(Timetable(counts, trial_time, min_gap, hours))
    return _keep_floor(
        goal, *_search(goal, timetables, exposures, np.random.default_rng(rng), progress)
    )
