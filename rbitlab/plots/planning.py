"""Views of power, and of a study that is yet to be run."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.planning.forecast import Forecast
from rbitlab.planning.plan import percent
from rbitlab.planning.sample_size import METHODS, Power
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import View
from rbitlab.text import duration

Sweep = dict[float, Power]


def _power_plot(title: str) -> Plot:
    people = Axis("Participants for each technique", 3, 1024, log=True)
    people.categories([3, 10, 30, 100, 300], at=[3, 10, 30, 100, 300])
    return Plot(title, people, Axis("Power", 0, 1, unit="%"))


def _draw_power(plot: Plot, x: Any, rows: pd.DataFrame, label: str) -> None:
    plot.line(x, rows["power"], label)
    plot.band(x, rows["low"], rows["high"], label=label)


def _stacked(sweep: Sweep, name: str = "setting") -> pd.DataFrame:
    rows = pd.concat(
        {x: each.curve.droplevel("participants") for x, each in sweep.items()}, names=[name]
    )
    return rows.swaplevel().loc[list(METHODS)]


def _simulated(power: Power) -> str:
    return f"Each setting has {power.runs:,} simulated studies, and the bands are 95% Monte Carlo intervals."


def _failures(*powers: Power) -> list[str]:
    failed = max(round(each.summary()["failed"].max() * each.runs) for each in powers)
    message = (
        f"In up to {failed:,} studies a setting, answers were all alike and an analysis failed."
    )
    return [f"{message} Those count as finding nothing."] if failed else []


class PowerByRecall(View):
    """`Power` by the recall that a schedule holds."""

    def __init__(self) -> None:
        label = "Recall that the schedule holds"
        self.p = Plot(
            "Mean p-value (Fig. 12)",
            recall_axis(label),
            Axis("Mean p-value (log scale)", high=1, log=True),
        )
        self.power = Plot(
            "Power", recall_axis(label), Axis("Studies with p < 0.05", 0, 1, unit="%")
        )

    def draw(self, result: Sweep) -> None:
        table = _stacked(result)
        for method in METHODS:
            self.p.line(list(result), table.loc[method, "mean_p"], method)
            _draw_power(self.power, list(result), table.loc[method], method)

    def sentence(self, result: Sweep) -> str:
        fisher, last = _stacked(result).loc["Fisher"], max(result)
        best = fisher["mean_p"].idxmin()
        return (
            f"In this sample, Fisher's mean p-value is least with recall held at {best:.0%}, where its power "
            f"is {percent(fisher['power'][best])}. At {last:.0%} recall the power is "
            f"{percent(fisher['power'][last])}. {_simulated(result[best])}"
        )

    def table(self, result: Sweep) -> Any:
        return _stacked(result, "recall")

    def notes(self, result: Sweep) -> list[str]:
        return _failures(*result.values())


class FalsePositives(View):
    """`Power` for identical techniques, by the SD between people."""

    def __init__(self) -> None:
        spread, alarms = (
            Axis("SD of log₁₀ α between people", 0, 0.5),
            Axis("Studies with p < 0.05", 0, 0.7, "%"),
        )
        self.plot = Plot("False positives between identical techniques", spread, alarms)

    def draw(self, result: Sweep) -> None:
        table = _stacked(result)
        self.plot.rule(y=0.05)
        for method in METHODS:
            _draw_power(self.plot, list(result), table.loc[method], method)

    def sentence(self, result: Sweep) -> str:
        def shares(spread: float) -> str:
            return ", ".join(
                f"{name} {p:.0%}" for name, p in result[spread].summary()["power"].items()
            )

        least, most = min(result), max(result)
        return (
            f"Each should be 5%, the dashed line. At an SD of {least:g}: {shares(least)}. "
            f"At {most:g}: {shares(most)}. {_simulated(result[most])}"
        )

    def table(self, result: Sweep) -> Any:
        return _stacked(result, "SD")[["power", "low", "high", "failed"]].rename(
            columns={"power": "p < 0.05"}
        )

    def notes(self, result: Sweep) -> list[str]:
        return _failures(*result.values())


class PowerCurves(View):
    """One `Power`, method by method."""

    def __init__(self) -> None:
        self.plot = _power_plot("Power, by analysis")

    def draw(self, result: Power) -> None:
        self.plot.rule(y=result.target)
        for method in METHODS:
            _draw_power(self.plot, result.sizes, result.curve.loc[method], method)

    def sentence(self, result: Power) -> str:
        return result.headline()

    def table(self, result: Power) -> Any:
        return result.summary()

    def notes(self, result: Power) -> list[str]:
        return result.notes() + _failures(result)


class Sentence(View):
    """A sentence, then any cautions."""

    def sentence(self, result: list[str]) -> str:
        return result[0]

    def notes(self, result: list[str]) -> list[str]:
        return result[1:]


class PlanAndTypical(View):
    def __init__(self) -> None:
        self.recall = Plot(
            "Predicted recall", "Block of tests", recall_axis("Recall of the median participant")
        )
        self.ellipses = Plot("Expected 95% ellipses", "", "")
        self.power = _power_plot("Power")
        self.times = Plot(
            "When your trials come", Axis("Time since the start", 0, unit="s"), "Item", 200, 800
        )

    def draw(self, result: Forecast) -> None:
        for color, (label, outlook) in enumerate(result.outlooks.items()):
            for (name, part), dash in zip(
                outlook.estimates.items(), ("solid", "dashed"), strict=True
            ):
                self.recall.line([np.nan], [np.nan], name, INK, dash=dash)
                self.recall.line(
                    outlook.recall.index, outlook.recall[name], label, color, dash=dash
                )
                self.recall.dots(outlook.recall.index, outlook.recall[name], label, color, size=4)
                pair = list(dict.fromkeys([*part.model.varying, *part.model.names]))[:2]
                x, y = part.ellipse(pair)
                self.ellipses.line(x, y, label, color, dash=dash)
            _draw_power(self.power, outlook.power.sizes, outlook.power.curve.loc["compare"], label)
        self.ellipses.x.label, self.ellipses.y.label = (part.model[name].label for name in pair)
        self.power.rule(x=result.plan.participants, y=outlook.power.target)
        schedule = result.plan.schedule
        self.times.segments(
            schedule.time, schedule.item + 0.6, schedule.time, schedule.item + 1.4, width=2
        )

    def html(self, result: Forecast) -> str:
        plan, gap = result.plan, np.ptp(result.outlooks["Your schedule"].recall.mean().to_numpy())
        people = f"{plan.participants * (1 if plan.within else 2):,} participants in all"
        return (
            f"<p><b>{people}, for a power of {percent(plan.power or 0)}.</b> That rests on the guesses under "
            f"<i>Memory</i>, by which the techniques are {100 * gap:.1f} points of recall apart.</p>"
            "<details><summary>The paragraph for your preregistration</summary>"
            f"<p>{escape(plan.preregistration())}</p></details>"
        )

    def sentence(self, result: Forecast) -> str:
        yours, typical = result.outlooks.values()
        first, second = (
            f"{recall:.0%} with {name}" for name, recall in yours.recall.mean().items()
        )
        return (
            f"Your schedule lasts {duration(yours.schedule.duration)}. Recall averages {first} and {second}, "
            f"and is {yours.lowest_recall:.0%} at its lowest. {yours.power.headline()} On the typical "
            f"two-day schedule it takes {typical.power.takes('compare')}."
        )

    def notes(self, result: Forecast) -> list[str]:
        power = result.outlooks["Your schedule"].power
        short = power.power < power.target - 0.005
        advice = "This plan falls short of the power you asked for. Optimize it, or add items or participants."
        return [*result.cautions, *[advice] * short, *_failures(power)]

    def table(self, result: Forecast) -> Any:
        count = result.plan.participants
        return pd.concat(
            {name: each.power.summary(count) for name, each in result.outlooks.items()},
            names=["schedule"],
        )
