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
from rbitlab.study.samples import omni

studies = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "studies.py")
designs = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "designs.py")
fig2 = studies["fig2"]


def count_differ(study, seeds):
    return sum(rb.compare(study(seed)).verdict == "differ" for seed in seeds)


@pytest.mark.slow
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


def _simulated(kind):
    return [name for name in designs[kind] if not name.startswith("Real")]


@pytest.mark.slow
def test_identical_techniques_seldom_differ_as_people_run_them():
    counts = [
        count_differ(designs["SAME"][name], range(8 * n, 8 * n + 8))
        for n, name in enumerate(_simulated("SAME"))
    ]
    assert sum(counts) <= stats.binom.ppf(0.999, 8 * len(counts), 0.05)
    assert max(counts) <= stats.binom.ppf(0.9999, 8, 0.05)


def wins(study, seeds):
    results = [rb.compare(study(seed)) for seed in seeds]
    return sum(result.verdict == "differ" and result.ranking[0] == "A" for result in results)


@pytest.mark.slow
def test_the_better_technique_is_found_as_people_run_them():
    names = [name for name in _simulated("BETTER") if "fixed order" not in name]
    counts = [
        wins(designs["BETTER"][name], range(10 * n, 10 * n + 10)) for n, name in enumerate(names)
    ]
    assert sum(counts) >= stats.binom.ppf(0.001, 10 * len(counts), 0.8)
    assert min(counts) >= stats.binom.ppf(0.0001, 10, 0.8)


def test_abler_people_are_found_behind_a_harder_schedule(shared):
    study = designs["BETTER"]["Real, abler but more widely spaced"]
    assert wins(study, range(12)) >= stats.binom.ppf(0.001, 12, 0.8)


def test_curves_that_cross_have_no_single_winner():
    plan = rb.Schedule.from_times([0, 300, 600, 900, 1200, 1500], items=30)
    truths = {"A": {"alpha": 0.008, "beta": 0.55}, "B": {"alpha": 0.0017, "beta": 0.05}}
    parts = [
        rb.simulate(rb.EF, truth, plan, 40, {"alpha": 0.2}, name, rng=n)
        for n, (name, truth) in enumerate(truths.items())
    ]
    result = rb.compare(pd.concat(parts))
    assert result.verdict == "differ" and "no single winner" in result.reason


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


def test_a_delay_that_only_follows_the_condition_is_no_final_test():
    result = rb.compare(omni(), rb.EF, rivals=())
    assert result.design.final.name == "delayed test" and result.final is None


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
    times = np.array([0, 100, 300, 700, 1500])
    plan = rb.Schedule.from_times(times, items=20)
    plans = {"A": plan, "B": rb.Schedule.from_times(1.05 * times, items=20)}
    truths = {
        "A": {"alpha": 0.1, "a": 1.5, "b": -0.3, "gamma": 0.4},
        "B": {"alpha": 0.04, "a": 1.5, "b": -0.3, "gamma": 0.4},
    }
    trials = pd.concat(
        [
            rb.simulate(rb.Practice, t, plans[name], 200, condition=name, rng=n)
            for n, (name, t) in enumerate(truths.items())
        ]
    )
    result = rb.compare(trials, rb.Practice, rivals=())
    (effect,) = result.judgements[0].evidence.effects.values()
    recall = {
        name: rb.information(rb.Practice, t, plan).recall.mean() for name, t in truths.items()
    }
    assert effect.advantage == pytest.approx(recall["A"] - recall["B"], abs=0.02)


@pytest.mark.parametrize(
    "name",
    [name for name in studies["IDENTICAL"] if name.startswith(("Massed", "Feed", "30%", "One"))],
)
def test_the_schedule_is_the_timing_and_the_logged_exposures(name):
    (judgement,) = rb.compare(studies["IDENTICAL"][name](0), rb.EF, rivals=()).judgements
    assert judgement.evidence.same_schedule == name.startswith(("One schedule", "30%"))


def test_a_single_item_each_cannot_tell():
    trials = fig2(1, paces=(10, 10), own_items=True)
    result = rb.compare(trials[trials["item"].str.endswith("01")])
    assert result.verdict == "cannot tell" and "single item" in result.reason
