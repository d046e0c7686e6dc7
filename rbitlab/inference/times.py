"""Checks of how well a fit describes response times."""

from dataclasses import dataclass
from math import log

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Theta
from rbitlab.inference.outcomes import responses
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table
from rbitlab.text import Printable

_KS_ONE_PERCENT = 1.63  # the 1% point of the Kolmogorov-Smirnov distance, times the root of n


@dataclass(frozen=True, eq=False, repr=False)
class TimeChecks(Printable):
    """The times that a fit used, the means it gives them, and their fitted `quantile`."""

    model: Model
    observed: Array
    predicted: Array
    quantile: Array

    @classmethod
    def of(cls, model: Model, table: Table, theta: Theta, values: list[Array]) -> "TimeChecks":
        """From a model with times, its parameters, and its expressions' `values` on each trial."""
        observed = responses(model, table)
        timing = observed.timing
        log_time = observed.trials.log_time
        with np.errstate(all="ignore"):
            below = timing.family.below(log_time, *values[1:])
            in_time = timing.family.below(log(timing.deadline), *values[1:])
        seen = observed.trials.seen > 0
        return cls(
            model,
            observed=np.exp(log_time)[seen],
            predicted=timing.mean_time(theta, values, timeouts=False)[seen],
            quantile=np.exp(below - in_time)[seen],
        )

    @property
    def misfit(self) -> float:
        """The Kolmogorov-Smirnov distance of the quantiles from uniform.

        It is written out because importing `scipy.stats` takes longer than a whole analysis.
        """
        ordered = np.sort(self.quantile)
        steps = np.arange(len(ordered) + 1) / len(ordered)
        return float(max((steps[1:] - ordered).max(), (ordered - steps[:-1]).max()))

    def summary(self) -> pd.DataFrame:
        """In bins by predicted time. In each, a good fit has 95% `inside` its central interval."""
        count = len(self.observed)
        rank = np.argsort(np.argsort(self.predicted))
        bins = rank * min(10, count // 20 + 1) // count
        inside = np.abs(self.quantile - 0.5) < 0.475
        frame = pd.DataFrame(
            {"predicted": self.predicted, "observed": self.observed, "inside": inside}
        )
        return frame.groupby(bins).mean().assign(trials=np.bincount(bins)).rename_axis("bin")

    def headline(self) -> str:
        error = np.sqrt(np.mean((self.observed - self.predicted) ** 2))
        return (
            f"Fitted to {self.model.observes}. The model misses those {len(self.observed):,} times "
            f"by {error:.2f} s (RMSD), and their overall mean misses them by "
            f"{self.observed.std():.2f} s."
        )

    def notes(self) -> list[str]:
        if self.misfit < max(0.05, _KS_ONE_PERCENT / np.sqrt(len(self.quantile))):
            return []
        return [
            f"The fitted distribution of response times is off by up to {100 * self.misfit:.0f} "
            "points, so the intervals may be too narrow. Lean on the fit of accuracy alone, or "
            "fit the times in Python with another distribution or a deadline."
        ]
