"""Lesson 9: predictions of accuracy and response time, and Bayes factors as the priors change."""

from typing import TypedDict

import numpy as np
import pandas as pd

from rbitlab.inference.bayes.bayes_factors import CLEAR, BayesFactor
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, INK, RED
from rbitlab.plots.view import View

# Tables from `Posterior.predict`, by the name of a fit. For each measure that the fit predicts,
# they have a column of its name, and others that add "_low", "_high" and "_observed" to it.
Predictions = dict[str, pd.DataFrame]

_MEASURES = ("recall", "rt")
_FACTOR_TITLES = {"marginal": "All trials", "held_out": "Day 3 alone"}
_COLUMN_WORDS = {"rt": "time (s)", "rmsd": "RMSD", "low": "from", "high": "to"}
_BEFORE_DAY_THREE = 20  # presentations


def _one_table(tables: Predictions, index_names: list[str]) -> pd.DataFrame:
    def in_words(column: str) -> str:
        return " ".join(_COLUMN_WORDS.get(word, word) for word in column.split("_"))

    return pd.concat(tables, names=index_names).rename(columns=in_words)


class LearningCurves(View):
    """One learner's accuracy and speed. Draws `Predictions` by presentation, the joint fit last.

    The last two presentations are those of day 3.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> recall = {"recall_low": [0.6, 0.8], "recall_high": [0.9, 1], "recall_observed": [1, 1]}
    >>> plots.LearningCurves().sentence({"Both": pd.DataFrame(recall | {"rt": [2.5, 1.5]})})
    'The learner got 100% right, while the fitted time ranges from 1.5 to 2.5 s. ...'
    """

    def __init__(self) -> None:
        self.panels = [
            Plot("Accuracy", Axis("Presentation", 1, 23), recall_axis("Recall")),
            Plot("Speed", Axis("Presentation", 1, 23), Axis("Response time (s)", 0, 5)),
        ]

    def draw(self, result: Predictions) -> None:
        *_, joint = result.values()
        for plot, measure in zip(self.panels, _MEASURES, strict=True):
            for color, (name, table) in enumerate(result.items()):
                if measure in table:
                    low, high = table[f"{measure}_low"], table[f"{measure}_high"]
                    plot.band(table.index, low, high, color=color)
                    plot.line(table.index, table[measure], name, color)
            plot.dots(joint.index, joint[f"{measure}_observed"], "Observed", INK, size=6)
            plot.rule(x=_BEFORE_DAY_THREE + 0.5)
            near_the_bottom = 0.06 * (plot.y.high or 1)
            plot.text(_BEFORE_DAY_THREE + 0.2, near_the_bottom, "Day 3 →", align="right")

    def sentence(self, result: Predictions) -> str:
        *_, joint = result.values()
        intervals = []
        for name, table in result.items():
            low, high = table[["recall_low", "recall_high"]].iloc[-2]
            intervals.append(f"{low:.0%} to {high:.0%} from {name.lower()}")
        return (
            f"The learner got {joint['recall_observed'].mean():.0%} right, while the fitted time "
            f"ranges from {joint['rt'].min():.1f} to {joint['rt'].max():.1f} s. At the first test "
            f"of day 3, predicted recall is {', and '.join(intervals)}."
        )

    def table(self, result: Predictions) -> pd.DataFrame:
        return _one_table(result, ["fitted to", "presentation"])


def _rmsd(table: pd.DataFrame, measure: str) -> float:
    return np.sqrt(((table[measure] - table[f"{measure}_observed"]) ** 2).mean())


class DayThree(View):
    """Two models' predictions of day 3, against what happened. Draws `Predictions` by schedule.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> recall = {"recall": [0.8], "recall_observed": [0.7]}
    >>> times = {"rt": [2.0], "rt_low": [1.5], "rt_high": [2.5], "rt_observed": [2.2]}
    >>> plots.DayThree().sentence({"PPE": pd.DataFrame(recall | times)})
    "PPE misses the schedules' means by 10 points and 0.20 s (RMSD), and its HDIs hold 1 of ..."
    """

    def __init__(self) -> None:
        time = Axis("Response time (s)", 0, 6.3)
        self.panels = [
            Plot("Accuracy on day 3", recall_axis("Recall"), "", height=500, width=330),
            Plot("Speed on day 3", time, "", height=500, width=330),
        ]

    def draw(self, result: Predictions) -> None:
        *_, last = result.values()
        rows = np.arange(len(last))[::-1]  # the first schedule at the top
        for plot, measure in zip(self.panels, _MEASURES, strict=True):
            for dodge, (name, table) in zip((0.18, -0.18), result.items(), strict=True):
                y = rows + dodge
                plot.dots(table[measure], y, name, size=6)
                plot.segments(table[f"{measure}_low"], y, table[f"{measure}_high"], y, label=name)
            plot.dots(last[f"{measure}_observed"], rows, "Observed", INK, marker="x", size=9)
            plot.y.categories(last.index[::-1])

    def sentence(self, result: Predictions) -> str:
        sentences = []
        for name, table in result.items():
            held = table["rt_observed"].between(table["rt_low"], table["rt_high"]).sum()
            sentences.append(
                f"{name} misses the schedules' means by {100 * _rmsd(table, 'recall'):.0f} points "
                f"and {_rmsd(table, 'rt'):.2f} s (RMSD), and its HDIs hold {held} of the "
                f"{len(table)} mean times."
            )
        return " ".join(sentences)

    def table(self, result: Predictions) -> pd.DataFrame:
        return _one_table(result, ["model", "schedule"])


class ChosenPriors(TypedDict):
    factor: BayesFactor
    widths: tuple[float, float]  # of each model's priors: two of the factor's own widths


def _favoured(log_factor: float, factor: BayesFactor) -> str:
    first, second = factor.models
    if log_factor > CLEAR:
        side = first.name
    elif log_factor < -CLEAR:
        side = second.name
    else:
        side = "neither model"
    return f"{side} (ln BF = {log_factor:+.1f})"


class PriorSensitivity(View):
    """A Bayes factor at every width of the two models' priors. Draws `ChosenPriors`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(6, gap=100, items=10)
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
    >>> factor = rb.bayes_factor(rb.EF, rb.Weibull, trials, held_out=trials.block == 5, rng=1)
    >>> plots.PriorSensitivity().sentence({"factor": factor, "widths": (1, 1)})
    'All trials favour ... Across all these priors, ln BF for all trials runs from ...'
    """

    def __init__(self) -> None:
        self.panels = [
            Plot(title, Axis("", 0.42, 4.8, log=True), "ln Bayes factor")
            for title in _FACTOR_TITLES.values()
        ]

    def draw(self, result: ChosenPriors) -> None:
        factor = result["factor"]
        first, second = (model.name for model in factor.models)
        first_width, second_width = result["widths"]
        # One curve for each width of the second model's priors, over those of the first's.
        curves = {
            width: pd.DataFrame([factor.at(along, width) for along in factor.widths])
            for width in factor.widths
        }
        chosen = factor.at(first_width, second_width)
        for plot, (kind, title) in zip(self.panels, _FACTOR_TITLES.items(), strict=True):
            plot.title = f"{title}: above 0 favours {first}"
            plot.x.label = f"Width of {first}'s priors"
            plot.x.categories((f"×{width:g}" for width in factor.widths), at=factor.widths)
            plot.rule(y=0)
            for width, curve in curves.items():
                if width == second_width:
                    plot.line(factor.widths, curve[kind], f"{second} ×{width:g}", BLUE)
                else:
                    plot.line(factor.widths, curve[kind], color=BLUE, alpha=0.2)
            plot.dots(first_width, chosen[kind], "Your choice", RED, size=12)

    def sentence(self, result: ChosenPriors) -> str:
        factor = result["factor"]
        chosen = factor.at(*result["widths"])
        low, high = factor.reach()
        return (
            f"All trials favour {_favoured(chosen['marginal'], factor)}, and day 3 alone favours "
            f"{_favoured(chosen['held_out'], factor)}, with a Monte Carlo error of about "
            f"{chosen['held_out_error']:.1f}. Across all these priors, ln BF for all trials runs "
            f"from {low:+.0f} to {high:+.0f}."
        )

    def table(self, result: ChosenPriors) -> pd.DataFrame:
        factor = result["factor"]
        rows = {
            (first, second): factor.at(first, second)
            for first in factor.widths
            for second in factor.widths
        }
        table = pd.DataFrame(rows).T.rename_axis([f"{model.name} width" for model in factor.models])
        return table.set_axis(["all trials", "its error", "day 3 alone", "its own error"], axis=1)

    def notes(self, result: ChosenPriors) -> list[str]:
        shown = tuple(f"At width {width:g}:" for width in result["widths"])
        return [problem for problem in result["factor"].problems if problem.startswith(shown)]
