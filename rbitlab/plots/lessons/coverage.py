"""Lesson 5: many simulated studies, their intervals and estimates, and what size does to both."""

from typing import TypedDict

import numpy as np
import pandas as pd

from rbitlab.inference.results import share_interval
from rbitlab.planning.recovery import Coverage, Hessian
from rbitlab.plots.axis import Axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED
from rbitlab.plots.view import View

_LABEL_AND_COLOR: dict[Hessian, tuple[str, str]] = {
    "raw": ("Raw", ORANGE),
    "log": ("Log", INK),
    "bfgs": ("BFGS", PINK),
}
_CLOSE_UP = 50  # While no more studies than this are shown, the axis ends there.
_OFF_THE_PLOT = 99  # stands for an infinite limit, which could not be drawn
_VISIBLE_SHARE = 0.012  # of an axis: about three pixels


def _count_failures(results: list[Coverage]) -> str:
    runs = sum(each.runs for each in results)
    penalized = sum(each.penalized.sum() for each in results)
    failed = sum(each.failed.sum() for each in results)
    if not penalized and not failed:
        return f"Of all {runs:,} fits, none failed."
    counts = f"Of all {runs:,} fits, {penalized:,} had no finite maximum and {failed:,} failed."
    if not penalized:
        return counts
    return f"{counts} With no maximum, a penalty against extreme values still gives an interval."


def _near_misses(studies: pd.DataFrame, truth: float, axis: Axis) -> str:
    """A remark on the misses that end too close to the truth for the plot to show the gap."""
    misses = studies[~studies["holds"]]
    distance = np.maximum(misses["low"] - truth, truth - misses["high"])
    visible = _VISIBLE_SHARE * ((axis.high or 0) - (axis.low or 0))
    near = misses.loc[distance.between(0, visible), "study"]
    if near.empty:
        return ""
    if len(near) == 1:
        return f" Study {near.iloc[0]} misses so narrowly that it seems to touch the line."
    return f" {len(near)} of the misses are so narrow that they seem to touch the line."


def _draw_intervals(plot: Plot, studies: pd.DataFrame, truth: float) -> None:
    """Draw each study's `estimate` from `low` to `high`, in a colour for whether it `holds`."""
    plot.rule(y=truth, label="Truth", color=INK)
    for holds, label, color, size in [(True, "Contains it", BLUE, 3), (False, "Misses", RED, 6)]:
        rows = studies[studies["holds"] == holds]
        low, high = rows[["low", "high"]].to_numpy().T.clip(-_OFF_THE_PLOT, _OFF_THE_PLOT)
        plot.segments(rows["study"], low, rows["study"], high, label=label, color=color)
        plot.dots(rows["study"], rows["estimate"], label, color, size)


class StudiesSoFar(TypedDict):
    studies: Coverage
    shown: int  # how many of them to show


class IntervalsOneByOne(View):
    """Each study's interval for the first parameter, and the coverage so far. Draws `StudiesSoFar`.

    Parameters
    ----------
    low, high : float
        The limits of the parameter's axis, on its display scale.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> studies = rb.coverage(rb.EF, rb.EF.defaults, rb.Schedule.iid(100), runs=50, rng=1)
    >>> plots.IntervalsOneByOne(-4, 0).sentence({"studies": studies, "shown": 20})
    'The truth is inside ... of 20 intervals: a coverage of ...'
    """

    def __init__(self, low: float, high: float) -> None:
        share = Axis("Share that contain the truth", 0, 1, unit="%")
        self.intervals = Plot(
            "One interval from each study", Axis("Study", 0), Axis("", low, high), width=420
        )
        self.running = Plot("Coverage so far", Axis("Studies", 0), share)

    def draw(self, result: StudiesSoFar) -> None:
        studies = result["studies"]
        rows = self.table(result)
        last_study = _CLOSE_UP if len(rows) <= _CLOSE_UP else studies.runs
        self.intervals.x.high = self.running.x.high = last_study + 1
        self.intervals.y.label = studies.model.params[0].label
        _draw_intervals(self.intervals, rows, studies.truths().iloc[0, 0])

        count = rows["study"].to_numpy()
        hits = rows["holds"].to_numpy().cumsum()
        low, high = share_interval(hits, count)
        self.running.rule(y=studies.level, label="Promised")
        self.running.line(count, hits / count, "Observed", BLUE)
        self.running.band(count, low, high, label="Monte Carlo 95%", color=BLUE)

    def sentence(self, result: StudiesSoFar) -> str:
        hits = self.table(result)["holds"].sum()
        shown = result["shown"]
        level = result["studies"].level
        low, high = share_interval(hits, shown)
        if low <= level <= high:
            verdict = f"That fits the promised {level:.0%}."
        else:
            verdict = (
                f"That misses the promised {level:.0%}: try new samples, to see if it is luck."
            )
        intervals = "intervals" if shown > 1 else "interval"
        width = np.nanmean(np.ptp(result["studies"].limits()[..., 0], axis=0))
        on_average = f"{width:.2f}" if width < _OFF_THE_PLOT else f"over {_OFF_THE_PLOT}"
        truth = result["studies"].truths().iloc[0, 0]
        near = _near_misses(self.table(result), truth, self.intervals.y)
        return (
            f"The truth is inside {hits} of {shown} {intervals}: a coverage of {hits / shown:.1%} "
            f"(Monte Carlo interval {low:.1%} to {high:.1%}). {verdict}{near} The mean width of an "
            f"interval is {on_average}. {_count_failures([result['studies']])}"
        )

    def table(self, result: StudiesSoFar) -> pd.DataFrame:
        studies = result["studies"]
        low, high = studies.limits()[..., 0]
        columns = {
            "study": range(1, studies.runs + 1),
            "estimate": studies.estimates().iloc[:, 0],
            "low": low,
            "high": high,
            "holds": studies.covered().iloc[:, 0],
        }
        return pd.DataFrame(columns).head(result["shown"])


class StudyIntervals(TypedDict):
    studies: pd.DataFrame  # each one's `estimate`, `low` and `high`, and whether it `failed`
    truth: float


class IntervalsAndTruth(View):
    """Many studies' intervals for log₁₀ α, and their mean error. Draws `StudyIntervals`.

    Parameters
    ----------
    room_for : int
        The axis holds at least this many studies, so it keeps still for a rough answer with fewer.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> studies = pd.DataFrame({"estimate": [-2.1, -2.5], "low": -2.8, "high": [-1.9, -2.2]})
    >>> plots.IntervalsAndTruth().sentence({"studies": studies.assign(failed=False), "truth": -2})
    'The truth is inside 1 of 2 intervals: a coverage of 50% ... are 0.30 too low. ...'
    """

    def __init__(self, room_for: int = 0) -> None:
        self.room_for = room_for
        self.plot = Plot(
            "One interval from each study", Axis("Study", 0), Axis("log₁₀ α", -4, -1), height=300
        )

    def draw(self, result: StudyIntervals) -> None:
        self.plot.x.high = max(len(result["studies"]), self.room_for) + 1
        _draw_intervals(self.plot, self.table(result), result["truth"])

    def sentence(self, result: StudyIntervals) -> str:
        rows = self.table(result)
        hits = rows["holds"].sum()
        low, high = share_interval(hits, len(rows))
        bias = rows["estimate"].mean() - result["truth"]
        return (
            f"The truth is inside {hits} of {len(rows)} intervals: a coverage of "
            f"{hits / len(rows):.0%} (Monte Carlo interval {low:.0%} to {high:.0%}). On average "
            f"the estimates of log₁₀ α are {abs(bias):.2f} too {'high' if bias > 0 else 'low'}. "
            f"Of all {len(rows)} fits, {rows['failed'].sum() or 'none'} failed."
            f"{_near_misses(rows, result['truth'], self.plot.y)}"
        )

    def table(self, result: StudyIntervals) -> pd.DataFrame:
        rows, truth = result["studies"], result["truth"]
        holds = (rows["low"] <= truth) & (truth <= rows["high"]) & ~rows["failed"]
        return rows.assign(study=range(1, len(rows) + 1), holds=holds)


class Recovered(View):
    """Estimates against truths, for the first two parameters. Draws the result of `rb.recovery`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> grid = {"alpha": [0.001, 0.01, 0.1], "beta": [0.2, 0.5, 0.8]}
    >>> studies = rb.recovery(rb.EF, grid, rb.Schedule.iid(200), rng=1)
    >>> [plot.title for plot in plots.Recovered().update(studies).plots]
    ['log₁₀ α', 'β']
    """

    def __init__(self) -> None:
        self.panels = [Plot("", "Truth", "Estimate") for _ in range(2)]

    def draw(self, result: Coverage) -> None:
        truths, estimates = result.truths().to_numpy(), result.estimates().to_numpy()
        penalized = result.penalized
        for column, (plot, param) in enumerate(zip(self.panels, result.model.params, strict=False)):
            truth = truths[:, column]
            least, most = truth.min(), truth.max()
            margin = 0.3 * (most - least)
            plot.title = param.label
            plot.y.low, plot.y.high = least - margin, most + margin
            plot.line([least, most], [least, most], "Perfect", INK, width=1)
            # Far estimates sit on the frame, where they can still be counted.
            estimate = estimates[:, column].clip(least - 0.95 * margin, most + 0.95 * margin)
            plot.dots(truth[~penalized], estimate[~penalized], "Study", BLUE, size=4, alpha=0.35)
            plot.dots(truth[penalized], estimate[penalized], "No maximum", RED, size=5, alpha=0.6)

    def sentence(self, result: Coverage) -> str:
        found = " and ".join(
            f"{correlation:.3f} for {result.model[name].label}"
            for name, correlation in result.correlation.items()
        )
        return f"The correlation between truth and estimate is {found}. {_count_failures([result])}"

    def table(self, result: Coverage) -> pd.DataFrame:
        return result.summary().assign(correlation=result.correlation)


def _size_plot(title: str, y: Axis | str, width: int) -> Plot:
    size = Axis("Tests in a study", 7, 14_000, log=True)
    size.categories(["10", "100", "1,000", "10,000"], at=[10, 100, 1000, 10_000])
    return Plot(title, size, y, height=280, width=width)


def _draw_by_size(
    plot: Plot, rows: pd.DataFrame, column: str, label: str, color: str, dodge: int
) -> None:
    """Draw a column and its interval, `dodge` small steps to the right so as to hide no other."""
    x = rows["tests"] * 1.07**dodge
    plot.series(x, rows[column], label, color, size=6)
    plot.segments(x, rows[f"{column}_low"], x, rows[f"{column}_high"], color=color)


class Validation(View):
    """Bias, SD and coverage as studies grow. Draws a list of `rb.coverage` results, smallest first.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedules = [rb.Schedule.iid(tests) for tests in (30, 100)]
    >>> results = [rb.coverage(rb.EF, rb.EF.defaults, each, runs=50, rng=1) for each in schedules]
    >>> plots.Validation().sentence(results)
    'The intervals for α cover ... (log) with 30 tests, and ... (log) with 100 tests. ...'
    """

    def __init__(self) -> None:
        self.bias = _size_plot("Bias", "Mean error", width=420)
        self.sd = _size_plot("Standard deviation", Axis("SD of the estimates", log=True), width=420)
        self.coverages = [
            _size_plot("", Axis("Coverage", None, 1, unit="%"), width=230) for _ in range(3)
        ]

    def draw(self, results: list[Coverage]) -> None:
        table = self.table(results)
        self.bias.rule(y=0)
        panels = zip(results[0].model.params, self.coverages, (BLUE, RED, GREEN), strict=False)
        for place, (param, plot, color) in enumerate(panels):
            rows = table[table["parameter"] == param.name]
            on_log_scale = rows[rows["Hessian"] == "log"]
            _draw_by_size(self.bias, on_log_scale, "bias", param.label, color, dodge=place)
            _draw_by_size(self.sd, on_log_scale, "sd", param.label, color, dodge=0)
            plot.title = f"Coverage of {param.letter}"
            plot.rule(y=results[0].level, color=GREY)
            for dodge, (hessian, own) in enumerate(rows.groupby("Hessian", sort=False)):
                _draw_by_size(plot, own, "coverage", *_LABEL_AND_COLOR[hessian], dodge)

    def sentence(self, results: list[Coverage]) -> str:
        def coverages(result: Coverage) -> str:
            raw = result.summary("raw")["coverage"].iloc[0]
            log = result.summary("log")["coverage"].iloc[0]
            return f"{raw:.1%} (raw) and {log:.1%} (log) with {result.tests:,} tests"

        smallest, largest = results[0], results[-1]
        found = coverages(smallest)
        if len(results) > 1:
            found += f", and {coverages(largest)}"
        letter = smallest.model.params[0].letter
        text = f"The intervals for {letter} cover {found}. {_count_failures(results)}"
        if largest.bfgs_error.size:
            bfgs_width = np.ptp(largest.limits("bfgs")[..., 0], axis=0)
            right_width = np.ptp(largest.limits("raw")[..., 0], axis=0)
            narrow = np.mean(bfgs_width < right_width / 2)
            covered = largest.covered("bfgs").iloc[:, 0]
            low, high = share_interval(covered.sum(), largest.runs)
            text += (
                f" With {largest.tests:,} tests, BFGS covers {covered.mean():.1%} (Monte Carlo "
                f"interval {low:.0%} to {high:.0%}), and {narrow:.0%} of its intervals are under "
                "half the right width."
            )
        return text

    def table(self, results: list[Coverage]) -> pd.DataFrame:
        hessians: list[Hessian] = ["raw", "log"]
        if results[0].bfgs_error.size:
            hessians.append("bfgs")
        tables = {
            (each.tests, hessian): each.summary(hessian) for each in results for hessian in hessians
        }
        return pd.concat(tables, names=["tests", "Hessian"]).reset_index()
