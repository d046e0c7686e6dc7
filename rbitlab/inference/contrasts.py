"""Differences between conditions under one model, with the participant as the unit of evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr

from rbitlab.inference.candidate import Candidate
from rbitlab.inference.mixed import by_cluster
from rbitlab.inference.results import critical_value
from rbitlab.memory.links import Array

# The 5% is shared out: most to recall overall, the rest to curves that differ in shape, and so may cross.
LEVEL_SHARE = 0.8


def difference_p(level_t: Array | float, shape_t2: Array, size: int, df: Array | float) -> Array:
    """One p-value from a t for overall recall and Hotelling's T² for the `size` varying parameters."""
    spare = np.maximum(df - size + 1, 1e-6)
    level, shape = 2 * stdtr(df, -np.abs(level_t)), fdtrc(size, spare, shape_t2 * spare / df / size)
    return np.minimum(1, np.minimum(level / LEVEL_SHARE, shape / (1 - LEVEL_SHARE))) if size > 1 else level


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
    def of(cls, candidate: Candidate) -> "Evidence":
        mixed, count = candidate.mixed, len(candidate.mixed.x)
        parts = mixed.units.score[:, :count], mixed.units.information[:, :count, :count]
        return cls(
            mixed.x, *(by_cluster(part, candidate.cluster) for part in parts), mixed.likelihood.width**-2.0
        )  # type: ignore[call-arg, arg-type]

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


def contrast(
    candidate: Candidate, evidence: Evidence, pair: tuple[int, int], items: tuple[Array, int] | None = None
) -> tuple[Estimate, float]:
    """The first condition's advantage in common recall, and the p-value for any difference.

    `items` is the further covariance that comes from the choice of items, and their number.
    """
    count, slots = len(candidate.mixed.x), candidate.slots[list(pair)][:, candidate.varying]
    x, covariance = evidence.x[:count], evidence.covariance[:count, :count]
    gap, gradient = (part[pair[0]] - part[pair[1]] for part in candidate.common_recall)
    level = evidence.estimate(
        gap + gradient @ (x - candidate.mixed.x), np.pad(gradient, (0, len(evidence.x) - count))
    )
    if items:
        covariance, own, extra = covariance + items[0], level.se**2, gradient @ items[0] @ gradient
        df = (own + extra) ** 2 / (own**2 / level.df + extra**2 / max(items[1] - 2, 1))
        level = Estimate(level.value, float(np.sqrt(own + extra)), float(min(df, level.df)))
    between = np.eye(count)[slots[0]] - np.eye(count)[slots[1]]
    shape = between @ x @ np.linalg.pinv(between @ covariance @ between.T) @ between @ x
    return level, float(difference_p(level.value / max(level.se, 1e-12), shape, len(between), level.df))
