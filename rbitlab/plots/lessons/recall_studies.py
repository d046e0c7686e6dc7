"""Lesson 0: three techniques, the timetable of a study, and what its design does to the result."""

from html import escape
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.plots.axis import Axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, FAINT, FONT, GREY, INK, RED
from rbitlab.plots.view import View
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration

# Drawings are 240 by 150, with y downwards.
_CENTRE = np.array([120, 75])
_DIRECTIONS = {"up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0)}
_SHAPES = {
    "a loop": "M60 115 C150 110 175 30 125 30 S95 110 185 115",
    "a zigzag": "M70 35 H165 L75 115 H170",
    "a wave": "M50 85 C75 15 100 15 120 75 S165 135 190 65",
    "a hook": "M150 25 V90 C150 135 90 135 90 85",
}


class Shortcut(TypedDict):
    key: str  # pressed with Ctrl
    direction: str  # "up", "right", "down" or "left"
    shape: str  # "a loop", "a zigzag", "a wave" or "a hook"


class Commands(TypedDict):
    shortcuts: dict[str, Shortcut]  # by command
    chosen: str


def _words(x: float, y: float, text: str, color: str = INK, size: int = 14) -> str:
    return (
        f'<text x="{x}" y="{y}" fill="{color}" font-size="{size}" text-anchor="middle" '
        f'dominant-baseline="central">{escape(text)}</text>'
    )


def _button(x: float, y: float, width: int, height: int, text: str, pressed: bool) -> str:
    fill, ink = (BLUE, "white") if pressed else ("white", INK)
    return (
        f'<rect x="{x - width / 2}" y="{y - height / 2}" width="{width}" height="{height}" rx="7" '
        f'fill="{fill}" stroke="{GREY}"/>{_words(x, y, text, ink)}'
    )


def _stroke(path: str) -> str:
    """A movement of the hand, with a dot where it starts."""
    x, y = path.removeprefix("M").split()[:2]
    return (
        f'<path d="{path}" fill="none" stroke="{RED}" stroke-width="4" stroke-linecap="round" '
        f'stroke-linejoin="round"/><circle cx="{x}" cy="{y}" r="7" fill="{RED}"/>'
    )


def _hotkey(key: str) -> str:
    keys = _button(75, 75, 72, 48, "Ctrl", True) + _button(177, 75, 48, 48, key, True)
    return keys + _words(132, 75, "+", size=22)


def _marking_menu(result: Commands) -> str:
    drawing = ""
    for command, shortcut in result["shortcuts"].items():
        direction = np.array(_DIRECTIONS[shortcut["direction"]])
        x, y = _CENTRE + direction * [78, 54]
        drawing += _button(x, y, 62, 26, command, pressed=command == result["chosen"])
        if command == result["chosen"]:
            end_x, end_y = _CENTRE + direction * [44, 38]
            drawing += _stroke(f"M{_CENTRE[0]} {_CENTRE[1]} L{end_x} {end_y}")
    return drawing


def _figure(name: str, drawing: str, caption: str) -> str:
    return (
        '<figure style="flex: 1 1 200px; max-width: 290px; margin: 0">'
        f'<svg viewBox="0 0 240 150" role="img" aria-label="{escape(caption)}" '
        f'font-family="{FONT}" style="width: 100%; background: {FAINT}; border-radius: 8px">'
        f"{drawing}</svg><figcaption><b>{name}.</b> {escape(caption)}</figcaption></figure>"
    )


class ThreeTechniques(View):
    """One command, drawn as a hotkey, in a marking menu and as a gesture. Shows `Commands`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> shortcuts = {"Copy": {"key": "C", "direction": "up", "shape": "a loop"}}
    >>> plots.ThreeTechniques().sentence({"shortcuts": shortcuts, "chosen": "Copy"})
    'To give the command Copy, you must remember the key C, or the direction “up”, or a loop.'
    """

    def html(self, result: Commands) -> str:
        own = result["shortcuts"][result["chosen"]]
        menu = (
            f"Press, and move {own['direction']}. A beginner waits for the menu to appear. "
            "An expert moves at once."
        )
        figures = [
            _figure("Hotkey", _hotkey(own["key"]), f"Hold Ctrl, and press {own['key']}."),
            _figure("Marking menu", _marking_menu(result), menu),
            _figure(
                "Gesture", _stroke(_SHAPES[own["shape"]]), f"Draw {own['shape']} from the dot."
            ),
        ]
        row = "display: flex; flex-wrap: wrap; justify-content: center; gap: 16px; margin: 8px 0"
        return f'<div style="{row}">{"".join(figures)}</div>'

    def sentence(self, result: Commands) -> str:
        own = result["shortcuts"][result["chosen"]]
        return (
            f"To give the command {result['chosen']}, you must remember the key {own['key']}, or "
            f"the direction “{own['direction']}”, or {own['shape']}."
        )

    def table(self, result: Commands) -> list[dict[str, Any]]:
        return [{"command": command, **own} for command, own in result["shortcuts"].items()]


class NamedSchedule(TypedDict):
    schedule: Schedule
    names: list[str]  # of the items


class Timetable(View):
    """Every trial of a small study, and the delay before its first test. Draws a `NamedSchedule`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.blocks(2, 5, [20])
    >>> plots.Timetable().sentence({"schedule": schedule, "names": ["Copy", "Paste"]})
    'Copy is shown at 0 s and first tested at 30 s, so its delay is 30 s. The study has 4 ...'
    """

    def __init__(self) -> None:
        self.plot = Plot(
            "The schedule of one participant", Axis("Seconds since the start", -4), "", height=270
        )

    def draw(self, result: NamedSchedule) -> None:
        schedule, names = result["schedule"], result["names"]
        self.plot.y.categories(reversed(names))
        row, tested = len(names) - 1 - schedule.item, schedule.scored
        self.plot.dots(schedule.time[~tested], row[~tested], "Shown the answer", BLUE, size=12)
        self.plot.dots(schedule.time[tested], row[tested], "Tested", RED, 12, marker="square")
        shown, first_test = schedule.time[schedule.item == 0][:2]
        self.plot.line([shown, first_test], [len(names) - 1] * 2, "Delay", INK)

    def sentence(self, result: NamedSchedule) -> str:
        schedule = result["schedule"]
        shown, first_test = schedule.time[schedule.item == 0][:2]
        return (
            f"{result['names'][0]} is shown at {shown:g} s and first tested at {first_test:g} s, "
            f"so its delay is {first_test - shown:g} s. The study has {len(schedule.time)} trials, "
            f"and the last one starts after {duration(schedule.time.max())}."
        )

    def table(self, result: NamedSchedule) -> dict[str, Any]:
        schedule = result["schedule"]
        return {
            "time (s)": schedule.time,
            "item": np.array(result["names"])[schedule.item],
            "trial": np.where(schedule.scored, "test", "study"),
        }


class FourDesigns(View):
    """What many studies of two equal techniques find, under each design.

    Draws a dict by design. Each value holds every study's recall with B minus that with A, in
    percentage points.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> plots.FourDesigns().sentence({"A first": np.array([7.0, 9.0])})
    'The true difference is 0. On average, the studies put B ahead by 8 points (A first).'
    """

    def __init__(self) -> None:
        gap = Axis("B minus A (points of recall)", -25, 35)
        self.plot = Plot("Each dot is one study", gap, "", height=320)

    def draw(self, result: dict[str, Array]) -> None:
        self.plot.y.categories(reversed(result))
        self.plot.rule(x=0, label="Truth")
        for row, gaps in enumerate(reversed(result.values())):
            heights = row + np.linspace(-0.25, 0.25, len(gaps))
            self.plot.dots(gaps, heights, "Simulated study", BLUE, size=5, alpha=0.45)
            self.plot.segments(
                gaps.mean(), row - 0.36, gaps.mean(), row + 0.36, label="Mean", color=RED, width=3
            )

    def sentence(self, result: dict[str, Array]) -> str:
        means = ", ".join(f"{gaps.mean():z.0f} points ({name})" for name, gaps in result.items())
        return f"The true difference is 0. On average, the studies put B ahead by {means}."

    def table(self, result: dict[str, Array]) -> pd.DataFrame:
        return pd.DataFrame(result).agg(["mean", "std"]).T.rename(columns={"std": "SD"})
