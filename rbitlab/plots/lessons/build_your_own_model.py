"""A new model, step by step: its derivatives, its fit, and a schedule planned with it."""

from functools import partial

import numpy as np
import pandas as pd
import sympy as sp

from rbitlab.memory.symbols import LATEX_NAMES
from rbitlab.planning.recovery import Coverage
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import Result, View
from rbitlab.text import duration


class Derivatives(View):
    """A `model`, its `derivatives`, and over `delays` its `recall` and each parameter's `effects`."""

    def __init__(self) -> None:
        self.recall = Plot("Forgetting curve", log_time_axis(), recall_axis(), height=280)
        self.effects = Plot(
            "Effect of 10% more", log_time_axis(), "Change in recall (points)", height=280
        )

    def draw(self, result: Result) -> None:
        for plot in self.plots:
            plot.x.low, plot.x.high = result["delays"][[0, -1]]
        self.recall.line(result["delays"], result["recall"], color=INK)
        for param, effect in result["effects"].items():
            self.effects.line(result["delays"], effect, f"{param.letter}, {param.meaning}")

    def maths(self, result: Result) -> dict[str, str]:
        latex = partial(sp.latex, symbol_names=LATEX_NAMES, ln_notation=True)
        slopes = {
            f"Derivative by {p.letter}": rf"\frac{{\partial\ln u}}{{\partial {latex(p)}}}={latex(slope)}"
            for p, slope in result["derivatives"].items()
        }
        model = rf"p = e^{{-u}}, \quad u = {latex(result['model'].recall.args[0])}"
        return {"The model": model} | slopes

    def sentence(self, result: Result) -> str:
        peaks = {
            p.letter: np.abs(effect).argmax()
            for p, effect in result["effects"].items()
            if effect.any()
        }
        most = ", ".join(
            f"to {name} after {duration(result['delays'][at])}" for name, at in peaks.items()
        )
        idle = [
            f" It does not respond to {p.letter} at all."
            for p in result["effects"]
            if p.letter not in peaks
        ]
        return f"Within the plotted delays, recall responds most {most}.{''.join(idle)}"

    def table(self, result: Result) -> Result:
        effects = {
            f"effect of {param.letter} (points)": effect
            for param, effect in result["effects"].items()
        }
        return {"delay (s)": result["delays"], "recall": result["recall"]} | effects


class FitAndData(View):
    """A `fit`, its `bic`, and the `observed` and `predicted` recall of each test."""

    def __init__(self) -> None:
        self.plot = Plot("Your model against the data", "Test, by its delay", recall_axis("Recall"))

    def draw(self, result: Result) -> None:
        places = range(len(result["delays"]))
        self.plot.x.categories(map(duration, result["delays"]))
        self.plot.line(places, result["predicted"], "Your model")
        self.plot.dots(places, result["observed"], "Observed", color=INK)

    def sentence(self, result: Result) -> str:
        miss = 100 * np.abs(result["observed"] - result["predicted"]).max()
        values = ", ".join(
            f"{p.letter} = {result['fit'].params[p.name]:.3g}" for p in result["fit"].model.params
        )
        return f"With {values}, the worst miss is {miss:.1f} points and the BIC is {result['bic']:,.0f}."

    def notes(self, result: Result) -> list[str]:
        return [problem.partition(". ")[0] + "." for problem in result["fit"].problems]

    def table(self, result: Result) -> Result:
        return {
            "delay (s)": result["delays"],
            "observed": result["observed"],
            "predicted": result["predicted"],
        }


def _unidentified(check: Coverage) -> str:
    errors = zip(check.model.params, check.x_error.T, strict=True)
    return " and ".join(param.letter for param, error in errors if np.isinf(error).all())


class PlansChecked(View):
    """By label: `schedules`, and `checks`, the result of `coverage` for each."""

    def __init__(self) -> None:
        self.delays = Plot("Two schedules", "Test", log_time_axis())
        self.coverage = Plot(
            "Do the intervals hold the truth?", "Parameter", Axis("Coverage", None, 1, unit="%")
        )

    def draw(self, result: Result) -> None:
        self.coverage.rule(y=0.95)
        for shift, (label, check) in zip((-0.1, 0.1), result["checks"].items(), strict=False):
            plan, summary = result["schedules"][label], check.summary()
            delays, x = np.diff(plan.time[plan.item == 0]), np.arange(len(summary)) + shift
            self.delays.series(range(len(delays)), delays, label, tips=list(map(duration, delays)))
            if not _unidentified(check):
                self.coverage.segments(
                    x, summary["coverage_low"], x, summary["coverage_high"], label=label
                )
                self.coverage.dots(x, summary["coverage"], label)
        self.delays.x.categories(range(1, len(delays) + 1))
        self.coverage.x.categories(param.letter for param in check.model.params)

    def sentence(self, result: Result) -> str:
        sentences = []
        for label, check in result["checks"].items():
            sds = zip(check.model.params, check.summary()["sd"], strict=True)
            found = "the estimates have an SD of " + ", ".join(
                f"{sd:.2g} for {p.label}" for p, sd in sds
            )
            if lost := _unidentified(check):
                found = f"{lost} cannot be estimated, so there are no honest intervals"
            sentences.append(
                f"{label}: {found} ({check.failed.sum()} of {check.runs} fits failed)."
            )
        return " ".join(sentences)

    def table(self, result: Result) -> pd.DataFrame:
        summaries = {
            label: check.summary()
            for label, check in result["checks"].items()
            if not _unidentified(check)
        }
        return pd.concat(summaries, names=["schedule"])[
            ["bias", "sd", "coverage", "coverage_low", "coverage_high"]
        ]
