"""Distributions of a response time, given its mean and one parameter for its scatter.

Each is written in a `location` and a `shape` that are orthogonal, and in each of which the log
density is concave. So a fit needs no mixed derivative, and every curvature is positive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import scipy  # loads scipy.special on first use
import sympy as sp

from rbitlab.aliases import Array
from rbitlab.memory.formula import compiled
from rbitlab.memory.param import Param
from rbitlab.memory.priors import LogNormal

y, location = sp.symbols("y location", real=True)  # y is the log of the time
shape = sp.Symbol("shape", positive=True)
_SHIFT = 1 - float(sp.EulerGamma)  # makes the Weibull's location orthogonal to its shape
OfLogTime = Callable[[Any, Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Family:
    """A distribution of the log time, y. Its functions take y, the location and the shape."""

    scatter: Param
    shape: sp.Expr
    offset: sp.Expr  # the location, less the log of the mean
    log_density: sp.Expr
    below: OfLogTime  # the log probability of a shorter time
    above: OfLogTime  # and of a longer one
    mean_below: OfLogTime  # the share of the mean that shorter times make up
    noise: Callable[[np.random.Generator, Array], Array]  # draws y - location

    @cached_property
    def offset_at(self) -> Callable[..., list[Array]]:
        """The `offset`, from the scatter on its natural scale."""
        return compiled([self.scatter], [self.offset])

    @cached_property
    def density(self) -> Callable[..., list[Array]]:
        """The log density of the time itself."""
        return compiled([y, location, shape], [self.log_density - y])

    @cached_property
    def slopes(self) -> Callable[..., list[Array]]:
        """Its derivatives by location and shape, then minus its second derivatives."""
        first = [self.log_density.diff(by) for by in (location, shape)]
        return compiled(
            [y, location, shape], [*first, -first[0].diff(location), -first[1].diff(shape)]
        )


def _scatter(name: str, median: float, meaning: str) -> Param:
    slider = (median / 5, median * 5)
    return Param(
        name, median, (0, inf), slider=slider, meaning=meaning, prior=LogNormal(median, 0.7)
    )


K = _scatter("K", 10, "regularity of response times")
sigma = _scatter("sigma", 0.33, "SD of log time")
kappa = _scatter("kappa", 3, "regularity of response times")
_z = shape * (y - location)

FAMILIES = {
    "gamma": Family(
        scatter=K,
        shape=K,
        offset=sp.S.Zero,
        log_density=_z
        - shape * sp.exp(y - location)
        + (shape * sp.log(shape) - sp.loggamma(shape)),
        below=lambda y, m, k: np.log(scipy.special.gammainc(k, k * np.exp(y - m))),
        above=lambda y, m, k: np.log(scipy.special.gammaincc(k, k * np.exp(y - m))),
        mean_below=lambda y, m, k: scipy.special.gammainc(k + 1, k * np.exp(y - m)),
        noise=lambda rng, k: np.log(rng.gamma(k, 1 / k)),
    ),
    "lognormal": Family(
        scatter=sigma,
        shape=1 / sigma,
        offset=-(sigma**2) / 2,
        log_density=sp.log(shape) - _z**2 / 2 - float(sp.log(2 * sp.pi)) / 2,
        below=lambda y, m, k: scipy.special.log_ndtr(k * (y - m)),
        above=lambda y, m, k: scipy.special.log_ndtr(k * (m - y)),
        mean_below=lambda y, m, k: scipy.special.ndtr(k * (y - m) - 1 / k),
        noise=lambda rng, k: rng.normal(0, 1 / k),
    ),
    "weibull": Family(
        scatter=kappa,
        shape=kappa,
        offset=_SHIFT / kappa - sp.loggamma(1 + 1 / kappa),
        log_density=sp.log(shape) + _z + _SHIFT - sp.exp(_z + _SHIFT),
        below=lambda y, m, k: np.log(-np.expm1(-np.exp(k * (y - m) + _SHIFT))),
        above=lambda y, m, k: -np.exp(k * (y - m) + _SHIFT),
        mean_below=lambda y, m, k: scipy.special.gammainc(1 + 1 / k, np.exp(k * (y - m) + _SHIFT)),
        noise=lambda rng, k: np.log(rng.weibull(k)) - _SHIFT / k,
    ),
}
