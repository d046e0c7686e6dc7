"""`deeper`: a part of a lesson that costs nothing until it is opened."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import ipywidgets

from rbitlab.errors import require
from rbitlab.widgets.base import Widget, script
from rbitlab.widgets.explorer import ENDING_A_CELL, Explorer
from rbitlab.widgets.markdown import markdown_html

Part: TypeAlias = str | ipywidgets.DOMWidget


class Fold(Widget):
    """The widget that `deeper` makes. Its `on_` methods answer the browser."""

    _esm = script("kept.js", "folds.js")

    def __init__(self, title: str, build: Callable[[], Sequence[Part]]) -> None:
        self.title = title
        self._build = build
        self._parts: list[Part] | None = None
        super().__init__(spec={"title": title})

    def open(self) -> list[Part]:
        """The parts, which are built at the first call."""
        if self.comm is None:  # ipywidgets connects a new widget through a method of this name
            super().open()
            return []
        if self._parts is None:
            parts = self._build()
            require(
                isinstance(parts, list | tuple) and all(isinstance(part, Part) for part in parts),
                f"The fold “{self.title}” must be built as a list of Markdown strings and widgets.",
            )
            self._parts = list(parts)
        return self._parts

    def on_open(self) -> list[dict[str, str]]:
        return [
            {"html": markdown_html(part)} if isinstance(part, str) else {"widget": part.model_id}
            for part in self.open()
        ]

    def on_holds(self, names: list[str]) -> bool:
        """Whether one of the explorers that a link names is in here.

        Only building can tell, so it is left undone if they are all on the main path.
        """
        sought = set(names) - ENDING_A_CELL
        return bool(sought) and any(each.name in sought for each in _explorers(self.open()))


def _explorers(parts: Sequence[Part]) -> Iterator[Explorer]:
    for part in parts:
        if isinstance(part, Explorer):
            yield part
        elif isinstance(part, Fold):
            yield from _explorers(part.open())
        elif isinstance(part, ipywidgets.Box):
            yield from _explorers(part.children)


def deeper(title: str, build: Callable[[], Sequence[Part]]) -> Fold:
    """Fold a part of a lesson away, under the heading "Going deeper".

    A link that names an explorer inside opens the fold. Exercises inside are handed in with the
    others, once it has been opened.

    Parameters
    ----------
    title : str
        The rest of the heading, as plain text.
    build : callable
        Called once, when the fold is first opened. It returns a list of Markdown strings, which
        may hold `$maths$`, and widgets.

    Returns
    -------
    Fold
        The widget, to end a cell with. Its `open()` returns the parts.

    Examples
    --------
    >>> from rbitlab.widgets import deeper
    >>> fold = deeper("The half-life", lambda: ["Recall halves after $0.69 / a$ seconds."])
    >>> fold.open()
    ['Recall halves after $0.69 / a$ seconds.']
    """
    require(callable(build), "Give `deeper` the function that builds the fold, without calling it.")
    return Fold(title, build)
