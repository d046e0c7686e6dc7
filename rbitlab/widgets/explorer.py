"""`explore`: a study, its controls and a view of its result, as one widget."""

import inspect
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any, Self

import traitlets

from rbitlab.errors import InputError, require
from rbitlab.plots.view import View
from rbitlab.text import number, with_minus_signs
from rbitlab.widgets.base import Widget, as_bytes, code_html, plain_message, script, source
from rbitlab.widgets.bridge import Bridge, bokehjs
from rbitlab.widgets.controls import Control, Seed, Upload, as_control
from rbitlab.widgets.runner import Runner

_MOST_ROWS = 300
# A page's explorers make their first results in turn, so that the one at the top appears soonest.
_FIRST_RESULT = threading.Lock()


class Explorer(Widget):
    """`values` holds the controls as the browser shows them, and `result` the study's answer to them."""

    _esm = script("bridge.js", "controls.js", "explorer.js")
    status = traitlets.Dict().tag(sync=True)
    shown = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        study: Callable[..., Any],
        view: View,
        presets: Mapping[str, Mapping[str, Any]],
        downloads: Mapping[str, Callable[[Any], str | bytes]],
        live: bool,
        controls: dict[str, Any],
    ) -> None:
        self.study, self.view, self.downloads, self.live = study, view, downloads, live
        self.name = study.__name__.strip("<>")
        self.result: Any = None
        self.values: dict[str, Any] = {}
        self.controls: dict[str, Control] = {}
        self._parameters = inspect.signature(study).parameters
        self._listeners: list[Callable[[Any], object]] = []
        self._lock = threading.RLock()
        self._started = self._outdated = False
        self._runner = Runner(self._work, self._publish)
        self._bridge = Bridge([plot.figure for plot in view.plots], self.send)
        super().__init__()
        with self.hold_sync():
            self.offer(
                **controls,
                **({"seed": Seed()} if "seed" in self._parameters.keys() - controls else {}),
            )
            self.presets = {name: self._cleaned(values) for name, values in presets.items()}
            self.spec = self.spec | {
                "name": self.name,
                "live": live,
                "presets": list(self.presets.items()),
                "downloads": list(downloads),
                "plots": [
                    {"width": plot.width, "height": plot.figure.height} for plot in view.plots
                ],
                "code": code_html(_with_helpers(study)),
                "numbers": type(view).table is not View.table,
            }

    def offer(self, **controls: Any) -> None:
        """Add or replace controls, at their defaults, without running the study. None removes one."""
        with self._lock:
            for name, given in controls.items():
                default = self._parameters[name].default if name in self._parameters else None
                if given is None:
                    self.controls.pop(name, None)
                    self.values.pop(name, None)
                else:
                    control = as_control(
                        name, given, None if default is inspect.Parameter.empty else default
                    )
                    self.controls[name], self.values[name] = control, control.default
            self.spec = self.spec | {
                "controls": [c.spec() | {"name": name} for name, c in self.controls.items()]
            }
            self._publish()

    def set(self, **values: Any) -> Self:
        """Move controls from Python, and run the study."""
        with self._lock:
            self.values |= self._cleaned(values)
            self.on_run()
        return self

    def wait(self) -> Any:
        """The finished result. Raises what the study raised."""
        self._runner.wait()
        self._publish()
        if self._runner.error:
            raise self._runner.error
        return self.result

    def then(self, listener: Callable[[Any], object]) -> Self:
        """Call `listener` with each finished result, on the study's thread."""
        self._listeners.append(listener)
        return self

    def arguments(self) -> dict[str, Any]:
        with self._lock:
            return {
                name: self.controls[name].argument(value) for name, value in self.values.items()
            }

    def current_result(self) -> Any:
        """The result, but only if it belongs to the controls as they stand."""
        require(
            not self._runner.busy,
            "The result is still being worked out. Try again when it is done.",
        )
        stale = (
            self._outdated or self._runner.cancelled or self._runner.error or self.result is None
        )
        require(not stale, "There is no result for these settings yet.")
        return self.result

    def on_set(self, values: dict[str, Any], opening: bool = False) -> list[str]:
        """Take the values that are allowed, and say why the others are not."""
        refusals, changed = [], False
        with self._lock:
            for name in values.keys() & self.controls.keys():
                try:
                    self.values[name] = self.controls[name].clean(values[name])
                    changed = True
                except InputError as error:
                    refusals.append(f"{error} It was left as it was.")
            self._outdated |= changed
            if (changed and (self.live or opening)) or not self._started:
                self.on_run()
            else:
                self._publish()
        return refusals

    def on_run(self) -> None:
        self._started, self._outdated = True, False
        self._runner.request()
        self._publish()

    def on_cancel(self) -> None:
        self._runner.cancel()

    def on_chunk(self, name: str, index: int, offset: int, data: bytes | memoryview = b"") -> None:
        control = self.controls[name]
        assert isinstance(control, Upload)
        control.receive(index, offset, data)

    def on_download(self, filename: str) -> bytes:
        return as_bytes(self.downloads[filename](self.current_result()))

    def on_numbers(self) -> str:
        import pandas as pd

        table = pd.DataFrame(None if self.result is None else self.view.table(self.result))
        index = not isinstance(table.index, pd.RangeIndex)
        table = table.reset_index() if index else table
        more = (
            f"<p>The first {_MOST_ROWS} of {len(table):,} rows.</p>"
            if len(table) > _MOST_ROWS
            else ""
        )
        return (
            table.head(_MOST_ROWS).to_html(float_format=number, na_rep="", index=False, border=0)
            + more
        )

    def on_bokehjs(self) -> bytes:
        return bokehjs()

    def on_document(self) -> dict[str, Any]:
        return self._bridge.snapshot()

    def _cleaned(self, values: Mapping[str, Any]) -> dict[str, Any]:
        unknown = ", ".join(values.keys() - self.controls.keys())
        require(
            not unknown, f"There is no control named {unknown}. Use {', '.join(self.controls)}."
        )
        return {name: self.controls[name].clean(value) for name, value in values.items()}

    def _work(self, progress: Callable[[float | None], None]) -> None:
        with nullcontext() if self.shown or self._runner.error else _FIRST_RESULT:
            outcome = self.study(
                **self.arguments(),
                **({"progress": progress} if "progress" in self._parameters else {}),
            )
            results = outcome if isinstance(outcome, Iterator) else iter([outcome])
            self._show(next(results, None))
        progress(None)
        for result in results:
            self._show(result)
            progress(None)
        for listener in self._listeners:
            listener(self.result)

    def _show(self, result: Any) -> None:
        if self._runner.cancelled:
            return
        view, shown = self.view, {"count": self.shown.get("count", 0) + 1, "empty": result is None}
        if result is not None:
            with self._bridge.changing():
                view.update(result)
            shown |= {
                "titles": [plot.title if plot.marks else None for plot in view.plots],
                "sentence": with_minus_signs(view.sentence(result)),
                "notes": list(map(with_minus_signs, view.notes(result))),
                "maths": list(view.maths(result).items()),
                "html": view.html(result),
            }
        self.result, self.shown = result, shown

    def _publish(self) -> None:
        with self._lock:
            runner = self._runner
            stale = runner.cancelled or self._outdated
            self.status = {
                "values": dict(self.values),
                "state": "busy"
                if runner.busy
                else "stale"
                if stale
                else "error"
                if runner.error
                else "ready",
                "fraction": runner.fraction,
                "error": plain_message(runner.error) if runner.error else "",
            }


def _with_helpers(study: Callable[..., Any]) -> str:
    """The study's source, after that of the notebook's other functions that it names."""
    found = [study]
    for function in found:
        for word in dict.fromkeys(re.findall(r"(?<![.\w])\w+", source(function))):
            helper = getattr(study, "__globals__", {}).get(word)
            if (
                inspect.isfunction(helper)
                and helper.__module__ == study.__module__
                and helper not in found
            ):
                found.append(helper)
    return "\n\n".join(filter(None, map(source, reversed(found))))


def explore(
    study: Callable[..., Any],
    view: View,
    /,
    *,
    presets: Mapping[str, Mapping[str, Any]] | None = None,
    downloads: Mapping[str, Callable[[Any], str | bytes]] | None = None,
    live: bool = True,
    **controls: Any,
) -> Explorer:
    """Run `study` whenever a control moves, and show its result in `view`.

    A control is a `Control`, a tuple (a slider), or a list or dict (a choice). A `seed` argument gets its own
    control, and a `progress` argument a callback. A study may yield ever better results. `downloads` maps
    file names to functions of the result. With `live=False`, changes wait for a Run button.
    """
    return Explorer(study, view, presets or {}, downloads or {}, live, controls)
