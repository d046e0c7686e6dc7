"""Lesson 10: a new model's derivatives, its fit, and a schedule planned with it."""

from typing import TypedDict

import numpy as np
import pandas as pd
import sympy as sp

from rbitlab.aliases import Array
from rbitlab.inference.results import Fit
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.memory.symbols import LATEX_NAMES
from rbitlab.planning.recovery import Coverage
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import View
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration


def _latex(expression: sp.Expr) -> str:
    return sp.latex(expression, symbol_names=LATEX_NAMES, ln_notation=True)


class Sensitivities(TypedDict):
    model: Model  # of the form exp(-u)
    derivatives: dict[Param, sp.Expr]  # of ln u
    delays: Array
    recall: Array  # at each delay
    effects: dict[Param, Array]  # the points of recall that 10% more of the parameter adds


class Derivatives(View):
    """A model's forgetting curve, and how each parameter moves it. Draws `Sensitivities`.

    Examples
    --------
    >>> import numpy as np
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> effects = {rb.EF["alpha"]: np.array([-1, -4]), rb.EF["beta"]: np.zeros(2)}
    >>> plots.Derivatives().sentence({"delays": np.array([10, 120]), "effects": effects})
    'Within the plotted delays, recall responds most to α after 2 min. It does not respond to β ...'
    """

    def __init__(self) -> None:
        self.recall = Plot("Forgetting curve", log_time_axis(), recall_axis(), height=280)
        self.effects = Plot(
            "Effect of 10% more", log_time_axis(), "Change in recall (points)", height=280
        )

    def draw(self, result: Sensitivities) -> None:
        for plot in self.plots:
            plot.x.low, plot.x.high = result["delays"][[0, -1]]
        self.recall.line(result["delays"], result["recall"], color=INK)
        for param, effect in result["effects"].items():
            self.effects.line(result["delays"], effect, f"{param.letter}, {param.meaning}")

    def maths(self, result: Sensitivities) -> dict[str, str]:
        hazard = result["model"].recall.args[0]
        equations = {"The model": rf"p = e^{{-u}}, \quad u = {_latex(hazard)}"}
        for param, derivative in result["derivatives"].items():
            name = rf"\frac{{\partial\ln u}}{{\partial {_latex(param)}}}"
            equations[f"Derivative by {param.letter}"] = f"{name}={_latex(derivative)}"
        return equations

    def sentence(self, result: Sensitivities) -> str:
        peaks, idle = [], []
        for param, effect in result["effects"].items():
            if effect.any():
                delay = result["delays"][np.abs(effect).argmax()]
                peaks.append(f"to {param.letter} after {duration(delay)}")
            else:
                idle.append(f"It does not respond to {param.letter} at all.")
        most = f"Within the plotted delays, recall responds most {', '.join(peaks)}."
        return " ".join([most, *idle])

    def table(self, result: Sensitivities) -> dict[str, Array]:
        effects = {
            f"effect of {param.letter} (points)": effect
            for param, effect in result["effects"].items()
        }
        return {"delay (s)": result["delays"], "recall": result["recall"]} | effects


class FitByTest(TypedDict):
    fit: Fit
    bic: float
    delays: Array  # of each test
    observed: Array  # recall at each test
    predicted: Array


class FitAndData(View):
    """The recall that a fit predicts at each test, against that observed. Draws a `FitByTest`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> result = {"delays": [60, 3600], "observed": [0.8, 0.4], "predicted": [0.75, 0.45]}
    >>> list(plots.FitAndData().update(result).plot.x.ticks.values())
    ['1 min', '1 h']
    """

    def __init__(self) -> None:
        self.plot = Plot("Your model against the data", "Test, by its delay", recall_axis("Recall"))

    def draw(self, result: FitByTest) -> None:
        places = range(len(result["delays"]))
        self.plot.x.categories(map(duration, result["delays"]))
        self.plot.line(places, result["predicted"], "Your model")
        self.plot.dots(places, result["observed"], "Observed", color=INK)

    def sentence(self, result: FitByTest) -> str:
        fit = result["fit"]
        miss = 100 * np.abs(result["observed"] - result["predicted"]).max()
        values = ", ".join(
            f"{param.letter} = {fit.params[param.name]:.3g}" for param in fit.model.params
        )
        return (
            f"With {values}, the worst miss is {miss:.1f} points and the BIC is "
            f"{result['bic']:,.0f}."
        )

    def notes(self, result: FitByTest) -> list[str]:
        """Each problem's first sentence. The rest is advice that this page cannot follow."""
        return [problem.partition(". ")[0] + "." for problem in result["fit"].problems]

    def table(self, result: FitByTest) -> dict[str, Array]:
        return {
            "delay (s)": result["delays"],
            "observed": result["observed"],
            "predicted": result["predicted"],
        }


class CheckedSchedules(TypedDict):
    schedules: dict[str, Schedule]  # two, by label
    checks: dict[str, Coverage]  # the result of `rb.coverage` for each


def _unidentified(check: Coverage) -> list[str]:
    """The letters of the parameters that no simulated study could estimate."""
    errors = zip(check.model.params, check.x_error.T, strict=True)
    return [param.letter for param, error in errors if np.isinf(error).all()]


class PlansChecked(View):
    """Two schedules' delays, and the coverage that each gives. Draws `CheckedSchedules`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=30)
    >>> check = rb.coverage(rb.EF, rb.EF.defaults, schedule, runs=50, rng=1)
    >>> plots.PlansChecked().sentence({"schedules": {"Even": schedule}, "checks": {"Even": check}})
    'Even: the estimates have an SD of ... for log₁₀ α, ... for β (0 of 50 fits failed).'
    """

    def __init__(self) -> None:
        coverage = Axis("Coverage", None, 1, unit="%")
        self.delays = Plot("Two schedules", "Test", log_time_axis())
        self.coverage = Plot("Do the intervals hold the truth?", "Parameter", coverage)

    def draw(self, result: CheckedSchedules) -> None:
        self.coverage.rule(y=0.95)
        for dodge, (label, check) in zip((-0.1, 0.1), result["checks"].items(), strict=False):
            schedule = result["schedules"][label]
            delays = np.diff(schedule.time[schedule.item == 0])
            self.delays.series(range(len(delays)), delays, label, tips=list(map(duration, delays)))
            if not _unidentified(check):
                rows = check.summary()
                x = np.arange(len(rows)) + dodge
                low, high = rows["coverage_low"], rows["coverage_high"]
                self.coverage.segments(x, low, x, high, label=label)
                self.coverage.dots(x, rows["coverage"], label)
        self.delays.x.categories(range(1, len(delays) + 1))
        self.coverage.x.categories(param.letter for param in check.model.params)

    def sentence(self, result: CheckedSchedules) -> str:
        sentences = []
        for label, check in result["checks"].items():
            unidentified = " and ".join(_unidentified(check))
            if unidentified:
                found = f"{unidentified} cannot be estimated, so there are no honest intervals"
            else:
                sds = zip(check.model.params, check.summary()["sd"], strict=True)
                listed = ", ".join(f"{sd:.2g} for {param.label}" for param, sd in sds)
                found = f"the estimates have an SD of {listed}"
            failed = f"{check.failed.sum()} of {check.runs} fits failed"
            sentences.append(f"{label}: {found} ({failed}).")
        return " ".join(sentences)

    def table(self, result: CheckedSchedules) -> pd.DataFrame:
        summaries = {
            label: check.summary()
            for label, check in result["checks"].items()
            if not _unidentified(check)
        }
        table = pd.concat(summaries, names=["schedule"])
        return table[["bias", "sd", "coverage", "coverage_low", "coverage_high"]]
