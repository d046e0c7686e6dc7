"""The studies that the error rates are measured on. Each takes a seed and returns a trial table."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import rbitlab as rb
from rbitlab.study.simulation import draw_people

DATA = Path(__file__).parents[2] / "shared" / "data"
TRUTH = {"alpha": 10**-2.5, "beta": 0.5}


def fig2_schedule(trial_time):
    return rb.Schedule.blocks(50, trial_time, [10, 200, 200, 200, 200], tests=[1, 3, 5])


def fig2(
    seed,
    sd=0.3,
    people=24,
    item_sd=0.0,
    within=False,
    model=rb.EF,
    truth=TRUTH,
    paces=(10, 5),
    gap=0.0,
    own_items=False,
):
    """Gori's Fig. 2: two paces, and the same memory but for any `gap` in log10 alpha."""
    rng = np.random.default_rng(seed)
    level = model.varying[-1] if model is rb.ACTR else "alpha"
    groups = [draw_people(model, people, {level: sd}, prefix, rng) for prefix in "ab"]
    items, tables = rng.integers(2**32, size=2), []
    for n, condition in enumerate("AB"):
        params = {**truth, level: truth[level] * 10 ** (-gap * n)}
        table = rb.simulate(
            model,
            params,
            fig2_schedule(paces[n]),
            groups[0 if within else n],
            condition=condition,
            rng=rng,
            item_spread={level: item_sd},
            item_rng=items[n * own_items],
        )
        tables.append(table.assign(item=condition + table["item"]) if own_items else table)
    return pd.concat(tables, ignore_index=True)


def fig1(seed):
    """Gori's Fig. 1: A and C on one schedule, B and C on another. A is best and C worst."""
    rng, tests = np.random.default_rng(seed), [1, 3, 5, 6, 8]
    first = rb.Schedule.blocks(15, 5, [10, 10, 10, 200, 200, 100_000, 200, 200], tests)
    second = rb.Schedule.blocks(15, 4, [0, 1000, 400, 400, 400, 86_400, 1000, 400], tests)
    arms = [("A", -1.8, first), ("C1", -1.6, first), ("B", -1.7, second), ("C2", -1.6, second)]
    tables = [
        rb.simulate(rb.EF, {"alpha": 10**a, "beta": 0.75}, plan, 100, condition=name, rng=rng)
        for name, a, plan in arms
    ]
    trials = pd.concat(tables, ignore_index=True)
    return trials.assign(condition=trials["condition"].str[0])


@cache
def lkt():
    """The real trials, with each trace's spacing: the longer of its first two gaps."""
    trials = pd.read_csv(DATA / "lkt.csv").sort_values(["participant", "item", "time_s"])
    traces = trials.groupby(["participant", "item"])
    early = traces["time_s"].diff().where(traces.cumcount() <= 2)
    spacing = early.groupby([trials["participant"], trials["item"]])
    return trials.assign(spacing=spacing.transform("max").where(spacing.transform("count") == 2))


def lkt_groups(seed, people=24):
    chosen = np.random.default_rng(seed).permutation(lkt()["participant"].unique())[: 2 * people]
    condition = lkt()["participant"].map(dict(zip(chosen, "AB" * people, strict=True)))
    return lkt().assign(condition=condition).dropna(subset="condition")


def lkt_by_spacing(seed):
    """One group keeps only its closely spaced items, and the other its widely spaced ones."""
    close, wide = lkt().drop_duplicates(["participant", "item"])["spacing"].quantile([1 / 3, 2 / 3])
    trials = lkt_groups(seed, 48)
    return trials[
        np.where(trials["condition"] == "A", trials["spacing"] <= close, trials["spacing"] >= wide)
    ]


def two_schedules(
    seed, first, second, model=rb.EF, truth=TRUTH, people=(24, 24), sd=0.15, item_sd=0.0
):
    rng, level = np.random.default_rng(seed), "tau" if model is rb.ACTR else "alpha"
    items = {"item_spread": {level: item_sd}, "item_rng": rng.integers(2**32)}
    arms = zip((first, second), people, "AB", strict=True)
    return pd.concat(
        [
            rb.simulate(model, truth, plan, n, {level: sd}, name, rng, **items)
            for plan, n, name in arms
        ]
    )


def outcomes_lost(seed):
    trials = two_schedules(seed, ALL_TESTED, ALL_TESTED, item_sd=0.4)
    lost = (trials["condition"] == "B") & (
        np.random.default_rng([seed, 1]).random(len(trials)) < 0.3
    )
    return trials.assign(correct=trials["correct"].mask(lost))


ALL_TESTED = rb.Schedule.blocks(20, 25, [10, 200, 200, 200, 200])
ACTR_TRUTH = {"d": 0.5, "s": 0.25, "tau": -2.2}
IDENTICAL = {
    "Fig. 2, participant SD 0": partial(fig2, sd=0),
    "Fig. 2, participant SD .3": fig2,
    "Fig. 2, participant SD .5": partial(fig2, sd=0.5),
    "Fig. 2, SD 0, items differ (SD .3)": partial(fig2, sd=0, item_sd=0.3),
    "Fig. 2, SD .3, items differ": partial(fig2, item_sd=0.3),
    "Fig. 2, SD .5, items differ": partial(fig2, sd=0.5, item_sd=0.3),
    "Fig. 2, 12 participants in all": partial(fig2, people=6),
    "Fig. 2, 12 participants a group": partial(fig2, people=12),
    "Fig. 2, within participants": partial(fig2, within=True),
    "Fig. 2, ACT-R is true, SD 0": partial(fig2, model=rb.ACTR, truth=ACTR_TRUTH, sd=0),
    "Fig. 2, ACT-R is true, SD .15 in tau": partial(fig2, model=rb.ACTR, truth=ACTR_TRUTH, sd=0.15),
    "Massed against spaced study, ACT-R is true": partial(
        two_schedules,
        first=rb.Schedule.from_times([0, 10, 20, 30, 330], 20, tests=[4]),
        second=rb.Schedule.from_times([0, 600, 1200, 1800, 2100], 20, tests=[4]),
        model=rb.ACTR,
        truth=ACTR_TRUTH | {"tau": -1.8},
    ),
    "Feedback against none, items differ": partial(
        two_schedules, first=ALL_TESTED, second=ALL_TESTED.with_refresh(False), sd=0.3, item_sd=0.3
    ),
    "30% of one group's outcomes lost, items differ": outcomes_lost,
    "One schedule, 5 against 40, recall 99%": partial(
        two_schedules,
        first=fig2_schedule(10),
        second=fig2_schedule(10),
        truth={"alpha": 3e-5, "beta": 0.5},
        people=(5, 40),
        sd=0.3,
    ),
    "One schedule, SD .3": partial(fig2, paces=(10, 10)),
    "One schedule, recall near 100%": partial(
        fig2, paces=(10, 10), people=8, truth={"alpha": 1e-5, "beta": 0.5}
    ),
    "One schedule, 6 a group": partial(fig2, paces=(10, 10), people=6),
    "One schedule, within participants": partial(fig2, paces=(10, 10), within=True),
    "One schedule, within, each technique its own items": partial(
        fig2, paces=(10, 10), within=True, item_sd=0.3, own_items=True
    ),
}
REAL = {"lkt.csv, random groups of 24": lkt_groups, "lkt.csv, split by spacing": lkt_by_spacing}
DIFFERENT = {"One schedule, gap .3, SD .3": partial(fig2, paces=(10, 10), gap=0.3), "Fig. 1": fig1}

VARIED = rb.Schedule.from_times([0, 30, 330, 400, 4000, 4100, 90_000], items=20)
POPULATIONS = {
    "EF, 24 people, SD .3 and .15": (
        rb.EF,
        TRUTH,
        fig2_schedule(10),
        24,
        {"alpha": 0.3, "beta": 0.15},
    ),
    "EF, 24 people, SD .5 and 0": (rb.EF, TRUTH, fig2_schedule(10), 24, {"alpha": 0.5}),
    "EF, 24 people, no spread": (rb.EF, TRUTH, fig2_schedule(10), 24, {}),
    "EF, 12 people, SD .3 and .15": (
        rb.EF,
        TRUTH,
        fig2_schedule(10),
        12,
        {"alpha": 0.3, "beta": 0.15},
    ),
    "Weibull, 24 people": (
        rb.Weibull,
        {"alpha": 0.1, "beta": 0.2, "gamma": 0.3},
        VARIED,
        24,
        {"alpha": 0.25, "beta": 0.1},
    ),
    "ACT-R, 24 people": (
        rb.ACTR,
        {"d": 0.4, "s": 0.5, "tau": -1.8},
        VARIED,
        24,
        {"d": 0.05, "tau": 0.4},
    ),
}
