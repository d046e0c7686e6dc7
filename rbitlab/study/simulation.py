"""Simulated experiments."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params, Rng, Theta
from rbitlab.errors import require
from rbitlab.memory.checks import generator, require_count, require_flags
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model, checked_model
from rbitlab.study.iid import IidSchedule
from rbitlab.study.schedule import AnySchedule, Schedule, require_schedule
from rbitlab.study.trials import MAX_ROWS


def is_sequential(model: Model, schedule: AnySchedule) -> bool:
    """Whether a test's outcome changes the later predictions."""
    return isinstance(schedule, Schedule) and (
        model.uses_outcomes or not schedule.refresh_on_failure
    )


def with_outcomes(traces: Traces, schedule: Schedule, outcome: Array) -> Traces:
    """The traces after these outcomes, which decide the exposures if there is no feedback."""
    return replace(traces, outcome=outcome, exposure=schedule.refresh_on_failure | (outcome != 0))


def play(
    model: Model, theta: Theta, schedule: AnySchedule, copies: int, rng: np.random.Generator
) -> tuple[History, Array]:
    """Simulate participants as arrays, for jobs in which a trial table would be too slow.

    Parameters
    ----------
    model : Model
    theta : list
        Each parameter on its fitting scale. It broadcasts against [participant, test].
    schedule : Schedule
    copies : int
        The number of participants.
    rng : numpy.random.Generator

    Returns
    -------
    history : History
        The tests, as [participant, test] in order of item.
    correct : array
        Their outcomes.

    Examples
    --------
    >>> import rbitlab as rb
    >>> theta = rb.EF.to_fitting(rb.EF.defaults)
    >>> play(rb.EF, theta, rb.Schedule.from_times([0, 60, 90]), 5, np.random.default_rng(1))[0]
    History of 5 by 2 trials
    """
    require_schedule(schedule)
    history, answers = _play(checked_model(model), theta, schedule, copies, generator(rng))
    return history, answers["correct"]


def replay(
    model: Model,
    theta: Theta,
    schedule: Schedule,
    uniform: Array,
    shuffle: np.random.Generator | None = None,
) -> tuple[History, Array]:
    """As `play`, from common random numbers: a `uniform` draw for each [participant, test].

    Simulations that share them differ by their design alone.
    """
    history = tests_of(schedule, len(uniform), shuffle)
    history, answers = _answers(model, theta, schedule, history, uniform, np.random.default_rng(0))
    return history, answers["correct"]


def tests_of(schedule: Schedule, copies: int, shuffle: np.random.Generator | None) -> History:
    """[participant, test] in order of item, had every test been a success."""
    traces = schedule.traces(copies, shuffle)
    return traces.history(np.flatnonzero(traces.scored).reshape(copies, -1))


def _play(
    model: Model,
    theta: Theta,
    schedule: AnySchedule,
    copies: int,
    rng: np.random.Generator,
    shuffle: bool = False,
) -> tuple[History, dict[str, Array]]:
    if isinstance(schedule, IidSchedule):
        history: History = schedule.draw(copies, rng)
    else:
        history = tests_of(schedule, copies, rng if shuffle else None)
    return _answers(model, theta, schedule, history, rng.random(history.shape), rng)


def _answers(
    model: Model,
    theta: Theta,
    schedule: AnySchedule,
    history: History,
    uniform: Array,
    rng: np.random.Generator,
) -> tuple[History, dict[str, Array]]:
    """The tests as they went, and their `correct` and any `rt_s`. Only times draw on `rng`."""
    if not is_sequential(model, schedule):
        answers = model.respond(model.values(theta, history), uniform, rng)
        return history, {name: np.asarray(values, float) for name, values in answers.items()}
    assert isinstance(schedule, Schedule)
    traces = history.traces
    turn = traces.earlier(traces.scored)[history.rows]
    outcome = traces.outcome.copy()
    answers = defaultdict(lambda: np.zeros(history.shape))
    for n in range(turn.max() + 1):
        now = turn == n
        rows = history.rows[now]
        own = [np.broadcast_to(x, history.shape)[now] for x in theta]
        latest = model.respond(model.values(own, traces.history(rows)), uniform[now], rng)
        for name, values in latest.items():
            answers[name][now] = values
        outcome[rows] = latest["correct"]
        traces = with_outcomes(traces, schedule, outcome)
    return traces.history(history.rows), dict(answers)


def numbered(prefix: str, count: int) -> list[str]:
    """Names such as item01 to item12, which sort as their numbers do."""
    return [f"{prefix}{n + 1:0{len(str(count))}}" for n in range(count)]


def draw_people(
    model: Model,
    count: int,
    spread: Mapping[str, float] | None = None,
    prefix: str = "p",
    rng: Rng = None,
) -> pd.DataFrame:
    """Draw people who differ. Give them to `simulate` twice for a study within participants.

    Parameters
    ----------
    model : Model
    count : int
    spread : dict, optional
        The SD between people of each parameter that varies, on its fitting scale.
    prefix : str
        What their names start with.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.

    Returns
    -------
    DataFrame
        How each person departs from the population in each parameter, on its fitting scale.

    Examples
    --------
    >>> import rbitlab as rb
    >>> draw_people(rb.EF, 3, {"alpha": 0.3}, rng=1).index.tolist()
    ['p1', 'p2', 'p3']
    """
    sds = checked_model(model).spread_of(spread)
    require_count("participants", count)
    departures = sds * generator(rng).standard_normal((count, len(sds)))
    return pd.DataFrame(departures, numbered(prefix, count), model.names)


def _with_times_if_given(model: Model, params: Params) -> Model:
    """Values for the parameters of a model's response time ask for those times."""
    if model.has_times or model.rt is None or not isinstance(params, Mapping):
        return model
    of_time = {symbol.name for symbol in model.rt.free_symbols} - set(model.names)
    return model.with_rt() if of_time & set(params) else model


def _trial_table(
    schedule: AnySchedule,
    history: History,
    answers: dict[str, Array],
    people: pd.Index,
    condition: str | None,
) -> pd.DataFrame:
    traces = history.traces
    order = np.lexsort((traces.time, traces.learner))
    columns: dict[str, Any] = {"participant": people[traces.learner[order]]}
    if condition is not None:
        columns["condition"] = condition
    if isinstance(schedule, Schedule):
        columns["block"] = np.tile(schedule.block[schedule.by_item], len(people))[order]
    items = schedule.item.max() + 1 if isinstance(schedule, Schedule) else schedule.tests
    columns["item"] = pd.Index(numbered("item", items))[traces.trace[order] % items]
    columns["time_s"] = traces.time[order]
    for name, values in answers.items():
        on_all_trials = np.full(len(order), np.nan)
        on_all_trials[history.rows] = values
        columns[name] = on_all_trials[order]
    if isinstance(schedule, Schedule) and not schedule.refresh_on_failure:
        columns["exposure"] = traces.exposure[order]
    return pd.DataFrame(columns)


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
    chance: float = 0.0,
    shuffle: bool = False,
) -> pd.DataFrame:
    """Simulate an experiment.

    Parameters
    ----------
    model : Model
        One from `with_rt()` adds the column `rt_s`, and so do values for its time's parameters.
    params : dict
        The median participant's parameters by name, on the natural scale.
    schedule : Schedule
    participants : int or DataFrame
        How many, or the people from `draw_people`.
    spread : dict, optional
        The SD between participants of each parameter that varies, on its fitting scale.
    condition : str, optional
        Fills a column `condition`. The participants are named after it.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    item_spread : dict, optional
        As `spread`, between items.
    item_rng : int or numpy.random.Generator, optional
        Calls with the same seed here share their items.
    chance : float
        The probability of a right guess: 0.25 for four choices.
    shuffle : bool
        Whether each participant meets the items of each block in an order of their own.

    Returns
    -------
    DataFrame
        A trial table, by participant and time.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(10, 5, [60, 600])
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, 4, {"alpha": 0.3}, rng=1)
    >>> len(trials), list(trials)
    (120, ['participant', 'block', 'item', 'time_s', 'correct'])
    """
    model = _with_times_if_given(checked_model(model, chance), params)
    require(
        not model.timing or model.timing.accuracy,
        "Simulating takes the outcomes too. Leave accuracy=True in with_rt.",
    )
    require_schedule(schedule)
    require(condition is None or np.isscalar(condition), 'Give condition as a name, such as "A".')
    require_flags(shuffle=shuffle)
    median = model.one_point(params)
    rng = generator(rng)
    if isinstance(participants, pd.DataFrame):
        require(not spread, "These people already differ. Give the spread to draw_people alone.")
        require(
            len(participants) and set(model.names) <= set(participants),
            f"Give participants as a number, or as people from draw_people for {model!r}.",
        )
        people = participants
    else:
        prefix = "p" if condition is None else f"{condition}-"
        people = draw_people(model, participants, spread, prefix, rng)

    if isinstance(schedule, Schedule):
        trials = len(schedule.time)
        tested_item = np.sort(schedule.item[schedule.scored])
    else:
        trials = schedule.tests * (schedule.max_k + 2)
        tested_item = np.arange(schedule.tests)
    require(
        len(people) * trials <= MAX_ROWS,
        f"That is over {MAX_ROWS:,} trials, the limit. Simulate fewer participants.",
    )
    theta = [
        x + people[name].to_numpy()[:, None] for name, x in zip(model.names, median, strict=True)
    ]
    if item_spread:
        sds = model.spread_of(item_spread, "item_spread")
        source = rng if item_rng is None else generator(item_rng, "item_rng")
        items = sds * source.standard_normal((tested_item.max() + 1, len(sds)))
        theta = [x + shift[tested_item] for x, shift in zip(theta, items.T, strict=True)]
    history, answers = _play(model, theta, schedule, len(people), rng, shuffle)
    return _trial_table(schedule, history, answers, people.index, condition)
