import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from scipy.stats import chi2

import rbitlab as rb
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.pooled import fit_pooled
from rbitlab.memory.catalog import CATALOG
from rbitlab.study.simulation import play

TRUTH = {"alpha": 0.01, "beta": 0.4}
PLAN = rb.Schedule.from_times([0, 60, 200, 260, 900, 1500], items=20)


@pytest.fixture(scope="module")
def trials():
    return rb.simulate(rb.EF, TRUTH, PLAN, 4, rng=1)


def ef_loglik(frame, log10_alpha, log_retained):
    hazard = 10**log10_alpha * np.exp(log_retained * frame["k"]) * frame["dt"]
    return np.where(frame["correct"], -hazard, np.log(-np.expm1(-hazard))).sum()


def test_ef_with_a_covariate_matches_statsmodels(trials, with_history):
    trials = trials.assign(age=trials["participant"].str[1:].astype(float))
    frame = with_history(trials)
    design = np.column_stack(
        [np.full(len(frame), np.log(10)), frame["k"], np.log(10) * (frame["age"] - 2.5)]
    )
    family = sm.families.Binomial(sm.families.links.CLogLog())
    oracle = sm.GLM(1 - frame["correct"], design, family, offset=np.log(frame["dt"])).fit(
        method="newton"
    )
    fit = rb.fit(rb.EF, trials, pooled=True, covariates={"alpha": "age"})
    assert fit.x == pytest.approx(oracle.params.to_numpy(), abs=1e-5)
    assert fit.x_covariance == pytest.approx(oracle.cov_params().to_numpy(), rel=1e-4)
    assert (fit.loglik, fit.n) == (pytest.approx(oracle.llf), len(frame))


def test_reference_fit_of_the_clean_file(shared):
    fit = rb.fit(rb.EF, rb.read_trials(shared / "inputs/clean.csv"), pooled=True)
    summary = fit.summary(scale="display")
    assert summary["estimate"].tolist() == pytest.approx([-2.298718, 0.411651], abs=2e-6)
    assert summary["se"].tolist() == pytest.approx([0.067614, 0.035879], abs=1e-6)
    assert (fit.n, fit.loglik) == (320, pytest.approx(-217.67261, abs=1e-5))


@pytest.mark.parametrize(
    ("model", "estimates", "loglik"),
    [
        (rb.EF, [-4.315961, 0.115012], -95_717.363),
        (rb.Weibull, [-0.503156, 0.068348, 0.117934], -30_707.508),
    ],
)
def test_reference_fits_of_real_data(shared, model, estimates, loglik):
    fit = rb.fit(model, pd.read_csv(shared / "data/lkt.csv"), pooled=True)
    assert fit.summary(scale="display")["estimate"].tolist() == pytest.approx(estimates, abs=2e-6)
    assert (fit.n, fit.loglik) == (47_294, pytest.approx(loglik, abs=1e-3))
    assert [problem.kind for problem in fit.problems] == ["worse than a constant"] * (
        model is rb.EF
    )


@given(st.floats(-3, 7.5), st.floats(0, 3), st.integers(0, 1000))
def test_converges_from_a_millisecond_to_a_year(log_delay, decades, seed):
    rng = np.random.default_rng(seed)
    delay = 10 ** np.clip(log_delay + rng.uniform(-decades, decades, (40, 3)), -2.9, 7.5)
    times = np.column_stack([np.zeros(40), delay.cumsum(1)])
    trials = pd.DataFrame(
        {
            "item": np.repeat(range(40), 4),
            "time_s": times.ravel(),
            "correct": rng.integers(0, 2, 160),
        }
    )
    fit = rb.fit(rb.EF, trials, pooled=True)
    frame = {
        "k": np.arange(3),
        "dt": np.diff(times),
        "correct": trials["correct"].to_numpy().reshape(40, 4)[:, 1:],
    }
    polished = minimize(lambda x: -ef_loglik(frame, *x), fit.x, method="Nelder-Mead")
    assert fit.loglik == pytest.approx(-polished.fun, abs=1e-5)


@pytest.mark.parametrize("model", CATALOG, ids=repr)
def test_a_batch_equals_its_runs_one_by_one(model):
    history, outcomes = play(
        model,
        model.to_fitting(model.defaults),
        PLAN.with_refresh(False),
        3,
        np.random.default_rng(2),
    )
    batch = fit_pooled(Likelihood.of(model, history, outcomes))
    alone = [
        fit_pooled(Likelihood.of(model, history.take(run), outcomes[run])).loglik[0]
        for run in range(3)
    ]
    assert batch.loglik == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("model", CATALOG, ids=repr)
def test_every_model_recovers_its_parameters(model):
    truth = model.defaults | ({"alpha": 0.05} if "gamma" in model.names else {})
    schedules = [
        [0, 5, 10, 15, 900, 90_000],
        [0, 300, 600, 605, 4000, 4060],
        [0, 40, 2000, 2010, 2100, 9000],
    ]
    plans = [rb.Schedule.from_times(times, items=2000) for times in schedules]
    trials = pd.concat(
        [rb.simulate(model, truth, plan, condition=str(n), rng=n) for n, plan in enumerate(plans)]
    )
    fit = rb.fit(model, trials, pooled=True)
    error = fit.x - model.to_fitting(truth)
    assert not fit.problems
    assert chi2.sf(error @ np.linalg.solve(fit.x_covariance, error), len(error)) > 0.001


def test_profile_limits_are_where_the_profile_has_fallen(trials, with_history):
    fit, frame = rb.fit(rb.EF, trials, pooled=True), with_history(trials)
    for limit in fit.summary(method="profile").loc["alpha", ["low", "high"]]:
        best = minimize_scalar(
            lambda x, limit=limit: -ef_loglik(frame, np.log10(limit), x), bracket=(-1, 0)
        )
        assert 2 * (fit.loglik + best.fun) == pytest.approx(chi2.ppf(0.95, 1), abs=1e-3)


def test_the_ellipse_lies_at_the_chi_squared_distance(trials):
    fit = rb.fit(rb.EF, trials, pooled=True)
    offsets = fit.ellipse(scale="fitting") - fit.x[:, None]
    distances = (offsets * np.linalg.solve(fit.x_covariance, offsets)).sum(0)
    assert distances == pytest.approx(chi2.ppf(0.95, 2))


@pytest.mark.parametrize(("outcome", "side"), [(1, "from above"), (0, "from below")])
def test_no_maximum_gives_firths_estimate(trials, with_history, outcome, side):
    trials = trials.assign(correct=outcome)
    fit, frame = rb.fit(rb.EF, trials, pooled=True), with_history(trials)
    design = np.column_stack([np.ones(len(frame)), frame["k"]])

    def jeffreys(x):
        hazard = (10 ** x[0] * np.exp(x[1] * frame["k"]) * frame["dt"]).to_numpy()
        weight = hazard**2 * np.exp(-hazard) / -np.expm1(-hazard)
        return -ef_loglik(frame, *x) - np.linalg.slogdet(design.T * weight @ design)[1] / 2

    assert fit.x == pytest.approx(
        minimize(jeffreys, fit.x + 0.05, method="Nelder-Mead").x, abs=2e-3
    )
    (problem,) = (problem for problem in fit.problems if problem.parameter == "alpha")
    assert side in problem and "Firth" in problem


@pytest.mark.parametrize("model", CATALOG, ids=repr)
@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize("pooled", [True, False])
def test_uniform_answers_give_finite_estimates_and_say_so(model, trials, outcome, pooled):
    fit = rb.fit(model, trials.assign(correct=outcome), pooled=pooled)
    assert np.isfinite(fit.summary()["estimate"]).all() and fit.summary().notna().all(axis=None)
    assert "one-sided" in {problem.kind for problem in fit.problems}


@pytest.mark.parametrize("pooled", [True, False])
def test_one_test_an_item_cannot_identify_beta(pooled):
    plan = rb.Schedule.from_times([0, 10, 20, 200], items=30, tests=[3])
    fit = rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, plan, 5, rng=1), pooled=pooled)
    assert [(problem.kind, problem.parameter) for problem in fit.problems] == [
        ("not identified", "beta")
    ]
    assert fit.summary().loc["beta", ["low", "high"]].tolist() == [-np.inf, 1]


def test_an_estimate_far_from_its_plausible_range_is_named(trials):
    fit = rb.fit(rb.EF, trials.assign(time_s=trials["time_s"] * 1e9), pooled=True)
    assert [(problem.kind, problem.parameter) for problem in fit.problems] == [
        ("implausible", "alpha")
    ]
