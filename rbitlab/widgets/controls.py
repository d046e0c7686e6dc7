"""An explorer's controls. Each checks what the browser or a link sends before a study sees it."""

import io
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from rbitlab.errors import InputError, require
from rbitlab.widgets.typed import listed, readings


@dataclass
class Control:
    """What every control has.

    Parameters
    ----------
    label : str
        By default, the name of the study's argument.
    default : optional
        By default, that of the study's argument.
    when : dict of str to list
        Show the control only for these choices of others, such as `{"model": ["EF"]}`.
    group : str
        The title of a fold to put it in.
    linked : bool
        Whether its value goes into the page's link.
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

    def show(self, value: Any) -> None:
        """Follow a change of value. Our own controls do that in the browser."""

    def watch(self, moved: Callable[[Any], None]) -> None:
        """Call `moved` with each new value. Our own controls report from the browser."""

    def fallback(self) -> Any:
        """The default, where neither the control nor the study gives one."""
        return ""

    def spec(self) -> dict[str, Any]:
        """What the browser needs to build the control."""
        return {"kind": type(self).__name__, **vars(self)}

    def _number(self, value: Any, low: float, high: float, unit: str = "") -> float:
        allowed = [number for number in readings(str(value), unit) if low <= number <= high]
        require(allowed, f"{self.label} must be a number from {low:.10g} to {high:.10g}.")
        return allowed[0]


@dataclass
class Slider(Control):
    """A number, dragged or typed. The study gets ints if limits, step and default are all ints.

    Parameters
    ----------
    low, high : float
        The limits.
    step : float, optional
        By default 1 for ints, and otherwise a power of ten that gives 50 steps or more.
    unit : str
        Shown after the number. With "s", long times also read as durations.
    log : bool
        Whether the track is logarithmic.
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Slider
    >>> Slider(1, 30, unit="s", label="Trial time").clean("12")
    12
    """

    low: float
    high: float
    step: float | None = None
    _: KW_ONLY
    unit: str = ""
    log: bool = False

    @property
    def whole(self) -> bool:
        """Whether the study receives ints."""
        return all(
            isinstance(n, int | None) for n in (self.low, self.high, self.step, self.default)
        )

    def clean(self, value: Any) -> float:
        number = self._number(value, self.low, self.high, self.unit)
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
    """A seed, with a New sample button. A study with an argument `seed` gets one unasked.

    Parameters
    ----------
    low, high : int
        The limits.
    step, unit, log
        A seed has no track, so these of a `Slider` are not used.
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Seed
    >>> Seed(label="Class seed").clean("2512")
    2512
    """

    low: float = 0
    high: float = 999_999


@dataclass
class Choice(Control):
    """One of several options, in a menu.

    Parameters
    ----------
    options : list or dict
        The options, or a dict from what the user reads to what the study receives.
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Choice
    >>> Choice({"Short": 60, "Long": 3600}, label="Delay").argument("Long")
    3600
    """

    options: Any

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            self.options = {str(option): option for option in self.options}

    def clean(self, value: Any) -> str:
        if isinstance(value, str) and value in self.options:
            return value
        for name, option in self.options.items():
            # Anything else, such as an array or a model, may not answer == with a bool.
            comparable = isinstance(option, str | int | float | tuple)
            if option is value or (comparable and option == value):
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
    """A box to tick. The study receives a bool.

    Parameters
    ----------
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Toggle
    >>> Toggle(label="Tests show the answer").clean("true")
    True
    """

    def clean(self, value: Any) -> bool:
        require(value in (True, False, "true", "false"), f"{self.label} must be true or false.")
        return value in (True, "true")

    def fallback(self) -> bool:
        return False


@dataclass(kw_only=True)
class Text(Control):
    """A box to type in. The study receives a string.

    Parameters
    ----------
    lines : int
        The box's height.
    max_length : int
        The most characters that it accepts.
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Text
    >>> Text(label="Name", max_length=20).clean("Hotkeys")
    'Hotkeys'
    """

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
    """A sorted list of seconds, typed in or dragged along a plot's x axis.

    Parameters
    ----------
    low, high : float
        The limits of each time.
    fewest, most : int
        How many times there may be.
    plot : int
        Which of the view's plots carries the handles, counting from 0.
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Times
    >>> Times(0, 600, label="Exposures").clean("0, 300, 60")
    [0.0, 60.0, 300.0]
    """

    low: float
    high: float
    _: KW_ONLY
    fewest: int = 2
    most: int = 12
    plot: int = 0

    def clean(self, value: Any) -> list[float]:
        typed = isinstance(value, str) or not isinstance(value, Iterable)
        times = listed(str(value), self.label) if typed else list(value)
        require(
            self.fewest <= len(times) <= self.most,
            f"{self.label}: give {self.fewest} to {self.most} times.",
        )
        return sorted(self._number(time, self.low, self.high) for time in times)

    def fallback(self) -> list[float]:
        return [self.low, self.high]


@dataclass(kw_only=True)
class Upload(Control):
    """Files, dropped or chosen. Nothing goes to disk.

    The study receives a list of (name, bytes), as `read_trials` takes them.

    Parameters
    ----------
    accept : str
        The endings that the file chooser offers, such as ".csv,.xlsx". A dropped folder gives its
        files with these endings, or by default those that `read_trials` would take from it.
    max_mb : float
        The most megabytes, for all the files together.
    multiple : bool
        Whether several files may be given.
    label, default, when, group, linked
        As for every `Control`.

    Examples
    --------
    >>> from rbitlab.widgets import Upload
    >>> upload = Upload(accept=".csv")
    >>> upload.receive(index=0, offset=0, data=b"item,correct")  # as the browser sends it
    >>> upload.argument(upload.clean(["log.csv"]))
    [('log.csv', b'item,correct')]
    """

    accept: str = ""
    max_mb: float = 100
    multiple: bool = True
    linked: bool = False

    def __post_init__(self) -> None:
        self._arriving: list[io.BytesIO] = []
        self._files: list[tuple[str, bytes]] = []

    def receive(self, index: int, offset: int, data: bytes | memoryview) -> None:
        """Take the chunk that starts `offset` bytes into file number `index`."""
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
        from rbitlab.logs.files.sources import SUFFIXES  # Most pages never read a log.

        public = {name: value for name, value in super().spec().items() if not name.startswith("_")}
        endings = re.findall(r"(?<!\w)\.[\w.]+", self.accept.lower())
        return public | {"endings": endings or list(SUFFIXES)}


def as_control(name: str, given: Any, default: Any) -> Control:
    """A control with its label and default filled in, from one or from a tuple, list or dict."""
    if isinstance(given, tuple):
        given = Slider(*given)
    elif not isinstance(given, Control):
        given = Choice(given)
    control = replace(given, label=given.label or name.replace("_", " ").capitalize())
    if control.default is None:
        control.default = given.fallback() if default is None else default
    control.default = control.clean(control.default)
    return control


def sliders(
    model: Any,
    only: Iterable[str] | None = None,
    *,
    default: Literal["model"] | None = "model",
    when: Mapping[str, list[Any]] | None = None,
    group: str = "",
    linked: bool = True,
) -> dict[str, Slider]:
    """Make a slider for each of a model's parameters.

    Parameters
    ----------
    model : Model
        Its parameters give the limits, the scales and the labels.
    only : iterable of str, optional
        The names of the parameters, if not all of them.
    default : {"model", None}
        Start at the model's defaults, or with None at those in the study's signature.
    when, group, linked
        As for every `Control`.

    Returns
    -------
    dict of str to Slider
        By parameter name, to pass on as in `explore(study, view, **sliders(rb.EF))`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab.widgets import sliders
    >>> {name: slider.default for name, slider in sliders(rb.EF).items()}
    {'alpha': 0.01, 'beta': 0.4}
    """
    made = {}
    for param in model.params:
        if only is not None and param.name not in only:
            continue
        low, high = param.slider
        made[param.name] = Slider(
            float(low),
            float(high),
            log=param.decades,
            label=f"{param.letter} {param.meaning}",
            default=param.default if default == "model" else default,
            when=dict(when or {}),
            group=group,
            linked=linked,
        )
    return made
