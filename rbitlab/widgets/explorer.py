"""`explore`: a study, its controls and a view of its result, as one widget."""

import inspect
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, NamedTuple, Self

import traitlets

from rbitlab.errors import InputError, require
from rbitlab.plots.view import View
from rbitlab.text import Paragraph, Table, with_minus_signs
from rbitlab.widgets.base import Widget, as_bytes, plain_message, script
from rbitlab.widgets.bridge import Bridge, bokehjs
from rbitlab.widgets.controls import Control, Seed, Text, Upload, as_control
from rbitlab.widgets.listing import code_html, source_with_helpers
from rbitlab.widgets.runner import Report, Runner
from rbitlab.widgets.slots import Slots
from rbitlab.widgets.stock import from_stock

_MOST_ROWS = 300
# A slider that is still for this long is taken to have stopped, and its rough answer is refined.
_SETTLE_S = 0.15
# A page's explorers make their first results in turn, so that the top one appears soonest.
_FIRST_RESULT = threading.Lock()
# The names of the explorers that a cell has shown, which no fold need be searched for.
ENDING_A_CELL: set[str] = set()


class _Answer(NamedTuple):
    result: Any = None
    rough: bool = False  # whether a better one may follow


class Explorer(Widget):
    """The widget that `explore` makes. Its `on_` methods answer the browser.

    Attributes
    ----------
    values : dict
        The controls, as the browser shows them.
    result
        The study's latest result.
    is_rough : bool
        Whether that is only a rough answer, or one that the study has not finished refining.
    """

    _esm = script("bridge.js", "controls.js", "explorer.js")
    status = traitlets.Dict().tag(sync=True)
    shown = traitlets.Dict().tag(sync=True)
    is_rough = traitlets.Bool().tag(sync=True)
    slots = Slots()  # for the openings and the presets of every explorer on the page

    def __init__(
        self,
        study: Callable[..., Any],
        view: View,
        presets: Mapping[str, Mapping[str, Any]],
        downloads: Mapping[str, Callable[[Any], str | bytes]],
        live: bool,
        controls: dict[str, Any],
        rough: Callable[..., Any] | None = None,
    ) -> None:
        self.study = study
        self.rough = rough
        self.view = view
        self.downloads = downloads
        self.live = live
        self.name = study.__name__.strip("<>")
        self.result: Any = None
        self.values: dict[str, Any] = {}
        self.controls: dict[str, Control] = {}
        self._parameters = inspect.signature(study).parameters
        self._listeners: list[Callable[[Any], object]] = []
        self._lock = threading.RLock()
        self._started = False
        self._outdated = False  # whether a control has moved since the last run began
        self._following = False  # whether the next run is for a move made in another explorer
        self._slot_of_this_run = partial(Slots().slot, "")
        self._runner = Runner(self._work, self._publish)
        self._bridge = Bridge([plot.figure for plot in view.plots], self.send)
        if "seed" in self._parameters and "seed" not in controls:
            controls = {**controls, "seed": Seed()}
        self.offer(**controls)
        self.presets = {name: self._cleaned(values) for name, values in presets.items()}
        self.spec = self.spec | {
            "name": self.name,
            "live": live,
            "presets": list(self.presets.items()),
            "downloads": list(downloads),
            "plots": [{"width": plot.width, "height": plot.figure.height} for plot in view.plots],
            "code": code_html(source_with_helpers(study)),
            "numbers": type(view).table is not View.table,
        }
        super().__init__()  # last, so that the browser never meets an explorer without its spec

    def offer(self, **controls: Any) -> None:
        """Add or replace controls, at their defaults, without a run. None removes one."""
        with self._lock:
            for name, given in controls.items():
                if given is None:
                    self.controls.pop(name, None)
                    self.values.pop(name, None)
                else:
                    control = as_control(name, from_stock(given), self._study_default(name))
                    control.watch(partial(self._moved, name))
                    self.controls[name] = control
                    self.values[name] = control.default
            specs = [control.spec() | {"name": name} for name, control in self.controls.items()]
            self.spec = self.spec | {"controls": specs}
            self._publish()

    def set(self, **values: Any) -> Self:
        """Move controls from Python, and run the study."""
        with self._lock:
            for name, value in self._cleaned(values).items():
                self._take(name, value)
            self.on_run()
        return self

    def follow(self, **values: Any) -> None:
        """As `set`, for a move made in another explorer, which should be the first to answer."""
        self._following = True
        self.set(**values)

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
        """What the study receives, for the controls as they stand."""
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
        refusals = []
        changed = False
        with self._lock:
            for name in values.keys() & self.controls.keys():
                try:
                    self._take(name, self.controls[name].clean(values[name]))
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

        frame = pd.DataFrame(None if self.result is None else self.view.table(self.result))
        if not isinstance(frame.index, pd.RangeIndex):
            frame = frame.reset_index()
        markup = Table(frame.head(_MOST_ROWS)).html()
        if len(frame) > _MOST_ROWS:
            markup += Paragraph(f"The first {_MOST_ROWS} of {len(frame):,} rows.").html()
        return markup

    def on_bokehjs(self) -> bytes:
        return bokehjs()

    def on_document(self) -> dict[str, Any]:
        return self._bridge.snapshot()

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        ENDING_A_CELL.add(self.name)
        return super()._repr_mimebundle_(**kwargs)

    def _take(self, name: str, value: Any) -> None:
        control = self.controls[name]
        is_free_form = isinstance(control, Text | Upload)
        if is_free_form and all(value != each[name] for each in self._settings_on_offer()):
            self.slots.withdraw()
        self.values[name] = value
        control.show(value)

    def _settings_on_offer(self) -> list[dict[str, Any]]:
        """The opening values and each preset's, which the notebook's author chose."""
        defaults = {name: control.default for name, control in self.controls.items()}
        return [defaults, *(defaults | preset for preset in self.presets.values())]

    def _moved(self, name: str, value: Any) -> None:
        """A widget of ipywidgets has changed, unless it is only following `_take`."""
        if name in self.values and value != self.values[name]:
            self.on_set({name: value})

    def _study_default(self, name: str) -> Any:
        parameter = self._parameters.get(name)
        if parameter is None or parameter.default is parameter.empty:
            return None
        return parameter.default

    def _cleaned(self, values: Mapping[str, Any]) -> dict[str, Any]:
        unknown = ", ".join(values.keys() - self.controls.keys())
        require(
            not unknown, f"There is no control named {unknown}. Use {', '.join(self.controls)}."
        )
        return {name: self.controls[name].clean(value) for name, value in values.items()}

    def _work(self, progress: Report) -> None:
        """Show each answer as it comes, and hand the last one to the listeners."""
        first_run = not self.shown and not self._runner.error
        with closing(self._answers(progress)) as answers:
            with _FIRST_RESULT if first_run else nullcontext():
                self._show(*next(answers, _Answer()))
            for answer in answers:
                self._show(*answer)
        if not self._runner.cancelled:
            self.is_rough = False
        progress(None)
        for listener in self._listeners:
            listener(self.result)

    def _answers(self, progress: Report) -> Generator[_Answer, None, None]:
        """The result that another visitor's page has computed, or else ever better ones."""
        if self._following:
            self._runner.give_way(_SETTLE_S)
            self._following = False
        with self._lock:
            arguments = self.arguments()
            slots = self.slots if self.values in self._settings_on_offer() else Slots()
            values = repr(self.values)
            self._slot_of_this_run = partial(slots.slot, values)
        # Before the slot is taken, so that a page which waits for another's result has a plot.
        if self.rough and not slots.may_hold(values, self.study):
            yield _Answer(self.rough(**arguments), rough=True)
            self._runner.give_way(_SETTLE_S)
        with self._slot_of_this_run(self.study, arguments, progress) as (slot, report):
            if slot.filled:
                yield _Answer(slot.result)
                return
            if "progress" in self._parameters:
                arguments = arguments | {"progress": report}
            outcome = self.study(**arguments)
            if not isinstance(outcome, Iterator):
                slot.result = outcome
                yield _Answer(outcome)
                return
            for result in outcome:
                slot.result = result
                yield _Answer(result, rough=True)
                self._runner.give_way()

    def _show(self, result: Any, rough: bool = False) -> None:
        if self._runner.cancelled:
            return
        view = self.view
        # The mark comes before a rough drawing, and goes only after the finished one.
        self.is_rough |= rough and result is not None
        shown = {"count": self.shown.get("count", 0) + 1, "empty": result is None}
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
        self.result = result
        self.shown = shown

    def _state(self) -> str:
        if self._runner.busy:
            return "busy"
        if self._runner.cancelled or self._outdated:
            return "stale"
        return "error" if self._runner.error else "ready"

    def _publish(self) -> None:
        """Tell the browser how the controls and the work stand."""
        with self._lock:
            error = self._runner.error
            self.status = {
                "values": dict(self.values),
                "state": self._state(),
                "fraction": self._runner.fraction,
                "error": plain_message(error) if error else "",
            }


def explore(
    study: Callable[..., Any],
    view: View,
    /,
    *,
    presets: Mapping[str, Mapping[str, Any]] | None = None,
    downloads: Mapping[str, Callable[[Any], str | bytes]] | None = None,
    live: bool = True,
    rough: Callable[..., Any] | None = None,
    **controls: Any,
) -> Explorer:
    """Run a study whenever a control moves, and show its result in a view.

    Parameters
    ----------
    study : callable
        Takes the controls' values by name, and returns a result or yields ever better ones. An
        argument `seed` gets a control of its own. An argument `progress` gets a callback for the
        fraction done, which also lets Cancel stop the work.
    view : View
        Draws the result. Each explorer needs its own.
    presets : mapping of str to mapping, optional
        Buttons that set the controls, by title. A control that one does not name is reset.
    downloads : mapping of str to callable, optional
        By file name, a function from the result to the file's content.
    live : bool
        With False, changes wait for a Run button.
    rough : callable, optional
        A quick stand-in for a slow study. It takes the same controls, and returns a result of the
        same kind. That is shown at once and marked as rough, and the study runs when the controls
        come to rest.
    **controls
        One for each argument of the study that the user may set: a `Control`, a tuple
        `(low, high[, step])` for a slider, a list or dict for a choice, or a widget of
        ipywidgets that has a `value`.

    Returns
    -------
    Explorer
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.plots import View
    >>> from rbitlab.widgets import explore
    >>> def session(items=10):
    ...     return 5 * items
    >>> explore(session, View(), items=(1, 50)).set(items=20).wait()
    100
    """
    return Explorer(study, view, presets or {}, downloads or {}, live, controls, rough)
