import io
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbitlab as rb

# Written by the first release. Never regenerate it: every later release has to open it.
VERSION_1 = (Path(__file__).parent / "plan-version-1.json").read_text()
PLAN = rb.Plan.from_json(VERSION_1)


def edited(path, value):
    stored = place = json.loads(VERSION_1)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    return json.dumps(stored)


def paths(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    )
    return [found for key in keys for found in [(*path, key), *paths(value[key], (*path, key))]]


def test_opens_version_1():
    assert (PLAN.model, PLAN.participants, PLAN.within, PLAN.power) == ("EF", 24, True, 0.81)
    assert PLAN.conditions["Hotkeys"] == {"alpha": 0.0125, "beta": 0.4} and PLAN.spread == {
        "alpha": 0.3
    }
    assert PLAN.schedule.time.tolist() == [0, 5, 10, 60, 65, 70, 86400, 86405, 86410]
    assert PLAN.schedule.item.tolist() == [0, 1, 2] * 3 and PLAN.schedule.tests == 6


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_opens_as_editors_save_it(encoding):
    assert rb.Plan.from_json(edited(["note"], "mine").encode(encoding)).to_json() == PLAN.to_json()


@given(
    st.integers(1, 12),
    st.floats(0.1, 30),
    st.lists(st.floats(0, 1e6), min_size=1, max_size=5),
    st.booleans(),
    st.sampled_from(["<script>", "=1+1", "$x$", "[print(1)]", "Größe"]),
)
def test_the_file_and_the_trial_list_keep_the_schedule(items, trial_time, pauses, feedback, name):
    schedule = rb.Schedule.blocks(items, trial_time, pauses, refresh_on_failure=feedback)
    plan = replace(PLAN, schedule=schedule, conditions={name: {"alpha": np.float64(0.1)}, "B": {}})
    again = rb.Plan.from_json(plan.to_json())
    pd.testing.assert_frame_equal(again.schedule.to_frame(), schedule.to_frame())
    assert again.preregistration() == plan.preregistration() and name in plan.preregistration()
    assert "<script>" not in plan._repr_html_() and name not in plan.trial_list()

    rows = pd.read_csv(io.StringIO(plan.trial_list()))
    assert all(column.isidentifier() for column in rows) and rows.notna().all(axis=None)
    played = (rows["wait_s"] + rows["trial_s"]).cumsum() - rows["trial_s"]
    assert played.to_numpy() == pytest.approx(schedule.time, abs=0.001 * len(rows))
    assert rows["wait_ms"].to_numpy() == pytest.approx(1000 * rows["wait_s"])
    assert ((rows["phase"] == "test") == rows["item"].duplicated()).all()
    assert (rows["show_answer"] == (feedback | (rows["phase"] == "study"))).all()


def test_counts_sessions_and_people():
    assert PLAN.trials()["session_number"].tolist() == [1] * 6 + [2] * 3
    assert "24 participants will use both" in PLAN.preregistration()
    assert "48 participants" in replace(PLAN, within=False).preregistration()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,time_s", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 3_000_000, "at most 2 MB"),
        ("[]", "not a plan file"),
        ('{"format": "rbitlab plan", "version": 1}', "has no 'conditions'"),
        (edited(["version"], 2), "newer rbitlab"),
        (edited(["schedule", "time_s", 1], 2), "overlap"),
        (edited(["schedule", "item", 1], 10**12), "whole number"),
        (edited(["schedule", "item"], [0]), "for each of its trials"),
        (edited(["conditions", 1, "name"], "Gestures"), "different names"),
        (edited(["conditions", 0, "params", "alpha"], float("nan")), "finite number"),
    ],
    ids=lambda value: value[:20],
)
def test_says_what_is_wrong(text, message):
    with pytest.raises(rb.InputError, match=message):
        rb.Plan.from_json(text)


@settings(max_examples=300)
@given(
    st.sampled_from(paths(json.loads(VERSION_1))),
    st.sampled_from(
        [None, True, -1, 0.5, 10**400, float("inf"), "", "x", "\ud800", [], [[1]], {}, {"1": 1}]
    ),
)
def test_a_damaged_file_is_refused_or_works(path, value):
    with suppress(rb.InputError):
        plan = rb.Plan.from_json(edited(path, value))
        assert plan.trial_list() and plan.preregistration().encode() and plan.to_json().encode()
