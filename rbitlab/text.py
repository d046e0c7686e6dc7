"""How results read: their numbers, and their paragraphs and tables as text and as HTML.

A printed result, a section of a report and a page's explorer all render through `Paragraph` and
`Table`, so numbers are formatted, and users' text is escaped, in this one place.
"""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_SECONDS_IN = {"years": 31_557_600, "days": 86_400, "h": 3_600, "min": 60}


def duration(seconds: float) -> str:
    """Seconds as a reader would say them.

    >>> duration(45), duration(180), duration(86_400)
    ('45 s', '3 min', '1 day')
    """
    unit = next((unit for unit, size in _SECONDS_IN.items() if abs(seconds) >= size), "s")
    amount = seconds / _SECONDS_IN.get(unit, 1)
    digits = 2 if abs(amount) < 100 else 3
    amount = float(f"{amount:.{digits}g}")
    if amount == 1 and unit in ("years", "days"):
        unit = unit.removesuffix("s")
    return f"{amount:g} {unit}"


def p_value(p: float) -> str:
    """A p-value that is never rounded to 0 or 1, nor up to 0.05.

    >>> p_value(0.0123), p_value(0.0498)
    ('p = 0.012', 'p < 0.05')
    """
    if p < 0.001:
        return "p < 0.001"
    if 0.0495 <= p < 0.05:
        return "p < 0.05"
    if p > 0.99:
        return "p > 0.99"
    return f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def number(value: float) -> str:
    """Four significant digits, or all the digits of a large count.

    >>> number(0.0123456), number(123456.7)
    ('0.01235', '123,457')
    """
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def listed(names: Iterable[str]) -> str:
    """As in a sentence: "A, B and C"."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def with_minus_signs(text: str) -> str:
    """For a page. A terminal keeps its hyphens, so that numbers can be pasted."""
    return re.sub(r"(?<![^\s(])-(?=\d)", "−", text)


@dataclass(frozen=True)
class Paragraph:
    """Plain text. `css_class` styles it on a page."""

    words: str
    css_class: str = ""

    def text(self, width: int | None = None) -> str:
        return textwrap.fill(self.words, width) if width else self.words

    def html(self) -> str:
        attribute = f' class="{self.css_class}"' if self.css_class else ""
        return f"<p{attribute}>{escape(self.words)}</p>"


@dataclass(frozen=True, eq=False)
class Table:
    """A table under a caption. `index` shows the rows' labels, and `missing` stands for NaN."""

    frame: "pd.DataFrame"
    caption: str = ""
    index: bool = False
    missing: str = ""

    def text(self) -> str:
        cells = self.frame.to_string(index=self.index, float_format=number, na_rep=self.missing)
        return f"{self.caption}\n{cells}" if self.caption else cells

    def html(self) -> str:
        markup = self.frame.to_html(
            index=self.index, float_format=number, na_rep=self.missing, border=0
        )
        if not self.caption:
            return markup
        opening_tag, _, rows = markup.partition("\n")
        return f"{opening_tag}<caption>{escape(self.caption)}</caption>\n{rows}"


class Printable:
    """A result that shows its `headline()`, `summary()` and `notes()` as text and as HTML."""

    def headline(self) -> str:
        """The finding, in a sentence or two."""
        raise NotImplementedError

    def summary(self) -> "pd.DataFrame":
        """The main table."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """Cautions and remarks, as plain text."""
        return []

    def _printed_parts(self) -> list[Paragraph | Table]:
        return [
            Paragraph(self.headline()),
            Table(self.summary(), index=True, missing="NaN"),
            *(Paragraph(note) for note in self.notes()),
        ]

    def __repr__(self) -> str:
        return "\n".join(part.text() for part in self._printed_parts())

    def _repr_html_(self) -> str:
        markup = "".join(part.html() for part in self._printed_parts())
        # The classes stop MathJax from typesetting a user's "$x$".
        return f'<div class="mathjax_ignore tex2jax_ignore">{markup}</div>'
