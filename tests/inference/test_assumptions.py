"""Guessing, feedback and schedules that follow the answers, and predictions from a fit."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import rbitlab as rb
from rbitlab.study.chance import typed_chance

designs = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "designs.py")
between = designs["between"]
ALL_TESTED = partial(designs["blocks"], tests=range(1, 6))


def kinds(fit):
    return {problem.kind for problem in fit.problems}


@pytest.mark.parametrize("name", designs["COVERAGE"])
@pytest.mark.slow
def test_intervals_cover(name):
    truth, study, keywords = designs["COVERAGE"][name]
    runs, covered = 25, 0
    for seed in range(runs):
        summary = rb.fit(rb.EF, study(seed), **keywords).summary()
        covered += (summary["low"] <= pd.Series(truth)) & (pd.Series(truth) <= summary["high"])
    assert (covered >= stats.binom.ppf(0.0005, runs, 0.95)).all()


def test_a_floor_is_found_and_said():
    fit = rb.fit(rb.EF, between(1, chance=0.25, people=60))
    assert "guessing" in kinds(fit) and fit.chance == pytest.approx(0.25, abs=0.08)
    assert f"near {fit.chance:.0%}" in repr(fit)


def test_no_floor_is_invented():
    found = sum("guessing" in kinds(rb.fit(rb.EF, between(seed))) for seed in range(20))
    assert found <= stats.binom.ppf(0.999, 20, 0.05)


@pytest.mark.slow
def test_a_hint_of_a_floor_is_taken_in_a_small_study():
    four_choices = designs["COVERAGE"]["Four choices"][1]
    fits = [rb.fit(rb.EF, four_choices(seed)) for seed in range(40)]
    assert sum(fit.chance > 0 for fit in fits) >= stats.binom.ppf(0.001, 40, 0.98)
    assert any("may level off" in repr(fit) for fit in fits)


def test_a_hint_is_not_taken_where_it_would_cost_all_precision():
    plan = rb.Schedule.blocks(50, 10, [10, 200, 200, 200, 200], tests=[1, 3, 5])
    studies = (
        rb.simulate(rb.EF, {"alpha": 0.003, "beta": 0.5}, plan, 24, rng=n) for n in range(40)
    )
    found = sum(rb.fit(rb.EF, trials).chance > 0 for trials in studies)
    assert found <= stats.binom.ppf(0.999, 40, 0.05)


def test_slow_forgetting_is_not_taken_for_a_floor_or_missing_feedback(shared):
    lkt = pd.read_csv(shared / "data/lkt.csv")
    some = lkt[lkt["participant"].isin(lkt["participant"].unique()[:100])]
    for model in (rb.EF, rb.Weibull, rb.Practice):
        fit = rb.fit(model, some)
        assert fit.chance == 0 and "no feedback" not in kinds(fit)


def test_a_given_chance_is_a_number_a_column_or_by_condition():
    trials = between(1, chance=0.25).assign(guess=0.25)
    fits = [rb.fit(rb.EF, trials, chance=each) for each in (0.25, "guess", {"A": 0.25, "B": 0.25})]
    assert all(fit.params == fits[0].params and "guessing" not in kinds(fit) for fit in fits)
    assert rb.fit(rb.EF, trials, chance=0).params["alpha"] < 0.8 * fits[0].params["alpha"]


@pytest.mark.parametrize(
    ("text", "chance"),
    [
        (" ", None),
        ("1/4", 0.25),
        ("0,25", 0.25),
        ("25 %", 0.25),
        ("guess", "guess"),
        ("A=1/2; a=b = 0;", {"A": 0.5, "a=b": 0}),
    ],
)
def test_a_chance_as_people_type_it(text, chance):
    assert typed_chance(text) == chance


def test_missing_feedback_is_found_and_fitted_as_if_logged():
    plan = rb.Schedule.blocks(20, 10, [10, 200, 200, 200], refresh_on_failure=False)
    logged = rb.simulate(rb.EF, {"alpha": 0.005, "beta": 0.45}, plan, 24, {"alpha": 0.3}, rng=1)
    silent = rb.fit(rb.EF, logged.drop(columns="exposure"))
    assert "no feedback" in kinds(silent) and silent.params == rb.fit(rb.EF, logged).params
    assert not kinds(rb.fit(rb.EF, logged.assign(exposure=True))) & {"no feedback"}
    assert not kinds(rb.fit(rb.EF, logged.drop(columns="exposure"), pooled=True)) & {"no feedback"}


@pytest.mark.parametrize("level", [0, -0.7])
def test_feedback_is_not_doubted_even_on_hard_material(level):
    for seed in range(10):
        trials = between(seed, protocol=ALL_TESTED, level=level)
        assert "no feedback" not in kinds(rb.fit(rb.EF, trials, chance=0))


def test_feedback_in_real_logs(shared):
    for name, lacking in (("lkt", False), ("hopper", True)):
        fit = rb.fit(rb.Weibull, pd.read_csv(shared / f"data/{name}.csv"), chance=0)
        assert ("no feedback" in kinds(fit)) == lacking


@pytest.fixture(scope="module")
def fit():
    return rb.fit(rb.EF, between(1, paces=(10,)).drop(columns="condition"), vary=["alpha"])


def test_predictions_for_known_people_use_their_estimates(fit):
    trials = pd.DataFrame(
        {"participant": "A3", "item": "item7", "time_s": [0, 100, 400]}, [9, 8, 7]
    )
    alpha = fit.participants.alpha["A3"] * fit.items.alpha["item7"] / fit.params["alpha"]
    expected = np.exp(-alpha * np.array([np.nan, 100, (1 - fit.params["beta"]) * 300]))
    pd.testing.assert_series_equal(
        fit.predict(trials), pd.Series(expected, [9, 8, 7], name="recall")
    )


@pytest.mark.parametrize("item", ["item7", "new"])
def test_predictions_for_new_people_average_over_the_population(fit, item):
    trials = pd.DataFrame({"participant": "new", "item": item, "time_s": [0, 300]})
    alpha = fit.items.alpha.get(item, fit.params["alpha"])
    sd = np.hypot(fit.spread["alpha"], fit.item_spread["alpha"] if item == "new" else 0)
    expected, _ = integrate.quad(
        lambda z: stats.norm.pdf(z) * np.exp(-alpha * 10 ** (sd * z) * 300), -8, 8
    )
    assert fit.predict(trials).iloc[1] == pytest.approx(expected, abs=1e-3)


def test_predictions_follow_covariates_guessing_and_the_rows_order():
    trials = between(1, gap=0.5, chance=0.25).sample(frac=1, random_state=0)
    fit = rb.fit(rb.EF, trials, covariates={"alpha": "condition"}, chance=0.25)
    new = trials.assign(participant="new " + trials["participant"])
    for predicted in (fit.predict(), fit.predict(new)):
        residual = (trials["correct"] - predicted).groupby(trials["condition"]).mean()
        assert residual.abs().max() < 0.02 and predicted.min() >= 0.25
        assert predicted.isna().equals(trials["block"] == 0)


def test_guesses_do_not_hide_missing_feedback():
    trials = between(1, protocol=ALL_TESTED, chance=0.25, feedback=False, people=40)
    assert "no feedback" in kinds(rb.fit(rb.EF, trials, chance=0.25))
    assert {"no feedback", "guessing"} <= kinds(rb.fit(rb.EF, trials))


def test_study_trials_without_a_covariate_get_no_prediction():
    trials = between(1)
    trials["load"] = trials["time_s"].where(trials["correct"].notna()) % 7
    predicted = rb.fit(rb.EF, trials, covariates={"alpha": "load"}).predict()
    assert predicted.isna().equals(trials["correct"].isna())


def test_a_model_that_counts_answers_asks_for_them():
    trials = between(1)
    with pytest.raises(rb.InputError, match="needs the column 'correct'"):
        rb.fit(rb.Practice, trials).predict(trials.drop(columns="correct"))
