import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

import rbitlab as rb
from rbitlab.inference.comparison.adequacy import calibration, check_adequacy
from rbitlab.memory import history

PLAN = rb.Schedule.from_times([0, 20, 300, 330, 4000, 4100, 90_000], items=20)
WEIBULL = {"alpha": 0.1, "beta": 0.2, "gamma": 0.3}


@pytest.mark.parametrize(
    ("model", "truth"), [(rb.Weibull, WEIBULL), (rb.ACTR, {"d": 0.5, "s": 0.3, "tau": -2})]
)
def test_the_true_model_is_chosen_and_ef_is_ruled_out(model, truth):
    trials = rb.simulate(model, truth, PLAN, 24, {model.varying[0]: 0.1}, rng=1)
    adequacy = rb.fit(rb.EF, trials).adequacy
    assert adequacy.best.model is model
    assert "ruled out" in {problem.kind for problem in adequacy.problems}
    assert not check_adequacy(trials).problems


def test_ef_is_poorly_calibrated_on_a_curve_that_flattens():
    adequacy = check_adequacy(rb.simulate(rb.Weibull, WEIBULL, PLAN, 8, rng=1), rb.EF, rivals=())
    assert [problem.kind for problem in adequacy.problems] == ["poorly calibrated"]


def test_one_step_predicts_held_out_items_as_refitting_does():
    trials = rb.simulate(rb.Weibull, WEIBULL, PLAN, rng=1)
    refitted = 0
    for item, own in trials.groupby("item"):
        params = rb.fit(rb.Weibull, trials[trials["item"] != item]).params
        recall = rb.Weibull.predict(params, own["time_s"])
        refitted += np.log(np.where(own["correct"].iloc[1:], recall, 1 - recall)).sum()
    in_sample = rb.fit(rb.Weibull, trials).loglik
    held_out = check_adequacy(trials, rb.Weibull, rivals=()).subject.held_out.sum()
    assert in_sample - held_out == pytest.approx(in_sample - refitted, rel=0.15)


def test_calibration_intervals_are_wilsons():
    rng = np.random.default_rng(0)
    predicted = rng.random(500)
    bins = calibration(predicted, (rng.random(500) < predicted).astype(float), predicted)
    low, high = proportion_confint(
        (bins["observed"] * bins["trials"]).round(), bins["trials"], method="wilson"
    )
    assert bins["trials"].tolist() == [50] * 10
    assert np.allclose(bins["low"], low) and np.allclose(bins["high"], high)


def test_a_rival_past_its_limit_is_left_out_by_name(monkeypatch):
    trials = rb.simulate(rb.Weibull, WEIBULL, PLAN, 4, rng=1)
    monkeypatch.setattr(history, "MAX_PAIRS", 10)
    adequacy = check_adequacy(trials)
    assert {candidate.model for candidate in adequacy.candidates} == {
        rb.EF,
        rb.Weibull,
        rb.Practice,
    }
    assert any("ACT-R was left out" in problem for problem in adequacy.problems)


def test_ranking_on_real_data(shared):
    loss = check_adequacy(
        pd.read_csv(shared / "data/lkt.csv"), rivals=[rb.EF, rb.Weibull, rb.Practice]
    ).summary()["log_loss"]
    assert loss.index.tolist() == ["Practice", "Weibull", "Constant", "EF"]
    assert loss["Practice"] <= 0.60


def test_one_trial_a_participant_does_not_look_miscalibrated():
    plans = [rb.Schedule.from_times([0, delay]) for delay in (20, 80, 200)]
    trials = pd.concat(
        [
            rb.simulate(rb.EF, rb.EF.defaults, plan, 300, {"alpha": 0.3}, str(n), rng=n)
            for n, plan in enumerate(plans)
        ]
    )
    assert not check_adequacy(trials.drop(columns="condition"), rb.EF, rivals=()).problems


def test_the_headline_says_when_a_constant_is_better():
    trials = rb.simulate(rb.Weibull, {"alpha": 0.7, "beta": 0.0, "gamma": 0.0}, PLAN, 8, rng=1)
    assert check_adequacy(trials, rivals=[rb.EF]).headline().endswith("A constant does better.")
    assert (
        check_adequacy(trials, rivals=[rb.Weibull]).headline().endswith("A constant does as well.")
    )
