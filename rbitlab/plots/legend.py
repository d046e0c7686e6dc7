"""The legend under a plot."""

from typing import Any, NamedTuple

import numpy as np
from bokeh.core.property.vectorization import value
from bokeh.models.annotations.legends import LegendItem

from rbitlab.plots.labels import literal, shortened

_LONGEST_LABEL = 31  # characters, which a phone has room for
_MOST_COLUMNS = 3
_LETTER_PX, _SWATCH_PX = 6.5, 36


class Swatch(NamedTuple):
    """How a label's marks look: a line with this `dash`, or else a dot with this `marker`."""

    color: str
    dash: str = ""
    marker: str = "square"


def show_legend(figure: Any, swatches: dict[str, Swatch], width: int) -> None:
    """List the swatches by label, in as many columns as fit `width` pixels.

    Each entry gets an unseen glyph of its own, so that it does not depend on the data.
    """
    figure.renderers = [each for each in figure.renderers if each.name != "key"]
    labels = shortened(swatches, _LONGEST_LABEL)
    nowhere = [np.nan]
    items = []
    for label, (color, dash, marker) in zip(labels, swatches.values(), strict=True):
        if dash:
            glyph = figure.line(
                nowhere, nowhere, color=color, name="key", line_dash=dash, line_width=2.5
            )
        else:
            glyph = figure.scatter(nowhere, nowhere, color=color, name="key", marker=marker)
        items.append(LegendItem(label=value(literal(label)), renderers=[glyph]))
    column_width = _SWATCH_PX + _LETTER_PX * max(map(len, labels), default=0)
    figure.legend.items = items
    figure.legend.ncols = int(np.clip(width // column_width, 1, _MOST_COLUMNS))
