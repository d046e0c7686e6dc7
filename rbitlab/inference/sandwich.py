"""Uncertainty measured from how much participants disagree, instead of taken from the model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.mixed import Mixed, by_cluster
from rbitlab.inference.results import critical_value


class Estimate(NamedTuple):
    value: float
    se: float
    df: float

    def interval(self, low: float = -np.inf, high: float = np.inf) -> tuple[float, float, float]:
        """The value and its 95% limits, kept within `low` and `high`."""
        reach = critical_value(0.95, self.df) * self.se
        return self.value, max(self.value - reach, low), min(self.value + reach, high)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Estimates `x` with each participant's `score` and `information`, and the prior's precision."""

    x: Array
    score: Array
    information: Array
    prior: Array

    @classmethod
    def of(cls, mixed: Mixed, cluster: Array) -> "Evidence":
        """`cluster` gives each unit's participant."""
        count, units = len(mixed.x), mixed.units
        score, information = units.score[:, :count], units.information[:, :count, :count]
        return cls(
            mixed.x,
            by_cluster(score, cluster),
            by_cluster(information, cluster),
            mixed.likelihood.width**-2.0,
        )

    @cached_property
    def whitener(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.information.sum(0) + np.diag(self.prior)))

    @cached_property
    def _leverage(self) -> Array:
        return self.whitener @ self.information @ self.whitener.T

    @cached_property
    def covariance(self) -> Array:
        """The bias-reduced sandwich (Bell and McCaffrey, 2002), which does not trust the model's variances.

        The prior counts as one more participant, so that what the data leave open stays uncertain.
        """
        leverage, axes = np.linalg.eigh(self._leverage)
        along = np.vecdot(axes.mT, (self.score @ self.whitener.T)[:, None, :]) / np.sqrt(
            (1 - leverage).clip(1e-3)
        )
        scores = np.vecdot(axes, along[:, None, :])
        return (
            self.whitener.T
            @ (scores.T @ scores + self.whitener * self.prior @ self.whitener.T)
            @ self.whitener
        )

    def estimate(self, value: float, gradient: Array) -> Estimate:
        """A function of x, with Satterthwaite's degrees of freedom: Welch's between people, n - 1 within."""
        direction = self.whitener @ gradient
        pushed = self._leverage @ direction
        share = (pushed @ direction).clip(1e-300)
        spare = (1 - np.vecdot(pushed, pushed) / share).clip(1e-3)
        df = 1 / ((share / share.sum()) ** 2 / spare).sum()
        return Estimate(
            float(value), float(np.sqrt(gradient @ self.covariance @ gradient)), max(float(df), 1.0)
        )
