"""What all our widgets share: their scripts and styles, and answering the browser."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from rbitlab.errors import InputError, require

_HERE = Path(__file__).parent


def script(*names: str) -> str:
    """One module from `shared.js` and these files, as a widget cannot import from the kernel."""
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in ("shared.js", *names))


def plain_message(error: BaseException) -> str:
    """What a page says of an error, in place of a traceback."""
    if isinstance(error, InputError):
        return str(error)
    return f"That did not work ({type(error).__name__}: {error})."


class Widget(anywidget.AnyWidget):
    """A widget whose script can ask things of the kernel.

    `ask(model, "name", {...})` in the browser calls `on_name(...)` here, and gets its answer or
    its error. Bytes travel as a binary buffer, called `data` on both sides.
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
            return
        if isinstance(answer, bytes):
            self.send({"id": message["id"], "answer": None}, [answer])
        else:
            self.send({"id": message["id"], "answer": answer}, [])


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


class Download(Widget):
    """The button that `download` makes."""

    _esm = script("download.js")

    def __init__(self, filename: str, make: Callable[[], str | bytes], label: str) -> None:
        super().__init__(spec={"filename": filename, "label": label})
        self._make = make

    def on_download(self, filename: str) -> bytes:
        return as_bytes(self._make())


def download(filename: str, make: Callable[[], str | bytes], label: str = "") -> Download:
    """Make a button that saves a file.

    Parameters
    ----------
    filename : str
        The name that the browser suggests.
    make : callable
        Called at each click. It returns the file's content, as text or bytes.
    label : str
        The button's text, by default the file's name.

    Returns
    -------
    Download
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.widgets import download
    >>> button = download("notes.txt", lambda: "Recall fell.", "Save the notes")
    >>> button.on_download("notes.txt")  # what a click does
    b'Recall fell.'
    """
    return Download(filename, make, label or filename)
