"""What to expect of a study before it is run: recall, precision and power."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Params, Progress
from rbitlab.inference.results import Estimates
from rbitlab.memory.model import Model
from rbitlab.planning.fisher import information
from rbitlab.planning.plan import Plan
from rbitlab.planning.sample_size import Power, refine_power
from rbitlab.planning.techniques import ChanceByTechnique
from rbitlab.study.schedule import Schedule

# When the blocks of Gori et al.'s typical two-day schedule start (Fig. 10).
TYPICAL_STARTS = (0, 200, 400, 600, 800, 2000, 2200, 2400, 86200, 86400)
_ROUGH_RUNS = 1000
_EXACT_RUNS = 5000


class Outlook(NamedTuple):
    """One schedule's prospects. `recall` is [block, technique], for the median participant."""

    schedule: Schedule
    recall: pd.DataFrame
    lowest_recall: float
    estimates: dict[str, Estimates]
    power: Power


class Forecast(NamedTuple):
    """A plan, with the outlooks of its schedule and of the typical one."""

    plan: Plan
    outlooks: dict[str, Outlook]
    cautions: tuple[str, ...] = ()


def typical_like(schedule: Schedule) -> Schedule:
    """The typical schedule at the same items and pace. Blocks that would overlap start later."""
    gaps = np.maximum(np.diff(TYPICAL_STARTS), schedule.items * schedule.trial_time)
    starts = [0, *np.cumsum(gaps)]
    return Schedule.from_times(
        starts, schedule.items, None, schedule.trial_time, schedule.refresh_on_failure
    )


def _outlook(model: Model, plan: Plan, schedule: Schedule, power: Power) -> Outlook:
    between_people = np.diag(model.spread_of(plan.spread) ** 2)
    weak_prior = np.diag([param.width**-2.0 / plan.participants for param in model.params])
    recall = {}
    estimates = {}
    for name, params in plan.conditions.items():
        expected = information(model, params, schedule, chance=plan.chances[name])
        within_person = np.linalg.inv(expected.matrix("fitting") + weak_prior)
        covariance = (within_person + between_people) / plan.participants
        recall[name] = expected.recall
        estimates[name] = Estimates(
            model, model.names, np.array(expected.theta), covariance, df=plan.participants - 1
        )
    by_test = pd.DataFrame(recall, schedule.block[schedule.scored])
    return Outlook(
        schedule, by_test.groupby(level=0).mean(), by_test.min(axis=None), estimates, power
    )


def forecast(
    model: Model,
    conditions: Mapping[str, Params],
    schedule: Schedule,
    *,
    participants: int | None = None,
    target: float = 0.8,
    spread: Mapping[str, float] | None = None,
    within: bool = False,
    correlation: float = 0.5,
    chance: ChanceByTechnique = 0.0,
    progress: Progress = None,
) -> Iterator[Forecast]:
    """A plan beside the typical schedule, first roughly and then exactly.

    `conditions` holds the two techniques' parameters by their names. The rest is as for `power`.
    """
    # Made first, to refuse a schedule that nobody could follow.
    draft = Plan(
        schedule, model.name, conditions, 3, spread or {}, within, correlation, chance=chance
    )
    schedules = {"Your schedule": schedule, "Typical": typical_like(schedule)}
    one, other = conditions.values()
    curves = [
        refine_power(
            model,
            one,
            other,
            each,
            participants,
            target=target,
            spread=spread,
            within=within,
            correlation=correlation,
            chance=draft.chances,
            runs=_EXACT_RUNS,
            rng=0,
            progress=progress,
        )
        for each in schedules.values()
    ]
    for yours, typical in zip(*curves, strict=True):
        if yours.runs in (_ROUGH_RUNS, _EXACT_RUNS):
            plan = replace(draft, participants=yours.participants, power=yours.power)
            outlooks = {
                name: _outlook(model, plan, schedules[name], power)
                for name, power in zip(schedules, (yours, typical), strict=True)
            }
            yield Forecast(plan, outlooks)
