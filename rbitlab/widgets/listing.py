"""A notebook's code, as a page shows it."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer


def source(function: Callable[..., Any]) -> str:
    """The function's source, or "" where Python has not kept it."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""


def source_with_helpers(study: Callable[..., Any]) -> str:
    """The study's source, after that of the notebook's other functions that it names."""
    notebook = getattr(study, "__globals__", {})
    found = [study]
    for function in found:  # grows as it goes, to take in the helpers' own helpers
        for name in re.findall(r"(?<![.\w])\w+", source(function)):
            helper = notebook.get(name)
            if not inspect.isfunction(helper) or helper in found:
                continue
            if helper.__module__ == study.__module__:
                found.append(helper)
    sources = [source(function) for function in reversed(found)]
    return "\n\n".join(text for text in sources if text)


def code_html(code: str) -> str:
    """Python with its syntax coloured."""
    if not code:
        return ""
    coloured = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))
    return f'<pre class="rb-code">{coloured}</pre>'
