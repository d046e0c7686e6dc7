"""The kernel's end of the Bokeh bridge: a document sent on request, and then patches to it."""

import gzip
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from bokeh.document import Document
from bokeh.protocol import Protocol
from bokeh.util.paths import static_path

from rbitlab.errors import require


@cache
def bokehjs() -> bytes:
    """Sent through the kernel, which needs neither a network nor a server extension."""
    return gzip.compress((static_path() / "js" / "bokeh.min.js").read_bytes(), compresslevel=6)


class Bridge:
    """Patches are numbered, so that a browser can tell which of them its copy already holds."""

    def __init__(
        self, figures: list[Any], send: Callable[[dict[str, Any], list[bytes]], None]
    ) -> None:
        require(
            not any(figure.document for figure in figures),
            "That view is in use. Give each explorer a new one.",
        )
        self._document = Document()
        with self._document.models.freeze():
            for figure in figures:
                self._document.add_root(figure)
        self._events: list[Any] = []
        self._document.on_change(lambda event: self._events.append(event))
        self._send = send
        self._lock = threading.Lock()
        self._version = 0
        self._watched = False  # whether a browser has a copy to patch

    def snapshot(self) -> dict[str, Any]:
        """The whole document, and the number of the last patch that it holds."""
        with self._lock:
            self._watched = True
            return {
                "version": self._version,
                "json": json.dumps(self._document.to_json(deferred=False)),
            }

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Everything changed inside reaches the browser as one patch."""
        with self._lock:
            try:
                # Freezing counts the models only once, at the end. That pays in the first
                # drawing, which makes many of them.
                with nullcontext() if self._watched else self._document.models.freeze():
                    yield
            finally:
                self._send_patch()

    def _send_patch(self) -> None:
        events = self._events
        self._events = []
        if not events or not self._watched:
            return
        self._version += 1
        patch = Protocol().create("PATCH-DOC", events)
        ids = [buffer.id for buffer in patch.buffers]
        message = {"patch": patch.content_json, "version": self._version, "ids": ids}
        self._send(message, [buffer.to_bytes() for buffer in patch.buffers])
