"""The views of the page Plan your study."""

from html import escape

import numpy as np
import pandas as pd

from rbitlab.planning.forecast import Forecast
from rbitlab.planning.plan import percent
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.power import draw_power, failure_notes, power_plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import View
from rbitlab.text import duration

_DASHES = ("solid", "dashed")  # for the first technique and the second


class Sentence(View):
    """Shows a list of strings: a sentence, and then any cautions."""

    def sentence(self, result: list[str]) -> str:
        return result[0]

    def notes(self, result: list[str]) -> list[str]:
        return result[1:]


class PlanAndTypical(View):
    """What to expect of a plan, beside what the typical two-day schedule would give."""

    def __init__(self) -> None:
        recall = recall_axis("Recall of the median participant")
        time = Axis("Time since the start", 0, unit="s")
        self.recall = Plot("Predicted recall", "Block of tests", recall)
        self.ellipses = Plot("Expected 95% ellipses", "", "")
        self.power = power_plot("Power")
        self.times = Plot("When your trials come", time, "Item", height=200, width=800)

    def draw(self, result: Forecast) -> None:
        for color, (label, outlook) in enumerate(result.outlooks.items()):
            for (technique, estimates), dash in zip(
                outlook.estimates.items(), _DASHES, strict=True
            ):
                # A line of no length puts the technique's dash in the legend.
                self.recall.line([np.nan], [np.nan], technique, INK, dash=dash)
                recall = outlook.recall[technique]
                self.recall.line(recall.index, recall, label, color, dash=dash)
                self.recall.dots(recall.index, recall, label, color, size=4)

                model = estimates.model
                pair = list(dict.fromkeys([*model.varying, *model.names]))[:2]
                x, y = estimates.ellipse(pair)
                self.ellipses.line(x, y, label, color, dash=dash)
                self.ellipses.x.label, self.ellipses.y.label = (model[name].label for name in pair)
            draw_power(self.power, outlook.power.sizes, outlook.power.curve.loc["compare"], label)
        self.power.rule(x=result.plan.participants, y=outlook.power.target)
        schedule = result.plan.schedule
        row = schedule.item + 1
        self.times.segments(schedule.time, row - 0.4, schedule.time, row + 0.4, width=2)

    def html(self, result: Forecast) -> str:
        plan = result.plan
        gap = np.ptp(result.outlooks["Your schedule"].recall.mean().to_numpy())
        people = plan.participants if plan.within else 2 * plan.participants
        return (
            f"<p><b>{people:,} participants in all, for a power of {percent(plan.power or 0)}.</b> "
            "That rests on the guesses under <i>Memory</i>, by which the techniques are "
            f"{100 * gap:.1f} points of recall apart.</p>"
            "<details><summary>The paragraph for your preregistration</summary>"
            f"<p>{escape(plan.preregistration())}</p></details>"
        )

    def sentence(self, result: Forecast) -> str:
        yours, typical = result.outlooks.values()
        first, second = (
            f"{recall:.0%} with {name}" for name, recall in yours.recall.mean().items()
        )
        return (
            f"Your schedule lasts {duration(yours.schedule.duration)}. Recall averages {first} "
            f"and {second}, and is {yours.lowest_recall:.0%} at its lowest. "
            f"{yours.power.headline()} On the typical two-day schedule it takes "
            f"{typical.power.takes('compare')}."
        )

    def notes(self, result: Forecast) -> list[str]:
        power = result.outlooks["Your schedule"].power
        notes = list(result.cautions)
        if power.power < power.target - 0.005:  # short even after rounding to a whole percentage
            notes.append(
                "This plan falls short of the power you asked for. Optimize it, or add items or "
                "participants."
            )
        return notes + failure_notes(power)

    def table(self, result: Forecast) -> pd.DataFrame:
        count = result.plan.participants
        tables = {name: outlook.power.summary(count) for name, outlook in result.outlooks.items()}
        return pd.concat(tables, names=["schedule"])
