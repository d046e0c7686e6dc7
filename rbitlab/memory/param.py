"""A model's parameter: a SymPy symbol that knows its bounds, fitting scale, default and prior."""

from itertools import count
from math import inf, isfinite, log
from typing import Any, Literal

import numpy as np
import sympy as sp

from rbitlab.errors import InputError, require
from rbitlab.memory.checks import as_numbers, require_flags, require_numbers
from rbitlab.memory.links import logistic

# "fitting" has no bounds. "natural" is the parameter itself. "display" is what plots and papers
# show: the natural scale, but log10 for a parameter that is measured in decades.
Scale = Literal["fitting", "natural", "display"]
_serials = count()


def _pair(name: str, values: Any) -> tuple[float, float]:
    message = f"Give {name} as two numbers, (low, high), not {values!r}."
    pair = as_numbers(values, message)
    require(pair.shape == (2,) and not np.isnan(pair).any(), message)
    low, high = values
    return low, high


class Param(sp.Symbol):
    """A parameter, for use in a model's expression.

    Parameters
    ----------
    name : str
    default : float
        A typical value, on the natural scale.
    bounds : (float, float)
        Limits that the value lies strictly between. They set the fitting scale: the log of the
        distance to a single bound, or the logit between two.
    decades : bool
        Whether to fit and show it as log10. This needs the bounds (0, inf).
    slider : (float, float), optional
        The plausible range, which sets the size of steps and the default prior.
    varies : bool
        Whether it differs between participants and conditions, unless a fit is told otherwise.
    meaning : str
        A few words, for labels.
    prior : Normal, LogNormal or Uniform, optional
        For `posterior` and `fit_rates`. By default, a normal with 95% on the slider's range.

    Examples
    --------
    >>> import rbitlab as rb
    >>> rate = rb.Param("rate", 0.01, (0, float("inf")), decades=True)
    >>> rate.center
    -2.0
    """

    def __new__(cls, name: str, *args: Any, **kwargs: Any) -> "Param":
        require(
            isinstance(name, str) and name, 'Give a Param its name first: rb.Param("rate", 0.5).'
        )
        # Not SymPy's cached constructor: two models may each have their own "a".
        param = sp.Symbol.__xnew__(cls, name, real=True)
        param.serial = param._identity = next(_serials)
        return param

    def __init__(
        self,
        name: str,
        default: float,
        bounds: tuple[float, float] = (-inf, inf),
        *,
        decades: bool = False,
        slider: tuple[float, float] | None = None,
        varies: bool = False,
        meaning: str = "",
        prior: Any = None,
    ) -> None:
        require_numbers(default=default)
        require_flags(decades=decades, varies=varies)
        self.default = default
        self.bounds = bounds = _pair("bounds", bounds)
        self.decades = decades
        self.varies = varies
        self.meaning = meaning
        self.prior = prior
        require(
            not decades or bounds == (0, inf), f"To fit {name} in decades, give it bounds=(0, inf)."
        )
        self._bounded = (isfinite(bounds[0]), isfinite(bounds[1]))
        self.center = float(self.to_fitting(self.checked(default)))
        if slider is None:
            reach = 2.0 if any(self._bounded) else max(1.0, abs(default))
            low, high = sorted(self.to_natural(self.center + np.array([-reach, reach])).tolist())
            slider = (low, high)
        self.slider = _pair("slider", slider)
        # The yardstick for steps and weak priors, so that nothing depends on a parameter's unit.
        self.width = float(np.ptp(self.to_fitting(self.checked(self.slider))))
        require(self.width > 0, f"The slider of {name} needs two different ends.")

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self._identity)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # An unpickled Param keeps its place in the order, but must not equal one made later.
        state = {name: value for name, value in vars(self).items() if name != "_identity"}
        return Param, (self.name, self.default), state

    def __deepcopy__(self, memo: dict[int, Any]) -> "Param":
        return self

    @property
    def letter(self) -> str:
        """The name, in Greek where it spells a Greek letter."""
        return sp.pretty(sp.Symbol(self.name), use_unicode=True)

    @property
    def label(self) -> str:
        """The name of the display scale, for an axis."""
        return f"log₁₀ {self.letter}" if self.decades else self.letter

    def checked(self, value: Any) -> Any:
        """`value` as an array of floats. It is an InputError if any lies outside the bounds."""
        number = np.asarray(value)
        low, high = self.bounds
        if number.dtype.kind in "iuf" and np.all((low < number) & (number < high)):
            return number.astype(float)
        message = (
            f"{self.name} must be a number between {low:g} and {high:g} (ends excluded), "
            f"not {value!r}."
        )
        if self.decades:
            message += " Give the value itself, such as 10**-2.5, not its logarithm."
        raise InputError(message)

    def _natural(self, x: Any, exp: Any, expit: Any, ln10: Any, bounds: Any) -> Any:
        """Written once for NumPy and for SymPy, which each bring their own functions."""
        low, high = bounds
        match self._bounded:
            case True, True:
                return low + (high - low) * expit(x)
            case True, False:
                return low + exp(x * ln10 if self.decades else x)
            case False, True:
                return high - exp(x)
        return x

    def in_terms_of(self, x: sp.Symbol) -> sp.Expr:
        """The parameter as an expression in its value `x` on the fitting scale."""
        exact = [sp.nsimplify(bound) for bound in self.bounds]
        return self._natural(x, sp.exp, lambda x: 1 / (1 + sp.exp(-x)), sp.log(10), exact)

    def to_natural(self, x: Any) -> Any:
        """The value, or the values, that `x` on the fitting scale stands for."""
        with np.errstate(over="ignore"):
            return self._natural(x, np.exp, logistic.recall, log(10), self.bounds)

    def to_fitting(self, value: Any) -> Any:
        """A natural `value`, or an array of them, on the fitting scale."""
        low, high = self.bounds
        match self._bounded:
            case True, True:
                return logistic.inverse((value - low) / (high - low))
            case True, False:
                return np.log10(value) if self.decades else np.log(value - low)
            case False, True:
                return np.log(high - value)
        return value

    def rescale(self, x: Any, scale: Scale) -> tuple[Any, Any]:
        """`x` from the fitting scale on another `scale`, and the slope for the delta method."""
        require(
            scale in ("fitting", "natural", "display"),
            'scale must be "fitting", "natural" or "display".',
        )
        if scale == "fitting" or (scale == "display" and self.decades) or not any(self._bounded):
            return x, np.ones_like(x)
        value = self.to_natural(x)
        low, high = self.bounds
        if all(self._bounded):
            return value, (high - low) * logistic.slope(x)
        from_bound = value - (low if self._bounded[0] else high)
        return value, from_bound * log(10) if self.decades else from_bound
