"""The controls of an explorer. Each checks what the browser or a link sends before a study sees it."""

import io
import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from rbitlab.errors import InputError, require


@dataclass
class Control:
    """`default` comes from the study's signature unless given here.

    `when={"model": ["EF"]}` shows the control only for those choices. `group` names a fold to put it in.
    """

    _: KW_ONLY
    label: str = ""
    default: Any = None
    when: dict[str, list[Any]] = field(default_factory=dict)
    group: str = ""
    linked: bool = True

    def clean(self, value: Any) -> Any:
        """The value as the browser holds it, or an InputError. Links send everything as text."""
        raise NotImplementedError

    def argument(self, value: Any) -> Any:
        """What the study receives."""
        return value

    def fallback(self) -> Any:
        return ""

    def spec(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **vars(self)}

    def _number(self, value: Any, low: float, high: float) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        require(
            low <= number <= high, f"{self.label} must be a number from {low:.10g} to {high:.10g}."
        )
        return number


@dataclass
class Slider(Control):
    """Gives ints if its limits, step and default are all ints. `unit="s"` also reads as a duration."""

    low: float
    high: float
    step: float | None = None
    _: KW_ONLY
    unit: str = ""
    log: bool = False

    @property
    def whole(self) -> bool:
        return all(
            isinstance(n, int | None) for n in (self.low, self.high, self.step, self.default)
        )

    def clean(self, value: Any) -> float:
        number = self._number(value, self.low, self.high)
        return round(number) if self.whole else number

    def fallback(self) -> float:
        return self.low

    def spec(self) -> dict[str, Any]:
        fine = 10 ** math.floor(math.log10((self.high - self.low) / 50))
        return super().spec() | {
            "step": self.step or (1 if self.whole else fine),
            "whole": self.whole,
        }


@dataclass
class Seed(Slider):
    low: float = 0
    high: float = 999_999


@dataclass
class Choice(Control):
    """`options` is a list, or a dict from what the user reads to what the study receives."""

    options: Any

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            self.options = {str(option): option for option in self.options}

    def clean(self, value: Any) -> str:
        if isinstance(value, str) and value in self.options:
            return value
        for name, option in self.options.items():
            if option is value or (
                isinstance(option, str | int | float | tuple) and option == value
            ):
                return name
        raise InputError(f"{self.label} must be one of: {', '.join(self.options)}.")

    def argument(self, value: str) -> Any:
        return self.options[value]

    def fallback(self) -> str:
        return next(iter(self.options))

    def spec(self) -> dict[str, Any]:
        return super().spec() | {"options": list(self.options)}


@dataclass
class Toggle(Control):
    def clean(self, value: Any) -> bool:
        require(value in (True, False, "true", "false"), f"{self.label} must be true or false.")
        return value in (True, "true")

    def fallback(self) -> bool:
        return False


@dataclass(kw_only=True)
class Text(Control):
    lines: int = 1
    max_length: int = 2000

    def clean(self, value: Any) -> str:
        require(
            len(str(value)) <= self.max_length,
            f"{self.label} takes at most {self.max_length} characters.",
        )
        return str(value)


@dataclass
class Times(Control):
    """A sorted list of seconds, typed in, or dragged along the x axis of the view's plot number `plot`."""

    low: float
    high: float
    _: KW_ONLY
    fewest: int = 2
    most: int = 12
    plot: int = 0

    def clean(self, value: Any) -> list[float]:
        typed = isinstance(value, str) or not isinstance(value, Iterable)
        times = str(value).replace(",", " ").split() if typed else list(value)
        require(
            self.fewest <= len(times) <= self.most,
            f"{self.label}: give {self.fewest} to {self.most} times.",
        )
        return sorted(self._number(time, self.low, self.high) for time in times)

    def fallback(self) -> list[float]:
        return [self.low, self.high]


@dataclass(kw_only=True)
class Upload(Control):
    """The study receives a list of (name, bytes), as `read_trials` takes them. Nothing goes to disk."""

    accept: str = ""
    max_mb: float = 100
    multiple: bool = True
    linked: bool = False

    def __post_init__(self) -> None:
        self._arriving: list[io.BytesIO] = []
        self._files: list[tuple[str, bytes]] = []

    def receive(self, index: int, offset: int, data: bytes | memoryview) -> None:
        if (index, offset) == (0, 0):
            self._arriving = []
        if offset == 0:
            self._arriving.append(io.BytesIO())
        in_order = index == len(self._arriving) - 1 and offset == self._arriving[-1].tell()
        require(in_order, "The upload was interrupted. Choose the files again.")
        size = len(data) + sum(file.tell() for file in self._arriving)
        require(size <= self.max_mb * 1e6, f"The limit is {self.max_mb:g} MB in all. Choose less.")
        self._arriving[-1].write(data)

    def clean(self, value: Any) -> list[str]:
        """The files' names, sent last, turn the chunks received into the control's value."""
        require(
            len(value) in (0, len(self._arriving)),
            "The upload was interrupted. Choose the files again.",
        )
        self._files = [
            (str(name), file.getvalue()) for name, file in zip(value, self._arriving, strict=False)
        ]
        self._arriving = []
        return [name for name, _ in self._files]

    def argument(self, value: Any) -> list[tuple[str, bytes]]:
        return list(self._files)

    def spec(self) -> dict[str, Any]:
        return {name: value for name, value in super().spec().items() if not name.startswith("_")}


def as_control(name: str, given: Any, default: Any) -> Control:
    """A control with its label and default filled in, from one or from a tuple, list or dict."""
    if isinstance(given, tuple):
        given = Slider(*given)
    elif not isinstance(given, Control):
        given = Choice(given)
    control = replace(given, label=given.label or name.replace("_", " ").capitalize())
    control.default = next(
        value for value in (given.default, default, given.fallback()) if value is not None
    )
    control.default = control.clean(control.default)
    return control


def sliders(model: Any, only: Iterable[str] | None = None, **options: Any) -> dict[str, Slider]:
    """A slider for each of a model's parameters: `explore(study, view, **sliders(rb.EF))`.

    `options` go to every slider. With `default=None`, the study's signature gives the defaults.
    """
    return {
        param.name: Slider(
            *map(float, param.slider),
            **{
                "label": f"{param.letter} {param.meaning}",
                "default": param.default,
                "log": param.decades,
            }
            | options,
        )
        for param in model.params
        if only is None or param.name in only
    }
