"""Predictions of accuracy and response time, and Bayes factors as the priors change."""

import numpy as np
import pandas as pd

from rbitlab.inference.bayes.bayes_factors import CLEAR
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import Result, View

_KINDS = {"marginal": "All trials", "held_out": "Day 3 alone"}
_WORDS = {"rt": "time (s)", "rmsd": "RMSD", "low": "from", "high": "to"}


def _measures(slowest: float = 6.3) -> dict[str, Axis]:
    return {"recall": recall_axis("Recall"), "rt": Axis("Response time (s)", 0, slowest)}


def _side_by_side(tables: dict[str, pd.DataFrame], names: list[str]) -> pd.DataFrame:
    table = pd.concat(tables, names=names)
    return table.rename(
        columns=lambda name: " ".join(_WORDS.get(word, word) for word in name.split("_"))
    )


class LearningCurves(View):
    """Draws `Posterior.predict` by presentation, for each of some named fits. The last two are day 3."""

    def __init__(self) -> None:
        titles = ["Accuracy", "Speed"]
        self.panels = [
            Plot(title, Axis("Presentation", 1, 23), axis)
            for title, axis in zip(titles, _measures(5).values(), strict=True)
        ]

    def draw(self, result: dict[str, pd.DataFrame]) -> None:
        for plot, measure in zip(self.panels, _measures(), strict=True):
            for color, (name, table) in enumerate(result.items()):
                if measure in table:
                    plot.band(
                        table.index, table[f"{measure}_low"], table[f"{measure}_high"], color=color
                    )
                    plot.line(table.index, table[measure], name, color)
            plot.dots(table.index, table[f"{measure}_observed"], "Observed", INK, size=6)
            plot.rule(x=20.5)
            plot.text(20.2, 0.06 * (plot.y.high or 1), "Day 3 →", align="right")

    def sentence(self, result: dict[str, pd.DataFrame]) -> str:
        *_, joint = result.values()
        parts = [
            f"{table['recall_low'].iloc[-2]:.0%} to {table['recall_high'].iloc[-2]:.0%} from {name.lower()}"
            for name, table in result.items()
        ]
        return (
            f"The learner got {joint['recall_observed'].mean():.0%} right, while the fitted time ranges from "
            f"{joint['rt'].min():.1f} to {joint['rt'].max():.1f} s. At the first test of day 3, "
            f"predicted recall is {', and '.join(parts)}."
        )

    def table(self, result: dict[str, pd.DataFrame]) -> pd.DataFrame:
        return _side_by_side(result, ["fitted to", "presentation"])


class DayThree(View):
    """Draws `Posterior.predict` and `agreement` by schedule, for each of some named models."""

    def __init__(self) -> None:
        self.panels = [
            Plot(title, axis, Axis(""), height=500, width=330)
            for title, axis in zip(
                ["Accuracy on day 3", "Speed on day 3"], _measures().values(), strict=True
            )
        ]

    def draw(self, result: dict[str, pd.DataFrame]) -> None:
        for plot, measure in zip(self.panels, _measures(), strict=True):
            for offset, (name, table) in zip((0.18, -0.18), result.items(), strict=True):
                rows = np.arange(len(table))[::-1]
                at = rows + offset
                plot.dots(table[measure], at, name, size=6)
                plot.segments(table[f"{measure}_low"], at, table[f"{measure}_high"], at, label=name)
            plot.dots(table[f"{measure}_observed"], rows, "Observed", INK, marker="x", size=9)
            plot.y.categories(table.index[::-1])

    def sentence(self, result: dict[str, pd.DataFrame]) -> str:
        parts = []
        for name, table in result.items():
            recall, rt = (
                np.sqrt(((table[m] - table[f"{m}_observed"]) ** 2).mean()) for m in _measures()
            )
            held = table["rt_observed"].between(table["rt_low"], table["rt_high"]).sum()
            parts.append(
                f"{name} misses the schedules' means by {100 * recall:.0f} points and {rt:.2f} s (RMSD), and "
                f"its HDIs hold {held} of the {len(table)} mean times."
            )
        return " ".join(parts)

    def table(self, result: dict[str, pd.DataFrame]) -> pd.DataFrame:
        return _side_by_side(result, ["model", "schedule"])


def _support(log_bf: float, names: list[str]) -> str:
    side = names[int(log_bf < 0)] if abs(log_bf) > CLEAR else "neither model"
    return f"{side} (ln BF = {log_bf:+.1f})"


class PriorSensitivity(View):
    """Draws a `BayesFactor` under "factor", at the pair of prior widths under "widths"."""

    def __init__(self) -> None:
        self.panels = [
            Plot(
                title,
                Axis("Width of the first model's priors", 0.42, 4.8, log=True),
                "ln Bayes factor",
            )
            for title in _KINDS.values()
        ]

    def draw(self, result: Result) -> None:
        factor, (first, second) = result["factor"], result["widths"]
        one, other = (model.name for model in factor.models)
        curves = {
            w: pd.DataFrame([factor.at(own, w) for own in factor.widths]) for w in factor.widths
        }
        for plot, (kind, title) in zip(self.panels, _KINDS.items(), strict=True):
            plot.title, plot.x.label = f"{title}: above 0 favours {one}", f"Width of {one}'s priors"
            plot.x.categories((f"×{width:g}" for width in factor.widths), factor.widths)
            plot.rule(y=0)
            for width, curve in curves.items():
                label = f"{other} ×{second:g}" if width == second else ""
                plot.line(factor.widths, curve[kind], label, 0, alpha=1.0 if label else 0.2)
            plot.dots(first, factor.at(first, second)[kind], "Your choice", 1, size=12)

    def sentence(self, result: Result) -> str:
        factor = result["factor"]
        names, now = [model.name for model in factor.models], factor.at(*result["widths"])
        low, high = factor.reach()
        return (
            f"All trials favour {_support(now['marginal'], names)}, and day 3 alone favours "
            f"{_support(now['held_out'], names)}, with a Monte Carlo error of about "
            f"{now['held_out_error']:.1f}. Across all these priors, ln BF for all trials runs from "
            f"{low:+.0f} to {high:+.0f}."
        )

    def table(self, result: Result) -> pd.DataFrame:
        factor = result["factor"]
        rows = {
            (one, other): factor.at(one, other) for one in factor.widths for other in factor.widths
        }
        table = pd.DataFrame(rows).T.rename_axis([f"{model.name} width" for model in factor.models])
        return table.set_axis(["all trials", "its error", "day 3 alone", "its own error"], axis=1)

    def notes(self, result: Result) -> list[str]:
        shown = tuple(f"At width {width:g}:" for width in result["widths"])
        return [problem for problem in result["factor"].problems if problem.startswith(shown)]
