"""The pooled method beside the mixed model, when people differ."""

from typing import Any

import numpy as np
import pandas as pd

from rbitlab.inference.results import share_interval
from rbitlab.plots.axis import Axis
from rbitlab.plots.findings import draw_participants
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses
from rbitlab.plots.view import Result, View
from rbitlab.text import p_value


class TwoAnalyses(View):
    """Two groups with one `truth`: their `pooled` fits with `pooled_p`, and the `mixed` comparison."""

    def __init__(self) -> None:
        self.people = Plot("The participants", "", "", width=250)
        self.methods = [
            Plot(title, "", "", width=250) for title in ("Pooled, as one learner", "Mixed model")
        ]

    def draw(self, result: Result) -> None:
        draw_participants(self.people, result["mixed"].estimates)
        fits = result["pooled"], result["mixed"].estimates
        truth = np.array([np.log10(result["truth"]["alpha"]), result["truth"]["beta"]])
        # Both plots get the same limits, in steps, so that the ellipses' sizes can be compared.
        outlines = np.hstack([part.ellipse() for each in fits for part in each.values()])
        reach = np.ceil(np.abs(outlines.T - truth).max(0) / [0.4, 0.1]) * [0.4, 0.1]
        for plot, estimates in zip(self.methods, fits, strict=True):
            (plot.x.low, plot.y.low), (plot.x.high, plot.y.high) = truth - reach, truth + reach
            draw_ellipses(plot, estimates, [result["truth"]])
        self.people.y.low, self.people.y.high = truth[1] - reach[1], truth[1] + reach[1]

    def sentence(self, result: Result) -> str:
        def finding(p: float) -> str:
            return f"{'finds a difference: a false alarm' if p < 0.05 else 'finds no difference'} ({p_value(p)})"

        _, low, high = result["mixed"].effects.iloc[0]
        return (
            f"The pooled method {finding(result['pooled_p'])}. The mixed model "
            f"{finding(result['mixed'].p_value)}. "
            f"It knows the gap in log₁₀ α to within ±{(high - low) / 2:.2f}."
        )

    def table(self, result: Result) -> Any:
        fits = {"pooled": result["pooled"], "mixed": result["mixed"].estimates}
        rows = {
            (m, c): part.summary(scale="display")
            for m, each in fits.items()
            for c, part in each.items()
        }
        return pd.concat(rows, names=["method", "group"]).rename(
            index={"alpha": "log₁₀ α", "beta": "β"}
        )


class FalseAlarms(View):
    """The true `gap`, and `p[run, spread, method]` for the `spreads`. A failed fit is NaN."""

    def __init__(self) -> None:
        spread = Axis("SD of log₁₀ α between participants", -0.02, 0.52)
        self.plot = Plot("", spread, Axis("Studies that find a difference", 0, 1, "%"), height=360)

    def table(self, result: Result) -> pd.DataFrame:
        p = result["p"].transpose(2, 1, 0).reshape(-1, len(result["p"]))
        found, runs = (p < 0.05).sum(1), p.shape[1]
        low, high = share_interval(found, runs)
        index = pd.MultiIndex.from_product(
            [["Pooled", "Mixed"], result["spreads"]], names=["method", "SD"]
        )
        return pd.DataFrame(
            {"found": found / runs, "low": low, "high": high, "failed": np.isnan(p).sum(1)}, index
        )

    def draw(self, result: Result) -> None:
        self.plot.title = "Power: the techniques differ" if result["gap"] else "False positives"
        self.plot.rule(y=0.05, label="5%")
        for method, color in (("Pooled", 1), ("Mixed", 0)):
            rows = self.table(result).loc[method]
            self.plot.series(
                rows.index, rows["found"], method, color, tips=[f"{p:.1%}" for p in rows["found"]]
            )
            self.plot.band(rows.index, rows["low"], rows["high"], label=method)

    def sentence(self, result: Result) -> str:
        rows, widest = self.table(result), max(result["spreads"])
        pooled, mixed = (
            "{:.0%} ({:.0%} to {:.0%})".format(*rows.loc[method].loc[widest])
            for method in ("Pooled", "Mixed")
        )
        kind = "real" if result["gap"] else "nonexistent"
        return (
            f"At an SD of {widest:g}, the pooled method finds the {kind} difference in {pooled} of studies, "
            f"and the mixed model in {mixed}. Each dot is {len(result['p']):,} simulated studies, with a 95% "
            f"Monte Carlo interval. Failed fits, which count as finding nothing: {rows['failed'].sum()}."
        )
