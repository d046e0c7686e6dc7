"""The best schedule that can really be run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from rbitlab.planning.assumptions import assumed
from rbitlab.planning.design import Design
from rbitlab.planning.goal import Goal, Objective
from rbitlab.planning.guesses import Basis, Guess, Rivals, Spread, guesses_of
from rbitlab.planning.pilot import chance_or_pilots
from rbitlab.planning.progress import part_of
from rbitlab.planning.scenario import Effect, Scenario, scenarios_of
from rbitlab.planning.search import best_pauses, rough_pauses
from rbitlab.planning.timetable import Sessions, Timetable, exposure_counts, open_hours, runnable
from rbitlab.study.schedule import Schedule

MAX_TRIALS = 5_000
MAX_BLOCKS = 100


@dataclass(frozen=True)
class Limits:
    """The arguments of `optimize_schedule` that say what can be run."""

    items: int
    exposures: int
    duration: float | None
    sessions: Sessions | None
    every_session: bool
    trial_time: float
    min_gap: float
    min_recall: float
    frequencies: str
    refresh_on_failure: bool

    def __post_init__(self) -> None:
        require_flags(refresh_on_failure=self.refresh_on_failure, every_session=self.every_session)
        require_count("exposures", self.exposures, 2, MAX_BLOCKS)
        require_count("items", self.items, most=MAX_TRIALS // self.exposures)
        require_seconds(min_gap=self.min_gap, trial_time=self.trial_time)
        require(
            self.trial_time >= 0 and self.min_gap >= 0 and self.trial_time + self.min_gap > 0,
            "trial_time and min_gap are seconds: neither may be negative, and one must be above 0.",
        )
        require(
            is_number(self.min_recall) and 0 <= self.min_recall < 1,
            "min_recall is a probability: give 0.3 for 30%.",
        )


@dataclass(frozen=True, eq=False)
class Optimizer:
    """Finds schedules within the `limits` that serve under all the `guesses`."""

    limits: Limits
    guesses: Sequence[Guess]
    effect: Effect
    for_power: bool
    chance: float
    tests: str | None

    @cached_property
    def _plain(self) -> Timetable:
        limits = self.limits
        counts = exposure_counts(limits.items, limits.exposures, limits.frequencies)
        hours = open_hours(limits.duration, limits.sessions)
        return Timetable(counts, limits.trial_time, limits.min_gap, hours)

    @cached_property
    def _first_timetable(self) -> Timetable:
        return next(runnable(self._plain))

    @cached_property
    def _timetables(self) -> list[Timetable]:
        return list(runnable(self._plain))

    def _schedule(self, timetable: Timetable, pauses: Array) -> Schedule | None:
        (times,), (overrun,) = timetable.times(pauses[np.newaxis])
        if overrun:
            return None
        item, block, _ = timetable.order
        limits = self.limits
        return Schedule(
            item,
            times,
            np.ones(len(item), bool),
            block,
            limits.trial_time,
            limits.refresh_on_failure,
            limits.min_gap,
            session_starts=() if limits.sessions is None else timetable.hours[:, 0].tolist(),
        )

    def _design(self, schedule: Schedule) -> Design:
        count = self.effect.techniques
        return Design([schedule] * count, [self.chance] * count, tests=self.tests)

    def _objective(self, reference: Schedule) -> Objective:
        """A lead in points fixes the parameters only on some schedule: the `reference`."""
        limits, effect, design = self.limits, self.effect, self._design(reference)
        try:
            scenarios = scenarios_of(self.guesses, effect, design)
        except InputError:
            # The reference may leave no room for the lead where a better schedule will. To first
            # order, a smaller lead favours the same schedules.
            smaller = effect._replace(points=[points / 10 for points in effect.points])
            scenarios = scenarios_of(self.guesses, smaller, design)
        goals = [
            Goal(each, self.chance, limits.refresh_on_failure, self.for_power, bool(self.tests))
            for each in scenarios
        ]
        return Objective(goals, limits.min_recall, limits.every_session)

    @cached_property
    def _rough_pauses(self) -> Array:
        timetable, blocks = self._first_timetable, self.limits.exposures
        even = self._schedule(timetable, np.full(blocks, timetable.slack / (2 * blocks)))
        reference = even or self._schedule(timetable, np.zeros(blocks))
        assert reference
        # Even pauses may put recall where no lead in points can be had, so none is asked for yet.
        first_alone = replace(self, effect=Effect(), for_power=False)
        objective = first_alone._objective(reference)
        return rough_pauses(objective, timetable, blocks, np.random.default_rng(0))

    def rough(self) -> Schedule:
        """A fair schedule within the same limits, at once."""
        return self._keep_floor(self._first_timetable, self._rough_pauses)

    def best(self, rng: np.random.Generator, progress: Progress = None) -> Schedule:
        timetable, blocks = self._first_timetable, self.limits.exposures
        reference = self._schedule(timetable, self._rough_pauses)
        assert reference
        objective = self._objective(reference)
        goals = objective.goals
        if len(goals) > 1:
            best_alone = []
            for done, goal in enumerate(goals):
                alone = replace(objective, goals=[goal])
                report = part_of(progress, done, 2 * len(goals))
                timetable, pauses = best_pauses(alone, self._timetables, blocks, rng, report)
                best_alone.append(alone.values(timetable, pauses[np.newaxis]).item())
            objective = replace(objective, best_alone=np.array(best_alone))
            progress = part_of(progress, 1, 2)
        return self._keep_floor(*best_pauses(objective, self._timetables, blocks, rng, progress))

    def _keep_floor(self, timetable: Timetable, pauses: Array) -> Schedule:
        """Check the floor on recall exactly, and shorten the pauses if the search misjudged it."""
        floor, highest = self.limits.min_recall, (0.0, self.guesses[0].model.name)
        for share in (1, 0.97, 0.9, 0.8, 0.6, 0.3, 0):
            if schedule := self._schedule(timetable, share * pauses):
                design = self._design(schedule)
                scenarios = scenarios_of(self.guesses, self.effect, design)
                lowest = [(each.lowest_recall(design), each.model.name) for each in scenarios]
                if min(lowest)[0] >= floor:
                    return replace(schedule, remarks=self._remarks(schedule, scenarios[0], lowest))
                highest = max(highest, min(lowest))
        remedy = "min_gap" if timetable.min_gap > timetable.trial_time else "trial_time"
        if len(timetable.hours) > 1:
            remedy += " or longer sessions"
        recall, model = highest
        raise InputError(
            f"No schedule was found that keeps recall at {floor:.0%} or more: the best falls to "
            f"{recall:.1%} under {model}. Lower min_recall to {np.floor(100 * recall) / 100:g}, or "
            f"allow shorter delays with a lower {remedy}."
        )

    def _remarks(
        self, schedule: Schedule, scenario: Scenario, lowest: list[tuple[float, str]]
    ) -> list[str]:
        each = ", ".join(f"{recall:.0%} under {model}" for recall, model in lowest)
        return [
            assumed(scenario),
            f"The median participant's recall is at its lowest {each}.",
            *self.unused_sessions(schedule),
        ]

    def unused_sessions(self, schedule: Schedule) -> list[str]:
        """A sentence that says why, if there are any."""
        limits = self.limits
        offered = len(schedule.session_starts)
        used = max(
            len(set(schedule.session[schedule.item == item])) for item in range(limits.items)
        )
        if used >= offered:
            return []
        if not limits.every_session:
            reason = "the others add nothing. Give every_session=True to use them all"
        elif limits.exposures < offered:
            reason = "each takes an exposure of its own. Raise exposures"
        elif limits.min_recall:
            reason = f"with more, none kept recall at {limits.min_recall:.0%}. Lower min_recall"
        else:
            reason = "the blocks do not fit in the others. Lengthen the sessions"
        return [f"An item comes in only {used} of the {offered} sessions: {reason}."]


def _with_uncertainty(guess: Guess, uncertainty: Spread | Fit | None) -> Guess:
    model = guess.model
    if uncertainty is None:
        return guess
    if isinstance(uncertainty, Fit):
        require(uncertainty.model.same_as(model), f"Give a fit of {model.name} itself.")
        covariance = uncertainty.x_covariance[: len(model.params), : len(model.params)]
    else:
        covariance = np.diag(model.spread_of(uncertainty, "uncertainty") ** 2)
    return replace(guess, covariance=covariance)


def optimize_schedule(
    model: Model,
    params: Basis,
    items: int = 1,
    exposures: int = 10,
    duration: float | None = None,
    min_gap: float = 0.0,
    *,
    trial_time: float | None = None,
    sessions: Sessions | None = None,
    every_session: bool = False,
    min_recall: float = 0.0,
    frequencies: str = "uniform",
    refresh_on_failure: bool = True,
    versus: Params | Sequence[Params] | None = None,
    points: float | Sequence[float] | None = None,
    goal: str | None = None,
    tests: str | None = None,
    spread: Spread | None = None,
    item_spread: Spread | None = None,
    uncertainty: Spread | Fit | None = None,
    rivals: Rivals | None = None,
    chance: float | None = None,
    quick: bool = False,
    rng: Rng = 0,
    progress: Progress = None,
) -> Schedule:
    """Find the schedule that best estimates a model's parameters, or tells techniques apart.

    Parameters
    ----------
    model : Model
    params : dict, Fit or Preset
        Each parameter by name, on its natural scale. A pilot's Fit, or a preset, also brings its
        spreads and its rivals, and a Fit its uncertainty.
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
    every_session : bool
        Whether every item should come in every session, and not only in those that help.
    min_recall : float
        A floor on every test's probability of a correct answer, for the median participant and
        item. It holds with every technique, and under every rival.
    frequencies : {"uniform", "zipf"}
        With "zipf", an item's exposures go as 1 / rank.
    refresh_on_failure : bool
        Whether a failed test counts as an exposure.
    versus, points : optional
        How other techniques differ, as for `power`.
    goal : {"power", "parameters"}, optional
        By default, the power of `compare` if there are other techniques.
    tests : "last", optional
        Aim at the power of each item's final test alone.
    spread, item_spread : dict, optional
        The SDs between people, and between items, on each parameter's fitting scale. By default
        both differ as in real studies. `spread={}` makes both alike, unless `item_spread` is given.
    uncertainty : dict or Fit, optional
        The SDs of your guess of `params`, likewise. The result is best on average over all three.
    rivals : list of Fit or of (Model, dict), optional
        Other models under which the schedule should serve as well. By default, those that a pilot
        does not rule out, or a preset's.
    chance : float, optional
        The probability of a right guess: 0.25 for four choices. By default a pilot's.
    quick : bool
        Skip the search, and take the best of a few guesses, as a page does for a rough answer.
    rng : int or numpy.random.Generator
        For the search.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    Schedule
        It prints what was assumed, and the lowest recall under each model.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.optimize_schedule(rb.EF, rb.EF.defaults, 1, 4, duration=600, min_gap=30)
    >>> schedule.tests, schedule.duration <= 600
    (3, True)
    """
    require_progress(progress)
    require_flags(quick=quick)
    main, *others = guesses_of(model, params, spread, item_spread, rivals)
    guessing = checked_model(model.with_chance(0), chance_or_pilots(chance, params, model)).chance
    if trial_time is None:
        trial_time = 0.0 if items == 1 and min_gap else 5.0
    limits = Limits(
        items,
        exposures,
        duration,
        sessions,
        every_session,
        trial_time,
        min_gap,
        min_recall,
        frequencies,
        refresh_on_failure,
    )
    effect = Effect.of(versus, points)
    require(goal in (None, "power", "parameters"), 'goal must be "power" or "parameters".')
    for_power = effect.techniques > 1 if goal is None else goal == "power"
    require(
        not for_power or effect.changes(main.params),
        "versus equals params, so there is no power to aim at. Change a parameter, or give points.",
    )
    guesses = [_with_uncertainty(main, uncertainty), *others]
    optimizer = Optimizer(limits, guesses, effect, for_power, guessing, tests)
    rng = generator(rng)
    return optimizer.rough() if quick else optimizer.best(rng, progress)
