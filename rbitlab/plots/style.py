"""One palette and one look for every figure."""

from typing import Any

from bokeh.models import NoOverlap
from bokeh.models.annotations.legends import Legend
from bokeh.plotting import figure

from rbitlab.plots.axis import Axis

# Okabe and Ito's colour-blind-safe set, without the yellow that vanishes on white.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
BLUE, RED, GREEN, PINK, ORANGE, *_ = PALETTE
INK, GREY, FAINT = "#1f2933", "#66727f", "#eceff2"
FONT = "system-ui, sans-serif"
# Bokeh's names mean one pattern in Python and a finer one in the browser, so a line would not look
# like its legend. These are the pixels on and off.
DASHES = {"solid": "solid", "dashed": "6 4", "dotted": "2 3", "dotdash": "2 3 8 3"}


def _text(prefix: str, size: int, color: str) -> dict[str, str]:
    """Bokeh's font properties for the part whose properties start with `prefix`."""
    style = {"font": FONT, "font_size": f"{size}px", "font_style": "normal", "color": color}
    return {f"{prefix}text_{name}": value for name, value in style.items()}


def styled_figure(title: str, x: Axis, y: Axis, height: int) -> Any:
    """An empty figure that fills the width it is given, with room for a legend under it."""
    fig: Any = figure(
        title=title,
        height=height,
        x_range=x.range,
        y_range=y.range,
        x_axis_type="log" if x.log else "auto",
        y_axis_type="log" if y.log else "auto",
        tools=[],
        toolbar_location=None,
        sizing_mode="stretch_width",
    )
    fig.update(outline_line_color=None, min_border_right=20, min_border_top=10)
    fig.title.update(**_text("", 14, INK) | {"text_font_style": "bold"})
    fig.grid.grid_line_color = FAINT
    for axis in fig.axis:
        axis.update(**_text("axis_label_", 13, INK), **_text("major_label_", 12, GREY))
        axis.update(
            axis_line_color="#c3cad1", major_tick_line_color=None, minor_tick_line_color=None
        )
    fig.xaxis.major_label_policy = NoOverlap(min_distance=8)
    legend = Legend(orientation="horizontal", location="left", border_line_color=None, margin=5)
    legend.update(
        padding=0, spacing=6, glyph_height=14, label_height=14, **_text("label_", 12, INK)
    )
    fig.add_layout(legend, "below")
    return fig
