"""The figures of Gori, Fruchard and Bailly (CHI 2024), at its Appendix B's and scripts' settings.

A simulated number may miss by Z standard errors, counting the paper's own where it was simulated
too. By chance, one comparison in 2,000 does.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.stats import chi2

import rbitlab as rb
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.pooled import fit_pooled
from rbitlab.inference.rates import block_tests, recall_rates
from rbitlab.memory.symbols import dt, k, survival
from rbitlab.planning.fisher import observed_information, root_determinant

Z = 3.5
TRUTH = {"alpha": 0.01, "beta": 0.4}
TWO_DAYS = rb.Schedule.from_times(
    [0, 200, 400, 600, 800, 2000, 2200, 2400, 86_200, 86_400], items=15
)
DELAYS = [161, 268, 447, 745, 1242, 2070, 3450, 5749, 9582]
LINEAR = rb.Schedule.evenly_spaced(100, 17_280)
# The scripts draw k from -1 to 8, where the appendix says 0 to 10.
SCRIPTED = rb.Model("EF", survival(rb.EF["alpha"] * (1 - rb.EF["beta"]) ** (k - 1) * dt))


def assert_shares_agree(ours, theirs, runs, their_runs=np.inf):
    theirs = np.array(theirs)
    error = np.sqrt(theirs * (1 - theirs) * (1 / runs + 1 / their_runs))
    assert np.all(np.abs(np.asarray(ours) - theirs) < Z * error), (ours, theirs)


def distance(first, second):
    """In standard errors, for each parameter."""
    return (first.x - second.x) / np.sqrt(np.diag(first.x_covariance + second.x_covariance))


def assert_recovers(fit, truth):
    gap = fit.x - rb.EF.to_fitting(truth)
    assert np.all(np.abs(gap) < Z * np.sqrt(np.diag(fit.x_covariance)))


def test_fig_1_parameters_rank_techniques_across_studies():
    one = rb.Schedule.blocks(15, 5, [10, 10, 10, 200, 200, 100_000, 200, 200], [1, 3, 5, 6, 8])
    two = rb.Schedule.blocks(15, 4, [0, 1000, 400, 400, 400, 86_400, 1000, 400], [1, 3, 5, 6, 8])
    arms = {"A": (-1.8, one), "C1": (-1.6, one), "B": (-1.7, two), "C2": (-1.6, two)}
    rng, fits, rates = np.random.default_rng(1), {}, {}
    for name, (log_alpha, plan) in arms.items():
        truth = {"alpha": 10**log_alpha, "beta": 0.75}
        trials = rb.simulate(rb.EF, truth, plan, 100, rng=rng)
        fits[name], rates[name] = (
            rb.fit(rb.EF, trials, pooled=True),
            recall_rates(trials)["recall"].to_numpy(),
        )
        delays = np.diff(plan.time[plan.item == 0])
        exact = np.exp(-truth["alpha"] * 0.25 ** np.arange(8) * delays)[[0, 2, 4, 5, 7]]
        # One trial's worth of slack, as a rate near 0 or 1 is far from normal.
        assert np.all(abs(rates[name] - exact) < Z * np.sqrt(exact * (1 - exact) / 1500) + 1 / 1500)
        assert_recovers(fits[name], truth)
    assert distance(fits["A"], fits["B"])[0] < -1.96 > distance(fits["B"], fits["C2"])[0]
    assert np.all(abs(distance(fits["C1"], fits["C2"])) < Z)
    assert rates["C2"][0] - rates["C1"][0] > Z * np.sqrt(0.5 / 1500), (
        "the same baseline scores differently"
    )


def test_fig_2_pace_distorts_rates_and_not_parameters():
    truth, rng = {"alpha": 10**-2.5, "beta": 0.5}, np.random.default_rng(1)
    groups = []
    for name, pace, rates in [("A", 10, [0.199, 0.575, 0.871]), ("B", 5, [0.439, 0.701, 0.915])]:
        plan = rb.Schedule.blocks(50, pace, [10, 200, 200, 200, 200], [1, 3, 5])
        assert_allclose(rb.EF.predict(truth, plan.time[plan.item == 0])[::2], rates, atol=5e-4)
        groups.append(rb.simulate(rb.EF, truth, plan, 24, condition=name, rng=rng))
        assert_shares_agree(recall_rates(groups[-1])["recall"], rates, 24 * 50)
        assert_recovers(rb.fit(rb.EF, groups[-1], pooled=True), truth)
    assert (block_tests(pd.concat(groups))["p_value"][:2] < 0.001).all()


def test_fig_3_correlations_are_within_the_range_of_the_papers_procedure():
    """Its script gives every truth the same random numbers and bounds the estimates, so each
    correlation is one draw. That lies within the range of 40 of ours with probability 39/41."""
    grid = np.reshape(np.meshgrid(np.linspace(-5, -1, 16), np.linspace(0.05, 0.95, 16)), (2, -1))
    theta = SCRIPTED.to_fitting({"alpha": 10 ** grid[0, :, None], "beta": grid[1, :, None]})
    rng, correlations = np.random.default_rng(1), []
    for _ in range(40):
        history = rb.Schedule.iid(1000, max_k=9).draw(1, rng).take(0)
        hits = 1.0 * (rng.random(1000) < SCRIPTED.probability(theta, history))
        x = fit_pooled(Likelihood.of(SCRIPTED, history, hits)).x.T
        estimates = x[0].clip(-5, -1), (1 - np.exp(x[1])).clip(0, 0.99)
        correlations.append([np.corrcoef(pair)[0, 1] for pair in zip(grid, estimates, strict=True)])
    published, rounding = np.array([0.997, 0.992]), 0.0005
    assert np.all(np.min(correlations, 0) < published + rounding)
    assert np.all(np.max(correlations, 0) > published - rounding)


@pytest.mark.parametrize(
    ("tests", "published"),
    [(100, [0.964, 0.949]), (1000, [0.952, 0.944]), (10_000, [0.956, 0.954])],
)
def test_fig_4_log_hessian(tests, published):
    plan = rb.Schedule.iid(tests, max_k=9)
    summary = rb.coverage(SCRIPTED, TRUTH, plan, runs=1000, rng=1).summary("log")
    assert_shares_agree(summary["coverage"], published, 1000, 1000)
    assert summary["failed"].sum() == 0
    if tests >= 1000:  # the SD reaches the Cramér-Rao bound
        bound = list(rb.information(SCRIPTED, TRUTH, plan).standard_errors().values())
        assert_allclose(summary["sd"], bound, rtol=Z / np.sqrt(2 * 1000))


def test_fig_4_raw_hessian_and_dropped_fits_at_ten_tests():
    result = rb.coverage(SCRIPTED, TRUTH, rb.Schedule.iid(10, max_k=9), runs=1000, rng=1)
    alpha, beta = result.estimates("natural").to_numpy().T
    kept = ~result.penalized & (alpha > 1e-5) & (alpha < 0.1) & (beta > 0)
    assert_shares_agree(1 - kept.mean(), 0.519, 1000, 1000)
    assert_shares_agree(result.covered("raw")["alpha"][kept].mean(), 0.79, kept.sum(), 481)


@pytest.mark.slow
def test_fig_4_bfgs_covers_too_rarely_however_large_the_study():
    """The paper's 0.90 and 0.84 at 1,000 tests rest on rounding errors and on a slip, so only the
    finding can be reproduced: on the same runs, BFGS misses and the analytic Hessian does not."""
    result = rb.coverage(rb.EF, TRUTH, rb.Schedule.iid(10_000), runs=200, rng=1, bfgs=True)
    bfgs, analytic = (result.covered(hessian)["beta"] for hessian in ("bfgs", "raw"))
    lost, gained = (analytic & ~bfgs).sum(), (bfgs & ~analytic).sum()
    assert lost - gained > Z * np.sqrt(lost + gained)


def test_fig_7_iid_information_grows_in_a_straight_line():
    plan = rb.Schedule.iid(150)
    assert_allclose(
        rb.information(rb.EF, TRUTH, plan).cumulative, 15_230 * np.arange(1, 151) / 150, rtol=5e-4
    )
    matrices = observed_information(rb.EF, TRUTH, plan, 1000, rng=1).sum(1)
    by_batch = root_determinant(matrices.reshape(50, 20, 2, 2).mean(1))
    assert abs(root_determinant(matrices.mean(0)) - 15_230) < Z * by_batch.std(ddof=1) / np.sqrt(50)


def test_fig_8_equal_gaps_inform_only_while_recall_is_in_doubt():
    rows = rb.information(rb.EF, TRUTH, LINEAR).by_trial
    assert_allclose(rows["recall"], np.exp(-0.01 * 0.6 ** np.arange(99) * 17_280), atol=1e-12)
    share = rows["cumulative"] / rows["cumulative"].iloc[-1]
    assert share[9] < 0.05 and share[25] > 0.99


@pytest.mark.parametrize("alpha", [0.01, 0.001])
def test_fig_9_the_best_recall_does_not_depend_on_alpha(alpha):
    def loss(recall):
        delays = -np.log(recall) / (alpha * 0.6 ** np.arange(11))
        return -rb.information(
            rb.EF, TRUTH | {"alpha": alpha}, rb.Schedule.from_times(np.cumsum([0, *delays]))
        ).total

    assert minimize_scalar(loss, bounds=(0.02, 0.9)).x == pytest.approx(0.2032, abs=5e-5)


def test_fig_10_holding_recall_at_a_fifth_nearly_triples_the_information():
    held = rb.Schedule.constant_recall(rb.EF, TRUTH, 0.2, exposures=10, items=15)
    assert_allclose(np.diff(held.time[held.item == 0]), DELAYS, atol=1)
    totals = [rb.information(rb.EF, TRUTH, plan).total for plan in (TWO_DAYS, held)]
    assert_allclose(totals, [13_533, 37_621], atol=0.5)


@pytest.mark.parametrize(
    "plan",
    [TWO_DAYS, rb.Schedule.from_times(np.cumsum([0, *DELAYS]), 15), LINEAR, rb.Schedule.iid(150)],
    ids=["two days", "constant recall", "linear", "iid"],
)
@pytest.mark.parametrize("wanted", [2.5e5, 1e6])
def test_fig_11_information_sets_the_scatter_whatever_the_schedule(plan, wanted):
    information, runs = rb.information(rb.EF, TRUTH, plan), 500
    people = round(wanted / information.total)
    estimates = rb.coverage(rb.EF, TRUTH, plan, runs, rng=1, participants=people).estimates()
    assert_allclose(
        estimates.std(),
        list(information.standard_errors(people).values()),
        rtol=Z / np.sqrt(2 * runs),
    )
    # For two normal variables, twice the root determinant of their scatter is chi-squared (Wilks).
    area = np.sqrt(np.linalg.det(estimates.cov())) * TRUTH["alpha"] * np.log(10)
    assert (
        0.00025
        < chi2.cdf(2 * (runs - 1) * area * people * information.total, 2 * runs - 4)
        < 0.99975
    )


@pytest.mark.parametrize(
    ("tests", "published"), [(100, [0.90, 0.81, 0.89]), (1000, [0.97, 0.94, 0.97])]
)
def test_fig_13_actr(tests, published):
    plan = rb.Schedule.iid(tests, max_k=8, max_delay=100, study_time=100)
    result = rb.coverage(rb.ACTR, {"d": 0.4, "s": 0.1, "tau": -0.5}, plan, runs=1000, rng=1)
    assert_shares_agree(result.summary("raw")["coverage"], published, 1000, 500)
    assert not result.failed.any()
