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

from rbitlab.text import duration

_DAY, _YEAR = 86_400, 31_557_600
_STEPS = [
    0.01,
    0.1,
    1,
    2,
    5,
    10,
    20,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
]
_STEPS += [n * _DAY for n in (1, 2, 5, 10, 30, 100)] + [n * _YEAR for n in (1, 10, 100)]
_LANDMARKS = [0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, _DAY, 7 * _DAY, 30 * _DAY, _YEAR, 10 * _YEAR]


class Axis:
    """`unit` is "s" for durations or "%" for proportions. A limit of None follows the data, reluctantly."""

    def __init__(
        self,
        label: str,
        low: float | None = None,
        high: float | None = None,
        unit: str = "",
        log: bool = False,
    ) -> None:
        self.label, self.low, self.high, self.unit, self.log = label, low, high, unit, log
        self.range: Any = Range1d(start=1, end=10)
        self.ticks: dict[float, str] = {}
        self._shown_ticks: dict[float, str] = {}
        self.forget_limits()

    def forget_limits(self) -> None:
        """Fit the next data afresh, rather than keep still."""
        self._limits: tuple[Any, Any] = (np.inf, -np.inf)

    def categories(self, names: Iterable[object], at: Sequence[float] | None = None) -> None:
        """Name the positions 0, 1, 2... (or those in `at`)."""
        self.ticks = {float(i if at is None else at[i]): str(name) for i, name in enumerate(names)}
        if at is None:
            self.low, self.high = -0.5, len(self.ticks) - 0.5

    def settle(self, axis: Any, values: np.ndarray) -> None:
        """Bring Bokeh's `axis` up to date, so that it shows `values`."""
        low, high = self._follow(values)
        self.range.update(start=low, end=high)
        axis.axis_label = self.label
        ticks = self.ticks or (self._durations(low, high) if self.unit == "s" else {})
        if ticks and ticks != self._shown_ticks:
            names = {"at": list(ticks), "names": list(ticks.values())}
            axis.formatter = CustomJSTickFormatter(
                args=names, code="return names[at.indexOf(tick)] ?? ''"
            )
            axis.ticker = FixedTicker(ticks=list(ticks))
            self._shown_ticks = ticks
            if self.ticks:  # A crowded number may be left out, but not a name.
                axis.major_label_policy = AllLabels()
        elif (
            self.unit == "%" and not ticks and not isinstance(axis.formatter, NumeralTickFormatter)
        ):
            axis.formatter = NumeralTickFormatter(format="0.[0]%")

    def _follow(self, values: np.ndarray) -> tuple[float, float]:
        """The limits move only when the data leave them, or shrink to under a third of them."""
        scale, unscale = (np.log10, lambda v: 10.0**v) if self.log else (np.asarray, float)
        values = np.append(values, [limit for limit in (self.low, self.high) if limit is not None])
        values = scale(values[np.isfinite(values) & (values > 1e-200 if self.log else True)])
        least, most = (values.min(), values.max()) if values.size else (0, 1)
        least = least if self.low is None else scale(self.low)
        most = most if self.high is None else scale(self.high)
        span = most - least if most > least else abs(most) or 1.0
        low, high = self._limits
        snug = least - 0.12 * span, most + 0.12 * span
        low, high = snug[0] if least < low else low, snug[1] if most > high else high
        low, high = self._limits = snug if high - low > 3 * span else (low, high)
        # A sliver beyond a fixed proportion keeps marks at 0% and 100% whole.
        sliver = 0.03 * span if self.unit == "%" and not self.log else 0.0
        return (
            float(unscale(low) if self.low is None else self.low - sliver),
            float(unscale(high) if self.high is None else self.high + sliver),
        )

    def _durations(self, low: float, high: float) -> dict[float, str]:
        if self.log:
            at = [t for t in _LANDMARKS if low <= t <= high]
            at = at[:: 1 + len(at) // 7] if len(at) > 1 else list(np.geomspace(low, high, 5)[1:-1])
        else:
            step = next((step for step in _STEPS if (high - low) / step <= 6), (high - low) / 5)
            at = list(step * np.arange(np.ceil(low / step), high // step + 1))
        return {float(t): duration(t) if t else "0" for t in at}


def recall_axis(label: str = "Probability of recall") -> Axis:
    return Axis(label, 0, 1, unit="%")


def log_time_axis(
    label: str = "Delay", low: float | None = None, high: float | None = None
) -> Axis:
    return Axis(f"{label} (log scale)", low, high, unit="s", log=True)


def parameter_label(param: Any) -> str:
    return f"{param.label} ({param.meaning})"
