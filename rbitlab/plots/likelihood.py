"""Views of a likelihood: its surface over two parameters, and the parabola that stands in for it."""

from typing import Any

import numpy as np
import sympy as sp
from contourpy import contour_generator

from rbitlab.plots.axis import Axis
from rbitlab.plots.curves import Result
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, INK, ORANGE, RED
from rbitlab.plots.view import View

# How far the log-likelihood falls at the edge of a 95% interval, and of a 95% region for two parameters.
_INTERVAL_DROP, _REGION_DROP = 1.920729, -np.log(0.05)


def _draw_surface(plot: Plot, result: Result) -> None:
    """`surface[y, x]` over the grids `x` and `y`, and a cross at the `truth`."""
    x, y, surface = result["x"], result["y"], result["surface"]
    (plot.x.low, plot.x.high), (plot.y.low, plot.y.high) = x[[0, -1]], y[[0, -1]]
    edges = [(grid[0] - (grid[1] - grid[0]) / 2, grid[-1] + (grid[1] - grid[0]) / 2) for grid in (x, y)]
    plot.image(-np.log1p(np.minimum(np.nanmax(surface) - surface, 300) / 3).astype(np.float32), *edges)
    plot.dots(*result["truth"], "Truth", INK, marker="x", size=10)


class HandFit(View):
    """Tests (`k`, `delay`, `recalled`), a `guess` with its `half_lives` and `loglik`, the `fit` and a surface."""

    def __init__(self) -> None:
        delay = Axis("Delay (log scale)", 5, 6000, unit="s", log=True)
        self.trials = Plot("The answers", delay, Axis("Repetitions k", -0.6, 10.6))
        self.surface = Plot("The log-likelihood (darker is higher)", "log₁₀ α", "β")

    def draw(self, result: Result) -> None:
        for label, color, marker, recalled in [
            ("Recalled", BLUE, "circle", 1),
            ("Forgotten", ORANGE, "x", 0),
        ]:
            chosen = result["recalled"] == recalled
            self.trials.dots(result["delay"][chosen], result["k"][chosen], label, color, 7, marker=marker)
        self.trials.line(result["half_lives"], range(len(result["half_lives"])), "Your 50% line", RED)
        _draw_surface(self.surface, result)
        self.surface.dots(*result["guess"], "Your guess", RED, size=12)

    def sentence(self, result: Result) -> str:
        gap = result["fit"].loglik - result["loglik"]
        odds = f"{np.exp(gap):.3g}" if gap < 6.9 else f"over 10{_superscript(int(gap / np.log(10)))}"
        return (
            (
                f"Your guess has a log-likelihood of {result['loglik']:,.1f}, and the peak {result['fit'].loglik:,.1f}. "
                + (
                    "You have found it."
                    if gap < 0.1
                    else f"The peak makes these answers {odds} times as probable."
                )
            )
            .replace("-", "−")
            .replace("log−", "log-")
        )

    def table(self, result: Result) -> Any:
        fit = result["fit"]
        points = zip(result["guess"], fit.summary(scale="display")["estimate"], strict=True)
        columns = dict(zip(("log₁₀ α", "β"), points, strict=True))
        return {"point": ["your guess", "peak"], **columns, "log-likelihood": [result["loglik"], fit.loglik]}


def _superscript(power: int) -> str:
    return str(power).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


class Derivation(View):
    """One test's `loglik`, `gradient` and `hessian` in SymPy, by alpha or (`in_logs`) its logarithm."""

    def maths(self, result: Result) -> dict[str, str]:
        def equation(left: str, right: sp.Expr) -> str:
            return rf"{left} = {sp.latex(sp.factor(right), ln_notation=True)}"

        names, hessian = [r"(\ln\alpha)" if result["in_logs"] else r"\alpha", r"\beta"], result["hessian"]
        slopes = [
            equation(rf"\frac{{\partial\ell}}{{\partial {x}}}", result["gradient"][i])
            for i, x in enumerate(names)
        ]
        bends = [
            equation(rf"\frac{{\partial^2\ell}}{{\partial {names[i]}\,\partial {names[j]}}}", hessian[i, j])
            for i, j in [(0, 0), (0, 1), (1, 1)]
        ]
        steps = {
            "One test's log-likelihood": [equation(r"\ell", result["loglik"])],
            "Gradient": slopes,
            "Hessian": bends,
        }
        return {
            caption: r"\begin{aligned}"
            + r"\\[1ex]".join(line.replace("=", "&=") for line in lines)
            + r"\end{aligned}"
            for caption, lines in steps.items()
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
        self.profile = Plot("Seen from the side", "", Axis("Log-likelihood below the peak", -6, 0.4))

    def draw(self, result: Result) -> None:
        x, fall = result["x"], result["surface"] - result["fit"].loglik
        self.surface.x.label = self.profile.x.label = "α" if result["scale"] == "natural" else "log₁₀ α"
        self.profile.x.low, self.profile.x.high = x[[0, -1]]
        _draw_surface(self.surface, result)
        outlines: Any = contour_generator(x, result["y"], np.nan_to_num(fall, nan=-50)).lines(-_REGION_DROP)
        for outline in outlines:
            self.surface.line(*outline.T, "Exact", GREEN)
        self.surface.line(*result["ellipse"], "From the Hessian", RED)
        self.surface.dots(*result["peak"], "From the Hessian", RED, size=6)
        self.profile.line(x, fall.max(0), "Exact", GREEN)
        self.profile.line(x, result["parabola"], "From the Hessian", RED)
        self.profile.rule(y=-_INTERVAL_DROP, label="95% limit")

    def sentence(self, result: Result) -> str:
        (low, high), exact = result["intervals"].values()
        limits = ["{:.2g} to {:.2g}".format(*each).replace("-0", "−0") for each in ((low, high), exact)]
        return (
            f"The Hessian's 95% interval for α is {limits[0]}"
            f"{', which includes impossible negative rates' if low < 0 else ''}. "
            f"The exact curve gives {limits[1].replace('inf', 'infinity')}."
        )

    def table(self, result: Result) -> Any:
        return [
            {"method": name, "estimate of α": result["fit"].params["alpha"], "95% low": low, "95% high": high}
            for name, (low, high) in result["intervals"].items()
        ]

    def notes(self, result: Result) -> list[str]:
        return list(result["fit"].problems)
