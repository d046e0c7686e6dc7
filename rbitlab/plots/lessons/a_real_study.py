"""Lesson 13: a log as it was read, a gap with its two answers, and the check of the model."""

from collections.abc import Mapping
from html import escape
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.inference.comparison.adequacy import Adequacy
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.comparison.verdict import CANNOT_TELL
from rbitlab.inference.rates import recall_rates
from rbitlab.logs.study import Study
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.findings import ModelCheck
from rbitlab.plots.plot import Plot
from rbitlab.plots.study import Design, typical_participant
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, RED
from rbitlab.plots.view import View
from rbitlab.text import duration, listed, p_value

# Each step shows other conditions, so their order cannot decide their colours.
_CONDITION_COLORS = {"restudy": BLUE, "quiz": RED, "control": GREEN}
_ITEMS_IN_A_ROUND = 6


class TypicalItems(View):
    """The trials of a typical item in each condition.

    Draws a DataFrame with each trial's `condition`, its `time` since the item's first trial, and
    whether the item was `tested`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> trials = pd.DataFrame({"condition": "quiz", "time": [0, 120], "tested": [False, True]})
    >>> plots.TypicalItems().sentence(trials)
    'The median delay before the final test is 2 min for quiz.'
    """

    colors = _CONDITION_COLORS

    def __init__(self) -> None:
        since = Axis("Time since it was first shown", unit="s")
        self.plot = Plot("The trials of a typical pair", since, "", height=230)

    def draw(self, result: pd.DataFrame) -> None:
        conditions = result.groupby("condition")
        self.plot.x.forget_limits()
        self.plot.y.categories(conditions.groups)
        for tested, label, marker in [(False, "Shown", "square"), (True, "Tested", "circle")]:
            self.plot.dots([], [], label, GREY, marker=marker)  # for the legend
            for row, (condition, trials) in enumerate(conditions):
                times = trials.loc[trials["tested"] == tested, "time"]
                tips = [f"{label} at {duration(time)}" for time in times]
                color, alpha = self.colors.get(str(condition), row), 1.0 if tested else 0.45
                self.plot.dots(times, row, "", color, 12, alpha, marker, tips)

    def sentence(self, result: pd.DataFrame) -> str:
        delays = listed(
            f"{duration(trials['time'].diff().iloc[-1])} for {condition}"
            for condition, trials in result.groupby("condition")
        )
        return f"The median delay before the final test is {delays}."

    def table(self, result: pd.DataFrame) -> pd.DataFrame:
        return result[["condition", "tested", "time"]].rename(columns={"time": "time (s)"})


class Account(TypedDict):
    study: Study
    facts: Mapping[str, str]  # by label, as in the report's "study as understood"


class LogAsRead(Design):
    """What a log was taken to say, in facts and in figures. Draws an `Account`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> from rbitlab.logs.study import Study
    >>> study = Study.read([("p1.csv", b"item,time_s,correct\\ncat,0,\\ncat,60,1")])
    >>> plots.LogAsRead().sentence({"study": study, "facts": {}})
    'Read 2 trials of 1 participant...'
    """

    colors = _CONDITION_COLORS
    mark_size = 11

    def draw(self, result: Any) -> None:
        super().draw(result["study"])

    def _draw_timeline(self, trials: pd.DataFrame, conditions: list[str]) -> None:
        own = typical_participant(trials)
        first_round = own["item"].unique()[:_ITEMS_IN_A_ROUND]
        super()._draw_timeline(own[own["item"].isin(first_round)], conditions)
        self.timeline.title = "One person's first round"

    def html(self, result: Account) -> str:
        return "".join(
            f'<div style="margin: 2px 0"><b>{escape(label)}:</b> {escape(fact)}</div>'
            for label, fact in result["facts"].items()
        )

    def sentence(self, result: Account) -> str:
        return (
            f"{result['study'].reading.headline()} In the first plot, each row is one item of one "
            "person, in the colour of its condition. The second shows, for each condition, what "
            "share of the tests came within a given delay."
        )


def _gap(answers: pd.DataFrame, first: str) -> pd.Series:
    """The one pair's answer, with `first` minus the other condition in points."""
    answer = answers.iloc[0].copy()
    sign = 100 if answers.index[0][0] == first else -100
    answer["advantage"] *= sign
    answer[["low", "high"]] = sorted(sign * answer[["low", "high"]])
    return answer


def _in_words(answer: pd.Series) -> str:
    return (
        f"{answer['advantage']:z.1f} points (95% interval {answer['low']:z.1f} to "
        f"{answer['high']:z.1f}, {p_value(answer['p_value'])})"
    )


class ChosenPair(TypedDict):
    comparison: Comparison  # of two conditions
    pair: tuple[str, str]  # every gap is the first minus the second


class RatesAndGap(View):
    """Two conditions' recall, and the gap between them as run. Draws a `ChosenPair`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> from rbitlab.study.samples import hopper
    >>> comparison = rb.compare(hopper().query("condition != 'control'"), tests="last")
    >>> plots.RatesAndGap().sentence({"comparison": comparison, "pair": ("restudy", "quiz")})
    'These 83 people recalled ... Restudy minus quiz is 8.3 points (95% interval ...'
    """

    colors = _CONDITION_COLORS

    def __init__(self) -> None:
        self.rates = Plot("Recall at the final test", "", recall_axis("Recall"), height=280)
        self.gap = Plot("The gap, with its 95% interval", "", Axis("Points", -10, 30), height=280)

    def draw(self, result: ChosenPair) -> None:
        rates = self.table(result)["recall"]
        self.rates.x.categories(rates.index)
        for place, (condition, rate) in enumerate(rates.items()):
            self.rates.bars(place, rate, color=self.colors.get(str(condition), place), width=0.5)
        self.rates.text(range(len(rates)), rates + 0.06, [f"{rate:.1%}" for rate in rates])

        gap = _gap(result["comparison"].as_run, result["pair"][0])
        self.gap.x.categories([" minus ".join(result["pair"])])
        self.gap.rule(y=0, label="No difference")
        self.gap.segments(0, gap["low"], 0, gap["high"], color=INK, width=2.5)
        self.gap.dots(0, gap["advantage"], color=INK, size=11)

    def sentence(self, result: ChosenPair) -> str:
        first, second = result["pair"]
        rates = self.table(result)
        return (
            f"These {rates['participants'].max()} people recalled {rates['recall'][first]:.1%} "
            f"with {first} and {rates['recall'][second]:.1%} with {second}. {first.capitalize()} "
            f"minus {second} is {_in_words(_gap(result['comparison'].as_run, first))}."
        )

    def table(self, result: ChosenPair) -> pd.DataFrame:
        rates = recall_rates(result["comparison"].table, by_block=False)
        return rates.loc[list(result["pair"]), ["participants", "recall", "low", "high"]]


class BothAnswers(View):
    """A gap as run, and with the schedule allowed for. Draws a `ChosenPair`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> from rbitlab.study.samples import hopper
    >>> comparison = rb.compare(hopper().query("condition != 'control'"), tests="last")
    >>> plots.BothAnswers().sentence({"comparison": comparison, "pair": ("restudy", "quiz")})
    'As run, restudy minus quiz is 8.3 points ... The verdict is “differ”.'
    """

    def __init__(self) -> None:
        self.plot = Plot("The two answers", Axis("", -40, 40), "", height=220)

    def draw(self, result: ChosenPair) -> None:
        answers = self.table(result)
        self.plot.x.label = f"{' minus '.join(result['pair'])} (points)"
        self.plot.y.categories(["Schedule\nallowed for", "As run"])
        self.plot.rule(x=0)
        for y, (_, answer) in zip((1, 0), answers.iterrows(), strict=True):
            undecided = answer["verdict"] == CANNOT_TELL
            color = GREY if undecided else INK
            self.plot.segments(answer["low"], y, answer["high"], y, color=color, width=2.5)
            if undecided:
                self.plot.text(20, y + 0.25, "cannot tell")
            else:
                self.plot.dots(answer["advantage"], y, color=color, size=11)

    def sentence(self, result: ChosenPair) -> str:
        (_, as_run), (_, adjusted) = self.table(result).iterrows()
        if adjusted["verdict"] == CANNOT_TELL:
            remains = (
                f"could be anything from {adjusted['low']:.0f} to {adjusted['high']:.0f} points"
            )
        else:
            remains = f"is {_in_words(adjusted)}"
        return (
            f"As run, {' minus '.join(result['pair'])} is {_in_words(as_run)}. With the schedule "
            f"allowed for, it {remains}. The verdict is “{adjusted['verdict']}”."
        )

    def table(self, result: ChosenPair) -> pd.DataFrame:
        comparison, first = result["comparison"], result["pair"][0]
        answers = {
            "As run": _gap(comparison.as_run, first),
            "Schedule allowed for": _gap(comparison.pairs, first),
        }
        table = pd.DataFrame(answers).T.infer_objects().rename_axis("answer")
        table.loc[table["verdict"] == CANNOT_TELL, "advantage"] = np.nan
        return table


class ModelUnderReview(ModelCheck):
    """One model's calibration, and all the rivals' scores. Draws a comparison's `adequacy`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> from rbitlab.study.samples import three_techniques
    >>> plots.ModelUnderReview().sentence(rb.compare(three_techniques()).adequacy)
    "The first plot is for EF. Its log-loss is ..."
    """

    colors = _CONDITION_COLORS

    def draw(self, result: Any) -> None:
        self.draw_adequacy(result)
        self.bins.title = f"Calibration of {result.subject.model.name}"

    def sentence(self, result: Adequacy) -> str:
        name, rivals = result.subject.model.name, result.summary()
        loss = rivals["log_loss"]
        return (
            f"The first plot is for {name}. Its log-loss is {loss[name]:.3f}, and a constant's is "
            f"{loss['Constant']:.3f}. Its standing is “{rivals['standing'][name]}”."
        )

    def table(self, result: Adequacy) -> pd.DataFrame:
        names = {"log_loss": "log-loss", "behind": "behind the leader", "se": "its SE"}
        return result.summary().rename(columns=names)


class Excerpt(TypedDict):
    title: str
    html: str  # already escaped


class ReportExcerpt(View):
    """One section of a report, as Analyze words it. Shows an `Excerpt`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> plots.ReportExcerpt().sentence({"title": "Model check", "html": "<p>…</p>"})
    'This is the section “Model check”, without its figures.'
    """

    def html(self, result: Excerpt) -> str:
        return result["html"]

    def sentence(self, result: Excerpt) -> str:
        return f"This is the section “{result['title']}”, without its figures."
