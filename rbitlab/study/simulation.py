"""Simulated experiments."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params, Rng, Theta
from rbitlab.errors import require
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model
from rbitlab.study.schedule import AnySchedule, IidSchedule, Schedule, require_count
from rbitlab.study.trials import MAX_ROWS


def is_sequential(model: Model, schedule: AnySchedule) -> bool:
    """Whether a test's outcome changes the later predictions."""
    return isinstance(schedule, Schedule) and (
        model.uses_outcomes or not schedule.refresh_on_failure
    )


def with_outcomes(traces: Traces, schedule: Schedule, outcome: Array) -> Traces:
    return replace(traces, outcome=outcome, exposure=schedule.refresh_on_failure | (outcome != 0))


def play(
    model: Model, theta: Theta, schedule: AnySchedule, copies: int, rng: np.random.Generator
) -> tuple[History, Array]:
    """The tests of `copies` participants and their outcomes, both [participant, test], in order of item.

    Each parameter, on its fitting scale, broadcasts against [participant, test].
    """
    history, (outcomes, *_) = _play(model, theta, schedule, copies, rng)
    return history, outcomes


def _answer(
    model: Model, theta: Theta, history: History, luck: Array, rng: np.random.Generator
) -> Array:
    """The outcomes and, from a timed model, the response times. A trial that reaches the deadline fails."""
    require(
        not model.timing or model.timing.accuracy,
        "Simulating takes the outcomes too. Leave accuracy=True in with_rt.",
    )
    return np.array(list(model.respond(model.values(theta, history), luck, rng).values()), float)


def _play(
    model: Model, theta: Theta, schedule: AnySchedule, copies: int, rng: np.random.Generator
) -> tuple[History, Array]:
    if isinstance(schedule, IidSchedule):
        history: History = schedule.draw(copies, rng)
    else:
        traces = schedule.traces(copies)
        history = traces.history(np.flatnonzero(traces.scored).reshape(copies, -1))
    luck = rng.random(history.shape)
    if not is_sequential(model, schedule):
        return history, _answer(model, theta, history, luck, rng)
    assert isinstance(schedule, Schedule)
    turn = traces.earlier(traces.scored)[history.rows]
    outcome, times = traces.outcome.copy(), np.zeros(history.shape)
    for now in (turn == n for n in range(turn.max() + 1)):
        own = [np.broadcast_to(x, history.shape)[now] for x in theta]
        answers = _answer(model, own, traces.history(history.rows[now]), luck[now], rng)
        outcome[history.rows[now]], times[now] = answers[0], answers[-1]
        traces = with_outcomes(traces, schedule, outcome)
    return traces.history(history.rows), np.array([outcome[history.rows], times][: len(answers)])


def _deviations(
    model: Model, spread: Mapping[str, float] | None, count: int, rng: np.random.Generator
) -> Array:
    sd = np.zeros(len(model.params))
    for name, value in (spread or {}).items():
        require(
            0 <= value < np.inf, f"The spread of {name} is a standard deviation: give 0 or more."
        )
        sd[model.index(name)] = value
    return sd * rng.standard_normal((count, len(sd)))


def draw_people(
    model: Model,
    count: int,
    spread: Mapping[str, float] | None = None,
    prefix: str = "p",
    rng: Rng = None,
) -> pd.DataFrame:
    """How each person departs from the population, on the fitting scale.

    Give the same people to `simulate` twice for a study within participants.
    """
    require_count("participants", count)
    names = [f"{prefix}{n + 1:0{len(str(count))}}" for n in range(count)]
    return pd.DataFrame(
        _deviations(model, spread, count, np.random.default_rng(rng)), names, model.names
    )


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
    item_rng: Rng = None,
) -> pd.DataFrame:
    """A trial table of simulated participants, who are named after their condition.

    `spread` and `item_spread` are standard deviations on the fitting scale, between participants and
    between items; calls with one seed as `item_rng` share their items.
    `participants` is a number, or the people from `draw_people`. A model `.with_rt()`, or
    values for the parameters of its response time, add the column `rt_s`.
    """
    rng = np.random.default_rng(rng)
    if not model.has_times and model.rt is not None:
        timing = {symbol.name for symbol in model.rt.free_symbols} - set(model.names)
        model = model.with_rt() if timing & set(params) else model
    if isinstance(participants, pd.DataFrame):
        require(not spread, "These people already differ. Give the spread to draw_people alone.")
        people = participants
    else:
        people = draw_people(
            model, participants, spread, "p" if condition is None else f"{condition}-", rng
        )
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
        items = _deviations(
            model,
            item_spread,
            tested.max() + 1,
            np.random.default_rng(rng if item_rng is None else item_rng),
        )
        theta = [x + shift[tested] for x, shift in zip(theta, items.T, strict=True)]
    history, answers = _play(model, theta, schedule, len(people), rng)

    traces = history.traces
    observed = np.full((len(answers), len(traces.time)), np.nan)
    observed[:, history.rows] = answers
    order = np.lexsort((traces.time, traces.learner))
    item = traces.trace % (
        schedule.item.max() + 1 if isinstance(schedule, Schedule) else schedule.tests
    )
    item_names = pd.Index(
        [f"item{n + 1:0{len(str(item.max() + 1))}}" for n in range(item.max() + 1)]
    )
    columns = {
        "participant": people.index[traces.learner[order]],
        "condition": condition,
        "block": np.tile(schedule.block[schedule.by_item], len(people))[order]
        if isinstance(schedule, Schedule)
        else None,
        "item": item_names[item[order]],
        "time_s": traces.time[order],
        **dict(zip(("correct", "rt_s"), observed[:, order], strict=False)),
        "exposure": traces.exposure[order] if fixed and not schedule.refresh_on_failure else None,  # type: ignore[union-attr]
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})
