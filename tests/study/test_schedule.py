import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbitlab as rb
from rbitlab.study.simulation import draw_people
from rbitlab.study.trials import Table

TRUTH = {"alpha": 0.01, "beta": 0.4}


def test_blocks():
    plan = rb.Schedule.blocks(
        items=50, trial_time=10, pauses=[10, 200, 200, 200, 200], tests=[1, 3, 5]
    )
    assert (plan.duration, plan.items, plan.tests) == (6 * 500 + 810, 50, 150)
    assert plan.time[plan.item == 0].tolist() == [0, 510, 1210, 1910, 2610, 3310]


@given(st.floats(0.05, 0.95))
def test_constant_recall_matches_the_closed_form(recall):
    plan = rb.Schedule.constant_recall(rb.EF, TRUTH, recall, 5)
    assert np.diff(plan.time) == pytest.approx(-np.log(recall) / (0.01 * 0.6 ** np.arange(4)))


def test_iid_draws_uniform_repetitions_and_delays():
    history = Table.of(
        rb.simulate(rb.EF, TRUTH, rb.Schedule.iid(4000, 3, 100, study_time=50), rng=1)
    ).history
    assert np.bincount(history.feature("k").astype(int)) / 4000 == pytest.approx(
        [0.25] * 4, abs=0.03
    )
    assert np.quantile(history.feature("dt"), [0, 0.5, 1]) == pytest.approx([0, 50, 100], abs=3)


def test_a_failed_test_may_leave_memory_as_it_was():
    plan = rb.Schedule.from_times([0, 60, 120], items=20_000, refresh_on_failure=False)
    trials = rb.simulate(rb.EF, TRUTH, plan, rng=1)
    first, second = (trials["correct"][trials["block"] == block].to_numpy() for block in (1, 2))
    assert second[first == 0].mean() == pytest.approx(np.exp(-0.01 * 120), abs=0.02)
    assert second[first == 1].mean() == pytest.approx(np.exp(-0.006 * 60), abs=0.02)
    assert (trials["exposure"] == (trials["correct"] != 0)).all()


def test_spread_is_in_decades_and_people_can_be_reused():
    people = draw_people(rb.EF, 200, {"alpha": 0.3}, rng=1)
    trials = rb.simulate(rb.EF, TRUTH, rb.Schedule.from_times([0, 60], items=1000), people, rng=1)
    log_alpha = np.log10(-np.log(trials.groupby("participant")["correct"].mean()) / 60)
    assert people["alpha"].std() == pytest.approx(0.3, abs=0.05)
    assert (log_alpha + 2 - people["alpha"]).abs().median() < 0.03


def test_a_seed_repeats_and_conditions_get_their_own_people():
    plan = rb.Schedule.evenly_spaced(3, 60, items=4)
    first, again, other = (
        rb.simulate(rb.EF, TRUTH, plan, 3, condition=name, rng=1) for name in "AAB"
    )
    pd.testing.assert_frame_equal(first, again)
    assert not set(first["participant"]) & set(other["participant"])


def table(**columns):
    return pd.DataFrame({"item": "x", "time_s": [0.0, 1], "correct": [np.nan, 1]} | columns)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rb.Schedule.blocks(5, 2, [10], tests=[2]), "among blocks 1 to 1"),
        (lambda: rb.Schedule.blocks(0, 2, [10]), "items must be"),
        (lambda: rb.Schedule.from_times([5, 0]), "earliest to latest"),
        (lambda: rb.Schedule.from_times([0, 1], items=10**9), "items must be"),
        (lambda: rb.Schedule.constant_recall(rb.EF, TRUTH, 0.2, 100), "fewer exposures"),
        (
            lambda: rb.simulate(rb.EF, TRUTH, rb.Schedule.from_times([0, 1], 1000), 2000),
            "the limit",
        ),
        (
            lambda: rb.simulate(rb.EF, TRUTH, rb.Schedule.from_times([0, 1]), spread={"alpha": -1}),
            "0 or more",
        ),
        (lambda: Table.of("log.csv"), "read_trials"),
        (lambda: Table.of(table().drop(columns="time_s")), "no column time_s"),
        (lambda: Table.of(table(correct=[0, 2])), "only 1, 0"),
        (lambda: Table.of(table(time_s=["a", "b"])), "must hold numbers"),
        (lambda: Table.of(table(time_s=pd.to_timedelta([0, 1], unit="s"))), "not text or dates"),
        (lambda: Table.of(table(item=["x", None])), "empty cells"),
        (lambda: Table.of(table(item=["x", "y"])), "No trial can be scored"),
        (lambda: Table.of(table(time_s=range(2001), correct=1)), "2,000 exposures"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(rb.InputError, match=message):
        mistake()
