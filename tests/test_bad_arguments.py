"""A wrong argument to a public function works or gives an InputError, but never a traceback."""

import inspect
from functools import cache

import numpy as np
import pytest

import rbitlab as rb
from rbitlab.memory.priors import Normal, Uniform
from rbitlab.planning.fisher import observed_information
from rbitlab.study.collins import collins_design, simulate_collins
from rbitlab.study.simulation import draw_people
from rbitlab.study.writing import to_csv

TRUTH = rb.EF.defaults
SCHEDULE = rb.Schedule.blocks(4, 5, [30, 60])
TRIALS = rb.simulate(rb.EF, TRUTH, SCHEDULE, rng=1)
STUDY = {"model": rb.EF, "params": TRUTH, "schedule": SCHEDULE}
RATES = {"model": rb.EF, "rates": [0.5, 0.6], "schedule": SCHEDULE, "participants": 5, "spread": {}}
POWER = STUDY | {"versus": {"alpha": 0.02}, "runs": 1000, "sizes": [5]}
OPTIMIZE = {"model": rb.EF, "params": TRUTH, "exposures": 2, "duration": 100}
PLAN = {
    "schedule": SCHEDULE,
    "model": "EF",
    "conditions": {"A": TRUTH, "B": TRUTH},
    "participants": 5,
}
SLIPS = [
    "EF",
    None,
    -1,
    0.3,
    np.nan,
    [0, 60, 600],
    ["a"],
    {},
    {"alpha": "a"},
    {"alpha": [0.1, 0.2]},
]


@cache
def results():
    return {
        "posterior": rb.posterior(rb.EF, TRIALS, 1, draws=100),
        "factor": rb.bayes_factor(rb.EF, rb.EF, TRIALS, rng=1, widths=[2], draws=100),
        "rates": rb.fit_rates(**RATES, rng=1),
        "meta": rb.meta_analyze([(1, 1), (2, 1)]),
        "information": rb.information(**STUDY),
        "coverage": rb.coverage(**STUDY, runs=3, rng=1),
        "power": rb.power(**POWER, rng=1),
    }


FUNCTIONS = [
    (rb.Param, {"name": "x", "default": 0.5}),
    (rb.Model, {"name": "Mine", "recall": rb.EF.recall}),
    (rb.pavlik_anderson, {}),
    (rb.EF.predict, {"params": TRUTH, "times": [0, 60]}),
    (rb.EF.curve, {"params": TRUTH, "times": [0, 60], "at": [90]}),
    (rb.PPE.with_rt, {}),
    (rb.EF.with_chance, {"chance": 0.25}),
    (Normal, {"center": 0, "sd": 1}),
    (Uniform, {"low": 0, "high": 1}),
    (rb.Schedule, {"item": [0, 0], "time": [0, 9], "scored": [0, 1], "block": [0, 1]}),
    (rb.Schedule.blocks, {"items": 2, "trial_time": 5, "pauses": [60]}),
    (rb.Schedule.from_times, {"times": [0, 60]}),
    (rb.Schedule.evenly_spaced, {"exposures": 3, "gap": 60}),
    (rb.Schedule.constant_recall, {"model": rb.EF, "params": TRUTH, "recall": 0.5, "exposures": 2}),
    (rb.Schedule.iid, {"trials": 5}),
    (SCHEDULE.with_refresh, {"on_failure": False}),
    (rb.simulate, STUDY),
    (draw_people, {"model": rb.EF, "count": 2}),
    (collins_design, {}),
    (simulate_collins, {"model": rb.EF, "params": TRUTH, "items": 1}),
    (to_csv, {"frame": TRIALS}),
    (rb.information, STUDY),
    (observed_information, STUDY | {"runs": 2}),
    (rb.coverage, STUDY | {"runs": 2}),
    (rb.recovery, {"model": rb.EF, "grid": TRUTH | {"beta": [0.2, 0.4]}, "schedule": SCHEDULE}),
    (rb.optimize_schedule, OPTIMIZE),
    (rb.power, POWER),
    (rb.Plan, PLAN),
    (rb.Plan.from_json, {"text": rb.Plan(**PLAN).to_json()}),
    (rb.posterior, {"model": rb.EF, "trials": TRIALS, "draws": 100}),
    (
        rb.bayes_factor,
        {"first": rb.EF, "second": rb.EF, "trials": TRIALS, "widths": [2], "draws": 100},
    ),
    (rb.fit_rates, RATES),
    (rb.meta_analyze, {"studies": [(-2, 0.1), (-3, 0.1)], "model": rb.EF}),
]
METHODS = [
    ("posterior", "summary", {}),
    ("posterior", "update", {"trials": TRIALS}),
    ("posterior", "predict", {"trials": TRIALS}),
    ("posterior", "agreement", {"trials": TRIALS, "by": "item"}),
    ("factor", "at", {}),
    ("factor", "verdict", {}),
    ("rates", "summary", {}),
    ("rates", "draws", {}),
    ("meta", "summary", {}),
    ("information", "matrix", {}),
    ("information", "standard_errors", {}),
    ("coverage", "summary", {}),
    ("coverage", "estimates", {}),
    ("power", "summary", {}),
]


def tracebacks(function, sound):
    """Each slip in each argument that gives any error but an InputError."""
    function(**sound)
    found = []
    signature = inspect.signature(function.__init__ if function is rb.Param else function)
    for argument in signature.parameters.keys() - {"self"}:
        for slip in SLIPS:
            try:
                function(**sound | {argument: slip})
            except rb.InputError:
                pass
            except Exception as error:
                found.append(f"{argument}={slip!r}: {error!r}")
    return found


@pytest.mark.parametrize("function, sound", FUNCTIONS, ids=[f.__name__ for f, _ in FUNCTIONS])
def test_no_slip_in_a_function_gives_a_traceback(function, sound):
    assert tracebacks(function, sound) == []


@pytest.mark.parametrize("result, method, sound", METHODS)
def test_no_slip_in_a_method_gives_a_traceback(result, method, sound):
    assert tracebacks(getattr(results()[result], method), sound) == []


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: rb.simulate("EF", TRUTH, SCHEDULE), "such as rb.EF.*not 'EF'"),
        (lambda: rb.recovery(rb.EF, {}, SCHEDULE), "needs a value for alpha, beta"),
        (lambda: rb.recovery(rb.EF, TRUTH, SCHEDULE), "list of values"),
        (lambda: rb.simulate(**STUDY, spread=0.3), "spread as .* such as {'alpha': 0.3}"),
        (lambda: rb.simulate(**STUDY, item_spread=0.3), "item_spread as"),
        (lambda: rb.optimize_schedule(rb.EF, TRUTH, duration="1h"), "duration .* 3600 for an hour"),
        (lambda: rb.simulate(**STUDY, rng=-1), "rng must be a seed"),
        (lambda: rb.simulate(rb.EF, TRUTH, [0, 60, 600]), "rb.Schedule.from_times"),
        (lambda: rb.information(rb.EF, TRUTH, [0, 60, 600]), "rb.Schedule.from_times"),
        (lambda: rb.simulate(**STUDY, chance=4), "0.25 for four choices"),
        (lambda: rb.simulate(**STUDY, chance="floor"), "one number here"),
        (lambda: rb.power(**POWER, within="no"), "within must be True or False"),
        (lambda: rb.Plan(**PLAN, chance={"A": 0.25, "C": 0.5}), "names: A and B"),
    ],
)
def test_the_error_names_the_cause_and_the_remedy(call, words):
    with pytest.raises(rb.InputError, match=words):
        call()
