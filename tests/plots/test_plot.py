import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbitlab.plots import Axis, Plot, View
from rbitlab.plots.style import PALETTE


class Sketch(View):
    """Its result is a function that draws."""

    def __init__(self, x="x", y="y"):
        self.left, self.others = Plot("Left", x, y), [Plot("Right", "x", "y")]

    def draw(self, result):
        result(*self.plots)


def data(plot, kind):
    return plot.figure.select_one({"name": kind}).data_source.data


def limits(axis):
    return axis.range.start, axis.range.end


def test_a_new_result_changes_data_and_makes_no_new_models():
    view = Sketch().update(lambda left, _: left.line([0, 1], [1, 2], "A"))
    models = view.left.figure.references()
    view.update(lambda left, _: left.line([0, 1], [2, 1], "A"))
    assert view.left.figure.references() == models
    assert data(view.left, "multi_line")["ys"][0].tolist() == [2, 1]


def test_marks_and_legend_entries_that_are_not_drawn_again_go():
    view = Sketch().update(lambda left, _: left.dots([1, 2], 3, "A"))
    view.update(lambda left, _: left.bars([1], [5], "B"))
    assert len(data(view.left, "scatter")["x"]) == 0
    assert [item.label.value for item in view.left.figure.legend[0].items] == ["B"]


def test_a_label_has_one_colour_throughout_a_view():
    def draw(left, right):
        left.dots(0, 0, "A"), left.dots(1, 1, "B"), right.line([0, 1], [0, 1], "B")

    view = Sketch().update(draw)
    assert data(view.left, "scatter")["fill_color"] == PALETTE[:2]
    assert data(view.others[0], "multi_line")["line_color"] == [PALETTE[1]]


@pytest.mark.parametrize("dash", ["dashed", "dotted", "dotdash"])
def test_a_line_has_the_same_dashes_as_its_legend(dash):
    view = Sketch().update(lambda left, _: left.line([0, 1], [0, 1], "A", dash=dash))
    (drawn,) = data(view.left, "multi_line")["line_dash"]
    (key,) = view.left.figure.legend[0].items[0].renderers
    assert [int(pixels) for pixels in drawn.split()] == list(key.glyph.line_dash)


def test_a_mark_near_the_edge_of_a_still_axis_is_given_room():
    view = Sketch().update(lambda left, _: left.dots([0, 1], [0, 10]))
    edge = limits(view.left.y)[1]
    view.update(lambda left, _: left.text([0, 1], [0, edge], "word"))
    assert limits(view.left.y)[1] > 1.04 * edge


def test_segments_are_separate_strokes():
    view = Sketch().update(lambda left, _: left.segments([1, 2], 0, [1, 2], [5, 6]))
    np.testing.assert_array_equal(
        data(view.left, "multi_line")["ys"][0], [0, 5, np.nan, 0, 6, np.nan]
    )


def test_axes_keep_still_until_the_data_leave_or_dwindle():
    view, seen = Sketch(), []
    for top in (10, 10.5, 6, 20, 1):
        view.update(lambda left, _, top=top: left.dots([0, 1], [0, top]))
        seen.append(limits(view.left.y))
    assert seen[0] == seen[1] == seen[2]
    assert seen[3][0] == seen[0][0] and seen[3][1] > 20
    assert seen[4][1] < 2


numbers = st.lists(st.floats(-1e12, 1e12) | st.sampled_from([np.nan, np.inf]), max_size=4)


@given(st.lists(numbers, min_size=1, max_size=3), st.booleans(), st.sampled_from(["", "s", "%"]))
def test_whatever_is_drawn_is_in_sight(frames, log, unit):
    view = Sketch(y=Axis("y", log=log, unit=unit))
    for values in frames:
        view.update(lambda left, _, values=values: left.dots(np.zeros(len(values)), values))
        low, high = limits(view.left.y)
        assert np.isfinite([low, high]).all() and low < high
        assert all(low <= v <= high for v in values if np.isfinite(v) and (v > 1e-200 or not log))


@pytest.mark.parametrize(
    ("axis", "names"),
    [
        (Axis("t", 0, 900, unit="s"), ["0", "5 min", "10 min", "15 min"]),
        (Axis("t", 0, 4 * 86_400, unit="s"), ["0", "1 day", "2 days", "3 days", "4 days"]),
        (Axis("t", 0, 80, unit="s"), ["0", "20 s", "40 s", "60 s", "80 s"]),
        (Axis("t", 0, 150, unit="s"), ["0", "30 s", "1 min", "1.5 min", "2 min", "2.5 min"]),
        (Axis("t", 0, 4500, unit="s"), ["0", "15 min", "30 min", "45 min", "60 min", "75 min"]),
        (Axis("t", 5, 4000, unit="s", log=True), ["10 s", "1 min", "10 min", "1 h"]),
    ],
)
def test_durations_read_as_people_say_them(axis, names):
    view = Sketch(x=axis).update(lambda *_: None)
    assert view.left.figure.xaxis[0].formatter.args["names"] == names
