"""Predicted power beside brute force: simulate each study's trials, and run the real analyses.

python benchmarks/power.py [studies a design] [design numbers...]
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from scipy.stats import combine_pvalues

import rbitlab as rb
from rbitlab.inference.rates import block_tests
from rbitlab.study.simulation import draw_people

EF = {"alpha": 10**-2.1, "beta": 0.4}
PEOPLE = {"alpha": 0.2, "beta": 0.1}
TWO_DAYS = rb.Schedule.from_times(
    [0, 200, 400, 600, 800, 2000, 2200, 2400, 86200, 86400], 15, trial_time=5
)
SHORT = rb.Schedule.blocks(10, 5, [10, 100, 200, 400])
FIG_12 = rb.Schedule.constant_recall(rb.EF, {"alpha": 0.01, "beta": 0.4}, 0.2, 10)
ACTR = {"d": 0.5, "s": 0.4, "tau": -1.8}
PRACTICE = {"alpha": 0.08, "a": 1.0, "b": 0.3, "gamma": 0.5}
# model, params, versus, schedule, participants, spread, within
DESIGNS = {
    "Two days, between": (rb.EF, EF, {"alpha": 10**-1.9}, TWO_DAYS, 24, PEOPLE, False),
    "Short, within": (rb.EF, EF, {"alpha": 10**-1.9}, SHORT, 12, PEOPLE, True),
    "Fig. 12, one item": (rb.EF, EF, {"alpha": 10**-1.9}, FIG_12, 12, {}, False),
    "Curves that cross": (rb.EF, EF, {"alpha": 10**-1.9, "beta": 0.55}, SHORT, 16, PEOPLE, False),
    "No feedback": (rb.EF, EF, {"beta": 0.6}, SHORT.with_refresh(False), 12, PEOPLE, False),
    "ACT-R": (rb.ACTR, ACTR, {"d": 0.55}, SHORT, 20, {"d": 0.03, "tau": 0.2}, False),
    "Practice, within": (
        rb.Practice,
        PRACTICE,
        {"alpha": 0.12},
        SHORT,
        12,
        {"alpha": 0.2, "a": 0.3},
        True,
    ),
    "Six a group": (rb.EF, EF, {"alpha": 10**-1.7}, SHORT, 6, PEOPLE, False),
}


def one_study(model, params, versus, schedule, participants, spread, within, rng):
    first, second = (draw_people(model, participants, spread, name, rng) for name in "ab")
    if within:  # a person's two departures correlate by 0.5
        second = 0.5 * first + np.sqrt(0.75) * second.to_numpy()
    arms = [("A", params, first), ("B", params | versus, second)]
    return pd.concat(
        [rb.simulate(model, p, schedule, who, condition=name, rng=rng) for name, p, who in arms]
    )


def measure(design, studies, rng):
    *study, spread, within = design
    start = process_time()
    predicted = rb.power(*study, spread=spread, within=within, rng=rng).summary()["power"]
    middle = process_time()
    found = []
    for _ in range(studies):
        trials = one_study(*design, rng)
        fisher = combine_pvalues(block_tests(trials)["p_value"].clip(1e-300)).pvalue
        found.append([rb.compare(trials).verdict == "differ", fisher < 0.05])
    share = np.mean(found, 0)
    return {
        "predicted": predicted["compare"],
        "brute force": share[0],
        "±": 1.96 * np.sqrt(share[0] * (1 - share[0]) / studies),
        "Fisher predicted": predicted["Fisher"],
        "Fisher brute force": share[1],
        "power, CPU s": middle - start,
        "brute force, CPU s": process_time() - middle,
    }


if __name__ == "__main__":
    studies, *chosen = map(int, sys.argv[1:] or [500])
    for n, (name, design) in enumerate(DESIGNS.items()):
        if n in chosen or not chosen:
            row = measure(design, studies, np.random.default_rng(n))
            print(
                f"{name}: " + ", ".join(f"{key} {value:.3f}" for key, value in row.items()),
                flush=True,
            )
