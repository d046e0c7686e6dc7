"""The search for the best pauses between blocks, by differential evolution."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.planning.goal import Objective
from rbitlab.planning.timetable import Timetable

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
    objective: Objective, timetable: Timetable, guesses: Array, rng: Rng, step: Callable[[], None]
) -> Any:
    """SciPy's differential evolution, from the best of the `guesses`."""
    from scipy.optimize import differential_evolution

    def cost(points: Array) -> Array:
        return -objective.score(timetable, _pauses(points.T, timetable))

    best = np.argsort(cost(guesses.T), kind="stable")[:_CANDIDATES]
    return differential_evolution(
        cost,
        bounds=[(-0.3, 1.1)] * guesses.shape[1],
        strategy="randtobest1bin",
        mutation=(0.4, 0.9),
        recombination=0.8,
        init=guesses[best],
        seed=rng,
        maxiter=_GENERATIONS // 3 if objective.sampled else _GENERATIONS,
        tol=0,
        atol=2e-2 if objective.sampled else 2e-4,
        polish=False,
        vectorized=True,
        updating="deferred",
        callback=lambda intermediate_result: step(),
    )


def best_pauses(
    objective: Objective,
    timetables: list[Timetable],
    blocks: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Timetable, Array]:
    """Try every timetable on a few guesses, then evolve the plain one and the most promising."""
    thorough = not objective.sampled and len(timetables[0].packed) <= 500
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
        return objective.score(timetable, _pauses(guesses, timetable)).max()

    # Keep the best of each `early`, as timetables that share it are much alike.
    best_by_early: dict[int, Timetable] = {}
    for timetable in sorted(timetables, key=promise, reverse=True):
        best_by_early.setdefault(timetable.early, timetable)
    chosen = list(best_by_early.values())[:finalists]
    if thorough:
        chosen += [chosen[0], chosen[0]]  # a search can end on a lesser peak, so repeat it
    peaks = [_evolve(objective, each, _first_guesses(blocks, rng), rng, step) for each in chosen]
    costs = [
        peak.fun + (_WORTH_GROUPS if each.groups > 1 else 0)
        for each, peak in zip(chosen, peaks, strict=True)
    ]
    best = np.argmin(costs)
    return chosen[best], _pauses(peaks[best].x, chosen[best])


def rough_pauses(
    objective: Objective, timetable: Timetable, blocks: int, rng: np.random.Generator
) -> Array:
    """The best of a few guesses, for a first answer."""
    pauses = _pauses(_first_guesses(blocks, rng)[:_CANDIDATES], timetable)
    return pauses[objective.score(timetable, pauses).argmax()]
