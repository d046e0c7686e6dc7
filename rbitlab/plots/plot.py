"""A figure that is drawn afresh for each result, while Bokeh sees only its data change."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.core.property.vectorization import value
from bokeh.models import ColumnDataSource, HoverTool, LinearColorMapper
from bokeh.palettes import Blues256
from numpy.typing import ArrayLike

from rbitlab.plots.axis import Axis
from rbitlab.plots.labels import literal
from rbitlab.plots.legend import Swatch, show_legend
from rbitlab.plots.style import DASHES, FONT, GREY, INK, PALETTE, styled_figure

# All marks of one kind share a Bokeh renderer, whose columns are named after its properties.
# These are the kinds, lowest layer first, with the properties that never vary.
_LAYERS: dict[str, dict[str, Any]] = {
    "image": {},
    "patches": {"line_color": None},
    "quad": {"line_color": "white", "line_width": 0.5},
    "hspan": {"line_dash": value(DASHES["dashed"])},
    "vspan": {"line_dash": value(DASHES["dashed"])},
    "multi_line": {"line_join": "round"},
    "scatter": {"line_width": 1.5},
    "text": {"text_font": value(FONT), "text_font_size": "12px", "text_baseline": "middle"},
}
_WHITE_TO_BLUE = Blues256[:90:-1]
# A CSS colour, a place in the palette, or None for the label's own colour.
Color = str | int | None


def _floats(values: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.array(values, dtype=float))


def _same_length(*columns: ArrayLike) -> Sequence[np.ndarray]:
    return np.broadcast_arrays(*map(_floats, columns))


class Plot:
    """One figure of a `View`, with a method for each kind of mark.

    A mark with a `label` enters the legend, and has that label's colour throughout the view.
    Its `color` may instead be a CSS colour or a place in the palette, and `alpha` is its opacity.
    Widths of lines and sizes of dots are in pixels.

    Parameters
    ----------
    title : str
        What the plot shows.
    x, y : Axis or str
        The axes, or just their labels.
    height : int
        In pixels.
    width : int
        Plots sit side by side while each has this many pixels, and wrap after that.

    Attributes
    ----------
    figure : bokeh.plotting.figure
        The figure, to show or save with Bokeh.

    Examples
    --------
    >>> from rbitlab.plots import Plot
    >>> plot = Plot("Forgetting", "Delay", "Recall")
    >>> plot.series([10, 60, 600], [0.9, 0.6, 0.2], "Keys")
    >>> plot.finish()  # a view does this after it draws
    >>> [item.label.value for item in plot.figure.legend.items]
    ['Keys']
    """

    def __init__(
        self, title: str, x: Axis | str, y: Axis | str, height: int = 320, width: int = 300
    ) -> None:
        self.title = title
        self.x = Axis(x) if isinstance(x, str) else x
        self.y = Axis(y) if isinstance(y, str) else y
        self.width = width
        self.figure = styled_figure(literal(title), self.x, self.y, height)
        self._renderers: dict[str, Any] = {}
        self._shown_swatches: dict[str, Swatch] = {}
        self.begin({})

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: str = "",
        color: Color = None,
        width: float = 2.2,
        dash: str = "solid",
        alpha: float = 1.0,
    ) -> None:
        """A line through the points. NaN breaks it."""
        dash = DASHES.get(dash, dash)
        self._add(
            "multi_line",
            (x, y),
            xs=[_floats(x)],
            ys=[_floats(y)],
            line_color=self._color(label, color, dash=dash),
            line_width=width,
            line_dash=dash,
            line_alpha=alpha,
        )

    def segments(
        self,
        x0: ArrayLike,
        y0: ArrayLike,
        x1: ArrayLike,
        y1: ArrayLike,
        *,
        label: str = "",
        color: Color = None,
        width: float = 1.5,
        dash: str = "solid",
        alpha: float = 1.0,
    ) -> None:
        """Separate strokes from (x0, y0) to (x1, y1), such as intervals."""
        x0, y0, x1, y1, gap = _same_length(x0, y0, x1, y1, np.nan)
        x = np.column_stack([x0, x1, gap]).ravel()
        y = np.column_stack([y0, y1, gap]).ravel()
        self.line(x, y, label, color, width, dash, alpha)

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: str = "",
        color: Color = None,
        size: float = 8,
        alpha: float = 1.0,
        marker: str = "circle",
        tips: Sequence[str] | None = None,
    ) -> None:
        """A marker at each point. `tips` show on hover: by default, the label and the place."""
        x, y = _same_length(x, y)
        if tips is None:
            points = zip(x.tolist(), y.tolist(), strict=True)
            tips = [f"{label} ({across:.4g}, {up:.4g})" for across, up in points]
        color = self._color(label, color, marker=marker)
        self._add(
            "scatter",
            (x, y),
            x=x,
            y=y,
            size=size,
            marker=marker,
            tip=tips,
            fill_color=color,
            line_color=color,
            fill_alpha=alpha,
            line_alpha=alpha,
        )

    def series(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: str = "",
        color: Color = None,
        *,
        size: float = 8,
        alpha: float = 1.0,
        marker: str = "circle",
        tips: Sequence[str] | None = None,
    ) -> None:
        """Dots joined by a thin line."""
        self.line(x, y, label, color, width=1.5)
        self.dots(x, y, label, color, size, alpha, marker, tips)

    def area(
        self, x: ArrayLike, y: ArrayLike, label: str = "", color: Color = None, alpha: float = 0.16
    ) -> None:
        """A filled outline, such as an ellipse."""
        color = self._color(label, color)
        self._add(
            "patches", (x, y), xs=[_floats(x)], ys=[_floats(y)], fill_color=color, fill_alpha=alpha
        )

    def band(
        self,
        x: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        *,
        label: str = "",
        color: Color = None,
        alpha: float = 0.16,
    ) -> None:
        """The area between two curves."""
        x, low, high = _same_length(x, low, high)
        there_and_back = np.concatenate([x, x[::-1]])
        self.area(there_and_back, np.concatenate([low, high[::-1]]), label, color, alpha)

    def bars(
        self,
        x: ArrayLike,
        top: ArrayLike,
        label: str = "",
        color: Color = None,
        width: ArrayLike = 0.8,
        bottom: ArrayLike = 0.0,
        alpha: ArrayLike = 0.85,
    ) -> None:
        """Rectangles centred on `x`, with a `width` in its units."""
        x, top, width, bottom, alpha = _same_length(x, top, width, bottom, alpha)
        left, right = x - width / 2, x + width / 2
        self._add(
            "quad",
            ([left, right], [bottom, top]),
            left=left,
            right=right,
            bottom=bottom,
            top=top,
            fill_color=self._color(label, color),
            fill_alpha=alpha,
        )

    def rule(
        self, x: ArrayLike = (), y: ArrayLike = (), label: str = "", color: Color = GREY
    ) -> None:
        """Dashed lines right across the plot: upright at each `x`, and level at each `y`."""
        color = self._color(label, color, dash=DASHES["dashed"])
        self._add("vspan", (x, ()), x=_floats(x), line_color=color)
        self._add("hspan", ((), y), y=_floats(y), line_color=color)

    def text(
        self,
        x: ArrayLike,
        y: ArrayLike,
        text: str | Sequence[str],
        color: str = INK,
        align: str = "center",
    ) -> None:
        """Words at each point."""
        x, y = _same_length(x, y)
        self._add("text", (x, y), x=x, y=y, text=text, text_color=color, text_align=align)

    def image(self, z: ArrayLike, x: tuple[float, float], y: tuple[float, float]) -> None:
        """`z[row, column]` between the given edges, from the bottom left. Higher is darker."""
        (left, right), (bottom, top) = x, y
        self._add(
            "image", (x, y), image=[_floats(z)], x=left, y=bottom, dw=right - left, dh=top - bottom
        )

    def begin(self, colors: dict[str, str]) -> None:
        """Forget all marks. `colors` is by label, and the plots of one view share it."""
        self._colors = colors
        self._swatches: dict[str, Swatch] = {}
        self._x_values = [np.empty(0)]
        self._y_values = [np.empty(0)]
        self.marks: dict[str, dict[str, list[Any]]] = {}

    def finish(self) -> None:
        """Hand the marks to Bokeh, and fit the legend and the axes to them."""
        for kind in _LAYERS:
            if kind in self._renderers:
                self._renderers[kind].data_source.data = self._columns(kind)
            elif kind in self.marks:
                self._add_renderer(kind)
        if self._swatches != self._shown_swatches:
            show_legend(self.figure, self._swatches, self.width)
            self._shown_swatches = self._swatches
        self.figure.title.text = literal(self.title)
        self.x.settle(self.figure.xaxis[0], np.concatenate(self._x_values), horizontal=True)
        self.y.settle(self.figure.yaxis[0], np.concatenate(self._y_values), horizontal=False)

    def _color(self, label: str, color: Color, dash: str = "", marker: str = "square") -> str:
        """The mark's CSS colour. The first mark with a label sets how the legend shows it."""
        if color is None:
            next_unused = len(self._colors) if label else 0
            color = self._colors.get(label, next_unused)
        if not isinstance(color, str):
            color = PALETTE[color % len(PALETTE)]
        if label:
            self._colors.setdefault(label, color)
            self._swatches.setdefault(str(label), Swatch(color, dash, marker))
        return color

    def _add(self, kind: str, extent: tuple[ArrayLike, ArrayLike], /, **columns: Any) -> None:
        """Append rows to a layer. `extent` holds the x and y values that the axes must show."""
        rows = max(len(column) for column in columns.values() if not np.isscalar(column))
        if not rows:
            return
        layer = self.marks.setdefault(kind, defaultdict(list))
        for name, column in columns.items():
            layer[name].extend([column] * rows if np.isscalar(column) else column)
        x, y = extent
        self._x_values.append(_floats(x).ravel())
        self._y_values.append(_floats(y).ravel())

    def _columns(self, kind: str) -> dict[str, Any]:
        if kind not in self.marks:
            return {name: [] for name in self._renderers[kind].data_source.data}
        # Arrays travel as binary, and skip Bokeh's check of each element.
        return {
            name: np.array(column) if isinstance(column[0], float) else column
            for name, column in self.marks[kind].items()
        }

    def _add_renderer(self, kind: str) -> None:
        columns = self._columns(kind)
        properties = {name: {"field": name} for name in columns if name != "tip"} | _LAYERS[kind]
        if kind == "image":
            properties["color_mapper"] = LinearColorMapper(
                palette=_WHITE_TO_BLUE, nan_color="white"
            )
        add_glyph = getattr(self.figure, kind)
        renderer = add_glyph(source=ColumnDataSource(columns), name=kind, **properties)
        self._renderers[kind] = renderer
        order = {name: place for place, name in enumerate(_LAYERS)}
        self.figure.renderers = sorted(
            self.figure.renderers, key=lambda each: order.get(each.name, -1)
        )
        if kind == "scatter":
            self.figure.add_tools(HoverTool(tooltips="@tip", renderers=[renderer]))
