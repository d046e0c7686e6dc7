"""Posteriors against quadrature, JAGS and simulation-based calibration, and Bayes factors."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sympy import log

import rbitlab as rb
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.priors import Normal, Uniform
from rbitlab.memory.symbols import Past, age, k, logistic
from rbitlab.study.collins import simulate_collins
from rbitlab.study.trials import Table

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
CHECKS, PEER = (
    runpy.run_path(BENCHMARKS / name) for name in ("posterior_checks.py", "posterior.py")
)
PPE, PA = CHECKS["MODELS"]
PRIORS = {"alpha": Normal(-2.5, 0.7), "beta": Uniform(0, 0.9)}
PLAN = rb.Schedule.from_times([0, 60, 300, 900, 1000, 4000], items=8)
TRIALS = rb.simulate(rb.EF, {"alpha": 0.004, "beta": 0.4}, PLAN, rng=1)


def quadrature(trials, chance=0.0):
    """EF's log evidence and the posterior mean of beta, on a grid."""
    tests = trials.assign(delay=trials.groupby("item").time_s.diff()).dropna()
    decades, beta = np.meshgrid(np.linspace(-7, 2, 300), (np.arange(200) + 0.5) * 0.9 / 200)
    joint = stats.norm(-2.5, 0.7).logpdf(decades) + np.log(9 / 299 / 200)
    for test in tests.itertuples():
        hazard = 10**decades * (1 - beta) ** (test.block - 1) * test.delay
        guess = np.broadcast_to(chance, len(TRIALS))[test.Index]
        with np.errstate(divide="ignore"):
            right = np.logaddexp(np.log(guess), np.log1p(-guess) - hazard)
        joint += right if test.correct else np.log(-(1 - guess) * np.expm1(-hazard))
    return special.logsumexp(joint), (special.softmax(joint) * beta).sum()


def test_evidence_agrees_with_quadrature():
    shared, (evidence, beta) = (
        rb.posterior(rb.EF, TRIALS, 1, share=True, priors=PRIORS),
        quadrature(TRIALS),
    )
    assert abs(shared.log_evidence - evidence) < min(0.1, 4 * shared.log_evidence_error)
    assert abs(shared.draws["beta"].mean() - beta) < 0.1 * shared.draws["beta"].std()
    each = rb.posterior(rb.EF, TRIALS, 1, share=False, priors=PRIORS)
    exact = [quadrature(own)[0] for _, own in TRIALS.groupby("item")]
    assert_allclose(each.evidence.log_evidence, exact, atol=0.1)
    assert each.by_unit().loc["beta"].sd_ratio.min() > shared.summary().sd_ratio["beta"]


def test_evidence_and_predictions_allow_for_guessing():
    trials = TRIALS.assign(floor=np.where(TRIALS.block > 2, 0.5, 0.0))
    for chance, values in ((0.25, 0.25), ({"all": 0.25}, 0.25), ("floor", trials.floor)):
        early = rb.posterior(rb.EF, trials.query("block < 4"), 1, priors=PRIORS, chance=chance)
        evidence = early.update(trials, 1).log_evidence
        assert evidence == pytest.approx(quadrature(TRIALS, values)[0], abs=0.1)
    forgotten = trials.query("block == 5").assign(time_s=1e12)
    assert_allclose(early.predict(forgotten).recall, 0.5, atol=1e-3)
    factor = rb.bayes_factor(rb.EF, rb.EF, trials, rng=1, priors=(PRIORS, None), chance="floor")
    assert factor.evidence.loc[0, 1].marginal.sum() == pytest.approx(evidence, abs=0.15)


def test_updating_gives_the_posterior_of_all_the_trials():
    early = rb.posterior(rb.EF, TRIALS.query("block < 3"), 1, share=True, priors=PRIORS)
    for later in (TRIALS.query("block >= 3"), TRIALS):  # trials seen before do not count twice
        assert early.update(later, 1).log_evidence == pytest.approx(quadrature(TRIALS)[0], abs=0.1)
    each = rb.posterior(rb.EF, TRIALS.query("block < 3"), 1, share=False)
    changed = each.update(TRIALS.query("item == 'item2'"), 1).evidence != each.evidence
    assert list(changed.log_evidence) == [n == 1 for n in range(8)]


@pytest.mark.skipif(not shutil.which("jags"), reason="needs the jags program")
@pytest.mark.parametrize("base", [rb.PPE, rb.PA], ids=repr)
@pytest.mark.slow
def test_means_agree_with_long_jags_runs(base):
    model = base.with_rt(failures=True)
    item = simulate_collins(model, model.defaults, rng=1).query("day < 3 and item == 'item43'")
    draws = PEER["jags"](model, item, kept=40_000)[0]
    ours = rb.posterior(model, item, 1)
    assert PEER["gaps"](ours, 0, draws).max() < 0.15
    assert_allclose(ours.summary().sd, draws.std((1, 2)), 0.2)


@pytest.mark.parametrize("model", [PPE, PA], ids=repr)
@pytest.mark.slow
def test_simulation_based_calibration(model):
    assert CHECKS["calibration"](model, 250, np.random.default_rng(1)).min() > 0.01 / len(
        model.names
    )


def test_calibration_notices_the_wrong_prior():
    assert CHECKS["calibration"](PA, 60, np.random.default_rng(1), widen=0.3).min() < 1e-4


@pytest.mark.parametrize("truth, rival", [(PPE, PA), (PA, PPE)], ids=repr)
@pytest.mark.slow
def test_the_generating_model_is_favoured(truth, rival):
    assert (CHECKS["recovery"](truth, rival, 10, np.random.default_rng(1), items=1) > 0).sum() >= 9


@pytest.mark.parametrize("truth, rival", [(rb.PPE, rb.PA), (rb.PA, rb.PPE)], ids=repr)
@pytest.mark.slow
def test_by_default_accuracy_alone_favours_the_generating_model(truth, rival):
    log_bf = CHECKS["recovery_at_defaults"](truth, rival, 40, np.random.default_rng(1))
    assert (log_bf > 0).mean() >= 0.8
    trials = simulate_collins(truth, truth.defaults, rng=1, participants=4)
    assert rb.bayes_factor(truth, rival, trials, rng=1, widths=[2], draws=100).log_bf > np.log(3)


def test_a_posterior_for_each_item_favours_the_wrong_model_on_the_accuracy_of_ppe():
    rng = np.random.default_rng(1)
    log_bf = CHECKS["recovery_at_defaults"](rb.PPE, rb.PA, 10, rng, items=1, share=False)
    assert log_bf.median() < -np.log(3)


@pytest.mark.parametrize("model", CATALOG, ids=repr)
def test_predictions_are_the_model_at_the_draws(model):
    item = TRIALS.query("item == 'item1'")
    fit = rb.posterior(model, item.iloc[:4], 1, draws=100)
    draws = pd.DataFrame({name: x[0] for name, x in fit.draws.items()}).to_dict("records")
    expected = np.mean([model.predict(x, item.time_s, item.correct.iloc[1:]) for x in draws], 0)
    predicted = fit.predict(item.iloc[:3:-1])
    assert list(predicted.index) == list(item.index[:3:-1])
    assert_allclose(predicted.recall, expected[:2:-1], atol=1e-5)


def test_day_three_is_predicted_and_scored_by_schedule():
    trials = simulate_collins(PPE, PPE.defaults, rng=1)
    fit, test = rb.posterior(PPE, trials.query("day < 3"), 1, share=True), trials.query("day == 3")
    noisy, each = fit.predict(test, noise=True), fit.predict(test)
    assert 0.88 < noisy.rt_observed.between(noisy.rt_low, noisy.rt_high).mean() <= 1
    assert_allclose(noisy[["recall", "rt"]], each[["recall", "rt"]], atol=0.1)
    assert_allclose(fit.predict(test, by="schedule").rt, each.rt.groupby(test.schedule).mean())
    assert_allclose(fit.predict(test.assign(correct=np.nan, rt_s=np.nan)).rt, each.rt)
    own, scores = each[test.schedule == "Long ten"], fit.agreement(test).loc["Long ten"]
    assert scores.rt_r == pytest.approx(stats.pearsonr(own.rt, own.rt_observed)[0])
    assert scores.recall_rmsd == pytest.approx(
        np.sqrt(np.mean((own.recall - own.recall_observed) ** 2))
    )


def test_agreement_needs_no_schedule_column():
    fit = rb.posterior(rb.EF, TRIALS, 1, draws=100)
    pd.testing.assert_frame_equal(fit.agreement(TRIALS), fit.agreement(TRIALS, "participant"))


def test_draws_that_pile_up_at_a_priors_end_are_named():
    trials = rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.blocks(200, 1, [0] * 5), rng=1)
    cut_off, wide = (
        repr(rb.posterior(rb.EF, trials, 1, priors={"beta": Uniform(0, high)}, draws=500))
        for high in (0.2, 0.9)
    )
    assert "the priors end, at beta = 0.2," in cut_off and "pile up" not in wide


def test_bayes_factors_and_their_sensitivity():
    off = PRIORS | {"alpha": Normal(-4, 0.3)}
    options = {"share": True, "priors": (PRIORS, off), "draws": 2000}
    factor = rb.bayes_factor(rb.EF, rb.EF, TRIALS, TRIALS.block > 3, 1, **options)
    whole, early = (
        quadrature(part)[0] - rb.posterior(rb.EF, part, 2, share=True, priors=off).log_evidence
        for part in (TRIALS, TRIALS.query("block <= 3"))
    )
    assert factor.log_bf == pytest.approx(whole, abs=0.1)
    assert factor.at()["held_out"] == pytest.approx(whole - early, abs=0.15)
    pairs = [factor.at(one, other)["marginal"] for one in factor.widths for other in factor.widths]
    assert_allclose(factor.reach(), [min(pairs), max(pairs)])
    assert factor.at(1, 3)["marginal"] < factor.log_bf - 3 and "pairing of the widths" in repr(
        factor
    )
    assert (
        rb.bayes_factor(rb.EF, rb.EF, TRIALS, rng=1, share=True, widths=[1.1]).verdict()
        == "neither"
    )


def test_a_verdict_must_hold_at_every_width():
    trials = simulate_collins(PA, PA.defaults, 1, rng=1)
    assert rb.bayes_factor(PPE, PA, trials, rng=1, draws=100).verdict() == "P&A"
    trials = simulate_collins(PPE, PPE.defaults, 1, rng=1)
    factor = rb.bayes_factor(PPE, PA, trials, rng=1, widths=[4], share=False, draws=100)
    assert (
        factor.at(4, 1)["marginal"] < 0 < factor.log_bf
        and factor.verdict() == "depends on the priors"
    )


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: rb.bayes_factor(PPE, rb.PA, TRIALS), "the same data"),
        (lambda: rb.bayes_factor(rb.EF, rb.PA, TRIALS, TRIALS.block == 2), "last trials"),
        (lambda: rb.bayes_factor(rb.EF, rb.PA, TRIALS, widths=[1]), "sensitivity"),
        (
            lambda: rb.posterior(
                rb.PA,
                pd.concat(TRIALS.assign(participant=n) for n in range(20)),
                share=False,
                draws=10**5,
            ),
            "share",
        ),
        (
            lambda: rb.posterior(
                rb.Model("Bad", logistic(log(k - 99 - rb.Param("x", 0) ** 2))), TRIALS
            ),
            "no chance",
        ),
    ],
)
def test_refusals(call, words):
    with pytest.raises(rb.InputError, match=words):
        call()


def test_a_model_declared_outside_the_package_goes_everywhere():
    fade = rb.Param("fade", 300, (0, np.inf), slider=(30, 3000), varies=True)
    level, pace = rb.Param("level", 2.0), rb.Param("pace", 2.0, (0, np.inf))
    strength = Past(1 / (1 + age / fade))
    model = rb.Model("Hyperbolic", logistic(level + 2 * log(strength)), rt=pace / strength**0.2)
    timed, plan = model.with_rt(), rb.Schedule.from_times([0, 100, 600, 1000, 5000], items=20)
    trials = rb.simulate(timed, timed.defaults, plan, 12, condition="A", rng=1)
    summary = rb.fit(timed, trials).summary(0.999)
    assert pd.Series(timed.defaults).between(summary.low, summary.high).all()

    worse = rb.simulate(model, model.defaults | {"fade": 100}, plan, 12, condition="B", rng=2)
    assert rb.compare(pd.concat([trials, worse]), model=model).verdict == "differ"
    study = rb.coverage(model, model.defaults, plan, runs=300, rng=1, participants=12).summary()
    assert study["coverage"].between(0.9, 0.99).all()
    expected = rb.information(model, model.defaults, plan).standard_errors(12, "natural")
    assert study["sd"]["level"] == pytest.approx(expected["level"], rel=0.2)

    one = Table.of(trials.assign(participant="all", item=trials.participant + trials["item"]))
    fitted = rb.posterior(timed, one, 1, share=True).summary()
    as_one_learner = rb.fit(timed, trials, pooled=True).summary()
    assert ((fitted["mean"] - as_one_learner.estimate).abs() < fitted.sd).all()
