"""A linear mixed model, fitted by REML, and contrasts of its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from rbitlab.aliases import Array
from rbitlab.inference.mixed import variances
from rbitlab.inference.mixed.equations import Equations, Solution

_ITERATIONS = 30


class Estimate(NamedTuple):
    """A value with its standard error and degrees of freedom."""

    value: float
    se: float
    df: float

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        return float(2 * stdtr(self.df, -abs(self.value) / self.se))

    @property
    def limits(self) -> tuple[float, float]:
        """Of the 95% interval."""
        reach = float(stdtrit(self.df, 0.975)) * self.se
        return self.value - reach, self.value + reach


class Residual(NamedTuple):
    """What estimating the residual variance takes."""

    sum_of_squares: float  # y'Wy
    df: int  # the observations, less the rank of X
    least_variance: float


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The solution and the `covariances` are in units of `scale`, the residual variance."""

    equations: Equations
    covariances: list[Array]
    solution: Solution
    scale: float
    residual_df: float

    @cached_property
    def _degrees_of_freedom(self) -> variances.Satterthwaite:
        factors = self.equations.layout.factors
        return variances.Satterthwaite(factors, self.solution, self.residual_df)

    def estimate(self, contrast: Array) -> Estimate:
        """Of `contrast @ x`, with Satterthwaite's degrees of freedom."""
        solution = self.solution
        df = self._degrees_of_freedom(contrast)
        variance = self.scale * contrast @ solution.covariance @ contrast
        return Estimate(float(contrast @ solution.x), float(np.sqrt(variance)), df)


def fit_linear(
    equations: Equations,
    covariances: Sequence[Array],
    prior_precision: Array,
    prior_mean: Array | float = 0,
    residual: Residual | None = None,
    tolerance: float = 1e-3,
) -> LinearFit:
    """Estimate the variances, starting from `covariances`.

    Without a `residual`, the weights are taken to be the observations' exact precisions.
    """
    current, scale = list(covariances), 1.0
    for _ in range(_ITERATIONS):
        solution = equations.solve(current, prior_precision, prior_mean)
        if residual:
            unexplained = residual.sum_of_squares - solution.explained
            scale = max(unexplained / residual.df, residual.least_variance)
        update = variances.update(equations.layout.factors, current, solution, scale)
        if update.gain < tolerance:
            break
        current = update.covariances
    return LinearFit(equations, current, solution, scale, residual.df if residual else np.inf)
