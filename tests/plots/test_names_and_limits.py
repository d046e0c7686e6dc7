"""Users' names, and very wide regions, must leave a plot that can be read."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbitlab as rb
from rbitlab.plots import Plot
from rbitlab.plots.labels import literal, shortened
from rbitlab.plots.rates import draw_ellipses

TEX_OPENING = re.compile(r"\$\$|\\\[|\\\(")


def texts_given_to_bokeh(name):
    plot = Plot(name, name, name)
    plot.dots(0, 0, name)
    plot.x.categories([name])
    plot.y.categories([name])
    plot.finish()
    figure = plot.figure
    return {
        "title": figure.title.text,
        "legend": figure.legend.items[0].label.value,
        "x label": figure.xaxis.axis_label,
        "y label": figure.yaxis.axis_label,
        "x tick": figure.xaxis.formatter.args["names"][0],
        "y tick": figure.yaxis.formatter.args["names"][0],
    }


@pytest.mark.parametrize("name", ["$$x^2$$", r"\[x\]", r"\(x\)", "$$$x$$$"])
def test_no_name_reaches_bokeh_as_maths(name):
    for place, text in texts_given_to_bokeh(name).items():
        assert not TEX_OPENING.search(text), place
        assert text.replace("\N{ZERO WIDTH SPACE}", "") == name, place


def test_ordinary_text_is_left_alone():
    assert literal(r"$5 (or [6]) \ $x$") == r"$5 (or [6]) \ $x$"


@given(st.lists(st.text("ab", max_size=12)))
def test_shortened_names_are_as_distinct_as_they_were(names):
    short = shortened(names, 5)
    assert len(set(short)) == len(set(names))
    assert all(new == old for new, old in zip(short, names, strict=True) if len(old) < 5)


def test_a_region_of_three_participants_runs_off_the_plot():
    schedule = rb.Schedule.evenly_spaced(5, gap=100, items=8)
    spread = {"alpha": 0.3, "beta": 0.3}
    fits = {
        str(seed): rb.fit(rb.EF, rb.simulate(rb.EF, rb.EF.defaults, schedule, 3, spread, rng=seed))
        for seed in range(5)
    }
    assert min(fit.ellipse()[1].min() for fit in fits.values()) < -10
    plot = Plot("", "", "")
    draw_ellipses(plot, fits)
    plot.finish()
    low, high = plot.y.range.start, plot.y.range.end
    betas = np.array([fit.params["beta"] for fit in fits.values()])
    assert -2 < low < betas.min() and betas.max() < high < 2
