"""Power: how often each analysis would find a difference, and what size of study that takes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.verdict import ALPHA
from rbitlab.inference.results import Fit
from rbitlab.memory.checks import (
    generator,
    require_count,
    require_flags,
    require_numbers,
    require_progress,
)
from rbitlab.memory.model import Model
from rbitlab.planning.assumptions import percent
from rbitlab.planning.calibration import Calibration, Run, run_compare
from rbitlab.planning.design import (
    ITEM_CORRELATION,
    MAX_TESTS,
    ChanceByTechnique,
    Design,
    chances_of,
    schedules_of,
)
from rbitlab.planning.guesses import Basis, Rivals, Spread, guesses_of
from rbitlab.planning.pilot import chance_or_pilots, pilot_schedule
from rbitlab.planning.power_result import Power
from rbitlab.planning.progress import part_of
from rbitlab.planning.rate_tests import BATCH, draw_studies, least_by_holm
from rbitlab.planning.scenario import Effect, Scenario, scenarios_of
from rbitlab.planning.simulated_studies import item_covariance, simulate_pool
from rbitlab.study.schedule import Schedule

SIZES = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
MOST_ITEMS = 256
_WHOLE_STUDIES_A_BATCH = 10  # where `compare` itself has to be run
_FEWEST_WHOLE_STUDIES = 50
_EXACT_ENOUGH = 0.015  # the standard error that those may add to the power


@dataclass(frozen=True)
class Question:
    """What `power` is asked. Without `classic`, only the power of `compare` is simulated.

    A `quick` answer comes from few studies of few participants, and has no false positives.
    """

    participants: int | None = None
    target: float = 0.8
    runs: int = 5000
    sizes: Sequence[int] = SIZES
    classic: bool = True
    quick: bool = False

    def __post_init__(self) -> None:
        require_numbers(target=self.target)
        require_flags(quick=self.quick)
        require(0 < self.target < 1, "target must lie between 0 and 1.")
        require_count("runs", self.runs, 2 * BATCH, 1_000_000)
        require(np.iterable(self.sizes), "Give sizes as a list, such as [12, 24, 48].")
        require(self._wanted, "Give participants, or some sizes to try.")
        for size in self._wanted:
            require_count("participants", size, SIZES[0], 100_000)

    @property
    def _wanted(self) -> list[int]:
        return [*self.sizes] if self.participants is None else [*self.sizes, self.participants]

    @property
    def batches(self) -> int:
        return 2 if self.quick else ceil(self.runs / BATCH)

    @property
    def pool_tests(self) -> int:
        """To simulate for each section of a pool."""
        return 8000 if self.quick else 100_000

    @property
    def grid(self) -> Array:
        return np.unique(self._wanted)


def _measures(differing: Array, identical: Array) -> Array:
    """Power, false positives, failures and the mean p-value, from p-values [..., pair, study]."""
    differing, identical = least_by_holm(differing), least_by_holm(identical)
    return np.array(
        [
            (differing < ALPHA).mean(-1),
            (identical < ALPHA).mean(-1),
            np.isnan(differing).mean(-1),
            np.nan_to_num(differing, nan=1).mean(-1),
        ]
    )


def _batch(
    scenario: Scenario, design: Design, question: Question, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The measures [measure, size, method] and the observed gaps of studies from one new pool."""
    pool = simulate_pool(scenario, design, question.pool_tests, rng)
    items = item_covariance(scenario, design, rng)
    differing = draw_studies(pool, items, design, question.grid, question.classic, rng)
    if question.quick or not question.classic:
        measures = _measures(differing.p_values, differing.p_values)
        measures[1] = np.nan
        return measures, differing.gaps
    if design.needs_models:
        same_memory = scenario.techniques[[0] * design.techniques]
        pool = simulate_pool(
            replace(scenario, techniques=same_memory), design, question.pool_tests, rng
        )
    else:
        pool = [pool[0]] * design.techniques
    identical = draw_studies(pool, items, design, question.grid, question.classic, rng)
    return _measures(differing.p_values, identical.p_values), differing.gaps


def _calibrated(result: Power, calibration: Calibration, gaps: Array, whole_studies: int) -> Power:
    """With the row of `compare` replaced. Its false positives are not simulated."""
    lower, middle, upper = (
        _measures(p_values, p_values).swapaxes(0, 1)
        for p_values in (calibration.p_values(gaps, errors) for errors in (-1, 0, 1))
    )
    batches = result.batches.copy()
    batches[..., 0] = middle
    batches[:, 1, :, 0] = np.nan
    error = np.zeros(batches.shape[2:])
    error[:, 0] = np.abs(upper - lower)[:, 0].mean(0) / 2
    return replace(result, batches=batches, calibration_error=error, whole_studies=whole_studies)


def refine_power(
    scenario: Scenario,
    design: Design,
    question: Question,
    rng: np.random.Generator,
    progress: Progress = None,
) -> Iterator[Power]:
    """Ever more exact results, under one model."""
    report = progress or (lambda share: None)
    count = question.batches
    whole_studies = 0 if design.is_balanced else count * _WHOLE_STUDIES_A_BATCH
    at_no_cost = Calibration.at_no_cost(scenario, design) if whole_studies else None
    steps = count + whole_studies

    batches, gaps = [], []
    for done in range(count):
        report(done / steps)
        measures, own_gaps = _batch(scenario, design, question, rng)
        batches.append(measures)
        if at_no_cost:
            gaps.append(own_gaps)
        if done:
            result = Power(
                question.grid,
                np.array(batches),
                question.target,
                question.participants,
                scenario,
                design,
            )
            if at_no_cost:
                result = _calibrated(result, at_no_cost, np.array(gaps), 0)
            yield result

    if question.quick:
        return
    # Each round runs at the size that the rounds so far point to.
    runs: list[Run] = []
    for done in range(1, whole_studies + 1):
        report((count + done - 1) / steps)
        runs.append(run_compare(scenario, design, result.participants, rng))
        if done % _WHOLE_STUDIES_A_BATCH == 0:
            calibration = Calibration.fit(runs, question.grid, np.array(gaps))
            result = _calibrated(result, calibration, np.array(gaps), done)
            yield result
            if done >= _FEWEST_WHOLE_STUDIES and np.max(result.calibration_error) < _EXACT_ENOUGH:
                return


def final_power(
    scenario: Scenario,
    design: Design,
    question: Question,
    rng: np.random.Generator,
    progress: Progress = None,
) -> Power:
    return deque(refine_power(scenario, design, question, rng, progress), maxlen=1).pop()


def with_items(design: Design, items: int) -> Design:
    """The same blocks with another number of items. One that no longer fits starts later."""
    resized = {}
    for schedule in design.schedules:
        starts = schedule.block_starts
        require(
            starts is not None,
            "Solving for items takes a schedule of whole blocks, as rb.Schedule.blocks makes. For "
            "any other, make it with several numbers of items and compare their power.",
        )
        assert starts is not None
        gaps = np.maximum(np.diff(starts), items * schedule.trial_time)
        blocks = Schedule.from_times(
            np.cumsum([starts[0], *gaps]).tolist(),
            items,
            np.flatnonzero(schedule.scored[:: schedule.items]).tolist(),
            schedule.trial_time,
            schedule.refresh_on_failure,
        )
        resized[schedule] = replace(
            blocks, min_gap=schedule.min_gap, session_starts=schedule.session_starts
        )
    return replace(design, schedules=[resized[schedule] for schedule in design.schedules])


def fewest_items(
    scenario_of: Callable[[Design], Scenario],
    design: Design,
    question: Question,
    rng: np.random.Generator,
    progress: Progress = None,
) -> Design:
    """The design with the fewest items that reach the target, by doubling and then bisection."""
    only_this = replace(question, sizes=[], classic=False)
    most = min(MOST_ITEMS, MAX_TESTS * design.items // max(own.tests for own in design.schedules))
    seed = rng.integers(2**32)
    powers: dict[int, float] = {}

    def reaches(items: int) -> bool:
        resized = with_items(design, items)
        report = part_of(progress, min(len(powers), 11), 12)
        common = np.random.default_rng(seed)
        powers[items] = final_power(scenario_of(resized), resized, only_this, common, report).power
        return powers[items] >= question.target

    too_few, enough = 1, 2
    while not reaches(enough):
        if enough >= most:
            remedy = "" if design.within else ", or let each use every technique"
            raise InputError(
                f"With {question.participants} participants, no number of items up to {most} gives "
                f"{question.target:.0%} power: the most is {percent(max(powers.values()))}. "
                f"Add participants{remedy}."
            )
        too_few, enough = enough, min(2 * enough, most)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if reaches(middle):
            enough = middle
        else:
            too_few = middle
    return with_items(design, enough)


def power(
    model: Model,
    params: Basis,
    versus: Params | Sequence[Params] | None = None,
    schedule: Schedule | Sequence[Schedule] | None = None,
    participants: int | None = None,
    *,
    points: float | Sequence[float] | None = None,
    target: float = 0.8,
    solve: str = "participants",
    spread: Spread | None = None,
    item_spread: Spread | None = None,
    within: bool = False,
    correlation: float = 0.5,
    item_correlation: float = ITEM_CORRELATION,
    chance: ChanceByTechnique | None = None,
    tests: str | None = None,
    shuffle: bool = True,
    rivals: Rivals | None = None,
    runs: int = 5000,
    sizes: Sequence[int] = SIZES,
    quick: bool = False,
    rng: Rng = None,
    progress: Progress = None,
) -> Power:
    """How often a study tells techniques apart, and how many participants or items that takes.

    Parameters
    ----------
    model : Model
    params : dict, Fit or Preset
        The first technique's parameters by name, on the natural scale. A pilot's Fit, or a preset,
        also brings its spreads and its rivals.
    versus : dict, or list of dict, optional
        Each other technique's parameters. It need name only those that differ.
    schedule : Schedule, or list of Schedule
        What a participant does with every technique, or with each. By default, a pilot's own.
    participants : int, optional
        For each technique. By default, the number that reaches `target`.
    points : float, or list of float, optional
        In place of `versus`, each other technique's lead in mean recall: 10 for 60% against 50%.
    target : float
        The power wanted.
    solve : {"participants", "items"}
        With "items", find the fewest that reach `target` with the given `participants`.
    spread, item_spread : dict, optional
        The SDs between people, and between items, on each parameter's fitting scale. By default
        both differ as in real studies. `spread={}` makes both alike, unless `item_spread` is given.
    within : bool
        Whether everyone uses every technique, with orders and item sets counterbalanced.
    correlation : float
        With `within`, that of a person's departures from the population with two techniques.
    item_correlation : float
        The same for an item. Below 1, a technique suits some items better than others.
    chance : float or list of float, optional
        The probability of a right guess, with all techniques or with each. By default a pilot's.
    tests : "last", optional
        Take each item's final test alone as the outcome.
    shuffle : bool
        Whether each participant meets the items of each block in an order of their own.
    rivals : list of Fit or of (Model, dict), optional
        Other models to show power under, with the same lead in recall.
    runs : int
        The studies to simulate of each size.
    sizes : list of int
        The sample sizes to try. Those between are interpolated.
    quick : bool
        Give a rough answer at once, from 1,000 studies and without false positives.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    Power
        With `needed`, `participants`, `items`, `power`, `curve`, `by_model`, `summary()` and
        `plan()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(10, 5, [60, 120])
    >>> result = rb.power(rb.EF, rb.EF.defaults, schedule=schedule, points=15, runs=1000, rng=1)
    >>> 40 < result.participants < 80
    True
    """
    require_progress(progress)
    question = Question(participants, target, runs, sizes, quick=quick)
    rng = generator(rng)
    guesses = guesses_of(model, params, spread, item_spread, rivals)
    effect = Effect.of(versus, points)
    require(effect.techniques > 1, "Say how the techniques differ: give points=10, say, or versus.")
    if schedule is None and isinstance(params, Fit):
        schedule = pilot_schedule(params)
    design = Design(
        schedules_of(schedule, effect.techniques),
        chances_of(chance_or_pilots(chance, params, model), effect.techniques),
        within,
        correlation,
        item_correlation,
        tests,
        shuffle,
    )
    require(
        isinstance(solve, str) and solve in ("participants", "items"),
        'solve must be "participants" or "items".',
    )
    searches = int(solve == "items")
    parts = searches + len(guesses)
    if searches:
        require(participants, "To solve for items, give the number of participants.")
        design = fewest_items(
            lambda resized: scenarios_of(guesses[:1], effect, resized)[0],
            design,
            question,
            rng,
            part_of(progress, 0, parts),
        )

    main, *others = scenarios_of(guesses, effect, design)
    result = final_power(main, design, question, rng, part_of(progress, searches, parts))
    for_rivals = replace(question, participants=result.participants, classic=False)
    under_rivals = {
        rival.model.name: final_power(
            rival, design, for_rivals, rng, part_of(progress, done, parts)
        )
        for done, rival in enumerate(others, searches + 1)
    }
    return replace(result, rivals=under_rivals, asked_points=effect.points)
