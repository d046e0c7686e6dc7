from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbitlab import InputError
from rbitlab.logs.names import ROLES
from rbitlab.logs.options import OPTIONS, as_typed, from_typed


def test_typed_answers_become_options():
    typed = {
        "outcomes": "a=b=1; not sure = skip; (empty)=0",
        "day_first": "no",
        "studied_at": "Seen",
        "sheet": " ",
        "keep": "task=a=b; task=c",
    }
    assert from_typed(typed) == {
        "day_first": False,
        "studied_at": "Seen",
        "outcomes": {"a=b": 1, "not sure": None, "": 0},
        "keep": {"task": ["a=b", "c"]},
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("outcomes", {"": None, "-1": 0}),
        ("drop", {"participant": ["p1", "p2"], "condition": [""]}),
        ("skip_files", ["a (1).csv", "b.csv"]),
        ("time_unit_of", {"p2.csv": "ms"}),
        ("decimal", ","),
        ("trust_clock", True),
    ],
)
def test_advice_can_be_typed_as_it_is_shown(name, value):
    assert from_typed({name: as_typed(name, value)}) == {name: value}


@given(st.lists(st.floats(0, 1e7), min_size=2, max_size=6))
def test_a_list_of_pauses_is_read_back(pauses):
    assert from_typed({"block_pause": ", ".join(map(str, pauses))}) == {"block_pause": pauses}


@pytest.mark.parametrize("typed", ["86,400", "1,5", "86 400", "10 000", "a day", "-5", "nan"])
def test_an_ambiguous_pause_is_refused(typed):
    with pytest.raises(InputError, match="not understood"):
        from_typed({"session_gap": typed})


def test_the_manual_has_every_option_and_role():
    manual = (Path(__file__).parents[2] / "docs" / "your-data.md").read_text("utf-8")
    assert [name for name in [*OPTIONS, *ROLES] if f"`{name}" not in manual] == []
