"""Lesson 6: how much a schedule teaches."""

from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.planning.fisher import Information
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREY, INK, RED
from rbitlab.plots.view import View
from rbitlab.study.schedule import IidSchedule, Schedule
from rbitlab.text import duration

_NEARLY_CERTAIN = 0.1  # a test has less weight than this where recall is over 90%, or under 0.3%
_BEST_WEIGHT = 0.647610  # the peak of u² / (exp(u) − 1), where recall is exp(−u)
_MOST_STUDIES = 30


def _amount(information: float) -> str:
    return f"{information:,.0f}" if information >= 100 else f"{information:.3g}"


class Worths(TypedDict):
    recall: Array  # a rising grid of the probability of a right answer
    worth: Array  # of a test at each, as a share of the best test without guessing
    chosen: tuple[float, float]  # the student's recall, and its worth


class WorthOfATest(View):
    """What one test teaches, by its probability of a right answer. Draws `Worths`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> grid = {"recall": np.array([0.2, 0.8]), "worth": np.array([1, 0.31])}
    >>> plots.WorthOfATest().sentence(grid | {"chosen": (0.8, 0.31)})
    'A test with 80% right answers has a worth of 31.0%. The peak is at 20% right answers, ...'
    """

    def __init__(self) -> None:
        right, worth = recall_axis("Probability of a right answer"), recall_axis("Worth")
        self.plot = Plot("How much one test teaches", right, worth, height=290)

    def draw(self, result: Worths) -> None:
        self.plot.rule(x=result["recall"][result["worth"].argmax()], label="Peak")
        self.plot.line(result["recall"], result["worth"])
        self.plot.dots(*result["chosen"], "Your test", RED, size=12)

    def sentence(self, result: Worths) -> str:
        recall, worth = result["chosen"]
        best = result["worth"].argmax()
        return (
            f"A test with {recall:.0%} right answers has a worth of {worth:.1%}. The peak is at "
            f"{result['recall'][best]:.0%} right answers, with a worth of "
            f"{result['worth'][best]:.0%}."
        )

    def table(self, result: Worths) -> dict[str, Array]:
        return {"right answers": result["recall"], "worth": result["worth"]}


class ScoredSchedule(TypedDict):
    schedule: Schedule | IidSchedule
    information: Information
    reference: float  # the total information of the two-day schedule
    at: NotRequired[Array]  # for a timeline: some moments, and the recall at each
    curve: NotRequired[Array]


class InformationByTest(View):
    """Each test's recall, the information that it adds, and the sum. Draws a `ScoredSchedule`.

    Parameters
    ----------
    until : float, optional
        Draw recall on a timeline that ends at this many seconds, rather than by test.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=150)
    >>> information = rb.information(rb.EF, rb.EF.defaults, schedule)
    >>> result = {"schedule": schedule, "information": information, "reference": information.total}
    >>> plots.InformationByTest().sentence(result)
    "These 4 tests, over 10 min, carry an information of ...: 1.00 times the two-day schedule's..."
    """

    def __init__(self, until: float | None = None) -> None:
        x = Axis("Time since the start", 0, until, unit="s") if until else Axis("Test", 0)
        width = 900 if until else 230
        height = 320 if until else 250  # on a phone, a timeline's handles take three rows
        self.recall = Plot("Recall at each test", x, recall_axis("Recall"), height, width)
        self.gain, self.total = (
            Plot(title, Axis("Test", 0), Axis("Information", 0), height=250, width=230)
            for title in ("What each test adds", "The sum so far")
        )

    def draw(self, result: ScoredSchedule) -> None:
        rows = self.table(result)
        self._draw_recall(result)
        bar_width = max(1.5, 120 / (len(rows) + 5))
        self.gain.segments(rows.index, 0, rows.index, rows["gain"], width=bar_width)
        self.total.line(rows.index, rows["cumulative"])
        self.total.rule(y=result["reference"], label="Two-day schedule")

    def _draw_recall(self, result: ScoredSchedule) -> None:
        schedule, recall = result["schedule"], result["information"].by_trial["recall"]
        if "curve" in result and isinstance(schedule, Schedule):
            self.recall.line(result["at"], result["curve"])
            self.recall.dots(schedule.time[1:], recall, size=10)
        else:
            self.recall.dots(recall.index, recall, size=5)

    def sentence(self, result: ScoredSchedule) -> str:
        information = result["information"]
        schedule = result["schedule"]
        tests = len(information.recall)
        amount = f"an information of {_amount(information.total)}"
        if result["reference"] > 1e-3:
            ratio = information.total / result["reference"]
            amount += f": {ratio:,.2f} times the two-day schedule's"
        if isinstance(schedule, IidSchedule):
            return f"On average over their random draws, these {tests} tests carry {amount}."
        certain = (information.weight < _NEARLY_CERTAIN).sum()
        return (
            f"These {tests} tests, over {duration(schedule.duration)}, carry {amount}. "
            f"The answer is nearly certain on {certain or 'none'} of them."
        )

    def table(self, result: ScoredSchedule) -> pd.DataFrame:
        return result["information"].by_trial


class TestsAndTotal(InformationByTest):
    """A timeline, each test's worth by itself, and the whole schedule's. Draws a `ScoredSchedule`.

    Parameters
    ----------
    until : float
        The end of the timeline, in seconds.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=150)
    >>> information = rb.information(rb.EF, rb.EF.defaults, schedule)
    >>> result = {"schedule": schedule, "information": information, "reference": information.total}
    >>> plots.TestsAndTotal(until=900).table(result)["worth"].round(2).tolist()
    [1.0, 0.86, 0.63, 0.42]
    """

    def __init__(self, until: float) -> None:
        super().__init__(until)
        self.gain = Plot("The worth of each test", "Test", recall_axis("Worth"), height=250)
        self.total = Plot("The whole schedule, for α and β", "", Axis("Information", 0), height=250)

    def draw(self, result: ScoredSchedule) -> None:
        rows = self.table(result)
        self._draw_recall(result)
        self.gain.x.categories(rows.index)
        self.gain.bars(range(len(rows)), rows["worth"])
        self.total.x.categories(["Yours", "Two days"])
        self.total.bars(0, result["information"].total, color=BLUE, width=0.5)
        self.total.bars(1, result["reference"], color=GREY, width=0.5)

    def table(self, result: ScoredSchedule) -> pd.DataFrame:
        rows = result["information"].by_trial
        return rows[["recall"]].assign(worth=rows["weight"] / _BEST_WEIGHT)


class MatchedGroups(TypedDict):
    """The people that the two-day schedule needs to match `people` on the better schedule."""

    people: int
    spreads: Array  # SDs of log10 alpha between people: a rising series, and last the chosen one
    needed: Array
    durations: tuple[float, float]  # of the two-day schedule, and of the better one


class PeopleSaved(View):
    """The participants that a better schedule saves, as people differ more. Draws `MatchedGroups`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> result = {"people": 20, "spreads": [0.3], "needed": [21.2], "durations": (7200, 3600)}
    >>> plots.PeopleSaved().sentence(result)
    'The two-day schedule needs 21 people to measure α as precisely as 20 people do on the ...'
    """

    def __init__(self) -> None:
        spread = Axis("How much people differ (SD of log₁₀ α)", -0.01, 0.51)
        self.plot = Plot("People needed for the same precision", spread, Axis("People", 0))

    def draw(self, result: MatchedGroups) -> None:
        spreads, needed = result["spreads"], result["needed"]
        self.plot.line(spreads[:-1], needed[:-1], "Two-day schedule", GREY)
        self.plot.line(spreads[[0, -2]], [result["people"]] * 2, "20% schedule", BLUE)
        self.plot.dots(spreads[-1], needed[-1], "Your setting", RED, size=12)

    def sentence(self, result: MatchedGroups) -> str:
        usual, better = (f"{seconds / 3600:.1f} hours" for seconds in result["durations"])
        return (
            f"The two-day schedule needs {result['needed'][-1]:.0f} people to measure α as "
            f"precisely as {result['people']} people do on the 20% schedule. From first trial to "
            f"last, the two-day schedule takes {usual}, and the 20% schedule takes {better}."
        )

    def table(self, result: MatchedGroups) -> dict[str, Array]:
        return {"SD of log₁₀ α": result["spreads"][:-1], "people needed": result["needed"][:-1]}


class RunningTotals(TypedDict):
    observed: Array  # [study, test]
    average: Array  # [test], over the studies
    expected: Array  # [test]


class ObservedInformation(View):
    """The information that single studies observe, and that expected. Draws `RunningTotals`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> observed = np.array([[2, 8], [4, 14]])
    >>> result = {"observed": observed, "average": observed.mean(0), "expected": np.array([3, 10])}
    >>> plots.ObservedInformation().sentence(result)
    'These 2 studies observe from 8 to 14, and on average 11: 10.0% away from the expected 10.'
    """

    def __init__(self) -> None:
        self.plot = Plot("Information so far", Axis("Test", 0), Axis("Information", 0))

    def draw(self, result: RunningTotals) -> None:
        tests = np.arange(len(result["expected"])) + 1
        self.plot.y.high = 2 * result["expected"][-1]
        for study in result["observed"][:_MOST_STUDIES]:
            self.plot.line(tests, study, "Single studies", GREY, width=1, alpha=0.35)
        self.plot.line(tests, result["expected"], "Expected", BLUE, width=3)
        self.plot.line(tests, result["average"], "Their average", RED, dash="dashed")

    def sentence(self, result: RunningTotals) -> str:
        totals = result["observed"][:, -1]
        average, expected = result["average"][-1], result["expected"][-1]
        if len(totals) > 1:
            extremes = f"{_amount(totals.min())} to {_amount(totals.max())}"
            opening = f"These {len(totals):,} studies observe from {extremes}, and on average"
        else:
            opening = "This one study observes"
        return (
            f"{opening} {_amount(average)}: {abs(average / expected - 1):.1%} away from the "
            f"expected {_amount(expected)}."
        )

    def table(self, result: RunningTotals) -> dict[str, Any]:
        return {
            "test": range(1, len(result["expected"]) + 1),
            "average observed": result["average"],
            "expected": result["expected"],
        }


class RecallLevels(TypedDict):
    """Schedules that each hold recall at one level: a rising series, and last the chosen one."""

    levels: Array
    totals: Array  # of information
    durations: Array


class BestRecall(View):
    """What a schedule teaches and costs, by the recall that it holds. Draws `RecallLevels`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> result = {"levels": [0.2, 0.8, 0.5], "totals": [40, 10, 30], "durations": [900, 120, 360]}
    >>> plots.BestRecall().sentence(result)
    'Holding recall at 50% takes 6 min and gives an information of 30. That is 75% of the most, ...'
    """

    def __init__(self) -> None:
        level = "Recall at every test"
        self.total = Plot("What you learn", recall_axis(level), Axis("Information", 0))
        self.cost = Plot("What it costs", recall_axis(level), log_time_axis("Duration"))

    def draw(self, result: RecallLevels) -> None:
        levels = result["levels"]
        for plot, values in [(self.total, result["totals"]), (self.cost, result["durations"])]:
            plot.rule(x=levels[np.argmax(result["totals"])])
            plot.line(levels[:-1], values[:-1])
            plot.dots(levels[-1], values[-1], color=RED, size=12)

    def sentence(self, result: RecallLevels) -> str:
        levels, totals = result["levels"], result["totals"]
        best = np.argmax(totals)
        return (
            f"Holding recall at {levels[-1]:.0%} takes {duration(result['durations'][-1])} and "
            f"gives an information of {_amount(totals[-1])}. That is "
            f"{totals[-1] / totals[best]:.0%} of the most, {_amount(totals[best])} at a recall of "
            f"{levels[best]:.0%}."
        )

    def table(self, result: RecallLevels) -> dict[str, Array]:
        return {
            "recall": result["levels"][:-1],
            "information": result["totals"][:-1],
            "duration (s)": result["durations"][:-1],
        }


def _precision_plot(title: str, ticks: dict[float, str]) -> Plot:
    information = Axis("Information", 2e4, 1.5e6, log=True)
    information.categories(["30,000", "200,000", "1 million"], at=[3e4, 2e5, 1e6])
    spread = Axis("", log=True)
    spread.categories(ticks.values(), at=list(ticks))
    return Plot(title, information, spread, width=230)


class Precision(View):
    """The spread of estimates against a study's information.

    Draws a table with a row for each design: its `schedule` and `information`, the estimates'
    `sd alpha`, `sd beta` and `area`, and the counts of `runs`, `no maximum` and `failed`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> spread = {"information": [1e5, 4e5], "sd beta": [0.02, 0.01], "area": [1e-5, 2.5e-6]}
    >>> designs = pd.DataFrame(spread | {"runs": 100, "no maximum": 0, "failed": 0})
    >>> plots.Precision().sentence(designs)
    'Four times the information multiplies the SD of β by 0.50. ...'
    """

    def __init__(self) -> None:
        sds = {sd: str(sd) for sd in (0.003, 0.01, 0.03, 0.1, 0.3)}
        areas = {1e-6: "10⁻⁶", 1e-5: "10⁻⁵", 1e-4: "10⁻⁴"}
        self.alpha = _precision_plot("SD of log₁₀ α", sds)
        self.beta = _precision_plot("SD of β", sds)
        self.area = _precision_plot("Area that they spread over", areas)
        self.area.y.low, self.area.y.high = 5e-7, 1e-4

    def draw(self, result: pd.DataFrame) -> None:
        for name, rows in result.groupby("schedule", sort=False):
            self.alpha.dots(rows["information"], rows["sd alpha"], name)
            self.beta.dots(rows["information"], rows["sd beta"], name)
            self.area.dots(rows["information"], rows["area"], name)
        ends = result["information"].agg(["min", "max"])
        self.area.line(ends, 1 / ends, "1 / information", INK, width=1)

    def sentence(self, result: pd.DataFrame) -> str:
        slope = np.polyfit(np.log(result["information"]), np.log(result["sd beta"]), 1)[0]
        product = result["area"] * result["information"]
        return (
            f"Four times the information multiplies the SD of β by {4**slope:.2f}. "
            f"Area × information stays between {product.min():.2f} and {product.max():.2f}. "
            f"Of all {result['runs'].sum():,} fits, {result['no maximum'].sum()} had no finite "
            f"maximum and {result['failed'].sum()} failed."
        )

    def table(self, result: pd.DataFrame) -> pd.DataFrame:
        return result
