"""Lesson 3: techniques that were tested in separate studies, each against a baseline."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params
from rbitlab.inference.results import Fit
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses, draw_rates, fit_problems, rates_and_estimates
from rbitlab.plots.view import View
from rbitlab.text import duration


class Gains(TypedDict):
    delays: Array
    gains: dict[str, Array]  # by technique: its recall less the baseline's, at each delay
    tested: dict[str, tuple[float, float]]  # by technique: its study's delay, and the gain there


class GainsOverBaseline(View):
    """How two techniques' gains in recall depend on the delay of the test. Draws `Gains`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> gains = {"A": np.array([0.1, 0.3]), "B": np.array([0.05, 0.2])}
    >>> tested = {"A": (10, 0.1), "B": (60, 0.2)}
    >>> result = {"delays": np.array([10, 60]), "gains": gains, "tested": tested}
    >>> plots.GainsOverBaseline().sentence(result)
    'Tested after 10 s, A beats the baseline by 10.0 points. ... A reader would pick B, wrongly.'
    """

    def __init__(self) -> None:
        delay = log_time_axis("Delay before the test")
        self.plot = Plot("Gain over the baseline", delay, Axis("Gain (percentage points)", 0))

    def draw(self, result: Gains) -> None:
        self.plot.x.low, self.plot.x.high = result["delays"][[0, -1]]
        for name, (delay, gain) in result["tested"].items():
            self.plot.line(result["delays"], 100 * result["gains"][name], name)
            self.plot.dots(delay, 100 * gain, name, size=12)

    def sentence(self, result: Gains) -> str:
        points = {name: round(100 * gain, 1) for name, (_, gain) in result["tested"].items()}
        found = " ".join(
            f"Tested after {duration(delay)}, {name} beats the baseline by "
            f"{points[name]:.1f} points."
            for name, (delay, _) in result["tested"].items()
        )
        best = max(points, key=lambda name: result["gains"][name].max())
        worst = min(points, key=lambda name: result["gains"][name].max())
        if points[best] == points[worst]:
            return f"{found} A reader sees a tie, though {best} is the better technique."
        if points[worst] > points[best]:
            return f"{found} A reader would pick {worst}, wrongly."
        return f"{found} A reader would pick {best}, rightly."

    def table(self, result: Gains) -> list[dict[str, Any]]:
        return [
            {"technique": name, "delay (s)": delay, "gain (points)": 100 * gain}
            for name, (delay, gain) in result["tested"].items()
        ]


class Arms(TypedDict):
    studies: list[list[str]]  # the arms of each of the two studies
    rates: pd.DataFrame  # from `recall_rates`, with the arms as conditions
    fits: dict[str, Fit]
    truths: dict[str, Params]


class TwoStudies(View):
    """Two studies' recall rates, and all their arms' ellipses in one plot. Draws `Arms`.

    Examples
    --------
    >>> import pandas as pd
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> from rbitlab.inference.rates import recall_rates
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=10)
    >>> truths = {"A": {"alpha": 0.002, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
    >>> arms = {arm: rb.simulate(rb.EF, truths[arm], schedule, 8, rng=1) for arm in truths}
    >>> rates = recall_rates(pd.concat(arms[arm].assign(condition=arm) for arm in arms))
    >>> fits = {arm: rb.fit(rb.EF, arms[arm]) for arm in arms}
    >>> result = {"studies": [["A"], ["B"]], "rates": rates, "fits": fits, "truths": truths}
    >>> plots.TwoStudies().sentence(result)
    'From best to worst by recall on test 1: A...%, B...%. By the estimated log₁₀ α: A...'
    """

    def __init__(self) -> None:
        self.studies = [
            Plot(f"Study {number}", "Test", recall_axis("Recall"), width=230) for number in (1, 2)
        ]
        self.ellipses = Plot("Parameters, with 95% ellipses", "", "", width=330)

    def draw(self, result: Arms) -> None:
        for plot, arms in zip(self.studies, result["studies"], strict=True):
            draw_rates(plot, result["rates"].loc[arms])
        draw_ellipses(self.ellipses, result["fits"], result["truths"].values())

    def sentence(self, result: Arms) -> str:
        first_test = {arm: result["rates"]["recall"][arm].iloc[0] for arm in result["fits"]}
        log_alpha = {arm: np.log10(fit.params["alpha"]) for arm, fit in result["fits"].items()}
        return (
            f"From best to worst by recall on test 1: {_ranked(first_test, '.0%')}. "
            f"By the estimated log₁₀ α: {_ranked(log_alpha, '.2f', best_is_high=False)}."
        )

    def table(self, result: Arms) -> list[dict[str, Any]]:
        return rates_and_estimates(result["rates"], result["fits"])

    def notes(self, result: Arms) -> list[str]:
        return fit_problems(result["fits"])


def _ranked(scores: Mapping[str, float], number_format: str, best_is_high: bool = True) -> str:
    arms = sorted(scores, key=lambda arm: scores[arm], reverse=best_is_high)
    return ", ".join(f"{arm}\N{NO-BREAK SPACE}{scores[arm]:{number_format}}" for arm in arms)
