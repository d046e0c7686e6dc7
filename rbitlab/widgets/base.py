"""What all our widgets share: their scripts and styles, and answering the browser."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from rbitlab.errors import InputError, require

_HERE = Path(__file__).parent


def script(*names: str) -> str:
    """One module from `shared.js` and these files, since a widget cannot import from the kernel's disk."""
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in ("shared.js", *names))


def plain_message(error: BaseException) -> str:
    return (
        str(error)
        if isinstance(error, InputError)
        else f"That did not work ({type(error).__name__}: {error})."
    )


def source(function: Callable[..., Any]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""


def code_html(code: str) -> str:
    return (
        f'<pre class="rb-code">{highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))}</pre>'
        if code
        else ""
    )


class Widget(anywidget.AnyWidget):
    """`ask(model, "name", {...})` in the browser calls `on_name(...)` here, and gets its answer or its error.

    Bytes travel as a binary buffer, called `data` on both sides.
    """

    _css = (_HERE / "widgets.css").read_text(encoding="utf-8")
    spec = traitlets.Dict().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.on_msg(self._answer)

    def _answer(self, _: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        try:
            data = {"data": buffers[0]} if buffers else {}
            name = f"on_{message['ask']}"
            require(
                not hasattr(anywidget.AnyWidget, name),
                "That is not a request that a page can make.",
            )
            answer = getattr(self, name)(**message["with"], **data)
        except Exception as error:  # Voila would show nothing at all.
            self.send({"id": message.get("id"), "error": plain_message(error)})
        else:
            binary = isinstance(answer, bytes)
            self.send(
                {"id": message["id"], "answer": None if binary else answer},
                [answer] if binary else [],
            )


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


class Download(Widget):
    _esm = script("download.js")

    def __init__(self, filename: str, make: Callable[[], str | bytes], label: str) -> None:
        super().__init__(spec={"filename": filename, "label": label})
        self._make = make

    def on_download(self, filename: str) -> bytes:
        return as_bytes(self._make())


def download(filename: str, make: Callable[[], str | bytes], label: str = "") -> Download:
    """A button that calls `make` when clicked, and saves what it returns."""
    return Download(filename, make, label or filename)
