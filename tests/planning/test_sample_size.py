from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

import rbitlab as rb
from rbitlab.planning.presets import TERMS, VOCABULARY
from rbitlab.study.simulation import draw_people

TRUTH, WORSE = {"alpha": 10**-2.1, "beta": 0.4}, {"alpha": 10**-1.9}
SHORT = rb.Schedule.blocks(10, 5, [10, 100, 200, 400])


def hazard(alpha, schedule):
    gaps = np.diff(schedule.time[schedule.item == 0])
    return np.multiply.outer(alpha, 0.6 ** np.arange(len(gaps)) * gaps)


@pytest.mark.parametrize("seed", range(3))
def test_a_quick_answer_is_near_the_full_one(seed):
    full, quick = (
        rb.power(rb.EF, TRUTH, WORSE, SHORT, 40, sizes=[40], quick=each, rng=seed).summary()
        for each in (False, True)
    )
    assert quick["power"].tolist() == pytest.approx(full["power"].tolist(), abs=0.1)
    assert full["power"].min() > 0.2 and quick["false_positives"].isna().all()


@pytest.mark.parametrize("within", [False, True])
def test_sample_size_matches_the_noncentral_t(within):
    one_test = rb.Schedule.blocks(20, 5, [0])
    first, second = np.exp(-100 * np.array([0.008, 0.009]))
    variance = (first * (1 - first) + second * (1 - second)) / 20
    peer, sd = (
        (TTestPower(), np.sqrt(variance)) if within else (TTestIndPower(), np.sqrt(variance / 2))
    )
    result = rb.power(
        rb.EF,
        TRUTH | {"alpha": 0.008},
        {"alpha": 0.009},
        one_test,
        within=within,
        spread={},
        shuffle=False,
        rng=0,
    )
    # With one block, every classic analysis is that t-test. Allowing for items costs a little.
    expected = peer.solve_power((first - second) / sd, alpha=0.05, power=0.8)
    assert list(result.needed.values())[1:] == pytest.approx([expected] * 3, rel=0.08)
    assert expected < result.needed["compare"] < 1.4 * expected
    assert result.participants == result.needed["compare"] and 0.8 <= result.power < 0.81


@pytest.mark.parametrize("within", [False, True])
def test_the_classic_route_matches_scipy_on_simulated_rates(within):
    rng, studies, size = np.random.default_rng(0), 6000, 13
    one, other = rng.normal(0, 0.25, (2, studies, size))
    other = 0.7 * one + np.sqrt(0.51) * other if within else other
    test = (
        stats.ttest_rel
        if within
        else lambda *x, axis: stats.ttest_ind(*x, axis=axis, equal_var=False)
    )
    options = {
        "spread": {"alpha": 0.25},
        "item_spread": {},
        "shuffle": False,
        "within": within,
        "correlation": 0.7,
        "sizes": [size],
        "rng": 1,
    }
    ours = rb.power(rb.EF, TRUTH, WORSE, SHORT, runs=10_000, **options).summary()
    for column, level in [("power", -1.9), ("false_positives", -2.1)]:
        a, b = (
            rng.binomial(10, np.exp(-hazard(10**x, SHORT))) for x in (-2.1 + one, level + other)
        )
        blocks = test(a, b, axis=1)
        p = {
            "overall t-test": test(a.mean(2), b.mean(2), axis=1).pvalue,
            "Fisher": stats.combine_pvalues(blocks.pvalue, axis=1).pvalue,
            "Stouffer": 2
            * stats.norm.sf(
                abs((np.sign(blocks.statistic) * stats.norm.isf(blocks.pvalue / 2)).sum(1)) / 2
            ),
        }
        for method, values in p.items():
            assert ours[column][method] == pytest.approx(np.mean(values < 0.05), abs=0.03)
    assert ours["false_positives"]["Stouffer"] > 0.1 > 0.06 > ours["false_positives"]["compare"]


def verdicts(result, studies, rng):
    """Of `compare` on whole studies between participants, in which the groups share their items."""
    plan = result.plan()
    for _ in range(studies):
        options = {
            "item_spread": plan.item_spread,
            "item_rng": rng.integers(2**32),
            "shuffle": True,
        }
        groups = [
            rb.simulate(
                rb.EF,
                params,
                plan.schedules[name],
                plan.participants,
                plan.spread,
                name,
                rng,
                **options,
            )
            for name, params in plan.conditions.items()
        ]
        yield rb.compare(pd.concat(groups), tests=plan.tests).verdict


NEAR_THE_CEILING = {
    "params": {"alpha": 3e-4, "beta": 0.4},
    "versus": {"alpha": 1.5e-3},
    "schedule": rb.Schedule.evenly_spaced(4, 30, 10, trial_time=3),
    "participants": 8,
    "spread": {},
}


@pytest.mark.parametrize(
    "design",
    [
        NEAR_THE_CEILING,
        {"points": 25, "participants": 6},
        {"points": [8, 18], "participants": 16, "tests": "last"},
    ],
    ids=["the ceiling", "six a group", "three final tests"],
)
@pytest.mark.slow
def test_predicts_brute_force_runs_of_compare(design):
    rng, studies = np.random.default_rng(0), 250
    usual = {"params": TRUTH, "schedule": SHORT, "item_correlation": 1, "sizes": [], "rng": rng}
    predicted = rb.power(rb.EF, **usual | design)
    found = np.mean([verdict == "differ" for verdict in verdicts(predicted, studies, rng)])
    assert 0.1 < predicted.power < 0.8
    assert found == pytest.approx(predicted.power, abs=0.03 + 1.96 * np.sqrt(0.25 / studies))


def test_uneven_frequencies_are_calibrated_on_compare_itself():
    rng, studies = np.random.default_rng(0), 250
    zipf = rb.optimize_schedule(rb.EF, TRUTH, 10, 5, 900, 10, frequencies="zipf")
    predicted = rb.power(rb.EF, TRUTH, None, zipf, 20, points=14, item_correlation=1, rng=rng)
    found = np.mean([verdict == "differ" for verdict in verdicts(predicted, studies, rng)])
    assert predicted.whole_studies and "runs of compare itself" in repr(predicted)
    assert found == pytest.approx(predicted.power, abs=0.03 + 1.96 * np.sqrt(0.25 / studies))


def test_schedules_whose_delays_never_meet_have_no_power():
    schedules = [rb.Schedule.blocks(4, 1, [pause] * 2) for pause in (5, 500)]
    result = rb.power(rb.EF, TRUTH, WORSE, schedules, runs=1000, rng=0)
    assert result.power == 0 and "too unlike for compare to tell" in result.headline()


def test_people_and_items_differ_unless_told_otherwise():
    usual, alike = (
        rb.power(rb.EF, TRUTH, WORSE, SHORT, spread=spread, runs=1000, rng=0)
        for spread in (None, {})
    )
    assert usual.plan().spread == pytest.approx({"alpha": 0.3})
    assert usual.plan().item_spread == pytest.approx({"alpha": 0.25})
    assert usual.participants > 3 * alike.participants
    assert "participants differ" in repr(usual) and "usual in real studies" in repr(usual)
    assert "participants are all alike; items are all alike" in repr(alike)


@pytest.mark.parametrize("model", [rb.Weibull, rb.ACTR, rb.Practice, rb.PA, rb.PPE])
@pytest.mark.parametrize("tests", [None, "last"])
def test_points_are_the_gap_that_simulated_people_show(model, tests):
    options = {"points": -10, "tests": tests, "rivals": [], "item_spread": {}, "runs": 1000}
    plan = rb.power(model, VOCABULARY, None, SHORT, sizes=[9], **options).plan()
    people = draw_people(model, 1500, plan.spread, rng=0)
    rates = []
    for params in plan.conditions.values():
        trials = rb.simulate(model, params, SHORT, people, rng=1, shuffle=True)
        rates.append(trials.query("block == 4" if tests else "block > 0")["correct"].mean())
    assert rates[1] - rates[0] == pytest.approx(-0.1, abs=0.01)


def test_solves_for_items():
    study = {"points": 12, "within": True, "participants": 30, "sizes": [], "runs": 2000, "rng": 0}
    blocks = rb.Schedule.from_times([0, 300, 600, 900], items=5, trial_time=2)
    result = rb.power(rb.EF, TRUTH, schedule=blocks, solve="items", **study)
    assert result.power == pytest.approx(0.8, abs=0.04)
    assert result.schedule.block_starts.tolist() == [0, 300, 600, 900]
    half = rb.Schedule.from_times([0, 300, 600, 900], result.items // 2, trial_time=2)
    assert rb.power(rb.EF, TRUTH, schedule=half, **study).power < 0.75


def test_too_few_items_cap_the_power():
    few = rb.Schedule.blocks(3, 5, [60, 120])
    result = rb.power(rb.EF, TRUTH, None, few, points=5, item_correlation=0, runs=1000, rng=0)
    assert result.power < 0.3 and "add items" in result.headline()


def test_a_pilot_brings_its_fit_schedule_and_rivals():
    slow, people = {"alpha": 0.15, "beta": 0.3, "gamma": 0.3}, {"alpha": 0.2}
    schedule = rb.Schedule.blocks(12, 2, [0, 3000, 0, 900])
    fit = rb.fit(rb.Weibull, rb.simulate(rb.Weibull, slow, schedule, 20, people, rng=1))
    result = rb.power(rb.Weibull, fit, points=10, runs=1000, rng=0)
    pd.testing.assert_frame_equal(result.schedule.to_frame(), schedule.to_frame())
    assert result.schedule.trial_time == 2 and result.plan().conditions["A"] == fit.params
    plausible = {each.model.name for each in fit.adequacy.plausible}
    assert set(result.by_model.index) == plausible | {"Weibull"} and "EF" not in plausible
    assert result.by_model["power"].between(0.6, 0.95).all()


@pytest.mark.parametrize(("preset", "name"), [(VOCABULARY, "slimstampen"), (TERMS, "lkt")])
def test_the_presets_are_the_fits_that_they_name(preset, name, shared):
    trials = rb.read_trials(shared / "data" / f"{name}.csv")
    for guess in preset.guesses:
        fit = rb.fit(guess.model, trials, chance=0)
        errors = np.sqrt(fit.x_covariance.diagonal())
        assert (np.abs(guess.model.one_point(guess.params) - fit.x) < errors).all()
        assert guess.item_spread == pytest.approx(fit.item_spread, rel=0.1)


@pytest.mark.parametrize("within", [False, True])
def test_guessing_costs_the_participants_that_the_noncentral_t_says(within):
    one_test = rb.Schedule.blocks(20, 5, [0])
    first, second = 0.25 + 0.75 * np.exp(-100 * np.array([0.008, 0.0095]))
    variance = (first * (1 - first) + second * (1 - second)) / 20
    peer = TTestPower() if within else TTestIndPower()
    sd = np.sqrt(variance if within else variance / 2)
    study = (rb.EF, TRUTH | {"alpha": 0.008}, {"alpha": 0.0095}, one_test)
    result = rb.power(*study, within=within, chance=0.25, spread={}, shuffle=False, rng=0)
    expected = peer.solve_power((first - second) / sd, alpha=0.05, power=0.8)
    assert result.needed["overall t-test"] == pytest.approx(expected, rel=0.08)


def test_easier_guessing_is_not_taken_for_better_memory():
    same, worse = (
        rb.power(
            rb.EF, TRUTH, versus, SHORT, sizes=[30], chance=(0, 0.5), spread={}, runs=1000, rng=0
        )
        for versus in ({}, {"alpha": 10**-1.8})
    )
    assert same.summary()["low"]["compare"] < 0.07 and worse.power > 0.95
    assert same.summary()["power"]["overall t-test"] > 0.99


@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy, on a group that all score alike
def test_with_one_item_compare_is_students_test_also_without_feedback():
    schedule = rb.Schedule.evenly_spaced(12, 40, refresh_on_failure=False)
    rng, versus, size, studies = np.random.default_rng(0), {"alpha": 0.04}, 4, 4000
    rates = [
        rb.simulate(rb.EF, params, schedule, size * studies, rng=rng)
        .groupby("participant")["correct"]
        .mean()
        .to_numpy()
        .reshape(studies, size)
        for params in (TRUTH, TRUTH | versus)
    ]
    student = np.mean(stats.ttest_ind(*rates, axis=1).pvalue < 0.05)
    ours = rb.power(rb.EF, TRUTH, versus, schedule, size, sizes=[], spread={}, runs=20_000, rng=rng)
    assert ours.power == pytest.approx(student, abs=0.025)
    assert ours.power > ours.summary()["power"]["overall t-test"] + 0.02


def test_fig_12_is_best_near_a_recall_of_one_in_five():
    middle, mean_p = {"alpha": 0.01, "beta": 0.4}, {}
    for recall in (0.03, 0.2, 0.5, 0.7, 0.9):
        schedule = rb.Schedule.constant_recall(rb.EF, middle, recall, 10)
        mean_p[recall] = rb.power(
            rb.EF, TRUTH, WORSE, schedule, sizes=[48], spread={}, rng=0
        ).summary()["mean_p"]
    for _, row in pd.DataFrame(mean_p).iterrows():
        assert row[0.03] > row[0.2] < row[0.5] < row[0.7] < row[0.9]


def test_the_monte_carlo_interval_covers():
    whole = rb.power(rb.EF, TRUTH, WORSE, SHORT, sizes=[64], runs=40_000, rng=0)
    truth, rng = whole.curve["power"].to_numpy(), np.random.default_rng(0)
    for batches in (2, 4, 10):
        curves = [
            replace(whole, batches=rng.choice(whole.batches, batches)).curve for _ in range(500)
        ]
        covered = [(each["low"] <= truth) & (truth <= each["high"]) for each in curves]
        assert np.mean(covered, 0).min() >= stats.binom.ppf(0.001, 500, 0.95) / 500


def test_counts_the_studies_that_allow_no_test():
    easy = rb.Schedule.from_times([0, 1, 2])
    table = rb.power(rb.EF, TRUTH, WORSE, easy, sizes=[10], spread={}, runs=50_000, rng=0).summary()
    perfect = np.exp(-10 * hazard(np.array([TRUTH["alpha"], WORSE["alpha"]]), easy).sum(1))
    assert table["failed"]["compare"] == pytest.approx(perfect.prod(), abs=0.02)
    assert table["failed"]["Fisher"] == pytest.approx(perfect.prod(), abs=0.04)


@pytest.mark.parametrize("model", [rb.Weibull, rb.ACTR, rb.Practice, rb.PA, rb.PPE])
def test_identical_techniques_never_have_enough_power(model):
    spread = {name: model[name].width / 30 for name in model.varying}
    result = rb.power(
        model, model.defaults, {}, SHORT, spread=spread, sizes=[30, 300], runs=2000, rng=0
    )
    assert result.needed["compare"] is None and "No sample size can" in repr(result)
    assert result.curve.loc["compare", "power"].between(0.02, 0.07).all()


def test_reports_progress():
    done = []
    result = rb.power(rb.EF, TRUTH, WORSE, SHORT, 5, sizes=[9], runs=2000, progress=done.append)
    assert done == [0, 0.25, 0.5, 0.75] and (result.runs, result.participants) == (2000, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"participants": 2}, "participants must"),
        ({"target": 80}, "between 0 and 1"),
        ({"runs": 10}, "runs must"),
        ({"versus": {"beta": 1}}, "beta must"),
        ({"versus": 0.2}, "parameters by name"),
        ({"schedule": rb.Schedule.iid(10)}, "needs a Schedule"),
        ({"schedule": [SHORT] * 3}, "one for each technique"),
        ({"schedule": [SHORT, rb.Schedule.blocks(3, 5, [60])]}, "same items"),
        ({"versus": None}, "Say how the techniques differ"),
        ({"points": 5}, "not both"),
        ({"versus": None, "points": 70}, "cannot be 70 points higher"),
        ({"solve": "items"}, "give the number of participants"),
        ({"solve": "items", "participants": 3, "runs": 1000}, "no number of items"),
        ({"tests": "final"}, 'tests must be "last"'),
        ({"rivals": [rb.ACTR]}, "with its parameters"),
    ],
)
def test_refuses_bad_input(options, message):
    with pytest.raises(rb.InputError, match=message):
        rb.power(rb.EF, TRUTH, **{"versus": WORSE, "schedule": SHORT} | options)
