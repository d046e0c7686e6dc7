"""Simulated logs laid out as common programs write them, and real ones where they are at hand."""

import numpy as np
import pandas as pd
import pytest

from rbitlab import InputError, read_log, read_trials


def with_screens(trials, **screen):
    """A row that is not a trial, before each trial."""
    return pd.concat([trials.assign(**screen), trials]).sort_index(kind="stable")


@pytest.mark.parametrize("clock", ["thisRow.t", "word.started"])
def test_psychopy(clock, clean, same, upload):
    late = clean["block"] == 4
    log = clean[["participant", "condition", "item"]].assign(
        **{
            clock: clean["time_s"],
            "go.rt": 9.0,
            "expStart": "2024-05-19 16h20.01.792",
            "psychopyVersion": "2024.1",
        },
        **{"test.corr": clean["correct"].mask(late), "test.rt": clean["rt_s"].mask(late)},
        **{"final.corr": clean["correct"].where(late), "final.rt": clean["rt_s"].where(late)},
        date="2024-05-19_16h20.01.792",
        session="001",
    )
    reading = read_log(
        [upload(rows, f"{person}_memory.csv") for person, rows in log.groupby("participant")]
    )
    assert reading.tool == "PsychoPy"
    same(reading.trials, without=["block"])


def test_jspsych(clean, same):
    log = clean[["condition", "block"]].assign(
        subject=clean["participant"],
        stimulus=clean["item"],
        trial_type="html-keyboard-response",
        trial_index=0,
        time_elapsed=clean["time_s"] * 1000,
        rt=clean["rt_s"] * 1000,
        correct=clean["correct"].map({1: True, 0: False}),
    )
    log = with_screens(log, stimulus="<p>+</p>", correct=None, rt=None)
    same(read_trials(("data.json", log.to_json(orient="records").encode())))


def test_opensesame(clean, same, upload):
    log = clean[["condition", "block", "item"]].assign(
        subject_nr=clean["participant"],
        subject_parity="odd",
        acc=66.7,
        correct=clean["correct"].astype(object).fillna("undefined"),
        correct_response="z",
        datetime="Tue Mar 12 10:00:00 2024",
        response_time=clean["rt_s"] * 1000,
        time_experiment=512,
        time_stimulus=clean["time_s"] * 1000,
    )
    same(read_trials(upload(log)))


@pytest.mark.parametrize(
    ("kind", "answer"), [("Zone Type", "response_keyboard"), ("Response Type", "response")]
)
def test_gorilla(kind, answer, clean, same):
    log = pd.DataFrame(
        {
            "Event Index": 1,
            "UTC Timestamp": 1.7e12,
            "Local Timestamp": 1.7e12 + clean["time_s"] * 1000,
            "Participant Public ID": "BLINDED",
            "Participant Private ID": clean["participant"],
            "Trial Number": clean.index,
            kind: np.where(clean["block"] == 1, "continue", answer),
            "Reaction Time": clean["rt_s"] * 1000,
            "Correct": clean["correct"].fillna(0),
            "Incorrect": 1 - clean["correct"].fillna(0),
            "Spreadsheet: condition": clean["condition"],
            "Spreadsheet: word": clean["item"],
        }
    )
    text = with_screens(log, **{kind: "fixation", "Correct": 0}).to_csv(index=False) + "END OF FILE"
    same(read_trials(("data_exp.csv", text.encode())), without=["block"])


@pytest.mark.parametrize(
    "header",
    ["review_time,card_id,review_rating,review_duration", "id,cid,ease,time"],
    ids=["FSRS", "revlog"],
)
def test_anki(header):
    rows = [
        f"{1711684180217 + 60_000 * i},1711684000001,{ease},4500"
        for i, ease in enumerate([3, 1, 0, 2, 4])
    ]
    trials = read_trials(("me.csv", "\n".join([header, *rows]).encode()))
    assert trials.to_dict("list") == {
        "participant": ["me"] * 4,
        "item": ["1711684000001"] * 4,
        "time_s": [0, 60, 180, 240],
        "correct": [1, 0, 1, 1],
        "rt_s": [4.5] * 4,
    }


def test_sample_files_give_the_clean_study(shared):
    def history(trials):
        traces = trials.groupby(["participant", "condition", "item"])["time_s"]
        return np.c_[traces.diff(), traces.cumcount(), trials["correct"]]

    expected = history(pd.read_csv(shared / "inputs/clean.csv"))
    for path in (shared / "inputs/same").iterdir():
        np.testing.assert_allclose(history(read_trials(path)), expected, err_msg=path.name)
    for path in (shared / "inputs/hard").iterdir():
        np.testing.assert_allclose(
            history(read_trials(path)), history(pd.read_csv(path)), err_msg=path.name
        )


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


def test_real_data(shared):
    for name in ("lkt", "omni"):
        path = shared / f"data/{name}.csv"
        pd.testing.assert_frame_equal(read_trials(path), pd.read_csv(path), check_dtype=False)
    raw, trials = pd.read_csv(path := shared / "data/slimstampen.csv"), read_trials(path)
    np.testing.assert_allclose(trials["time_s"].diff(), raw["presentationStartTime"].diff() / 1000)
    np.testing.assert_allclose(
        trials[["correct", "rt_s"]], np.c_[raw["correct"], raw["reactionTime"] / 1000]
    )
    raw, trials = pd.read_csv(path := shared / "data/anki_reviews.csv"), read_trials(path)
    gaps = pd.to_datetime(raw["review_time"], format="ISO8601").diff().dt.total_seconds()
    np.testing.assert_allclose(trials["time_s"].diff(), gaps, atol=1e-5)
    assert trials["correct"].tolist() == (raw["review_rating"] > 1).tolist()
