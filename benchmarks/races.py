"""rbitlab beside its peers. Each race yields rows, and says whether the answers agree."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers
import posterior as against_jags
from scaling import irregular_study
from studies import DATA

import rbitlab as rb
from rbitlab.planning.fisher import root_determinant
from rbitlab.planning.recovery import simulated_batches
from rbitlab.study.collins import simulate_collins

TRUTH = {"alpha": 0.01, "beta": 0.4}
ENVIRONMENTS = Path(__file__).parents[1] / ".peers"
# pyrbit also requires PyMC and Sphinx, which none of the timed modules imports.
INSTALLS = {
    "pyrbit": [
        ["numpy<2", "scipy", "seaborn<0.13", "statsmodels<0.15", "tqdm"],
        ["--no-deps", "pyrbit==0.1.1"],
    ],
    "statsmodels": [["statsmodels"]],
}
# Each peer's package and fit, and how to get its coefficients, their covariance and the variances.
MIXED_PEERS = {
    "lme4": ("glmer", "fixef(m)", "vcov(m)", "VarCorr(m)"),
    "glmmTMB": ("glmmTMB", "fixef(m)$cond", "vcov(m)$cond", "VarCorr(m)$cond"),
}
MIXED_IN_R = """
suppressMessages(library({package})); d <- read.csv(commandArgs(TRUE)[1])
formula <- forgot ~ k + log(delay) + (k | participant) + (1 | item)
spent <- system.time({{
  m <- {}(formula, d, binomial("cloglog"))
  found <- c({}, sqrt(diag(as.matrix({}))))
}})
sd <- lapply({}, attr, "stddev")
cat(spent[1] + spent[2], found, sd$participant, sd$item, format(packageVersion("{package}")))
"""


class Absent(Exception):
    """A peer or a data file that this computer lacks."""


class Row(NamedTuple):
    job: str
    ours: float
    peer: str
    theirs: float
    target: int | None
    agreement: str
    agrees: bool


@cache
def peer(name):
    """Runs a function of peers.py in this peer's environment, which is made on first use."""
    folder = ENVIRONMENTS / name
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists():
        usable = name != "pyrbit" or sys.version_info[:2] == (3, 11)
        base = sys.executable if usable else program("python3.11")
        subprocess.run([base, "-m", "venv", folder], check=True)
        for packages in INSTALLS[name]:
            subprocess.run(
                [python, "-m", "pip", "install", "-q", *packages], check=True, stdout=sys.stderr
            )
        installed.touch()
    quiet = os.environ | {"TQDM_DISABLE": "1", "MPLBACKEND": "agg"}
    worker = subprocess.Popen(
        [python, peers.__file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=quiet
    )

    def call(function, *arguments):
        plain = [
            each.to_dict("list") if isinstance(each, pd.DataFrame) else each for each in arguments
        ]
        pickle.dump((function, plain), worker.stdin, protocol=4)
        worker.stdin.flush()
        return pickle.load(worker.stdout)

    return call


def named(name):
    return f"{name} {peer(name)('version', name)[1]}"


def program(name):
    if not shutil.which(name):
        raise Absent(f"{name} is not installed")
    return shutil.which(name)


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def each_timed(function, inputs):
    """The mean time and all the results. One more call comes first, to import and compile."""
    function(inputs[0])
    seconds, results = zip(*map(function, inputs), strict=True)
    return mean(seconds), np.array(results)


def matching(ours, theirs, least):
    """How many of [fit, estimate or error, parameter] have intervals that match to 2%."""
    share = (np.abs(ours - theirs).transpose(0, 2, 1) @ [1, 1.96] < 0.02 * 3.92 * ours[:, 1]).all(1)
    return f"{share.sum():,} of {len(share):,} fits match", share.mean() >= least


def fitted(model, trials, scale):
    seconds, summary = timed(lambda: rb.fit(model, trials, pooled=True).summary(scale=scale))
    return seconds, summary[["estimate", "se"]].to_numpy().T


def ef(rng):
    tables = [
        irregular_study(10, rng, items=20, exposures=6, spread=0).drop(columns="condition")
        for _ in range(40)
    ]
    for name, count, target, least in [("statsmodels", 40, 2, 1), ("pyrbit", 20, 200, 0.5)]:
        ours, answers = each_timed(lambda trials: fitted(rb.EF, trials, "display"), tables[:count])
        theirs, found = each_timed(
            lambda t, name=name: peer(name)("from_table", f"{name}_ef", t), tables[:count]
        )
        job = "Pooled EF fit with intervals, from a table of 1,000 trials"
        yield Row(job, ours, named(name), theirs, target, *matching(answers, found, least))


def fig4(rng):
    sizes, runs, seed = (10, 100, 1000, 10_000), 1000, rng.integers(2**62)

    def figure(size):
        result = rb.coverage(rb.EF, TRUTH, rb.Schedule.iid(size), runs, seed)
        result.summary("log")
        return result

    def first_studies(size, count):
        """The very studies that `coverage` fitted, as [study, column, trial]."""
        truths, found = np.tile(rb.EF.to_fitting(TRUTH), (runs, 1)), []
        for batch, each in simulated_batches(
            rb.EF, truths, rb.Schedule.iid(size), 1, np.random.default_rng(seed)
        ):
            columns = each.outcomes.misses, each.history.feature("k"), each.history.feature("dt")
            found += list(np.stack([column.reshape(len(batch), -1) for column in columns], 1))
            if len(found) >= count:
                break
        return np.array(found[:count])

    figure(10)
    seconds, results = zip(*(timed(figure, size) for size in sizes), strict=True)
    for name, how, options, counts, target, least in [
        ("statsmodels", "as it comes", [None, False], [200] * 4, 25, 0.98),
        ("statsmodels", "by Newton from the truth", [np.log([0.01, 0.6])], [200] * 4, 25, 0.98),
        ("pyrbit", "from the truth", [(0.01, 0.4)], [40, 40, 10, 4], 1000, 0.5),
    ]:
        peer(name)("each_study", f"{name}_ef", first_studies(100, 1), *options)
        theirs, pairs = 0, []
        for size, count, result in zip(sizes, counts, results, strict=True):
            spent, found = peer(name)(
                "each_study", f"{name}_ef", first_studies(size, count), *options
            )
            theirs += spent * runs / count
            low, high = result.limits("log")[:, :count]
            answers = np.stack([(low + high) / 2, (high - low) / 3.919928], 1)
            # Ten trials often have no maximum, and the three then stop in different places.
            if size > 10:
                pairs += list(np.stack([answers, found], 1)[~result.penalized[:count]])
        fewest_and_most = " to ".join(map(str, sorted({min(counts), max(counts)})))
        share = f"{fewest_and_most} of 1,000 studies a size"
        agreement = matching(*np.swapaxes(pairs, 0, 1), least)
        yield Row(
            "Fig. 4, whole",
            sum(seconds),
            f"{named(name)} {how}, scaled from {share}",
            theirs,
            target,
            *agreement,
        )


def actr(rng):
    plan, truth = (
        rb.Schedule.iid(1000, max_k=8, max_delay=100, study_time=100),
        {"d": 0.4, "s": 0.1, "tau": -0.5},
    )
    tables = [rb.simulate(rb.ACTR, truth, plan, rng=rng) for _ in range(8)]

    def with_pyrbit(trials):
        times = [own.to_numpy() for _, own in trials.groupby("item")["time_s"]]
        recall = trials.groupby("item")["correct"].last().tolist()
        return peer("pyrbit")("pyrbit_actr", recall, [own[-1] - own[:-1] for own in times])

    ours, answers = each_timed(lambda trials: fitted(rb.ACTR, trials, "natural"), tables)
    theirs, found = each_timed(with_pyrbit, tables)
    job = "ACT-R fit with intervals, 1,000 trials"
    yield Row(job, ours, named("pyrbit"), theirs, 30, *matching(answers, found, 0.5))


def information(rng):
    two_days = rb.Schedule.from_times(
        [0, 200, 400, 600, 800, 2000, 2200, 2400, 86_200, 86_400], items=15
    )
    plans = two_days, rb.Schedule.constant_recall(rb.EF, TRUTH, 0.2, exposures=10, items=15)

    def both(_):
        return timed(lambda: [rb.information(rb.EF, TRUTH, plan).cumulative[-1] for plan in plans])

    ours, (totals, *_) = each_timed(both, range(100))
    for lean, runs, how, target in [
        (True, 1000, "its inner sum alone", None),
        (False, 50, "`gen_hessians`, scaled from 50 of 1,000 runs", 100_000),
    ]:
        theirs, gaps, shares = 0, [], []
        for plan, total in zip(plans, totals, strict=True):
            design = plan.item.tolist(), plan.time.tolist(), [*TRUTH.values()]
            peer("pyrbit")("pyrbit_information", *design, 1, 0, lean)
            spent, found = peer("pyrbit")(
                "pyrbit_information", *design, runs, int(rng.integers(2**62)), lean
            )
            theirs += spent * 1000 / runs
            error = root_determinant(found[rng.integers(runs, size=(500, runs))].mean(1)).std()
            gaps.append(abs(root_determinant(found.mean(0)) - total) / error)
            shares.append(gaps[-1] * error / total)
        agreement = f"within {max(shares):.1%} and {max(gaps):.1f} Monte Carlo SE", max(gaps) < 4.5
        job = "Information of Fig. 10's two schedules"
        yield Row(job, ours, f"{named('pyrbit')}, {how}", theirs, target, *agreement)


def fig12(rng):
    plan = rb.Schedule.constant_recall(rb.EF, TRUTH, 0.2, exposures=10)

    def truths(gap):
        return [TRUTH | {"alpha": 10 ** (-2 + side * gap / 2)} for side in (-1, 1)]

    def cell(gap):
        seconds, table = timed(
            lambda: rb.power(
                rb.EF, *truths(gap), plan, sizes=[48], spread={}, runs=1000, rng=rng
            ).summary()
        )
        return seconds, table["power"]["Fisher"]

    def with_pyrbit(gap, runs):
        design = [[*truth.values()] for truth in truths(gap)], np.diff(plan.time).tolist(), 48
        return peer("pyrbit")("pyrbit_power", *design, runs, int(rng.integers(2**62)))

    # The paper's gap is nearly always found, so half of it is the sharper check.
    power, found = each_timed(cell, [0.1] * 5)[1].mean(), np.mean(with_pyrbit(0.1, 200)[1] < 0.05)
    agrees = abs(power - found) < 4 * np.sqrt(power * (1 - power) / 200)
    ours, theirs = each_timed(cell, [0.2] * 20)[0], with_pyrbit(0.2, 100)[0]
    job, how = (
        "Fig. 12, one cell (rbitlab: 1,000 studies)",
        f"{named('pyrbit')}, 100 studies, not scaled",
    )
    yield Row(
        job, ours, how, theirs, 300, f"power {power:.0%} and {found:.0%} at half the gap", agrees
    )


def mixed(_rng):
    if not (DATA / "lkt.csv").exists():
        raise Absent("lkt.csv is not in ../shared/data")
    trials, to_ln = pd.read_csv(DATA / "lkt.csv"), np.array([np.log(10), 1, 1])

    def fit(_):
        seconds, found = timed(rb.fit, rb.Weibull, trials)
        errors = np.sqrt(np.diag(found.x_covariance))
        spread = [*found.spread.values(), *found.item_spread.values()]
        return seconds, np.r_[found.x * to_ln, errors * to_ln, spread * to_ln[[0, 1, 0]]]

    ours, (answer, *_) = each_timed(fit, range(3))
    traces = trials.sort_values("time_s", kind="stable").groupby(["participant", "item"])["time_s"]
    table = trials.assign(
        forgot=1 - trials["correct"], k=traces.cumcount() - 1, delay=traces.diff().clip(1e-3)
    )
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.dropna(subset=["forgot", "delay"]).to_csv(file.name)
        for package, calls in MIXED_PEERS.items():
            script = MIXED_IN_R.format(*calls, package=package)
            done = subprocess.run(
                [program("Rscript"), "-e", script, file.name], capture_output=True
            )
            if done.returncode:
                raise Absent(f"R could not fit with {package}")
            *printed, version = done.stdout.decode().split()
            theirs, found = float(printed[0]), np.array(printed[1:], float)
            gap = (abs(answer - found)[:3] / found[3:6]).max()
            rest = abs(answer / found - 1)[3:].max()
            agreement = f"within {gap:.2f} SE; SEs and SDs within {rest:.0%}"
            job, agrees = "Crossed Weibull fit of `lkt.csv`", gap < 0.2 and rest < 0.1
            yield Row(job, ours, f"{package} {version}", theirs, 30, agreement, agrees)


def posterior(rng):
    program("jags")
    for model in (rb.PPE.with_rt(failures=True), rb.PA.with_rt(failures=True)):
        trials = simulate_collins(model, model.defaults, rng=rng).query("day < 3")
        rb.posterior(model, trials.query("item == 'item01'"))
        seconds, found = zip(
            *(timed(partial(rb.posterior, share=False), model, trials, rng) for _ in range(3)),
            strict=True,
        )
        names = found[0].evidence.index.get_level_values("item")
        chosen, theirs, gaps = rng.choice(len(names), 3, replace=False), [], []
        for unit in chosen:
            draws, spent = against_jags.jags(model, trials[trials["item"] == names[unit]])
            theirs.append(spent)
            gaps.append(against_jags.gaps(found[0], unit, draws).max())
        agreement = f"means within {max(gaps):.2f} posterior SD", max(gaps) < 0.35
        job, how = (
            f"Posterior for one participant, {model.name}",
            f"JAGS, scaled from 3 of {len(names)} items",
        )
        yield Row(job, median(seconds), how, mean(theirs) * len(names), 200, *agreement)


RACES = [ef, fig4, actr, information, fig12, mixed, posterior]
