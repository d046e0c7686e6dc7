"""Lesson 10: a new model's curve, its fit, its information, and a schedule planned with it."""

from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
import sympy as sp

from rbitlab.aliases import Array
from rbitlab.inference.results import Fit
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.memory.symbols import LATEX_NAMES, survival
from rbitlab.planning.fisher import Information
from rbitlab.planning.recovery import Coverage
from rbitlab.plots.axis import Axis, log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import View
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration

_MOSTLY = 0.5  # of the simulated studies


def _latex(expression: sp.Expr) -> str:
    return sp.latex(expression, symbol_names=LATEX_NAMES, ln_notation=True)


def _equation(model: Model) -> str:
    if isinstance(model.recall, survival):
        return rf"p = e^{{-u}}, \quad u = {_latex(model.recall.args[0])}"
    return f"p = {_latex(model.recall)}"


class Sensitivities(TypedDict):
    model: Model
    derivatives: NotRequired[dict[Param, sp.Expr]]  # of ln u, where recall is exp(-u)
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
            "If one parameter were 10% larger",
            log_time_axis(),
            "Change in recall (points)",
            height=280,
        )

    def draw(self, result: Sensitivities) -> None:
        for plot in self.plots:
            plot.x.low, plot.x.high = result["delays"][[0, -1]]
        self.recall.line(result["delays"], result["recall"], color=INK)
        for param, effect in result["effects"].items():
            self.effects.line(result["delays"], effect, f"{param.letter}, {param.meaning}")

    def maths(self, result: Sensitivities) -> dict[str, str]:
        equations = {"The model": _equation(result["model"])}
        for param, derivative in result.get("derivatives", {}).items():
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
        return " ".join([most, *idle] if peaks else idle)

    def table(self, result: Sensitivities) -> dict[str, Array]:
        effects = {
            f"effect of {param.letter} (points)": effect
            for param, effect in result["effects"].items()
        }
        return {"delay (s)": result["delays"], "recall": result["recall"]} | effects


class HazardDerivatives(TypedDict):
    model: Model
    gradient: sp.Matrix  # of ln u, by the model's parameters in order
    hessian: sp.Matrix


class SymbolicHessian(View):
    """A model's first and second derivatives, as equations. Draws `HazardDerivatives`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> plots.SymbolicHessian().sentence({"model": rb.EF})
    'The rows, and the columns of G, are in the order α, β.'
    """

    def maths(self, result: HazardDerivatives) -> dict[str, str]:
        return {
            "The model": _equation(result["model"]),
            "First derivatives of ln u": f"g = {_latex(result['gradient'])}",
            "Second derivatives of ln u": f"G = {_latex(result['hessian'])}",
        }

    def sentence(self, result: HazardDerivatives) -> str:
        letters = ", ".join(param.letter for param in result["model"].params)
        return f"The rows, and the columns of G, are in the order {letters}."


class ExpectedPeaks(View):
    """How sharply the log-likelihood will peak in each parameter. Draws `rb.information`'s result.

    Parameters
    ----------
    participants : int
        The number of identical participants in the study.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> found = rb.information(rb.EF, rb.EF.defaults, rb.Schedule.blocks(10, 5, [60, 120]))
    >>> plots.ExpectedPeaks(participants=24).sentence(found)
    'You can expect a standard error of 0.036 for log₁₀ α, 0.071 for β.'
    """

    def __init__(self, participants: int = 1) -> None:
        self.participants = participants
        error = Axis("Distance from the true value", -0.5, 0.5)
        self.plot = Plot("The expected peak", error, Axis("Log-likelihood, from its peak", -8, 0.5))

    def _errors(self, result: Information) -> dict[Param, float]:
        """Infinite only for the parameters that take part in a direction with no curvature."""
        matrix = self.participants * result.matrix("display")
        scale = np.sqrt(np.diag(matrix)).clip(1e-150)
        curvatures, directions = np.linalg.eigh(matrix / np.outer(scale, scale))
        flat = curvatures < 1e-9
        variances = (directions[:, ~flat] ** 2 / curvatures[~flat]).sum(1)
        hidden = (np.abs(directions[:, flat]) > 1e-4).any(1)
        errors = np.where(hidden, np.inf, np.sqrt(variances) / scale)
        return dict(zip(result.model.params, errors, strict=True))

    def draw(self, result: Information) -> None:
        distance = np.linspace(-0.5, 0.5, 401)
        for place, (param, error) in enumerate(self._errors(result).items()):
            height = -((distance / error) ** 2) / 2
            # Flat lines coincide, so each later line is thinner.
            self.plot.line(distance, height.clip(-20), param.label, width=4 - 1.2 * place)

    def maths(self, result: Information) -> dict[str, str]:
        labels = ", ".join(param.label for param in result.model.params)
        rows = (
            " & ".join(f"{entry:z.0f}" for entry in row)
            for row in -self.participants * result.matrix("display")
        )
        matrix = r"\begin{pmatrix}" + r" \\ ".join(rows) + r"\end{pmatrix}"
        return {"The model": _equation(result.model), f"Its expected Hessian, for {labels}": matrix}

    def sentence(self, result: Information) -> str:
        errors = self._errors(result)
        known = [f"{error:.2g} for {p.label}" for p, error in errors.items() if error < 100]
        unknown = [p.label for p, error in errors.items() if error >= 100]
        sentences = []
        if known:
            sentences.append(f"You can expect a standard error of {', '.join(known)}.")
        if unknown:
            sentences.append(f"This schedule cannot estimate {' and '.join(unknown)}.")
        return " ".join(sentences)

    def table(self, result: Information) -> dict[str, list[str] | list[float]]:
        errors = self._errors(result)
        return {"parameter": [p.label for p in errors], "standard error": list(errors.values())}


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

    def maths(self, result: FitByTest) -> dict[str, str]:
        return {"The model": _equation(result["fit"].model)}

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


def _obstacle(check: Coverage) -> str:
    """Why the estimates mean nothing, however little they vary. Otherwise it is empty."""
    if check.penalized.mean() > _MOSTLY:
        return (
            f"in {check.penalized.sum()} of {check.runs} studies the answers were nearly all wrong "
            "or all right, so the likelihood had no peak and the estimates mean little"
        )
    if unidentified := _unidentified(check):
        return f"{' and '.join(unidentified)} cannot be estimated, so there are no honest intervals"
    return ""


class PlansChecked(View):
    """Two schedules' delays, and the coverage that each gives. Draws `CheckedSchedules`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=30)
    >>> check = rb.coverage(rb.EF, rb.EF.defaults, schedule, runs=50, rng=1)
    >>> plots.PlansChecked().sentence({"schedules": {"Even": schedule}, "checks": {"Even": check}})
    'Even: the estimates typically miss by ... for log₁₀ α, ... for β (0 of 50 fits failed).'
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
            if not _obstacle(check):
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
            found = _obstacle(check)
            if not found:
                # The root mean square counts bias too, which an SD would hide.
                misses = np.sqrt(((check.estimates() - check.truths()) ** 2).mean())
                pairs = zip(check.model.params, misses, strict=True)
                listed = ", ".join(f"{miss:.2g} for {param.label}" for param, miss in pairs)
                found = f"the estimates typically miss by {listed}"
            failed = f"{check.failed.sum()} of {check.runs} fits failed"
            sentences.append(f"{label}: {found} ({failed}).")
        return " ".join(sentences)

    def table(self, result: CheckedSchedules) -> pd.DataFrame:
        summaries = {
            label: check.summary()
            for label, check in result["checks"].items()
            if not _obstacle(check)
        }
        if not summaries:
            return pd.DataFrame()
        table = pd.concat(summaries, names=["schedule"])
        return table[["bias", "sd", "coverage", "coverage_low", "coverage_high"]]
