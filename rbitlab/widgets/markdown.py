"""Markdown as a lesson writes it: with tables, maths and links to the glossary."""

import inspect
import re
from html import escape
from typing import Any
from urllib.parse import unquote

import mistune

from rbitlab import glossary

# Mistune's own plugin reads $$ only on a line by itself, and a notebook reads it anywhere.
_DISPLAYED = r"\$\$(?P<{}>(?:[^$\\]|\\[\s\S])+)\$\$"
_IN_LINE = r"\$(?!\s)(?P<in_line>(?:[^$\\]|\\[\s\S])+)\$"


class _Renderer(mistune.HTMLRenderer):
    def link(self, text: str, url: str, title: str | None = None) -> str:
        """A term carries its definition as a title, which is all that JupyterLab can show."""
        if url.startswith(glossary.LINK_PREFIX):
            term = glossary.terms().get(unquote(url.removeprefix(glossary.LINK_PREFIX)))
            title = term.definition if term else title
        return super().link(text, url, title)

    def maths_block(self, latex: str) -> str:
        return f"<p>{self.maths_displayed(latex)}</p>\n"

    def maths_displayed(self, latex: str) -> str:
        return rf'<span class="math">\[{escape(latex, quote=False)}\]</span>'

    def maths_in_line(self, latex: str) -> str:
        return rf'<span class="math">\({escape(latex, quote=False)}\)</span>'


class _CellRenderer(_Renderer):
    def heading(self, text: str, level: int, **attrs: Any) -> str:
        """With the id that Jupyter gives it, so that links to a section work."""
        place = mistune.util.striptags(text).replace(" ", "-")
        return f'<h{level} id="{place}">{text}</h{level}>\n'


def _keep_as(kind: str) -> Any:
    """A rule for Mistune, which keeps the LaTeX that it matched away from the other rules."""

    def rule(_: object, match: re.Match[str], state: Any) -> int:
        state.append_token({"type": f"maths_{kind}", "raw": match[kind]})
        return match.end()

    return rule


def _maths(md: mistune.Markdown) -> None:
    block = rf"^ {{0,3}}{_DISPLAYED.format('block')}[ \t]*$"
    md.block.register("maths_block", block, _keep_as("block"), before="list")
    for kind, pattern in {"displayed": _DISPLAYED.format("displayed"), "in_line": _IN_LINE}.items():
        md.inline.register(f"maths_{kind}", pattern, _keep_as(kind), before="link")


_IN_A_WIDGET = mistune.create_markdown(renderer=_Renderer(), plugins=["table", _maths])
_IN_A_CELL = mistune.create_markdown(
    renderer=_CellRenderer(escape=False, allow_harmful_protocols=["data:image/"]),
    plugins=["strikethrough", "table", "url", _maths],
)


def markdown_html(text: str, as_a_cell: bool = False) -> str:
    """The text as HTML.

    A widget's text loses the indentation of a string that stands inside a function. A notebook's
    cell may hold HTML of its own.
    """
    return str(_IN_A_CELL(text) if as_a_cell else _IN_A_WIDGET(inspect.cleandoc(text)))
