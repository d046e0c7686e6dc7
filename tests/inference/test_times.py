"""Fits to response times."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sympy import exp

import rbitlab as rb
from rbitlab.memory.symbols import dt, k
from rbitlab.study.collins import simulate_collins


def test_gamma_times_agree_with_a_glm():
    level, gain, slowing = rb.Param("level", 0.5), rb.Param("gain", -0.1), rb.Param("slowing", 0.1)
    own = rb.Model("Own", rb.EF.recall, rt=exp(level + gain * k) * dt**slowing)
    plan = rb.Schedule.from_times([0, 10, 200, 230, 900], items=100)
    trials = rb.simulate(own, own.with_rt().defaults, plan, rng=1)
    fit = rb.fit(own.with_rt(), trials, pooled=True)
    tests = trials.assign(delay=np.log(trials.groupby("item").time_s.diff())).query("correct == 1")
    design = np.column_stack([np.ones(len(tests)), tests.block - 1, tests.delay])
    glm = sm.GLM(tests.rt_s, design, sm.families.Gamma(sm.families.links.Log())).fit(
        scale=1 / fit.params["K"]
    )
    assert_allclose(fit.x[2:5], glm.params, atol=1e-5)
    assert_allclose(fit.summary().se.iloc[2:5], glm.bse, 0.03)
    assert fit.loglik == pytest.approx(glm.llf + rb.fit(rb.EF, trials, pooled=True).loglik)
    assert_allclose(rb.fit(own.with_rt(accuracy=False), trials, True).x, fit.x[2:], atol=1e-5)


def test_a_deadline_leaves_no_bias_and_honest_errors():
    model = rb.PA.with_rt("lognormal", deadline=2.5)
    trials = simulate_collins(model, model.defaults, rng=1, participants=4)
    fit = rb.fit(model, trials, pooled=True)
    wald = fit.summary(0.999)
    assert pd.Series(model.defaults).between(wald.low, wald.high).all() and not fit.problems
    # Near the peak, where the likelihood is quadratic, the two kinds of interval must agree.
    assert_allclose(
        *(fit.summary(0.5, method).eval("high - low") for method in ("wald", "profile")), 0.05
    )
    assert not fit.times.notes() and fit.times.summary().inside.between(0.9, 1).all()
    ignored = rb.fit(rb.PA.with_rt("lognormal", failures=True), trials, pooled=True).summary(0.999)
    assert not ignored.low["F"] < 1.5 < ignored.high["F"]


def test_people_differ_in_speed_and_a_wrong_family_shows():
    model = rb.PPE.with_rt("lognormal")
    trials = simulate_collins(
        model, model.defaults | {"sigma": 0.9}, 1, 1, participants=16, spread={"F": 0.4}
    )
    right, wrong = (
        rb.fit(rb.PPE.with_rt(family), trials, vary=["F"]) for family in ("lognormal", "gamma")
    )
    assert right.spread["F"] == pytest.approx(0.4, abs=0.2) and right.loglik > wrong.loglik + 50
    assert not right.times.notes() and "another distribution" in repr(wrong)


def test_the_joint_fit_of_real_data(shared):
    fit = rb.fit(rb.PPE.with_rt("lognormal"), pd.read_csv(shared / "data/lkt.csv"))
    assert fit.n == 47_294 and not fit.times.notes()
    assert not {"not converged", "one-sided", "not identified"} & {
        problem.kind for problem in fit.problems
    }
    assert fit.summary().low["f"] > 0, "stronger memories are quicker"
