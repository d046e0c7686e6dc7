"""Views of a likelihood: its surface over two parameters, and the parabola that stands in for it."""

from typing import Any

import numpy as np
import sympy as sp
from contourpy import contour_generator

from rbitlab.plots.axis import Axis, log_time_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, INK, ORANGE, RED
from rbitlab.plots.view import Result, View

# How far the log-likelihood falls at the edge of a 95% interval, and of a 95% region for two parameters.
_INTERVAL_DROP, _REGION_DROP = 1.920729, -np.log(0.05)


def _draw_surface(plot: Plot, result: Result, region: str) -> None:
    """`surface[y, x]` over the grids `x` and `y`, its 95% region, and a cross at the `truth`."""
    x, y, fall = result["x"], result["y"], result["fit"].loglik - result["surface"]
    (plot.x.low, plot.x.high), (plot.y.low, plot.y.high) = x[[0, -1]], y[[0, -1]]
    edges = [
        (grid[0] - (grid[1] - grid[0]) / 2, grid[-1] + (grid[1] - grid[0]) / 2) for grid in (x, y)
    ]
    plot.image(-np.log1p(fall.clip(0, 150) / 3), *edges)
    outlines: Any = contour_generator(x, y, np.nan_to_num(fall, nan=150)).lines(_REGION_DROP)
    for outline in outlines:
        plot.line(outline[:, 0], outline[:, 1], region, INK, width=1.5)
    plot.dots(result["truth"][0], result["truth"][1], "Truth", INK, marker="x", size=10)


class HandFit(View):
    """Tests (`k`, `delay`, `recalled`), their `fit`, and a `guess` with its `half_lives` and `loglik`."""

    def __init__(self) -> None:
        self.trials = Plot(
            "The answers", log_time_axis("Delay", 5, 6000), Axis("Repetitions k", -0.6, 10.6)
        )
        self.surface = Plot("The log-likelihood (darker is higher)", "log₁₀ α", "β")

    def draw(self, result: Result) -> None:
        for label, color, marker, recalled in [
            ("Recalled", BLUE, "circle", 1),
            ("Forgotten", ORANGE, "x", 0),
        ]:
            chosen = result["recalled"] == recalled
            self.trials.dots(
                result["delay"][chosen], result["k"][chosen], label, color, 7, marker=marker
            )
        self.trials.line(
            result["half_lives"], range(len(result["half_lives"])), "Your 50% line", RED
        )
        _draw_surface(self.surface, result, "95% region")
        self.surface.dots(result["guess"][0], result["guess"][1], "Your guess", RED, size=12)

    def sentence(self, result: Result) -> str:
        guess, peak = result["loglik"], result["fit"].loglik
        gap = peak - guess
        odds = f"{np.exp(gap):,.{int(gap < 3)}f}" if gap < np.log(1e6) else "over a million"
        verdict = (
            "You have found it."
            if gap < 0.2
            else f"The peak makes the answers {odds} times as probable."
        )
        return (
            f"Your guess has a log-likelihood of {guess:,.1f}, and the peak {peak:,.1f}. {verdict}"
        )

    def table(self, result: Result) -> Any:
        fit = result["fit"]
        points = zip(result["guess"], fit.summary(scale="display")["estimate"], strict=True)
        columns = dict(zip(("log₁₀ α", "β"), points, strict=True))
        return {
            "point": ["your guess", "peak"],
            **columns,
            "log-likelihood": [result["loglik"], fit.loglik],
        }


class Derivation(View):
    """One test's `loglik`, `gradient` and `hessian` in SymPy, by alpha or (`in_logs`) its logarithm."""

    def maths(self, result: Result) -> dict[str, str]:
        def lines(left: str, by: list[str], values: Any) -> str:
            rights = [sp.latex(sp.factor(value), ln_notation=True) for value in values]
            rows = [f"{left % x} &= {right}" for x, right in zip(by, rights, strict=True)]
            return r"\begin{aligned}" + r"\\[1ex]".join(rows) + r"\end{aligned}"

        a, hessian = r"(\ln\alpha)" if result["in_logs"] else r"\alpha", result["hessian"]
        pairs = [f"{a}^2", rf"{a}\,\partial\beta", r"\beta^2"]
        return {
            "One test's log-likelihood": lines("%s", [r"\ell"], [result["loglik"]]),
            "Gradient": lines(
                r"\frac{\partial\ell}{\partial%s}", [a, r"\beta"], result["gradient"]
            ),
            "Hessian": lines(
                r"\frac{\partial^2\ell}{\partial%s}", pairs, [*hessian[0, :], hessian[1, 1]]
            ),
        }

    def sentence(self, result: Result) -> str:
        pull = (
            "A recall pulls α down and β up"
            if result["gradient"][0].could_extract_minus_sign()
            else "A failure pulls α up and β down"
        )
        alone = (
            " By ln α, α appears only inside u, so the shape is the same whatever its size."
            * result["in_logs"]
        )
        return f"{pull}, but a first test (k = 0) says nothing about β.{alone}"


class SurfaceAndEllipse(View):
    """A surface on the `scale` of a `fit`, its quadratic approximation's `ellipse` and `parabola`, and the
    two `intervals` for alpha."""

    def __init__(self) -> None:
        self.surface = Plot("95% regions", "", "β")
        self.profile = Plot(
            "Seen from the side", "", Axis("Log-likelihood below the peak", -6, 0.4)
        )

    def draw(self, result: Result) -> None:
        x, fall = result["x"], result["surface"] - result["fit"].loglik
        self.surface.x.label = self.profile.x.label = (
            "α" if result["scale"] == "natural" else "log₁₀ α"
        )
        self.profile.x.low, self.profile.x.high = x[[0, -1]]
        _draw_surface(self.surface, result, "Exact")
        self.surface.line(result["ellipse"][0], result["ellipse"][1], "From the Hessian", RED)
        self.surface.dots(result["peak"][0], result["peak"][1], "From the Hessian", RED, size=6)
        self.profile.line(x, fall.max(0), "Exact", INK)
        self.profile.line(x, result["parabola"], "From the Hessian", RED)
        self.profile.rule(y=-_INTERVAL_DROP, label="95% limit")

    def sentence(self, result: Result) -> str:
        (low, high), exact = result["intervals"].values()
        limits = ["{:.2g} to {:.2g}".format(*each) for each in ((low, high), exact)]
        return (
            f"The Hessian's 95% interval for α is {limits[0]}"
            f"{', which includes impossible negative rates' if low < 0 else ''}. "
            f"The exact curve gives {limits[1].replace('inf', 'infinity')}."
        )

    def table(self, result: Result) -> Any:
        return [
            {
                "method": name,
                "estimate of α": result["fit"].params["alpha"],
                "95% low": low,
                "95% high": high,
            }
            for name, (low, high) in result["intervals"].items()
        ]

    def notes(self, result: Result) -> list[str]:
        return list(result["fit"].problems)
