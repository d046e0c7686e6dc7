"""Lesson 11: how often each analysis finds a difference."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbitlab.inference.results import share_interval
from rbitlab.planning.assumptions import percent
from rbitlab.planning.power_result import Power
from rbitlab.planning.rate_tests import METHODS
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.power import draw_curve, draw_power, failure_notes, power_plot
from rbitlab.plots.style import BLUE, GREY, INK
from rbitlab.plots.view import View

# The result of `rb.power` for one sample size, at each value of some setting.
Sweep = dict[float, Power]

_T_TEST = "overall t-test"


def _by_method(sweep: Sweep, setting: str = "setting") -> pd.DataFrame:
    """All of a sweep in one table, indexed by method and then by the setting's value."""
    curves = {value: power.curve.droplevel("participants") for value, power in sweep.items()}
    return pd.concat(curves, names=[setting]).swaplevel().loc[list(METHODS)]


def _how_simulated(power: Power) -> str:
    return (
        f"Each setting has {power.runs:,} simulated studies, and the bands are 95% Monte Carlo "
        "intervals."
    )


class StudiesOneByOne(View):
    """Many runs of one study, and which found a difference.

    It draws a DataFrame with each run's `difference` in recall, and the `low` and `high` ends of
    its 95% interval.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> studies = pd.DataFrame({"difference": [0.1, 0.2], "low": [-0.1, 0.1], "high": [0.3, 0.3]})
    >>> plots.StudiesOneByOne().sentence(studies)
    'On average, A leads by 15 points. The difference is significant in 1 of the 2 studies...'
    """

    def __init__(self) -> None:
        gap = Axis("Recall of A minus B (points)", -40, 60)
        self.plot = Plot("The same study, run many times", "Study", gap, height=300)

    def draw(self, result: pd.DataFrame) -> None:
        self.plot.x.low, self.plot.x.high = 0, len(result) + 1
        self.plot.rule(y=0, color=INK)
        found = _significant(result)
        for label, rows, color in (("p < 0.05", found, BLUE), ("Not significant", ~found, GREY)):
            x = np.flatnonzero(rows) + 1
            points = 100 * result[rows]
            self.plot.dots(x, points["difference"], label, color, size=7 if color == BLUE else 4)
            self.plot.segments(x, points["low"], x, points["high"], color=color)

    def sentence(self, result: pd.DataFrame) -> str:
        found, runs = _significant(result).sum(), len(result)
        low, high = share_interval(found, runs)
        return (
            f"On average, A leads by {100 * result['difference'].mean():z.0f} points. The "
            f"difference is significant in {found} of the {runs} studies, which is "
            f"{found / runs:.0%}. Over very many studies, that share would lie between about "
            f"{low:.0%} and {high:.0%}."
        )

    def table(self, result: pd.DataFrame) -> pd.DataFrame:
        return result


def _significant(studies: pd.DataFrame) -> pd.Series:
    return (studies["low"] > 0) | (studies["high"] < 0)


class PowerOfTTest(View):
    """The t-test's power. Draws a dict of `Power` by the recall that the schedule holds.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> first, second = {"alpha": 0.01, "beta": 0.4}, {"alpha": 0.02, "beta": 0.4}
    >>> sweep = {}
    >>> for recall in (0.3, 0.9):
    ...     schedule = rb.Schedule.constant_recall(rb.EF, first, recall, exposures=5, items=5)
    ...     sweep[recall] = rb.power(rb.EF, first, second, schedule, sizes=[6], rng=1)
    >>> plots.PowerOfTTest().sentence(sweep)
    'In this simulation, power is highest when recall is held at 30%, ...'
    """

    def __init__(self) -> None:
        held = recall_axis("Recall at the tests (left is harder)")
        self.plot = Plot("Power of the t-test", held, Axis("Power", 0, 1, unit="%"), height=300)

    def draw(self, result: Sweep) -> None:
        # No band: so few batches of studies estimate its width too roughly to draw.
        power = _by_method(result).loc[_T_TEST, "power"]
        self.plot.series(list(result), power, color=BLUE, tips=[percent(each) for each in power])

    def sentence(self, result: Sweep) -> str:
        power = _by_method(result).loc[_T_TEST, "power"]
        best, easiest = power.idxmax(), max(result)
        opening = f"In this simulation, power is highest when recall is held at {best:.0%}"
        if (power > 0.99).sum() > 1:
            opening = f"Several schedules give almost full power. One holds recall at {best:.0%}"
        return (
            f"{opening}, where the power is {percent(power[best])}. At {easiest:.0%} recall it is "
            f"{percent(power[easiest])}. Each dot comes from {result[best].runs:,} simulated "
            "studies, so luck can move it by a few points."
        )

    def table(self, result: Sweep) -> pd.DataFrame:
        return _by_method(result, "recall").loc[_T_TEST, ["power", "low", "high"]]


class PowerByRecall(View):
    """Mean p-values and power. Draws a dict of `Power` by the recall that the schedule holds.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> first, second = {"alpha": 0.01, "beta": 0.4}, {"alpha": 0.02, "beta": 0.4}
    >>> sweep = {}
    >>> for recall in (0.3, 0.9):
    ...     schedule = rb.Schedule.constant_recall(rb.EF, first, recall, exposures=5, items=5)
    ...     sweep[recall] = rb.power(rb.EF, first, second, schedule, sizes=[6], rng=1)
    >>> plots.PowerByRecall().sentence(sweep)
    "In this sample, Fisher's mean p-value is least with recall held at 30%, ..."
    """

    def __init__(self) -> None:
        label = "Recall that the schedule holds"
        mean_p = Axis("Mean p-value (log scale)", high=1, log=True)
        significant = Axis("Studies with p < 0.05", 0, 1, unit="%")
        self.p = Plot("Mean p-value", recall_axis(label), mean_p)
        self.power = Plot("Power", recall_axis(label), significant)

    def draw(self, result: Sweep) -> None:
        table = _by_method(result)
        for method in METHODS:
            self.p.line(list(result), table.loc[method, "mean_p"], method)
            draw_power(self.power, list(result), table.loc[method], method)

    def sentence(self, result: Sweep) -> str:
        fisher = _by_method(result).loc["Fisher"]
        best = fisher["mean_p"].idxmin()
        highest = max(result)
        return (
            f"In this sample, Fisher's mean p-value is least with recall held at {best:.0%}, "
            f"where its power is {percent(fisher['power'][best])}. At {highest:.0%} recall the "
            f"power is {percent(fisher['power'][highest])}. {_how_simulated(result[best])}"
        )

    def table(self, result: Sweep) -> pd.DataFrame:
        return _by_method(result, "recall")

    def notes(self, result: Sweep) -> list[str]:
        return failure_notes(*result.values())


class FalsePositives(View):
    """How often identical techniques seem to differ. Draws a dict of `Power` by people's SD.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> same, schedule = rb.EF.defaults, rb.Schedule.evenly_spaced(5, gap=100, items=10)
    >>> sweep = {
    ...     sd: rb.power(rb.EF, same, same, schedule, sizes=[8], spread={"alpha": sd}, rng=1)
    ...     for sd in (0.1, 0.4)
    ... }
    >>> plots.FalsePositives().sentence(sweep)
    'Each should be 5%, the dashed line. At an SD of 0.1: ...'
    """

    def __init__(self) -> None:
        spread = Axis("SD of log₁₀ α between people", 0, 0.5)
        significant = Axis("Studies with p < 0.05", 0, 0.7, unit="%")
        self.plot = Plot("False positives", spread, significant)

    def draw(self, result: Sweep) -> None:
        table = _by_method(result)
        self.plot.rule(y=0.05)
        for method in METHODS:
            draw_power(self.plot, list(result), table.loc[method], method)

    def sentence(self, result: Sweep) -> str:
        def shares(spread: float) -> str:
            by_method = result[spread].summary()["power"]
            return ", ".join(f"{method} {share:.0%}" for method, share in by_method.items())

        least, most = min(result), max(result)
        return (
            f"Each should be 5%, the dashed line. At an SD of {least:g}: {shares(least)}. "
            f"At {most:g}: {shares(most)}. {_how_simulated(result[most])}"
        )

    def table(self, result: Sweep) -> pd.DataFrame:
        table = _by_method(result, "SD")[["power", "low", "high", "failed"]]
        return table.rename(columns={"power": "p < 0.05"})

    def notes(self, result: Sweep) -> list[str]:
        return failure_notes(*result.values())


class PowerCurves(View):
    """Each analysis's power against the number of participants. Draws the result of `rb.power`.

    Parameters
    ----------
    methods : list of str
        The analyses to show. By default, all.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> first, second = {"alpha": 0.01, "beta": 0.4}, {"alpha": 0.02, "beta": 0.4}
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=10)
    >>> view = plots.PowerCurves().update(rb.power(rb.EF, first, second, schedule, rng=1))
    >>> view.plot.marks["hspan"]["y"] == [0.8]  # the power that is wanted
    True
    """

    def __init__(self, methods: Sequence[str] = METHODS) -> None:
        self.methods = list(methods)
        self.plot = power_plot("Power, by analysis" if len(methods) > 1 else "Power")

    def draw(self, result: Power) -> None:
        for method in self.methods:
            draw_curve(self.plot, result, method, method)
        self.plot.rule(y=result.target, label=f"The goal of {result.target:.0%}")

    def sentence(self, result: Power) -> str:
        if len(self.methods) > 1:
            return result.headline()
        needed = result.needed[self.methods[0]]
        if needed is None:
            return f"Even {max(result.sizes):,} participants for each technique are too few."
        in_all = needed if result.within else 2 * needed
        return (
            f"For {result.target:.0%} power, you need about {needed:,} participants for each "
            f"technique, which is {in_all:,} people in all."
        )

    def table(self, result: Power) -> pd.DataFrame:
        if len(self.methods) > 1:
            return result.summary().loc[self.methods]
        return result.curve.loc[self.methods[0], ["power", "low", "high"]]

    def notes(self, result: Power) -> list[str]:
        return result.notes() + failure_notes(result) if len(self.methods) > 1 else []
