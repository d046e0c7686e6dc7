"""The likelihood of a table's response times, and checks of how well a fit describes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Theta
from rbitlab.errors import require
from rbitlab.inference.likelihood import Likelihood, Term
from rbitlab.memory.response_times.model import Responses, TimedModel
from rbitlab.study.trials import Table
from rbitlab.text import Printable, duration

_SLOWEST = 300.0  # a typical answer that takes longer was timed in another unit


def responses(model: TimedModel, table: Table) -> Responses:
    rt = pd.to_numeric(table.column("rt_s"), errors="coerce").to_numpy(float, na_value=np.nan)
    require(
        (rt > _SLOWEST).sum() <= (rt > 0).sum() / 2,
        f"Most of rt_s is over {duration(_SLOWEST)}. If those are milliseconds, divide them by 1000.",
    )
    return model.observe(table.correct, rt)


def joint_likelihood(
    model: TimedModel, table: Table, terms: Sequence[Term]
) -> tuple[Likelihood, Array]:
    """As `recall_likelihood`, but no two trials with times are alike."""
    likelihood = Likelihood(model, model.joint, table.history, responses(model, table), terms)
    return likelihood, np.arange(len(table.correct))


@dataclass(frozen=True, eq=False, repr=False)
class TimeChecks(Printable):
    """The times that a fit used, the means it gives them, and their `quantile` in its distributions."""

    model: TimedModel
    observed: Array
    predicted: Array
    quantile: Array

    @classmethod
    def of(cls, model: TimedModel, table: Table, theta: Theta) -> "TimeChecks":
        values = model.values(theta, table.history)
        seen, y = responses(model, table).rows[2:4]
        with np.errstate(all="ignore"):
            below, in_time = (
                model.family.below(limit, *values[1:]) for limit in (y, log(model.deadline))
            )
        parts = np.exp(y), model.mean_time(theta, values, timeouts=False), np.exp(below - in_time)
        return cls(model, *(part[seen > 0] for part in parts))

    @property
    def misfit(self) -> float:
        """The most by which the share of times under a fitted quantile is off (Kolmogorov's distance)."""
        count = len(self.quantile)
        return float(
            np.abs(np.sort(self.quantile) - (np.arange(count) + 0.5) / count).max() + 0.5 / count
        )

    def summary(self) -> pd.DataFrame:
        """In bins by predicted time. A good fit has 95% of times `inside` its central interval, in each."""
        count = len(self.observed)
        bins = np.argsort(np.argsort(self.predicted)) * min(10, count // 20 + 1) // count
        inside = np.abs(self.quantile - 0.5) < 0.475
        frame = pd.DataFrame(
            {"predicted": self.predicted, "observed": self.observed, "inside": inside}
        )
        return frame.groupby(bins).mean().assign(trials=np.bincount(bins)).rename_axis("bin")

    def headline(self) -> str:
        error = np.sqrt(np.mean((self.observed - self.predicted) ** 2))
        return (
            f"Fitted to {self.model.observes}. The model misses those {len(self.observed):,} times by "
            f"{error:.2f} s (RMSD), and their overall mean misses them by {self.observed.std():.2f} s."
        )

    def notes(self) -> list[str]:
        if self.misfit < max(
            0.05, 1.63 / np.sqrt(len(self.quantile))
        ):  # the 1% point of that distance
            return []
        return [
            f"The fitted distribution of response times is off by up to {100 * self.misfit:.0f} points, so "
            "the intervals may be too narrow. Try another family in with_rt, or a deadline."
        ]
