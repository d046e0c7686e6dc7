"""The quick, seeded version of benchmarks/error_rates.py, and the verdict's edge cases."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

import rbitlab as rb
from rbitlab.inference.comparison.verdict import holm
from rbitlab.inference.rates import block_tests, participant_rates
from rbitlab.inference.sandwich import Evidence

studies = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "studies.py")
fig2 = studies["fig2"]


def count_differ(study, seeds):
    return sum(rb.compare(study(seed)).verdict == "differ" for seed in seeds)


def test_identical_techniques_seldom_differ():
    counts = [
        count_differ(study, range(8 * n, 8 * n + 8))
        for n, study in enumerate(studies["IDENTICAL"].values())
    ]
    assert sum(counts) <= stats.binom.ppf(0.999, 8 * len(counts), 0.05)
    assert max(counts) <= stats.binom.ppf(0.9999, 8, 0.05)


@pytest.mark.parametrize("name", studies["REAL"])
def test_groups_of_the_same_real_people_seldom_differ(shared, name):
    assert count_differ(studies["REAL"][name], range(10)) <= stats.binom.ppf(0.999, 10, 0.05)


def test_a_real_gap_is_found():
    assert count_differ(
        studies["DIFFERENT"]["One schedule, gap .3, SD .3"], range(30)
    ) >= stats.binom.ppf(0.001, 30, 0.88)


def test_fig1_is_ranked_rightly_across_schedules():
    result = rb.compare(studies["fig1"](1))
    assert (result.pairs["verdict"] == "differ").all()
    assert result.ranking == ["A", "B", "C"]
    assert result.effects.loc[("A", "B", "log₁₀ α"), "difference"] == pytest.approx(-0.1, abs=0.06)


def test_curves_that_cross_differ():
    plan = rb.Schedule.from_times([0, 300, 600, 900, 1200, 1500], items=30)
    truths = {"A": {"alpha": 0.008, "beta": 0.55}, "B": {"alpha": 0.0027, "beta": 0.15}}
    parts = [
        rb.simulate(rb.EF, truth, plan, 20, {"alpha": 0.2}, name, rng=n)
        for n, (name, truth) in enumerate(truths.items())
    ]
    result = rb.compare(pd.concat(parts))
    assert result.verdict == "differ" and "in shape" in result.reason


def test_delays_that_do_not_overlap_cannot_tell():
    plans = {"soon": [0, 60, 120], "late": [0, 9000, 18_000]}
    parts = [
        rb.simulate(
            rb.Weibull,
            rb.Weibull.defaults,
            rb.Schedule.from_times(times, 20),
            10,
            condition=name,
            rng=1,
        )
        for name, times in plans.items()
    ]
    for model in (None, rb.EF):
        result = rb.compare(pd.concat(parts), model)
        assert (result.verdict, result.p_value) == ("cannot tell", 1)
        assert "do not overlap" in result.reason
        assert result.summary()[["low", "high"]].to_numpy().tolist() == [[0, 1], [0, 1]]


def test_a_wrong_model_alone_cannot_make_a_difference():
    trials = studies["IDENTICAL"]["Fig. 2, ACT-R is true, SD 0"](1)
    assert rb.compare(trials, rb.EF).effects.iloc[0][["low", "high"]].prod() > 0
    assert rb.compare(trials).verdict != "differ"


def test_omni_groups_cannot_be_told_apart(shared):
    trials = pd.read_csv(shared / "data/omni.csv")
    assert rb.compare(trials[trials["condition"].isin(["C", "H"])]).verdict == "cannot tell"


def test_one_participant_cannot_tell():
    result = rb.compare(fig2(1, people=1, within=True))
    assert result.verdict == "cannot tell" and "too few participants" in result.reason
    assert np.isfinite(result.parameters).all(axis=None)


def test_within_and_partly_within_designs_use_the_pairing():
    trials = fig2(1, sd=0.5, within=True, paces=(10, 10), gap=0.1)
    unpaired = trials.assign(participant=trials["participant"] + trials["condition"])
    dropouts = trials[~((trials["participant"] < "a03") & (trials["condition"] == "B"))].sample(
        frac=0.95, random_state=0
    )
    assert [rb.compare(table).verdict for table in (trials, dropouts, unpaired)] == [
        "differ",
        "differ",
        "no evidence",
    ]


@pytest.mark.parametrize("within", [False, True])
def test_the_sandwich_reduces_to_the_t_test(within):
    """With one number a participant and condition, it is Welch's test or the paired test, exactly."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=7), rng.normal(size=7 if within else 11)
    second *= first.std(ddof=1) / second.std(
        ddof=1
    )  # the degrees of freedom assume the model's variances
    member = np.ones((7, 2)) if within else np.repeat(np.eye(2), [7, 11], axis=0)
    score = np.zeros_like(member)
    score[:7, 0], score[-len(second) :, 1] = first - first.mean(), second - second.mean()
    evidence = Evidence(
        np.array([first.mean(), second.mean()]),
        score,
        member[:, :, None] * np.eye(2),
        np.full(2, 1e-12),
    )
    estimate = evidence.estimate(first.mean() - second.mean(), np.array([1.0, -1.0]))
    oracle = (
        stats.ttest_rel(first, second)
        if within
        else stats.ttest_ind(first, second, equal_var=False)
    )
    assert (estimate.value / estimate.se, estimate.df) == pytest.approx(
        (oracle.statistic, oracle.df)
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_matches_statsmodels(p):
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("within", [False, True])
def test_block_tests_match_scipy(within):
    trials = fig2(1, within=within)
    first, second = (participant_rates(trials)[condition, 3] for condition in "AB")
    oracle = (
        stats.ttest_rel(first, second)
        if within
        else stats.ttest_ind(first, second, equal_var=False)
    )
    assert block_tests(trials).loc[3, "p_value"] == pytest.approx(oracle.pvalue)


@pytest.mark.parametrize(
    "name",
    ["failures_a_millisecond_later", "one_condition_all_correct", "recall_falls_with_practice"],
)
def test_hard_files_give_finite_answers(shared, name):
    trials = rb.read_trials(shared / "inputs" / "hard" / f"{name}.csv")
    result = rb.compare(trials)
    for table in (
        result.summary(),
        result.parameters,
        result.effects,
        rb.fit(rb.EF, trials).summary(),
    ):
        assert np.isfinite(table).all(axis=None)
    assert any(problem.kind == "one-sided" for problem in result.problems) == (
        name == "one_condition_all_correct"
    )


def test_one_condition_is_refused_with_the_remedy():
    with pytest.raises(rb.InputError, match="use rb.fit"):
        rb.compare(fig2(1).drop(columns="condition"))


def test_the_effect_under_practice_includes_what_works_through_successes():
    plan = rb.Schedule.from_times([0, 100, 300, 700, 1500], items=20)
    truths = {
        "A": {"alpha": 0.1, "a": 1.5, "b": -0.3, "gamma": 0.4},
        "B": {"alpha": 0.04, "a": 1.5, "b": -0.3, "gamma": 0.4},
    }
    trials = pd.concat(
        [
            rb.simulate(rb.Practice, t, plan, 8, condition=name, rng=n)
            for n, (name, t) in enumerate(truths.items())
        ]
    )
    result = rb.compare(trials, rb.Practice, rivals=())
    subject = result.adequacy.subject

    def expected(theta):
        return rb.information(rb.Practice, rb.Practice.to_natural(theta), plan).recall.mean()

    for slots, recall, gradient in zip(subject.slots, *subject.common_recall, strict=True):
        theta = subject.mixed.x[slots]
        assert recall == pytest.approx(expected(theta))
        slopes = [
            (expected(theta + step) - expected(theta - step)) / 2e-6 for step in 1e-6 * np.eye(4)
        ]
        assert gradient[slots] == pytest.approx(slopes, rel=1e-5)


@pytest.mark.parametrize(
    "name",
    [name for name in studies["IDENTICAL"] if name.startswith(("Massed", "Feed", "30%", "One"))],
)
def test_any_difference_in_the_past_is_another_schedule(name):
    (judgement,) = rb.compare(studies["IDENTICAL"][name](0), rb.EF, rivals=()).judgements
    assert judgement.same_schedule == name.startswith("One schedule")


def test_a_single_item_each_cannot_tell():
    trials = fig2(1, paces=(10, 10), own_items=True)
    result = rb.compare(trials[trials["item"].str.endswith("01")])
    assert result.verdict == "cannot tell" and "single item" in result.reason
