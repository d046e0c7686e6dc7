"""A figure that is drawn afresh for each result, while Bokeh sees only its data change."""

from collections import defaultdict
from typing import Any

import numpy as np
from bokeh.core.property.vectorization import value
from bokeh.models import ColumnDataSource, HoverTool, LinearColorMapper
from bokeh.models.annotations.legends import LegendItem
from bokeh.palettes import Blues256
from numpy.typing import ArrayLike

from rbitlab.plots.axis import Axis
from rbitlab.plots.style import FONT, GREY, INK, PALETTE, styled_figure

# All marks of one kind share a renderer, whose columns are named after its properties. Lowest layer first.
_LAYERS: dict[str, dict[str, Any]] = {
    "image": {},
    "patches": {"line_color": None},
    "quad": {"line_color": "white", "line_width": 0.5},
    "hspan": {"line_dash": "dashed"},
    "vspan": {"line_dash": "dashed"},
    "multi_line": {"line_join": "round"},
    "scatter": {"line_width": 1.5},
    "text": {"text_font": value(FONT), "text_font_size": "12px", "text_baseline": "middle"},
}
Color = str | int | None


def _floats(values: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.array(values, dtype=float))


class Plot:
    """Marks with a `label` enter the legend, and share that label's colour throughout a view.

    `color` may instead be a place in the palette or a CSS colour. Plots sit side by side while each has
    `width` pixels, and wrap after that.
    """

    def __init__(
        self, title: str, x: Axis | str, y: Axis | str, height: int = 320, width: int = 300
    ) -> None:
        self.x, self.y = (Axis(axis) if isinstance(axis, str) else axis for axis in (x, y))
        self.title, self.width = title, width
        scales = {
            f"{name}_axis_type": "log" for name, axis in (("x", self.x), ("y", self.y)) if axis.log
        }
        self.figure = styled_figure(
            title, height=height, x_range=self.x.range, y_range=self.y.range, **scales
        )
        self._renderers: dict[str, Any] = {}
        self._shown_key: dict[str, tuple[str, str, str]] = {}
        self.begin({})

    def line(
        self, x: ArrayLike, y: ArrayLike, label: str = "", color: Color = None, width: float = 2.2,
        dash: str = "solid", alpha: float = 1.0,
    ) -> None:  # fmt: skip
        """NaN breaks the line."""
        style = {"line_color": self._color(label, color, "line", dash), "line_width": width}
        self._add(
            "multi_line",
            x,
            y,
            xs=[_floats(x)],
            ys=[_floats(y)],
            line_dash=dash,
            line_alpha=alpha,
            **style,
        )

    def segments(
        self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, **style: Any
    ) -> None:
        """Separate strokes, such as intervals. `style` is as for `line`."""
        ends = np.stack(
            np.broadcast_arrays(*map(_floats, (x0, x1, np.nan, y0, y1, np.nan))), axis=1
        )
        style.setdefault("width", 1.5)
        self.line(ends[:, :3].ravel(), ends[:, 3:].ravel(), **style)

    def dots(
        self, x: ArrayLike, y: ArrayLike, label: str = "", color: Color = None, size: float = 8,
        alpha: float = 1.0, marker: str = "circle", tips: Any = None,
    ) -> None:  # fmt: skip
        """`tips` are the texts shown on hover; the label and the coordinates unless given."""
        x, y = np.broadcast_arrays(_floats(x), _floats(y))
        if tips is None:
            tips = [
                f"{label} ({a:.4g}, {b:.4g})" for a, b in zip(x.tolist(), y.tolist(), strict=True)
            ]
        color = self._color(label, color, "scatter", marker)
        style = {"fill_color": color, "line_color": color, "fill_alpha": alpha, "line_alpha": alpha}
        self._add("scatter", x, y, x=x, y=y, size=size, marker=marker, tip=tips, **style)

    def series(
        self, x: ArrayLike, y: ArrayLike, label: str = "", color: Color = None, **dots: Any
    ) -> None:
        """Dots joined by a thin line."""
        self.line(x, y, label, color, width=1.5)
        self.dots(x, y, label, color, **dots)

    def area(
        self, x: ArrayLike, y: ArrayLike, label: str = "", color: Color = None, alpha: float = 0.16
    ) -> None:
        """A filled outline, such as an ellipse."""
        color = self._color(label, color, "scatter", "square")
        self._add(
            "patches", x, y, xs=[_floats(x)], ys=[_floats(y)], fill_color=color, fill_alpha=alpha
        )

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any) -> None:
        x, low, high = np.broadcast_arrays(*map(_floats, (x, low, high)))
        self.area(np.r_[x, x[::-1]], np.r_[low, high[::-1]], **style)

    def bars(
        self, x: ArrayLike, top: ArrayLike, label: str = "", color: Color = None, width: ArrayLike = 0.8,
        bottom: ArrayLike = 0.0, alpha: ArrayLike = 0.85,
    ) -> None:  # fmt: skip
        """Rectangles centred on `x`. With an `alpha` for each, they make the cells of a matrix."""
        x, top, width, bottom, alpha = np.broadcast_arrays(
            *map(_floats, (x, top, width, bottom, alpha))
        )
        left, right, color = (
            x - width / 2,
            x + width / 2,
            self._color(label, color, "scatter", "square"),
        )
        sides = {"left": left, "right": right, "bottom": bottom, "top": top}
        self._add("quad", [left, right], [bottom, top], fill_color=color, fill_alpha=alpha, **sides)

    def rule(
        self, x: ArrayLike = (), y: ArrayLike = (), label: str = "", color: Color = GREY
    ) -> None:
        """Dashed lines right across the plot."""
        color = self._color(label, color, "line", "dashed")
        self._add("vspan", x, (), x=_floats(x), line_color=color)
        self._add("hspan", (), y, y=_floats(y), line_color=color)

    def text(
        self, x: ArrayLike, y: ArrayLike, text: Any, color: str = INK, align: str = "center"
    ) -> None:
        x, y = np.broadcast_arrays(_floats(x), _floats(y))
        self._add("text", x, y, x=x, y=y, text=text, text_color=color, text_align=align)

    def image(self, z: ArrayLike, x: tuple[float, float], y: tuple[float, float]) -> None:
        """`z[row, column]` between the given edges, from the bottom left. Higher is darker."""
        self._add("image", x, y, image=[_floats(z)], x=x[0], y=y[0], dw=x[1] - x[0], dh=y[1] - y[0])

    def begin(self, colors: dict[str, str]) -> None:
        self._colors = colors
        self._key: dict[str, tuple[str, str, str]] = {}
        self._extents: tuple[list[np.ndarray], ...] = ([np.empty(0)], [np.empty(0)])
        self.marks: dict[str, dict[str, list[Any]]] = {}

    def finish(self) -> None:
        for kind in _LAYERS:
            if kind in self.marks or kind in self._renderers:
                self._fill(kind)
        if self._key != self._shown_key:
            self._show_key()
        self.figure.title.text = self.title
        self.x.settle(self.figure.xaxis[0], np.concatenate(self._extents[0]))
        self.y.settle(self.figure.yaxis[0], np.concatenate(self._extents[1]))

    def _color(self, label: str, color: Color, glyph: str, look: str) -> str:
        if color is None:
            color = self._colors.get(label, len(self._colors) if label else 0)
        color = color if isinstance(color, str) else PALETTE[color % len(PALETTE)]
        if label:
            self._colors.setdefault(label, color)
            self._key.setdefault(str(label), (glyph, color, look))
        return color

    def _add(self, kind: str, across: ArrayLike, up: ArrayLike, /, **columns: Any) -> None:
        rows = max(len(column) for column in columns.values() if not np.isscalar(column))
        if rows:
            layer = self.marks.setdefault(kind, defaultdict(list))
            for name, column in columns.items():
                layer[name].extend([column] * rows if np.isscalar(column) else column)
            for extent, values in zip(self._extents, (across, up), strict=True):
                extent.append(_floats(values).ravel())

    def _fill(self, kind: str) -> None:
        columns = self.marks.get(kind) or {
            name: [] for name in self._renderers[kind].data_source.data
        }
        # Arrays travel as binary, and skip Bokeh's check of each element.
        data: Any = {
            name: np.array(column) if column and isinstance(column[0], float) else column
            for name, column in columns.items()
        }
        if kind in self._renderers:
            self._renderers[kind].data_source.data = data
            return
        properties = {name: {"field": name} for name in data if name != "tip"} | _LAYERS[kind]
        if kind == "image":
            properties["color_mapper"] = LinearColorMapper(
                palette=Blues256[:90:-1], nan_color="white"
            )
        renderer = getattr(self.figure, kind)(
            source=ColumnDataSource(data), name=kind, **properties
        )
        self._renderers[kind] = renderer
        order = {name: place for place, name in enumerate(_LAYERS)}
        self.figure.renderers = sorted(
            self.figure.renderers, key=lambda each: order.get(each.name, -1)
        )
        if kind == "scatter":
            self.figure.add_tools(HoverTool(tooltips="@tip", renderers=[renderer]))

    def _show_key(self) -> None:
        """Each legend entry gets an unseen glyph of its own, so that it does not depend on the data."""
        self.figure.renderers = [each for each in self.figure.renderers if each.name != "key"]
        items = []
        for label, (glyph, color, look) in self._key.items():
            style = {"line_dash": look, "line_width": 2.5} if glyph == "line" else {"marker": look}
            swatch = getattr(self.figure, glyph)(
                [np.nan], [np.nan], color=color, name="key", **style
            )
            items.append(LegendItem(label=value(label), renderers=[swatch]))
        self.figure.legend.items = items
        self._shown_key = self._key
