"""The reference inputs and real data sets, where they are at hand beside the checkout."""

import numpy as np
import pandas as pd
import pytest

import rbitlab as rb
from rbitlab import InputError, read_trials


def history(trials):
    traces = trials.groupby(["participant", "condition", "item"])["time_s"]
    return np.c_[traces.diff(), traces.cumcount(), trials["correct"]]


def delays(trials):
    return trials.groupby(["participant", "item"])["time_s"].diff().dropna()


@pytest.fixture
def inputs(shared):
    return shared / "inputs"


@pytest.fixture
def expected(inputs):
    return history(pd.read_csv(inputs / "clean.csv"))


@pytest.mark.parametrize("folder", ["same", "traps/read"])
def test_files_that_give_the_clean_study(folder, inputs, expected):
    for path in (inputs / folder).iterdir():
        trials = read_trials(path).sort_values(["participant", "time_s"])
        np.testing.assert_allclose(history(trials), expected, err_msg=path.name)


def test_hard_files_are_read_as_they_stand(inputs):
    for path in (inputs / "hard").iterdir():
        np.testing.assert_allclose(history(read_trials(path)), history(pd.read_csv(path)))


RESPONSE = {"response": "response", "target": "target"}


@pytest.mark.parametrize(
    ("name", "cause", "remedy", "tolerance"),
    [
        ("two_digit_years.csv", "order of day, month and year", {"year_first": True}, 0.5),
        ("timeouts_left_blank.csv", "Are they failures", {"outcomes": {"": 0}}, 0),
        ("response_and_target.csv", "'response' against 'target'", {"columns": RESPONSE}, 0),
        (
            "two_files_in_milliseconds",
            "'p2.csv', 'p6.csv' are about 1,0.. times slower",
            {"time_unit_of": {"p2.csv": "ms", "p6.csv": "ms"}},
            0,
        ),
    ],
)
def test_following_the_advice_gives_the_clean_study(
    name, cause, remedy, tolerance, inputs, expected
):
    """The dates hold whole seconds, and the clean study halves."""
    with pytest.raises(InputError, match=cause):
        read_trials(inputs / "traps/ask" / name)
    trials = read_trials(inputs / "traps/ask" / name, **remedy)
    np.testing.assert_allclose(history(trials), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("durations_called_time", "keeps running backwards"),
        ("two_days_time_of_day", "only the time of day"),
        ("clock_restarts_each_block", "Blocks overlap"),
        ("one_row_a_participant", "One row must be one trial"),
    ],
)
def test_traps_name_their_cause(name, cause, inputs):
    with pytest.raises(InputError, match=cause):
        read_trials(inputs / f"traps/ask/{name}.csv")


@pytest.mark.parametrize(
    ("name", "people", "rows", "tests", "delay"),
    [
        ("jspsych8_nested_timeline.csv", 1, 120, 105, 75),
        ("psychopy_2026.csv", 1, 120, 105, 75),
        ("psychopy_all_keys.csv", 1, 30, 15, 75),
        ("psychopy_wall_clock.csv", 1, 30, 15, 75),
        ("psychopy_two_loops.csv", 1, 12, 8, 320),
        ("psychopy_2021_rest.csv", 1, 8, 4, 320),
        ("gorilla_repeated_task.csv", 1, 16, 12, 20),
        ("osweb_on_jatos.txt", 6, 48, 24, 20),
    ],
)
def test_programs(name, people, rows, tests, delay, inputs):
    trials = read_trials(inputs / "programs" / name)
    counts = trials["participant"].nunique(), len(trials), trials["correct"].count()
    assert (*counts, round(delays(trials).median())) == (people, rows, tests, delay)


def test_programs_with_real_intervals_or_options(inputs):
    folder = inputs / "programs"
    trials = read_trials(folder / "psychopy_two_days")
    longest = delays(trials).groupby(trials["participant"]).max()
    assert longest.tolist() == [86400 - 75, 7 * 86400 - 75]
    trials = read_trials(folder / "tests_only_with_dates.csv", studied_before=86400)
    assert delays(trials).tolist() == [86400, 86410] * 2
    columns = {"item": ["word", "image"], "correct": "recall_acc"}
    trials = read_trials(folder / "psychopy_item_in_two_columns.csv", columns, intertrial=5)
    assert trials["item"].tolist() == ["SUN / cup", "SUN / key"] * 2


@pytest.mark.parametrize(
    ("name", "truth"), [("psychopy_no_feedback", 0.4), ("anki_early_reviews_missing.csv", 0.45)]
)
def test_the_true_benefit_of_repetition_is_recovered(name, truth, inputs):
    fit = rb.fit(rb.EF, read_trials(inputs / "programs" / name), pooled=True)
    assert fit.summary().loc["beta", "low"] < truth < fit.summary().loc["beta", "high"]


@pytest.mark.parametrize(
    ("name", "cause", "remedy"),
    [
        ("bare_milliseconds", "time_unit", {"time_unit": "ms"}),
        ("clock_restarts_each_session", "session_gap", {"session_gap": 300}),
        (
            "durations_but_no_clock",
            "intertrial",
            {"intertrial": 3, "block_pause": [60, 200, 300, 600, 1200]},
        ),
        ("each_item_once", "studied_at", {"studied_at": 0}),
        ("no_outcomes", "no outcomes", None),
        ("stray_separator_on_line_21", "line 21 has too many", None),
        ("timestamps_rounded_by_spreadsheet", "Export the log again", None),
    ],
)
def test_ambiguous_sample_files_ask(name, cause, remedy, shared):
    path = shared / f"inputs/ask/{name}.csv"
    with pytest.raises(InputError, match=cause):
        read_trials(path)
    if remedy:
        assert (
            read_trials(path, **remedy)["correct"].count() == pd.read_csv(path)["correct"].count()
        )


@pytest.mark.parametrize("name", ["lkt", "omni", "hopper", "slimstampen", "anki_reviews"])
def test_real_data_reads_back_the_same_once_tidy(name, shared):
    trials = read_trials(shared / f"data/{name}.csv")
    pd.testing.assert_frame_equal(read_trials(trials), trials)


def test_real_data(shared):
    for name in ("lkt", "omni", "hopper"):
        path = shared / f"data/{name}.csv"
        pd.testing.assert_frame_equal(
            read_trials(path), pd.read_csv(path), check_dtype=False, check_like=True
        )
    raw, trials = pd.read_csv(path := shared / "data/slimstampen.csv"), read_trials(path)
    np.testing.assert_allclose(trials["time_s"].diff(), raw["presentationStartTime"].diff() / 1000)
    np.testing.assert_allclose(
        trials[["correct", "rt_s"]], np.c_[raw["correct"], raw["reactionTime"] / 1000]
    )
    raw, trials = pd.read_csv(path := shared / "data/anki_reviews.csv"), read_trials(path)
    gaps = pd.to_datetime(raw["review_time"], format="ISO8601").diff().dt.total_seconds()
    np.testing.assert_allclose(trials["time_s"].diff(), gaps, atol=1e-5)
    assert trials["correct"].tolist() == (raw["review_rating"] > 1).tolist()
