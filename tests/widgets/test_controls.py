import datetime
import json

import ipywidgets
import pytest

from rbitlab import InputError
from rbitlab.plots import View
from rbitlab.widgets import Slider, Times, explore

TIMES = Times(0, 3600, label="Times")


@pytest.mark.parametrize(
    "typed", ["0, 600, 1,200", "0 600 1200", "0;600;1,200", "0,600,1200", "1,200, 0, 600,"]
)
def test_a_list_of_times_may_hold_thousands(typed):
    assert TIMES.clean(typed) == [0, 600, 1200]


@pytest.mark.parametrize("typed", ["0,600,1,200", "0,1,000", "0, 1,5, 3", "0,600, 1200"])
def test_commas_that_could_be_read_in_two_ways_are_asked_about(typed):
    with pytest.raises(InputError, match="which commas"):
        TIMES.clean(typed)


@pytest.mark.parametrize(
    ("high", "typed", "value"),
    [(3600, "1,200", 1200), (10, "1,200", 1.2), (1, "0,47", 0.47), (10, "−1.8 s", -1.8)],
)
def test_a_sliders_box_takes_numbers_as_they_are_printed(high, typed, value):
    assert Slider(-5.0, high, unit="s").clean(typed) == value


def echo(given):
    return given


@pytest.mark.parametrize(
    ("widget", "in_a_link", "value"),
    [
        (ipywidgets.IntSlider(2, 0, 9), "4", 4),
        (ipywidgets.FloatLogSlider(0.1, min=-3, max=0), "0.002", 0.002),
        (ipywidgets.FloatText(1.0), "-7.5", -7.5),
        (ipywidgets.IntRangeSlider(value=(1, 2)), "3,8", (3, 8)),
        (ipywidgets.Checkbox(False), "true", True),
        (ipywidgets.Text("a"), "1+1", "1+1"),
        (ipywidgets.RadioButtons(options=[1, 2]), "2", 2),
        (ipywidgets.Dropdown(options=[("Low", min), ("High", max)]), "High", max),
    ],
)
def test_a_stock_widget_moves_the_study_and_follows_a_link(widget, in_a_link, value):
    start = widget.value
    explorer = explore(echo, View(), given=widget)
    assert explorer.on_set({"given": in_a_link}) == []
    assert explorer.wait() == widget.value == value
    widget.value = start
    assert explorer.wait() == start
    json.dumps([explorer.spec, explorer.status])


@pytest.mark.parametrize(
    "widget", [ipywidgets.IntSlider(2, 0, 9), ipywidgets.ColorPicker(), ipywidgets.DatePicker()]
)
def test_a_link_cannot_give_a_stock_widget_what_it_would_refuse(widget):
    start = widget.value
    explorer = explore(echo, View(), given=widget)
    assert "left as it was" in explorer.on_set({"given": "99"})[0]
    assert explorer.wait() == start


def test_a_value_that_no_link_can_hold_still_reaches_the_study():
    picker = ipywidgets.DatePicker()
    explorer = explore(echo, View(), given=picker)
    picker.value = datetime.date(2024, 5, 11)
    assert explorer.wait() == picker.value
    assert not explorer.controls["given"].linked


def test_a_widget_without_a_value_is_refused():
    with pytest.raises(InputError, match="a Button has none"):
        explore(echo, View(), given=ipywidgets.Button())
