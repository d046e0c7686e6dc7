import re
from dataclasses import replace

import numpy as np
import pytest

import rbitlab as rb
from rbitlab.inference.mixed import nonlinear
from rbitlab.planning.design import Design
from rbitlab.planning.forecast import first_forecast
from rbitlab.planning.guesses import Guess
from rbitlab.planning.sample_size import Question
from rbitlab.planning.scenario import Effect
from rbitlab.plots.planning import Prospects
from rbitlab.widgets.planner import Planner
from rbitlab.widgets.planner.controls import EDIT, OPTIMIZE, PRESETS
from rbitlab.widgets.planner.memory import MODELS
from rbitlab.widgets.planner.opening import read_pilot

TRUTH = {"alpha": 0.01, "beta": 0.4}


@pytest.fixture(autouse=True)
def fewer_runs(monkeypatch):
    monkeypatch.setattr(Planner, "runs", 1000)


def small(**values):
    """The page on a small study under one model, which is quick."""
    planner = Planner()
    no_rivals = {f"{name}_rival": False for name in MODELS}
    planner.values |= no_rivals | {"items": 6, "exposures": 4, "starts": "0, 100, 200, 300"}
    return planner.set(**{"points_second": 20} | values)


def reloaded(planner):
    """Another page, opened by this one's link."""
    link = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in planner.values.items()
        if planner.controls[name].linked and value != planner.controls[name].default
    }
    again = Planner()
    assert again.on_set(link, opening=True) == []
    return again


def upload(planner, name, text):
    planner.start.on_chunk("files", 0, 0, text.encode())
    return planner.start.set(files=[name]).wait()


def test_an_optimized_schedule_can_be_edited():
    planner = small(mode=OPTIMIZE, length=1500, within=False, apart_goal=False)
    best = planner.wait().plan.schedule
    assert 1000 < best.duration <= 1500
    assert np.array_equal(planner.set(mode=EDIT).wait().plan.schedule.time, best.time)
    for starts, message in [
        ("0, 10", "overlap"),
        ("0, soon", "as seconds"),
        ("0, inf", "as seconds"),
        ("0, 600, 1,20", "which commas"),
        ("", "two"),
    ]:
        with pytest.raises(rb.InputError, match=message):
            planner.set(starts=starts).wait()
    for starts in ("0, 600, 1,200", "0,600,1200"):
        assert planner.set(starts=starts).wait().plan.schedule.block_starts.tolist() == [
            0,
            600,
            1200,
        ]


def test_a_plan_file_loads_again():
    schedule = rb.optimize_schedule(rb.EF, TRUTH, 4, 4, 900, frequencies="zipf")
    conditions = {"<script>": {"alpha": 0.5, "beta": -0.2}, "$x$": {"alpha": 0.001, "beta": 0.7}}
    plan = rb.Plan(schedule, "EF", conditions, 7, {"beta": 0.3}, True, 0.8, item_spread={})
    planner = Planner()
    upload(planner, "mine.json", plan.to_json())
    again = planner.wait().plan
    assert replace(again, power=None).preregistration() == plan.preregistration()
    assert again.trial_list() == plan.trial_list() and "<script>" not in planner.shown["html"]
    assert reloaded(planner).wait().plan.to_json() == again.to_json()
    with pytest.raises(rb.InputError, match="but not Mine"):
        upload(planner, "mine.json", replace(plan, model="Mine").to_json())


def test_guessing_takes_more_participants_and_travels_with_the_plan():
    planner = small()
    without = planner.set(chance=0.0).wait().plan
    guessed = planner.set(chance=0.5, points_second=10).wait().plan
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
    planner.set(**{f"{name}_rival": False for name in MODELS}, mode=OPTIMIZE, items=5, exposures=4)
    on_the_pilot = planner.wait().plan
    assert on_the_pilot.source == "a fit to a pilot"
    assert reloaded(planner).wait().plan.to_json() == on_the_pilot.to_json()
    after = planner.set(model="EF").wait()
    assert "The pilot rules EF out" in " ".join(after.cautions)
    assert "no longer uses the pilot" in " ".join(after.cautions) and not after.plan.source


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
    guess, design = Guess(rb.EF, TRUTH, people, {}), Design([schedule] * 2, [0, 0])
    expected = first_forecast(guess, Effect([{}]), design, Question(30), ["A", "B"], 0)
    fits = [
        rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, schedule, 30, people, rng=n)) for n in range(20)
    ]
    errors = np.sqrt(np.mean([np.diag(fit.x_covariance) for fit in fits], 0))
    promised = expected.estimates["A"].x_covariance
    assert np.sqrt(np.diag(promised)) == pytest.approx(errors, rel=0.12)


def test_an_ellipse_that_says_nothing_is_explained():
    def sentence(pauses):
        guess = Guess(rb.Weibull, rb.Weibull.defaults, {"alpha": 0.2}, {})
        design = Design([rb.Schedule.blocks(15, 5, pauses)] * 2, [0, 0])
        forecast = first_forecast(guess, Effect([{}]), design, Question(30), ["A", "B"], 0)
        return Prospects().sentence(forecast)

    assert "can barely estimate log₁₀ α" in sentence([25, 25, 25, 25])
    assert "barely" not in sentence([0, 1000, 25, 4000])


def test_the_page_opens_on_real_data_under_every_model_that_fits_it():
    planner = Planner().set()
    result = planner.wait()
    assert list(result.recall) == ["Weibull", "ACT-R", "Practice", "P&A", "PPE"]
    assert "SlimStampen" in planner.shown["html"] and result.cautions == ()
    assert result.power.recall[1] - result.power.recall[0] == pytest.approx(0.1, abs=1e-3)
    assert planner.set(**PRESETS["Terms, over three days"]).wait().plan.source.count("LKT")
    assert len(planner.result.plan.session_lengths) == 3
    assert max(planner.result.plan.session_lengths) <= 900


@pytest.mark.parametrize(
    "values",
    [
        {"mode": OPTIMIZE, "target": 0.85, "min_recall": 0.45, "length": 700, "seed": 5},
        {"techniques": 3, "points_third": -4, "tests": "last", "PPE_rival": True},
        {"effect": "The model's parameters", "Weibull_alpha_gap": 0.37, "Weibull_beta_gap": 0.01},
    ],
)
def test_a_saved_plan_reopens_as_itself(values):
    saved, again = small(**values).wait().plan.to_json(), Planner()
    upload(again, "plan.json", saved)
    assert again.wait().plan.to_json() == saved
    assert not any("falls short" in note for note in again.shown["notes"])
    for name in values.keys() - {"mode"}:
        assert again.values[name] == again.controls[name].clean(values[name])


def test_a_link_of_the_first_release_opens_as_it_did():
    planner = Planner()
    assert planner.on_set({"items": "8", "EF_alpha": "0.02"}, opening=True) == []
    plan = planner.wait().plan
    assert plan.conditions["B"] == pytest.approx({"alpha": 0.02 * 10**0.2, "beta": 0.4})
    assert (plan.model, plan.within, plan.rivals, plan.item_spread) == ("EF", False, [], {})
    assert reloaded(planner).wait().plan.to_json() == plan.to_json()


def test_the_floor_holds_for_both_techniques_or_the_page_says_so():
    fast = {"model": "EF", "effect": "The model's parameters", "min_recall": 0.5, "items": 12}
    planner = small(mode=OPTIMIZE, apart_goal=False, **fast)
    assert planner.wait().recall["EF"]["recall"].min() >= 0.5
    (caution,) = planner.set(mode=EDIT, starts="0, 100, 200").wait().cautions
    assert "recall with B falls to 20% in block 1, below your “Lowest recall”" in caution


def test_within_participants_the_limit_is_on_each_persons_time():
    planner = small(mode=OPTIMIZE, within=True, length=1800, apart_goal=False)
    rows = planner.wait().plan.trials(1)
    assert 1500 < (rows["wait_s"] + rows["trial_s"]).sum() <= 1800
    assert "Each gives 30 min in 1 session" in planner.shown["html"]


def test_no_difference_has_no_sample_size():
    planner = small(points_second=0)
    planner.wait()
    assert "<b>No sample size can" in planner.shown["html"]
    assert "1,024" not in planner.shown["sentence"]
    with pytest.raises(rb.InputError, match="no plan to save"):
        planner.on_download("plan.json")


def test_a_fixed_sample_that_falls_short_is_told_the_items_that_it_takes():
    planner = small(fixed=True, participants=16)
    planner.wait()
    (note,) = planner.shown["notes"]
    assert int(re.search(r"it takes (\d+) items", note)[1]) > 6


@pytest.mark.parametrize(
    ("values", "label"),
    [
        ({"mode": OPTIMIZE, "length": 60}, "Longest session"),
        ({"mode": OPTIMIZE, "min_gap": 600}, "Least gap"),
        ({"mode": OPTIMIZE, "min_recall": 0.95}, "Lowest recall"),
        ({"mode": OPTIMIZE, "sessions": 2, "apart": 1, "length": 7200}, "Sessions start every"),
        ({"effect": "The model's parameters", "Weibull_beta_gap": 0.9}, "β, second minus first"),
        ({"Weibull_beta": 1.5}, "β gain from each repetition"),
        ({"mode": "From the plan file"}, "Edit the schedule"),
    ],
)
def test_errors_name_the_controls(values, label):
    with pytest.raises(rb.InputError, match=f"“{label}”") as error:
        small(**values).wait()
    assert not re.search(r"_|inf|duration", str(error.value))


def test_advice_on_a_pilots_log_names_no_python_keyword():
    plan = rb.Schedule.from_times([0, 30, 200, 260, 900], items=10)
    trials = rb.simulate(rb.EF, rb.EF.defaults, plan, 6, rng=1).fillna({"correct": 1})
    log = trials[["participant", "item", "time_s", "correct"]].to_csv(index=False)
    account = " ".join(read_pilot([("pilot.csv", log.encode())], None).account)
    assert "Analyze your study" in account and "pass " not in account
