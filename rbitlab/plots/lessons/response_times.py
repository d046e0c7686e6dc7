"""Lesson 9: a prior and its posteriors, predictions of a later day, and Bayes factors."""

from typing import TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.inference.bayes.bayes_factors import CLEAR, BayesFactor
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, RED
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


class Beliefs(TypedDict):
    correct: Array  # the answers seen so far
    seconds: Array  # their response times
    tests: int  # in the whole session
    decays: Array  # a grid
    mastered: Array  # whether each of the decays counts as mastery
    truth: float
    beliefs: dict[str, Array]  # the prior and then the posteriors, as probabilities on the grid


class PriorToPosterior(View):
    """A learner's answers, and what they make of a prior for the decay. Draws `Beliefs`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> result = {"correct": np.array([1, 1]), "mastered": np.array([True, False])}
    >>> result["beliefs"] = {"Prior": np.array([0.5, 0.5]), "From speed": np.array([0.9, 0.1])}
    >>> plots.PriorToPosterior().sentence(result)
    'The learner got 2 of 2 right. The probability of mastery was 50% ... It is now 90% from speed.'
    """

    def __init__(self) -> None:
        self.answers = Plot("The learner's answers", "Test", Axis("Response time (s)", 0, None))
        self.beliefs = Plot("Which decay is plausible?", "Decay", Axis("Plausibility", 0, None))

    def draw(self, result: Beliefs) -> None:
        self.answers.x.categories(range(1, result["tests"] + 1))
        self.answers.y.high = max(5, 1.1 * result["seconds"].max(initial=0))
        self.answers.rule(y=0)  # keeps the plot in its place before the first answer
        for label, outcome, marker in (("Right", 1, "circle"), ("Wrong", 0, "x")):
            tests = np.flatnonzero(result["correct"] == outcome)
            self.answers.dots(tests, result["seconds"][tests], label, INK, 9, marker=marker)

        decays = result["decays"]
        plot = self.beliefs
        plot.x.low, plot.x.high = decays[[0, -1]]
        # In multiples of a flat prior, which then has a height of 1.
        heights = {name: belief * len(decays) for name, belief in result["beliefs"].items()}
        plot.y.high = top = max(6, 1.15 * max(height.max() for height in heights.values()))
        zone = decays[result["mastered"]]
        plot.band(zone, 0, top, color=GREEN, alpha=0.12)
        plot.text(zone[0] + 0.003, 0.95 * top, "Mastery", align="left")
        for color, (name, height) in zip((GREY, RED, BLUE), heights.items(), strict=False):
            plot.line(decays, height, name, color, width=5 if color == GREY else 2.2)
        plot.rule(x=result["truth"], label="True decay", color=INK)

    def sentence(self, result: Beliefs) -> str:
        (_, before), *after = _chances_of_mastery(result).items()
        correct = result["correct"]
        if not len(correct):
            return (
                "With no answers, each posterior equals the prior. The probability of mastery is "
                f"{before:.0%}."
            )
        now = ", and ".join(f"{_probability(chance)} {name.lower()}" for name, chance in after)
        return (
            f"The learner got {correct.sum():.0f} of {len(correct)} right. The probability of "
            f"mastery was {before:.0%} under the prior. It is now {now}."
        )

    def table(self, result: Beliefs) -> dict[str, list[str] | list[float]]:
        chances = _chances_of_mastery(result)
        return {
            "belief": list(chances),
            "mean decay": [
                float(belief @ result["decays"]) for belief in result["beliefs"].values()
            ],
            "probability of mastery": list(chances.values()),
        }


def _chances_of_mastery(result: Beliefs) -> dict[str, float]:
    return {name: belief[result["mastered"]].sum() for name, belief in result["beliefs"].items()}


def _probability(chance: float) -> str:
    """As a percentage, but never rounded to a certainty."""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"{chance:.0%}"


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
            # The same colours as the posteriors of the lesson's first panel.
            for color, (name, table) in zip((RED, BLUE), result.items(), strict=False):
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
    """Two models' predictions of day 3, with a dot for each schedule. Draws `Predictions`.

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
        predicted = Axis("Predicted mean time (s)", 0, 6.3)
        observed = Axis("Observed mean time (s)", 0, 6.3)
        self.panels = [
            Plot("Accuracy on day 3", recall_axis("Predicted recall"), recall_axis("Observed")),
            Plot("Speed on day 3", predicted, observed),
        ]

    def draw(self, result: Predictions) -> None:
        for plot, measure in zip(self.panels, _MEASURES, strict=True):
            ends = [0, plot.x.high or 1]
            plot.line(ends, ends, color=GREY, dash="dashed", width=1)
            for marker, (name, table) in zip(("circle", "triangle"), result.items(), strict=True):
                tips = [f"{name}: {schedule}" for schedule in table.index]
                observed = table[f"{measure}_observed"]
                plot.dots(table[measure], observed, name, alpha=0.75, marker=marker, tips=tips)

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


class EvidenceByMeasure(View):
    """One Bayes factor for each measure. Draws a dict of `ChosenPriors`, by the measure's name.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(6, gap=100, items=10)
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
    >>> factor = rb.bayes_factor(rb.EF, rb.Weibull, trials, rng=1)
    >>> plots.EvidenceByMeasure().sentence({"Accuracy": {"factor": factor, "widths": (1, 1)}})
    'Judged by accuracy, the data favour ...'
    """

    def __init__(self) -> None:
        self.plot = Plot("", "What the models must predict", "ln Bayes factor", height=280)

    def draw(self, result: dict[str, ChosenPriors]) -> None:
        first, second = (model.name for model in next(iter(result.values()))["factor"].models)
        self.plot.title = f"Above 0 favours {first}, and below 0 {second}"
        self.plot.x.categories(result)
        self.plot.rule(y=0)
        self.plot.bars(range(len(result)), list(map(_log_factor, result.values())), width=0.4)

    def sentence(self, result: dict[str, ChosenPriors]) -> str:
        return " ".join(
            f"Judged by {measure.lower()}, the data favour "
            f"{_favoured(_log_factor(chosen), chosen['factor'])}."
            for measure, chosen in result.items()
        )

    def table(self, result: dict[str, ChosenPriors]) -> dict[str, list[str] | list[float]]:
        return {"judged by": list(result), "ln BF": list(map(_log_factor, result.values()))}


def _log_factor(chosen: ChosenPriors) -> float:
    return chosen["factor"].at(*chosen["widths"])["marginal"]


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
