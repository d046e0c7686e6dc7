"""CPU time and peak memory of every public function and command, each in a fresh process."""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from studies import DATA, TRUTH

import rbitlab as rb
from rbitlab.inference.analysis import Study, analyze
from rbitlab.memory.symbols import dt, k, survival
from rbitlab.study.collins import simulate_collins
from rbitlab.study.simulation import draw_people

PEOPLE, SPREAD = (4, 24, 240), {"alpha": 0.3, "beta": 0.15}
TIMED = rb.PPE.with_rt()
REAL = ["slimstampen.csv", "anki_reviews.csv", "omni.csv", "hopper.csv", "lkt.csv"]
# Runs a command as `python -m rbitlab` would, and then reports on its own process.
_COMMAND = """
import sys, rbitlab.cli
rbitlab.cli.main()
print(open("/proc/self/status").read(), file=sys.stderr)
"""


def irregular_schedule(rng, slowness, items=26, exposures=8):
    """With its own order, pace and pauses."""
    block = np.repeat(np.arange(exposures), items)
    item = np.concatenate([rng.permutation(items) for _ in range(exposures)])
    pauses = np.diff(block, prepend=0) * rng.lognormal(np.log(100 * 1.6**block), 0.5)
    times = np.cumsum(rng.lognormal(np.log(5 + 3 * slowness), 0.3, len(block)) + pauses)
    return rb.Schedule(item, times, block > 0, block)


def irregular_study(people, rng, items=26, exposures=8, spread=1, conditions=2, model=rb.EF):
    """Everyone has their own schedule, and each group is slower than the last."""
    tables = []
    for person in range(people):
        group = person % conditions
        plan = irregular_schedule(rng, group / (conditions - 1), items, exposures)
        if model is rb.EF:
            truth, own = TRUTH, {name: spread * sd for name, sd in SPREAD.items()}
        else:
            truth, own = model.defaults, {"tau": 0.05, "F": 0.2}
        table = rb.simulate(model, truth, plan, 1, own, chr(ord("A") + group), rng)
        tables.append(table.assign(participant=f"p{person}"))
    return pd.concat(tables, ignore_index=True)


def blocks(items, **options):
    return rb.Schedule.blocks(items, 5, [10, 200, 200, 600, 600, 3600, 200], **options)


def log_of(people, rng, **design):
    """A name and the bytes of a file, as `read_trials` takes them."""
    return "log.csv", irregular_study(people, rng, **design).to_csv(index=False).encode()


def log_within(conditions, rng, people=24):
    """Everyone does every condition, one a day, in their own order."""
    tables = []
    for person in range(people):
        learner = draw_people(rb.EF, 1, SPREAD, f"p{person}-", rng)
        for day, group in enumerate(rng.permutation(conditions)):
            plan = irregular_schedule(rng, group / (conditions - 1))
            table = rb.simulate(rb.EF, TRUTH, plan, learner, None, chr(ord("A") + group), rng)
            tables.append(table.assign(time_s=table["time_s"] + 86_400 * day))
    trials = pd.concat(tables)
    return "log.csv", trials.to_csv(index=False).encode()


def collins(people, rng):
    return simulate_collins(TIMED, TIMED.defaults, 1, rng, participants=people)


def paper(people, rng):
    plan = blocks(15, tests=[1, 3, 5, 7])
    rates = (
        rb.simulate(rb.EF, TRUTH, plan, people, SPREAD, rng=rng).groupby("block")["correct"].mean()
    )
    return rates.dropna().round(2).tolist(), plan, people


def own_model(terms):
    rates = [rb.Param(f"r{n}", 0.01) for n in range(terms)]
    model = rb.Model("Own", survival(dt * sum(rate / (1 + k) ** n for n, rate in enumerate(rates))))
    return model.predict(model.defaults, [0, 60, 600])


def plan_file(schedule):
    plan = rb.Plan(schedule, "EF", {"A": TRUTH, "B": TRUTH}, 24)
    return rb.Plan.from_json(plan.to_json()).trial_list()


def whole_analysis(log):
    from rbitlab.report.documents import as_text  # or it would count in every row's memory

    return as_text(analyze(Study.read([log])))


def with_second_factor(people, rng):
    trials = irregular_study(people, rng)
    person = pd.factorize(trials["participant"])[0]
    return trials.assign(posture=person // 2 % 2, age=rng.uniform(18, 60, people)[person])


def two_factors(trials):
    return rb.compare(trials, by="posture", covariates="age", chance=0).interaction_reason


def predictions(people, rng):
    return partial(
        rb.fit(rb.EF, irregular_study(people, rng)).predict, irregular_study(people, rng)
    )


def next_submission(answers, rng):
    """A student changes one of so many answers to a lesson, and the browser sends them all."""
    from rbitlab.serving.classroom.folder import Folder
    from rbitlab.serving.classroom.store import Store

    answer = {"lesson": "Sums", "kind": "Question", "prompt": "Why? " * 30, "text": "0.4", "at": 1}
    answer |= {"reply": "Too low.", "attempts": 1, "solved": False, "missed": [], "votes": {}}
    sent = {"format": "rbitlab-answers", "version": 1, "name": "Student 1", "named": 1}
    sent |= {"id": rng.bytes(8).hex(), "secret": rng.bytes(16).hex()}
    sent["answers"] = [answer | {"key": rng.bytes(4).hex()} for _ in range(answers)]
    store = Store(Folder(None))
    store.submit_answers(json.dumps(sent).encode())
    sent["answers"][-1] |= {"text": "0.47", "at": 2}
    return partial(store.submit_answers, json.dumps(sent).encode())


def recovery(studies):
    grid = {"alpha": np.geomspace(1e-4, 0.1, studies // 4), "beta": np.linspace(0.1, 0.9, 4)}
    return rb.recovery(rb.EF, grid, rb.Schedule.iid(1000))


class Input(NamedTuple):
    """What grows, its three sizes, and how to make an input of one size, which is not timed."""

    unit: str
    sizes: tuple[int, int, int]
    make: Callable = lambda size, _rng: size


STUDY = Input("participants", PEOPLE, irregular_study)
LOG = Input("participants", PEOPLE, log_of)
ITEMS = Input("items", (3, 15, 150))
PLAN = ITEMS._replace(make=lambda items, _: blocks(items))
COLLINS = Input("participants of 17 items", (1, 3, 30), collins)
MODELS = {name: getattr(rb, name) for name in ("EF", "Weibull", "Practice", "ACTR", "PPE", "PA")}
MODELS["pavlik_anderson(slow_rest=True)"] = rb.pavlik_anderson(slow_rest=True)
JOBS = {
    "`Model`, `Param`: declare and compile": (Input("parameters", (1, 2, 20)), own_model),
    "`Schedule`": (ITEMS, blocks),
    "`simulate`": (
        Input("participants", PEOPLE),
        lambda n: rb.simulate(rb.EF, TRUTH, blocks(26), n, SPREAD),
    ),
    "`read_trials`": (LOG, rb.read_trials),
    "`read_log`": (LOG, rb.read_log),
    "`fit`, `EF`, pooled": (STUDY, partial(rb.fit, rb.EF, pooled=True)),
    **{f"`fit`, `{name}`": (STUDY, partial(rb.fit, model)) for name, model in MODELS.items()},
    "`compare`": (STUDY, lambda trials: rb.compare(trials).reason),
    "`compare`, with `by` and a covariate": (
        Input("participants", (8, 24, 240), with_second_factor),
        two_factors,
    ),
    "`Fit.predict`": (STUDY._replace(make=predictions), lambda predict: predict()),
    "Whole default analysis, file to report": (LOG, whole_analysis),
    "Whole analysis, by items": (
        Input("items", (5, 26, 260), lambda n, rng: log_of(24, rng, items=n)),
        whole_analysis,
    ),
    "Whole analysis, by conditions": (
        Input(
            "conditions of 12 people", (2, 2, 20), lambda n, rng: log_of(12 * n, rng, conditions=n)
        ),
        whole_analysis,
    ),
    "Whole analysis, by conditions of 240 people in all": (
        Input("conditions", (2, 2, 20), lambda n, rng: log_of(240, rng, conditions=n)),
        whole_analysis,
    ),
    "Whole analysis, by conditions within participants": (
        Input("conditions of 24 people", (2, 2, 20), log_within),
        whole_analysis,
    ),
    "Whole analysis, with response times": (
        LOG._replace(make=partial(log_of, model=TIMED)),
        whole_analysis,
    ),
    "`posterior`, PPE with times": (COLLINS, partial(rb.posterior, TIMED)),
    "`bayes_factor`, PPE and P&A": (COLLINS, partial(rb.bayes_factor, rb.PPE, rb.PA)),
    "`fit_rates`": (
        Input("participants", PEOPLE, paper),
        lambda given: rb.fit_rates(rb.EF, *given),
    ),
    "`meta_analyze`": (
        Input("estimates", (2, 10, 100), lambda n, rng: [(x, 0.1) for x in rng.normal(0, 0.3, n)]),
        rb.meta_analyze,
    ),
    "`information`": (PLAN, lambda plan: rb.information(rb.EF, TRUTH, plan).total),
    "`optimize_schedule`": (ITEMS, lambda n: rb.optimize_schedule(rb.EF, TRUTH, n, 10, 240 * n)),
    "`power`": (PLAN, partial(rb.power, rb.EF, TRUTH, {"alpha": 0.005}, spread=SPREAD)),
    "`coverage`, 1,000 studies": (
        Input("trials", (100, 1000, 10_000)),
        lambda n: rb.coverage(rb.EF, TRUTH, rb.Schedule.iid(n)),
    ),
    "`recovery`": (Input("studies", (16, 256, 2560)), recovery),
    "`Plan`: save, open, list trials": (PLAN, plan_file),
    "A class takes one submission": (
        Input("answers", (5, 30, 300), next_submission),
        lambda submit: submit(),
    ),
}
ON_TRIALS = {
    "`fit`, Weibull, pooled": partial(rb.fit, rb.Weibull, pooled=True),
    "`fit`, Weibull": partial(rb.fit, rb.Weibull),
    "`fit`, P&A": partial(rb.fit, rb.PA),
}


def untimed_names():
    return set(rb.__all__) - set(re.findall(r"`(\w+)", " ".join(JOBS))) - {"InputError"}


def peak(status=None):
    """In MB. The `ru_maxrss` of a new process starts at its parent's, so it will not do."""
    return (
        int(re.search(r"VmHWM:\s*(\d+)", status or Path("/proc/self/status").read_text())[1]) / 1000
    )


def measure(calls, budget=0.3):
    """The mean CPU time of the calls that start within the budget, and the peak memory so far."""
    seconds, begun = [], time.process_time()
    for call in calls:
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
        if time.process_time() - begun > budget:
            break
    return np.mean(seconds), peak()


def at_each_size(job, seed):
    """The first call, which compiles, and then each size on fresh data."""
    ((_, sizes, make), call), rng = JOBS[job], np.random.default_rng(seed)
    first = measure([partial(call, make(sizes[0], rng))])
    return [first, *(measure(partial(call, make(size, rng)) for _ in range(20)) for size in sizes)]


def on_real(name):
    """Reading one file, and then each function of its trials, after a first call that compiles."""
    trials, costs = rb.read_trials(DATA / name), []
    for call in [
        partial(rb.read_trials, DATA / name),
        *(partial(f, trials) for f in ON_TRIALS.values()),
    ]:
        first = measure([call])
        costs.append(first if first[0] > 2 else measure([call] * 20))
    return costs


def command(*arguments):
    """From start to end, so with imports and compilation."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, "-c", _COMMAND, *arguments], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak(done.stderr)


def analyze_command(people, rng):
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "log.csv")).write_bytes(log_of(people, rng)[1])
        return command("analyze", log, "--report", log.with_suffix(".html"))


def command_into_folder(name):
    with tempfile.TemporaryDirectory() as folder:
        return command(name, folder)
