"""An axis that keeps still while a slider moves, and reads durations as people say them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from bokeh.models import (
    AllLabels,
    CustomJSTickFormatter,
    FixedTicker,
    NumeralTickFormatter,
    Range1d,
)

from rbitlab.plots.labels import literal, shortened, wrapped
from rbitlab.text import duration

_MINUTE, _HOUR, _DAY, _YEAR = 60, 3600, 86_400, 31_557_600
# Round durations: the steps between ticks on a linear axis, and the ticks of a log axis.
_LINEAR_STEPS = [
    *(0.01, 0.1, 1, 2, 5, 10, 20, 30),
    *(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 5, 10, 30, 100)),
    *(count * _YEAR for count in (1, 10, 100)),
]
_LOG_TICKS = [
    *(0.001, 0.01, 0.1, 1, 10, _MINUTE, 10 * _MINUTE, _HOUR),
    *(_DAY, 7 * _DAY, 30 * _DAY, _YEAR, 10 * _YEAR),
]
_UNITS = {1: "s", _MINUTE: "min", _HOUR: "h", _DAY: "days", _YEAR: "years"}
_MOST_STEPS = 6
_PADDING = 0.12  # beyond the data, as a share of their span
_CLEARANCE = 0.04  # that keeps a dot or a word whole, as the same share
_SMALLEST_ON_LOG_AXIS = 1e-200
_LONGEST_NAME, _LONGEST_LINE = 27, 14  # in characters


class Axis:
    """The label, limits and ticks of one side of a `Plot`.

    Parameters
    ----------
    label : str
        What the axis measures.
    low, high : float, optional
        Fixed limits. A missing one follows the data, but moves only when it must.
    unit : {"", "s", "%"}
        "s" labels seconds as durations, and "%" labels proportions as percentages.
    log : bool
        Whether the scale is logarithmic.

    Attributes
    ----------
    window : tuple of float
        Limits that follow the data ignore whatever lies outside these two values.

    Examples
    --------
    >>> from rbitlab.plots import Axis, Plot
    >>> plot = Plot("Forgetting", Axis("Delay", 0, 600, unit="s"), Axis("Recall", 0, 1, unit="%"))
    >>> plot.x.high
    600
    """

    def __init__(
        self,
        label: str,
        low: float | None = None,
        high: float | None = None,
        unit: str = "",
        log: bool = False,
    ) -> None:
        self.label = label
        self.low, self.high = low, high
        self.unit = unit
        self.log = log
        self.window = (-np.inf, np.inf)
        self.range: Any = Range1d(start=1, end=10)
        self.ticks: dict[float, str] = {}
        self._shown_ticks: dict[float, str] = {}
        self.forget_limits()

    def forget_limits(self) -> None:
        """Fit the next data afresh, rather than keep still."""
        self._limits: tuple[Any, Any] = (np.inf, -np.inf)

    def categories(self, names: Iterable[object], at: Sequence[float] | None = None) -> None:
        """Name the positions 0, 1, 2... and show just those, or else name the positions `at`."""
        labels = [str(name) for name in names]
        if at is None:
            at = range(len(labels))
            self.low, self.high = -0.5, len(labels) - 0.5
        self.ticks = {float(place): label for place, label in zip(at, labels, strict=False)}

    def settle(self, axis: Any, values: np.ndarray, *, horizontal: bool) -> None:
        """Bring Bokeh's `axis` up to date, so that it shows `values`."""
        low, high = self._follow(values)
        self.range.update(start=low, end=high)
        axis.axis_label = literal(self.label)
        if self.ticks:
            names = shortened(self.ticks.values(), _LONGEST_NAME)
            if horizontal:
                names = [wrapped(name, _LONGEST_LINE) for name in names]
            self._show_ticks(axis, dict(zip(self.ticks, map(literal, names), strict=True)))
            # A crowded number may be left out, but not a name.
            if not isinstance(axis.major_label_policy, AllLabels):
                axis.major_label_policy = AllLabels()
        elif self.unit == "s":
            self._show_ticks(axis, self._duration_ticks(low, high))
        elif self.unit == "%" and not isinstance(axis.formatter, NumeralTickFormatter):
            axis.formatter = NumeralTickFormatter(format="0.[0]%")

    def _show_ticks(self, axis: Any, ticks: dict[float, str]) -> None:
        if not ticks or ticks == self._shown_ticks:
            return
        # A new model makes Bokeh walk the whole document, so these are made once.
        if not isinstance(axis.formatter, CustomJSTickFormatter):
            axis.formatter = CustomJSTickFormatter(code="return names[at.indexOf(tick)] ?? ''")
            axis.ticker = FixedTicker()
        axis.formatter.args = {"at": list(ticks), "names": list(ticks.values())}
        axis.ticker.ticks = list(ticks)
        self._shown_ticks = ticks

    def _extent(self, values: np.ndarray) -> tuple[float, float]:
        """The least and the most that must be seen, as logarithms on a log axis."""
        fixed = [limit for limit in (self.low, self.high) if limit is not None]
        values = np.append(values.clip(*self.window), fixed)
        values = values[np.isfinite(values)]
        if self.log:
            values = np.log10(values[values > _SMALLEST_ON_LOG_AXIS])
        least, most = (values.min(), values.max()) if values.size else (0, 1)
        if self.low is not None:
            least = np.log10(self.low) if self.log else self.low
        if self.high is not None:
            most = np.log10(self.high) if self.log else self.high
        return least, most

    def _follow(self, values: np.ndarray) -> tuple[float, float]:
        """The limits move only when the data near them, or shrink to under a third of them."""
        least, most = self._extent(values)
        span = most - least if most > least else abs(most) or 1.0
        snug_low, snug_high = least - _PADDING * span, most + _PADDING * span
        low, high = self._limits
        if least - _CLEARANCE * span < low:
            low = snug_low
        if most + _CLEARANCE * span > high:
            high = snug_high
        if high - low > 3 * span:
            low, high = snug_low, snug_high
        self._limits = low, high

        if self.log:
            low, high = 10.0**low, 10.0**high
        # A sliver beyond a fixed proportion keeps marks at 0% and 100% whole.
        sliver = 0.03 * span if self.unit == "%" and not self.log else 0.0
        if self.low is not None:
            low = self.low - sliver
        if self.high is not None:
            high = self.high + sliver
        return float(low), float(high)

    def _duration_ticks(self, low: float, high: float) -> dict[float, str]:
        if self.log:
            times = [time for time in _LOG_TICKS if low <= time <= high]
            if len(times) > 1:
                times = times[:: 1 + len(times) // (_MOST_STEPS + 1)]
            else:
                times = list(np.geomspace(low, high, 5)[1:-1])
        else:
            wide_enough = (step for step in _LINEAR_STEPS if (high - low) / step <= _MOST_STEPS)
            step = next(wide_enough, (high - low) / 5)
            times = list(step * np.arange(np.ceil(low / step), high // step + 1))
            # 75 min would be rounded to "1.2 h", so such an axis keeps to the unit of its step.
            if step >= 1 and any(time % (_unit_of(time) / 2) for time in times):
                size = _unit_of(step)
                return {float(t): f"{t / size:g} {_UNITS[size]}" if t else "0" for t in times}
        return {float(time): duration(time) if time else "0" for time in times}


def _unit_of(seconds: float) -> int:
    """The size of the largest unit that fits into a duration."""
    return max((size for size in _UNITS if size <= abs(seconds)), default=1)


def recall_axis(label: str = "Probability of recall") -> Axis:
    """An axis from 0% to 100%."""
    return Axis(label, 0, 1, unit="%")


def log_time_axis(
    label: str = "Delay", low: float | None = None, high: float | None = None
) -> Axis:
    """A logarithmic axis of seconds, labelled as durations."""
    return Axis(f"{label} (log scale)", low, high, unit="s", log=True)


def parameter_label(param: Any) -> str:
    """The label of an axis that shows a model's `Param` on its display scale."""
    return f"{param.label} ({param.meaning})"
