import io
import json
import zipfile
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


FULL = replace(
    PLAN,
    conditions={**PLAN.conditions, "Menus": {"alpha": 0.02, "beta": 0.4}},
    own_schedules={"Menus": rb.Schedule.blocks(3, 8, [10, 86400])},
    chance=0.25,
    item_spread={"alpha": 0.2},
    item_correlation=0.7,
    tests="last",
    shuffle=True,
    seed=7,
    stimuli=[[f"cue {n}", f"answer {n}"] for n in range(9)],
    target=0.9,
    solved=True,
    points=[-5, -10],
    rivals=[{"model": "ACT-R", "params": rb.ACTR.defaults, "spread": {}, "item_spread": {}}],
    source="a fit to a pilot",
    limits={"sessions": [[0, 600], [86400, 600]], "min_recall": 0.3, "frequencies": "uniform"},
)
VERSION_2 = FULL.to_json()


def edited(path, value, text=VERSION_1):
    stored = place = json.loads(text)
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
        (edited(["version"], 3), "newer rbitlab"),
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
    st.sampled_from(
        [(path, text) for text in (VERSION_1, VERSION_2) for path in paths(json.loads(text))]
    ),
    st.sampled_from(
        [None, True, -1, 0.5, 10**400, float("inf"), "", "x", "\ud800", [], [[1]], {}, {"1": 1}]
    ),
)
def test_a_damaged_file_is_refused_or_works(place, value):
    path, text = place
    with suppress(rb.InputError):
        plan = rb.Plan.from_json(edited(path, value, text))
        assert plan.trial_list() and plan.trial_list(2).encode()
        assert plan.preregistration().encode() and plan.to_json().encode()


def test_the_file_holds_the_whole_plan():
    again = rb.Plan.from_json(VERSION_2)
    for name in vars(FULL).keys() - {"schedule", "own_schedules", "chance"}:
        assert getattr(again, name) == getattr(FULL, name), name
    assert again.to_json() == VERSION_2 and again.chances == FULL.chances
    assert again.trial_list(5) == FULL.trial_list(5) != replace(FULL, seed=8).trial_list(5)
    assert not PLAN.shuffle and PLAN.item_spread == {}


@pytest.mark.parametrize("techniques", [2, 3, 4])
def test_orders_and_item_sets_are_counterbalanced(techniques):
    conditions = {name: {} for name in "ABCD"[:techniques]}
    plan = rb.Plan(rb.Schedule.blocks(2, 5, [9]), "EF", conditions, techniques**2, within=True)
    rows = pd.concat(plan.trials(n + 1) for n in range(plan.participants))
    assert (rows.groupby(["participant", "item"])["condition"].nunique() == 1).all()
    studied = rows[rows["phase"] == "study"]
    turn = studied["trial_number"] // 4
    assert studied.groupby(["condition", "item", turn]).size().tolist() == [1] * 2 * techniques**3


def test_groups_stay_equal_and_blocks_are_shuffled():
    plan = rb.Plan(rb.Schedule.blocks(8, 5, [9, 9]), "EF", {"A": {}, "B": {}, "C": {}}, 6)
    lists = [plan.trials(n + 1) for n in range(18)]
    groups = np.reshape([rows["condition"][0] for rows in lists], (6, 3))
    assert (np.sort(groups) == ["A", "B", "C"]).all() and len(np.unique(groups, axis=0)) > 1
    orders = [tuple(block) for rows in lists for _, block in rows.groupby("block")["item"]]
    assert len(set(orders)) > 50 and {len(set(order)) for order in orders} == {8}
    assert lists[0]["planned_s"].tolist() == plan.schedule.time.tolist()


def test_each_session_has_a_list_that_starts_at_once():
    archive = zipfile.ZipFile(io.BytesIO(FULL.to_zip()))
    assert len([name for name in archive.namelist() if name.startswith("lists/")]) == 2 * 24
    day_2 = pd.read_csv(archive.open("lists/p03_session2.csv"))
    assert day_2["wait_s"].tolist() == [0] * 9 and day_2["condition"].nunique() == 3
    assert (day_2["cue"] == "cue " + (day_2["item"].str[4:].astype(int) - 1).astype(str)).all()
    assert FULL.session_lengths == [75 + 75 + 58, 15 + 15 + 24]
    assert "2 sessions of up to 3.5 min" in FULL.preregistration()


def test_refuses_lists_whose_sessions_would_overlap():
    schedule = rb.Schedule.from_times([0, 1500, 3000, 5000], trial_time=5)
    with pytest.raises(rb.InputError, match="into the next"):
        rb.Plan(schedule, "EF", {"A": {}, "B": {}}, 4, within=True).trials(1)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("header", [[], [("Cue", "Answer")]])
def test_reads_stimuli_as_spreadsheets_save_them(separator, encoding, header):
    pairs = [("Größe", "size, height"), ("007", "a; b"), ("=1+1", "2")]
    text = pd.DataFrame(header + pairs).to_csv(sep=separator, index=False, header=False)
    plan = replace(PLAN, within=False).with_stimuli(text.encode(encoding))
    assert plan.stimuli == pairs and ",=" not in plan.trial_list(1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,1\nb,2\nc,3", "takes 6 stimuli, as each technique needs its own"),
        ("a,1\nb\nc,3", "Row 2"),
        ("a,1\na,2", "'a' comes 2 times"),
        ("", "no stimuli"),
        (b"PK\x03\x04\xff", "not text"),
    ],
)
def test_says_what_is_wrong_with_the_stimuli(content, message):
    with pytest.raises(rb.InputError, match=message):
        PLAN.with_stimuli(content)
