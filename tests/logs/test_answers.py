from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbitlab import InputError
from rbitlab.logs.answers import QUESTIONS, as_options
from rbitlab.logs.options import Options


def test_every_reading_option_has_a_question():
    assert {option.name for option in fields(Options)} == {*QUESTIONS, "columns"}


def test_answers_become_options():
    typed = {
        "outcomes": "a=b=1; not sure = skip;",
        "day_first": "no",
        "studied_at": "Seen",
        "sheet": " ",
    }
    assert as_options(typed) == {
        "day_first": False,
        "studied_at": "Seen",
        "outcomes": {"a=b": 1, "not sure": None},
    }


@given(st.lists(st.floats(0, 1e7), min_size=2, max_size=6))
def test_a_list_of_pauses_is_read_back(pauses):
    assert as_options({"block_pause": ", ".join(map(str, pauses))}) == {"block_pause": pauses}


@pytest.mark.parametrize("typed", ["86,400", "1,5", "86 400", "10 000", "a day"])
def test_an_ambiguous_pause_is_refused(typed):
    with pytest.raises(InputError, match="not understood"):
        as_options({"session_gap": typed})
