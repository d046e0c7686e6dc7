from dataclasses import replace

import numpy as np
import pytest

import rbitlab as rb
from rbitlab.inference.mixed import nonlinear
from rbitlab.planning.forecast import forecast
from rbitlab.widgets.planner import Planner
from rbitlab.widgets.planner.controls import EDIT, OPTIMIZE

TRUTH = {"alpha": 0.01, "beta": 0.4}


def upload(planner, name, text):
    planner.start.on_chunk("files", 0, 0, text.encode())
    return planner.start.set(files=[name]).wait()


def test_an_optimized_schedule_can_be_edited():
    planner = Planner()
    best = planner.set(mode=OPTIMIZE, length=1500, min_recall=0.1).wait().plan.schedule
    assert 1000 < best.duration <= 1500
    assert np.array_equal(planner.set(mode=EDIT).wait().plan.schedule.time, best.time)
    for starts, message in [
        ("0, 10", "overlap"),
        ("0, soon", "as seconds"),
        ("0, inf", "finite"),
        ("", "two"),
    ]:
        with pytest.raises(rb.InputError, match=message):
            planner.set(starts=starts).wait()


def test_a_plan_file_loads_again():
    schedule = rb.optimize_schedule(rb.EF, TRUTH, 4, 4, 900, frequencies="zipf")
    conditions = {"<script>": {"alpha": 0.5, "beta": -0.2}, "$x$": {"alpha": 0.001, "beta": 0.7}}
    plan, planner = rb.Plan(schedule, "EF", conditions, 7, {"beta": 0.3}, True, 0.8), Planner()
    upload(planner, "mine.json", plan.to_json())
    again = planner.wait().plan
    assert replace(again, power=None).preregistration() == plan.preregistration()
    assert again.trial_list() == plan.trial_list() and "<script>" not in planner.shown["html"]
    with pytest.raises(rb.InputError, match="but not Mine"):
        upload(planner, "mine.json", replace(plan, model="Mine").to_json())


def test_guessing_takes_more_participants_and_travels_with_the_plan():
    planner = Planner()
    without = planner.set(chance=0.0).wait().plan
    guessed = planner.set(chance=0.5).wait().plan
    assert guessed.participants > without.participants
    again = Planner()
    upload(again, "plan.json", guessed.to_json())
    assert again.wait().plan.chances == {"A": 0.5, "B": 0.5}
    with pytest.raises(rb.InputError, match="one chance"):
        upload(again, "plan.json", replace(guessed, chance=(0, 0.5)).to_json())


def test_never_plans_on_a_model_that_the_pilot_rejects():
    slow = {"alpha": 0.2, "beta": 0.3, "gamma": 0.2}
    trials = rb.simulate(rb.Weibull, slow, rb.Schedule.blocks(12, 2, [0, 3000, 0, 9000]), 10, rng=1)
    planner = Planner()
    upload(planner, "pilot.csv", trials.to_csv(index=False))
    assert planner.wait().plan.model != "EF"
    assert "The pilot rules EF out" in planner.set(model="EF").wait().cautions[0]


def test_refuses_a_pilot_whose_fit_does_not_converge(monkeypatch):
    trials = rb.simulate(
        rb.EF, TRUTH, rb.Schedule.blocks(10, 5, [10, 100, 400]), 8, {"alpha": 0.4}, rng=1
    )
    planner = Planner()
    before = dict(planner.values)

    monkeypatch.setattr(nonlinear, "_ITERATIONS", 1)
    assert [problem.kind for problem in rb.fit(rb.EF, trials).problems] == ["not converged"]
    with pytest.raises(rb.InputError, match="well enough to plan on"):
        upload(planner, "pilot.csv", trials.to_csv(index=False))
    assert planner.pilot is None and planner.values == before


def test_the_expected_ellipse_matches_fits_of_simulated_studies():
    schedule, people = rb.Schedule.blocks(15, 5, [20, 100, 200, 400]), {"alpha": 0.2, "beta": 0.1}
    expected = next(
        forecast(rb.EF, {"A": TRUTH, "B": TRUTH}, schedule, participants=30, spread=people)
    )
    fits = [
        rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, schedule, 30, people, rng=n)) for n in range(20)
    ]
    errors = np.sqrt(np.mean([np.diag(fit.x_covariance) for fit in fits], 0))
    promised = expected.outlooks["Your schedule"].estimates["A"].x_covariance
    assert np.sqrt(np.diag(promised)) == pytest.approx(errors, rel=0.12)
