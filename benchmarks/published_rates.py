"""How often the 95% intervals of fit_rates and meta_analyze cover, and how long fit_rates takes.

Run all cases (about 8 CPU-minutes), or name some:
python benchmarks/published_rates.py alike pooling
"""

import sys
from time import process_time

import numpy as np
from scipy.stats import binomtest

import rbitlab as rb
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.priors import Priors

# Gori et al., Fig. 14: 360 traces, here as 24 participants with 15 items each.
TRUTH = {"alpha": 10**-2.5, "beta": 0.77}
PAUSES = [0, 300, 300, 300, 300, 80_000, 300, 300]
SCHEDULE = rb.Schedule.blocks(15, 10, PAUSES, tests=[1, 3, 5, 6, 8], refresh_on_failure=False)
DIFFER = {"alpha": 0.3, "beta": 0.2}
# The true spread, what fit_rates is told of it, whether it gets the SDs, and the number of studies.
CASES = {
    "alike": ({}, {}, False, 1000),
    "alike-unknown": ({}, None, False, 400),
    "differ-ignored": (DIFFER, {}, False, 100),
    "differ-given": (DIFFER, DIFFER, False, 80),
    "differ-unknown": (DIFFER, None, False, 400),
    "differ-sds": (DIFFER, None, True, 60),
}


def share(hits):
    low, high = binomtest(int(np.sum(hits)), len(hits)).proportion_ci(method="wilson")
    return f"{np.mean(hits):.1%} ({low:.0%} to {high:.0%})"


def rates_case(name, true_spread, spread, with_sds, runs):
    rng = np.random.default_rng(14)
    truth = np.array([-2.5, 0.77])
    limits = []
    seconds = []
    flagged = 0
    for _ in range(runs):
        trials = rb.simulate(rb.EF, TRUTH, SCHEDULE, 24, true_spread, rng=rng).dropna()
        each = trials.groupby(["participant", "block"])["correct"].mean().unstack()
        sds = each.std().round(2) if with_sds else None
        start = process_time()
        posterior = rb.fit_rates(rb.EF, each.mean().round(2), SCHEDULE, 24, spread, rng, sds=sds)
        limits.append(posterior.summary(scale="display")[["low", "high"]].to_numpy().T)
        seconds.append(process_time() - start)
        flagged += bool(posterior.problems)
    low, high = np.moveaxis(limits, 1, 0)
    print(
        f"{name}: {runs} studies, {flagged} with a problem, median {np.median(seconds):.2f} CPU-s"
    )
    for i, param in enumerate(rb.EF.params):
        covered = (low[:, i] < truth[i]) & (truth[i] < high[:, i])
        print(
            f"  {param.label} covered {share(covered)}, "
            f"median width {np.median((high - low)[:, i]):.3f}",
            flush=True,
        )


def models(runs=40):
    """With truths drawn from the prior, a correct posterior covers 95% of them."""
    rng = np.random.default_rng(14)
    schedule = SCHEDULE.with_refresh(True)
    for model in CATALOG:
        priors = Priors.of(model.params)
        covered = []
        for theta in np.transpose(priors.theta(priors.sample(runs, rng))):
            trials = rb.simulate(model, model.to_natural(theta), schedule, 24, rng=rng).dropna()
            rates = trials.groupby("block")["correct"].mean().round(2)
            summary = rb.fit_rates(model, rates, schedule, 24, {}, rng).summary(scale="fitting")
            covered += list((summary["low"] < theta) & (theta < summary["high"]))
        print(f"{model.name}: {sum(covered)} of {len(covered)} intervals covered", flush=True)


def pooling(runs=1000):
    """Standard errors of 0.05 to 0.15, and an SD of 0.2 between studies."""
    rng = np.random.default_rng(14)
    for count in (2, 3, 5, 10):
        ours = []
        normal = []
        for se in rng.uniform(0.05, 0.15, (runs, count)):
            result = rb.meta_analyze(list(zip(rng.normal(0, np.hypot(se, 0.2)), se, strict=True)))
            pooled = result.summary().loc["Pooled"]
            ours.append(pooled["low"] < 0 < pooled["high"])
            normal.append(abs(result.estimate) < 1.96 * result.se)
        print(f"{count} studies: covered {share(ours)}; with a normal interval {share(normal)}")


if __name__ == "__main__":
    for case in sys.argv[1:] or [*CASES, "models", "pooling"]:
        if case in CASES:
            rates_case(case, *CASES[case])
        else:
            {"models": models, "pooling": pooling}[case]()
