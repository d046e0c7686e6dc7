"""Simulated experiments."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rbitlab.errors import require
from rbitlab.memory.formula import Theta
from rbitlab.memory.history import History, Traces
from rbitlab.memory.links import Array
from rbitlab.memory.model import Model, Params
from rbitlab.study.schedule import AnySchedule, IidSchedule, Rng, Schedule, require_count
from rbitlab.study.trials import MAX_ROWS


def is_sequential(model: Model, schedule: AnySchedule) -> bool:
    """Whether a test's outcome changes the later predictions."""
    return isinstance(schedule, Schedule) and (model.uses_outcomes or not schedule.refresh_on_failure)


def with_outcomes(traces: Traces, schedule: Schedule, outcome: Array) -> Traces:
    return replace(traces, outcome=outcome, exposure=schedule.refresh_on_failure | (outcome != 0))


def play(
    model: Model, theta: Theta, schedule: AnySchedule, copies: int, rng: np.random.Generator
) -> tuple[History, Array]:
    """The tests of `copies` participants and their outcomes, both [participant, test], tests in order of item.

    Each parameter, on its fitting scale, broadcasts against [participant, test].
    """
    if isinstance(schedule, IidSchedule):
        history: History = schedule.draw(copies, rng)
    else:
        traces = schedule.traces(copies)
        history = traces.history(np.flatnonzero(traces.scored).reshape(copies, -1))
    luck = rng.random(history.shape)
    if not is_sequential(model, schedule):
        return history, (luck < model.probability(theta, history)).astype(float)
    assert isinstance(schedule, Schedule)
    turn = traces.earlier(traces.scored)[history.rows]
    outcome = traces.outcome.copy()
    for now in (turn == n for n in range(turn.max() + 1)):
        own = [np.broadcast_to(x, history.shape)[now] for x in theta]
        outcome[history.rows[now]] = luck[now] < model.probability(own, traces.history(history.rows[now]))
        traces = with_outcomes(traces, schedule, outcome)
    return traces.history(history.rows), outcome[history.rows]


def _deviations(
    model: Model, spread: Mapping[str, float] | None, count: int, rng: np.random.Generator
) -> Array:
    sd = np.zeros(len(model.params))
    for name, value in (spread or {}).items():
        require(0 <= value < np.inf, f"The spread of {name} is a standard deviation: give 0 or more.")
        sd[model.index(name)] = value
    return sd * rng.standard_normal((count, len(sd)))


def draw_people(
    model: Model, count: int, spread: Mapping[str, float] | None = None, prefix: str = "p", rng: Rng = None
) -> pd.DataFrame:
    """How each person departs from the population, on the fitting scale.

    Give the same people to `simulate` twice for a study within participants.
    """
    require_count("participants", count)
    names = [f"{prefix}{n + 1:0{len(str(count))}}" for n in range(count)]
    return pd.DataFrame(_deviations(model, spread, count, np.random.default_rng(rng)), names, model.names)


def simulate(
    model: Model,
    params: Params,
    schedule: AnySchedule,
    participants: int | pd.DataFrame = 1,
    spread: Mapping[str, float] | None = None,
    condition: str | None = None,
    rng: Rng = None,
    *,
    item_spread: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """A trial table of simulated participants, who are named after their condition.

    `spread` and `item_spread` are standard deviations on the fitting scale, between participants and
    between items. `participants` is a number, or the people from `draw_people`.
    """
    rng = np.random.default_rng(rng)
    if isinstance(participants, pd.DataFrame):
        require(not spread, "These people already differ. Give the spread to draw_people alone.")
        people = participants
    else:
        people = draw_people(model, participants, spread, "p" if condition is None else f"{condition}-", rng)
    fixed = isinstance(schedule, Schedule)
    if isinstance(schedule, Schedule):
        size, tested = len(schedule.time), np.sort(schedule.item[schedule.scored])
    else:
        size, tested = schedule.tests * (schedule.max_k + 2), np.arange(schedule.tests)
    require(
        len(people) * size <= MAX_ROWS,
        f"That is over {MAX_ROWS:,} trials, the limit. Simulate fewer participants.",
    )
    theta = [
        x + people[name].to_numpy()[:, None]
        for name, x in zip(model.names, model.to_fitting(params), strict=True)
    ]
    if item_spread:
        items = _deviations(model, item_spread, tested.max() + 1, rng)
        theta = [x + shift[tested] for x, shift in zip(theta, items.T, strict=True)]
    history, outcomes = play(model, theta, schedule, len(people), rng)

    traces = history.traces
    correct = np.full(len(traces.time), np.nan)
    correct[history.rows] = outcomes
    order = np.lexsort((traces.time, traces.learner))
    item = traces.trace % (schedule.item.max() + 1 if isinstance(schedule, Schedule) else schedule.tests)
    item_names = pd.Index([f"item{n + 1:0{len(str(item.max() + 1))}}" for n in range(item.max() + 1)])
    columns = {
        "participant": people.index[traces.learner[order]],
        "condition": condition,
        "block": np.tile(schedule.block[schedule.by_item], len(people))[order]
        if isinstance(schedule, Schedule)
        else None,
        "item": item_names[item[order]],
        "time_s": traces.time[order],
        "correct": correct[order],
        "exposure": traces.exposure[order] if fixed and not schedule.refresh_on_failure else None,  # type: ignore[union-attr]
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})
