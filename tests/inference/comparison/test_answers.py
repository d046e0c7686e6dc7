"""The two answers of `compare`, on the tests, order, covariates and factors of real designs."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rbitlab as rb
from rbitlab.inference.comparison import misfit
from rbitlab.inference.comparison.verdict import Answer, across_models
from rbitlab.memory.symbols import dt, survival
from rbitlab.study.trials import Table

designs = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "designs.py")
between, within = designs["between"], designs["within"]
LMER = """
d <- read.csv(commandArgs(TRUE)[1])
m <- lme4::lmer(correct ~ condition + (1 | participant) + (1 | item / condition), d)
cat("[", paste(coef(summary(m))[2, 1:2], collapse = ","), "]")
"""


@pytest.fixture(scope="module")
def hopper(shared):
    return pd.read_csv(shared / "data/hopper.csv")


def lead(table, better, worse):
    """A pair's row, whichever way round it stands, and the lead of `better`."""
    if (better, worse) in table.index:
        return table.loc[better, worse], table.loc[(better, worse), "advantage"]
    return table.loc[worse, better], -table.loc[(worse, better), "advantage"]


def test_as_run_agrees_with_lme4(in_r):
    # Enough items for no variance to be zero: there lme4 pools, and we keep the exact test.
    trials = between(1, gap=0.2, paces=(10, 10), items=80, by_technique=0.2)
    rates = trials.groupby(["participant", "condition", "item"])["correct"].mean().reset_index()
    gap, se = in_r(LMER, rates)
    estimate = rb.compare(trials).judgements[0].evidence.gap
    assert (-estimate.value, estimate.se) == pytest.approx((gap, se), rel=0.01)


@pytest.mark.parametrize("paired", [False, True])
def test_with_one_item_as_run_is_students_test(paired):
    plan = rb.Schedule.evenly_spaced(30, 100)
    parts = [
        rb.simulate(rb.EF, {"alpha": 0.01, "beta": 0.02}, plan, 9, {"alpha": 0.3}, rng=n)
        for n in range(2)
    ]
    if paired:  # by rank, so that people are consistent across the conditions
        ranked = [part.groupby("participant")["correct"].mean().sort_values() for part in parts]
        names = dict(zip(ranked[1].index, ranked[0].index, strict=True))
        parts[1]["participant"] = parts[1]["participant"].map(names)
    else:
        parts[1]["participant"] += " of B"
    trials = pd.concat([parts[0].assign(condition="A"), parts[1].assign(condition="B")])
    rates = trials.groupby(["condition", "participant"])["correct"].mean()
    oracle = (stats.ttest_rel if paired else stats.ttest_ind)(rates["A"], rates["B"])
    gap = rb.compare(trials).judgements[0].evidence.gap
    assert gap.value / gap.se == pytest.approx(oracle.statistic, rel=0.02)
    assert gap.df == pytest.approx(oracle.df, abs=0.01)


def test_the_shares_add_up_and_hold_the_truth():
    many = between(0, people=1000, items=40)
    truth = -many.groupby("condition")["correct"].mean().diff().iloc[1]
    runs, covered = 30, 0
    for seed in range(1, runs + 1):
        result = rb.compare(between(seed, items=40))
        share = result.schedule_share.iloc[0]
        technique = result.pairs["advantage"].iloc[0]
        assert share["advantage"] + technique == pytest.approx(result.as_run["advantage"].iloc[0])
        covered += share["low"] < truth < share["high"] < 0
    assert covered >= stats.binom.ppf(0.001, runs, 0.95)


@given(st.lists(st.tuples(st.floats(-0.3, 0.3), st.floats(0.01, 0.2)), min_size=2, max_size=5))
def test_mixing_models_gives_the_quantiles_of_a_normal_mixture(parts):
    means, sds = np.array(parts).T
    answers = [
        Answer(mean, *stats.norm.interval(0.95, mean, sd), 2 * stats.norm.sf(abs(mean) / sd), "")
        for mean, sd in parts
    ]
    mixed = across_models(answers)
    below = [stats.norm.cdf(point, means, sds).mean() for point in (*mixed[:3], 0)]
    assert below[:3] == pytest.approx([0.5, 0.025, 0.975], abs=0.002)
    assert mixed.p_value == pytest.approx(2 * min(below[3], 1 - below[3]), abs=1e-9)


def test_one_order_for_all_cannot_tell_for_that_reason():
    result = rb.compare(within(1, a_first=24))
    assert result.verdict == "cannot tell" and "Everyone had A before B" in result.reason
    assert result.as_run["verdict"].tolist() == ["cannot tell"]
    assert not result.judgements[0].tested


def test_uneven_orders_are_adjusted_for():
    gaps = [rb.compare(within(seed, a_first=20)).as_run["advantage"].iloc[0] for seed in range(20)]
    raw = [
        -within(seed, a_first=20).groupby("condition")["correct"].mean().diff().iloc[1]
        for seed in range(20)
    ]
    assert abs(np.mean(gaps)) < 0.015 and np.mean(raw) < -0.04


def overnight(seed):
    """A is ahead in training, and B on the next day."""
    rng = np.random.default_rng(seed)
    training = between(seed, gap=0.4, paces=(10, 10)).assign(phase="training")
    final = training.query("block == 5").assign(phase="final", block=6)
    final["time_s"] += 86_400
    final["correct"] = 1.0 * (
        rng.random(len(final)) < final["condition"].map({"A": 0.33, "B": 0.59})
    )
    return pd.concat([training, final], ignore_index=True)


@pytest.mark.parametrize("columns", [[], ["phase"]])
def test_a_technique_that_loses_the_next_day_is_no_winner(columns):
    result = rb.compare(overnight(1).drop(columns=columns))
    assert result.leader_changes and "no single winner" in result.reason
    assert "remembered better" not in repr(result)
    assert result.final["advantage"].iloc[0] == pytest.approx(0.33 - 0.59, abs=0.07)


def test_last_a_phase_and_a_mask_choose_the_same_tests():
    trials = overnight(1)
    results = [rb.compare(trials, tests=each) for each in ("last", "final", trials["block"] == 6)]
    assert all(result.pairs.equals(results[0].pairs) for result in results)
    assert results[0].ranking == ["B", "A"] and results[0].final is None
    assert results[0].table.traces.depth[results[0].table.tests].min() == 6
    assert rb.compare(trials, tests="training").ranking == ["A", "B"]


def test_a_last_test_that_follows_from_the_answers_gets_no_line():
    assert rb.compare(designs["SAME"]["Dropped after a success"](1)).final is None


@pytest.mark.parametrize("paces", [(10, 10), (10, 8)])
def test_a_covariate_removes_a_gap_that_it_made(paces):
    trials = between(1, paces=paces, people=80)
    rate = trials.groupby("participant")["correct"].transform("mean")
    score = rate - rate.groupby(trials["condition"]).transform("mean")
    lopsided = trials.assign(score=score)[(score > -0.05) | (trials["condition"] == "B")]
    assert rb.compare(lopsided).verdict == "differ"
    assert abs(rb.compare(lopsided, covariates=["score"]).pairs["advantage"].iloc[0]) < (
        rb.compare(lopsided).pairs["advantage"].iloc[0] - 0.05
    )


def test_a_covariate_that_mimics_the_condition_is_named():
    trials = between(1)
    result = rb.compare(trials.assign(room=trials["condition"] + "2"), covariates="room")
    assert result.verdict == "cannot tell" and "follows exactly from room" in result.reason


def two_by_two(seed, gaps, paces):
    parts = [
        between([seed, n], gap=gap, paces=paces).assign(posture=level)
        for n, (level, gap) in enumerate(zip(("seated", "standing"), gaps, strict=True))
    ]
    trials = pd.concat(parts, ignore_index=True)
    return trials.assign(participant=trials["participant"] + trials["posture"])


@pytest.mark.parametrize("paces", [(10, 10), (10, 5)])
def test_an_interaction_is_found_where_there_is_one(paces):
    def found(gaps):
        results = [rb.compare(two_by_two(seed, gaps, paces), by="posture") for seed in range(6)]
        return sum(result.interaction["verdict"].iloc[0] == "differ" for result in results)

    assert found((0.6, 0)) >= stats.binom.ppf(0.001, 6, 0.9)
    assert found((0, 0)) <= stats.binom.ppf(0.999, 6, 0.05)


def test_easier_guessing_is_not_better_memory():
    free, guessed = (between(n, paces=(10, 10), chance=c) for n, c in enumerate((0, 0.5)))
    trials = pd.concat([free.query("condition == 'A'"), guessed.query("condition == 'B'")])
    result = rb.compare(trials, chance={"A": 0, "B": 0.5})
    assert result.as_run["verdict"].tolist() == ["differ"]
    assert abs(result.pairs["advantage"].iloc[0]) < -result.as_run["advantage"].iloc[0] / 2


def test_nearly_equal_schedules_are_not_blamed():
    reasons = [rb.compare(between(seed, paces=(10, 10.06))).reason for seed in range(5)]
    assert all("Both had the same schedule" in reason for reason in reasons)


def test_cannot_tell_gives_the_range_and_the_remedy():
    plans = {"massed": [0, 10, 20, 30, 330], "spaced": [0, 600, 1200, 1800, 2100]}
    truth = {"d": 0.5, "s": 0.25, "tau": -1.8}
    trials = pd.concat(
        rb.simulate(rb.ACTR, truth, rb.Schedule.from_times(times, 20, [4]), 24, None, name, n)
        for n, (name, times) in enumerate(plans.items())
    )
    result = rb.compare(trials)
    assert result.verdict == "cannot tell" and result.as_run["verdict"].tolist() == ["differ"]
    assert "allow massed a lead of" in result.reason and "same spacing" in result.reason


@pytest.mark.parametrize("unlabelled", [[], ["phase"]])
def test_hopper_restudy_beats_the_quiz_at_once(hopper, unlabelled):
    result = rb.compare(hopper.query("retention == 'immediate'").drop(columns=unlabelled))
    for table in (result.as_run, result.pairs):
        row, gap = lead(table, "restudy", "quiz")
        assert row["verdict"] == "differ" and gap == pytest.approx(0.845 - 0.641, abs=0.005)


def test_hopper_practice_beats_none_after_a_delay(hopper):
    delayed = hopper.query("retention == 'delay'")
    final_only = delayed.assign(correct=delayed["correct"].where(delayed["phase"] == "final test"))
    result = rb.compare(final_only)
    for practice, rate in (("quiz", 0.453), ("restudy", 0.430)):
        row, gap = lead(result.as_run, practice, "control")
        assert row["verdict"] == "differ" and gap == pytest.approx(rate - 0.278, abs=0.005)
    assert result.verdict == "cannot tell" and "same number of trials" in result.reason


def test_hopper_the_winner_depends_on_retention(hopper):
    result = rb.compare(hopper.query("condition != 'control'"), by="retention")
    assert result.interaction["p_value"].iloc[0] < 1e-6
    assert result.by["verdict"].droplevel([1, 2]).to_dict() == {
        "delay": "no evidence",
        "immediate": "differ",
    }


def test_a_rival_with_a_taken_name_is_refused():
    namesake = rb.Model("EF", survival(rb.Param("rate", 0.01, (0, np.inf)) * dt))
    with pytest.raises(rb.InputError, match="both called EF"):
        rb.compare(between(1), namesake)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"tests": "final"}, "no 'phase' column"),
        ({"tests": [5]}, "true or false for each row"),
        ({"by": "posture"}, "no column 'posture'"),
        ({"by": "condition"}, "already has"),
        ({"covariates": {"alpha": "block"}}, "list of names"),
        ({"chance": {"A": 0.25}}, "no value for the condition B"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(rb.InputError, match=message):
        rb.compare(between(1), **keywords)


def quiz_and_restudy(seed):
    """Identical techniques on one timetable. Only A's practice is scored, and it is easier."""
    trials = between(seed, paces=(10, 10))
    final = trials["block"] == 5
    trials["time_s"] += 86_400 * final
    trials["phase"] = np.where(final, "final", "practice")
    quizzed = ~final & (trials["block"] > 0) & (trials["condition"] == "A")
    trials["correct"] = trials["correct"].where(final).mask(quizzed, 1.0)
    return trials


@pytest.mark.parametrize("unlabelled", [[], ["phase"]])
def test_the_quizzes_of_those_who_dropped_out_are_no_final_test(unlabelled):
    trials = quiz_and_restudy(1).drop(columns=unlabelled)
    left = trials["participant"].str[1:].astype(int) < 8
    stayed = rb.compare(trials[~left]).as_run
    assert rb.compare(trials[~(left & (trials["block"] == 5))]).as_run.equals(stayed)


def test_a_stray_test_is_not_a_shared_one():
    trials = quiz_and_restudy(1)
    clean = rb.compare(trials).as_run
    trials.loc[trials.query("condition == 'B' and block == 2").index[0], "correct"] = 1
    assert rb.compare(trials).as_run.equals(clean)


def test_one_missing_file_does_not_make_up_for_one_order():
    trials = within(1, a_first=24).query("not (participant == 'p0' and condition == 'A')")
    assert "Everyone had A before B" in rb.compare(trials).reason


def test_a_model_may_bring_its_own_chance():
    trials = between(1, chance=0.25)
    given = rb.compare(trials, rb.EF, chance=0.25).pairs
    assert rb.compare(trials, rb.EF.with_chance(0.25)).pairs.equals(given)


def test_an_effect_that_the_data_cannot_bound_stays_finite(hopper):
    """After a success in Hopper's quizzes, the final test is nearly always a success too."""
    some = hopper[hopper["participant"].isin(hopper["participant"].unique()[::2])]
    result = rb.compare(some, rb.Practice, tests="last", by="retention", rivals=())
    assert np.isfinite(result.parameters["estimate"]).all()
    assert max(each.max() for each in result.by_condition.fit.mixed.covariances) < 26
    assert "not converged" not in {problem.kind for problem in result.problems}


def test_a_repetition_that_few_items_reach_is_still_shared():
    trials = between(1, paces=(10, 10), protocol=partial(designs["blocks"], tests=range(1, 6)))
    skipped = (trials["condition"] == "A") & (trials["block"] > 2) & (trials["participant"] != "A0")
    result = rb.compare(trials[~skipped | (trials["block"] == 5)])
    assert len(result.table.tests) == trials[~skipped | (trials["block"] == 5)]["correct"].count()


def test_a_rare_final_test_gets_its_share_of_the_misfit():
    plan = rb.Schedule.blocks(10, 5, [30] * 29 + [86_400])
    table = Table.of(rb.simulate(rb.EF, rb.EF.defaults, plan, 5, rng=1))
    bends = misfit.curves(table)[3:]
    assert np.sum(bends**2, axis=0) == pytest.approx(1, abs=0.02)  # the kernel's own variance


def test_a_change_of_leader_is_found_among_many_conditions():
    plan = rb.Schedule.blocks(20, 5, [10, 60, 60, 86_400])
    rng = np.random.default_rng(0)
    truth = {"alpha": 0.004, "beta": 0.0}
    trials = pd.concat(
        [rb.simulate(rb.EF, truth, plan, 12, None, name, rng) for name in "ABCDEFGHI"]
    )
    is_final, is_last_condition = trials["block"] == 4, trials["condition"] == "I"
    recall = np.where(is_final == is_last_condition, 0.7, 0.4)
    drawn = (rng.random(len(trials)) < recall).astype(float)
    result = rb.compare(trials.assign(correct=np.where(trials["correct"].isna(), np.nan, drawn)))
    changing = [each.evidence.second for each in result.judgements if each.leader_changes]
    assert changing == ["I"] * 8
