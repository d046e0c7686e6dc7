import math
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbitlab as rb
from rbitlab.plots import View
from rbitlab.widgets import Choice, Text, Times, Toggle, Upload, explore, sliders


class Echo(View):
    def sentence(self, result):
        return str(result)

    def table(self, result):
        return {"<b>": ["<script>"] * result}


def everything(count=3, rate=0.5, kind=2, loud=False, times=(0, 5), note="", seed=1):
    return locals()


def full_explorer():
    controls = {"count": (1, 9), "rate": (0, 1), "kind": {"one": 1, "two": 2}, "loud": Toggle()}
    return explore(
        everything, Echo(), **controls, times=Times(0, 10, most=3), note=Text(max_length=5)
    )


def test_a_link_gives_text_and_the_study_gets_values():
    explorer = full_explorer()
    link = {
        "count": "4",
        "rate": "1",
        "kind": "one",
        "loud": "true",
        "times": "7,2",
        "note": "=1+1",
        "seed": "8",
    }
    assert explorer.on_set(link, opening=True) == []
    expected = {
        "count": 4,
        "rate": 1.0,
        "kind": 1,
        "loud": True,
        "times": [2.0, 7.0],
        "note": "=1+1",
        "seed": 8,
    }
    assert repr(explorer.wait()) == repr(expected)


@pytest.mark.parametrize(
    "bad",
    [
        {"count": "1e9"},
        {"rate": "nan"},
        {"rate": ""},
        {"kind": "three"},
        {"loud": "maybe"},
        {"seed": "-1"},
    ]
    + [
        {"times": "1"},
        {"times": "1,2,3,4"},
        {"times": "1,99"},
        {"times": None},
        {"note": "too long"},
    ],
    ids=str,
)
def test_a_bad_value_is_refused_by_name_and_the_good_ones_stay(bad):
    explorer = full_explorer()
    before = dict(explorer.values)
    (refusal,) = explorer.on_set({"count": 5, "unknown": 1} | bad)
    (name,) = bad
    assert name.capitalize() in refusal
    assert explorer.values == before | {"count": 5} | {name: before[name]}


@given(st.text() | st.floats() | st.integers() | st.lists(st.floats() | st.none()))
def test_no_value_gets_past_a_range(value):
    explorer = full_explorer()
    explorer.on_set(dict.fromkeys(explorer.controls, value))
    got = explorer.wait()
    assert 1 <= got["count"] <= 9 and 0 <= got["rate"] <= 1 and got["kind"] in (1, 2)
    assert 2 <= len(got["times"]) <= 3 and all(0 <= time <= 10 for time in got["times"])


def test_sliders_come_from_a_models_parameters():
    explorer = explore(lambda **params: params, Echo(), **sliders(rb.EF))
    assert explorer.set().wait() == rb.EF.defaults
    assert explorer.controls["alpha"].log and not explorer.controls["beta"].log


def test_an_error_is_a_message_and_the_next_change_clears_it():
    def study(x=1):
        if x == 2:
            raise rb.InputError("Two is too many.")
        return 1 / x

    explorer = explore(study, Echo(), x=(0, 2), downloads={"x.txt": str})
    for x, message in [
        (2, "Two is too many."),
        (0, "That did not work (ZeroDivisionError: division by zero)."),
    ]:
        with pytest.raises((rb.InputError, ZeroDivisionError)):
            explorer.set(x=x).wait()
        assert (explorer.status["state"], explorer.status["error"]) == ("error", message)
        with pytest.raises(rb.InputError, match="no result"):
            explorer.on_download("x.txt")
    explorer.set(x=1).wait()
    assert explorer.status["state"] == "ready" and explorer.on_download("x.txt") == b"1.0"


def test_changes_during_a_run_collapse_into_the_newest():
    started, release, seen = threading.Event(), threading.Event(), []

    def study(x=0):
        seen.append(x)
        started.set()
        release.wait()
        return x

    explorer = explore(study, Echo(), x=(0, 9)).set()
    started.wait()
    for x in range(1, 10):
        explorer.set(x=x)
    release.set()
    assert explorer.wait() == 9 and seen == [0, 9]


@pytest.mark.parametrize("interruption", ["cancel", "change"])
def test_endless_work_stops(interruption):
    started = threading.Event()

    def study(endless=True, progress=None):
        while endless:
            started.set()
            progress(0.5)
            threading.Event().wait(0.005)
        return "done"

    explorer = explore(study, Echo(), endless=Toggle()).set()
    started.wait()
    if interruption == "cancel":
        explorer.on_cancel()
        assert explorer.wait() is None and explorer.status["state"] == "stale"
    assert explorer.set(endless=False).wait() == "done" and explorer.status["state"] == "ready"


def test_a_generator_shows_each_result_and_listeners_get_the_last():
    def study():
        yield from (3, 3.1, math.pi)

    shown, heard = [], []
    explorer = explore(study, Echo()).then(heard.append)
    explorer.observe(lambda change: shown.append(change.new["sentence"]), "shown")
    explorer.set().wait()
    assert shown == ["3", "3.1", str(math.pi)] and heard == [math.pi]


def test_a_rough_answer_comes_first_and_is_marked_until_the_study_has_replaced_it():
    shown, heard = [], []
    explorer = explore(lambda x=1: x * math.pi, Echo(), x=(1, 5), rough=lambda x: x * 3)
    explorer.observe(lambda _: shown.append((explorer.result, explorer.is_rough)), "shown")
    explorer.then(heard.append).set(x=2).wait()
    assert shown[0] == (6, True) and explorer.result == 2 * math.pi and not explorer.is_rough
    assert heard == [2 * math.pi]


def test_a_slider_on_the_move_gets_rough_answers_alone():
    calls = []

    def rough(x):
        calls.append(("rough", x))
        if x < 3:
            explorer.set(x=x + 1)

    explorer = explore(lambda x=1: calls.append(("study", x)), Echo(), x=(1, 5), rough=rough)
    explorer.set().wait()
    assert calls == [("rough", 1), ("rough", 2), ("rough", 3), ("study", 3)]


def test_a_study_that_has_yielded_gives_way_to_a_new_setting_at_once():
    refined = []

    def study(x=1):
        if x == 1:
            explorer.set(x=2)
        yield x
        refined.append(x)

    explorer = explore(study, Echo(), x=(1, 5))
    assert explorer.set().wait() == 2 and refined == [2]


def test_a_cancelled_answer_stays_rough_and_is_neither_saved_nor_checked():
    def study(progress):
        explorer.on_cancel()
        return "exact"

    explorer = explore(study, Echo(), rough=lambda: "about", downloads={"x": str})
    assert explorer.set().wait() == "about"
    assert explorer.is_rough and explorer.status["state"] == "stale"
    with pytest.raises(rb.InputError, match="no result"):
        explorer.current_result()


def test_without_live_a_change_waits_for_run_and_blocks_downloads():
    explorer = explore(lambda x=1: x, Echo(), x=(1, 5), live=False, downloads={"x": str})
    explorer.on_set({}, opening=True), explorer.wait(), explorer.on_set({"x": 4})
    assert explorer.wait() == 1 and explorer.status["state"] == "stale"
    with pytest.raises(rb.InputError):
        explorer.on_download("x")
    explorer.on_run()
    assert explorer.wait() == 4


def test_a_study_can_offer_new_controls():
    def study(column=None):
        if column is None:
            explorer.offer(column=Choice(["a", "b"]))
        return column

    explorer = explore(study, Echo())
    explorer.set().wait()
    assert explorer.set(column="b").wait() == "b"


def test_the_table_is_escaped_and_bounded():
    explorer = explore(lambda: 5000, Echo())
    explorer.set().wait()
    table = explorer.on_numbers()
    assert "<script>" not in table and "<b>" not in table
    assert table.count("&lt;script&gt;") == 300 and "5,000 rows" in table


def test_an_upload_is_whole_or_refused_and_a_refusal_loses_nothing():
    explorer = explore(lambda files: files, Echo(), files=Upload(max_mb=1e-5))
    for chunk in [(0, 0, b"ab"), (0, 2, b"cd"), (1, 0, b"")]:
        explorer.on_chunk("files", *chunk)
    files = [("one", b"abcd"), ("empty", b"")]
    assert explorer.set(files=["one", "empty"]).wait() == files
    with pytest.raises(rb.InputError, match="limit"):
        explorer.on_chunk("files", 0, 0, b"x" * 11)
    with pytest.raises(rb.InputError, match="interrupted"):
        explorer.on_chunk("files", 0, 5, b"x")
    assert explorer.set().wait() == files
    assert explorer.set(files=[]).wait() == []


def test_a_misspelt_preset_fails_at_once():
    with pytest.raises(rb.InputError, match="no control named y"):
        explore(lambda x=1: x, Echo(), x=(0, 2), presets={"Oops": {"y": 1}})
