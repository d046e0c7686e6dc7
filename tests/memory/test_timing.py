"""Response-time likelihoods against scipy.stats, and their derivatives against differences."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import rbitlab as rb
from rbitlab.inference.likelihood import Likelihood
from rbitlab.memory.priors import LogNormal, Normal, Priors, Uniform, hdi
from rbitlab.study.collins import SCHEDULES, collins_design, simulate_collins
from rbitlab.study.trials import Table

DISTRIBUTIONS = {
    "gamma": lambda mean: stats.gamma(10, scale=mean / 10),
    "lognormal": lambda mean: stats.lognorm(0.33, scale=mean * np.exp(-(0.33**2) / 2)),
    "weibull": lambda mean: stats.weibull_min(3, scale=mean / special.gamma(4 / 3)),
}
TIMES = [0, 8, 30, 100, 400, 900, 5000, 5010, 5100]
# In time, late and unknown, as successes and as failures.
CORRECT, RT = (
    np.array([1, 0, 1, 0, 1, 0, 1, 1.0]),
    np.array([1.2, 2.1, 3.4, 3, np.nan, np.nan, -1, 0.8]),
)
each_family = pytest.mark.parametrize("family", DISTRIBUTIONS)


def table():
    return Table.of(
        pd.DataFrame({"item": "x", "time_s": TIMES, "correct": [None, *CORRECT], "rt_s": [5, *RT]})
    )


def by_hand(family, deadline, failures, accuracy):
    recall = rb.PA.predict(rb.PA.defaults, TIMES)
    means, total = 1.5 * np.exp(-(special.logit(recall) * 0.255 - 0.704)), 0
    for p, mean, correct, rt in zip(recall, means, CORRECT, RT, strict=True):
        time = DISTRIBUTIONS[family](mean)
        in_time, late = time.cdf(deadline), rt >= deadline
        if late and failures:
            chance = 1 - in_time
        elif 0 < rt < deadline and (correct or failures):
            chance = time.pdf(rt) * (
                (p if correct else 1 - p) if accuracy else 1 if failures else 1 / in_time
            )
        else:
            chance = (p * in_time if correct and not late else 1 - p * in_time) if accuracy else 1
        total += np.log(chance)
    return total


@each_family
def test_likelihood_and_gradient(family):
    for deadline, failures, accuracy in product((np.inf, 3), (False, True), (False, True)):
        model = rb.PA.with_rt(family, deadline, failures, accuracy)
        likelihood = Likelihood.of_table(model, table())
        x = likelihood.center
        value, gradient, curvature = likelihood(x)
        assert value == pytest.approx(by_hand(family, deadline, failures, accuracy), rel=1e-9)
        steps = 1e-6 * np.eye(len(x))
        assert_allclose(
            gradient,
            (likelihood.loglik(x + steps) - likelihood.loglik(x - steps)) / 2e-6,
            1e-5,
            1e-6,
        )
        assert np.linalg.eigvalsh(curvature)[0] > -1e-9


@each_family
def test_simulated_times_and_their_means(family):
    model, plan = rb.PA.with_rt(family, deadline=4), rb.Schedule.from_times([0, 100], items=4000)
    tests = rb.simulate(model, model.defaults, plan, rng=1).dropna()
    time, p = DISTRIBUTIONS[family](1.5 * 100**0.177), rb.PA.predict(rb.PA.defaults, [0, 100])[0]
    early = tests.query("rt_s < 4")
    assert stats.kstest(early.rt_s, lambda t: time.cdf(t) / time.cdf(4)).pvalue > 0.001
    assert tests.rt_s.max() == 4 and not tests.query("rt_s == 4").correct.any()
    assert stats.binomtest(int(tests.correct.sum()), 4000, p * time.cdf(4)).pvalue > 0.001
    theta = model.to_fitting(model.defaults)
    values = model.values(theta, plan.traces().history().take(slice(1)))
    assert_allclose(
        model.timing.mean_time(theta, values, False), time.expect(ub=4, conditional=True), 1e-6
    )
    assert_allclose(
        model.timing.mean_time(theta, values, True), integrate.quad(time.sf, 0, 4)[0], 1e-6
    )


def test_intercept_and_slower_time_between_sessions():
    model = rb.pavlik_anderson(intercept=True, slow_rest=True)
    overnight = model.predict(rb.PA.defaults | {"h": 0.01}, [0, 20, 40_020, 40_050])
    assert_allclose(overnight, rb.PA.predict(rb.PA.defaults, [0, 20, 420, 450]))
    timed, history = model.with_rt(), rb.Schedule.from_times([0, 100]).traces().history()
    assert_allclose(
        np.exp(timed.values(timed.to_fitting(timed.defaults), history)[1]), 0.5 + 1.5 * 100**0.177
    )


def test_only_timed_use_has_times():
    plan = rb.Schedule.from_times([0, 10, 100], items=50, refresh_on_failure=False)
    assert rb.PPE.names == ["a", "b", "m", "s", "tau"]
    assert "rt_s" not in rb.simulate(rb.PPE, rb.PPE.defaults, plan)
    trials = rb.simulate(rb.PPE, rb.PPE.with_rt().defaults, plan, rng=1)
    assert (trials.rt_s > 0).sum() == 100 and (trials.exposure == (trials.correct != 0)).all()


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: rb.EF.with_rt(), "declares no response time"),
        (lambda: rb.PA.with_rt("normal"), "gamma, lognormal, weibull"),
        (lambda: rb.PA.with_rt(deadline=0), "positive number of seconds"),
        (lambda: rb.fit(rb.PA.with_rt(deadline=0.006), table()), "No trial has a usable rt_s"),
        (lambda: rb.fit(rb.PA.with_rt(), table().frame.eval("rt_s = rt_s * 1000")), "milliseconds"),
        (lambda: rb.fit(rb.PA.with_rt(), table().frame.drop(columns="rt_s")), "no column 'rt_s'"),
        (
            lambda: rb.information(rb.PA.with_rt(), rb.PA.with_rt().defaults, collins_design()),
            "accuracy alone",
        ),
        (lambda: Priors.of(rb.PA.params, {"s": Uniform(-1, 1)}), "cannot be the prior of s"),
        (lambda: Priors.of(rb.PA.params, {"z": Normal(0, 1)}), "a, c, s, tau"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(rb.InputError, match=words):
        call()


@pytest.mark.parametrize(
    "prior, known",
    [(Uniform(0.1, 2), stats.uniform(0.1, 1.9)), (LogNormal(3, 0.5), stats.lognorm(0.5, scale=3))],
)
def test_a_prior_draws_from_its_density(prior, known):
    param, z = rb.PA["s"], np.linspace(-3, 3, 601)
    drawn = param.to_natural(prior.theta(prior.sample(5000, np.random.default_rng(1)), param))
    assert stats.kstest(drawn, known.cdf).pvalue > 0.001
    value = param.to_natural(prior.theta(z, param))
    assert_allclose(
        np.exp(prior.log_density(z))[1:-1], (known.pdf(value) * np.gradient(value, z))[1:-1], 1e-3
    )


@given(st.floats(0.01, 100))
def test_a_widened_uniform_keeps_its_sign_and_bounds(factor):
    wide = Uniform(0.1, 0.5).widened(factor, rb.EF["beta"])
    assert 0 <= wide.low < 0.3 < wide.high <= 1
    assert wide.high - wide.low == pytest.approx(min(0.4 * factor, 1))


def test_hdi_of_a_skewed_distribution():
    assert_allclose(
        hdi(stats.expon.ppf(np.linspace(0, 1, 10_000, endpoint=False))), [0, np.log(20)], atol=0.01
    )


def test_the_collins_design():
    trials = simulate_collins(rb.PA, rb.PA.defaults, rng=1)
    assert len(trials) == 51 * 22 and set(trials.query("day == 3").presentation) == {21, 22}
    for name, own in trials.groupby("schedule"):
        assert list(np.bincount(own.block, minlength=11) / 3) == SCHEDULES[name]
    assert list(trials.groupby("block").time_s.min()[[0, 1, 4, 5, 10]] / 3600) == [0, 4, 12, 24, 48]


def test_the_schedules_are_the_papers(shared):
    published = np.loadtxt(
        shared / "data/collins_schedules.csv", int, delimiter=",", skiprows=1, usecols=range(1, 12)
    )
    assert published.tolist() == list(SCHEDULES.values())
