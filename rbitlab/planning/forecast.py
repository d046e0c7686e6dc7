"""What to expect of a study before it is run: recall, precision and power."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Progress
from rbitlab.errors import InputError
from rbitlab.inference.results import Estimates
from rbitlab.planning.design import Design
from rbitlab.planning.fisher import information
from rbitlab.planning.guesses import Guess
from rbitlab.planning.plan import Plan
from rbitlab.planning.power_result import Power
from rbitlab.planning.sample_size import Question, fewest_items, final_power, refine_power
from rbitlab.planning.scenario import Effect, Scenario, scenarios_of
from rbitlab.study.schedule import Schedule

# When the blocks of Gori et al.'s typical two-day schedule start (Fig. 10).
TYPICAL_STARTS = (0, 200, 400, 600, 800, 2000, 2200, 2400, 86200, 86400)
_SIDE_RUNS = 2000  # for what stands beside the plan's own power


class Forecast(NamedTuple):
    """A plan with its prospects. Until it is `finished`, the later fields may be missing."""

    plan: Plan
    power: Power
    recall: dict[str, pd.DataFrame]  # by model: the median person's on each test
    estimates: dict[str, Estimates]  # by technique
    typical: Power | None = None
    remedy: str = ""  # where a fixed sample falls short: the items that it would take
    finished: bool = False
    cautions: tuple[str, ...] = ()


def typical_like(schedule: Schedule) -> Schedule:
    """The typical schedule at the same items and pace. Blocks that would overlap start later."""
    gaps = np.maximum(np.diff(TYPICAL_STARTS), schedule.items * schedule.trial_time)
    starts = [0, *np.cumsum(gaps)]
    return Schedule.from_times(
        starts, schedule.items, None, schedule.trial_time, schedule.refresh_on_failure
    )


def _expected(scenario: Scenario, plan: Plan) -> tuple[pd.DataFrame, dict[str, Estimates]]:
    """Each test's recall, and the estimates that the study will give, by technique."""
    model, people = scenario.model, plan.participants
    weak_prior = np.diag([param.width**-2.0 / people for param in model.params])
    recall, estimates = [], {}
    for (name, schedule), params in zip(plan.schedules.items(), scenario.params, strict=True):
        expected = information(model, params, schedule, chance=plan.chances[name])
        within_person = np.linalg.inv(expected.matrix("fitting") + weak_prior)
        covariance = (within_person + np.diag(scenario.people**2)) / people
        covariance += np.diag(scenario.items**2) / plan.items_in_all
        theta = np.array(expected.theta)
        estimates[name] = Estimates(model, model.names, theta, covariance, df=people - 1)
        block = schedule.block[schedule.scored]
        recall.append(pd.DataFrame({"technique": name, "block": block, "recall": expected.recall}))
    return pd.concat(recall, ignore_index=True), estimates


def _items_remedy(
    guess: Guess, effect: Effect, power: Power, question: Question, progress: Progress
) -> str:
    design = power.design
    falls_short = power.given and power.has_effect and power.power < power.target
    if not falls_short or not design.is_balanced or power.schedule.block_starts is None:
        return ""
    try:
        enough = fewest_items(
            lambda resized: scenarios_of([guess], effect, resized)[0],
            design,
            question,
            np.random.default_rng(0),
            progress,
        )
    except InputError as error:
        return str(error)
    return f"With {power.given} participants, it takes {enough.schedules[0].items} items."


def first_forecast(
    guess: Guess,
    effect: Effect,
    design: Design,
    question: Question,
    names: Sequence[str],
    seed: int,
) -> Forecast:
    """Under the main model alone, from few simulated studies."""
    (scenario,) = scenarios_of([guess], effect, design)
    rough = replace(question, classic=False, quick=True)
    power = next(refine_power(scenario, design, rough, np.random.default_rng(seed)))
    power = replace(power, asked_points=effect.points)
    plan = power.plan(names, seed)
    recall, estimates = _expected(scenario, plan)
    return Forecast(plan, power, {guess.model.name: recall}, estimates)


def forecasts(
    guesses: Sequence[Guess],
    effect: Effect,
    design: Design,
    question: Question,
    names: Sequence[str],
    seed: int = 0,
    progress: Progress = None,
) -> Iterator[Forecast]:
    """Ever fuller: the main model's exact power, its rivals', and the typical schedule's."""
    scenarios = scenarios_of(guesses, effect, design)
    main, *rivals = scenarios
    rng = np.random.default_rng(seed)
    for power in refine_power(main, design, question, rng, progress):
        if power.runs >= question.runs:
            power = replace(power, asked_points=effect.points)
            plan = power.plan(names, seed)
            recall, estimates = _expected(main, plan)
            result = Forecast(plan, power, {main.model.name: recall}, estimates)
            yield result

    beside = replace(question, runs=min(question.runs, _SIDE_RUNS), classic=False)
    for rival in rivals:
        name = rival.model.name
        under_rival = final_power(rival, design, beside, rng, progress)
        power = replace(power, rivals={**power.rivals, name: under_rival})
        by_model = result.recall | {name: _expected(rival, plan)[0]}
        result = result._replace(plan=power.plan(names, seed), power=power, recall=by_model)
        yield result

    one_pace = [typical_like(design.schedules[0])] * design.techniques
    on_typical = replace(design, schedules=one_pace)
    yield result._replace(
        typical=final_power(main, on_typical, beside, rng, progress),
        remedy=_items_remedy(guesses[0], effect, power, question, progress),
        finished=True,
    )
