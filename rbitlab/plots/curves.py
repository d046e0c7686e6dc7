"""Views of what a model predicts, with no data in sight."""

from typing import Any

import numpy as np

from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.view import Result, View
from rbitlab.text import duration


class ForgettingCurves(View):
    """By label: the `curve` at the moments `at`, the exposures' `times`, and `recall` at the repetitions."""

    def __init__(self, until: float | None = None) -> None:
        time = Axis("Time since the start", 0, until, unit="s")
        self.plot = Plot("The memory of one item", time, recall_axis(), height=340)

    def draw(self, result: Result) -> None:
        for label, memory in result.items():
            tips = [
                f"{p:.1%} at {duration(t)}"
                for t, p in zip(memory["times"][1:], memory["recall"], strict=True)
            ]
            self.plot.line(memory["at"], memory["curve"], label)
            self.plot.dots(memory["times"][1:], memory["recall"], label, size=10, tips=tips)

    def sentence(self, result: Result) -> str:
        return " ".join(
            f"{f'With {label}, recall' if label else 'Recall'} just before each repetition is "
            f"{', '.join(f'{p:.0%}' for p in memory['recall'])}."
            for label, memory in result.items()
        )

    def table(self, result: Result) -> Any:
        return [
            ({"curve": label} if label else {})
            | {"time (s)": time, "k": k, "delay (s)": delay, "recall": p}
            for label, memory in result.items()
            for k, (time, delay, p) in enumerate(
                zip(memory["times"][1:], np.diff(memory["times"]), memory["recall"], strict=True)
            )
        ]


class HalfLives(View):
    """`curves[k]` over `delays`, and `half_lives[k]`."""

    def __init__(self) -> None:
        self.plot = Plot("Each repetition shifts the curve", log_time_axis(), recall_axis())

    def draw(self, result: Result) -> None:
        self.plot.x.low, self.plot.x.high = result["delays"][[0, -1]]
        self.plot.rule(y=0.5)
        for k, (curve, half_life) in enumerate(
            zip(result["curves"], result["half_lives"], strict=True)
        ):
            self.plot.line(result["delays"], curve, f"k = {k}")
            self.plot.dots(half_life, 0.5, f"k = {k}", tips=[f"Half-life {duration(half_life)}"])

    def sentence(self, result: Result) -> str:
        first, second, *_, last = lives = result["half_lives"]
        return (
            f"After one exposure, recall falls to one half in {duration(first)}. "
            f"Each repetition multiplies that half-life by {second / first:.3g}, "
            f"so after {len(lives) - 1} repetitions it is {duration(last)}."
        )

    def table(self, result: Result) -> Any:
        return {"k": range(len(result["half_lives"])), "half-life (s)": result["half_lives"]}


class GainsOverBaseline(View):
    """Two techniques' `gains` in recall over `delays`, and the (delay, gain) at which each was `tested`."""

    def __init__(self) -> None:
        delay = log_time_axis("Delay before the test")
        self.plot = Plot("Gain over the baseline", delay, Axis("Gain (percentage points)", 0))

    def draw(self, result: Result) -> None:
        self.plot.x.low, self.plot.x.high = result["delays"][[0, -1]]
        for name, (delay, gain) in result["tested"].items():
            self.plot.line(result["delays"], 100 * result["gains"][name], name)
            self.plot.dots(delay, 100 * gain, name, size=12)

    def sentence(self, result: Result) -> str:
        gains = {name: round(100 * gain, 1) for name, (_, gain) in result["tested"].items()}
        found = " ".join(
            f"Tested after {duration(delay)}, {name} beats the baseline by {gains[name]:.1f} points."
            for name, (delay, _) in result["tested"].items()
        )
        best = max(gains, key=lambda name: result["gains"][name].max())
        worst = min(gains, key=lambda name: result["gains"][name].max())
        if gains[best] == gains[worst]:
            return f"{found} A reader sees a tie, though {best} is the better technique."
        misled = gains[worst] > gains[best]
        return (
            f"{found} A reader would pick {f'{worst}, wrongly' if misled else f'{best}, rightly'}."
        )

    def table(self, result: Result) -> Any:
        return [
            {"technique": name, "delay (s)": delay, "gain (points)": 100 * gain}
            for name, (delay, gain) in result["tested"].items()
        ]
