"""The kinds of control that only the planner has. page.js draws them."""

from dataclasses import dataclass
from typing import Any

from rbitlab.errors import require
from rbitlab.widgets.controls import Choice, Slider, Text
from rbitlab.widgets.typed import readings


class Buttons(Choice):
    """A choice that is pressed. Its last option shows only once it has been chosen."""


class Hidden(Text):
    """Text that the page keeps in its link, and does not show."""


@dataclass(kw_only=True)
class Unbounded(Slider):
    """A slider that also takes values beyond its track, as a pilot, a plan or a link may bring.

    It refuses only those outside `least` to `most`.
    """

    least: float | None = None
    most: float | None = None

    def clean(self, value: Any) -> float:
        numbers = readings(str(value), self.unit)
        require(numbers, f"{self.label} must be a number.")
        number = next((each for each in numbers if self.low <= each <= self.high), numbers[0])
        if self.least is not None:
            require(number >= self.least, f"{self.label} must be {self.least:g} or more.")
        if self.most is not None:
            require(number <= self.most, f"{self.label} must be {self.most:g} or less.")
        return round(number) if self.whole else number

    def spec(self) -> dict[str, Any]:
        return super().spec() | {"kind": "Slider"}
