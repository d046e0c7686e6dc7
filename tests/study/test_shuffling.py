import numpy as np
import pytest

import rbitlab as rb

TRUTH = {"alpha": 0.01, "beta": 0.4}


def test_every_item_is_as_likely_in_every_place():
    schedule = rb.Schedule.blocks(4, 5, [30])
    times = schedule.own_times(8000, np.random.default_rng(0))
    for trial in range(8):
        slots, counts = np.unique(times[:, trial], return_counts=True)
        assert slots.tolist() == schedule.time[schedule.block == trial // 4].tolist()
        assert counts / 8000 == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    "limits", [{"min_gap": 30}, {"min_gap": 20, "frequencies": "zipf"}, {"min_recall": 0.8}]
)
def test_shuffling_keeps_the_slots_and_the_least_gap(limits):
    schedule = rb.optimize_schedule(rb.EF, TRUTH, 10, 4, 400, **limits)
    times = schedule.own_times(200, np.random.default_rng(0))
    assert (np.sort(times) == schedule.time).all() and len(np.unique(times, axis=0)) > 100
    for item in range(10):
        assert np.diff(times[:, schedule.item == item]).min() >= max(schedule.min_gap, 5) - 1e-6


def test_simulated_participants_get_orders_of_their_own():
    trials = rb.simulate(rb.EF, TRUTH, rb.Schedule.blocks(8, 5, [30]), 5, rng=0, shuffle=True)
    assert trials.groupby("participant")["item"].agg(tuple).nunique() == 5
    assert (trials["correct"].isna() == (trials["block"] == 0)).all()
