"""Lesson 2: two conditions read by their recall rates, and by their parameters."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Params
from rbitlab.inference.results import Fit
from rbitlab.plots.axis import recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses, draw_rates, fit_problems, rates_and_estimates
from rbitlab.plots.view import View
from rbitlab.text import p_value


class TwoConditions(TypedDict):
    rates: pd.DataFrame  # from `recall_rates`
    tests: pd.DataFrame  # each block's `difference` in recall, and its `p_value`
    fits: dict[str, Fit]
    truths: dict[str, Params]
    p: float  # for a difference in the parameters


class RatesAndEllipses(View):
    """Two conditions' recall rates beside their confidence ellipses. Draws `TwoConditions`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> from rbitlab.inference.rates import recall_rates
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=10)
    >>> truths = {"A": rb.EF.defaults}
    >>> trials = rb.simulate(rb.EF, truths["A"], schedule, 8, rng=1).assign(condition="A")
    >>> fits = {"A": rb.fit(rb.EF, trials)}
    >>> result = {"rates": recall_rates(trials), "fits": fits, "truths": truths}
    >>> plots.RatesAndEllipses().update(result).ellipses.x.label
    'log₁₀ α (forgetting rate...)'
    """

    def __init__(self) -> None:
        self.rates = Plot("Recall rates", "Test", recall_axis("Recall, with 95% interval"))
        self.ellipses = Plot("Parameters, with 95% ellipses", "", "")

    def draw(self, result: TwoConditions) -> None:
        draw_rates(self.rates, result["rates"])
        draw_ellipses(self.ellipses, result["fits"], result["truths"].values())

    def sentence(self, result: TwoConditions) -> str:
        return f"{_by_rates(result)} {_by_parameters(result)}"

    def table(self, result: TwoConditions) -> list[dict[str, Any]]:
        return rates_and_estimates(result["rates"], result["fits"])

    def notes(self, result: TwoConditions) -> list[str]:
        return fit_problems(result["fits"])


def _by_rates(result: TwoConditions) -> str:
    gaps, p = result["tests"][["difference", "p_value"]].to_numpy().T
    significant = (p < 0.05).sum()
    if not significant:
        return f"The t-tests find no difference in recall at any of the {len(p)} tests."
    first, second = result["truths"]
    widest = np.abs(gaps).argmax()
    return (
        f"Recall differs at {significant} of the {len(p)} tests, by t-test. The widest gap is "
        f"{100 * abs(gaps[widest]):.0f} points, in favour of "
        f"{first if gaps[widest] > 0 else second} ({p_value(p[widest])})."
    )


def _by_parameters(result: TwoConditions) -> str:
    first, second = result["truths"].values()
    p = p_value(result["p"])
    found = result["p"] < 0.05
    if not found and first == second:
        return f"The parameters show no difference ({p}), and in truth there is none."
    if not found:
        return f"The parameters show no difference ({p}): this sample misses a real one."
    if first == second:
        return f"The parameters differ ({p}): a false alarm, as about 1 sample in 20 gives."
    slower = min(result["fits"], key=lambda name: result["fits"][name].params["alpha"])
    return (
        f"The parameters differ ({p}), as they truly do. The estimate of α is lower for {slower}."
    )
