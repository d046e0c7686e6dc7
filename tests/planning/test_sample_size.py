import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

import rbitlab as rb
from rbitlab.planning.sample_size import refine_power

TRUTH, WORSE = {"alpha": 10**-2.1, "beta": 0.4}, {"alpha": 10**-1.9}
SHORT = rb.Schedule.blocks(10, 5, [10, 100, 200, 400])


def hazard(alpha, schedule):
    gaps = np.diff(schedule.time[schedule.item == 0])
    return np.multiply.outer(alpha, 0.6 ** np.arange(len(gaps)) * gaps)


@pytest.mark.parametrize("within", [False, True])
def test_sample_size_matches_the_noncentral_t(within):
    one_test = rb.Schedule.blocks(20, 5, [0])
    first, second = np.exp(-100 * np.array([0.008, 0.009]))
    variance = (first * (1 - first) + second * (1 - second)) / 20
    peer, sd = (
        (TTestPower(), np.sqrt(variance)) if within else (TTestIndPower(), np.sqrt(variance / 2))
    )
    result = rb.power(
        rb.EF, TRUTH | {"alpha": 0.008}, {"alpha": 0.009}, one_test, within=within, rng=0
    )
    # With one block, every analysis is that t-test.
    expected = peer.solve_power((first - second) / sd, alpha=0.05, power=0.8)
    assert list(result.needed.values()) == pytest.approx([expected] * 4, rel=0.08)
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


def test_predicts_brute_force_runs_of_compare():
    rng, people, studies = np.random.default_rng(0), {"alpha": 0.2, "beta": 0.1}, 250
    predicted = rb.power(rb.EF, TRUTH, WORSE, SHORT, sizes=[16], spread=people, rng=rng).power

    def verdict():
        arms = {"A": TRUTH, "B": TRUTH | WORSE}
        trials = pd.concat(
            [rb.simulate(rb.EF, p, SHORT, 16, people, name, rng) for name, p in arms.items()]
        )
        return rb.compare(trials, rivals=[rb.EF]).verdict

    found = np.mean([verdict() == "differ" for _ in range(studies)])
    assert 0.3 < predicted < 0.8
    assert found == pytest.approx(predicted, abs=0.03 + 1.96 * np.sqrt(0.25 / studies))


@pytest.mark.parametrize("within", [False, True])
def test_guessing_costs_the_participants_that_the_noncentral_t_says(within):
    one_test = rb.Schedule.blocks(20, 5, [0])
    first, second = 0.25 + 0.75 * np.exp(-100 * np.array([0.008, 0.0095]))
    variance = (first * (1 - first) + second * (1 - second)) / 20
    peer = TTestPower() if within else TTestIndPower()
    sd = np.sqrt(variance if within else variance / 2)
    study = (rb.EF, TRUTH | {"alpha": 0.008}, {"alpha": 0.0095}, one_test)
    result = rb.power(*study, within=within, chance=0.25, rng=0)
    expected = peer.solve_power((first - second) / sd, alpha=0.05, power=0.8)
    assert result.needed["compare"] == pytest.approx(expected, rel=0.08)


def test_easier_guessing_is_not_taken_for_better_memory():
    same, worse = (
        rb.power(rb.EF, TRUTH, versus, SHORT, sizes=[60], chance=(0, 0.5), rng=0).power
        for versus in ({}, WORSE)
    )
    assert same < 0.07 and worse > 0.95


@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy, on a group that all score alike
def test_compare_is_students_test_also_without_feedback():
    schedule, size, studies = SHORT.with_refresh(False), 4, 4000
    rng, versus = np.random.default_rng(0), {"beta": 0.7}
    rates = [
        rb.simulate(rb.EF, params, schedule, size * studies, rng=rng)
        .groupby("participant")["correct"]
        .mean()
        .to_numpy()
        .reshape(studies, size)
        for params in (TRUTH, TRUTH | versus)
    ]
    student = np.mean(stats.ttest_ind(*rates, axis=1).pvalue < 0.05)
    ours = rb.power(rb.EF, TRUTH, versus, schedule, sizes=[size], runs=20_000, rng=rng).summary()
    assert ours["power"]["compare"] == pytest.approx(student, abs=0.025)
    assert ours["power"]["compare"] > ours["power"]["overall t-test"] + 0.02


def test_fig_12_is_best_near_a_recall_of_one_in_five():
    middle, mean_p = {"alpha": 0.01, "beta": 0.4}, {}
    for recall in (0.03, 0.2, 0.5, 0.7, 0.9):
        schedule = rb.Schedule.constant_recall(rb.EF, middle, recall, 10)
        mean_p[recall] = rb.power(rb.EF, TRUTH, WORSE, schedule, sizes=[48], rng=0).summary()[
            "mean_p"
        ]
    for _, row in pd.DataFrame(mean_p).iterrows():
        assert row[0.03] > row[0.2] < row[0.5] < row[0.7] < row[0.9]


def test_the_monte_carlo_interval_covers():
    def estimate(runs, rng):
        return rb.power(
            rb.EF, TRUTH, WORSE, SHORT, sizes=[16], spread={"alpha": 0.2}, runs=runs, rng=rng
        )

    truth = estimate(40_000, 0).summary()["power"]
    tables = [estimate(1500, seed).summary() for seed in range(1, 31)]
    assert np.mean([truth.between(table["low"], table["high"]) for table in tables]) > 0.88


def test_counts_the_studies_that_allow_no_test():
    easy = rb.Schedule.from_times([0, 1, 2])
    table = rb.power(rb.EF, TRUTH, WORSE, easy, sizes=[10], runs=50_000, rng=0).summary()
    perfect = np.exp(-10 * hazard(np.array([TRUTH["alpha"], WORSE["alpha"]]), easy).sum(1))
    assert table["failed"]["compare"] == pytest.approx(perfect.prod(), abs=0.02)
    assert table["failed"]["Fisher"] == pytest.approx(perfect.prod(), abs=0.04)


@pytest.mark.parametrize("model", [rb.Weibull, rb.ACTR, rb.Practice, rb.PA, rb.PPE])
def test_identical_techniques_never_have_enough_power(model):
    spread = {name: model[name].width / 30 for name in model.varying}
    result = rb.power(
        model, model.defaults, {}, SHORT, spread=spread, sizes=[30, 300], runs=2000, rng=0
    )
    assert result.needed["compare"] is None and "over 300" in repr(result)
    assert result.curve.loc["compare", "power"].between(0.02, 0.07).all()


def test_refines_and_reports_progress():
    done = []
    results = list(
        refine_power(rb.EF, TRUTH, WORSE, SHORT, 5, sizes=[9], runs=2000, progress=done.append)
    )
    assert [result.runs for result in results] == [1000, 1500, 2000] and done == [
        0,
        0.25,
        0.5,
        0.75,
    ]
    assert results[-1].participants == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"participants": 2}, "participants must"),
        ({"target": 80}, "between 0 and 1"),
        ({"runs": 10}, "runs must"),
        ({"versus": {"beta": 1}}, "beta must"),
        ({"versus": 0.2}, "parameters by name"),
        ({"schedule": rb.Schedule.iid(10)}, "needs a Schedule"),
    ],
)
def test_refuses_bad_input(options, message):
    with pytest.raises(rb.InputError, match=message):
        rb.power(rb.EF, TRUTH, **{"versus": WORSE, "schedule": SHORT} | options)
