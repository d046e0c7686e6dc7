"""Priors.

Each maps a coordinate `z`, with mean 0, SD 1 and no bounds, to its parameter. So a sampler meets
no walls, and works at one scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, log, pi, sqrt

import numpy as np

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.memory.checks import is_number, require_level, require_numbers
from rbitlab.memory.links import logistic
from rbitlab.memory.param import Param

_LOGISTIC = pi / sqrt(3)  # the SD of the standard logistic distribution


@dataclass(frozen=True)
class Normal:
    """A prior that is normal on the parameter's fitting scale, which is log10 for alpha.

    Parameters
    ----------
    center, sd : float

    Examples
    --------
    >>> Normal(-2.5, 0.7)
    Normal(center=-2.5, sd=0.7)
    """

    center: float
    sd: float

    def __post_init__(self) -> None:
        require_numbers(center=self.center, sd=self.sd)

    def suits(self, param: Param) -> bool:
        return isfinite(self.center) and 0 < self.sd < inf

    def widened(self, factor: float, param: Param) -> "Normal":
        return replace(self, sd=self.sd * factor)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal(count)

    def log_density(self, z: Array) -> Array:
        return -(z * z + log(2 * pi)) / 2

    def theta(self, z: Array, param: Param) -> Array:
        return self.center + self.sd * z


class LogNormal(Normal):
    """A prior under which the parameter's logarithm is normal.

    Parameters
    ----------
    center : float
        The median.
    sd : float
        The SD of the natural logarithm.

    Examples
    --------
    >>> LogNormal(6, 0.7)
    LogNormal(center=6, sd=0.7)
    """

    def suits(self, param: Param) -> bool:
        low, high = param.bounds
        return super().suits(param) and self.center > 0 and low <= 0 and high == inf

    def theta(self, z: Array, param: Param) -> Array:
        return param.to_fitting(self.center * np.exp(self.sd * z))


@dataclass(frozen=True)
class Uniform:
    """A prior that is flat on the natural scale.

    Parameters
    ----------
    low, high : float
        Its ends, which must not lie outside the parameter's bounds.

    Examples
    --------
    >>> Uniform(0, 0.5)
    Uniform(low=0, high=0.5)
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        require_numbers(low=self.low, high=self.high)

    def suits(self, param: Param) -> bool:
        low, high = param.bounds
        return low <= self.low < self.high <= high and isfinite(self.high - self.low)

    def widened(self, factor: float, param: Param) -> "Uniform":
        """About its middle, but moved so as to cross neither zero nor the parameter's bounds."""
        least = max(param.bounds[0], 0 if self.low >= 0 else -inf)
        most = min(param.bounds[1], 0 if self.high <= 0 else inf)
        span = (self.high - self.low) * factor
        low = max(least, min((self.low + self.high - span) / 2, most - span))
        return Uniform(low, min(low + span, most))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.logistic(0, 1 / _LOGISTIC, count)

    def log_density(self, z: Array) -> Array:
        size = _LOGISTIC * np.abs(z)
        return log(_LOGISTIC) - size - 2 * np.log(1 + np.exp(-size))

    def theta(self, z: Array, param: Param) -> Array:
        share = logistic.recall(_LOGISTIC * z.clip(-8, 8))  # clipped, so that none rounds to an end
        return param.to_fitting(self.low + (self.high - self.low) * share)


Prior = Normal | Uniform


def default_prior(param: Param) -> Prior:
    """The declared prior, or else a normal that puts 95% on the slider's range."""
    return param.prior or Normal(
        float(param.to_fitting(np.array(param.slider)).mean()), param.width / 3.92
    )


@dataclass(frozen=True)
class Priors:
    """Independent priors for a model's parameters. Coordinates `z` are [parameter, draw]."""

    params: Sequence[Param]
    each: Sequence[Prior]

    @classmethod
    def of(
        cls, params: Sequence[Param], given: Mapping[str, Prior] | None = None, widen: float = 1
    ) -> "Priors":
        """`given` replaces priors by name. `widen` multiplies the width of all."""
        require(
            given is None or isinstance(given, Mapping),
            'Give priors by name, such as {"beta": Uniform(0, 0.9)}.',
        )
        given = given or {}
        names = [param.name for param in params]
        require(
            set(given) <= set(names),
            f"Priors can be given for {', '.join(names)}, not {list(given)}.",
        )
        require(
            is_number(widen) and 0.01 <= widen <= 100,
            f"widen multiplies the priors' widths: give 0.01 to 100, not {widen!r}.",
        )
        each = []
        for param in params:
            prior = given.get(param.name, default_prior(param))
            require(
                isinstance(prior, Prior) and prior.suits(param),
                f"{prior!r} cannot be the prior of {param.name}. Give a Uniform, Normal or "
                "LogNormal from rbitlab.memory.priors that has some width and stays within "
                f"{param.bounds}.",
            )
            each.append(prior if widen == 1 else prior.widened(widen, param))
        return cls(params, each)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return np.array([prior.sample(count, rng) for prior in self.each])

    def log_density(self, z: Array) -> Array:
        return np.sum(
            [prior.log_density(row) for prior, row in zip(self.each, z, strict=True)], axis=0
        )

    def theta(self, z: Array) -> list[Array]:
        """The parameters on their fitting scales."""
        return [
            prior.theta(row, p) for prior, row, p in zip(self.each, z, self.params, strict=True)
        ]


def hdi(draws: Array, level: float = 0.95) -> Array:
    """[..., low or high]: the shortest interval with `level` of the draws along the last axis."""
    require_level(level)
    from arviz_stats.base import array_stats

    return array_stats.hdi(draws, level, axis=-1)
