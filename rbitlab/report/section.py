"""One part of a report: the order in which its paragraphs and tables stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

import pandas as pd

from rbitlab.text import Paragraph, Table

_WIDTH = 100


def table_html(caption: str, table: pd.DataFrame) -> str:
    """A table that scrolls sideways, also by keyboard, where the page is too narrow for it."""
    return f'<div class="rb-scroll" tabindex="0">{Table(table, caption).html()}</div>'


@dataclass(frozen=True, eq=False)
class Section:
    """One part of a report. All its strings are plain text.

    Attributes
    ----------
    title : str
        The heading.
    lead : str
        The finding, which stands above the figures.
    tables : mapping of str to DataFrame
        By caption. Their indexes are not shown.
    cautions : sequence of str
        Set off under the lead.
    remark : str
        Small print under the tables.
    code : str
        Python that repeats the analysis.
    kicker, figure_note : str
        A line above the title and one under the figures, in HTML only.
    """

    title: str
    lead: str
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    remark: str = ""
    code: str = ""
    kicker: str = ""
    figure_note: str = ""

    def text(self) -> str:
        """The section for a terminal."""
        underline = "-" * len(self.title)
        parts = [
            f"{self.title}\n{underline}\n{Paragraph(self.lead).text(_WIDTH)}",
            *(Paragraph(f"Caution: {caution}").text(_WIDTH) for caution in self.cautions),
            *(Table(table, caption).text() for caption, table in self.tables.items()),
            Paragraph(self.remark).text(_WIDTH),
            self.code,
        ]
        return "\n\n".join(part for part in parts if part)

    def html(self, figures: str = "") -> str:
        """The section for a page, around the markup of its `figures`."""
        above = [
            Paragraph(self.kicker, "rb-kicker").html(),
            f"<h2>{escape(self.title)}</h2>",
            Paragraph(self.lead, "rb-lead").html(),
            *(Paragraph(caution, "rb-note").html() for caution in self.cautions),
        ]
        tables = "".join(table_html(caption, table) for caption, table in self.tables.items())
        below = [
            Paragraph(self.figure_note, "rb-aside").html(),
            f'<div class="rb-tables">{tables}</div>',
            Paragraph(self.remark, "rb-aside").html(),
            f'<pre class="rb-code">{escape(self.code)}</pre>' if self.code else "",
        ]
        return f'{"".join(above)}{figures}<div class="rb-below">{"".join(below)}</div>'
