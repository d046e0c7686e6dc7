"""Simulating, planning and fitting rates with guessing, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rbitlab as rb
from rbitlab.study.collins import simulate_collins

TRUTH = {"alpha": 0.01, "beta": 0.4}
SCHEDULE = rb.Schedule.from_times([0, 50, 250, 750], items=20, trial_time=1)
HAZARD = 0.01 * 0.6 ** np.arange(3) * np.array([50, 200, 500])
CORRECT = 0.25 + 0.75 * np.exp(-HAZARD)


def test_simulated_rates_have_the_floor():
    trials = rb.simulate(rb.EF, TRUTH, SCHEDULE, 1000, rng=1, chance=0.25)
    assert_allclose(trials.groupby("block")["correct"].mean()[1:], CORRECT, atol=0.012)
    hopeless = {"alpha": 100, "beta": 0}
    trials = simulate_collins(rb.EF, hopeless, rng=1, participants=20, chance=0.5)
    assert trials["correct"].mean() == pytest.approx(0.5, abs=0.012)


def test_information_matches_the_closed_form():
    slopes = -0.75 * np.exp(-HAZARD) * HAZARD * np.array([[1 / 0.01] * 3, -np.arange(3) / 0.6])
    expected = 20 * (slopes / (CORRECT * (1 - CORRECT))) @ slopes.T
    found = rb.information(rb.EF, TRUTH, SCHEDULE, chance=0.25)
    assert_allclose(found.matrix(), expected)
    assert_allclose(found.recall[::20], CORRECT)


def test_without_feedback_a_right_guess_refreshes_memory():
    schedule = rb.Schedule.from_times([0, 100, 200], refresh_on_failure=False)
    first, refreshed, stale = 0.25 + 0.75 * np.exp([-1, -0.6, -2])
    found = rb.information(rb.EF, TRUTH, schedule, chance=0.25)
    assert_allclose(found.recall, [first, first * refreshed + (1 - first) * stale])


def test_intervals_cover_and_scatter_as_the_information_says():
    table = rb.coverage(rb.EF, TRUTH, SCHEDULE, 2000, 1, participants=30, chance=0.25).summary()
    errors = rb.information(rb.EF, TRUTH, SCHEDULE, chance=0.25).standard_errors(30)
    assert table["coverage"].between(0.935, 0.965).all() and not table["failed"].any()
    assert_allclose(table["sd"], list(errors.values()), 0.06)


def test_recovery_is_unbiased_and_noisier():
    grid = {"alpha": np.geomspace(0.005, 0.02, 30), "beta": np.linspace(0.3, 0.6, 20)}
    plain, guessed = (
        rb.recovery(rb.EF, grid, SCHEDULE, participants=50, rng=1, chance=chance).summary()
        for chance in (0, 0.5)
    )
    assert (guessed["bias"].abs() < 0.2 * guessed["sd"]).all()
    assert (guessed["sd"] > 1.5 * plain["sd"]).all()


def test_constant_recall_counts_the_guesses():
    schedule = rb.Schedule.constant_recall(rb.EF, TRUTH, 0.625, 3, chance=0.25)
    assert_allclose(np.diff(schedule.time), np.log(2) / np.array([0.01, 0.006]), 1e-6)
    with pytest.raises(rb.InputError, match="between 0.25 and 1"):
        rb.Schedule.constant_recall(rb.EF, TRUTH, 0.2, 3, chance=0.25)


def test_the_best_delays_are_shorter_where_people_guess():
    """With two tests for two parameters, each is best where its own weight peaks."""
    hazard = np.linspace(0.01, 5, 5000)
    correct = 0.5 + 0.5 * np.exp(-hazard)
    best = hazard[np.argmax((hazard * np.exp(-hazard)) ** 2 / (correct * (1 - correct)))]
    schedule = rb.optimize_schedule(rb.EF, TRUTH, 1, 3, 3600, 5, chance=0.5, spread={})
    assert best < 1
    assert_allclose(np.diff(schedule.time) * [0.01, 0.006], best, 0.05)


def test_published_rates_are_read_net_of_guessing():
    allowed, ignored = (
        rb.fit_rates(rb.EF, CORRECT, SCHEDULE, 200, {}, rng=1, chance=chance).summary()
        for chance in (0.25, 0)
    )
    assert_allclose(allowed["estimate"], [0.01, 0.4], 0.03)
    assert ignored["high"]["alpha"] < 0.01


@pytest.mark.parametrize(
    "chance, expected", [(0.25, [0.25, 0.25]), ((0, 0.5), [0, 0.5]), ({"B": 0.5, "A": 0}, [0, 0.5])]
)
def test_a_plan_keeps_and_states_its_chance(chance, expected):
    plan = rb.Plan(SCHEDULE, "EF", {"A": TRUTH, "B": TRUTH}, 24, chance=chance)
    assert list(rb.Plan.from_json(plan.to_json()).chances.values()) == expected
    assert f"{expected[1]} with B" in plan.preregistration()
