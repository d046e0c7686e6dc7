"""The words that a model is declared in."""

from typing import Any

import sympy as sp

from rbitlab.memory.links import logistic, survival

# About the trial being predicted.
k = sp.Symbol("k", nonnegative=True)  # earlier exposures, minus one
dt = sp.Symbol("dt", positive=True)  # seconds since the last exposure
successes = sp.Symbol("successes", nonnegative=True)  # the item's earlier scored trials, by outcome
failures = sp.Symbol("failures", nonnegative=True)

# About one earlier exposure, so for use inside Past.
age = sp.Symbol("age", positive=True)  # seconds since it
rest = sp.Symbol("rest", nonnegative=True)  # the part of its age that passed between sessions
lag = sp.Symbol("lag", positive=True)  # seconds from the exposure before it; infinite for the first
then = sp.Symbol("then", nonnegative=True)  # the enclosing sum as it stood at that exposure

TRIAL_SYMBOLS = (k, dt, successes, failures)
EXPOSURE_SYMBOLS = (age, rest, lag, then)
LATEX_NAMES = {
    dt: r"\Delta t",
    successes: r"n_{+}",
    failures: r"n_{-}",
    age: r"\mathrm{age}_j",
    rest: r"\mathrm{rest}_j",
    lag: r"\mathrm{lag}_j",
    then: r"S_j",
}


class Past(sp.Function):
    """The sum of a term over the item's earlier exposures.

    Parameters
    ----------
    term : sympy.Expr
        An expression in Params, `age`, `rest`, `lag` and `then`.

    Examples
    --------
    >>> Past(1 / age)
    Past(1/age)
    """

    is_real = True

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        total = rf"\sum_j {printer.parenthesize(self.args[0], 50, strict=True)}"
        return rf"\left({total}\right)^{{{exp}}}" if exp else rf"\left[{total}\right]"


__all__ = [
    "Past",
    "age",
    "dt",
    "failures",
    "k",
    "lag",
    "logistic",
    "rest",
    "successes",
    "survival",
    "then",
]
