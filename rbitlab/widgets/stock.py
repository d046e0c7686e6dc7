"""A widget of ipywidgets' own, as one of an explorer's controls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ipywidgets
import traitlets

from rbitlab.errors import InputError, require
from rbitlab.widgets.controls import Choice, Control, Toggle
from rbitlab.widgets.typed import listed


@dataclass
class Stock(Control):
    """Shows the widget itself, and keeps its value and the explorer's in step.

    Links and presets can set a number, a range, a text, a tick or one choice. Any other value, such
    as a date, reaches the study but can be set only in the widget.
    """

    widget: ipywidgets.ValueWidget

    def __post_init__(self) -> None:
        self.default = self._held()
        self.linked = self._settable

    @property
    def _choice(self) -> Choice | None:
        """Ours of the same options, if the widget chooses one of several."""
        if not (self.widget.has_trait("options") and isinstance(self.widget.index, int)):
            return None
        options = self.widget.options
        pairs = not isinstance(options, Mapping) and all(
            isinstance(option, list | tuple) and len(option) == 2 for option in options
        )
        if pairs:
            options = {str(name): value for name, value in options}
        return Choice(options, label=self.label)

    @property
    def _settable(self) -> bool:
        is_range = isinstance(self.widget.value, tuple) and self.widget.has_trait("min")
        return bool(self._choice) or is_range or isinstance(self.widget.value, int | float | str)

    def _held(self) -> Any:
        """The widget's value, in the form that the browser and links hold."""
        if choice := self._choice:
            return list(choice.options)[self.widget.index]
        value = self.widget.value
        if not self._settable:
            return repr(value)
        return list(value) if isinstance(value, tuple) else value

    def clean(self, value: Any) -> Any:
        if choice := self._choice:
            return choice.clean(value)
        now = self.widget.value
        if not self._settable:
            require(value == self._held(), f"{self.label} can be set only in its widget.")
            return value
        if isinstance(now, bool):
            return Toggle(label=self.label).clean(value)
        if isinstance(now, tuple):
            ends = listed(value, self.label) if isinstance(value, str) else value
            require(len(ends) == 2, f"{self.label} takes two numbers.")
            return sorted(self._like(now[0], end) for end in ends)
        if not isinstance(now, str):
            return self._like(now, value)
        try:
            return self.widget.traits()["value"].validate(self.widget, str(value))
        except traitlets.TraitError:
            raise InputError(f"{self.label} cannot be “{value}”.") from None

    def _like(self, example: float, value: Any) -> float:
        """A number within the widget's limits, which is whole if the example is."""
        low, high = getattr(self.widget, "min", -1e300), getattr(self.widget, "max", 1e300)
        if isinstance(self.widget, ipywidgets.FloatLogSlider):
            low, high = self.widget.base**low, self.widget.base**high
        number = self._number(value, low, high)
        return round(number) if isinstance(example, int) else number

    def argument(self, value: Any) -> Any:
        if choice := self._choice:
            return choice.argument(value)
        if not self._settable:
            return self.widget.value
        return tuple(value) if isinstance(value, list) else value

    def show(self, value: Any) -> None:
        if value != self._held():
            self.widget.value = self.argument(value)

    def watch(self, moved: Callable[[Any], None]) -> None:
        self.widget.observe(lambda _: moved(self._held()), "value")

    def spec(self) -> dict[str, Any]:
        described = bool(getattr(self.widget, "description", ""))
        return super().spec() | {"widget": self.widget.model_id, "described": described}


def from_stock(given: Any) -> Any:
    """A control for a widget of ipywidgets. Anything else is returned as it is."""
    if not isinstance(given, ipywidgets.Widget):
        return given
    require(
        given.has_trait("value"), f"A control needs a value, and a {type(given).__name__} has none."
    )
    return Stock(given, label=getattr(given, "description", ""))
