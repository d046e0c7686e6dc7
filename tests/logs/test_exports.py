"""Logs that jsPsych and PsychoPy wrote, and simulated ones in the layouts of other programs."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbitlab import InputError, read_log, read_trials
from rbitlab.logs import NeedsOption

WRITTEN = Path(__file__).with_name("programs")
# By participant, the outcomes of both rounds of tests.
ANSWERS = [[1, 0, 1, 0, 1, 1, 1, 1], [1, 1, 0, 1, 1, 1, 0, 1]]


def outcomes(trials):
    return [rows["correct"].dropna().tolist() for _, rows in trials.groupby("participant")]


def delays(trials):
    return trials.groupby(["participant", "item"])["time_s"].diff().dropna()


@pytest.mark.parametrize("pattern", ["keys_*.csv", "one_run_a_line.txt", "typed_*.csv"])
def test_what_jspsych_writes(pattern):
    files = sorted((WRITTEN / "jspsych").glob(pattern))
    columns = {"response": "response", "target": "target"} if "typed" in pattern else None
    reading = read_log(files, columns)
    assert (reading.tool, len(reading.trials)) == ("jsPsych", 24)
    assert outcomes(reading.trials) == ANSWERS
    np.testing.assert_allclose(delays(reading.trials), 84, atol=0.1)


@pytest.mark.parametrize("folder", ["plain", "wall_clock", "all_keys"])
def test_what_psychopy_writes(folder):
    reading = read_log(WRITTEN / "psychopy" / folder)
    assert (reading.tool, len(reading.trials)) == ("PsychoPy", 24)
    assert outcomes(reading.trials) == ANSWERS
    assert set(delays(reading.trials)) == {84}
    assert set(reading.trials["rt_s"].dropna()) == {1.5}


def test_each_person_returns_when_psychopy_says():
    trials = read_trials(WRITTEN / "psychopy" / "two_days")
    assert outcomes(trials) == ANSWERS
    assert sorted(set(delays(trials))) == [84, 86400 - 84, 7 * 86400 - 84]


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
            "Display": np.where(clean["block"] == 1, "study", "test"),
            "Spreadsheet: display": np.where(clean["block"] == 1, "study", "test"),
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


def test_gorilla_counts_trials_anew_in_each_repeat(clean, same):
    log = pd.DataFrame(
        {
            "Participant Private ID": clean["participant"],
            "Local Timestamp": 1.7e12 + clean["time_s"] * 1000,
            "Repeat Key": "repeat-abcd#" + clean["block"].astype(str),
            "Tree Node Key": "task-" + clean["condition"],
            "Trial Number": pd.factorize(clean["item"])[0],
            "Zone Type": np.where(clean["block"] == 1, "continue_button", "response_keyboard"),
            "Correct": clean["correct"].fillna(0),
        }
    )
    same(read_trials(log.join(clean[["condition", "item"]])), without=["block", "rt_s"])


@pytest.mark.parametrize("where", ["rows", "context"])
def test_osweb_on_jatos_tells_people_apart_by_their_result(where, clean, same):
    lines = []
    for number, (person, rows) in enumerate(clean.groupby("participant")):
        log = rows[["condition", "item", "correct"]].assign(
            subject_nr=number % 2, subject_parity="even", time_logger=rows["time_s"] * 1000
        )
        result = {"jatosStudyResultId": person}
        log = log.assign(**result) if where == "rows" else log
        document = {"data": json.loads(log.to_json(orient="records"))}
        lines.append(json.dumps(document | ({"context": result} if where == "context" else {})))
    same(read_trials(("results.txt", "\n".join(lines).encode())), without=["block", "rt_s"])


def test_an_anki_collection_is_read_without_the_cards_whose_past_is_unknown(tmp_path):
    day = 86_400_000
    reviews = [(0, 1, 3, 0), (day, 1, 1, 1), (2 * day, 2, 3, 1), (3 * day, 2, 3, 1)]
    reviews += [(4 * day, 1, 0, 4), (5 * day, 1, 4, 2)]
    with closing(sqlite3.connect(tmp_path / "collection.anki2")) as database:
        database.execute("pragma journal_mode = wal")
        database.execute("create table revlog (id, cid, ease, type, time default 2500)")
        insert = "insert into revlog (id, cid, ease, type) values (? + 1600000000123, ?, ?, ?)"
        database.executemany(insert, reviews)
        database.commit()
    reading = read_log(tmp_path / "collection.anki2")
    assert reading.trials["time_s"].tolist() == [0, 86400, 5 * 86400]
    assert reading.trials["correct"].tolist() == [1, 0, 1]
    assert [part.rows for part in reading.left_out] == [1, 2]
    with pytest.raises(InputError, match="give the file collection.anki2"):
        read_trials(("deck.apkg", b"PK\3\4"))


@pytest.mark.parametrize(("name", "unit"), [("elapsed_days", 86400), ("elapsed_seconds", 1)])
@pytest.mark.parametrize("first", [-1, 0, None])
def test_an_elapsed_column_is_the_gap_since_the_items_last_trial(name, unit, first):
    log = pd.DataFrame({"card_id": list("ababab"), "rating": [3, 3, 1, 3, 3, 4]})
    trials = read_trials(log.assign(**{name: [first, first, 4, 3, 1, 9]}))
    assert delays(trials).tolist() == [4 * unit, 3 * unit, unit, 9 * unit]


def test_an_elapsed_column_that_runs_on_is_the_clock(clean, same):
    same(read_trials(clean.rename(columns={"time_s": "elapsed_seconds"})))


def test_a_jspsych_clock_is_never_taken_to_run_on_into_another_file(clean, upload):
    log = clean.assign(time_elapsed=clean.pop("time_s") * 1000, trial_type="html-keyboard-response")
    log = log[log["condition"] == "menu"]
    with pytest.raises(NeedsOption, match="jsPsych starts its clock again"):
        read_trials(
            [upload(log[log["block"] < 4], "a.csv"), upload(log[log["block"] == 4], "b.csv")]
        )
