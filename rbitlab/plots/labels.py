"""Users' names as a figure can show them: as text, and short enough to leave room for the plot."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

_ZERO_WIDTH_SPACE = "\u200b"
# The place between the two characters of $$, \[ and \(, each of which opens TeX for Bokeh.
_INSIDE_TEX_DELIMITER = re.compile(r"(?<=\$)(?=\$)|(?<=\\)(?=[\[(])")


def literal(text: str) -> str:
    """Text that looks the same, but that Bokeh cannot take for maths. It has no way to escape."""
    return _INSIDE_TEX_DELIMITER.sub(_ZERO_WIDTH_SPACE, text)


def shortened(names: Iterable[str], length: int) -> list[str]:
    """The names without their middles, where too long. Any that become alike are numbered.

    >>> shortened(["Keys", "Gestures with feedback"], 13)
    ['Keys', 'Gestur…edback']
    """
    names = list(names)
    kept = (length - 1) // 2
    short = {
        name: name if len(name) <= length else f"{name[:kept]}…{name[-kept:]}" for name in names
    }
    uses = Counter(short.values())
    alike = [name for name in short if uses[short[name]] > 1]
    for place, name in enumerate(alike, start=1):
        short[name] += f" {place}"
    return [short[name] for name in names]


def wrapped(name: str, length: int) -> str:
    """The name on lines of at most this length."""
    return textwrap.fill(name, length)
