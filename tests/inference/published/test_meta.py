import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

import rbitlab as rb

TRUTH = {"alpha": 10**-2.5, "beta": 0.5}


def schedule(trial_time):
    return rb.Schedule.blocks(15, trial_time, [10, 200, 200, 200, 200], tests=[1, 3, 5])


@given(st.lists(st.tuples(st.floats(-4, -1), st.floats(0.02, 0.5)), min_size=2, max_size=12))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_matches_statsmodels(studies):
    x, se = np.array(studies).T
    ours, theirs = rb.meta_analyze(studies), combine_effects(x, se**2, use_t=True)
    # statsmodels stops with Q within 1e-5 of its target. Asked for more, it can overshoot and
    # give tau = 0.
    assert (ours.estimate, ours.se) == pytest.approx(
        (theirs.mean_effect_re, theirs.sd_eff_w_re), rel=2e-5
    )
    assert ours.tau**2 == pytest.approx(theirs.tau2, abs=2e-5 * ours.se**2 * len(x))
    summary = ours.summary()
    assert summary["weight"].dropna().to_numpy() == pytest.approx(theirs.weights_rel_re, rel=2e-5)
    if ours.tau:
        assert ours.i2 == pytest.approx(theirs.i2)
    # Theirs are the t interval on the plain error, then Knapp and Hartung's. Ours is the wider.
    limits = theirs.conf_int(use_t=True)[1 if not ours.tau else 3]
    assert summary.loc["Pooled", ["low", "high"]].tolist() == pytest.approx(list(limits), abs=1e-4)


def test_equal_errors_give_the_t_interval_and_the_textbook_prediction():
    x = np.array([0.1, 0.9, 0.4, 1.6])
    summary = rb.meta_analyze([(each, 0.1) for each in x]).summary()[["low", "high"]]
    assert summary.loc["Pooled"].tolist() == pytest.approx(
        list(stats.ttest_1samp(x, 0).confidence_interval())
    )
    new = stats.t.interval(0.95, 2, x.mean(), np.sqrt(x.var(ddof=1) * 1.25 - 0.01))
    assert summary.loc["A new study"].tolist() == pytest.approx(list(new))


def test_pools_trials_rates_and_estimates():
    trials = rb.simulate(rb.EF, TRUTH, schedule(5), 12, {"alpha": 0.2}, rng=1)
    other = (
        rb.simulate(rb.EF, TRUTH, schedule(20), 12, rng=2)
        .dropna()
        .groupby("block")["correct"]
        .mean()
    )
    paper = {"rates": other.round(2), "schedule": schedule(20), "participants": 12, "spread": {}}
    result = rb.meta_analyze({"open": trials, "old": paper, "<b>": (-2.45, 0.1)}, rb.EF, rng=1)
    summary, fitted = result.summary(), rb.fit(rb.EF, trials).summary(scale="display").loc["alpha"]
    assert summary["source"].tolist()[:3] == ["trials", "rates", "estimate"]
    assert summary.loc["open"].iloc[:3].tolist() == pytest.approx(fitted.iloc[:3].tolist())
    assert summary.loc["Pooled", "low"] < -2.5 < summary.loc["Pooled", "high"]
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize("name", ["alpha", "beta"])
def test_a_mixed_fit_keeps_each_parameters_own_interval(name):
    mixed = rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, schedule(5), 6, {"alpha": 0.3}, rng=1))
    row = rb.meta_analyze([mixed, mixed], parameter=name).summary().iloc[0, :3]
    assert row.tolist() == pytest.approx(mixed.summary(scale="display").loc[name].iloc[:3].tolist())


def test_a_bounded_parameter_stays_within_its_bounds():
    pooled = rb.meta_analyze([(0.9, 0.02), (0.6, 0.08)], rb.EF, "beta").summary().loc["Pooled"]
    assert pooled["estimate"] == pytest.approx(1 - np.sqrt(0.1 * 0.4))
    assert pooled["high"] < 1


def test_a_study_that_cannot_tell_gets_no_weight():
    silent = rb.fit(
        rb.EF, rb.simulate(rb.EF, TRUTH, rb.Schedule.blocks(15, 10, [0]), 8, rng=1), pooled=True
    )
    others = [(0.5, 0.05), (0.7, 0.04)]
    result, without = (
        rb.meta_analyze([*others, silent], parameter="beta"),
        rb.meta_analyze(others, rb.EF, "beta"),
    )
    pd.testing.assert_series_equal(result.summary().loc["Pooled"], without.summary().loc["Pooled"])
    assert "Study 3: It gets no weight" in repr(result)


@pytest.mark.parametrize(
    ("studies", "message"),
    [
        ([], "two or more"),
        ([(-2, 0.1)], "two or more"),
        ([(-2, 0.1), (-2, 0)], "Study 2: .*positive standard error"),
        ([(0.003, 0.001), (0.004, 0.001)], "not its value"),
        ({"A": (-2, 0.1), "B": -2.5}, "B: Give a trial table"),
        ([{"rates": [0.5]}], "schedule and participants"),
        (rb.EF, "studies first"),
    ],
)
def test_bad_input(studies, message):
    with pytest.raises(rb.InputError, match=message):
        rb.meta_analyze(studies, rb.EF)


def test_refuses_to_mix_models_or_conditions():
    trials = pd.concat(rb.simulate(rb.EF, TRUTH, schedule(5), 4, condition=c, rng=1) for c in "AB")
    with pytest.raises(rb.InputError, match="several conditions"):
        rb.meta_analyze([rb.fit(rb.EF, trials, pooled=True), (-2, 0.1)])
    with pytest.raises(rb.InputError, match="one model"):
        rb.meta_analyze([rb.fit(rb.Weibull, trials, pooled=True), (-2, 0.1)], rb.EF)
    with pytest.raises(rb.InputError, match="which model"):
        rb.meta_analyze([trials, trials])
