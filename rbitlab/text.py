"""How results read: durations, p-values, and one text and HTML form for every result."""

import re
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_UNITS = [("years", 31_557_600), ("days", 86_400), ("h", 3_600), ("min", 60)]


def duration(seconds: float) -> str:
    """Seconds as a reader would say them: "45 s", "3 min", "1 day"."""
    unit, size = next(((unit, size) for unit, size in _UNITS if abs(seconds) >= size), ("s", 1))
    amount = float(f"{seconds / size:.{2 if abs(seconds) < 100 * size else 3}g}")
    return f"{amount:g} {unit.removesuffix('s') if amount == 1 and size > 1 else unit}"


def p_value(p: float) -> str:
    """Never rounded to 0 or 1, nor up to 0.05."""
    if p < 0.001 or 0.0495 <= p < 0.05:
        return f"p < {0.001 if p < 0.001 else 0.05}"
    return "p > 0.99" if p > 0.99 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def with_minus_signs(text: str) -> str:
    """For a page. A terminal keeps its hyphens, so that numbers can be pasted."""
    return re.sub(r"(?<![^\s(])-(?=\d)", "−", text)


class Printable:
    """A result that shows its `headline()`, `summary()` and `notes()` as text and as HTML."""

    def headline(self) -> str:
        raise NotImplementedError

    def summary(self) -> "pd.DataFrame":
        raise NotImplementedError

    def notes(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        return "\n".join(
            [self.headline(), self.summary().to_string(float_format=number), *self.notes()]
        )

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes())
        table = self.summary().to_html(float_format=number, border=0)
        # The class stops MathJax from typesetting a user's "$x$".
        return f'<div class="mathjax_ignore tex2jax_ignore"><p>{escape(self.headline())}</p>{table}{notes}</div>'
