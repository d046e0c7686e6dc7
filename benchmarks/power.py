"""Predicted power beside brute force: answer each plan's trial lists, and run the real `compare`.

python benchmarks/power.py [studies a design] [design numbers...]
"""

import sys
from dataclasses import replace
from time import process_time

import numpy as np
import pandas as pd

import rbitlab as rb
from rbitlab.memory.history import Traces
from rbitlab.planning.presets import TERMS, VOCABULARY

EF = {"model": rb.EF, "params": {"alpha": 10**-2.1, "beta": 0.4}}
WORDS = {"model": rb.Weibull, "params": VOCABULARY}
ALIKE = {"spread": {}}
SHORT = rb.Schedule.blocks(10, 5, [10, 100, 200, 400])
TWO_DAYS = rb.Schedule.from_times([0, 100, 300, 86_400, 86_600], 16, trial_time=5)
PACES = [rb.Schedule.blocks(12, trial_time, [10] * 4) for trial_time in (4, 8)]
CEILING = {
    "model": rb.EF,
    "params": {"alpha": 3e-4, "beta": 0.4},
    "versus": {"alpha": 1.5e-3},
    "schedule": rb.Schedule.evenly_spaced(4, 30, 10, trial_time=3),
    "participants": 8,
}
DESIGNS = {
    "People and items alike": EF | ALIKE | {"schedule": SHORT, "points": 8, "participants": 12},
    "People and items differ": WORDS | {"schedule": SHORT, "points": 12, "participants": 40},
    "Items differ much by technique": WORDS
    | {"schedule": SHORT, "points": 14, "participants": 60, "item_correlation": 0.3},
    "The ceiling, all alike": CEILING | ALIKE,
    "The ceiling, people and items differ": CEILING,
    "Six a group": EF | {"schedule": SHORT, "points": 30, "participants": 6},
    "A final test alone, on day 2": {"model": rb.ACTR, "params": TERMS, "tests": "last"}
    | {"schedule": TWO_DAYS, "points": 14, "participants": 30},
    "Within participants": WORDS
    | {"schedule": SHORT, "points": 12, "participants": 20, "within": True},
    "Three techniques, within": {"model": rb.Practice, "params": TERMS, "within": True}
    | {"schedule": SHORT, "points": [5, 12], "participants": 18},
    "Four choices, no feedback": EF
    | {"schedule": SHORT.with_refresh(False), "points": 12, "participants": 24, "chance": 0.25},
    "Zipf frequencies": WORDS
    | {"points": 14, "participants": 30}
    | {"schedule": rb.optimize_schedule(rb.EF, EF["params"], 10, 5, 900, 10, frequencies="zipf")},
    "Two paces, shuffled": WORDS | {"schedule": PACES, "points": 18, "participants": 20},
    "Two paces, one order": WORDS
    | {"schedule": PACES, "points": 18, "participants": 20, "shuffle": False},
    "Recall against four choices": EF
    | {"schedule": SHORT, "points": 18, "participants": 16, "chance": [0, 0.25]},
}
_SEEDS_OF_LISTS = 5


def departures(rows, unit, spread, correlation, model, rng):
    """[row, parameter]: a part for each participant or item, and one for each in each technique."""
    sds = model.spread_of(spread)
    parts = []
    for columns in ([unit], [unit, "condition"]):
        code = rows.groupby(columns).ngroup().to_numpy()
        parts.append(sds * rng.standard_normal((code.max() + 1, len(sds)))[code])
    return np.sqrt(correlation) * parts[0] + np.sqrt(1 - correlation) * parts[1]


def answered(rows, plan, model, rng):
    """The trial table of people who follow these lists, which are sorted by trace and time."""
    by_technique = {name: model.one_point(params) for name, params in plan.conditions.items()}
    theta = np.array([by_technique[name] for name in rows["condition"]])
    theta += departures(rows, "participant", plan.spread, plan.correlation, model, rng)
    theta += departures(rows, "item", plan.item_spread, plan.item_correlation, model, rng)
    chance = rows["condition"].map(plan.chances).to_numpy()
    traces = rows.groupby(["participant", "item"], sort=False)
    trace, repetition = traces.ngroup().to_numpy(), traces.cumcount().to_numpy()
    time, shown = rows["planned_s"].to_numpy(), rows["show_answer"].to_numpy() == 1
    correct = np.where(rows["phase"] == "test", 1.0, np.nan)
    for number in range(1, repetition.max() + 1):
        now = np.flatnonzero((repetition == number) & ~np.isnan(correct))
        history = Traces(trace, time, correct, shown | (correct == 1), trace).history(now)
        recall = model.probability(list(theta[now].T), history)
        correct[now] = rng.random(len(now)) < chance[now] + (1 - chance[now]) * recall
    labels = rows[["participant", "condition", "item"]]
    return labels.assign(time_s=time, correct=correct, exposure=shown | (correct == 1))


def everyones_lists(plan):
    lists = [plan.trials(number + 1) for number in range(plan.participants_in_all)]
    return pd.concat(lists).sort_values(["participant", "item", "planned_s"], ignore_index=True)


def measure(design, studies, rng):
    start = process_time()
    predicted = rb.power(**design, rivals=[], rng=rng)
    middle = process_time()
    plan = predicted.plan()
    lists = [everyones_lists(replace(plan, seed=seed)) for seed in range(_SEEDS_OF_LISTS)]
    chance = plan.chances if any(plan.chances.values()) else None
    found = []
    for study in range(studies):
        trials = answered(lists[study % len(lists)], plan, design["model"], rng)
        found.append(rb.compare(trials, tests=plan.tests, chance=chance).verdict == "differ")
    share = np.mean(found)
    return {
        "predicted": predicted.power,
        "brute force": share,
        "±": 1.96 * np.sqrt(share * (1 - share) / studies),
        "power, CPU s": middle - start,
        "brute force, CPU s": process_time() - middle,
    }


if __name__ == "__main__":
    studies, *chosen = map(int, sys.argv[1:] or [1000])
    for n, (name, design) in enumerate(DESIGNS.items()):
        if n in chosen or not chosen:
            row = measure(design, studies, np.random.default_rng(n))
            cells = ", ".join(f"{key} {value:.3f}" for key, value in row.items())
            print(f"{name}: {cells}", flush=True)
