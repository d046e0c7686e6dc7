"""Lesson 1: what a model predicts, and how real people forget."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, INK
from rbitlab.plots.view import View
from rbitlab.text import duration


class Memory(TypedDict):
    times: Array  # of the exposures
    recall: Array  # just before each exposure but the first
    at: Array  # the moments at which the curve is drawn
    curve: Array


class ForgettingCurves(View):
    """The recall of one item over time. Draws a dict of `Memory` by label.

    Parameters
    ----------
    until : float, optional
        The end of the time axis, in seconds. By default it follows the data.

    Examples
    --------
    >>> from rbitlab import plots
    >>> memory = {"times": [0, 60], "recall": [0.55], "at": [0, 30, 60], "curve": [1, 0.74, 0.55]}
    >>> plots.ForgettingCurves(until=90).sentence({"Keys": memory})
    'With Keys, recall just before each repetition is 55%.'
    """

    def __init__(self, until: float | None = None) -> None:
        time = Axis("Time since the start", 0, until, unit="s")
        self.plot = Plot("The memory of one item", time, recall_axis(), height=340)

    def draw(self, result: dict[str, Memory]) -> None:
        for label, memory in result.items():
            times, recall = memory["times"][1:], memory["recall"]
            tips = [f"{p:.1%} at {duration(time)}" for time, p in zip(times, recall, strict=True)]
            self.plot.line(memory["at"], memory["curve"], label)
            self.plot.dots(times, recall, label, size=10, tips=tips)

    def sentence(self, result: dict[str, Memory]) -> str:
        sentences = []
        for label, memory in result.items():
            opening = f"With {label}, recall" if label else "Recall"
            rates = ", ".join(f"{recall:.0%}" for recall in memory["recall"])
            sentences.append(f"{opening} just before each repetition is {rates}.")
        return " ".join(sentences)

    def table(self, result: dict[str, Memory]) -> list[dict[str, Any]]:
        rows = []
        for label, memory in result.items():
            name = {"curve": label} if label else {}
            times = memory["times"]
            tests = zip(times[1:], np.diff(times), memory["recall"], strict=True)
            for k, (time, delay, recall) in enumerate(tests):
                rows.append(name | {"time (s)": time, "k": k, "delay (s)": delay, "recall": recall})
        return rows


class CurvesByRepetition(TypedDict):
    delays: Array
    curves: Array  # [repetitions, delay]
    half_lives: Array  # [repetitions]


class HalfLives(View):
    """The forgetting curve after each number of repetitions. Draws `CurvesByRepetition`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> delays, half_lives = np.geomspace(1, 3600), np.array([60, 120, 240])
    >>> curves = 0.5 ** (delays / half_lives[:, None])
    >>> plots.HalfLives().sentence({"delays": delays, "curves": curves, "half_lives": half_lives})
    'After one exposure, recall falls to one half in 1 min. Each repetition multiplies ... by 2...'
    """

    def __init__(self) -> None:
        self.plot = Plot("Each repetition shifts the curve", log_time_axis(), recall_axis())

    def draw(self, result: CurvesByRepetition) -> None:
        self.plot.x.low, self.plot.x.high = result["delays"][[0, -1]]
        self.plot.rule(y=0.5)
        for k, half_life in enumerate(result["half_lives"]):
            self.plot.line(result["delays"], result["curves"][k], f"k = {k}")
            self.plot.dots(half_life, 0.5, f"k = {k}", tips=[f"Half-life {duration(half_life)}"])

    def sentence(self, result: CurvesByRepetition) -> str:
        half_lives = result["half_lives"]
        return (
            f"After one exposure, recall falls to one half in {duration(half_lives[0])}. "
            f"Each repetition multiplies that half-life by {half_lives[1] / half_lives[0]:.3g}, "
            f"so after {len(half_lives) - 1} repetitions it is {duration(half_lives[-1])}."
        )

    def table(self, result: CurvesByRepetition) -> dict[str, Any]:
        return {"k": range(len(result["half_lives"])), "half-life (s)": result["half_lives"]}


class CurveAndPeople(TypedDict):
    groups: pd.DataFrame  # each one's `delay`, `people`, `recall`, `low`, `high` and `predicted`
    delays: Array
    curve: Array


class RealForgetting(View):
    """A forgetting curve over the recall of real groups of people. Draws `CurveAndPeople`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> groups = pd.DataFrame({"delay": [60, 3600], "recall": [0.6, 0.5], "predicted": [0.9, 0.5]})
    >>> plots.RealForgetting().sentence({"groups": groups})
    'The curve is furthest from the people after 1 min: it predicts 90%, and they recalled 60%. ...'
    """

    def __init__(self) -> None:
        self.plot = Plot("Real people, and your curve", log_time_axis(), recall_axis("Recall"))

    def draw(self, result: CurveAndPeople) -> None:
        groups = result["groups"]
        delay = groups["delay"]
        tips = [
            f"{group['people']:.0f} people after {duration(group['delay'])}: {group['recall']:.0%}"
            for _, group in groups.iterrows()
        ]
        self.plot.x.low, self.plot.x.high = result["delays"][[0, -1]]
        self.plot.line(result["delays"], result["curve"], "Your curve", BLUE)
        self.plot.dots(delay, groups["recall"], "People (95% interval)", INK, size=10, tips=tips)
        self.plot.segments(delay, groups["low"], delay, groups["high"], color=INK)

    def sentence(self, result: CurveAndPeople) -> str:
        groups = result["groups"]
        misses = (groups["predicted"] - groups["recall"]).abs()
        worst = groups.loc[misses.idxmax()]
        return (
            f"The curve is furthest from the people after {duration(worst['delay'])}: it predicts "
            f"{worst['predicted']:.0%}, and they recalled {worst['recall']:.0%}. That is a miss of "
            f"{100 * misses.max():.0f} points."
        )

    def table(self, result: CurveAndPeople) -> pd.DataFrame:
        return result["groups"].rename(columns={"delay": "delay (s)"})
