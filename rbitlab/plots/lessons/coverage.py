"""Views of many simulated studies: their intervals, their estimates, and how both improve with size."""

from typing import Any

import numpy as np
import pandas as pd

from rbitlab.inference.results import share_interval
from rbitlab.planning.recovery import Coverage, Hessian
from rbitlab.plots.axis import Axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED
from rbitlab.plots.view import Result, View

_HESSIANS: dict[Hessian, tuple[str, str]] = {
    "raw": ("Raw", ORANGE),
    "log": ("Log", INK),
    "bfgs": ("BFGS", PINK),
}


class IntervalsOneByOne(View):
    """The intervals for the first parameter in the first `shown` of the `studies`."""

    def __init__(self, low: float, high: float) -> None:
        self.intervals = Plot(
            "One interval from each study", Axis("Study", 0), Axis("", low, high), width=420
        )
        self.running = Plot(
            "Coverage so far", Axis("Studies", 0), Axis("Share that hold the truth", 0, 1, "%")
        )

    def draw(self, result: Result) -> None:
        studies, rows = result["studies"], self.table(result)
        self.intervals.y.label = studies.model.params[0].label
        self.intervals.x.high = self.running.x.high = 1 + (50 if len(rows) <= 50 else studies.runs)
        self.intervals.rule(y=studies.truths().iloc[0, 0], label="Truth", color=INK)
        for label, color, chosen in [
            ("Holds it", BLUE, rows["holds"]),
            ("Misses", RED, ~rows["holds"]),
        ]:
            number, estimate, low, high, _ = rows[chosen].to_numpy(float).T
            limits = np.clip([low, high], -99, 99)
            self.intervals.segments(number, limits[0], number, limits[1], label=label, color=color)
            self.intervals.dots(number, estimate, label, color, size=3 if color == BLUE else 6)
        count, hits = rows["study"].to_numpy(), rows["holds"].to_numpy().cumsum()
        self.running.rule(y=studies.level, label="Promised")
        self.running.line(count, hits / count, "Observed", BLUE)
        self.running.band(count, *share_interval(hits, count), label="Monte Carlo 95%", color=BLUE)

    def sentence(self, result: Result) -> str:
        hits, shown, level = (
            self.table(result)["holds"].sum(),
            result["shown"],
            result["studies"].level,
        )
        low, high = share_interval(hits, shown)
        verdict = (
            "fits {}"
            if low <= level <= high
            else "misses {}: try new samples, to see if it is luck"
        )
        return (
            f"The truth is inside {hits} of {shown} interval{'s' * (shown > 1)}: a coverage of "
            f"{hits / shown:.1%} (Monte Carlo interval {low:.1%} to {high:.1%}). "
            f"That {verdict.format(f'the promised {level:.0%}')}. {_troubles([result['studies']])}"
        )

    def table(self, result: Result) -> Any:
        studies = result["studies"]
        (low, high), holds = studies.limits()[..., 0], studies.covered().iloc[:, 0]
        columns = {
            "estimate": studies.estimates().iloc[:, 0],
            "low": low,
            "high": high,
            "holds": holds,
        }
        return pd.DataFrame({"study": range(1, studies.runs + 1), **columns}).head(result["shown"])


def _troubles(results: list[Coverage]) -> str:
    runs = sum(each.runs for each in results)
    penalized, failed = np.sum([(each.penalized.sum(), each.failed.sum()) for each in results], 0)
    return f"Of all {runs:,} fits, {penalized:,} had no finite maximum and {failed:,} failed."


class Recovered(View):
    """Estimates against truths, from `rb.recovery`, for a model's first two parameters."""

    def __init__(self) -> None:
        self.panels = [Plot("", "Truth", "Estimate") for _ in range(2)]

    def draw(self, result: Coverage) -> None:
        truths, estimates = result.truths().to_numpy().T, result.estimates().to_numpy().T
        for plot, param, truth, estimate in zip(
            self.panels, result.model.params, truths, estimates, strict=False
        ):
            ends, margin = (
                np.array([truth.min(), truth.max()]),
                np.ptp(truth) * np.array([-0.3, 0.3]),
            )
            plot.title, (plot.y.low, plot.y.high) = param.label, ends + margin
            plot.line(ends, ends, "Perfect", INK, width=1)
            # Far estimates sit on the frame, where they can still be counted.
            shown = estimate.clip(*(ends + 0.95 * margin))
            plot.dots(truth[~result.penalized], shown[~result.penalized], "Study", BLUE, 4, 0.35)
            plot.dots(truth[result.penalized], shown[result.penalized], "No maximum", RED, 5, 0.6)

    def sentence(self, result: Coverage) -> str:
        found = " and ".join(
            f"{r:.3f} for {result.model[name].label}" for name, r in result.correlation.items()
        )
        return f"The correlation between truth and estimate is {found}. {_troubles([result])}"

    def table(self, result: Coverage) -> Any:
        return result.summary().assign(correlation=result.correlation)


class Validation(View):
    """A list of `rb.coverage` results, from the smallest study to the largest."""

    def __init__(self) -> None:
        def size() -> Axis:
            axis = Axis("Tests in a study", 7, 14_000, log=True)
            axis.categories(["10", "100", "1,000", "10,000"], [10, 100, 1000, 10_000])
            return axis

        self.bias = Plot("Bias", size(), "Mean error", 280, 420)
        self.sd = Plot(
            "Standard deviation", size(), Axis("SD of the estimates", log=True), 280, 420
        )
        self.coverages = [
            Plot("", size(), Axis("Coverage", None, 1, "%"), 280, 230) for _ in range(3)
        ]

    def draw(self, results: list[Coverage]) -> None:
        def curve(plot: Plot, rows: Any, column: str, label: str, color: str, nudge: int) -> None:
            x = rows["tests"] * 1.07**nudge
            plot.series(x, rows[column], label, color, size=6)
            plot.segments(x, rows[f"{column}_low"], x, rows[f"{column}_high"], color=color)

        table = self.table(results)
        self.bias.rule(y=0)
        for i, (param, plot) in enumerate(
            zip(results[0].model.params, self.coverages, strict=False)
        ):
            rows, color = table[table["parameter"] == param.name], (BLUE, RED, GREEN)[i]
            curve(self.bias, rows[rows["Hessian"] == "log"], "bias", param.label, color, i)
            curve(self.sd, rows[rows["Hessian"] == "log"], "sd", param.label, color, 0)
            plot.title = f"Coverage of {param.letter}"
            plot.rule(y=results[0].level, color=GREY)
            for nudge, (hessian, own) in enumerate(rows.groupby("Hessian", sort=False)):
                curve(plot, own, "coverage", *_HESSIANS[hessian], nudge)

    def sentence(self, results: list[Coverage]) -> str:
        def at(result: Coverage) -> str:
            log, raw = (result.summary(hessian).iloc[0] for hessian in ("log", "raw"))
            return (
                f"{raw.coverage:.1%} (raw) and {log.coverage:.1%} (log) with {result.tests:,} tests"
            )

        last, letter = results[-1], results[0].model.params[0].letter
        ends = ", and ".join(map(at, results[:: max(len(results) - 1, 1)]))
        text = f"The intervals for {letter} cover {ends}. {_troubles(results)}"
        if last.bfgs_error.size:
            widths = [np.ptp(last.limits(hessian)[..., 0], axis=0) for hessian in ("bfgs", "raw")]
            narrow = np.mean(widths[0] < widths[1] / 2)
            text += f" With {last.tests:,} tests, BFGS covers {last.covered('bfgs').mean().iloc[0]:.1%}, and"
            text += f" {narrow:.0%} of its intervals are under half the right width."
        return text

    def table(self, results: list[Coverage]) -> Any:
        hessians = list(_HESSIANS)[: 3 if results[0].bfgs_error.size else 2]
        tables = {
            (each.tests, hessian): each.summary(hessian) for each in results for hessian in hessians
        }
        return pd.concat(tables, names=["tests", "Hessian"]).reset_index()
