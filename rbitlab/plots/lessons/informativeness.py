"""Views of how much a schedule teaches."""

from typing import Any

import numpy as np

from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREY, INK, RED
from rbitlab.plots.view import Result, View
from rbitlab.study.schedule import IidSchedule
from rbitlab.text import duration


def _amount(information: float) -> str:
    return f"{information:,.0f}" if information >= 100 else f"{information:.3g}"


class InformationByTest(View):
    """The `information` of a `schedule`, beside the total of a two-day `reference`.

    With `until`, recall is drawn on a timeline, from the `curve` at the moments `at`.
    """

    def __init__(self, until: float | None = None) -> None:
        x = Axis("Time since the start", 0, until, unit="s") if until else Axis("Test", 0)
        self.recall = Plot(
            "Recall at each test", x, recall_axis("Recall"), 250, 900 if until else 230
        )
        self.gain = Plot("What each test adds", Axis("Test", 0), Axis("Information", 0), 250, 230)
        self.total = Plot("The sum so far", Axis("Test", 0), Axis("Information", 0), 250, 230)

    def draw(self, result: Result) -> None:
        rows = self.table(result)
        if "curve" in result:
            self.recall.line(result["at"], result["curve"])
            self.recall.dots(result["schedule"].time[1:], rows["recall"], size=10)
        else:
            self.recall.dots(rows.index, rows["recall"], size=5)
        self.gain.segments(
            rows.index, 0, rows.index, rows["gain"], width=max(1.5, 120 / (len(rows) + 5))
        )
        self.total.line(rows.index, rows["cumulative"])
        self.total.rule(y=result["reference"], label="Two-day schedule")

    def sentence(self, result: Result) -> str:
        information, reference = result["information"], result["reference"]
        weak = (information.weight < 0.1).sum()  # recall is over 90%, or under 0.3%
        against = (
            f": {information.total / reference:,.2f} times the two-day schedule's"
            if reference > 1e-3
            else ""
        )
        tests = f"These {len(information.recall)} tests"
        carry = f"carry an information of {_amount(information.total)}{against}."
        if isinstance(result["schedule"], IidSchedule):
            return f"On average over their random draws, {tests.lower()} {carry}"
        return (
            f"{tests}, over {duration(result['schedule'].duration)}, {carry} "
            f"The answer is nearly certain on {weak or 'none'} of them."
        )

    def table(self, result: Result) -> Any:
        return result["information"].by_trial


class ObservedInformation(View):
    """Running totals by test: `observed` [study, test], their `average`, and the `expected` one."""

    def __init__(self) -> None:
        self.plot = Plot("Information so far", Axis("Test", 0), Axis("Information", 0))

    def draw(self, result: Result) -> None:
        tests = np.arange(len(result["expected"])) + 1
        self.plot.y.high = 2 * result["expected"][-1]
        for study in result["observed"][:30]:
            self.plot.line(tests, study, "Single studies", GREY, width=1, alpha=0.35)
        self.plot.line(tests, result["expected"], "Expected", BLUE, width=3)
        self.plot.line(tests, result["average"], "Their average", RED, dash="dashed")

    def sentence(self, result: Result) -> str:
        totals, average, expected = (
            result["observed"][:, -1],
            result["average"][-1],
            result["expected"][-1],
        )
        extremes = f"{_amount(totals.min())} to {_amount(totals.max())}"
        single = f"These {len(totals):,} studies observe from {extremes}, and on average"
        return (
            f"{single if len(totals) > 1 else 'This one study observes'} {_amount(average)}: "
            f"{abs(average / expected - 1):.1%} away from the expected {_amount(expected)}."
        )

    def table(self, result: Result) -> Any:
        tests = range(1, len(result["expected"]) + 1)
        return {
            "test": tests,
            "average observed": result["average"],
            "expected": result["expected"],
        }


class BestRecall(View):
    """`totals` and `durations` of schedules that hold recall at `levels`, of which the last is chosen."""

    def __init__(self) -> None:
        level = "Recall at every test"
        self.total = Plot("What you learn", recall_axis(level), Axis("Information", 0))
        self.cost = Plot("What it costs", recall_axis(level), log_time_axis("Duration"))

    def draw(self, result: Result) -> None:
        for plot, values in [(self.total, result["totals"]), (self.cost, result["durations"])]:
            plot.rule(x=result["levels"][np.argmax(result["totals"])])
            plot.line(result["levels"][:-1], values[:-1])
            plot.dots(result["levels"][-1], values[-1], color=RED, size=12)

    def sentence(self, result: Result) -> str:
        levels, totals, best = result["levels"], result["totals"], np.argmax(result["totals"])
        return (
            f"Holding recall at {levels[-1]:.0%} takes {duration(result['durations'][-1])} and gives an "
            f"information of {_amount(totals[-1])}. That is {totals[-1] / totals[best]:.0%} of the most, "
            f"{_amount(totals[best])} at a recall of {levels[best]:.0%}."
        )

    def table(self, result: Result) -> Any:
        columns = {"recall": "levels", "information": "totals", "duration (s)": "durations"}
        return {label: result[name][:-1] for label, name in columns.items()}


class Precision(View):
    """A table of `schedule`, `information`, `sd alpha`, `sd beta`, `area`, and the counts of fits."""

    def __init__(self) -> None:
        titles = {
            "sd alpha": "SD of log₁₀ α",
            "sd beta": "SD of β",
            "area": "Area that they spread over",
        }
        self.columns = list(titles)
        self.panels = [
            Plot(title, Axis("Information", 2e4, 1.5e6, log=True), Axis("", log=True), width=230)
            for title in titles.values()
        ]
        for plot in self.panels:
            plot.x.categories(["30,000", "200,000", "1 million"], [3e4, 2e5, 1e6])
        for plot in self.panels[:2]:
            plot.y.categories(ticks := [0.003, 0.01, 0.03, 0.1, 0.3], ticks)
        self.panels[2].y.categories(["10⁻⁶", "10⁻⁵", "10⁻⁴"], [1e-6, 1e-5, 1e-4])
        self.panels[2].y.low, self.panels[2].y.high = 5e-7, 1e-4

    def draw(self, result: Any) -> None:
        ends = result["information"].agg(["min", "max"])
        for name, rows in result.groupby("schedule", sort=False):
            for plot, column in zip(self.panels, self.columns, strict=True):
                plot.dots(rows["information"], rows[column], name)
        self.panels[-1].line(ends, 1 / ends, "1 / information", INK, width=1)

    def sentence(self, result: Any) -> str:
        slope = np.polyfit(np.log(result["information"]), np.log(result["sd beta"]), 1)[0]
        product = result["area"] * result["information"]
        return (
            f"Four times the information multiplies the SD of β by {4**slope:.2f}. Area × information stays "
            f"between {product.min():.2f} and {product.max():.2f}. Of all {result['runs'].sum():,} fits, "
            f"{result['no maximum'].sum()} had no finite maximum and {result['failed'].sum()} failed."
        )

    def table(self, result: Any) -> Any:
        return result
