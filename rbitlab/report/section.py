"""One part of a report, as text and as HTML."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

import pandas as pd

from rbitlab.text import number

_WIDTH = 100


def table_html(caption: str, table: pd.DataFrame) -> str:
    cells = table.to_html(index=False, border=0, float_format=number, na_rep="")
    cells = cells.replace(">", f"><caption>{escape(caption)}</caption>", 1)
    return f'<div class="rb-scroll" tabindex="0">{cells}</div>'


@dataclass(frozen=True, eq=False)
class Section:
    """All plain text. `lead` stands above the figures, and the rest below them. `tables` are by caption."""

    title: str
    lead: str
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    remark: str = ""
    code: str = ""
    kicker: str = ""
    figure_note: str = ""

    def text(self) -> str:
        parts = [f"{self.title}\n{'-' * len(self.title)}\n{textwrap.fill(self.lead, _WIDTH)}"]
        parts += [textwrap.fill(f"Caution: {caution}", _WIDTH) for caution in self.cautions]
        for caption, table in self.tables.items():
            parts.append(
                f"{caption}\n{table.to_string(index=False, float_format=number, na_rep='')}"
            )
        return "\n\n".join(filter(None, [*parts, textwrap.fill(self.remark, _WIDTH), self.code]))

    def html(self, figures: str = "") -> str:
        cautions = "".join(f'<p class="rb-note">{escape(caution)}</p>' for caution in self.cautions)
        tables = "".join(table_html(*each) for each in self.tables.items())
        code = f'<pre class="rb-code">{escape(self.code)}</pre>' if self.code else ""
        return (
            f'<p class="rb-kicker">{escape(self.kicker)}</p><h2>{escape(self.title)}</h2>'
            f'<p class="rb-lead">{escape(self.lead)}</p>{cautions}{figures}'
            f'<div class="rb-below"><p class="rb-aside">{escape(self.figure_note)}</p>'
            f'<div class="rb-tables">{tables}</div><p class="rb-aside">{escape(self.remark)}</p>{code}</div>'
        )
