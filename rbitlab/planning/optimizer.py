"""The most informative schedule that can really be run."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.results import Fit
from rbitlab.memory.checks import (
    generator,
    is_number,
    require_count,
    require_flags,
    require_progress,
    require_seconds,
)
from rbitlab.memory.model import Model, checked_model
from rbitlab.planning.goal import Goal
from rbitlab.planning.techniques import two_techniques
from rbitlab.planning.timetable import Sessions, Timetable, exposure_counts, open_hours, runnable
from rbitlab.study.schedule import Schedule

MAX_TRIALS = 5_000
MAX_BLOCKS = 100
_CANDIDATES = 60
_GENERATIONS = 120
_WORTH_GROUPS = 0.1  # groups complicate a study, so they must add a tenth to the information


def _pauses(points: Array, timetable: Timetable) -> Array:
    """Pauses from the search's coordinates, where up to 0 means none and 1 the whole slack.

    The scale is logarithmic for long pauses.
    """
    unit = max(timetable.trial_time, timetable.min_gap, timetable.slack / 1e5)
    return unit * np.expm1(points.clip(0) * np.log1p(timetable.slack / unit))


def _first_guesses(blocks: int, rng: np.random.Generator) -> Array:
    """Pauses that grow steadily, some with blocks massed. The first guess has no pause."""
    low, high = rng.random((2, 4 * _CANDIDATES, 1))
    points = low * high + (1 - low) * high * np.linspace(0, 1, blocks)
    points[rng.random(points.shape) < rng.uniform(-0.5, 1, low.shape)] = 0
    return np.vstack([np.zeros(blocks), points])


def _evolve(
    goal: Goal, timetable: Timetable, guesses: Array, rng: Rng, step: Callable[[], None]
) -> Any:
    """SciPy's differential evolution, from the best of the `guesses`."""
    from scipy.optimize import differential_evolution

    def cost(points: Array) -> Array:
        return -goal.score(timetable, _pauses(points.T, timetable))

    best = np.argsort(cost(guesses.T), kind="stable")[:_CANDIDATES]
    return differential_evolution(
        cost,
        bounds=[(-0.3, 1.1)] * guesses.shape[1],
        strategy="randtobest1bin",
        mutation=(0.4, 0.9),
        recombination=0.8,
        init=guesses[best],
        seed=rng,
        maxiter=_GENERATIONS // 3 if goal.sampled else _GENERATIONS,
        tol=0,
        atol=2e-2 if goal.sampled else 2e-4,
        polish=False,
        vectorized=True,
        updating="deferred",
        callback=lambda intermediate_result: step(),
    )


def _search(
    goal: Goal,
    timetables: list[Timetable],
    blocks: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Timetable, Array]:
    """Try every timetable on a few guesses, then evolve the plain one and the most promising."""
    thorough = not goal.sampled and len(timetables[0].packed) <= 500
    guesses = _first_guesses(blocks, rng)[: 40 if thorough else 10]
    finalists = 5 if thorough else 2
    steps = count()

    def step() -> None:
        if progress:
            progress(min(next(steps) / (len(timetables) + finalists * _GENERATIONS / 2), 1))

    def promise(timetable: Timetable) -> float:
        step()
        if timetable.groups == 1:
            return np.inf
        return goal.score(timetable, _pauses(guesses, timetable)).max()

    # Keep the best of each `early`, as timetables that share it are much alike.
    best_by_early: dict[int, Timetable] = {}
    for timetable in sorted(timetables, key=promise, reverse=True):
        best_by_early.setdefault(timetable.early, timetable)
    chosen = list(best_by_early.values())[:finalists]
    if thorough:
        chosen += [chosen[0], chosen[0]]  # a search can end on a lesser peak, so repeat it
    peaks = [_evolve(goal, each, _first_guesses(blocks, rng), rng, step) for each in chosen]
    costs = [
        peak.fun + (_WORTH_GROUPS if each.groups > 1 else 0)
        for each, peak in zip(chosen, peaks, strict=True)
    ]
    best = np.argmin(costs)
    return chosen[best], _pauses(peaks[best].x, chosen[best])


def _keep_floor(goal: Goal, timetable: Timetable, pauses: Array) -> Schedule:
    """Check the floor on recall exactly, and shorten the pauses if a sample misjudged it."""
    item, block, _ = timetable.order
    scored = np.ones(len(item), bool)
    highest = 0.0
    for share in (1, 0.97, 0.9, 0.8, 0.6, 0.3, 0):
        (times,), (overrun,) = timetable.times(share * pauses[None])
        if not overrun:
            schedule = Schedule(
                item, times, scored, block, timetable.trial_time, goal.refresh_on_failure
            )
            highest = max(highest, goal.lowest_recall(schedule) if goal.min_recall else 1)
            if highest >= goal.min_recall:
                return schedule
    remedy = "min_gap" if timetable.min_gap > timetable.trial_time else "trial_time"
    if len(timetable.hours) > 1:
        remedy += " or longer sessions"
    raise InputError(
        f"No schedule was found that keeps recall at {goal.min_recall:.0%} or more: the best falls "
        f"to {highest:.1%}. Lower min_recall to {np.floor(100 * highest) / 100:g}, or allow "
        f"shorter delays with a lower {remedy}."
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
    chance: float = 0.0,
    rng: Rng = 0,
    progress: Progress = None,
) -> Schedule:
    """Find the schedule that best estimates a model's parameters, or tells two techniques apart.

    Parameters
    ----------
    model : Model
    params : dict or Fit
        Each parameter by name, on its natural scale. A Fit also brings its spread and uncertainty.
    items, exposures : int
        The number of items, and of trials of each. All but an item's first are tests.
    duration : float, optional
        The seconds allowed in all. Give this, `sessions`, or both.
    min_gap : float
        The least seconds between the starts of an item's trials.
    trial_time : float, optional
        The seconds that a trial lasts: by default 5, or 0 for one item that `min_gap` spaces.
    sessions : list of (float, float), optional
        Each session's start and length, in seconds.
    min_recall : float
        A floor on every test's probability of a correct answer, for the median participant.
    frequencies : {"uniform", "zipf"}
        With "zipf", an item's exposures go as 1 / rank.
    refresh_on_failure : bool
        Whether a failed test counts as an exposure.
    versus : dict, optional
        The parameters in which a second technique differs. The goal is then the power of `compare`.
    spread : dict, optional
        The SD between people of each parameter that varies, on its fitting scale.
    uncertainty : dict or Fit, optional
        The SDs of your guess of `params`, likewise. The result is best on average over both.
    chance : float
        The probability of a right guess: 0.25 for four choices.
    rng : int or numpy.random.Generator
        For the search.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    Schedule

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.optimize_schedule(rb.EF, rb.EF.defaults, 1, 4, duration=600, min_gap=30)
    >>> schedule.tests, schedule.duration <= 600
    (3, True)
    """
    model = checked_model(model, chance)
    require_flags(refresh_on_failure=refresh_on_failure)
    require_progress(progress)
    require_count("exposures", exposures, 2, MAX_BLOCKS)
    require_count("items", items, most=MAX_TRIALS // exposures)
    require_seconds(min_gap=min_gap)
    if trial_time is None:
        trial_time = 0.0 if items == 1 and min_gap else 5.0
    require_seconds(trial_time=trial_time)
    require(
        trial_time >= 0 and min_gap >= 0 and trial_time + min_gap > 0,
        "trial_time and min_gap are seconds: neither may be negative, and one must be above 0.",
    )
    require(
        is_number(min_recall) and 0 <= min_recall < 1,
        "min_recall is a probability: give 0.3 for 30%.",
    )
    for given in (params, uncertainty):
        require(
            not isinstance(given, Fit) or given.model.same_as(model),
            f"Give a fit of {model.name} itself.",
        )
    if isinstance(params, Fit):
        uncertainty = params if uncertainty is None else uncertainty
        spread = params.spread if spread is None else spread
        params = params.params
    if isinstance(uncertainty, Fit):
        covariance = uncertainty.x_covariance[: len(model.params), : len(model.params)]
    else:
        covariance = np.diag(model.spread_of(uncertainty, "uncertainty") ** 2)
    if versus is None:
        techniques = model.one_point(params)[np.newaxis]
    else:
        techniques = two_techniques(model, params, versus)
        require(np.ptp(techniques, axis=0).any(), "versus equals params. Change a parameter in it.")
    between_people = model.spread_of(spread) ** 2
    covariance = covariance + np.diag(between_people)
    goal = Goal(model, techniques, covariance, between_people, min_recall, refresh_on_failure)
    counts = exposure_counts(items, exposures, frequencies)
    timetables = runnable(Timetable(counts, trial_time, min_gap, open_hours(duration, sessions)))
    timetable, pauses = _search(goal, timetables, exposures, generator(rng), progress)
    return _keep_floor(goal, timetable, pauses)
