import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom, binomtest

import rbitlab as rb
from rbitlab.inference.results import share_interval
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.symbols import dt, survival
from rbitlab.study.simulation import play

TRUTH = {"alpha": 0.01, "beta": 0.4}
TIMES = [0, 60, 200, 500, 1100, 2000]


def trial_tables(model, truth, plan, runs, seed):
    """The studies that `coverage` draws from this seed, as one batch with differing histories."""
    history, hits = play(model, model.to_fitting(truth), plan, runs, np.random.default_rng(seed))
    traces, correct = history.traces, np.full(len(history.traces.time), np.nan)
    correct[history.rows] = hits
    columns = {
        "item": traces.trace,
        "time_s": traces.time,
        "correct": correct,
        "exposure": traces.exposure,
    }
    return [trials for _, trials in pd.DataFrame(columns).groupby(traces.learner)]


@pytest.mark.parametrize(
    ("model", "plan"),
    [
        (rb.EF, rb.Schedule.iid(10)),
        (rb.EF, rb.Schedule.from_times(TIMES, 10, refresh_on_failure=False)),
        (rb.Practice, rb.Schedule.from_times(TIMES, 30)),
        (rb.ACTR, rb.Schedule.iid(200, max_k=8, max_delay=100, study_time=100)),
    ],
)
def test_each_run_is_what_fit_gives(model, plan):
    result = rb.coverage(model, model.defaults, plan, runs=20, rng=1)
    for run, trials in enumerate(trial_tables(model, model.defaults, plan, 20, 1)):
        fit = rb.fit(model, trials, pooled=True)
        assert result.penalized[run] == any(problem.kind == "one-sided" for problem in fit.problems)
        for hessian, scale in [("fit", "display"), ("log", "display"), ("raw", "natural")]:
            estimate, low, high, se = fit.summary(scale=scale).to_numpy().T
            limits = (
                [low, high]
                if hessian == "fit"
                else [estimate - 1.959964 * se, estimate + 1.959964 * se]
            )
            assert np.all(
                abs(result.limits(hessian)[:, run] - limits) < 0.002 * np.ptp(limits, axis=0)
            )


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_against_the_exact_binomial_answer(level):
    """With one delay and one parameter, all possible studies can be listed and fitted exactly."""
    model, hits = rb.Model("Rate", survival(rb.EF["alpha"] * dt)), np.arange(1, 60)
    chance, p = binom.pmf(hits, 60, np.exp(-1)), hits / 60
    error, se = np.log10(-np.log(p)), np.sqrt((1 - p) / p / 60) / -np.log(p) / np.log(10)
    bias = chance @ error
    holds = abs(error) <= {0.8: 1.281552, 0.95: 1.959964}[level] * se
    exact = {"bias": bias, "sd": np.sqrt(chance @ (error - bias) ** 2), "coverage": chance @ holds}
    plan = rb.Schedule.from_times([0, 100], items=20)
    row = (
        rb.coverage(model, {"alpha": 0.01}, plan, 20_000, 1, participants=3, level=level)
        .summary()
        .iloc[0]
    )
    for name, value in exact.items():
        standard_error = (row[f"{name}_high"] - row[f"{name}_low"]) / (2 * 1.96)
        assert abs(row[name] - value) < 3.5 * standard_error


def test_the_monte_carlo_intervals_have_the_right_width():
    rows = pd.DataFrame(
        rb.coverage(rb.EF, TRUTH, rb.Schedule.iid(100), 200, seed).summary().iloc[0]
        for seed in range(100)
    )
    for name in ("bias", "sd", "coverage"):
        claimed = np.sqrt(np.mean((rows[f"{name}_high"] - rows[f"{name}_low"]) ** 2)) / (2 * 1.96)
        assert claimed == pytest.approx(rows[name].std(), rel=3.5 / np.sqrt(2 * 100))


@given(st.integers(1, 5000), st.floats(0, 1))
def test_share_interval_is_wilsons(runs, share):
    count = round(share * runs)
    assert_allclose(
        share_interval(count, runs),
        binomtest(count, runs).proportion_ci(method="wilson"),
        atol=1e-12,
    )


@pytest.mark.parametrize("model", CATALOG, ids=str)
def test_every_model_keeps_its_promise_in_a_large_study(model):
    gaps = [[3, 5, 8, 400, 20], [30, 300, 3, 3000, 10], [600, 10, 100, 5, 900], [2, 2, 2, 2, 60]]
    item, block = np.divmod(np.arange(24), 6)
    plan = rb.Schedule(item, np.cumsum(np.c_[np.zeros(4), gaps], 1).ravel(), block > 0, block)
    people = 1000 if model.uses_outcomes else 50_000  # the former are simulated trial by trial
    result = rb.coverage(model, model.defaults, plan, 200, rng=1, participants=people)
    assert np.all(abs(result.summary()["coverage"] - 0.95) < 3.5 * np.sqrt(0.95 * 0.05 / 200))
    assert not result.notes()


def test_runs_without_a_maximum_are_counted_and_kept():
    plan = rb.Schedule.from_times([0, 10, 20], items=5)
    result = rb.coverage(rb.EF, {"alpha": 1e-9, "beta": 0.4}, plan, runs=30, rng=1)
    assert list(result.summary()["no_maximum"]) == [30, 30]
    assert np.isfinite(result.summary().to_numpy(float)).all()
    assert result.summary().loc["alpha", "coverage"] == 0
    assert "30 of 30 runs had no finite maximum" in repr(result)


def test_a_parameter_that_the_schedule_cannot_identify_is_named():
    result = rb.coverage(rb.EF, TRUTH, rb.Schedule.from_times([0, 100], items=100), runs=10, rng=1)
    assert "10 of 10 runs could not identify beta" in result._repr_html_()
    assert_array_equal(result.limits()[:, 0, 1], [-np.inf, 1])


def test_recovery_crosses_the_grid_and_pairs_each_estimate_with_its_truth():
    grid = {"beta": [0.2, 0.4, 0.6], "alpha": [0.001, 0.01]}
    result = rb.recovery(rb.EF, grid, rb.Schedule.iid(30_000), rng=1)
    assert_allclose(result.truths("natural"), [[a, b] for b in grid["beta"] for a in grid["alpha"]])
    assert np.all(abs(result.x - result.x_truth) < 3.5 * result.x_error)
    assert result.correlation["beta"] == pytest.approx(
        np.corrcoef(result.truths().beta, result.estimates().beta)[0, 1]
    )
    assert list(
        rb.recovery(rb.EF, grid | {"beta": 0.4}, rb.Schedule.iid(100), rng=1).correlation.index
    ) == ["alpha"]


def test_progress_rises_to_one_and_can_cancel():
    seen, plan = [], rb.Schedule.iid(5000)
    first = rb.coverage(rb.EF, TRUTH, plan, runs=50, rng=3, progress=seen.append)
    assert len(seen) > 2 and seen == sorted(seen) and seen[-1] == 1
    assert_array_equal(first.x, rb.coverage(rb.EF, TRUTH, plan, runs=50, rng=3).x)
    with pytest.raises(ZeroDivisionError):
        rb.coverage(rb.EF, TRUTH, plan, runs=100_000, progress=lambda done: 1 / 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"runs": 1}, "runs must be"),
        ({"runs": 10**9}, "runs must be"),
        ({"participants": 10**6}, "participants must be"),
        ({"level": 95}, "level must"),
        ({"model": "EF"}, "Give a model"),
        ({"schedule": [0, 100]}, "rb.Schedule"),
        ({"params": {"alpha": -2, "beta": 0.4}}, "not its logarithm"),
        ({"params": {"alpha": [0.1, 0.2], "beta": 0.4}}, "one for each run"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(rb.InputError, match=message):
        rb.coverage(**{"model": rb.EF, "params": TRUTH, "schedule": rb.Schedule.iid(10)} | changes)


@pytest.mark.parametrize(
    ("hessian", "message"), [("bfgs", "bfgs=True"), ("exact", "must be one of")]
)
def test_a_hessian_that_is_not_there(hessian, message):
    with pytest.raises(rb.InputError, match=message):
        rb.coverage(rb.EF, TRUTH, rb.Schedule.iid(10), runs=2).summary(hessian)
