"""A model's parameter: a SymPy symbol that knows its bounds, fitting scale, default and prior."""

from itertools import count
from math import inf, isfinite, log
from typing import Any, Literal

import numpy as np
import sympy as sp

from rbitlab.errors import require
from rbitlab.memory.links import logistic

# "fitting" has no bounds. "natural" is the parameter itself. "display" is what plots and papers show:
# the natural scale, but log10 for a parameter that is measured in decades.
Scale = Literal["fitting", "natural", "display"]
_serials = count()


class Param(sp.Symbol):
    """A parameter, for use in a model's expression.

    The fitting scale follows from the bounds: the log of the distance to a single bound (log10 with
    `decades`), or the logit between two. `slider` is the plausible range. `varies` marks the parameters
    that differ between participants and between conditions unless a fit is told otherwise.
    """

    def __new__(cls, name: str, *args: Any, **kwargs: Any) -> "Param":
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
        self.default, self.bounds, self.decades = default, bounds, decades
        self.varies, self.meaning, self.prior = varies, meaning, prior
        require(
            not decades or bounds == (0, inf), f"To fit {name} in decades, give it bounds=(0, inf)."
        )
        self._bounded = (isfinite(bounds[0]), isfinite(bounds[1]))
        self.center = float(self.to_fitting(self.checked(default)))
        reach = 2.0 if any(self._bounded) else max(1.0, abs(default))
        self.slider = slider or tuple(
            sorted(self.to_natural(self.center + np.array([-reach, reach])).tolist())
        )
        # The yardstick for steps and weak priors, so that nothing depends on a parameter's unit.
        self.width = float(np.ptp(self.to_fitting(self.checked(self.slider))))
        require(self.width > 0, f"The slider of {name} needs two different ends.")

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self._identity)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # An unpickled Param keeps its place in the order, but must not equal one made in the new process.
        state = {name: value for name, value in vars(self).items() if name != "_identity"}
        return Param, (self.name, self.default), state

    def __deepcopy__(self, memo: dict[int, Any]) -> "Param":
        return self

    @property
    def letter(self) -> str:
        return sp.pretty(sp.Symbol(self.name), use_unicode=True)

    @property
    def label(self) -> str:
        """The name of the display scale, for an axis."""
        return f"log₁₀ {self.letter}" if self.decades else self.letter

    def checked(self, value: Any) -> Any:
        number, (low, high) = np.asarray(value), self.bounds
        require(
            number.dtype.kind in "iuf" and np.all((low < number) & (number < high)),
            f"{self.name} must be a number between {low:g} and {high:g} (ends excluded), not {value!r}."
            + (
                " Give the value itself, such as 10**-2.5, not its logarithm."
                if self.decades
                else ""
            ),
        )
        return number.astype(float)

    def _natural(self, x: Any, exp: Any, expit: Any, ln10: Any, bounds: Any) -> Any:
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
        with np.errstate(over="ignore"):
            return self._natural(x, np.exp, logistic.recall, log(10), self.bounds)

    def to_fitting(self, value: Any) -> Any:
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
        """A value on the fitting scale, on another scale, and the slope that the delta method needs."""
        require(
            scale in ("fitting", "natural", "display"),
            'scale must be "fitting", "natural" or "display".',
        )
        if scale == "fitting" or (scale == "display" and self.decades) or not any(self._bounded):
            return x, np.ones_like(x)
        value, (low, high) = self.to_natural(x), self.bounds
        if all(self._bounded):
            return value, (high - low) * logistic.slope(x)
        return value, (value - (low if self._bounded[0] else high)) * (
            log(10) if self.decades else 1
        )
