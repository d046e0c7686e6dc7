"""Lesson 4: a likelihood term by term, as a curve and as a surface, and its parabola."""

from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import sympy as sp
from contourpy import contour_generator

from rbitlab.aliases import Array
from rbitlab.inference.results import Fit
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, INK, ORANGE, RED
from rbitlab.plots.view import View

# How far the log-likelihood falls at the edge of a 95% interval, and of a 95% region for two
# parameters: half the chi-squared quantile with one degree of freedom, and with two.
_INTERVAL_DROP = 1.920729
_REGION_DROP = -np.log(0.05)
_DEEPEST_DROP = 150  # anything lower is drawn white

# All six columns must fit on a phone, since the last two are the point.
_TERMS_STYLE = """<style>
.rb-terms { overflow-x: auto; }
@media (max-width: 600px) {
  .rb .rb-terms :is(th, td) { padding: 1px 3px; font-size: 12px; }
  .rb .rb-terms thead th { font-size: 11px; font-weight: normal; }
}
</style>"""


class Terms(TypedDict):
    delay: Array  # of each test
    recalled: Array
    recall: Array  # the probability of recall under the guess
    terms: Array  # the probability of the answer that was given
    guess: float  # log10 alpha
    x: Array  # a grid of log10 alpha
    curve: Array  # the log-likelihood over it


class TermByTerm(View):
    """The probability of each of a few answers, and their log-likelihood. Draws `Terms`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> result = {"terms": np.array([0.8, 0.5]), "x": np.array([-3, -2, -1]), "guess": -3}
    >>> plots.TermByTerm().sentence(result | {"curve": np.array([-0.92, -0.5, -3])})
    'Multiplied together, the 2 probabilities give a likelihood of 0.4. Their logarithms add ...'
    """

    def __init__(self) -> None:
        given = recall_axis("Probability of that answer")
        self.answers = Plot("How well your α explains each answer", "Test", given, height=280)
        height = Axis("Log-likelihood", -25, 0)
        self.hill = Plot("All the answers together", "log₁₀ α", height, height=280)

    def html(self, result: Terms) -> str:
        rows = self.table(result).to_html(index=False, border=0, float_format="{:.2f}".format)
        table = rows.replace(">-", ">−")
        return f'{_TERMS_STYLE}<div class="rb-terms" tabindex="0">{table}</div>'

    def draw(self, result: Terms) -> None:
        terms, recalled = result["terms"], result["recalled"]
        places = np.arange(len(terms))
        self.answers.x.categories(places + 1)
        self.answers.bars(places[recalled], terms[recalled], "Recalled", BLUE)
        self.answers.bars(places[~recalled], terms[~recalled], "Forgotten", ORANGE)
        self.hill.x.low, self.hill.x.high = result["x"][[0, -1]]
        self.hill.line(result["x"], result["curve"], "Every possible guess", INK)
        self.hill.dots(result["guess"], np.log(terms).sum(), "Your guess", RED, size=12)

    def sentence(self, result: Terms) -> str:
        terms, curve = result["terms"], result["curve"]
        loglik = np.log(terms).sum()
        product = np.format_float_positional(terms.prod(), 2, fractional=False, trim="-")
        if curve.argmax() in (0, len(curve) - 1):
            advice = "These answers are so alike that the curve has no peak. Try a new sample."
        elif curve.max() - loglik < 0.05:
            advice = "You are at the peak."
        else:
            side = "right" if result["x"][curve.argmax()] > result["guess"] else "left"
            advice = f"The peak is higher, at {curve.max():.1f}: move to the {side}."
        return (
            f"Multiplied together, the {len(terms)} probabilities give a likelihood of {product}. "
            f"Their logarithms add up to a log-likelihood of {loglik:.1f}. {advice}"
        )

    def table(self, result: Terms) -> pd.DataFrame:
        columns = {
            "Test": np.arange(len(result["terms"])) + 1,
            "Delay (s)": result["delay"],
            "Answer": np.where(result["recalled"], "recalled", "forgotten"),
            "Predicted p": result["recall"],
            "Probability of that answer": result["terms"],
            "Its ln": np.log(result["terms"]),
        }
        return pd.DataFrame(columns)


class CutCurve(TypedDict):
    tests: int
    x: Array  # a grid of log10 alpha
    drop: Array  # the log-likelihood minus its peak
    interval: tuple[float, float]
    truth: float


class WidthOfThePeak(View):
    """A log-likelihood in one parameter, and the interval that it gives. Draws a `CutCurve`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> plots.WidthOfThePeak().sentence({"tests": 40, "interval": (-2.2, -1.8), "truth": -2})
    'With 40 answers, the 95% interval for log₁₀ α is -2.20 to -1.80, so it is 0.40 wide. It ...'
    """

    def __init__(self) -> None:
        drop = Axis("Log-likelihood below the peak", -6, 0.4)
        self.plot = Plot("The top of the curve", Axis("log₁₀ α", -3, -1), drop, height=290)

    def draw(self, result: CutCurve) -> None:
        self.plot.line(result["x"], result["drop"], "Log-likelihood", INK)
        self.plot.rule(y=-_INTERVAL_DROP)
        self.plot.line(result["interval"], [-_INTERVAL_DROP] * 2, "95% interval", RED, width=5)
        self.plot.rule(x=result["truth"], label="Truth", color=BLUE)

    def sentence(self, result: CutCurve) -> str:
        low, high = result["interval"]
        holds = "contains" if low <= result["truth"] <= high else "misses"
        return (
            f"With {result['tests']:,} answers, the 95% interval for log₁₀ α is {low:.2f} to "
            f"{high:.2f}, so it is {high - low:.2f} wide. It {holds} the true value."
        )

    def table(self, result: CutCurve) -> list[dict[str, float]]:
        low, high = result["interval"]
        return [
            {"estimate": result["x"][result["drop"].argmax()], "95% low": low, "95% high": high}
        ]


class Surface(TypedDict):
    x: Array  # an even grid of alpha, or of its logarithm
    y: Array  # an even grid of beta
    surface: Array  # the log-likelihood [y, x]
    truth: tuple[float, float]
    fit: Fit


def _outer_edges(grid: Array) -> tuple[float, float]:
    half_cell = (grid[1] - grid[0]) / 2
    return grid[0] - half_cell, grid[-1] + half_cell


def _draw_surface(plot: Plot, result: Surface, region_label: str) -> None:
    """Draw the log-likelihood, its 95% region, and a cross at the truth."""
    x, y = result["x"], result["y"]
    drop = result["fit"].loglik - result["surface"]
    plot.x.low, plot.x.high = x[[0, -1]]
    plot.y.low, plot.y.high = y[[0, -1]]
    # The logarithm spends most of the shades near the peak.
    shade = -np.log1p(drop.clip(0, _DEEPEST_DROP) / 3)
    plot.image(shade, _outer_edges(x), _outer_edges(y))
    contours = contour_generator(x, y, np.nan_to_num(drop, nan=_DEEPEST_DROP))
    for outline in map(np.asarray, contours.lines(_REGION_DROP)):
        plot.line(outline[:, 0], outline[:, 1], region_label, INK, width=1.5)
    plot.dots(*result["truth"], "Truth", INK, marker="x", size=10)


class Guess(Surface):
    k: Array  # each test's repetitions, delay and outcome
    delay: Array
    recalled: Array
    guess: tuple[float, float]  # log10 alpha, and beta
    loglik: float  # of the guess
    half_lives: Array  # under the guess, by repetitions


class HandFit(View):
    """The answers beside the likelihood, each with the student's guess on it. Draws a `Guess`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> fit = rb.fit(rb.EF, rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.iid(150), rng=1))
    >>> plots.HandFit().sentence({"fit": fit, "loglik": fit.loglik - 1})
    'Your guess has a log-likelihood of ... You are 1.0 below the peak.'
    """

    def __init__(self) -> None:
        delay = log_time_axis("Delay", 5, 6000)
        self.trials = Plot("The answers", delay, Axis("Repetitions k", -0.6, 10.6))
        self.surface = Plot("The log-likelihood (darker is higher)", "log₁₀ α", "β")

    def draw(self, result: Guess) -> None:
        delay, k = result["delay"], result["k"]
        recalled = result["recalled"] == 1
        self.trials.dots(delay[recalled], k[recalled], "Recalled", BLUE, size=7)
        self.trials.dots(delay[~recalled], k[~recalled], "Forgotten", ORANGE, size=7, marker="x")
        half_lives = result["half_lives"]
        self.trials.line(half_lives, range(len(half_lives)), "Your 50% line", RED)
        _draw_surface(self.surface, result, "95% region")
        self.surface.dots(*result["guess"], "Your guess", RED, size=12)

    def sentence(self, result: Guess) -> str:
        guess, peak = result["loglik"], result["fit"].loglik
        found = f"Your guess has a log-likelihood of {guess:,.1f}, and the peak {peak:,.1f}."
        gap = peak - guess
        if gap < 0.2:
            return f"{found} You have found it."
        # From the rounded values, so that the student's own subtraction agrees.
        return f"{found} You are {round(peak, 1) - round(guess, 1):,.1f} below the peak."

    def table(self, result: Guess) -> dict[str, list[Any]]:
        guess = result["guess"]
        peak = result["fit"].summary(scale="display")["estimate"].tolist()
        return {
            "point": ["your guess", "peak"],
            "log₁₀ α": [guess[0], peak[0]],
            "β": [guess[1], peak[1]],
            "log-likelihood": [result["loglik"], result["fit"].loglik],
        }


class OneTest(TypedDict):
    loglik: sp.Expr
    gradient: sp.Matrix
    hessian: sp.Matrix
    in_logs: bool  # whether the derivatives are by ln(alpha), rather than by alpha


def _aligned(names: Iterable[str], values: Iterable[sp.Expr]) -> str:
    """LaTeX for one equation a line."""
    rows = [
        f"{name} &= {sp.latex(sp.factor(value), ln_notation=True)}"
        for name, value in zip(names, values, strict=True)
    ]
    return r"\begin{aligned}" + r"\\[1ex]".join(rows) + r"\end{aligned}"


class Derivation(View):
    r"""One test's log-likelihood, gradient and Hessian, as equations. Shows `OneTest`.

    Examples
    --------
    >>> import sympy as sp
    >>> from rbitlab import plots
    >>> alpha, beta = sp.symbols("alpha beta")
    >>> loglik = -alpha * (1 - beta)
    >>> gradient = sp.Matrix([loglik.diff(alpha), loglik.diff(beta)])
    >>> hessian = sp.hessian(loglik, [alpha, beta])
    >>> result = {"loglik": loglik, "gradient": gradient, "hessian": hessian, "in_logs": False}
    >>> print(plots.Derivation().maths(result)["One test's log-likelihood"])
    \begin{aligned}\ell &= \alpha \left(\beta - 1\right)\end{aligned}
    """

    def maths(self, result: OneTest) -> dict[str, str]:
        alpha = r"(\ln\alpha)" if result["in_logs"] else r"\alpha"
        first = [rf"\frac{{\partial\ell}}{{\partial{by}}}" for by in (alpha, r"\beta")]
        second = [
            rf"\frac{{\partial^2\ell}}{{\partial{by}}}"
            for by in (f"{alpha}^2", rf"{alpha}\,\partial\beta", r"\beta^2")
        ]
        hessian = result["hessian"]
        return {
            "One test's log-likelihood": _aligned([r"\ell"], [result["loglik"]]),
            "Gradient": _aligned(first, result["gradient"]),
            "Hessian": _aligned(second, [hessian[0, 0], hessian[0, 1], hessian[1, 1]]),
        }

    def sentence(self, result: OneTest) -> str:
        if result["gradient"][0].could_extract_minus_sign():
            effect = "A recall pulls α down and β up"
        else:
            effect = "A failure pulls α up and β down"
        text = f"{effect}, but a first test (k = 0) says nothing about β."
        if result["in_logs"]:
            text += " By ln α, α appears only inside u, so the shape is the same whatever its size."
        return text


class Approximation(Surface):
    scale: str  # of alpha: "natural" or "display"
    peak: Array
    ellipse: Array  # [x or y, point], from the Hessian
    parabola: Array  # over x, from the Hessian
    intervals: dict[str, tuple[float, float]]  # for alpha: the Hessian's, and then the exact one


class SurfaceAndEllipse(View):
    """The likelihood beside its quadratic approximation. Draws an `Approximation`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> intervals = {"Hessian": (-0.002, 0.03), "Exact": (0.004, 0.04)}
    >>> plots.SurfaceAndEllipse().sentence({"intervals": intervals})
    "The Hessian's 95% interval for α is -0.002 to 0.03, which includes impossible negative ..."
    """

    def __init__(self) -> None:
        drop = Axis("Log-likelihood below the peak", -6, 0.4)
        self.surface = Plot("95% regions", "", "β")
        self.profile = Plot("Seen from the side", "", drop)

    def draw(self, result: Approximation) -> None:
        label = "α" if result["scale"] == "natural" else "log₁₀ α"
        self.surface.x.label = self.profile.x.label = label
        _draw_surface(self.surface, result, "Exact")
        self.surface.line(result["ellipse"][0], result["ellipse"][1], "From the Hessian", RED)
        self.surface.dots(result["peak"][0], result["peak"][1], "From the Hessian", RED, size=6)

        x = result["x"]
        profile = result["surface"].max(axis=0) - result["fit"].loglik
        self.profile.x.low, self.profile.x.high = x[[0, -1]]
        self.profile.line(x, profile, "Exact", INK)
        self.profile.line(x, result["parabola"], "From the Hessian", RED)
        self.profile.rule(y=-_INTERVAL_DROP, label="95% limit")

    def sentence(self, result: Approximation) -> str:
        (low, high), (exact_low, exact_high) = result["intervals"].values()
        negative = ", which includes impossible negative rates" if low < 0 else ""
        exact = f"{exact_low:.2g} to {exact_high:.2g}".replace("inf", "infinity")
        return (
            f"The Hessian's 95% interval for α is {low:.2g} to {high:.2g}{negative}. "
            f"The exact curve gives {exact}."
        )

    def table(self, result: Approximation) -> list[dict[str, Any]]:
        estimate = result["fit"].params["alpha"]
        return [
            {"method": name, "estimate of α": estimate, "95% low": low, "95% high": high}
            for name, (low, high) in result["intervals"].items()
        ]

    def notes(self, result: Approximation) -> list[str]:
        return list(result["fit"].problems)
