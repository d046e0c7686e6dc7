"""What to expect of a study before it is run: recall, precision and power."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Params
from rbitlab.inference.results import Estimates
from rbitlab.memory.model import Model
from rbitlab.planning.fisher import information
from rbitlab.planning.plan import Plan
from rbitlab.planning.sample_size import Power, refine_power
from rbitlab.planning.scores import variances_of
from rbitlab.study.schedule import Schedule

# When the blocks of Gori et al.'s typical two-day schedule start (Fig. 10).
TYPICAL_STARTS = (0, 200, 400, 600, 800, 2000, 2200, 2400, 86200, 86400)


class Outlook(NamedTuple):
    """One schedule's prospects. `recall` is [block, technique], for the median participant."""

    schedule: Schedule
    recall: pd.DataFrame
    lowest_recall: float
    estimates: dict[str, Estimates]
    power: Power


class Forecast(NamedTuple):
    plan: Plan
    outlooks: dict[str, Outlook]
    cautions: tuple[str, ...] = ()


def typical_like(schedule: Schedule) -> Schedule:
    """The typical schedule with the same items and pace. Blocks that would overlap start later."""
    gaps = np.maximum(np.diff(TYPICAL_STARTS), schedule.items * schedule.trial_time)
    starts = [0, *np.cumsum(gaps)]
    return Schedule.from_times(
        starts, schedule.items, None, schedule.trial_time, schedule.refresh_on_failure
    )


def _outlook(model: Model, plan: Plan, schedule: Schedule, power: Power) -> Outlook:
    people, recall, estimates = np.diag(variances_of(model, plan.spread)), {}, {}
    weak_prior = np.diag([param.width**-2.0 / plan.participants for param in model.params])
    for name, params in plan.conditions.items():
        expected = information(model, params, schedule)
        covariance = (
            np.linalg.inv(expected.matrix("fitting") + weak_prior) + people
        ) / plan.participants
        x, recall[name] = np.array(expected.theta), expected.recall
        estimates[name] = Estimates(model, model.names, x, covariance, df=plan.participants - 1)
    by_test = pd.DataFrame(recall, schedule.block[schedule.scored])
    return Outlook(
        schedule, by_test.groupby(level=0).mean(), by_test.min(axis=None), estimates, power
    )


def forecast(
    model: Model, conditions: Mapping[str, Params], schedule: Schedule, **study: Any
) -> Iterator[Forecast]:
    """A plan beside the typical schedule, first roughly and then exactly. `study` is as for `power`."""
    assumed = {name: study[name] for name in ("spread", "within", "correlation") if name in study}
    # Made first, to refuse a schedule that nobody could follow.
    draft = Plan(schedule, model.name, conditions, 3, **assumed)
    schedules = {"Your schedule": schedule, "Typical": typical_like(schedule)}
    one, other = conditions.values()
    curves = [
        refine_power(model, one, other, each, runs=5000, rng=0, **study)
        for each in schedules.values()
    ]
    for yours, typical in zip(*curves, strict=True):
        if yours.runs in (1000, 5000):
            plan = replace(draft, participants=yours.participants, power=yours.power)
            parts = zip(schedules.items(), (yours, typical), strict=True)
            yield Forecast(
                plan, {name: _outlook(model, plan, each, power) for (name, each), power in parts}
            )
