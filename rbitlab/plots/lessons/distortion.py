"""Lesson 2: two conditions read by their recall rates, and by their parameters."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Params
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.results import Fit
from rbitlab.plots.axis import recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses, draw_rates, fit_problems, rates_and_estimates
from rbitlab.plots.style import GREEN, INK, PINK
from rbitlab.plots.view import View
from rbitlab.text import p_value


class TestedRates(TypedDict):
    rates: pd.DataFrame  # from `recall_rates`
    tests: pd.DataFrame  # each block's `difference` in recall, and its `p_value`


def _rates_plot() -> Plot:
    return Plot("Recall rates", "Test", recall_axis("Recall, with 95% interval"))


class RatesByTest(View):
    """Two conditions' recall rates, with a t-test at each test. Draws `TestedRates`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> rates = pd.DataFrame({"recall": {("A", 1): 0.2, ("B", 1): 0.44}})
    >>> tests = pd.DataFrame({"difference": [-0.24], "p_value": [0.002]})
    >>> plots.RatesByTest().sentence({"rates": rates, "tests": tests})
    'Recall differs at 1 of the 1 tests, by t-test. The widest gap is 24 points, in favour of B ...'
    """

    def __init__(self) -> None:
        self.rates = _rates_plot()

    def draw(self, result: TestedRates) -> None:
        draw_rates(self.rates, result["rates"])

    def sentence(self, result: TestedRates) -> str:
        return _by_rates(result)

    def table(self, result: TestedRates) -> pd.DataFrame:
        return result["rates"]


class RatesAndComparison(TypedDict):
    rates: pd.DataFrame  # from `recall_rates`
    answers: pd.DataFrame  # from `TwoAnswers.of`


class TwoAnswers(View):
    """The gap in recall as run, split between schedule and technique. Draws `RatesAndComparison`.

    Examples
    --------
    >>> import pandas as pd
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> plans = {"A": rb.Schedule.blocks(20, 9, [9, 9]), "B": rb.Schedule.blocks(20, 5, [9, 9])}
    >>> memory = rb.EF.defaults
    >>> groups = [rb.simulate(rb.EF, memory, plans[c], 20, condition=c, rng=1) for c in "AB"]
    >>> answers = plots.TwoAnswers.of(rb.compare(pd.concat(groups), rb.EF, rivals=()))
    >>> plots.TwoAnswers().sentence({"answers": answers})
    'As run, B is ahead by ... points. The schedule gives B ... points. ...'
    """

    def __init__(self) -> None:
        self.rates = _rates_plot()
        self.shares = Plot("The gap, and its two shares", "", "A minus B (points of recall)")

    @staticmethod
    def of(comparison: Comparison) -> pd.DataFrame:
        """The first pair's gap and its two shares, each with its 95% limits, in points."""
        tables = {
            "As run": comparison.as_run,
            "Schedule's share": comparison.schedule_share,
            "Technique's share": comparison.pairs,
        }
        rows = {name: table[["advantage", "low", "high"]].iloc[0] for name, table in tables.items()}
        return 100 * pd.DataFrame(rows).T

    def draw(self, result: RatesAndComparison) -> None:
        draw_rates(self.rates, result["rates"])
        answers = result["answers"]
        self.shares.x.categories(answers.index)
        self.shares.rule(y=0)
        margin = 0.12 * answers.dropna().abs().max().max()
        for place, color in enumerate((INK, PINK, GREEN)):
            gap, low, high = answers.iloc[place]
            if np.isnan(gap):
                continue
            self.shares.bars(place, gap, color=color, width=0.4, alpha=0.45)
            self.shares.segments(place, low, place, high, color=INK)
            # On the empty side of zero, where a narrow screen has room for it.
            amount = f"{gap:+z.1f}".replace("-", "−")
            clear_of_the_bar = min(low, 0) - margin if gap > 0 else max(high, 0) + margin
            self.shares.text(place, clear_of_the_bar, amount)

    def sentence(self, result: RatesAndComparison) -> str:
        as_run, schedule, technique = (row for _, row in result["answers"].iterrows())
        sentences = [f"As run, {_lead(as_run)}."]
        if np.isnan(schedule["advantage"]):
            return f"{sentences[0]} The delays differ too much for the model to split that gap."
        if round(schedule["advantage"], 1):
            favoured = "A" if schedule["advantage"] > 0 else "B"
            points = abs(schedule["advantage"])
            sentences.append(f"The schedule gives {favoured} {points:.1f} points.")
        else:
            sentences.append("The schedule favours neither.")
        sentences.append(f"With the same schedule for both, {_lead(technique)}.")
        return " ".join(sentences)

    def table(self, result: RatesAndComparison) -> pd.DataFrame:
        return result["answers"].rename(columns={"advantage": "A minus B (points)"})


def _lead(answer: pd.Series) -> str:
    leader = "A" if answer["advantage"] > 0 else "B"
    lead = f"{leader} is ahead by {abs(answer['advantage']):.1f} points"
    return f"{lead}, which could be chance" if answer["low"] <= 0 <= answer["high"] else lead


class TwoConditions(TestedRates):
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
        self.rates = _rates_plot()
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


def _by_rates(result: TestedRates) -> str:
    gaps, p = result["tests"][["difference", "p_value"]].to_numpy().T
    significant = (p < 0.05).sum()
    if not significant:
        return f"The t-tests find no difference in recall at any of the {len(p)} tests."
    first, second = result["rates"].index.unique(0)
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
