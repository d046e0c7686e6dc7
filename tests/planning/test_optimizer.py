from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import rbitlab as rb
from rbitlab.memory.symbols import dt, k, logistic
from rbitlab.planning.guesses import guess_of_fit
from rbitlab.planning.presets import TERMS

TRUTH = {"alpha": 0.01, "beta": 0.4}
TWO_DAYS = rb.Schedule.from_times([0, 200, 400, 600, 800, 2000, 2200, 2400, 86200, 86400])


def total(schedule, params=TRUTH, model=rb.EF):
    return rb.information(model, params, schedule).total


def check(
    schedule, items, exposures, sessions, trial_time, min_gap=0, min_recall=0, frequencies="uniform"
):
    """Every constraint, trial by trial, with EF written out by hand."""
    seen, free_at = {}, -np.inf
    for item, time, scored in zip(schedule.item, schedule.time, schedule.scored, strict=True):
        assert time >= free_at - 1e-6
        free_at = time + trial_time
        assert any(
            start - 1e-6 <= time and free_at <= start + length + 1e-6 for start, length in sessions
        )
        earlier = seen.setdefault(item, [])
        assert scored == bool(earlier)
        if earlier:
            assert time - earlier[-1] >= min_gap - 1e-6
            assert np.exp(-0.01 * 0.6 ** (len(earlier) - 1) * (time - earlier[-1])) >= min_recall
        earlier.append(time)
    counts = [len(seen[item]) for item in range(items)]
    assert sum(counts) == len(schedule.time) == items * exposures
    assert counts == (
        sorted(counts, reverse=True) if frequencies == "zipf" else [exposures] * items
    )
    assert schedule.trial_time == trial_time and schedule.refresh_on_failure


@pytest.mark.parametrize(("duration", "ratio"), [(1800, 0.97), (3600, 1.44), (9485, 2.26)])
def test_reaches_the_best_known_information(duration, ratio):
    best = rb.optimize_schedule(
        rb.EF, TRUTH, items=1, exposures=10, duration=duration, min_gap=30, spread={}
    )
    check(best, 1, 10, [(0, duration)], 0, 30)
    assert total(best) >= ratio * total(TWO_DAYS)


def test_matches_a_gradient_search_on_the_closed_form():
    def loss(log_gaps):
        repetition = np.arange(len(log_gaps))
        hazard = 0.01 * 0.6**repetition * np.exp(log_gaps)
        weight = hazard**2 / np.expm1(hazard)
        return -np.log(weight.sum() * (weight @ repetition**2) - (weight @ repetition) ** 2)

    fits = {"type": "ineq", "fun": lambda log_gaps: 1 - np.exp(log_gaps).sum() / (5000 - 75)}
    peer = minimize(loss, np.full(7, 6.0), bounds=[(np.log(75), 9)] * 7, constraints=fits)
    ours = rb.optimize_schedule(rb.EF, TRUTH, 15, 8, 5000, spread={})
    assert total(ours) > 0.999 * total(rb.Schedule.from_times([0, *np.exp(peer.x).cumsum()], 15))


@given(
    items=st.integers(1, 8),
    exposures=st.integers(2, 6),
    trial_time=st.sampled_from([0.7, 5, 12.5]),
    min_gap=st.sampled_from([0, 20.5, 60]),
    min_recall=st.sampled_from([0, 0, 0.3, 0.7]),
    frequencies=st.sampled_from(["uniform", "zipf"]),
    lengths=st.lists(st.sampled_from([45, 200.3, 900, 3000]), min_size=1, max_size=3),
    rest=st.sampled_from([0, 50, 86400]),
)
def test_keeps_every_constraint_or_names_one(lengths, rest, **limits):
    sessions = [
        (10 + sum(lengths[:n]) + n * (rest + 0.001), length) for n, length in enumerate(lengths)
    ]
    try:
        check(
            rb.optimize_schedule(rb.EF, TRUTH, sessions=sessions, **limits),
            sessions=sessions,
            **limits,
        )
    except rb.InputError as refusal:
        # One item after another, at the least gap, is a schedule that anyone could write down.
        gap = max(limits["trial_time"], limits["min_gap"])
        fits = limits["items"] * limits["exposures"] * gap <= lengths[0]
        assert not (fits and np.exp(-0.01 * gap) >= limits["min_recall"])
        assert "min_recall" in str(refusal) or "exposures" in str(refusal)


def test_groups_meet_a_floor_that_whole_blocks_cannot():
    limits = {"items": 40, "exposures": 4, "trial_time": 5, "min_recall": 0.6}
    check(
        rb.optimize_schedule(rb.EF, TRUTH, duration=3600, **limits), sessions=[(0, 3600)], **limits
    )


def test_zipf_frequencies_fall_with_rank():
    counts = Counter(rb.optimize_schedule(rb.EF, TRUTH, 6, 12, 3600, frequencies="zipf").item)
    ranks = np.arange(1, 7)
    assert [counts[item] for item in range(6)] == pytest.approx(
        72 / ranks / (1 / ranks).sum(), abs=1
    )


def test_the_duration_also_limits_sessions():
    sessions = [(0, 600), (3000, 600), (86400, 600)]
    check(
        rb.optimize_schedule(rb.EF, TRUTH, 5, 6, 3200, sessions=sessions),
        5,
        6,
        [(0, 600), (3000, 200)],
        5,
    )


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"items": 15, "duration": 600}, "take 750 s.*Raise the duration"),
        ({"duration": 600, "min_gap": 100}, "lower min_gap"),
        ({"items": 15, "sessions": [(0, 200), (86400, 200)]}, "Lengthen the sessions"),
        ({"duration": 3600, "min_gap": 30, "min_recall": 0.9}, "Lower min_recall to 0.74.*min_gap"),
        ({}, "Give a duration"),
        ({"duration": np.nan}, "duration must"),
        ({"sessions": [(0, 600), (300, 600)]}, "in order"),
        ({"sessions": [600, 600]}, r"\(start, length\)"),
        ({"sessions": 2, "duration": 600}, r"\(start, length\)"),
        ({"duration": 600, "min_recall": 30}, "probability"),
        ({"duration": 600, "frequencies": "flat"}, "zipf"),
        ({"duration": 600, "versus": TRUTH}, "versus equals"),
        ({"duration": 600, "items": 10**6}, "items must"),
        ({"duration": 600, "spread": {"gamma": 1}}, "no parameter"),
    ],
)
def test_names_what_to_change(limits, message):
    with pytest.raises(rb.InputError, match=message):
        rb.optimize_schedule(rb.EF, TRUTH, **limits)


def own_model():
    start, gain, loss = (
        rb.Param("start", 2.0),
        rb.Param("gain", 0.5),
        rb.Param("loss", 0.01, (0, np.inf)),
    )
    return rb.Model("Own", logistic(start + gain * k - loss * dt))


@pytest.mark.parametrize(
    ("model", "feedback"),
    [
        (rb.Weibull, True),
        (rb.ACTR, True),
        (rb.PA, True),
        (rb.PPE, True),
        (rb.Practice, True),
        (rb.EF, False),
    ]
    + [(own_model(), True)],
)
def test_beats_random_schedules_under_any_model(model, feedback):
    best = rb.optimize_schedule(
        model, model.defaults, 1, 7, 3600, 10, refresh_on_failure=feedback, spread={}
    )
    for gaps in 10 + 3540 * np.random.default_rng(0).dirichlet(np.full(7, 0.4), 30)[:, :6]:
        rival = rb.Schedule.from_times([0, *gaps.cumsum()], refresh_on_failure=feedback)
        assert total(best, model.defaults, model) > 0.97 * total(rival, model.defaults, model)


def test_a_floor_holds_where_outcomes_matter():
    best = rb.optimize_schedule(rb.EF, TRUTH, 3, 6, 3600, min_recall=0.4, refresh_on_failure=False)
    rates = (
        rb.simulate(rb.EF, TRUTH, best, 4000, rng=0).groupby(["item", "block"])["correct"].mean()
    )
    assert 0.4 - 3 * 0.008 < rates.min() < 0.6


def test_simulated_experiments_show_the_promised_errors():
    best = rb.optimize_schedule(rb.EF, TRUTH, 15, 10, 3600)
    fits = [
        rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, best, 4, rng=n), pooled=True).x for n in range(300)
    ]
    promised = rb.information(rb.EF, TRUTH, best).standard_errors(4, "fitting")
    assert np.std(fits, 0) == pytest.approx(list(promised.values()), rel=3 / np.sqrt(2 * 300))


def test_averaging_over_doubt_pays_when_the_guess_is_wrong():
    sure, wary = (
        rb.optimize_schedule(rb.EF, TRUTH, 1, 10, 86400, 5, uncertainty=doubt, spread={})
        for doubt in (None, {"alpha": 0.5})
    )
    truths = [
        TRUTH | {"alpha": 0.01 * 10**shift} for shift in np.random.default_rng(0).normal(0, 0.5, 50)
    ]
    assert total(sure) > total(wary)
    assert (
        np.mean([np.log(total(wary, truth) / (total(sure, truth) + 1e-9)) for truth in truths])
        > 0.1
    )


def test_a_fit_brings_its_spread_and_uncertainty():
    trials = rb.simulate(
        rb.EF, TRUTH, rb.Schedule.blocks(10, 5, [0, 50, 100]), 8, {"alpha": 0.4}, rng=1
    )
    fit = rb.fit(rb.EF, trials)
    guess = guess_of_fit(fit)
    whole, parts, point = (
        rb.optimize_schedule(rb.EF, params, duration=86400, rivals=[], **options)
        for params, options in [
            (fit, {}),
            (
                fit.params,
                {"spread": guess.spread, "item_spread": guess.item_spread, "uncertainty": fit},
            ),
            (fit.params, {"spread": {}}),
        ]
    )
    assert np.array_equal(whole.time, parts.time) and whole.duration < point.duration
    with pytest.raises(rb.InputError, match="fit of Weibull"):
        rb.optimize_schedule(rb.Weibull, fit, duration=600)


def test_aiming_at_a_difference_gives_more_power():
    study = {"versus": {"beta": 0.5}, "spread": {"alpha": 0.4}}
    aimed, general = (
        rb.optimize_schedule(rb.EF, TRUTH, 3, 6, 1200, versus=versus, spread=study["spread"])
        for versus in (study["versus"], None)
    )
    powers = [
        rb.power(rb.EF, TRUTH, schedule=each, sizes=[60], rng=0, **study)
        for each in (aimed, general)
    ]
    assert powers[0].power > powers[1].summary()["low"]["compare"]


@pytest.mark.parametrize("goal", ["power", "parameters"])
def test_the_floor_holds_under_every_model_and_for_every_technique(goal):
    study = {"points": [-10, 5], "min_recall": 0.4}
    best = rb.optimize_schedule(rb.Weibull, TERMS, 6, 5, 86400, goal=goal, **study)
    result = rb.power(rb.Weibull, TERMS, None, best, points=study["points"], sizes=[9], runs=1000)
    assert len(result.by_model) == 5 and result.by_model["lowest_recall"].min() >= 0.4
    assert "under PPE" in repr(best) and "Pavlik and Eglington" in repr(best)


def test_a_schedule_for_two_models_serves_both():
    rival = (rb.ACTR, {"d": 0.5, "s": 0.4, "tau": -3.0})
    models = [(rb.EF, TRUTH), rival]
    limits = {"items": 1, "exposures": 8, "duration": 86400, "min_gap": 10, "spread": {}}
    own = [rb.optimize_schedule(*each, **limits) for each in models]
    robust = rb.optimize_schedule(rb.EF, TRUTH, rivals=[rival], **limits)

    def least_efficiency(schedule):
        return min(
            (total(schedule, params, model) / total(best, params, model)) ** (2 / len(params))
            for (model, params), best in zip(models, own, strict=True)
        )

    assert least_efficiency(robust) > max(map(least_efficiency, own))


def test_uses_the_sessions_that_were_asked_for_or_says_why_not():
    days = {"items": 5, "exposures": 4, "sessions": [(86400 * day, 600) for day in range(3)]}
    slow = rb.optimize_schedule(rb.Weibull, TERMS, every_session=True, rivals=[], **days)
    assert len(set(zip(slow.item, slow.time // 86400, strict=True))) == 5 * 3
    assert "sessions" not in repr(slow)
    fast = rb.optimize_schedule(rb.EF, TRUTH, every_session=True, min_recall=0.2, **days)
    assert "only 1 of the 3 sessions: with more, none kept recall at 20%" in repr(fast)


def test_a_long_pause_does_not_split_a_session():
    best = rb.optimize_schedule(rb.EF, {"alpha": 5e-4, "beta": 0.4}, 3, 3, sessions=[(0, 7200)])
    assert np.diff(best.time).max() > 1800 and len(best.session_lengths) == 1


def test_finds_room_for_a_lead_that_most_schedules_lack():
    easy = {"alpha": 0.004, "beta": 0.5}
    best = rb.optimize_schedule(rb.EF, easy, 15, 8, 1200, 30, points=10, spread={})
    first, second = rb.power(rb.EF, easy, None, best, points=10, spread={}, runs=1000).recall
    assert second - first == pytest.approx(0.1, abs=1e-3)


def test_a_quick_schedule_keeps_the_limits_and_is_no_better_than_a_search():
    params, limits = {"alpha": 0.01, "beta": 0.4}, {"duration": 3600, "min_recall": 0.4}
    quick, best = (
        rb.optimize_schedule(rb.EF, params, 10, 6, spread={}, quick=each, rng=1, **limits)
        for each in (True, False)
    )
    found = rb.information(rb.EF, params, quick)
    assert quick.duration <= 3600 and found.recall.min() >= 0.4 - 1e-9
    assert 0.5 < found.total / rb.information(rb.EF, params, best).total <= 1 + 1e-9
