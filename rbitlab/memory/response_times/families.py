"""Distributions of a response time, given its mean and one parameter for its scatter.

Each is written in a `location` and a `shape` that are orthogonal, and in each of which the log density is
concave. So a fit needs no mixed derivative, and every curvature is positive.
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


@dataclass(frozen=True, eq=False)
class Family:
    """`log_density` is that of y. `below` and `above` are the logs of its tails at (y, location, shape)."""

    scatter: Param
    shape: sp.Expr
    offset: sp.Expr  # the location, less the log of the mean
    log_density: sp.Expr
    below: Callable[[Any, Array, Array], Array]
    above: Callable[[Any, Array, Array], Array]
    mean_below: Callable[
        [Any, Array, Array], Array
    ]  # the share of the mean that times below y make up
    noise: Callable[[np.random.Generator, Array], Array]  # draws y - location

    @cached_property
    def offset_at(self) -> Callable[..., list[Array]]:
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


K, sigma = (
    _scatter("K", 10, "regularity of response times"),
    _scatter("sigma", 0.33, "SD of log time"),
)
kappa = _scatter("kappa", 3, "regularity of response times")
_z = shape * (y - location)

FAMILIES = {
    "gamma": Family(
        K,
        K,
        sp.S.Zero,
        _z - shape * sp.exp(y - location) + (shape * sp.log(shape) - sp.loggamma(shape)),
        lambda y, m, k: np.log(scipy.special.gammainc(k, k * np.exp(y - m))),
        lambda y, m, k: np.log(scipy.special.gammaincc(k, k * np.exp(y - m))),
        lambda y, m, k: scipy.special.gammainc(k + 1, k * np.exp(y - m)),
        lambda rng, k: np.log(rng.gamma(k, 1 / k)),
    ),
    "lognormal": Family(
        sigma,
        1 / sigma,
        -(sigma**2) / 2,
        sp.log(shape) - _z**2 / 2 - float(sp.log(2 * sp.pi)) / 2,
        lambda y, m, k: scipy.special.log_ndtr(k * (y - m)),
        lambda y, m, k: scipy.special.log_ndtr(k * (m - y)),
        lambda y, m, k: scipy.special.ndtr(k * (y - m) - 1 / k),
        lambda rng, k: rng.normal(0, 1 / k),
    ),
    "weibull": Family(
        kappa,
        kappa,
        _SHIFT / kappa - sp.loggamma(1 + 1 / kappa),
        sp.log(shape) + _z + _SHIFT - sp.exp(_z + _SHIFT),
        lambda y, m, k: np.log(-np.expm1(-np.exp(k * (y - m) + _SHIFT))),
        lambda y, m, k: -np.exp(k * (y - m) + _SHIFT),
        lambda y, m, k: scipy.special.gammainc(1 + 1 / k, np.exp(k * (y - m) + _SHIFT)),
        lambda rng, k: np.log(rng.weibull(k)) - _SHIFT / k,
    ),
}
