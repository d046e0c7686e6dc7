"""The views of the page Plan your study."""

from html import escape

import numpy as np
import pandas as pd

from rbitlab.inference.results import Estimates
from rbitlab.planning.assumptions import percent
from rbitlab.planning.forecast import Forecast
from rbitlab.planning.preregistration import time_for_each_person
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.power import draw_curve, failure_notes, power_plot
from rbitlab.plots.style import GREY, INK
from rbitlab.plots.view import View
from rbitlab.text import Paragraph, Table, listed

_DASHES = ("solid", "dashed", "dotted", "dotdash")  # by technique
_LESS_POWER = 0.1  # under a rival, that is worth a note


class Sentence(View):
    """Shows a list of strings: a sentence, and then any cautions."""

    def sentence(self, result: list[str]) -> str:
        return result[0]

    def notes(self, result: list[str]) -> list[str]:
        return result[1:]


def _by_model(result: Forecast) -> pd.DataFrame:
    power = result.power
    rows = {}
    for name, own in {result.plan.model: power, **power.rivals}.items():
        rows[name] = {
            "Mean recall": " / ".join(f"{recall:.0%}" for recall in own.recall),
            "Lowest": f"{result.recall[name]['recall'].min():.0%}",
            "Power": percent(own.summary(power.participants)["power"]["compare"]),
            "Needs": own.takes("compare"),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("Model").reset_index()


def _answer(result: Forecast) -> str:
    plan, power = result.plan, result.power
    if plan.solved and not power.needed["compare"]:
        return power.what_it_takes()
    people = f"{plan.participants_in_all:,} participants in all"
    answer = f"{people}, for a power of {percent(power.power)}."
    return answer if power.has_effect else f"{answer} {power.what_it_takes()}"


def _ellipse_pair(estimates: Estimates) -> list[str]:
    """The two parameters to draw, with those that differ between people first."""
    return list(dict.fromkeys([*estimates.model.varying, *estimates.model.names]))[:2]


def _why_the_ellipses_are_wide(result: Forecast) -> str:
    """Empty unless an interval would be wider than the parameter's whole slider."""
    estimates = next(iter(result.estimates.values()))
    model = estimates.model
    widths = dict(zip(model.names, 4 * np.sqrt(np.diag(estimates.x_covariance)), strict=True))
    pair = _ellipse_pair(estimates)
    unknown = [model[name].label for name in pair if widths[name] > model[name].width]
    if not unknown:
        return ""
    return (
        f"The ellipses are wide because this plan can barely estimate {listed(unknown)}. "
        "Comparing recall does not need that, and more varied delays would help."
    )


class Prospects(View):
    """What to expect of a plan under each model, beside the typical two-day schedule."""

    def __init__(self) -> None:
        recall = recall_axis("Recall of the median participant")
        time = Axis("Time since the start", 0, unit="s")
        self.recall = Plot("Predicted recall", "Block of tests", recall)
        self.power = power_plot("Power")
        self.ellipses = Plot("Expected 95% ellipses", "", "")
        self.times = Plot("When your trials come", time, "Item", height=200, width=800)

    def draw(self, result: Forecast) -> None:
        plan, power = result.plan, result.power
        dashes = dict(zip(plan.conditions, _DASHES, strict=False))
        for color, (model, tests) in enumerate(result.recall.items()):
            for technique, own in tests.groupby("technique", sort=False):
                recall = own.groupby("block")["recall"].mean()
                self.recall.line(recall.index, recall, "", color, dash=dashes[technique])
                if model == plan.model:
                    self.recall.dots(recall.index, recall, "", color, size=4)
            if model == plan.model:
                draw_curve(self.power, power, "compare", model)
            else:
                rival = power.rivals[model]
                self.power.line(rival.sizes, rival.curve.loc["compare", "power"], model, color)
        if result.typical:
            curve = result.typical.curve.loc["compare", "power"]
            self.power.line(result.typical.sizes, curve, "Two days", GREY, dash="dotted")
        self.power.rule(x=plan.participants, y=power.target)

        for technique, estimates in result.estimates.items():
            # A line of no length puts the technique's dash in the legend.
            self.recall.line([np.nan], [np.nan], technique, INK, dash=dashes[technique])
            fitted, pair = estimates.model, _ellipse_pair(estimates)
            x, y = estimates.ellipse(pair)
            self.ellipses.line(x, y, technique, INK, dash=dashes[technique])
            self.ellipses.x.label, self.ellipses.y.label = (fitted[name].label for name in pair)
        row = plan.schedule.item + 1
        self.times.segments(plan.schedule.time, row - 0.4, plan.schedule.time, row + 0.4, width=2)

    def html(self, result: Forecast) -> str:
        plan = result.plan
        first, *others = plan.conditions
        leads = listed(
            f"{name} is {abs(points):.1f} points {'below' if points < 0 else 'above'} {first}"
            for name, points in zip(others, result.power.points, strict=True)
        )
        basis = plan.source or "your own guesses, under Memory"
        rough = "" if result.finished else " Still refining."
        return (
            f"<p><b>{escape(_answer(result))}</b> Each gives {time_for_each_person(plan)}. "
            f"{escape(f'In recall, {leads}. That rests on {basis}.')}{rough}</p>"
            "<details><summary>Recall and power under each model</summary>"
            f'<div class="rb-table">{Table(_by_model(result)).html()}</div></details>'
            "<details><summary>The paragraph for your preregistration</summary>"
            f"{Paragraph(plan.preregistration()).html()}</details>"
        )

    def sentence(self, result: Forecast) -> str:
        plan, power = result.plan, result.power
        recall = listed(
            f"{own:.0%} with {name}"
            for name, own in zip(plan.conditions, power.recall, strict=True)
        )
        lowest = min(tests["recall"].min() for tests in result.recall.values())
        sentences = [
            f"Recall averages {recall}. The median participant's is {lowest:.0%} at its lowest.",
            power.headline() if power.needed["compare"] or not plan.solved else "",
        ]
        if result.typical and power.has_effect:
            takes = result.typical.takes("compare")
            sentences.append(
                f"On the typical schedule, of ten blocks over two days, it takes {takes}."
            )
        sentences.append(_why_the_ellipses_are_wide(result))
        return " ".join(filter(None, sentences))

    def notes(self, result: Forecast) -> list[str]:
        power = result.power
        notes = list(result.cautions)
        # Short even after rounding to a whole percentage.
        if power.given and power.has_effect and power.power < power.target - 0.005:
            advice = result.remedy or "Optimize it, or add items or participants."
            notes.append(f"This plan falls short of the power you asked for. {advice}")
        for name, rival in power.rivals.items():
            own = rival.summary(power.participants)["power"]["compare"]
            if own < min(power.power, power.target) - _LESS_POWER:
                notes.append(
                    f"Under {name} the power is only {percent(own)}. To be safe there too takes "
                    f"{rival.takes('compare')} for each technique."
                )
        return notes + failure_notes(power)

    def table(self, result: Forecast) -> pd.DataFrame:
        power = result.power
        results = {result.plan.model: power, **power.rivals}
        if result.typical:
            results[f"{result.plan.model}, two days"] = result.typical
        tables = {name: own.summary(power.participants) for name, own in results.items()}
        return pd.concat(tables, names=["model"])
