"""Each check has a log that fails it, and a twin that looks alike and must pass."""

import inspect
import io
import pickle

import numpy as np
import pandas as pd
import pytest

import rbitlab as rb
from rbitlab import InputError, read_log, read_trials
from rbitlab.logs import NeedsOption
from rbitlab.logs.options import OPTIONS
from rbitlab.study.samples import SAMPLES
from rbitlab.study.simulation import draw_people
from rbitlab.study.writing import to_csv


@pytest.fixture
def raw(clean):
    """The clean study under a name for its clock that no trial table has."""
    return clean.rename(columns={"time_s": "onset_s"})


@pytest.fixture
def menu(clean):
    return clean[clean["condition"] == "menu"].reset_index(drop=True)


def delays(trials):
    return trials.groupby(["participant", "condition", "item"])["time_s"].diff().dropna()


def follow(source, cause, number=0, **options):
    """Read a log by taking the advice of its question."""
    with pytest.raises(NeedsOption, match=cause) as asked:
        read_trials(source, **options)
    remedy = asked.value.remedies[number]
    return read_trials(source, **options, **{remedy.option: remedy.value})


SCHEDULES = {
    "blocks": rb.Schedule.blocks(6, 5, [10, 600, 86400], [1, 3]),
    "two items": rb.Schedule.blocks(2, 1, [0] * 9, [1, 3, 5, 7, 9]),
    "one item": rb.Schedule.blocks(1, 0.5, [0, 0, 60, 0]),
    "no feedback": rb.Schedule.blocks(4, 5, [30, 30, 30], None, False),
    "independent tests": rb.Schedule.iid(40),
}


@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.parametrize("route", ["frame", "file", "sorted by item", "shuffled"])
def test_what_simulate_writes_is_read_as_it_is(name, route, upload):
    people = draw_people(rb.EF, 4, rng=0)
    parts = [rb.simulate(rb.EF, rb.EF.defaults, SCHEDULES[name], people, None, c, 1) for c in "AB"]
    trials = pd.concat(parts, ignore_index=True)
    source = {
        "frame": trials,
        "file": upload(trials),
        "sorted by item": trials.sort_values(["participant", "item"], kind="stable"),
        "shuffled": trials.sample(frac=1, random_state=0),
    }[route]
    order = ["participant", "condition", "item", "time_s", "correct"]
    read, made = (t.sort_values(order, ignore_index=True) for t in (read_trials(source), trials))
    pd.testing.assert_frame_equal(read, made, check_dtype=False)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_raise_no_doubt(name):
    reading = read_log(trials := SAMPLES[name]())
    assert len(reading.trials) == len(trials) and not reading.assumptions


def test_a_saved_table_opens_unchanged_whatever_it_holds(clean):
    odd = clean.assign(phase="test", day=clean["block"], show_answer=0, screen="cue")
    odd.loc[[9, 14], "correct"] = np.nan
    odd = pd.concat([odd, odd.assign(time_s=odd["time_s"] + 0.25)])
    odd = odd.sort_index(kind="stable").reset_index(drop=True)
    odd.loc[odd["participant"] == "p2", "time_s"] *= 1000
    pd.testing.assert_frame_equal(read_trials(("t.csv", to_csv(odd).encode("utf-8-sig"))), odd)


def test_a_design_that_repeats_an_item_at_once_keeps_its_rows(raw):
    again = raw.assign(
        onset_s=raw["onset_s"] + 2.5, correct=raw["correct"].sample(frac=1, random_state=0).values
    )
    again.loc[raw["block"] == 1, "correct"] = np.nan
    massed = pd.concat([raw, again.fillna({"correct": raw["correct"]})]).sort_index(kind="stable")
    assert len(read_trials(massed)) == len(massed)


def test_a_row_that_may_be_a_restudy_or_a_screen_is_asked_about(raw, same):
    after = raw.assign(onset_s=raw["onset_s"] + 2, correct=np.nan, rt_s=np.nan)
    log = pd.concat([raw, after]).sort_index(kind="stable")
    same(follow(log, "fills 2 rows in succession"))
    assert len(read_trials(log, merge_screens=False, outcomes={"": None})) == len(log)


def test_feedback_that_follows_only_failures_is_a_screen(raw, same):
    shown = raw[raw["correct"] == 0].assign(correct=np.nan, screen="answer")
    shown["onset_s"] += 2
    same(read_trials(pd.concat([raw.assign(screen="cue"), shown]).sort_index(kind="stable")))


def test_an_outcome_that_is_logged_on_the_feedback_screen(raw, same):
    phase = np.where(raw["block"] == 1, "study", "test")
    after = raw.assign(onset_s=raw["onset_s"] + 2, phase="feedback")
    log = pd.concat([raw.assign(phase=phase, correct=np.nan), after]).sort_index(kind="stable")
    same(read_trials(log))


def test_a_mode_called_feedback_is_no_screen(clean, same):
    same(
        read_trials(
            clean.assign(mode=clean["condition"].map({"menu": "feedback", "gesture": "test"}))
        )
    )


def test_an_item_that_comes_back_within_moments(raw, same):
    with pytest.raises(NeedsOption, match="less than a second after"):
        read_trials(raw.assign(onset_s=raw["onset_s"] / 1000))
    same(read_trials(raw))


def test_durations_are_no_clock_but_shuffled_rows_have_one(raw, same):
    lasts = np.random.default_rng(0).uniform(2, 6, len(raw))
    with pytest.raises(NeedsOption, match="seems to hold durations"):
        read_trials(raw.assign(onset_s=lasts))
    same(read_trials(raw.sample(frac=1, random_state=1)))
    same(read_trials(raw.sort_values("correct", kind="stable")))


def test_files_must_agree_in_pace(raw, same, upload):
    files = [upload(rows, f"{name}.csv") for name, rows in raw.groupby("participant")]
    same(read_trials(files))
    slow = raw[raw["participant"] == "p3"].assign(onset_s=lambda rows: rows["onset_s"] * 1000)
    same(follow([*files[:2], upload(slow, "p3.csv")], "'p3.csv' are about .* times slower"))


def test_sessions_on_different_days_are_days_apart(menu):
    log = menu.assign(day=1 + (menu["block"] > 2))
    with pytest.raises(NeedsOption, match="the clock has no night"):
        read_trials(log)
    log["time_s"] += 86400 * (log["day"] - 1)
    assert read_trials(log)["time_s"].tolist() == log["time_s"].tolist()


def test_times_of_day_keep_their_hours_when_a_day_is_given(menu):
    later = menu["block"] > 2
    moments = pd.Timestamp("2026-03-02 14:00") + pd.to_timedelta(menu.pop("time_s"), unit="s")
    log = menu.assign(day=1 + later, time=moments.dt.strftime("%X.%f"))
    with pytest.raises(NeedsOption, match="only the time of day"):
        read_trials(log)
    dated = log.assign(time=moments + pd.to_timedelta(later * 2, unit="D"))
    np.testing.assert_allclose(
        delays(read_trials(log, session_gap=172800)), delays(read_trials(dated))
    )


def test_someone_who_missed_a_session_waited_through_both_gaps():
    rows = [("a", 1), ("a", 2), ("a", 3), ("b", 1), ("b", 3)]
    log = pd.DataFrame(rows, columns=["participant", "session"]).merge(
        pd.DataFrame({"item": ["x", "y"], "time_s": [0, 5]}), how="cross"
    )
    trials = read_trials(log.assign(correct=1, condition="c"), session_gap=[100, 1000])
    assert delays(trials).tolist() == [105, 105, 1005, 1005, 1105, 1105]


def test_a_test_file_comes_after_its_training_whatever_their_names(menu, upload):
    final = menu[menu["block"] == 4].drop(columns="condition").assign(time_s=[0, 5, 10, 15] * 3)
    files = [upload(final, "a.csv"), upload(menu[menu["block"] < 4], "b.csv")]
    with pytest.raises(NeedsOption, match="in the order 'b.csv', 'a.csv'"):
        read_trials(files)
    trials = read_trials(files, session_gap=1000)
    assert set(trials["condition"]) == {"menu"}
    assert (trials.groupby("participant")["block"].last() == 4).all()


def test_a_test_row_cannot_take_the_condition_of_an_item_that_has_two(clean):
    clean.loc[clean["block"] == 4, "condition"] = None
    with pytest.raises(NeedsOption, match="met in several conditions"):
        read_trials(clean)


def test_a_final_test_that_is_logged_as_a_condition(menu):
    log = menu.assign(condition=np.where(menu["block"] == 4, "final test", "menu"))
    pd.testing.assert_frame_equal(read_trials(log), menu)


def test_people_without_a_participant_column(clean, same):
    with pytest.raises(NeedsOption, match="No column says who the participant is"):
        read_trials(clean.drop(columns="participant"))
    same(follow(clean.rename(columns={"participant": "who"}), "afresh for each value in column"))
    same(read_trials(clean.rename(columns={"participant": "ID"})))
    alone = clean[clean["participant"] == "p1"].drop(columns="participant")
    trials = read_trials(alone.assign(ID=range(len(alone)), side=["left", "right"] * 16))
    assert trials["participant"].nunique() == 1


@pytest.mark.parametrize("without", [[], ["rt_s"]])
def test_people_who_worked_at_once_in_one_dated_file(without, clean):
    own = clean[clean["participant"] == "p1"]
    starts = 1_772_442_000 + np.random.default_rng(0).uniform(0, 60, 16)
    room = (own.assign(participant=n, timestamp=at + own["time_s"]) for n, at in enumerate(starts))
    log = pd.concat(room, ignore_index=True).sort_values("timestamp")
    anonymous = log.drop(columns=["participant", "time_s", "block", *without])
    with pytest.raises(NeedsOption, match="several people at once"):
        read_trials(anonymous)
    for trials in (
        read_trials(anonymous, columns={"participant": None}),
        read_trials(anonymous[log["participant"] == 0]),
    ):
        assert trials["participant"].nunique() == 1


def test_real_learners_at_once_are_told_from_each_alone(shared):
    log = pd.read_csv(shared / "data/slimstampen.csv")
    anonymous = log.drop(columns=["userId", "sessionId"])
    with pytest.raises(NeedsOption, match="several people at once"):
        read_trials(anonymous)
    files = [
        (f"{name}.csv", own.to_csv(index=False).encode())
        for name, own in anonymous.groupby(log["userId"])
    ]
    assert read_trials(files)["participant"].nunique() == 17


@pytest.mark.parametrize("second", ["another person", "another session"])
def test_two_runs_under_one_name_are_never_interleaved(second, menu):
    first, other = (menu[menu["participant"] == name] for name in ("p1", "p2"))
    if second == "another session":
        other = other[other["block"] > 1]
    with pytest.raises(NeedsOption, match="the clock starts again"):
        read_trials(pd.concat([first, other.assign(participant="p1")]))


def test_no_participant_drops_out_quietly(raw):
    last = raw["participant"] == "p3"
    with pytest.raises(NeedsOption, match="'p3' did every trial, but have no outcomes"):
        read_trials(raw.assign(correct=raw["correct"].mask(last)).drop(columns="block"))
    renamed = raw.assign(participant=raw["participant"].mask(last & (raw["block"] == 4), "p03"))
    assert follow(renamed, "'p03' have tests, but no earlier", 1)["participant"].nunique() == 3
    assert "who will not be in the analysis: 'p3'" in repr(
        read_log(raw[~last | (raw["block"] == 1)])
    )


def test_tests_whose_items_stand_in_another_column(clean, same):
    final = clean["block"] == 4
    log = clean.assign(item=clean["item"].mask(final), probe=clean["item"].where(final))
    same(follow(log, "column 'probe' names their items"))


def test_empty_tests_are_asked_about_but_restudy_is_not(raw, same):
    timeouts = raw.index[raw["correct"] == 0][::3]
    same(follow(raw.assign(correct=raw["correct"].drop(timeouts)), "Are they failures"))
    restudy = raw.assign(correct=raw["correct"].mask(raw["block"] == 3))
    assert read_trials(restudy)["correct"].count() == restudy["correct"].count()


def test_two_people_who_answer_alike_are_no_copy(upload):
    script = pd.DataFrame({"item": list("abab"), "time_s": [0, 5, 60, 65]})
    answers = {"p1": [1, 1], "p2": [1, 1], "p3": [0, 1], "p3 (1)": [0, 1]}
    files = [
        upload(script.assign(correct=[None, None, *a]), f"{n}.csv") for n, a in answers.items()
    ]
    assert list(read_trials(files)["participant"].unique()) == ["p1", "p2", "p3"]


def test_one_log_as_csv_and_as_workbook(clean, same, upload):
    clean.to_excel(book := io.BytesIO(), index=False)
    same(read_trials([upload(clean), ("log.xlsx", book.getvalue())]))


def test_a_stretch_that_was_pasted_again(clean, same):
    log = clean.drop(columns="rt_s")
    same(read_trials(pd.concat([log, log.iloc[2:12]])), without=["rt_s"])


def test_a_stray_table_is_named_and_can_be_skipped(clean, same, upload):
    stray = pd.DataFrame({"condition": ["menu"], "parameter": ["beta"], "estimate": [0.4]})
    same(follow([upload(clean), upload(stray, "estimates.csv")], "No column in 'estimates.csv'"))


def test_response_times_that_count_from_the_start_are_not_used(clean):
    log = clean.assign(RT=1000 * (clean["time_s"] + clean.pop("rt_s")))
    reading = read_log(log)
    assert "rt_s" not in reading.trials and "'RT' keeps rising" in repr(reading)
    assert "rt_s" in read_trials(log.assign(RT=log["RT"] % 3000).sort_values("RT"))


@pytest.mark.parametrize(
    ("layout", "start"),
    [
        ("%Y-%m-%d %X.%f %Z", "2026-10-25 00:50Z"),
        ("%d/%m/%Y %I:%M:%S.%f %p %Z", "2026-10-25 00:50Z"),
        ("%Y-%m-%d %I:%M:%S.%f", "2026-03-02 11:50Z"),
        ("%I:%M:%S.%f", "2026-03-02 11:50Z"),
        ("%I:%M:%S.%f p.m.", "2026-03-02 11:50Z"),
        ("%m/%d/%Y %I:%M:%S.%f p.m.", "2026-03-02 11:50Z"),
        ("%X.%f", "2026-03-02 22:50Z"),
    ],
)
def test_clocks_that_seem_to_go_back(layout, start, clean, same):
    moments = pd.Timestamp(start) + pd.to_timedelta(clean["time_s"], unit="s")
    local = moments.dt.tz_convert("Europe/Paris").dt.strftime(layout)
    same(read_trials(clean.drop(columns="time_s").assign(time=local)))


def test_the_end_of_summer_time_without_a_zone_is_asked_about(clean):
    moments = pd.Timestamp("2026-10-25 00:55Z") + pd.to_timedelta(clean.pop("time_s"), unit="s")
    with pytest.raises(NeedsOption, match="summer time"):
        read_trials(clean.assign(time=moments.dt.tz_convert("Europe/Paris").dt.strftime("%F %X")))


def test_exposure_is_there_only_if_something_was_said_about_feedback(clean):
    failed = clean["correct"] == 0
    assert read_trials(clean, refresh_on_failure=True)["exposure"].all()
    assert read_trials(clean.assign(show_answer=0))["exposure"].tolist() == (~failed).tolist()
    assert read_trials(clean.assign(show_answer=1))["exposure"].all()
    assert "exposure" not in read_trials(clean.assign(feedback=clean["correct"]))


def test_labels_of_several_columns_keep_their_parts(clean):
    log = clean.assign(posture=np.where(clean["item"] < "q", "sitting", "standing"))
    trials = read_trials(log, {"condition": ["condition", "posture"]})
    assert trials["condition"].tolist() == (log["condition"] + " / " + log["posture"]).tolist()
    assert trials["posture"].tolist() == log["posture"].tolist()


def test_rows_are_kept_by_value_and_nothing_is_evaluated(clean):
    reading = read_log(clean, keep={"block": [1, 4]}, drop={"participant": "p2"})
    expected = clean[clean["block"].isin([1, 4]) & (clean["participant"] != "p2")]
    pd.testing.assert_frame_equal(reading.trials, expected.reset_index(drop=True))
    assert reading.assumptions[0] == "Only rows whose block was '1' or '4' were kept."
    with pytest.raises(NeedsOption, match="never holds '1 > 0'"):
        read_trials(clean, keep={"block": "1 > 0"})


def test_rows_that_are_not_kept_still_take_time_on_a_rebuilt_clock():
    log = pd.DataFrame({"item": ["a", "1+1", "a"], "job": ["words", "sums", "words"]})
    log = log.assign(duration_s=[2, 30, 2], correct=[None, "two", 1])
    assert read_trials(log, keep={"job": "words"}, intertrial=1)["time_s"].tolist() == [0, 34]


def test_study_may_be_placed_before_each_persons_own_test():
    log = pd.DataFrame({"participant": list("aabb"), "item": list("xyxy"), "correct": 1})
    reading = read_log(log.assign(condition="c", time_s=[0, 5, 900, 905]), studied_before=60)
    assert delays(reading.trials).tolist() == [60, 65, 60, 65]
    assert reading.assumptions == [
        "4 study trials were added, 1 min before each person's first test."
    ]


def test_supplied_pauses_are_among_the_assumptions(clean):
    log = clean.drop(columns="time_s")
    assert read_log(log, intertrial=5, block_pause=[30, 60, 86400]).assumptions == [
        "The time between blocks was supplied as 30 s, 1 min, 1 day.",
        "The trials' times were rebuilt from their order, at 5 s a trial.",
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda log: read_trials(None),
        lambda log: read_trials(3),
        lambda log: read_trials(b"item,time_s"),
        lambda log: read_trials([log, log]),
        lambda log: read_trials({"item": ["a"]}),
        lambda log: read_trials(log, columns=["item"]),
        lambda log: read_trials(log, columns="item"),
        lambda log: read_trials(log, columns={"item": 3}),
        lambda log: read_trials(log, keep="block == 1"),
        lambda log: read_trials(log, outcomes=["yes"]),
        lambda log: read_trials(log, outcomes={"a": [1]}),
        lambda log: read_trials(log, studied_at=[1]),
        lambda log: read_trials(log, studied_before="1 day"),
        lambda log: read_trials(log, time_unit=["s"]),
        lambda log: read_trials(log, time_unit_of={"nobody": "ms"}),
        lambda log: read_trials(log, sheet=0),
        lambda log: read_trials(log, refresh_on_failure="no"),
    ],
)
def test_a_wrong_argument_is_an_input_error(call, clean):
    with pytest.raises(InputError):
        call(clean)


@pytest.mark.parametrize("function", [read_trials, read_log])
def test_help_lists_every_option(function):
    assert list(inspect.signature(function).parameters) == ["source", *OPTIONS]
    assert all(f"\n{name} : " in function.__doc__ for name in OPTIONS)


def test_a_question_survives_the_way_to_another_process(clean):
    with pytest.raises(NeedsOption) as asked:
        read_trials(clean.drop(columns="item"))
    assert str(pickle.loads(pickle.dumps(asked.value))) == str(asked.value)


def test_unix_times_in_two_units_in_one_file(clean, same):
    stamps = (clean["time_s"] + 1.77e9) * np.where(clean["participant"] == "p2", 1000, 1)
    same(read_trials(clean.drop(columns="time_s").assign(timestamp=stamps)))


def test_a_merged_file_whose_outcomes_fill_two_columns(clean, same):
    first = clean["participant"] == "p1"
    same(read_trials(clean.assign(correct=clean["correct"][first], acc=clean["correct"][~first])))
    same(read_trials(clean.assign(acc=1 - clean["correct"])))


@pytest.mark.parametrize("name", ["time_s", "Time (s)", "Time"])
def test_durations_in_a_log_without_study_trials_or_blocks(name, clean):
    tests = clean.dropna().drop(columns="block")
    log = tests.drop(columns=["time_s", "rt_s"])
    with pytest.raises(NeedsOption, match="seems to hold durations"):
        read_trials(log.assign(**{name: 20 * tests["rt_s"]}))
    assert len(read_trials(log.assign(**{name: tests["time_s"]}))) == len(tests)


def test_a_clock_that_stands_still(clean):
    with pytest.raises(NeedsOption, match="less than a second after"):
        read_trials(clean.assign(time_s=5))


def test_people_on_different_days_without_a_participant_column(clean):
    days = 86400 * pd.factorize(clean.pop("participant"))[0]
    log = clean.assign(timestamp=1.77e9 + days + clean.pop("time_s"))
    with pytest.raises(NeedsOption, match="each item comes 3 times or more in every block"):
        read_trials(log)
    assert len(read_trials(log[days == 0])) == 32


def test_a_later_file_is_joined_by_its_name_or_asked_about(menu, upload):
    parts = menu.groupby([menu.pop("participant"), 1 + (menu["block"] > 2)])
    with pytest.raises(NeedsOption, match="'p1_2', 'p2_2', 'p3_2' have no study trials"):
        read_trials([upload(rows, f"{person}_{day}.csv") for (person, day), rows in parts])
    trials = read_trials([upload(rows, f"{person}_day{day}.csv") for (person, day), rows in parts])
    assert list(trials["participant"].unique()) == ["p1", "p2", "p3"]


def test_copies_under_new_row_numbers_or_in_a_merged_file(clean, same, upload):
    twice = clean.loc[clean.index.repeat(2)]
    same(read_trials(twice.assign(row=range(len(twice)))))
    own = [
        upload(r.drop(columns="participant"), f"{n}.csv") for n, r in clean.groupby("participant")
    ]
    same(read_trials([upload(clean, "all.csv"), *own]))


def test_timeouts_in_a_trial_table_differ_between_people_and_restudy_does_not(clean, same):
    timeouts = clean.index[clean["correct"] == 0][:2]
    same(follow(clean.assign(correct=clean["correct"].drop(timeouts)), "Are they failures"))
    restudy = clean["correct"].mask((clean["block"] == 2) & (clean["item"] == "save"))
    assert read_trials(clean.assign(correct=restudy))["correct"].count() == restudy.count()


def test_rows_that_unmarked_sessions_share_by_chance_are_kept():
    days = [[None, None, 1, 1, 0, 1], [1, 1, 1, 1, 1, 0], [1, 1, 1, 0, 1, 1]]
    day = pd.DataFrame({"participant": "p1", "item": list("ababab"), "time_s": range(0, 60, 10)})
    log = pd.concat([day.assign(correct=outcomes) for outcomes in days])
    assert len(read_trials(log, session_gap=86400)) == len(log)
