"""The kernel's end of the Bokeh bridge: a document sent on request, then patches with binary buffers."""

import gzip
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from bokeh.document import Document
from bokeh.protocol import Protocol
from bokeh.util.paths import static_path

from rbitlab.errors import require


def bokehjs() -> bytes:
    """Sent through the kernel, which needs neither a network nor a server extension."""
    return gzip.compress((static_path() / "js" / "bokeh.min.js").read_bytes(), compresslevel=1)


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
        self._send, self._lock = send, threading.Lock()
        self._version, self._watched = 0, False

    def snapshot(self) -> dict[str, Any]:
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
                # Freezing counts the models once, at the end, which pays only while many are being made.
                with nullcontext() if self._watched else self._document.models.freeze():
                    yield
            finally:
                events, self._events = self._events, []
                if events and self._watched:
                    self._version += 1
                    patch = Protocol().create("PATCH-DOC", events)
                    ids, buffers = (
                        [b.id for b in patch.buffers],
                        [b.to_bytes() for b in patch.buffers],
                    )
                    self._send(
                        {"patch": patch.content_json, "version": self._version, "ids": ids}, buffers
                    )
